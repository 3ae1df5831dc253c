"""What a server logs and survives, gathered so that it can fail a test."""

import asyncio
import contextlib
import logging
import weakref
from collections.abc import Iterator
from typing import Any

from ..game import Game
from ..node import Node
from ..node.features.gameplay import Games

_LOGGER = logging.getLogger("truestep")


class Failures(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._first: BaseException | None = None
        self._counted = weakref.WeakKeyDictionary[Game | Node, int]()

    def emit(self, record: logging.LogRecord) -> None:
        self._note(record.getMessage(), record.exc_info[1] if record.exc_info else None)

    def hear_loop(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """An event loop's exception handler."""
        self._note(context["message"], context.get("exception"))

    def _note(self, text: str, error: BaseException | None = None) -> None:
        if self._first is None and isinstance(error, Exception):
            error.add_note(f"The server logged: {text}")
            self._first = error
        elif self._first is None:
            self._first = AssertionError(f"the server logged an error: {text}")

    @contextlib.contextmanager
    def raised(self, node: Node) -> Iterator[None]:
        """Once the block has ended, raise the first thing that went wrong in it."""
        __tracebackhide__ = True
        _LOGGER.addHandler(self)
        try:
            yield
        finally:
            _LOGGER.removeHandler(self)
            self._count(node)
            first, self._first = self._first, None
        if first is not None:
            raise first

    def _count(self, node: Node) -> None:
        """The log leaves out what is repeated, and a test may have turned it off."""
        if self._has_risen(node, node.losses.counts.total()):
            self._note(node.losses.present() or "something was not saved")
        for zone, game in games_of(node).items():
            if self._has_risen(game, game.errors):
                self._note(f"the game's code raised an exception in the zone {zone}")

    def _has_risen(self, counter: Game | Node, count: int) -> bool:
        before, self._counted[counter] = self._counted.get(counter, 0), count
        return count > before


def games_of(node: Node) -> dict[str, Game]:
    """Those of the zones that are open."""
    games = node.find(Games)
    return {zone: games.by_zone[zone] for zone in node.server.zones} if games else {}
