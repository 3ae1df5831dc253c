"""Clients that play Wolfwood, knowing only what any client is told. ``truestep demo`` runs them."""

import asyncio
import math

from content import LAYOUTS, PARALYSE, PORTAL_RACE, SHOOT, SWORD

from truestep.client import Client, Walker
from truestep.game import Kind
from truestep.protocol import Seen
from truestep.sim import Func

PARTY_SIZE = 3
THINK_S = 0.25
HUNT_CM = 2_000
HAUNTS = [den for dens in LAYOUTS["field"].dens.values() for den in dens]


async def play(client: Client[Walker], number: int) -> None:
    """Every other party clears the crypt first. The rest hunt, each round a place of its own."""
    party, session = number // PARTY_SIZE, client.session
    wants_crypt, haunt = party % 2 == 1, HAUNTS[number * 3 % len(HAUNTS)]
    client.send("party", f"party {party}")
    await asyncio.sleep(number % 10 * THINK_S)
    while True:
        await client.until(lambda: session.ready)
        zone = session.joined.zone
        if zone == "town":
            use_portal(client, "To the field")
        elif zone == "field" and wants_crypt:
            use_portal(client, "To the crypt")
        elif monster := nearest_monster(client, HUNT_CM if zone == "field" else math.inf):
            fight(client, monster, with_bow=number % PARTY_SIZE == 0)
        elif zone == "field":
            client.player.click(*haunt)
        elif "dead" in session.zone_props.get("goal", ""):
            wants_crypt = False
            use_portal(client, "Way out")
        await asyncio.sleep(THINK_S)


def use_portal(client: Client[Walker], name: str) -> None:
    if client.session.props.get("portal") == name:
        client.send("enter")
    for seen in client.others.values():
        if seen.race == PORTAL_RACE and seen.name == name and client.player.idle:
            client.player.walk_to(seen.x, seen.y)


def nearest_monster(client: Client[Walker], within_cm: float) -> Seen | None:
    def distance_cm(seen: Seen) -> float:
        return math.dist(client.player.position, seen.position_at(client.server_ms))

    living = [s for s in client.others.values() if s.kind == Kind.MONSTER and s.props.get("hp")]
    return min((s for s in living if distance_cm(s) <= within_cm), key=distance_cm, default=None)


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
