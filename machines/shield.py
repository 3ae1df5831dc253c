"""Calls into a developer's code that must not stop the caller."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

LOGGED_IN_FULL = 10
"""Failures logged for one place in the code. After that, only one in `LOGGED_EVERY` is."""
LOGGED_EVERY = 1000


def is_logged(count: int) -> bool:
    """Whether to log something that has now happened this often at one place."""
    return count <= LOGGED_IN_FULL or count % LOGGED_EVERY == 0


class Stopwatch:
    """The time spent at each place in the code, less that of the places that it called."""

    __slots__ = ("spent_s", "total_s")

    def __init__(self) -> None:
        self.spent_s: dict[str, float] = defaultdict(float)
        self.total_s = 0.0

    def reset(self) -> None:
        self.spent_s.clear()
        self.total_s = 0.0


class Shield:
    """Logs and counts exceptions, so that a callback that fails every tick cannot fill a disk."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self.failures: Counter[str] = Counter()
        self.stopwatch: Stopwatch | None = None

    def call(self, place: str, function: Callable[..., Any], *args: Any) -> Any:
        """The function's result, or None if it raised. `place` comes from code, never a player."""
        watch = self.stopwatch
        start_s = time.perf_counter() - watch.total_s if watch else 0.0
        try:
            return function(*args)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # such as the CancelledError from a cancelled task's result
            self.report(place)
            return None
        finally:
            if watch:
                own_s = time.perf_counter() - watch.total_s - start_s
                watch.spent_s[place] += own_s
                watch.total_s += own_s

    def report(self, place: str) -> None:
        """Count the exception being handled against `place`, and log it within the limits."""
        self.failures[place] += 1
        count = self.failures[place]
        if is_logged(count):
            self._logger.exception("error in %s (failure %d)", place, count)
