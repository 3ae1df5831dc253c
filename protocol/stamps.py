"""Time on the wire."""

STAMPS = 1 << 32
"""A time stamp is milliseconds modulo this, on both wires."""
