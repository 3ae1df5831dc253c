"""Doors and stones: discs that nobody may enter, and that anybody inside may leave.

The ``Solids`` table is the state. The index over it is scratch space, rebuilt in order of id
whenever the table changes, so a restored world gives the same answers. A new solid does not
block a client until every packet sent before the client knew of it must have arrived.
"""

import numpy as np

from ...kernel import I64, kernel
from ...kernel.intmath import UNIT, clamp, isqrt, length, scale
from ..codes import Kind
from ..state import SolidIndex, State, position_cm
from ..status.gates import Gate
from ..tables import close_row, has_row, open_row
from ..validator.clock import window_ms
from ..validator.tables import EXEMPTIONS_MAX

SOLIDS_MAX = 8_192
"""The spawn of a further door or stone with a radius is refused."""
SOLID_RADIUS_CM_MAX = 2_000

_BUCKET_CM = 3_200
_BUCKETS = 64  # a side; the map is wrapped onto them, so far places share a bucket
_DIRECTION_CM_MAX = 1 << 19  # keeps the products in _disc_hit within 64 bits
_OVERLAPS_MAX = 8  # further solids over one point are overlooked when a free spot is sought
_DEAD = 1 << Gate.DEAD


def make_solid_index() -> SolidIndex:
    return SolidIndex(
        first=np.zeros(_BUCKETS * _BUCKETS, np.int32),
        actor=np.zeros(SOLIDS_MAX + 1, np.int32),
        next=np.zeros(SOLIDS_MAX + 1, np.int32),
    )


@kernel
def is_solid(kind: int, radius_cm: int) -> bool:
    return radius_cm > 0 and (kind == Kind.STONE or kind == Kind.DOOR)


@kernel
def _bucket(column: int, row: int) -> int:
    return row % _BUCKETS * _BUCKETS + column % _BUCKETS


@kernel
def index_solids(state: State) -> None:
    """Chain the solids of each bucket. Entries count from 1, so that 0 ends a chain."""
    solids, index = state.solids, state.solid_index
    for bucket in range(len(index.first)):
        index.first[bucket] = 0
    index.size, index.radius_cm_max, index.stale = 0, 0, 0
    for actor in range(solids.rows.top):
        if solids.rows.live[actor] != 0 and index.size < SOLIDS_MAX:
            index.size += 1
            bucket = _bucket(solids.x_cm[actor] // _BUCKET_CM, solids.y_cm[actor] // _BUCKET_CM)
            index.actor[index.size], index.next[index.size] = actor, index.first[bucket]
            index.first[bucket] = index.size
            index.radius_cm_max = max(index.radius_cm_max, solids.radius_cm[actor])


@kernel
def room_for_solid(state: State) -> bool:
    return state.solid_index.size + state.solid_index.added < SOLIDS_MAX


@kernel
def add_solid(state: State, actor: int) -> None:
    """Make an actor a solid. It blocks once the tick's commands have been carried out."""
    open_row(state.solids.rows, actor)
    state.solid_index.added += 1


@kernel
def remove_solid(state: State, actor: int) -> None:
    if has_row(state.solids.rows, actor):
        close_row(state.solids.rows, actor)
        state.solid_index.stale = 1


@kernel
def settle_solids(state: State) -> None:
    """Follow each solid's actor. One that has moved or come back to life has appeared anew."""
    solids, index = state.solids, state.solid_index
    if index.stale != 0 or index.added != 0:
        index.added = 0
        index_solids(state)
    for entry in range(1, index.size + 1):
        actor = index.actor[entry]
        x_cm, y_cm = position_cm(state, actor)
        alive = state.actors.gates[actor] & _DEAD == 0
        radius_cm = state.actors.radius_cm[actor] if alive else 0
        before = solids.x_cm[actor], solids.y_cm[actor], solids.radius_cm[actor]
        if (x_cm, y_cm, radius_cm) != before:
            solids.x_cm[actor], solids.y_cm[actor], solids.radius_cm[actor] = x_cm, y_cm, radius_cm
            solids.since_ms[actor], index.stale = state.totals.now_ms, 1
    if index.stale != 0:
        index_solids(state)


@kernel
def must_be_known(state: State, solid: int, time_ms: int) -> bool:
    """Whether a packet that is judged at some time was sent after its client knew of a solid."""
    # A packet is judged up to a tick after it arrives.
    unaware_ms = state.limits.ack_deadline_ms + window_ms(state) + 1000 // state.limits.tick_hz
    return bool(time_ms > state.solids.since_ms[solid] + unaware_ms)


@kernel
def is_exempt(state: State, solid: int, actor: int) -> bool:
    for at in range(actor * EXEMPTIONS_MAX, (actor + 1) * EXEMPTIONS_MAX):
        if state.exemptions.solid[at] == solid:
            return True
    return False


@kernel
def _blocks(state: State, solid: int, actor: int) -> bool:
    if is_solid(state.actors.kind[actor], 1):
        return False  # so that the leaves of a gate can overlap
    if not has_row(state.tracks.rows, actor):
        return True
    return must_be_known(state, solid, state.totals.now_ms) and not is_exempt(state, solid, actor)


@kernel
def _disc_hit(x: int, y: int, radius: int, dx: int, dy: int) -> int:
    """How much of a way from the origin is clear of a disc. From inside it, all is clear."""
    squared = radius * radius
    if x * x + y * y < squared or x * dx + y * dy <= 0:
        return UNIT
    ends_inside = (x - dx) * (x - dx) + (y - dy) * (y - dy) < squared
    if not ends_inside and x * dx + y * dy >= dx * dx + dy * dy:
        return UNIT
    shrink = max(abs(dx), abs(dy)) // _DIRECTION_CM_MAX + 1
    dx, dy = scale(dx, 1, shrink), scale(dy, 1, shrink)
    way_squared, aside = dx * dx + dy * dy, min(abs(x * dy - y * dx), 1 << 31)
    chord_squared = squared * way_squared - aside * aside
    if chord_squared <= 0 and not ends_inside:
        return UNIT
    entry = x * dx + y * dy - isqrt(max(chord_squared, 0)) - 1
    return clamp(entry * UNIT // (way_squared * shrink), 0, UNIT - 1)


@kernel
def _bucket_span(index: SolidIndex, start_cm: int, end_cm: int) -> tuple[int, int]:
    """Along one axis, the buckets whose solids can reach an interval."""
    first = (min(start_cm, end_cm) - index.radius_cm_max) // _BUCKET_CM
    last = (max(start_cm, end_cm) + index.radius_cm_max) // _BUCKET_CM
    return first, min(last + 1, first + _BUCKETS)


@kernel
def first_solid(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int]:
    """The fraction of a way that is clear of solids, and the one that ends it, if any does."""
    solids, index = state.solids, state.solid_index
    best, found = UNIT, 0
    left, right = _bucket_span(index, x0, x1)
    top, bottom = _bucket_span(index, y0, y1)
    for row in range(top, bottom):
        for column in range(left, right):
            entry = index.first[_bucket(column, row)]
            while entry != 0:
                solid, entry = index.actor[entry], index.next[entry]
                x, y = solids.x_cm[solid] - x0, solids.y_cm[solid] - y0
                fraction = _disc_hit(x, y, solids.radius_cm[solid], x1 - x0, y1 - y0)
                if fraction < best and _blocks(state, solid, actor):
                    best, found = fraction, solid
    return best, found


@kernel
def list_solids(state: State, x_cm: int, y_cm: int, within_cm: int, discs: I64) -> int:
    """Fill ``discs`` with the x, y and radius of as many nearby solids as fit, and count them."""
    solids, index, at = state.solids, state.solid_index, 0
    left, right = _bucket_span(index, x_cm - within_cm, x_cm + within_cm)
    top, bottom = _bucket_span(index, y_cm - within_cm, y_cm + within_cm)
    for row in range(top, bottom):
        for column in range(left, right):
            entry = index.first[_bucket(column, row)]
            while entry != 0 and at < len(discs):
                solid, entry = index.actor[entry], index.next[entry]
                x, y, radius = solids.x_cm[solid], solids.y_cm[solid], solids.radius_cm[solid]
                if radius > 0 and max(abs(x - x_cm), abs(y - y_cm)) <= radius + within_cm:
                    discs[at], discs[at + 1], discs[at + 2] = x, y, radius
                    at += 3
    return at // 3


@kernel
def solid_normal(state: State, solid: int, x: int, y: int) -> tuple[int, int]:
    """The unit vector from a solid's centre toward a point."""
    dx, dy = x - state.solids.x_cm[solid], y - state.solids.y_cm[solid]
    fine_length = max(length(dx << 6, dy << 6), 1)
    return scale(dx << 6, UNIT, fine_length), scale(dy << 6, UNIT, fine_length)


@kernel
def covers(state: State, solid: int, x: int, y: int, margin_cm: int) -> bool:
    solids = state.solids
    if not has_row(solids.rows, solid):
        return False  # an exemption can outlast its solid, and a restore may drop that row
    dx, dy, radius_cm = x - solids.x_cm[solid], y - solids.y_cm[solid], solids.radius_cm[solid]
    return bool(radius_cm > 0 and dx * dx + dy * dy < (radius_cm + margin_cm) ** 2)


@kernel
def next_covering(state: State, after: int, x: int, y: int, margin_cm: int) -> int:
    """The solid of lowest id above ``after`` that comes within a margin of a point, or 0."""
    index, found = state.solid_index, 0
    left, right = _bucket_span(index, x - margin_cm, x + margin_cm)
    top, bottom = _bucket_span(index, y - margin_cm, y + margin_cm)
    for row in range(top, bottom):
        for column in range(left, right):
            entry = index.first[_bucket(column, row)]
            while entry != 0:
                solid, entry = index.actor[entry], index.next[entry]
                sooner = solid > after and (found == 0 or solid < found)
                if sooner and covers(state, solid, x, y, margin_cm):
                    found = solid
    return found


@kernel
def solid_at(state: State, actor: int, x: int, y: int) -> int:
    """A solid that keeps an actor off a point, or 0. One that the actor is inside does not."""
    own_x, own_y = position_cm(state, actor)
    if has_row(state.tracks.rows, actor):
        own_x, own_y = state.tracks.x_cm[actor], state.tracks.y_cm[actor]
    solid = 0
    for _ in range(_OVERLAPS_MAX):
        solid = next_covering(state, solid, x, y, 0)
        if solid == 0:
            break
        if _blocks(state, solid, actor) and not covers(state, solid, own_x, own_y, 0):
            return solid
    return 0
