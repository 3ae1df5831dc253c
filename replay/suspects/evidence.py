"""Weighing one player's signs: when enough of them make a finding, and how it is put in words.

Signs of one kind build up a spell, and honest play or time wears it down again. So a fluke is
forgotten, however long its player goes on playing.
"""

import abc
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from ...sim import Refused, Verdict
from ...sim.codes import DESTINATION_CM_MAX

REFUSALS = "refusals"
"""The kind of a finding that the validator made, and not the statistics."""


_LEAD_TICKS = 125


class Moment(NamedTuple):
    """Where and when something can be seen."""

    zone: str
    tick: int
    utc_ms: int | None
    """None in a trace, which has no time of day."""
    actor: int
    """The player's id at that tick, which may be another's at any other."""
    x: int
    y: int
    file: Path | None = None
    line: int | None = None
    """Of a trace; for a capture, the frame."""

    @property
    def lead_in_tick(self) -> int:
        """Where a viewer should open: 5 s earlier, at the usual rate."""
        return max(0, self.tick - _LEAD_TICKS)


@dataclass(frozen=True)
class Finding:
    """One reason to suspect a player."""

    kind: str
    """``speed``, ``clock``, ``walls``, ``dashes`` or ``refusals``."""
    text: str
    moment: Moment
    """The clearest case of it."""


class Reading(NamedTuple):
    """A sign's figures, as ``Sign`` describes them."""

    amount: int
    out_of: int
    span_ms: int
    now_ms: int


@dataclass
class Spell:
    """Signs that came close enough together to add up."""

    clearest: Moment
    latest_ms: int
    level: float = 0
    count: int = 0
    amount: int = 0
    out_of: int = 0
    span_ms: int = 0
    clearest_share: float = 0
    proven: bool = False

    @property
    def percent(self) -> float:
        return 100 * self.amount / max(1, self.out_of)

    def add(self, reading: Reading, moment: Moment) -> None:
        self.count += 1
        self.amount += reading.amount
        self.out_of += reading.out_of
        self.span_ms += reading.span_ms
        if (share := reading.amount / max(1, reading.out_of)) >= self.clearest_share:
            self.clearest, self.clearest_share = moment, share


def duration(ms: float) -> str:
    return f"{ms / 60_000:.0f} minutes" if ms >= 180_000 else f"{ms / 1000:.0f} s"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


class Evidence(abc.ABC):
    """One player's signs of one kind. It keeps the present spell and the longest proven one."""

    KIND: ClassVar[str]
    FORGETS_MS: ClassVar[int]
    """A spell's level falls by one in this long."""

    def __init__(self) -> None:
        self.spell: Spell | None = None
        self._longest: Spell | None = None
        self._proven_spells = 0

    @staticmethod
    def weight(reading: Reading) -> float:
        """What a sign adds to the level. One that speaks for the player takes away."""
        return 1

    @abc.abstractmethod
    def is_proof(self, spell: Spell, lag_window_ms: int) -> bool: ...

    @abc.abstractmethod
    def describe(self, spell: Spell) -> str: ...

    def take(self, reading: Reading, moment: Moment, lag_window_ms: int) -> None:
        weight, spell = self.weight(reading), self.spell
        if spell:
            spell.level += min(0, weight) - abs(reading.now_ms - spell.latest_ms) / self.FORGETS_MS
            spell.latest_ms = reading.now_ms
            self.spell = spell = spell if spell.level > 0 else None
        if weight <= 0:
            return
        self.spell = spell = spell or Spell(moment, reading.now_ms)
        spell.level += weight
        spell.add(reading, moment)
        if not spell.proven and self.is_proof(spell, lag_window_ms):
            spell.proven = True
            self._proven_spells += 1
        if spell.proven and spell.count > (self._longest.count if self._longest else 0):
            self._longest = spell

    def finding(self) -> Finding | None:
        if self._longest is None:
            return None
        text = self.describe(self._longest)
        if self._proven_spells > 1:
            text += f" That is the longest of {self._proven_spells:,} such spells."
        return Finding(self.KIND, text, self._longest.clearest)


class Speed(Evidence):
    """The level is in seconds of fast running. A legal lap takes away half of its length."""

    KIND, FORGETS_MS = "speed", 600_000
    _FAST_PERCENT = 2.5
    _PROOF_S = 45
    _PROOF_CM = DESTINATION_CM_MAX + 200  # a destination can gain its whole lead honestly

    @staticmethod
    def weight(reading: Reading) -> float:
        fast = 100 * reading.amount >= Speed._FAST_PERCENT * max(1, reading.out_of)
        return reading.span_ms / (1000 if fast else -2000)

    def is_proof(self, spell: Spell, lag_window_ms: int) -> bool:
        return spell.level >= self._PROOF_S and spell.amount >= self._PROOF_CM

    def describe(self, spell: Spell) -> str:
        return (
            f"Ran {spell.percent:.0f}% faster than allowed for {duration(spell.span_ms)},"
            f" which is {spell.amount / 100:,.0f} m too far."
        )


class Clock(Evidence):
    """The level counts windows in a row in which the clock gained. One that is set gains once."""

    KIND, FORGETS_MS = "clock", 3_600_000
    _FAST_PERCENT = 1.5  # the client library slews its clock at a third of this
    _GAIN_MS_MIN = 50
    _PROOF_WINDOWS = 6
    _PROOF_MS = 1_000  # beyond the lag window, all of which a queue that drains can gain

    @staticmethod
    def weight(reading: Reading) -> float:
        least_ms = max(Clock._GAIN_MS_MIN, reading.out_of * Clock._FAST_PERCENT / 100)
        return 1 if reading.amount >= least_ms else -float("inf")

    def is_proof(self, spell: Spell, lag_window_ms: int) -> bool:
        """The gain must not hang on its largest part, which may be a stall's end or a setting."""
        steady = spell.clearest_share <= 3 * spell.percent / 100
        enough = spell.amount >= lag_window_ms + self._PROOF_MS
        return spell.count >= self._PROOF_WINDOWS and enough and steady

    def describe(self, spell: Spell) -> str:
        return (
            f"Had a clock that ran {spell.percent:.0f}% fast for {duration(spell.span_ms)},"
            f" and so gained {spell.amount / 1000:,.1f} s."
        )


class Walls(Evidence):
    KIND, FORGETS_MS = "walls", 30_000
    _PROOF_LEANS = 10

    def is_proof(self, spell: Spell, lag_window_ms: int) -> bool:
        return spell.level > self._PROOF_LEANS - 1

    def describe(self, spell: Spell) -> str:
        return (
            f"Was inside a wall {times(spell.count)} without being refused."
            " The client ignores walls, or has another map."
        )


class Dashes(Evidence):
    KIND, FORGETS_MS = "dashes", 300_000
    _PROOF_DASHES = 4

    def is_proof(self, spell: Spell, lag_window_ms: int) -> bool:
        return spell.level > self._PROOF_DASHES - 1

    def describe(self, spell: Spell) -> str:
        return (
            f"Fell silent and then dashed {times(spell.count)}: after"
            f" {spell.span_ms / spell.count / 1000:,.1f} s without a packet, on average, came"
            f" at least {spell.amount / spell.count / 100:,.1f} m that lag does not explain."
        )


_OFFENCES = {
    Verdict.TOO_FAST: "going too fast",
    Verdict.BLOCKED: "going into or through a wall",
    Verdict.GATED: "moving while stunned or otherwise held",
    Verdict.CLOCK: "a fast clock",
    Verdict.BAD_ACK: "acknowledging a change that was never sent",
}


@dataclass
class Violations:
    """One player's violations of one reason."""

    first: Refused
    moment: Moment
    count: int = 0

    def take(self, refusal: Refused, moment: Moment) -> None:
        self.count += 1
        if (moment.utc_ms or 0) < (self.moment.utc_ms or 0):  # zones are read one after another
            self.first, self.moment = refusal, moment

    def finding(self) -> Finding:
        refused = f"Was refused {times(self.count)} for {_OFFENCES[self.first.reason]}"
        lead = ":" if self.count == 1 else ". The first time, it"
        return Finding(REFUSALS, f"{refused}{lead} {self.first.explain()}.", self.moment)
