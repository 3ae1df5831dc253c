"""The game: a developer's rules and state, beside one world.

It reads the world directly and changes it only by commands, which wait for the next tick. Nothing
that a handler, task or machine raises gets out of a tick.
"""

import logging
import random
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar, overload

from ..errors import InputError
from ..kernel.jit import JIT_IS_ON
from ..machines import Registry
from ..machines.shield import Shield
from ..maps import GameMap
from ..maps.game_map import graphs_of
from ..maps.query.queries import compile_queries
from ..server import Server
from ..sim import Commands, Kind, Model, Spawn, Tick, World
from ..sim.commands import encode_name
from ..sim.npc.bestiary import Bestiary
from .events import Entered, Exited, Joined, Message, Restored, Started, StateChanged, Ticked
from .handlers import Filter, Handlers, check_filters, check_function
from .instances import AmongZones, seed_of
from .mail import Mail
from .reactions import compile_reactions, state_changes, world_events
from .saving.characters import (
    Function,
    Upgrades,
    registrar,
)
from .saving.snapshots import named_code, restore_game, save_game
from .saving.travel import bring_back, see_off
from .saving.values import HOLDER_BYTES_MAX, NAMED_TIMER_BYTES_MAX, Holders, prune
from .scene.actors import Actor, check_name, check_ticks
from .scene.areas import Areas
from .scene.monsters import MonsterFiles
from .scene.platforms import Platforms
from .scene.props import Props, take_changes
from .scene.roster import Roster
from .scene.space import Space, kinds_mask, whole_cm
from .scene.speeds import Speeds
from .schedule.tasks import Tasks
from .schedule.timers import Call, Timer, Timers
from .vision.rewind import Aim, Rewind
from .vision.sight import Visibility
from .work import TIMEOUT_S, Job, Work

Setup = Callable[["Game"], object]
Event = TypeVar("Event")

COMMANDS_MAX = 1 << 21
"""The most that may wait for one tick. One more raises InputError."""

_log = logging.getLogger("truestep.game")


def _refuse(cause: str) -> None:
    raise InputError(cause)


class Game(AmongZones):
    """Rules for one world. `setup` is called with the new game, to register its code.

    It must not change the world, since it also runs before a restore: use a `Started` handler.
    """

    def __init__(
        self,
        world: World,
        setup: Setup | None = None,
        *,
        zone: str = "main",
        bestiary: Bestiary | None = None,
        _server: Server | None = None,
    ) -> None:
        self.world, self._server = world, _server
        self.zone = zone
        """The name of its zone. A server runs one game in each."""
        self.version = 1
        """The version of the game's saved data. Raise it in `setup`, along with an `upgrade`."""
        self.data: dict[str, Any] = {}
        """The game's own values. They are saved."""
        self.machines = Registry()
        self.platforms = Platforms(world, lambda: self.commands)
        self.random = random.Random(seed_of(zone, world.rules.seed))
        """Seeded by the world's rules and an instance's name, and saved."""
        self.monsters = MonsterFiles(self, bestiary)
        """The monster table's rows by number, and ``load`` for a dungeon's spawn file."""
        self._shield = Shield(_log)
        self._handlers = Handlers(self._shield)
        self._tasks = Tasks()
        self._upgrades: Upgrades = {}
        self._character_upgrades: Upgrades = {}
        self._away: dict[str, bytes] = {}
        """With no server to keep them: by name, the characters of players who have left."""
        self._warp: Callable[[Actor, str, tuple[int, int] | None], None] | None = None
        self._commands = Commands()
        self._mail = Mail()
        self._changed_props: list[Props] = []
        self._props = Props(self._changed_props, None)
        self._timers = Timers(world)
        self._work = Work(self._shield, self._timers.wake)
        self._speeds = Speeds(world)
        self._roster = Roster(self)
        self._space = Space(world)
        self._visibility = Visibility(self)
        self._rewind: Rewind = Rewind(world)
        self._areas = Areas(world, self._roster)
        compile_queries()
        compile_reactions()
        if JIT_IS_ON and isinstance(world.ground, GameMap):
            graphs_of(world.ground)  # for find_path, which no tick should wait for
        self._started = self._in_tick = False
        self._set_up(setup)

    def _set_up(self, setup: Setup | None) -> None:
        self._in_setup = True
        try:
            if setup:
                check_function(setup)
                setup(self)
        finally:
            self._in_setup = False
        self._restorable = named_code(self) if setup else None

    # Registering code

    def on(
        self, event: type[Event], *only: Filter
    ) -> Callable[[Callable[[Event], object]], Callable[[Event], object]]:
        """A decorator for handlers, narrowed to some kinds of actor, areas, topics or states."""
        check_filters(event, only)

        def register(handler: Callable[[Event], object]) -> Callable[[Event], object]:
            self._handlers.add(event, only, handler)
            return handler

        return register

    @overload
    def task(self, function: Function) -> Function: ...
    @overload
    def task(self, *, formerly: str | Iterable[str]) -> Callable[[Function], Function]: ...
    def task(self, function: Any = None, *, formerly: str | Iterable[str] = ()) -> Any:
        """A decorator for functions that timers call, by their name or one they had `formerly`."""
        register = self._tasks.registrar(formerly)
        return register if function is None else register(function)

    def drop_task(self, name: str) -> None:
        """In `setup`: saved timers that call a task of this name are to end without running."""
        self._tasks.retire(name, None)

    def upgrade(self, version: int) -> Callable[[Function], Function]:
        """A decorator for a function that edits state saved before `version`, ahead of its use."""
        return registrar(self._upgrades, version)

    def upgrade_character(self, version: int) -> Callable[[Function], Function]:
        """As `upgrade`, for each character: it edits ``saved["character"]`` and its timers."""
        return registrar(self._character_upgrades, version)

    # Queries

    @property
    def tick(self) -> int:
        """The number of the world's latest tick."""
        return self.world.tick

    @property
    def time_ms(self) -> int:
        """The zone's clock at the latest tick. Clients estimate the same clock."""
        return self.world.now_ms

    @property
    def rewind_ms_max(self) -> int:
        """The farthest that `aim` looks into the past. It may be set, from 0 to 1,000."""
        return self._rewind.limit_ms

    @rewind_ms_max.setter
    def rewind_ms_max(self, limit_ms: int) -> None:
        self._rewind.set_limit(limit_ms)

    @property
    def map(self) -> GameMap:
        """Heights, attributes, water, line of sight, paths and the other terrain queries."""
        assert isinstance(self.world.ground, GameMap), "a game needs a world with a whole map"
        return self.world.ground

    @property
    def errors(self) -> int:
        """How many exceptions its handlers, tasks and machines have raised."""
        return self._shield.failures.total() + self.machines.errors

    def ticks(self, seconds: float) -> int:
        """The fewest ticks that last this long."""
        return self.world.rules.ticks(round(seconds * 1000, 6))

    def actor(self, actor_id: int) -> Actor | None:
        """The actor with this id. Any other value, such as a client might send, gives None."""
        return self._roster.find(actor_id) if type(actor_id) is int else None

    def actors(self, *kinds: Kind) -> list[Actor]:
        """The actors in the world, of some kinds or of all, by id."""
        return self._roster.find_all(self._roster.ids_of(kinds_mask(kinds)))

    @property
    def players(self) -> list[Actor]:
        """The handles of all players in this zone."""
        return self.actors(Kind.PLAYER)

    def near(self, x: float, y: float, radius_cm: float, *kinds: Kind) -> list[Actor]:
        """The actors within a distance of a point, of some kinds or of all, nearest first."""
        return self._roster.find_all(self._space.near(x, y, radius_cm, kinds))

    def aim(self, attacker: Actor, *, through_walls: bool = False) -> Aim:
        """Queries of the world as an attacker saw it when it made the action being handled."""
        return Aim(attacker, through_walls=through_walls)

    # Orders

    @property
    def commands(self) -> Commands:
        """The commands for the next tick, for orders that `Actor` has no method for."""
        self._check_not_in_setup()
        if len(self._commands) >= COMMANDS_MAX:
            raise InputError(f"at most {COMMANDS_MAX} commands may wait for one tick")
        self._commands.arrival_ms = self.world.now_ms
        return self._commands

    @property
    def areas(self) -> Areas:
        """The area triggers by name, with ``add`` and ``remove``."""
        self._check_not_in_setup()
        return self._areas

    def spawn(self, x: float, y: float, *, model: Model = Model.CLASSIC, **options: Any) -> Actor:
        """Create an actor in the next tick; its handle takes orders at once.

        The options are the fields of ``sim.Spawn``, such as `kind`, `name` and `race`.
        """
        spawn, at = Spawn(**options), (whole_cm("x", x), whole_cm("y", y))
        kind, model, commands = Kind(spawn.kind), Model(model), self.commands
        encode_name(spawn.name)  # before an id is reserved
        actor_id = self.world.new_id()
        commands.spawn(actor_id, *at, spawn)
        if model != Model.CLASSIC:
            commands.set_model(actor_id, model)
        actor = self._roster.expect(actor_id, kind, spawn.name, at)
        if kind == Kind.PLAYER and spawn.name in self._away:
            bring_back(actor)
        return actor

    def after(
        self,
        ticks: int,
        task: Callable[..., object],
        *args: Any,
        owner: Actor | None = None,
        name: str | None = None,
    ) -> Timer:
        """Call ``task(*args)`` once, unless `owner` has gone by then.

        With a `name` it replaces the owner's timer of that name, and goes wherever a player does.
        """
        return self._set_timer(ticks, task, Call("", list(args), 0, 0, owner, name))

    def every(
        self,
        ticks: int,
        task: Callable[..., object],
        *args: Any,
        owner: Actor | None = None,
        name: str | None = None,
    ) -> Timer:
        """As `after`, but again and again, until it is cancelled."""
        return self._set_timer(ticks, task, Call("", list(args), 0, ticks, owner, name))

    def hand_off(
        self,
        coroutine: Coroutine[Any, Any, Any],
        task: Callable[..., object] | None = None,
        *args: Any,
        owner: Actor | None = None,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        """Run a coroutine between ticks. Then call ``task(outcome, *args)``, as `after` would."""
        job = Job(coroutine, timeout_s, owner)
        with self._work.adding(job):
            self._check_not_in_setup()
            if task:
                call = Call("", list(args), 0, 0, owner, awaits=True, job=job)
                self._set_timer(self.ticks(timeout_s) + 1, task, call)

    def timer(self, owner: Actor, name: str) -> Timer | None:
        """An actor's named timer, if it is still to run."""
        number = self._timers.named.get(owner, {}).get(name)
        return None if number is None else Timer(self._timers, number)

    @property
    def props(self) -> Props:
        """The zone's values, which every client in it is kept told of. They are saved."""
        return self._props

    def broadcast(self, topic: str, data: Any = None, *, to: Iterable[Actor] | None = None) -> None:
        """Send a message to some players, by default to all. `data` is what msgpack can hold."""
        self._mail.post(self.players if to is None else to, topic, data)

    # Running with no server

    def step(self, commands: Commands | None = None, now_ms: int | None = None) -> Tick:
        """Advance the world by a tick, with the game's commands and then these, and react."""
        merged = Commands()
        self._before_tick(merged, commands)
        tick = self.world.step(merged, now_ms)
        self._after_tick(tick)
        take_changes(self._changed_props)
        self._mail.address_broadcasts()
        return tick

    def run(self, ticks: int) -> None:
        """Take several steps."""
        for _ in range(ticks):
            self.step()

    def finish_work(self) -> None:
        """With no event loop: wait until all that was handed off has ended. Step to hear how."""
        self._work.finish()

    def receive(self, actor: Actor, topic: str, data: Any = None) -> None:
        """Act as if a player's client had sent a message. It is handled after the next tick."""
        self._mail.receive(Message(actor, topic, data, time_ms=self.time_ms))

    def take_messages(self) -> list[Message]:
        """What the game has sent since the last call, once for each player that it went to."""
        return self._mail.take_messages()

    def save(self, on_loss: Callable[[str], None] | None = None) -> bytes:
        """All of the game's state, to go with a snapshot of the world at this tick.

        A value that cannot be saved raises InputError. With `on_loss` it is left out instead, and
        that function is given its path and the cause.
        """
        self._check_between_ticks("saved")
        self._start()
        return save_game(self, on_loss or _refuse)

    def restore(self, saved: bytes) -> None:
        """Replace the game's state, once the world has been restored to the same tick.

        Raises InputError, and changes nothing, if it does not fit the world or this code.
        """
        self._restore(saved, 0)

    def _restore(self, saved: bytes, slept_ticks: int) -> None:
        self._check_between_ticks("restored")
        version = restore_game(self, saved, slept_ticks)
        self._mail, self._started = Mail(), True
        self._handlers.emit(Restored(version))

    def _check_not_in_setup(self) -> None:
        if self._in_setup:
            raise InputError(
                "setup only registers code, since it also runs before a restore;"
                " spawn actors, add areas and set timers in a handler of Started"
            )

    def _check_between_ticks(self, what: str) -> None:
        self._check_not_in_setup()
        if self._in_tick:
            raise InputError(f"a game cannot be {what} during a tick")

    def _set_timer(self, ticks: int, task: Any, call: Call) -> Timer:
        self._check_not_in_setup()
        call.task = self._tasks.name_of(task)
        check_ticks("a timer", ticks)
        if call.name is not None:
            check_name("a timer", call.name)
            if call.owner is None:
                raise InputError(f"the timer {call.name!r} has a name, so it needs an owner")
        if call.owner is not None and call.owner.game is not self:
            raise InputError(f"{call.owner!r} is of another zone, so it cannot own a timer here")
        call.due = self.tick + ticks
        bytes_max = HOLDER_BYTES_MAX if call.name is None else NAMED_TIMER_BYTES_MAX

        def refuse(cause: str) -> None:
            raise InputError(f"the arguments for {call.task} cannot be saved; {cause}")

        prune(
            Holders([{"args": call.args}], "args", "args", [None]), bytes_max, self._timers, refuse
        )
        return self._timers.add(call)

    # The tick

    def _start(self) -> None:
        if not self._started:
            self._started = self._in_tick = True
            self._areas._add_places(self.world.ground)
            self._handlers.emit(Started())
            for player in self.players:
                self._handlers.emit(Joined(player, reason=player._joined_because))
            self._in_tick = False

    def _before_tick(self, commands: Commands, later: Commands | None = None) -> None:
        self._check_between_ticks("stepped")
        self._start()
        self._roster.submit()
        if self._commands:
            commands.extend(self._commands.take())
        if later:
            commands.extend(later.take())
        self._speeds.settle(commands)
        self._in_tick = True

    def _after_tick(self, tick: Tick) -> None:
        try:
            self._react(tick)
        finally:
            self._in_tick = False
        self._work.take_turns()

    def _react(self, tick: Tick) -> None:
        roster, handlers = self._roster, self._handlers
        gone = roster.update(tick)
        for actor in gone:
            actor._machine = self.machines.get(actor)
            self.machines.release(actor)
            self._timers.cancel_unnamed(actor)
            self._areas._release(actor)
        sightings = self._visibility.before_handlers()
        crossings = self._areas._update(tick)
        messages = self._mail.take_incoming()
        # Time passes first, so that what a handler starts in this tick is 0 ticks old in it.
        self._speeds.update()
        self.machines.update()
        self._timers.run(tick.number, self._tasks, self._shield)
        if sightings:
            self._emit(sightings)
        if len(tick.event_rows):
            self._emit(world_events(self.world, tick, handlers, roster))
        if handlers.hears(StateChanged):
            self._emit(state_changes(self.world, handlers, roster))
        if crossings:
            self._emit((Entered if c.entered else Exited)(c.actor, c.area) for c in crossings)
        if messages:
            self._emit(message for message in messages if message.actor.exists)
        if handlers.hears(Ticked):
            self._emit([Ticked(tick.number)])
        for actor in gone:
            see_off(actor)
        self._visibility.after_handlers(tick)

    def _emit(self, events: Iterable[object]) -> None:
        for event in events:
            self._rewind.event = event
            self._handlers.emit(event)
        self._rewind.event = None
