"""A map's size, base, scale and spawn, settled from a client's and a server's files.

Where they disagree, the client decides the size, since it has the ground, and the server decides
the base, since that defines the coordinates on the wire.
"""

from dataclasses import dataclass

from ..errors import InputError
from .formats.server_files import CHUNK_SECTORS, ServerAttr, Town, read_server_attr, read_town
from .formats.setting import HEIGHT_SCALE_DEFAULT, Setting, read_setting
from .oddities import Oddities
from .sources import Sources
from .terrain import CHUNKS_PER_SIDE_MAX, HEIGHT_SCALE_BITS, TILE_CM

_SECTOR_CM = 6400


@dataclass(frozen=True)
class Extent:
    """``client_chunks`` is None where the server's grid is all the ground that there is."""

    columns: int
    rows: int
    base_cm: tuple[int, int]
    height_scale: int
    client_chunks: list[tuple[int, int]] | None
    server_grid: ServerAttr | None
    town: Town | None


def read_extent(sources: Sources, oddities: Oddities) -> Extent:
    files = sources.files
    names = {name.split("/")[1] for name in files if name.count("/") == 2}
    chunks = sorted((int(name[:3]), int(name[3:])) for name in names)
    grid = read_server_attr(files["server/server_attr"]) if "server/server_attr" in files else None
    client = None
    if grid is None or any(name.endswith("/height.raw") for name in files):
        client = _client_setting(sources, chunks, oddities)
    elif any(name.startswith("client/") for name in files):
        oddities.note("the client's heights are all missing, so the map is the server's, and flat")
    server = _server_setting(sources, grid, oddities)
    sized = client or server
    if sized is None:
        folder = sources.client_folder or sources.server_folder or "packed map"
        raise InputError(f"{folder}: has no setting.txt, and no chunks to give the map a size")
    base = (server and server.base_cm) or (client and client.base_cm) or (0, 0)
    if client and server:
        _compare(client, server, oddities)
    if grid and any(part % _SECTOR_CM for part in base):
        oddities.note(
            f"BasePosition is not a multiple of {_SECTOR_CM}, which shifts server_attr in the "
            "original server; here it starts at the map's corner"
        )
    if any(setting and setting.cell_scale != TILE_CM for setting in (client, server)):
        oddities.note(f"CellScale is taken as {TILE_CM}, as the client takes it")
    scale = (client and client.height_scale) or HEIGHT_SCALE_DEFAULT
    return Extent(
        sized.columns,
        sized.rows,
        base,
        round(scale * (1 << HEIGHT_SCALE_BITS)),
        chunks if client or not grid else None,
        grid,
        _town(sources, oddities),
    )


def _client_setting(
    sources: Sources, chunks: list[tuple[int, int]], oddities: Oddities
) -> Setting | None:
    if path := sources.files.get("client/setting.txt"):
        setting = read_setting(path)
        if setting.height_scale is None and chunks:
            oddities.note(f"setting.txt has no HeightScale, so {HEIGHT_SCALE_DEFAULT} is used")
        return setting
    possible = [chunk for chunk in chunks if max(chunk) < CHUNKS_PER_SIDE_MAX]
    if not possible:
        return None
    oddities.note("setting.txt is missing, so the chunk folders give the size")
    columns, rows = (max(axis) + 1 for axis in zip(*possible, strict=True))
    return Setting(columns, rows)


def _server_setting(
    sources: Sources, grid: ServerAttr | None, oddities: Oddities
) -> Setting | None:
    path = sources.files.get("server/setting.txt")
    setting = read_setting(path, heights=False) if path else None
    if grid is None:
        if setting:
            oddities.note("the server folder has no server_attr, so monsters use the client's grid")
        return setting
    sectors = grid.sector_columns, grid.sector_rows
    if setting is None:
        oddities.note("the server's Setting.txt is missing, so server_attr gives the size")
        columns, rows = (-(-count // CHUNK_SECTORS) for count in sectors)
        return Setting(columns, rows)
    if sectors != (setting.columns * CHUNK_SECTORS, setting.rows * CHUNK_SECTORS):
        oddities.note(
            f"server_attr has {sectors[0]} by {sectors[1]} sectors for a MapSize of "
            f"{setting.columns} by {setting.rows}; ground that it does not cover is blocked"
        )
    return setting


def _compare(client: Setting, server: Setting, oddities: Oddities) -> None:
    if (client.columns, client.rows) != (server.columns, server.rows):
        oddities.note(
            f"the client's MapSize, {client.columns} by {client.rows}, is used "
            f"instead of the server's, {server.columns} by {server.rows}"
        )
    if client.base_cm and server.base_cm and client.base_cm != server.base_cm:
        oddities.note(
            f"the server's BasePosition, {server.base_cm}, is used "
            f"instead of the client's, {client.base_cm}"
        )


def _town(sources: Sources, oddities: Oddities) -> Town | None:
    path = sources.files.get("server/town.txt")
    try:
        return read_town(path) if path else None
    except InputError as error:
        oddities.note("an unusable file is ignored", str(error).replace(str(path), "Town.txt"))
        return None
