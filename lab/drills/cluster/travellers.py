"""The drill's players, on the client library: residents stay in a zone, and travellers warp."""

import asyncio
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....client import Client, Login, Walker, connect
from ....maps import GameMap
from ....protocol.messages import GameMessage, Redirect
from ..harness import PATIENCE_S
from .checking import Itinerary, State

_PLACES = 512
_PLACES_ACROSS = 32
_PLACE_STEP_CM = 7
_GATE = "sleep"


@dataclass(frozen=True)
class Ground:
    """What all of the drill's players share."""

    map: GameMap
    zones: Sequence[str]
    nodes: Sequence[tuple[str, int]]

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
        self.under_way = False
        self.arrivals = 0
        self.process = 0
        """The node that it last arrived on."""
        self.arrived_s = 0.0
        self._ground = ground
        self._random = random.Random(f"{seed} {name}")
        self._state = self.start
        self._visit = ""

    async def play(self, travels: bool) -> None:
        ground = self._ground
        login = Login(
            zone=self.start.zone, ground=ground.map, nodes=ground.nodes, reconnect_s=PATIENCE_S
        )
        host, port = self._random.choice(ground.nodes)
        async with connect(host, port, self.name, Walker(), login, timeout_s=PATIENCE_S) as client:
            await self._prepare(client)
            while not travels:
                await self._arrive(client, None)
            while True:
                await self.set_off.wait()
                await self._warp(client)

    async def _prepare(self, client: Client[Walker]) -> None:
        """Take on the speed and the gate that it must keep, and go to its first place."""
        while True:
            told = (await client.next_event(GameMessage)).value
            self._visit, self.process = told["visit"], told["process"]
            if _state(told) == self.start:
                return
            client.send("mark", {"speed_percent": self.start.speed_percent, "gate": _GATE})
            self._ask(client, self.start)

    def _ask(self, client: Client[Walker], state: State) -> None:
        client.send("warp", {"visit": self._visit, "zone": state.zone, "place": state.place})

    async def _warp(self, client: Client[Walker]) -> None:
        zone = self._random.choice([z for z in self._ground.zones if z != self._state.zone])
        place = self._places[(self.arrivals + 1) % len(self._places)]
        target, source = self.start._replace(zone=zone, place=place), self.process
        self.itinerary.asked(target)
        self.under_way = True
        self._ask(client, target)
        confirmed = await self._arrive(client, zone)
        self.under_way = False
        self.hand_offs += confirmed and self.process != source

    async def _arrive(self, client: Client[Walker], zone: str | None) -> bool:
        """Wait to be in the world again. True if a redirect to ``zone`` came first."""
        confirmed = False
        while not isinstance(event := await client.next_event(object), GameMessage):
            if isinstance(event, Redirect) and event.ticket and event.zone == zone:
                confirmed = True
                self.itinerary.confirmed()
        told = event.value
        self._state, self._visit, self.process = _state(told), told["visit"], told["process"]
        self.arrivals, self.arrived_s = self.arrivals + 1, time.monotonic()
        self.itinerary.found(self._state, "on arrival")
        return confirmed
