"""What zones and games share of the files about monsters, so that each file is read once."""

from pathlib import Path

from ...errors import InputError
from ...maps import GameMap
from ...maps.formats.spawn_files import MapFolders, SpawnFiles, SpawnReader, spawn_folder_of
from ...maps.formats.text import find_file
from ..world import World
from .population import FirstDraft
from .species import MonsterTable


class Bestiary:
    """A monster table, the maps' spawn files, and a server's ``data/dungeon`` folder.

    With no ``table``, each map has the monsters.csv nearest to its spawn files, if there is one.
    """

    def __init__(
        self,
        table: MonsterTable | None = None,
        reader: SpawnReader | None = None,
        dungeons: Path | None = None,
    ) -> None:
        self._table = table
        self._reader = reader or SpawnReader()
        self._dungeons = dungeons
        self._nearest_tables: dict[Path | None, MonsterTable] = {None: MonsterTable()}
        self._dungeon_files: dict[tuple[Path, Path | None], SpawnFiles] = {}
        self._drafts: dict[tuple[object, ...], FirstDraft] = {}

    def spawns_of(self, game_map: MapFolders) -> SpawnFiles:
        return self._reader.of_folder(spawn_folder_of(game_map))

    def table_of(self, game_map: MapFolders) -> MonsterTable:
        """Raises InputError if a monsters.csv cannot be used."""
        if self._table is not None:
            return self._table
        path = self.spawns_of(game_map).table
        if path and path not in self._nearest_tables:
            self._nearest_tables[path] = MonsterTable.read(path)
        return self._nearest_tables[path]

    def first_draft_of(self, world: World) -> FirstDraft:
        """The same for worlds that are peopled alike, such as the channels of a map."""
        game_map = world.ground
        assert isinstance(game_map, GameMap)
        key = spawn_folder_of(game_map), game_map.terrain_key, world.rules.seed
        return self._drafts.setdefault(key, FirstDraft())

    def dungeon(self, name: str | Path, game_map: MapFolders) -> SpawnFiles:
        """One spawn file, with a map's groups. Raises InputError if there is no such file.

        A ``Path`` is any file. Text names one in the dungeons' folder or the map's, and never leads
        out of them.
        """
        folder = spawn_folder_of(game_map)
        path = name if isinstance(name, Path) else self._find(name, folder)
        if path is None or not path.is_file():
            where = "" if path else f" in {self._dungeons or folder}"
            raise InputError(f"there is no spawn file {str(name)!r}{where}")
        if (path, folder) not in self._dungeon_files:
            self._dungeon_files[path, folder] = self._reader.read([path], folder)
        return self._dungeon_files[path, folder]

    def _find(self, name: str, map_folder: Path | None) -> Path | None:
        """The original's scripts give a path from the server's folder."""
        name = name.replace("\\", "/").lower().removeprefix("data/dungeon/")
        found = (find_file(folder, name) for folder in (self._dungeons, map_folder) if folder)
        return next(filter(None, found), None)
