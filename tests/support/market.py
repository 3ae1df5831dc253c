"""The gold drill's game with instances and letters, and a client for it that follows redirects."""

import json

from nodes import Caller

from truestep.game import Message, ZoneMessage
from truestep.lab.drills import gold_game
from truestep.protocol import messages as m

ZONES = "main", "main.2"
TOTAL = gold_game.VAULT_GOLD * len(ZONES)


def setup(game):
    gold_game.setup(game)

    @game.on(Message, "delve")
    def delve(message):
        message.actor.warp(game.open_instance("crypt", [message.actor]))

    @game.on(Message, "post")
    def post(message):
        game.send_to_zone(message.data, "greeting")
        message.actor.send("posted")

    @game.on(ZoneMessage)
    def read(letter):
        game.data.setdefault("letters", []).append(letter.topic)

    @game.on(Message, "letters")
    def tell(message):
        message.actor.send("letters", game.data.get("letters", []))


def settings(*lines, game=__file__, channels=(1, 2)):
    zones = ", ".join(f"{{ channel = {channel}, monsters = false }}" for channel in channels)
    crypt = "instances = [{ name = 'crypt', monsters = false, empty_s = 3600 }]"
    usual = "data = 'data'", f"game = {json.dumps(str(game))}", f"zones = [{zones}]", crypt
    return "\n".join([*usual, *lines])


class Guest:
    """`hops` has each Redirect that it has followed."""

    def __init__(self, port, name, zone="", *, token="", tls=None, offers=()):
        self._join, self._token, self._tls = m.Join(name, zone, None), token, tls
        self.hops, self._offers = [], list(offers)
        self._dial(port, token)
        self.arrive()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.caller.socket.close()

    def _dial(self, port, token):
        self.port, self.caller = port, Caller(port, self._tls)
        self.caller.send(m.Hello(1, self._offers, token), self._join)

    def arrive(self):
        while isinstance(told := self.caller.next(m.Joined, m.Redirect, m.Bye), m.Redirect):
            self.hops.append(told)
            self.caller.socket.close()
            self._dial(told.port, told.ticket or self._token)
        assert isinstance(told, m.Joined), told
        self.zone = told.zone
        self.placed = self.caller.next(m.Change)

    def say(self, topic, value=None):
        self.caller.send(m.GameMessage(topic, value))
        while (answer := self.caller.next(m.GameMessage)).name == "warped":
            pass
        return answer.value

    def go(self, topic, value=None):
        self.caller.send(m.GameMessage(topic, value))
        self.arrive()

    def get_rich(self):
        while (purse := self.say("count")["purse"]) < 50:
            self.say("trade", 100)
        return purse
