"""Clients that play Wolfwood, knowing only what any client is told.

truestep demo --config server.toml --script bots.py
"""

import asyncio
import math
import random

from content import DUNGEON, PARALYSE, PORTAL_RACE, SHOOT, SWORD

from truestep.client import Client, Walker
from truestep.game import Kind
from truestep.protocol import Seen
from truestep.sim import Func

PARTY_SIZE = 3
THINK_S = 0.25


async def play(client: Client[Walker], number: int) -> None:
    """Every other party goes down to the crypt, and the rest hunt in the field."""
    party, dice = number // PARTY_SIZE, random.Random(number)
    client.send("party", f"party {party}")
    await asyncio.sleep(dice.uniform(0, 2))
    while True:
        await client.until(lambda: client.session.ready)
        zone = client.session.joined.zone
        if zone == "town":
            use_portal(client, "To the field")
        elif zone == "field" and party % 2:
            use_portal(client, "To the crypt")
        elif monster := nearest_monster(client):
            fight(client, monster, with_bow=number % PARTY_SIZE == 0)
        elif zone.startswith(DUNGEON) and "dead" in client.session.zone_props.get("goal", ""):
            party = 0
            use_portal(client, "Way out")
        await asyncio.sleep(THINK_S)


def use_portal(client: Client[Walker], name: str) -> None:
    if client.session.props.get("portal") == name:
        client.send("enter")
    for seen in client.others.values():
        if seen.race == PORTAL_RACE and seen.name == name and client.player.idle:
            client.player.walk_to(seen.x, seen.y)


def nearest_monster(client: Client[Walker]) -> Seen | None:
    living = [s for s in client.others.values() if s.kind == Kind.MONSTER and s.props.get("hp")]
    return min(living, key=lambda s: math.dist(client.player.position, (s.x, s.y)), default=None)


def fight(client: Client[Walker], monster: Seen, *, with_bow: bool) -> None:
    walker = client.player
    (x, y), (to_x, to_y) = walker.position, monster.position_at(client.server_ms)
    if math.hypot(to_x - x, to_y - y) > (PARALYSE.reach_cm - 300 if with_bow else SWORD.reach_cm):
        walker.click(to_x, to_y)
    elif with_bow:
        walker.stop()
        client.send(PARALYSE.name, monster.id)
        client.send(SHOOT.name, monster.id)
    else:
        walker.face(math.degrees(math.atan2(to_x - x, to_y - y)))
        walker.act(Func.ATTACK)
