"""A report in words, for the terminal and the page alike."""

from typing import Any

from .figures import Report

PERCENTILE_COLUMNS = ("p50", "p90", "p99", "max", "samples")
_WHERE = {
    "spread": "spread over",
    "town": "in the town of",
    "spot": "on one spot of",
    "replay": "replayed on",
}
_TIME_LABELS = {
    "relay_ms": "Relay delay",
    "ping_ms": "Ping",
    "join_ms": "Join",
    "send_late_ms": "Tool's lateness",
}


def number(value: Any, digits: int = 0) -> str:
    """A figure for people, with a dash for one that was not measured."""
    return "-" if value is None else f"{value:,.{digits}f}"


def headline(report: Report) -> str:
    cut = ", interrupted" if report["interrupted"] else ""
    bots = f"{report['bots']:,} bots {_WHERE[report['place']]} {report['map']}"
    return f"{bots} at {report['server']}, measured for {report['seconds']:g} s{cut}"


def _cheaters(report: Report) -> str:
    kinds = ", ".join(f"{name} {n['caught']}/{n['bots']}" for name, n in report["cheats"].items())
    return f"{report['cheaters_caught']} of {report['cheaters']}" + (f" ({kinds})" if kinds else "")


def summary_rows(report: Report) -> list[tuple[str, str]]:
    """A label and a text for each line of the summary."""
    whole = {key: number(value) for key, value in report.items() if _is_figure(value)}
    fine = {key: number(value, 1) for key, value in report.items() if _is_figure(value)}
    lines = {
        "Connected": "{w[connected]} of {w[bots]}",
        "False corrections": "{w[false_corrections]}",
        "Cheaters caught": _cheaters(report),
        "Ticks": "{f[tick_hz]} a second; interval p99 {f[tick_p99_ms]} ms, most {f[tick_max_ms]} ms"
        " ({f[joining_tick_max_ms]} during joins)",
        "Work in a tick": "mean {f[tick_work_mean_ms]} ms, p99 {f[tick_work_p99_ms]} ms",
        "Moves handled": "{w[moves_handled]} of {w[moves_sent]}",
        "Each client": "{w[bytes_per_client_s]} bytes a second, {w[in_view]} actors in view",
        "Views": "{w[ghosts]} ghosts, {w[missing]} missing, {w[misplaced]} misplaced"
        if report["ghosts"] is not None
        else "not checked",
        "Server": "{w[server_cpu_percent]}% of a core, {w[server_memory_mb]} MB"
        " ({f[memory_per_player_kb]} KB more a player)",
        "This tool": "{w[tool_cpu_percent]}% of a core"
        + (" in the busiest of {w[processes]} processes" if report["processes"] > 1 else ""),
    }
    return [(label, text.format(w=whole, f=fine)) for label, text in lines.items()]


def _is_figure(value: object) -> bool:
    return value is None or isinstance(value, int | float)


def percentile_rows(report: Report) -> list[list[str]]:
    """For each time that was sampled, its label and then ``PERCENTILE_COLUMNS``."""
    return [
        [_TIME_LABELS[name], *(number(summary[column]) for column in PERCENTILE_COLUMNS)]
        for name, summary in report["percentiles"].items()
        if summary["samples"]
    ]


def bottleneck_warning(report: Report) -> str | None:
    if not report["tool_was_bottleneck"]:
        return None
    late_ms = number(report["percentiles"]["send_late_ms"]["p99"])
    return (
        f"This tool was itself the bottleneck: it used {report['tool_cpu_percent']:.0f}% of a core"
        f" and sent up to {late_ms} ms late (p99), so the delays above are partly its own."
        " Give it more cores, or a quieter machine."
    )
