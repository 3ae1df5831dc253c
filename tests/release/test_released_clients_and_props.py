"""The first release's client, in a game that uses properties and broadcasts."""

import json
from pathlib import Path

import release
from nodes import Caller, Served

from truestep.protocol import messages as m

HERALDRY = Path(__file__).with_name("heraldry.py")


def test_it_hears_broadcasts_and_is_sent_nothing_that_it_cannot_read():
    with Served("--game", HERALDRY, "--no-monsters") as server, Caller(server.port) as today:
        today.send(m.Hello(1, [m.OFFER_PROPS]), m.Join("bo"))
        assert today.next(m.Props).rows
        seen = json.loads(release.finish(release.start(HERALDRY, server.port)))
        assert today.next(m.GameMessage).actor is not None
    assert seen == {"unread": [], "heard": ["howl", {"times": 2}]}
