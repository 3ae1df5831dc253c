"""The server under asyncio: how ``serve`` and a node listen, tick and stop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any, Self

from ..kernel.compiler import prepare
from .intake import collect_frames
from .loop.ticking import run_ticks
from .server import Server, anonymous_door, open_door
from .transport.direct.sockets import DirectSockets, Wire, direct_sockets
from .transport.listening import Listener, MakeProtocol, is_loopback
from .transport.stream import stream_protocol

__all__ = ["DEFAULT_PORT", "Service", "is_loopback", "serve", "stream_protocol"]

DEFAULT_PORT = 13_500
_GOODBYE_S = 0.05
"""For the clients' last messages to leave."""


class Service:
    """A server's ports and tasks. Within ``running``, open the ports and then call ``start``."""

    def __init__(self, server: Server, host: str) -> None:
        self._server, self._host = server, host
        self._listeners: dict[Listener, MakeProtocol] = {}
        self._sockets: DirectSockets | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._body: asyncio.Task[Any] | None = None
        self._failure: BaseException | None = None

    async def listen(self, protocol: MakeProtocol, port: int) -> Listener:
        listener = await Listener.open(self._host, port, protocol)
        self._listeners[listener] = protocol
        return listener

    async def listen_native(self, port: int) -> Listener:
        return await self.listen(stream_protocol(self._server, self._server.connect), port)

    def start(self, between_ticks: Sequence[Callable[[], None]] = ()) -> None:
        """Begin to tick and to accept clients."""
        self._sockets = direct_sockets(self._server)
        if self._sockets:
            prepare(collect_frames)
            for listener, protocol in self._listeners.items():
                if isinstance(protocol, Wire):
                    self._sockets.serve(listener, protocol)
        self.spawn(run_ticks(self._server, self._sockets, between_ticks))
        for listener in self._listeners:
            self.spawn(listener.accept_forever())

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a task until the service stops. If it raises, ``running`` ends with that error."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception() and self._failure is None:
            self._failure = task.exception()
            if self._body is not None:
                self._body.cancel()

    def begin_stop(self) -> None:
        """Refuse new clients. Ticks go on, and a task's failure waits for the block to end."""
        self._body = None
        for listener in self._listeners:
            listener.refusing = True

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """When the block ends, end the tasks, close the ports and close the server."""
        self._body = asyncio.current_task()
        try:
            yield self
        finally:
            self.begin_stop()
            try:
                await self._stop()
            finally:
                if self._sockets:
                    self._sockets.close()
            if self._failure is not None:
                raise self._failure

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        try:
            await asyncio.gather(*self._tasks, return_exceptions=True)
        finally:  # even if the stop itself is cancelled, the players are saved
            for listener in self._listeners:
                listener.close()
            self._server.close()
        if self._sockets:
            self._sockets.writer.drain()
        await asyncio.sleep(_GOODBYE_S)


@contextlib.asynccontextmanager
async def serve(
    server: Server, host: str = "127.0.0.1", port: int = DEFAULT_PORT
) -> AsyncIterator[int]:
    """Listen and tick while the block runs, giving it the port; then close the server.

    On loopback, a server that checks no tokens also grants the load-test right.
    """
    if server.identify is anonymous_door and is_loopback(host):
        server.identify = open_door
    async with Service(server, host).running() as service:
        listener = await service.listen_native(port)
        service.start()
        yield listener.port
