"""The plug-in that populates a zone from its map's spawn files."""

import logging
from collections.abc import Container
from pathlib import Path

import msgspec

from ..errors import InputError
from ..sim import Tick
from ..sim.npc.bestiary import Bestiary
from ..sim.npc.population import Population, Respawn, guessed_kinds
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


def read_table(
    path: Path, names: Path | None = None, encoding: str | None = None, motions: Path | None = None
) -> MonsterTable:
    """As ``MonsterTable.read``, with its warnings logged."""
    table = MonsterTable.read(path, names=names, encoding=encoding, motions=motions)
    for warning in table.warnings:
        log(logging.WARNING, "table_warning", table=path, warning=warning)
    return table


class Monsters(Plugin):
    """Spawns a zone's monsters, NPCs, stones and doors, and replaces those that are removed.

    ``table`` is a mob_proto.txt or a CSV file; by default the ``monsters.csv`` nearest to the spawn
    files, if any. Adding the plug-in to a zone raises InputError if the table cannot be used.
    Zones that are given one ``Bestiary`` instead read their files once between them.
    ``spared`` are actors of a restored world that it must not remove, such as a game's own.
    ``saved`` is the zone's saved part ``monsters`` for that world, which has the respawn timers.
    """

    def __init__(
        self,
        table: str | Path | Bestiary | None = None,
        spared: Container[int] = (),
        saved: bytes | None = None,
    ) -> None:
        self._respawns = _decode(saved) if saved else []
        self._spared = spared
        self._source = table

    def attached(self, zone: Zone) -> None:
        bestiary = self._source
        if not isinstance(bestiary, Bestiary):
            bestiary = Bestiary(read_table(Path(bestiary)) if bestiary else None)
        files, table = bestiary.spawns_of(zone.map), bestiary.table_of(zone.map)
        self._population = Population(zone.world, files, table)
        first = bestiary.first_draft_of(zone.world)
        count = self._population.populate(zone.commands, self._spared, self._respawns, first)
        zone.saved_parts["monsters"], zone.fingerprints["monsters"] = self._save, None
        for warning in (*self._population.warnings, *guessed_kinds(files, table)):
            if warning not in first.reported:  # by another channel
                first.reported.add(warning)
                log(logging.WARNING, "spawn_oddity", zone=zone.name, detail=warning)
        if count:
            log(logging.INFO, "populated", zone=zone.name, actors=count)

    def _save(self) -> bytes:
        return msgspec.msgpack.encode((RESPAWNS_VERSION, self._population.respawns))

    def idle_ticks(self, zone: Zone) -> float:
        # A pack is ordered in the tick before it is due.
        return self._population.next_due_tick - zone.world.tick - 2

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._population.respawn(tick, zone.commands)
