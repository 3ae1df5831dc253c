"""Judging clients' movement packets. ``judge`` is the way in."""
