"""A proxy on loopback that puts the soak's simulated network between real sockets."""

import asyncio
import contextlib
import math
import random
import time

from truestep.lab.soak.network import Stream, Traffic

LATENCY_MS = 15, 120
"""Each way, drawn for each connection."""
JITTER_MS = 40
STALL_MS = 300, 900
"""With the round trip, well within the server's lag window."""
CALM_MS = 1_500, 6_000
_POLL_S = 0.005
_STARVED_MS = 400
_STARVED_KEPT_MS = 5_000


def _now_ms():
    return int(time.monotonic() * 1000)


class LaggyProxy:
    """Delays, cuts, merges and stalls what passes. The seed fixes each connection's schedule."""

    def __init__(self, seed):
        self.stalls = 0
        self._dice = random.Random(seed)
        self._traffic = Traffic(random.Random(seed))
        self._tasks = set()
        self._polled_ms, self._starved_ms = _now_ms(), -math.inf

    @property
    def starved(self):
        """Whether this process was lately kept waiting, which adds lag of its own."""
        now_ms = _now_ms()
        return (
            now_ms - self._polled_ms > _STARVED_MS or now_ms - self._starved_ms < _STARVED_KEPT_MS
        )

    @contextlib.asynccontextmanager
    async def before(self, ports):
        """Listen in front of some named ports. Gives its own, by the same names."""
        servers = {name: await self._listen(port) for name, port in ports.items()}
        self._tasks.add(asyncio.create_task(self._deliver()))
        try:
            yield {name: server.sockets[0].getsockname()[1] for name, server in servers.items()}
        finally:
            for server in servers.values():
                server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _listen(self, port):
        def accept(*client):
            self._tasks.add(task := asyncio.create_task(self._relay(client, port)))
            task.add_done_callback(self._tasks.discard)

        return await asyncio.start_server(accept, "127.0.0.1", 0)

    async def _deliver(self):
        while True:
            if _now_ms() - self._polled_ms > _STARVED_MS:
                self._starved_ms = _now_ms()
            self._polled_ms = _now_ms()
            self._traffic.deliver(self._polled_ms)
            await asyncio.sleep(_POLL_S)

    async def _relay(self, client, port):
        dice = random.Random(self._dice.random())
        server = await asyncio.open_connection("127.0.0.1", port)
        up, down = (self._stream_to(end[1], dice) for end in (server, client))
        stalling = asyncio.create_task(self._stall(dice, up, down))
        try:
            await asyncio.gather(_carry(client[0], up), _carry(server[0], down))
        finally:
            stalling.cancel()
            client[1].close()
            server[1].close()

    def _stream_to(self, writer, dice):
        def receive(data):
            if not data:
                writer.close()
            elif not writer.is_closing():
                writer.write(data)

        return Stream(self._traffic, dice.randint(*LATENCY_MS), JITTER_MS, receive)

    async def _stall(self, dice, up, down):
        while True:
            await asyncio.sleep(dice.randint(*CALM_MS) / 1000)
            stall_ms = dice.randint(*STALL_MS)
            for stream in dice.choice([[up], [down], [up, down]]):
                stream.held_until_ms = _now_ms() + stall_ms
            self.stalls += 1
            await asyncio.sleep(stall_ms / 1000)


async def _carry(reader, stream):
    with contextlib.suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            stream.write(_now_ms(), data)
    stream.close(_now_ms())
