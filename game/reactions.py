"""From a tick's rows of integers to the game's events.

Rows that no handler wants are dropped by numpy, so a world full of wandering monsters costs a game
that watches players no Python.
"""

from collections.abc import Iterator

import numpy as np

from .. import sim
from ..sim import Cause, Kind, Tick, World
from ..sim.codes import EventKind
from ..sim.events import decode_event
from ..sim.status.chart import CHART_TICK_MASK
from . import events
from .actors import Actor
from .handlers import Handlers
from .roster import Roster
from .space import of_kinds

_PLAYERS = 1 << Kind.PLAYER
_EVERYONE = -1
_CAUSE_COLUMN = 5


def world_events(
    world: World, tick: Tick, handlers: Handlers, roster: Roster
) -> Iterator[events.ActorEvent]:
    """The events of the simulation, in the order in which they happened."""
    rows = tick.event_rows
    if not len(rows):
        return
    masks = np.zeros(max(EventKind) + 1, np.int64)
    masks[EventKind.SPAWNED] = handlers.kinds_mask(events.Spawned) | _PLAYERS
    masks[EventKind.ARRIVED] = handlers.kinds_mask(events.Arrived)
    masks[EventKind.NO_WAY] = handlers.kinds_mask(events.NoWay)
    masks[EventKind.AGGROED] = handlers.kinds_mask(events.Aggroed)
    masks[EventKind.LEASHED] = handlers.kinds_mask(events.Leashed)
    for kind in (EventKind.REMOVED, EventKind.CHANGED, EventKind.REFUSED, EventKind.FOUGHT):
        masks[kind] = _EVERYONE
    wanted = masks[rows[:, 0]] >> world.state.actors.kind[rows[:, 1]] & 1 != 0
    wanted &= (rows[:, 0] != EventKind.CHANGED) | (rows[:, _CAUSE_COLUMN] == Cause.JOIN)
    leaving, spawned = dict(roster.departed), set[int]()
    for event in map(decode_event, rows[wanted].tolist()):
        if isinstance(event, sim.Removed):
            actor = leaving.pop(event.actor, None)
        else:
            actor = leaving.get(event.actor) or roster.find(event.actor)
        if isinstance(event, sim.Spawned):
            spawned.add(event.actor)
        if actor and not (isinstance(event, sim.Changed) and event.actor in spawned):
            yield from _translate(event, actor)


def _translate(event: sim.Event, actor: Actor) -> Iterator[events.ActorEvent]:
    match event:
        case sim.Spawned():
            yield events.Spawned(actor)
            if actor.kind == Kind.PLAYER:
                yield events.Joined(actor, reason=actor._joined_because)
        case sim.Removed():
            if actor.kind == Kind.PLAYER:
                yield events.Left(actor, actor._left_because)
            yield events.Removed(actor)
        case sim.Changed():
            yield events.Joined(actor, resumed=True, reason="login")
        case sim.Arrived():
            yield events.Arrived(actor, event.blocked)
        case sim.NoWay():
            yield events.NoWay(actor, event.gave_up)
        case sim.Aggroed() if target := actor.game.actor(event.target):
            yield events.Aggroed(actor, target)
        case sim.Leashed():
            yield events.Leashed(actor)
        case sim.Refused():
            yield events.Refused(actor, event)
        case sim.Fought():
            at = event.x, event.y, event.heading_degrees
            time_ms = actor.game._rewind.fought_ms(actor)
            yield events.Attacked(actor, *at, event.func, event.arg, time_ms=time_ms)


def state_changes(
    world: World, handlers: Handlers, roster: Roster
) -> Iterator[events.StateChanged]:
    """The actors that entered a state of their chart in the latest tick, new ones among them."""
    if mask := handlers.kinds_mask(events.StateChanged):
        actors = world.state.actors
        ids = np.flatnonzero(actors.chart_tick[: actors.rows.top] == world.tick & CHART_TICK_MASK)
        for actor in roster.find_all(of_kinds(world, ids, mask).tolist()):
            yield events.StateChanged(actor, actor.state)
