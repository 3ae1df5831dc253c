"""A report as one HTML page that needs nothing else: no script, no font, no network."""

import html
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .figures import Report
from .summary import (
    PERCENTILE_COLUMNS,
    bottleneck_warning,
    headline,
    percentile_rows,
    summary_rows,
)

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 460, 200, 52, 446, 10, 164
_CHARTS = {
    "Bots in the world": {"playing": ""},
    "Ticks a second": {"tick_hz": ""},
    "Relay delay, ms": {"relay_p50_ms": "median", "relay_p99_ms": "p99"},
    "CPU, % of a core": {"server_cpu_percent": "server", "tool_cpu_percent": "this tool"},
    "Moves handled a second": {"moves_per_s": ""},
    "Bytes a second to each client": {"bytes_per_client_s": ""},
    "Server memory, MB": {"server_memory_mb": ""},
}
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5d6778; --line: #dde1e8;
  --paper: #fff; --band: #eef3fb; --s0: #2563c9; --s1: #c8550f; --good: #17753a; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --soft: #9aa4b5; --line: #333b49;
  --paper: #14181f; --band: #1c2533; --s0: #6ea3ff; --s1: #ffa05c;
  --good: #5fd38a; --bad: #ff8a80 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1000px; margin: 2em auto; padding: 0 16px }
h1 { font-size: 1.5em; margin: 0 } h2 { font-size: 1.1em; margin: 1.8em 0 .4em }
p { margin: .3em 0; overflow-wrap: anywhere } .soft, th { color: var(--soft); font-weight: 400 }
.good { color: var(--good); font-weight: 600 } .bad { color: var(--bad); font-weight: 600 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25em 1.2em .25em 0;
  border-bottom: 1px solid var(--line) }
.figures td, .figures thead th + th { text-align: right }
.figures { display: block; overflow-x: auto }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr));
  gap: 1em 2em; margin-top: 1em }
figure { margin: 0 } figcaption { font-weight: 600 }
figcaption span { font-weight: 400; margin-left: 1em }
svg text { font-size: 12px; fill: var(--soft) } svg line { stroke: var(--line) }
svg rect { fill: var(--band) }
svg path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round;
  stroke-linejoin: round }
.s0 { color: var(--s0) } .s1 { color: var(--s1) }
"""


class _Series(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]


def _ticks(most: float) -> list[float]:
    """Round values from 0 to at least ``most``."""
    most = most or 1
    unit = 10 ** math.floor(math.log10(most / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= most)
    return [step * count for count in range(math.ceil(most / step) + 1)]


def _chart(title: str, x_label: str, lines: list[_Series], band: Sequence[float] = ()) -> str:
    if not (points := [point for line in lines for point in line.points]):
        return ""
    xs, ys = (_ticks(max(values)) for values in zip(*points, strict=True))

    def across(x: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * x / xs[-1], 1)

    def down(y: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * y / ys[-1], 1)

    parts, legend = [], ""
    if band:
        left, width = across(band[0]), across(band[-1]) - across(band[0])
        parts.append(f'<rect x="{left}" y="{_TOP}" width="{width:.1f}" height="{_BOTTOM - _TOP}"/>')
    for y in ys:
        parts.append(f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{down(y)}" y2="{down(y)}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{down(y) + 4}" text-anchor="end">{y:,g}</text>')
    for x in xs:
        parts.append(f'<text x="{across(x)}" y="{_BOTTOM + 16}" text-anchor="middle">{x:,g}</text>')
    parts.append(f'<text x="{_RIGHT}" y="{_HEIGHT - 4}" text-anchor="end">{x_label}</text>')
    for index, line in enumerate(lines):
        if steps := " L".join(f"{across(x)} {down(y)}" for x, y in line.points):
            parts.append(f'<path class="s{index}" d="M{steps} h0"/>')
        legend += f'<span class="s{index}">&#9644; {line.label}</span>' * bool(line.label)
    return (
        f"<figure><figcaption>{title}{legend}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
        f"{''.join(parts)}</svg></figure>"
    )


def _timeline_charts(timeline: list[dict[str, Any]]) -> list[str]:
    def series(key: str, label: str) -> _Series:
        return _Series(label, [(p["second"], p[key]) for p in timeline if p[key] is not None])

    measured = [point["second"] for point in timeline if point["phase"] == "measuring"]
    return [
        _chart(title, "seconds", [series(*line) for line in lines.items()], measured)
        for title, lines in _CHARTS.items()
    ]


def _relay_chart(histogram: list[tuple[int, int]]) -> str:
    totals = list(itertools.accumulate(count for _, count in histogram))
    points = [(ms, 100 * n / totals[-1]) for (ms, _), n in zip(histogram, totals, strict=True)]
    return _chart("Moves relayed within a time, %", "ms", [_Series("", points)])


def _rows(rows: Sequence[Sequence[str]]) -> str:
    return "".join(
        f"<tr><th>{html.escape(label)}</th>"
        + "".join(f"<td>{html.escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for label, *cells in rows
    )


def render_page(report: Report) -> str:
    """The page for a report that has its ``findings``."""
    verdicts = [("bad", f"Failed: {finding}") for finding in report["findings"]]
    verdicts = verdicts or [("good", "Passed")]
    if warning := bottleneck_warning(report):
        verdicts.append(("", warning))
    heads = "".join(f"<th>{column}</th>" for column in ("ms", *PERCENTILE_COLUMNS))
    charts = [*_timeline_charts(report["timeline"]), _relay_chart(report["relay_histogram"])]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Truestep load test</title><style>{_STYLE}</style>
<h1>Truestep load test</h1><p class="soft">{html.escape(headline(report))}</p>
{"".join(f'<p class="{kind}">{html.escape(text)}</p>' for kind, text in verdicts)}
<h2>Summary</h2><table>{_rows(summary_rows(report))}</table>
<h2>Percentiles</h2>
<table class="figures"><thead><tr>{heads}</tr></thead>{_rows(percentile_rows(report))}</table>
<h2>Over time</h2><p class="soft">The shaded part was measured, after joins and warm-up.</p>
<div class="charts">{"".join(charts)}</div></html>
"""
