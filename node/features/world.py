"""A server's own files: its maps as zones, and the monster files that all zones share."""

import logging
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...errors import InputError
from ...maps.formats.spawn_files import SpawnReader
from ...maps.sources import assets_listed_once
from ...maps.world import WorldFiles, WorldMap, find_world, why_unfit
from ...server.logs import log
from ...server.monsters import read_table
from ...sim.npc.bestiary import Bestiary
from ..config import ZONES_MAX, Config, ZoneConfig
from ..feature import Feature


def find_files(config: Config) -> WorldFiles | None:
    """Those of ``world.folder``, if it is set. Raises InputError if it is no server's folder."""
    world = config.world
    if world.folder is None:
        return None
    client_maps, index = (Path(path) if path else None for path in (world.client_maps, world.index))
    assets = [Path(tree) for tree in (*world.assets, *config.world_pattern.assets)]
    return find_world(Path(world.folder), client_maps, assets, index)


def wanted_maps(config: Config, files: WorldFiles) -> list[WorldMap]:
    """In the order of ``world.maps``; by default all, in the index's order."""
    known = {str(key).lower(): each for each in files.maps for key in (each.number, each.name)}
    for name in config.world.maps:
        if str(name).lower() not in known:
            raise InputError(f"world.maps has {name!r}, which {files.index} does not list")
    chosen = list(dict.fromkeys(known[str(name).lower()] for name in config.world.maps))
    chosen = chosen or list(files.maps)
    if len(chosen) * config.world.channels > ZONES_MAX:
        raise InputError(
            f"{len(chosen)} maps on {config.world.channels} channels"
            f" are over the limit of {ZONES_MAX} zones"
        )
    return chosen


def zones_with(config: Config, files: WorldFiles, maps: list[WorldMap]) -> tuple[ZoneConfig, ...]:
    """A zone for each map and channel, then the configured ones, which replace their namesakes."""
    own = {zone.full_name.lower(): zone for zone in config.zones if zone.map}
    listed = (
        _zone_of(config, files, each, channel)
        for channel in range(1, config.world.channels + 1)
        for each in maps
    )
    return tuple(({zone.full_name.lower(): zone for zone in listed} | own).values())


def _zone_of(config: Config, files: WorldFiles, listed: WorldMap, channel: int) -> ZoneConfig:
    return msgspec.structs.replace(
        config.world_pattern,
        name=listed.name,
        channel=channel,
        map=str(listed.client or listed.server),
        server=str(listed.server) if listed.client else None,
        assets=tuple(map(str, files.assets)) if listed.client else (),
    )


class WorldFolder(Feature):
    """It comes first, since it gives the node's configuration the zones that others read there."""

    async def setup(self) -> None:
        node = self.node
        self._files = files = find_files(node.config)
        self._reader = SpawnReader(files.index.parent if files else None)
        self._bestiaries: dict[str | None, Bestiary] = {}
        if files is None:
            return
        for warning in files.oddities.summary():
            log(logging.WARNING, "world_warning", warning=warning)
        wanted = wanted_maps(node.config, files)
        with assets_listed_once():
            maps = list(self._sound_maps(files, wanted))
        if not maps:
            raise InputError(f"{files.index}: none of the maps can be loaded")
        node.config = node.config.with_zones(zones_with(node.config, files, maps))
        node.zones_at_start = node.config.zones
        left_out, table = len(wanted) - len(maps), files.table
        log(
            logging.INFO, "world", index=files.index, table=table, maps=len(maps), left_out=left_out
        )

    def _sound_maps(self, files: WorldFiles, maps: list[WorldMap]) -> Iterator[WorldMap]:
        for listed in maps:
            try:
                files.require(listed)
                cause = why_unfit(self.node.map_of(_zone_of(self.node.config, files, listed, 1)))
            except InputError as error:
                cause = str(error)
            if cause:
                log(logging.ERROR, "map_left_out", map=listed.name, cause=cause)
            else:
                yield listed

    def bestiary_of(self, zone: ZoneConfig) -> Bestiary:
        """Raises InputError if the zone's monster table cannot be used."""
        files, world, given = self._files, self.node.config.world, zone.monster_table
        if given not in self._bestiaries:
            path = Path(given) if given else files and files.table
            names = Path(world.names) if world.names else None
            motions, dungeons = (files.motions, files.dungeons) if files else (None, None)
            table = read_table(path, names, world.encoding, motions) if path else None
            self._bestiaries[given] = Bestiary(table, self._reader, dungeons)
        return self._bestiaries[given]


def bestiary_of(feature: Feature, zone: ZoneConfig) -> Bestiary:
    """A zone's monster files, for another feature of the node."""
    folder = feature.node.find(WorldFolder)
    assert folder is not None
    return folder.bestiary_of(zone)
