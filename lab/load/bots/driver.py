"""A driver plays one process's bots on one wire and movement model. No I/O, no clock."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ....sim import Verdict
from ..plan import Plan
from ..roles import Role
from ..scripts import Scripts
from ..survey import Site
from ..tally import Tally

Frames = tuple[Sequence[int], Sequence[bytes]]
"""Bots, and what each of them sends."""


@dataclass(frozen=True)
class Share:
    """One process's part of a run."""

    plan: Plan
    site: Site
    roles: list[Role]
    scripts: Scripts


class Driver(abc.ABC):
    """Bots are numbered from 0, as ``share.roles`` lists them. Times are ``survey.now_ms``.

    Add to ``tally.counts["packets"]`` each message that the server's own ``packets`` will count.
    """

    KERNELS: ClassVar[Sequence[Callable[..., Any]]] = ()
    """Compiled before the run begins."""

    def __init__(self, share: Share) -> None:
        self.share = share
        self.roles = share.roles
        self.tally = Tally()
        self.playing: set[int] = set()
        """The bots that are in the world. Add each one once it has been placed."""

    @abc.abstractmethod
    def open(self, bot: int, now_ms: int) -> bytes:
        """What a bot sends on a new connection."""

    @abc.abstractmethod
    def receive(self, bot: int, data: bytes, now_ms: int) -> bytes:
        """Take bytes, cut anywhere, and give any answer. Raise ProtocolError to hang up."""

    @abc.abstractmethod
    def due(self, now_ms: int) -> Frames:
        """What the schedule has bots send now. Called every few milliseconds."""

    def audit(self, now_ms: int) -> None:  # noqa: B027
        """Called just after the sockets have been read, for checks that take a moment each."""

    def upkeep(self, now_ms: int) -> Frames:
        """Called four times a second, just before ``tally`` is taken: for pings."""
        return (), ()

    def is_eager(self, bot: int) -> bool:
        """Whether a bot's socket must be read at once. The others are read about twice a second."""
        return bot not in self.playing or self.roles[bot].cheats

    def closed(self, bot: int) -> None:
        """A bot's connection has ended. It may be opened again."""
        self.playing.discard(bot)

    def note_correction(self, bot: int, reason: int) -> None:
        name = self.roles[bot].name
        self.tally.corrected[name] += 1
        if reason != Verdict.LAG:
            self.tally.accused.add(name)
