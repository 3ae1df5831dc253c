"""A character on a real server: through logins, a warp, a restart, a kill and the classic wire."""

import json
import time

import pytest
from classic_stage import ClassicStage
from games import STORY_GAME
from nodes import Caller, Served, ask, eventually, invoke

from truestep.game import Joined, host_game
from truestep.protocol import messages as m

CONFIG = """
data = "data"
game = "game.py"
http.port = 0
zones = [{ name = "town", monsters = false }, { name = "cave", monsters = false }]
"""
SYNCED_S = 1.5
"""Long enough for what has happened to reach the disk."""


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "game.py").write_text(STORY_GAME)
    (tmp_path / "truestep.toml").write_text(CONFIG)
    return "--config", tmp_path / "truestep.toml"


def first_speed(caller):
    """The speed in the last of the changes that came with the first, in one tick."""
    caller.send(m.Ping(0))
    speeds = []
    while isinstance(message := caller.next(m.Change, m.Pong), m.Change):
        speeds.append(message.speed_sub_s)
    return speeds[-1] if speeds else None


def told(caller):
    caller.send(m.GameMessage("tell"))
    story, race, effect_ticks, timer_ticks = caller.next(m.GameMessage).value
    assert abs(effect_ticks - timer_ticks) <= 1 and 9_000 < timer_ticks < 10_000
    return story, race


def test_a_character_lasts_through_all_that_can_happen_to_it(flags, tmp_path):
    with Served(*flags) as served, Caller(served.port) as first, Caller(served.port) as second:
        slow = first.join("ada").speed_sub_s // 2
        first.send(m.GameMessage("curse"))
        eventually(lambda: first.next(m.Change).speed_sub_s == slow)
        assert second.join("ada").speed_sub_s == slow
        second.send(m.GameMessage("warp", "cave"))
        assert second.next(m.Joined).zone == "cave" and second.next(m.Change)
        assert first_speed(second) == slow
        assert served.stop() == 0
    story = ["new", "login", "warp", "warp", "shutdown", "login"]
    with Served(*flags) as served, Caller(served.port) as ada:
        assert ada.join("ada") and first_speed(ada) == slow and told(ada) == (story, 5)
        time.sleep(SYNCED_S)
        served.kill()
    with Served(*flags) as served, Caller(served.port) as ada:
        joined = ada.join("ada")
        assert (first_speed(ada) or joined.speed_sub_s) == slow
        assert told(ada) in [([*story, "recovery", "login"], 5), ([*story, "login"], 5)]
        assert served.stop() == 0
    recordings = list((tmp_path / "data").rglob("*.tsr"))
    assert len(recordings) >= 6
    for recording in recordings:
        assert json.loads(invoke("replay", "verify", recording, "--json"))["ok"]


def test_a_bad_value_shows_everywhere_and_the_rest_is_saved(flags):
    with Served(*flags) as served, Caller(served.port) as ada:
        ada.join("ada")
        ada.send(m.GameMessage("spoil"), m.GameMessage("curse"))
        eventually(lambda: ask(served.ports["http"], "/ready")[0] == 503)
        assert "truestep_saving_failed 1" in ask(served.ports["http"], "/metrics")[1]
        assert served.stop() == 2 and "game.data['bad'][0] cannot be saved" in served.log
    with Served(*flags) as served, Caller(served.port) as ada:
        ada.join("ada")
        assert told(ada)[0] == ["new", "shutdown", "login"] and served.stop() == 0


def test_a_classic_client_keeps_its_character_and_its_speed(ground):
    stage = ClassicStage(ground)
    game = host_game(stage.server, stage.zone)
    game.on(Joined)(lambda event: event.actor.character.setdefault("first", event.reason))
    client = stage.enter("ann")
    game.players[0].set_speed(50, 100)
    stage.tick()
    client.line.hang_up()
    stage.tick(200)
    assert not game.players
    client = stage.enter("ann")
    (ann,) = game.players
    assert (ann.character, ann.view().speed_percent) == ({"first": "new"}, 50)
    stage.tick(100)
    assert ann.view().speed_percent == 100
