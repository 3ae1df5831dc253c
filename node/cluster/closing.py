"""The two ways in which a zone leaves a node."""

from ...server import Server, Zone
from ..features.checkpoints import character_now


def evacuate(server: Server, zone: Zone) -> None:
    """Close a zone, and hand each player off to wherever it opens next."""
    for player in list(zone.players.values()):
        server.warp(player, zone.name, character_now(player).place)
    server.remove_zone(zone.name)


def abandon(server: Server, zone: Zone) -> None:
    """Close a zone without another tick, since it may be running elsewhere by now."""
    while zone.players:
        player = next(iter(zone.players.values()))
        if player.link is not None:
            player.link.drop("unavailable", "this node has lost touch with its cluster")
        del zone.players[player.actor]
        if player.on_removed is not None:
            player.on_removed(character_now(player))
    server.remove_zone(zone.name)
