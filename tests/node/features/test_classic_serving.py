import contextlib
import json
import socket
import struct

import pytest
from classic_client import MOVE, WAIT, Client, SocketLine
from commandline import truestep
from nodes import Caller, Served, eventually, invoke

from truestep import InputError
from truestep.lab.load.bots.classic import _Connection
from truestep.maps import load_map
from truestep.protocol import apply_records, messages
from truestep.protocol.classic import packets
from truestep.server.auth.accounts import Accounts


@pytest.fixture
def dial():
    lines = []

    def dial(port, **options):
        lines.append(SocketLine(port))
        return Client(lines[-1], **options)

    yield dial
    for line in lines:
        line.hang_up()


def enter(dial, served, name, **options):
    key = dial(served.ports["classic_auth"], **options).ask_for_key(name)
    return dial(served.ports["classic"], **options).play(name, key)


def neighbouring_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first:
            port = first.getsockname()[1]
            try:
                socket.create_server(("127.0.0.1", port + 1)).close()
            except (OSError, OverflowError):
                continue
            return port, port + 1


def watch_until(native, seen, condition):
    """Follow the views. A ping is answered at the end of a tick, so each round lets one pass."""
    for _ in range(250):
        native.send(messages.Ping(0))
        while isinstance(message := native.next(messages.View, messages.Pong), messages.View):
            list(apply_records(seen, message.time_ms, message.records))
        if condition(message.sent_ms):
            return
    raise AssertionError(f"after 250 ticks the view is {seen}")


def test_a_padding_client_walks_the_demo_world_beside_a_native_one(dial):
    port, auth_port = neighbouring_ports()
    with Served("--classic-port", port) as served, Caller(served.port) as native:
        assert served.ports["classic_auth"] == auth_port
        ann = enter(dial, served, b"ann", tail=b"\0")
        assert ann.slots[57:63] == b"\x7f\0\0\1" + port.to_bytes(2, "little")
        native.join("nat")
        ann.until("info", id=native.joined.actor)
        seen, goal_x = {}, ann.x + 90
        watch_until(native, seen, lambda _: ann.id in seen)
        ann.move(MOVE, goal_x, ann.y, 18)
        watch_until(native, seen, lambda now_ms: seen[ann.id].position_at(now_ms)[0] == goal_x)
        ann.move(WAIT, goal_x, ann.y, 18)
        watch_until(native, seen, lambda _: seen[ann.id].x == goal_x)
        ann.send(b"\xc7")
        eventually(lambda: "no packet has the header 199" in served.log)
        assert "refused" not in served.log


def test_a_real_map_is_walked_in_global_coordinates_and_recorded(dial, samples, tmp_path):
    folder, recording = samples / "client/maps/metin2_map_a1", tmp_path / "play.tsr"
    game_map = load_map(folder)
    assert game_map.base_cm == (409_600, 896_000)
    config = tmp_path / "truestep.toml"
    config.write_text('[classic]\ncipher = "xtea"\n[classic.client_sizes]\n199 = 4\n')
    flags = ("--classic-port", 0, "--classic-sequence", "on", "--config", config)
    dialect = {"tail": b"\xaf", "first_key": b"1234abcd5678efgh"}
    with Served(folder, "--record", recording, *flags) as served:
        ann, bob = (enter(dial, served, name, **dialect) for name in (b"ann", b"bob"))
        x, y = ann.x, ann.y
        assert (x - 409_600, y - 896_000) == game_map.spawn_cm
        ann.send(b"\xc7abc")
        ann.move(WAIT, x, y + 50)
        bob.until("move", id=ann.id, x=x, y=y + 50)
        ann.move(WAIT, x, y + 9_000)
        add = ann.until("add", id=ann.id)
        assert (add.x, add.y) == (x, y + 50)
        assert served.stop() == 0
        assert b"shutdown" in ann.until("chat").text
    assert json.loads(invoke("replay", "verify", recording, "--map", folder, "--json"))["ok"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--classic-auth-port", "5"], "classic.auth_port is set, but the game port is not"),
        (["--classic-port", "65535"], "classic.port is 65535"),
    ],
)
def test_flags_that_cannot_work_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        invoke("serve", *flags)


def test_the_sequence_flag_is_on_or_off():
    result = truestep("serve", "--classic-port", 5, "--classic-sequence", "maybe")
    assert result.returncode == 2 and "'maybe' is not one of" in result.stderr


def test_load_drives_bots_over_the_wire_given_either_port():
    dialect = {"TRUESTEP_CLASSIC_CIPHER": "xtea", "TRUESTEP_CLASSIC_SEQUENCE": "on"}
    with Served("--classic-port", 0, environment=dialect) as served:
        run = ("--wire", "classic", "--bots", 12, "--seconds", 2, "--place", "town")
        address = f"127.0.0.1:{served.ports['classic']}"
        result = truestep("load", address, *run, "--cheaters", 2, "--json")
        report = json.loads(result.stdout)
        assert (report["connected"], report["false_corrections"], report["lost"]) == (12, 0, {})
        assert report["moves_handled"] == report["moves_sent"] > 12
        assert report["cheats"]["teleport"]["caught"] == 1
        assert report["percentiles"]["relay_ms"]["samples"] > 0
        wrong = ("--classic-port", served.ports["classic_auth"])
        with pytest.raises(InputError, match=f"game port is {served.ports['classic']}"):
            invoke("load", f"127.0.0.1:{served.port}", *run, *wrong)


def test_the_run_that_an_actor_comes_into_view_on_is_not_timed_as_a_relay():
    line, run = _Connection(None, None), packets.Moved(1, 0, 0, 7, 100, 100, 0, 500)
    heard = [packets.Add(7, 0, 0, 0, 0, 6, 0, 100), run, run]
    assert [line.is_relay(packet) for packet in heard] == [False, False, True]


def test_accounts_decide_who_gets_a_key(dial, tmp_path):
    path = tmp_path / "accounts.sqlite"
    with contextlib.closing(Accounts(path)) as accounts:
        accounts.add("Ann", "right-one")
    with Served("--classic-port", 0, environment={"TRUESTEP_AUTH_ACCOUNTS": str(path)}) as served:
        refused = dial(served.ports["classic_auth"])
        refused.shake_hands(10)
        refused.send(struct.pack("<B31s17s16x", 111, b"ann", b"wrong-one"))
        assert refused.expect(7, 10) == b"\7WRONGPWD\0"
        key = dial(served.ports["classic_auth"]).ask_for_key(b"ann", b"right-one")
        assert dial(served.ports["classic"]).play(b"ann", key).name == b"Ann"
        assert "-one" not in served.log
