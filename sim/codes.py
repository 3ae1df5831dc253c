"""The simulation's vocabulary. Recordings and the wire hold these numbers, so they never change."""

import enum

DESTINATION_CM_MAX = 1_000
"""Every client cuts its destination to this far ahead."""
ABSENT = -1
"""In a packet: no acknowledgement, or no exact position."""
CHANGE_NUMBERS = 1 << 16
"""Changes are numbered modulo this."""
NAME_BYTES_MAX = 32
FOLLOW_CM_MAX = 30_000
SIGHT_CM_MAX = 6_000
LEASH_CM_MAX = 1_000_000
LAYERS = 63
FIRST_LAYER = 1
"""The bit of layer 0, which is the only one that a new actor is in."""
ACTORS_MAX = 1 << 20
"""Actor ids run from 1 to just below this."""
COORDINATE_CM_MAX = 1 << 23
"""Coordinates in commands are clamped to plus or minus this, which is beyond any map."""

COMMAND_WIDTH = 12
"""A command is a row of integers: kind, actor, arrival time in ms, and nine arguments."""
EVENT_WIDTH = 12
"""An event is a row of integers: kind, actor, and ten values."""


class Kind(enum.IntEnum):
    """What an actor is."""

    PLAYER = 0
    MONSTER = 1
    NPC = 2
    STONE = 3
    DOOR = 4


class Temper(enum.IntEnum):
    """Whether an actor that has no client wanders while a player is near, and how often."""

    STILL = 0
    CALM = 1
    AGGRESSIVE = 2


class Trait(enum.IntEnum):
    """What the client that controls an actor can do, as bits. An actor with none has no client."""

    CLIENT = 1
    """Its packets move it, as far as the validator allows."""
    ACKS = 2
    """It acknowledges numbered changes."""
    EXACT = 4
    """Its MOVE packets carry its exact position, so it is held to the tighter allowance."""
    OBEYS = 8
    """It goes to a stop position when told one, although it cannot acknowledge."""
    INPUTS = 16
    """It can send the platformer model's inputs, so its actor may be given that model."""
    FIRST_RULES = 32
    """It predicts that model as rules version 1 has it, so its body is stepped that way."""


PILOT_TRAITS = Trait.ACKS | Trait.INPUTS
"""What a client needs to steer a platformer."""


class Chosen(enum.IntEnum):
    """What the game has chosen for an actor, as bits. No login undoes these."""

    GAIT = 1
    CLASSIC = 2
    PLATFORMER = 4


class Func(enum.IntEnum):
    """What a movement packet reports. From SKILL up, the low seven bits name the skill's motion."""

    WAIT = 0
    MOVE = 1
    ATTACK = 2
    COMBO = 3
    MOB_SKILL = 4
    EMOTION = 5
    SKILL = 128


class Verdict(enum.IntEnum):
    """What became of a command. From TOO_FAST up, it is the reason for a refusal."""

    ACCEPTED = 0
    IGNORED = 1
    """No such actor, or a command that cannot apply to it now."""
    STALE = 2
    """Dropped, and no violation: it predates a change, or lacked search budget in version 1."""
    TOO_FAST = 3
    BLOCKED = 4
    GATED = 5
    CLOCK = 6
    LAG = 7
    """The one refusal that is not a violation."""
    BAD_ACK = 8
    SLIP = 9
    """Only ever a refusal's rule, whose reason is LAG: its client slipped through a closed gap."""


class Cause(enum.IntEnum):
    """Why a numbered change was issued. From JOIN up, the client must go to its position."""

    SPEED = 0
    GATES = 1
    JOIN = 2
    STOP = 3
    PUSH = 4
    TELEPORT = 5
    CORRECTION = 6


class CommandKind(enum.IntEnum):
    """The first integer of a command. ``commands.ARGUMENTS`` names the arguments of each."""

    PACKET = 1
    ACK = 2
    SPAWN = 3
    REMOVE = 4
    NAME = 5
    RESUME = 6
    GO = 7
    HALT = 8
    FACE = 9
    TELEPORT = 10
    KNOCK_BACK = 11
    SET_SPEED = 12
    SET_GAIT = 13
    SET_WALKING = 14
    APPLY_GATE = 15
    CLEAR_GATE = 16
    GRANT = 17
    RESYNC = 18
    SET_TEMPER = 19
    FOLLOW = 20
    SET_RACE = 21
    RESTORE = 22
    WALK = 30
    GUARD = 31
    SET_LOOK = 32
    ACT = 33
    SET_SIGHT = 34
    SET_MODEL = 40
    INPUT = 41
    STEER = 42
    LAUNCH = 43
    PLACE = 44
    ADD_PLATFORM = 45
    ROUTE_PLATFORM = 46
    REMOVE_PLATFORM = 47
    RESTORE_BODY = 48


class EventKind(enum.IntEnum):
    """The first integer of an event. ``events`` has a record type for each."""

    SPAWNED = 1
    REMOVED = 2
    ARRIVED = 3
    CHANGED = 4
    REFUSED = 5
    FOUGHT = 6
    NO_WAY = 10
    AGGROED = 11
    LEASHED = 12
