"""What the demo shows: an introduction, a live board, and an ending."""

import collections
import contextlib
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..lab.load.plan import Plan
from ..lab.load.report.figures import Report
from ..lab.load.report.summary import number, summary_rows
from ..lab.load.runner import Observer, Status
from ..lab.load.scripted import ScriptedBots
from ..lab.load.worker import Phase
from ..node import Node
from ..replay import Verification
from ..server import Plugin, Zone
from ..sim import Refused, Tick
from ..sim.codes import EventKind
from .common import stdout
from .load_text import print_findings, print_summary

_PLAYERS_SHOWN = 6
_ZONES_SHOWN = 6
_REDRAW_S = 0.25
_LINE_S = 5
"""Without a terminal there is a line this often instead."""


class Board(Plugin):
    """The live figures, and each refused player's latest refusal."""

    def __init__(
        self, console: Console, plans: Sequence[Plan], heroes: ScriptedBots | None
    ) -> None:
        """The first plan is that of the classic bots and the cheaters."""
        self.first_refused: str | None = None
        self._console, self._plan, self._plans = console, plans[0], plans
        self._heroes = heroes
        self._zones: dict[str, Zone] = {}
        self._points: dict[Plan, dict[str, Any]] = {}
        self._refusals: dict[str, Refused] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._shown_s = 0.0

    def introduce(self, node: Node, url: str) -> None:
        self._zones = node.server.zones
        for zone in self._zones.values():
            zone.add_plugin(self)
        plan, say = self._plan, self._console.print
        say("Truestep demo", style="bold")
        bots = ", ".join(f"{each.bots:,} {each.model} bots" for each in self._plans)
        place = f"the zone {next(iter(self._zones))}" if node.config.game else "a generated town"
        say(
            f"{bots} and {plan.cheaters} cheaters join {place} over real sockets. The"
            " server judges every move and records it. Nobody tells it who cheats."
        )
        if self._heroes:
            say(f"{self._heroes.count} more play the game. The viewer lists each zone.")
        say(Text.assemble("\n  Watch and play  ", (url, "bold cyan")), soft_wrap=True)
        say(f"  Server          {plan.host}:{node.port}")
        if node.config.websocket.port is not None:
            say(f"  WebSocket       ws://{plan.host}:{node.addresses['websocket'][1]}")
        say(f"  Runs for        {plan.seconds:g} s (--seconds), or until Ctrl-C\n")

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        with self._live if self._console.is_terminal else contextlib.nullcontext():
            yield

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        for event in tick.events_of(EventKind.REFUSED):
            if isinstance(event, Refused) and (player := zone.players.get(event.actor)):
                self.first_refused = self.first_refused or player.name
                if player.name in self._refusals or len(self._refusals) < _PLAYERS_SHOWN:
                    self._refusals[player.name] = event
                    self._counts[player.name] += 1

    def observer(self, plan: Plan) -> Observer:
        def observe(status: Status) -> None:
            self._points[plan] = status.point
            if plan is self._plan:
                self._show(status)

        return observe

    def _show(self, status: Status) -> None:
        terminal, now_s = self._console.is_terminal, time.monotonic()
        if now_s - self._shown_s < (_REDRAW_S if terminal else _LINE_S):
            return
        if terminal:
            self._shown_s = now_s
            self._live.update(self._picture(status), refresh=True)
        elif status.point.get("phase") == "measuring":
            self._shown_s = now_s
            line = ", ".join(f"{label.lower()} {text}" for label, text in self._figures(status))
            self._console.print(line, soft_wrap=True)

    def _figures(self, status: Status) -> list[tuple[str, str]]:
        point = collections.defaultdict(lambda: None, status.point)
        for key in ("playing", "false_corrections"):
            point[key] = sum(each.get(key, 0) for each in self._points.values())
        return [
            ("Players", number(point["playing"])),
            ("Ticks/s", number(point["tick_hz_so_far"])),
            ("Moves/s", number(point["moves_per_s"])),
            ("Relay p99", f"{number(point['relay_p99_ms'])} ms"),
            ("False corrections", number(point["false_corrections"])),
            ("Cheaters caught", f"{number(point['cheaters_caught'])} of {self._plan.cheaters}"),
        ]

    def _picture(self, status: Status) -> RenderableType:
        done = status.done if status.phase == Phase.MEASURING else status.phase > Phase.MEASURING
        left = f"{self._plan.seconds * (1 - done):.0f} s left"
        bar = Table.grid(padding=(0, 2))
        label = left if status.phase == Phase.MEASURING else status.phase.name.lower()
        bar.add_row(ProgressBar(1, done, width=50), label)
        labels, texts = zip(*self._figures(status), strict=True)
        figures = Table(*labels, box=None, pad_edge=False, header_style="dim")
        figures.add_row(*texts, style="bold")
        refusals = Table("Refused", "Times", "Latest", box=None, pad_edge=False, header_style="dim")
        for name, refusal in self._refusals.items():
            shown_name = Text(name if name.isprintable() else ascii(name), "yellow")
            refusals.add_row(shown_name, str(self._counts[name]), refusal.explain())
        zones = [Text(f"Players by zone: {self._census()}\n")] * (len(self._zones) > 1)
        return Group(bar, "", figures, "", *zones, refusals, "")  # the echo of Ctrl-C needs a line

    def _census(self) -> str:
        busy = [f"{name} {len(zone.players)}" for name, zone in self._zones.items() if zone.players]
        return ", ".join(busy[:_ZONES_SHOWN])


def print_ending(report: Report, verifications: list[Verification], cheater: str | None) -> None:
    stdout.print()
    tally = "{connected} of {bots} connected, {false_corrections} false corrections"
    others = [key for key in ("platformers", "scripted") if key in report]
    print_summary(
        [*summary_rows(report), *((k.title(), tally.format(**report[k])) for k in others)]
    )
    stdout.print()
    print_findings(report["findings"])
    if report["verified"]:
        ticks, files = sum(each.ticks for each in verifications), len(verifications)
        speedup = sum(each.played_seconds for each in verifications) / max(
            sum(each.took_seconds for each in verifications), 1e-9
        )
        in_files = f" in {files} files" if files > 1 else ""
        stdout.print(
            f"The recording verifies: {ticks:,} ticks{in_files} were simulated again, at"
            f" {speedup:,.0f} times real time, and every hash and verdict matched.",
            style="green",
        )
    path = shlex.quote(report["recording"])
    commands = [f"view {path}", f"info {path}"]
    if cheater is not None and cheater.isprintable():
        commands.insert(1, f"explain {path} --player {shlex.quote(cheater)}")
    stdout.print("\nTo look into it:")
    for command in commands:
        stdout.print(f"  {_program()} replay {command}", soft_wrap=True)


def _program() -> str:
    """How to run the command again: under ``make demo`` it is not on the path."""
    if shutil.which("truestep") or not sys.argv[0].endswith("truestep"):
        return "truestep"
    return shlex.quote(sys.argv[0])
