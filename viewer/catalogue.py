"""What a whole recording holds: its refusals, and when each player was there. No simulation."""

from typing import Any

import numpy as np

from ..replay import Replayer
from ..replay.format.blocks import RecordedTick
from ..replay.tools.roster import Roster
from ..sim import Verdict
from ..sim.codes import CommandKind

MARKS_MAX = 50_000
"""Refusals on the timeline. The page says so if a recording has more."""
TALLIES_MAX = 300
_COMINGS_AND_GOINGS = np.array([CommandKind.SPAWN, CommandKind.NAME, CommandKind.REMOVE])


class Catalogue:
    """Reads the file once."""

    def __init__(self, replayer: Replayer) -> None:
        self.marks: list[tuple[int, int, bool, str]] = []
        """Each refusal's tick and actor, whether it is a violation, and its player."""
        self.refusals = 0
        self.stays: dict[str, list[list[int]]] = {}
        """By player: the first and the last tick of each stay, and the id that it had."""
        self._tallies: dict[tuple[str, Verdict], dict[str, Any]] = {}
        self._last_tick, self._version = replayer.last_tick, 0
        self._present: dict[int, str] = {}
        for tick, utc_ms, roster in replayer.scan(skip_sleep=True):
            self._note_stays(tick, roster)
            if max(tick.verdicts, default=0) >= Verdict.TOO_FAST:
                self._note_refusals(tick, utc_ms, roster)

    @property
    def tallies(self) -> list[dict[str, Any]]:
        """One for each player and reason: violations before lag, and the most frequent first."""
        return sorted(self._tallies.values(), key=lambda t: (not t["violation"], -t["count"]))

    def _note_refusals(self, tick: RecordedTick, utc_ms: int, roster: Roster) -> None:
        verdicts = np.frombuffer(tick.verdicts, np.uint8)
        for index in np.flatnonzero(verdicts >= Verdict.TOO_FAST).tolist():
            actor, reason = int(tick.commands[index, 1]), Verdict(tick.verdicts[index])
            name, violation = roster.label(actor), reason != Verdict.LAG
            self.refusals += 1
            if len(self.marks) < MARKS_MAX:
                self.marks.append((tick.number, actor, violation, name))
            what = {"name": name, "reason": reason.name.lower(), "violation": violation}
            first = {"tick": tick.number, "actor": actor, "utc_ms": utc_ms, "count": 0}
            tally = self._tallies.setdefault((name, reason), what | first)
            tally |= {"count": tally["count"] + 1, "last_utc_ms": utc_ms}

    def _note_stays(self, tick: RecordedTick, roster: Roster) -> None:
        changes = _comings_and_goings(tick)
        namings = sum(kind != CommandKind.REMOVE for kind, _ in changes)
        if roster.version != self._version + namings:  # it has begun again from a snapshot
            for actor in {*self._present, *roster.clients}:
                self._settle(actor, roster, tick.number, is_gone=False)
        self._version = roster.version
        for actor, kind in {actor: kind for kind, actor in changes}.items():
            self._settle(actor, roster, tick.number, is_gone=kind == CommandKind.REMOVE)

    def _settle(self, actor: int, roster: Roster, tick: int, *, is_gone: bool) -> None:
        name = roster.label(actor) if actor in roster.clients and not is_gone else None
        if name == (former := self._present.get(actor)):
            return
        if former is not None:
            stay = next(stay for stay in reversed(self.stays[former]) if stay[2] == actor)
            stay[1] = max(stay[0], tick - 1)
            del self._present[actor]
        if name is not None:
            self.stays.setdefault(name, []).append([tick, self._last_tick, actor])
            self._present[actor] = name


def _comings_and_goings(tick: RecordedTick) -> list[list[int]]:
    """The kind and the actor of each that was carried out."""
    found = np.nonzero(tick.commands[:, :1] == _COMINGS_AND_GOINGS)[0].tolist()
    return [tick.commands[at, :2].tolist() for at in found if tick.verdicts[at] == Verdict.ACCEPTED]
