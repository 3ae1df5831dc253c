"""What every source of a level is read into, and what is reported of it afterwards."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...kernel import F64
from ...limits import Limit, within_memory
from ..places import Place

SIDE_CM_MAX = 409_600
"""16 chunks."""
SIDE_CM_MIN = 200
RELIEF_CM_MAX = 400_000
SAMPLES = Limit(4_097**2, "samples", 100)
"""In one image, array or tile map."""
TRIANGLES = Limit(1_000_000, "triangles", 2_000)
SLOPE_DEGREES_DEFAULT = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class Level:
    """A level in centimetres, with z up. Give grids, triangles or both.

    Grids are indexed ``[row, column]`` and have one shape. The sample in column i and row j lies
    at x = i and y = j times ``cm_per_sample``, from ``origin_cm``.

    Attributes:
        heights_cm: the ground. Without it, masks lie on flat ground at height 0.
        blocked, water: masks, true where nobody may walk and where there is water.
        water_cm: the water's level. By default each body of it is filled to its highest ground.
        walls: lines of x, y points, each made a wall 3 m high. A closed one is a solid.
        triangles: scenery, shaped ``[n, 3, 3]``; ``cross(b - a, c - a)`` points out of it.
            It needs the extra ``levels``.
        places: spawn points, named points, areas and warps. Players appear at the first spawn.
        slope_degrees: steeper ground blocks. By default 50 for triangles, and none for heights.
        clearance_cm: the headroom that a walker needs among triangles.
        rails: whether to fence the drops and slopes that a classic walker could otherwise cross.
    """

    heights_cm: ArrayLike | None = None
    cm_per_sample: float = 100
    origin_cm: tuple[float, float] = (0, 0)
    blocked: ArrayLike | None = None
    water: ArrayLike | None = None
    water_cm: float | None = None
    walls: Sequence[ArrayLike] = ()
    triangles: ArrayLike | None = None
    places: Sequence[Place] = ()
    slope_degrees: float | None = None
    clearance_cm: float = 180
    rails: bool = True


@dataclass
class Report:
    """What an import made. Positions are the map's, so ``shift_cm`` has been added to them.

    Attributes:
        shift_cm: what was added to x, y and z so that none is negative.
        open_m2: the area of the cells that do not block.
        warnings: a line for each thing that the map could not represent.
    """

    folder: Path
    columns: int = 0
    """The map's width, in chunks."""
    rows: int = 0
    """The map's height, in chunks."""
    shift_cm: tuple[int, int, int] = (0, 0, 0)
    spawn_cm: tuple[int, int] = (0, 0)
    """Where players appear."""
    open_m2: int = 0
    floors: int = 0
    """How many floors were made."""
    shapes: int = 0
    """How many solid shapes were made."""
    places: list[Place] = field(default_factory=list)
    """The spawn points, named points, areas and warps that were written."""
    warnings: list[str] = field(default_factory=list)
    preview: Path | None = None
    """A picture of the map."""


def numbers(name: str, values: ArrayLike, shape: Sequence[int | None]) -> F64:
    """An argument as finite floats in a shape, where None is any length."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name}: is not an array of numbers") from None
    sides = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, side) for wanted, side in sides):
        wanted = ", ".join(str(side or "n") for side in shape)
        raise InputError(f"{name}: has the shape {list(array.shape)}, and must have [{wanted}]")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: holds a number that is not finite")
    return array


def check_number(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not (math.isfinite(value) and low <= value <= high):
        raise InputError(f"{name}: {value:g} is outside {low:,} to {high:,}")


def check_size(what: object, size_cm: Sequence[float], hint: str) -> None:
    """Refuse a level too large or too small to be in the right units."""
    if not (min(size_cm) >= SIDE_CM_MIN and max(size_cm) <= SIDE_CM_MAX):
        raise InputError(
            f"{what}: is {size_cm[0] / 100:,.6g} by {size_cm[1] / 100:,.6g} m, and a side must be"
            f" {SIDE_CM_MIN // 100} to {SIDE_CM_MAX // 100:,} m; {hint}"
        )


@contextlib.contextmanager
def needing_extra(what: str) -> Iterator[None]:
    """Say how to get the libraries that the imports in this block lack."""
    try:
        yield
    except ModuleNotFoundError as error:
        root = Path(__file__).parents[2]
        source = root if (root / "pyproject.toml").exists() else "PATH/TO/truestep"
        library = str(error.name).partition(".")[0]
        raise InputError(
            f"{what} needs {library}, of the extra levels: pip install '{source}[levels]'"
        ) from None


@contextlib.contextmanager
def blaming_file(path: Path) -> Iterator[None]:
    """Name the file that this block reads in any error, a part that it lacks included."""
    try:
        with within_memory(path):
            yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: is damaged: {type(error).__name__}, {error}") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None
