"""The roster, which keeps one handle for each actor and tells it when its actor has gone."""

import logging
import traceback
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...kernel import I64
from ...machines.shield import is_logged
from ...sim import Kind, Tick
from ...sim.codes import CommandKind, EventKind
from ...sim.commands import decode_name
from ...sim.events import rows_of_kinds
from .actors import GONE, NOT_SPAWNED, Actor
from .space import of_kinds

if TYPE_CHECKING:
    from ..core import Game

_log = logging.getLogger("truestep.game")
_NAMES_AND_REMOVALS = 1 << CommandKind.NAME | 1 << CommandKind.REMOVE


class Roster:
    """A game's handles. They are made on demand, so an actor nobody asks about costs nothing."""

    def __init__(self, game: "Game") -> None:
        self._game = game
        self.made = 0
        self.known: dict[int, Actor] = {}
        """By id: the handles of actors that are in the world, or about to be."""
        self._waiting: list[Actor] = []
        self.departed: dict[int, Actor] = {}
        """By id: those that went in the latest tick."""
        self._submitted: list[Actor] = []
        self._late_orders: Counter[str] = Counter()

    def find(self, actor_id: int) -> Actor | None:
        actor = self.known.get(actor_id)
        if actor is None and actor_id in self._game.world:
            world = self._game.world
            kind = Kind(int(world.state.actors.kind[actor_id]))
            actor = self._make(actor_id, kind, world.name(actor_id))
            actor._serial = int(world.state.actors.serial[actor_id])
        return actor

    def find_all(self, actor_ids: list[int]) -> list[Actor]:
        return [actor for actor in map(self.find, actor_ids) if actor]

    def expect(self, actor_id: int, kind: Kind, name: str, at: tuple[int, int]) -> Actor:
        """A handle for a spawn command that is waiting for the next tick."""
        actor = self._make(actor_id, kind, name)
        actor._serial, actor._last = NOT_SPAWNED, at
        self._waiting.append(actor)
        return actor

    def disown(self, actor: Actor) -> None:
        """Drop the handle of an actor that the coming tick removes, so that no event names it."""
        actor._serial = GONE
        del self.known[actor.id]

    def warn_of_order(self, actor: Actor) -> None:
        """Log an order to an actor that has gone, with the line of the game that gave it."""
        place, here = "the game", Path(__file__).parents[1]
        for frame, line in traceback.walk_stack(None):
            if not Path(frame.f_code.co_filename).is_relative_to(here):
                place = f"{frame.f_code.co_filename}, line {line}"
                break
        self._late_orders[place] += 1
        if is_logged(self._late_orders[place]):
            _log.warning("%s: an order to %r does nothing", place, actor)

    def submit(self) -> None:
        """The waiting commands are going into a tick."""
        self._submitted, self._waiting = self._waiting, []

    def update(self, tick: Tick) -> list[Actor]:
        """Bring every handle up to date, before any handler runs. Returns those now gone."""
        self.departed = {}
        if self.known and len(tick.commands):
            self._note_names(tick)
        if self.known and len(tick.event_rows):
            for _, actor_id, x, y, *_ in rows_of_kinds(tick.event_rows, 1 << EventKind.REMOVED):
                if actor := self.known.pop(actor_id, None):
                    actor._serial, actor._last = GONE, (x, y)
                    self.departed[actor_id] = actor
        ended = list(self.departed.values())
        world = self._game.world
        for actor in self._submitted:
            if actor.exists and actor.id in world:
                actor._serial = int(world.state.actors.serial[actor.id])
            elif actor.exists:
                _log.warning("no room to spawn %r at %s", actor, actor.position)
                actor._serial = GONE
                ended.append(self.known.pop(actor.id))
        self._submitted = []
        return ended

    def ids_of(self, kinds_mask: int) -> list[int]:
        actors = self._game.world.state.actors
        live = np.flatnonzero(actors.rows.live[: actors.rows.top])
        ids: list[int] = of_kinds(self._game.world, live, kinds_mask).tolist()
        return ids

    def from_record(self, record: list[Any]) -> Actor:
        """A handle from its `Actor._record`. It is not `known` until `adopt` takes it."""
        key, actor_id, kind, name, serial, (x, y) = record
        actor = Actor(self._game, key, actor_id, Kind(kind), name)
        actor._serial, actor._last = serial, (x, y)
        return actor

    def stranger(self, record: list[Any]) -> Actor:
        """A handle that has gone, from the `Actor._record` of another time or zone."""
        self.made += 1
        actor = self.from_record([self.made, *record[1:]])
        actor._serial = GONE
        return actor

    def adopt(self, actors: list[Actor], commands: I64) -> None:
        """Take saved handles, and the saved commands that wait for the next tick.

        A restored world has no reserved ids, so actors yet to spawn get new ones, in both.
        """
        world, new_ids = self._game.world, dict[int, int]()
        for actor in actors:
            if actor._serial == NOT_SPAWNED:
                new_ids[actor.id] = world.new_id()
                actor.id = new_ids[actor.id]
                self._waiting.append(actor)
            elif actor.id not in world or world.state.actors.serial[actor.id] != actor._serial:
                raise InputError(
                    f"the game was saved with another world: it has no actor {actor.id}"
                )
            self.known[actor.id] = actor
        for row in commands:
            for column in (1, 3) if row[0] == CommandKind.FOLLOW else (1,):  # those that hold ids
                row[column] = new_ids.get(row[column], row[column])

    def retire(self) -> None:
        """Mark every handle as gone, since a restore has replaced them."""
        for actor in self.known.values():
            actor._serial = GONE

    def _note_names(self, tick: Tick) -> None:
        """Keep each handle's name, which the world forgets before anyone hears that it left."""
        removed = set()
        for kind, actor_id, _, *words in rows_of_kinds(tick.commands, _NAMES_AND_REMOVALS):
            if kind == CommandKind.REMOVE:
                removed.add(actor_id)
            elif actor_id in self.known and actor_id not in removed:
                self.known[actor_id]._name = decode_name(words)

    def _make(self, actor_id: int, kind: Kind, name: str) -> Actor:
        self.made += 1
        actor = self.known[actor_id] = Actor(self._game, self.made, actor_id, kind, name)
        return actor
