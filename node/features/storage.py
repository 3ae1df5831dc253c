"""The data folder: its lock, and its characters, saved on leaving and now and then during play."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path

from ...errors import InputError
from ...kernel.compiler import prepare
from ...server import Player, Plugin, Server, Zone
from ...server.storage.characters import Character, Loaded, character_of
from ...server.storage.database import blamed
from ...server.storage.sqlite import SqliteStore
from ...sim.actions import debt_cm
from ..config import Config
from ..feature import Feature, Metric, Opening
from .sign_in import is_guest

CHECKPOINT_S = 30
"""Each player is saved about this often, in case the recording cannot be used."""
SAVED_NOTE = "saved"
"""A recording's note that holds a character as it left, in case SQLite never got it."""
_PLAYERS_PER_TURN = 25
"""A checkpoint yields to the event loop after this many, so that it delays no tick."""


def prepare_checkpoints() -> None:
    """Call it before play begins, so that no tick waits for a kernel."""
    prepare(debt_cm)


def character_now(player: Player) -> Character:
    """What would be saved if the player left at this instant."""
    zone, actor = player.zone, player.actor
    if actor not in zone.world:  # it has yet to appear
        return player.character
    debt = debt_cm(zone.world.state, actor)
    return character_of(zone.world.actor(actor), zone.name, zone.rules, debt)


async def checkpoint_forever(
    server: Server, period_s: float, save: Callable[[Character], None]
) -> None:
    """Save each player once a period, spreading the saves over it."""
    while True:
        names = list(server.players)
        starts = range(0, len(names) or 1, _PLAYERS_PER_TURN)
        for start in starts:
            for name in names[start : start + _PLAYERS_PER_TURN]:
                if (player := server.players.get(name)) and player.link:
                    save(character_now(player))
            await asyncio.sleep(period_s / len(starts))


def _lock(folder: Path) -> sqlite3.Connection:
    """SQLite's lock works on every platform, and the system frees it however the process ends."""
    with blamed(folder / "lock"):
        lock = sqlite3.connect(folder / "lock", timeout=0)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: another server is using this data folder") from None
            raise
    return lock


class DataFolder(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.data is not None

    async def setup(self) -> None:
        node, folder = self.node, Path(self.node.config.data or "")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
        if not folder.is_dir():
            raise InputError(f"{folder}: the data folder is a file")
        node.exits.callback(_lock(folder).close)


class Storage(Feature):
    """The server's ``CharacterStore``, except in a cluster."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return config.data is not None and not config.cluster.urls

    async def setup(self) -> None:
        node, folder = self.node, Path(self.node.config.data or "")
        self.store = SqliteStore(folder / "characters.db")
        node.exits.callback(self.store.close)
        node.server.characters = self
        self._zone_of: dict[str, Zone] = {}
        prepare_checkpoints()

    def load(self, name: str, done: Loaded) -> None:
        self.store.load(name, done)

    def save(self, character: Character) -> None:
        zone = self._zone_of.pop(character.name, None)
        if is_guest(character.name):
            return
        self.store.save(character)
        if zone is not None:
            utc_ms = self.store.unsaved[character.name].utc_ms
            self.node.note(zone, SAVED_NOTE, {"utc_ms": utc_ms, "character": character})

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        zone.add_plugin(_Departures(self._zone_of))

    async def start(self) -> None:
        self.node.spawn(self.store.write_forever())
        self.node.spawn(checkpoint_forever(self.node.server, CHECKPOINT_S, self.save))

    def unready(self) -> str | None:
        return self.store.error and f"characters cannot be saved: {self.store.error}"

    def metrics(self) -> Iterable[Metric]:
        yield Metric("characters_unsaved", "Saves waiting for the disk.", len(self.store.unsaved))


class _Departures(Plugin):
    """Remembers which zone a character is leaving, until the save that follows."""

    def __init__(self, zone_of: dict[str, Zone]) -> None:
        self._zone_of = zone_of

    def left(self, player: Player) -> None:
        self._zone_of[player.name] = player.zone
