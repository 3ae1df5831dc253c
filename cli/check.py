"""``truestep check``: judge a trace, a capture or a recording, and advise on its clients."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..limits import within_memory
from .common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    MapOption,
    compile_progress,
    print_json,
    stdout,
)
from .replay.files import Maps, choose

if TYPE_CHECKING:
    from ..lab.check.advice import Adviser
    from ..lab.check.capture import Note
    from ..lab.check.reports import PlayerReport, Watchers
    from ..lab.check.timeline import Moment, Timeline

CaptureConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a capture: a TOML file with classic packet sizes."),
]
Reports = dict[str, "PlayerReport"]
REFUSALS_SHOWN_MAX = 10
"""For each player, unless one is chosen, and as many ignored rows. The JSON holds them all."""
NOTES_SHOWN_MAX = 40
ADVICE_SHOWN_MAX = 40


def check(  # noqa: PLR0913
    trace: Annotated[
        Path,
        typer.Argument(
            metavar="TRACE.csv", help="A trace, a pcap capture, a recording or a folder of them."
        ),
    ],
    map_folder: MapOption = None,
    assets: AssetsOption = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="Report on this player alone.")
    ] = None,
    with_timeline: Annotated[
        bool, typer.Option("--timeline", help="Show the server's side of every row.")
    ] = False,
    lag_window_ms: Annotated[
        int | None, typer.Option(help="Judge under this lag window instead of the default.")
    ] = None,
    config: CaptureConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Judge clients' packets, and say what each client does wrong. Exits with 1 on a violation."""
    from ..lab.check.advice import Adviser
    from ..lab.check.reports import Watchers
    from ..lab.check.timeline import Timeline

    timeline = Timeline(player) if with_timeline else None
    watchers, ground = Watchers(timeline, Adviser(player)), (map_folder, assets or [])
    is_recorded = is_recording(trace)
    with compile_progress(), within_memory(trace):
        if is_recorded:
            reports, notes = (
                _judge_recordings(trace, ground, lag_window_ms, watchers),
                list["Note"](),
            )
        else:
            reports, notes = judge_trace(trace, ground, config, lag_window_ms, watchers)
    if player is not None:
        reports = _choose(reports, player, trace)
    advice = _advice(reports, watchers.adviser)
    place = "tick" if is_recorded else "line"
    if as_json:
        further = {"notes": list(map(dataclasses.asdict, notes)), "advice": advice}
        print_json(_document(reports, timeline) | further)
    else:
        if timeline is not None:
            _print_table([_timeline_row(moment) for moment in timeline.moments], place)
        shown_max = None if player else REFUSALS_SHOWN_MAX
        _print_refusals(reports, shown_max, place)
        _print_table([{"player": name} | _summary(report) for name, report in reports.items()])
        cheats = sum(report.violations > 0 for report in reports.values())
        print(f"Players with violations: {cheats} of {len(reports)}.")
        _print_ignored(reports, shown_max, place)
        _print_notes(notes)
        _print_advice(advice)
    if any(report.violations for report in reports.values()):
        raise typer.Exit(EXIT_FINDING)


def is_recording(path: Path) -> bool:
    from ..replay.format.framing import SIGNATURE
    from ..replay.format.segments import SUFFIX

    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return path.suffix.lower() == SUFFIX or file.read(len(SIGNATURE)) == SIGNATURE


def _judge_recordings(
    path: Path,
    ground: tuple[Path | None, list[Path]],
    lag_window_ms: int | None,
    watchers: "Watchers",
) -> Reports:
    from ..lab.check.recordings import check_recordings

    if lag_window_ms is not None:
        raise InputError(f"{path} holds the rules of its recording: drop --lag-window-ms")
    chosen = choose(path, None)
    return check_recordings((replayer for replayer, _ in Maps(*ground).each(chosen)), watchers)


def judge_trace(
    trace: Path,
    ground: tuple[Path | None, list[Path]],
    config: Path | None,
    lag_window_ms: int | None,
    watchers: "Watchers",
) -> "tuple[Reports, list[Note]]":
    from ..lab.check.capture import is_capture, read_capture
    from ..lab.check.checking import check_trace
    from ..lab.check.exact_checking import check_exact_trace
    from ..lab.check.traces import read_trace
    from ..maps import load_map
    from ..replay.tools.exact_trace import ExactTrace
    from ..sim import Rules

    timeline, adviser = watchers.timeline, watchers.adviser
    rules = Rules() if lag_window_ms is None else Rules(lag_window_ms=lag_window_ms)
    if is_capture(trace):
        from ..node import load_config

        game_map = load_map(ground[0], assets=ground[1])
        capture = read_capture(trace, game_map, load_config(config).classic if config else None)
        adviser.name_place = "frame {}".format
        return check_trace(capture.rows, game_map, rules, timeline, adviser), capture.notes
    # A pipe can be read only once, so it is taken for an ordinary trace.
    if trace.is_file() and (exact := ExactTrace.open(trace)):
        if lag_window_ms is not None:
            raise InputError(f"{trace} holds the rules of its recording: drop --lag-window-ms")
        return check_exact_trace(exact, exact.header.map.find(*ground), timeline, adviser), []
    rows = list(read_trace(trace))
    game_map = load_map(ground[0], assets=ground[1])
    try:
        return check_trace(rows, game_map, rules, timeline, adviser), []
    except InputError as error:
        raise InputError(f"{trace}, {error}") from None


def _choose(reports: Reports, player: str, trace: Path) -> Reports:
    if player not in reports:
        some = ", ".join(map(repr, list(reports)[:5])) or "nobody"
        raise InputError(
            f"{trace} has no player {player!r}; it has {some}{'...' * (len(reports) > 5)}"
        )
    return {player: reports[player]}


def _summary(report: "PlayerReport") -> dict[str, Any]:
    return {
        "corrections": report.corrections,
        "violations": report.violations,
        "x": report.x,
        "y": report.y,
        "distance_cm": round(report.distance_cm, 1),
    }


def _refusals(name: str, report: "PlayerReport") -> list[dict[str, Any]]:
    return [
        {
            "line": row.line,
            "arrival_ms": row.arrival_ms,
            "player": name,
            "event": row.event,
            "claim": (refusal.x, refusal.y),
            "track": (refusal.track_x, refusal.track_y),
            "reason": refusal.reason.name.lower(),
            "why": refusal.explain(),
        }
        for row, refusal in report.refusals
    ]


def _ignored(reports: Reports, shown_max: int | None = None) -> list[dict[str, Any]]:
    rows = (row for report in reports.values() for row in report.ignored[:shown_max])
    return [dataclasses.asdict(row) for row in sorted(rows, key=lambda row: row.line)]


def _advice(reports: Reports, adviser: "Adviser") -> list[dict[str, Any]]:
    return [
        {"player": name, "code": each.code, "count": each.count}
        | each.first._asdict()
        | {"what": each.what, "fix": each.fix}
        for name in reports
        for each in adviser.advice.get(name, {}).values()
    ]


def _document(reports: Reports, timeline: "Timeline | None") -> dict[str, Any]:
    document: dict[str, Any] = {
        "players": {name: _summary(report) for name, report in reports.items()},
        "refusals": [row for name, report in reports.items() for row in _refusals(name, report)],
        "ignored": _ignored(reports),
    }
    if timeline is not None:
        document["timeline"] = [dataclasses.asdict(moment) for moment in timeline.moments]
    return document


def _timeline_row(moment: "Moment") -> dict[str, Any]:
    held = moment.server
    return {
        "line": moment.line,
        "arrival_ms": moment.arrival_ms,
        "player": moment.player,
        "event": moment.event,
        "claim": ">" * moment.is_destination + _cell(moment.claim),
        "verdict": moment.verdict,
        "track": held and held.track,
        "gap_cm": moment.gap_cm,
        "position": held and held.position,
        "credit_cm": held and held.credit_cm,
        "cm/s": held and held.speed_cm_s,
        "change": held and held.change,
        "gates": held and " ".join(held.gates),
    }


def _print_refusals(reports: Reports, shown_max: int | None, place: str) -> None:
    rows = [row for name, each in reports.items() for row in _refusals(name, each)[:shown_max]]
    _print_table(rows, place)
    if hidden := sum(len(report.refusals) for report in reports.values()) - len(rows):
        print(f"{hidden:,} later refusals are left out; --player NAME shows all of one player's.\n")


def _print_ignored(reports: Reports, shown_max: int | None, place: str) -> None:
    if not (rows := _ignored(reports, shown_max)):
        return
    print("\nRows that could not apply, and were ignored:")
    _print_table(rows, place)
    if hidden := sum(len(report.ignored) for report in reports.values()) - len(rows):
        print(f"And {hidden:,} more; --player NAME shows all of one player's.")


def _print_notes(notes: "list[Note]") -> None:
    if notes:
        stdout.print("\nNotes, which accuse nobody:")
    for note in notes[:NOTES_SHOWN_MAX]:
        times = f" ({note.count} times)" if note.count > 1 else ""
        who = f", {note.player}" if note.player else ""
        line = f"  frame {note.frame}{who}: {note.text}{times}"
        stdout.print(line, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if len(notes) > NOTES_SHOWN_MAX:
        stdout.print(f"  and {len(notes) - NOTES_SHOWN_MAX} more, which --json lists")


def _print_advice(advice: list[dict[str, Any]]) -> None:
    if advice:
        print("\nAdvice for the clients' authors, which changes no verdict:")
    for each in advice[:ADVICE_SHOWN_MAX]:
        print(f"  {_cell(each['player'])}: {each['what']}")
        print(f"    First at {each['where']}; {each['count']:,} in all.\n    {each['fix']}")
    if (hidden := len(advice) - ADVICE_SHOWN_MAX) > 0:
        print(f"  And {hidden:,} more; --player NAME shows all of one player's.")


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)  # a name must not steer the terminal


def _print_table(rows: Sequence[dict[str, Any]], place: str = "line") -> None:
    """One line for each row, however wide, so that a long table is quick and can be searched."""
    if not rows:
        return
    columns = []
    for key in rows[0]:
        cells = [
            place if key == "line" else key.replace("_", " "),
            *(_cell(row[key]) for row in rows),
        ]
        numeric = any(isinstance(row[key], int | float) for row in rows)
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    print(*("  ".join(line).rstrip() for line in zip(*columns, strict=True)), "", sep="\n")
