"""The files that ``truestep map import`` is given, read into one level."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .images import read_heights, read_mask
from .level import RELIEF_CM_MAX, Level, check_number, check_size, needing_extra


@dataclass(frozen=True, kw_only=True)
class LevelFiles:
    """Each field is the command's flag of that name."""

    heights: Path | None = None
    blocked: Path | None = None
    water: Path | None = None
    cm_per_pixel: float | None = None
    height_cm: float | None = None
    mesh: Path | None = None
    mesh_scale: float = 1
    tiled: Path | None = None
    cm_per_tile: float | None = None
    solid: tuple[str, ...] = ()

    def read(self, settings: Level, notes: list[str]) -> Level:
        """The level that the files hold, with these settings. Adds to ``notes`` what is lost."""
        self._check()
        level = dataclasses.replace(settings, **self._images(notes))
        if self.tiled:
            with needing_extra("--tiled"):
                from .tiled.reading import add_tiled
            level = add_tiled(level, self.tiled, self.cm_per_tile or 100, self.solid, notes)
        if self.mesh:
            with needing_extra("--mesh"):
                from .mesh.gltf import read_scene
            triangles, places = read_scene(self.mesh, self.mesh_scale, notes)
            level = dataclasses.replace(level, triangles=triangles, places=places)
        return level

    def _check(self) -> None:
        has_images = bool(self.heights or self.blocked or self.water)
        for is_wrong, problem in (
            (not (has_images or self.mesh or self.tiled), "give --heights, --mesh or --tiled"),
            (self.tiled and (has_images or self.mesh), "--tiled goes with no image or --mesh"),
            (has_images and self.cm_per_pixel is None, "an image needs --cm-per-pixel"),
            (
                self.cm_per_pixel is not None and not has_images,
                "--cm-per-pixel is for images; --mesh has --mesh-scale, and --tiled --cm-per-tile",
            ),
            (self.heights and self.height_cm is None, "--heights needs --height-cm, for white"),
            (self.height_cm is not None and not self.heights, "--height-cm needs --heights"),
            (self.cm_per_tile is not None and not self.tiled, "--cm-per-tile needs --tiled"),
            (self.solid and not self.tiled, "--solid needs --tiled"),
        ):
            if is_wrong:
                raise InputError(problem)
        check_number("--cm-per-pixel", self.cm_per_pixel, 1, 100_000)
        check_number("--cm-per-tile", self.cm_per_tile, 10, 10_000)
        check_number("--height-cm", self.height_cm, 0, RELIEF_CM_MAX)
        check_number("--mesh-scale", self.mesh_scale, 1e-6, 1_000_000)

    def _images(self, notes: list[str]) -> dict[str, Any]:
        """The fields of a level that images give."""
        grids: dict[str, Any] = {}
        for name, path in (
            ("heights_cm", self.heights),
            ("blocked", self.blocked),
            ("water", self.water),
        ):
            if path is None:
                continue
            if name == "heights_cm":
                grids[name] = read_heights(path, notes) * (self.height_cm or 0)
            else:
                grids[name] = read_mask(path, notes)
            size, first = grids[name].shape[::-1], next(iter(grids.values())).shape[::-1]
            if size != first:
                raise InputError(
                    f"{path}: is {size[0]:,} by {size[1]:,} pixels, and must be"
                    f" {first[0]:,} by {first[1]:,} like the other image"
                )
            size_cm = (np.array(size) - 1) * (self.cm_per_pixel or 0)
            check_size(path, size_cm.tolist(), "check --cm-per-pixel")
        return grids and grids | {"cm_per_sample": self.cm_per_pixel}
