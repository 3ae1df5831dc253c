"""Interest: telling each client about the actors near it."""

import math
from collections.abc import Callable

import numpy as np

from ...sim import Fought, World
from ..transport.socket_batches import send_frames
from .sight import FRAME_BYTES_MAX, VIEW_MAX, Scene, Sights, write_frames

EXACT_CANDIDATES_MAX = 100_000
"""While a tick's refreshes would examine fewer actors than this, every view is exact each tick."""
REFRESH_TICKS_MAX = 5
"""In a crowd, an actor's entering or leaving is noticed within this many ticks."""
_CELLS_MAX = 1 << 14
_BATCH_BYTES = 1 << 18
_BATCH_FRAMES = 1_024


class Interest:
    def __init__(self, world: World, view_cm: int, viewers_max: int) -> None:
        self._world = world
        terrain = world.state.terrain
        area = terrain.width_cm * terrain.height_cm
        cell_cm = max(view_cm // 2, math.isqrt(area // _CELLS_MAX) + 1)
        columns, rows = -(-terrain.width_cm // cell_cm), -(-terrain.height_cm // cell_cm)
        self._scene = Scene(
            sights=Sights.allocate(1),
            view_cm=view_cm,
            cell_cm=cell_cm,
            columns=columns,
            rows=rows,
            cell_start=np.zeros(columns * rows + 2, np.int32),
            known=np.zeros(viewers_max * VIEW_MAX, np.int32),  # untouched pages cost nothing
            inside=np.zeros(2, np.int32),
            newsworthy=np.zeros(VIEW_MAX, np.int32),
            out=np.zeros(_BATCH_BYTES + FRAME_BYTES_MAX, np.uint8),
            receivers=np.zeros(_BATCH_FRAMES, np.int32),
            receiver_lines=np.zeros(_BATCH_FRAMES, np.int32),
            frame_ends=np.zeros(_BATCH_FRAMES, np.int32),
        )
        self._unsent_from = np.zeros(_BATCH_FRAMES, np.int32)
        self._free_slots = list(range(viewers_max, 0, -1))
        self._writers: dict[int, Callable[[bytes], object]] = {}
        """What takes each viewer's frames, by actor id."""
        self.sent_bytes = 0
        self.sent_frames = 0

    def batch(self, ticks: int, near_cm: int = 0) -> None:
        """Trade delay for load: send each client its news only every so many ticks.

        News from within ``near_cm`` of it is still sent at once, and takes the rest along.
        """
        self._scene.send_every, self._scene.near_cm = ticks, near_cm

    def _sights_for(self, actor: int) -> Sights:
        scene = self._scene
        capacity = max(len(self._world.state.actors.rows.live), 1 << actor.bit_length())
        if capacity > len(scene.sights.rows.live):
            scene.sights.rows.top = len(scene.sights.rows.live)  # all of its rows count
            scene.sights = scene.sights.grown(capacity)
            scene.inside = np.zeros(capacity + 1, np.int32)
        return scene.sights

    def watch(self, actor: int, writer: Callable[[bytes], object]) -> None:
        """Start an actor's client on an empty view."""
        sights = self._sights_for(actor)
        if actor not in self._writers:
            sights.slot[actor] = self._free_slots.pop()
        self.route(actor, writer)
        sights.known_count[actor], sights.refresh_due[actor] = 0, 1

    def route(self, actor: int, writer: Callable[[bytes], object], line: int = 0) -> None:
        """A viewer's frames go to the socket ``line``, if any, and the rest to ``writer``."""
        self._writers[actor] = writer
        self._scene.sights.line[actor] = line

    def unwatch(self, actor: int) -> None:
        if self._writers.pop(actor, None) is not None:
            sights = self._scene.sights
            self._free_slots.append(int(sights.slot[actor]))
            sights.slot[actor] = sights.line[actor] = 0

    def note_fight(self, fought: Fought) -> None:
        sights = self._sights_for(fought.actor)
        sights.fight_tick[fought.actor] = self._world.tick
        sights.fight[fought.actor] = fought.func | fought.arg << 8

    def send(self) -> None:
        """After a tick: give each viewer that has news one frame."""
        self._sights_for(0)
        scene, viewer = self._scene, 0
        while True:
            viewer = write_frames(self._world.state, scene, viewer)
            if scene.frames:
                self._hand_out(scene)
            if not viewer:
                break
        wanted = scene.looked_at * scene.refresh_every // EXACT_CANDIDATES_MAX + 1
        scene.refresh_every = min(wanted, max(1, REFRESH_TICKS_MAX // scene.send_every))

    def _hand_out(self, scene: Scene) -> None:
        ends, lines = scene.frame_ends[: scene.frames], scene.receiver_lines[: scene.frames]
        self.sent_bytes += int(ends[-1])
        self.sent_frames += len(ends)
        if not lines.any():
            stops = ends.tolist()
            self._write(scene.receivers[: len(ends)].tolist(), [0, *stops[:-1]], stops)
        elif send_frames(scene.out, ends, lines, self._unsent_from):
            starts = self._unsent_from[: len(ends)]
            rest = (starts < ends).nonzero()[0]
            self._write(scene.receivers[rest].tolist(), starts[rest].tolist(), ends[rest].tolist())

    def _write(self, actors: list[int], starts: list[int], ends: list[int]) -> None:
        data, find_writer = self._scene.out[: ends[-1]].tobytes(), self._writers.get
        for actor, start, end in zip(actors, starts, ends, strict=True):
            if writer := find_writer(actor):  # a write can drop a client
                writer(data[start:end])
