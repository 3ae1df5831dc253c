"""The viewer's HTTP listener: the page, a map's chunks, lists, and the feed.

The page's own files hold nothing of the world, and need no token.
"""

import asyncio
import contextlib
import importlib.resources
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from importlib.resources.abc import Traversable
from typing import cast

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from ..errors import InputError
from ..server.logs import log_sparingly
from ..server.transport.http import serve_http
from ..server.transport.listening import Entry
from .access import Access
from .feed import Frames, Request, Source, compile_kernels
from .lists import JOINS, Topic

PAGES_MAX = 8
"""Open at once. A further one is told to try later."""
FRAME_GAP_S = 0.03
"""The least rest between two frames for one page."""
REQUEST_BYTES_MAX = 1_024
FEED_PROTOCOL = "truestep-viewer"
_TOKEN_PROTOCOL = "token-"
"""A browser can give a WebSocket no header but its protocols, so the token is one, in hex."""
_HEARTBEAT_S = 20
_CLOSE_S = 1
_CLOSE_REASON_BYTES_MAX = 120
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    # Play mode's socket is on another port.
    "Content-Security-Policy": "default-src 'self'; connect-src 'self' ws: wss:;"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _page_files(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _page_files(entry, f"{prefix}{entry.name}/")
        elif entry.name.rpartition(".")[2] in _TYPES:
            yield prefix + entry.name, entry.read_bytes()


def _token_of(request: web.Request) -> str:
    for protocol in request.headers.get("Sec-WebSocket-Protocol", "").split(","):
        if protocol.strip().startswith(_TOKEN_PROTOCOL):
            with contextlib.suppress(ValueError):
                return bytes.fromhex(protocol.strip().removeprefix(_TOKEN_PROTOCOL)).decode()
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


class _Site:
    def __init__(self, source: Source, access: Access) -> None:
        self._source = source
        self._access = access
        self._files = dict(_page_files(importlib.resources.files(__package__) / "page"))
        self._sockets: set[web.WebSocketResponse] = set()
        self._turn = asyncio.Lock()
        self.app = web.Application(middlewares=[self._guard], client_max_size=REQUEST_BYTES_MAX)
        self.app.on_shutdown.append(self._close_sockets)
        self.app.add_routes(
            [
                web.get("/access", self._check_token),
                web.get("/feed", self._feed),
                web.get(f"/lists/{{topic:{'|'.join(JOINS)}}}", self._list),
                web.get("/chunks/{digest}/{column:[0-9]{1,3}}/{row:[0-9]{1,3}}", self._chunk),
                web.get("/{name:.*}", self._file),
            ]
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not self._access.knows_host(host):
            raise web.HTTPForbidden(text="This host name is not among the viewer's names.\n")
        if not self._access.knows_origin(request.headers.get("Origin"), host):
            raise web.HTTPForbidden(text="Only the viewer's own page may ask for this.\n")
        return await handler(request)

    def _require_token(self, request: web.Request) -> None:
        if not self._access.knows_token(token := _token_of(request)):
            if token:
                log_sparingly(logging.WARNING, "viewer_refused", address=request.remote)
            challenge = {"WWW-Authenticate": "Bearer"}
            raise web.HTTPUnauthorized(text="The viewer needs its token.\n", headers=challenge)

    async def _check_token(self, request: web.Request) -> web.Response:
        """A page cannot learn why a WebSocket was refused, so it asks here first."""
        self._require_token(request)
        return web.Response(status=204, headers=_HEADERS)

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in self._files:
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        body = self._files[name]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=_HEADERS)

    async def _chunk(self, request: web.Request) -> web.Response:
        self._require_token(request)
        digest, column, row = (request.match_info[key] for key in ("digest", "column", "row"))
        if (game_map := self._source.find_map(digest)) is None:
            raise web.HTTPNotFound
        blob = game_map.chunk_blob(int(column), int(row))
        headers = _HEADERS | {"Cache-Control": "private, max-age=3600"}
        return web.Response(status=200 if blob else 204, body=blob, headers=headers)

    async def _list(self, request: web.Request) -> web.Response:
        self._require_token(request)
        topic, text = cast(Topic, request.match_info["topic"]), request.query.get("text", "")
        await self._take_turn()
        body = msgspec.json.encode(await self._source.listing(topic, text))
        headers = _HEADERS | {"Cache-Control": "no-store"}
        return web.Response(body=body, content_type="application/json", headers=headers)

    async def _take_turn(self) -> None:
        """So that a tick that is due waits for one frame or list at most."""
        async with self._turn:
            await asyncio.sleep(0)

    async def _feed(self, request: web.Request) -> web.WebSocketResponse:
        self._require_token(request)
        socket = web.WebSocketResponse(
            protocols=[FEED_PROTOCOL],
            compress=False,
            max_msg_size=REQUEST_BYTES_MAX,
            heartbeat=_HEARTBEAT_S,
            timeout=_CLOSE_S,
        )
        await socket.prepare(request)
        if len(self._sockets) >= PAGES_MAX:
            await _close(socket, WSCloseCode.TRY_AGAIN_LATER, f"{PAGES_MAX} pages are open already")
            return socket
        self._sockets.add(socket)
        try:
            with contextlib.closing(self._source.open_feed()) as feed:
                await self._converse(socket, feed)
        except msgspec.DecodeError as error:
            await _close(socket, WSCloseCode.INVALID_TEXT, str(error))
        except ConnectionError:
            pass
        except (InputError, OSError) as error:  # the recording has changed or gone
            await _close(socket, WSCloseCode.INTERNAL_ERROR, str(error))
        finally:
            self._sockets.discard(socket)
        return socket

    async def _converse(self, socket: web.WebSocketResponse, feed: Frames) -> None:
        async for message in socket:
            if message.type != WSMsgType.TEXT:
                raise msgspec.DecodeError("a request is JSON text")
            request = msgspec.json.decode(message.data, type=Request)
            await self._take_turn()
            await socket.send_bytes(await feed.encoded(request))
            await asyncio.sleep(FRAME_GAP_S)

    async def _close_sockets(self, _app: web.Application) -> None:
        closing = (_close(one, WSCloseCode.GOING_AWAY, "it has stopped") for one in self._sockets)
        await asyncio.gather(*closing)


async def _close(socket: web.WebSocketResponse, code: WSCloseCode, reason: str) -> None:
    text = reason.encode("ascii", "replace")[:_CLOSE_REASON_BYTES_MAX]
    await socket.close(code=code, message=text, drain=False)


@contextlib.asynccontextmanager
async def serve_viewer(
    source: Source, access: Access, port: int, entry: Entry | None = None
) -> AsyncIterator[int]:
    """Listen while the block runs, giving it the port. Raises InputError if that is taken."""
    compile_kernels()
    serving = serve_http(_Site(source, access).app, access.host, port, entry or Entry())
    async with contextlib.AsyncExitStack() as stack:
        try:
            bound_port = await stack.enter_async_context(serving)
        except InputError as error:
            raise InputError(f"the viewer {error}") from None
        yield bound_port
