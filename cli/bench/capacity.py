"""``truestep bench capacity``."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from ..common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    compile_progress,
    print_json,
    stderr,
    stdout,
)
from ..load import HtmlOption, PlaceOption, WireOption
from ..running import run, stop_signal

if TYPE_CHECKING:
    from ...lab.bench.capacity import Bench
    from ...lab.load.report.figures import Report

_HEAD = "players     Hz  tick p99  relay p99  server CPU  tool CPU  bytes/s  in view      MB"
_BULKY = ("timeline", "relay_histogram")
_COLUMNS = (
    *(("bots", 7, 0), ("tick_hz", 7, 1), ("tick_p99_ms", 10, 1), ("relay_p99_ms", 11, 0)),
    *(("server_cpu_percent", 12, 0), ("tool_cpu_percent", 10, 0), ("bytes_per_client_s", 9, 0)),
    *(("in_view", 9, 0), ("server_memory_mb", 8, 0)),
)


class _Interrupted(Exception):
    pass


def capacity(  # noqa: PLR0913
    place: PlaceOption = "spread",
    batched: Annotated[
        bool, typer.Option("--batched", help="Let updates be batched, within 250 ms of delay.")
    ] = False,
    players: Annotated[
        int | None, typer.Option("--players", "--bots", min=1, help="Try this number alone.")
    ] = None,
    start: Annotated[int, typer.Option(min=1, max=100_000, help="The first to try.")] = 1_000,
    tries: Annotated[
        int, typer.Option(min=1, max=10, help="A number holds if one of so many runs does.")
    ] = 1,
    seconds: Annotated[float, typer.Option(help="Measured in each run.")] = 10,
    map_folder: Annotated[
        Path | None,
        typer.Option("--map", metavar="MAP", help="By default a generated 1024 by 1280 m world."),
    ] = None,
    assets: AssetsOption = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
    wire: WireOption = "native",
    tls: Annotated[
        bool, typer.Option("--tls", help="Speak TLS, with a certificate made for the run.")
    ] = False,
) -> None:
    """Find how many players a recording server holds on one core. Takes a minute or two."""
    from ...lab.bench.capacity import Case, open_bench, processor_name
    from ...lab.load.runner import prepare_load
    from ...server import Server
    from ..load_text import check_writable, write_page

    case = Case(
        place=place.lower(),
        batched=batched,
        seconds=seconds,
        map_folder=map_folder,
        assets=tuple(assets or ()),
        wire=wire.lower(),
        tls=tls,
    )
    check_writable(html)
    with compile_progress():
        prepare_load(case.plan(1, players or start))
        Server()  # compiles its kernels here, where the progress can be seen
    with open_bench(case) as bench:
        if not bench.pinned:
            stderr.print(
                "The server cannot have a core of its own here, so the figures will be low."
            )
        trials = run(_measure(bench, players, start, tries, as_json))
    best = max((t for t in trials if t["ok"]), key=lambda trial: trial["bots"], default=None)
    held = best["bots"] if best else 0
    result: dict[str, Any] = {
        "players": held,
        "failed_at": min((t["bots"] for t in trials if t["bots"] > held), default=None),
        "place": case.place,
        "wire": case.wire,
        "tls": tls,
        "batched": batched,
        "pinned": bench.pinned,
        "processor": processor_name(),
        "trials": [{k: v for k, v in t.items() if k not in _BULKY} for t in trials],
    }
    (print_json if as_json else _print_result)(result)
    if trials:
        write_page(html, best or trials[-1])
    if not best:
        raise typer.Exit(EXIT_FINDING)


async def _measure(
    bench: "Bench", players: int | None, start: int, tries: int, as_json: bool
) -> "list[Report]":
    from ...lab.bench.capacity import players_max
    from ...lab.bench.search import Search, load_of
    from ..load_text import load_progress

    trials: list[Report] = []
    stop, console = stop_signal(), stderr if as_json else stdout

    async def holds(count: int) -> bool:
        for _ in range(tries):
            try:
                with load_progress(f"{count:,} players: ") as observer:
                    report = await bench.trial(count, observer, stop)
            except InputError:
                if not stop.is_set():  # Ctrl-C stops the server too
                    raise
            if stop.is_set():
                raise _Interrupted
            trials.append(report)
            console.print(_trial_line(report), soft_wrap=True)
            if report["ok"]:
                return True
        return False

    console.print(_HEAD, style="dim", soft_wrap=True)
    with contextlib.suppress(_Interrupted):
        if players:
            await holds(players)
            return trials
        search = Search(start, players_max())
        while not search.done:
            held = await holds(search.players)
            search.note(held, load_of(trials[-1]["server_cpu_percent"], trials[-1]["tick_hz"]))
        if not search.failed:
            stderr.print("The limit on open files ended the search. Raise `ulimit -n` to go on.")
    return trials


def _trial_line(report: "Report") -> str:
    from ...lab.load.report.summary import number

    line = "".join(f"{number(report[key], digits):>{width}}" for key, width, digits in _COLUMNS)
    notes = report["findings"] + ["the tool was a bottleneck"] * report["tool_was_bottleneck"]
    verdict = "  holds" if report["ok"] else "  fails"
    return line + verdict + "".join(f"\n{'':9}{note}" for note in notes)


def _print_result(result: dict[str, Any]) -> None:
    wire = result["wire"] + " with TLS" * result["tls"]
    how = f"{wire}, {result['place']}, {'batched' if result['batched'] else 'sent every tick'}"
    held = f"Held {result['players']:,} players" if result["players"] else "No number held"
    failed = f"; {result['failed_at']:,} failed" if result["failed_at"] else ""
    stdout.print(f"{held} ({how}){failed}. {result['processor']}.", style="bold", soft_wrap=True)
