"""setting.txt, which a client's and a server's map folder both have, in one format."""

from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..terrain import CHUNKS_PER_SIDE_MAX, TILE_CM
from .text import read_entries, to_float, to_integer

HEIGHT_SCALE_DEFAULT = 0.5
HEIGHT_SCALE_MIN = 0.001
HEIGHT_SCALE_MAX = 64
SETTING_BYTES_MAX = 1 << 16


@dataclass(frozen=True)
class Setting:
    """The size is in chunks. ``height_scale`` is centimetres per raw unit. None is "not given"."""

    columns: int
    rows: int
    base_cm: tuple[int, int] | None = None
    height_scale: float | None = None
    cell_scale: int = TILE_CM


def read_setting(path: Path, *, heights: bool = True) -> Setting:
    """Raises InputError without a usable ``MapSize``. A server's ``HeightScale`` means nothing."""
    entries = read_entries(path, SETTING_BYTES_MAX)

    def values(key: str, count: int) -> list[str]:
        found = entries.get(key.lower(), [])[:count]
        if len(found) < count:
            raise InputError(f"{path}: {key} needs {('a number', 'two numbers')[count - 1]}")
        return found

    columns, rows = (
        to_integer(value, f"{path}: MapSize", 1, CHUNKS_PER_SIDE_MAX)
        for value in values("MapSize", 2)
    )
    base, scale, cell_scale = None, None, TILE_CM
    if "baseposition" in entries:
        x, y = (to_integer(value, f"{path}: BasePosition") for value in values("BasePosition", 2))
        base = x, y
    if heights and "heightscale" in entries:
        scale = to_float(values("HeightScale", 1)[0], f"{path}: HeightScale")
        if not HEIGHT_SCALE_MIN <= scale <= HEIGHT_SCALE_MAX:
            raise InputError(
                f"{path}: HeightScale {scale:g} is outside {HEIGHT_SCALE_MIN} to {HEIGHT_SCALE_MAX}"
            )
    if entries.get("cellscale"):
        cell_scale = to_integer(values("CellScale", 1)[0], f"{path}: CellScale")
    return Setting(columns, rows, base, scale, cell_scale)
