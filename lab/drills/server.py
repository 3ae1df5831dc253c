"""The single server of a drill: two zones, tokens, an admin port and a data folder."""

import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import aiohttp

from ...protocol.messages import RIGHT_LOAD_TEST
from ...server.auth.tokens import ANY_NAME, Tokens, parse_key
from .harness import HOST, STOP_S, ServerProcess, isolated_environment

ZONES = ("main", "main.2")
_TOKEN_S = 366 * 86_400
_CONFIG = """
data = "data"
game = {game}
log.format = "json"
http.port = 0
websocket.port = 0
limits.failed_logins_per_minute = 10000
server = {{ unsent_bytes_max = 65536, handshake_ms = 2000, timeout_ms = 10000 }}
record = {{ snapshot_seconds = 2, rotate_minutes = 1 }}
zones = [{{ channel = 1 }}, {{ channel = 2 }}]
"""


class DrillServer(ServerProcess):
    """Its configuration, data and log are in ``folder``."""

    def __init__(self, folder: Path, game: Path, **variables: str) -> None:
        self.recordings = folder / "data" / "recordings"
        self.ports: dict[str, int] = {}
        self.workers = 1
        """For its next start."""
        secret, self._admin_token = secrets.token_hex(32), secrets.token_hex(16)
        tokens = Tokens([parse_key(secret, "the drill")])
        self.token = tokens.mint(ANY_NAME, _TOKEN_S, [RIGHT_LOAD_TEST])
        self.settings = config = folder / "drill.toml"
        config.write_text(_CONFIG.format(game=json.dumps(str(game.resolve()))))
        environment = isolated_environment(
            TRUESTEP_AUTH_SECRET=secret, TRUESTEP_HTTP_ADMIN_TOKEN=self._admin_token, **variables
        )
        super().__init__("the server", folder / "log", ("--config", config), environment)

    def _command(self) -> Sequence[str]:
        return *super()._command(), "--workers", str(self.workers)

    def worker_ids(self) -> list[int]:
        """The latest process of each worker, in their order."""
        latest = {line["number"]: line["pid"] for line in self.logged(event="worker_started")}
        return [latest[number] for number in range(1, self.workers + 1)]

    async def wait_until_listening(self) -> None:
        await super().wait_until_listening()
        self.ports = {line["listener"]: line["port"] for line in self.logged(event="listening")}

    def logged(self, **wanted: object) -> list[dict[str, Any]]:
        """The log's lines that have these fields, from every run so far."""
        found = []
        with self.log.open("rb") as log:
            for text in log:
                with contextlib.suppress(ValueError):  # a line that a kill cut short
                    if wanted.items() <= (line := json.loads(text)).items():
                        found.append(line)
        return found

    def logged_errors(self) -> list[str]:
        return [f"logged: {line}" for line in self.logged(level="error")]

    async def stop_cleanly(self) -> list[str]:
        """Send SIGTERM. Gives the failure, if it does not exit with status 0."""
        status = await self.stop()
        if status is None:
            return [f"SIGTERM did not end the server within {STOP_S} s"]
        return [f"SIGTERM ended the server with status {status}"] if status else []

    @contextlib.asynccontextmanager
    async def operator(self) -> AsyncIterator[aiohttp.ClientSession]:
        """A session with the operators' listener."""
        async with aiohttp.ClientSession(
            f"http://{HOST}:{self.ports['http']}",
            headers={"Authorization": f"Bearer {self._admin_token}"},
            connector=aiohttp.TCPConnector(force_close=True),
        ) as session:
            yield session
