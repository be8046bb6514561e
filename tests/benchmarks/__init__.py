"""Time qpool beside other pooling libraries. See ``python -m tests.benchmarks --help``."""
