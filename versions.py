"""The rules versions: every difference in behaviour, by name, and the version that brought it.

A recording's header gives a version, and its replay has exactly the differences up to that one.
Code asks for a name, as in ``if state.limits.differences.some_name:``, and never compares numbers.
The entries of a released version never change. docs/internals/architecture.md says how to add one.
"""

from typing import Self

from .kernel import Struct


class _Table(Struct):
    """An entry is written ``name: int = version``, with a docstring on what it changes."""

    @classmethod
    def versions(cls) -> dict[str, int]:
        """The version that brought each difference."""
        return dict(cls._defaults)

    @classmethod
    def under(cls, version: int) -> Self:
        """Each entry is 1 if that version has it, and otherwise 0."""
        return cls(**{name: since <= version for name, since in cls.versions().items()})


class MapDifferences(_Table):
    """In how a map's files are compiled. Versions that agree on these share a compiled map."""

    seals_across_files: int = 2
    """Slits are also sealed between barriers that come from different ``areadata.txt`` files."""


class Differences(MapDifferences):
    """In the simulation, besides those above."""

    race_command: int = 2
    """``SET_RACE`` is carried out."""
    looks_and_acts: int = 2
    """``SET_LOOK`` and ``ACT`` are carried out."""
    hiding: int = 2
    """``SET_SIGHT`` is carried out, and guards and followers lose those whom they cannot see."""
    one_account: int = 2
    """Time that a player has spent under one model cannot be spent again under the other, nor
    after leaving. In version 1 a platformer also earns classic credit."""
    lasting_choices: int = 2
    """A gait or a model that the game chose holds when a login changes the model. In version 1
    every change of model resets the gait."""
    inputs_await_join: int = 2
    """A platformer's inputs are dropped until its client knows that it has joined. In version 1,
    those in flight during a warp are run in the new zone."""
    dropped_inputs_excuse: int = 2
    """A platformer's false prediction is no violation if an input came too late to be run after its
    placement. In version 1 a long stall can end in one."""
    falls_go_on: int = 2
    """A player's body is run up to the present before it is removed, and ``RESTORE_BODY`` is
    carried out. In version 1 the beats that it was behind are never run."""
    lift_momentum: int = 2
    """A body leaves a platform with its vertical speed too, and lands on one by their relative
    speed. In version 1 it keeps only the speed across."""
    even_steps: int = 2
    """Feet step down as far as they step up, and the capsule must fit at the foot of a riser. In
    version 1 both depend on the length of a stride."""
    even_arcs: int = 2
    """A body's flight is the same parabola at every tick rate. In version 1 a higher rate jumps
    higher."""
    rounds_lips: int = 2
    """A classic slide steps round a lip of a few centimetres. In version 1 it stops there."""
    cliffs_stop_pushes: int = 2
    """A classic actor's knock-back ends at a cliff."""
    routes: int = 2
    """``WALK`` and ``GUARD`` are carried out, and followers take routes on the map's navigation
    graph to places of their own. In version 1 a follower has a short search, and may get none."""
    packets_wait: int = 2
    """A packet that needs a search in a crowded tick waits for a later one. Version 1 drops it."""
    diagonal_slips: int = 2
    """A track passes between two blocked cells that touch at a corner if the two sides are
    connected anyway, and a slip to elsewhere is no violation. In version 1 both are ``blocked``."""
    room_for_a_body: int = 2
    """A push or a teleport leaves no player in a gap that is narrower than its client's body, and
    an appeal first tries the map's graph, which leads out of such gaps. A placement keeps off a
    solid's rim and a corner's tip. A thin wall is also felt for along the axes, and an exact claim
    in a wedge has 4 cm of play."""
    lunges_lead: int = 2
    """A slowed fighter may lead its track by all that it has lunged. Version 1 allows 54 m."""
    keeps_detours: int = 2
    """A track that lacks the credit to finish a way round keeps to it, and takes no long one for
    a packet that may predate a placement. In version 1 the next hint draws it straight on."""
    held_up_clients: int = 2
    """A client may be held up short of its hint: its exemption from a solid lasts while it repeats
    the hint, and it may say where it is under a gate. It may also run on from a WAIT at a wall, to
    where a solid then appears, or be left in a solid by a push. In version 1 each can cost a
    correction."""


RULES_VERSION = max(Differences.versions().values(), default=1)
"""The latest, which is the default."""
