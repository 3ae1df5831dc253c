"""An aiohttp application behind a ``Listener``, for the operators' port and the viewer."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from .listening import Entry, Listener, Peer
from .proxies import FORWARDED_FOR, forwarded_client

IDLE_S = 75
"""A socket is closed this long after its last request. For its first it has a handshake's time."""
_SHUTDOWN_S = 1


def _is_server_error(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return error is not None and not isinstance(error, HttpProcessingError | ConnectionError)


# aiohttp would log a malformed request's text, and with it any token.
_library_logger = logging.getLogger("truestep.http")
_library_logger.addFilter(_is_server_error)


class _Requests:
    def __init__(self, app: web.Application, entry: Entry) -> None:
        self._entry = entry
        self._deadlines: dict[web.RequestHandler, asyncio.TimerHandle] = {}
        app.middlewares.insert(0, self._receive)
        self.runner = web.AppRunner(
            app,
            access_log=None,
            logger=_library_logger,
            shutdown_timeout=_SHUTDOWN_S,
            keepalive_timeout=IDLE_S,
        )

    def protocol(self, _peer: Peer) -> web.RequestHandler:
        assert self.runner.server is not None
        protocol = self.runner.server()
        loop = asyncio.get_running_loop()
        self._deadlines[protocol] = loop.call_later(self._entry.handshake_s, self._expire, protocol)
        return protocol

    def _expire(self, protocol: web.RequestHandler) -> None:
        """A socket that asks for nothing would keep its place under the limits for ever."""
        del self._deadlines[protocol]
        protocol.force_close()

    @web.middleware
    async def _receive(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if deadline := self._deadlines.pop(request.protocol, None):
            deadline.cancel()
        # A proxy sends many clients' requests over one socket, so each has its own address.
        if request.remote and (hops := request.headers.getall(FORWARDED_FOR, [])):
            client = forwarded_client(request.remote, hops, self._entry.proxies)
            request = request.clone(remote=client)
        return await handler(request)


@contextlib.asynccontextmanager
async def serve_http(
    app: web.Application, host: str, port: int, entry: Entry
) -> AsyncIterator[int]:
    """Listen while the block runs, giving it the port. Raises InputError if that is taken."""
    requests = _Requests(app, entry)
    async with contextlib.AsyncExitStack() as stack:
        await requests.runner.setup()
        stack.push_async_callback(requests.runner.cleanup)
        listener = await Listener.open(host, port, requests.protocol)
        listener.entry = entry
        stack.callback(listener.close)
        accepting = asyncio.create_task(listener.accept_forever())
        stack.push_async_callback(asyncio.wait, [accepting])
        stack.callback(accepting.cancel)
        yield listener.port
