"""The drill's verdicts, from what the clients saw and what the zones journalled. No I/O.

Neither source passes through the cluster's own code.
"""

import collections
import json
from collections.abc import Iterable
from typing import NamedTuple

PURSE = 1_000
"""The gold that each new character is given. A purse may be overdrawn."""


class State(NamedTuple):
    """What a character must keep. Each warp goes to a place of its own, which dates the state."""

    zone: str
    place: tuple[int, int]
    speed_percent: int
    gates: tuple[str, ...]


class Itinerary:
    """The states that one character may be found in: none older than its last confirmed
    hand-off, and none that was never asked for."""

    def __init__(self, name: str, start: State) -> None:
        self.name = name
        self.losses: list[str] = []
        self._possible = [start]

    def asked(self, state: State) -> None:
        self._possible.append(state)

    def confirmed(self) -> None:
        """A node has said that the latest warp is saved."""
        del self._possible[:-1]

    def found(self, state: State | None, where: str) -> None:
        if state not in self._possible:
            self.losses.append(f"{self.name} is {state} {where}, and not {self._possible[-1]}")
            self._possible = [state] if state else self._possible  # one loss is counted once


class Books:
    """Where the gold is, as the zones tell arriving players. It adds up while nobody trades."""

    def __init__(self, players: int, zones: int) -> None:
        self.trading = True
        self.trades = 0
        self.audits = 0
        self.errors: list[str] = []
        self.purses: dict[str, int] = {}
        self._total = players * PURSE
        self._entries = players, zones
        self._since_s = 0.0
        self._chests: dict[str, int] = {}

    def begin_audit(self, now_s: float) -> None:
        self._since_s, self.purses, self._chests = now_s, {}, {}

    def enter(self, at_s: float, zone: str, chest: int, purses: dict[str, int]) -> None:
        if at_s > self._since_s:
            self._chests[zone] = chest
            self.purses |= purses

    @property
    def complete(self) -> bool:
        return (len(self.purses), len(self._chests)) == self._entries

    def end_audit(self, when: str) -> None:
        total = sum(self.purses.values()) + sum(self._chests.values())
        if total != self._total:
            self.errors.append(f"the gold went from {self._total} to {total} {when}")
        self.audits, self._total = self.audits + 1, total  # one error is counted once


class Stay(NamedTuple):
    """From the first tick to the last, on the machine's monotonic clock."""

    first_ms: float
    last_ms: float
    where: str


class Presence(NamedTuple):
    zones: dict[str, list[Stay]]
    characters: dict[str, list[Stay]]


def read_journals(lines: Iterable[str]) -> Presence:
    """A tick is dated by when it began, since a process may be paused in the middle of one."""
    origins_ms: dict[str, float] = {}
    zones: dict[tuple[str, str, str], list[int]] = collections.defaultdict(list)
    characters: dict[tuple[str, str, str], list[int]] = collections.defaultdict(list)
    names: dict[str, str] = {}
    for line in lines:
        if not line.endswith("\n"):  # cut short by a kill
            continue
        run, zone, tick_ms, written_ms, players = json.loads(line)
        origins_ms[run] = min(origins_ms.get(run, float("inf")), written_ms - tick_ms)
        names[run] = f"{zone} (run {run})"
        zones[zone, run, run][1:] = [tick_ms]
        for stay, name in players.items():
            characters[name, run, stay][1:] = [tick_ms]

    def stays(spans: dict[tuple[str, str, str], list[int]]) -> dict[str, list[Stay]]:
        found = collections.defaultdict(list)
        for (name, run, _), ticks_ms in spans.items():
            first_ms, last_ms = origins_ms[run] + ticks_ms[0], origins_ms[run] + ticks_ms[-1]
            found[name].append(Stay(first_ms, last_ms, names[run]))
        return found

    return Presence(stays(zones), stays(characters))


def overlaps(stays: dict[str, list[Stay]]) -> list[str]:
    """A sentence for each time that something was in two places."""
    found = []
    for name, all_stays in stays.items():
        longest, *rest = sorted(all_stays)
        for stay in rest:
            if stay.first_ms < longest.last_ms:
                both_ms = min(stay.last_ms, longest.last_ms) - stay.first_ms
                found.append(f"{name} was in {longest.where} and {stay.where} for {both_ms:.0f} ms")
            longest = max(longest, stay, key=lambda either: either.last_ms)
    return found
