"""A game may show a player under any name. The tools go by the one that it logged in with."""

import contextlib
import json

import pytest
from commandline import truestep_json
from nodes import invoke
from recordings import demo_map
from viewers import cheat
from wires import Stage

from truestep.errors import InputError
from truestep.replay import Recorder, Replayer
from truestep.server import Plugin
from truestep.sim import Spawn
from truestep.viewer.feed import Request
from truestep.viewer.live import Live, RefusalLog
from truestep.viewer.playback import Playback


class Recording(Plugin):
    def __init__(self, path, zone):
        self.recorder = Recorder(path, zone.world, zone.map, parts=zone.saved_parts)

    def after_tick(self, zone, tick):
        self.recorder.record(tick)


def disguise(stage):
    """Mal is shown as Ann, who is honest. Bo is shown under a monster's name, and two alike."""
    peers = {name: stage.join(name) for name in ("ann", "mal", "bo", "cy", "d;=i")}
    for name, shown in {"mal": "ann", "bo": "Sir Bo", "cy": "Twin", "d;=i": "Twin"}.items():
        stage.commands.rename(peers[name].actor, shown)
    stage.commands.spawn(stage.world.new_id(), *stage.zone.map.spawn_cm, Spawn(name="Sir Bo"))
    stage.tick(3)
    return peers["mal"]


@pytest.fixture(scope="module", params=["renamed in it", "renamed before it", "exported"])
def recording(request, tmp_path_factory):
    stage, path = Stage(demo_map()), tmp_path_factory.mktemp("renamed") / "main.tsr"
    mal = disguise(stage) if request.param == "renamed before it" else None
    stage.zone.add_plugin(plugin := Recording(path, stage.zone))
    mal, renamed = mal or disguise(stage), stage.world.tick
    stage.tick(3)
    cheat(stage, mal)
    stage.tick(3)
    plugin.recorder.close()
    if request.param == "exported":
        whole, path = path, path.with_name("part.tsr")
        invoke("replay", "export", whole, "--from", renamed + 1, "--output", path)
    return path


def explained(recording, player):
    return json.loads(invoke("replay", "explain", recording, "--player", player, "--json"))


def test_a_cheater_is_blamed_whatever_it_is_shown_as(recording):
    assert [each["name"] for each in explained(recording, "mal")["refusals"]] == ["mal"]
    assert explained(recording, "ann")["refusal_count"] == 0
    suspects = truestep_json("replay", "suspects", recording, status=1)["players"]
    assert [each["name"] for each in suspects] == ["mal"]
    events = invoke("replay", "export", recording, "--table", "events", "--player", "mal")
    assert ",mal,refused," in events


def test_a_check_blames_it_too_also_in_a_trace(recording, tmp_path):
    invoke("replay", "export", recording, "--format", "trace", "--output", tmp_path / "trace.csv")
    for path in (recording, tmp_path / "trace.csv"):
        players = truestep_json("check", path, status=1)["players"]
        assert players.keys() == {"ann", "mal", "bo", "cy", "d;=i"}
        assert [name for name, report in players.items() if report["violations"]] == ["mal"]


def test_a_name_that_was_only_shown_finds_its_player_if_there_is_just_one(recording):
    assert explained(recording, "Sir Bo")["player"] == "bo"
    assert ",bo," in invoke("replay", "export", recording, "--table=positions", "--player=Sir Bo")
    with pytest.raises(InputError, match=r"'Twin' was shown for several players.*'cy', 'd;=i'"):
        explained(recording, "Twin")
    with Replayer(recording) as replayer:
        assert replayer.find_player("Twin")[1] == replayer.find_player("cy")[1]


async def test_the_viewer_of_a_recording_follows_and_blames_the_login(recording):
    source = Playback(recording, demo_map())
    ((tick, actor, _, name),) = source.timeline["marks"]
    with contextlib.closing(source.open_feed()) as feed:
        frame = feed.answer(Request(seek=tick, player="mal"))
    assert (name, frame["chosen"], frame["refusals"][0]["name"]) == ("mal", actor, "mal")
    while (listed := await source.listing("suspects", ""))["more"]:
        pass
    assert [row["name"] for row in listed["rows"]] == ["mal"]


@pytest.mark.parametrize("late", [False, True])
def test_the_live_viewer_and_the_load_figures_blame_the_login(late):
    stage = Stage(demo_map())
    live, mal = Live(stage.server), disguise(stage) if late else None
    live.watch(stage.zone)
    cheat(stage, mal or disguise(stage))
    (log,) = (plugin for plugin in stage.zone.plugins if isinstance(plugin, RefusalLog))
    assert [entry["name"] for entry in log.entries.values()] == ["mal"]
    assert [row["name"] for row in live.rows("suspects", "")] == ["mal"]
    assert list(stage.server.figures()["refused"]) == ["mal"]
