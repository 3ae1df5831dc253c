"""One zone's viewers: after each tick, find their updates and hand them to their encoders."""

import math
from collections.abc import Callable

import numpy as np

from ...kernel import I32, kernel
from ...kernel.columns import untouched
from ...kernel.compiler import prepare
from ...sim import Fought, World
from ...sim.nearby import ALL_KINDS, fit_grid, make_grid, sort_into_cells
from ...sim.state import State
from .changes import Changes, note_changes
from .sight import Sight, compile_sight
from .updates import BATCH_UPDATES, BATCH_VIEWERS, VIEW_MAX, Encoder, Update, Updates
from .visibility import Scene, Viewers, find_updates, mark_near_changes, mark_sight_changes

EXACT_CANDIDATES_MAX = 100_000
"""While a tick's refreshes would examine fewer actors than this, every view is exact each tick."""
REFRESH_TICKS_MAX = 5
"""In a crowd, an actor's entering or leaving is noticed within this many ticks."""
MARGIN_PERCENT = 5
"""An actor leaves a view this much farther off than it enters, so none blinks at the edge."""
_CELLS_MAX = 1 << 14


def leave_cm_of(view_cm: int) -> int:
    return view_cm + view_cm * MARGIN_PERCENT // 100


@kernel
def _survey(state: State, scene: Scene, near_cm: int, exact_candidates_max: int) -> None:
    """Take in a tick, ahead of finding any viewer's updates."""
    wanted = scene.grid.examined * scene.refresh_every // exact_candidates_max + 1
    scene.refresh_every = min(wanted, max(1, REFRESH_TICKS_MAX // scene.send_every))
    note_changes(state, scene.changes)
    sort_into_cells(state, scene.grid, ALL_KINDS)
    if scene.allowed.has_changes != 0:
        mark_sight_changes(state, scene)
    if scene.send_every > 1 and near_cm > 0:
        mark_near_changes(state, scene, near_cm)


def compile_interest() -> None:
    prepare(_survey, find_updates)
    compile_sight()


class Interest:
    def __init__(self, world: World, view_cm: int, viewers_max: int) -> None:
        self._world = world
        area = world.state.terrain.width_cm * world.state.terrain.height_cm
        self.sight = Sight(world)
        self.listener: Callable[[int, Update, int], None] | None = None
        """Hears each viewer, ENTER or LEAVE, and actor. A view that ends is left by all in it."""
        self.before_send: list[Callable[[], None]] = []
        """For wires that have something to write ahead of each tick's updates."""
        self.scene = Scene(
            allowed=self.sight.allowed,
            grid=make_grid(world.state, max(view_cm // 2, math.isqrt(area // _CELLS_MAX) + 1)),
            changes=Changes.allocate(1),
            viewers=Viewers.allocate(1),
            updates=Updates(
                viewer=np.zeros(BATCH_VIEWERS, np.int32),
                end=np.zeros(BATCH_VIEWERS, np.int32),
                kind=untouched(BATCH_UPDATES, np.uint8),
                actor=untouched(BATCH_UPDATES, np.int32),
                detail=untouched(BATCH_UPDATES, np.uint16),
            ),
            known=np.zeros(0, np.int32),
            changed=np.zeros(VIEW_MAX, np.int32),
            view_cm=view_cm,
            leave_cm=leave_cm_of(view_cm),
        )
        """Who knows whom, for encoders to read. Its tables and arrays are replaced as it grows."""
        self._viewers_max, self._slots_made = viewers_max, 0
        self._free_slots: list[int] = []
        self._audiences: dict[Encoder, int] = {}
        self._near_cm = self._capacity = 0
        self.sent_bytes = self.sent_frames = 0
        """Running totals, which the encoders add to."""

    def batch(self, ticks: int, near_cm: int = 0) -> None:
        """Trade delay for load: send each client its updates only every so many ticks.

        A change within ``near_cm`` of it is still sent at once, and takes the rest along.
        """
        self.scene.send_every, self._near_cm = ticks, near_cm

    def _make_room(self, actor: int) -> None:
        scene = self.scene
        capacity = max(len(self._world.state.actors.rows.live), 1 << actor.bit_length())
        if capacity > self._capacity:
            scene.changes.rows.top = scene.viewers.rows.top = self._capacity  # to copy every row
            scene.changes = scene.changes.grown(capacity)
            scene.viewers = scene.viewers.grown(capacity)
            fit_grid(scene.grid, capacity)
            self.sight.make_room(actor)
            self._capacity = capacity

    def watch(self, actor: int, encoder: Encoder) -> None:
        """Start an actor's client on an empty view."""
        self.unwatch(actor)
        viewers = self.scene.viewers
        viewers.audience[actor] = self._audiences.setdefault(encoder, len(self._audiences) + 1)
        viewers.known_start[actor] = self._take_slot() * VIEW_MAX
        viewers.known_count[actor], viewers.is_owed[actor], viewers.refresh_due[actor] = 0, 0, 1

    @property
    def has_viewers(self) -> bool:
        return self._slots_made > len(self._free_slots)

    def _take_slot(self) -> int:
        if self._free_slots:
            return self._free_slots.pop()
        assert self._slots_made < self._viewers_max
        if not self._slots_made:  # most zones of a world never have a viewer
            self.scene.known = untouched(self._viewers_max * VIEW_MAX, np.int32)
        self._slots_made += 1
        return self._slots_made - 1

    def unwatch(self, actor: int) -> None:
        self._make_room(actor)
        viewers = self.scene.viewers
        if viewers.audience[actor]:
            if self.listener:
                for known in self._known_to(actor).tolist():
                    self.listener(actor, Update.LEAVE, known)
            viewers.audience[actor] = 0
            self._free_slots.append(int(viewers.known_start[actor]) // VIEW_MAX)

    def _known_to(self, viewer: int) -> I32:
        viewers = self.scene.viewers
        if viewer >= len(viewers.audience) or not viewers.audience[viewer]:
            return self.scene.known[:0]
        return self.scene.known[viewers.known_start[viewer] :][: viewers.known_count[viewer]]

    def knows(self, viewer: int, actor: int) -> bool:
        """Whether an actor is in a viewer's view, as of the latest `send`."""
        return actor in self._known_to(viewer)

    def note_fight(self, fought: Fought) -> None:
        self._make_room(fought.actor)
        self.scene.changes.fight_tick[fought.actor] = self._world.tick
        self.scene.changes.fight[fought.actor] = fought.func | fought.arg << 8

    def send(self) -> None:
        """Call it once after every tick."""
        state, scene = self._world.state, self.scene
        if len(state.actors.rows.live) > self._capacity:
            self._make_room(0)
        for call in self.before_send:
            call()
        self.sight.catch_up()
        _survey(state, scene, self._near_cm, EXACT_CANDIDATES_MAX)
        for encoder, audience in self._audiences.items():
            viewer = 0
            while True:
                viewer = find_updates(state, scene, audience, viewer)
                if scene.updates.viewers:
                    self._tell_listener(scene.updates)
                    encoder.send(scene.updates)
                if not viewer:
                    break

    def _tell_listener(self, updates: Updates) -> None:
        if self.listener is None:
            return
        ends = updates.end[: updates.viewers]
        kinds = updates.kind[: ends[-1]]
        rows = np.flatnonzero((kinds == Update.ENTER.value) | (kinds == Update.LEAVE.value))
        columns = updates.viewer[ends.searchsorted(rows, "right")], kinds[rows], updates.actor[rows]
        for viewer, kind, actor in zip(*(column.tolist() for column in columns), strict=True):
            self.listener(viewer, Update(kind), actor)
