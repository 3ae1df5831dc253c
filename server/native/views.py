"""The native wire's encoder: a batch of updates becomes a View frame for each viewer."""

from typing import ClassVar

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...protocol.native import view_writing as wire
from ...protocol.native.view_records import Record
from ...protocol.native.view_writing import (
    MOVE_BYTES,
    ONWARD_BITS,
    ONWARD_BYTES,
    VIEW_HEAD_BYTES,
    put_bytes,
    put_enter,
    put_head,
    put_long_motion,
    put_status,
    put_view_head,
    short_record,
)
from ...sim import World
from ...sim.state import State
from ...sim.tables import Table
from ..replication.interest import Interest
from ..replication.updates import (
    BATCH_UPDATES,
    BATCH_VIEWERS,
    ENTERS_MAX,
    VIEW_MAX,
    Update,
    Updates,
)
from ..transport.outlets import Outlets

assert VIEW_MAX * wire.UPDATE_BYTES_MAX + ENTERS_MAX * wire.ENTER_BYTES_MAX <= wire.VIEW_BYTES_MAX
_BATCH_BYTES_MAX = BATCH_UPDATES * wire.ENTER_BYTES_MAX + BATCH_VIEWERS * VIEW_HEAD_BYTES


class ShortRecords(Table):
    """By actor id: its MOVE or STAND record, packed once a tick however many are sent it."""

    WIDTHS: ClassVar[dict[str, int]] = {"words": 2}

    words: I64
    size: U8
    tick: I64


class Frames(Struct):
    """A frame for each viewer of a batch, laid end to end in ``data``."""

    data: U8
    end: I32
    records: ShortRecords


@unchecked_kernel
def _put_motion(state: State, frames: Frames, actor: int, knows_goal: bool, at: int) -> int:
    records = frames.records
    if records.tick[actor] != state.totals.tick:
        first, rest, size = short_record(state, actor)
        records.words[2 * actor], records.words[2 * actor + 1] = first, rest
        records.size[actor], records.tick[actor] = size, state.totals.tick
    first, rest, size = records.words[2 * actor], records.words[2 * actor + 1], records.size[actor]
    if size == 0:
        return put_long_motion(state, actor, frames.data, at)
    onward = (size == MOVE_BYTES) & knows_goal  # too random for a branch
    first, size = first | ONWARD_BITS * onward, size - (MOVE_BYTES - ONWARD_BYTES) * onward
    put_bytes(frames.data, at, first, 8)  # whole words are quickest; the excess is overwritten
    put_bytes(frames.data, at + 7, rest, 8)
    return int(at + size)


@unchecked_kernel
def _put_update(state: State, updates: Updates, index: int, frames: Frames, at: int) -> int:
    kind, actor, out = updates.kind[index], updates.actor[index], frames.data
    if kind <= Update.PROGRESS:
        return _put_motion(state, frames, actor, kind == Update.PROGRESS, at)
    if kind == Update.STATUS:
        return put_status(state, actor, Record.STATUS, out, at)
    if kind == Update.ENTER:
        return put_enter(state, actor, out, at)
    if kind == Update.LEAVE:
        return put_head(out, at, Record.LEAVE, actor)
    return put_bytes(out, put_head(out, at, Record.FIGHT, actor), updates.detail[index], 2)


@kernel
def write_frames(state: State, updates: Updates, frames: Frames) -> None:
    first = start = 0
    for frame in range(updates.viewers):
        at = start + VIEW_HEAD_BYTES
        for index in range(first, updates.end[frame]):
            at = _put_update(state, updates, index, frames, at)
        put_view_head(frames.data, start, at, state.totals.now_ms)
        first, start, frames.end[frame] = updates.end[frame], at, at


class ViewEncoder:
    """A zone has one from when its first native client joins."""

    def __init__(self, world: World, interest: Interest) -> None:
        self._world, self._interest = world, interest
        self.outlets = Outlets()
        """Where each viewer's frames go, by actor id."""
        self._frames = Frames(
            data=np.empty(_BATCH_BYTES_MAX, np.uint8),  # untouched pages cost nothing
            end=np.zeros(BATCH_VIEWERS, np.int32),
            records=ShortRecords.allocate(1),
        )

    def send(self, updates: Updates) -> None:
        state, frames, count = self._world.state, self._frames, updates.viewers
        if len(frames.records.size) < len(state.actors.rows.live):
            frames.records = ShortRecords.allocate(len(state.actors.rows.live))
        write_frames(state, updates, frames)
        self._interest.sent_bytes += int(frames.end[count - 1])
        self._interest.sent_frames += count
        self.outlets.send(frames.data, frames.end[:count], updates.viewer[:count])
