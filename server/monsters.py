"""The plug-in that populates a zone from its map's spawn files."""

import logging
from collections.abc import Container
from pathlib import Path

from ..maps.formats.spawn_files import spawn_files_of
from ..sim import Tick
from ..sim.npc.population import Population
from ..sim.npc.species import MonsterTable
from .logs import log
from .plugin import Plugin
from .zone import Zone


class Monsters(Plugin):
    """Spawns a zone's monsters, NPCs, stones and doors, and replaces those that are removed.

    ``table`` is the monster table; by default the ``monsters.csv`` nearest to the spawn files, if
    any. Adding the plug-in to a zone raises InputError if the table cannot be used.
    ``spared`` are actors of a restored world that it must not remove, such as a game's own.
    """

    def __init__(self, table: str | Path | None = None, spared: Container[int] = ()) -> None:
        self._spared = spared
        self._table_path = None if table is None else Path(table)

    def attached(self, zone: Zone) -> None:
        files = spawn_files_of(zone.map)
        path = self._table_path or files.table
        table = MonsterTable.read(path) if path else None
        self._population = Population(zone.world, files, table)
        count = self._population.populate(zone.commands, self._spared)
        for warning in self._population.warnings:
            log(logging.WARNING, "spawn_oddity", zone=zone.name, detail=warning)
        if count:
            log(logging.INFO, "populated", zone=zone.name, actors=count)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._population.respawn(tick, zone.commands)
