"""What Truestep needs of its libraries, and their earlier versions lack. `.ci/lowest` runs this."""

import asyncio
import contextlib

import jwt
import msgspec
import pytest

from truestep.protocol import ProtocolError, decode_client


def test_a_message_that_msgspec_cannot_decode_is_a_protocol_error():
    body = msgspec.msgpack.encode([1, "not a version"])
    with pytest.raises(ProtocolError):
        decode_client(len(body).to_bytes(4, "little") + body)


def test_a_part_of_the_issuer_is_not_the_issuer():
    secret = "s" * 32
    token = jwt.encode({"iss": "game"}, secret)
    assert jwt.decode(token, secret, ["HS256"], issuer="game")
    with pytest.raises(jwt.InvalidIssuerError):
        jwt.decode(token, secret, ["HS256"], issuer="game.example")


@pytest.mark.parametrize(("scheme", "in_clear"), [("nats", True), ("tls", False)])
async def test_a_tls_url_never_sends_its_password_in_clear(scheme, in_clear):
    nats = pytest.importorskip("nats")
    heard = asyncio.get_running_loop().create_future()

    async def plain_server(reader, writer):
        writer.write(b'INFO {"max_payload":1024,"auth_required":true}\r\n')
        heard.set_result(await reader.read(4_096))
        writer.close()

    async def ignore(_error):
        pass

    async with await asyncio.start_server(plain_server, "127.0.0.1", 0) as server:
        url = f"{scheme}://ann:sesame@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        client = nats.NATS()
        with contextlib.suppress(nats.errors.Error):
            await client.connect(url, allow_reconnect=False, error_cb=ignore)
        with contextlib.suppress(nats.errors.Error):
            await client.close()
        assert (b"sesame" in await heard) == in_clear
