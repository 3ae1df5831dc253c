"""The browser viewer, as a feature. It has a listener of its own."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...server import Zone
from ...server.service import is_loopback
from ...viewer import Access
from ..config import Config
from ..feature import Feature, Opening
from .gameplay import Games
from .guards import Guards
from .recording import Recordings

if TYPE_CHECKING:
    from ...viewer.feed import Source


def _file_of(recordings: Recordings | None, zone: str) -> Path | None:
    recorder = recordings.recorders.get(zone) if recordings else None
    return recorder.path if recorder else None


class Viewer(Feature):
    url = ""
    """The page's address, once the node runs. It holds the token if that was made up."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return config.viewer.port is not None

    async def setup(self) -> None:
        """The port is taken now, so that a failure to have it leaves no recording behind."""
        from ...viewer.site import serve_viewer

        node, config = self.node, self.node.config.viewer
        assert config.port is not None
        self._make_live()
        proxied = bool(node.config.proxy.trusted)
        access = Access(config.host, config.token, config.names, proxied=proxied)
        guards = node.find(Guards)
        assert guards is not None
        entry = guards.operators_entry(tls=config.tls)
        serving = serve_viewer(self._source(), access, config.port, entry)
        port = await node.exits.enter_async_context(serving)
        node.addresses["viewer"] = config.host, port
        self.url = access.url(port, tls=config.tls)

    def _make_live(self) -> None:
        from ...viewer.live import Live

        self._live = Live(self.node.server)
        if games := self.node.find(Games):
            self._live.game_in = games.by_zone.get

    def _source(self) -> "Source":
        return self._live

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        from ...viewer.live import DemoTricks

        recording = functools.partial(_file_of, self.node.find(Recordings), zone.name)
        self._live.watch(zone, recording)
        if self.node.config.viewer.demo:
            zone.add_plugin(DemoTricks())

    async def start(self) -> None:
        node = self.node
        if "websocket" not in node.addresses and is_loopback(node.config.host):
            from ...server.transport.websocket import websocket_protocol

            await node.listen("websocket", websocket_protocol(node.server), 0)
        self._live.play = self._way_to_play()

    def _way_to_play(self) -> dict[str, Any] | None:
        config = self.node.config.viewer
        if config.play_url is not None:
            return {"url": config.play_url, "demo": config.demo}
        if (address := self.node.addresses.get("websocket")) is None:
            return None
        scheme = "wss" if self.node.config.tls.certificate else "ws"
        return {"scheme": scheme, "port": address[1], "demo": config.demo}
