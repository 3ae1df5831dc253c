"""A player's commands as they were logged, and the stalls that their times show."""

from dataclasses import dataclass, field
from typing import Any

from ...kernel.intmath import SUB
from ...sim.codes import ABSENT, CommandKind
from .roster import arguments_of, kind_name, verdict_name

STALL_MS_MIN = 1_000
"""A silence is a stall if it lasts this long, and the packet that ends it is half as late."""
_BURST_GAP_MS = 100
_STAMPS = 1 << 32


@dataclass(frozen=True)
class LoggedCommand:
    tick: int
    utc_ms: int
    arrival_ms: int
    command: str
    arguments: dict[str, Any]
    verdict: str
    zone: str = ""

    @classmethod
    def of(cls, zone: str, tick: int, utc_ms: int, row: list[int], verdict: int) -> "LoggedCommand":
        what = kind_name(row[0]), arguments_of(row), verdict_name(verdict)
        return cls(tick, utc_ms, row[2], *what, zone)

    @property
    def claim(self) -> tuple[int, int] | None:
        """The point that a client's packet gives for its player; None for another command."""
        values = self.arguments
        if self.command == "input":
            return values["x_sub"] // SUB, values["y_sub"] // SUB
        if self.command != "packet":
            return None
        exact = values["exact_x"] != ABSENT
        return (values["exact_x"], values["exact_y"]) if exact else (values["x"], values["y"])

    def sent_after_ms(self, other: "LoggedCommand", tick_hz: int) -> int | None:
        """By the client's own clock. None unless both are packets, or both inputs."""
        if self.command == other.command == "packet":
            apart: int = self.arguments["time_ms"] - other.arguments["time_ms"]
            return (apart + _STAMPS // 2) % _STAMPS - _STAMPS // 2
        if self.command == other.command == "input":
            return int(self.arguments["beat"] - other.arguments["beat"]) * 1000 // tick_hz
        return None


@dataclass
class Stall:
    """A time in which no packet arrived, although the client had sent some."""

    silent_ms: int
    late_ms: int
    """How much later than the packet before it the first one after it was."""
    server_ms: int
    """For how much of it the server itself took no tick."""
    ended_ms: int
    """On the clock of ``arrival_ms``."""
    burst: int = 1
    """How many packets then arrived together."""


@dataclass
class Link:
    """Follows the packets of one actor's connection."""

    tick_hz: int
    stall: Stall | None = None
    """The latest."""
    _previous: LoggedCommand | None = field(default=None, init=False)
    _server_ms: int = field(default=0, init=False)

    def server_stalled(self, duration_ms: int) -> None:
        self._server_ms += duration_ms

    def take(self, command: LoggedCommand) -> None:
        if command.command in (kind_name(CommandKind.SPAWN), kind_name(CommandKind.RESUME)):
            self.stall = self._previous = None
        if command.claim is None:
            return
        previous, self._previous = self._previous, command
        server_ms, self._server_ms = self._server_ms, 0
        if previous is None:
            return
        silent_ms = command.arrival_ms - previous.arrival_ms
        late_ms = silent_ms - max(0, command.sent_after_ms(previous, self.tick_hz) or 0)
        if silent_ms >= STALL_MS_MIN and late_ms >= STALL_MS_MIN // 2:
            self.stall = Stall(silent_ms, late_ms, min(server_ms, silent_ms), command.arrival_ms)
        elif self.stall and command.arrival_ms - self.stall.ended_ms <= _BURST_GAP_MS:
            self.stall.burst += 1
