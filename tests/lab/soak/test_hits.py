"""The soak's measure of rewound hits, and that it notices a rewind that is broken."""

import json

from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.game.vision import rewind
from truestep.lab.soak import hits
from truestep.lab.soak.network import Route
from truestep.lab.soak.runner import Soak


def test_at_150_ms_with_jitter_only_the_rewound_position_is_fair(monkeypatch):
    monkeypatch.setattr(hits, "ROUTES", (Route(75, 75, 30),))
    done = CliRunner().invoke(app, ["soak", "--hits", "--player-hours", "0.05", "--json"])
    (route,) = json.loads(done.stdout)["routes"]
    assert done.exit_code == 0 and route["ping_ms"] == 150 and route["targets"] > 1_000
    assert route["rewound_p95_cm"] <= 30 < route["present_p95_cm"]


def test_a_rewind_that_stops_short_is_noticed(monkeypatch):
    monkeypatch.setattr(hits, "ROUTES", (Route(75, 75, 30),))
    monkeypatch.setattr(rewind, "REWIND_MS", 80)
    (misses,) = hits.measure_hits(Soak(player_hours=0.02))
    assert not misses.is_fair
