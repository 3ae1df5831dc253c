"""From what the bots counted and the server said, to the figures of a run."""

import collections
from typing import Any

from ..bots.driver import Share
from ..bots.watching import FAULTS
from ..monitor import Figures
from ..tally import Tally, percentile, summarise
from ..team import Team

REPORT_VERSION = 1
LATE_P99_MS_MAX = 30
CPU_PERCENT_MAX = 90
"""Past either of these the tool itself was the bottleneck, and its figures are not the server's."""
TIMES = ("relay_ms", "ping_ms", "join_ms", "send_late_ms")
_FROM_SERVER = ("tick_hz", "tick_p99_ms", "tick_max_ms", "ticks_skipped")

Report = dict[str, Any]
"""As JSON. docs/reference/tools/load-testing.md lists the keys."""


def _ratio(part: float, whole: float, factor: float = 1, digits: int = 1) -> float | None:
    return round(factor * part / whole, digits) if whole > 0 else None


def _packets(figures: Figures) -> int:
    return int(figures["counts"].get("packets", 0))


def _cpu_percent(earlier: Figures, later: Figures, key: str = "cpu_s") -> float | None:
    if key not in later:  # a server of an earlier release
        return None
    return _ratio(later[key] - earlier[key], later["time_ms"] - earlier["time_ms"], 100_000)


def _bytes_per_client_s(tally: Tally) -> float | None:
    return _ratio(tally.counts["bytes"], tally.counts["bot_ms"], 1000)


def _memory_mb(figures: Figures) -> float | None:
    return _ratio(figures["memory_bytes"], 1e6) if figures.get("memory_bytes") else None


class Observations:
    """All that is known of a run so far."""

    def __init__(self, share: Share, team: Team, before: Figures) -> None:
        self.share, self.team = share, team
        self.before = self.start = self.end = self.latest = before
        """The server's figures before the joins, at each end of the measuring, and now."""
        self.timeline: list[dict[str, Any]] = []
        self.connected = 0
        self.moves_sent = 0
        """As of `latest`: bots go on acknowledging a game's changes after the last look."""
        self.interrupted = False
        self.failure = ""
        self._cheaters = {role.name: role.behaviour for role in share.roles if role.cheats}
        self._honest = {role.name for role in share.roles if not role.cheats}
        self._refused: dict[str, list[int]] = {}

    def note(self, figures: Figures) -> None:
        self.latest, self.moves_sent = figures, self.team.whole.counts["packets"]
        self._refused |= figures["refused"]  # the server forgets those who have left

    @property
    def moves_handled(self) -> int:
        """The server counts other clients' too, so this can be the larger."""
        return _packets(self.latest) - _packets(self.before)

    @property
    def false_corrections(self) -> int:
        """By the bots' count or the server's, whichever is higher for each."""
        counted = collections.Counter({name: counts[0] for name, counts in self._refused.items()})
        both = counted | self.team.whole.corrected
        return sum(count for name, count in both.items() if name in self._honest)

    @property
    def caught(self) -> set[str]:
        accused = {name for name, (_, violations) in self._refused.items() if violations}
        return (accused | self.team.whole.accused) & self._cheaters.keys()

    def report(self) -> Report:
        plan, whole, measured = self.share.plan, self.team.whole, Tally()
        for tally in self.team.measured:
            measured.add(tally)
        times = {name: (whole if name == "join_ms" else measured).times[name] for name in TIMES}
        return {
            "version": REPORT_VERSION,
            "server": plan.address,
            "wire": plan.wire,
            "tls": plan.tls,
            "map": self.share.site.joined.map_name,
            "place": "replay" if plan.replay else plan.place,
            "seconds": round((self.end["time_ms"] - self.start["time_ms"]) / 1000, 1),
            "interrupted": self.interrupted,
            "failure": self.failure or None,
            "bots": plan.bots,
            "connected": self.connected,
            "lost": dict(whole.lost),
            "turned_away": whole.counts["turned_away"],
            "false_corrections": self.false_corrections,
            **self._cheating(),
            **self._server_figures(),
            "moves_sent": self.moves_sent,
            "moves_handled": min(self.moves_handled, self.moves_sent),
            "moves_per_bot_s": _ratio(
                measured.counts["packets"], measured.counts["bot_ms"], 1e3, 2
            ),
            "bytes_per_client_s": _bytes_per_client_s(measured),
            "props_per_client_s": _ratio(
                measured.counts["props_rows"], measured.counts["bot_ms"], 1e3
            ),
            "chunks_downloaded": whole.counts["chunks"],
            "relay_p99_ms": percentile(times["relay_ms"], 99),
            "in_view": _ratio(measured.counts["in_view"], measured.counts["audits"]),
            **{fault: whole.counts[fault] if whole.counts["audits"] else None for fault in FAULTS},
            **self._own_figures(measured),
            "percentiles": {name: summarise(histogram) for name, histogram in times.items()},
            "relay_histogram": sorted(times["relay_ms"].items()),
            "timeline": self.timeline,
        }

    def _cheating(self) -> Report:
        caught, kinds = self.caught, collections.defaultdict[str, dict[str, int]](dict)
        for name, behaviour in sorted(self._cheaters.items()):
            kind = kinds[behaviour.name.lower()]
            kind["bots"] = kind.get("bots", 0) + 1
            kind["caught"] = kind.get("caught", 0) + (name in caught)
        return {
            "cheaters": len(self._cheaters),
            "cheaters_caught": len(caught),
            "cheats": {**kinds},
        }

    def _server_figures(self) -> Report:
        before, start, end = self.before, self.start, self.end
        grown_bytes = end.get("memory_bytes", 0) - before.get("memory_bytes", 0)
        return {
            **{name: end[name] for name in _FROM_SERVER},
            "tick_work_mean_ms": end["work_mean_ms"],
            "tick_work_p99_ms": end["work_p99_ms"],
            "overload": end.get("overload"),
            "joining_tick_max_ms": start["tick_max_ms"],
            "server_cpu_percent": _cpu_percent(start, end),
            "tick_thread_cpu_percent": _cpu_percent(start, end, "tick_thread_cpu_s"),
            "server_memory_mb": _memory_mb(end),
            "memory_per_player_kb": _memory_mb(end)
            and _ratio(grown_bytes, self.share.plan.everyone, 1e-3),
        }

    def _own_figures(self, measured: Tally) -> Report:
        busiest = max(
            _ratio(t.counts["cpu_ms"], t.counts["ms"], 100) or 0 for t in self.team.measured
        )
        late_ms = percentile(measured.times["send_late_ms"], 99) or 0
        return {
            "processes": len(self.team.measured),
            "tool_cpu_percent": busiest,
            "tool_was_bottleneck": busiest > CPU_PERCENT_MAX or late_ms > LATE_P99_MS_MAX,
        }


def timeline_point(seen: Observations, earlier: Figures, later: Figures) -> dict[str, Any]:
    """The figures of the period between two of the server's answers."""
    recent, elapsed_ms = seen.team.recent.take(), later["time_ms"] - earlier["time_ms"]
    ticks = later["ticks"] - earlier["ticks"]  # of no use once reset, or after an hour
    return {
        "phase": seen.team.phase.name.lower(),
        "playing": seen.team.total("playing"),
        "tick_hz": _ratio(ticks, elapsed_ms, 1000) if ticks > 0 else None,
        "tick_hz_so_far": later["tick_hz"],
        "tick_p99_ms_so_far": later["tick_p99_ms"],
        "moves_per_s": _ratio(_packets(later) - _packets(earlier), elapsed_ms, 1000),
        "relay_p50_ms": percentile(recent.times["relay_ms"], 50),
        "relay_p99_ms": percentile(recent.times["relay_ms"], 99),
        "bytes_per_client_s": _bytes_per_client_s(recent),
        "server_cpu_percent": _cpu_percent(earlier, later),
        "tool_cpu_percent": _ratio(recent.counts["cpu_ms"], recent.counts["ms"], 100),
        "server_memory_mb": _memory_mb(later),
        "false_corrections": seen.false_corrections,
        "cheaters_caught": len(seen.caught),
    }
