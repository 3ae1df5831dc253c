"""Connections in memory, which deliver each write at the time that their lag gives it."""

import random
from collections.abc import Callable

from ..lab.soak.network import Stream, Traffic
from ..server import Server


class Network:
    """All that is under way, and the clock."""

    def __init__(self) -> None:
        dice = random.Random(0)
        self.up, self.down = Traffic(dice), Traffic(dice)

    def server_ms(self) -> int:
        return self.up.now_ms

    def client_ms(self) -> int:
        return self.down.now_ms


class Wire:
    """One connection. To the server it is a ``Transport``. ``receive`` gets no bytes at its end."""

    def __init__(self, network: Network, server: Server, receive: Callable[[bytes], None]) -> None:
        self.lag_ms = 0
        """The round trip."""
        self._network = network
        self._up = Stream(network.up, 0, 0, self._reach_server)
        self._down = Stream(network.down, 0, 0, receive)
        self._connection = server.connect(self, "127.0.0.1")
        self._is_cut = False

    def send(self, data: bytes) -> None:
        self._up.write(self._network.client_ms() + self.lag_ms // 2, data)

    def hang_up(self) -> None:
        self._up.close(self._network.client_ms() + self.lag_ms // 2)

    def stall(self, duration_ms: int) -> None:
        self._up.held_until_ms = self._down.held_until_ms = self._network.client_ms() + duration_ms

    def cut(self) -> None:
        """The server hears nothing more, not even what is under way."""
        self._is_cut = self._down.dead = True

    def _reach_server(self, data: bytes) -> None:
        if self._is_cut:
            return
        if data:
            self._connection.receive(data)
        else:
            self._connection.drop("closed")

    def write(self, data: bytes) -> None:
        self._down.write(self._arrival_ms(), data)

    def close(self) -> None:
        self._down.close(self._arrival_ms())

    def _arrival_ms(self) -> int:
        return self._network.server_ms() + self.lag_ms - self.lag_ms // 2
