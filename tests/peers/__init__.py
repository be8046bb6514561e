"""Differential tests: each compat module against the runtime that it answers to.

The runtimes come with the `peers` extra. A file whose runtime is missing is skipped.
"""
