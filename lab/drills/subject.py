"""The server under a drill: ``truestep serve`` on loopback, with tokens and a data folder."""

import asyncio
import contextlib
import json
import os
import secrets
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp

from ...errors import InputError
from ...protocol.messages import RIGHT_LOAD_TEST
from ...server.auth.tokens import ANY_NAME, Tokens, parse_key

HOST = "127.0.0.1"
ZONES = ("main", "main.2")
WAIT_S = 30
"""For anything that a sound server does at once."""
_START_S = 300
"""Kernels may have to be compiled."""
_TOKEN_S = 366 * 86_400
_CONFIG = """
port = 0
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


class Subject:
    """Its configuration, data and log are in ``folder``."""

    def __init__(self, folder: Path, game: Path) -> None:
        self.folder = folder
        self.recordings = folder / "data" / "recordings"
        self.ports: dict[str, int] = {}
        secret, self._admin_token = secrets.token_hex(32), secrets.token_hex(16)
        self._tokens = Tokens([parse_key(secret, "the drill")])
        self.token = self._tokens.mint(ANY_NAME, _TOKEN_S, [RIGHT_LOAD_TEST])
        # The caller's own settings must not reach it: they could name a real data folder.
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TRUESTEP_") or "CACHE" in name
        }
        self._environment["TRUESTEP_AUTH_SECRET"] = secret
        self._environment["TRUESTEP_HTTP_ADMIN_TOKEN"] = self._admin_token
        self._process: asyncio.subprocess.Process | None = None
        (folder / "drill.toml").write_text(_CONFIG.format(game=json.dumps(str(game.resolve()))))

    async def launch(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "truestep", "serve"),
                *("--config", self.folder / "drill.toml"),
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                env=self._environment,
            )

    async def start(self) -> None:
        """Launch it, and wait until it listens."""
        await self.launch()
        assert self._process and self._process.stdout
        banner = await asyncio.wait_for(self._process.stdout.readline(), _START_S)
        if not banner.startswith(b"Serving "):
            last_words = (self.folder / "log").read_text(errors="replace")[-500:]
            raise InputError(f"the server did not start: {last_words}")
        self.ports = {line["listener"]: line["port"] for line in self.logged(event="listening")}

    def logged(self, **wanted: object) -> list[dict[str, Any]]:
        """The log's lines that have these fields, from every run so far."""
        found = []
        with (self.folder / "log").open("rb") as log:
            for text in log:
                with contextlib.suppress(ValueError):  # a line that a kill cut short
                    if wanted.items() <= (line := json.loads(text)).items():
                        found.append(line)
        return found

    async def kill(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.wait()

    async def stop(self) -> int:
        """Send SIGTERM, and give the exit status."""
        assert self._process
        self._process.terminate()
        return await asyncio.wait_for(self._process.wait(), WAIT_S)

    @contextlib.asynccontextmanager
    async def operator(self) -> AsyncIterator[aiohttp.ClientSession]:
        """A session with the operators' listener."""
        async with aiohttp.ClientSession(
            f"http://{HOST}:{self.ports['http']}",
            headers={"Authorization": f"Bearer {self._admin_token}"},
            connector=aiohttp.TCPConnector(force_close=True),
        ) as session:
            yield session
