"""Prints the server's share of a core on each wire, against native TCP with the same players.

Each row is a new, recording server on the demo world. The rows take turns, and a figure is the
median of the rounds. A round takes about two minutes.

Usage: python benchmarks/wires.py [--rounds N] [--seconds S] [--scale F] [GROUP...]
"""

import argparse
import asyncio
import dataclasses
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from truestep.cli.running import allow_many_sockets
from truestep.lab.bench.capacity import Case, open_bench, processor_name
from truestep.lab.load.behaviours import Behaviour
from truestep.lab.load.report.figures import Report
from truestep.maps.demo import demo_world

GAME = Path(__file__).parents[1] / "examples" / "wolfwood" / "server.toml"
WARMUP_S = 1.5


class Row(NamedTuple):
    name: str
    players: int
    case: Case
    pinned: bool = True


def beside_native(name: str, players: int, case: Case) -> list[Row]:
    return [
        Row("Native", players, dataclasses.replace(case, wire="native")),
        Row(name, players, case),
    ]


CLICKING = Case(wire="classic", behaviour=Behaviour.CLICK)
GROUPS = {
    "classic": beside_native("Classic", 1_000, CLICKING),
    "classic-town": beside_native("Classic", 500, dataclasses.replace(CLICKING, place="town")),
    "websocket": [
        *beside_native("WebSocket", 2_000, Case(wire="websocket")),
        Row("WebSocket with TLS", 2_000, Case(wire="websocket", tls=True)),
        Row("Native, example game", 2_000, Case(config=GAME)),
    ],
    "threads": [
        Row("Native, on one core", 4_000, Case()),
        Row("Native, on all cores", 4_000, Case(), pinned=False),
    ],
}
"""The first row of each is what the others are compared with."""


def measure(row: Row, seconds: float, scale: float) -> Report:
    case = dataclasses.replace(
        row.case, seconds=seconds, warmup_s=WARMUP_S, map_folder=demo_world()
    )
    with open_bench(case, pinned=row.pinned) as bench:
        players = round(row.players * scale)
        report = asyncio.run(bench.trial(players, lambda _status: None, asyncio.Event()))
    for finding in report["findings"]:
        print(f"{row.name}, {players:,} players: {finding}", file=sys.stderr)
    return report


def print_group(rows: list[Row], reports: list[list[Report]]) -> None:
    def median(row: int, key: str) -> float:
        return statistics.median(report[key] for report in reports[row])

    for index, row in enumerate(rows):
        whole, thread = (
            median(index, "server_cpu_percent"),
            median(index, "tick_thread_cpu_percent"),
        )
        cells = (
            *(row.name, f"{median(index, 'bots'):,.0f} {row.case.place}", f"{whole:.1f}%"),
            f"{whole / median(0, 'server_cpu_percent'):.2f}",
            *(f"{thread:.1f}%", f"{max(0, whole - thread):.1f}%"),
            f"{median(index, 'tick_hz'):.1f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=4, help="measured in each run")
    parser.add_argument("--scale", type=float, default=1, help="of each number of players")
    options = parser.parse_args()
    if not set(options.groups) <= GROUPS.keys():
        parser.error(f"the groups are {', '.join(GROUPS)}")
    allow_many_sockets()
    print(f"{processor_name()}\n")
    print("| Wire | Players | Share of a core | Ratio | Tick's thread | Other threads | Hz |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    for rows in (GROUPS[group] for group in options.groups or GROUPS):
        reports: list[list[Report]] = [[] for _ in rows]
        for _ in range(max(1, options.rounds)):
            for index, row in enumerate(rows):
                reports[index].append(measure(row, options.seconds, options.scale))
        print_group(rows, reports)


if __name__ == "__main__":
    main()
