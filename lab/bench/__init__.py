"""The benchmarks behind ``truestep bench``."""
