"""What a player can do to a model client, and what the client then sends: the classic rules.

A run opens with a MOVE that names the present position. Every 300 ms after that a MOVE names a
destination, and turns in between go unreported. A stop sends WAIT, and so does being held up.
"""

import math

from .....kernel import kernel
from .....sim.codes import ABSENT, DESTINATION_CM_MAX, Func
from .state import SENT_WIDTH, Intent, ModelCrowd

MOVE_EVERY_MS = 300
WAIT_EVERY_MS = 100
LOOK_AHEAD_CM = 300.0
_CLICK_CM_MIN = 40.0
_ON_THE_POINT_CM = 20.0


@kernel
def send(crowd: ModelCrowd, who: int, func: int, x: float, y: float) -> None:
    clients, sent = crowd.clients, crowd.sent
    if clients.playing[who] == 0 or (func == Func.WAIT and clients.withholds_waits[who] != 0):
        return
    if clients.slide_left_ms[who] > 0:
        return
    at = crowd.sent_count * SENT_WIDTH
    crowd.sent_count += 1
    sent[at], sent[at + 1], sent[at + 2] = who, math.ceil(clients.frame_at_ms[who]), func
    sent[at + 3] = int(math.degrees(clients.heading[who]) % 360.0 / 5.0)
    sent[at + 4], sent[at + 5] = int(x), int(y)
    sent[at + 6] = (clients.game_ms[who] + clients.stamp_offset_ms[who]) & 0xFFFFFFFF
    sent[at + 7] = clients.ack[who] if clients.acks[who] != 0 else ABSENT
    exact = func == Func.MOVE and clients.exact[who] != 0
    if clients.has_slid[who] != 0:  # what server/classic/slides.py adds
        sent[at + 7], clients.has_slid[who] = clients.placed_number[who], 0
        off_cm = math.hypot(x - clients.placed_x[who], y - clients.placed_y[who])
        exact = func == Func.MOVE and off_cm <= _ON_THE_POINT_CM
    sent[at + 8] = int(clients.x[who]) if exact else ABSENT
    sent[at + 9] = int(clients.y[who]) if exact else ABSENT


@kernel
def send_here(crowd: ModelCrowd, who: int, func: int) -> None:
    send(crowd, who, func, crowd.clients.x[who], crowd.clients.y[who])


@kernel
def send_destination(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    x, y, wish = clients.x[who], clients.y[who], clients.wish[who]
    dx, dy = LOOK_AHEAD_CM * math.sin(wish), LOOK_AHEAD_CM * math.cos(wish)
    if clients.has_target[who] != 0:
        dx, dy = clients.target_x[who] - x, clients.target_y[who] - y
    cut = min(1.0, DESTINATION_CM_MAX / max(1.0, math.hypot(dx, dy)))
    send(crowd, who, Func.MOVE, x + dx * cut, y + dy * cut)
    clients.move_at_ms[who] = clients.game_ms[who] + MOVE_EVERY_MS


@kernel
def is_free(crowd: ModelCrowd, who: int) -> bool:
    clients = crowd.clients
    return bool(clients.gates[who] == 0 and clients.game_ms[who] >= clients.locked_until_ms[who])


@kernel
def stop_running(crowd: ModelCrowd, who: int) -> None:
    if crowd.clients.running[who] != 0:
        crowd.clients.running[who] = 0
        send_here(crowd, who, Func.WAIT)


@kernel
def let_go(crowd: ModelCrowd, who: int) -> None:
    """Release the keys. The change of motion sends one WAIT, and the release a second."""
    clients = crowd.clients
    was_running = clients.running[who] != 0
    stop_running(crowd, who)
    if was_running and clients.intent[who] == Intent.KEYS:
        send_here(crowd, who, Func.WAIT)
    clients.intent[who], clients.has_target[who] = Intent.NONE, 0


@kernel
def _aim(crowd: ModelCrowd, who: int, x: float, y: float) -> None:
    clients = crowd.clients
    clients.has_target[who], clients.target_x[who], clients.target_y[who] = 1, x, y
    clients.source_x[who], clients.source_y[who] = clients.x[who], clients.y[who]
    clients.wish[who] = math.atan2(x - clients.x[who], y - clients.y[who])


@kernel
def press(crowd: ModelCrowd, who: int, key_angle: float) -> None:
    """Hold the keys that point at an angle to the camera, from -pi to pi."""
    clients = crowd.clients
    clients.intent[who], clients.key_angle[who], clients.has_target[who] = Intent.KEYS, key_angle, 0
    if clients.stops_at_300[who] != 0:
        wish = clients.camera[who] + key_angle
        x, y = clients.x[who], clients.y[who]
        _aim(crowd, who, x + LOOK_AHEAD_CM * math.sin(wish), y + LOOK_AHEAD_CM * math.cos(wish))


@kernel
def click(crowd: ModelCrowd, who: int, x: float, y: float) -> None:
    clients = crowd.clients
    if math.hypot(x - clients.x[who], y - clients.y[who]) >= _CLICK_CM_MIN:
        clients.intent[who] = Intent.CLICK
        _aim(crowd, who, x, y)


@kernel
def strike(crowd: ModelCrowd, who: int, func: int, lock_ms: int, lunge_cm: float) -> None:
    """Start an attack or a skill, whose motion carries the body forward in its first half."""
    clients = crowd.clients
    let_go(crowd, who)
    send_here(crowd, who, func)
    clients.locked_until_ms[who] = clients.game_ms[who] + lock_ms
    clients.lunge_left_cm[who], clients.lunge_cm_s[who] = lunge_cm, lunge_cm * 2000.0 / lock_ms
