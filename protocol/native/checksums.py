"""What a client's checksum covers. Both sides build the same list of integers and hash it."""

import struct
import zlib
from collections.abc import Sequence

CLASSIC_FIELDS = ("x", "y", "ground_z_sub", "speed_sub_s", "gates")
"""The position as last reported or placed, the ground's height there, and the player's status."""
PLATFORMER_FIELDS = (
    *("x_sub", "y_sub", "z_sub", "heading", "vx_sub_s", "vy_sub_s", "vz_sub_s"),
    *("drift_x_sub_s", "drift_y_sub_s", "footing", "platform", "speed_sub_s", "gates"),
)
"""Members of the body, once the input of a beat has been run."""


def checksum(words: Sequence[int]) -> int:
    """The CRC-32 of the words as little-endian 64-bit integers."""
    return zlib.crc32(struct.pack(f"<{len(words)}q", *words))
