"""Calls in both directions between the front and one worker, over a pair of sockets.

Nothing else can reach those, so neither end distrusts the other. A worker that reads nothing is
ended, which bounds what waits for it.
"""

import asyncio
import contextlib
import functools
import inspect
import itertools
import socket
from collections.abc import Callable
from typing import Any, Self

import msgspec

from ...errors import InputError
from ...server.logs import logger
from ..cluster.store import Conflict, Unavailable

_LENGTH_BYTES = 4
_REFUSALS = {kind.__name__: kind for kind in (Conflict, Unavailable, InputError)}


class _Call(msgspec.Struct, tag=0, array_like=True):
    serial: int
    """0 if no answer is wanted."""
    name: str
    arguments: tuple[Any, ...]


class _Answer(msgspec.Struct, tag=1, array_like=True):
    serial: int
    value: Any
    refusal: str = ""


_decode = msgspec.msgpack.Decoder(_Call | _Answer).decode


class Link:
    """Fill ``handlers``, and run ``listen``."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.handlers: dict[str, Callable[..., Any]] = {}
        """Each gives plain data, or an awaitable of it. A call that has none is Unavailable."""
        self._reader, self._writer = reader, writer
        self._serials = itertools.count(1)
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Future[Any]] = set()

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end))

    def tell(self, name: str, *arguments: object) -> None:
        self._send(_Call(0, name, arguments))

    async def call(self, name: str, *arguments: object) -> Any:
        """Raises the handler's Conflict or InputError, or else Unavailable."""
        if self._writer.is_closing():
            raise Unavailable("it has ended")
        serial = next(self._serials)
        self._send(_Call(serial, name, arguments))
        answer = self._asked[serial] = asyncio.get_running_loop().create_future()
        try:
            return await answer
        finally:
            del self._asked[serial]

    def _send(self, message: _Call | _Answer) -> None:
        if not self._writer.is_closing():
            data = msgspec.msgpack.encode(message)
            self._writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def listen(self) -> None:
        """Returns when the other end has gone."""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    size = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
                    self._receive(_decode(await self._reader.readexactly(size)))
        finally:
            self._writer.transport.abort()
            for answer in self._asked.values():
                if not answer.done():
                    answer.set_exception(Unavailable("it has ended"))

    def _receive(self, message: _Call | _Answer) -> None:
        if isinstance(message, _Call):
            self._handle(message)
        elif (answer := self._asked.get(message.serial)) and not answer.done():
            if message.refusal:
                answer.set_exception(_REFUSALS[message.refusal](message.value))
            else:
                answer.set_result(message.value)

    def _handle(self, call: _Call) -> None:
        try:
            if call.name not in self.handlers:
                raise Unavailable("it is starting")
            outcome = self.handlers[call.name](*call.arguments)
        except Exception as error:
            self._refuse(call.serial, error)
            return
        if inspect.isawaitable(outcome):
            self._answering.add(later := asyncio.ensure_future(outcome))
            later.add_done_callback(functools.partial(self._answer, call.serial))
        elif call.serial:
            self._send(_Answer(call.serial, outcome))

    def _answer(self, serial: int, done: "asyncio.Future[Any]") -> None:
        self._answering.discard(done)
        if error := Unavailable("it is stopping") if done.cancelled() else done.exception():
            self._refuse(serial, error)
        elif serial:
            self._send(_Answer(serial, done.result()))

    def _refuse(self, serial: int, error: BaseException) -> None:
        name = next((name for name, kind in _REFUSALS.items() if isinstance(error, kind)), None)
        if name is None:
            logger.error("a call between the server's processes failed", exc_info=error)
        if serial:
            self._send(_Answer(serial, str(error), name or Unavailable.__name__))

    async def drain(self) -> None:
        """Wait until all that has been sent is with the system."""
        self._writer.transport.set_write_buffer_limits(0)
        with contextlib.suppress(ConnectionError):
            await self._writer.drain()
