"""``bench world`` runs to its end on a small world. Its figures are not judged here."""

import json

from nodes import invoke
from server_folders import write_world

from truestep.lab.bench import world


def test_it_starts_idles_and_wakes_each_map(tmp_path, monkeypatch):
    monkeypatch.setattr(world, "SETTLE_S", 0.2)
    write_world(tmp_path)
    costs = json.loads(invoke("bench", "world", tmp_path, "--channels=2", "--seconds=1", "--json"))
    assert (costs["zones"], costs["zones_woken"]) == (4, 2)
    assert costs["recordings_mb_per_day"] > 0 < costs["waking_work_max_ms"]
