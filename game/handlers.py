"""Which functions hear which events. They are called in the order of registration."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..errors import InputError
from ..machines.shield import Shield
from ..machines.spec import choices
from ..sim import ACTOR_CHART, Kind
from . import events

Filter = str | Kind

_ALL_KINDS = sum(1 << kind for kind in Kind)
_OF_ROUTES = (events.Arrived, events.NoWay, events.Aggroed, events.Leashed)
_OF_FIGHTS = (events.Attacked, events.Hit, events.Pushing)
_OF_VIEWS = (events.Sighted, events.Unsighted)
_BY_KIND = (events.Spawned, events.Removed, *_OF_ROUTES, *_OF_FIGHTS, *_OF_VIEWS)
_NAMES: dict[type, Callable[[Any], tuple[str, ...]]] = {
    events.Entered: lambda event: (event.area.name,),
    events.Exited: lambda event: (event.area.name,),
    events.Message: lambda event: (event.topic,),
    events.ZoneMessage: lambda event: (event.topic,),
    events.StateChanged: lambda event: (event.state, event.state.partition(".")[0]),
}
_OF_ZONES = (events.Joining, events.Closing, events.InstanceClosed)
_UNFILTERED = (events.Started, events.Restored, events.Ticked, *_OF_ZONES)
_ALL = (*_UNFILTERED, events.Joined, events.Left, events.Refused, *_BY_KIND, *_NAMES)


def check_function(function: object) -> str:
    """A function's name. Raises InputError unless a tick can call it and get its work done."""
    if not callable(function):
        raise InputError(f"{function!r} is not a function")
    name: str = getattr(function, "__name__", type(function).__name__)
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise InputError(f"{name} must be a plain function: a tick cannot wait. Start a task in it")
    return name


def check_filters(kind: type, filters: tuple[Filter, ...]) -> None:
    if kind not in _ALL:
        name, known = getattr(kind, "__name__", kind), [event.__name__ for event in _ALL]
        raise InputError(f"{name!r} is not an event of truestep.game. {choices(name, known)}")
    for only in filters:
        by_kind = isinstance(only, Kind) and issubclass(kind, events.ActorEvent)
        if not (by_kind or (isinstance(only, str) and kind in _NAMES)):
            raise InputError(f"{kind.__name__} cannot be narrowed to {only!r}")
        if kind is events.StateChanged and not by_kind and only not in ACTOR_CHART:
            raise InputError(f"actors have no state {only!r}. {choices(only, ACTOR_CHART.states)}")


class Handlers:
    def __init__(self, shield: Shield) -> None:
        self._shield = shield
        self._listed: dict[type, list[tuple[str, Callable[[Any], object], set[str], set[Kind]]]]
        self._listed = defaultdict(list)

    def add(
        self, kind: type, filters: tuple[Filter, ...], handler: Callable[[Any], object]
    ) -> None:
        place = f"{check_function(handler)}, a handler of {kind.__name__}"
        names = {only for only in filters if isinstance(only, str)}
        kinds = {only for only in filters if isinstance(only, Kind)}
        self._listed[kind] = [*self._listed[kind], (place, handler, names, kinds)]

    def hears(self, kind: type) -> bool:
        return bool(self._listed[kind])

    def kinds_mask(self, kind: type) -> int:
        """A bit for each kind of actor whose events of this type somebody may want."""
        mask = 0
        for *_, kinds in self._listed[kind]:
            mask |= sum(1 << only for only in kinds) or _ALL_KINDS
        return mask

    def emit(self, event: Any) -> None:
        for place, handler, names, kinds in self._listed[type(event)]:
            if kinds and getattr(event, "other", event.actor).kind not in kinds:
                continue
            if not names or not names.isdisjoint(_NAMES[type(event)](event)):
                self._shield.call(place, handler, event)
