"""The state of routes, chases and guards, and the scratch space that their kernels work in."""

import enum
from typing import ClassVar

from ...kernel import I32, I64, U8, U16, Struct
from ...maps.navigation.graph import Graph
from ...maps.navigation.workspace import Workspace
from ..tables import Table

ROUTE_POINTS_MAX = 16
"""An actor keeps this much of a longer route, and plans again on the last leg of it."""
JAMS_MAX = 6


class Purpose(enum.IntEnum):
    WALK = 0
    CHASE = 1
    HOME = 2


class Searches(Table):
    """A row for each queue of routes that wait for a search, while the queue is in use."""

    turn: I32
    """The actor at which the queue goes on."""
    debt: I32


class Routes(Table):
    """The way of an actor that goes round obstacles. Its destination is the point at ``leg``."""

    WIDTHS: ClassVar[dict[str, int]] = {
        **dict.fromkeys(("x_cm", "y_cm"), ROUTE_POINTS_MAX),
        **dict.fromkeys(("jam_x_cm", "jam_y_cm"), JAMS_MAX),
    }

    purpose: U8
    goal_x_cm: I32
    goal_y_cm: I32
    queue: U8
    """The queue that it waits in, or 0."""
    size: U8
    leg: U8
    x_cm: I32
    y_cm: I32
    planned_cm: I32
    """The length of the latest plan, or 0 if the next need not be shorter."""
    leg_left_cm: I32
    """How much of this leg was left at the latest check, or 0 before the first."""
    setbacks: U8
    stalled: U8
    jams: U8
    """How many gaps have proved too narrow for its body. Its plans go round them."""
    jam_x_cm: I32
    jam_y_cm: I32


class Chases(Table):
    """A follower that is closing in. Its place is at an offset from where it saw its target."""

    has_place: U8
    target_x_cm: I32
    target_y_cm: I32
    offset_x_cm: I32
    offset_y_cm: I32
    has_no_way: U8


class Guards(Table):
    """An actor that chases the players it sees, and whom it follows when it is not chasing."""

    sight_cm: U16
    leash_cm: I32
    near_cm: U16
    home_x_cm: I32
    home_y_cm: I32
    is_chasing: U8
    leader: I32
    leader_serial: I64
    leader_far_cm: U16
    leader_near_cm: U16


class Router(Struct):
    """The graphs that routes are planned on, and room for one search."""

    players: Graph
    monsters: Graph
    space: Workspace


class Crowd(Struct):
    """Scratch space for places and for sight. An entry counts if it has the present round."""

    round: int = 0
    flood: int = 0
    flood_cells_left: int = 0
    claim_round: I64
    claim_key: I64
    flooded: I64
    flood_queue: I32
    turns: I32
    sector_round: I64
    first_player: I32
    player: I32
    next_player: I32
    discs: I64
