"""Programs for the first release's client library: `players.py PROGRAM PORT [TOKEN]`.

They run under the release, and print what they saw as lines of JSON. Those for `course.py` also run
under this checkout.
"""

import asyncio
import json
import sys

from truestep.client import Key, Login, Platformer, Walker, connect
from truestep.maps import load_map
from truestep.protocol import messages


def report(client, **facts):
    session = client.session
    seen = {"zone": session.joined.zone, "position": client.player.position[:2]}
    print(json.dumps(seen | {"corrections": session.corrections} | facts), flush=True)


async def wait_ms(client, duration_ms):
    end_ms = client.server_ms + duration_ms
    await client.until(lambda: client.server_ms >= end_ms)


async def walk(client, x, y):
    assert client.player.walk_to(x, y)
    await client.until(lambda: client.player.idle)


async def walker(port):
    """Ann runs about with checksums on, and Bo watches."""
    async with (
        connect("127.0.0.1", port, "ann", Walker(), Login(checksums=True)) as ann,
        connect("127.0.0.1", port, "bo", Walker(exact=False)) as bo,
    ):
        start = x, y = ann.player.position
        ann.player.press(Key.DOWN | Key.LEFT)
        await wait_ms(ann, 700)
        ann.player.stop()
        await walk(ann, x - 600, y - 300)
        await wait_ms(ann, 1_200)
        seen = bo.others[ann.session.joined.actor]
        await bo.until(lambda: tuple(seen.position_at(bo.server_ms)[:2]) == ann.player.position)
        report(ann, start=start, seen_as=seen.name)


async def platformer(port):
    async with connect("127.0.0.1", port, "cy", Platformer(), Login(checksums=True)) as client:
        player, start = client.player, client.player.position[:2]
        player.steer(-1, -0.5)
        player.jump()
        await client.until(lambda: not player.body.grounded)
        await client.until(lambda: player.body.grounded)
        player.steer(0, 0)
        await wait_ms(client, 1_500)
        report(client, start=start)


async def corner(port):
    """Slides along a house of the demo town, to its outer corner."""
    login = Login(checksums=True, place=(30_400, 36_400))
    async with connect("127.0.0.1", port, "flo", Walker(), login) as client:
        client.player.click(28_700, 34_700)
        await client.until(lambda: client.player.idle)
        await wait_ms(client, 2_200)
        report(client)


async def stairs(port):
    """Goes up the stairs of `course.py`, and down at half stick."""
    async with connect("127.0.0.1", port, "gil", Platformer(), Login(checksums=True)) as client:
        player, (x, _, z) = client.player, client.player.feet
        player.steer(-0.5, 0)
        await client.until(lambda: player.feet[2] > z + 135)
        player.steer(0.5, 0)
        footings = set()
        await client.until(lambda: footings.add(player.body.grounded) or player.feet[0] > x - 150)
        player.steer(0, 0)
        await wait_ms(client, 500)
        report(client, fell=False in footings, rewinds=player.rewinds)


async def lift(port):
    """Boards the lift of `course.py`, and jumps as it rises."""
    async with connect("127.0.0.1", port, "hal", Platformer(), Login(checksums=True)) as client:
        player, (x, y, z) = client.player, client.player.feet
        await client.until(lambda: player.steer_toward(x + 500, y) or player.feet[2] > z + 200)
        await client.until(lambda: player.steer_toward(x + 500, y) or player.feet[2] < z + 20)
        await client.until(lambda: player.feet[2] > z + 30)
        number, heights = player.body.platform, []
        player.jump()
        await client.until(lambda: not player.body.grounded)
        while not player.body.grounded:
            heights.append(player.feet[2] - player.platforms[number].at[2])
            await wait_ms(client, 10)
        await wait_ms(client, 500)
        report(client, jump_cm=max(heights), rewinds=player.rewinds)


async def terrain(port):
    """Compares the chunks that it is sent with the release's own compilation of the map."""
    async with connect("127.0.0.1", port, "di", Walker()) as client:
        x, y = client.player.position
        near = range(-5_000, 5_000, 130)
        sent, own = (
            [(on.height(x + i, y + j), on.blocked(x + i, y + j)) for i in near for j in near]
            for on in (client.session.ground, load_map())
        )
        report(client, same=sent == own, blocked=sum(blocked for _, blocked in sent))


async def warp(port):
    async with connect("127.0.0.1", port, "ed", Walker(), Login(checksums=True)) as client:
        x, y = client.player.position
        client.player.click(x + 900, y)
        await client.until(lambda: client.session.joined.zone != "town" and client.session.ready)
        arrival = x, y = client.player.position
        await walk(client, x, y + 200)
        report(client, arrival=arrival)


async def ask(client):
    client.send("ask")
    while (message := await client.next_event(messages.GameMessage)).name != "answer":
        pass
    return message.value


async def resident(port, token):
    """Fetches the key and some gold, and is there before and after the server is replaced."""
    login = Login(token=token, reconnect_s=240)
    async with connect("127.0.0.1", port, "ann", Walker(), login) as client:
        x, y = client.player.position
        await walk(client, x - 800, y)
        await walk(client, x + 500, y)
        client.send("gold", 7)
        await client.until(lambda: client.player.speed_cm_s > 450)
        report(client, game=await ask(client), speed_cm_s=client.player.speed_cm_s)
        first = client.session.joined
        await client.until(lambda: client.session.joined is not first and client.session.ready)
        report(client, game=await ask(client), speed_cm_s=client.player.speed_cm_s)


if __name__ == "__main__":
    program, port, *rest = sys.argv[1:]
    asyncio.run(globals()[program](int(port), *rest))
