"""Terrain height, as a pure function of position: chunks agree along their seams.

Mountains ring the map. The town stands on a level terrace, with a lake to its south-west and a
river running from north to south on its east. All lengths are centimetres.
"""

from dataclasses import dataclass

import numpy as np

from ..terrain import CHUNK_CM
from .noise import ONE, Dice, Field, blend, distance, ease, noise

WATER_CM = 4_000
BANK_CM = WATER_CM + 160
TOWN_CM = WATER_CM + 700
_BRIDGE_SPACING_CM = 42_000


@dataclass(frozen=True)
class Landscape:
    """One seed's land on a map of a given size in chunks."""

    seed: int
    columns: int
    rows: int

    @property
    def size(self) -> tuple[int, int]:
        return self.columns * CHUNK_CM, self.rows * CHUNK_CM

    @property
    def is_narrow(self) -> bool:
        """A map one chunk across has room only for a village and low mountains."""
        return min(self.columns, self.rows) == 1

    @property
    def town_half_cm(self) -> int:
        """From the middle of the town to the middle of its wall."""
        return 4_600 if self.is_narrow else 10_600

    @property
    def town(self) -> tuple[int, int]:
        width, height = self.size
        west_of_middle = 3_000 if self.is_narrow else 4_300  # which leaves room for the river
        return width // 2 - west_of_middle, height // 2

    def dice(self, name: str) -> Dice:
        return Dice(self.seed, name)

    def river_x(self, y: Field) -> Field:
        """The middle of the river, which meanders more the further it is from the town."""
        town_x, town_y = self.town
        sway = 2_000 + ease(abs(y - town_y), self.town_half_cm, 40_000) * 3 * self.columns // 4
        bends = noise(self.dice("river"), y, np.zeros_like(y), 24_000, 2)
        gap, sway_max = (5_500, 1_200) if self.is_narrow else (8_000, 3_000 * min(self.columns, 3))
        return (
            town_x + self.town_half_cm + gap + bends * np.minimum(sway, sway_max) * 3 // (2 * ONE)
        )

    def bridges(self) -> list[tuple[int, int]]:
        """The middle of each bridge. The first faces the town's east gate."""
        town_y = self.town[1]
        spacing = min(_BRIDGE_SPACING_CM, max(town_y * 11 // 2_000 * 100, 20_000))
        steps = sorted(range(-self.rows, self.rows + 1), key=lambda step: (abs(step), step))
        ys = [town_y + step * spacing for step in steps if abs(step) * spacing < town_y - 11_000]
        xs = self.river_x(np.array(ys, np.int64)) // 100 * 100
        return list(zip(xs.tolist(), ys, strict=True))

    def sample(self, x: Field, y: Field) -> tuple[Field, Field]:
        """The height at each point, and its ruggedness, which is above 0 on impassable rock."""
        width, height = self.size
        town_x, town_y = self.town
        # Looking features up a little way off makes round and straight outlines irregular.
        off_x = x + noise(self.dice("warp x"), x, y, 11_000, 3) * 3_600 // ONE
        off_y = y + noise(self.dice("warp y"), x, y, 11_000, 3) * 3_600 // ONE
        from_wall = distance(
            np.maximum(abs(x - town_x) - self.town_half_cm, 0),
            np.maximum(abs(y - town_y) - self.town_half_cm, 0),
        )
        from_river = abs(x - self.river_x(y))
        from_lake = distance(off_x - width // 5, (off_y - height * 4 // 5) * 4 // 3)
        from_lake = from_lake - min(width, height) // 16 + 1_500

        open_land = np.minimum(ease(from_wall, 900, 7_000), ease(from_river, 3_000, 9_000))
        rock = np.maximum(self._rim(off_x, off_y), self._crags(off_x, off_y, open_land))
        rock = np.minimum(rock, (from_wall - 2_000) * 2)
        hills = noise(self.dice("hills"), off_x, off_y, 21_000, 4) * 1_700 // ONE
        ridges = ONE - abs(noise(self.dice("ridges"), off_x, off_y, 7_000, 4)) * 3 // 2
        peaks = ease(rock, -900, 6_000) * (2_200 + ridges * 2_600 // ONE) // ONE
        land = np.maximum(TOWN_CM + 350 + hills, BANK_CM + hills // 12 + 150) + peaks
        land = self._carve(land, from_river)
        if not self.is_narrow:
            land = self._carve(land, from_lake)
        terrace = np.maximum(ease(from_wall, 700, 4_500), ONE - ease(from_river, 3_000, 5_000))
        edge = np.minimum(np.minimum(x, width - x), np.minimum(y, height - y))
        rock = np.maximum(np.minimum(rock, (from_river - 3_800) * 2), 600 - edge)
        return blend(TOWN_CM, land, terrace), rock

    def _rim(self, x: Field, y: Field) -> Field:
        width, height = self.size
        depth, corner = (1_500, 4_000) if self.is_narrow else (4_500, 10_000)
        dx = np.maximum(abs(x - width // 2) - (width // 2 - depth - corner), 0)
        dy = np.maximum(abs(y - height // 2) - (height // 2 - depth - corner), 0)
        spurs = noise(self.dice("spurs"), x, y, 16_000) * depth // ONE
        return distance(dx, dy) - corner + spurs

    def _crags(self, x: Field, y: Field, open_land: Field) -> Field:
        outcrops = noise(self.dice("crags"), x, y, 19_000, 2) - ONE * 3 // 8
        return 3 * (outcrops - (ONE - open_land))

    @staticmethod
    def _carve(land: Field, from_middle: Field) -> Field:
        """Cut a bed, level banks on which a bridge can rest, and the sides of a valley."""
        bed = blend(WATER_CM - 380, BANK_CM, ease(from_middle, 300, 2_000))
        return blend(bed, land, ease(from_middle, 2_900, 8_500))
