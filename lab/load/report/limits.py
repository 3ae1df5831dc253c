"""What makes a run a failure: the standing rules, and thresholds on any figure."""

import math
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ....errors import InputError

FIGURES = (
    *("connected", "false_corrections", "cheaters_caught", "ghosts", "missing", "misplaced"),
    *("tick_hz", "tick_p99_ms", "tick_max_ms", "ticks_skipped", "joining_tick_max_ms"),
    *("tick_work_mean_ms", "tick_work_p99_ms", "relay_p99_ms", "bytes_per_client_s", "in_view"),
    *("server_cpu_percent", "server_memory_mb", "memory_per_player_kb", "tool_cpu_percent"),
    *("tool_was_bottleneck", "moves_per_bot_s", "turned_away"),
)
CATCH_S = 5
"""How long every kind of cheater must play before it is sure to have been caught."""
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_THRESHOLD = re.compile(r"\s*(\w+)\s*(<=|>=|<|>|=)=?\s*(\S+)\s*")


class Threshold(NamedTuple):
    figure: str
    comparison: str
    limit: float


def parse_threshold(text: str) -> Threshold:
    """Read a requirement such as ``tick_p99_ms<=60``."""
    match = _THRESHOLD.fullmatch(text)
    try:
        limit = float(match[3]) if match else math.nan
    except ValueError:
        limit = math.nan
    if match is None or not math.isfinite(limit):
        raise InputError(f"--require: {text!r} is not of the form tick_p99_ms<=60")
    if (figure := match[1].lower()) not in FIGURES:
        raise InputError(f"--require: {match[1]!r} is not one of {', '.join(FIGURES)}")
    return Threshold(figure, match[2], limit)


def findings(report: dict[str, Any], thresholds: Iterable[Threshold] = ()) -> list[str]:
    """Why the run has failed, a sentence for each cause. Empty if it has not."""
    found = [report["failure"]] if report["failure"] else []
    if report["lost"]:
        reasons = ", ".join(f"{count} {reason}" for reason, count in report["lost"].items())
        found.append(f"connections were lost: {reasons}")
    if count := report["false_corrections"]:
        found.append(f"honest bots were corrected: {count} in all")
    if (count := report["cheaters"] - report["cheaters_caught"]) and not report["interrupted"]:
        hint = f"; allow them {CATCH_S} s" if report["seconds"] < CATCH_S else ""
        found.append(f"{count} of {report['cheaters']} cheaters were not caught{hint}")
    if count := report["moves_sent"] - report["moves_handled"]:
        found.append(f"{count} of {report['moves_sent']} moves were not handled")
    if count := report["ghosts"]:
        found.append(f"watchers were left with {count} ghosts")
    for figure, comparison, limit in thresholds:
        value = report[figure]
        if value is None or not _COMPARISONS[comparison](value, limit):
            shown = "was not measured" if value is None else f"is {value}"
            found.append(f"{figure} {shown}, but must be {comparison} {limit:g}")
    return found
