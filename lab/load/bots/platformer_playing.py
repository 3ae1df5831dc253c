"""Platformer bots at play: each beat's stick and jump, its prediction, and its frame. Kernels."""

from ....kernel import I32, I64, U8, Struct, kernel
from ....kernel.intmath import SUB, clamp, length, scale
from ....protocol.native.batch import INPUT_TAG
from ....protocol.native.framing import PREFIX_BYTES
from ....protocol.native.view_writing import put_bytes
from ....sim.platformer.body import Button
from ....sim.platformer.driving import run_beat
from ....sim.platformer.physics import is_still
from ....sim.platformer.settings import STICK_FULL
from ....sim.platformer.timing import beat_at
from ....sim.state import State, position_cm
from ..behaviours import Behaviour
from .fast_path import put_integer
from .state import LATE_MS_MAX, BotBatch, draw

BEATS_KEPT = 512
"""Inputs kept for a replay, and the most time that a bot makes up for."""
BEATS_PER_TURN_MAX = 8
"""A bot that is further behind lets go of its stick for the earlier beats."""
INPUT_FRAME_BYTES_MAX = PREFIX_BYTES + 2 + 5 * 8

_REACH_CM = 2_500
_EDGE_CM = 2_000  # beyond the area the terrain may be unknown, so goals keep this far inside
_ARRIVAL_CM = 100
_JUMP_EVERY_S = 3
_STICK_BITS = 11
_STICK_MASK = (1 << _STICK_BITS) - 1
_BEAT_SHIFT = 2 * _STICK_BITS + 1


class Inputs(Struct):
    """What the bots have done lately, and the frames of the latest turn."""

    history: I64
    """By bot and beat: the beat, the stick and the jump, packed."""
    bumped: U8
    """By bot: whether a replay has met a door or a stone since its last input."""
    out: U8
    ends: I32
    """Where each sender's frames end in ``out``."""
    written: int = 0
    frames: int = 0


@kernel
def replay(state: State, inputs: Inputs, bot: int, until_beat: int) -> None:
    """Step a bot up to a beat with the inputs that it sent, and at rest where it sent none."""
    beats = state.bodies.beat
    beats[bot] = max(beats[bot], until_beat - BEATS_KEPT)
    while beats[bot] < until_beat:
        packed = inputs.history[bot * BEATS_KEPT + (beats[bot] + 1) % BEATS_KEPT]
        if packed >> _BEAT_SHIFT == beats[bot] + 1:
            stick_x = (packed >> _STICK_BITS + 1 & _STICK_MASK) - STICK_FULL
            run_beat(state, bot, stick_x, (packed >> 1 & _STICK_MASK) - STICK_FULL, packed & 1 != 0)
        else:
            run_beat(state, bot, 0, 0, False)
        inputs.bumped[bot] |= state.mover.bumped


@kernel
def _within(low: int, high: int, value: int) -> int:
    edge = min(_EDGE_CM, (high - low) // 2)
    return clamp(value, low + edge, high - edge)


@kernel
def _stick(state: State, batch: BotBatch, bot: int) -> tuple[int, int]:
    """Toward a goal, which is drawn anew on arrival or after a few seconds."""
    actors, bots = state.actors, batch.bots
    x_cm, y_cm = position_cm(state, bot)
    if bots.behaviour[bot] == Behaviour.IDLE:
        return 0, 0
    bots.turns_left[bot] -= 1
    left_cm = length(actors.goal_x_cm[bot] - x_cm, actors.goal_y_cm[bot] - y_cm)
    if bots.turns_left[bot] <= 0 or left_cm < _ARRIVAL_CM:
        bots.turns_left[bot] = state.limits.tick_hz * (1 + draw(bots, bot, 3))
        to_x = x_cm - _REACH_CM + draw(bots, bot, 2 * _REACH_CM + 1)
        to_y = y_cm - _REACH_CM + draw(bots, bot, 2 * _REACH_CM + 1)
        actors.goal_x_cm[bot] = _within(batch.left_cm, batch.right_cm, to_x)
        actors.goal_y_cm[bot] = _within(batch.top_cm, batch.bottom_cm, to_y)
    dx, dy = actors.goal_x_cm[bot] - x_cm, actors.goal_y_cm[bot] - y_cm
    size = length(dx, dy) + 1
    return scale(dx, STICK_FULL, size), scale(dy, STICK_FULL, size)


@kernel
def _false_stride_sub(state: State, batch: BotBatch, bot: int) -> int:
    """How much further along its stick a cheater claims to be than the step has put it."""
    behaviour, stride_sub = batch.bots.behaviour[bot], state.bodies.speed_sub_s[bot]
    if behaviour == Behaviour.SPEED or (behaviour == Behaviour.WALL and state.mover.hit != 0):
        return int(stride_sub // state.limits.tick_hz)
    jumps = behaviour == Behaviour.TELEPORT and batch.bots.turns_left[bot] == 1
    return _REACH_CM * SUB if jumps else 0


@kernel
def _write_input(
    inputs: Inputs, head: tuple[int, int, int, int, int], feet: tuple[int, int, int]
) -> None:
    out, start = inputs.out, inputs.written
    out[start + PREFIX_BYTES], out[start + PREFIX_BYTES + 1] = 0x91 + 8, INPUT_TAG
    at = start + PREFIX_BYTES + 2
    for field in range(5):
        at = put_integer(out, at, head[field])
    for field in range(3):
        at = put_integer(out, at, feet[field])
    put_bytes(out, start, at - start - PREFIX_BYTES, PREFIX_BYTES)
    inputs.written, inputs.frames = at, inputs.frames + 1


@kernel
def _play_beat(state: State, batch: BotBatch, inputs: Inputs, bot: int) -> None:
    bots, body = batch.bots, state.mover.body
    stick_x, stick_y = _stick(state, batch, bot)
    resting = stick_x == 0 and stick_y == 0
    jump = not resting and draw(bots, bot, _JUMP_EVERY_S * state.limits.tick_hz) == 0
    run_beat(state, bot, stick_x, stick_y, jump)
    if resting and is_still(body):
        return
    stick = (stick_x + STICK_FULL) << _STICK_BITS | stick_y + STICK_FULL
    packed = body.beat << _BEAT_SHIFT | stick << 1 | int(jump)
    inputs.history[bot * BEATS_KEPT + body.beat % BEATS_KEPT] = packed
    bumped, inputs.bumped[bot] = inputs.bumped[bot] | state.mover.bumped, 0
    flags = Button.EXACT.value | int(jump) | bumped * Button.BUMPED.value
    extra_sub = _false_stride_sub(state, batch, bot)
    x_sub = body.x_sub + scale(stick_x, extra_sub, STICK_FULL)
    y_sub = body.y_sub + scale(stick_y, extra_sub, STICK_FULL)
    head = body.beat, stick_x, stick_y, flags, int(bots.ack[bot])
    _write_input(inputs, head, (x_sub, y_sub, body.z_sub))


@kernel
def _take_turn(state: State, batch: BotBatch, inputs: Inputs, bot: int) -> None:
    bots, now_ms, tick_ms = batch.bots, batch.now_ms, max(1000 // state.limits.tick_hz, 1)
    late_ms = now_ms - bots.due_ms[bot]
    batch.late_ms[min(late_ms, LATE_MS_MAX)] += 1
    bots.due_ms[bot] += (late_ms // tick_ms + 1) * tick_ms
    if bots.behaviour[bot] == Behaviour.CLOCK:
        bots.gained_ms[bot] += tick_ms
    beat, before = (
        beat_at(state, now_ms + batch.clock_offset_ms + bots.gained_ms[bot]),
        inputs.written,
    )
    replay(state, inputs, bot, beat - BEATS_PER_TURN_MAX)
    while state.bodies.beat[bot] < beat:
        _play_beat(state, batch, inputs, bot)
    if inputs.written > before:
        batch.senders[batch.sent], inputs.ends[batch.sent] = bot, inputs.written
        batch.sent, bots.sent_ms[bot] = batch.sent + 1, now_ms


@kernel
def play_platformers_due(state: State, batch: BotBatch, inputs: Inputs, now_ms: int) -> int:
    """Step each bot that is due up to the present. Returns how many have frames to send."""
    batch.now_ms, batch.sent, inputs.written, inputs.frames = now_ms, 0, 0, 0
    for bot in range(batch.count):
        if batch.bots.active[bot] != 0 and batch.bots.due_ms[bot] <= now_ms:
            _take_turn(state, batch, inputs, bot)
    return batch.sent
