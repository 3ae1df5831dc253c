"""A game under test."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from ..errors import InputError
from ..game import Game
from ..game.core import Setup
from ..node import Node
from .puppet import Puppet
from .settings import Zones, config_of
from .stage import Stage

Result = TypeVar("Result")


def _source_of(function: Callable[[], object]) -> str:
    try:
        return " ".join(inspect.getsource(function).split())
    except (OSError, TypeError):
        return repr(function)


class Playtest:
    """A server that runs a game, and has taken its first tick. Time passes only when it is told to.

    ``game`` is a ``setup`` function or a game's file, and ``settings`` a settings file. ``zones``
    are names, or map folders by name; they get no monsters from spawn files. ``flags`` are settings
    by dotted key. Whatever the game's code raises comes out of the call that ran that tick.
    """

    def __init__(
        self,
        game: Setup | str | Path | None = None,
        *,
        settings: str | Path | None = None,
        zones: Zones | None = None,
        flags: Mapping[str, object] | None = None,
    ) -> None:
        __tracebackhide__ = True
        self._stage = Stage(config_of(settings, zones, flags), game)
        try:
            self._stage.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        __tracebackhide__ = True
        self.close()

    @property
    def node(self) -> Node:
        """The running node, with its ``server``, and its temporary folder in ``config.data``."""
        return self._stage.node

    @property
    def zones(self) -> list[str]:
        """The names of those that are open."""
        return list(self.node.server.zones)

    def game(self, zone: str | None = None) -> Game:
        """A zone's game; by default the first's. A crash or a restart makes new ones."""
        __tracebackhide__ = True
        return self._stage.game(zone or self.zones[0])

    def join(
        self,
        name: str,
        zone: str = "",
        at: tuple[float, float] | None = None,
        *,
        lag_ms: int = 0,
        platformer: bool = False,
    ) -> Puppet:
        """Log a player in, and run until it can move. Raises ``client.Disconnected`` if refused.

        ``zone`` is what its client asks for. ``at`` places it, by the load-test right; or by a
        warp from the first zone, if the settings let no client choose its own.
        """
        __tracebackhide__ = True
        puppet = Puppet(self._stage, name, platformer=platformer, lag_ms=lag_ms)
        place = at and (round(at[0]), round(at[1]))
        if place and zone not in ("", self.zones[0]) and not self.node.server.settings.choose_zone:
            puppet._connect("", None)
            puppet.warp(zone, place)
        else:
            puppet._connect(zone, place)
        return puppet

    def run(self, seconds: float = 0, *, ticks: int = 0) -> None:
        """Let time pass."""
        __tracebackhide__ = True
        self._stage.tick(self._stage.ticks(seconds) + ticks)

    def until(self, condition: Callable[[], Result | None], seconds: float = 10) -> Result:
        """Run until a function gives a true value, and return that. Fails after ``seconds``."""
        __tracebackhide__ = True
        if not callable(condition):
            raise InputError(f"until takes a function, such as a lambda, not {condition!r}")
        return self._stage.until(
            condition, seconds, lambda: f"this is still false: {_source_of(condition)}"
        )

    def crash(self) -> None:
        """Kill the server, and start it from what is on disk. The players are disconnected."""
        __tracebackhide__ = True
        self._stage.crash()
        self._stage.start()

    def restart(self, game: Setup | str | Path | None = None) -> None:
        """Stop the server cleanly and start it again, if given with a later version of the game."""
        __tracebackhide__ = True
        self._stage.stop()
        self._stage.code = game or self._stage.code
        self._stage.start()

    def close(self) -> None:
        """Stop the server and delete its data. Raises InputError if anything could not be saved."""
        __tracebackhide__ = True
        self._stage.close()
