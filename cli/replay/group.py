"""``truestep replay``: the commands that look into recordings. ``text`` prints their results."""

import contextlib
import dataclasses
import enum
import io
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from rich.progress import Progress

from ...errors import InputError
from ..common import EXIT_FINDING, AssetsOption, JsonOption, compile_progress, print_json, stderr
from ..running import run, stop_signal
from .files import (
    PLAYER_HELP,
    FileArgument,
    FilesArgument,
    FromOption,
    Maps,
    RecordedMapOption,
    ToOption,
    ZoneOption,
    choose,
    choose_one,
    new_file,
    player_meant,
    recordings_of,
    warn,
    warn_of_damage,
)
from .suspects import suspects

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...replay import Span, Verification
    from ...replay.tools.explaining import Explanation, Incident
    from ...viewer import Access
    from ...viewer.playback import Playback

app = typer.Typer(
    help="Verify, compare, explain and export recordings, and find cheaters.", no_args_is_help=True
)
app.command()(suspects)


def _plain(value: Any) -> Any:
    """Dataclasses as JSON values. Notes may hold bytes, which become text."""
    import msgspec

    return msgspec.to_builtins(value, str_keys=True, enc_hook=str)


@app.command()
def info(path: FilesArgument, zone: ZoneOption = None, as_json: JsonOption = False) -> None:
    """Describe a recording, even a damaged one or one from a later Truestep. Needs no map."""
    from ...replay.tools.info import summarise
    from .text import print_summary

    with compile_progress():
        summaries = [summarise(file) for file, _ in choose(path, zone)]
    if as_json:
        print_json(_plain(summaries if path.is_dir() else summaries[0]))
    else:
        for summary in summaries:
            print_summary(summary)


@app.command()
def verify(  # noqa: PLR0913
    path: FilesArgument,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    sync_test: Annotated[
        bool,
        typer.Option(
            "--sync-test", help="Also run on from each snapshot afresh, to expose unsaved state."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Simulate a recording again and check every hash and verdict. Exits with 1 on a fault."""
    from ... import replay
    from ...replay.verification import compile_for_replay
    from .text import print_verification

    maps, results = Maps(map_folder, assets), []
    for file, span in choose(path, zone, first, last, strict=True):
        with compile_progress():
            game_map = maps.of(file)
            compile_for_replay()
        with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as progress:
            task = progress.add_task("Verifying", total=1)
            result = replay.verify(
                file,
                game_map,
                span=span,
                sync_test=sync_test,
                on_progress=lambda done, task=task: progress.update(task, completed=done),  # type: ignore[misc]
            )
        results.append(result)
        if not as_json:
            print_verification(result)
    _conclude(results, path.is_dir(), as_json)


def _conclude(results: "list[Verification]", of_folder: bool, as_json: bool) -> None:
    """The figures of all the files together, with the details of the first fault."""

    def report(result: "Verification") -> dict[str, Any]:
        return {"ok": result.ok, "speedup": round(result.speedup, 1), **_plain(result)}

    total = dataclasses.replace(
        next((result for result in results if not result.ok), results[-1]),
        ticks=sum(result.ticks for result in results),
        truncated=any(result.truncated for result in results),
        played_seconds=sum(result.played_seconds for result in results),
        took_seconds=sum(result.took_seconds for result in results),
    )
    if as_json:
        print_json(report(total) | ({"files": list(map(report, results))} if of_folder else {}))
    if not total.ok:
        raise typer.Exit(EXIT_FINDING)


@app.command()
def follow(
    path: FilesArgument,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    zone: ZoneOption = None,
    idle_seconds: Annotated[
        float, typer.Option(min=0, help="Stop when nothing has been written for this long.")
    ] = 60,
    as_json: JsonOption = False,
) -> None:
    """Verify a recording as it grows. Raises an alarm and exits with 1 at the first mismatch."""
    from ...replay.tools import following
    from .text import headline, print_verification

    results: dict[str, Verification] = {}
    alarmed = False
    load = Maps(map_folder, assets).load
    with contextlib.suppress(KeyboardInterrupt), compile_progress():
        source = recordings_of(path)
        for result in following.follow(source, load, zone=zone, idle_seconds=idle_seconds):
            if result.file not in results:
                warn(f"Following {result.file}")
            results[result.file] = result
            if not (result.ok or alarmed):
                warn(f"ALARM: {headline(result)}")
                alarmed = True
    if not results:
        raise typer.Abort
    if not as_json:
        for result in results.values():
            print_verification(result)
    _conclude(list(results.values()), path.is_dir(), as_json)


@app.command()
def diff(  # noqa: PLR0913
    path: FileArgument,
    other: Annotated[Path | None, typer.Argument(metavar="OTHER", help="A second one.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="RULE=VALUE",
            help="Judge FILE again with a rule changed, such as lag_window_ms=500; repeatable.",
        ),
    ] = None,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find where two recordings diverge, or whose verdicts change under other rules.

    Exits with 1 if there is a difference.
    """
    from ...replay import Recording, Replayer
    from ...replay.tools.comparing import changed_rules, compare, rejudge
    from .text import print_comparison, print_rejudgement

    if (other is None) == (not changes):
        raise InputError("give either a second recording or --set RULE=VALUE")
    maps, (file, span) = Maps(map_folder, assets), choose_one(path, None, first, last)
    if other is not None:
        with compile_progress(), maps.replayer(file) as a, maps.replayer(other) as b:
            comparison = compare(a, b, span)
        warn_of_damage(file, a.damage)
        warn_of_damage(other, b.damage)
        same = comparison.same
        report = {"same": same, "first_tick": comparison.first_tick, **_plain(comparison)}
        print_json(report) if as_json else print_comparison(comparison)
    else:
        with Recording(file) as recording:
            rules = changed_rules(recording.rules, changes or ())
        with compile_progress(), Replayer(file, maps.of(file), rules) as replayer:
            outcome = rejudge(replayer, span)
        warn_of_damage(file, replayer.damage)
        same = not outcome.players
        print_json({"same": same, **_plain(outcome)}) if as_json else print_rejudgement(outcome)
    if not same:
        raise typer.Exit(EXIT_FINDING)


@app.command()
def explain(  # noqa: PLR0913
    path: FilesArgument,
    player: Annotated[str, typer.Option(metavar="NAME", help=PLAYER_HELP)],
    png: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the first six over the map.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="Explain at most this many.")] = 20,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each time that a player was pulled back, and what led to it."""
    from ...replay.tools.picture import draw_incidents
    from ...replay.tools.spans import in_order_of_time
    from .text import print_explanation

    maps, chosen = Maps(map_folder, assets), in_order_of_time(choose(path, zone, first, last))
    with compile_progress():
        whole, drawn = _explain_in(maps, chosen, player, limit)
        if not whole.packets and (login := player_meant(maps, chosen, player) or player) != player:
            whole, drawn = _explain_in(maps, chosen, login, limit)
    if not whole.found:
        hint = f"; did you mean {' or '.join(whole.similar[:3])}?" if whole.similar else ""
        raise InputError(f"{path}: no player is named {player!r} in these ticks{hint}")
    if png and drawn:
        picture = draw_incidents(drawn)
        with new_file(png, replacing=b"\x89PNG"):
            picture.save(png, "PNG")
    elif png:
        stderr.print(f"There is no refusal to draw, so {png} was not written.")
    print_json(_plain(whole)) if as_json else print_explanation(whole)


def _explain_in(
    maps: Maps, chosen: "list[tuple[Path, Span]]", player: str, limit: int
) -> "tuple[Explanation, list[tuple[GameMap, Incident]]]":
    """Also gives each refusal with its map."""
    from ...replay.tools import explaining

    whole = explaining.Explanation(player)
    map_of: dict[int, GameMap] = {}
    for replayer, span in maps.each(chosen):
        explaining.explain(replayer, player, span, limit, whole)
        map_of = {id(one): map_of.get(id(one), replayer.game_map) for one in whole.refusals}
    return whole, [(map_of[id(incident)], incident) for incident in whole.refusals]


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


@app.command()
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
        if (typed := player) is not None and not (player := player_meant(maps, chosen, typed)):
            raise InputError(f"{path}: no player is named {typed!r} in these ticks")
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


@app.command()
def view(  # noqa: PLR0913
    path: FilesArgument,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="Follow this player, or an id after a #.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="Beyond loopback, the address holds a new token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 picks one.")] = 0,
    browse: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch a recording in a browser, until interrupted."""
    from ...viewer import Access
    from ...viewer.playback import Playback

    file, span = choose_one(path, zone, first, last)
    with compile_progress():
        playback = Playback(file, Maps(map_folder, assets).of(file))
        start = f"tick={span.first}" if first else ""
        if player is not None:
            start = "tick={}&actor={}".format(*playback.find_player(player, span))
    warn_of_damage(file, playback.damage)
    access = Access(host)

    def announce(bound_port: int) -> None:
        url = access.url(bound_port, start)
        if as_json:
            print_json({"file": str(file), "url": url})
        else:
            print(f"Viewing {file.name} at {url}")
        sys.stdout.flush()
        if browse:  # a browser in a terminal does not return until it is closed
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    run(_serve(playback, access, port, announce))


async def _serve(
    playback: "Playback", access: "Access", port: int, announce: Callable[[int], None]
) -> None:
    from ...viewer.site import serve_viewer

    stopping = stop_signal()
    async with serve_viewer(playback, access, port) as bound_port:
        announce(bound_port)
        await stopping.wait()
