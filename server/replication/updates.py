"""What the first stage hands to an encoder: for each viewer, a list of updates.

An update says which actor to describe and how fully. The values are those in the world's state.
"""

import enum
from typing import Protocol

from ...kernel import I32, U8, U16, Struct

VIEW_MAX = 1_024
"""Actors that one client knows at once. At the limit, newcomers wait until others leave."""
ENTERS_MAX = 64
"""Newcomers to one view in one tick. The rest come in the following ticks."""
BATCH_VIEWERS = 1_024
BATCH_UPDATES = 1 << 14


class Update(enum.IntEnum):
    MOTION = 0
    """Its position, and its destination or that it stands."""
    PROGRESS = 1
    """The same, where the viewer has been told of the destination already."""
    STATUS = 2
    """All but its looks."""
    ENTER = 3
    LEAVE = 4
    FIGHT = 5
    """An attack or a skill. The detail is its func, plus 256 times its arg."""


class Updates(Struct):
    """A batch. The updates of ``viewer[n]`` end at ``end[n]``, where the next viewer's start."""

    viewers: int = 0
    viewer: I32
    end: I32
    kind: U8
    actor: I32
    detail: U16


class Encoder(Protocol):
    """The second stage: one wire's way of telling one zone's viewers."""

    def send(self, updates: Updates) -> None:
        """A viewer is in at most one batch a tick. The batch is overwritten after the call."""
