"""The appeal: before a client is refused, its packet is judged again from its anchor.

The track may be far off, or on the wrong side of a wall, by the validator's own fault. A point
that the client could have reached from its anchor is therefore accepted wherever the track is. The
track still has to walk there, back along its waypoints if need be, and as its credit allows.
"""

import enum

from ...kernel import kernel
from ...kernel.intmath import SUB, TURN, scale, toward
from ..codes import DESTINATION_CM_MAX, Trait
from ..collision.obstacles import spot_blocked, terrain_for
from ..collision.spots import free_spot, touches_obstacle
from ..state import State
from . import tuning
from .anchor import anchor_reach_cm, from_anchor_cm, note_appeal
from .budget import appeal_nodes_left, pay_for_another_point, pay_for_appeal, pay_for_obstacle
from .client import has_trait
from .credit import available_sub, set_trail, slack_sub_max
from .hints import guess_position
from .search import (
    AT_GOAL,
    NOWHERE,
    find_way_by_graph,
    find_way_to_waypoint,
    path_length_cm,
    reverse_path,
    set_straight_path,
)
from .slips import way_open
from .track import (
    aim_search,
    drop_barred_waypoints,
    from_track_sub,
    lead_back,
    leads_astray,
    track_sees,
    trail_along_path,
    walk_toward_client,
    waypoints_ahead,
)

_ANY_LENGTH_CM = 1 << 20


class _Finding(enum.IntEnum):
    """What is known of a point, from the least to the most."""

    NO_WAY = 0
    CLIENTS_WAY = 1
    """The client can have got there from its anchor, but the track knows of no way."""
    TRACKS_WAY = 2
    """The track's way is in the search."""


@kernel
def _search_back(state: State, actor: int, x_cm: int, y_cm: int, goal_counts: bool) -> int:
    """Search from a point toward the search's goal, on one lattice after another."""
    search = state.search
    search.start_x_cm, search.start_y_cm, search.length_cm_max = x_cm, y_cm, search.useful_cm
    for percent in tuning.LATTICES_PERCENT:
        # Half of the budget is always left for the searches that may follow.
        search.cells_max = min(tuning.APPEAL_NODES_MAX, (appeal_nodes_left(state, actor) + 1) // 2)
        step_cm = max(1, terrain_for(state, actor).cell_cm * percent // 100)
        back = find_way_to_waypoint(state, actor, step_cm, goal_counts)
        pay_for_appeal(state, actor)
        if back == AT_GOAL:
            return _Finding.CLIENTS_WAY.value
        if back != NOWHERE:
            reverse_path(state)
            if lead_back(state, actor, back):
                return _Finding.TRACKS_WAY.value
    return _Finding.NO_WAY.value


@kernel
def _has_route(state: State, actor: int, x_cm: int, y_cm: int, length_cm_max: int) -> bool:
    """Whether the map's graph has a short enough way from a point to the search's goal."""
    search, left = state.search, appeal_nodes_left(state, actor) // 2
    if state.limits.differences.room_for_a_body == 0 or left < tuning.REGIONS_NODES:
        return False
    search.cells_max = left // tuning.GRAPH_NODE_COST
    found = find_way_by_graph(state, actor, (x_cm, y_cm))
    pay_for_appeal(state, actor)
    return found and path_length_cm(search) <= length_cm_max


@kernel
def _beside(state: State, actor: int, x_cm: int, y_cm: int, index: int) -> tuple[bool, int, int]:
    """One of the points round a point, nearest first, and whether it is free behind a wall."""
    ring, turn = divmod(index, tuning.BESIDE_HEADINGS)
    to_x, to_y = toward(x_cm, y_cm, turn * TURN // tuning.BESIDE_HEADINGS, tuning.BESIDE_CM[ring])
    hidden = not way_open(state, actor, x_cm, y_cm, to_x, to_y)
    return hidden and not spot_blocked(state, actor, to_x, to_y), to_x, to_y


@kernel
def _anchor_sees(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Whether a straight run leads from the anchor to a point, allowing for rounding to whole cm.

    A client that was put against a thin wall may, by its own arithmetic, be behind it. One in a
    wedge thinner than a centimetre can run along it where no line between whole cm is clear.
    """
    anchor_x, anchor_y = state.tracks.anchor_x_cm[actor], state.tracks.anchor_y_cm[actor]
    pushed = state.tracks.anchor_pushed[actor] != 0
    either_side = pushed or touches_obstacle(state, actor, x_cm, y_cm)
    for index in range(tuning.BESIDE_HEADINGS):
        found, to_x, to_y = _beside(state, actor, x_cm, y_cm, index)
        if found and way_open(state, actor, anchor_x, anchor_y, to_x, to_y):
            return True
    for index in range(tuning.BESIDE_HEADINGS if either_side else 0):
        found, from_x, from_y = _beside(state, actor, anchor_x, anchor_y, index)
        alongside, to_x, to_y = _beside(state, actor, x_cm, y_cm, index)
        if found and way_open(state, actor, from_x, from_y, x_cm, y_cm):
            return True
        if found and alongside and way_open(state, actor, from_x, from_y, to_x, to_y):
            return True
    return way_open(state, actor, anchor_x, anchor_y, x_cm, y_cm)


@kernel
def _seek_clients_way(state: State, actor: int, x_cm: int, y_cm: int, reach_cm: int) -> int:
    """From the anchor. A search for it may come upon the track's way first."""
    aim_search(state, state.tracks.anchor_x_cm[actor], state.tracks.anchor_y_cm[actor], reach_cm)
    if _anchor_sees(state, actor, x_cm, y_cm) or _has_route(state, actor, x_cm, y_cm, reach_cm):
        return _Finding.CLIENTS_WAY.value
    return _search_back(state, actor, x_cm, y_cm, True)


@kernel
def _has_tracks_way(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """A track that is on its way round has a waypoint near the point, so it needs no graph."""
    aim_search(state, state.tracks.x_cm[actor], state.tracks.y_cm[actor], _ANY_LENGTH_CM)
    route_cm_max = from_track_sub(state, actor, x_cm, y_cm) // SUB + tuning.ASTRAY_CM
    if waypoints_ahead(state, actor) == 0 and _has_route(state, actor, x_cm, y_cm, route_cm_max):
        reverse_path(state)
        return True
    return _search_back(state, actor, x_cm, y_cm, False) == _Finding.TRACKS_WAY


@kernel
def _examine(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    """The client's way must be short enough. Once that is shown, the track's may be any length."""
    search, tracks, reach_cm = state.search, state.tracks, anchor_reach_cm(state, actor)
    too_far = from_anchor_cm(state, actor, x_cm, y_cm) > reach_cm
    trail_sub_max = tuning.TRAIL_SLACKS_MAX * slack_sub_max(state, actor) + tracks.lunged_sub[actor]
    if too_far or from_track_sub(state, actor, x_cm, y_cm) > trail_sub_max:
        return _Finding.NO_WAY.value
    if track_sees(state, actor, x_cm, y_cm):
        set_straight_path(search, tracks.x_cm[actor], tracks.y_cm[actor], x_cm, y_cm)
        return _Finding.TRACKS_WAY.value
    drop_barred_waypoints(state, actor)
    finding = _seek_clients_way(state, actor, x_cm, y_cm, reach_cm)
    if finding == _Finding.CLIENTS_WAY and _has_tracks_way(state, actor, x_cm, y_cm):
        return _Finding.TRACKS_WAY.value
    return finding


@kernel
def _examine_beside(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """A* misses very narrow gaps, so accept a reachable point within 50 cm, or 4 cm if exact."""
    rings = len(tuning.BESIDE_CM)
    if has_trait(state, actor, Trait.EXACT):
        rings = int(state.limits.differences.room_for_a_body)
    for index in range(rings * tuning.BESIDE_HEADINGS):
        found, to_x, to_y = _beside(state, actor, x_cm, y_cm, index)
        if found and _examine(state, actor, to_x, to_y) == _Finding.TRACKS_WAY:
            return True
    return False


@kernel
def _decide(state: State, actor: int, finding: int, x_cm: int, y_cm: int) -> bool:
    """Set the track on its way if the appeal is upheld, and return whether it is."""
    lost = finding == _Finding.CLIENTS_WAY
    too_long = 0 < state.tracks.lost_since_ms[actor] < state.totals.now_ms - tuning.LOST_MS_MAX
    if finding == _Finding.NO_WAY or (too_long if lost else leads_astray(state, actor)):
        return False
    if lost:
        walk_toward_client(state, actor, x_cm, y_cm)
    else:
        cost_sub = path_length_cm(state.search) * SUB
        set_trail(state, actor, max(0, cost_sub - available_sub(state, actor)))
        trail_along_path(state, actor)
    note_appeal(state, actor, lost)
    return True


@kernel
def appeal_claim(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Whether a claim that the track could not follow is accepted after all."""
    if not (track_sees(state, actor, x_cm, y_cm) or pay_for_obstacle(state, actor)):
        return False
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, tuning.GRAZE_CM)
    if not found:
        return False
    finding = _examine(state, actor, x_cm, y_cm)
    if finding != _Finding.TRACKS_WAY and _examine_beside(state, actor, x_cm, y_cm):
        finding = _Finding.TRACKS_WAY.value
    return _decide(state, actor, finding, x_cm, y_cm)


@kernel
def _possible_position(state: State, actor: int, index: int) -> tuple[int, int]:
    """One of the points at which the sender of a hint may be, the likeliest first.

    All that is certain is that it is within a destination of the hint. One that slides along a
    wall does not go where its heading says.
    """
    packet = state.packet
    if index < tuning.ON_THE_WAY_POINTS:
        x_cm, y_cm = guess_position(state, actor)
        dx, dy, last = packet.x_cm - x_cm, packet.y_cm - y_cm, tuning.ON_THE_WAY_POINTS - 1
        return x_cm + scale(dx, index, last), y_cm + scale(dy, index, last)
    turns, side = divmod(index - tuning.ON_THE_WAY_POINTS + 1, 2)
    heading = packet.heading + (2 * side - 1) * turns * (TURN // tuning.AROUND_POINTS)
    return toward(packet.x_cm, packet.y_cm, heading, -DESTINATION_CM_MAX)


@kernel
def appeal_hint(state: State, actor: int) -> bool:
    """The same for a hint, if the track is off course. In the open a guess is never far out."""
    if has_trait(state, actor, Trait.EXACT) or state.tracks.off_course[actor] == 0:
        return False
    if not pay_for_obstacle(state, actor):
        return False
    for index in range(tuning.ON_THE_WAY_POINTS + tuning.AROUND_POINTS):
        if index > 0 and not pay_for_another_point(state, actor):
            break
        x_cm, y_cm = _possible_position(state, actor, index)
        found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, tuning.GUESS_NUDGE_CM)
        if found and _decide(state, actor, _examine(state, actor, x_cm, y_cm), x_cm, y_cm):
            return True
    return False
