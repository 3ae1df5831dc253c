"""A folder of files for players' browsers, such as a web client. It has a listener of its own."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ..config import Config
from ..feature import Feature
from .guards import Guards

if TYPE_CHECKING:
    from aiohttp import web

_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


class Site(Feature):
    url = ""
    """The page's address, once the node runs."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return config.site.port is not None

    async def open_ports(self) -> None:
        from aiohttp import web

        from ...server.transport.http import serve_http

        node, config = self.node, self.node.config
        guards, tls = node.find(Guards), bool(config.tls.certificate)
        assert guards and config.site.folder and config.site.port is not None
        self._folder = Path(config.site.folder).resolve()
        if not self._folder.is_dir():
            raise InputError(f"site.folder: {config.site.folder} is not a folder")
        app = web.Application()
        app.add_routes([web.get("/server.json", self._server), web.get("/{name:.*}", self._file)])
        serving = serve_http(app, config.host, config.site.port, guards.operators_entry(tls=tls))
        port = await node.exits.enter_async_context(serving)
        node.addresses["site"] = config.host, port
        host = f"[{config.host}]" if ":" in config.host else config.host
        self.url = f"{'https' if tls else 'http'}://{host}:{port}/"

    async def _server(self, _request: "web.Request") -> "web.StreamResponse":
        from aiohttp import web

        if (address := self.node.addresses.get("websocket")) is None:
            raise web.HTTPNotFound(text="websocket.port is not set.\n")
        scheme = "wss" if self.node.config.tls.certificate else "ws"
        return web.json_response({"scheme": scheme, "port": address[1]}, headers=_HEADERS)

    async def _file(self, request: "web.Request") -> "web.StreamResponse":
        from aiohttp import web

        if path := _find(self._folder, request.match_info["name"]):
            return web.FileResponse(path, headers=_HEADERS)
        raise web.HTTPNotFound


def _find(folder: Path, name: str) -> Path | None:
    """Never a hidden file, or one that a link puts outside the folder."""
    parts = name.replace("\\", "/").split("/")
    if any(part.startswith(".") or ":" in part for part in parts):
        return None
    try:
        path = folder.joinpath(*parts[:-1], parts[-1] or "index.html").resolve()
        return path if path.is_relative_to(folder) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None
