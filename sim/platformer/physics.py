"""One tick of one body. The server, steered actors, client prediction and replay all run this."""

from ...kernel import kernel
from ...kernel.intmath import SUB, TURN, UNIT, clamp, isqrt, length, scale
from ...maps.terrain import Terrain
from .body import Body, Footing, Mover, Surface, is_grounded
from .platforms import Platforms, is_there, platform_at, set_stage
from .settings import STICK_FULL
from .sweep import settle, sweep
from .vectors import Vector, aim_of, dot, minus

_SETTLED_SUB_S = SUB // 2
"""A velocity this near the wanted one becomes it, or it would only ever approach."""


@kernel
def reach_cm(mover: Mover) -> int:
    """More than the body's next step can take its capsule across."""
    body, tuning = mover.body, mover.tuning
    speed = abs(body.vx_sub_s) + abs(body.vy_sub_s) + abs(body.vz_sub_s) + body.speed_sub_s
    speed += abs(body.drift_x_sub_s) + abs(body.drift_y_sub_s) + tuning.jump_sub_s
    return (speed // tuning.tick_hz + 4 * tuning.radius_sub) // SUB


@kernel
def _take_stick(mover: Mover, stick_x: int, stick_y: int) -> None:
    """Cut the stick to full length, so that a diagonal is no faster."""
    body = mover.body
    squared = stick_x * stick_x + stick_y * stick_y
    if squared <= mover.tuning.dead_zone * mover.tuning.dead_zone:
        stick_x, stick_y = 0, 0
    elif squared > STICK_FULL * STICK_FULL:
        size = isqrt(squared - 1) + 1
        stick_x, stick_y = scale(stick_x, STICK_FULL, size), scale(stick_y, STICK_FULL, size)
    if stick_x != body.stick_x or stick_y != body.stick_y:
        body.stick_x, body.stick_y, body.aim = stick_x, stick_y, aim_of(stick_x, stick_y)


@kernel
def _accelerate(mover: Mover) -> None:
    """Close a share of the gap to the wanted velocity: acceleration, or with no stick, friction."""
    body, tuning = mover.body, mover.tuning
    pushed = body.stick_x != 0 or body.stick_y != 0
    grip = body.grip if is_grounded(body.footing) else tuning.air_grip
    share = min((tuning.acceleration if pushed else tuning.friction) * grip // 100, UNIT)
    gap_x = scale(body.stick_x, body.speed_sub_s, STICK_FULL) - body.vx_sub_s
    gap_y = scale(body.stick_y, body.speed_sub_s, STICK_FULL) - body.vy_sub_s
    gap = max(abs(gap_x), abs(gap_y))
    if share > 0 and (gap <= _SETTLED_SUB_S or gap * share < UNIT):
        share = UNIT
    body.vx_sub_s += scale(gap_x, share, UNIT)
    body.vy_sub_s += scale(gap_y, share, UNIT)


@kernel
def _limit_slide(mover: Mover) -> None:
    body, most = mover.body, mover.tuning.slide_sub_s_max
    velocity = body.vx_sub_s, body.vy_sub_s, body.vz_sub_s
    speed = isqrt(dot(velocity, velocity))
    if speed > most:
        body.vx_sub_s = scale(body.vx_sub_s, most, speed)
        body.vy_sub_s = scale(body.vy_sub_s, most, speed)
        body.vz_sub_s = scale(body.vz_sub_s, most, speed)


@kernel
def _turn(mover: Mover) -> None:
    """Turn toward the stick by the shorter way."""
    body, tuning = mover.body, mover.tuning
    if body.heading == body.aim or (body.stick_x == 0 and body.stick_y == 0):
        return
    if length(body.vx_sub_s, body.vy_sub_s) > tuning.turn_above_sub_s:
        gap = (body.aim - body.heading + TURN // 2) % TURN - TURN // 2
        body.heading = (body.heading + clamp(gap, -tuning.turn, tuning.turn)) % TURN


@kernel
def _jump(mover: Mover, pressed: bool, lift_sub_s: int) -> None:
    """A press is remembered for a while, and so is having been on the ground."""
    body, tuning = mover.body, mover.tuning
    grounded = is_grounded(body.footing)
    able, wanted = grounded or body.coyote_ticks > 0, pressed or body.buffer_ticks > 0
    body.coyote_ticks = tuning.coyote_ticks if grounded else max(body.coyote_ticks - 1, 0)
    body.buffer_ticks = tuning.buffer_ticks if pressed else max(body.buffer_ticks - 1, 0)
    if able and wanted and tuning.jump_sub_s > 0:
        body.vz_sub_s, body.footing = tuning.jump_sub_s + lift_sub_s, Footing.AIR.value
        body.coyote_ticks, body.buffer_ticks = 0, 0


@kernel
def _carried(body: Body, platforms: Platforms) -> Vector:
    """How far the platform underfoot has moved in this tick."""
    if body.platform == 0 or not is_there(platforms, body.platform, body.beat):
        return 0, 0, 0
    before = platform_at(platforms, body.platform, body.beat - 1)
    return minus(platform_at(platforms, body.platform, body.beat), before)


@kernel
def _lift_sub_s(mover: Mover, carried: Vector) -> int:
    """The vertical speed that a body takes with it from its platform."""
    return carried[2] * mover.tuning.tick_hz if mover.differences.lift_momentum else 0


@kernel
def flight_sub_s(mover: Mover, vz_sub_s: int) -> int:
    """The speed at which a body in the air rises, over a step that it ends with a velocity."""
    tuning = mover.tuning
    if mover.differences.even_arcs and vz_sub_s > -tuning.fall_sub_s_max:
        return max(vz_sub_s + tuning.arc_sub_s, -tuning.fall_sub_s_max)
    return vz_sub_s


@kernel
def _move(mover: Mover, terrain: Terrain, carried: Vector) -> None:
    body, tuning = mover.body, mover.tuning
    hz, riding, walking = tuning.tick_hz, body.platform != 0, body.footing == Footing.GROUND
    rise_sub_s = body.vz_sub_s
    if not walking:
        body.vz_sub_s = max(body.vz_sub_s - tuning.gravity_sub_s, -tuning.fall_sub_s_max)
        body.footing, body.surface, body.platform = Footing.AIR.value, Surface.NONE.value, 0
        rise_sub_s = flight_sub_s(mover, body.vz_sub_s)
    dx = scale(body.vx_sub_s + body.drift_x_sub_s, 1, hz) + carried[0]
    dy = scale(body.vy_sub_s + body.drift_y_sub_s, 1, hz) + carried[1]
    dz = 0 if rise_sub_s == 0 else scale(rise_sub_s, 1, hz)
    mover.sink_sub = max(-carried[2], 0)
    sweep(mover, terrain, (dx, dy, dz), tuning.checks_max)
    if riding and body.footing == Footing.AIR:  # so that a jump on the spot lands on the spot
        body.drift_x_sub_s, body.drift_y_sub_s = carried[0] * hz, carried[1] * hz
        if walking:
            body.vz_sub_s += _lift_sub_s(mover, carried)


@kernel
def is_still(body: Body) -> bool:
    """Whether it stands with nothing under way."""
    busy = body.vx_sub_s | body.vy_sub_s | body.stick_x | body.stick_y | body.buffer_ticks
    return busy == 0 and body.footing == Footing.GROUND


@kernel
def step_body(
    mover: Mover, terrain: Terrain, platforms: Platforms, stick_x: int, stick_y: int, jump: bool
) -> None:
    """Step ``mover.body`` to its next beat. A gate stops its inputs, but not gravity."""
    body = mover.body
    body.beat += 1
    staged = platforms.rows.top > 0 or mover.disc_count > 0
    set_stage(mover, platforms, reach_cm(mover) if staged else 0)
    disturbed = body.unsettled != 0 or mover.actor_pieces > 0 or body.platform != 0
    if disturbed:
        settle(mover, terrain)
    held = body.gates != 0 or body.beat < body.held_until
    if held:
        stick_x, stick_y, jump, body.buffer_ticks = 0, 0, False, 0
    _take_stick(mover, stick_x, stick_y)
    if body.footing == Footing.SLIDE:
        _limit_slide(mover)
    elif held:
        body.vx_sub_s, body.vy_sub_s = 0, 0
    else:
        _accelerate(mover)
    _turn(mover)
    carried = _carried(body, platforms)
    _jump(mover, jump, _lift_sub_s(mover, carried))
    if disturbed or not is_still(body):
        _move(mover, terrain, carried)


@kernel
def shove(mover: Mover, terrain: Terrain, platforms: Platforms, dx_cm: int, dy_cm: int) -> None:
    """Sweep the body across at once, as a knock-back does, and leave it with no velocity."""
    body, tuning = mover.body, mover.tuning
    body.vx_sub_s, body.vy_sub_s, body.vz_sub_s = 0, 0, 0
    body.drift_x_sub_s, body.drift_y_sub_s = 0, 0
    distance_cm = abs(dx_cm) + abs(dy_cm)
    set_stage(mover, platforms, reach_cm(mover) + distance_cm)
    settle(mover, terrain)
    checks_needed = distance_cm * SUB // tuning.step_sub_min + 1
    sweep(mover, terrain, (dx_cm * SUB, dy_cm * SUB, 0), checks_needed)
    body.checks = min(body.checks, tuning.checks_max)
