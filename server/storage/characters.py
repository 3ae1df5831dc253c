"""Characters: the one record of a player, kept between connections and carried between zones.

``read_character`` makes it from what the simulation holds, and ``spawn_character`` gives that back.
Nothing runs down while a player is away, and nothing is earned, so it gains nothing by leaving.
"""

import collections
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import msgspec

from ...kernel.intmath import SUB
from ...sim import GAITS, Commands, Gait, Gate, Kind, Motion, Rules, Spawn, World
from ...sim.codes import ABSENT, FIRST_LAYER, PILOT_TRAITS, Chosen, CommandKind
from ...sim.commands import heading_to_degrees
from ...sim.looks import Look
from ...sim.platformer.timing import now_beat
from ...sim.platformer.views import ride
from ...sim.records import Record, record_of
from ...sim.status.gates import UNTIL_CLEARED

_DEFAULT_GAIT = GAITS["warrior"]
_ANY_RULES = Rules()
_OF_BODY = ("vx_cm_s", "vy_cm_s", "sliding", "drift_x_cm_s", "drift_y_cm_s")
_OF_CHOICES = {
    "chosen_gait": Chosen.GAIT,
    "chosen_classic": Chosen.CLASSIC,
    "chosen_platformer": Chosen.PLATFORMER,
}
_OF_GRANTS = (("older_grant_cm", "older_grant_ms"), ("grant_cm", "grant_ms"))
_OF_PLACE = frozenset({*_OF_BODY, "chosen_classic", "chosen_platformer"})
"""The names in ``Character.carried`` that a warp leaves behind."""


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
    """The gait that the game chose, which holds under either model; or else the classic one."""
    walking: bool = False
    speed_percent: int = 100
    gates_ms: dict[str, int | None] = {}
    """The time left of each gate, by name; None until it is cleared."""
    debt_cm: int = 0
    last_number: int = 0
    stance: Stance | None = None
    """Set while it is a platformer at ``place``."""
    carried: dict[str, int] = {}
    """The rest of what the simulation holds of it, by name. Whatever is usual is left out."""
    game: bytes = b""
    """The game's part. The server never looks inside, and with no game keeps it as it is."""
    guest: bool = False
    """It signed in as nobody, and cannot come back, so no store need keep it."""
    way_out: tuple[str, tuple[int, int] | None] | None = None
    """In an instance: the zone and place that it goes to once that is not open to it."""

    @property
    def worn(self) -> dict[str, int]:
        """The fields of its ``Look`` that are not 0."""
        return {name: self.carried[name] for name in Look._fields if name in self.carried}

    def moved(self, zone: str, place: tuple[int, int] | None) -> Self:
        """The same character elsewhere, where its body and its model would mean nothing."""
        if (zone, place) == (self.zone, self.place):
            return self
        carried = {name: value for name, value in self.carried.items() if name not in _OF_PLACE}
        return msgspec.structs.replace(self, zone=zone, place=place, stance=None, carried=carried)


def _stance_of(record: Record) -> Stance | None:
    if (body := record.body) is None:
        return None
    platform, beat = (body.platform, body.beat) if body.platform else (None, 0)
    return Stance(z_cm=body.z_cm, vz_cm_s=body.vz_cm_s, platform=platform, beat=beat)


def _carried_of(record: Record) -> dict[str, int]:
    carried = {name: 1 for name, bit in _OF_CHOICES.items() if record.chosen & bit}
    carried |= {name: number for name, number in record.look._asdict().items() if number}
    if record.body is not None:
        carried |= {name: int(value) for name in _OF_BODY if (value := getattr(record.body, name))}
    if (record.hidden, record.layers) != (0, FIRST_LAYER):
        carried |= {"hidden": record.hidden, "layers": record.layers}
    if record.spent_ms != ABSENT:
        carried["spent_ms"] = record.spent_ms
    for names, left in zip(_OF_GRANTS, (record.grants[:2], record.grants[2:]), strict=True):
        if min(left) > 0:
            carried.update(zip(names, left, strict=True))
    return carried


def read_character(world: World, actor: int, entered: Character) -> Character:
    """A character as play has left it. Its actor is in the world, or the latest step removed it."""
    record, gait = record_of(world.state, actor), _DEFAULT_GAIT
    if record.chosen & Chosen.GAIT:
        gait = Gait(Motion(record.run_sub_s / SUB), Motion(record.walk_sub_s / SUB))
    return msgspec.structs.replace(
        entered,
        place=(record.x_cm, record.y_cm),
        heading_degrees=heading_to_degrees(record.heading),
        race=record.race,
        run_cm_s=gait.run.speed_cm_s,
        walk_cm_s=gait.walk.speed_cm_s,
        walking=bool(record.walking),
        speed_percent=record.speed_percent,
        gates_ms={
            gate.name.lower(): None if left == UNTIL_CLEARED else left * 1000 // world.rules.tick_hz
            for gate, left in zip(Gate, record.gate_ticks, strict=True)
            if left
        },
        debt_cm=record.debt_cm,
        last_number=record.change_number,
        stance=_stance_of(record),
        carried=_carried_of(record),
    )


def spawn_character(
    commands: Commands, actor: int, character: Character, traits: int, world: World | None
) -> None:
    """Add the commands that bring a character that has a place into a world.

    The order matters. A body takes its speed when it is placed, and a gate may forbid a launch.
    """
    assert character.place is not None
    rules = world.rules if world else _ANY_RULES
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
    commands.set_look(actor, **character.worn)
    _restore_sight(commands, actor, character.carried)
    _restore_speed(commands, actor, character)
    _restore_account(commands, actor, character, rules)
    if traits & PILOT_TRAITS == PILOT_TRAITS:
        _restore_body(commands, actor, character, world)
    for name, left_ms in character.gates_ms.items():
        ticks = None if left_ms is None else rules.ticks(left_ms)
        commands.apply_gate(actor, Gate.parse(name), ticks)


def _restore_sight(commands: Commands, actor: int, carried: dict[str, int]) -> None:
    if "hidden" in carried or "layers" in carried:
        commands.set_sight(actor, bool(carried.get("hidden")), carried.get("layers", FIRST_LAYER))


def _restore_speed(commands: Commands, actor: int, character: Character) -> None:
    run, walk = Motion(character.run_cm_s), Motion(character.walk_cm_s)
    usual = _DEFAULT_GAIT.run.speed_sub_s, _DEFAULT_GAIT.walk.speed_sub_s
    if (run.speed_sub_s, walk.speed_sub_s) != usual:
        commands.set_gait(actor, Gait(run, walk))
    if character.walking:
        commands.set_walking(actor, True)
    if character.speed_percent != 100:
        commands.set_speed(actor, character.speed_percent)


def _restore_account(commands: Commands, actor: int, character: Character, rules: Rules) -> None:
    carried = character.carried
    chosen = sum(bit for name, bit in _OF_CHOICES.items() if carried.get(name))
    if chosen or "spent_ms" in carried:
        commands.add(CommandKind.RESTORE, actor, chosen, carried.get("spent_ms", ABSENT))
    for distance, time in _OF_GRANTS:
        if distance in carried:  # the command adds the lag window to a grant's duration
            commands.grant(actor, carried[distance], carried.get(time, 0) - rules.lag_window_ms)


def _restore_body(
    commands: Commands, actor: int, character: Character, world: World | None
) -> None:
    """A fall goes on where it left off, or a player could hover by logging in again and again."""
    stance, place = character.stance, character.place
    if stance is not None or character.carried.get("chosen_platformer"):
        commands.offer_platformer(actor)
    if stance is None or place is None:
        return
    feet = *place, stance.z_cm
    if stance.platform is not None and world is not None:
        beats = stance.beat, now_beat(world.state)
        feet = ride(world.state.platforms, stance.platform, feet, beats)
    commands.place(actor, *feet)
    vx, vy, sliding, *drift = (character.carried.get(name, 0) for name in _OF_BODY)
    if stance.vz_cm_s or any(drift):
        commands.launch(actor, drift[0], drift[1], stance.vz_cm_s)
    if vx or vy or sliding:
        commands.add(CommandKind.RESTORE_BODY, actor, vx, vy, sliding)


def check_character(character: Character) -> None:
    """Raises InputError unless a stored character, which anyone may have edited, can be spawned."""
    placed = character.moved(character.zone, character.place or (0, 0))
    spawn_character(Commands(), 1, placed, PILOT_TRAITS, None)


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
