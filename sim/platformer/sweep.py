"""Sweeping a body: a move is cut into checks, and near an object each check into short probes.

A probe moves across and then up or down, and is pushed back out of whatever it enters, which
leaves the part of the move that runs along the surface. It ends overlapping nothing, or does not
happen. Near an object it moves the capsule by less than its own width, so nothing can tunnel.
Moving across is resolved across only, so no run-up can climb a steep slope.
"""

from ...kernel import kernel
from ...kernel.intmath import clamp, isqrt, length, scale
from ...maps.terrain import Terrain
from .body import Footing, Mover, Surface, classify, slope_sub, step_down_sub
from .contacts import can_land, capsule_depth, fence, obstruction, stand, trace_floor
from .scenery import NO_PIECE, look_ahead, look_around
from .settings import STRIDE_SUB_MAX, Tuning
from .vectors import ONE, ONE_BITS, Vector, dot, minus, moved

PUSHES_MAX = 6
"""A probe that still overlaps something after this many pushes is refused."""
_RISER_HALVINGS = 8  # finds a riser to a 256th of a probe
_SKIN_SUB = 16  # a push goes this much too far, which is more than any rounding


@kernel
def _reach(tuning: Tuning, distance: int) -> int:
    """How far, along each axis, a probe and its pushes may take the body."""
    return min(distance + tuning.radius_sub // 2, STRIDE_SUB_MAX)


@kernel
def _deflected(velocity: Vector, normal: Vector) -> Vector:
    """A velocity without its part into a surface."""
    return moved(velocity, normal, max(-dot(velocity, normal) >> ONE_BITS, 0))


@kernel
def _glance_off(mover: Mover, normal: Vector) -> None:
    body = mover.body
    velocity = _deflected((body.vx_sub_s, body.vy_sub_s, body.vz_sub_s), normal)
    body.vx_sub_s, body.vy_sub_s, body.vz_sub_s = velocity
    drift = _deflected((body.drift_x_sub_s, body.drift_y_sub_s, 0), normal)
    body.drift_x_sub_s, body.drift_y_sub_s, _ = drift
    mover.hit = 1
    if body.footing == Footing.AIR:
        body.surface = classify(mover.tuning, mover.normal_z)


@kernel
def _try_spot(mover: Mover, terrain: Terrain, feet: Vector, snap: int) -> tuple[int, int]:
    """The height that feet would have at a point, and how deep the body would be in something.

    They step up onto a walkable floor, and down onto one that is at most ``snap`` below.
    """
    x, y, z = feet
    look_around(mover, terrain, feet)
    trace_floor(mover, terrain, x, y)
    if mover.floor_walkable != 0 and z - mover.floor_z <= snap:
        z = mover.floor_z
    return z, obstruction(mover, (x, y, z))


@kernel
def _arrive(mover: Mover, terrain: Terrain, feet: Vector) -> None:
    """Take the spot that was last tried."""
    body = mover.body
    body.x_sub, body.y_sub, body.z_sub = feet
    if mover.floor_walkable != 0 and feet[2] == mover.floor_z and can_land(mover):
        stand(mover, terrain)
    elif body.footing == Footing.GROUND:
        body.footing, body.surface, body.platform = Footing.AIR.value, Surface.NONE.value, 0


@kernel
def _foot_of_riser(mover: Mover, terrain: Terrain, top: Vector) -> Vector:
    """The last point before the feet step up, on their way to a spot."""
    body = mover.body
    foot, (x, y, _) = (body.x_sub, body.y_sub, body.z_sub), top
    for _ in range(_RISER_HALVINGS):
        middle_x, middle_y = (foot[0] + x) // 2, (foot[1] + y) // 2
        trace_floor(mover, terrain, middle_x, middle_y)
        if 2 * mover.floor_z > body.z_sub + top[2]:
            x, y = middle_x, middle_y
        else:
            foot = middle_x, middle_y, max(mover.floor_z, body.z_sub)
    return foot


@kernel
def _try_stride(mover: Mover, terrain: Terrain, x: int, y: int, distance: int) -> tuple[int, int]:
    """``_try_spot`` for a move across. A stair is judged alike, however long the stride."""
    body, grounded = mover.body, mover.body.footing == Footing.GROUND
    feet = x, y, body.z_sub
    snap = step_down_sub(mover, distance) + mover.sink_sub if grounded else 0
    z, depth = _try_spot(mover, terrain, feet, snap)
    if not (grounded and mover.differences.even_steps and mover.piece_count > 0):
        return z, depth
    slope = slope_sub(mover.tuning, distance) + mover.sink_sub
    if depth > 0 and body.z_sub - z > slope:  # no room on the step below, so it walks off this one
        return _try_spot(mover, terrain, feet, slope)
    if depth <= 0 and z - body.z_sub > mover.tuning.trace_sub and mover.floor_piece != NO_PIECE:
        foot = _foot_of_riser(mover, terrain, (x, y, z))
        trace_floor(mover, terrain, x, y)
        depth = capsule_depth(mover, foot)
    return z, depth


@kernel
def _stride(mover: Mover, terrain: Terrain, dx: int, dy: int, distance: int) -> None:
    """Move across. On the ground, the feet follow it up and down."""
    body, tuning = mover.body, mover.tuning
    x, y = body.x_sub + dx, body.y_sub + dy
    for attempt in range(PUSHES_MAX + 1):
        x, y = fence(mover, terrain, x, y, _reach(tuning, distance))
        # Being pushed back past the start would make a body jitter against what it leans on.
        if attempt == PUSHES_MAX or (x - body.x_sub) * dx + (y - body.y_sub) * dy < 0:
            x, y = body.x_sub, body.y_sub
        z, depth = _try_stride(mover, terrain, x, y, distance)
        if depth <= 0:
            _arrive(mover, terrain, (x, y, z))
            break
        level = length(mover.normal_x, mover.normal_y)
        if level == 0:
            continue
        outward = scale(mover.normal_x, ONE, level), scale(mover.normal_y, ONE, level), 0
        x, y, _ = moved((x, y, 0), outward, min(depth * ONE // level, distance) + _SKIN_SUB)
        _glance_off(mover, outward)
    if attempt == PUSHES_MAX:
        body.vx_sub_s, body.vy_sub_s, body.drift_x_sub_s, body.drift_y_sub_s = 0, 0, 0, 0
        mover.hit = 1


@kernel
def _perch(mover: Mover) -> None:
    body = mover.body
    body.footing, body.surface, body.grip = Footing.PERCH.value, Surface.WALKABLE.value, 100
    body.vz_sub_s, body.drift_x_sub_s, body.drift_y_sub_s = 0, 0, 0


@kernel
def _is_held_in_place(mover: Mover, feet: Vector) -> bool:
    """Whether pushes have only undone a fall. So small a move would make a body jitter."""
    body = mover.body
    return (
        feet[0] == body.x_sub and feet[1] == body.y_sub and abs(feet[2] - body.z_sub) <= _SKIN_SUB
    )


@kernel
def _rise_or_fall(mover: Mover, terrain: Terrain, dz: int) -> None:
    body, tuning = mover.body, mover.tuning
    x, y, z = body.x_sub, body.y_sub, body.z_sub + dz
    for pushes in range(PUSHES_MAX):
        z, depth = _try_spot(mover, terrain, (x, y, z), tuning.trace_sub if dz < 0 else 0)
        if depth <= 0:
            if pushes > 0 and dz < 0 and _is_held_in_place(mover, (x, y, z)):
                break
            _arrive(mover, terrain, (x, y, z))
            return
        normal = mover.normal_x, mover.normal_y, mover.normal_z
        x, y, z = moved((x, y, z), normal, depth + _SKIN_SUB)
        z = clamp(z, body.z_sub - abs(dz) - _SKIN_SUB, body.z_sub + abs(dz) + _SKIN_SUB)
        x, y = fence(mover, terrain, x, y, _reach(tuning, abs(dz)))
        surface = classify(tuning, normal[2])
        if surface == Surface.WALKABLE and dz < 0:
            _perch(mover)
        elif body.footing != Footing.PERCH:
            _glance_off(mover, normal)
            if surface == Surface.STEEP:
                body.footing, body.surface = Footing.SLIDE.value, surface
    body.vz_sub_s = 0
    if dz < 0:  # wedged, so it must be able to jump out
        _perch(mover)


@kernel
def step_size(tuning: Tuning, distance: int) -> int:
    """The length of a check: half of the tick's distance, within the limits.

    The distance counts height too, or a slight drift would use up the checks and brake a fall.
    """
    if distance < tuning.step_sub_min:
        return tuning.step_sub_max
    return clamp((distance + 1) // 2, tuning.step_sub_min, tuning.step_sub_max)


@kernel
def _probe_length(mover: Mover, terrain: Terrain, left: Vector, wanted: int) -> int:
    """How much of a check the next probe may cover, with so much of the move left."""
    body = mover.body
    look_ahead(mover, terrain, (body.x_sub, body.y_sub, body.z_sub), left)
    return min(wanted, mover.tuning.probe_sub if mover.piece_count > 0 else STRIDE_SUB_MAX)


@kernel
def sweep(mover: Mover, terrain: Terrain, move: Vector, checks_max: int) -> None:
    """Move the body by a displacement, sliding along what it meets, in up to so many checks."""
    body, tuning = mover.body, mover.tuning
    across = length(move[0], move[1])
    whole = max(across if move[2] == 0 else isqrt(dot(move, move)), 1)
    step = step_size(tuning, whole)
    done, done_move, check_end = 0, (0, 0, 0), 0
    while done < whole:
        if done == check_end:
            if body.checks == checks_max:
                break
            body.checks, check_end = body.checks + 1, min(done + step, whole)
        part = _probe_length(mover, terrain, minus(move, done_move), check_end - done)
        done += part
        reached = move if done == whole else moved((0, 0, 0), move, done * ONE // whole)
        dx, dy, dz = minus(reached, done_move)
        done_move = reached
        if across > 0 or body.footing == Footing.GROUND:
            _stride(mover, terrain, dx, dy, part if dz == 0 else length(dx, dy))
        if dz != 0 and body.footing != Footing.GROUND:
            _rise_or_fall(mover, terrain, dz)


@kernel
def settle(mover: Mover, terrain: Terrain) -> None:
    """Push the body out of what it was put into, or what has moved into it.

    If there is no room, it stays unsettled: what it overlaps lets it through, and all else holds.
    """
    body, tuning = mover.body, mover.tuning
    x, y, z = mover.anchor_x, mover.anchor_y, mover.anchor_z = body.x_sub, body.y_sub, body.z_sub
    reach = min(tuning.radius_sub + 2 * _SKIN_SUB, STRIDE_SUB_MAX)
    body.unsettled = 0
    for attempt in range(PUSHES_MAX):
        look_around(mover, terrain, (x, y, z))
        if attempt > 0:
            trace_floor(mover, terrain, x, y)
            z = max(z, mover.floor_z)
        depth = capsule_depth(mover, (x, y, z))
        if depth <= 0:
            body.x_sub, body.y_sub, body.z_sub = x, y, z
            return
        normal = mover.normal_x, mover.normal_y, mover.normal_z
        x, y, z = moved((x, y, z), normal, depth + _SKIN_SUB)
        z = clamp(z, body.z_sub - reach, body.z_sub + reach)
        x, y = fence(mover, terrain, x, y, reach)
    body.unsettled = 1
