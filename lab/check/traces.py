"""Traces: what clients sent and what the server did to them, as rows in order of arrival."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...maps.formats.tables import Row, read_table
from ...sim import Func, Gate
from ...sim.codes import ABSENT, CHANGE_NUMBERS
from ...sim.walking.motion import SPEED_CM_S_MAX, SPEED_PERCENT_MAX

REQUIRED_COLUMNS = ("arrival_ms", "player", "event", "x", "y", "rot", "time_ms", "value")
OPTIONAL_COLUMNS = ("ack", "exact_x", "exact_y")

PACKET_FUNCS = {
    "wait": Func.WAIT,
    "move": Func.MOVE,
    "attack": Func.ATTACK,
    "combo": Func.COMBO,
    "skill": Func.SKILL,
}
_POINT_EVENTS = {"join", "teleport", "knock_back", *PACKET_FUNCS}
_DURATION_MS_MAX = 10**10
_VALUES: dict[str, tuple[int | None, int]] = {
    # event: (the value if it is left out, the largest value)
    "speed": (None, SPEED_PERCENT_MAX),
    "walk": (1, 1),
    "mount": (1, SPEED_CM_S_MAX),
    "knock_back": (0, _DURATION_MS_MAX),
    "grant": (None, 100_000),
    "ack": (None, CHANGE_NUMBERS - 1),
    "combo": (0, 255),
    "skill": (0, 127),
}
_EVENTS = sorted({"leave", *_POINT_EVENTS, *_VALUES})
_SPELLINGS = {name.replace("_", ""): name for name in _EVENTS}


@dataclass(frozen=True, slots=True)
class TraceRow:
    """One event. A gate's is ``gate`` or ``clear``, with the gate named in ``gate``."""

    arrival_ms: int
    player: str
    event: str
    x: int = 0
    y: int = 0
    rot: int = 0
    time_ms: int = 0
    value: int = 0
    """For a gate, its duration in ms, or ABSENT if it lasts until it is cleared."""
    gate: Gate | None = None
    ack: int = ABSENT
    exact_x: int = ABSENT
    exact_y: int = ABSENT
    line: int = 0
    afresh: bool = False
    """For a join: whether all that was known of the player is forgotten, as a capture needs."""

    @property
    def event_name(self) -> str:
        """As a trace spells it."""
        if self.gate is None:
            return self.event
        return "clear_" * (self.event == "clear") + self.gate.name.lower()


def _event_of(row: Row) -> tuple[str, Gate | None]:
    letters = "".join(filter(str.isalpha, row.text("event"))).lower()
    if letters in _SPELLINGS:
        return _SPELLINGS[letters], None
    try:
        gate = Gate.parse(letters.removeprefix("clear"))
    except InputError:
        known = ", ".join([*_EVENTS, *(gate.name.lower() for gate in Gate)])
        raise row.error("event", f"is not one of {known}, or clear_ before a gate") from None
    return "clear" if letters.startswith("clear") else "gate", gate


def _value_of(row: Row, event: str) -> int:
    if event == "gate":
        return row.integer("value", ABSENT, 0, _DURATION_MS_MAX)
    default, high = _VALUES.get(event, (0, 0))
    return row.integer("value", default, 0, high) if high else 0


def _whole_cm(row: Row, column: str, default: int | None = None) -> int:
    """A coordinate. Clients hold floats, and truncate them for the wire."""
    return int(row.number(column, default))


def _parse(row: Row) -> TraceRow:
    event, gate = _event_of(row)
    if not row.has("player"):
        raise row.error("player", "does not name a player")
    has_point, is_packet = event in _POINT_EVENTS, event in PACKET_FUNCS
    has_exact = is_packet and (row.has("exact_x") or row.has("exact_y"))
    return TraceRow(
        arrival_ms=row.integer("arrival_ms", low=0, high=2**53),
        player=unicodedata.normalize("NFC", row.text("player")),
        event=event,
        x=_whole_cm(row, "x") if has_point else 0,
        y=_whole_cm(row, "y") if has_point else 0,
        rot=row.integer("rot", None if event == "move" else 0, 0, 255) if has_point else 0,
        time_ms=row.integer("time_ms") if is_packet else 0,
        value=_value_of(row, event),
        gate=gate,
        ack=row.integer("ack", ABSENT, 0, CHANGE_NUMBERS - 1) if is_packet else ABSENT,
        exact_x=_whole_cm(row, "exact_x") if has_exact else ABSENT,
        exact_y=_whole_cm(row, "exact_y") if has_exact else ABSENT,
        line=row.line,
    )


def read_trace(path: Path) -> Iterator[TraceRow]:
    """The rows of a trace file. Raises InputError, naming the line, at the first bad one."""
    latest_ms = 0
    for row in read_table(path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS):
        parsed = _parse(row)
        if parsed.arrival_ms < latest_ms:
            raise row.error("arrival_ms", f"comes after {latest_ms}: sort the rows by arrival")
        latest_ms = parsed.arrival_ms
        yield parsed
