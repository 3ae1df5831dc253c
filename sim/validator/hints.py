"""Following a hint: a classic MOVE, which names a point somewhere ahead of its player.

The track goes toward a guess, and falling short is not refused. A hint is refused only if it is out
of any honest client's reach, or if its destination runs on behind a wall that holds the track back.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, UNIT, clamp, cosine, length, scale, sine
from ..codes import DESTINATION_CM_MAX, Func, Verdict
from ..collision.obstacles import terrain_for
from ..collision.spots import free_spot
from ..state import State
from . import tuning
from .anchor import mark_off_course, set_held_back
from .budget import is_crowded, pay_for_obstacle
from .claims import go_round, refusal
from .credit import set_trail, tolerated_sub
from .search import path_length_cm
from .speeds import base_sub
from .track import (
    aim_search,
    drop_barred_waypoints,
    from_track_sub,
    lead_back,
    reach_toward,
    retrace,
    search_from,
    slide_from_track,
    track_end,
    track_sees,
    trail_along_path,
    walk_leg,
    walk_path,
    waypoints_ahead,
)


@kernel
def _travel_cm(state: State, actor: int) -> int:
    """How far the client has run since its previous packet, if it ran all the time."""
    elapsed_ms = min(state.packet.elapsed_ms, tuning.MOVE_INTERVAL_MS_MAX)
    return int(state.actors.speed_sub_s[actor] * elapsed_ms // 1000 // SUB)


@kernel
def _behind_cm_min(state: State, actor: int) -> int:
    """A destination that moves along at the player's speed is a look-ahead, never reached."""
    tracks, packet = state.tracks, state.packet
    shifted_cm = length(packet.x_cm - tracks.aim_x_cm[actor], packet.y_cm - tracks.aim_y_cm[actor])
    steady = tracks.named_func[actor] == Func.MOVE and packet.heading == tracks.named_heading[actor]
    return tuning.LOOK_AHEAD_CM if steady and 0 < shifted_cm <= _travel_cm(state, actor) + 3 else 0


@kernel
def guess_position(state: State, actor: int) -> tuple[int, int]:
    """The point behind the hint, along its heading, that the client has most likely got to."""
    tracks, packet = state.tracks, state.packet
    along_x, along_y = sine(packet.heading), cosine(packet.heading)
    # It turned at some unreported moment, so on average it ran half the time on each heading.
    agreement = UNIT + cosine(packet.heading - tracks.named_heading[actor])
    advance_cm = _travel_cm(state, actor) * agreement // (2 * UNIT)
    from_x, from_y = track_end(state, actor)
    dx, dy = packet.x_cm - from_x, packet.y_cm - from_y
    ahead_cm = scale(dx * along_x + dy * along_y, 1, UNIT)
    behind_cm = clamp(ahead_cm - advance_cm, _behind_cm_min(state, actor), DESTINATION_CM_MAX)
    # Of the headings that the rot byte allows, take the one that leads from nearest the track.
    spread_cm = behind_cm // tuning.ROT_SPREAD_PARTS
    aside_cm = scale(dx * along_y - dy * along_x, behind_cm, UNIT * max(1, ahead_cm))
    aside_cm = clamp(aside_cm, -spread_cm, spread_cm)
    return (
        packet.x_cm - scale(along_x * behind_cm + along_y * aside_cm, 1, UNIT),
        packet.y_cm - scale(along_y * behind_cm - along_x * aside_cm, 1, UNIT),
    )


@kernel
def _stride_cm_max(state: State, actor: int) -> int:
    """How far one hint may plausibly move the track."""
    tracks = state.tracks
    owed_sub = 2 * tracks.held_back_sub[actor]
    if tracks.named_func[actor] > Func.MOVE or tracks.placement_unsure[actor] != 0:
        owed_sub += tracks.trail_sub[actor]
    return int(2 * _travel_cm(state, actor) + tuning.STRIDE_CM_MIN + owed_sub // SUB)


@kernel
def _within_stride(state: State, actor: int, x_cm: int, y_cm: int) -> tuple[int, int]:
    """A guess, unless it is too far to believe, as when a rider's rot lags behind its click.

    A player that is turning has then gone where its headings say, and any other toward its
    destination.
    """
    tracks, packet, travel_cm = state.tracks, state.packet, _travel_cm(state, actor)
    from_x, from_y = track_end(state, actor)
    if length(x_cm - from_x, y_cm - from_y) <= _stride_cm_max(state, actor):
        return x_cm, y_cm
    before = tracks.named_heading[actor]
    if cosine(packet.heading - before) < tuning.TURNING_COSINE:
        dx = scale(sine(before) + sine(packet.heading), travel_cm, 2 * UNIT)
        dy = scale(cosine(before) + cosine(packet.heading), travel_cm, 2 * UNIT)
        return from_x + dx, from_y + dy
    dx, dy = packet.x_cm - from_x, packet.y_cm - from_y
    whole_cm = max(1, length(dx, dy))
    stride_cm = min(whole_cm, max(whole_cm - DESTINATION_CM_MAX, travel_cm * 5 // 4))
    return from_x + scale(dx, stride_cm, whole_cm), from_y + scale(dy, stride_cm, whole_cm)


@kernel
def _is_simple_slide(state: State) -> bool:
    """A long or winding slide would use up the waypoints that lead back."""
    short = path_length_cm(state.search) <= state.search.useful_cm
    return short and state.search.path_size <= tuning.SLIDE_POINTS_MAX


@kernel
def _seek_way(state: State, actor: int) -> None:
    """Leave a path in the search: one to its goal that is not too long, or the closest approach."""
    tracks, search = state.tracks, state.search
    if retrace(state, actor) and path_length_cm(search) <= 2 * search.useful_cm:
        return
    slid = slide_from_track(state, actor, tracks.aim_x_cm[actor], tracks.aim_y_cm[actor])
    if not (slid and _is_simple_slide(state)):
        search_from(state, actor, 0, terrain_for(state, actor).cell_cm, tuning.HINT_NODES_MAX)


@kernel
def _at_wall(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Whether a wall bars the track's very next steps toward a point."""
    end_x, end_y = reach_toward(state, actor, x_cm, y_cm, tuning.HELD_UP_CM * SUB)
    return 2 * from_track_sub(state, actor, end_x, end_y) < tuning.HELD_UP_CM * SUB


@kernel
def _nudged(state: State, actor: int, x_cm: int, y_cm: int) -> tuple[int, int]:
    """A guess, or if that is inside an obstacle, a free spot near it."""
    found, free_x, free_y = free_spot(state, actor, x_cm, y_cm, tuning.GUESS_NUDGE_CM)
    return (free_x, free_y) if found else (x_cm, y_cm)


@kernel
def _walk_toward(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Walk the track as near to a guess as may be. False if something but a wall stopped it."""
    tracks = state.tracks
    # A wrong guess must not spend what the next claim will need to put it right.
    reserve_sub = base_sub(state, actor) * 2 // 3
    if track_sees(state, actor, x_cm, y_cm):
        return walk_leg(state, actor, x_cm, y_cm, reserve_sub)
    mark_off_course(state, actor)
    if not pay_for_obstacle(state, actor):
        return False
    x_cm, y_cm = _nudged(state, actor, x_cm, y_cm)
    may_search = tracks.search_debt_nodes[actor] < tuning.SEARCH_NODES_BURST // 2
    if may_search and not track_sees(state, actor, x_cm, y_cm):
        straight_cm = from_track_sub(state, actor, x_cm, y_cm) // SUB
        aim_search(state, x_cm, y_cm, max(straight_cm, _stride_cm_max(state, actor)))
        _seek_way(state, actor)
        if not walk_path(state, actor, reserve_sub):
            return False
        if not track_sees(state, actor, x_cm, y_cm):  # a passage may be too narrow for a search
            slide_from_track(state, actor, x_cm, y_cm)
            if _is_simple_slide(state) and not walk_path(state, actor, reserve_sub):
                return False
    return walk_leg(state, actor, x_cm, y_cm, reserve_sub) or _at_wall(state, actor, x_cm, y_cm)


@kernel
def _held_back(state: State, actor: int, short_cm: int, moved_cm: int) -> bool:
    """Whether walls keep the track far from the guess, or standing while the client runs."""
    far_cm = state.actors.speed_sub_s[actor] * tuning.OFF_COURSE_MS // 1000 // SUB
    stuck = short_cm > tuning.HELD_UP_CM and 8 * moved_cm < _travel_cm(state, actor)
    return stuck or short_cm > max(far_cm, tuning.OFF_COURSE_CM)


@kernel
def _run_on_cm(state: State, actor: int) -> int:
    """How far the destination has moved ahead. That of a client pushing at a wall stays put."""
    tracks, packet = state.tracks, state.packet
    dx, dy = packet.x_cm - tracks.named_x_cm[actor], packet.y_cm - tracks.named_y_cm[actor]
    ahead_cm = scale(dx * sine(packet.heading) + dy * cosine(packet.heading), 1, UNIT)
    turned = cosine(packet.heading - tracks.named_heading[actor]) < UNIT // 2
    return 0 if turned else clamp(ahead_cm, 0, _travel_cm(state, actor))


@kernel
def _search_if_held_back(state: State, actor: int) -> bool:
    """Give a track that walls have held back for a while the thorough search that a claim gets."""
    tracks = state.tracks
    held = tracks.held_back_sub[actor] >= tuning.OFF_COURSE_CM * SUB and not is_crowded(state)
    if not held or tracks.search_debt_nodes[actor] > tuning.SEARCH_NODES_BURST // 4:
        return False
    guess_x, guess_y = guess_position(state, actor)
    found, x_cm, y_cm = free_spot(state, actor, guess_x, guess_y, tuning.GUESS_NUDGE_CM)
    return found and not track_sees(state, actor, x_cm, y_cm) and go_round(state, actor, x_cm, y_cm)


@kernel
def _extend_detour(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """If the track is still on a way round, keep it to that, and add the way on to the guess."""
    if waypoints_ahead(state, actor) == 0 or not pay_for_obstacle(state, actor):
        return False
    drop_barred_waypoints(state, actor)
    x_cm, y_cm = _nudged(state, actor, x_cm, y_cm)
    aim_search(state, x_cm, y_cm, _stride_cm_max(state, actor))
    ahead, cell_cm = waypoints_ahead(state, actor), terrain_for(state, actor).cell_cm
    reached = search_from(state, actor, ahead, cell_cm, tuning.HINT_NODES_MAX)
    if not (reached or lead_back(state, actor, ahead)):  # else it leads as close as was found
        return False
    trail_along_path(state, actor)
    return True


@kernel
def follow_hint(state: State, actor: int) -> int:
    """Walk the track toward where the packet's destination suggests the client is."""
    tracks, packet = state.tracks, state.packet
    if _search_if_held_back(state, actor):
        set_held_back(state, actor, 0)
        return Verdict.ACCEPTED
    distance_cm = from_track_sub(state, actor, packet.x_cm, packet.y_cm) // SUB
    reach_cm = DESTINATION_CM_MAX + tolerated_sub(state, actor) // SUB
    if distance_cm > reach_cm:
        reason = Verdict.BLOCKED if tracks.held_back_sub[actor] > 0 else Verdict.TOO_FAST
        return refusal(state, reason, distance_cm, reach_cm)
    held_sub_max = DESTINATION_CM_MAX * SUB + base_sub(state, actor) // 2
    if tracks.held_back_sub[actor] > held_sub_max:
        held_cm = (tracks.held_back_sub[actor] + SUB - 1) // SUB
        return refusal(state, Verdict.BLOCKED, held_cm, held_sub_max // SUB)

    from_x, from_y = tracks.x_cm[actor], tracks.y_cm[actor]
    guess_x, guess_y = guess_position(state, actor)
    near_x, near_y = _within_stride(state, actor, guess_x, guess_y)
    if not _extend_detour(state, actor, near_x, near_y) and _walk_toward(
        state, actor, near_x, near_y
    ):
        short_cm = length(near_x - tracks.x_cm[actor], near_y - tracks.y_cm[actor])
        moved_cm = from_track_sub(state, actor, from_x, from_y) // SUB
        held_sub = tracks.held_back_sub[actor] + _run_on_cm(state, actor) * SUB
        set_held_back(state, actor, held_sub if _held_back(state, actor, short_cm, moved_cm) else 0)
    set_trail(state, actor, from_track_sub(state, actor, guess_x, guess_y))
    return Verdict.ACCEPTED
