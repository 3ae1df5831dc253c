"""A model client's frame, sixty times a second by its own clock, and how it takes changes."""

import enum
import math

from .....kernel import kernel
from .....kernel.intmath import SUB
from .....maps.query.blocking import segment_clear
from .....protocol.classic.players import FALL_CM, SLIDE_MS
from .....sim.codes import Cause, Func
from .collision import count_slips, walk_among_stones
from .controls import (
    MOVE_EVERY_MS,
    WAIT_EVERY_MS,
    click,
    is_free,
    let_go,
    press,
    send_destination,
    send_here,
    stop_running,
    strike,
)
from .habits import think
from .state import ACK_ONLY, Habit, Intent, ModelCrowd

_CAMERA_FOLLOW_PER_S = 20 / 90
_RIDER_TURN_PER_S = math.radians(300)
_RIDER_FINE_TURN_PER_S = math.radians(125)
_SLIDE_CM_MAX = 1_000
"""The classic wire adds a player afresh for a longer push."""
_REACTION_MS = 400
"""A player who runs into a wall thinks again within this."""


class Order(enum.IntEnum):
    """What Python code can have a client do, with two numbers."""

    CLICK = 0
    PRESS = 1
    LET_GO = 2
    STRIKE = 3
    LEAP = 4


@kernel
def _shift(crowd: ModelCrowd, who: int, dx: float, dy: float) -> float:
    """Step by a displacement, and return how far the body got."""
    clients = crowd.clients
    x, y = clients.x[who], clients.y[who]
    to_x, to_y = x + dx, y + dy
    if clients.ghost[who] == 0:
        to_x, to_y = walk_among_stones(crowd, who, dx, dy)
        clients.slips[who] += count_slips(crowd.terrain, x, y, to_x, to_y)
    clients.x[who], clients.y[who] = to_x, to_y
    return math.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)


@kernel
def _advance(crowd: ModelCrowd, who: int, step_cm: float) -> float:
    """Step along the heading, and return how far the body got."""
    heading = crowd.clients.heading[who]
    moved_cm = _shift(crowd, who, step_cm * math.sin(heading), step_cm * math.cos(heading))
    crowd.clients.walked_cm[who] += moved_cm
    return moved_cm


@kernel
def _slide(crowd: ModelCrowd, who: int, frame_ms: int) -> None:
    """The slide adds to any run that goes on. A frame that collides is not made up."""
    clients = crowd.clients
    part = min(frame_ms, clients.slide_left_ms[who]) / SLIDE_MS
    clients.slide_left_ms[who] = max(0, clients.slide_left_ms[who] - frame_ms)
    _shift(crowd, who, clients.slide_x[who] * part, clients.slide_y[who] * part)
    if clients.running[who] != 0:
        _advance(crowd, who, clients.speed_cm_s[who] * frame_ms / 1000)


@kernel
def _follow_keys(crowd: ModelCrowd, who: int, frame_s: float) -> None:
    clients = crowd.clients
    key = clients.key_angle[who]
    if clients.has_target[who] == 0:
        clients.wish[who] = clients.camera[who] + key
    folded = key if abs(key) <= math.pi / 2 else math.copysign(math.pi, key) - key
    clients.camera[who] += _CAMERA_FOLLOW_PER_S * frame_s * folded


@kernel
def _turn(crowd: ModelCrowd, who: int, frame_s: float) -> None:
    clients = crowd.clients
    if clients.mounted[who] == 0:
        clients.heading[who] = clients.wish[who]
        return
    gap = (clients.wish[who] - clients.heading[who] + math.pi) % (2 * math.pi) - math.pi
    most = frame_s * (_RIDER_TURN_PER_S if abs(gap) > math.pi / 4 else _RIDER_FINE_TURN_PER_S)
    clients.heading[who] += max(-most, min(gap, most))


@kernel
def _open_run(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    # A click starts the motion before it sets the heading, so its first rot is stale.
    if clients.intent[who] == Intent.KEYS and clients.mounted[who] == 0:
        clients.heading[who] = clients.wish[who]
    clients.running[who] = 1
    if clients.speed_cm_s[who] > 0 and clients.walks[who] == 0:  # a walk has no opening packet
        send_here(crowd, who, Func.MOVE)
        clients.move_at_ms[who] = clients.game_ms[who] + MOVE_EVERY_MS
        clients.wait_at_ms[who] = clients.game_ms[who] + WAIT_EVERY_MS


@kernel
def _report_held_up(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    now_ms, x, y = clients.game_ms[who], clients.x[who], clients.y[who]
    clients.think_at_ms[who] = min(clients.think_at_ms[who], now_ms + _REACTION_MS)
    moved = math.hypot(x - clients.waited_x[who], y - clients.waited_y[who]) >= 1
    if now_ms > clients.wait_at_ms[who] and moved:
        clients.wait_at_ms[who] = now_ms + WAIT_EVERY_MS
        clients.waited_x[who], clients.waited_y[who] = x, y
        send_here(crowd, who, Func.WAIT)


@kernel
def _has_arrived(crowd: ModelCrowd, who: int) -> bool:
    """It is not snapped to its target: it stops once it is as far from the source."""
    clients = crowd.clients
    x, y = clients.source_x[who], clients.source_y[who]
    whole = (clients.target_x[who] - x) ** 2 + (clients.target_y[who] - y) ** 2
    return bool((clients.x[who] - x) ** 2 + (clients.y[who] - y) ** 2 >= whole)


@kernel
def _run(crowd: ModelCrowd, who: int, frame_s: float) -> None:
    clients = crowd.clients
    if clients.intent[who] == Intent.KEYS:
        _follow_keys(crowd, who, frame_s)
    if clients.running[who] == 0:
        _open_run(crowd, who)
    _turn(crowd, who, frame_s)
    step_cm = clients.speed_cm_s[who] * (1 + clients.extra_speed[who]) * frame_s
    clients.held_up[who] = _advance(crowd, who, step_cm) <= 1
    if clients.held_up[who] != 0 and clients.pushes_on[who] == 0:
        _report_held_up(crowd, who)
    elif clients.game_ms[who] > clients.move_at_ms[who]:
        send_destination(crowd, who)
    if clients.has_target[who] != 0 and _has_arrived(crowd, who):
        stop_running(crowd, who)
        clients.intent[who], clients.has_target[who] = Intent.NONE, 0


@kernel
def _lunge(crowd: ModelCrowd, who: int, frame_s: float) -> None:
    clients = crowd.clients
    step_cm = min(clients.lunge_left_cm[who], clients.lunge_cm_s[who] * frame_s)
    clients.lunge_left_cm[who] -= step_cm
    _advance(crowd, who, step_cm)


@kernel
def _play(crowd: ModelCrowd, who: int, until_ms: int) -> None:
    clients = crowd.clients
    while clients.frame_at_ms[who] < until_ms:
        frame_ms = 16 if clients.frame[who] % 3 == 0 else 17
        if clients.playing[who] != 0 and clients.slide_left_ms[who] > 0:
            _slide(crowd, who, frame_ms)
        elif clients.playing[who] != 0 and is_free(crowd, who):
            if (
                clients.game_ms[who] >= clients.think_at_ms[who]
                and clients.habit[who] != Habit.SCRIPTED
            ):
                think(crowd, who)
            if clients.intent[who] != Intent.NONE:
                _run(crowd, who, frame_ms / 1000)
        elif clients.playing[who] != 0 and clients.lunge_left_cm[who] > 0:
            _lunge(crowd, who, frame_ms / 1000)
        clients.frame[who] += 1
        clients.game_ms[who] += frame_ms
        clients.frame_at_ms[who] += frame_ms / clients.clock_rate[who]


@kernel
def play(crowd: ModelCrowd, first: int, end: int, until_ms: int) -> None:
    """Run a range of clients' frames up to a true time."""
    for who in range(first, end):
        _play(crowd, who, until_ms)


@kernel
def _interrupt(crowd: ModelCrowd, who: int) -> None:
    """The motion ends with no WAIT, and a click is forgotten. Held keys stay held."""
    clients = crowd.clients
    clients.running[who], clients.lunge_left_cm[who] = 0, 0.0
    if clients.has_target[who] != 0:
        clients.intent[who], clients.has_target[who] = Intent.NONE, 0


@kernel
def _takes_place(crowd: ModelCrowd, who: int, cause: int) -> bool:
    if cause == Cause.STOP:
        return bool(crowd.clients.takes_stops[who] != 0)
    return crowd.clients.ignores_pushes[who] == 0 if cause == Cause.PUSH else cause >= Cause.JOIN


@kernel
def _is_slid(crowd: ModelCrowd, who: int, cause: int, x: float, y: float) -> bool:
    """Whether the classic wire would leave a placement to a slide."""
    from_x, from_y = crowd.clients.x[who], crowd.clients.y[who]
    off_cm = math.hypot(x - from_x, y - from_y)
    if cause != Cause.CORRECTION:
        return off_cm <= _SLIDE_CM_MAX and (cause == Cause.STOP or cause == Cause.PUSH)
    is_clear = segment_clear(crowd.terrain, int(from_x), int(from_y), int(x), int(y))
    return off_cm <= FALL_CM and is_clear


@kernel
def _go_to(crowd: ModelCrowd, who: int, cause: int, x: float, y: float) -> None:
    """Jump to a placement, or begin to slide there."""
    clients = crowd.clients
    dx, dy = x - clients.x[who], y - clients.y[who]
    off_cm = math.hypot(dx, dy)
    slides = clients.slides[who] != 0 and _is_slid(crowd, who, cause, x, y)
    clients.slide_left_ms[who] = SLIDE_MS * slides
    clients.slide_x[who], clients.slide_y[who] = dx, dy
    clients.placed_x[who], clients.placed_y[who] = x, y
    clients.has_slid[who] = slides and clients.unaided[who] == 0
    if not slides:
        clients.x[who], clients.y[who], clients.playing[who] = x, y, 1
    if not slides or off_cm > FALL_CM or clients.unaided[who] == 0:  # the last is the STUN flag
        _interrupt(crowd, who)


@kernel
def take_change(
    crowd: ModelCrowd,
    who: int,
    number: int,
    cause: int,
    point: tuple[int, int],
    status: tuple[int, int],
) -> None:
    """Take a numbered change. ``status`` is its speed and its gates."""
    clients = crowd.clients
    speed_cm_s, gates = status[0] / SUB, status[1] & ~clients.ignored_gates[who]
    if clients.withholds_acks[who] == 0 or cause == Cause.JOIN:
        clients.ack[who] = number
    if _takes_place(crowd, who, cause):
        clients.placed_number[who] = number
        _go_to(crowd, who, cause, point[0] + 0.5, point[1] + 0.5)
    if gates != 0:
        _interrupt(crowd, who)
    clients.gates[who] = gates
    ignored = clients.ignores_slows[who] != 0 and speed_cm_s < clients.speed_cm_s[who]
    if speed_cm_s != clients.speed_cm_s[who] and not ignored:
        clients.speed_cm_s[who] = speed_cm_s
        stop_running(crowd, who)  # the motion starts afresh
    if clients.acks[who] != 0 and clients.acks_at_once[who] != 0:
        send_here(crowd, who, ACK_ONLY)


@kernel
def obey(crowd: ModelCrowd, who: int, order: int, first: float, second: float) -> None:
    clients = crowd.clients
    if order == Order.CLICK:
        click(crowd, who, first, second)
    elif order == Order.PRESS:
        clients.camera[who] = first
        press(crowd, who, second)
    elif order == Order.LET_GO:
        let_go(crowd, who)
    elif clients.playing[who] == 0 or clients.gates[who] != 0 or clients.slide_left_ms[who] > 0:
        return
    elif order == Order.STRIKE:
        strike(crowd, who, Func.COMBO, int(first), second)
    else:
        _advance(crowd, who, first)
        _interrupt(crowd, who)
        send_here(crowd, who, Func.WAIT)
