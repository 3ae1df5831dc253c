"""Learning a server's terrain and clock, once for all bots, by sending scouts into its world."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

from ...client.connection import Client, connect
from ...client.session import Login
from ...client.terrain import ChunkCache
from ...client.walker import Walker
from ...errors import InputError
from ...maps import CHUNK_CM, StreamedTerrain
from ...maps.chunks import encode_chunk
from ...protocol.messages import Joined
from .plan import PLACES, Plan

_SCOUTS_MAX = 32
_LANDINGS = ((2, 2), (1, 1), (3, 3), (1, 3), (3, 1))
"""Where scouts try to land in a chunk, in quarters. Without open ground, one ends up elsewhere."""

Point = tuple[int, int]
Area = tuple[int, int, int, int]
"""Left, top, right and bottom, in centimetres."""


def now_ms() -> int:
    """The tool's own clock, which its processes share."""
    return time.monotonic_ns() // 1_000_000


@dataclass
class Site:
    """What the scouts found."""

    joined: Joined
    area: Area
    clock_offset_ms: int
    """The zone's clock less ``now_ms``."""
    timeout_ms: int
    blobs: dict[Point, bytes] = field(default_factory=dict)

    def ground(self) -> StreamedTerrain:
        ground = StreamedTerrain(self.joined.columns, self.joined.rows, self.joined.cell_cm)
        for chunk, blob in self.blobs.items():
            ground.add(*chunk, blob)
        return ground


def area_for(place: str, joined: Joined, spawn: Point) -> Area:
    """A square around the spawn point, moved or cut so that it lies on the map."""
    side_cm = PLACES[place]
    width_cm, height_cm = joined.columns * CHUNK_CM, joined.rows * CHUNK_CM
    left = max(0, min(spawn[0] - side_cm // 2, width_cm - side_cm))
    top = max(0, min(spawn[1] - side_cm // 2, height_cm - side_cm))
    return left, top, min(left + side_cm, width_cm), min(top + side_cm, height_cm)


def _take_chunks(site: Site, scout: Client[Walker]) -> None:
    ground = scout.session.ground
    assert isinstance(ground, StreamedTerrain)
    for chunk in set(ground.chunks) - site.blobs.keys():
        site.blobs[chunk] = encode_chunk(ground.terrain, *chunk) or b""


async def _first_look(plan: Plan, name: str, cache: ChunkCache) -> Site:
    login = Login(token=plan.token, zone=plan.zone, cache=cache, tls=plan.tls_context())
    async with connect(plan.host, plan.port, name, Walker(), login) as scout:
        session = scout.session
        await scout.until(lambda: session.clock.round_trip_ms is not None)
        assert session.joined is not None and session.welcome is not None
        area = area_for(plan.place, session.joined, scout.player.position)
        site = Site(
            session.joined, area, int(scout.server_ms) - now_ms(), session.welcome.timeout_ms
        )
        _take_chunks(site, scout)
        return site


async def survey(plan: Plan, tag: str) -> Site:
    """Fetch every chunk of the plan's area that a player can stand near. The rest will block."""
    cache, turns = ChunkCache(), asyncio.Semaphore(_SCOUTS_MAX)

    async def explore(site: Site, column: int, row: int) -> None:
        zone, tls = site.joined.zone, plan.tls_context()
        async with turns:
            for across, down in _LANDINGS:
                if (column, row) in site.blobs:
                    return
                place = (4 * column + across) * CHUNK_CM // 4, (4 * row + down) * CHUNK_CM // 4
                login = Login(token=plan.token, zone=zone, place=place, cache=cache, tls=tls)
                name = f"scout-{tag}-{column}-{row}"
                async with connect(plan.host, plan.port, name, Walker(), login) as scout:
                    _take_chunks(site, scout)

    try:
        site = await _first_look(plan, f"scout-{tag}", cache)
        left, top, right, bottom = site.area
        columns = range(left // CHUNK_CM, (right - 1) // CHUNK_CM + 1)
        rows = range(top // CHUNK_CM, (bottom - 1) // CHUNK_CM + 1)
        await asyncio.gather(*(explore(site, *chunk) for chunk in itertools.product(columns, rows)))
    except OSError as error:
        cause = str(error) or "no answer"
        raise InputError(f"{plan.address} did not let a player fetch terrain: {cause}") from None
    return site
