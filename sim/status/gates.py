"""Gates: the states that stop an actor from moving itself.

Every gate blocks the actor's own translation from its first tick. Gates stack, each with its own
end, and the actor is free on the tick on which the last one ends. The table gives the rest.
"""

import enum
from typing import NamedTuple

from ...errors import InputError


class Gate(enum.IntEnum):
    """A gate. In a mask of gates, its bit is ``1 << gate``."""

    DEAD = 0
    STUNNED = 1
    KNOCK_DOWN = 2
    PARALYSIS = 3
    FAINT = 4
    SLEEP = 5
    LOCK = 6
    MOVING_SKILL = 7
    SYNCING = 8
    PRIVATE_SHOP = 9
    EMOTION = 10

    @classmethod
    def parse(cls, name: str) -> "Gate":
        """The gate of this name, in any letter case and with spaces, dashes or underscores."""
        letters = "".join(filter(str.isalpha, name)).upper()
        for gate in cls:
            if gate.name.replace("_", "") == {"STUN": "STUNNED"}.get(letters, letters):
                return gate
        known = ", ".join(gate.name.lower() for gate in cls)
        raise InputError(f"{name!r} is not a gate; the gates are {known}")


class GateRule(NamedTuple):
    """What a gate blocks besides translation, and what it clears. All else is kept."""

    blocks: str
    """Any of: turn; act (attacks and skills); push (knock-back); camera (its follow)."""
    clears: str
    """Any of: goal (the destination, or a stored click); keys (held keys); gates (all others)."""


# fmt: off
GATE_TABLE = {
    #                            blocks                   clears
    Gate.DEAD:         GateRule("turn act push camera",  "goal keys gates"),
    Gate.STUNNED:      GateRule("turn act      camera",  "goal"),
    Gate.KNOCK_DOWN:   GateRule("turn act      camera",  "goal"),
    Gate.PARALYSIS:    GateRule("turn act push camera",  ""),
    Gate.FAINT:        GateRule("turn act      camera",  ""),
    Gate.SLEEP:        GateRule("turn act      camera",  "goal"),
    Gate.LOCK:         GateRule("turn          camera",  "goal"),
    Gate.MOVING_SKILL: GateRule("",                      "goal"),
    Gate.SYNCING:      GateRule("turn act",              "goal"),
    Gate.PRIVATE_SHOP: GateRule("turn act      camera",  ""),
    Gate.EMOTION:      GateRule("turn act      camera",  ""),
}
# fmt: on

GATE_COUNT = len(Gate)
UNTIL_CLEARED = -1
"""The duration of a gate that has an explicit end instead."""


def _mask(column: str, word: str) -> int:
    rows = GATE_TABLE.items()
    return sum(1 << gate for gate, rule in rows if word in getattr(rule, column).split())


BLOCKS_TURN = _mask("blocks", "turn")
BLOCKS_ACT = _mask("blocks", "act")
BLOCKS_PUSH = _mask("blocks", "push")
BLOCKS_CAMERA = _mask("blocks", "camera")
CLEARS_GOAL = _mask("clears", "goal")
CLEARS_KEYS = _mask("clears", "keys")
CLEARS_GATES = _mask("clears", "gates")


def gates_in(mask: int) -> frozenset[Gate]:
    """The gates whose bits are set in a mask."""
    return frozenset(gate for gate in Gate if mask >> gate & 1)
