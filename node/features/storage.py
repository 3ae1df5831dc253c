"""The data folder, and one server's characters, which are saved with its moments."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from ...server import Server
from ...server.storage.characters import Character, Loaded
from ...server.storage.folder import CHARACTERS_FILE, Folder
from ...server.storage.sqlite import SqliteStore
from ..config import Config
from ..feature import Feature, Metric
from ..moments import Moments

CHECKPOINT_S = 30
"""Each player is copied to the store about this often, in case the recording cannot be used."""
_PLAYERS_PER_TURN = 25
"""The copying yields to the event loop after this many, so that it delays no tick."""


async def checkpoint_forever(
    server: Server, period_s: float, save: Callable[[Character], None]
) -> None:
    """Save each player once a period, spreading the saves over it."""
    while True:
        names = list(server.players)
        starts = range(0, len(names) or 1, _PLAYERS_PER_TURN)
        for start in starts:
            for name in names[start : start + _PLAYERS_PER_TURN]:
                player = server.players.get(name)
                if player and player.link and player.actor in player.zone.world:
                    save(player.zone.character_of(player))
            await asyncio.sleep(period_s / len(starts))


class DataFolder(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.data is not None

    async def setup(self) -> None:
        config = self.node.config
        path, accounts = Path(config.data or ""), config.accounts_path
        is_inside = accounts and accounts.absolute().parent == path.absolute()
        self.folder = Folder(path, accounts if is_inside and Storage.wanted(config) else None)
        self.node.exits.callback(self.folder.close)


class Storage(Feature):
    """The server's ``CharacterStore``, except in a cluster."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return config.data is not None and not config.cluster.urls

    async def setup(self) -> None:
        node, data = self.node, self.node.find(DataFolder)
        assert data is not None
        self.store = SqliteStore(data.folder.path / CHARACTERS_FILE)
        node.exits.callback(self.store.close)
        self._take_over_from_workers()
        self.moments = Moments(data.folder, self.store, node.losses)
        node.server.characters = self
        node.server.instances.on_end.append(self.moments.zone_ended)

    def _take_over_from_workers(self) -> None:
        with self.store.transaction() as database:
            if not database.execute("SELECT 1 FROM bucket").fetchone():
                return
            from ..embedded.folding import fold

            fold(database, self.store.path, discard_damaged=not self.node.config.recover)
        self.store.read_zones()

    def load(self, name: str, done: Loaded) -> None:
        self.store.load(name, done)

    def save(self, character: Character) -> None:
        if not character.guest:
            self.store.save(character)

    async def start(self) -> None:
        """A start that fails before here commits no moment, and so changes no character."""
        node = self.node
        node.exits.callback(self.moments.commit_last)
        node.between_ticks.append(lambda: self.moments.take_if_due(node.server.clock()))
        node.spawn(self.moments.commit_forever())
        node.spawn(checkpoint_forever(node.server, CHECKPOINT_S, self.save))

    def metrics(self) -> Iterable[Metric]:
        yield Metric("characters_unsaved", "Saves waiting for the disk.", len(self.store.unsaved))
