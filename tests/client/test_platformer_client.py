"""The library's platformer against a server: in memory, and over a socket."""

import asyncio
import math

import pytest
from bodies import seat_on
from grids import open_map
from seats import Seat
from wires import Stage

from truestep import InputError
from truestep.client import Key, Platformer, connect
from truestep.protocol import ProtocolError, Record, encode, messages
from truestep.server import Server, Settings, serve
from truestep.server.server import anonymous_door
from truestep.sim import Fought, Func, Gate, Kind, Model, Platform, PlatformerRules, Rules, Spawn


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"), 3, 1)


def assert_agreed(seat):
    """Once it has come to rest, both sides hold one position, and nothing was refused."""
    seat.player.stop()
    seat.run(4000)
    view = seat.stage.server.zones[seat.session.joined.zone].world.actor(seat.actor)
    assert (view.x, view.y) == seat.player.position
    assert view.z == pytest.approx(seat.player.feet[2], abs=1)
    assert seat.session.corrections == view.track.violations == 0


@pytest.mark.parametrize(
    ("setting", "ask", "model"),
    [
        ("classic", True, Model.CLASSIC),
        ("choice", True, Model.PLATFORMER),
        ("choice", False, Model.CLASSIC),
        ("platformer", False, Model.PLATFORMER),
    ],
)
def test_the_server_decides_the_model(flat, setting, ask, model):
    stage = Stage(flat, player_model=setting)
    stage.server.identify = anonymous_door
    assert seat_on(stage, place=None, ask=ask).player.model == model
    walker = Seat(stage, "bob")
    assert stage.world.actor(walker.actor).body is None


def test_an_unknown_model_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="classic, platformer, choice"):
        Settings(player_model="flying")


@pytest.mark.parametrize("now_ms", [0, 2**32 - 2_000, 5 * 2**32])
def test_a_run_across_chunks_needs_no_rewind(flat, now_ms):
    seat = seat_on(Stage(flat, now_ms=now_ms), place=(18_000, 5000))
    seat.player.steer(3, 0)
    for _ in range(8):
        seat.player.jump()
        seat.run(1500)
    assert_agreed(seat)
    assert seat.player.position[0] > 27_000 and seat.player.rewinds == 1


def test_the_client_predicts_with_the_servers_constants(flat):
    seat = seat_on(Stage(flat, Rules(platformer=PlatformerRules(speed_cm_s=300))))
    seat.player.steer(0, 1)
    seat.run(2000)
    assert seat.player.body.speed_cm_s == 300
    assert_agreed(seat)


def test_a_standing_player_sends_no_inputs(flat):
    seat = seat_on(Stage(flat))
    seat.run(3000)
    assert not [message for message in seat.sent if isinstance(message, messages.Input)]


def test_a_teleport_into_terrain_not_yet_held_waits_for_it(flat):
    seat = seat_on(stage := Stage(flat))
    seat.player.steer(1, 0)
    seat.run(400)
    stage.commands.place(seat.actor, 51_100, 9000, 600)
    seat.run(3000)
    assert_agreed(seat)
    assert seat.player.position[0] > 52_000


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_frozen_client_takes_the_changes_that_it_missed_before_it_moves(flat, reads_first):
    seat = seat_on(stage := Stage(flat))
    seat.player.steer(1, 0)
    seat.player.jump()
    seat.run(200)
    unread = []
    seat.write = unread.append
    stage.commands.teleport(seat.actor, 9000, 9000)
    stage.tick(150)
    del seat.write
    if not reads_first:
        seat.frame()
    seat.write(b"".join(unread))
    seat.run(1000)
    assert_agreed(seat)


def test_a_held_stick_outlasts_sleep_but_not_death(flat):
    seat = seat_on(stage := Stage(flat))
    seat.player.steer(1, 0)
    for gate, resumes in ((Gate.SLEEP, True), (Gate.DEAD, False)):
        stage.commands.apply_gate(seat.actor, gate, 25)
        seat.run(500)
        assert seat.player.gates == {gate} and seat.player.body.speed_cm_s == 0
        seat.run(1000)
        assert (seat.player.body.speed_cm_s > 0) == resumes
    assert_agreed(seat)


def test_platforms_and_doors_are_predicted(flat):
    stage = Stage(flat)
    stage.commands.add_platform(1, Platform(at=(5000, 5000, 200), route=(0, 900, 0)))
    door = Spawn(kind=Kind.DOOR, radius_cm=200)
    stage.commands.spawn(stage.world.new_id(), 7000, 5000, door)
    stage.tick()
    seat = seat_on(stage)
    stage.commands.add_platform(2, Platform(at=(6000, 5000, 30), size=(400, 4000, 30)))
    seat.run(3000)
    x, y, z = seat.player.platforms[1].at
    stage.commands.place(seat.actor, x, y, z + 5)
    seat.run(2000)
    assert seat.player.body.platform == 1
    stage.commands.teleport(seat.actor, 5500, 5000)
    seat.player.steer(1, 0)
    seat.run_until(lambda: seat.player.body.platform == 2)
    seat.run(2000)
    assert_agreed(seat)
    assert seat.player.rewinds == 3 and seat.player.position[0] > 6700


def test_the_server_can_switch_a_player_between_models(flat):
    seat = seat_on(stage := Stage(flat), ask=False)
    seat.player.steer(1, 0)
    seat.player.walker.press(Key.UP)
    for model in (Model.CLASSIC, Model.PLATFORMER, Model.CLASSIC, Model.PLATFORMER):
        stage.commands.set_model(seat.actor, model)
        seat.run(200)
        x, y = seat.player.position
        seat.run(1000)
        moved = seat.player.position[0] > x + 500, seat.player.position[1] > y + 300
        assert moved == (model == Model.PLATFORMER, model == Model.CLASSIC)
    assert_agreed(seat)


def test_a_platformers_speed_does_not_follow_it_into_a_classic_login(flat):
    seat = seat_on(stage := Stage(flat))
    seat.connection.drop("left")
    seat.run(200)
    assert Seat(stage, "ann").player.speed_cm_s == Seat(stage, "bob").player.speed_cm_s < 800


def test_a_classic_client_that_takes_over_a_platformer_can_walk(flat):
    seat_on(stage := Stage(flat))
    walker = Seat(stage, "ann")
    walker.player.click(5600, 5000)
    walker.settle()
    assert walker.on_server == (5600, 5000) and walker.session.corrections == 0


def test_a_warp_keeps_the_model(flat):
    seat = seat_on(stage := Stage(flat))
    stage.server.add_zone("other", flat)
    seat.player.steer(1, 0)
    seat.run(500)
    stage.server.warp(stage.server.players["ann"], "other", (9000, 9000))
    seat.run(1000)
    seat.player.steer(0, 1)
    seat.run(1000)
    assert seat.player.model == Model.PLATFORMER and seat.player.position[1] > 9500
    assert_agreed(seat)


def test_observers_follow_velocity_and_height_from_few_records(flat):
    seat = seat_on(stage := Stage(flat))
    watcher = Seat(stage, "bob", (5000, 6000))
    seen, worst_cm, top_cm = watcher.session.others[seat.actor], 0, 0
    watcher.events.clear()
    seat.player.steer(1, 0)
    for tick in range(100):
        if tick == 40:
            seat.player.jump()
        seat.run_until(lambda start=stage.world.tick: stage.world.tick > start)
        view = stage.world.actor(seat.actor)
        feet = seen.feet_at(view.body.beat * 40)
        worst_cm = max(worst_cm, math.dist(feet, (view.x, view.y, view.z)))
        top_cm = max(top_cm, feet[2])
    assert worst_cm < 30 and top_cm > 110 and seen.velocity == (800, 0, 0)
    assert 3 < sum(event.record == Record.BODY for event in watcher.events) < 15
    assert_agreed(seat)
    assert (seen.x, seen.y, seen.velocity) == (*seat.player.position, (0, 0, 0))


@pytest.mark.parametrize("frame_ms", [1, 40])
def test_an_attack_is_reported_in_the_next_frame_where_the_body_is(flat, frame_ms):
    seat = seat_on(stage := Stage(flat))
    stage.now_ms += 40
    seat.frame()
    seat.player.act(Func.COMBO, 13)
    stage.now_ms += frame_ms
    seat.frame()
    (fought,) = [event for event in stage.zone.tick(stage.now_ms).events if type(event) is Fought]
    assert (fought.x, fought.y, fought.arg) == (5000, 5000, 13)


@pytest.mark.parametrize(
    "message",
    [
        messages.Platforms([[1, 2, 3]]),
        messages.Platforms([[999] + [0] * 15]),
        messages.Platforms([[1] + [2**40] * 15]),
        messages.Change(9, 3, 0, 0, 0, 0, body=[1, 2]),
    ],
)
def test_nonsense_from_the_server_is_a_protocol_error(flat, message):
    with pytest.raises(ProtocolError, match="malformed"):
        seat_on(Stage(flat)).write(encode(message))


async def test_a_platformer_jumps_over_a_socket(flat):
    server = Server(Settings(player_model="platformer"))
    world = server.add_zone("main", flat).world
    async with (
        serve(server, port=0) as port,
        connect("127.0.0.1", port, "ann", Platformer()) as client,
        asyncio.timeout(60),
    ):
        actor = client.session.joined.actor
        client.player.steer(1, 0)
        while world.actor(actor).z < 50:
            client.player.jump()
            await asyncio.sleep(0.02)
        assert world.actor(actor).track.violations == 0
