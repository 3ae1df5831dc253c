"""The drill's players: residents stay, and travellers trade and move on."""

import asyncio
import random
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from ....client import Client, Login, Ready, Walker, connect
from ....maps import GameMap
from ....protocol.messages import GameMessage, Redirect
from ..harness import PATIENCE_S
from .checking import Books, Itinerary, State

_PLACES = 512
_PLACES_ACROSS = 32
_PLACE_STEP_CM = 7
_GATE = "sleep"
_TRADE_MAX = 50
_LOGOUT_SHARE = 0.2


@dataclass(frozen=True)
class Ground:
    """What all of the drill's players share."""

    map: GameMap
    zones: Sequence[str]
    nodes: Sequence[tuple[str, int]]
    books: Books

    def places(self) -> list[tuple[int, int]]:
        (x, y), step_cm = self.map.spawn_cm, _PLACE_STEP_CM
        cells = (divmod(index, _PLACES_ACROSS) for index in range(_PLACES))
        points = ((x + column * step_cm, y + row * step_cm) for row, column in cells)
        return [point for point in points if self.map.nearest_free(*point) == point]


def _state(told: Any) -> State:
    zone, (x, y), speed_percent, gates = told["state"]
    return State(zone, (x, y), speed_percent, tuple(gates))


class Traveller:
    """Run ``play``. It stays where it is, reconnecting as needed, until ``set_off`` is set."""

    def __init__(self, name: str, number: int, zone: str, ground: Ground, seed: int) -> None:
        self._places = ground.places()
        self.name = name
        self.start = State(zone, self._places[0], 101 + number % 99, (_GATE,))
        self.itinerary = Itinerary(name, self.start)
        self.set_off = asyncio.Event()
        self.hand_offs = 0
        """Warps that a node confirmed with a redirect, and that ended on another."""
        self.warps_ms: dict[bool, list[float]] = {False: [], True: []}
        """From asking until it was in the world again, by whether that was on another node."""
        self.logins = 0
        self.under_way = False
        self.arrivals = 0
        self.process = 0
        """The node that it last arrived on."""
        self.arrived_s = 0.0
        self._ground = ground
        self._random = random.Random(f"{seed} {name}")
        self._state = self.start
        self._visit = 0
        self._ready_s = 0.0

    def _connect(self) -> AbstractAsyncContextManager[Client[Walker]]:
        ground = self._ground
        login = Login(
            zone=self.start.zone, ground=ground.map, nodes=ground.nodes, reconnect_s=PATIENCE_S
        )
        host, port = self._random.choice(ground.nodes)
        return connect(host, port, self.name, Walker(), login, timeout_s=PATIENCE_S)

    async def play(self, travels: bool) -> None:
        async with self._connect() as client:
            await self._prepare(client)
            while not travels:
                await self._arrive(client, None)
            await self.set_off.wait()
            await self._roam(client)
        while True:
            async with self._connect() as client:
                await self._arrive(client, None)
                self.logins += 1
                await self._roam(client)

    async def _prepare(self, client: Client[Walker]) -> None:
        """Take on the speed and the gate that it must keep, and go to its first place."""
        while True:
            await self._hear(client, None)
            if self._state == self.start:
                return
            client.send("mark", {"speed_percent": self.start.speed_percent, "gate": _GATE})
            self._ask(client, self.start)

    async def _roam(self, client: Client[Walker]) -> None:
        """Trade in each zone that it comes to, until it is time to log out."""
        while True:
            if self._ground.books.trading:
                self._ground.books.trades += 1
                client.send("trade", _TRADE_MAX)
            if self._random.random() < _LOGOUT_SHARE:
                return
            await self._warp(client)

    def _ask(self, client: Client[Walker], state: State) -> None:
        client.send("warp", {"visit": self._visit, "zone": state.zone, "place": state.place})

    async def _warp(self, client: Client[Walker]) -> None:
        zone = self._random.choice([z for z in self._ground.zones if z != self._state.zone])
        place = self._places[(self.arrivals + 1) % len(self._places)]
        target, source = self.start._replace(zone=zone, place=place), self.process
        self.itinerary.asked(target)
        self.under_way = True
        asked_s = time.monotonic()
        self._ask(client, target)
        confirmed = await self._arrive(client, zone)
        self.under_way = False
        self.hand_offs += confirmed and self.process != source
        if self._state == target:
            self.warps_ms[self.process != source].append((self._ready_s - asked_s) * 1000)

    async def _arrive(self, client: Client[Walker], zone: str | None) -> bool:
        confirmed = await self._hear(client, zone)
        self.arrivals, self.arrived_s = self.arrivals + 1, time.monotonic()
        self.itinerary.found(self._state, "on arrival")
        return confirmed

    async def _hear(self, client: Client[Walker], zone: str | None) -> bool:
        """Wait to be in the world, and ask where. True if a redirect to ``zone`` came first."""
        confirmed = False
        while True:
            event = await client.next_event(object)
            if isinstance(event, Redirect) and event.ticket and event.zone == zone:
                confirmed = True
                self.itinerary.confirmed()
            elif isinstance(event, Ready):
                self._visit, self._ready_s = self._visit + 1, time.monotonic()
                client.send("report", self._visit)
            elif isinstance(event, GameMessage) and event.value["visit"] == self._visit:
                told = event.value
                self._state, self.process = _state(told), told["process"]
                books = self._ground.books
                books.enter(told["at_s"], self._state.zone, told["chest"], told["purses"])
                return confirmed
