"""What a page asks for apart from frames: zones, players and suspects.

A list is plain rows, so that those of several processes can be joined into one.
"""

import shlex
from collections.abc import Callable, Iterable
from typing import Any, Literal

from ..replay.suspects import Finding, Suspects

Topic = Literal["zones", "players", "suspects"]
Row = dict[str, Any]
MATCHES_MAX = 10
SUSPECTS_MAX = 100


def best_matches(names: Iterable[str], text: str) -> list[str]:
    """The names that hold a text, in any case: whole ones, then those that begin with it."""
    wanted = text.lower()

    def rank(name: str) -> tuple[bool, bool, int, str]:
        return name != text, not name.lower().startswith(wanted), len(name), name

    return sorted((name for name in names if wanted in name.lower()), key=rank)[:MATCHES_MAX]


def suspect_rows(suspects: Suspects) -> list[Row]:
    return [
        {
            "name": each.name,
            "violations": each.violations,
            "score": each.score,
            "findings": [_finding_row(each.name, finding) for finding in each.findings],
        }
        for each in suspects.ranked()[:SUSPECTS_MAX]
    ]


def _finding_row(name: str, finding: Finding) -> Row:
    moment, command = finding.moment, ""
    if moment.file:
        span = "--from", str(moment.lead_in_tick), "--to", str(moment.tick)
        file = str(moment.file.absolute())
        command = shlex.join(["truestep", "replay", "view", file, "--player", name, *span])
    return {
        "kind": finding.kind,
        "text": finding.text,
        "zone": moment.zone,
        "tick": moment.tick,
        "utc_ms": moment.utc_ms,
        "actor": moment.actor,
        "place": (moment.x, moment.y),
        "command": command,
    }


def _joined_players(rows: list[Row], text: str) -> list[Row]:
    by_name = {row["name"]: row for row in rows}
    return [by_name[name] for name in best_matches(by_name, text)]


def _joined_suspects(rows: list[Row], _text: str) -> list[Row]:
    by_name: dict[str, Row] = {}
    for row in rows:
        if known := by_name.get(row["name"]):
            known |= {key: known[key] + row[key] for key in ("violations", "score", "findings")}
        else:
            by_name[row["name"]] = dict(row)
    return sorted(by_name.values(), key=lambda row: (-row["score"], row["name"]))[:SUSPECTS_MAX]


def _joined_zones(rows: list[Row], _text: str) -> list[Row]:
    """One that is moving between processes may be in two lists."""
    return list({row["name"]: row for row in rows}.values())


JOINS: dict[Topic, Callable[[list[Row], str], list[Row]]] = {
    "zones": _joined_zones,
    "players": _joined_players,
    "suspects": _joined_suspects,
}
"""Each makes one list of the rows of several processes, given the text that was sought."""
