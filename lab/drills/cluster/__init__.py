"""A cluster of real processes on loopback, put through faults while its players change nodes."""
