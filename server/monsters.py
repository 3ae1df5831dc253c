"""The plug-in that populates a zone from its map's spawn files."""

import logging
from collections.abc import Container
from pathlib import Path

import msgspec

from ..errors import InputError
from ..maps.formats.spawn_files import spawn_files_of
from ..sim import Tick
from ..sim.npc.population import Population, Respawn
from ..sim.npc.species import MonsterTable
from .logs import log
from .plugin import Plugin
from .zone import Zone

RESPAWNS_VERSION = 1


def _decode(saved: bytes) -> list[Respawn]:
    try:
        version, respawns = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version > RESPAWNS_VERSION:
            raise InputError(
                f"the zone's saved respawn timers are of version {version},"
                f" and this release reads up to {RESPAWNS_VERSION}"
            )
        return msgspec.msgpack.decode(respawns, type=list[Respawn])
    except msgspec.DecodeError as error:
        raise InputError(f"the zone's saved respawn timers are damaged: {error}") from None


class Monsters(Plugin):
    """Spawns a zone's monsters, NPCs, stones and doors, and replaces those that are removed.

    ``table`` is the monster table; by default the ``monsters.csv`` nearest to the spawn files, if
    any. Adding the plug-in to a zone raises InputError if the table cannot be used.
    ``spared`` are actors of a restored world that it must not remove, such as a game's own.
    ``saved`` is the zone's saved part ``monsters`` for that world, which has the respawn timers.
    """

    def __init__(
        self,
        table: str | Path | None = None,
        spared: Container[int] = (),
        saved: bytes | None = None,
    ) -> None:
        self._respawns = _decode(saved) if saved else []
        self._spared = spared
        self._table_path = None if table is None else Path(table)

    def attached(self, zone: Zone) -> None:
        files = spawn_files_of(zone.map)
        path = self._table_path or files.table
        table = MonsterTable.read(path) if path else None
        self._population = Population(zone.world, files, table)
        count = self._population.populate(zone.commands, self._spared, self._respawns)
        zone.saved_parts["monsters"] = self._save
        for warning in self._population.warnings:
            log(logging.WARNING, "spawn_oddity", zone=zone.name, detail=warning)
        if count:
            log(logging.INFO, "populated", zone=zone.name, actors=count)

    def _save(self) -> bytes:
        return msgspec.msgpack.encode((RESPAWNS_VERSION, self._population.respawns))

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._population.respawn(tick, zone.commands)
