"""The clients of the churn drill: honest players, stalled readers and senders of garbage."""

import asyncio
import collections
import contextlib
import itertools
import random
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp

from ...client import Login, Session, Walker
from ...maps import CHUNK_CM, GameMap
from ...protocol import encode, messages
from .harness import HOST
from .server import ZONES, DrillServer

_FRAME_S = 0.2
_STRIDE_CM = 2_000
_SPREAD_CM = 12_000
_RETURNING_NAMES = 1_000
_SMALL_BUFFER_BYTES = 2_048
_PATIENCE_S = 15
"""A visitor that waits to be dropped gives up after this long."""
_UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: drill\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Visitors:
    """Each public coroutine is one visit, from connecting to the end."""

    def __init__(self, server: DrillServer, game_map: GameMap, stay_s: float, seed: int) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self._server, self._map, self._stay_s = server, game_map, stay_s
        self._dice = random.Random(seed)
        self._newcomers = itertools.count()

    def _name(self) -> str:
        """Half have been here before, and some of those are here now."""
        if self._dice.random() < 0.5:
            return f"old{self._dice.randrange(_RETURNING_NAMES)}"
        return f"new{next(self._newcomers)}"

    def _near(self, point: tuple[int, int], reach_cm: int) -> tuple[int, int]:
        x, y = (at + self._dice.randint(-reach_cm, reach_cm) for at in point)
        return x, y

    def _greeting(self, *offers: str) -> bytes:
        hello = messages.Hello(messages.PROTOCOL_VERSION, list(offers), self._server.token)
        return encode(hello) + encode(messages.Join(self._name(), self._dice.choice(ZONES)))

    @contextlib.asynccontextmanager
    async def _dial(self, listener: str, buffer_bytes: int = 0) -> AsyncIterator[Stream]:
        with socket.socket() as raw:
            raw.setblocking(False)
            if buffer_bytes:
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer_bytes)
            address = HOST, self._server.ports[listener]
            await asyncio.get_running_loop().sock_connect(raw, address)
            reader, writer = await asyncio.open_connection(sock=raw)
            try:
                yield reader, writer
            finally:
                writer.transport.abort()
                with contextlib.suppress(OSError):
                    await writer.wait_closed()

    async def _play(
        self, read: Callable[[], Awaitable[bytes]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        place, zone = self._near(self._map.spawn_cm, _SPREAD_CM), self._dice.choice(ZONES)
        login = Login(token=self._server.token, zone=zone, place=place, ground=self._map)
        session = Session(self._name(), walker := Walker(), login)
        until = time.monotonic() + self._dice.uniform(0.2, 1.8) * self._stay_s

        async def listen() -> None:
            with contextlib.suppress(OSError):
                while data := await read():
                    session.receive(data, time.monotonic() * 1000)
                    await asyncio.sleep(_FRAME_S)

        listening = asyncio.create_task(listen())
        try:
            while time.monotonic() < until and not listening.done():
                if session.ready and walker.idle:
                    walker.click(*self._near(walker.position, _STRIDE_CM))
                session.update(time.monotonic() * 1000)
                if data := session.take_output():
                    await write(data)
                await asyncio.sleep(_FRAME_S)
            if self._dice.random() < 0.5 and not listening.done():  # the rest just vanish
                await write(encode(messages.Leave()))
                await asyncio.wait([listening], timeout=_PATIENCE_S)
        finally:
            listening.cancel()
            self.counts["joins"] += session.joined is not None

    async def player(self) -> None:
        async with self._dial("native") as (reader, writer):

            async def write(data: bytes) -> None:
                writer.write(data)

            await self._play(lambda: reader.read(1 << 16), write)

    async def browser(self) -> None:
        url = f"ws://{HOST}:{self._server.ports['websocket']}/"
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as link:
            pieces: list[bytes] = []

            async def gather() -> None:
                async for message in link:
                    pieces.append(message.data)

            async def read() -> bytes:
                while not (pieces or gathering.done()):
                    await asyncio.sleep(_FRAME_S)
                data = b"".join(pieces)
                pieces.clear()
                return data

            gathering = asyncio.create_task(gather())
            try:
                await self._play(read, link.send_bytes)
            finally:
                gathering.cancel()

    async def stalled_reader(self) -> None:
        """Asks for terrain and ballast, and reads none of it."""
        async with self._dial("native", _SMALL_BUFFER_BYTES) as (_, writer):
            writer.transport.pause_reading()  # type: ignore[attr-defined]
            writer.write(self._greeting(messages.OFFER_TERRAIN))
            self.counts["stalled_readers"] += 1
            column, row = (at // CHUNK_CM for at in self._map.spawn_cm)
            asking = encode(messages.ChunkRequest(column, row))
            for _ in range(int(_PATIENCE_S / _FRAME_S)):
                await asyncio.sleep(_FRAME_S)
                if writer.is_closing():
                    return
                writer.write(asking + encode(messages.GameMessage("ballast")) * 4)
                asking = b""

    async def garbage(self) -> None:
        """Sends noise, or nothing, at some stage of some listener's handshake."""
        dice = self._dice
        noise = dice.randbytes(dice.choice((1, 7, 200, 5_000, 100_000)))
        forged = encode(messages.Hello(messages.PROTOCOL_VERSION, [], noise[:200].hex()))
        framed = len(noise[:200]).to_bytes(4, "little") + noise[:200]
        listener, data = dice.choice(
            [
                *(("native", data) for data in (b"", noise, framed, forged)),
                *(("native", self._greeting() + data) for data in (noise, framed)),
                *(("websocket", data) for data in (b"", noise, _UPGRADE[:40], _UPGRADE + noise)),
            ]
        )
        async with self._dial(listener) as (reader, writer):
            writer.write(data)
            self.counts["garbage"] += 1
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(dice.choice((0.05, 0.05, 0.5, _PATIENCE_S))):
                    while await reader.read(1 << 16):
                        pass

    async def operator(self) -> None:
        """Lists the players, and kicks, gates or moves one."""
        async with self._server.operator() as operator:
            if players := await (await operator.get("/admin/players")).json():
                x, y = self._map.spawn_cm
                action, order = self._dice.choice(
                    [
                        ("kick", {}),
                        ("gate", {"gate": "stunned", "seconds": 2}),
                        ("teleport", {"x": x, "y": y, "zone": self._dice.choice(ZONES)}),
                    ]
                )
                order = {"name": self._dice.choice(players)["name"], **order}
                self.counts["orders"] += (await operator.post(f"/admin/{action}", json=order)).ok
        await asyncio.sleep(1)
