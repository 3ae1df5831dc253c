import asyncio
import contextlib
import sqlite3
import ssl

import aiohttp
import pytest
import trustme
from nodes import Caller, eventually, hosted

from truestep.errors import InputError
from truestep.node import Node, load_config
from truestep.node.features.guards import Guards
from truestep.node.features.sign_in import SignIn
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server.auth.accounts import Accounts
from truestep.server.auth.tokens import Tokens, parse_key

SECRET = "k" * 32
KEYED = f'auth.secret = "{SECRET}"\n'
TOKENS = Tokens([parse_key(SECRET, "")])


def visit(node, name="ada", token="", **options):
    with Caller(node.port, **options) as caller:
        caller.join(name, token=token)
        return caller.joined


async def test_another_address_needs_keys_or_the_flag_and_grants_no_load_test():
    async def identify(**flags):  # nothing listens
        node = Node(load_config(None, {"host": "192.0.2.1"} | flags, {}))
        await node.find(Guards).setup()
        await node.find(SignIn).setup()
        return node.server.identify("", "192.0.2.9")

    with pytest.raises(InputError, match="--anonymous"):
        await identify()
    assert await identify(**{"auth.anonymous": True}) == (None, set())
    assert await identify(host="::1") == (None, {"load-test"})


def test_the_token_names_the_character_and_failures_lock_the_address_out(tmp_path):
    with hosted(tmp_path, KEYED + "limits.failed_logins_per_minute = 2") as node:
        good = TOKENS.mint("ada", 60)
        assert visit(node, "somebody else", good).name == "ada"
        assert visit(node) == m.Bye("unauthorized", "this server needs a token")
        with Caller(node.port) as caller:
            assert caller.join("ada", (100, 100), token=good).reason == "forbidden"
        for _ in range(5):
            assert "expired" in visit(node, token=TOKENS.mint("ada", -60)).detail
        assert visit(node, token=good).name == "ada"
        forged = Tokens([parse_key("f" * 32, "")]).mint("ada", -60)
        assert "not signed" in visit(node, token=forged).detail
        assert "cannot be read" in visit(node, token="nonsense").detail
        assert "too many" in visit(node, token=good).detail


def test_beside_token_holders_a_guest_cannot_choose_a_name(tmp_path):
    with hosted(tmp_path, KEYED + "auth.anonymous = true") as node:
        assert visit(node, "ada").name.startswith("guest-")
        assert visit(node, token="nonsense").reason == "unauthorized"


def test_a_guest_is_known_by_how_it_signed_in_and_not_by_its_name(tmp_path):
    with hosted(tmp_path, KEYED + "auth.anonymous = true") as node:
        lookalike = TOKENS.mint("guest-0123456789ab", 60, ["truestep:guest"])
        with Caller(node.port) as owner, Caller(node.port) as guest:
            owner.join("", token=lookalike)
            guest.join("guest-0123456789ab")
            guests = {name: each.character.guest for name, each in node.server.players.items()}
            assert guests == {"guest-0123456789ab": False, guest.joined.name: True}


def leave_nothing(path):
    path.touch()


def back_up_nothing(path):
    with contextlib.closing(sqlite3.connect(":memory:")) as nothing:
        nothing.backup(copy := sqlite3.connect(path))
        copy.close()


@pytest.mark.parametrize("make", [leave_nothing, back_up_nothing])
def test_an_empty_accounts_file_counts_as_none_unless_it_is_asked_for(tmp_path, make):
    make(path := tmp_path / "accounts.db")
    for _ in range(2):
        with hosted(tmp_path, 'data = "."') as node:
            assert visit(node).name == "ada"
    with hosted(tmp_path, f'auth.accounts = "{path.name}"') as node:
        assert visit(node).reason == "unauthorized"


def test_neither_removing_nor_damaging_the_accounts_opens_the_server(tmp_path):
    with contextlib.closing(Accounts(path := tmp_path / "accounts.db")) as accounts:
        accounts.add("ada", "secret")
        accounts.remove("ada")
    with hosted(tmp_path, 'data = "."') as node:
        assert visit(node).reason == "unauthorized"
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(InputError, match=r"accounts\.db"), hosted(tmp_path, 'data = "."'):
        pass


def test_reloading_takes_a_new_key_and_keeps_the_old_one_if_that_is_bad(tmp_path, caplog):
    caplog.set_level("INFO", "truestep.server")
    (key := tmp_path / "key").write_text(SECRET)
    with hosted(tmp_path, 'auth.keys = ["key"]') as node:
        key.write_text("short")
        node.reload()
        assert "reload_failed" in caplog.text and "reloaded" not in caplog.text
        assert visit(node, token=TOKENS.mint("ada", 60)).name == "ada"
        key.write_text("n" * 32)
        node.reload()
        assert visit(node, token=TOKENS.mint("ada", 60)).reason == "unauthorized"


@pytest.mark.parametrize("listener", ["native", "websocket"])
def test_an_address_has_a_limit_which_the_load_test_right_lifts(tmp_path, listener):
    with hosted(tmp_path, KEYED + "websocket.port = 0\nlimits.per_address_max = 1") as node:
        with Caller(node.addresses[listener][1]):
            eventually(lambda: node.find(Guards).sockets.count)
            with Caller(node.port) as second:
                assert second.next(m.Message) is None
        tester = TOKENS.mint("*", 60, ["load-test"])

        def admitted():
            with contextlib.suppress(ConnectionError):
                return visit(node, token=tester)

        eventually(admitted)
        with Caller(node.port), Caller(node.port):
            assert visit(node, "bot", tester).name == "bot"


def test_tls_covers_both_wires_and_a_silent_handshake_is_cut_off(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")

    async def browse(port):
        url = f"wss://127.0.0.1:{port}/"
        async with aiohttp.ClientSession() as session, session.ws_connect(url, ssl=trust) as link:
            await link.send_bytes(encode(m.Hello(1)))
            return decode_server(next(FrameSplitter(1 << 20).feed(await link.receive_bytes())))

    toml = 'tls.certificate = "pem"\nwebsocket.port = 0\nserver.handshake_ms = 1500'
    with hosted(tmp_path, toml) as node, Caller(node.port) as silent:
        assert visit(node, tls=trust).name == "ada"
        assert isinstance(asyncio.run(browse(node.addresses["websocket"][1])), m.Welcome)
        assert visit(node) is None
        (tmp_path / "pem").write_text("spoilt")
        node.reload()
        assert visit(node, tls=trust).name == "ada"
        assert silent.next(m.Message) is None
    with pytest.raises(InputError, match="pem: not a PEM certificate"), hosted(tmp_path, toml):
        pass


def test_an_open_loopback_server_limits_only_the_total(tmp_path):
    toml = "limits = { per_address_max = 1, connections_max = 2 }"
    with hosted(tmp_path, toml) as node, Caller(node.port), Caller(node.port) as second:
        assert isinstance(second.join("ada"), m.Change)
        with Caller(node.port) as third:
            assert third.next(m.Message) is None
