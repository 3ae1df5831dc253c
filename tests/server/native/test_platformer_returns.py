"""What a platformer keeps when it leaves and comes back."""

import msgspec
import pytest
from bodies import seat_on
from grids import open_map
from wires import Stage

from truestep.maps import load_map
from truestep.protocol import messages
from truestep.server.storage.characters import Character
from truestep.sim import Model, Platform, PlatformerRules, Rules

SHELF = Platform(at=(5000, 5000, 400))
LIFT = Platform(at=(5000, 5000, 400), route=(3000, -1000, 900), travel_ms=9000)


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"), 1, 1)


def stand_at(stage, x, y, z):
    """As a game does it, to a client that did not ask for the model."""
    seat = seat_on(stage, place=(x, y), ask=False)
    stage.commands.set_model(seat.actor, Model.PLATFORMER)
    stage.commands.place(seat.actor, x, y, z)
    seat.run(600)
    return seat


def leave(seat, away_ms=400):
    """The character goes through its stored form."""
    seat.connection.drop("left")
    seat.stage.seats.remove(seat)
    seat.run(away_ms)
    store = seat.stage.server.characters
    store.load(
        "ann", lambda it: store.save(msgspec.json.decode(msgspec.json.encode(it), type=Character))
    )


def come_back(stage, place=None):
    seat = seat_on(stage, place=place, ask=False)
    seat.run(1500)
    assert seat.session.corrections == 0
    return stage.world.actor(seat.actor)


def on_platform(game_map, platform):
    stage = Stage(game_map)
    stage.commands.add_platform(1, platform)
    seat = stand_at(stage, 5050, 5000, 480)
    assert seat.player.body.platform == 1
    return stage, seat


@pytest.mark.parametrize("platform", [SHELF, LIFT])
@pytest.mark.parametrize("away_ms", [400, 7000])
def test_a_rider_comes_back_on_its_platform(flat, platform, away_ms):
    stage, seat = on_platform(flat, platform)
    leave(seat, away_ms)
    assert come_back(stage).body.platform == 1


def test_a_rider_is_not_carried_by_another_platform_of_the_same_number(flat):
    stage, seat = on_platform(flat, SHELF)
    leave(seat)
    stage.commands.remove_platform(1, 0)
    stage.tick(100)
    stage.commands.add_platform(1, Platform(at=(9000, 9000, 400), route=(3000, 0, 0)), 0)
    stage.tick(10)
    back = come_back(stage)
    assert (back.x, back.y, back.z) == (5050, 5000, 0)


def test_a_player_under_a_bridge_comes_back_under_it():
    demo = load_map()
    stage = Stage(demo, Rules(platformer=PlatformerRules(geometry_only=True)))
    town_x, y = demo.spawn_cm
    east = range(town_x + 5000, demo.terrain.width_cm, 100)
    x = max(east, key=lambda x: demo.height(x, y) - demo.height(x, y, terrain_only=True))
    seat = stand_at(stage, x, y, 0)
    before = stage.world.actor(seat.actor)
    assert before.z < demo.height(x, y) - 176
    leave(seat)
    back = come_back(stage)
    assert (back.x, back.y, back.z) == pytest.approx((before.x, before.y, before.z), abs=1)


def test_a_new_place_starts_a_platformer_afresh(flat):
    stage, seat = on_platform(flat, SHELF)
    leave(seat)
    back = come_back(stage, (5000, 5000))
    assert back.body is None and back.z == 0


def test_a_second_login_does_not_go_back_to_where_the_first_began(flat):
    stage, seat = on_platform(flat, SHELF)
    leave(seat)
    stage.commands.teleport(come_back(stage).id, 9000, 9000)
    stage.tick()
    back = come_back(stage)
    assert (back.x, back.y, back.z) == (9000, 9000, 0)


def hop(stage, beats):
    """Log in, send inputs for as many beats as will be run, and leave at once."""
    peer = stage.join("ann", offers=("acks", "platformer"))
    change = peer.last(messages.Change)
    beat, *feet = change.body[:4]
    ack = change.number
    peer.send(*(messages.Input(beat + 1 + n, 1000, 0, 0, ack, *feet) for n in range(beats)))
    peer.connection.drop("left")
    actor = peer.actor
    while actor in stage.world:
        view = stage.world.actor(actor)
        stage.tick()
    return view


def test_logging_in_again_and_again_does_not_break_a_fall(flat):
    stage = Stage(flat)
    leave(stand_at(stage, 5000, 5000, 3000))
    assert [hop(stage, 3) for _ in range(25)][-1].z == 0


def test_logging_in_again_and_again_does_not_outrun_the_clock(flat):
    stage = Stage(flat, Rules(platformer=PlatformerRules(acceleration=1000)))
    leave(stand_at(stage, 5000, 5000, 0))
    start_ms = stage.now_ms
    run_cm = [hop(stage, 6) for _ in range(20)][-1].x - 5000
    assert 1000 < run_cm <= 0.8 * (stage.now_ms - start_ms)
