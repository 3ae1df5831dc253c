"""Who sees whom, and the updates that each viewer is due, in compiled code.

A refresh compares the actors that a viewer knows with a grid of all actors, and is exact. Between
refreshes a viewer is told only of changes to actors that it knows, so any change in whom it may see
brings on a refresh at once. A function that takes ``at`` adds updates to the batch from that index
on, and returns the next index.
"""

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.intrinsics import prefetch
from ...sim.collision.solids import is_solid
from ...sim.nearby import Grid, find_in_circle
from ...sim.state import State, position_cm
from ...sim.tables import Table
from .changes import Changes, is_restated
from .sight import Allowed, keep_allowed, may_see
from .updates import ENTERS_MAX, VIEW_MAX, Update, Updates

CROWD_MAX = VIEW_MAX - 16
"""The rest is kept for doors and stones, which a client must know of to walk round them."""
_VIEWER_UPDATES_MAX = 2 * VIEW_MAX + ENTERS_MAX
_IDS_PER_CACHE_LINE = 16


class Viewers(Table):
    """By actor id."""

    audience: U8
    """Viewers with the same number are batched together. 0 if the actor is not a viewer."""
    known_start: I32
    known_count: I32
    """The part of ``Scene.known`` that lists the actors it knows."""
    told_tick: I64
    refresh_due: U8
    is_owed: U8
    """Its encoder has more to tell it, so it is in a batch even when it has no updates."""
    near_change_tick: I64
    mark: I64
    """Scratch space for any actor: it is in the set being compared if this is ``Scene.mark``."""


class Scene(Struct):
    grid: Grid
    allowed: Allowed
    changes: Changes
    viewers: Viewers
    updates: Updates
    known: I32
    changed: I32
    """Scratch space: indexes into ``known``."""
    mark: int = 0
    visible: int = 0
    """During a refresh: how many of ``grid.found`` the viewer is to know, itself included."""
    view_cm: int
    leave_cm: int
    """An actor enters a view within ``view_cm``, and stays until it is beyond this."""
    refresh_every: int = 1
    send_every: int = 1


@kernel
def mark_near_changes(state: State, scene: Scene, near_cm: int) -> None:
    """Find the viewers near an actor that has changed. They do not wait for their turn."""
    grid, tick = scene.grid, state.totals.tick
    for actor in range(state.actors.rows.top):
        if scene.changes.any_tick[actor] == tick and state.actors.rows.live[actor] != 0:
            x, y = position_cm(state, actor)
            for index in range(find_in_circle(grid, x, y, near_cm)):
                if grid.found[index] != actor:
                    scene.viewers.near_change_tick[grid.found[index]] = tick
    grid.examined = 0  # only refreshes count


@kernel
def _knows_changed(scene: Scene, viewer: int) -> bool:
    first = scene.viewers.known_start[viewer]
    for index in range(first, first + scene.viewers.known_count[viewer]):
        if scene.allowed.changed[scene.known[index]] != 0:
            return True
    return False


@kernel
def _refresh_now(state: State, scene: Scene, viewer: int) -> None:
    scene.viewers.refresh_due[viewer] = 1
    scene.viewers.near_change_tick[viewer] = state.totals.tick


@kernel
def mark_sight_changes(state: State, scene: Scene) -> None:
    """Find the viewers who may have lost or gained an actor. They do not wait for their turn."""
    grid, allowed = scene.grid, scene.allowed
    for actor in range(state.actors.rows.top):
        if allowed.changed[actor] != 0 and state.actors.rows.live[actor] != 0:
            x, y = position_cm(state, actor)
            for index in range(find_in_circle(grid, x, y, scene.view_cm)):
                _refresh_now(state, scene, grid.found[index])
        elif scene.viewers.audience[actor] != 0 and _knows_changed(scene, actor):
            _refresh_now(state, scene, actor)
    for actor in range(len(allowed.changed)):
        allowed.changed[actor] = 0
    allowed.has_changes = grid.examined = 0


@unchecked_kernel
def _is_far(state: State, scene: Scene, viewer: int, actor: int) -> bool:
    (x, y), (other_x, other_y) = position_cm(state, viewer), position_cm(state, actor)
    dx, dy = other_x - x, other_y - y
    return dx * dx + dy * dy > scene.leave_cm * scene.leave_cm


@unchecked_kernel
def _add(updates: Updates, at: int, kind: int, actor: int) -> int:
    updates.kind[at], updates.actor[at] = kind, actor
    return at + 1


@unchecked_kernel
def _add_changes(scene: Scene, actor: int, told_tick: int, at: int) -> int:
    changes, updates = scene.changes, scene.updates
    if changes.status_tick[actor] > told_tick:
        at = _add(updates, at, Update.STATUS, actor)
    else:
        knows_goal = changes.goal_tick[actor] <= told_tick  # too random for a branch
        at = _add(updates, at, Update.MOTION.value + knows_goal, actor)
    if changes.fight_tick[actor] > told_tick:
        updates.detail[at] = changes.fight[actor]
        at = _add(updates, at, Update.FIGHT, actor)
    return at


@unchecked_kernel
def _is_gone(state: State, scene: Scene, viewer: int, actor: int, told_tick: int) -> bool:
    """Whether a known actor whose status has changed was removed, replaced or sent far away."""
    if state.actors.rows.live[actor] == 0:
        return True
    if state.marks.looks_tick[actor] > told_tick:
        scene.viewers.refresh_due[viewer] = 1
        return True
    return _is_far(state, scene, viewer, actor)


@unchecked_kernel
def _find_changed(scene: Scene, viewer: int) -> int:
    """List in ``scene.changed`` the known actors that have changed. Returns their number."""
    viewers, count = scene.viewers, 0
    first, told_tick = viewers.known_start[viewer], viewers.told_tick[viewer]
    for index in range(first, first + viewers.known_count[viewer]):
        scene.changed[count] = index
        count += scene.changes.any_tick[scene.known[index]] > told_tick
    return count


@unchecked_kernel
def _update_known(state: State, scene: Scene, viewer: int, at: int) -> int:
    viewers, known = scene.viewers, scene.known
    first, told_tick = viewers.known_start[viewer], viewers.told_tick[viewer]
    for index in range(_find_changed(scene, viewer) - 1, -1, -1):  # the last one fills a gap
        actor = known[scene.changed[index]]
        restated = scene.changes.status_tick[actor] > told_tick
        if restated and _is_gone(state, scene, viewer, actor, told_tick):
            at = _add(scene.updates, at, Update.LEAVE, actor)
            viewers.known_count[viewer] -= 1
            known[scene.changed[index]] = known[first + viewers.known_count[viewer]]
        else:
            at = _add_changes(scene, actor, told_tick, at)
    return at


@unchecked_kernel
def _lingers(state: State, scene: Scene, viewer: int, actor: int) -> bool:
    """Whether a known actor that a refresh did not find is in the margin of the view."""
    if state.actors.rows.live[actor] == 0 or _is_far(state, scene, viewer, actor):
        return False
    return may_see(state, scene.allowed, viewer, actor)


@unchecked_kernel
def _drop_unseen(state: State, scene: Scene, viewer: int, at: int) -> int:
    """Forget the known actors that are not visible. Any in the margin are added to the visible."""
    viewers, known, found = scene.viewers, scene.known, scene.grid.found
    mark = scene.mark = scene.mark + 1
    for index in range(scene.visible):
        viewers.mark[found[index]] = mark
    first = kept = viewers.known_start[viewer]
    for index in range(first, first + viewers.known_count[viewer]):
        actor = known[index]
        if viewers.mark[actor] != mark:
            if not _lingers(state, scene, viewer, actor):
                at = _add(scene.updates, at, Update.LEAVE, actor)
                continue
            found[scene.visible] = actor
            scene.visible += 1
        known[kept] = actor
        kept += 1
    viewers.known_count[viewer] = kept - first
    return at


@unchecked_kernel
def _introduce(state: State, scene: Scene, viewer: int, visible: int, at: int) -> int:
    """Add an ENTER for each of the visible actors that the viewer does not know."""
    viewers, known = scene.viewers, scene.known
    first, count = viewers.known_start[viewer], viewers.known_count[viewer]
    viewers.refresh_due[viewer] = 0
    if count >= min(visible - 1, VIEW_MAX):
        return at
    mark = scene.mark = scene.mark + 1
    viewers.mark[viewer] = mark
    for index in range(first, first + count):
        viewers.mark[known[index]] = mark
    most, actors = min(count + ENTERS_MAX, VIEW_MAX), state.actors
    for index in range(visible):
        actor = scene.grid.found[index]
        if viewers.mark[actor] == mark:
            continue
        if count == most:
            viewers.refresh_due[viewer] = count < VIEW_MAX
            break
        if count < CROWD_MAX or is_solid(actors.kind[actor], actors.radius_cm[actor]):
            at = _add(scene.updates, at, Update.ENTER, actor)
            known[first + count] = actor
            count += 1
    viewers.known_count[viewer] = count
    return at


@unchecked_kernel
def _update_viewer(state: State, scene: Scene, viewer: int, at: int) -> int:
    viewers, tick = scene.viewers, state.totals.tick
    scheduled = (tick + viewer) % (scene.send_every * scene.refresh_every) == 0
    if viewers.refresh_due[viewer] != 0 or scheduled:
        x, y = position_cm(state, viewer)
        near = find_in_circle(scene.grid, x, y, scene.view_cm)
        scene.visible = keep_allowed(state, scene.allowed, viewer, scene.grid.found, near)
        at = _drop_unseen(state, scene, viewer, at)
        at = _update_known(state, scene, viewer, at)
        at = _introduce(state, scene, viewer, scene.visible, at)
    else:
        at = _update_known(state, scene, viewer, at)
    viewers.told_tick[viewer] = tick
    return at


@unchecked_kernel
def _prefetch_known(scene: Scene, viewer: int) -> None:
    """Each known set lies in a page of its own, which has left the cache since the last tick."""
    for index in range(0, scene.viewers.known_count[viewer], _IDS_PER_CACHE_LINE):
        prefetch(scene.known, scene.viewers.known_start[viewer] + index)


@kernel
def find_updates(state: State, scene: Scene, audience: int, first_viewer: int) -> int:
    """Fill ``scene.updates``. Returns the viewer to go on from, or 0 when the audience is done."""
    viewers, updates, tick = scene.viewers, scene.updates, state.totals.tick
    updates.viewers, at = 0, 0
    for viewer in range(first_viewer, state.actors.rows.top):
        if viewers.audience[viewer] != audience or state.actors.rows.live[viewer] == 0:
            continue
        if is_restated(state, viewer):  # it may have been teleported
            viewers.refresh_due[viewer] = 1
        if (tick + viewer) % scene.send_every != 0 and viewers.near_change_tick[viewer] != tick:
            continue
        if at + _VIEWER_UPDATES_MAX > len(updates.kind) or updates.viewers == len(updates.viewer):
            return viewer
        if viewer + scene.send_every < state.actors.rows.top:
            _prefetch_known(scene, viewer + scene.send_every)
        end = _update_viewer(state, scene, viewer, at)
        if end > at or viewers.is_owed[viewer] != 0:
            updates.viewer[updates.viewers], updates.end[updates.viewers] = viewer, end
            updates.viewers, at = updates.viewers + 1, end
    return 0
