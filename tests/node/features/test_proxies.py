"""The tests play the proxy, from 127.0.0.1. Its clients have addresses kept for examples."""

import asyncio
import contextlib
import http.client
import ipaddress
import socket
import ssl
import struct

import aiohttp
import pytest
import trustme
from classic_client import Client, SocketLine
from nodes import Caller, ask, eventually, hosted

from truestep.errors import InputError
from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.node import load_config
from truestep.node.features.guards import Guards
from truestep.protocol import encode
from truestep.protocol import messages as m
from truestep.server.auth.tokens import Tokens, parse_key
from truestep.server.transport.limits import Networks
from truestep.server.transport.proxies import forwarded_client

SECRET = "k" * 32
TOKEN = Tokens([parse_key(SECRET, "")]).mint("ada", 3_600)
TRUSTING = 'proxy.trusted = ["127.0.0.0/8"]\n'
KEYED = TRUSTING + f'auth.secret = "{SECRET}"\n'
OPEN = TRUSTING + "auth.anonymous = true\n"
ADA, BOB, FRONT = "192.0.2.1", "192.0.2.2", "198.51.100.7"
SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"


def text_header(source):
    family, front = ("TCP6", "2001:db8::7") if ":" in source else ("TCP4", FRONT)
    return f"PROXY {family} {source} {front} 50000 13500\r\n".encode()


def binary_header(source):
    family, front = (0x21, "2001:db8::7") if ":" in source else (0x11, FRONT)
    body = b"".join(ipaddress.ip_address(each).packed for each in (source, front))
    body += struct.pack("!HH", 50_000, 13_500) + b"\4\0\3pad"
    return SIGNATURE + struct.pack("!BBH", 0x21, family, len(body)) + body


def behind(port, header):
    caller = Caller(port)
    caller.socket.sendall(header)
    return caller


def address_of(node, name="ada"):
    return eventually(lambda: node.server.players.get(name)).link.address


def is_closed(caller):
    return caller.next(m.Message) is None


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    toml = OPEN + "limits.per_address_max = 2\nwebsocket.port = 0\nclassic.port = 0"
    with hosted(tmp_path_factory.mktemp("node"), toml) as node:
        yield node


@pytest.mark.parametrize("source", [ADA, "2001:db8::1"])
@pytest.mark.parametrize("header", [text_header, binary_header])
def test_a_header_gives_the_address_and_leaves_the_rest_to_the_fast_path(node, header, source):
    name = f"{header.__name__[0]} {source}"
    with behind(node.port, header(source) + encode(m.Hello(1)) + encode(m.Join(name))) as caller:
        assert caller.next(m.Welcome).rights == []
        assert address_of(node, name) == source
        assert bool(node.server.players[name].link.fast_path) == SOCKET_KERNELS_WORK


@pytest.mark.parametrize(
    ("header", "address"),
    [
        (text_header("192.0.2.3"), "192.0.2.3"),
        (binary_header("192.0.2.4"), "192.0.2.4"),
        (b"PROXY UNKNOWN\r\n", "127.0.0.1"),
        (SIGNATURE + b"\x20\0\0\0", "127.0.0.1"),
    ],
)
def test_a_header_may_be_cut_anywhere_and_may_name_nobody(node, header, address):
    with Caller(node.port) as caller:
        caller.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in header:
            caller.socket.send(bytes([byte]))
        caller.join(name := f"cut {len(header)}")
        assert address_of(node, name) == address


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (encode(m.Hello(1)), "sent no PROXY header"),
        (b"PROXY TCP4 nowhere 192.0.2.1 1 2\r\n", "malformed"),
        (b"PROXY " + b"1" * 200, "over 107 bytes"),
        (SIGNATURE + b"\x21\x11\xff\xff", "over 4096 bytes"),
        (SIGNATURE + b"\x31\x11\0\0", "malformed"),
        (SIGNATURE + b"\x21\x21\0\x0c" + bytes(12), "too short"),
        (b"PROXY TCP4 192.0", "within 0.5 s"),
    ],
    ids=range(7),
)
def test_a_bad_or_slow_header_closes_the_socket(tmp_path, monkeypatch, caplog, header, cause):
    monkeypatch.setattr("truestep.server.logs._sparing", {})
    toml = OPEN + "server.handshake_ms = 500"
    with hosted(tmp_path, toml) as node, behind(node.port, header) as caller:
        assert is_closed(caller)
    assert cause in caplog.text


def test_an_unlisted_sender_is_not_believed(tmp_path):
    toml = 'proxy.trusted = ["10.0.0.1"]\nauth.anonymous = true\nwebsocket.port = 0'
    with hosted(tmp_path, toml) as node:
        with behind(node.port, text_header(ADA)) as caller:
            assert isinstance(caller.join("ada"), m.Bye | None)
        assert asyncio.run(browse(node, ADA)) == ["127.0.0.1"]


def test_sockets_are_limited_by_the_real_address(node):
    with contextlib.ExitStack() as stack:
        for number in range(5):
            caller = stack.enter_context(behind(node.port, text_header(f"203.0.113.{number // 2}")))
            assert isinstance(caller.join(f"crowd {number}"), m.Change)
        assert is_closed(stack.enter_context(behind(node.port, text_header("203.0.113.0"))))
        with pytest.raises(aiohttp.WSServerHandshakeError, match="429"):
            asyncio.run(browse(node, "203.0.113.1"))


def test_bad_tokens_lock_out_only_their_sender(tmp_path):
    with hosted(tmp_path, KEYED + "limits.failed_logins_per_minute = 1") as node:
        for source, token, taken in [(BOB, "bad", False), (BOB, TOKEN, False), (ADA, TOKEN, True)]:
            with behind(node.port, binary_header(source)) as caller:
                assert isinstance(caller.join("ada", token=token), m.Change) == taken


def test_tls_begins_after_the_header(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    toml = OPEN + 'tls.certificate = "pem"'
    with hosted(tmp_path, toml) as node, behind(node.port, binary_header(ADA)) as caller:
        caller.socket = trust.wrap_socket(caller.socket, server_hostname="127.0.0.1")
        caller.join("ada")
        assert address_of(node) == ADA


def test_a_classic_key_holds_only_from_the_real_address(node):
    with contextlib.ExitStack() as stack:

        def dial(listener, source):
            line = SocketLine(node.addresses[listener][1])
            stack.callback(line.hang_up)
            line.send(text_header(source))
            return Client(line)

        key = dial("classic_auth", "192.0.2.8").ask_for_key(b"eve")
        with pytest.raises(AssertionError):
            dial("classic", "192.0.2.9").play(b"eve", key)
        dial("classic", "192.0.2.8").play(b"eve", key)
        assert address_of(node, "eve") == "192.0.2.8"
        assert node.server.players["eve"].link.transport.local_address == FRONT


async def browse(node, *forwarded_for):
    """The address that a WebSocket client gets with each header."""
    url, addresses = f"ws://127.0.0.1:{node.addresses['websocket'][1]}/", []
    async with aiohttp.ClientSession() as session:
        for hops in forwarded_for:
            async with session.ws_connect(url, headers={"X-Forwarded-For": hops}) as link:
                await link.send_bytes(encode(m.Hello(1)) + encode(m.Join(hops)))
                addresses.append(address_of(node, hops))
    return addresses


def test_a_websocket_client_cannot_forge_its_hop(node):
    assert asyncio.run(browse(node, "127.0.0.1, 192.0.2.5")) == ["192.0.2.5"]


def test_behind_a_proxy_header_forwarded_for_is_the_clients_own_word(tmp_path):
    request = (
        f"GET / HTTP/1.1\r\nHost: game\r\nX-Forwarded-For: {BOB}\r\nConnection: Upgrade\r\n"
        "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n"
    )
    toml = OPEN + 'websocket.port = 0\nproxy.protocol = ["websocket"]'
    with hosted(tmp_path, toml) as node:
        with behind(node.addresses["websocket"][1], text_header(ADA) + request.encode()):
            (connection,) = eventually(lambda: list(node.server.connections))
            assert connection.address == ADA
        with Caller(node.port) as direct:
            assert isinstance(direct.join("ada"), m.Change)


@pytest.mark.parametrize(
    ("headers", "client"),
    [
        ([], "10.0.0.1"),
        ([f"{BOB}, {ADA}, 10.0.0.2"], ADA),
        ([BOB, ADA], ADA),
        ([f"{ADA}:443"], ADA),
        (["[2001:DB8::1]:443"], "2001:db8::1"),
        ([f"::ffff:{ADA}"], ADA),
        ([f"{BOB}, unknown, 10.0.0.2"], "10.0.0.2"),
        ([f"{BOB},"], "10.0.0.1"),
        ([BOB + ", 10.0.0.2" * 100], "10.0.0.2"),
    ],
)
def test_the_client_is_the_rightmost_untrusted_hop(headers, client):
    assert forwarded_client("10.0.0.1", headers, Networks(["10.0.0.0/8"])) == client


def test_a_proxy_on_loopback_brings_none_of_loopbacks_rights(tmp_path, caplog):
    with pytest.raises(InputError, match="through a proxy"), hosted(tmp_path, TRUSTING):
        pass
    with hosted(tmp_path, OPEN + "viewer.port = 0") as node:
        port = node.addresses["viewer"][1]
        assert ask(port, "/access")[0] == 401
        headers = f"Host: localhost\r\nX-Forwarded-For: {BOB}\r\nAuthorization: Bearer wrong"
        with behind(port, f"GET /access HTTP/1.1\r\n{headers}\r\n\r\n".encode()):
            eventually(lambda: "viewer_refused" in caplog.text and BOB in caplog.text)
    with pytest.raises(InputError, match="every address"):
        load_config(None, {"proxy.trusted": ["0.0.0.0/0"]}, {})


def test_each_request_of_a_proxy_to_the_operators_port_has_its_own_address(tmp_path):
    toml = f'http = {{ port = 0, admin_token = "{SECRET}" }}\nlimits.failed_logins_per_minute = 1'
    with hosted(tmp_path, OPEN + toml) as node:
        link = http.client.HTTPConnection("127.0.0.1", node.addresses["http"][1], 20)
        with contextlib.closing(link):
            for source, token, status in [(BOB, "x", 401), (BOB, SECRET, 429), (ADA, SECRET, 404)]:
                headers = {"X-Forwarded-For": source, "Authorization": f"Bearer {token}"}
                link.request("POST", "/admin/kick", '{"name": "nobody"}', headers)
                with link.getresponse() as response:
                    assert response.read() and response.status == status


@pytest.mark.parametrize(("listener", "path"), [("http", "/health"), ("viewer", "/")])
def test_operators_sockets_are_limited_and_silent_ones_lose_their_place(tmp_path, listener, path):
    toml = f"{listener}.port = 0\nlimits.operator_sockets_max = 4\nserver.handshake_ms = 1500"
    with hosted(tmp_path, toml) as node:
        port = node.addresses[listener][1]
        with Caller(port) as silent, behind(port, b"GET / HT") as slow, Caller(port) as third:
            assert is_closed(third)
            assert next(iter(node.find(Guards).metrics())).value["address"] == 1
            assert is_closed(silent) and is_closed(slow)
        assert all(ask(port, path)[0] == 200 for _ in range(20))
