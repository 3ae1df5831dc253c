"""The game: a developer's rules and state, beside one world.

It reads the world directly and changes it only by commands, which wait for the next tick. Nothing
that a handler, task or machine raises gets out of a tick.
"""

import logging
import random
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
import numpy as np

from ..errors import InputError
from ..machines import Registry
from ..machines.shield import Shield
from ..maps import GameMap
from ..maps.query.queries import compile_queries
from ..sim import Commands, Kind, Model, Spawn, Tick, World
from ..sim.codes import COMMAND_WIDTH
from ..sim.commands import encode_name
from .actors import Actor, Roster
from .areas import Areas
from .events import Entered, Exited, Joined, Message, Restored, Started, Ticked
from .handlers import Filter, Handlers, check_filters, check_function
from .mail import Mail
from .platforms import Platforms
from .reactions import state_changes, world_events
from .saving import Saved, decode_game, encode_game, pack_value
from .space import Space, kinds_mask, whole_cm
from .timers import Call, Timer, Timers

Setup = Callable[["Game"], object]
Event = TypeVar("Event")
Function = TypeVar("Function", bound=Callable[..., object])

COMMANDS_MAX = 1 << 21
"""The most that may wait for one tick. One more raises InputError."""

_log = logging.getLogger("truestep.game")


class Game:
    """Rules for one world. `setup` is called with the new game, to register its code.

    It must not change the world, since it also runs before a restore: use a `Started` handler.
    """

    def __init__(self, world: World, setup: Setup | None = None, *, zone: str = "main") -> None:
        self.world = world
        self.zone = zone
        """The name of its zone. A server runs one game in each."""
        self.version = 1
        """The version of the game's saved data. Raise it in `setup`, along with an `upgrade`."""
        self.data: dict[str, Any] = {}
        """The game's own values. They are saved."""
        self.machines = Registry()
        self.platforms = Platforms(world, lambda: self.commands)
        self.random = random.Random(world.rules.seed)
        """Seeded by the world's rules, and saved."""
        self._shield = Shield(_log)
        self._handlers = Handlers(self._shield)
        self._tasks: dict[str, Callable[..., object]] = {}
        self._task_names: dict[Callable[..., object], str] = {}
        self._upgrades: dict[int, Callable[[dict[str, Any]], object]] = {}
        self._warp: Callable[[Actor, str, tuple[int, int] | None], None] | None = None
        self._commands = Commands()
        self._mail = Mail()
        self._timers = Timers(world)
        self._roster = Roster(self)
        self._space = Space(world)
        self._areas = Areas(world, self._roster)
        compile_queries()
        self._started = self._in_tick = False
        self._in_setup = True
        if setup:
            check_function(setup)
            setup(self)
        self._in_setup = False
        self._restorable = self._named_code() if setup else None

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

    def task(self, function: Function) -> Function:
        """A decorator for functions that timers call. A saved timer finds its task by name."""
        name = check_function(function)
        if self._tasks.setdefault(name, function) != function:
            raise InputError(f"two tasks are named {name!r}")
        self._task_names[function] = name
        return function

    def upgrade(self, version: int) -> Callable[[Function], Function]:
        """A decorator for a function that edits state saved before `version`, ahead of its use."""

        def register(function: Function) -> Function:
            check_function(function)
            self._upgrades[version] = function
            return function

        return register

    # Queries

    @property
    def tick(self) -> int:
        return self.world.tick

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
        return self.actors(Kind.PLAYER)

    def near(self, x: float, y: float, radius_cm: float, *kinds: Kind) -> list[Actor]:
        """The actors within a distance of a point, of some kinds or of all, nearest first."""
        return self._roster.find_all(self._space.near(x, y, radius_cm, kinds))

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
        return self._roster.expect(actor_id, kind, spawn.name, at)

    def after(
        self, ticks: int, task: Callable[..., object], *args: Any, owner: Actor | None = None
    ) -> Timer:
        """Call ``task(*args)`` once, unless `owner` has gone by then."""
        return self._set_timer(ticks, 0, task, list(args), owner)

    def every(
        self, ticks: int, task: Callable[..., object], *args: Any, owner: Actor | None = None
    ) -> Timer:
        """Call ``task(*args)`` again and again, until cancelled or until `owner` goes."""
        return self._set_timer(ticks, ticks, task, list(args), owner)

    def broadcast(self, topic: str, data: Any = None, *, to: Iterable[Actor] | None = None) -> None:
        """Send a message to some players, by default to all. `data` is what msgpack can hold."""
        self._mail.post(self.players if to is None else to, topic, data)

    # Running with no server

    def step(self, commands: Commands | None = None, now_ms: int | None = None) -> Tick:
        """Advance the world by a tick, with the game's commands and then these, and react."""
        merged = Commands()
        self._before_tick(merged)
        if commands:
            merged.extend(commands.take())
        tick = self.world.step(merged, now_ms)
        self._after_tick(tick)
        return tick

    def run(self, ticks: int) -> None:
        """Take several steps."""
        for _ in range(ticks):
            self.step()

    def receive(self, actor: Actor, topic: str, data: Any = None) -> None:
        """Act as if a player's client had sent a message. It is handled after the next tick."""
        self._mail.receive(Message(actor, topic, data))

    def take_messages(self) -> list[Message]:
        """What the game has sent since the last call, once for each player that it went to."""
        sent = list(self._mail.outgoing)
        self._mail.outgoing.clear()
        return [
            Message(actor, topic, msgspec.msgpack.decode(packed))
            for actors, topic, packed in sent
            for actor in actors
        ]

    def save(self) -> bytes:
        """All of the game's state, to go with a snapshot of the world at this tick."""
        self._check_between_ticks("saved")
        self._start()
        if self._restorable is not None and (late := self._named_code() - self._restorable):
            self._restorable |= late
            _log.warning("a restore will fail unless setup registers %s", ", ".join(sorted(late)))
        actors = self._roster.known.values()
        content = {
            "data": self.data,
            "actors": {actor: actor.data for actor in actors if actor.data},
            "timers": self._timers.save(),
            "areas": self._areas._save(),
            "machines": self.machines.save(),
            "random": self.random.getstate(),
            # Without these, a restored machine could wait on an order that the world never got.
            "commands": self._commands.rows().astype("<i8").tobytes(),
            "handles_made": self._roster.made,
            "timers_made": self._timers.made,
        }
        return encode_game(self.version, self.tick, actors, content)

    def restore(self, saved: bytes) -> None:
        """Replace the game's state, once the world has been restored to the same tick.

        Raises InputError, and changes nothing, if it does not fit the world or this code.
        """
        self._check_between_ticks("restored")
        roster = Roster(self)
        try:
            found = decode_game(saved, self.version, self.tick, roster, self._timers)
            self._run_upgrades(found)
            self._install(found, roster)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(f"the game's saved state is damaged: {error!r}") from None
        self._mail, self._started = Mail(), True
        self._handlers.emit(Restored(found.version))

    def _run_upgrades(self, saved: Saved) -> None:
        for since, upgrade in sorted(self._upgrades.items()):
            if saved.version < since <= self.version:
                try:
                    upgrade(saved.content)
                except Exception as error:  # the developer's code; going on would lose their state
                    raise InputError(f"the upgrade to version {since} failed: {error!r}") from error

    def _install(self, saved: Saved, roster: Roster) -> None:
        content, world = saved.content, self.world
        for actor in saved.actors:
            actor.data = content["actors"].get(actor, {})
        rows = np.frombuffer(content["commands"], "<i8").reshape(-1, COMMAND_WIDTH).astype(np.int64)
        roster.made = content["handles_made"]
        roster.adopt(saved.actors, rows)
        timers, areas = Timers(world), Areas(world, roster)
        timers.load(content["timers"], content["timers_made"], self._tasks)
        areas._load(content["areas"])
        dice, data = random.Random(), dict(content["data"])
        dice.setstate(content["random"])
        self.machines.restore(content["machines"])  # the last step that can fail

        self._roster.retire()
        self._roster, self._space, self._areas = roster, Space(world), areas
        self._timers.replace(timers)
        self.random.setstate(dice.getstate())
        self.data.clear()
        self.data.update(data)
        self._commands.take()
        self._commands.extend(rows)

    def _named_code(self) -> set[str]:
        """What saved state may refer to by name."""
        specs = {f"the spec {name!r} (game.machines.define)" for name in self.machines._specs}
        return specs | {f"the task {name!r}" for name in self._tasks}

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

    def _set_timer(
        self, ticks: int, period: int, task: Any, args: list[Any], owner: Actor | None
    ) -> Timer:
        self._check_not_in_setup()
        if task not in self._task_names:
            raise InputError(f"mark {check_function(task)} with @game.task, so it can be saved")
        if not isinstance(ticks, int) or ticks < 1:
            raise InputError(f"a timer takes whole ticks from 1, not {ticks!r}; see Game.ticks")
        name = self._task_names[task]
        pack_value(f"the arguments for {name}", args)
        return self._timers.add(Call(name, args, self.tick + ticks, period, owner))

    def _start(self) -> None:
        if not self._started:
            self._started = self._in_tick = True
            self._handlers.emit(Started())
            for player in self.players:
                self._handlers.emit(Joined(player))
            self._in_tick = False

    def _before_tick(self, commands: Commands) -> None:
        self._check_between_ticks("stepped")
        self._start()
        self._roster.submit()
        commands.extend(self._commands.take())
        self._in_tick = True

    def _after_tick(self, tick: Tick) -> None:
        try:
            self._react(tick)
        finally:
            self._in_tick = False

    def _react(self, tick: Tick) -> None:
        roster, handlers = self._roster, self._handlers
        for actor in roster.update(tick):
            actor._machine = self.machines.get(actor)
            self.machines.release(actor)
            self._timers.release(actor)
            self._areas._release(actor)
        crossings = self._areas._update(tick)
        messages = list(self._mail.incoming)
        self._mail.incoming.clear()
        # Time passes first, so that what a handler starts in this tick is 0 ticks old in it.
        self.machines.update()
        self._timers.run(self.tick, self._tasks, self._shield)
        for events in (
            world_events(self.world, tick, handlers, roster),
            state_changes(self.world, handlers, roster),
            ((Entered if entered else Exited)(actor, area) for actor, area, entered in crossings),
            (message for message in messages if message.actor.exists),
            [Ticked(self.tick)],
        ):
            for event in events:
                handlers.emit(event)
