"""A player's coming and going: packing its baggage into a record, and giving it back."""

import logging
from functools import partial

from ...errors import InputError
from ...sim import Kind
from ..scene.actors import Actor
from .characters import (
    baggage_of,
    change_tick_rate,
    check_baggage,
    give_baggage,
    give_props,
    prune_baggage,
    upgrade_baggage,
)
from .formats import SavedCharacter, decode_character, encode_character, reading
from .values import Report

_log = logging.getLogger("truestep.game")


def see_off(actor: Actor) -> None:
    """Every handler has heard that an actor went, so what it takes along is final."""
    game = actor.game
    if actor.kind == Kind.PLAYER:
        actor._baggage = baggage_of(actor, game._timers, game._speeds)
    game._timers.release(actor)
    game._speeds.release(actor)
    keeps_characters = game._warp is None and actor.kind == Kind.PLAYER and actor.name
    if keeps_characters and (part := pack_character(actor, partial(_count_loss, actor))):
        game._away.setdefault(actor.name, part)


def _count_loss(actor: Actor, cause: str) -> None:
    actor.game._shield.failures["saving a character"] += 1
    _log.error("%s", cause)


def bring_back(actor: Actor) -> None:
    game = actor.game
    try:
        unpack_character(actor, game._away[actor.name])
    except InputError:
        actor.remove()
        game._roster.disown(actor)
        raise
    del game._away[actor.name]
    actor._joined_because = "login"


def pack_character(actor: Actor, report: Report) -> bytes:
    """The game's part of a player's record, which is empty if there is nothing to keep."""
    game = actor.game
    baggage = dict(actor._baggage or baggage_of(actor, game._timers, game._speeds))
    if not any(baggage.values()):
        return b""
    prune_baggage({actor: baggage}, game._timers, report)
    saved = SavedCharacter(game.version, game.world.rules.tick_hz, baggage)
    return encode_character(actor, saved)


def unpack_character(actor: Actor, part: bytes) -> None:
    """Raises InputError, and leaves the actor as it was, if this code cannot take the part."""
    game = actor.game
    if part:
        with reading("the game's part of the character"):
            version, tick_hz, baggage = decode_character(
                part, game.version, actor, game._roster, game._timers
            )
            change_tick_rate(baggage, tick_hz, game.world.rules.tick_hz)
            upgrade_baggage(game._character_upgrades, baggage, version, game.version)
            check_baggage(actor, baggage, game._tasks)
        # From the tick of its `Joined`, so that no timer runs ahead of that.
        give_baggage(actor, baggage, game._timers, game._speeds, game.tick + 1)
        give_props(actor, baggage)
        if baggage["speed"] and (base_percent := baggage["speed"]["base_percent"]) is not None:
            actor.set_speed(base_percent)  # the server spawns it at the speed that it last had
    actor._has_character = True
