"""Exact traces: a recording as a trace that people can read and edit, and that loses nothing.

Besides a trace's usual events there are ``recording`` (the header), ``state`` (a snapshot to start
from, in pieces) and ``tick`` (a step, at its time). ``actor`` says whom a row is for, and
``detail`` holds, as ``name=value`` words, each argument that the usual columns do not give.
"""

import base64
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import msgspec
import numpy as np

from ...errors import InputError
from ...kernel import I64
from ...limits import Limit, LimitError
from ...maps.formats.tables import Row, read_table
from ...sim import Func, Gate, Rules, World
from ...sim.codes import ABSENT, COMMAND_WIDTH, CommandKind
from ...sim.status.gates import UNTIL_CLEARED
from ..format.framing import compress, decompress
from ..format.header import FORMAT_VERSION, READABLE_FORMATS, Header, parse_rules
from ..replayer import Replayer
from .exporting import Part, as_cell, cells_of_name, json_as_cell, row_writer
from .roster import FIRST_ARGUMENT, argument_names, verdict_name
from .spans import Span

_NUMBERS = ("x", "y", "rot", "time_ms", "value", "ack", "exact_x", "exact_y")
_COLUMNS = ("arrival_ms", "player", "event", *_NUMBERS, "actor", "detail", "verdict")
_CELL_MAX = 10**15
"""A spreadsheet would round a larger number, so it goes in ``detail``."""
_PIECE_CHARACTERS = 30_000
_TICK_ROWS = Limit(2_000_000, "rows in a tick", 4_000)


@dataclass(frozen=True)
class _Event:
    """What an event's name implies, and which column gives which argument."""

    kind: int
    implied: Mapping[str, int]
    columns: Mapping[str, str]


def _event(kind: CommandKind, value: str = "", **implied: int) -> _Event:
    columns = {name: name for name in argument_names(kind) if name in _NUMBERS}
    if kind == CommandKind.PACKET:
        implied |= dict.fromkeys(("ack", "exact_x", "exact_y"), ABSENT)
    return _Event(kind, implied, columns | ({"value": value} if value else {}))


_EVENTS = {
    **{kind.name.lower(): _event(kind) for kind in CommandKind},
    **{
        func.name.lower(): _event(CommandKind.PACKET, func=func)
        for func in (Func.WAIT, Func.MOVE, Func.ATTACK)
    },
    "combo": _event(CommandKind.PACKET, "arg", func=Func.COMBO),
    "join": _event(CommandKind.SPAWN),
    "leave": _event(CommandKind.REMOVE),
    "ack": _event(CommandKind.ACK, "number"),
    "speed": _event(CommandKind.SET_SPEED, "percent"),
    "walk": _event(CommandKind.SET_WALKING, "walking"),
    "grant": _event(CommandKind.GRANT, "distance_cm"),
    "knock_back": _Event(CommandKind.KNOCK_BACK, {}, {"x": "dx", "y": "dy"}),
    **{
        gate.name.lower(): _event(CommandKind.APPLY_GATE, "ticks", gate=gate, ticks=UNTIL_CLEARED)
        for gate in Gate
    },
    **{f"clear_{gate.name.lower()}": _event(CommandKind.CLEAR_GATE, gate=gate) for gate in Gate},
}
_SELECTORS = {CommandKind.PACKET, CommandKind.APPLY_GATE, CommandKind.CLEAR_GATE}
"""The kinds whose first argument is part of the event's name."""
_NAMES = {
    (event.kind, event.implied.get("func", event.implied.get("gate"))): name
    for name, event in _EVENTS.items()
}


def _cells_of(row: list[int], tick_hz: int) -> dict[str, object] | None:
    """A command's event, numbers and detail; None if no event can hold it."""
    selector = row[FIRST_ARGUMENT] if row[0] in _SELECTORS else None
    name = _NAMES.get((row[0], selector)) or _NAMES.get((row[0], None))
    if name is None or max(abs(row[1]), abs(row[2])) >= _CELL_MAX:
        return None
    event = _EVENTS[name]
    arguments = dict(zip(argument_names(row[0]), row[FIRST_ARGUMENT:], strict=True))
    cells: dict[str, object] = {"event": name, "actor": row[1], "arrival_ms": row[2]}
    for column, argument in event.columns.items():
        value = arguments[argument]
        if abs(value) < _CELL_MAX and value != event.implied.get(argument):
            cells[column] = value * 1000 // tick_hz if argument == "ticks" else value
            del arguments[argument]
    rest = (f"{n}={value}" for n, value in arguments.items() if value != event.implied.get(n, 0))
    return cells | {"detail": " ".join(rest)}


def _raw_cells(row: list[int]) -> dict[str, object]:
    return {"event": "command", "detail": " ".join(f"c{at}={v}" for at, v in enumerate(row))}


def _state_rows(world: World) -> Iterator[dict[str, object]]:
    text = base64.b64encode(compress(world.snapshot())).decode()
    for at in range(0, len(text), _PIECE_CHARACTERS):
        piece = f"base64:{text[at : at + _PIECE_CHARACTERS]}"
        yield {"arrival_ms": world.now_ms, "event": "state", "detail": piece}


def _login_rows(replayer: Replayer) -> Iterator[dict[str, object]]:
    """For the players that a snapshot has under another name."""
    world = replayer.world
    for actor in world.ids():
        if (login := replayer.login_of(actor)) and login != world.name(actor):
            detail = json_as_cell(msgspec.json.encode(login).decode())
            yield {"arrival_ms": world.now_ms, "event": "login", "actor": actor, "detail": detail}


def write_trace(parts: Iterable[Part], out: TextIO, player: str | None = None) -> int:
    """Write spans of one run as an exact trace, and return how many rows it has.

    With ``player``, other clients' commands are left out; they have no bearing on its verdicts.
    """
    write = row_writer(out)
    write(_COLUMNS)
    count = 0
    for replayer, span in parts:
        opening = [] if count else [_header_row(replayer, player)]
        for cells in itertools.chain(opening, _trace_rows(replayer, span, player)):
            write([cells.get(column) for column in _COLUMNS])
            count += 1
    return count


def _header_row(replayer: Replayer, player: str | None) -> dict[str, object]:
    header = json_as_cell(msgspec.json.encode(replayer.recording.header).decode())
    return {"arrival_ms": 0, "player": as_cell(player), "event": "recording", "detail": header}


def _trace_rows(replayer: Replayer, span: Span, player: str | None) -> Iterator[dict[str, object]]:
    world, written_tick = replayer.world, 0
    replayer.seek(span.first - 1)
    for tick, _, roster in replayer.scan(replayer.tick + 1):
        if tick.number > span.last:
            return
        if tick.number != written_tick + 1 or (written_tick == 0 and not _is_fresh(world)):
            replayer.seek(tick.number - 1)
            yield from _login_rows(replayer)
            yield from _state_rows(world)
        for row, verdict in zip(tick.commands.tolist(), tick.verdicts, strict=True):
            if player is None or row[1] not in roster.clients or roster.answers_to(row[1], player):
                cells = _cells_of(row, world.rules.tick_hz) or _raw_cells(row)
                label = as_cell(roster.label(row[1]))
                yield cells | {"player": label, "verdict": verdict_name(verdict)}
        yield {"arrival_ms": tick.now_ms, "event": "tick"}
        written_tick = tick.number


def _is_fresh(world: World) -> bool:
    return world.hash() == World(world.ground, world.rules).hash()


@dataclass(frozen=True)
class TracedTick:
    now_ms: int
    commands: I64
    rows: list[Row]
    """The row of the file behind each command."""


@dataclass
class TracedState:
    snapshot: bytes
    logins: dict[int, str]


class ExactTrace:
    """An exact trace being read. Iterating gives each tick, and any snapshot to restore."""

    def __init__(self, path: Path, header: Header, rows: Iterator[Row], player: str = "") -> None:
        self.path, self.header, self._rows, self._player = path, header, rows, player
        self.rules = parse_rules(header.rules)

    def concerns(self, name: str) -> bool:
        """Whether the trace holds this player's commands. Others stand idle in its snapshot."""
        return self._player in ("", *cells_of_name(name)) or self._player.startswith("#")

    @classmethod
    def open(cls, path: Path) -> "ExactTrace | None":
        """None if the file is an ordinary trace. Raises InputError if it is neither."""
        rows = read_table(path, _COLUMNS[:8], _COLUMNS[8:])
        first = next(rows, None)
        if first is None or first.text("event").lower() != "recording":
            return None
        try:
            return cls(path, _header_in(first.text("detail")), rows, first.text("player"))
        except (msgspec.DecodeError, InputError) as error:
            raise first.error("detail", f"is not a usable header: {error}") from None

    def __iter__(self) -> Iterator[TracedTick | TracedState]:
        logins: dict[int, str] = {}
        pieces: list[Row] = []
        waiting: list[Row] = []
        commands: list[list[int]] = []
        rows_max = _TICK_ROWS.most
        for row in self._rows:
            event = row.text("event").lower()
            if event == "state":
                pieces.append(row)
                continue
            if pieces:
                yield TracedState(_snapshot_in(pieces), logins)
                pieces, logins = [], {}
            if event == "login":
                logins[row.integer("actor")] = _login_in(row)
            elif event == "tick":
                rows = np.array(commands, np.int64).reshape(-1, COMMAND_WIDTH)
                yield TracedTick(row.integer("arrival_ms", low=0, high=2**53), rows, waiting)
                waiting, commands = [], []
            elif len(commands) < rows_max:
                commands.append(_command_in(row, event, self.rules))
                waiting.append(row)
            else:
                raise row.error("event", f"is past {_TICK_ROWS}")
        if waiting:
            raise waiting[0].error("event", "has no tick row after it")


def _header_in(text: str) -> Header:
    """The version is read first, since a later format's header may have another shape."""
    values = msgspec.json.decode(text, type=dict[str, object])
    if (version := values.get("format", FORMAT_VERSION)) not in READABLE_FORMATS:
        raise InputError(
            f"its format version is {version}, and this Truestep reads {FORMAT_VERSION}"
        )
    return msgspec.convert(values, Header)


def _snapshot_in(pieces: list[Row]) -> bytes:
    text = "".join(piece.text("detail").removeprefix("base64:") for piece in pieces)
    try:
        return decompress(base64.b64decode(text, validate=True))
    except LimitError as error:
        raise pieces[0].error("detail", f"begins too large a snapshot: {error}") from None
    except ValueError:
        raise pieces[0].error("detail", "does not begin a whole snapshot") from None


def _login_in(row: Row) -> str:
    try:
        return msgspec.json.decode(row.text("detail"), type=str)
    except msgspec.DecodeError:
        raise row.error("detail", "is not a name in JSON's quotation marks") from None


def _command_in(row: Row, name: str, rules: Rules) -> list[int]:
    if name == "command":
        return _with_detail(row, {f"c{at}": 0 for at in range(COMMAND_WIDTH)})
    if (event := _EVENTS.get(name)) is None:
        raise row.error("event", "is not an event of an exact trace")
    arguments = dict.fromkeys(argument_names(event.kind), 0) | dict(event.implied)
    for column, argument in event.columns.items():
        if row.has(column):
            value = row.integer(column, low=-(2**60), high=2**60)
            arguments[argument] = rules.ticks(value) if argument == "ticks" else value
    start = [event.kind, row.integer("actor"), row.integer("arrival_ms")]
    return start + _with_detail(row, arguments)


def _with_detail(row: Row, values: dict[str, int]) -> list[int]:
    for word in row.text("detail").split():
        name, _, number = word.partition("=")
        digits = number.removeprefix("-")
        is_number = digits.isascii() and digits.isdigit() and len(digits) < 20
        if name not in values or not is_number or not -(2**63) <= int(number) < 2**63:
            raise row.error("detail", f"must be name=number words, from {', '.join(values)}")
        values[name] = int(number)
    return list(values.values())
