"""Properties as a game sees them: values, limits and saving, with no server."""

import copy
import datetime
import enum

import numpy as np
import pytest
from games import join, revived

from truestep.errors import InputError
from truestep.game import Game, Kind, Left, Message, character_json
from truestep.sim import World


class Rank(enum.IntEnum):
    KING = 3


@pytest.fixture
def game(ground):
    return Game(World(ground))


@pytest.fixture
def ann(game):
    return join(game, *game.map.spawn_cm)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def test_values_read_back_as_clients_get_them(ann):
    ann.props.update(hp=np.int32(7), rank=Rank.KING, at=(1, 2.5), bag={1: [None, b"x"]}, dead=False)
    assert ann.props == {
        "hp": 7,
        "rank": 3,
        "at": [1, 2.5],
        "bag": {1: [None, b"x"]},
        "dead": False,
    }
    assert type(ann.props["hp"]) is type(ann.props["rank"]) is int
    ann.props["hp"] = ann.props["never"] = None
    del ann.props["bag"]
    assert list(ann.props) == ["rank", "at", "dead"]


def test_a_change_to_a_default_is_not_silently_lost(ann):
    with pytest.raises(InputError):
        ann.props.setdefault("bag", []).append("ore")
    assert ann.props.setdefault("bag", ["gem"]) == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("", 1, "a name is text"),
        (5, 1, "a name is text"),
        ("é" * 33, 1, "a name is text"),
        ("gold", 1, "both props and own_props"),
        ("hp", object(), "object is not"),
        ("hp", 2**64, "serialize"),
        ("hp", "\ud800", "surrogate"),
        ("hp", {(1, 2): 3}, "keys"),
        ("hp", [datetime.datetime.now(datetime.UTC)], "datetime is not"),
        ("hp", nested(33), "32 deep"),
        ("hp", bytes(4_091), "4097 bytes; the limit is 4096"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_value_is_refused_and_changes_nothing(ann, name, value, cause):
    ann.props["hp"], ann.own_props["gold"] = 1, 2
    with pytest.raises(InputError, match=rf"'Ann'>\.props\[.*\] cannot be set: .*{cause}"):
        ann.props[name] = value
    assert ann.props == {"hp": 1}


def test_the_limits_can_be_reached_and_room_is_given_back(game, ann):
    ann.props["hp"] = nested(32)
    ann.props["hp"] = bytes(4_090)
    del ann.props["hp"]
    ann.props["mp"] = bytes(4_090)
    for props in ann.own_props, game.props:
        props.update({f"n{number}": bytes(100) for number in range(256)})
        with pytest.raises(InputError, match="256 names"):
            props["more"] = 1
        with pytest.raises(InputError, match="the limit is 32768"):
            props["n0"] = bytes(6_000)


@pytest.mark.parametrize(
    "change",
    [
        lambda bag: bag.append(1),
        lambda bag: bag.sort(),
        lambda bag: bag.__setitem__(0, 1),
        lambda bag: bag[0].update(a=2),
        lambda bag: bag[0].__delitem__("a"),
        lambda bag: bag[0]["a"].pop(),
    ],
)
def test_a_change_in_place_is_refused(ann, change):
    ann.props["bag"] = given = [{"a": [1]}]
    given.clear()
    with pytest.raises(InputError, match="cannot be changed in place"):
        change(ann.props["bag"])
    change(copy.deepcopy(ann.props["bag"]))
    assert ann.props["bag"] == [{"a": [1]}]


def test_lists_and_dicts_are_changed_by_assignment_and_can_be_kept_as_data(game, ann):
    ann.props.update(bag=[{"a": 1}], stats={"luck": 1})
    game.data["before"] = ann.character["before"] = ann.props["bag"]
    ann.props["bag"] += ["sword"]
    ann.props["stats"] |= {"wit": 2}
    assert ann.props == {"bag": [{"a": 1}, "sword"], "stats": {"luck": 1, "wit": 2}}
    back = revived(game)
    assert back.data["before"] == back.players[0].character["before"] == [{"a": 1}]


def test_all_properties_survive_a_crash(game, ann):
    wolf = game.spawn(*game.map.spawn_cm, kind=Kind.MONSTER)  # which has yet to spawn
    ann.props["hp"], ann.own_props["bag"], wolf.props["hp"], game.props["rain"] = 1, [2], 3, True
    back = revived(game)
    back.step()
    ann, wolf = back.actors()
    assert (ann.props, ann.own_props, wolf.props) == ({"hp": 1}, {"bag": [2]}, {"hp": 3})
    assert back.props == {"rain": True}


def test_a_player_takes_its_properties_along_through_an_upgrade(game, ann):
    game.on(Left)(lambda event: event.actor.own_props.update(gold=5))
    ann.props["hp"] = 9
    ann.remove()
    game.step()
    stored = character_json(game._away["Ann"])
    assert (stored["props"], stored["own_props"]) == ({"hp": 9}, {"gold": 5})

    def newer(game):
        game.version = 2
        game.upgrade_character(2)(lambda saved: saved["props"].update(mp=saved["props"].pop("hp")))

    ann = join(revived(game, newer), *game.map.spawn_cm)
    assert (ann.props, ann.own_props) == ({"mp": 9}, {"gold": 5})


def test_an_upgrade_that_spoils_a_property_refuses_the_save(game, ann):
    def newer(game):
        game.version = 2
        game.upgrade_character(2)(lambda saved: saved["own_props"].update(hp=1))

    ann.props["hp"] = 9
    with pytest.raises(InputError, match="both props and own_props"):
        revived(game, newer)


def test_with_no_server_a_broadcast_is_a_message_to_each_who_sees_the_actor(game, ann):
    x, y = game.map.spawn_cm
    bo, _far = join(game, x + 300, y, "Bo"), join(game, x + 9_000, y, "Far")
    ann.broadcast("wave", 1)
    game.step()
    assert game.take_messages() == [Message(ann, "wave", 1), Message(bo, "wave", 1)]
