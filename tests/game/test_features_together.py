"""Where the game's features meet: warps, crashes, instances, reloading and slow work."""

import asyncio
import math

import pytest

from truestep import InputError
from truestep.game import Attacked, Closing, Joined, Left, Message, Restored, reload_games


@pytest.fixture
def start(playtest):
    flags = {"instances.name": "crypt", "instances.monsters": False, "instances.empty_s": 1}
    return lambda setup: playtest(setup, zones=["town", "field"], flags=flags)


def enter_crypt(play, *players):
    crypt = play.game().open_instance("crypt", [player.name for player in players])
    for player in players:
        player.warp(crypt)
    return crypt


@pytest.mark.parametrize("orders", ["warp remove", "remove warp", "warp tick remove", "warp"])
def test_a_player_who_is_removed_during_a_warp_is_disconnected(start, orders):
    reasons = []
    play = start(lambda game: game.on(Left)(lambda event: reasons.append(event.reason)))
    ann = play.join("Ann")
    actor = ann.actor
    steps = {
        "warp": lambda: actor.warp("field"),
        "tick": lambda: play.run(ticks=1),
        "remove": actor.remove,
    }
    for order in orders.split():
        steps[order]()
    play.run(ticks=6)
    if "remove" in orders:
        assert (reasons, ann.connected, ann.session.bye.reason) == (["kicked"], False, "removed")
        ann.reconnect()
    else:
        assert reasons == ["warp"]
    assert ann.zone == "field"


def test_properties_and_hiding_come_back_in_an_instance_after_a_crash(start):
    play = start(lambda game: game.on(Message)(lambda event: event.actor.broadcast(event.topic)))
    ann, bo = play.join("Ann"), play.join("Bo")
    ann.actor.props["hp"], ann.actor.own_props["gold"] = 7, 9
    crypt = enter_crypt(play, ann, bo)
    play.game(crypt).props["goal"] = "survive"
    play.game(crypt).spawn(*ann.position, name="Lich").props["hp"] = 500
    bo.actor.hidden = True
    play.run(0.5)
    play.crash()
    ann.reconnect()
    bo.reconnect()
    assert (ann.zone, ann.zone_props) == (crypt, {"goal": "survive"})
    assert (ann.props, bo.seen(ann).props) == ({"hp": 7, "gold": 9}, {"hp": 7})
    assert {seen.name: seen.props for seen in ann.others} == {"Lich": {"hp": 500}}
    ann.send("wave")
    bo.send("whisper")
    assert (bo.heard("wave"), ann.heard("whisper")) == ([None], [])


def paying(wage, log):
    def setup(game):
        @game.task
        def pay(_outcome, player):
            player.send("paid", wage)

        @game.on(Message, "earn")
        def earn(event):
            game.hand_off(asyncio.sleep(1), pay, event.actor, owner=event.actor)

        async def write(line):
            await asyncio.sleep(1)
            log.append(line)

        game.on(Restored)(lambda event: log.append(f"reloaded {game.zone[:5]}"))
        if game.instance:
            game.on(Joined)(lambda event: event.actor.send("wage", wage))
            game.on(Closing)(lambda event: game.hand_off(write(f"closed at {wage}")))

    return setup


def test_an_instance_takes_new_code_and_its_slow_work_outlives_it(start):
    log = []
    play = start(paying(1, log))
    ann = play.join("Ann")
    crypt = enter_crypt(play, ann)
    ann.send("earn")
    with pytest.raises(InputError, match=f"the zone {crypt}: .*pay"):
        reload_games(map(play.game, play.zones), lambda game: None)
    reload_games(map(play.game, play.zones), paying(2, log))
    assert ann.wait_for("paid") == 2
    ann.reconnect()
    assert ann.heard("wage") == [1, 2]
    play.game().close_instance(crypt)
    play.until(lambda: crypt not in play.zones)
    assert ann.zone == "town" and log == ["reloaded town", "reloaded field", "reloaded crypt"]
    play.until(lambda: log[-1] == "closed at 2")


def test_a_platformer_walks_to_its_target_and_hits_it(start):
    def setup(game):
        @game.on(Attacked)
        def swing(event):
            event.actor.send("hit", [each.name for each in game.aim(event.actor).cone(250, 60)])

    play = start(setup)
    ann = play.join("Ann", platformer=True, lag_ms=100)
    x, y = ann.position
    play.game().spawn(x - 1_000, y, name="Wolf")
    ann.walk_to((x - 850, y))
    assert math.dist(ann.actor.position, (x - 850, y)) < 50 and not ann.corrections
    ann.attack("Wolf")
    assert ann.wait_for("hit") == ["Wolf"]
    ann.walk_to((x, y), wait=False)
    ann.warp("field")
    arrival = ann.position
    play.run(1)
    assert ann.position == arrival


def test_a_renamed_player_is_still_itself(start):
    play = start(lambda game: None)
    ann, bo = play.join("Ann"), play.join("Bo")
    ann.actor.rename("Sir Ann")
    bo.catch_up()
    assert (bo.seen(ann).name, ann.actor.login_name) == ("Sir Ann", "Ann")
    crypt = play.game().open_instance("crypt", [ann.actor])
    assert [each.members for each in play.game().instances_of(ann.actor)] == [{"Ann"}]
    ann.warp(crypt)
    assert (ann.zone, ann.actor.name) == (crypt, "Ann")
