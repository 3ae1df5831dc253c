"""The native protocol over WebSocket, as a feature."""

from ..config import Config
from ..feature import Feature


class WebSockets(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.websocket.port is not None

    async def open_ports(self) -> None:
        from ...server.transport.websocket import websocket_protocol

        node, config = self.node, self.node.config.websocket
        assert config.port is not None
        await node.listen("websocket", websocket_protocol(node.server, config.origins), config.port)
        node.server.facts["websocket_port"] = node.addresses["websocket"][1]
