"""Who sees whom, and the frame that each client is due, in compiled code.

A refresh compares a viewer's known set with a grid of all actors, and is exact. Between refreshes
a viewer is told only of changes to actors that it knows. Nothing here is simulation state.
"""

from typing import ClassVar

from ...kernel import I32, I64, U8, U16, Struct, kernel, unchecked_kernel
from ...kernel.prefetch import prefetch
from ...protocol.native.view_records import Record
from ...protocol.native.view_writing import (
    ENTER_BYTES_MAX,
    MOVE_BYTES,
    NEWS_BYTES_MAX,
    ONWARD_BITS,
    ONWARD_BYTES,
    VIEW_BYTES_MAX,
    VIEW_HEAD_BYTES,
    put_bytes,
    put_enter,
    put_head,
    put_long_motion,
    put_status,
    put_view_head,
    short_record,
)
from ...sim.collision.solids import is_solid
from ...sim.state import State, position_cm, to_cm
from ...sim.tables import Table

VIEW_MAX = 1_024
"""Actors that one client knows at once. At the limit, newcomers wait until others leave."""
CROWD_MAX = VIEW_MAX - 16
"""The rest is kept for doors and stones, which a client must know of to walk round them."""
ENTERS_MAX = 64
"""Newcomers in one frame. The rest come in the following ticks."""
FRAME_BYTES_MAX = VIEW_HEAD_BYTES + VIEW_BYTES_MAX + 8
assert VIEW_MAX * NEWS_BYTES_MAX + ENTERS_MAX * ENTER_BYTES_MAX <= VIEW_BYTES_MAX
_IDS_PER_CACHE_LINE = 16


class Sights(Table):
    """What is kept for each actor id."""

    WIDTHS: ClassVar[dict[str, int]] = {"record": 2}

    news_tick: I64
    """The latest tick on which anything about it changed, its removal included."""
    status_tick: I64
    fight_tick: I64
    fight: U16
    block: I64
    """The upper bits of its position, which short records leave out."""
    goal: I64
    goal_tick: I64
    """The latest tick on which its destination changed."""
    record: I64
    record_bytes: U8
    record_tick: I64
    mark: I64

    # For an actor whose client is a viewer:
    slot: I32
    """Where its known set is kept, counting from 1; 0 if it has no client."""
    known_count: I32
    told_tick: I64
    refresh_due: U8
    near_news_tick: I64
    line: I32
    """The socket that its frames may be written to in compiled code; 0 if there is none."""

    # The grid: all actors, in order of cell.
    sorted_id: I32
    sorted_x: I32
    sorted_y: I32


class Scene(Struct):
    sights: Sights
    view_cm: int
    cell_cm: int
    columns: int
    rows: int
    cell_start: I32
    top: int = 0
    mark: int = 0
    refresh_every: int = 1
    send_every: int = 1
    near_cm: int = 0
    looked_at: int = 0
    """Candidates examined by this tick's refreshes."""
    known: I32
    inside: I32
    newsworthy: I32
    out: U8
    receivers: I32
    receiver_lines: I32
    frame_ends: I32
    frames: int = 0


@unchecked_kernel
def _cell_of(scene: Scene, x_cm: int, y_cm: int) -> int:
    return y_cm // scene.cell_cm * scene.columns + x_cm // scene.cell_cm


@unchecked_kernel
def _note_goal(state: State, sights: Sights, actor: int) -> None:
    actors = state.actors
    goal = (actors.goal_x_cm[actor] << 32) + 2 * actors.goal_y_cm[actor] + actors.has_goal[actor]
    if goal != sights.goal[actor]:
        sights.goal[actor], sights.goal_tick[actor] = goal, state.totals.tick


@unchecked_kernel
def _note_news(state: State, sights: Sights, actor: int) -> None:
    marks, tick = state.marks, state.totals.tick
    x, y = position_cm(state, actor)
    block = x >> 16 | y >> 16 << 16 | to_cm(state.actors.z_sub[actor]) >> 16 << 32
    restated = marks.status_tick[actor] == tick or marks.looks_tick[actor] == tick
    if restated or block != sights.block[actor]:
        sights.block[actor], sights.status_tick[actor], sights.news_tick[actor] = block, tick, tick
        if restated and sights.slot[actor] != 0:
            sights.refresh_due[actor] = 1  # it may have been teleported
    elif marks.motion_tick[actor] == tick or sights.fight_tick[actor] == tick:
        sights.news_tick[actor] = tick


@kernel
def _survey(state: State, scene: Scene) -> None:
    """Note each actor's news, and sort all actors into the grid by counting."""
    sights, starts, live = scene.sights, scene.cell_start, state.actors.rows.live
    for cell in range(len(starts)):
        starts[cell] = 0
    top = state.actors.rows.top
    for actor in range(max(top, scene.top)):
        if live[actor] != 0:
            _note_goal(state, sights, actor)
            _note_news(state, sights, actor)
            x, y = position_cm(state, actor)
            starts[_cell_of(scene, x, y) + 2] += 1
        elif sights.rows.live[actor] != 0:
            sights.news_tick[actor] = sights.status_tick[actor] = state.totals.tick
        sights.rows.live[actor] = live[actor]
    scene.top, scene.looked_at = top, 0
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    for actor in range(top):
        if live[actor] != 0:
            x, y = position_cm(state, actor)
            at = starts[_cell_of(scene, x, y) + 1]
            starts[_cell_of(scene, x, y) + 1] = at + 1
            sights.sorted_id[at], sights.sorted_x[at], sights.sorted_y[at] = actor, x, y


@unchecked_kernel
def _gather_inside(scene: Scene, x: int, y: int, view: int) -> int:
    """List the actors within ``view`` cm of a point in ``scene.inside``; return their number."""
    sights, inside = scene.sights, scene.inside
    first_column = max(0, x - view) // scene.cell_cm
    end_column = min(scene.columns, (x + view) // scene.cell_cm + 1)
    end_row = min(scene.rows, (y + view) // scene.cell_cm + 1)
    count = 0
    for row in range(max(0, y - view) // scene.cell_cm, end_row):
        start = scene.cell_start[row * scene.columns + first_column]
        end = scene.cell_start[row * scene.columns + end_column]
        scene.looked_at += end - start
        for at in range(start, end):
            dx, dy = sights.sorted_x[at] - x, sights.sorted_y[at] - y
            inside[count] = sights.sorted_id[at]
            count += dx * dx + dy * dy <= view * view
    return count


@unchecked_kernel
def _mark_near_news(state: State, scene: Scene) -> None:
    """Find the viewers that have news from close by, which does not wait for their turn."""
    sights, tick = scene.sights, state.totals.tick
    for actor in range(state.actors.rows.top):
        if sights.news_tick[actor] == tick and state.actors.rows.live[actor] != 0:
            x, y = position_cm(state, actor)
            for index in range(_gather_inside(scene, x, y, scene.near_cm)):
                if scene.inside[index] != actor:
                    sights.near_news_tick[scene.inside[index]] = tick
    scene.looked_at = 0


@unchecked_kernel
def _put_motion(state: State, scene: Scene, actor: int, told_tick: int, at: int) -> int:
    """A short record, which is packed once a tick however many are sent it."""
    sights = scene.sights
    if sights.record_tick[actor] != state.totals.tick:
        sights.record_tick[actor] = state.totals.tick
        first, rest, size = short_record(state, actor)
        sights.record[2 * actor], sights.record[2 * actor + 1] = first, rest
        sights.record_bytes[actor] = size
    first, rest = sights.record[2 * actor], sights.record[2 * actor + 1]
    size = sights.record_bytes[actor]
    if size == 0:
        return put_long_motion(state, actor, scene.out, at)
    onward = (size == MOVE_BYTES) & (sights.goal_tick[actor] <= told_tick)  # too random for an if
    first, size = first | ONWARD_BITS * onward, size - (MOVE_BYTES - ONWARD_BYTES) * onward
    put_bytes(scene.out, at, first, 8)  # whole words are quickest; the excess is overwritten
    put_bytes(scene.out, at + 7, rest, 8)
    return int(at + size)


@unchecked_kernel
def _put_news(state: State, scene: Scene, actor: int, told_tick: int, at: int) -> int:
    sights = scene.sights
    if sights.status_tick[actor] > told_tick:
        at = put_status(state, actor, Record.STATUS, scene.out, at)
    else:
        at = _put_motion(state, scene, actor, told_tick, at)
    if sights.fight_tick[actor] > told_tick:
        at = put_bytes(
            scene.out, put_head(scene.out, at, Record.FIGHT, actor), sights.fight[actor], 2
        )
    return at


@unchecked_kernel
def _is_gone(state: State, scene: Scene, viewer: int, actor: int, told_tick: int) -> bool:
    """Whether a known actor whose status has changed was removed, replaced or sent far away."""
    if state.actors.rows.live[actor] == 0:
        return True
    if state.marks.looks_tick[actor] > told_tick:
        scene.sights.refresh_due[viewer] = 1
        return True
    (x, y), (other_x, other_y) = position_cm(state, viewer), position_cm(state, actor)
    dx, dy = other_x - x, other_y - y
    return dx * dx + dy * dy > scene.view_cm * scene.view_cm


@unchecked_kernel
def _find_news(scene: Scene, viewer: int) -> int:
    """List in ``scene.newsworthy`` where the known actors with news stand; return their number."""
    sights, count = scene.sights, 0
    first, told_tick = (sights.slot[viewer] - 1) * VIEW_MAX, sights.told_tick[viewer]
    for index in range(first, first + sights.known_count[viewer]):
        scene.newsworthy[count] = index
        count += sights.news_tick[scene.known[index]] > told_tick
    return count


@unchecked_kernel
def _tell_known(state: State, scene: Scene, viewer: int, at: int) -> int:
    """Write the news of the actors that a viewer knows."""
    sights, known = scene.sights, scene.known
    first, told_tick = (sights.slot[viewer] - 1) * VIEW_MAX, sights.told_tick[viewer]
    for news in range(_find_news(scene, viewer) - 1, -1, -1):  # backward, as the last fills a gap
        actor = known[scene.newsworthy[news]]
        restated = sights.status_tick[actor] > told_tick
        if restated and _is_gone(state, scene, viewer, actor, told_tick):
            at = put_head(scene.out, at, Record.LEAVE, actor)
            sights.known_count[viewer] -= 1
            known[scene.newsworthy[news]] = known[first + sights.known_count[viewer]]
        else:
            at = _put_news(state, scene, actor, told_tick, at)
    return at


@unchecked_kernel
def _drop_outside(scene: Scene, viewer: int, inside: int, at: int) -> int:
    """Forget the known actors that are not among those just gathered."""
    sights, known = scene.sights, scene.known
    mark = scene.mark = scene.mark + 1
    for index in range(inside):
        sights.mark[scene.inside[index]] = mark
    first = (sights.slot[viewer] - 1) * VIEW_MAX
    kept = first
    for index in range(first, first + sights.known_count[viewer]):
        actor = known[index]
        if sights.mark[actor] == mark:
            known[kept] = actor
            kept += 1
        else:
            at = put_head(scene.out, at, Record.LEAVE, actor)
    sights.known_count[viewer] = kept - first
    return at


@unchecked_kernel
def _introduce(state: State, scene: Scene, viewer: int, inside: int, at: int) -> int:
    """Write an ENTER for each gathered actor that the viewer does not know."""
    sights, known = scene.sights, scene.known
    first, count = (sights.slot[viewer] - 1) * VIEW_MAX, sights.known_count[viewer]
    sights.refresh_due[viewer] = 0
    if count >= min(inside - 1, VIEW_MAX):
        return at
    mark = scene.mark = scene.mark + 1
    sights.mark[viewer] = mark
    for index in range(first, first + count):
        sights.mark[known[index]] = mark
    most, actors = min(count + ENTERS_MAX, VIEW_MAX), state.actors
    for index in range(inside):
        actor = scene.inside[index]
        if sights.mark[actor] == mark:
            continue
        if count == most:
            sights.refresh_due[viewer] = count < VIEW_MAX
            break
        if count < CROWD_MAX or is_solid(actors.kind[actor], actors.radius_cm[actor]):
            at = put_enter(state, actor, scene.out, at)
            known[first + count] = actor
            count += 1
    sights.known_count[viewer] = count
    return at


@unchecked_kernel
def _write_frame(state: State, scene: Scene, viewer: int, start: int) -> int:
    """Write a viewer's frame, if it has any news, and return where the next may start."""
    sights, tick = scene.sights, state.totals.tick
    at = start + VIEW_HEAD_BYTES
    scheduled = (tick + viewer) % (scene.send_every * scene.refresh_every) == 0
    if sights.refresh_due[viewer] != 0 or scheduled:
        x, y = position_cm(state, viewer)
        inside = _gather_inside(scene, x, y, scene.view_cm)
        at = _drop_outside(scene, viewer, inside, at)
        at = _tell_known(state, scene, viewer, at)
        at = _introduce(state, scene, viewer, inside, at)
    else:
        at = _tell_known(state, scene, viewer, at)
    sights.told_tick[viewer] = tick
    if at == start + VIEW_HEAD_BYTES:
        return start
    put_view_head(scene.out, start, at, state.totals.now_ms)
    return at


@unchecked_kernel
def _prefetch_known(scene: Scene, viewer: int) -> None:
    """Each known set lies in a page of its own, which the sockets have pushed out of the cache."""
    first = (scene.sights.slot[viewer] - 1) * VIEW_MAX
    for index in range(0, scene.sights.known_count[viewer], _IDS_PER_CACHE_LINE):
        prefetch(scene.known, first + index)


@kernel
def write_frames(state: State, scene: Scene, first_viewer: int) -> int:
    """Fill ``scene.out`` with frames. Returns the viewer to go on from, or 0 when all are done.

    Call it with 0 once after every tick.
    """
    if first_viewer == 0:
        _survey(state, scene)
        if scene.send_every > 1 and scene.near_cm > 0:
            _mark_near_news(state, scene)
    sights, live, tick = scene.sights, state.actors.rows.live, state.totals.tick
    scene.frames, at = 0, 0
    for viewer in range(first_viewer, state.actors.rows.top):
        if sights.slot[viewer] == 0 or live[viewer] == 0:
            continue
        if (tick + viewer) % scene.send_every != 0 and sights.near_news_tick[viewer] != tick:
            continue
        if at + FRAME_BYTES_MAX > len(scene.out) or scene.frames == len(scene.receivers):
            return viewer
        if viewer + scene.send_every < state.actors.rows.top:
            _prefetch_known(scene, viewer + scene.send_every)
        end = _write_frame(state, scene, viewer, at)
        if end > at:
            scene.receivers[scene.frames], scene.frame_ends[scene.frames] = viewer, end
            scene.receiver_lines[scene.frames] = sights.line[viewer]
            scene.frames, at = scene.frames + 1, end
    return 0
