"""From spawn files to commands: spawning a world's monsters, and respawning those removed.

This runs outside the simulation and only issues commands, so a recording holds all that it did
and a replay needs neither the spawn files nor the monster table. It is seeded all the same: equal
files and rules give equal spawns.
"""

import collections
import copy
import functools
import heapq
import itertools
import math
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ...kernel import I32, I64
from ...maps.formats import spawn_files
from ...maps.formats.spawn_files import SpawnFiles, SpawnType
from ...maps.generator.noise import Dice
from ...maps.oddities import Oddities
from ...maps.query.blocking import nearest_free, point_blocked, segment_clear
from ..actions import LANDING_RADIUS_CM
from ..codes import CommandKind, EventKind, Kind, Temper
from ..commands import ARGUMENTS, Commands, Spawn, heading_from_degrees
from ..events import Tick
from ..world import World
from .species import DEFAULT_RADIUS_CM, MonsterTable, Species
from .survivors import Claim, Survivors

POPULATION_MAX = 100_000
"""Records are left out, with a warning, once they could bring the number of actors past this."""
EXCLUDED_AREAS_MAX = 256
"""Excluded areas past this many are ignored, with a warning."""
RESPAWNS_PER_TICK_MAX = 16
"""Further packs that are due wait for the next tick."""

_PLACE_TRIES = 16
_ANYWHERE_TRIES = 256
_PACK_SPREAD_CM = 400
_MOULDS_MAX = 8_192
_SPAWN_FILES_KEPT = 16
_X, _Y, _HEADING = (3 + ARGUMENTS[CommandKind.SPAWN].index(name) for name in ("x", "y", "heading"))
"""Columns of a spawn command."""
_KINDS_BY_FILE = {"npc.txt": Kind.NPC, "stone.txt": Kind.STONE}

Point = tuple[int, int]
RecordKey = tuple[str, int, int, int]
"""What tells a record from others after its file has been edited: type, vnum, x and y."""


class Respawn(NamedTuple):
    """A pack whose leader has been removed."""

    record: RecordKey
    due_tick: int
    followers: list[int]
    """What remains of the old pack."""


class Newcomer(NamedTuple):
    """An actor whose spawn has been ordered."""

    actor: int
    kind: Kind
    name: str
    place: Point


def _key_of(record: spawn_files.Spawn) -> RecordKey:
    return record.type.name.lower(), record.vnum, record.x, record.y


@dataclass(frozen=True, slots=True)
class _Spawner:
    """A spawn record that can be used, and the packs among which it picks."""

    record: spawn_files.Spawn
    line_ups: list[tuple[int, ...]]
    default_kind: Kind


class _Mould(NamedTuple):
    """The commands that spawn one species, encoded once, since a world has thousands of each."""

    kind: Kind
    rows: I64

    def cast(self, actor: int, place: Point, heading_degrees: int, arrival_ms: int) -> I64:
        rows = self.rows.copy()
        rows[:, 1], rows[:, 2] = actor, arrival_ms
        rows[0, _X], rows[0, _Y] = place
        rows[0, _HEADING] = heading_from_degrees(heading_degrees)
        return rows


@functools.lru_cache(_MOULDS_MAX)
def _mould(species: Species, vnum: int, default_kind: Kind, aggressive: bool) -> _Mould:
    commands, actor = Commands(), 1
    kind = default_kind if species.kind is None else species.kind
    radius_cm = DEFAULT_RADIUS_CM[kind] if species.radius_cm is None else species.radius_cm
    commands.spawn(actor, 0, 0, Spawn(kind=kind, name=species.name, race=vnum, radius_cm=radius_cm))
    commands.set_gait(actor, species.gait)
    if species.speed_percent != 100:
        commands.set_speed(actor, species.speed_percent)
    if kind is Kind.MONSTER and species.run_cm_s != 0:
        is_aggressive = aggressive or species.aggressive
        commands.set_temper(actor, Temper.AGGRESSIVE if is_aggressive else Temper.CALM)
    return _Mould(kind, commands.take().copy())


@dataclass
class FirstDraft:
    """Who is where in an empty world. It is drawn once for all the channels of a map."""

    packs: list[tuple[_Spawner, I32]] | None = None
    dice: Dice = field(init=False)
    oddities: Oddities = field(init=False)
    reported: set[str] = field(default_factory=set)
    """The warnings that any of those channels has logged."""


class Population:
    """The monsters, NPCs, stones and doors of one world.

    Call ``populate`` once, and ``respawn`` with each tick's result. When the leader of a pack is
    removed, a new pack comes after its record's time, and the old followers are removed then.
    """

    def __init__(
        self,
        world: World,
        files: SpawnFiles,
        table: MonsterTable | None = None,
        *,
        seed: int | None = None,
    ) -> None:
        """``seed`` is by default that of the world's rules."""
        self._world = world
        self._terrain = world.state.monster_terrain
        self._table = table or MonsterTable()
        self._dice = Dice(world.rules.seed if seed is None else seed, "population")
        self._oddities = Oddities()
        self._files = files
        self._excluded = [spawn for spawn in files.spawns if spawn.type is SpawnType.EXCLUDED]
        for area in self._excluded[EXCLUDED_AREAS_MAX:]:
            limit = f"an excluded area past the limit of {EXCLUDED_AREAS_MAX} is ignored"
            self._oddities.note(limit, area.where)
        del self._excluded[EXCLUDED_AREAS_MAX:]
        self._packs: dict[int, tuple[_Spawner, list[int]]] = {}  # by leader
        self._followers: dict[int, list[int]] = {}  # each follower -> all those of its pack
        self._due: list[tuple[int, int, _Spawner, list[int]]] = []
        self._ordered: list[tuple[int, int, _Spawner, list[int]]] = []  # due in the coming tick
        self._unconfirmed: list[int] = []  # a spawn may be refused, and its id given to another
        self._order = itertools.count()

    @property
    def warnings(self) -> list[str]:
        """One line for each kind of record that ``populate`` moved or left out."""
        return self._oddities.summary()

    @property
    def respawns(self) -> list[Respawn]:
        """What ``populate`` needs, beside a snapshot of the world, to keep the dead waiting."""
        return [
            Respawn(_key_of(spawner.record), due, followers)
            for due, _, spawner, followers in sorted(self._due + self._ordered)
        ]

    @property
    def next_due_tick(self) -> float:
        """When the next pack returns; infinite if none is waiting."""
        return self._due[0][0] if self._due else math.inf

    def populate(
        self,
        commands: Commands,
        spared: Container[int] = (),
        respawns: Iterable[Respawn] = (),
        first: FirstDraft | None = None,
    ) -> int:
        """Add the commands that spawn everybody. Returns how many actors the files then have.

        In a restored world existing actors stay, and only the missing are spawned: at once, unless
        they are among ``respawns``. An actor whose vnum the files use, but that no record has room
        for, is removed unless it is ``spared``. Worlds with the same files, map and rules may share
        one ``first``.
        """
        respawns = list(respawns)
        if respawns or self._world.ids():
            draft = self._draft(commands, spared, respawns)
        else:
            draft = self._first_draft(commands, first or FirstDraft())
        for spawner, members in draft:
            self._spawn_pack(spawner, members, commands)
        self._spawn_due(self._world.tick, commands)
        return len(self._packs) + len(self._followers)

    def _draft(
        self, commands: Commands, spared: Container[int], respawns: list[Respawn]
    ) -> list[tuple[_Spawner, I32]]:
        """Adopt those who are there, and draw the packs that are missing."""
        spawners = list(self._spawners(each for each in self._files.spawns if each.respawn_s))
        present = self._resume_respawns(spawners, respawns)
        if self._world.ids():
            self._adopt_survivors(spawners, present, commands, spared)
        return [
            (spawner, members)
            for spawner, count in zip(spawners, present, strict=True)
            for members in self._draw_packs(spawner, spawner.record.count - count)
        ]

    def _first_draft(self, commands: Commands, shared: FirstDraft) -> list[tuple[_Spawner, I32]]:
        if shared.packs is None:
            shared.packs = self._draft(commands, (), [])
            shared.dice, shared.oddities = self._dice, self._oddities
        self._dice, self._oddities = copy.copy(shared.dice), copy.deepcopy(shared.oddities)
        return shared.packs

    def spawn_once(self, commands: Commands) -> list[Newcomer]:
        """Instead of ``populate``, for a dungeon: spawn every record, whatever its time."""
        newcomers = []
        for spawner in self._spawners(self._files.spawns):
            for members in self._draw_packs(spawner, spawner.record.count):
                ids = self._spawn_pack(spawner, members, commands)
                for actor, (vnum, x, y, _) in zip(ids, members.tolist(), strict=True):
                    kind, name = self._mould_of(vnum, spawner).kind, self._table.of(vnum).name
                    newcomers.append(Newcomer(actor, kind, name, (x, y)))
        return newcomers

    def _spawners(self, records: Iterable[spawn_files.Spawn]) -> Iterator[_Spawner]:
        for problem in self._files.problems:
            self._oddities.note("a spawn or group record that cannot be used is left out", problem)
        room = POPULATION_MAX
        line_ups: dict[tuple[object, ...], list[tuple[int, ...]]] = {}  # shared by like records
        for record in records:
            if record.type is SpawnType.EXCLUDED:
                continue
            if (key := (record.type, record.is_fixed, record.vnum)) not in line_ups:
                line_ups[key] = self._files.line_ups(record)
            spawner = _Spawner(record, line_ups[key], _default_kind(record.file))
            most = record.count * max(map(len, spawner.line_ups), default=0)
            if not spawner.line_ups:
                self._oddities.note("a spawn of an unknown group is left out", record.where)
            elif most > room:
                limit = f"a spawn past the limit of {POPULATION_MAX:,} actors is left out"
                self._oddities.note(limit, record.where)
            else:
                room -= most
                yield spawner

    def _resume_respawns(self, spawners: list[_Spawner], respawns: Iterable[Respawn]) -> list[int]:
        """Returns how many packs each spawner waits for. None waits longer than its record says."""
        waiting, world = [0] * len(spawners), self._world
        by_key = collections.defaultdict(list)
        for number, spawner in enumerate(spawners):
            by_key[_key_of(spawner.record)].append(number)
        for key, due, followers in respawns:
            with_room = [n for n in by_key[key] if waiting[n] < spawners[n].record.count]
            if not with_room:
                continue
            latest = {n: self._due_after(world.tick, spawners[n]) for n in with_room}
            number = min(with_room, key=lambda n: (latest[n] < due, latest[n]))
            waiting[number] += 1
            alive = [follower for follower in followers if follower in world]
            self._followers |= dict.fromkeys(alive, alive)
            entry = min(due, latest[number]), next(self._order), spawners[number], alive
            heapq.heappush(self._due, entry)
        return waiting

    def _adopt_survivors(
        self,
        spawners: list[_Spawner],
        present: list[int],
        commands: Commands,
        spared: Container[int],
    ) -> None:
        """Adds to ``present`` how many packs each spawner has already."""
        numbers = {
            number for spawner in spawners for line_up in spawner.line_ups for number in line_up
        }
        survivors = Survivors(self._world, numbers, taken=self._followers)
        claims = [
            Claim(spawner.record, spawner.line_ups, spawner.record.count - count)
            for spawner, count in zip(spawners, present, strict=True)
        ]
        for number, (leader, followers) in survivors.share_out(claims):
            present[number] += 1
            self._packs[leader] = spawners[number], followers
            self._followers |= dict.fromkeys(followers, followers)
        for actor in sorted(survivors.unclaimed):
            if actor not in spared:
                commands.remove(actor)

    def respawn(self, tick: Tick, commands: Commands) -> None:
        """Take note of who was removed in a tick, and add commands for the packs that are due."""
        gone = [event.actor for event in tick.events_of(EventKind.REMOVED)]
        gone += [actor for actor in self._unconfirmed if actor not in self._world]
        self._unconfirmed.clear()
        for actor in gone:
            if actor in self._followers:
                self._followers.pop(actor).remove(actor)
            elif actor in self._packs:
                self._schedule(tick.number, *self._packs.pop(actor))
        self._spawn_due(tick.number, commands)

    def _spawn_due(self, tick_number: int, commands: Commands) -> None:
        self._ordered.clear()
        for _ in range(RESPAWNS_PER_TICK_MAX):
            if not self._due or self._due[0][0] > tick_number + 1:
                break
            _, _, spawner, followers = entry = heapq.heappop(self._due)
            for follower in followers:
                commands.remove(follower)
            if (members := self._draw_pack(spawner)) is not None:
                self._spawn_pack(spawner, members, commands)
                self._ordered.append(entry)
            else:
                self._schedule(tick_number, spawner, [])

    def _due_after(self, tick_number: int, spawner: _Spawner) -> int:
        return tick_number + self._world.rules.ticks(1000 * spawner.record.respawn_s)

    def _schedule(self, tick_number: int, spawner: _Spawner, followers: list[int]) -> None:
        due = self._due_after(tick_number, spawner)
        heapq.heappush(self._due, (due, next(self._order), spawner, followers))

    def _draw_packs(self, spawner: _Spawner, count: int) -> Iterator[I32]:
        for _ in range(count):
            if (members := self._draw_pack(spawner)) is None:
                self._oddities.note("a spawn with no free ground is left out", spawner.record.where)
                return
            yield members

    def _draw_pack(self, spawner: _Spawner) -> I32 | None:
        """A row of vnum, x, y and heading in degrees for each member, the leader first."""
        record, dice = spawner.record, self._dice
        place = self._find_place(record)
        if place is None:
            return None
        members: list[tuple[int, ...]] = []
        for vnum in dice.pick(spawner.line_ups):
            x, y = self._beside(place) if members else place
            heading = record.heading_degrees if record.is_fixed else dice.between(0, 359)
            members.append((vnum, x, y, 45 * dice.between(0, 7) if heading is None else heading))
        return np.array(members, np.int32)

    def _spawn_pack(self, spawner: _Spawner, members: I32, commands: Commands) -> list[int]:
        """Returns the members' ids."""
        ids: list[int] = []
        for vnum, x, y, heading_degrees in members.tolist():
            actor, mould = self._world.new_id(), self._mould_of(vnum, spawner)
            commands.extend(mould.cast(actor, (x, y), heading_degrees, commands.arrival_ms))
            if ids and mould.kind is Kind.MONSTER:
                commands.follow(actor, ids[0])
            ids.append(actor)
        leader, *followers = ids
        self._packs[leader] = spawner, followers
        self._followers |= dict.fromkeys(followers, followers)
        self._unconfirmed += ids
        return ids

    def _mould_of(self, vnum: int, spawner: _Spawner) -> _Mould:
        return _mould(self._table.of(vnum), vnum, spawner.default_kind, spawner.record.aggressive)

    def _find_place(self, record: spawn_files.Spawn) -> Point | None:
        """A free point of the record's area or, failing that, the one nearest to its centre."""
        terrain, anywhere = self._terrain, record.type is SpawnType.ANYWHERE
        left, top = max(record.x - record.half_width, 0), max(record.y - record.half_height, 0)
        right = min(record.x + record.half_width, terrain.width_cm - 1)
        bottom = min(record.y + record.half_height, terrain.height_cm - 1)
        if anywhere:
            left, top, right, bottom = 0, 0, terrain.width_cm - 1, terrain.height_cm - 1
        if not record.is_fixed and left <= right and top <= bottom:
            for _ in range(_ANYWHERE_TRIES if anywhere else _PLACE_TRIES):
                x, y = self._dice.between(left, right), self._dice.between(top, bottom)
                if not point_blocked(terrain, x, y) and not self._is_excluded(x, y):
                    return x, y
        found, x, y = nearest_free(terrain, record.x, record.y, LANDING_RADIUS_CM)
        if not found or anywhere or (not record.is_fixed and self._is_excluded(x, y)):
            return None
        if (x, y) != (record.x, record.y):
            self._oddities.note("a spawn on blocked ground is moved to free ground", record.where)
        return x, y

    def _is_excluded(self, x: int, y: int) -> bool:
        return any(
            abs(x - area.x) <= area.half_width and abs(y - area.y) <= area.half_height
            for area in self._excluded
        )

    def _beside(self, place: Point) -> Point:
        """A point near a leader, on its side of any wall."""
        for _ in range(_PLACE_TRIES):
            x = place[0] + self._dice.between(-_PACK_SPREAD_CM, _PACK_SPREAD_CM)
            y = place[1] + self._dice.between(-_PACK_SPREAD_CM, _PACK_SPREAD_CM)
            if segment_clear(self._terrain, *place, x, y):
                return x, y
        return place


@functools.lru_cache(_SPAWN_FILES_KEPT)
def _default_kind(file: str) -> Kind:
    return _KINDS_BY_FILE.get(PurePath(file).name.lower(), Kind.MONSTER)


def guessed_kinds(files: SpawnFiles, table: MonsterTable) -> list[str]:
    """A warning, if the files use numbers that the table lacks. Any of them may be an NPC."""
    oddities = Oddities()
    what = (
        "a number that the monster table lacks" if table.species else "with no monster table, all"
    )
    for vnum, record in sorted(files.numbers.items()):
        if vnum not in table.species:
            oddities.note(
                f"{what} is taken for an NPC in npc.txt, a stone in stone.txt,"
                " and a wandering monster elsewhere",
                f"{vnum} in {record.where}",
            )
    return oddities.summary()
