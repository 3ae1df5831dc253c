"""``truestep replay export``."""

import contextlib
import enum
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import typer

from ...errors import InputError
from ..common import AssetsOption, JsonOption, compile_progress, print_json
from .files import (
    PLAYER_HELP,
    FilesArgument,
    FromOption,
    Maps,
    RecordedMapOption,
    ToOption,
    ZoneOption,
    choose,
    new_file,
)


class Format(enum.StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    TRACE = "trace"
    RECORDING = "recording"


class TableName(enum.StrEnum):
    COMMANDS = "commands"
    EVENTS = "events"
    POSITIONS = "positions"
    NOTES = "notes"


_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL),
    ".tsr": Format.RECORDING,
}


@contextlib.contextmanager
def _text_output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    with new_file(path), path.open("w", encoding="utf-8", newline="") as file:
        yield file


def _check_options(
    form: Format, table: TableName | None, player: str | None, embed_map: bool
) -> None:
    if form == Format.RECORDING and player is not None:
        raise InputError("a recording's hashes cover everyone; --player needs another --format")
    if form != Format.RECORDING and embed_map:
        raise InputError(f"--embed-map is for --format recording, and this is {form}")
    if form in (Format.RECORDING, Format.TRACE) and table is not None:
        raise InputError(f"--table is for --format csv or jsonl, and this is {form}")


def export(  # noqa: PLR0913
    path: FilesArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="NEW", help="By default, standard output."),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="By default csv, unless NEW ends in .jsonl or .tsr."),
    ] = None,
    table: Annotated[
        TableName | None, typer.Option(help="For csv and jsonl; by default commands.")
    ] = None,
    player: Annotated[str | None, typer.Option(metavar="NAME", help=PLAYER_HELP)] = None,
    every: Annotated[int, typer.Option(min=1, help="Ticks between positions.")] = 1,
    embed_map: Annotated[
        bool, typer.Option("--embed-map", help="Put the map in an exported recording.")
    ] = False,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a recording as a table, as a trace for `truestep check`, or as a smaller recording."""
    from ...replay.tools import exporting
    from ...replay.tools.exact_trace import write_trace
    from ...replay.tools.exporting import table_rows
    from ...replay.tools.spans import check_one_run

    form = form or _FORMAT_BY_SUFFIX.get(output.suffix.lower() if output else "", Format.CSV)
    if output is None and (as_json or form == Format.RECORDING):
        raise InputError("name the file to write with --output")
    _check_options(form, table, player, embed_map)
    table = table or TableName.COMMANDS
    maps, chosen = Maps(map_folder, assets), choose(path, zone, first, last)
    if form in (Format.RECORDING, Format.TRACE):
        check_one_run([file for file, _ in chosen])
    with compile_progress():
        for file, _ in chosen:  # so that a refusal comes before any output
            maps.of(file)
        sightings = (r.find_player(player or "", s) for r, s in maps.each(chosen, quiet=True))
        if player is not None and not any(sightings):
            raise InputError(f"{path}: no player is named {player!r} in these ticks")
        parts = maps.each(chosen)
        rows = (row for r, span in parts for row in table_rows(r, table, span, player, every))
        if output is not None and form == Format.RECORDING:
            count = exporting.write_recording(parts, output, embed_map)
        else:
            with _text_output(output) as out:
                count = {
                    Format.CSV: lambda: exporting.write_csv(rows, table, out),
                    Format.JSONL: lambda: exporting.write_json_lines(rows, out),
                    Format.TRACE: lambda: write_trace(parts, out, player),
                }[form]()
    unit = "ticks" if form == Format.RECORDING else "rows"
    if as_json:
        print_json({"output": str(output), "format": form, unit: count})
    elif output is not None:
        print(f"Wrote {count:,} {unit} to {output}.")
