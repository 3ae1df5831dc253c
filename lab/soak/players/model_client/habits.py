"""The players at the model clients' keyboards. Each habit acts, and says when it next will."""

import math

from .....kernel import kernel
from .....sim.codes import Func
from .collision import walk_among_stones
from .controls import click, let_go, press, strike
from .state import Habit, Intent, ModelCrowd, chance, roll

_PROBE_CM = 35.0
_PROBE_TURNS = 16


@kernel
def _press_any(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    if chance(clients, who, 0.4):  # the mouse has dragged the camera round
        clients.camera[who] += roll(clients, who, -math.pi, math.pi)
    diagonal = clients.diagonal[who]
    angles = (0.0, 0.0, diagonal, math.pi / 2, math.pi - diagonal, math.pi)
    angle = angles[int(roll(clients, who, 0.0, 6.0))]
    press(crowd, who, angle if chance(clients, who, 0.5) else -angle)


@kernel
def _click_anywhere(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    heading, reach = roll(clients, who, -math.pi, math.pi), 40.0 * 100.0 ** roll(clients, who, 0, 1)
    x, y = clients.x[who], clients.y[who]
    click(crowd, who, x + reach * math.sin(heading), y + reach * math.cos(heading))


@kernel
def _roam(crowd: ModelCrowd, who: int, keys_share: float, longest_ms: float) -> float:
    clients = crowd.clients
    if chance(clients, who, 0.12):
        let_go(crowd, who)
    elif chance(clients, who, keys_share):
        _press_any(crowd, who)
    else:
        _click_anywhere(crowd, who)
    return longest_ms * roll(clients, who, 0.15, 1.0) ** 2


@kernel
def _is_open(crowd: ModelCrowd, who: int, heading: float, reach_cm: float) -> bool:
    clients = crowd.clients
    x, y = clients.x[who], clients.y[who]
    dx, dy = reach_cm * math.sin(heading), reach_cm * math.cos(heading)
    to_x, to_y = walk_among_stones(crowd, who, dx, dy)
    return math.hypot(to_x - x, to_y - y) > reach_cm / 2


@kernel
def _steer(crowd: ModelCrowd, who: int, heading: float) -> None:
    crowd.clients.camera[who] = heading
    press(crowd, who, 0.0)


@kernel
def _hug(crowd: ModelCrowd, who: int) -> float:
    """Turn as far toward the wall's side as is open; with no wall at hand, run on to find one."""
    clients = crowd.clients
    turn = (1 if who % 2 == 0 else -1) * 2 * math.pi / _PROBE_TURNS
    heading, felt = clients.camera[who], False
    if chance(clients, who, 0.004):
        let_go(crowd, who)
        clients.camera[who] = roll(clients, who, -math.pi, math.pi)
        return roll(clients, who, 50.0, 600.0)
    for turns in range(-6, _PROBE_TURNS - 6):
        if not _is_open(crowd, who, heading + turns * turn, _PROBE_CM):
            felt = True
        elif felt:
            heading += turns * turn
            break
    _steer(crowd, who, heading)
    return roll(clients, who, 30.0, 120.0) if felt else 200.0


@kernel
def _fight(crowd: ModelCrowd, who: int) -> float:
    clients = crowd.clients
    if chance(clients, who, 0.35):
        return _roam(crowd, who, 0.5, 2_000.0)
    clients.heading[who] += roll(clients, who, -1.5, 1.5)  # it faces its victim
    if chance(clients, who, 0.2):
        skill = Func.SKILL.value + int(roll(clients, who, 1.0, 7.0))
        strike(crowd, who, skill, int(roll(clients, who, 1200, 2000)), roll(clients, who, 0, 400))
    else:
        func = Func.COMBO.value if chance(clients, who, 0.8) else Func.ATTACK.value
        strike(crowd, who, func, int(roll(clients, who, 450, 900)), roll(clients, who, 0, 130))
    return 0.0


@kernel
def _run_on(crowd: ModelCrowd, who: int) -> float:
    clients = crowd.clients
    heading = clients.camera[who]
    for _ in range(_PROBE_TURNS):
        if _is_open(crowd, who, heading, 0.25 * clients.speed_cm_s[who]):
            break
        heading = roll(clients, who, -math.pi, math.pi)
    _steer(crowd, who, heading)
    return 200.0


@kernel
def _shuttle(crowd: ModelCrowd, who: int) -> float:
    clients = crowd.clients
    if clients.intent[who] != Intent.NONE and clients.held_up[who] == 0:
        return 0.0
    if clients.held_up[who] != 0 and chance(clients, who, 0.7):
        return _roam(crowd, who, 0.0, 800.0)
    x, y = clients.x[who], clients.y[who]
    to_near = math.hypot(clients.near_x[who] - x, clients.near_y[who] - y)
    if to_near > math.hypot(clients.far_x[who] - x, clients.far_y[who] - y):
        click(crowd, who, clients.near_x[who], clients.near_y[who])
    else:
        click(crowd, who, clients.far_x[who], clients.far_y[who])
    return 100.0


@kernel
def think(crowd: ModelCrowd, who: int) -> None:
    clients = crowd.clients
    habit, pause_ms = clients.habit[who], 0.0
    if Habit.KEYS <= habit <= Habit.MIXED:
        keys_share = 1.0 if habit == Habit.KEYS else 0.0 if habit == Habit.CLICKS else 0.5
        pause_ms = _roam(crowd, who, keys_share, 5_000.0)
    elif habit == Habit.FRANTIC:
        pause_ms = _roam(crowd, who, 0.5, 600.0)
    elif habit == Habit.HUGGER:
        pause_ms = _hug(crowd, who)
    elif habit == Habit.FIGHTER:
        pause_ms = _fight(crowd, who)
    elif habit == Habit.TIRELESS:
        pause_ms = _run_on(crowd, who)
    elif habit == Habit.SHUTTLE:
        pause_ms = _shuttle(crowd, who)
    clients.think_at_ms[who] = clients.game_ms[who] + int(pause_ms)
