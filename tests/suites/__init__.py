"""The test suites and recorded answers of the systems that `qpool.compat` reproduces."""
