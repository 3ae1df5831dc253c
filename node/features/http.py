"""The operators' HTTP listener. Other features give it its routes."""

from ..config import Config
from ..feature import Feature
from .guards import Guards

REQUEST_BYTES_MAX = 1 << 16


class Http(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.http.port is not None

    async def open_ports(self) -> None:
        from aiohttp import web

        from ...server.transport.http import serve_http

        node, config = self.node, self.node.config.http
        app = web.Application(client_max_size=REQUEST_BYTES_MAX)
        for feature in node.features:
            feature.add_routes(app)
        guards = node.find(Guards)
        assert guards is not None and config.port is not None
        serving = serve_http(app, config.host, config.port, guards.operators_entry(tls=config.tls))
        node.addresses["http"] = config.host, await node.exits.enter_async_context(serving)
