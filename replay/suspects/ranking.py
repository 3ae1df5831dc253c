"""The list of suspects: every player's evidence, by name, over any number of zones."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...sim import Refused, Verdict
from .evidence import (
    REFUSALS,
    Clock,
    Dashes,
    Evidence,
    Finding,
    Moment,
    Reading,
    Speed,
    Violations,
    Walls,
)
from .state import Sign

PEOPLE_MAX = 50_000
"""With any evidence against them. Beyond it, the least suspect tenth are forgotten."""
_VIOLATIONS_PER_FINDING = 10
"""For the order: a finding of the statistics is as bad as this many violations."""
_EVIDENCE: dict[int, type[Evidence]] = {
    Sign.LAP: Speed,
    Sign.CLOCK: Clock,
    Sign.LEAN: Walls,
    Sign.DASH: Dashes,
}


class Person(NamedTuple):
    """A name is one person wherever it appears. An actor without one is a person of its own."""

    name: str
    unnamed: tuple[str, int] | None = None
    """Its zone, and a number that tells it from the others who have held its id."""


@dataclass(frozen=True)
class Suspect:
    """A player with at least one finding."""

    name: str
    violations: int
    findings: tuple[Finding, ...]

    @property
    def patterns(self) -> tuple[Finding, ...]:
        """The findings that the statistics made, and not the validator."""
        return tuple(finding for finding in self.findings if finding.kind != REFUSALS)

    @property
    def score(self) -> int:
        return self.violations + _VIOLATIONS_PER_FINDING * len(self.patterns)


@dataclass
class _File:
    evidence: dict[int, Evidence] = field(default_factory=dict)
    violations: dict[Verdict, Violations] = field(default_factory=dict)

    def suspect(self, name: str) -> Suspect:
        patterns = filter(None, (self.evidence[sign].finding() for sign in sorted(self.evidence)))
        refusals = sorted(self.violations.values(), key=lambda each: -each.count)
        findings = (*patterns, *(each.finding() for each in refusals))
        return Suspect(name, sum(each.count for each in refusals), findings)


class Suspects:
    """Give it to a ``Watch`` for each zone, and ask for ``ranked()`` at any time."""

    def __init__(self) -> None:
        self._files: dict[Person, _File] = {}

    def ranked(self) -> list[Suspect]:
        """Everyone with a finding, the worst first."""
        everyone = (file.suspect(person.name) for person, file in self._files.items())
        return sorted((s for s in everyone if s.findings), key=lambda s: (-s.score, s.name))

    def bears_on(self, person: Person, sign: int, reading: Reading) -> bool:
        """Most signs speak for a player against whom there is nothing, and need no ``weigh``."""
        if (file := self._files.get(person)) and (evidence := file.evidence.get(sign)):
            return evidence.spell is not None or evidence.weight(reading) > 0
        return _EVIDENCE[sign].weight(reading) > 0

    def weigh(
        self, person: Person, sign: int, reading: Reading, moment: Moment, lag_window_ms: int
    ) -> None:
        evidence = self._file(person).evidence
        if sign not in evidence:
            evidence[sign] = _EVIDENCE[sign]()
        evidence[sign].take(reading, moment, lag_window_ms)

    def count_violation(self, person: Person, refusal: Refused, moment: Moment) -> None:
        violations = self._file(person).violations
        violations.setdefault(refusal.reason, Violations(refusal, moment)).take(refusal, moment)

    def _file(self, person: Person) -> _File:
        if person not in self._files:
            if len(self._files) >= PEOPLE_MAX:
                mildest = sorted(self._files, key=lambda each: self._files[each].suspect("").score)
                for forgotten in mildest[: 1 + PEOPLE_MAX // 10]:
                    del self._files[forgotten]
            self._files[person] = _File()
        return self._files[person]
