import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from truestep.maps.query.regions import find_regions


def flood(free, start):
    reached, waiting = set(), [start]
    while waiting:
        y, x = cell = waiting.pop()
        if cell not in reached and 0 <= y < len(free) and 0 <= x < len(free[0]) and free[cell]:
            reached.add(cell)
            waiting += [(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)]
    return reached


@given(arrays(bool, (7, 9)))
def test_regions_match_a_flood_fill_whatever_the_bands(free):
    regions = find_regions([free[:3], free[3:]])
    labels = {(y, x): regions.label_at(x, y) for y, x in np.ndindex(free.shape)}
    assert {cell for cell, label in labels.items() if label is not None} == {
        tuple(cell) for cell in np.argwhere(free)
    }
    for label, size in regions.sizes().items():
        members = flood(free, regions.cell_in(label)[::-1])
        assert members == {cell for cell in labels if labels[cell] == label}
        assert size == len(members)
