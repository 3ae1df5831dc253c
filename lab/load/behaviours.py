"""What a bot can be, and how a mix of those is written."""

import enum
import math
import re

from ...errors import InputError


class Behaviour(enum.IntEnum):
    WALK = 0
    """Runs to random points, and sends its destination and exact position."""
    CLICK = 1
    """The same, but sends destinations alone, as the classic client does."""
    KEYS = 2
    """Steers by keyboard, with a camera that follows."""
    FIGHT = 3
    """Runs, stops and attacks."""
    IDLE = 4
    """Stands, and only keeps its connection alive."""
    VISIT = 5
    """Runs for some seconds, leaves, and joins again."""
    SCRIPT = 6
    """Follows a recorded player."""
    SPEED = 7
    """Runs at twice its speed."""
    TELEPORT = 8
    """Jumps to its destination."""
    WALL = 9
    """Runs through walls."""
    CLOCK = 10
    """Runs its whole client, time stamps too, twice as fast."""


CHEATS = tuple(kind for kind in Behaviour if kind >= Behaviour.SPEED)
MIXABLE = {kind.name.lower(): kind for kind in Behaviour if kind < Behaviour.SCRIPT}

Mix = tuple[tuple[Behaviour, float], ...]


def parse_mix(text: str) -> Mix:
    """Read shares such as ``walk=8,keys=1,idle=1``. A name alone has a share of 1."""
    shares: dict[Behaviour, float] = {}
    for part in filter(str.strip, re.split("[,;]", text)):
        name, equals, share = (word.strip() for word in part.partition("="))
        if name.lower() not in MIXABLE:
            raise InputError(f"--mix: {name!r} is not one of {', '.join(MIXABLE)}")
        try:
            value = float(share.removesuffix("%")) if equals else 1.0
        except ValueError:
            value = math.nan
        if not 0 <= value <= 1e9:
            raise InputError(f"--mix: the share of {name} is {share!r}, not a number from 0 to 1e9")
        kind = MIXABLE[name.lower()]
        shares[kind] = shares.get(kind, 0) + value
    if not sum(shares.values()):
        raise InputError("--mix: no behaviour has a share")
    return tuple(shares.items())
