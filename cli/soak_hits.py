"""``truestep soak --hits``: how far rewound targets are from their attackers' own pictures."""

from typing import TYPE_CHECKING

import typer
from rich.table import Table

from .common import EXIT_FINDING, compile_progress, print_json, stdout

if TYPE_CHECKING:
    from ..lab.soak.hits import Misses
    from ..lab.soak.runner import Soak

_PERCENTILES = {"median": 50, "p95": 95, "worst": 100}


def _figures(misses: "Misses") -> dict[str, int]:
    route = misses.route
    return {
        "ping_ms": route.up_ms + route.down_ms,
        "jitter_ms": route.jitter_ms,
        "targets": misses.rewound.counts.total(),
    } | {
        f"{kind}_{name}_cm": spread.percentile_cm(percent)
        for kind, spread in (("rewound", misses.rewound), ("present", misses.present))
        for name, percent in _PERCENTILES.items()
    }


def report_hits(plan: "Soak", *, as_json: bool) -> None:
    """Play, print, and exit with 1 if a route misses the target."""
    from ..lab.soak.hits import TARGET_CM, measure_hits
    from ..lab.soak.rig import compile_rig

    with compile_progress():
        compile_rig()
    found = measure_hits(plan)
    rows, is_fair = [_figures(misses) for misses in found], all(each.is_fair for each in found)
    if as_json:
        print_json({"ok": is_fair, "seed": plan.seed, "routes": rows})
    else:
        table = Table(*(key.replace("_", "\n") for key in rows[0]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(f"{figure:,}" for figure in row.values()))
        verdict = "Every route is" if is_fair else "FAILED: a route is not"
        stdout.print(table, f"\n{verdict} within {TARGET_CM} cm at p95.")
    if not is_fair:
        raise typer.Exit(EXIT_FINDING)
