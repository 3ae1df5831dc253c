"""``truestep replay suspects``: who has cheated, in recordings, a trace or a capture."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import track

from ...errors import InputError
from ...limits import within_memory
from ..check import CaptureConfigOption, is_recording, judge_trace
from ..common import EXIT_FINDING, AssetsOption, JsonOption, compile_progress, print_json, stderr
from .files import FromOption, Maps, ToOption, ZoneOption, choose, warn

if TYPE_CHECKING:
    from ...replay import Span
    from ...replay.suspects import Finding, Suspects

Showing = Callable[[str, "Finding"], dict[str, Any]]
"""Gives the keys that say where a player's finding is, and how to see it."""


def suspects(  # noqa: PLR0913
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="Recordings, a data folder, a trace or a capture."),
    ],
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    map_folder: Annotated[
        Path | None,
        typer.Option("--map", metavar="MAP", help="A trace's map, or where a recording's is now."),
    ] = None,
    assets: AssetsOption = None,
    config: CaptureConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the players who seem to have cheated, lag left out. Exits with 1 if there are any."""
    from ...replay.suspects import Suspects
    from .text import print_suspects

    found = Suspects()
    given = [("--map", map_folder), *(("--assets", a) for a in assets or ()), ("--config", config)]
    options = [word for flag, value in given if value for word in (flag, _argument(value))]
    if is_recording(path) or not path.exists():
        if config:
            raise InputError(f"--config is for a capture, and {path} is none")
        _read_recordings(found, choose(path, zone, first, last), Maps(map_folder, assets))
        showing = _in_recording(options)
    elif first or last or zone:
        raise InputError(f"--from, --to and --zone are for recordings, and {path} is none")
    else:
        showing = _in_trace(options, _read_trace(found, path, (map_folder, assets or []), config))
    players = [
        {
            "name": each.name,
            "violations": each.violations,
            "findings": [_plain(one) | showing(each.name, one) for one in each.findings],
        }
        for each in found.ranked()
    ]
    print_json({"players": players}) if as_json else print_suspects(players)
    if players:
        raise typer.Exit(EXIT_FINDING)


def _read_recordings(found: "Suspects", chosen: "list[tuple[Path, Span]]", maps: Maps) -> None:
    from ...replay.suspects import compile_watch, read_recording
    from ...replay.tools.spans import in_order_of_time
    from ...replay.verification import compile_for_replay

    parts, quiet = maps.each(in_order_of_time(chosen)), not stderr.is_terminal
    with compile_progress():
        for file, _ in chosen:  # so that a missing map is reported before the long part
            maps.of(file)
        compile_for_replay()
        compile_watch()
    for replayer, span in track(
        parts, "Reading", len(chosen), console=stderr, transient=True, disable=quiet
    ):
        read_recording(found, replayer, span)
        if not replayer.in_sync:
            warn(
                f"{replayer.recording.path} does not replay as it was recorded: run replay verify."
            )


def _read_trace(
    found: "Suspects", trace: Path, ground: tuple[Path | None, list[Path]], config: Path | None
) -> Callable[[int], str]:
    """Returns what puts a line's number into words, since a capture has frames instead."""
    from ...lab.check.reports import Watchers
    from ...lab.check.suspicions import Suspector

    suspector = Suspector(found, trace)
    with compile_progress(), within_memory(trace):
        _, notes = judge_trace(trace, ground, config, None, Watchers(adviser=suspector))
    if notes:
        warn(f"Not all of {trace} may have been understood: truestep check lists the notes on it.")
    return suspector.name_place


def _argument(path: Path | None) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _plain(finding: "Finding") -> dict[str, Any]:
    moment = finding.moment
    where = {"file": str(moment.file), "x": moment.x, "y": moment.y}
    return {"kind": finding.kind, "text": finding.text, **where}


def _in_recording(options: list[str]) -> Showing:
    from ...replay.suspects.evidence import REFUSALS
    from ...replay.tools.spans import format_time

    def showing(name: str, finding: "Finding") -> dict[str, Any]:
        moment, is_refusal = finding.moment, finding.kind == REFUSALS
        tool, first = ("explain", moment.tick) if is_refusal else ("view", moment.lead_in_tick)
        words = ["truestep", "replay", tool, _argument(moment.file), "--player", name]
        words += ["--from", str(first), "--to", str(moment.tick), *options]
        time = format_time(moment.utc_ms or 0)
        return {
            "zone": moment.zone,
            "tick": moment.tick,
            "time": time,
            "where": f"{time} in {moment.zone}",
            "command": shlex.join(words),
        }

    return showing


def _in_trace(options: list[str], name_place: Callable[[int], str]) -> Showing:
    def showing(name: str, finding: "Finding") -> dict[str, Any]:
        moment = finding.moment
        words = ["truestep", "check", _argument(moment.file), "--player", name, "--timeline"]
        command = shlex.join(words + options)
        return {"line": moment.line, "where": name_place(moment.line or 0), "command": command}

    return showing
