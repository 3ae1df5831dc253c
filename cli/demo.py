"""``truestep demo``."""

import asyncio
import contextlib
import logging
import socket
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import EXIT_FINDING, JsonOption, compile_progress, print_json, stderr, stdout
from .running import run, stop_signal

if TYPE_CHECKING:
    from ..lab.load.plan import Plan
    from ..lab.load.report.figures import Report
    from ..node import Node

HOST = "127.0.0.1"
PLATFORMERS = 8
MIX = "walk=10,keys=4,fight=2,idle=2,visit=1"


def demo(
    seconds: Annotated[float, typer.Option(help="How long the bots run.")] = 45,
    bots: Annotated[int, typer.Option(help="Honest bots.")] = 200,
    cheaters: Annotated[int, typer.Option(help="Cheating bots.")] = 4,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="By default a new temporary file."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Serve the demo world to bots and a few cheaters, then verify the recording."""
    from ..lab.load.behaviours import parse_mix
    from ..lab.load.plan import Plan
    from ..lab.load.report.limits import CATCH_S, findings
    from ..lab.load.runner import prepare_load
    from ..replay import verify
    from ..replay.verification import compile_for_replay
    from .demo_text import print_ending

    plan = Plan(
        host=HOST,
        port=1,
        bots=bots,
        seconds=seconds,
        place="town",
        cheaters=cheaters,
        mix=parse_mix(MIX),
        ramp_s=min(2, seconds / 10),
        warmup_s=max(1, CATCH_S - max(0, seconds)) if cheaters else 1,
        watchers=8,
    )
    jumping = replace(plan, model="platformer", bots=PLATFORMERS, cheaters=0, watchers=0)
    jumping = replace(jumping, mix=parse_mix("walk"), seed=plan.seed + 1)
    logging.basicConfig(level=logging.ERROR)  # refusals are shown, and not logged
    with compile_progress():
        prepare_load(plan)
        prepare_load(jumping)
        record = record or Path(tempfile.mkdtemp(prefix="truestep-demo-"), "demo.tsr")
    with contextlib.ExitStack() as held:
        with compile_progress():
            node = _make_node(record, held)
        (report, jumped), cheater = run(_play(node, (plan, jumping), as_json))
    with compile_progress():
        compile_for_replay()
    with stderr.status("Verifying the recording"):
        verification = verify(record)
    report["findings"] = findings(report) + [f"platformers: {text}" for text in findings(jumped)]
    report["platformers"] = {key: jumped[key] for key in ("bots", "connected", "false_corrections")}
    if not verification.ok:
        report["findings"].append(f"the recording differs at tick {verification.first_bad_tick}")
    report |= {"recording": str(record), "verified": verification.ok, "ok": not report["findings"]}
    if as_json:
        print_json(report)
    else:
        print_ending(report, verification, cheater)
    if not report["ok"]:
        raise typer.Exit(EXIT_FINDING)


def _port_if_free(port: int, held: contextlib.ExitStack) -> int:
    """The port, or 0 for any. Compiling can put a minute between this and listening.

    So that another demo does not choose it meanwhile, the UDP port of the same number is held.
    """
    with contextlib.suppress(OSError):
        held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((HOST, port))
        socket.create_server((HOST, port)).close()
        return port
    return 0


def _make_node(record: Path, held: contextlib.ExitStack) -> "Node":
    """The environment is left out, so that the demo cannot touch a real server's data."""
    from ..node import Node, load_config
    from ..server.service import DEFAULT_PORT
    from ..viewer import DEFAULT_PORT as VIEWER_PORT

    flags = {
        "port": _port_if_free(DEFAULT_PORT, held),
        "record.path": str(record),
        "viewer.port": _port_if_free(VIEWER_PORT, held),
        "viewer.demo": True,
    }
    return Node(load_config(flags=flags, environment={}))


async def _play(
    node: "Node", plans: "tuple[Plan, ...]", quiet: bool
) -> "tuple[list[Report], str | None]":
    """Gives a report for each plan, and the name of a player that was refused."""
    from ..lab.load.runner import run_load
    from ..node.features.viewer import Viewer
    from .demo_text import Board

    stop, board = stop_signal(), Board(stderr if quiet else stdout, plans)
    async with contextlib.AsyncExitStack() as stack:
        with compile_progress():
            await stack.enter_async_context(node.running())
        viewer = node.find(Viewer)
        assert viewer is not None
        board.introduce(node, viewer.url)
        runs = [
            run_load(replace(plan, port=node.port), board.observer(plan), stop) for plan in plans
        ]
        with board.shown():
            reports = await asyncio.gather(*runs)
    return reports, board.first_refused
