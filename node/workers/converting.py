"""Making a data folder ready for workers.

An ordinary server that lets nobody in recovers the zones, by all of its usual rules, and ticks
once, so that their players leave. The zones' last states then become checkpoints, in one
transaction. Until that commits, the folder is still an ordinary server's.
"""

import asyncio
import contextlib
import logging
from pathlib import Path

from msgspec.structs import replace

from ...errors import InputError
from ...replay.format.segments import list_zones
from ...server import Plugin, Zone
from ...server.interzone.instances import Charter, is_instance, template_of
from ...server.logs import log
from ...server.storage.folder import CHARACTERS_FILE, Folder
from ...server.storage.sqlite import SqliteStore, write_characters
from ...server.transport.listening import Listener
from ..cluster.checkpoints import Checkpoint
from ..config import Config
from ..embedded.folding import unfold, zones_in
from ..embedded.table import Table
from ..feature import Feature, Opening
from ..features import DOORS
from ..features.storage import Storage
from .membership import Part


def needs_converting(config: Config) -> bool:
    """Whether the data folder holds anything that workers could not go on from."""
    data, recordings = Path(config.data or ""), Path(config.record_path or "")
    with (
        contextlib.closing(Folder(data, None)),
        contextlib.closing(SqliteStore(data / CHARACTERS_FILE)) as store,
        store.transaction() as database,
    ):
        stored, rows = set(zones_in(Table(database))), store.zones
    listed = {zone.full_name for zone in (*config.zones, *config.instances)}
    recorded = set(list_zones(recordings) if recordings.is_dir() else ())
    return bool(
        (stored and not config.recover)
        or any(template_of(zone) not in listed for zone in stored)
        or any(zone in listed or is_instance(zone) or row.players for zone, row in rows.items())
        or (recorded & listed) - stored
    )


class _Unfolding(Feature, Plugin):
    done = False

    async def setup(self) -> None:
        self.ticked = asyncio.Event()
        self._checkpoints: dict[str, Checkpoint | Exception] = {}
        self._charters: dict[str, Charter] = {}
        self.node.server.instances.on_end.append(self._forget)
        self.node.between_ticks.append(self.ticked.set)
        self.node.exits.callback(self._unfold)

    def listener_opened(self, name: str, listener: Listener) -> None:
        listener.refusing = True

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        zone.add_plugin(self)

    def closed(self, zone: Zone) -> None:
        try:
            self._checkpoints[zone.name] = Checkpoint.of(zone, [], final=True)
        except Exception as error:  # a saved part may be anyone's code
            self._checkpoints[zone.name] = error
        if charter := self.node.server.instances.charters.get(zone.name):
            self._charters[zone.name] = charter

    def _forget(self, instance: str) -> None:
        self._checkpoints.pop(instance, None)
        self._charters.pop(instance, None)

    async def start(self) -> None:
        """A zone that has left the settings has been emptied by now, and keeps its row."""
        self._checkpoints.clear()
        self._charters.clear()

    def _unfold(self) -> None:
        storage = self.node.find(Storage)
        if not (storage and self.ticked.is_set()):
            return
        packed = {zone: _pack(zone, taken) for zone, taken in self._checkpoints.items()}
        with storage.store.transaction() as database:
            write_characters(database, storage.store.unsaved.values())
            unfold(database, packed, self._charters)
        self.done = True
        log(logging.INFO, "data_converted", zones=len(packed))


def _pack(zone: str, taken: Checkpoint | Exception) -> bytes:
    try:
        if isinstance(taken, Exception):
            raise taken
        return taken.pack()
    except Exception as error:
        raise InputError(f"the zone {zone} cannot be saved for workers: {error}") from error


class _Converter(Part):
    left_out = DOORS


async def convert(config: Config) -> str | None:
    """Gives what was found to be lost, if anything was. Raises InputError."""
    node = _Converter(replace(config, host="127.0.0.1", port=0, reload=False), [_Unfolding])
    unfolding = node.find(_Unfolding)
    assert unfolding is not None
    try:
        async with node.running():
            await unfolding.ticked.wait()
    except InputError as error:
        if not unfolding.done:
            raise
        return str(error)
    return None
