"""Structured log lines: an event's name, and fields that a formatter may lay out as it likes."""

import json
import logging
import time

logger = logging.getLogger("truestep.server")

SPARING_LINES_PER_S = 5
_sparing: dict[str, tuple[int, int]] = {}
"""For each event: a second, and how many times the event came in it."""


class _Fields:
    """Formats only if the line is wanted. Values are quoted, so a name cannot forge a line."""

    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields

    def __str__(self) -> str:
        pairs = self._fields.items()
        return " ".join(f"{key}={json.dumps(value, default=str)}" for key, value in pairs)


def log(level: int, event: str, **fields: object) -> None:
    """Log an event. The record has the attributes ``event`` and ``fields``."""
    if logger.isEnabledFor(level):
        logger.log(level, "%s %s", event, _Fields(fields), extra={"event": event, "fields": fields})


def log_sparingly(level: int, event: str, **fields: object) -> None:
    """For an event that any client can cause at will: a few lines a second, and no more."""
    now_s = int(time.monotonic())
    second, count = _sparing.get(event, (now_s, 0))
    count = count + 1 if second == now_s else 1
    _sparing[event] = now_s, count
    if count <= SPARING_LINES_PER_S:
        log(level, event, **fields)
