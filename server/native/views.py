"""The native wire's encoder: for each viewer of a batch, its View, Props and broadcasts."""

from typing import ClassVar

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.columns import untouched
from ...kernel.copying import copy_bytes
from ...protocol.native import view_writing as wire
from ...protocol.native.framing import SERVER_FRAME_BYTES_MAX
from ...protocol.native.props_writing import NIL, PROPS_HEAD_BYTES, put_props_head, put_row_head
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
from ..replication.board import Board
from ..replication.broadcasts import HEARD_BYTES_MAX, Broadcasts, copy_heard
from ..replication.interest import Interest
from ..replication.pacing import DUE_BYTES_MAX, Pacing, take_turn
from ..replication.properties import sort_of
from ..replication.updates import BATCH_VIEWERS, ENTERS_MAX, VIEW_MAX, Update, Updates
from ..replication.visibility import Scene
from ..transport.outlets import Outlets

assert VIEW_MAX * wire.UPDATE_BYTES_MAX + ENTERS_MAX * wire.ENTER_BYTES_MAX <= wire.VIEW_BYTES_MAX
assert PROPS_HEAD_BYTES + DUE_BYTES_MAX <= SERVER_FRAME_BYTES_MAX
_WRITE_BYTES_MAX = (
    VIEW_HEAD_BYTES + wire.VIEW_BYTES_MAX + PROPS_HEAD_BYTES + DUE_BYTES_MAX + HEARD_BYTES_MAX
)
"""For one viewer."""


class ShortRecords(Table):
    """By actor id: its MOVE or STAND record, packed once a tick however many are sent it."""

    WIDTHS: ClassVar[dict[str, int]] = {"words": 2}

    words: I64
    size: U8
    tick: I64


class Frames(Struct):
    """The frames of ``count`` viewers, laid end to end in ``data``, and what they are made from."""

    count: int = 0
    data: U8
    viewer: I32
    end: I32
    records: ShortRecords
    scene: Scene
    pacing: Pacing
    broadcasts: Broadcasts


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


@unchecked_kernel
def _put_view(state: State, updates: Updates, index: int, frames: Frames, start: int) -> int:
    """The View frame of a batch's viewer, if it has any updates."""
    first, at = updates.end[index - 1] if index else 0, start + VIEW_HEAD_BYTES
    if first == updates.end[index]:
        return start
    for update in range(first, updates.end[index]):
        at = _put_update(state, updates, update, frames, at)
    put_view_head(frames.data, start, at, state.totals.now_ms)
    return at


@unchecked_kernel
def _put_row(pacing: Pacing, row: int, out: U8, at: int) -> int:
    entries, holder = pacing.properties.entries, pacing.holder[row]
    at = put_row_head(out, at, holder // 2, pacing.names[row])
    entry = pacing.properties.newest[holder]
    while entries.tick[entry] > pacing.since_tick[row]:
        if sort_of(entries, entry) & pacing.sorts[row]:
            size = entries.name_bytes[entry] + entries.value_bytes[entry]
            at = copy_bytes(entries.data, entries.start[entry], size, out, at)
            if entries.value_bytes[entry] == 0:
                at = put_bytes(out, at, NIL, 1)
        entry = entries.older[entry]
    return at


@unchecked_kernel
def _put_props(pacing: Pacing, out: U8, start: int) -> int:
    """The Props frame of the latest turn, if it has any rows."""
    if pacing.rows == 0:
        return start
    at = start + PROPS_HEAD_BYTES
    for row in range(pacing.rows):
        at = _put_row(pacing, row, out, at)
    put_props_head(out, start, at, pacing.rows)
    return at


@kernel
def write_frames(
    state: State, updates: Updates, first: int, frames: Frames, with_board: bool
) -> int:
    """Write for a batch's viewers from ``first`` on. Returns the first that found no room."""
    scene, index, at, frames.count = frames.scene, first, 0, 0
    while index < updates.viewers and at + _WRITE_BYTES_MAX <= len(frames.data):
        viewer, end = updates.viewer[index], _put_view(state, updates, index, frames, at)
        if with_board:
            take_turn(scene, frames.pacing, updates, index, state.totals.tick)
            end = _put_props(frames.pacing, frames.data, end)
            end = copy_heard(scene, frames.broadcasts, viewer, frames.data, end)
        if end > at:
            frames.viewer[frames.count], frames.end[frames.count] = viewer, end
            frames.count += 1
        index, at = index + 1, end
    return index


class ViewEncoder:
    """A zone has one from when its first native client joins."""

    def __init__(self, world: World, interest: Interest, board: Board) -> None:
        self._world, self._interest, self._board = world, interest, board
        self.outlets = Outlets()
        """Where each viewer's frames go, by actor id."""
        self._frames = Frames(
            data=untouched(2 * _WRITE_BYTES_MAX, np.uint8),
            viewer=np.zeros(BATCH_VIEWERS, np.int32),
            end=np.zeros(BATCH_VIEWERS, np.int32),
            records=ShortRecords.allocate(1),
            scene=interest.scene,
            pacing=board.pacing,
            broadcasts=board.broadcasts,
        )

    def send(self, updates: Updates) -> None:
        state, frames, done = self._world.state, self._frames, 0
        if len(frames.records.size) < len(state.actors.rows.live):
            frames.records = ShortRecords.allocate(len(state.actors.rows.live))
        viewers = updates.viewers
        while done < viewers:
            done = write_frames(state, updates, done, frames, self._board.is_used)
            if count := frames.count:
                self._interest.sent_bytes += frames.end.item(count - 1)
                self._interest.sent_frames += count
                self.outlets.send(frames.data, frames.end[:count], frames.viewer[:count])


def encoder_for(world: World, interest: Interest, board: Board) -> ViewEncoder:
    """A zone's, which is made when it is first needed."""
    if not isinstance(board.encoder, ViewEncoder):
        board.encoder = ViewEncoder(world, interest, board)
    return board.encoder
