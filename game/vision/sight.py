"""Who sees whom, for a game: hiding, layers, exceptions, and the events of views.

Hiding and layers are the world's, and go in as commands. An exception is the game's: it is kept
under the name that its player logged in with, so that it holds whenever that player is here.
"""

import functools
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...server.replication.interest import Interest
from ...server.replication.updates import Update, Updates
from ...server.settings import Settings
from ...server.zone import Zone
from ...sim import Kind, Tick
from ...sim.codes import FIRST_LAYER, LAYERS, CommandKind, EventKind
from ..events import Sighted, Unsighted
from ..scene.actors import Actor

if TYPE_CHECKING:
    from ..core import Game

EXCEPTIONS_MAX = 1_024
"""Of one actor. One more raises InputError."""

_SEEN_BY_ALL = (Kind.DOOR, Kind.STONE)
_DEFAULTS = Settings()


def _layer_bits(layers: Iterable[int]) -> int:
    numbers = list(layers) if isinstance(layers, Iterable) else [None]
    if not all(isinstance(number, int) and 0 <= number < LAYERS for number in numbers):
        shown = reprlib.repr(layers)
        raise InputError(f"layers are a set of numbers from 0 to {LAYERS - 1}, not {shown}")
    return sum({1 << int(number or 0) for number in numbers})


def check_exceptions(saved: Any) -> None:
    if not all(isinstance(name, str) and isinstance(shown, bool) for name, shown in saved.items()):
        raise InputError("the saved exceptions to an actor's visibility are damaged")


def _name_of(player: Actor) -> str:
    return player.login_name or f"\0{player._key}"  # no name has that character


class _NoWire:
    """The encoder of a game that has no server."""

    def send(self, updates: Updates) -> None:
        pass


class Visibility:
    def __init__(self, game: "Game") -> None:
        self._game = game
        self._zone: Zone | None = None
        self._no_wire, self._watched = _NoWire(), set[Actor]()
        self._has_exceptions = self._is_stale = False
        """Whether the views have yet to be given the present exceptions."""
        self._views: dict[int, tuple[Actor, dict[int, Actor]]] = {}
        """By id, while a handler listens: each viewer, and those that it has sighted."""
        self._events: list[Sighted | Unsighted] = []

    @functools.cached_property
    def _interest(self) -> Interest:
        """With no server, the game keeps views of its own, and only while a handler listens."""
        return Interest(self._game.world, _DEFAULTS.view_cm, _DEFAULTS.players_max)

    def attach(self, zone: Zone) -> None:
        """Go by a zone's views."""
        self._interest, self._zone = zone.interest, zone

    def of(self, actor: Actor) -> tuple[bool, frozenset[int]]:
        """Whether it is hidden, and its layers."""
        hidden, bits = self._interest.sight.of(actor.id) if actor.exists else (0, FIRST_LAYER)
        if actor.kind in _SEEN_BY_ALL:
            return False, frozenset(range(LAYERS))
        return bool(hidden), frozenset(n for n in range(bits.bit_length()) if bits >> n & 1)

    def change(self, actor: Actor, hidden: bool, layers: Iterable[int]) -> None:
        wanted, sight = (int(bool(hidden)), _layer_bits(layers)), self._interest.sight
        if self._may_change(actor) and wanted != sight.of(actor.id):
            actor.commands.set_sight(actor.id, bool(hidden), wanted[1])
            sight.foresee(actor.id, *wanted)

    def _may_change(self, actor: Actor) -> bool:
        world = self._game.world
        if not world.state.limits.differences.hiding:
            raise InputError(f"visibility needs rules version 2, not {world.rules.version}")
        if actor.kind in _SEEN_BY_ALL:
            raise InputError(f"{actor!r} is seen by all, since clients must walk round it")
        return actor._takes_orders()

    def make_exception(self, actor: Actor, player: Actor, shown: bool | None) -> None:
        """None takes it away."""
        if not isinstance(player, Actor) or player.kind != Kind.PLAYER:
            raise InputError(f"an exception is made for a player, not for {reprlib.repr(player)}")
        name, made = _name_of(player), actor._exceptions
        if not self._may_change(actor) or player is actor or made.get(name) == shown:
            return
        if shown is None:
            del made[name]
        elif name in made or len(made) < EXCEPTIONS_MAX:
            made[name] = shown
        else:
            raise InputError(f"{actor!r} has the most exceptions that it may, {EXCEPTIONS_MAX}")
        self._is_stale = True

    def clear_exception(self, actor: Actor, player: Actor | None) -> None:
        if player is None:
            self.replace_exceptions(actor, {})
        else:
            self.make_exception(actor, player, None)

    def replace_exceptions(self, actor: Actor, made: dict[str, bool]) -> None:
        self._is_stale |= made != actor._exceptions
        actor._exceptions = made

    def sees(self, viewer: Actor, actor: Actor) -> bool:
        if not (viewer._present and actor._present and actor.game is self._game):
            return False
        interest = self._interest
        if viewer.distance_to(actor) > interest.scene.view_cm and not interest.knows(
            viewer.id, actor.id
        ):
            return False
        made = actor._exceptions if viewer.kind == Kind.PLAYER else {}
        if made and (shown := made.get(_name_of(viewer))) is not None:
            return shown
        return viewer is actor or interest.sight.allows_by_rule(viewer.id, actor.id)

    def viewers(self, actor: Actor) -> list[Actor]:
        near = actor.near(self._interest.scene.leave_cm, Kind.PLAYER)
        return [player for player in near if self.sees(player, actor)]

    # The tick

    @property
    def needs_tick(self) -> bool:
        return bool(self._is_stale or self._events)

    def restore(self) -> None:
        """The world, the handles and the waiting commands have been replaced."""
        self._interest.sight.copied_tick = -1
        self._views, self._events, self._is_stale = {}, [], True
        self._foresee_waiting()

    def _foresee_waiting(self) -> None:
        self._interest.sight.catch_up()
        if len(self._game._commands):
            rows = self._game._commands.rows()
            for _, actor_id, _, hidden, bits in rows[rows[:, 0] == CommandKind.SET_SIGHT, :5]:
                actor = self._game.actor(int(actor_id))
                if actor and actor.kind not in _SEEN_BY_ALL and bits >= 0:
                    self._interest.sight.foresee(actor.id, int(hidden != 0), int(bits))

    def before_handlers(self) -> list[Sighted | Unsighted]:
        """Gives the events of the views that followed the tick before."""
        self._foresee_waiting()
        events, self._events = self._events, []
        return events

    def after_handlers(self, tick: Tick) -> None:
        game, interest = self._game, self._interest
        if self._is_stale or (self._has_exceptions and self._concerns_exceptions(tick)):
            self._pass_on_exceptions()
        listens = game._handlers.hears(Sighted) or game._handlers.hears(Unsighted)
        interest.listener = self._note if listens else None
        if not listens:
            self._views.clear()
        elif self._zone is None:
            self._look_with_no_server()

    def _concerns_exceptions(self, tick: Tick) -> bool:
        """Whether a player has come, or a player or an actor that has exceptions has gone."""
        rows, kinds = tick.event_rows, self._game.world.state.actors.kind
        has_come = np.any(kinds[rows[rows[:, 0] == EventKind.SPAWNED, 1]] == Kind.PLAYER)
        gone = self._game._roster.departed.values()
        return bool(has_come) or any(each._exceptions or each.kind == Kind.PLAYER for each in gone)

    def _pass_on_exceptions(self) -> None:
        game = self._game
        actors = [actor for actor in game._roster.known.values() if actor._exceptions]
        ids = {_name_of(player): player.id for player in game.players} if actors else {}
        self._interest.sight.set_exceptions(
            (ids[name], actor.id, shown)
            for actor in actors
            for name, shown in actor._exceptions.items()
            if ids.get(name, actor.id) != actor.id
        )
        self._is_stale, self._has_exceptions = False, bool(actors)

    def _look_with_no_server(self) -> None:
        players = self._game.players[: _DEFAULTS.players_max]
        for player in sorted(self._watched.difference(players), key=hash):
            self._interest.unwatch(player.id)
        for player in players:
            if player not in self._watched:
                self._interest.watch(player.id, self._no_wire)
        self._watched = set(players)
        self._interest.send()

    def _note(self, viewer_id: int, kind: Update, actor_id: int) -> None:
        game = self._game
        if kind == Update.ENTER:
            viewer, actor = game.actor(viewer_id), game.actor(actor_id)
            if viewer and actor:
                self._views.setdefault(viewer_id, (viewer, {}))[1][actor_id] = actor
                self._events.append(Sighted(viewer, actor))
        elif viewer_id in self._views:
            viewer, sighted = self._views[viewer_id]
            if actor := sighted.pop(actor_id, None):
                self._events.append(Unsighted(viewer, actor))
            if not sighted:
                del self._views[viewer_id]
