"""A recording as tables for other tools, or as a smaller recording."""

import contextlib
import csv
import dataclasses
import enum
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import msgspec

from ...sim import Tick, World
from ...sim.codes import CommandKind
from ...sim.commands import ARGUMENTS
from ..format.blocks import Block, Snapshot
from ..format.header import FORMAT_VERSION
from ..format.logins import logins_in, only_logins
from ..format.reader import Damage
from ..format.writer import FileWriter
from ..replayer import Replayer, restored
from .roster import Roster, arguments_of, kind_name, verdict_name
from .spans import Span, format_time

Row = dict[str, Any]
Part = tuple[Replayer, Span]
"""One of a run's files, and the ticks that are wanted of it."""

_COMMON = ("tick", "time", "actor", "player")
COLUMNS = {
    "commands": (*_COMMON, "arrival_ms", "command", "verdict", *ARGUMENTS[CommandKind.PACKET]),
    "events": (*_COMMON, "event", "x", "y", "reason", "measured", "limit"),
    "positions": (*_COMMON, "x", "y", "z", "heading_degrees", "speed_cm_s", "state", "gates"),
    "notes": (*_COMMON, "note"),
}
"""Of each table as CSV, before ``detail``, which holds any further values, and ``zone``."""

_SIGN = r"[-=+@\uff0b\uff0d\uff1d\uff20]"  # also at full width
_FORMULA = re.compile(rf"\A[\t\r\n]|(?<!\w){_SIGN}")
"""Where a formula could begin. A spreadsheet may take any mark or blank for the separator, and
then quotation marks do not hold a cell together."""
_LEADING_FORMULA = re.compile(rf"[\t\r\n]|\s*{_SIGN}")
_OTHER_SEPARATOR = re.compile(r"[;\t|\r]")
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')


def table_rows(
    replayer: Replayer, table: str, span: Span, player: str | None = None, every: int = 1
) -> Iterator[Row]:
    """The rows of one of the tables in ``COLUMNS``. Positions are taken every so many ticks."""
    zone = replayer.recording.header.zone
    for row in _rows(replayer, table, span, player, every):
        row["zone"] = zone
        yield row


def _rows(
    replayer: Replayer, table: str, span: Span, player: str | None, every: int
) -> Iterator[Row]:
    if table in ("commands", "notes"):
        yield from (_command_rows if table == "commands" else _note_rows)(replayer, span, player)
        return
    for tick, roster in replayer.play(*span, skip_sleep=table == "events"):
        if table == "events":
            rows = _event_rows(tick)
        elif tick.number % every == 0:
            actors = replayer.world.ids() if player is None else roster.find(player)
            rows = _position_rows(replayer.world, actors)
        else:
            continue
        yield from _labelled(rows, tick.number, replayer.utc_ms, roster, player)


def _labelled(
    rows: Iterable[Row], tick: int, utc_ms: int, roster: Roster, player: str | None
) -> Iterator[Row]:
    time = format_time(utc_ms)
    for row in rows:
        actor = row["actor"]
        if player is None or roster.answers_to(actor, player):
            yield {"tick": tick, "time": time, "actor": actor, "player": roster.label(actor), **row}


def _command_rows(replayer: Replayer, span: Span, player: str | None) -> Iterator[Row]:
    for tick, utc_ms, roster in replayer.scan(span.first, skip_sleep=True):
        if tick.number > span.last:
            return
        rows = (
            {
                "actor": row[1],
                "arrival_ms": row[2],
                "command": kind_name(row[0]),
                "verdict": verdict_name(verdict),
                **arguments_of(row),
            }
            for row, verdict in zip(tick.commands.tolist(), tick.verdicts, strict=True)
            if player is None or roster.answers_to(row[1], player)
        )
        yield from _labelled(rows, tick.number, utc_ms, roster, None)


def _note_rows(replayer: Replayer, span: Span, player: str | None) -> Iterator[Row]:
    notes = (note for note in replayer.notes() if span.first <= note.tick <= span.last)
    note = next(notes, None)
    for tick, utc_ms, roster in replayer.scan(span.first):
        while note is not None and note.tick <= tick.number:
            actor = note.value.get("actor") if isinstance(note.value, dict) else None
            value = msgspec.to_builtins(note.value, str_keys=True, enc_hook=str)
            row = {"actor": actor if isinstance(actor, int) else 0, "note": note.kind}
            yield from _labelled([row | {"value": value}], note.tick, utc_ms, roster, player)
            note = next(notes, None)
        if note is None:
            return


def _event_rows(tick: Tick) -> Iterator[Row]:
    for event in tick.events:
        values = ((field.name, getattr(event, field.name)) for field in dataclasses.fields(event))
        plain = {n: v.name.lower() if isinstance(v, enum.Enum) else v for n, v in values}
        yield {"event": type(event).__name__.lower(), **plain}


def _position_rows(world: World, actors: Iterable[int]) -> Iterator[Row]:
    for view in (world.actor(actor) for actor in actors if actor in world):
        yield {
            "actor": view.id,
            "x": view.x,
            "y": view.y,
            "z": round(view.z, 1),
            "heading_degrees": round(view.heading_degrees, 1),
            "speed_cm_s": round(view.speed_cm_s, 1),
            "state": view.state,
            "gates": " ".join(gate.name.lower() for gate in view.gates),
        }


def as_cell(value: object) -> object:
    """Players choose their names, and a spreadsheet must not take one for a formula."""
    return _FORMULA.sub(r"'\g<0>", value) if isinstance(value, str) else value


def cells_of_name(name: str) -> list[str]:
    """Each way in which a trace's cell may give a name. Truestep 0.1 marked only its start."""
    released = f"'{name}" if _LEADING_FORMULA.match(name) else name
    return [str(cell).strip() for cell in (as_cell(name), released)]


def json_as_cell(document: str) -> str:
    """The same JSON value, with an escape for each sign in its texts that could begin a formula."""

    def escaped(text: re.Match[str]) -> str:
        return _FORMULA.sub(lambda sign: f"\\u{ord(sign[0]):04x}", text[0])

    return _JSON_TEXT.sub(escaped, document)


def row_writer(out: TextIO) -> Callable[[Sequence[object]], None]:
    """Writes CSV rows, with quotation marks also where a cell holds another usual separator."""
    plain = csv.writer(out, lineterminator="\n")
    quoting = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)

    def write(cells: Sequence[object]) -> None:
        text = "".join([cell for cell in cells if isinstance(cell, str)])
        (quoting if _OTHER_SEPARATOR.search(text) else plain).writerow(cells)

    return write


def _detail(item: tuple[str, object]) -> str:
    name, value = item
    if name == "value":
        return f"value={json_as_cell(json.dumps(value, ensure_ascii=False))}"
    return f"{name}={as_cell(value)}"


def write_csv(rows: Iterable[Row], table: str, out: TextIO) -> int:
    """Returns how many rows there were."""
    columns, write, count = COLUMNS[table], row_writer(out), 0
    write([*columns, "detail", "zone"])
    for row in rows:
        cells = [as_cell(row.pop(column, "")) for column in columns]
        zone = as_cell(row.pop("zone", ""))
        write([*cells, " ".join(map(_detail, row.items())), zone])
        count += 1
    return count


def write_json_lines(rows: Iterable[Row], out: TextIO) -> int:
    """Returns how many rows there were."""
    count = 0
    for row in rows:
        out.write(json.dumps(row) + "\n")
        count += 1
    return count


def write_recording(parts: Iterable[Part], path: Path, embed_map: bool = False) -> int:
    """Copy spans of one run into a new recording that stands alone. Returns its count of ticks.

    The server's own hashes and verdicts are kept, so a desync stays one. Damaged stretches become
    gaps, and the saved state, which may be private, is left out but for the players' logins.
    """
    count, writer = 0, None
    with contextlib.ExitStack() as stack:
        for replayer, span in parts:
            if writer is None:
                writer = _begin(replayer, span, path, embed_map)
                stack.callback(writer.close)
            count += _copy(replayer, Span(writer.tick + 1, span.last), writer)
    return count


def _begin(replayer: Replayer, span: Span, path: Path, embed_map: bool) -> FileWriter:
    recording, world = replayer.recording, replayer.world
    replayer.seek(span.first - 1)
    mark = recording.mark_before(replayer.tick)
    if mark and not replayer.in_sync:  # only the server's own snapshot is then a true start
        replayer.seek(mark.tick)
    logins = {actor: name for actor in world.ids() if (name := replayer.login_of(actor))}
    game = only_logins(logins)
    first = Snapshot(world.tick, replayer.utc_ms, world.snapshot(), world.hash(), game)
    packed_map = replayer.game_map.pack() if embed_map or recording.embeds_map else b""
    header = msgspec.structs.replace(recording.header, format=FORMAT_VERSION, part=0)
    return FileWriter(path, header, packed_map, first)


def _copy(replayer: Replayer, span: Span, writer: FileWriter) -> int:
    recording, count, began_ms = replayer.recording, 0, 0
    scratch = World(replayer.game_map, replayer.world.rules)
    for record in recording.records(recording.mark_before(span.first - 1)):
        if isinstance(record, Damage):
            replayer.damage = record
        elif isinstance(record, Snapshot):
            if record.tick > span.last:
                break
            if record.after_gap or not began_ms:
                began_ms = restored(recording, record, scratch).now_ms
            if record.tick >= span.first:
                writer.add(dataclasses.replace(record, game=only_logins(logins_in(record))))
        elif record.follows > span.last:
            break
        else:
            if block := _cut(record, span, began_ms):
                count += (block.tick - block.follows) * writer.add(block)
            began_ms = record.ticks[-1].now_ms if record.ticks else began_ms
    return count


def _cut(block: Block, span: Span, began_ms: int) -> Block | None:
    """``began_ms`` is the time of the tick that the block follows."""
    times_ms = [began_ms, *(tick.now_ms for tick in block.ticks)]
    ticks = [
        tick.part(*span, before_ms)
        for tick, before_ms in zip(block.ticks, times_ms, strict=False)
        if max(span.first - 1, tick.follows) < min(span.last, tick.number)
    ]
    notes = [note for note in block.notes if span.first <= note.tick <= span.last]
    if ticks:
        return Block(ticks[-1].number, block.utc_ms_of(ticks[-1]), ticks, notes)
    return Block(block.tick, block.utc_ms, [], notes) if notes and not block.ticks else None
