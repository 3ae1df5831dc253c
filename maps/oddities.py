"""Collects what a loader tolerates, so that each kind of oddity makes one warning."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..errors import InputError

EXAMPLES_MAX = 200
"""Further examples of a kind are only counted."""


@dataclass
class Oddities:
    """For each kind, in order of discovery: the first examples and how many there were."""

    _kinds: dict[str, tuple[list[str], int]] = field(default_factory=dict)

    def note(self, kind: str, example: str = "", count: int = 1) -> None:
        """Count an oddity. ``kind`` says what is wrong and what is done about it."""
        if count:
            examples, before = self._kinds.get(kind, ([], 0))
            if example and len(examples) < EXAMPLES_MAX:
                examples.append(example)
            self._kinds[kind] = examples, before + count

    def merge(self, listing: Iterable[tuple[str, Sequence[str], int]]) -> None:
        """Add what another's ``listing`` gave."""
        for kind, more, count in listing:
            examples, before = self._kinds.get(kind, ([], 0))
            self._kinds[kind] = [*examples, *more][:EXAMPLES_MAX], before + count

    def listing(self) -> list[tuple[str, list[str], int]]:
        """Each kind with its examples and its count, for those who want to put them right."""
        return [(kind, *found) for kind, found in self._kinds.items()]

    def summary(self) -> list[str]:
        return [_describe(kind, *found) for kind, found in self._kinds.items()]


def _describe(kind: str, examples: list[str], count: int) -> str:
    if not examples:
        return kind
    return f"{kind}: {examples[0]}" + (f" (and {count - 1:,} more)" if count > 1 else "")


@contextlib.contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Put a name in front of an InputError from code that does not know whose data it has."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{culprit}: {error}") from None
