"""What is saved can be loaded, and a value that cannot be saved costs only itself."""

import collections
import datetime
import enum
import pickle
import threading

import msgpack
import msgspec
import numpy as np
import pytest
import xxhash
from games import join, revived
from hypothesis import given, settings
from hypothesis import strategies as st
from wires import Stage

from truestep import InputError
from truestep.game import Circle, Game, Kind, Message, character_json, host_game
from truestep.game.saving import values
from truestep.machines import Spec
from truestep.node.losses import Losses
from truestep.protocol import ProtocolError, decode_client, encode
from truestep.protocol import messages as m
from truestep.protocol.native.framing import VALUE_DEPTH_MAX
from truestep.sim import World

BOX = Spec("box", {"shut": {}})


def rules(game):
    game.machines.define(BOX)
    game.task(print)


def reloaded(game):
    """The game as it comes back, and what was reported on the way."""
    losses = []
    copy = Game(game.world, rules)
    copy.restore(game.save(losses.append))
    return copy, losses


def nest(depth, kind=list, inner=1):
    for _ in range(depth):
        inner = kind([inner])
    return inner


class Colour(enum.StrEnum):
    RED = "red"


class Huge(enum.IntEnum):
    ONE = 2**70


GOOD = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(max_size=5),
    st.binary(max_size=5),
    st.sampled_from([Colour.RED, Huge.ONE, Kind.NPC, np.int16(3), np.float32(2), np.str_("a")]),
)
UNSAVABLE = [
    object(),
    "\ud800",
    1j,
    datetime.date.min,
    np.datetime64(1, "s"),
    np.timedelta64(1, "s"),
    np.longdouble(1),
    msgpack.ExtType(0, b"\x63"),
    msgpack.Timestamp(1),
    memoryview(b"a"),
    pickle.PickleBuffer(b"a"),
    tuple,
    print,
    ...,
    nest(300, tuple),
    nest(values.DEPTH_MAX, frozenset),
]
BAD = st.integers(0, len(UNSAVABLE) - 1).map(lambda index: UNSAVABLE[index])


def trees(leaves):
    keys = st.recursive(
        leaves, lambda k: st.tuples(k, k) | st.frozensets(k, max_size=2), max_leaves=3
    )
    return st.recursive(
        keys | st.sets(keys, max_size=3),
        lambda v: st.lists(v, max_size=3) | st.tuples(v) | st.dictionaries(keys, v, max_size=3),
        max_leaves=4,
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(good=trees(GOOD), mixed=trees(GOOD | BAD))
def test_whatever_is_saved_loads_and_good_values_are_whole(ground, good, mixed):
    game = Game(World(ground), rules)
    game.data.update(good=good, mixed=mixed)
    copy, losses = reloaded(game)
    assert copy.data["good"] == good and all("game.data['mixed']" in loss for loss in losses)
    assert losses or copy.data["mixed"] == mixed
    again, losses = reloaded(copy)
    assert again.data == copy.data and not losses


def test_one_bad_value_among_many_plain_characters_is_found(ground):
    game = Game(World(ground), rules)
    for number in range(40):
        game.spawn(1000, 1000, kind=Kind.PLAYER).character["gold"] = number
    game.step()
    for bad in UNSAVABLE:
        game.players[35].character["bad"] = [bad]
        copy, (loss,) = reloaded(game)
        assert f"{game.players[35]!r}.character['bad'][0]" in loss
        assert [player.character["gold"] for player in copy.players] == list(range(40))


def test_ordinary_values_pass_the_fastest_check_which_passes_nothing_past_a_limit():
    assert values._is_plain([{"é한": [None, 1.5, 2**70, b"a", (1,), {2}], 3: {}}], 4_096)
    assert values._is_plain(["a" * 400] * 9, 4_096)
    for value in ([None] * 512, "a" * 4_089, {"a" * 4_096: 1}, {"\ud800": 1}):
        assert not values._is_plain([1, value], 4_096)
    for inner in ([], {}, {"a": 1}):
        assert not values._is_plain([nest(values.DEPTH_MAX, inner=inner)], 1 << 20)


def cycle():
    family = {"children": []}
    family["children"] += [{"parent": family, "age": age} for age in range(3)]
    return family, {"children": [{"age": age} for age in range(3)]}


def doubling(depth=80):
    value = [0]
    for _ in range(depth):
        value = [value, value]
    return value


CASES = {
    "lock": lambda: ({"a": [1, threading.Lock(), 3]}, {"a": [1, None, 3]}, "['a'][1]", "a lock"),
    "key": lambda: ({(1, object): 2, 3: 4}, {3: 4}, "[(1, <class 'object'>)]", "a type"),
    "member": lambda: ({(1, 1j), 2}, {2}, "", "a complex"),
    "subclass": lambda: ({"n": collections.Counter()}, {}, "['n']", "a Counter"),
    "cycle": lambda: (*cycle(), "['children'][0]['parent']", "contains itself"),
    "long": lambda: ({"a": 1, "b": bytes(65 << 20)}, {"a": 1}, "['b']", "past"),
    "repeated": lambda: ({"a": 1, "b": [bytes(99_999)] * 700}, {"a": 1}, "['b']", "past"),
    "doubling": lambda: ({"a": 1, "b": doubling()}, {"a": 1}, "['b']", "past"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_bad_value_is_reported_by_its_path_and_costs_only_itself(ground, case):
    game = Game(World(ground), rules)
    ann, argument = join(game, 1000, 1000), {}
    game.after(9, print, argument)
    for holder in (game.data, ann.data, ann.character, ann.attach(BOX).data, argument):
        value, rest, path, cause = CASES[case]()
        holder.update(gold=5, x=value)
    with pytest.raises(InputError, match=cause):
        game.save()
    copy, losses = reloaded(game)
    (ann,), (call,) = copy.players, copy._timers.calls.values()
    for holder in (copy.data, ann.data, ann.character, ann.machine.data, call.args[0]):
        assert holder == {"gold": 5, "x": rest}
    for label in ("game.data", "'Ann'>.data", "'Ann'>.character", "'box': data", "print: args[0]"):
        assert any(f"{label}['x']{path}" in loss and cause in loss for loss in losses), label
    assert argument["x"] is value and value != rest, "the game's own values are left alone"


@pytest.mark.parametrize("kind", [list, tuple, frozenset])
def test_the_deepest_value_is_saved_and_a_deeper_one_is_not(ground, kind):
    game = Game(World(ground), rules)
    machine = game.machines.create(BOX)
    game.data["x"] = machine.data["x"] = nest(values.DEPTH_MAX - 1, kind)
    assert revived(game, rules).machines.by_name("box").data == game.data
    game.data["x"] = kind([game.data["x"]])
    assert "nested more than 128 deep" in reloaded(game)[1][0]


def test_a_handle_of_another_zone_is_not_saved(ground):
    game, other = Game(World(ground), rules), Game(World(ground), rules)
    game.data.update(actor=join(other, 1000, 1000), timer=other.after(5, print), gold=5)
    copy, losses = reloaded(game)
    assert copy.data == {"gold": 5} and len(losses) == 2


def test_what_is_of_the_wrong_class_does_not_spoil_the_save(ground):
    class Ring(Circle):
        pass

    game = Game(World(ground), rules)
    join(game, 1000, 1000).character = ["gold"]
    game.areas.add("ring", Ring(1000, 1000, 50))
    copy, (loss,) = reloaded(game)
    assert copy.areas["ring"].shape == Circle(1000, 1000, 50) and "character" in loss


def test_a_machine_whose_owner_cannot_be_saved_is_left_out(ground):
    game = Game(World(ground), rules)
    game.machines.create(BOX, owner=object())
    game.machines.create(BOX)
    copy, losses = reloaded(game)
    assert len(copy.machines) == 1 and "['owner']" in losses[0]


@pytest.mark.parametrize("depth", [100, 250, 490])
def test_a_game_of_format_1_with_a_deeply_nested_key_opens(ground, depth):
    game = Game(World(ground), rules)
    *header, _, body = msgpack.unpackb(game.save())
    records, packed = msgpack.unpackb(body)
    content, key = msgpack.unpackb(packed), 1
    for _ in range(depth):
        key = msgpack.ExtType(4, msgpack.packb([key]))
    content["data"] = {"gold": 10, "note": {key: 1}}
    del content["characters"], content["with_character"], content["away"]
    body = msgpack.packb([records, msgpack.packb(content)])
    game.restore(msgpack.packb([1, *header[1:], xxhash.xxh3_64_intdigest(body), body]))
    copy, losses = reloaded(game)
    whole = depth < values.DEPTH_MAX
    assert copy.data == {"gold": 10, "note": {nest(depth, tuple): 1} if whole else {}}
    assert bool(losses) != whole


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (nest(VALUE_DEPTH_MAX + 1), "nested"),
        ({nest(250, tuple): 1}, "nested"),
        ([{"at": datetime.datetime.now(datetime.UTC)}], "extension"),
        ({1: msgspec.msgpack.Ext(4, b"")}, "extension"),
    ],
)
def test_a_client_may_send_only_plain_values(value, cause):
    with pytest.raises(ProtocolError, match=rf"GameMessage\.value: .*{cause}"):
        decode_client(encode(m.GameMessage("note", value)))


def test_the_most_that_a_client_may_send_can_be_kept(ground):
    stage = Stage(ground)
    game = host_game(stage.server, stage.zone, rules)
    game.on(Message)(lambda event: game.data.update(notes=[event.data]))
    value = {nest(VALUE_DEPTH_MAX - 1, tuple): [None, True, 2**64 - 1, 0.5, "é", b"\xff"], 7: {}}
    stage.join("ada").send(m.GameMessage("note", value))
    stage.tick()
    assert revived(game, rules).data == {"notes": [value]}


def test_a_host_reports_a_bad_value_until_it_is_mended_or_lost(ground):
    stage, losses = Stage(ground), Losses(lambda: 0)
    game = host_game(stage.server, stage.zone, losses=losses)
    peer, save = stage.join("ada"), stage.zone.saved_parts["game"]
    game.data["x"] = object()
    assert save() == save() and "game.data['x']" in losses.present()
    del game.data["x"]
    assert save() and losses.present() is None
    game.players[0].character.update(gold=5, x=object())
    peer.send(m.Leave())
    stage.tick(3)
    assert "lost: character (ada)" in losses.present()
    stored = []
    stage.server.characters.load("ada", stored.append)
    assert character_json(stored[0].game)["character"] == {"gold": 5}
