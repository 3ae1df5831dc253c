"""The one way to say that something was not saved.

Whatever is reported here shows in the log, in ``/ready``, in the metrics and in the exit status.
Call it on the server's own thread.
"""

import collections
import logging
from collections.abc import Callable

from ..errors import InputError
from ..server.logs import log, log_sparingly

UNREADY_AFTER_LOSS_S = 60
"""How long ``/ready`` fails after a loss that nothing can mend."""
_LISTED_MAX = 5
"""Further problems are counted, not listed."""


class Losses:
    """``what`` is one of a few fixed words, such as ``game``. ``where`` is a zone or a player."""

    def __init__(self, clock: Callable[[], int]) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        """How many failures and losses have been reported, by ``what``."""
        self._clock = clock
        self._failing: dict[tuple[str, str], str] = {}
        self._lost: dict[str, tuple[int, str]] = {}
        """By ``what``: when the latest loss was, and its description."""

    def failing(self, what: str, cause: str, where: str = "") -> None:
        """Something is only in memory, until ``mended``. It may be said again on every try."""
        if (what, where) not in self._failing:
            self.counts[what] += 1
            log_sparingly(logging.ERROR, "not_saved", what=what, where=where, cause=cause)
        self._failing[what, where] = _describe(what, cause, where)

    def mended(self, what: str, where: str = "") -> None:
        """It has been saved whole. Does nothing unless it was failing."""
        if self._failing.pop((what, where), None) is not None:
            log(logging.WARNING, "saved_again", what=what, where=where)

    def lost(self, what: str, cause: str, where: str = "") -> None:
        """Something is gone for good, and so has stopped failing."""
        self._failing.pop((what, where), None)
        self.counts[what] += 1
        self._lost[what] = self._clock(), _describe(what, cause, where)
        log_sparingly(logging.ERROR, "lost", what=what, where=where, cause=cause)

    def forget(self, where: str) -> None:
        """A zone has closed for good, so what it could not save is no longer needed."""
        self._failing = {key: text for key, text in self._failing.items() if key[1] != where}

    def present(self) -> str | None:
        """What is failing, or has lately been lost."""
        since_ms = self._clock() - UNREADY_AFTER_LOSS_S * 1000
        return self._summary([text for at_ms, text in self._lost.values() if at_ms > since_ms])

    def check(self) -> None:
        """Once all is closed: raise InputError if anything is unsaved, or was ever lost."""
        if summary := self._summary([text for _, text in self._lost.values()]):
            raise InputError(summary)

    def _summary(self, lost: list[str]) -> str | None:
        problems = [f"not saved: {text}" for text in self._failing.values()]
        problems += [f"lost: {text}" for text in lost]
        if len(problems) > _LISTED_MAX:
            problems[_LISTED_MAX:] = [f"and {len(problems) - _LISTED_MAX} more"]
        return "; ".join(problems) or None


def _describe(what: str, cause: str, where: str) -> str:
    return f"{what} ({where}): {cause}" if where else f"{what}: {cause}"
