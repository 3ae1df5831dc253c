"""Each zone's monsters, from its map's spawn files, as a feature."""

from pathlib import Path

from ...server import Monsters, Zone
from ..feature import Feature, Opening


class Spawns(Feature):
    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        table = opening.config.monster_table
        if opening.config.monsters:
            zone.add_plugin(Monsters(Path(table) if table else None, opening.game_actors))
