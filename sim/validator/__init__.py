"""Judging clients' movement packets. ``judge`` is the way in; see docs/concepts/validation.md."""
