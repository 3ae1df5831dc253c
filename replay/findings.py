"""How two runs differ, in terms of actors, fields and commands."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass

from ..sim import World
from .tools.roster import kind_name, verdict_name

LISTED_MAX = 100
"""Of differing fields or verdicts in one report. The rest are only counted."""


@dataclass(frozen=True)
class FieldDifference:
    """``actor`` is None for a field of the world itself."""

    actor: int | None
    name: str
    field: str
    a: int | list[int]
    b: int | list[int]


@dataclass(frozen=True)
class StateDifference:
    """Two states of one tick."""

    tick: int
    count: int
    fields: list[FieldDifference]


@dataclass(frozen=True)
class VerdictDifference:
    index: int
    """The command's place in its tick."""
    actor: int
    name: str
    command: str
    recorded: str
    replayed: str

    @classmethod
    def of(
        cls, world: World, index: int, row: list[int], recorded: int, replayed: int
    ) -> "VerdictDifference":
        verdicts = verdict_name(recorded), verdict_name(replayed)
        return cls(index, row[1], name_in(row[1], world), kind_name(row[0]), *verdicts)


def name_in(actor: int | None, *worlds: World) -> str:
    """An actor's name in the first of these worlds that has it."""
    if actor is None:
        return ""
    return next((world.name(actor) for world in worlds if actor in world), "")


def compare_worlds(a: World, b: World, suspects: Collection[int] = ()) -> StateDifference:
    """The fields that differ, by actor, with the suspects first."""
    found = list(a.differences(b))
    listed = heapq.nsmallest(
        LISTED_MAX, found, lambda one: (one.actor not in suspects, one.actor is None, one.actor)
    )
    fields = [FieldDifference(actor, name_in(actor, a, b), *rest) for actor, *rest in listed]  # type: ignore[arg-type]
    return StateDifference(a.tick, len(found), fields)
