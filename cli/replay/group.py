"""``truestep replay``: look into recordings. Printing for people is in ``replay_text``."""

import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import Progress

from ...errors import InputError
from ..common import EXIT_FINDING, AssetsOption, JsonOption, compile_progress, print_json, stderr
from .export import export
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
    warn,
    warn_of_damage,
)
from .view import view

if TYPE_CHECKING:
    from ...replay import Verification

app = typer.Typer(help="Verify, compare, explain and export recordings.", no_args_is_help=True)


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
        for result in following.follow(path, load, zone=zone, idle_seconds=idle_seconds):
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
    """Find where two recordings part, or who fares differently under other rules.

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
    """Show each refusal of a player's packets, and what led to it."""
    from ...replay.tools import explaining
    from ...replay.tools.picture import draw_incidents
    from .text import print_explanation

    maps, whole = Maps(map_folder, assets), explaining.Explanation(player)
    drawn = []
    with compile_progress():
        for replayer, span in maps.each(choose(path, zone, first, last)):
            part = explaining.explain(replayer, player, span, limit - len(whole.refusals))
            whole.extend(part)
            drawn += [(replayer.game_map, incident) for incident in part.refusals]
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


app.command()(export)
app.command()(view)
