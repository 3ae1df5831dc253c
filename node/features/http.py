"""The operators' HTTP listener. Other features give it its routes."""

import logging

from ...errors import InputError
from ..config import Config
from ..feature import Feature
from .guards import Guards

REQUEST_BYTES_MAX = 1 << 16
_IDLE_S = 75
_SHUTDOWN_S = 1


def request_logger() -> logging.Logger:
    """For aiohttp, which would log a malformed request's text, and with it any token."""
    logger = logging.getLogger("truestep.http")
    logger.addFilter(_is_server_error)
    return logger


def _is_server_error(record: logging.LogRecord) -> bool:
    from aiohttp.http import HttpProcessingError

    error = record.exc_info[1] if record.exc_info else None
    return error is not None and not isinstance(error, HttpProcessingError | ConnectionError)


class Http(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.http.port is not None

    async def open_ports(self) -> None:
        from aiohttp import web

        node, config = self.node, self.node.config.http
        app = web.Application(client_max_size=REQUEST_BYTES_MAX)
        for feature in node.features:
            feature.add_routes(app)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=request_logger(),
            shutdown_timeout=_SHUTDOWN_S,
            keepalive_timeout=_IDLE_S,
        )
        await runner.setup()
        node.exits.push_async_callback(runner.cleanup)
        guards = node.find(Guards)
        tls = guards.tls if guards and config.tls else None
        try:
            await web.TCPSite(runner, config.host, config.port, ssl_context=tls).start()
        except OSError as error:
            cause = str(error.strerror or error).rpartition(": ")[2]
            raise InputError(f"cannot listen on {config.host}:{config.port}: {cause}") from None
        node.addresses["http"] = config.host, runner.addresses[0][1]
