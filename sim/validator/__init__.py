"""Judging clients' movement packets. ``judge`` is the way in; see docs/internals/validator.md."""
