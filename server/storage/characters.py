"""Characters: what is kept of a player between connections and carried between zones.

Gates do not run down while their player is away, and spent credit is only earned back by time,
so a player gains nothing by leaving and coming back.
"""

import collections
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import msgspec

from ...sim import GAITS, ActorView, Commands, Gait, Gate, Kind, Motion, Rules, Spawn

_DEFAULT_GAIT = GAITS["warrior"]
_ANY_RULES = Rules()


class Stance(msgspec.Struct, frozen=True, kw_only=True):
    """What a platformer has beyond a place. Rounded down, so that coming back gains no height."""

    z_cm: int
    vz_cm_s: int = 0
    platform: int | None = None
    beat: int = 0
    """When it stood on that platform, which says where the platform was."""


class Character(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    zone: str = ""
    place: tuple[int, int] | None = None
    """Map-local centimetres; None for the zone's spawn point."""
    heading_degrees: float = 0
    race: int = 0
    run_cm_s: float = _DEFAULT_GAIT.run.speed_cm_s
    walk_cm_s: float = _DEFAULT_GAIT.walk.speed_cm_s
    walking: bool = False
    speed_percent: int = 100
    gates_ms: dict[str, int | None] = {}
    """The time left of each gate, by name; None until it is cleared."""
    debt_cm: int = 0
    last_number: int = 0
    stance: Stance | None = None
    """Set while it is a platformer at ``place``."""
    carried: dict[str, int] = {}
    """The rest of what the simulation holds of it, by name."""
    game: bytes = b""
    """The game's part. The server never looks inside, and with no game keeps it as it is."""
    guest: bool = False
    """It signed in as nobody, and cannot come back, so no store need keep it."""

    def moved(self, zone: str, place: tuple[int, int] | None) -> Self:
        """The same character elsewhere, where its stance would mean nothing."""
        stance = self.stance if (zone, place) == (self.zone, self.place) else None
        return msgspec.structs.replace(self, zone=zone, place=place, stance=stance)


def _stance_of(actor: ActorView) -> Stance | None:
    if (body := actor.body) is None:
        return None
    return Stance(
        z_cm=math.floor(actor.z),
        vz_cm_s=math.floor(body.velocity[2]),
        platform=body.platform,
        beat=body.beat if body.platform else 0,
    )


def character_of(actor: ActorView, zone: str, rules: Rules, debt_cm: int = 0) -> Character:
    gait = actor.gait if actor.body is None else _DEFAULT_GAIT  # it may come back as classic
    return Character(
        name=actor.name,
        zone=zone,
        place=(actor.x, actor.y),
        heading_degrees=actor.heading_degrees,
        race=actor.race,
        run_cm_s=gait.run.speed_cm_s,
        walk_cm_s=gait.walk.speed_cm_s,
        walking=actor.walking,
        speed_percent=actor.speed_percent,
        gates_ms={
            gate.name.lower(): None if ticks is None else ticks * 1000 // rules.tick_hz
            for gate, ticks in actor.gates.items()
        },
        debt_cm=debt_cm,
        last_number=actor.track.change_number if actor.track else 0,
        stance=_stance_of(actor),
    )


def spawn_character(
    commands: Commands, actor: int, character: Character, traits: int, rules: Rules
) -> None:
    """Add the commands that bring a character that has a place into a world."""
    assert character.place is not None
    spawn = Spawn(
        kind=Kind.PLAYER,
        name=character.name,
        heading_degrees=character.heading_degrees,
        race=character.race,
        traits=traits,
        debt_cm=character.debt_cm,
        last_number=character.last_number,
    )
    commands.spawn(actor, *character.place, spawn)
    run, walk = Motion(character.run_cm_s), Motion(character.walk_cm_s)
    usual = _DEFAULT_GAIT.run.speed_sub_s, _DEFAULT_GAIT.walk.speed_sub_s
    if (run.speed_sub_s, walk.speed_sub_s) != usual:
        commands.set_gait(actor, Gait(run, walk))
    if character.walking:
        commands.set_walking(actor, True)
    if character.speed_percent != 100:
        commands.set_speed(actor, character.speed_percent)
    for name, left_ms in character.gates_ms.items():
        ticks = None if left_ms is None else rules.ticks(left_ms)
        commands.apply_gate(actor, Gate.parse(name), ticks)


def check_character(character: Character) -> None:
    """Raises InputError unless a stored character, which anyone may have edited, can be spawned."""
    placed = character.moved(character.zone, character.place or (0, 0))
    spawn_character(Commands(), 1, placed, 0, _ANY_RULES)


class Unavailable(NamedTuple):
    """A store could not say whether it has a character, so no new one may take its place."""

    detail: str


Loaded = Callable[[Character | Unavailable | None], None]


class CharacterStore(Protocol):
    """Neither method may block. A load after a save must give what was saved."""

    def load(self, name: str, done: Loaded) -> None:
        """Call ``done``, now or later, on the server's own thread."""

    def save(self, character: Character) -> None: ...


class MemoryStore:
    """Keeps characters for as long as the process runs, forgetting the oldest past a limit."""

    def __init__(self, characters_max: int = 100_000) -> None:
        self._characters: collections.OrderedDict[str, Character] = collections.OrderedDict()
        self._characters_max = characters_max

    def load(self, name: str, done: Loaded) -> None:
        done(self._characters.get(name))

    def save(self, character: Character) -> None:
        self._characters[character.name] = character
        self._characters.move_to_end(character.name)
        if len(self._characters) > self._characters_max:
            self._characters.popitem(last=False)
