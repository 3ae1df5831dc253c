"""A loaded map, and the two ways to get one: from folders, or from packed bytes."""

import functools
import math
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from ..errors import InputError
from ..kernel.cache import source_digest
from ..limits import within_memory
from ..versions import RULES_VERSION, MapDifferences
from .chunks import encode_chunk
from .compile import compiler
from .compile.layout import release
from .compile.spawn import is_pocket, open_point
from .navigation.building import load_graph, make_graph, release_graph
from .navigation.graph import Graph
from .oddities import Oddities
from .packing import pack, unpack
from .places import Place, read_places
from .query.queries import Queries
from .sources import Sources, find_sources
from .store import cached
from .terrain import Terrain

SPAWN_MOVE_MAX_CM = 10_000
"""A blocked Town.txt spawn moves this far at most. Failing that, the largest open area serves."""
SPAWN_NUDGE_MAX_CM = 1_000
"""Moved further than this, a spawn may not end in a pocket: Town.txt hardly meant that place."""

_MODEL_NAME = re.compile(r"models/[0-9]+\.mdatr")


def _with_model_path(text: str, sources: Sources) -> str:
    """A compiled map knows a model by its id alone; whoever reads a warning needs the file."""
    return _MODEL_NAME.sub(lambda name: str(sources.files.get(name[0], name[0])), text, count=1)


def _compiler_version(rules_version: int) -> int:
    """The latest version, up to this one, that changed how maps are compiled."""
    changes = MapDifferences.versions().values()
    return max((since for since in changes if since <= rules_version), default=1)


class GameMap(Queries):
    """A map: its terrain, its place in the world, and the queries on it. See ``load_map``.

    Attributes:
        name: the folder's name.
        digest: identifies the content of the source files, wherever they lie.
        terrain: what players collide with: the client's grid where there is one.
        monster_terrain: the server's grid where there is one, with the same heights and shapes.
        columns, rows: the size in chunks.
        base_cm: the global position of the map's corner.
        object_count: the objects listed in the files that were read, with or without geometry.
        client_folder, server_folder, asset_folders: where the sources were found.
    """

    def __init__(
        self,
        name: str,
        sources: Sources,
        keep_going: bool = False,
        _rules_version: int = RULES_VERSION,
    ) -> None:
        self.name = name
        self.digest = sources.digest()
        self.client_folder = sources.client_folder
        self.server_folder = sources.server_folder
        self.asset_folders = sources.asset_folders
        self._compiler_version = version = _compiler_version(_rules_version)
        self.terrain_key = f"{self.digest}-{version}"
        """Equal for maps whose compiled terrain is equal."""
        self._recompiled: dict[int, GameMap] = {}
        self._graphs: dict[Terrain, Graph] = {}
        self._workspaces = {}
        key = f"{self.terrain_key}-{source_digest(Path(compiler.__file__))}-{sys.byteorder}"
        differences = MapDifferences.under(version)
        with within_memory(sources.client_folder or sources.server_folder or "packed map"):
            store = cached(
                key, lambda new: compiler.compile_map(sources, self.digest, differences, new)
            )
        facts = store.facts
        self.damage = tuple(f"{sources.files[file]}: {cause}" for file, cause in facts["damage"])
        """Each damaged file and the cause. Empty unless the map was loaded with ``keep_going``."""
        if self.damage and not keep_going:
            others = len(self.damage) - 1
            raise InputError(self.damage[0] + (f" (and {others} more damaged)" if others else ""))
        terrains = compiler.open_terrains(store)
        self.terrain, self.monster_terrain = terrains[0], terrains[-1]
        self.columns: int = facts["columns"]
        self.rows: int = facts["rows"]
        self.base_cm: tuple[int, int] = tuple(facts["base_cm"])
        self.object_count: int = facts["objects"]
        self._town_spawns: list[list[int]] = facts["spawns_cm"]
        self._frame = store.arrays["sources"]
        self._oddities = Oddities()
        self._oddities.merge(sources.oddities.listing())
        self._oddities.merge(
            (kind, [_with_model_path(text, sources) for text in examples], count)
            for kind, examples, count in facts["oddities"]
        )

    def for_rules(self, rules_version: int) -> "GameMap":
        """The same files as that version compiles them. A ``World`` asks for this by itself."""
        version = _compiler_version(rules_version)
        if version == self._compiler_version:
            return self
        if version not in self._recompiled:
            with tempfile.TemporaryDirectory(prefix="truestep-map-") as folder:
                name, sources = unpack(self.pack(), Path(folder))  # the folders may have changed
                sources.client_folder = self.client_folder
                sources.server_folder = self.server_folder
                sources.asset_folders = self.asset_folders
                self._recompiled[version] = GameMap(name, sources, bool(self.damage), version)
        return self._recompiled[version]

    def _graph(self, monster: bool) -> Graph:
        """A grid's navigation graph, from the map cache. The first to ask for it builds it."""
        terrain = self.monster_terrain if monster else self.terrain
        if terrain not in self._graphs:
            is_closed = terrain.width_cm == 0  # and so must leave nothing in the cache
            graph = make_graph(terrain, {}) if is_closed else load_graph(terrain, self.terrain_key)
            self._graphs[terrain] = graph
        return self._graphs[terrain]

    def oddities(self) -> list[tuple[str, list[str], int]]:
        """The files' oddities in full: each kind, its examples, and how many there were."""
        return self._oddities.listing()

    @functools.cached_property
    def warnings(self) -> tuple[str, ...]:
        """One line for each kind of oddity that loading tolerated."""
        oddities = Oddities()
        for x, y in self.listed_spawns_cm:
            if self.blocked(x, y):
                oddities.note("a Town.txt spawn that is not free is moved", f"{x}, {y}")
        return (*self._oddities.summary(), *oddities.summary())

    @functools.cached_property
    def spawn_cm(self) -> tuple[int, int]:
        """Where players appear: by Town.txt, or else in the largest open area, near the centre.

        It is free, unless the map has no free cell at all; then it is the centre.
        """
        centre = self.terrain.width_cm // 2, self.terrain.height_cm // 2
        listed = self._town_spawns and self._free_spawn(*self._town_spawns[0])
        return listed or open_point(self.terrain) or centre

    @property
    def empire_spawns_cm(self) -> tuple[tuple[int, int], ...]:
        """The three empires' free spawn points, if Town.txt gives them."""
        return tuple(self._free_spawn(x, y) or self.spawn_cm for x, y in self._town_spawns[1:])

    @property
    def listed_spawns_cm(self) -> list[tuple[int, int]]:
        """The points that Town.txt gives, free or not."""
        return list(dict.fromkeys((x, y) for x, y in self._town_spawns))

    @functools.cached_property
    def places(self) -> Mapping[str, Place]:
        """The named points, areas and warps of the folder's ``places.json``, by name."""
        return {place.name: place for place in read_places(self.client_folder).places}

    def _free_spawn(self, x: int, y: int) -> tuple[int, int] | None:
        found = self.nearest_free(x, y, SPAWN_MOVE_MAX_CM)
        is_far = found is not None and math.dist(found, (x, y)) > SPAWN_NUDGE_MAX_CM
        return None if found and is_far and is_pocket(self.terrain, *found) else found

    def to_global(self, x: int, y: int) -> tuple[int, int]:
        """A map-local position in the coordinates that servers and the classic protocol use."""
        return x + self.base_cm[0], y + self.base_cm[1]

    def to_local(self, x: int, y: int) -> tuple[int, int]:
        """A global position in this map's coordinates. It may lie outside the map."""
        return x - self.base_cm[0], y - self.base_cm[1]

    def chunk_blob(self, column: int, row: int) -> bytes | None:
        """One chunk of ``terrain`` for a client's ``StreamedTerrain``; None if it is absent."""
        return encode_chunk(self.terrain, column, row)

    def pack(self) -> bytes:
        """The sources as they were when loaded, compressed, for ``load_packed_map``."""
        if not len(self._frame):
            raise ValueError("the map is closed")
        return pack(self.name, self.digest, self._frame.tobytes())

    def close(self) -> None:
        """Unmap the arrays. From then on the whole map is unknown terrain, which blocks."""
        release(self.terrain)
        release(self.monster_terrain)
        self._frame = self._frame[:0].copy()
        self._workspaces.clear()
        for graph in self._graphs.values():
            release_graph(graph)
        while self._recompiled:
            self._recompiled.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<GameMap {self.name!r}, {self.columns} by {self.rows} chunks, {self.digest}>"


def graphs_of(game_map: GameMap) -> tuple[Graph, Graph]:
    """The players' navigation graph and the monsters'."""
    return game_map._graph(monster=False), game_map._graph(monster=True)


def load_map(
    folder: str | Path | None = None,
    *,
    assets: Sequence[str | Path] = (),
    server: str | Path | None = None,
    keep_going: bool = False,
) -> GameMap:
    """Load a client's or a server's map folder; by default the demo world.

    ``assets`` are trees to search for property and .mdatr files, and ``server`` is a server folder
    to combine with a client's. Raises InputError, naming the file, if the map cannot be read. With
    ``keep_going`` a damaged chunk is blocked and listed in ``damage`` instead.
    """
    if folder is None:
        from .demo import demo_world  # it is generated on first use, and only then needed

        folder = demo_world()
    trees = [assets] if isinstance(assets, str | Path) else assets
    sources = find_sources(
        Path(folder), [Path(tree) for tree in trees], None if server is None else Path(server)
    )
    # The name is sent to clients, so bytes that are not text must not stay in it.
    name = os.fsencode(os.path.basename(os.path.abspath(folder))).decode(errors="replace")
    return GameMap(name, sources, keep_going)


def load_packed_map(data: bytes) -> GameMap:
    """Load what ``GameMap.pack`` gave: the same map, with the same name and digest."""
    with tempfile.TemporaryDirectory(prefix="truestep-map-") as folder:
        return GameMap(*unpack(data, Path(folder)))
