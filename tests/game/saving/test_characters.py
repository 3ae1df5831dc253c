"""What a player takes along: `actor.character`, named timers and speed effects."""

import json

import msgspec
import pytest
from games import heard, join, revived
from wires import Stage

from truestep import InputError
from truestep.game import Game, Joined, Kind, Left, Ticked, character_json, host_game
from truestep.protocol import messages as m
from truestep.sim import Rules, World


def rules(game):
    @game.task
    def poison(player):
        player.character["bites"] = player.character.get("bites", 0) + 1


class Realm(Stage):
    """Two zones, each with a game."""

    def __init__(self, ground, setup=rules, characters=None, rules=None):
        super().__init__(ground, rules)
        self.server.characters = characters or self.server.characters
        self.server.add_zone("cave", ground, rules)
        self.town, self.cave = (
            host_game(self.server, zone, setup) for zone in self.server.zones.values()
        )

    @property
    def ada(self):
        (player,) = self.town.players + self.cave.players
        return player

    def log_out(self, peer):
        peer.send(m.Leave())
        while self.server.players:
            self.tick()

    def stored(self, name="ada"):
        found = []
        self.server.characters.load(name, found.append)
        return found[0]


def poison(player, ticks=10, period=True):
    game = player.game
    start = game.every if period else game.after
    return start(ticks, game._tasks["poison"], player, owner=player, name="poison")


def test_a_character_goes_through_a_logout_a_second_login_and_a_warp(ground):
    realm = Realm(ground)
    events = []
    for game in (realm.town, realm.cave):
        for kind in (Joined, Left):
            game.on(kind)(
                lambda e: events.append((type(e), e.reason, e.actor.character.get("gold")))
            )
    peer = realm.join("ada")
    realm.ada.character["gold"], realm.ada.data["scratch"] = 5, 1
    realm.log_out(peer)
    realm.join("ada")
    assert realm.ada.data == {}
    realm.join("ada")
    realm.ada.character["gold"] += 1
    realm.ada.warp("cave")
    realm.tick(4)
    realm.ada.remove()
    realm.tick()
    realm.join("ada")
    realm.server.close()
    assert events == [
        (Joined, "new", None),
        (Left, "logout", 5),
        (Joined, "login", 5),
        (Joined, "login", 5),
        (Left, "warp", 6),
        (Joined, "warp", 6),
        (Left, "kicked", 6),
        (Joined, "login", 6),
        (Left, "shutdown", 6),
    ]


def test_the_events_are_made_and_matched_as_they_were_before_they_had_reasons(game):
    events = heard(game, Joined, Left)
    ann = join(game, 1000, 1000)
    ann.remove()
    game.step()
    assert events == [Joined(ann), Left(ann)]
    match events:
        case [Joined(first, resumed), Left(second)]:
            assert (first, resumed, second) == (ann, False, ann)
        case _:
            pytest.fail("no match")


def test_what_a_handler_of_left_writes_is_saved(ground):
    realm = Realm(ground)
    realm.town.on(Left)(lambda event: event.actor.character.update(why=event.reason))
    realm.log_out(realm.join("ada"))
    assert character_json(realm.stored().game)["character"] == {"why": "logout"}


def test_handles_in_a_character_come_back_as_the_player_or_as_gone(ground):
    realm = Realm(ground)
    peer, wolf = realm.join("ada"), realm.town.spawn(2000, 2000, name="Wolf")
    ada, task = realm.ada, realm.town._tasks["poison"]
    ada.character.update(me=ada, foes={wolf: 1}, foe=wolf, named=poison(ada, 50))
    ada.character["plain"] = realm.town.after(50, task, ada, owner=ada)
    realm.log_out(peer)
    realm.join("ada")
    kept = realm.ada.character
    assert kept["me"] is realm.ada and kept["foes"] == {kept["foe"]: 1}
    assert (kept["foe"].name, kept["foe"].exists, wolf.exists) == ("Wolf", False, True)
    assert kept["plain"].ticks_left is None
    assert kept["named"] == realm.town.timer(realm.ada, "poison") and kept["named"].ticks_left
    assert revived(realm.town, rules).players[0].character["foe"].name == "Wolf"


def test_a_stored_character_can_be_read_as_json(ground):
    realm = Realm(ground)
    peer = realm.join("ada")
    odd = {(1, 2): {3}, "big": 2**80, "raw": b"\xff", "nan": float("nan"), "me": realm.ada}
    realm.ada.character.update(odd)
    realm.ada.set_speed(50, name="curse")
    realm.log_out(peer)
    shown = json.loads(json.dumps(character_json(realm.stored().game), allow_nan=False))
    assert shown["character"]["[1, 2]"] == [3] and len(shown["character"]) == len(odd)
    assert shown["speed"]["effects"] == {"curse": {"percent": 50, "ticks_left": None}}
    assert character_json(b"") is None
    with pytest.raises(InputError, match="damaged"):
        character_json(realm.stored().game[:-1])


def second_version(game):
    rules(game)
    game.version = 2

    @game.upgrade_character(2)
    def count_in_silver(saved):
        saved["character"]["silver"] = 10 * saved["character"].pop("gold")


def test_a_character_is_upgraded_once_whether_it_was_away_or_in_the_world(ground):
    old = Realm(ground)
    peer = old.join("ada")
    old.ada.character["gold"] = 5
    resident = revived(revived(old.town, second_version), second_version).players[0]
    old.log_out(peer)
    new = Realm(ground, second_version, old.server.characters)
    new.log_out(new.join("ada"))
    new.join("ada")
    assert new.ada.character == resident.character == {"silver": 50}


@pytest.mark.parametrize(
    ("writer", "reader", "damage", "cause"),
    [
        (second_version, rules, b"", "by its version 2"),
        (rules, second_version, b"", "upgrade to version 2 failed"),
        (rules, None, b"", "needs the task 'poison'"),
        (rules, rules, b"\x95\x01", "damaged"),
    ],
)
def test_a_character_that_the_game_cannot_take_is_turned_away_and_kept(
    ground, caplog, writer, reader, damage, cause
):
    old = Realm(ground, writer)
    peer = old.join("ada")
    old.ada.character["gems"] = 5
    poison(old.ada, 99)
    old.log_out(peer)
    part = damage or old.stored().game
    old.server.characters.save(msgspec.structs.replace(old.stored(), game=part))
    new = Realm(ground, reader, old.server.characters)
    events = heard(new.town, Joined, Left)
    peer = new.join("ada")
    new.tick(2)
    assert "cannot load" in peer.last(m.Bye).detail and not events and not new.server.players
    assert new.stored().game == part and not len(new.world.ids())
    assert cause in caplog.text + "".join(str(vars(record)) for record in caplog.records)


def test_a_server_with_no_game_keeps_the_games_part(ground):
    realm = Realm(ground)
    peer = realm.join("ada")
    realm.ada.character["gold"] = 5
    realm.log_out(peer)
    part, bare = realm.stored().game, Stage(ground)
    bare.server.characters = realm.server.characters
    bare.join("ada")
    bare.server.close()
    assert realm.stored().game == part


def test_with_no_server_a_player_of_the_same_name_gets_the_character(ground):
    game = Game(World(ground), rules)
    ann = join(game, 1000, 1000)
    ann.character["gold"] = 5
    ann.set_speed(50, 20)
    poison(ann)
    ann.remove()
    game.run(100)
    game = revived(game, rules)
    events = heard(game, Joined)
    ann = join(game, 1000, 1000)
    assert (ann.character, ann.view().speed_percent) == ({"gold": 5}, 50)
    assert events[0].reason == "login" and join(game, 1000, 1000).character == {}
    game.run(20)
    assert ann.character["bites"] == 2 and ann.view().speed_percent == 100


def test_with_no_server_a_character_that_cannot_be_upgraded_is_kept(ground):
    game = Game(World(ground), rules)
    ann = join(game, 1000, 1000)
    ann.character["gems"] = 5
    ann.remove()
    game.step()
    game = revived(game, second_version)
    with pytest.raises(InputError, match="upgrade to version 2 failed"):
        join(game, 1000, 1000)
    game.step()
    game.upgrade_character(2)(lambda saved: None)
    assert not game.players and join(game, 1000, 1000).character == {"gems": 5}


def speeds(actor, ticks):
    return [actor.game.step() and actor.view().speed_percent for _ in range(ticks)]


def test_effects_multiply_the_base_speed_and_replace_their_own_name(game):
    wolf = game.spawn(1000, 1000)
    wolf.set_speed(200)
    wolf.set_speed(10, 9, name="slow")
    wolf.set_speed(50, 2, name="slow")
    wolf.set_speed(150, 3)
    assert wolf.speed_effects == {"slow": (50, 2), "": (150, 3)}
    assert speeds(wolf, 4) == [150, 150, 300, 200]
    wolf.set_speed(900, name="mount")
    assert speeds(wolf, 1) == [1000]
    game.commands.set_speed(wolf.id, 10)  # as an admin would
    assert speeds(wolf, 20)[-1] == 90
    wolf.clear_speed("mount")
    assert speeds(wolf, 1) == [10] and not game._speeds.speeds


def test_an_effect_lasts_as_long_when_the_game_is_restored_at_every_tick(game):
    game.spawn(1000, 1000).set_speed(50, 3)
    seen = []
    for _ in range(5):
        game = revived(game)
        game.step()
        seen.append(game.actors()[0].view().speed_percent)
    assert seen == [50, 50, 50, 100, 100]


@pytest.mark.parametrize("order", [(-1, 5), (1001, 5), (50, 0), (50, 1.5)])
def test_a_bad_effect_is_refused(game, order):
    with pytest.raises(InputError):
        game.spawn(1000, 1000).set_speed(*order)


@pytest.mark.parametrize("way", ["logout", "warp", "kick"])
@pytest.mark.parametrize("stay_ticks", range(7, 13))
def test_leaving_neither_sheds_an_effect_nor_prolongs_it(ground, way, stay_ticks):
    realm, seen = Realm(ground), []
    peer = realm.join("ada")
    for game in (realm.town, realm.cave):
        game.on(Ticked)(lambda _, g=game: seen.extend(p.view().speed_percent for p in g.players))
    realm.ada.set_speed(120)
    realm.ada.set_speed(50, 10)
    realm.tick(stay_ticks)
    if way == "warp":
        realm.ada.warp("cave")
    else:
        realm.ada.remove() if way == "kick" else peer.send(m.Leave())
        realm.tick(50)
        realm.join("ada")
    realm.tick(20)
    assert seen == [60] * 10 + [120] * (len(seen) - 10) and seen[-1] == 120


def test_a_named_timer_waits_while_its_player_is_away_and_never_piles_up(ground):
    realm = Realm(ground)
    left = []
    for kind in (Left, Joined):
        realm.town.on(kind)(lambda e: left.append(realm.town.timer(e.actor, "poison")))
        realm.town.on(kind)(lambda e: left.append(left[-1] and left.pop().ticks_left))
    peer = realm.join("ada")
    poison(realm.ada)
    poison(realm.ada)
    realm.tick(13)
    realm.log_out(peer)
    realm.tick(100)
    realm.join("ada")
    assert left[-1] == left[-2] == 5 and realm.ada.character == {"bites": 1}
    realm.tick(15)
    assert realm.ada.character == {"bites": 3}


def test_a_timer_with_no_name_ends_with_its_owner_as_it_always_did(ground):
    realm = Realm(ground)
    game = realm.town
    game.on(Joined)(lambda e: game.every(10, game._tasks["poison"], e.actor, owner=e.actor))
    for _ in range(3):
        realm.log_out(realm.join("ada"))
    realm.join("ada")
    realm.tick(10)
    assert realm.ada.character == {"bites": 1}


def test_times_keep_their_length_at_another_tick_rate(ground):
    old = Realm(ground)
    peer = old.join("ada")
    old.ada.set_speed(50, 101)
    poison(old.ada, 25)
    old.log_out(peer)
    saved = character_json(old.stored().game)
    new = Realm(ground, rules, old.server.characters, Rules(tick_hz=50))
    new.join("ada")
    assert (
        new.ada.speed_effects[""].ticks_left == 2 * saved["speed"]["effects"][""]["ticks_left"] - 1
    )
    assert new.town.timer(new.ada, "poison").ticks_left == 2 * saved["timers"][0]["ticks_left"]


def test_after_a_crash_a_player_leaves_once_as_the_restored_game_has_it(ground):
    realm = Realm(ground)
    realm.join("ada")
    realm.ada.character["gold"] = 5
    realm.ada.set_speed(50, 100)
    realm.tick()
    parts = {name: part() for name, part in realm.zone.saved_parts.items()}
    world = World(ground)
    world.restore(realm.world.snapshot())
    after = Stage(ground)
    zone = after.server.add_zone("restored", world)
    game = host_game(after.server, zone, rules, parts["game"])
    after.server.adopt_players(zone, parts["players"])
    events = heard(game, Joined, Left)
    after.tick(10)
    assert [(type(event), event.reason) for event in events] == [(Left, "recovery")]
    after.join("ada")
    assert (game.players[0].character, game.players[0].view().speed_percent) == ({"gold": 5}, 50)


def test_the_first_order_to_an_actor_that_has_gone_is_logged_with_its_line(game, caplog):
    wolf = game.spawn(1000, 1000, kind=Kind.NPC, name="Wolf")
    wolf.remove()
    game.step()
    assert not caplog.text
    wolf.set_speed(100)
    wolf.stop()
    (record,) = caplog.records
    assert f"{__file__}, line" in record.message and "'Wolf', gone" in record.message
