"""``truestep load``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import EXIT_FINDING, JsonOption, compile_progress, print_json
from .running import run, stop_signal

if TYPE_CHECKING:
    from ..lab.load.plan import Plan
    from ..lab.load.report.figures import Report

PlaceOption = Annotated[
    str,
    typer.Option(metavar="spread|town|spot", help="Over the map, in a 200 m town, or within 5 m."),
]
WireOption = Annotated[
    str, typer.Option(metavar="native|websocket|classic", help="What the bots speak.")
]
HtmlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the report as a page with charts.")
]


def load(  # noqa: PLR0913
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The server's native port.")],
    bots: Annotated[int, typer.Option(help="Honest bots.")] = 100,
    seconds: Annotated[float, typer.Option(help="How long to measure, once all have joined.")] = 10,
    place: PlaceOption = "spread",
    cheaters: Annotated[int, typer.Option(help="Cheating bots, on top of the honest ones.")] = 0,
    mix: Annotated[
        str,
        typer.Option(help="Shares of walk, click, keys, fight, idle and visit: walk=8,idle=2."),
    ] = "walk",
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Follow the players of a recording.")
    ] = None,
    ramp: Annotated[float, typer.Option(metavar="S", help="Spread the joins over this long.")] = 0,
    warmup: Annotated[float, typer.Option(metavar="S", help="Wait before measuring.")] = 1,
    latency: Annotated[int, typer.Option(metavar="MS", help="Add to each round trip.")] = 0,
    jitter: Annotated[int, typer.Option(metavar="MS", help="Add up to this much each way.")] = 0,
    watchers: Annotated[int, typer.Option(help="Bots that decode and check everything.")] = 16,
    terrain: Annotated[
        bool, typer.Option("--terrain", help="Have every bot download its terrain.")
    ] = False,
    processes: Annotated[int, typer.Option(help="0 chooses by bots and cores.")] = 0,
    seed: Annotated[int, typer.Option(help="Of the bots' places and choices.")] = 1,
    token: Annotated[
        str, typer.Option(envvar="TRUESTEP_TOKEN", help="One that has the load-test right.")
    ] = "",
    zone: Annotated[str, typer.Option(help="By default the server's first.")] = "",
    wire: WireOption = "native",
    model: Annotated[str, typer.Option(help="The bots' movement model.")] = "classic",
    bots_port: Annotated[
        int,
        typer.Option(
            "--classic-port",
            "--websocket-port",
            max=65535,
            min=0,
            help="The port for that wire, if not the one that the server names.",
        ),
    ] = 0,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Fail unless, say, 'tick_p99_ms<=60'; repeatable."),
    ] = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
    tls: Annotated[bool, typer.Option("--tls", help="The server speaks TLS.")] = False,
    ca: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A PEM certificate to trust, in place of the system's."),
    ] = None,
) -> None:
    """Drive honest and cheating bots against a server, and report how it held up."""
    from ..lab.load.behaviours import parse_mix
    from ..lab.load.plan import Plan, parse_address
    from ..lab.load.report.limits import findings, parse_threshold
    from ..lab.load.runner import prepare_load
    from .load_text import check_writable, print_report, write_page

    host, port = parse_address(address)
    plan = Plan(
        host=host,
        port=port,
        bots=bots,
        seconds=seconds,
        place=place.lower(),
        cheaters=cheaters,
        mix=parse_mix(mix),
        replay=replay,
        ramp_s=ramp,
        warmup_s=warmup,
        latency_ms=latency,
        jitter_ms=jitter,
        watchers=watchers,
        terrain=terrain,
        processes=processes,
        seed=seed,
        token=token,
        zone=zone,
        wire=wire.lower(),
        tls=tls,
        ca=ca,
        model=model,
        bots_port=bots_port,
    )
    thresholds = [parse_threshold(rule) for rule in require or ()]
    check_writable(html)
    with compile_progress():
        prepare_load(plan)
    report = run(_load(plan))
    report["findings"] = findings(report, thresholds)
    report["ok"] = not report["findings"]
    (print_json if as_json else print_report)(report)
    write_page(html, report)
    if not report["ok"]:
        raise typer.Exit(EXIT_FINDING)


async def _load(plan: "Plan") -> "Report":
    from ..lab.load.runner import run_load
    from .load_text import load_progress

    with load_progress() as observer:
        return await run_load(plan, observer, stop_signal())
