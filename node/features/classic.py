"""The classic Metin2 wire, as a feature: a game port and an auth port."""

from ...protocol.classic import Dialect
from ...server.auth.logins import AnonymousLogins
from ...server.classic import Gateway, accept_auth, accept_game
from ...server.transport.stream import stream_protocol
from ..config import Config
from ..feature import Feature

_UNKNOWN_TO_FIRST_RELEASE = ("pong_sequence", "client_fields", "server_fields")
"""Its load tool refuses a dialect that has these keys, or a ``sequence`` of None."""


class Classic(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.classic.port is not None

    async def open_ports(self) -> None:
        node, server, settings = self.node, self.node.server, self.node.config.classic
        assert settings.port is not None
        gateway = Gateway(server, settings, node.logins)
        gateway.native_port = node.port
        if node.clustered:
            self._share_keys(gateway)
        await node.listen("classic", stream_protocol(server, accept_game(gateway)), settings.port)
        gateway.port = node.addresses["classic"][1]
        auth_port = settings.auth_port
        if auth_port is None:
            auth_port = settings.port and settings.port + 1
        await node.listen("classic_auth", stream_protocol(server, accept_auth(gateway)), auth_port)
        dialect = {name: getattr(settings, name) for name in Dialect.__struct_fields__}
        dialect["sequence"] = bool(settings.sequence)
        more = {name: dialect.pop(name) for name in _UNKNOWN_TO_FIRST_RELEASE}
        server.facts["classic"] = {
            "port": gateway.port,
            "auth_port": node.addresses["classic_auth"][1],
            "open": isinstance(node.logins, AnonymousLogins),
            "dialect": dialect,
            "more_dialect": more,
        }

    def _share_keys(self, gateway: Gateway) -> None:
        from ..cluster.login_keys import BucketKeys
        from .cluster import Cluster

        cluster = self.node.find(Cluster)
        assert cluster is not None
        gateway.keys.shared = BucketKeys(cluster.bucket, self.node.spawn)
