"""What travels with a player: ``actor.character``, its properties, named timers and speed effects.

Together they are its *baggage*, in which times are ticks left, so that nothing runs down while the
player is away. A saved game holds the baggage of those who are in the world. Packed, it is the
game's part of a character's record.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from ...errors import InputError
from ...sim.ranges import check_range
from ...sim.walking.motion import SPEED_PERCENT_MAX
from ..handlers import check_function
from ..scene.actors import Actor
from ..scene.props import check_props, replace_props
from ..scene.speeds import Speeds
from ..schedule.tasks import Tasks
from ..schedule.timers import Call, Timers
from ..vision.sight import check_exceptions
from .values import (
    CHARACTER_BYTES_MAX,
    NAMED_TIMER_BYTES_MAX,
    Holders,
    Report,
    prune,
    require_dicts,
)

Baggage = dict[str, Any]
Upgrades = dict[int, Callable[[dict[str, Any]], object]]
Function = TypeVar("Function", bound=Callable[..., object])


def baggage_of(actor: Actor, timers: Timers, speeds: Speeds, *, props: bool = True) -> Baggage:
    """A saved game holds its actors' properties apart, which is much faster."""
    baggage: Baggage = {
        "character": actor.character,
        "timers": timers.save_named(actor),
        "speed": speeds.save(actor),
    }
    if props and actor._props and any(actor._props):
        baggage["props"], baggage["own_props"] = map(dict, actor._props)
    if actor._exceptions:
        baggage["exceptions"] = actor._exceptions.copy()
    return baggage


def prune_baggage(everyones: dict[Actor, Baggage], timers: Timers, report: Report) -> None:
    characters = Holders(list(everyones.values()), "character", "{!r}.character", list(everyones))
    require_dicts(characters, report)
    prune(characters, CHARACTER_BYTES_MAX, timers, report)
    owned = [(row, actor) for actor, baggage in everyones.items() for row in baggage["timers"]]
    label = "the timer {0[0][name]!r} of {0[1]!r}: args"
    arguments = Holders([row for row, _ in owned], "args", label, owned)
    prune(arguments, NAMED_TIMER_BYTES_MAX, timers, report)


def registrar(upgrades: Upgrades, version: int) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        check_function(function)
        upgrades[version] = function
        return function

    return register


def run_upgrades(upgrades: Upgrades, saved: dict[str, Any], since: int, until: int) -> None:
    for version, upgrade in sorted(upgrades.items()):
        if since < version <= until:
            try:
                upgrade(saved)
            except Exception as error:  # the developer's code; going on would lose their state
                raise InputError(f"the upgrade to version {version} failed: {error!r}") from error


def upgrade_baggage(upgrades: Upgrades, baggage: Baggage, since: int, until: int) -> None:
    """A character with no values and no timers is as good as new, and needs no upgrade."""
    props = baggage.setdefault("props", {}), baggage.setdefault("own_props", {})
    if baggage["character"] or baggage["timers"] or any(props):
        run_upgrades(upgrades, baggage, since, until)


def _timed_rows(baggage: Baggage) -> tuple[dict[str, Any], ...]:
    effects = baggage["speed"]["effects"].values() if baggage["speed"] else ()
    return *baggage["timers"], *effects


def run_down(baggage: Baggage, ticks: int) -> None:
    """Let some ticks pass, in which nothing falls due."""
    for row in _timed_rows(baggage):
        if row.get("ticks_left"):
            row["ticks_left"] -= ticks


def change_tick_rate(baggage: Baggage, old_hz: int, new_hz: int) -> None:
    """Keep its times as long in seconds, rounding up."""
    for row in _timed_rows(baggage):
        for key in ("ticks_left", "period"):
            if row.get(key):
                row[key] = -(-row[key] * new_hz // old_hz)


def check_baggage(actor: Actor, baggage: Baggage, tasks: Tasks) -> None:
    """Raises unless `give_baggage` can take all of it, once its tasks have their present names."""
    if not isinstance(baggage["character"], dict):
        raise InputError(f"a character is a dict, not a {type(baggage['character']).__name__}")
    check_props(baggage.get("props", {}), baggage.get("own_props", {}), actor)
    check_exceptions(baggage.get("exceptions", {}))
    baggage["timers"] = tasks.bring_up_to_date(baggage["timers"])
    for row in baggage["timers"]:
        kinds = {"name": str, "args": list, "ticks_left": int, "period": int}
        if not all(isinstance(row[key], kind) for key, kind in kinds.items()) or row["period"] < 0:
            raise InputError(f"the saved timer {row['name']!r} is damaged")
    for effect in baggage["speed"]["effects"].values() if baggage["speed"] else ():
        check_range("a saved speed in percent", effect["percent"], 0, SPEED_PERCENT_MAX)


def give_baggage(actor: Actor, baggage: Baggage, timers: Timers, speeds: Speeds, now: int) -> None:
    """Its timers count from tick `now`. Each row has its number, unless an upgrade added it."""
    actor.character = baggage["character"]
    actor.game._visibility.replace_exceptions(actor, baggage.get("exceptions", {}))
    for row in baggage["timers"]:
        due = now + max(row["ticks_left"], 1)
        call = Call(row["task"], row["args"], due, row["period"], actor, row["name"])
        timers.put(row.get("number") or timers.new_number(), call)
    if baggage["speed"]:
        speeds.load(actor, baggage["speed"])


def give_props(actor: Actor, baggage: Baggage) -> None:
    """Apart from the rest of its baggage, since clients will be told."""
    if baggage.get("props") or baggage.get("own_props"):
        actor.own_props.clear()
        replace_props(actor.props, baggage["props"])
        actor.own_props.update(baggage["own_props"])
