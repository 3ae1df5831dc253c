"""Properties and broadcasts against the first release's client.

As a game, it runs under this checkout. As a program, `heraldry.py PORT`, it runs under the release,
and prints the kinds of frame that it could not read and the game's messages that it could.
"""

import asyncio
import json
import sys

from truestep.client import Walker, connect, session
from truestep.game import Joined, Kind, Message, Ticked
from truestep.protocol import messages


def setup(game):
    @game.on(Joined)
    def arrive(event):
        event.actor.data["wolf"] = game.spawn(*event.actor.position, kind=Kind.MONSTER, name="Wolf")

    @game.on(Ticked)
    def change(event):
        game.props["tick"] = event.tick
        for actor in game.actors():
            actor.props["hp"] = actor.own_props["gold"] = event.tick

    @game.on(Message, "call")
    def answer(event):
        event.actor.data["wolf"].broadcast("howl", {"times": 2})


async def listen(port):
    unread, decode = [], session.decode_server

    def decode_and_note(frame):
        if (message := decode(frame)) is None:
            unread.append(frame[5])
        return message

    session.decode_server = decode_and_note
    async with connect("127.0.0.1", port, "ann", Walker()) as client:
        await client.until(lambda: any(each.name == "Wolf" for each in client.others.values()))
        client.send("call")
        heard = await client.next_event(messages.GameMessage)
    print(json.dumps({"unread": unread, "heard": [heard.name, heard.value]}))


if __name__ == "__main__":
    asyncio.run(listen(int(sys.argv[1])))
