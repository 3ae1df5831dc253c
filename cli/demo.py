"""``truestep demo``."""

import asyncio
import contextlib
import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .common import EXIT_FINDING, JsonOption, compile_progress, print_json, stderr, stdout
from .running import run, stop_signal

if TYPE_CHECKING:
    from ..lab.load.plan import Plan
    from ..lab.load.report.figures import Report
    from ..lab.load.scripted import ScriptedBots
    from ..node import Node
    from ..replay import Verification

HOST = "127.0.0.1"
PLATFORMERS = 8
MIX = "walk=10,keys=4,fight=2,idle=2,visit=1"


def demo(  # noqa: PLR0913
    seconds: Annotated[float, typer.Option(help="How long the bots run.")] = 45,
    bots: Annotated[int, typer.Option(help="Honest bots.")] = 200,
    cheaters: Annotated[int, typer.Option(help="Cheating bots.")] = 4,
    record: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A file, or with --config a folder. By default a temporary one."
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A game's settings, to run in place of the demo world."),
    ] = None,
    script: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Python that defines async def play(client, number)."),
    ] = None,
    scripted: Annotated[int, typer.Option(help="Bots that play by --script.")] = 12,
    as_json: JsonOption = False,
) -> None:
    """Serve the demo world or a game to bots and a few cheaters, then verify the recording."""
    from ..kernel.compiler import preparing_together
    from ..lab.load.behaviours import parse_mix
    from ..lab.load.plan import Plan
    from ..lab.load.report.limits import CATCH_S, findings
    from ..lab.load.runner import prepare_load
    from ..lab.load.scripted import ScriptedBots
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
    heroes = ScriptedBots(script, scripted) if script else None
    with contextlib.ExitStack() as held:
        with compile_progress(), preparing_together():
            node = _make_node(config, record, held)
            prepare_load(plan)
            prepare_load(jumping)
        earlier = _recordings(node)
        (report, jumped), cheater, errors = run(_play(node, (plan, jumping), heroes, as_json))
    verifications = _verify([path for path in _recordings(node) if path not in earlier])
    found = findings(report) + [f"platformers: {text}" for text in findings(jumped)]
    report["platformers"] = {key: jumped[key] for key in ("bots", "connected", "false_corrections")}
    if heroes:
        report["scripted"] = heroes.figures()
        found += [f"scripted bots: {text}" for text in heroes.findings()]
    found += ["the game's code raised an exception, which was logged"] * bool(errors)
    found += [
        f"the recording differs at tick {each.first_bad_tick}: {each.file}"
        for each in verifications
        if not each.ok
    ]
    files, verified = [each.file for each in verifications], all(each.ok for each in verifications)
    report |= {"findings": found, "recording": files[0], "recordings": files}
    report |= {"verified": verified, "ok": not found}
    if as_json:
        print_json(report)
    else:
        print_ending(report, verifications, cheater)
    if found:
        raise typer.Exit(EXIT_FINDING)


def _recordings(node: "Node") -> list[Path]:
    """Those at its recording path, with the first zone's first."""
    from ..replay.format.segments import SUFFIX, list_segments

    path = Path(node.config.record_path or "")
    if not path.is_dir():
        return [path] * path.exists()
    first_zone = list_segments(path, node.config.zones[0].full_name)
    return list(dict.fromkeys([*first_zone, *sorted(path.rglob(f"*{SUFFIX}"))]))


def _verify(paths: list[Path]) -> "list[Verification]":
    from ..replay import verify
    from ..replay.verification import compile_for_replay

    with compile_progress():
        compile_for_replay()
    with stderr.status("Verifying the recording"):
        return [verify(path) for path in paths]


def _port_if_free(port: int, held: contextlib.ExitStack) -> int:
    """The port, or 0 for any. Compiling can put a minute between this and listening.

    So that another demo does not choose it meanwhile, the UDP port of the same number is held.
    """
    with contextlib.suppress(OSError):
        held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((HOST, port))
        socket.create_server((HOST, port)).close()
        return port
    return 0


def _make_node(settings: Path | None, record: Path | None, held: contextlib.ExitStack) -> "Node":
    """The environment is left out, so that the demo cannot touch a real server's data."""
    from msgspec.structs import replace as changed

    from ..lab.sandbox import sandboxed
    from ..node import load_config
    from ..server.service import DEFAULT_PORT
    from ..viewer import DEFAULT_PORT as VIEWER_PORT
    from .starting import make_node

    given = load_config(settings, environment={})
    config, web_port = sandboxed(given), given.websocket.port
    return make_node(
        changed(
            config,
            port=_port_if_free(DEFAULT_PORT, held),
            record=changed(config.record, path=_record_path(record, is_folder=bool(settings))),
            viewer=changed(config.viewer, port=_port_if_free(VIEWER_PORT, held), demo=True),
            websocket=changed(config.websocket, port=web_port and _port_if_free(web_port, held)),
        )
    )


def _record_path(record: Path | None, *, is_folder: bool) -> str:
    if is_folder:
        return os.path.join(record or tempfile.mkdtemp(prefix="truestep-demo-"), "")
    if record and record.is_dir():
        raise InputError(f"{record}: is a directory, but without --config, --record takes a file")
    return str(record or Path(tempfile.mkdtemp(prefix="truestep-demo-"), "demo.tsr"))


async def _play(
    node: "Node", plans: "tuple[Plan, ...]", heroes: "ScriptedBots | None", quiet: bool
) -> "tuple[list[Report], str | None, int]":
    """Gives a report for each plan, a player that was refused, and how often the game raised."""
    from ..lab.load.runner import run_load
    from ..node.features.viewer import Viewer
    from .demo_text import Board

    stop, board = stop_signal(), Board(stderr if quiet else stdout, plans, heroes)
    async with contextlib.AsyncExitStack() as stack:
        errors = stack.enter_context(_game_errors())
        with compile_progress():
            await stack.enter_async_context(node.running())
        viewer = node.find(Viewer)
        assert viewer is not None
        board.introduce(node, viewer.url)
        if heroes:
            await stack.enter_async_context(heroes.playing(HOST, node.port))
        runs = [
            run_load(replace(plan, port=node.port), board.observer(plan), stop) for plan in plans
        ]
        with board.shown():
            reports = await asyncio.gather(*runs)
    return reports, board.first_refused, len(errors)


@contextlib.contextmanager
def _game_errors() -> Iterator[list[logging.LogRecord]]:
    """By the log, since the games of instances are gone by the end."""
    errors: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        errors.extend([record] * bool(record.exc_info))
        return True

    logger = logging.getLogger("truestep.game")
    logger.addFilter(note)
    try:
        yield errors
    finally:
        logger.removeFilter(note)
