"""From a tick's rows of integers to the game's events.

Rows that no handler wants are dropped by a kernel, so a world full of wandering monsters costs a
game that watches players no Python.
"""

from collections.abc import Iterator

import numpy as np

from .. import sim
from ..kernel import I64, U8, kernel
from ..kernel.compiler import prepare
from ..sim import Cause, Kind, Tick, World
from ..sim.codes import EVENT_WIDTH, EventKind
from ..sim.events import decode_event, has_kinds
from ..sim.status.chart import CHART_TICK_MASK
from . import events
from .handlers import Handlers
from .scene.actors import Actor
from .scene.roster import Roster
from .scene.space import of_kinds

_CAUSE_COLUMN = 5
_ALWAYS_WANTED = np.zeros(max(EventKind) + 1, np.int64)
"""By kind of event: a bit for each kind of actor."""
_ALWAYS_WANTED[[EventKind.REMOVED, EventKind.CHANGED, EventKind.REFUSED, EventKind.FOUGHT]] = -1
_ALWAYS_WANTED[EventKind.SPAWNED] = 1 << Kind.PLAYER
_WANTED_IF_HEARD = {
    EventKind.SPAWNED: events.Spawned,
    EventKind.ARRIVED: events.Arrived,
    EventKind.NO_WAY: events.NoWay,
    EventKind.AGGROED: events.Aggroed,
    EventKind.LEASHED: events.Leashed,
}


@kernel
def _find_wanted(words: I64, masks: I64, kinds: U8, out: I64) -> int:
    """List the indexes of the events that Python must see. Returns their number."""
    count = 0
    for index in range(len(out)):
        at = index * EVENT_WIDTH
        is_passed_over = words[at] == EventKind.CHANGED and words[at + _CAUSE_COLUMN] != Cause.JOIN
        if masks[words[at]] >> kinds[words[at + 1]] & 1 != 0 and not is_passed_over:
            out[count] = index
            count += 1
    return count


def compile_reactions() -> None:
    prepare(_find_wanted, has_kinds)


def world_events(
    world: World, tick: Tick, handlers: Handlers, roster: Roster
) -> Iterator[events.ActorEvent]:
    """The events of the simulation, in the order in which they happened."""
    masks = _ALWAYS_WANTED.copy()
    for kind, event_type in _WANTED_IF_HEARD.items():
        if handlers.hears(event_type):
            masks[kind] |= handlers.kinds_mask(event_type)
    rows, out = tick.event_rows, np.empty(len(tick.event_rows), np.int64)
    wanted = out[: _find_wanted(rows.ravel(), masks, world.state.actors.kind, out)]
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
