"""Finding what is wrong across a whole server's folder: in each map, and between its files."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..formats.mob_files import Mob, read_mobs, speeds_of
from ..formats.spawn_files import Spawn, SpawnFiles, SpawnReader, spawn_folder_of
from ..game_map import GameMap
from ..oddities import EXAMPLES_MAX, Oddities
from ..sources import assets_listed_once
from ..world import Landing, WorldFiles, landing_of, why_unfit
from .checks import NOTE, Finding, findings_on, found, from_oddities, place_of, record_findings


class TableOptions(NamedTuple):
    """As the settings of a server give them. None is the default."""

    path: Path | None = None
    names: Path | None = None
    encoding: str | None = None


class _WarpNpc(NamedTuple):
    mob: Mob
    spawn: Spawn
    landing: Landing


def check_world(files: WorldFiles, table: TableOptions) -> list[Finding]:
    """All findings on a world, faults first, with those of one kind on any map as one."""
    reader, maps = SpawnReader(files.index.parent), list[GameMap]()
    mobs, findings = _read_table(files, table)
    findings += from_oddities(files.oddities.listing())
    with contextlib.ExitStack() as loaded, assets_listed_once():
        for listed in files.maps:
            try:
                maps.append(loaded.enter_context(files.load(listed, keep_going=True)))
            except InputError as error:
                code = "damaged-file" if listed.server else "missing-map"
                findings += found(code, "a map is left out", [f"{listed.name}: {error}"])
        served = [game_map for game_map in maps if not why_unfit(game_map)]
        spawns_of = {each: reader.of_folder(spawn_folder_of(each)) for each in maps}
        warps = {each: list(_warps(each, spawns_of[each], mobs, served)) for each in maps}
        ends = [warp.landing for standing in warps.values() for warp in standing]
        for game_map, spawns in spawns_of.items():
            landings = [end.place for end in ends if end.place and end.map is game_map]
            own = [*findings_on(game_map, spawns, landings), *_unknown_numbers(spawns, mobs)]
            own += _dead_warps(warps[game_map])
            findings += (_on_map(game_map.name, finding, spawns) for finding in own)
            if cause := why_unfit(game_map):
                example = f"{game_map.name}: {cause}"
                findings += found("damaged-file", "a map is left out", [example])
        findings += found(NOTE, "maps overlap, and warps lead to the first", _overlaps(served))
    findings += _dungeons(files, reader, mobs)
    return sorted(_merged(findings), key=lambda finding: not finding.is_fault)


def _read_table(files: WorldFiles, table: TableOptions) -> tuple[dict[int, Mob], list[Finding]]:
    path, oddities = table.path or files.table, Oddities()
    try:
        mobs = read_mobs(path, oddities, table.names, table.encoding) if path else {}
    except InputError as error:
        return {}, list(found("damaged-file", "the monster table cannot be read", [str(error)]))
    if not mobs:
        oddities.note(
            "mob_proto.txt is missing or empty, so spawn files decide what is an NPC or a stone,"
            " and there are no warp NPCs"
        )
    speeds_of(mobs.values(), files.motions, oddities)
    return mobs, list(from_oddities(oddities.listing()))


def _on_map(name: str, finding: Finding, spawns: SpawnFiles) -> Finding:
    """A file's problems name it in full already, and a group file's are the same on every map."""
    examples = (each if each in spawns.problems else f"{name}: {each}" for each in finding.examples)
    return Finding(finding.code, finding.message, finding.count, tuple(examples) or (name,))


def _merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    kinds: dict[tuple[str, str], dict[Finding, None]] = {}
    for finding in findings:
        kinds.setdefault((finding.code, finding.message), {})[finding] = None
    for (code, message), alike in kinds.items():
        listed = [example for finding in alike for example in finding.examples]
        # One of each map's in turn, so that the first map does not use up the examples.
        turns = itertools.zip_longest(*(finding.examples for finding in alike))
        examples = list(dict.fromkeys(filter(None, itertools.chain.from_iterable(turns))))
        count = sum(finding.count for finding in alike) - (len(listed) - len(examples))
        yield Finding(code, message, count, tuple(examples[:EXAMPLES_MAX]))


def _unknown_numbers(spawns: SpawnFiles, mobs: Mapping[int, Mob]) -> Iterator[Finding]:
    unknown = sorted(spawns.numbers.keys() - mobs.keys()) if mobs else []
    examples = [f"number {vnum}, from {spawns.numbers[vnum].where}" for vnum in unknown]
    yield from found("unknown-monster", "a spawn uses a number that the table lacks", examples)


def _warps(
    origin: GameMap, spawns: SpawnFiles, mobs: Mapping[int, Mob], maps: list[GameMap]
) -> Iterator[_WarpNpc]:
    for vnum, spawn in sorted(spawns.numbers.items()):
        if (mob := mobs.get(vnum)) and mob.is_warp:
            landing = landing_of(mob.warp, origin, maps) if mob.warp else Landing(None, None)
            yield _WarpNpc(mob, spawn, landing)


def _dead_warps(warps: list[_WarpNpc]) -> Iterator[Finding]:
    for mob, spawn, landing in warps:
        example = [f"{place_of(spawn)}, named {mob.name!r}"]
        if mob.warp is None:
            yield from found("dead-warp", "a warp NPC's name has no two numbers", example)
        elif landing.map is None:
            where = "on no map that is served" if mob.warp.is_global else "outside its own map"
            yield from found("dead-warp", f"a warp NPC leads to a point {where}", example)
        elif landing.place is None:
            yield from found("dead-warp", "a warp NPC leads to where no ground is free", example)


def _overlaps(maps: list[GameMap]) -> list[str]:
    def spans(game_map: GameMap) -> Iterator[range]:
        sizes = game_map.terrain.width_cm, game_map.terrain.height_cm
        return (range(at, at + size) for at, size in zip(game_map.base_cm, sizes, strict=True))

    return [
        f"{first.name} and {second.name}"
        for first, second in itertools.combinations(maps, 2)
        if all(a[0] in b or b[0] in a for a, b in zip(spans(first), spans(second), strict=True))
    ]


def _dungeons(files: WorldFiles, reader: SpawnReader, mobs: Mapping[int, Mob]) -> Iterator[Finding]:
    """No file says which map a dungeon's spawns are for, so their places are not checked."""
    if files.dungeons is None:
        return
    for path in sorted(files.dungeons.rglob("*.[tT][xX][tT]")):
        spawns = reader.read([path], files.index.parent)
        for finding in (*record_findings(spawns), *_unknown_numbers(spawns, mobs)):
            yield _on_map(str(path.parent.relative_to(files.dungeons.parent)), finding, spawns)
