"""Whom a feed follows, and what it says of them and of a game."""

import contextlib
import random

import pytest
from viewers import cheat, column, log_out
from wires import Stage

from truestep.game import Circle, Started
from truestep.game.hosting import host_game
from truestep.protocol import messages
from truestep.replay import Span
from truestep.sim import Func, Kind, Move, Spawn, Trait
from truestep.viewer.feed import Request
from truestep.viewer.lists import JOINS
from truestep.viewer.live import Live
from truestep.viewer.playback import Playback


@pytest.fixture
def staged(flat):
    stage = Stage(flat)
    live = Live(stage.server)
    live.watch(stage.zone)
    with contextlib.closing(live.open_feed()) as feed:
        yield stage, live, feed


def values(frame):
    sections = frame["inspected"]["sections"].values()
    return {name: value for rows in sections for name, value in rows.items()}


def test_a_choice_is_never_the_next_holder_of_its_id(staged):
    stage, _, feed = staged
    for actor, looks in enumerate([Spawn(kind=Kind.PLAYER, name="ada"), Spawn(name="wolf")], 1):
        stage.commands.spawn(actor, 3_000, 4_000, looks)
    stage.tick()
    ada, wolf = (Request(**feed.answer(Request(actor=actor))["choice"]) for actor in (1, 2))
    assert [feed.answer(each)["chosen"] for each in (wolf, ada)] == [2, 1]
    stage.commands.remove(1)
    stage.commands.remove(2)
    stage.tick()
    for actor, looks in enumerate([Spawn(name="ada"), Spawn(name="wolf")], 1):
        stage.commands.spawn(actor, 3_000, 4_000, looks)
    stage.tick()
    assert [feed.answer(each)["inspected"] for each in (wolf, ada)] == [None, None]
    stage.commands.spawn(3, 3_000, 4_000, Spawn(kind=Kind.PLAYER, name="ada"))
    stage.tick()
    assert feed.answer(ada)["chosen"] == 3


def test_a_player_goes_by_its_login_whatever_the_game_calls_it(staged):
    stage, _, feed = staged
    ada = stage.join("ada")
    stage.commands.rename(ada.actor, "[GM] Ada")
    stage.tick()
    for request in (Request(actor=ada.actor), Request(player="[GM] Ada")):
        assert feed.answer(request)["choice"]["player"] == "ada"


def test_a_recording_keeps_apart_the_holders_of_one_id(reused_id_file, flat):
    source = Playback(reused_id_file, flat)
    assert [(tick, name) for tick, *_, name in source.timeline["marks"]] == [
        (tick, "cheat") for tick in (20, 600)
    ]
    assert [(one["name"], one["count"]) for one in source.timeline["tallies"]] == [("cheat", 2)]
    assert source.find_player("cheat", Span(120, 550)) == (500, 2)
    with contextlib.closing(source.open_feed()) as feed:
        frame = feed.answer(Request(seek=120, actor=1))
        assert (frame["choice"]["player"], frame["trail"]["claims"]) == ("ada", [])
        assert frame["trail"]["path"][0][0] == 101
        chosen = [feed.answer(Request(seek=t, player="cheat"))["chosen"] for t in (50, 300, 650)]
        assert chosen == [1, 0, 2]


async def test_a_recording_lists_its_players_and_suspects_from_any_tick(reused_id_file, flat):
    source = Playback(reused_id_file, flat)
    stays = {row["name"]: row["stays"] for row in (await source.listing("players", "A"))["rows"]}
    assert stays == {"ada": [[101, 700, 1]], "cheat": [[1, 99, 1], [500, 700, 2]]}
    while (listed := await source.listing("suspects", ""))["more"]:
        assert "Reading" in listed["note"]
    (suspect,) = listed["rows"]
    assert (suspect["name"], suspect["violations"]) == ("cheat", 2)
    assert suspect["findings"][0]["tick"] == 20


def test_an_honest_runners_speed_is_steady_under_jitter(staged):
    stage, _, feed = staged
    stage.commands.spawn(1, 1_000, 4_000, Spawn(kind=Kind.PLAYER, name="a", traits=Trait.CLIENT))
    stage.tick()
    speed_cm_s, dice = stage.world.actor(1).speed_cm_s, random.Random(1)
    unsent = [(at_ms + dice.randrange(250), at_ms) for at_ms in range(80, 12_000, 300)]
    readings = []
    for _ in range(250):
        while unsent[0][0] <= stage.now_ms:
            at_ms = unsent.pop(0)[1]
            x = 1_000 + int(speed_cm_s * (at_ms - 80) / 1000)
            stage.commands.packet(1, Move(Func.WAIT, 18, x, 4_000, at_ms))
        stage.tick()
        readings.append(values(feed.answer(Request(player="a")))["Speed"])
    speeds = [int(reading.split()[0]) for reading in readings[60:]]
    assert (readings[0], stage.world.actor(1).track.corrections) == ("measuring", 0)
    assert speeds == pytest.approx([speed_cm_s] * len(speeds), rel=0.3)
    stage.commands.teleport(1, 20_000, 20_000)
    stage.tick(30)
    assert values(feed.answer(Request(player="a")))["Speed"] == "0 cm/s"


def test_a_standing_player_has_a_latency_and_a_ping(staged):
    stage, _, feed = staged
    ada = stage.join("ada", (3_000, 4_000))
    stage.tick(5)
    ada.send(messages.Move(0, 0, 0, 3_000, 4_000, stage.now_ms - 70, 1))
    ada.send(messages.Ping(0, round_trip_ms=140))
    stage.tick(50)
    shown = values(feed.answer(Request(player="ada")))
    assert (shown["Latency"], shown["Ping"]) == ("70 ms one way", "140 ms round trip")


def test_a_games_properties_areas_routes_and_hidden_actors_are_shown(staged):
    def setup(game):
        @game.on(Started)
        def build(_):
            wolf = game.spawn(3_000, 4_000, name="wolf")
            wolf.props.update(hp=7, loot=["pelt"], gone=1)
            del wolf.props["gone"]
            wolf.own_props["mood"], wolf.hidden, game.props["goal"] = "grim", True, "hunt"
            wolf.walk_to(9_000, 4_000)
            game.areas.add("aura", Circle(0, 0, 500), around=wolf)
            game.spawn(100, 100).layers = {2}

    stage, live, feed = staged
    live.game_in = {"main": host_game(stage.server, stage.zone, setup)}.get
    stage.tick(5)
    frame = feed.answer(Request())
    wolf = column(frame, "id")[0]
    assert frame["properties"] == {"Properties": [("goal", "hunt")]}
    assert column(frame, "unseen", "u1") == [1, 2]
    assert frame["routes"] == {wolf: [(9_000, 4_000)]}
    (area,) = frame["areas"]
    assert (area["name"], area["around"], area["bounds"]) == ("aura", wolf, [-500, -500, 500, 500])
    frame = feed.answer(Request(actor=wolf))
    assert frame["properties"] == {
        "Properties": [("hp", "7"), ("loot", '["pelt"]')],
        "Own properties": [("mood", "grim")],
    }
    assert frame["inspected"]["sight"] == ["hidden"]
    assert values(frame)["Route"].startswith("walking")


def test_the_live_suspects_are_people_and_leave_an_empty_zone_asleep(flat):
    stage = Stage(flat)
    live = Live(stage.server)
    live.watch(stage.zone)
    stage.join("honest", (3_000, 4_000)).wait(3_000, 4_000)
    for _ in range(2):
        cheat(stage, peer := stage.join("cheat", (3_000, 4_000)))
        log_out(stage, peer)
    rows = live.rows("suspects", "")
    assert [(row["name"], row["violations"]) for row in rows] == [("cheat", 2)]
    (both,) = JOINS["suspects"](rows + rows, "")
    assert (both["violations"], len(both["findings"])) == (4, 2)
    live.watch(stage.server.add_zone("cave", flat))
    stage.tick(3)
    told = [(r["players"], r["violations"], r["asleep"]) for r in live.rows("zones", "")]
    assert told == [(1, 2, False), (0, 0, True)]
