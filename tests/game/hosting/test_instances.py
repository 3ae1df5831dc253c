"""Instances, messages between zones and `Joining`, on a virtual clock."""

import re

import dungeons
import pytest
from classic_stage import ClassicStage
from games import EXAMPLES
from wires import Peer

from truestep.errors import InputError
from truestep.game import Closing, Game, Joining, ZoneMessage, host_game
from truestep.protocol import messages as m
from truestep.server.interzone import post
from truestep.server.interzone.instances import Template
from truestep.sim import World

EMPTY_TICKS = 50
DOOR = 3_000, 3_000


class Realm(ClassicStage):
    """The zones `main` and `field`, and the template `crypt`."""

    def __init__(self, ground, **settings):
        super().__init__(ground, **settings)
        self.server.instances.offer({"crypt": Template(empty_s=2)}, self.add)
        self.town = host_game(self.server, self.zone, dungeons.setup)
        self.games = {"main": self.town}
        self.add("field")

    def add(self, name):
        zone = self.server.add_zone(name, self.map)
        self.games[name] = host_game(self.server, zone, dungeons.setup)

    def ask(self, name, zone="", place=None):
        peer = Peer(self)
        peer.send(m.Hello(1), m.Join(name, zone, place))
        self.tick()
        return peer

    def where(self, name="ada"):
        player = self.server.players[name]
        return player.zone.name, self.games[player.zone.name].actor(player.actor).position

    def descend(self, name="ada", **options):
        """A player goes into a new instance from the door."""
        peer = self.ask(name, place=DOOR)
        crypt = self.town.open_instance("crypt", self.town.players, **options)
        self.town.players[0].warp(crypt)
        self.tick(4)
        return peer, crypt

    def hang_up(self, peer):
        peer.connection.drop("closed")
        self.tick(3)

    def heard(self, zone):
        return [row for row in self.games[zone].data["heard"] if row[0] != "joined"]


@pytest.fixture
def realm(ground):
    return Realm(ground)


def test_each_instance_is_fresh_and_knows_what_it_is(realm):
    peer, first = realm.descend(data={"level": 3})
    second = realm.town.open_instance("crypt", ["bo"])
    inside = realm.games[first].instance
    assert peer.last(m.Joined).zone == inside.name == first != second
    assert (inside.template, inside.members, inside.opened_by) == ("crypt", {"ada"}, "main")
    assert (inside.data, realm.town.instance) == ({"level": 3}, None)
    assert realm.town.instances_of("ada") == [inside] == [realm.town.find_instance(first)]
    assert realm.games[first].random.random() != realm.games[second].random.random()


def test_a_stranger_gets_in_by_no_route(realm):
    _, crypt = realm.descend()
    for place in (None, DOOR):
        assert realm.ask("bo", crypt, place).last(m.Bye).detail.startswith("there is no zone")
    bo = realm.ask("bo")
    with pytest.raises(InputError, match="bo is no member"):
        realm.town.players[0].warp(crypt)
    realm.hang_up(bo)
    assert realm.ask("bo", crypt, DOOR).last(m.Bye).reason == "refused"
    store = realm.server.characters
    store.load("bo", lambda saved: store.save(saved.moved(crypt, DOOR)))
    assert realm.ask("bo").last(m.Joined).zone == "main"
    assert len(realm.games[crypt].players) == 1


def test_a_new_member_may_name_its_instance(realm):
    crypt = realm.town.open_instance("crypt", ["ada"])
    assert realm.ask("ada", crypt).last(m.Joined).zone == crypt


def test_a_member_returns_to_it_until_it_has_been_empty_for_its_time(realm):
    peer, crypt = realm.descend()
    realm.tick(2 * EMPTY_TICKS)
    realm.hang_up(peer)
    realm.tick(EMPTY_TICKS - 5)
    peer = realm.ask("ada")
    assert realm.where()[0] == crypt
    realm.hang_up(peer)
    realm.tick(EMPTY_TICKS + 5)
    assert list(realm.server.zones) == ["main", "field"]
    assert realm.heard("main") == [["closing", crypt, None], ["closed", crypt]]
    realm.ask("ada")
    assert realm.where() == ("main", DOOR)


def test_closing_sends_players_to_the_exit_unless_the_game_has_sent_them_elsewhere(realm):
    _, crypt = realm.descend(exit=("field", (700, 800)))
    realm.town.set_members(crypt, ["ada", "bo"])
    realm.ask("bo", crypt)
    inside = realm.games[crypt]
    inside.on(Closing)(lambda _: inside.players[1].warp("main", (900, 900)))
    inside.close_instance()
    assert inside.instance.closing and not realm.town.instances_of("ada")
    realm.tick(6)
    assert (realm.where(), realm.where("bo")) == (("field", (700, 800)), ("main", (900, 900)))
    assert realm.town.find_instance(crypt) is None
    with pytest.raises(InputError, match="there is no zone named"):
        realm.town.players[0].warp(crypt)


def test_the_way_out_of_a_second_floor_is_that_of_the_first(realm):
    _, first = realm.descend()
    second = realm.games[first].open_instance("crypt", ["ada"])
    realm.games[first].players[0].warp(second)
    realm.tick(2 * EMPTY_TICKS)
    realm.town.close_instance(second)
    realm.tick(6)
    assert (realm.where(), len(realm.server.zones)) == (("main", DOOR), 2)


def test_a_player_who_stops_being_a_member_is_sent_out(realm):
    _, crypt = realm.descend()
    realm.town.set_members(crypt, ["bo"])
    realm.tick(4)
    assert realm.where() == ("main", DOOR)


def test_a_player_on_its_way_as_the_instance_closes_stays_outside(realm):
    realm.ask("ada", place=DOOR)
    crypt = realm.town.open_instance("crypt", ["ada"])
    realm.town.players[0].warp(crypt)
    realm.town.close_instance(crypt)
    realm.tick(6)
    assert realm.where() == ("main", DOOR)


def test_a_full_exit_does_not_keep_an_instance_open(ground):
    realm = Realm(ground, players_max=1)
    peer, crypt = realm.descend()
    realm.ask("bo")
    realm.town.close_instance(crypt)
    realm.tick(6)
    assert (peer.last(m.Bye).reason, crypt in realm.server.zones) == ("full", False)


def test_a_classic_client_goes_in_and_comes_out_and_may_be_refused(realm):
    ann = realm.enter("ann", DOOR)
    crypt = realm.town.open_instance("crypt", ["ann"])

    def follow_warp(client):
        client.until("warp")
        client.line.hang_up()
        realm.tick(5)
        return realm.dial().play(b"ann", ann.key)

    realm.town.players[0].warp(crypt)
    inside = follow_warp(ann)
    assert realm.where("ann")[0] == crypt
    realm.town.close_instance(crypt)
    outside = follow_warp(inside)
    assert (realm.where("ann")[0], outside.x, outside.y) == ("main", *DOOR)
    with pytest.raises(AssertionError):
        realm.enter("mallory")
    assert realm.server.drops["refused"] == 1


def test_nothing_is_left_of_many_instances(realm):
    server = realm.server
    for _ in range(30):
        realm.town.send_to_zone(crypt := realm.town.open_instance("crypt", ["ada"]), "hello")
        realm.town.close_instance(crypt)
    realm.tick(40)
    lasting = {"main", "field"}
    assert {*server.zones, *server.doormen, *server.post.outboxes} == lasting
    assert server.totals.by_zone().keys() == {*lasting, "crypt"}
    assert not (server.instances.charters or server.post.sending)


def test_messages_wake_a_sleeping_zone_and_come_in_order_as_they_were_sent(realm):
    realm.tick(5)
    field, data = realm.games["field"], [1]
    assert realm.server.zones["field"].asleep
    field.on(ZoneMessage, "spawn")(lambda event: field.spawn(*DOOR))
    realm.town.send_to_zone("field", "gold", data)
    data.append(2)
    realm.town.send_to_zone("field", "spawn")
    realm.town.send_to_zone("crypt~gone", "gold")
    realm.tick()
    assert realm.heard("field") == [["gold", "main", [1]], ["spawn", "main", None]]
    assert (len(field.actors()), realm.server.post.counts) == (1, {"delivered": 2, "dropped": 1})


def test_an_outbox_has_a_limit(realm, monkeypatch):
    monkeypatch.setattr(post, "OUTBOX_LETTERS_MAX", 1)
    realm.town.send_to_zone("field", "gold")
    with pytest.raises(InputError, match="at most 1 messages"):
        realm.town.send_to_zone("field", "gold")
    realm.tick()
    realm.town.send_to_zone("field", "gold")


def test_the_game_refuses_a_login_by_its_name_or_its_character(realm):
    assert realm.ask("mallory").last(m.Bye) == m.Bye("refused", "You are banned")
    ada = realm.ask("ada")
    realm.town.players[0].character["banned"] = True
    realm.hang_up(ada)
    assert realm.ask("ada").last(m.Bye).reason == "refused"
    assert not realm.server.players


def test_the_game_chooses_where_a_new_character_starts(realm):
    field = realm.games["field"]
    field.on(Joining)(lambda event: event.start_in("field", (700, 800)))
    realm.ask("farmer")
    assert realm.where("farmer") == ("field", (700, 800))
    field.on(Joining)(lambda event: event.start_in("main"))
    realm.town.on(Joining)(lambda event: event.start_in("field"))
    assert "do not agree" in realm.ask("bo").last(m.Bye).detail


def test_an_operator_forbids_new_characters_to_choose_a_zone(ground):
    realm = Realm(ground, choose_zone=False)
    assert realm.ask("bo", "field").last(m.Bye).reason == "forbidden"
    assert realm.ask("bo", "main").last(m.Joined).zone == "main"
    realm.hang_up(realm.ask("farmer"))
    assert realm.ask("farmer", "field").last(m.Joined).zone == "field"


def test_the_example_of_the_manual_plays(ground, monkeypatch):
    page, code = (EXAMPLES.parent / "docs/reference/game/instances.md").read_text(), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), code)
    monkeypatch.setattr(dungeons, "setup", code["setup"])
    realm = Realm(ground)
    ada = realm.ask("ada")
    ada.send(m.GameMessage("descend", None))
    realm.tick(5)
    assert realm.games[realm.where()[0]].data == {"monsters_left": 30}
    bo = realm.ask("bo")
    ada.send(m.GameMessage("leave", None))
    realm.tick(6)
    assert (realm.where()[0], bo.last(m.GameMessage).value) == ("main", "ada cleared the crypt")


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (lambda game: game.open_instance("cript", ["ada"]), "no template named 'cript'; .* crypt"),
        (lambda game: game.open_instance("crypt", "ada"), "members is a list"),
        (lambda game: game.open_instance("crypt", [7]), "a member is a player"),
        (lambda game: game.open_instance("crypt", map(str, range(201))), "at most 200 members"),
        (lambda game: game.open_instance("crypt", [], data=b"x" * 1_024), "the limit is 1024"),
        (lambda game: game.open_instance("crypt", [], exit="twon"), "no zone named 'twon'"),
        (lambda game: game.open_instance("crypt", [], empty_s=0), "empty_s is 0"),
        (lambda game: game.close_instance(), "'main' is not the name of an instance"),
        (lambda game: game.send_to_zone("twon", "gold"), "no zone named 'twon'"),
        (lambda game: game.send_to_zone("field", ""), "a topic is text"),
        (lambda game: game.send_to_zone("field", "gold", object()), "cannot be sent"),
        (lambda game: Game(World(game.map)).open_instance("crypt", []), "with no server"),
    ],
)
def test_a_bad_order_is_refused_by_name(realm, order, cause):
    with pytest.raises(InputError, match=cause):
        order(realm.town)
    assert not (realm.server.instances.charters or realm.server.post.sending)
