"""The platformer model through the game API, and the example course."""

import math

import pytest
from bodies import seat_on
from games import EXAMPLES, heard, revived
from wires import Stage

from truestep import InputError
from truestep.game import Game, Kind, Model, Platform, StateChanged, host_game, load_setup
from truestep.maps import load_map
from truestep.protocol import messages
from truestep.sim import World


@pytest.fixture(scope="module")
def demo():
    return load_map()


def test_an_actor_spawns_as_a_platformer_and_its_flight_is_heard(demo):
    game = Game(World(demo))
    events = heard(game, StateChanged)
    hare = game.spawn(*demo.spawn_cm, kind=Kind.MONSTER, model=Model.PLATFORMER)
    game.step()
    hare.steer(1, 0, jump=True)
    game.run(30)
    assert [event.state for event in events][-3:] == ["air.up", "air.down", "ground.run"]
    assert hare.model == Model.PLATFORMER and hare.body.velocity == (800, 0, 0)
    hare.set_model(Model.CLASSIC)
    game.step()
    assert hare.model == Model.CLASSIC and hare.body is None


def test_platforms_get_free_numbers_and_survive_a_crash(demo):
    game, (x, y) = Game(World(demo)), demo.spawn_cm
    lift = Platform(at=(x, y, demo.height(x, y) + 300), route=(0, 0, 500))
    assert [game.platforms.add(lift), game.platforms.add(Platform(at=(0, 0, 0)))] == [1, 2]
    game.spawn(x, y, model=Model.PLATFORMER).place(x, y, lift.at[2] + 30)
    game = revived(game)
    assert game.platforms.add(lift) == 3
    game.platforms.remove(3)
    game.run(30)
    game = revived(game)
    game.run(5)
    (rider,) = game.actors()
    assert rider.body.platform == 1 and rider.z == game.platforms.now()[1].at[2] > lift.at[2]
    assert list(game.platforms.now()) == [1, 2]
    with pytest.raises(InputError, match="at most 255 platforms"):
        for _ in range(254):
            game.platforms.add(lift)


def hop_to(seat, number):
    """Wait for a platform to be within a jump, and land in its middle."""
    player = seat.player

    def steer():
        player.steer_toward(*player.platforms[number].at[:2])
        return player.body.platform == number

    def gap_cm():
        return math.dist(player.platforms[number].at[:2], player.feet[:2])

    player.stop()
    seat.run_until(lambda: gap_cm() > 900 or number != 3)  # the ferry: catch it as it arrives
    seat.run_until(lambda: gap_cm() < 620)
    player.jump()
    seat.run_until(steer, 4_000)
    seat.run_until(lambda: steer() and gap_cm() < 30 and player.body.speed_cm_s < 200, 4_000)


def test_the_course_is_finished_by_a_real_client_and_a_fall_is_noticed(demo):
    stage = Stage(demo)
    game = host_game(stage.server, stage.zone, load_setup(EXAMPLES / "course.py"))
    seat = seat_on(stage, place=None, ask=False)
    player = seat.player
    seat.run(200)
    for number in (1, 2, 3, 4):
        hop_to(seat, number)
    player.jump()
    seat.run_until(lambda: player.steer_toward(*player.platforms[5].at[:2]) or player.rewinds > 1)
    seat.run_until(lambda: player.steer(0, 0) or player.feet[2] > player.platforms[6].at[2])
    hop_to(seat, 6)
    seat.run(200)
    (finish,) = [event for event in seat.events if isinstance(event, messages.GameMessage)]
    assert finish.name == "finish" and 4 < finish.value["s"] == game.data["best_s"] < 30

    game.players[0].teleport(*demo.spawn_cm)
    seat.run(200)
    hop_to(seat, 1)
    player.steer(0, 1)
    seat.run(1500)
    assert messages.GameMessage("notice", "You fell. Try again.") in seat.events
    assert game.errors == seat.session.corrections == 0


def test_a_platformer_monster_follows_and_keeps_its_way_through_a_jump(demo):
    game, (x, y) = Game(World(demo)), demo.spawn_cm
    player = game.spawn(x + 2500, y, kind=Kind.PLAYER)
    hound = game.spawn(x, y, kind=Kind.MONSTER, model=Model.PLATFORMER)
    hound.follow(player)
    while hound.state != "ground.run" and game.tick < 200:
        game.step()
    hound.steer(0, 0, jump=True)
    game.run(5)
    assert hound.state == "air.up" and hound.view().goal is not None
    game.run(200)
    assert hound.distance_to(player) < 500
