"""Giving running games new code. The state stays where it is, and so does every handle.

First each game runs the new `setup` and checks that its state fits; any failure puts the old code
back in all of them. Only then is any state changed, by steps that cannot fail.
"""

import contextlib
import copy
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...errors import InputError
from ...machines import Machine, Registry
from ...machines.spec import choices
from ...sim import Kind
from ..core import Game, Setup
from ..events import Restored
from ..saving.characters import (
    baggage_of,
    check_baggage,
    give_baggage,
    give_props,
    run_upgrades,
    upgrade_baggage,
)
from ..saving.formats import reading
from ..scene.props import Props, replace_props
from ..schedule.tasks import Tasks
from ..schedule.timers import Timers

Commit = Callable[[], None]


def reload_games(games: Iterable[Game], setup: Setup) -> None:
    """Between ticks, replace the code of some games by what a new `setup` registers.

    All take it, and then hear `Restored`; or InputError is raised, and none has changed.
    """
    versions = {game: game.version for game in games}
    for game in versions:
        game._check_between_ticks("reloaded")
    commits: list[Commit] = []
    with contextlib.ExitStack() as undo:
        for game in versions:
            try:
                commits += _prepare(game, setup, undo)
            except Exception as error:  # the developer's code
                cause = error if isinstance(error, InputError) else repr(error)
                raise InputError(f"the zone {game.zone}: {cause}") from error
        undo.pop_all()
    for commit in commits:
        commit()
    for game, version in versions.items():
        if game._started:
            game._handlers.emit(Restored(version, reloaded=True))


def _replace(undo: contextlib.ExitStack, holder: object, **values: object) -> None:
    for name, value in values.items():
        undo.callback(setattr, holder, name, getattr(holder, name))
        setattr(holder, name, value)


def _prepare(game: Game, setup: Setup, undo: contextlib.ExitStack) -> list[Commit]:
    since, machines = game.version, game.machines._state()
    running = list(zip(game.machines, machines["machines"], strict=True))
    _replace(undo, game, version=1, _tasks=Tasks(), _upgrades={}, _character_upgrades={})
    _replace(undo, game, _restorable=None)
    _replace(undo, game._handlers, _listed=defaultdict(list))
    _replace(undo, game.machines, _specs={}, _names={}, _named={}, _owned={})
    with _state_set_aside(game):
        game._set_up(setup)
    if game.version < since:
        raise InputError(f"game.version is {game.version}, but the state is of version {since}")
    with reading("the upgraded state"):
        if game.version > since:
            machines, commit = _prepare_upgrade(game, since, machines)
        else:
            in_use = {call.task for call in game._timers.calls.values()}
            names = {name: game._tasks.successor_of(name) for name in sorted(in_use)}
            commit = functools.partial(game._timers.rename_tasks, names)
        return [commit, _prepare_machines(game.machines, running, machines["machines"])]


@contextlib.contextmanager
def _state_set_aside(game: Game) -> Iterator[None]:
    """As ahead of a restore, `setup` finds `game.data` empty, and what it writes is lost."""
    data, props, dice = dict(game.data), dict(game.props), game.random.getstate()
    game.data.clear()
    try:
        yield
    finally:
        game.data.clear()
        game.data.update(data)
        game.random.setstate(dice)
        if dict(game.props) != props:
            replace_props(game.props, props)


def _prepare_upgrade(
    game: Game, since: int, machines: dict[str, Any]
) -> tuple[dict[str, Any], Commit]:
    """Upgrades edit a copy, laid out as a saved game is."""
    actors = list(game._roster.known.values())
    saved: dict[str, Any] = copy.deepcopy(
        {
            "data": game.data,
            "props": dict(game.props),
            "actors": {actor: actor.data for actor in actors if actor.data},
            "characters": {
                actor: baggage_of(actor, game._timers, game._speeds) for actor in actors
            },
            "timers": game._timers.save(),
            "machines": machines,
        }
    )
    run_upgrades(game._upgrades, saved, since, game.version)
    for actor, baggage in saved["characters"].items():
        if actor.kind == Kind.PLAYER:
            upgrade_baggage(game._character_upgrades, baggage, since, game.version)
        check_baggage(actor, baggage, game._tasks)
    Props([], None).update(saved["props"])
    data, scratch, timers = dict(saved["data"]), dict(saved["actors"]), Timers(game.world)
    timers.load(saved["timers"], game._timers.made, game._tasks, game._timers.jobs)

    def commit() -> None:
        game.data.clear()
        game.data.update(data)
        replace_props(game.props, saved["props"])
        game._timers.replace(timers)
        for actor in actors:
            actor.data = scratch.get(actor, {})
            for props in actor._props or ():
                props.clear()
        for actor, baggage in saved["characters"].items():
            give_baggage(actor, baggage | {"speed": None}, game._timers, game._speeds, game.tick)
            give_props(actor, baggage)

    return saved["machines"], commit


def _prepare_machines(
    registry: Registry, running: list[tuple[Machine, dict[str, Any]]], rows: list[dict[str, Any]]
) -> Commit:
    """`registry` holds what the new setup defined and created. `rows` are the machines to keep."""
    fitted = []
    for row in rows:
        state = row["machine"]
        if (spec := state["spec"]) not in registry._specs:
            raise InputError(
                f"a machine needs the spec {spec!r}; pass it to game.machines.define in setup."
                f" {choices(spec, registry._specs)}"
            )
        new = Machine.restore(registry._specs[spec], state | {"data": {}})
        new.data = dict(state["data"])  # not the deep copy that a restore makes
        fitted.append((new, row["name"], row["owner"]))
    known = {(row["name"], row["owner"]): machine for machine, row in running}
    known.pop((None, None), None)  # those have nothing to be told apart by
    kept = [known.get((name, owner), new) for new, name, owner in fitted]

    def commit() -> None:
        for machine in known.values():
            machine._hooks = None  # they are old code
        for (new, name, owner), old in zip(fitted, kept, strict=True):
            # The new code may hold one that its setup made, and may have given it hooks.
            machine = (None if name is None else registry.by_name(name)) or old
            if machine is not new:
                machine.spec = new.spec
                machine._take_over(new)
            registry._add(machine, name, owner)
        for machine, _ in running:
            if machine not in registry._names:
                machine.destroy()

    return commit
