"""Finding what is wrong with a map, for the people who make it.

Loading already tolerates and counts most faults in files; those become findings as they are. The
rest need the whole map: spawns, reachability, and the client's grid against the server's.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...limits import LimitError
from ..compile.layout import blocked_cells
from ..formats.atlas import read_atlas
from ..formats.client_files import chunk_folders, chunk_name
from ..formats.object_files import read_placements
from ..formats.spawn_files import Spawn, SpawnFiles, SpawnType, spawn_files_of
from ..formats.text import list_folder, nearest_file
from ..game_map import GameMap
from ..oddities import EXAMPLES_MAX, Oddities
from ..places import read_places
from ..query.blocking import cell_blocked
from ..query.regions import Regions, find_regions
from ..sources import find_sources
from ..terrain import CHUNK_CM, NO_SLOT, Terrain

UNREACHABLE_M2_MIN = 25
"""Smaller pockets of free ground are everywhere in real maps, and are not reported."""

NOTE = "note"
"""The code of something worth knowing that is not a fault."""

# The loader describes an oddity in words. The first of these phrases in it gives its code.
_CODES = (
    ("building with no .mdatr", NOTE),
    ("is not used", NOTE),
    ("unknown property id", "unknown-object"),
    ("seam", "broken-seam"),
    ("instead of the", "client-server"),
    ("damaged", "damaged-file"),
    ("cannot be read", "damaged-file"),
    ("unusable", "damaged-file"),
    ("ObjectCount", "damaged-file"),
    ("missing", "missing-file"),
    ("lacks a file", "missing-file"),
    ("without a water file", "missing-file"),
    ("has no server_attr", "missing-file"),
)


@dataclass(frozen=True)
class Finding:
    """One kind of fault: how many there are, and where, as far as ``EXAMPLES_MAX``."""

    code: str
    message: str
    count: int
    examples: tuple[str, ...]

    @property
    def is_fault(self) -> bool:
        return self.code != NOTE


def check_map(
    folder: Path, assets: Sequence[Path] = (), server: Path | None = None
) -> list[Finding]:
    """All findings on a map, faults first. Raises InputError for no map, or one past a limit."""
    sources = find_sources(folder, assets, server)
    try:
        game_map = GameMap(folder.absolute().name, sources, keep_going=True)
    except LimitError:
        raise
    except InputError as error:
        return list(found("damaged-file", "the map cannot be loaded", [str(error)]))
    with game_map:
        findings = findings_on(game_map, spawn_files_of(game_map))
    return sorted(findings, key=lambda finding: not finding.is_fault)


def findings_on(
    game_map: GameMap, spawns: SpawnFiles, landings: Sequence[tuple[int, int]] = ()
) -> list[Finding]:
    """Those on a map that was loaded with ``keep_going``. Warps put players at ``landings``."""
    problems = []
    try:
        named = read_places(game_map.client_folder)
        landings = [*landings, *named.islands, *(place.position for place in named.places)]
    except InputError as error:
        problems.append(str(error))
    return [
        *found("damaged-file", "the named places cannot be read", problems),
        *found("damaged-file", "a damaged file blocks its chunk", game_map.damage),
        *from_oddities(game_map.oddities()),
        *_client_files(game_map),
        *_atlas_differences(game_map),
        *_town_spawns(game_map),
        *record_findings(spawns),
        *_monster_spawns(game_map, spawns),
        *_unreachable(game_map, landings),
        *_grid_differences(game_map),
    ]


def found(code: str, message: str, examples: Sequence[str]) -> Iterator[Finding]:
    """A finding, if there is any example of it."""
    if examples:
        yield Finding(code, message, len(examples), tuple(examples[:EXAMPLES_MAX]))


def from_oddities(listing: list[tuple[str, list[str], int]]) -> Iterator[Finding]:
    for kind, examples, count in listing:
        code = next((code for phrase, code in _CODES if phrase in kind), "oddity")
        yield Finding(code, kind, count, tuple(examples))


def _client_files(game_map: GameMap) -> Iterator[Finding]:
    """Files that movement can do without, but that the game's client cannot."""
    folder = game_map.client_folder
    if folder is None:
        return
    absent = [] if "mapproperty.txt" in list_folder(folder) else ["mapproperty.txt"]
    oddities, unresolved = Oddities(), 0
    for chunk in chunk_folders(folder).values():
        files = list_folder(chunk)
        needed = ("areadata.txt", "areaproperty.txt")
        absent += [f"{chunk.name}/{name}" for name in needed if name not in files]
        if not game_map.asset_folders and (path := files.get("areadata.txt")):
            try:
                unresolved += len(read_placements(path, oddities, str(path)))
            except InputError as error:
                oddities.note("a damaged areadata.txt places no objects", str(error))
    yield from found("missing-file", "a file that the game's client needs is missing", absent)
    yield from from_oddities(oddities.listing())
    if unresolved:
        yield Finding(NOTE, "objects are not checked without an assets folder", unresolved, ())


def _atlas_differences(game_map: GameMap) -> Iterator[Finding]:
    """A client's own BasePosition is often wrong, and then so is every global coordinate."""
    path = game_map.client_folder and nearest_file(game_map.client_folder, "atlasinfo.txt")
    if not path:
        return
    try:
        listed = read_atlas(path).places(game_map.name)
    except InputError as error:
        yield from found("damaged-file", "the list of maps cannot be read", [str(error)])
        return
    if all(entry.base != game_map.base_cm for entry in listed):
        message = f"atlasinfo.txt puts the map elsewhere than at its base, {game_map.base_cm}"
        places = [f"{path}, line {entry.line}: {entry.base}" for entry in listed]
        yield from found("client-server", message, places)


def _outside(terrain: Terrain, x: int, y: int) -> bool:
    return not (0 <= x < terrain.width_cm and 0 <= y < terrain.height_cm)


def _town_spawns(game_map: GameMap) -> Iterator[Finding]:
    stuck = [f"{x}, {y}" for x, y in game_map.listed_spawns_cm if game_map.blocked(x, y)]
    yield from found("blocked-spawn", "a Town.txt spawn is blocked or outside the map", stuck)


def place_of(spawn: Spawn) -> str:
    return (
        f"{Path(spawn.file).name}, line {spawn.line}: number {spawn.vnum} at {spawn.x}, {spawn.y}"
    )


def record_findings(files: SpawnFiles) -> Iterator[Finding]:
    """What is wrong with spawn files on any map."""
    records = (spawn for spawn in files.spawns if spawn.type is not SpawnType.EXCLUDED)
    unknown = [place_of(spawn) for spawn in records if not files.line_ups(spawn)]
    yield from found("damaged-file", "a spawn or group record cannot be used", files.problems)
    yield from found("unknown-group", "a spawn names a group that no file defines", unknown)


def _monster_spawns(game_map: GameMap, files: SpawnFiles) -> Iterator[Finding]:
    terrain = game_map.monster_terrain
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for spawn in files.spawns:
        if spawn.type is SpawnType.EXCLUDED:
            continue
        if not spawn.respawn_s:
            places[NOTE, "a record with no respawn time is not spawned"].append(place_of(spawn))
        if spawn.type is SpawnType.ANYWHERE:
            continue
        if _outside(terrain, spawn.x, spawn.y):
            places["blocked-spawn", "a spawn lies outside the map"].append(place_of(spawn))
        elif cell_blocked(terrain, spawn.x, spawn.y):
            what = "a fixed spawn" if spawn.is_fixed else "the centre of a spawn area"
            places["blocked-spawn", f"{what} is on a blocked cell"].append(place_of(spawn))
    for (code, message), examples in places.items():
        yield from found(code, message, examples)


def _free_regions(terrain: Terrain) -> Regions:
    """The joined areas of free cells. Shapes play no part."""
    # MapSize may claim far more than is there, so the grid ends at the last chunk present.
    present = np.argwhere(np.asarray(terrain.slots).reshape(-1, terrain.columns) != NO_SLOT)
    rows, columns = present.max(axis=0, initial=0) + 1
    return find_regions(
        ~np.hstack([blocked_cells(terrain, column, row) for column in range(columns)])
        for row in range(rows)
    )


def _unreachable(game_map: GameMap, landings: Sequence[tuple[int, int]]) -> Iterator[Finding]:
    cell_cm = game_map.terrain.cell_cm
    regions = _free_regions(game_map.terrain)
    starts = (game_map.spawn_cm, *game_map.empire_spawns_cm, *landings)
    reached = {regions.label_at(x // cell_cm, y // cell_cm) for x, y in starts}
    areas_m2 = Counter(
        {label: cells * cell_cm**2 // 10_000 for label, cells in regions.sizes().items()}
    )
    cut_off = [
        (label, area)
        for label, area in areas_m2.most_common()
        if label not in reached and area >= UNREACHABLE_M2_MIN
    ]
    examples = []
    for label, area in cut_off[:EXAMPLES_MAX]:
        x, y = (cell * cell_cm + cell_cm // 2 for cell in regions.cell_in(label))
        examples.append(f"{area:,} square metres around {x}, {y}")
    if cut_off:
        message = "free ground cannot be reached on foot from where players appear"
        yield Finding("unreachable", message, len(cut_off), tuple(examples))


def _grid_differences(game_map: GameMap) -> Iterator[Finding]:
    client, server = game_map.terrain, game_map.monster_terrain
    if client is server:
        return
    factor = client.cell_cm // server.cell_cm
    chunks: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for chunk in np.flatnonzero(np.asarray(client.slots) != NO_SLOT).tolist():
        row, column = divmod(chunk, client.columns)
        for_players = blocked_cells(client, column, row).repeat(factor, 0).repeat(factor, 1)
        for_monsters = blocked_cells(server, column, row)
        for message, differing in (
            ("a server cell is blocked where the client's is free", for_monsters & ~for_players),
            ("a server cell is free where the client's is blocked", for_players & ~for_monsters),
        ):
            if len(cells := np.argwhere(differing)):
                y, x = cells[len(cells) // 2] * server.cell_cm + server.cell_cm // 2
                sample = f"{column * CHUNK_CM + x}, {row * CHUNK_CM + y}"
                where = f"{len(cells):,} in chunk {chunk_name(column, row)}, such as at {sample}"
                chunks[message].append((len(cells), where))
    for message, counted in chunks.items():
        examples = tuple(where for _, where in sorted(counted, reverse=True)[:EXAMPLES_MAX])
        yield Finding("client-server", message, sum(count for count, _ in counted), examples)
