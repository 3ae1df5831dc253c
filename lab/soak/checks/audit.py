"""The invariants that are checked on every tick, in compiled code.

They are worked out afresh, from the published guarantee and by brute force, and call nothing of
the validator's or of the interest grid's.
"""

import enum
import math
from typing import ClassVar

from ....kernel import F64, I64, U8, Struct, kernel
from ....kernel.intmath import SUB
from ....protocol.native.view_records import ID_BITS, RECORD_BYTES, Record
from ....sim.codes import (
    COMMAND_WIDTH,
    DESTINATION_CM_MAX,
    EVENT_WIDTH,
    CommandKind,
    EventKind,
    Trait,
)
from ....sim.state import State
from ....sim.status.changes import Placement
from ....sim.tables import Table
from ..players.model_client.collision import in_wall

CLASSIC_BASE = (600.0, 0.75)
EXACT_BASE = (50.0, 0.21)
"""The published base of the allowance: so many cm, or so many seconds' travel if that is more."""
SPEEDS_MAX = 32
"""Past speeds remembered per player. A further one is merged with the latest, leniently."""
_ENTERS_MAX = 64
"""The published limit on newcomers in one frame."""
_ROUNDING_CM = 2.0
_STAND_OFF_CM = 15
"""On each axis, how far the server may put a player that it stops back from a thin wall."""


class Breach(enum.IntEnum):
    NONE = 0
    INSIDE_WALL = 1
    OVER_ALLOWANCE = 2
    MOVED_WHILE_GATED = 3
    POSITION_OFF_TRACK = 4
    WRONG_VIEW = 5


class Ledgers(Table):
    """One row for each identity, so that a reconnect starts no new account."""

    WIDTHS: ClassVar[dict[str, int]] = {"past_cm_s": SPEEDS_MAX, "past_until_ms": SPEEDS_MAX}

    actor: I64
    serial: I64
    x_cm: I64
    y_cm: I64
    track_x_cm: I64
    track_y_cm: I64
    distance_sub: I64
    was_offered: U8
    displaced_tick: I64
    stopped_tick: I64
    """When the server last stopped it, which brings its track up to its position."""
    granted_cm: F64
    granted_until_ms: I64
    pasts: I64
    past_cm_s: F64
    past_until_ms: I64
    """The speeds that it has had, fastest first, and when it last had each."""
    room_cm: F64
    """What the guarantee still lets it cover."""
    ahead_cm: F64
    gain_cm: F64
    """The most that it has been ahead of its legal speed, over any span."""


class Audit(Struct):
    ledgers: Ledgers
    view_cm: int
    leave_cm: int
    ids: int
    """Actor ids are below this."""
    ledger_of: I64
    viewing: U8
    filling: U8
    """Whether this tick's frame had all the newcomers that one may have, so more may follow."""
    known: U8
    """For each pair of ids, whether the first has been told of the second."""
    previous_ms: int = 0
    stall_ms: int = 0
    stall_until_ms: int = 0
    culprit: int = 0


@kernel
def _note_commands(state: State, audit: Audit, commands: I64) -> None:
    ledgers = audit.ledgers
    for at in range(0, len(commands), COMMAND_WIDTH):
        kind, row = commands[at], audit.ledger_of[commands[at + 1] % audit.ids]
        if kind == CommandKind.TELEPORT or kind == CommandKind.KNOCK_BACK:
            ledgers.displaced_tick[row] = state.totals.tick
        elif kind == CommandKind.APPLY_GATE or kind == CommandKind.RESUME:
            ledgers.stopped_tick[row] = state.totals.tick
        elif kind == CommandKind.GRANT:
            until_ms = state.totals.now_ms + commands[at + 4] + state.limits.lag_window_ms
            ledgers.granted_cm[row] += commands[at + 3]
            ledgers.granted_until_ms[row] = max(ledgers.granted_until_ms[row], until_ms)


@kernel
def _note_stall(state: State, audit: Audit) -> None:
    """A stall of the server's widens the window until all that it held up must have arrived."""
    now_ms, limits = state.totals.now_ms, state.limits
    if audit.previous_ms > audit.stall_until_ms:
        audit.stall_ms = 0
    overrun_ms = now_ms - audit.previous_ms - 1000 // limits.tick_hz
    if overrun_ms > 1 and audit.previous_ms > 0:
        audit.stall_ms += overrun_ms
        audit.stall_until_ms = now_ms + limits.lag_window_ms + limits.ack_deadline_ms


@kernel
def _note_speed(ledgers: Ledgers, row: int, speed_cm_s: float, now_ms: int) -> None:
    first, count = row * SPEEDS_MAX, ledgers.pasts[row]
    while count > 0 and (ledgers.past_cm_s[first + count - 1] <= speed_cm_s or count == SPEEDS_MAX):
        count -= 1
        speed_cm_s = max(speed_cm_s, ledgers.past_cm_s[first + count])
    ledgers.past_cm_s[first + count], ledgers.past_until_ms[first + count] = speed_cm_s, now_ms
    ledgers.pasts[row] = count + 1


@kernel
def _note_speeds(state: State, audit: Audit) -> None:
    """The speed that each had until this tick, and any that it was told of during the tick."""
    ledgers, events, now_ms = audit.ledgers, state.events, state.totals.now_ms
    for row in range(1, ledgers.rows.top):
        if ledgers.pasts[row] > 0:
            ledgers.past_until_ms[row * SPEEDS_MAX + ledgers.pasts[row] - 1] = now_ms
    for at in range(0, state.event_count * EVENT_WIDTH, EVENT_WIDTH):
        if events[at] == EventKind.CHANGED and events[at + 7] == 0:
            _note_speed(ledgers, audit.ledger_of[events[at + 1]], events[at + 6] / SUB, now_ms)


@kernel
def _top_speed(ledgers: Ledgers, row: int, since_ms: int) -> float:
    for at in range(row * SPEEDS_MAX, row * SPEEDS_MAX + ledgers.pasts[row]):
        if ledgers.past_until_ms[at] >= since_ms:
            return float(ledgers.past_cm_s[at])
    return 0.0


@kernel
def _allowance_cm(state: State, actor: int, speed_cm_s: float) -> float:
    exact = state.tracks.traits[actor] & Trait.EXACT.value != 0
    base_cm, base_s = EXACT_BASE if exact else CLASSIC_BASE
    return max(base_cm, base_s * speed_cm_s) + speed_cm_s * state.limits.lag_window_ms / 1000


@kernel
def _moved_cm(state: State, ledgers: Ledgers, row: int, actor: int) -> float:
    """What the validator charged, or how far the track is from where it was, if that is more."""
    tracks = state.tracks
    charged_cm = (tracks.distance_sub[actor] - ledgers.distance_sub[row]) / SUB
    # After a gate, a client that took no stop position may go on from either of two places.
    placed_tick = max(ledgers.displaced_tick[row], ledgers.stopped_tick[row])
    if placed_tick == state.totals.tick or ledgers.was_offered[row] != 0:
        return float(charged_cm)
    dx, dy = (
        tracks.x_cm[actor] - ledgers.track_x_cm[row],
        tracks.y_cm[actor] - ledgers.track_y_cm[row],
    )
    return float(max(charged_cm, math.sqrt(dx * dx + dy * dy) - _ROUNDING_CM))


@kernel
def _keeps_bound(state: State, audit: Audit, row: int, actor: int) -> bool:
    ledgers, limits, now_ms = audit.ledgers, state.limits, state.totals.now_ms
    free = state.actors.gates[actor] == 0
    _note_speed(ledgers, row, state.actors.speed_sub_s[actor] / SUB if free else 0.0, now_ms)
    graced_since_ms = audit.previous_ms - limits.ack_deadline_ms - audit.stall_ms
    peak_cm_s = _top_speed(ledgers, row, graced_since_ms - limits.lag_window_ms)
    # A stall widens the window, and the window counts at the highest speed within it.
    passed_ms = now_ms - audit.previous_ms
    usual_ms = min(passed_ms, 1000 // limits.tick_hz + 1)
    legal_cm = _top_speed(ledgers, row, graced_since_ms) * usual_ms / 1000
    legal_cm += peak_cm_s * (passed_ms - usual_ms) / 1000
    stall_cm = peak_cm_s * audit.stall_ms / 1000
    over_cm = _moved_cm(state, ledgers, row, actor) - legal_cm
    if audit.previous_ms > ledgers.granted_until_ms[row] + audit.stall_ms:
        over_cm, ledgers.granted_cm[row] = over_cm - ledgers.granted_cm[row], 0.0
    ceiling_cm = _allowance_cm(state, actor, peak_cm_s) + stall_cm
    ledgers.room_cm[row] = min(ledgers.room_cm[row], ceiling_cm) - over_cm
    ledgers.ahead_cm[row] = max(ledgers.ahead_cm[row], -stall_cm) + over_cm
    ledgers.gain_cm[row] = max(
        ledgers.gain_cm[row], ledgers.ahead_cm[row] - ledgers.granted_cm[row]
    )
    return bool(ledgers.room_cm[row] + ledgers.granted_cm[row] >= -_ROUNDING_CM)


@kernel
def _check_player(state: State, audit: Audit, row: int) -> int:
    ledgers, actors, tracks = audit.ledgers, state.actors, state.tracks
    actor = ledgers.actor[row]
    x, y = actors.x_sub[actor] // SUB, actors.y_sub[actor] // SUB
    track_x, track_y = tracks.x_cm[actor], tracks.y_cm[actor]
    if ledgers.serial[row] == 0:
        ledgers.displaced_tick[row], ledgers.room_cm[row] = state.totals.tick, 1e9
    still_cm = _STAND_OFF_CM if ledgers.stopped_tick[row] == state.totals.tick else 0
    if ledgers.serial[row] != actors.serial[actor]:
        still_cm = _STAND_OFF_CM  # it returns to its position, which had led its track
        ledgers.track_x_cm[row], ledgers.track_y_cm[row] = ledgers.x_cm[row], ledgers.y_cm[row]
        ledgers.serial[row], ledgers.distance_sub[row] = actors.serial[actor], 0
    moved = max(abs(x - ledgers.x_cm[row]), abs(y - ledgers.y_cm[row])) > still_cm
    offered = tracks.placement[actor] == Placement.OFFERED
    lead_squared = 0 if offered else (x - track_x) ** 2 + (y - track_y) ** 2
    breach = Breach.NONE
    if not _keeps_bound(state, audit, row, actor):
        breach = Breach.OVER_ALLOWANCE
    elif moved and actors.gates[actor] != 0 and ledgers.displaced_tick[row] != state.totals.tick:
        breach = Breach.MOVED_WHILE_GATED
    elif in_wall(state.terrain, x + 0.5, y + 0.5):
        breach = Breach.INSIDE_WALL
    elif lead_squared > (DESTINATION_CM_MAX + 4 * _ROUNDING_CM) ** 2:
        breach = Breach.POSITION_OFF_TRACK
    ledgers.x_cm[row], ledgers.y_cm[row], ledgers.was_offered[row] = x, y, offered
    ledgers.track_x_cm[row], ledgers.track_y_cm[row] = track_x, track_y
    ledgers.distance_sub[row] = tracks.distance_sub[actor]
    return breach.value


@kernel
def check_movement(state: State, audit: Audit, commands: I64) -> int:
    """After a tick: the ``Breach`` of some player, who is left in ``audit.culprit``, or NONE."""
    _note_commands(state, audit, commands)
    _note_stall(state, audit)
    _note_speeds(state, audit)
    found = Breach.NONE.value
    for row in range(1, audit.ledgers.rows.top):
        actor = audit.ledgers.actor[row]
        if audit.ledger_of[actor] == row and state.tracks.rows.live[actor] != 0:
            breach = _check_player(state, audit, row)
            if breach != Breach.NONE:
                found, audit.culprit = breach, actor
    audit.previous_ms = state.totals.now_ms
    return found


@kernel
def _read_view(audit: Audit, viewer: int, data: U8, at: int, end: int) -> bool:
    """Follow a frame's records. False if one is about an actor that is not in view."""
    enters = 0
    while at < end:
        head = data[at] | data[at + 1] << 8 | data[at + 2] << 16
        kind, pair = head >> ID_BITS, viewer * audit.ids + (head & (1 << ID_BITS) - 1)
        if kind != Record.ENTER and audit.known[pair] == 0:
            return False
        audit.known[pair] = kind != Record.LEAVE
        at += RECORD_BYTES[kind]
        if kind == Record.ENTER:
            at, enters = at + data[at - 1], enters + 1
    audit.filling[viewer] = enters == _ENTERS_MAX
    return at == end


@kernel
def _view_is_right(state: State, audit: Audit, viewer: int, ids: int) -> bool:
    xs, ys, live = state.actors.x_sub, state.actors.y_sub, state.actors.rows.live
    x, y = xs[viewer] >> 8, ys[viewer] >> 8
    known, first, wrong = audit.known, viewer * audit.ids, 0
    filling, audit.filling[viewer] = audit.filling[viewer] != 0, 0
    for other in range(ids):
        dx, dy = (xs[other] >> 8) - x, (ys[other] >> 8) - y
        reach_cm = audit.leave_cm if known[first + other] != 0 else audit.view_cm
        due = (dx * dx + dy * dy <= reach_cm**2) & (live[other] != 0) & (other != viewer)
        wrong += due < known[first + other] if filling else due != (known[first + other] != 0)
    return wrong == 0


@kernel
def check_views(state: State, audit: Audit, data: U8, frames: I64, head_bytes: int) -> int:
    """Read a tick's View frames, each given as its viewer and its size, and check every view."""
    at = 0
    for frame in range(0, len(frames), 2):
        audit.culprit, end = frames[frame], at + frames[frame + 1]
        if not _read_view(audit, audit.culprit, data, at + head_bytes, end):
            return Breach.WRONG_VIEW.value
        at = end
    ids = min(len(state.actors.rows.live), state.totals.spawned + 1, audit.ids)
    for viewer in range(min(ids, state.actors.rows.top)):
        if audit.viewing[viewer] != 0 and not _view_is_right(state, audit, viewer, ids):
            audit.culprit = viewer
            return Breach.WRONG_VIEW.value
    return Breach.NONE.value
