"""Exact integer mathematics: the same results on every processor.

Angles are binary: 65,536 to the turn. Heading 0 points along +y and a quarter turn along +x.
"""

import math

import numpy as np

from .compiler import kernel, unchecked_kernel

SUB_BITS = 8
SUB = 1 << SUB_BITS
"""Fixed-point lengths (names ending in ``_sub``) count 256ths of a centimetre."""

TURN = 1 << 16
QUARTER_TURN = TURN // 4
UNIT_BITS = 16
UNIT = 1 << UNIT_BITS
"""The value of 1.0 in sines, unit vectors and fractions."""

_TABLE_STEP = 16  # angles between table entries; the rest is interpolated
_PI_Q60 = 0x3243F6A8885A308D


def _quarter_sine_table() -> list[int]:
    """Sines by Taylor series on Python's integers, which keeps the platform's libm out."""
    table = []
    for angle in range(0, QUARTER_TURN + 2 * _TABLE_STEP, _TABLE_STEP):
        radians = term = total = _PI_Q60 * 2 * angle // TURN
        for power in range(3, 19, 2):
            term = -(term * radians * radians >> 120) // (power * (power - 1))
            total += term
        table.append((total + (1 << 35)) >> 36)
    return table


_SINES_Q24 = np.array(_quarter_sine_table(), np.int64)


@kernel
def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


@kernel
def isqrt(value: int) -> int:
    """The exact floor of a square root. The float is a first guess only."""
    root = int(math.sqrt(value))
    if root * root > value:
        return root - 1
    return root + 1 if value - root * root > 2 * root else root


@kernel
def length(dx: int, dy: int) -> int:
    """The floor of a vector's length. Each part must be below 2**31 in size."""
    return isqrt(dx * dx + dy * dy)


@kernel
def scale(value: int, numerator: int, denominator: int) -> int:
    """``value * numerator / denominator`` toward zero, so that no direction is favoured."""
    product = value * numerator
    sign = product >> 63  # no branch: the sign of a step is as good as random
    return (abs(product) // denominator ^ sign) - sign


@unchecked_kernel
def sine(angle: int) -> int:
    """The sine of a binary angle, where 1.0 is ``UNIT``."""
    folded = angle & (TURN // 2 - 1)
    entry, part = divmod(min(folded, TURN // 2 - folded), _TABLE_STEP)
    exact = _SINES_Q24[entry] * (_TABLE_STEP - part) + _SINES_Q24[entry + 1] * part
    size = int(exact + 128 * _TABLE_STEP) // (256 * _TABLE_STEP)
    return -size if angle & (TURN // 2) else size


@kernel
def cosine(angle: int) -> int:
    return sine(angle + QUARTER_TURN)


@kernel
def toward(x: int, y: int, heading: int, reach_cm: int) -> tuple[int, int]:
    """The point at some distance from another, along a heading."""
    return x + scale(sine(heading), reach_cm, UNIT), y + scale(cosine(heading), reach_cm, UNIT)


@kernel
def _falls_short(angle: int, small: int, large: int) -> bool:
    return sine(angle) * large < cosine(angle) * small


@kernel
def _arctangent(small: int, large: int) -> int:
    """The least angle, up to an eighth of a turn, whose tangent reaches ``small / large``.

    The float is a first guess only.
    """
    angle = clamp(int(math.atan(small / large) * TURN / math.tau) + 1, 0, TURN // 8)
    while angle < TURN // 8 and _falls_short(angle, small, large):
        angle += 1
    while angle > 0 and not _falls_short(angle - 1, small, large):
        angle -= 1
    return angle


@kernel
def heading_of(dx: int, dy: int) -> int:
    """The heading of a vector, to about one binary unit; 0 for the zero vector."""
    small, large = min(abs(dx), abs(dy)), max(abs(dx), abs(dy))
    if large == 0:
        return 0
    angle = _arctangent(small, large)
    if abs(dx) > abs(dy):
        angle = QUARTER_TURN - angle
    if dy < 0:
        angle = TURN // 2 - angle
    return (-angle if dx < 0 else angle) & (TURN - 1)


@kernel
def mix32(value: int) -> int:
    """Scramble the low 32 bits of a value: the source of all seeded randomness in kernels."""
    value &= 0xFFFFFFFF
    value = ((value ^ (value >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    value = ((value ^ (value >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return value ^ (value >> 15)
