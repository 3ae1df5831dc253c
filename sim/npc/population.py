"""From spawn files to commands: spawning a world's monsters, and respawning those removed.

This runs outside the simulation and only issues commands, so a recording holds all that it did
and a replay needs neither the spawn files nor the monster table. It is seeded all the same: equal
files and rules give equal spawns.
"""

import collections
import heapq
import itertools
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...kernel.intmath import SUB_BITS
from ...maps.formats import spawn_files
from ...maps.formats.spawn_files import SpawnFiles, SpawnType
from ...maps.generator.noise import Dice
from ...maps.oddities import Oddities
from ...maps.query.blocking import nearest_free, point_blocked, segment_clear
from ..actions import LANDING_RADIUS_CM
from ..codes import EventKind, Kind, Temper
from ..commands import Commands, Spawn
from ..events import Tick
from ..world import World
from .species import DEFAULT_RADIUS_CM, MonsterTable

POPULATION_MAX = 100_000
"""Records are left out, with a warning, once they could bring the number of actors past this."""
EXCLUDED_AREAS_MAX = 256
"""Excluded areas past this many are ignored, with a warning."""
RESPAWNS_PER_TICK_MAX = 16
"""Further packs that are due wait for the next tick."""

_PLACE_TRIES = 16
_ANYWHERE_TRIES = 256
_PACK_SPREAD_CM = 400

Point = tuple[int, int]
Pack = tuple[int, list[int]]
"""A leader and its followers."""
RecordKey = tuple[str, int, int, int]
"""What tells a record from others after its file has been edited: type, vnum, x and y."""


class Respawn(NamedTuple):
    """A pack whose leader has been removed."""

    record: RecordKey
    due_tick: int
    followers: list[int]
    """What remains of the old pack."""


def _key_of(record: spawn_files.Spawn) -> RecordKey:
    return record.type.name.lower(), record.vnum, record.x, record.y


@dataclass(frozen=True)
class _Spawner:
    """A spawn record that can be used, and the packs among which it picks."""

    record: spawn_files.Spawn
    line_ups: list[tuple[int, ...]]
    default_kind: Kind


class Population:
    """The monsters, NPCs, stones and doors of one world.

    Call ``populate`` once, and ``respawn`` with each tick's result. When the leader of a pack is
    removed, a new pack comes after its record's time, and the old followers are removed then.
    """

    def __init__(self, world: World, files: SpawnFiles, table: MonsterTable | None = None) -> None:
        self._world = world
        self._terrain = world.state.monster_terrain
        self._table = table or MonsterTable()
        self._dice = Dice(world.rules.seed, "population")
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

    def populate(
        self, commands: Commands, spared: Container[int] = (), respawns: Iterable[Respawn] = ()
    ) -> int:
        """Add the commands that spawn everybody. Returns how many actors the files then have.

        In a restored world existing actors stay, and only the missing are spawned: at once, unless
        they are among ``respawns``. An actor whose vnum the files use, but that no record has room
        for, is removed unless it is ``spared``.
        """
        spawners = list(self._spawners())
        present = self._resume_respawns(spawners, respawns)
        self._adopt_survivors(spawners, present, commands, spared)
        for number, spawner in enumerate(spawners):
            missing = spawner.record.count - present[number]
            if not all(self._spawn_pack(spawner, commands) for _ in range(missing)):
                self._oddities.note("a spawn with no free ground is left out", spawner.record.where)
        self._spawn_due(self._world.tick, commands)
        return len(self._packs) + len(self._followers)

    def _spawners(self) -> Iterator[_Spawner]:
        for problem in self._files.problems:
            self._oddities.note("a spawn or group record that cannot be used is left out", problem)
        room = POPULATION_MAX
        for record in self._files.spawns:
            if record.type is SpawnType.EXCLUDED or not record.respawn_s:
                continue
            spawner = _Spawner(record, self._files.line_ups(record), _default_kind(record))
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
        for number, spawner in sorted(enumerate(spawners), key=lambda pair: _claim_order(pair[1])):
            room = spawner.record.count - present[number]
            for leader, followers in survivors.claim(spawner.record, spawner.line_ups, room):
                present[number] += 1
                self._packs[leader] = spawner, followers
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
            if self._spawn_pack(spawner, commands):
                self._ordered.append(entry)
            else:
                self._schedule(tick_number, spawner, [])

    def _due_after(self, tick_number: int, spawner: _Spawner) -> int:
        return tick_number + self._world.rules.ticks(1000 * spawner.record.respawn_s)

    def _schedule(self, tick_number: int, spawner: _Spawner, followers: list[int]) -> None:
        due = self._due_after(tick_number, spawner)
        heapq.heappush(self._due, (due, next(self._order), spawner, followers))

    def _spawn_pack(self, spawner: _Spawner, commands: Commands) -> bool:
        place = self._find_place(spawner.record)
        if place is None:
            return False
        first, *others = self._dice.pick(spawner.line_ups)
        leader, _ = self._spawn_one(spawner, first, place, commands)
        followers: list[int] = []
        self._packs[leader] = spawner, followers
        for vnum in others:
            follower, kind = self._spawn_one(spawner, vnum, self._beside(place), commands)
            if kind is Kind.MONSTER:
                commands.follow(follower, leader)
            followers.append(follower)
            self._followers[follower] = followers
        return True

    def _spawn_one(
        self, spawner: _Spawner, vnum: int, place: Point, commands: Commands
    ) -> tuple[int, Kind]:
        species, record, actor = self._table.of(vnum), spawner.record, self._world.new_id()
        kind = spawner.default_kind if species.kind is None else species.kind
        heading = record.heading_degrees if record.is_fixed else self._dice.between(0, 359)
        traits = Spawn(
            kind=kind,
            name=species.name,
            heading_degrees=45 * self._dice.between(0, 7) if heading is None else heading,
            race=vnum,
            radius_cm=DEFAULT_RADIUS_CM[kind] if species.radius_cm is None else species.radius_cm,
        )
        commands.spawn(actor, *place, traits)
        self._unconfirmed.append(actor)
        commands.set_gait(actor, species.gait)
        if kind is Kind.MONSTER and species.run_cm_s != 0:
            commands.set_temper(actor, Temper.AGGRESSIVE if record.aggressive else Temper.CALM)
        return actor, kind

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
            x, y = (at + self._dice.between(-_PACK_SPREAD_CM, _PACK_SPREAD_CM) for at in place)
            if segment_clear(self._terrain, *place, x, y):
                return x, y
        return place


def _claim_order(spawner: _Spawner) -> tuple[bool, int]:
    """Sort key: spawners with a fixed area and fewer kinds of leader claim survivors first."""
    return spawner.record.type is SpawnType.ANYWHERE, len(
        {line_up[0] for line_up in spawner.line_ups}
    )


def _default_kind(record: spawn_files.Spawn) -> Kind:
    file = Path(record.file).name.lower()
    if file == "stone.txt":
        return Kind.STONE
    return Kind.NPC if file == "npc.txt" and record.is_fixed else Kind.MONSTER


class Survivors:
    """The actors of a world, other than players, whose vnums the spawn files use.

    A restored world does not say which spawn record made each, so a record claims the nearest packs
    that it could have made.
    """

    def __init__(self, world: World, numbers: Collection[int], taken: Container[int]) -> None:
        self._actors = actors = world.state.actors
        self.unclaimed = {
            actor
            for actor in world.ids()
            if actors.kind[actor] != Kind.PLAYER
            and int(actors.race[actor]) in numbers
            and actor not in taken
        }
        self._followers: dict[int, list[int]] = collections.defaultdict(list)
        self._leaders: dict[int, set[int]] = collections.defaultdict(set)  # by vnum
        brains = world.state.brains
        targets = {a: int(brains.target[a]) for a in self.unclaimed if brains.rows.live[a]}
        for actor in sorted(self.unclaimed):
            target = targets.get(actor, 0)
            if target in self.unclaimed and targets.get(target, 0) not in self.unclaimed:
                self._followers[target].append(actor)
            else:
                self._leaders[int(actors.race[actor])].add(actor)

    def claim(
        self, record: spawn_files.Spawn, line_ups: list[tuple[int, ...]], room: int
    ) -> list[Pack]:
        """Take up to ``room`` packs for a record, nearest to its area first."""
        numbers = {line_up[0] for line_up in line_ups}
        leaders = np.array(sorted(a for n in numbers for a in self._leaders[n]), np.int64)
        if not len(leaders):
            return []
        gaps_cm = self._gaps_cm(record, leaders)
        # What cannot walk, and is far from the record, belongs to an earlier version of the files.
        walks = np.asarray(self._actors.kind)[leaders] == Kind.MONSTER
        near = walks | (gaps_cm <= LANDING_RADIUS_CM)
        nearest = leaders[near][np.argsort(gaps_cm[near], kind="stable")[:room]]
        packs = [(leader, self._followers.pop(leader, [])) for leader in nearest.tolist()]
        for leader, followers in packs:
            self._leaders[int(self._actors.race[leader])].remove(leader)
            self.unclaimed -= {leader, *followers}
        return packs

    def _gaps_cm(self, record: spawn_files.Spawn, actors: np.ndarray) -> np.ndarray:
        if record.type is SpawnType.ANYWHERE:
            return np.zeros(len(actors), np.int64)
        x, y = (
            np.asarray(column)[actors].astype(np.int64) >> SUB_BITS
            for column in (self._actors.x_sub, self._actors.y_sub)
        )
        gaps = np.maximum(
            abs(x - record.x) - record.half_width, abs(y - record.y) - record.half_height
        )
        return np.asarray(gaps.clip(0))
