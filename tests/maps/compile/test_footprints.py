"""Barriers are never wider than a classic client's body sphere would find their shapes."""

import numpy as np
import pytest
from scenes import write_cluttered_scene

from truestep.maps import load_map
from truestep.maps.compile import footprints
from truestep.maps.compile.object_index import records_of, split_barriers
from truestep.maps.terrain import CHUNK_CM, SHAPE_CYLINDER, SHAPE_SPHERE

SLACK_CM = 25


def gaps(shapes, points):
    """For each point, the distance in 3D to the nearest shape."""
    kinds, centres, axes = shapes[:, 0], shapes[:, 1:4] / 256, shapes[:, 4:].reshape(-1, 3, 3) / 256
    offsets = points[:, None] - centres
    weights = np.einsum("psk,sak->psa", offsets, axes) / (axes**2).sum(2).clip(1e-9)
    box = np.linalg.norm(offsets - np.einsum("psa,sak->psk", weights.clip(-1, 1), axes), axis=2)
    sphere = np.linalg.norm(offsets, axis=2) - axes[:, 0, 0]
    beside = (np.linalg.norm(offsets[..., :2], axis=2) - axes[:, 0, 0]).clip(0)
    cylinder = np.hypot(beside, (np.abs(offsets[..., 2]) - axes[:, 2, 2]).clip(0))
    return np.select([kinds == SHAPE_SPHERE, kinds == SHAPE_CYLINDER], [sphere, cylinder], box).min(
        1
    )


def widest_gap(world):
    """The farthest that the body, standing on any barrier's edge, is from touching a shape."""
    terrain, widest, chance = world.terrain, 0, np.random.default_rng(1)
    for chunk, slot in enumerate(terrain.slots):
        shapes = records_of(terrain.shapes, slot).reshape(-1, 13)
        for outline in list(split_barriers(records_of(terrain.barriers, slot)))[:120]:
            first, second = np.roll(np.reshape(outline, (-1, 2)), chance.integers(32), 0)[:2]
            x, y = first + (second - first) * chance.random()
            if y // CHUNK_CM * world.columns + x // CHUNK_CM != chunk or x < 0:
                continue
            # Ground is sampled every 25 cm, so at a ledge either level may have counted.
            nearby = {world.height(x + dx, y + dy) for dx in (-13, 0, 13) for dy in (-13, 0, 13)}
            body = [(x, y, z + up) for z in nearby - {None} for up in (60, 90, 120)]
            widest = max(widest, gaps(shapes, np.array(body)).min())
    return widest


def test_barriers_lie_where_the_body_meets_a_shape(tmp_path):
    assert widest_gap(load_map(write_cluttered_scene(tmp_path))) < SLACK_CM


def test_a_body_that_reached_lower_would_be_noticed(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(footprints, "BODY_LOW_CM", -200)
    assert widest_gap(load_map(write_cluttered_scene(tmp_path))) > SLACK_CM


@pytest.mark.parametrize("name", ["a1", "c1", "pvp_duel"])
def test_real_barriers_lie_where_the_body_meets_a_shape(samples, name):
    client = samples / "client"
    world = load_map(client / f"maps/metin2_map_{name}", assets=[client / "assets"])
    assert 0 < widest_gap(world) < SLACK_CM
