"""Judging traces and packet captures, for ``truestep check``."""
