"""A game's own settings, made safe to try out beside its real server."""

import msgspec

from ..node import Config

_LEFT_OUT = (
    *("host", "data", "reload", "auth", "tls", "proxy", "limits"),
    *("websocket", "site", "classic", "http", "viewer", "cluster"),
)


def sandboxed(config: Config) -> Config:
    """Open to anyone on loopback, with no port but the native one, no cluster and no files."""
    usual = {key: getattr(Config(), key) for key in _LEFT_OUT}
    record = msgspec.structs.replace(config.record, path=None)
    return msgspec.structs.replace(config, record=record, **usual)
