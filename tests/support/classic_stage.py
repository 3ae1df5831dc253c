"""A server on a virtual clock, with the classic wire."""

import math

from classic_client import MOVE, WAIT, Client, MemoryLine
from wires import Stage

from truestep.server.classic import ClassicSettings, Gateway, accept_auth, accept_game


class ClassicStage(Stage):
    def __init__(self, game_map, classic=None, **settings):
        super().__init__(game_map, **settings)
        self.gateway = Gateway(self.server, ClassicSettings(port=13_000, **classic or {}))
        self.map = game_map

    def dial_auth(self, **options):
        return Client(MemoryLine(self, accept_auth(self.gateway)), **options)

    def dial(self, address="127.0.0.1", **options):
        return Client(MemoryLine(self, accept_game(self.gateway), address), **options)

    def enter(self, name, place=None, **options):
        """A client in the game, at a map-local place, that has read all that it was sent."""
        if place is not None:
            self.join(name, place).connection.drop("left")
            self.tick(3)
        auth = self.dial_auth(**options)
        key = auth.ask_for_key(name.encode())
        client = self.dial(**options).play(name.encode(), key)
        client.auth, client.key = auth, key
        self.tick(2)
        client.drain()
        return client

    def place(self, client):
        actor = self.world.actor(client.id)
        return actor.x, actor.y

    def track(self, client):
        return self.world.actor(client.id).track

    def run(self, client, degrees, seconds, speed_cm_s=450, stop=True):
        """Hold a key, as the classic client does."""
        dx, dy = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        x, y, rot = client.x, client.y, int(degrees // 5)
        client.move(MOVE, x, y, rot)
        for tick in range(1, round(seconds * 25) + 1):
            self.tick()
            run_cm = speed_cm_s * tick / 25
            client.x, client.y = int(x + dx * run_cm), int(y + dy * run_cm)
            if tick % 8 == 0:
                client.move(MOVE, int(client.x + 300 * dx), int(client.y + 300 * dy), rot)
        if stop:
            client.move(WAIT, client.x, client.y, rot)
            client.move(WAIT, client.x, client.y, rot)
            self.tick()
