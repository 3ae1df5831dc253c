"""What replicated properties add to a server's CPU time, with real clients on real sockets.

Servers with and without them take turns, so that a busy machine weighs on both alike.
"""

import asyncio
import statistics
from dataclasses import dataclass
from pathlib import Path

from ..load.report.figures import Report
from ..load.runner import Observer
from . import props_game
from .capacity import Bench

EXTRA_PERCENT_MAX = 20
_RECEIVED_PART_MIN = 0.9
"""Of the changes that a client should get, going by the watchers' count of those in view."""


@dataclass(frozen=True)
class PropsCosts:
    """Medians. CPU time is the server's whole process, the game and the recording included."""

    players: int
    cpu_percent_without: float
    cpu_percent_with: float
    extra_percent: float
    """The median over pairs of runs, each a run without and the one after it."""
    extra_percent_by_pair: list[float]
    bytes_per_client_s_without: float
    bytes_per_client_s_with: float
    props_per_client_s: float
    findings: list[str]


async def measure_props(bench: Bench, players: int, pairs: int, observer: Observer) -> PropsCosts:
    plain, changing, stop = list[Report](), list[Report](), asyncio.Event()
    for _ in range(pairs):
        plain.append(await bench.trial(players, observer, stop))
        changing.append(await bench.trial(players, observer, stop, Path(props_game.__file__)))
    return compare(plain, changing)


def compare(plain: list[Report], changing: list[Report]) -> PropsCosts:
    def median(reports: list[Report], key: str) -> float:
        return round(float(statistics.median(report[key] for report in reports)), 1)

    extras = [
        round(100 * (new["server_cpu_percent"] / old["server_cpu_percent"] - 1), 1)
        for old, new in zip(plain, changing, strict=True)
    ]
    extra = round(statistics.median(extras), 1)
    findings = [finding for report in plain + changing for finding in report["findings"]]
    for report in changing:
        due = props_game.CHANGES_PER_S * (1 + (report["in_view"] or 0))
        if (received := report["props_per_client_s"]) < _RECEIVED_PART_MIN * due:
            findings.append(f"a client got {received} changes a second, of about {due:.1f}")
    if extra > EXTRA_PERCENT_MAX:
        findings.append(f"properties cost {extra}% more; the aim is at most {EXTRA_PERCENT_MAX}%")
    return PropsCosts(
        players=plain[0]["bots"],
        cpu_percent_without=median(plain, "server_cpu_percent"),
        cpu_percent_with=median(changing, "server_cpu_percent"),
        extra_percent=extra,
        extra_percent_by_pair=extras,
        bytes_per_client_s_without=median(plain, "bytes_per_client_s"),
        bytes_per_client_s_with=median(changing, "bytes_per_client_s"),
        props_per_client_s=median(changing, "props_per_client_s"),
        findings=findings,
    )
