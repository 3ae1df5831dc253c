"""Judging clients' movement packets. ``judge`` is the way in; docs/validator.md is the map."""
