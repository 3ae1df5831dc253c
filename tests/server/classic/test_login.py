import logging
import struct

import pytest
from classic_client import WAIT, kinds
from classic_stage import ClassicStage
from grids import open_map

from truestep.server.classic.keys import KEY_IDLE_MS
from truestep.server.server import anonymous_door

EUROPE = b"1234abcd5678efgh"


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


@pytest.fixture
def stage(field):
    return ClassicStage(field)


def failure_of(client):
    status = client.until("failure").status.rstrip(b"\0")
    assert client.line.closed
    return status


@pytest.mark.parametrize(
    ("classic", "options"),
    [
        ({}, {}),
        ({}, {"tail": b"\0"}),
        ({}, {"tail": b"\xaf"}),
        ({}, {"tail": b"\7"}),
        ({"cipher": "xtea"}, {"first_key": EUROPE, "tail": b"\xaf"}),
        ({"cipher": "xtea"}, {"first_key": EUROPE, "tail": b"\7"}),
        ({"sequence": True}, {"tail": b"\xaf"}),
        ({"cipher": "xtea"}, {"first_key": EUROPE}),
        ({"cipher": "xtea", "sequence": True}, {"first_key": EUROPE, "tail": b"\xca"}),
        ({"cipher": "xtea", "locale": "world"}, {"first_key": b"testtesttesttest"}),
    ],
)
def test_a_client_of_each_dialect_gets_in_and_walks(field, classic, options):
    stage = ClassicStage(field, classic)
    client = stage.enter("ann", **options)
    assert (client.empire, client.name, (client.x, client.y)) == (2, b"ann", field.spawn_cm)
    assert kinds(client.got) == ["points", "phase", "add", "info", "time", "channel"]
    stage.run(client, 90, 2)
    assert stage.place(client) == (field.spawn_cm[0] + 900, field.spawn_cm[1])
    assert client.drain() == []


def test_the_list_has_one_character_with_its_place_and_the_way_back(field):
    stage = ClassicStage(field, {"empire": 3, "public_address": "192.0.2.7", "public_port": 99})
    client = stage.enter("ann", (700, 800))
    assert client.empire == 3
    assert client.slots[1:5] != bytes(4) and client.slots[5:9] == b"ann\0"
    assert struct.unpack_from("<ii4BH", client.slots, 49) == (700, 800, 192, 0, 2, 7, 99)
    assert not any(client.slots[64:])


def test_a_password_on_the_game_port_needs_no_key(stage):
    client = stage.dial()
    client.shake_hands(2)
    client.send(struct.pack("<B31s17s", 1, b"ann\0junk", b"pw"))
    client.read_list()
    client.select()
    assert client.name == b"ann"


def test_a_key_serves_again_but_only_its_own_login_from_its_own_address(stage):
    key = stage.dial_auth().ask_for_key(b"ann")
    for login, offered, address in [
        (b"ann", key ^ 1, "127.0.0.1"),
        (b"bob", key, "127.0.0.1"),
        (b"ann", key, "127.0.0.2"),
    ]:
        client = stage.dial(address)
        client.present_key(login, offered)
        assert failure_of(client) == b"NOID"
    first = stage.dial().play(b"ann", key)
    second = stage.dial().play(b"ANN", key)
    assert first.line.closed and second.id == first.id and len(stage.world.ids()) == 1


def test_a_key_that_lies_unused_lapses(stage):
    key = stage.dial_auth().ask_for_key(b"ann")
    stage.now_ms += KEY_IDLE_MS + 1
    client = stage.dial()
    client.present_key(b"ann", key)
    assert failure_of(client) == b"NOID"


def test_only_the_load_test_right_lets_a_password_choose_the_place(stage):
    def place_of(name):
        client = stage.dial()
        client.shake_hands(2)
        client.send(struct.pack("<B31s17s", 1, name, b"@700,800"))
        client.read_list()
        client.select()
        return client.x, client.y

    assert place_of(b"ann") == (700, 800)
    stage.server.identify = anonymous_door
    assert place_of(b"bob") == stage.map.spawn_cm


@pytest.mark.parametrize("login", [b"", b"   ", b"a\nb"])
def test_a_login_that_cannot_be_a_name_is_refused(stage, login):
    client = stage.dial_auth()
    client.shake_hands(10)
    client.send(struct.pack("<B31s17s16x", 111, login, b""))
    assert failure_of(client) == b"NOID"


def test_a_full_zone_says_so(field):
    stage = ClassicStage(field, players_max=1)
    stage.enter("ann")
    client = stage.dial()
    client.present_key(b"bob", stage.dial_auth().ask_for_key(b"bob"))
    client.read_list()
    client.send(bytes([6, 0]))
    assert failure_of(client) == b"FULL"


def test_a_wrong_token_closes_the_connection(stage):
    client = stage.dial()
    token = struct.unpack_from("<I", client.read(15), 3)[0]
    client.send(struct.pack("<BIIi", 255, token ^ 1, 1, 0))
    assert client.line.closed and stage.server.drops == {"handshake": 1}


def test_the_status_query_is_answered_and_a_mark_download_is_left_in_peace(stage):
    query = stage.dial()
    query.send(bytes([206]))
    assert query.read(15 + 9)[15:] == struct.pack("<BiHBB", 210, 1, 13_000, 1, 1)
    marks = stage.dial()
    marks.shake_hands(2)
    marks.send(bytes([100, *[7] * 8, 104, 101, *[7] * 321]))
    stage.tick(5)
    assert not marks.line.closed and marks.drain() == []


def test_an_unknown_header_closes_that_connection_alone_and_says_why(stage, caplog):
    ann, bob = stage.enter("ann"), stage.enter("bob")
    with caplog.at_level(logging.INFO, "truestep.server"):
        ann.send(bytes([199, 1, 2]))
    assert ann.line.closed and not bob.line.closed
    assert 'reason="unknown_header" detail="no packet has the header 199"' in caplog.text
    assert bob.until("delete").id == ann.id


def test_a_sequence_byte_that_was_not_expected_is_explained(field, caplog):
    stage = ClassicStage(field, {"sequence": False})
    with caplog.at_level(logging.INFO, "truestep.server"):
        client = stage.dial_auth(tail=b"\xaf")
        client.ask_for_key(b"ann")
    assert "turn classic.sequence on" in caplog.text


def test_a_slow_chooser_is_sent_nothing_and_kept_until_the_lobby_limit(field):
    stage = ClassicStage(field, {"lobby_s": 20}, timeout_ms=3_000)
    client = stage.dial()
    client.present_key(b"ann", stage.dial_auth().ask_for_key(b"ann"))
    client.read_list()
    stage.tick(25 * 18)
    client.select()
    stage.tick(25 * 18)
    assert kinds(client.drain()) == ["points"] and not client.line.closed
    stage.tick(25 * 4)
    assert client.line.closed


def test_pongs_keep_a_player_and_its_open_auth_socket_and_silence_does_not(field):
    stage = ClassicStage(field, timeout_ms=3_000)
    ann, bob = stage.enter("ann"), stage.enter("bob")
    for _ in range(30):
        ann.until("ping")
        ann.send(b"\xfe", tail=False)
    assert not ann.line.closed and not ann.auth.line.closed
    assert bob.line.closed


def test_a_silent_or_flooding_connection_is_dropped(stage):
    silent, flooding = stage.dial(), stage.enter("ann")
    for _ in range(5_000):
        flooding.move(WAIT, flooding.x, flooding.y)
    stage.tick(25 * 12)
    assert silent.line.closed and stage.server.drops == {"timeout": 1, "flood": 1}


@pytest.mark.parametrize("asked", [True, False])
def test_a_resync_may_nudge_the_clock_forward_but_a_client_may_not(field, asked):
    stage = ClassicStage(field, {"resync_s": int(asked)})
    client = stage.enter("ann")
    stage.run(client, 0, 2)
    for _ in range(8):
        if asked:
            client.until("handshake")
        client.send(struct.pack("<BIIi", 252, client.token, 1, 0))
        client.until("time_accepted")
        client.clock_offset_ms += 400
        stage.run(client, 0, 1)
    assert (stage.zone.counts["clock"] == 0) == asked
