import asyncio
import contextlib
import json
import subprocess
import urllib.request

import pytest
from commandline import COMMAND
from nodes import Caller, Served
from recordings import TICKS, Scene, demo_map, refusal_of, rewrite, with_damage
from viewers import column, feed_socket, next_frame, running_node, still_server, viewing

from truestep.protocol import messages
from truestep.replay import Replayer, Span
from truestep.sim import Func, Gate, Kind, Model, Move, Platform, Spawn, Trait
from truestep.viewer import playback
from truestep.viewer.feed import Request
from truestep.viewer.live import LOG_ENTRIES_MAX, SLEEP_MESSAGE, Live, RefusalLog
from truestep.viewer.people import People
from truestep.viewer.playback import Playback
from truestep.viewer.witness import REFUSALS_MAX, TRAIL_TICKS

IDS = Scene().ids


def spawn(zone, **looks):
    actor = zone.world.new_id()
    zone.commands.spawn(actor, *zone.map.spawn_cm, Spawn(**looks))
    return actor


def ticked(server, ticks=1):
    for _ in range(ticks):
        server.tick()


@pytest.fixture
def live():
    server = still_server()
    with contextlib.closing(Live(server).open_feed()) as feed:
        feed.answer(Request())
        yield server, server.zones["main"], feed


@pytest.fixture
def played(scene_file):
    with contextlib.closing(Playback(scene_file, demo_map()).open_feed()) as feed:
        yield feed


async def test_a_zone_has_no_plugin_while_nobody_watches():
    server = still_server()
    zone = server.zones["main"]
    async with viewing(Live(server)) as url:
        assert zone.plugins == []
        async with feed_socket(url) as feed:
            await next_frame(feed)
            assert len(zone.plugins) == 1
        async with asyncio.timeout(30):
            while zone.plugins:
                await asyncio.sleep(0.01)


def test_a_frame_has_every_actor_and_each_name_once(live):
    server, zone, feed = live
    named, asleep = spawn(zone, name="Ærø"), spawn(zone)
    zone.commands.apply_gate(asleep, Gate.SLEEP)
    ticked(server)
    frame = feed.answer(Request())
    assert column(frame, "id") == [named, asleep]
    assert column(frame, "x") == [zone.map.spawn_cm[0]] * 2
    assert column(frame, "gates", "<u2") == [0, 1 << Gate.SLEEP]
    assert frame["actors"]["names"].rstrip(b"\0").decode() == "Ærø"
    assert column(feed.answer(Request()), "named") == []
    zone.commands.rename(asleep, "late")
    ticked(server)
    assert column(feed.answer(Request()), "named") == [asleep]


def test_looking_changes_nothing_in_the_world(live):
    server, zone, feed = live
    player = spawn(zone, kind=Kind.PLAYER, traits=Trait.CLIENT)
    ticked(server, 3)
    before = zone.world.hash()
    assert feed.answer(Request(actor=player))["inspected"]["budget"][1] > 0
    assert (zone.world.hash(), len(zone.commands)) == (before, 0)


def test_a_page_that_stops_asking_gathers_a_bounded_amount(live):
    server, zone, feed = live
    cheats = [spawn(zone, kind=Kind.PLAYER, traits=Trait.CLIENT) for _ in range(REFUSALS_MAX + 9)]
    ticked(server)
    feed.answer(Request(actor=cheats[0]))
    x, y = zone.map.spawn_cm
    for cheat in cheats:
        for far_cm in (0, 9_000):
            zone.commands.packet(cheat, Move(Func.WAIT, 0, x + far_cm, y, zone.world.now_ms))
    ticked(server, TRAIL_TICKS + 20)
    frame = feed.answer(Request(actor=cheats[0]))
    assert (len(frame["refusals"]), len(frame["trail"]["path"])) == (REFUSALS_MAX, TRAIL_TICKS)
    assert [claim[1:] for claim in frame["trail"]["claims"]] == [
        (x, y, "accepted"),
        (x + 9_000, y, "refused"),
    ]
    assert all(column(frame, "blame", "u1"))


def test_a_page_that_opens_later_is_told_of_earlier_refusals():
    server = still_server()
    zone = server.zones["main"]
    zone.add_plugin(RefusalLog(People(zone.world)))
    x, y = zone.map.spawn_cm
    *others, once, often = (
        spawn(zone, kind=Kind.PLAYER, traits=Trait.CLIENT) for _ in range(LOG_ENTRIES_MAX + 5)
    )
    for cheats in ([], [*others, once], *[[often]] * 100):
        now_ms = zone.commands.arrival_ms = zone.world.now_ms + 5_000
        for cheat in cheats:
            for far_cm in (0, 9_000):
                zone.commands.packet(cheat, Move(Func.WAIT, 0, x + far_cm, y, now_ms))
        zone.tick(now_ms)
    assert (count := zone.world.actor(often).track.corrections) > LOG_ENTRIES_MAX
    with contextlib.closing(Live(server).open_feed()) as feed:
        told = [(one["actor"], one["count"]) for one in feed.answer(Request())["refusals"]]
        assert (len(told), told[-2:]) == (LOG_ENTRIES_MAX, [(once, 1), (often, count)])
        assert feed.answer(Request())["refusals"] == []


def test_the_inspector_has_a_platformers_debug_values(live):
    _, zone, feed = live
    hare = spawn(zone)
    zone.commands.set_model(hare, Model.PLATFORMER)
    zone.commands.add_platform(1, Platform(at=(100, 200, 0), size=(300, 400, 30)))
    zone.commands.steer(hare, 1, 0, jump=True)
    for tick in range(1, 6):
        zone.tick(40 * tick)
    frame = feed.answer(Request(actor=hare))
    motion, constants = frame["inspected"]["sections"].values()
    assert (motion["Grounded"], motion["Movement state"]) == ("no", "airborne")
    assert motion["Target yaw"].startswith("90°")
    assert motion["Collision checks"] == f"{zone.world.actor(hare).body.checks} of 25"
    assert (constants["Gravity"], constants["Friction"]) == ("980 cm/s²", "8")
    assert frame["platforms"] == [(100, 200, 300, 400)]


def test_a_page_moves_on_when_its_zone_closes(live):
    server, _, feed = live
    other = server.add_zone("other", demo_map())
    assert feed.answer(Request(zone="other"))["scene"]["zone"] == "other"
    server.remove_zone("other")
    assert feed.answer(Request(zone="other"))["scene"]["zone"] == "main"
    assert other.plugins == []
    server.remove_zone("main")
    assert "idle" in feed.answer(Request())


@pytest.mark.parametrize("demo", [False, True])
async def test_only_the_demo_lets_a_player_put_itself_to_sleep(demo):
    def doze(port):
        with Caller(port) as caller:
            actor = caller.join("dozy") and caller.joined.actor
            for _ in range(2):  # a pong ends a tick, and the second one a later tick
                caller.send(messages.GameMessage(SLEEP_MESSAGE), messages.Ping(0))
                caller.next(messages.Pong)
            return zone.world.actor(actor).gates

    async with running_node(demo=demo) as (node, zone, _):
        assert (Gate.SLEEP in await asyncio.to_thread(doze, node.port)) == demo


def test_seeking_shows_what_a_replay_to_that_tick_does(played, scene_file):
    with Replayer(scene_file, demo_map()) as replayer:
        for tick in (200, 17, 18, TICKS, 0):
            replayer.seek(tick)
            frame, world = played.answer(Request(seek=tick)), replayer.world
            assert (frame["tick"], frame["in_sync"]) == (tick, True)
            assert column(frame, "x") == [world.actor(actor).x for actor in world.ids()]
    assert played.answer(Request(seek=10**9))["tick"] == TICKS


def test_a_seek_brings_the_trail_and_the_refusals_that_led_there(played):
    frame = played.answer(Request(seek=120, actor=IDS["ghost"]))
    assert [tick for tick, *_ in frame["trail"]["path"]] == list(range(1, 121))
    assert [tick for tick, *_, fate in frame["trail"]["claims"] if fate == "refused"] == [120]
    assert {"name": "ghost", "reason": "blocked"}.items() <= frame["refusals"][-1].items()
    marks = frame["scene"]["timeline"]["marks"]
    assert (120, IDS["ghost"], True, "ghost") in marks
    assert IDS["honest"] not in [actor for _, actor, *_ in marks]


def test_a_recordings_chart_shows_where_the_server_stalled(played):
    gaps_ms = [sample["tick_ms"] for sample in played.answer(Request(seek=271))["load"]]
    assert gaps_ms[-3:] == [40, 540, 40]


def test_a_player_is_found_at_its_first_refusal_or_else_where_it_appears(scene_file):
    source = Playback(scene_file, demo_map())
    assert source.find_player("ghost", Span()) == (120, IDS["ghost"])
    assert source.find_player("ghost", Span(30, 60)) == (30, IDS["ghost"])
    assert source.find_player(f"#{IDS['honest']}", Span()) == (1, IDS["honest"])


def test_playing_keeps_to_its_speed_and_a_pause_holds(played, monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(playback.time, "monotonic", lambda: now_s[0])

    def after(passed_s, speed):
        now_s[0] += passed_s
        return played.answer(Request(speed=speed))["tick"]

    ticks = after(0, 4), after(0.25, 4), after(0.25, 4), after(9, 0), after(9, 1), after(600, 1)
    assert ticks == (0, 25, 50, 50, 50, 62)


def test_a_recording_that_does_not_verify_says_so(scene_file, tmp_path):
    def spoil(tick):
        return tick._replace(hash=1) if tick.number == 70 else tick

    source = Playback(rewrite(scene_file, tmp_path / "bad.tsr", tick=spoil), demo_map())
    with contextlib.closing(source.open_feed()) as feed:
        assert [feed.answer(Request(seek=tick))["in_sync"] for tick in (69, 70)] == [True, False]


def test_serve_prints_the_viewers_address():
    with Served("--viewer-port", 0, "--no-monsters") as served:
        url = served.process.stdout.readline().split()[-1]
        with urllib.request.urlopen(url) as response:
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        assert served.stop() == 0


def test_replay_view_opens_on_a_player_tells_of_damage_and_stops_on_a_signal(scene_file, tmp_path):
    path = with_damage(scene_file, tmp_path / "a.tsr", 70)
    command = [*COMMAND, "replay", "view", str(path), "--player", "late", "--from", "100", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.endswith(f"/#tick=140&actor={IDS['late']}")
            with urllib.request.urlopen(url) as response:
                assert b"<canvas" in response.read()
        finally:
            process.terminate()
        out, errors = process.communicate()
    assert (process.returncode, out, "is corrupt at byte" in errors) == (0, "", True)


@pytest.mark.parametrize("options", [("nobody",), ("late", "--to", 100)])
def test_replay_view_names_a_player_that_is_not_there(scene_file, options):
    assert f"no player is named {options[0]!r}" in refusal_of(
        "view", scene_file, "--player", *options
    )
