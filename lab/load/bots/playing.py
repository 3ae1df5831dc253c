"""What each kind of bot does when its packet is due. Kernels."""

from ....client.body import point_ahead
from ....client.keyboard import (
    CAMERA_BITS,
    KEY_DESTINATION_CM,
    NO_DIRECTION,
    follow_camera,
    key_direction,
)
from ....client.sending import MOVING_MS, cut_destination, is_deflected
from ....client.session import CATCH_UP_MS_MAX
from ....kernel import kernel
from ....kernel.intmath import SUB, TURN, clamp, length, scale
from ....maps.query.blocking import point_blocked
from ....sim.codes import Func
from ....sim.state import State, position_cm, to_sub
from ....sim.walking.classic import set_goal
from ..behaviours import Behaviour
from ..scripts import ARG, AT_X, AT_Y, FUNC, NAMED_X, NAMED_Y, SCRIPT_WIDTH, WAIT_MS
from .state import LATE_MS_MAX, BotBatch, draw, run_on, run_to, send, stand

REACH_CM = 2_000
"""A walker's next point is up to this far away on each axis."""
CHEAT_FACTOR = 2
_GOAL_DRAWS_MAX = 8
_WALL_DRAWS_MAX = 200
_WALL_REACH_CM = 500
_KEY_TURNS_MAX = 8
_FIGHT_TURNS_MAX = 16
_ATTACKS = 3
_TELEPORT_TURNS = 6


@kernel
def _point_near(state: State, batch: BotBatch, bot: int, reach_cm: int) -> tuple[int, int]:
    x_cm, y_cm = position_cm(state, bot)
    x_cm += draw(batch.bots, bot, 2 * reach_cm + 1) - reach_cm
    y_cm += draw(batch.bots, bot, 2 * reach_cm + 1) - reach_cm
    return x_cm, y_cm


@kernel
def _is_within_a_packet(state: State, bot: int, x_cm: int, y_cm: int) -> bool:
    here_x, here_y = position_cm(state, bot)
    step_cm = state.actors.speed_sub_s[bot] * MOVING_MS // 1000 // SUB
    return bool(length(x_cm - here_x, y_cm - here_y) <= step_cm)


@kernel
def _within_reach(batch: BotBatch, bot: int, at_cm: int, first_cm: int, end_cm: int) -> int:
    """On one axis, a random coordinate of the area; its nearest, if none is in reach."""
    low_cm = clamp(at_cm - REACH_CM, first_cm, end_cm - 1)
    high_cm = clamp(at_cm + REACH_CM, first_cm, end_cm - 1)
    return low_cm + draw(batch.bots, bot, high_cm - low_cm + 1)


@kernel
def _choose_goal(state: State, batch: BotBatch, bot: int) -> None:
    """An open point of the area, if one turns up soon. Walls may lie on the way."""
    here_x, here_y = position_cm(state, bot)
    x_cm, y_cm = here_x, here_y
    for _ in range(_GOAL_DRAWS_MAX):
        x_cm = _within_reach(batch, bot, here_x, batch.left_cm, batch.right_cm)
        y_cm = _within_reach(batch, bot, here_y, batch.top_cm, batch.bottom_cm)
        free = not point_blocked(state.terrain, x_cm, y_cm)
        if free and not _is_within_a_packet(state, bot, x_cm, y_cm):
            break
    set_goal(state, bot, x_cm, y_cm)


@kernel
def _send_goal(state: State, batch: BotBatch, bot: int) -> None:
    x_cm, y_cm = position_cm(state, bot)
    goal_x, goal_y = state.actors.goal_x_cm[bot], state.actors.goal_y_cm[bot]
    named_x, named_y = cut_destination(x_cm, y_cm, goal_x, goal_y)
    send(state, batch, bot, Func.MOVE, named_x, named_y)


@kernel
def _walk(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    """It turns to a new point just before it would arrive, so it never stands."""
    actors = state.actors
    run_on(state, bot, elapsed_ms)
    near = _is_within_a_packet(state, bot, actors.goal_x_cm[bot], actors.goal_y_cm[bot])
    if near or actors.has_goal[bot] == 0:
        _choose_goal(state, batch, bot)
    _send_goal(state, batch, bot)


@kernel
def _click(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    """As the classic client: a run opens by naming the position, and a WAIT or a wall ends it."""
    from_x, from_y = position_cm(state, bot)
    run_on(state, bot, elapsed_ms)
    x_cm, y_cm = position_cm(state, bot)
    step_sub = state.actors.speed_sub_s[bot] * elapsed_ms // 1000
    deflected = is_deflected(length(x_cm - from_x, y_cm - from_y), step_sub)
    if state.actors.has_goal[bot] != 0 and not deflected:
        _send_goal(state, batch, bot)
    elif batch.bots.running[bot] != 0:
        stand(state, batch, bot, Func.WAIT)
    else:
        _choose_goal(state, batch, bot)
        send(state, batch, bot, Func.MOVE, x_cm, y_cm)


@kernel
def _steer(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    bots = batch.bots
    run_on(state, bot, elapsed_ms)
    x_cm, y_cm = position_cm(state, bot)
    if not (batch.left_cm <= x_cm < batch.right_cm and batch.top_cm <= y_cm < batch.bottom_cm):
        _walk(state, batch, bot, 0)  # back into the area
        return
    bots.turns_left[bot] -= 1
    if bots.turns_left[bot] <= 0 or state.actors.has_goal[bot] == 0:
        bots.keys[bot] = draw(bots, bot, 16)
        bots.turns_left[bot] = 1 + draw(bots, bot, _KEY_TURNS_MAX)
    direction = key_direction(bots.keys[bot])
    if direction == NO_DIRECTION:
        stand(state, batch, bot, Func.WAIT)
        return
    bots.camera[bot] = follow_camera(bots.camera[bot], direction, elapsed_ms)
    heading = ((bots.camera[bot] >> CAMERA_BITS) + direction) % TURN
    goal_x, goal_y = point_ahead(state, bot, heading, KEY_DESTINATION_CM)
    set_goal(state, bot, goal_x, goal_y)
    _send_goal(state, batch, bot)


@kernel
def _fight(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    bots = batch.bots
    if bots.turns_left[bot] <= 0:
        bots.turns_left[bot] = _ATTACKS + 1 + draw(bots, bot, _FIGHT_TURNS_MAX)
    bots.turns_left[bot] -= 1
    if bots.turns_left[bot] >= _ATTACKS:
        _walk(state, batch, bot, elapsed_ms)
    else:
        run_on(state, bot, elapsed_ms)
        stand(state, batch, bot, Func.ATTACK)


@kernel
def _follow_script(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    bots, scripts = batch.bots, batch.scripts
    at = bots.script_row[bot] * SCRIPT_WIDTH
    run_to(state, bot, scripts[at + AT_X], scripts[at + AT_Y], elapsed_ms)
    if scripts[at + FUNC] == Func.MOVE:
        set_goal(state, bot, scripts[at + NAMED_X], scripts[at + NAMED_Y])
        _send_goal(state, batch, bot)
    else:
        stand(state, batch, bot, scripts[at + FUNC] | scripts[at + ARG] << 8)
    following = bots.script_row[bot] + 1
    bots.script_row[bot] = following if following < bots.script_end[bot] else bots.script_first[bot]


@kernel
def _put(state: State, bot: int, x_cm: int, y_cm: int) -> None:
    state.actors.x_sub[bot], state.actors.y_sub[bot] = to_sub(x_cm), to_sub(y_cm)


@kernel
def _teleport(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    actors, bots = state.actors, batch.bots
    bots.turns_left[bot] = (bots.turns_left[bot] + 1) % _TELEPORT_TURNS
    if bots.turns_left[bot] == 2:
        x_cm, y_cm = point_ahead(state, bot, actors.heading[bot], CHEAT_FACTOR * REACH_CM)
        _put(state, bot, max(0, x_cm), max(0, y_cm))
        actors.has_goal[bot] = 0
    _walk(state, batch, bot, elapsed_ms)


@kernel
def _aim_at_wall(state: State, batch: BotBatch, bot: int) -> bool:
    for attempt in range(_WALL_DRAWS_MAX):
        x_cm, y_cm = _point_near(state, batch, bot, _WALL_REACH_CM + 10 * attempt)
        if min(x_cm, y_cm) >= 0 and point_blocked(state.terrain, x_cm, y_cm):
            set_goal(state, bot, x_cm, y_cm)
            return True
    return False


@kernel
def _pass_walls(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    """At a legal speed, but without the sweep. With no wall in reach it teleports instead."""
    actors = state.actors
    if actors.has_goal[bot] != 0:
        x_cm, y_cm = position_cm(state, bot)
        dx, dy = actors.goal_x_cm[bot] - x_cm, actors.goal_y_cm[bot] - y_cm
        left_cm = max(1, length(dx, dy))
        step_cm = min(left_cm, actors.speed_sub_s[bot] * elapsed_ms // 1000 // SUB)
        _put(state, bot, x_cm + scale(dx, step_cm, left_cm), y_cm + scale(dy, step_cm, left_cm))
        actors.has_goal[bot] = step_cm < left_cm
    if actors.has_goal[bot] != 0 or _aim_at_wall(state, batch, bot):
        _send_goal(state, batch, bot)
    else:
        batch.bots.behaviour[bot] = Behaviour.TELEPORT


@kernel
def _cheat(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    behaviour = batch.bots.behaviour[bot]
    if behaviour == Behaviour.TELEPORT:
        _teleport(state, batch, bot, elapsed_ms)
    elif behaviour == Behaviour.WALL:
        _pass_walls(state, batch, bot, elapsed_ms)
    else:
        if behaviour == Behaviour.CLOCK:
            batch.bots.gained_ms[bot] += (CHEAT_FACTOR - 1) * elapsed_ms
        _walk(state, batch, bot, CHEAT_FACTOR * elapsed_ms)


@kernel
def _play(state: State, batch: BotBatch, bot: int, elapsed_ms: int) -> None:
    behaviour = batch.bots.behaviour[bot]
    if behaviour == Behaviour.WALK or behaviour == Behaviour.VISIT:
        _walk(state, batch, bot, elapsed_ms)
    elif behaviour == Behaviour.CLICK:
        _click(state, batch, bot, elapsed_ms)
    elif behaviour == Behaviour.KEYS:
        _steer(state, batch, bot, elapsed_ms)
    elif behaviour == Behaviour.FIGHT:
        _fight(state, batch, bot, elapsed_ms)
    elif behaviour == Behaviour.SCRIPT:
        _follow_script(state, batch, bot, elapsed_ms)
    elif behaviour >= Behaviour.SPEED:
        _cheat(state, batch, bot, elapsed_ms)


@kernel
def play_due(state: State, batch: BotBatch, now_ms: int) -> int:
    """Give each bot whose time has come its turn. Returns the number of packets."""
    bots = batch.bots
    batch.now_ms, batch.sent = now_ms, 0
    for bot in range(batch.count):
        late_ms = now_ms - bots.due_ms[bot]
        if late_ms < 0 or bots.active[bot] == 0:
            continue
        batch.late_ms[min(late_ms, LATE_MS_MAX)] += 1
        if state.actors.gates[bot] == 0:
            _play(state, batch, bot, clamp(now_ms - bots.moved_ms[bot], 0, CATCH_UP_MS_MAX))
        wait_ms = MOVING_MS
        if bots.behaviour[bot] == Behaviour.SCRIPT:
            wait_ms = batch.scripts[bots.script_row[bot] * SCRIPT_WIDTH + WAIT_MS]
        # A late bot keeps its place in the schedule, and does not make up for lost packets.
        bots.moved_ms[bot], bots.due_ms[bot] = now_ms, now_ms + wait_ms - late_ms % wait_ms
    return batch.sent
