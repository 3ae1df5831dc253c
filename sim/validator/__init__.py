"""Judging clients' movement packets. ``judge`` is the way in; docs/validation.md has a diagram."""
