"""Taking all of a game's state, and putting it back. ``formats`` has the bytes."""

import logging
import random
from typing import TYPE_CHECKING

import numpy as np

from ...sim import Kind
from ...sim.codes import COMMAND_WIDTH
from ..scene.areas import Areas
from ..scene.props import Props, replace_props
from ..scene.roster import Roster
from ..scene.space import Space
from ..scene.speeds import Speeds
from ..schedule.timers import Timers
from .characters import (
    baggage_of,
    check_baggage,
    give_baggage,
    give_props,
    run_down,
    run_upgrades,
    upgrade_baggage,
)
from .formats import Saved, decode_game, encode_game, prune_content, reading
from .values import Report

if TYPE_CHECKING:
    from ..core import Game

_log = logging.getLogger("truestep.game")


def named_code(game: "Game") -> set[str]:
    """What saved state may refer to by name."""
    specs = {f"the spec {name!r} (game.machines.define)" for name in game.machines._specs}
    return specs | {f"the task {name!r}" for name in game._tasks}


def save_game(game: "Game", report: Report) -> bytes:
    """`report` is told of each value that is left out."""
    if game._restorable is not None and (late := named_code(game) - game._restorable):
        game._restorable |= late
        _log.warning("a restore will fail unless setup registers %s", ", ".join(sorted(late)))
    actors = game._roster.known.values()
    timed = {actor.id for actor in (*game._timers.named, *game._speeds.speeds)}
    characters = {
        actor: baggage_of(actor, game._timers, game._speeds, props=False)
        for actor in actors
        if actor.character or actor._exceptions or actor.id in timed
    }
    content = {
        "data": game.data,
        "props": dict(game._props),
        "actors": {actor: actor.data for actor in actors if actor.data},
        "characters": characters,
        "with_character": [actor.id for actor in actors if actor._has_character],
        "away": game._away,
        "timers": game._timers.save(),
        "areas": game._areas._save(),
        "machines": game.machines._state(),
        "random": game.random.getstate(),
        # Without these, a restored machine could wait on an order that the world never got.
        "commands": game._commands.rows().astype("<i8").tobytes(),
        "handles_made": game._roster.made,
        "timers_made": game._timers.made,
    }
    prune_content(content, game._timers, report)
    return encode_game(game.version, game.tick, actors, content)


def restore_game(game: "Game", saved: bytes, slept_ticks: int) -> int:
    """Returns the version that saved it. Raises InputError before anything has changed."""
    roster = Roster(game)
    with reading("the game's saved state"):
        found = decode_game(saved, game.version, game.tick - slept_ticks, roster, game._timers)
        run_upgrades(game._upgrades, found.content, found.version, game.version)
        for actor, baggage in found.content["characters"].items():
            run_down(baggage, slept_ticks)
            if actor.kind == Kind.PLAYER:
                upgrade_baggage(game._character_upgrades, baggage, found.version, game.version)
        _install(game, found, roster)
    return found.version


def _install(game: "Game", saved: Saved, roster: Roster) -> None:
    content, world = saved.content, game.world
    with_character = set(content["with_character"])
    for actor in saved.actors:
        actor._has_character = actor.id in with_character
        actor.data = content["actors"].get(actor, {})
    rows = np.frombuffer(content["commands"], "<i8").reshape(-1, COMMAND_WIDTH).astype(np.int64)
    roster.made = content["handles_made"]
    roster.adopt(saved.actors, rows)
    timers, speeds, areas = Timers(world), Speeds(world), Areas(world, roster)
    timers.load(content["timers"], content["timers_made"], game._tasks)
    for actor, baggage in content["characters"].items():
        check_baggage(actor, baggage, game._tasks)
        give_baggage(actor, baggage, timers, speeds, game.tick)
    areas._load(content["areas"])
    Props([], None).update(content["props"])
    dice, data, away = random.Random(), dict(content["data"]), dict(content["away"])
    dice.setstate(content["random"])
    game.machines.restore(content["machines"])  # the last step that can fail

    game._roster.retire()
    game._roster, game._space, game._areas = roster, Space(world), areas
    game._timers.replace(timers)
    game._speeds, game._away = speeds, away
    game.random.setstate(dice.getstate())
    game.data.clear()
    game.data.update(data)
    replace_props(game._props, content["props"])
    for actor, baggage in content["characters"].items():
        give_props(actor, baggage)
    game._commands.take()
    game._commands.extend(rows)
    game._visibility.restore()
