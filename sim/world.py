"""The world: a map, rules and actors, advanced by commands one fixed tick at a time."""

import functools
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from ..kernel import I64
from ..kernel.columns import untouched
from ..kernel.compiler import prepare
from ..maps import GameMap
from ..maps.terrain import Terrain
from ..versions import Differences
from .codes import ACTORS_MAX, COMMAND_WIDTH, EVENT_WIDTH, CommandKind, EventKind
from .collision.solids import make_solid_index
from .commands import Commands
from .events import Tick, has_kinds, rows_of_kinds
from .ids import Ids
from .npc.brains import make_watch
from .npc.scratch import bare_router, load_router, make_crowd
from .platformer.body import make_mover
from .rules import Rules
from .snapshot import Difference, Hasher, compare_states, gather_tables, restore_state, save_state
from .state import TABLES, Limits, Marks, Packet, Records, State, Totals
from .step import step
from .validator.fights import motion_tables
from .validator.search import make_search
from .validator.waiting import Queue
from .views import ActorView, name_of, view_actor

_FIRST_CAPACITY = 16
_EVENTS_PER_COMMAND_MAX = 3
_EVENTS_PER_ACTOR_MAX = 3
_NO_COMMANDS = np.zeros((0, COMMAND_WIDTH), np.int64)
_NO_EVENTS = np.zeros((0, EVENT_WIDTH), np.int64)
_SPAWNS = 1 << CommandKind.SPAWN


class Ground(Protocol):
    """What a world stands on: a ``GameMap``, or the terrain that a client has been sent."""

    @property
    def terrain(self) -> Terrain: ...


def compile_kernels() -> None:
    """Compile the step, or load it from the cache, so that no tick has to."""
    prepare(step, has_kinds, gather_tables)


def _limits(rules: Rules, defers: bool) -> Limits:
    lock_ms, displacement_cm = motion_tables(rules.fight_motions)
    return Limits(
        differences=Differences.under(rules.version),
        tick_hz=rules.tick_hz,
        seed=rules.seed,
        lag_window_ms=rules.lag_window_ms,
        ack_deadline_ms=rules.ack_deadline_ms,
        enforce=rules.enforce,
        defers=defers,
        lock_ms=lock_ms,
        displacement_cm=displacement_cm,
    )


class World:
    """A pure function of its commands: equal maps, rules and steps give equal hashes anywhere."""

    def __init__(self, ground: Ground, rules: Rules | None = None, *, defers: bool = True) -> None:
        """Without ``defers`` no packet waits for a later tick, however long its own then takes."""
        self.rules = rules or Rules()
        if isinstance(ground, GameMap):
            ground = ground.for_rules(self.rules.version)
        self.ground = ground
        tables: dict[str, Any] = {n: kind.allocate(_FIRST_CAPACITY) for n, kind in TABLES.items()}
        monster_terrain = getattr(ground, "monster_terrain", ground.terrain)
        self.state = State(
            limits=_limits(self.rules, defers),
            terrain=ground.terrain,
            monster_terrain=monster_terrain,
            totals=Totals(),
            marks=Marks.allocate(_FIRST_CAPACITY),
            records=Records.allocate(_FIRST_CAPACITY),
            packet=Packet(),
            search=make_search(),
            mover=make_mover(self.rules.platformer, self.rules.tick_hz, self.rules.version),
            solid_index=make_solid_index(),
            watch=make_watch(),
            router=bare_router(ground.terrain, monster_terrain),
            crowd=make_crowd(),
            events=np.empty(0, np.int64),
            **tables,
        )
        """For kernels. Its layout is not public."""
        if isinstance(ground, GameMap) and self.state.limits.differences.routes:
            load_router(self.state, ground)
        self._ids = Ids()
        self._queue = Queue()

    @functools.cached_property
    def _hasher(self) -> Hasher:
        return Hasher(self.state)

    @property
    def tick(self) -> int:
        """How many steps have been taken."""
        return self.state.totals.tick

    @property
    def now_ms(self) -> int:
        """The time of the latest step."""
        return self.state.totals.now_ms

    @property
    def waiting(self) -> I64:
        """The commands that wait for search budget. The ``Tick`` that judges one reports it."""
        return self._queue.rows

    def new_id(self) -> int:
        """Reserve an id for a spawn command."""
        return self._ids.take(self.tick)

    def step(self, commands: Commands | I64 | None = None, now_ms: int | None = None) -> Tick:
        """Advance one tick. ``Commands`` are used up, so one list can serve every tick.

        ``now_ms`` is the monotonic time that players' credit runs on; by default a tick later.
        """
        if isinstance(commands, Commands):
            commands = commands.take()
        rows = _NO_COMMANDS if commands is None else np.ascontiguousarray(commands, np.int64)
        state, rows = self.state, self._queue.ahead_of(rows)
        if now_ms is None:
            hz = self.rules.tick_hz
            now_ms = self.now_ms + (self.tick + 1) * 1000 // hz - self.tick * 1000 // hz
        spawning = self._make_room(rows)
        verdicts = np.empty(len(rows), np.uint8)
        step(state, rows.ravel(), verdicts, now_ms)
        rows, verdicts = self._queue.keep(state, rows, verdicts)
        events, totals = _NO_EVENTS, state.totals
        if count := state.event_count:
            events = np.array(state.events[: count * EVENT_WIDTH]).reshape(count, EVENT_WIDTH)
        if spawning or count:
            self._track_ids(spawning, events)
        return Tick(totals.tick, totals.now_ms, rows, verdicts, events)

    def _make_room(self, rows: I64) -> list[int]:
        """Grow the tables and the event buffer for a tick. Returns the ids that it spawns."""
        state = self.state
        spawning: list[int] = []
        if len(rows) and has_kinds(rows.ravel(), COMMAND_WIDTH, _SPAWNS):
            named = rows[rows[:, 0] == CommandKind.SPAWN.value, 1].tolist()
            spawning = [actor for actor in named if 0 < actor < ACTORS_MAX]
        if spawning and max(spawning) >= len(state.actors.rows.live):
            capacity = 1 << max(spawning).bit_length()
            state.marks.rows.top = len(state.marks.rows.live)  # all of its rows count
            for name in (*TABLES, "marks", "records"):
                setattr(state, name, getattr(state, name).grown(capacity))
        most = len(rows) * _EVENTS_PER_COMMAND_MAX
        most += (state.actors.rows.top + len(spawning)) * _EVENTS_PER_ACTOR_MAX
        if len(state.events) < most * EVENT_WIDTH:
            state.events = untouched(2 * most * EVENT_WIDTH, np.int64)
        return spawning

    def _track_ids(self, spawning: list[int], events: I64) -> None:
        removed = [row[1] for row in rows_of_kinds(events, 1 << EventKind.REMOVED)]
        for actor in dict.fromkeys(spawning + removed):
            if actor in self:
                self._ids.note_taken(actor)
            else:
                self._ids.release(actor, self.tick)

    def __contains__(self, actor: int) -> bool:
        rows = self.state.actors.rows
        return 0 <= actor < rows.top and bool(rows.live[actor])

    def ids(self) -> list[int]:
        """The ids of all actors, in ascending order."""
        rows = self.state.actors.rows
        return np.flatnonzero(rows.live[: rows.top]).tolist()

    def actor(self, actor: int) -> ActorView:
        """A record of one actor. Raises KeyError if there is none with that id."""
        if actor not in self:
            raise KeyError(f"there is no actor {actor}")
        return view_actor(self.state, actor)

    def name(self, actor: int) -> str:
        """An actor's name; empty if it has none, or is gone."""
        return name_of(self.state, actor)

    def hash(self) -> int:
        """A 64-bit digest of all of the state."""
        return self._hasher.digest()

    def snapshot(self) -> bytes:
        """All of the state, uncompressed, for ``restore`` on the same map under the same rules."""
        return save_state(self.state)

    def restore(self, snapshot: bytes) -> None:
        """Replace the state. Raises InputError, and changes nothing, if the snapshot is damaged."""
        restore_state(self.state, snapshot)
        self.state.marks = Marks.allocate(len(self.state.actors.rows.live))
        self.state.records = Records.allocate(len(self.state.actors.rows.live))
        self.state.solid_index.stale = 1
        self._ids = Ids(self.ids())
        self._queue = Queue()

    def differences(self, other: "World") -> Iterator[Difference]:
        """Every field of the state in which another world differs."""
        return compare_states(self.state, other.state)
