"""Map files, compiled terrain and the queries on it.

``load_map`` gives a ``GameMap``, which answers the queries. A client builds a ``StreamedTerrain``
from a map's chunk blobs and asks it the same questions.
"""

from .chunks import StreamedTerrain
from .formats.atlas import ListedMap, MapList, read_map_list
from .game_map import GameMap, load_map, load_packed_map
from .places import Place
from .query.queries import FishingSpot, Pick, SearchGaveUp
from .terrain import CHUNK_CM

__all__ = [
    "CHUNK_CM",
    "FishingSpot",
    "GameMap",
    "ListedMap",
    "MapList",
    "Pick",
    "Place",
    "SearchGaveUp",
    "StreamedTerrain",
    "load_map",
    "load_packed_map",
    "read_map_list",
]
