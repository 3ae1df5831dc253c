"""Area triggers: which actors entered, left or crossed each region in a tick.

They only read the world, and are not part of its state. A game's areas and a node's warps use them.
"""

import enum
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..kernel import I32, I64, U8, Struct, kernel
from ..kernel.compiler import prepare
from ..kernel.intmath import SUB_BITS, clamp, scale
from ..maps.query.blocking import segment_clear
from . import Kind, Tick, Verdict, World
from .codes import COMMAND_WIDTH, COORDINATE_CM_MAX, CommandKind
from .nearby import Grid, find_in_box, fit_grid, is_of_kinds, make_grid, sort_into_cells
from .state import State, position_cm
from .tables import has_row

CROSSING_CM_MAX = 2_000
"""A longer move in one tick is a jump, and crosses no area on its way."""
NOBODY = 0
_CELL_CM_MIN = 512
_CELLS_ACROSS_MAX = 128


class Passage(enum.IntEnum):
    """How an actor met an area in one tick, in the order in which they are reported."""

    EXIT = 0
    THROUGH = 1
    """It was outside both before and after the tick, but its path crossed the area."""
    ENTRY = 2


class Region(NamedTuple):
    """A box in centimetres, edges included; or with a radius, the circle that fills it."""

    left: int
    top: int
    right: int
    bottom: int
    radius: int = 0
    low_z: int = -COORDINATE_CM_MAX
    high_z: int = COORDINATE_CM_MAX
    kinds_mask: int = 1 << Kind.PLAYER
    around: int = NOBODY
    """The actor that x and y are relative to."""

    @classmethod
    def circle(cls, x: int, y: int, radius: int) -> Self:
        return cls(x - radius, y - radius, x + radius, y + radius, radius)


class AreaTable(Struct):
    """A column for each field of ``Region``."""

    left: I64
    top: I64
    right: I64
    bottom: I64
    radius: I64
    low_z: I64
    high_z: I64
    kinds_mask: I64
    around: I64


class Previous(Struct):
    """By actor id: who had the id a tick ago, and where that actor was."""

    serial: I64
    x: I32
    y: I32
    z: I32
    teleported_tick: I64
    mark: I64
    """Scratch space, which tags the earlier members of the area that is being checked."""
    marks_used: int = 0


class Members(Struct):
    """Area ``a`` holds ``actors[starts[a]:starts[a + 1]]``."""

    starts: I64
    actors: I32


class Watch(Struct):
    """One pass over the areas. Counts run past a full buffer, to say how much room is needed."""

    grid: Grid
    previous: Previous
    areas: AreaTable
    before: Members
    now: Members
    member_count: int = 0
    passages: I64
    """Rows of a Passage, an area and an actor."""
    passage_count: int = 0
    margin_cm: int = 0
    """The longest move in this tick. Whoever crossed an area is within this distance of it."""


@kernel
def _remember_positions(state: State, previous: Previous, kinds_mask: int) -> None:
    actors = state.actors
    for actor in range(actors.rows.top):
        if is_of_kinds(state, actor, kinds_mask):
            previous.serial[actor] = actors.serial[actor]
            previous.x[actor], previous.y[actor] = position_cm(state, actor)
            previous.z[actor] = actors.z_sub[actor] >> SUB_BITS


@kernel
def _moved_cm(state: State, previous: Previous, actor: int) -> int:
    """How far an actor moved in this tick, along x or y, whichever is more; 0 for a jump."""
    x, y = position_cm(state, actor)
    moved_cm = max(abs(x - previous.x[actor]), abs(y - previous.y[actor]))
    new = previous.serial[actor] != state.actors.serial[actor]
    jumped = moved_cm > CROSSING_CM_MAX or previous.teleported_tick[actor] == state.totals.tick
    return 0 if new or jumped else moved_cm


@kernel
def _contains(areas: AreaTable, area: int, x: int, y: int) -> bool:
    radius = areas.radius[area]
    if radius == 0:
        across = areas.left[area] <= x <= areas.right[area]
        return bool(across and areas.top[area] <= y <= areas.bottom[area])
    dx, dy = x - areas.left[area] - radius, y - areas.top[area] - radius
    return bool(dx * dx + dy * dy <= radius * radius)


@kernel
def _touches(areas: AreaTable, area: int, x: int, y: int, dx: int, dy: int) -> bool:
    """Whether a segment from a point meets an area, seen from above."""
    left, right = areas.left[area] - x, areas.right[area] - x
    top, bottom = areas.top[area] - y, areas.bottom[area] - y
    if max(dx, 0) < left or min(dx, 0) > right or max(dy, 0) < top or min(dy, 0) > bottom:
        return False
    radius = areas.radius[area]
    if radius == 0:  # unless all four corners lie to one side of its line
        lowest = min(left * dy, right * dy) - max(top * dx, bottom * dx)
        highest = max(left * dy, right * dy) - min(top * dx, bottom * dx)
        return bool(lowest <= 0 <= highest)
    whole = dx * dx + dy * dy
    part = clamp((left + radius) * dx + (top + radius) * dy, 0, whole)
    return _contains(areas, area, x + scale(dx, part, whole), y + scale(dy, part, whole))


@kernel
def _passed_through(
    state: State, previous: Previous, areas: AreaTable, area: int, actor: int
) -> bool:
    """Whether an actor that is outside the area, and was a tick ago, crossed it in between."""
    if areas.around[area] != NOBODY or _moved_cm(state, previous, actor) == 0:
        return False
    x, y = position_cm(state, actor)
    from_x, from_y, from_z = previous.x[actor], previous.y[actor], previous.z[actor]
    z = state.actors.z_sub[actor] >> SUB_BITS
    if max(z, from_z) < areas.low_z[area] or min(z, from_z) > areas.high_z[area]:
        return False
    if not _touches(areas, area, from_x, from_y, x - from_x, y - from_y):
        return False
    # Late packets can take a player round a corner in one tick. The straight line is then wrong.
    return segment_clear(state.terrain, from_x, from_y, x, y)


@kernel
def _report(watch: Watch, passage: int, area: int, actor: int) -> None:
    at = 3 * watch.passage_count
    watch.passage_count += 1
    if at < len(watch.passages):
        watch.passages[at], watch.passages[at + 1], watch.passages[at + 2] = passage, area, actor


@kernel
def _find_members(
    state: State, previous: Previous, watch: Watch, area: int, was_inside: int
) -> None:
    """List an area's members. The mark of each that stays goes up by one."""
    areas, margin, around = watch.areas, watch.margin_cm, watch.areas.around[area]
    if around != NOBODY and not has_row(state.actors.rows, around):
        return  # it has yet to spawn
    origin_x, origin_y = position_cm(state, around) if around != NOBODY else (0, 0)
    left, right = origin_x + areas.left[area] - margin, origin_x + areas.right[area] + margin
    top, bottom = origin_y + areas.top[area] - margin, origin_y + areas.bottom[area] + margin
    for at in range(find_in_box(watch.grid, (left, top, right, bottom))):
        actor = watch.grid.found[at]
        if not is_of_kinds(state, actor, areas.kinds_mask[area]):
            continue
        x, y = position_cm(state, actor)
        at_height = areas.low_z[area] <= state.actors.z_sub[actor] >> SUB_BITS <= areas.high_z[area]
        same = previous.serial[actor] == state.actors.serial[actor]
        stays = same and previous.mark[actor] == was_inside
        if at_height and actor != around and _contains(areas, area, x - origin_x, y - origin_y):
            if watch.member_count < len(watch.now.actors):
                watch.now.actors[watch.member_count] = actor
            watch.member_count += 1
            if stays:
                previous.mark[actor] += 1
            else:
                _report(watch, Passage.ENTRY, area, actor)
        elif not stays and _passed_through(state, previous, areas, area, actor):
            _report(watch, Passage.THROUGH, area, actor)


@kernel
def _watch_areas(state: State, previous: Previous, watch: Watch, kinds_mask: int) -> None:
    """Fill ``watch.now``, and report how it differs from ``watch.before``."""
    before = watch.before
    watch.member_count, watch.passage_count, margin_cm = 0, 0, 0
    for actor in range(state.actors.rows.top):
        if is_of_kinds(state, actor, kinds_mask):
            margin_cm = max(margin_cm, _moved_cm(state, previous, actor))
    watch.margin_cm = margin_cm
    for area in range(len(watch.areas.left)):
        previous.marks_used += 2
        for at in range(before.starts[area], before.starts[area + 1]):
            previous.mark[before.actors[at]] = previous.marks_used
        _find_members(state, previous, watch, area, previous.marks_used)
        watch.now.starts[area + 1] = watch.member_count
        for at in range(before.starts[area], before.starts[area + 1]):
            if previous.mark[before.actors[at]] == previous.marks_used:
                _report(watch, Passage.EXIT, area, before.actors[at])


@kernel
def _pass_over(state: State, watch: Watch, kinds_mask: int, commands: I64, verdicts: U8) -> int:
    """Returns the number of passages; or -1, with nothing remembered, if a buffer is too short."""
    previous, before, now = watch.previous, watch.before, watch.now
    if len(previous.mark) < len(state.actors.rows.live):
        return -1
    for index in range(len(verdicts)):
        at = index * COMMAND_WIDTH
        if commands[at] == CommandKind.TELEPORT and verdicts[index] == Verdict.ACCEPTED:
            previous.teleported_tick[commands[at + 1]] = state.totals.tick
    sort_into_cells(state, watch.grid, kinds_mask)
    _watch_areas(state, previous, watch, kinds_mask)
    if watch.member_count > len(now.actors) or 3 * watch.passage_count > len(watch.passages):
        return -1
    _remember_positions(state, previous, kinds_mask)
    for area in range(len(now.starts)):
        before.starts[area] = now.starts[area]
    for at in range(watch.member_count):
        before.actors[at] = now.actors[at]
    return watch.passage_count


def coarse_grid(state: State) -> Grid:
    """A grid that is cheap to fill in every tick, however large the map."""
    side_cm = max(state.terrain.width_cm, state.terrain.height_cm)
    return make_grid(state, max(_CELL_CM_MIN, side_cm // _CELLS_ACROSS_MAX + 1))


class Triggers:
    """Give it regions with ``watch``, and then call ``passages`` after every tick."""

    def __init__(self, world: World) -> None:
        prepare(_remember_positions, _pass_over)
        self._world = world
        self._grid = coarse_grid(world.state)
        columns = {name: np.zeros(0, dtype) for name, dtype in Previous.column_dtypes().items()}
        self._previous = Previous(**columns)  # type: ignore[arg-type]
        self._kinds = 0

    def track(self, kinds_mask: int) -> None:
        """Remember from this tick on where actors of some kinds are, to see what they cross."""
        if fresh := kinds_mask & ~self._kinds:
            self._kinds |= fresh
            self._grow()
            _remember_positions(self._world.state, self._previous, fresh)

    def pause(self) -> None:
        """Track nobody. Call it instead of ``passages`` while there is no region."""
        self._kinds = 0

    def watch(self, regions: Sequence[Region], members: Sequence[Sequence[int]]) -> None:
        """Replace the regions, with the ids of the actors that count as inside each already."""
        for region in regions:
            self.track(region.kinds_mask)
        columns = np.array(regions, np.int64).T.copy()
        starts = np.cumsum([0, *map(len, members)], dtype=np.int64)
        inside = np.array([actor for each in members for actor in each], np.int32)
        self._watch = Watch(
            grid=self._grid,
            previous=self._previous,
            areas=AreaTable(**dict(zip(Region._fields, columns, strict=True))),
            before=Members(starts=starts, actors=inside),
            now=Members(starts=np.zeros_like(starts), actors=np.zeros_like(inside)),
            passages=np.zeros(0, np.int64),
        )

    def passages(self, tick: Tick) -> list[list[int]]:
        """Rows of a Passage, a region's index and an actor's id, in ascending order."""
        state, watch, commands = self._world.state, self._watch, tick.commands.ravel()
        while (count := _pass_over(state, watch, self._kinds, commands, tick.verdicts)) < 0:
            self._grow()
            self._grow_buffers()
        # Sorted, since the order of members differs after a restore.
        return sorted(watch.passages[: 3 * count].reshape(-1, 3).tolist()) if count else []

    def entries(self, tick: Tick) -> list[list[int]]:
        """Instead of ``passages``: a region's index and an actor's id for each entry alone."""
        return [where for passage, *where in self.passages(tick) if passage == Passage.ENTRY]

    def _grow(self) -> None:
        previous = self._previous
        if (more := len(self._world.state.actors.rows.live) - len(previous.mark)) > 0:
            for name in previous.column_dtypes():
                setattr(previous, name, np.pad(getattr(previous, name), (0, more)))
        fit_grid(self._grid, len(previous.mark))

    def _grow_buffers(self) -> None:
        watch = self._watch
        if (more := 2 * watch.member_count - len(watch.now.actors)) > 0:
            watch.before.actors = np.pad(watch.before.actors, (0, more))
            watch.now.actors = np.zeros_like(watch.before.actors)
        watch.passages = np.zeros(max(len(watch.passages), 6 * watch.passage_count), np.int64)
