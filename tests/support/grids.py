"""Small maps for tests, written as real files and loaded as users load them."""

import tempfile
from pathlib import Path

import numpy as np

from truestep.maps import load_map
from truestep.maps.formats import writers


def write_map(tmp_path, columns=1, rows=1, *, cells=None, heights=None):
    """A client folder. `cells` (100 cm) and raw `heights` (200 cm) are [y, x] from the origin."""
    all_cells = np.zeros((256 * rows, 256 * columns), np.uint8)
    all_heights = np.zeros((128 * rows + 1, 128 * columns + 1), np.uint16)
    for whole, part in ((all_cells, cells), (all_heights, heights)):
        if part is not None:
            whole[: len(part), : len(part[0])] = part
    bordered = np.pad(all_heights, 1, "edge")
    files = {"setting.txt": writers.setting_file(columns, rows)}
    for x in range(columns):
        for y in range(rows):
            name = f"{x:03}{y:03}"
            files[f"{name}/height.raw"] = writers.height_file(
                bordered[128 * y :, 128 * x :][:131, :131]
            )
            files[f"{name}/attr.atr"] = writers.attr_file(
                all_cells[256 * y :, 256 * x :][:256, :256]
            )
            files[f"{name}/water.wtr"] = writers.water_file(np.full((128, 128), 255), [])
    folder = Path(tempfile.mkdtemp(prefix="map", dir=tmp_path))
    writers.write_files(folder, files.items())
    return folder


def map_from_rows(tmp_path, rows):
    """Flat ground with a character for each 100 cm cell: '#' is blocked. The rest is free."""
    width = max(map(len, rows))
    cells = np.array([[cell == "#" for cell in row.ljust(width)] for row in rows])
    return load_map(
        write_map(tmp_path, (width + 255) // 256, (len(rows) + 255) // 256, cells=cells)
    )


def open_map(tmp_path, columns=1, rows=1):
    """Flat ground with nothing on it."""
    return load_map(write_map(tmp_path, columns, rows))


def two_grids(tmp_path, client_cells, server_cells):
    """One chunk, where players collide with 100 cm cells and monsters with 50 cm ones."""
    server = np.zeros((512, 512), np.uint32)
    server[: len(server_cells), : len(server_cells[0])] = server_cells
    folder = Path(tempfile.mkdtemp(prefix="server", dir=tmp_path))
    files = {"Setting.txt": writers.setting_file(1, 1)}
    writers.write_files(folder, (files | {"server_attr": writers.server_attr_file(server)}).items())
    return load_map(write_map(tmp_path, cells=client_cells), server=folder)
