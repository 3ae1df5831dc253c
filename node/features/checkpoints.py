"""Saving characters while they are in play, for whichever store a node has."""

import asyncio
from collections.abc import Callable

from ...kernel.compiler import prepare
from ...server import Player, Server
from ...server.storage.characters import Character, character_of
from ...sim.actions import debt_cm

_PLAYERS_PER_TURN = 25
"""Then the tick has its turn."""


def prepare_checkpoints() -> None:
    """Call it before play begins, so that no tick waits for a kernel."""
    prepare(debt_cm)


def character_now(player: Player) -> Character:
    """What would be saved if the player left at this instant."""
    zone, actor = player.zone, player.actor
    if actor not in zone.world:  # it has yet to appear
        return player.character
    debt = debt_cm(zone.world.state, actor)
    return character_of(zone.world.actor(actor), zone.name, zone.rules, debt)


async def checkpoint_forever(
    server: Server, period_s: float, save: Callable[[Character], None]
) -> None:
    """Save, spread over each period, those who were playing when it began."""
    while True:
        names = list(server.players)
        starts = range(0, len(names) or 1, _PLAYERS_PER_TURN)
        for start in starts:
            for name in names[start : start + _PLAYERS_PER_TURN]:
                if (player := server.players.get(name)) and player.link:
                    save(character_now(player))
            await asyncio.sleep(period_s / len(starts))
