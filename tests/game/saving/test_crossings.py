"""Characters where logins, warps, full zones and crashes fall in the same few ticks."""

import contextlib
import random

import pytest
from wires import Stage

from truestep import InputError
from truestep.game import Joined, Left, Message, Ticked, character_json, host_game
from truestep.protocol import messages as m
from truestep.replay import Recorder, recover
from truestep.sim import World
from truestep.sim.ids import REST_TICKS

ZONES = ("main", "cave")
CURSE_TICKS = 10_000


def rules(game):
    """Each departure pays the zone a coin, and each tick in the world is counted."""

    @game.on(Joined)
    def begin(event):
        if event.reason == "new":
            event.actor.character.update(gold=100, ticks=0)
            event.actor.set_speed(50, CURSE_TICKS)

    @game.on(Left)
    def toll(event):
        event.actor.character["gold"] -= 1
        game.data["gold"] = game.data.get("gold", 0) + 1

    @game.on(Ticked)
    def count(_):
        for player in game.players:
            assert player.speed_effects[""].ticks_left == CURSE_TICKS - player.character["ticks"]
            player.character["ticks"] += 1

    @game.on(Message)
    def obey(event):
        with contextlib.suppress(InputError):
            event.actor.warp(event.data) if event.topic == "warp" else event.actor.remove()


def realm(ground, crashed=None, players_max=3):
    """Two zones with the game; given a stage, as they would come back from a crash of it."""
    worlds = {name: World(ground) for name in ZONES}
    parts = {name: {} for name in ZONES}
    for name, zone in crashed.server.zones.items() if crashed else ():
        worlds[name].restore(zone.world.snapshot())
        parts[name] = {key: save() for key, save in zone.saved_parts.items()}
    stage = Stage(worlds["main"], players_max=players_max)
    stage.server.add_zone("cave", worlds["cave"])
    stage.games = []
    if crashed:
        stage.server.characters = crashed.server.characters
    for name, zone in stage.server.zones.items():
        stage.server.adopt_players(zone, parts[name].get("players"))
        stage.games.append(host_game(stage.server, zone, rules, parts[name].get("game")))
    return stage


def closing_gold(stage, names):
    stage.server.close()
    assert [game.errors for game in stage.games] == [0, 0]
    stored = []
    for name in names:
        stage.server.characters.load(name, stored.append)
    purses = [character_json(each.game)["character"]["gold"] for each in stored]
    return sum(purses) + sum(game.data.get("gold", 0) for game in stage.games)


@pytest.mark.parametrize("seed", range(4))
def test_gold_and_effects_are_exact_through_any_order_of_crossings(ground, seed):
    dice, stage, peers, names = random.Random(seed), realm(ground), {}, "abcd"
    for _ in range(200):
        name, roll = dice.choice(names), dice.random()
        if roll < 0.25 or name not in peers or peers[name].closed:
            peers[name] = stage.join(name, tick=False)
        elif roll < 0.7:
            peers[name].send(m.GameMessage("warp", dice.choice(ZONES)))
        elif roll < 0.9:
            peers[name].send(dice.choice([m.Leave(), m.GameMessage("remove")]))
        else:
            stage, peers = realm(ground, stage), {}
        stage.tick(dice.choice([0, 0, 1, 2]))
    assert closing_gold(stage, names) == 100 * len(names)


def test_one_who_warps_within_a_restored_zone_does_not_get_the_id_of_another_leaver(ground):
    stage = realm(ground)
    stage.join("bo"), stage.join("ada")
    stage = realm(ground, stage)
    bo, ada = stage.join("bo", tick=False), stage.join("ada")
    for peer, zone in ((bo, "main"), (ada, "cave")):
        peer.send(m.GameMessage("warp", zone))
    stage.tick(5)
    assert [player.name for player in stage.zone.players.values()] == ["bo"]
    assert bo.actor > 2 and closing_gold(stage, ["ada", "bo"]) == 200


def test_an_id_that_a_restored_world_frees_rests_before_it_is_reused(ground):
    stage = realm(ground)
    old = stage.join("ada").actor
    stage = realm(ground, stage)
    stage.tick()
    assert old not in stage.world and stage.world.new_id() != old
    stage.tick(REST_TICKS)
    assert stage.world.new_id() == old


def test_the_last_seat_of_a_zone_is_kept_for_the_player_on_its_way_there(ground):
    stage = realm(ground, players_max=2)
    server = stage.server
    stage.join("first")
    server.warp(server.players["first"], "cave")
    stage.tick(3)
    ada, bo = stage.join("ada"), stage.join("bo")
    server.warp(server.players["ada"], "cave")
    with pytest.raises(InputError, match="no room"):
        server.warp(server.players["bo"], "cave")
    stage.tick(3)
    assert ada.last(m.Joined).zone == "cave" and not (ada.closed or bo.closed)


def test_a_program_with_no_node_brings_its_players_back_as_the_manual_says(ground, tmp_path):
    stage = Stage(ground)
    host_game(stage.server, stage.zone, rules)
    stage.join("ada")
    with Recorder(tmp_path, stage.world, ground, zone="main", parts=stage.zone.saved_parts) as out:
        out.record(stage.zone.tick(stage.now_ms + 40))
    found = recover(tmp_path, "main", ground)
    stage = Stage(found.world)
    stage.server.adopt_players(stage.zone, found.parts.get("players"))
    game = host_game(stage.server, stage.zone, rules, found.game_state)
    stage.tick()
    assert not game.players and game.data == {"gold": 1}
    stage.join("ada")
    assert game.players[0].character == {"gold": 99, "ticks": 3} and game.errors == 0
