"""From held keys to a heading, and the camera that follows.

These are kernels, so that one player and the load bots steer by the same rules. Angles are
binary, and a positive turn is to the left.
"""

import enum

from ..kernel import kernel
from ..kernel.intmath import QUARTER_TURN, TURN

KEY_DESTINATION_CM = 300
"""A held key names a point this far ahead, renewed on every frame."""
CAMERA_DEGREES_S = 20
"""How fast the camera follows a key held straight to the side."""
NO_DIRECTION = -1
CAMERA_BITS = 16
"""A camera's angle has this many bits below the binary unit, so that short frames add up."""

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8


class Key(enum.IntFlag):
    """A direction key. Up wins over Down, and Left over Right."""

    UP = _UP
    DOWN = _DOWN
    LEFT = _LEFT
    RIGHT = _RIGHT


@kernel
def key_direction(keys: int) -> int:
    """One of eight angles from the camera's, or NO_DIRECTION."""
    side = 1 if keys & _LEFT else -1 if keys & _RIGHT else 0
    if keys & _UP:
        return side * TURN // 8 % TURN
    if keys & _DOWN:
        return TURN // 2 - side * TURN // 8
    return side * QUARTER_TURN % TURN if side != 0 else NO_DIRECTION


@kernel
def follow_camera(camera: int, direction: int, elapsed_ms: int) -> int:
    """The camera after a frame: it turns at the full rate sideways, and at half on a diagonal."""
    aside = direction % (TURN // 2)
    aside = min(aside, TURN // 2 - aside)
    turn = (aside * CAMERA_DEGREES_S * elapsed_ms << CAMERA_BITS) // (90 * 1000)
    return (camera + (turn if direction < TURN // 2 else -turn)) % (TURN << CAMERA_BITS)
