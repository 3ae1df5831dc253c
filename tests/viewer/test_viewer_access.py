import contextlib
import socket as sockets
import ssl

import aiohttp
import pytest
import trustme
from recordings import demo_map
from viewers import feed_socket, next_frame, running_node, viewing

from truestep.errors import InputError
from truestep.node import Node, load_config
from truestep.node.features.viewer import Viewer
from truestep.viewer import Access
from truestep.viewer.site import PAGES_MAX

TOKEN = "a-token+of/enough=length"


async def status_of(url, **headers):
    async with aiohttp.ClientSession() as session, session.get(url, headers=headers) as response:
        return response.status


async def feed_status(url, token="", **options):
    try:
        async with feed_socket(url, token, **options) as socket:
            assert "scene" in await next_frame(socket)
    except aiohttp.WSServerHandshakeError as error:
        return error.status
    return 101


def chunk_url(url, place="1/1"):
    return f"{url}chunks/{demo_map().digest}/{place}"


async def test_on_loopback_no_token_is_needed():
    async with viewing() as url:
        assert [await status_of(url), await status_of(chunk_url(url))] == [200, 200]
        assert await feed_status(url, origin=url.rstrip("/")) == 101


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.example", "other.example@localhost", "192.0.2.1", "[", ""]
)
async def test_a_foreign_host_header_is_refused(host):
    async with viewing() as url:
        assert await status_of(url, Host=host) == 403
        assert await status_of(chunk_url(url), Host=host) == 403
        assert await feed_status(url, headers={"Host": host}) == 403
        assert await status_of(url, Host="localhost:9000") == 200  # as through a tunnel


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
async def test_another_page_is_refused_even_with_the_token(origin):
    async with viewing(access=Access(token=TOKEN)) as url:
        assert await feed_status(url, TOKEN, origin=origin) == 403
        assert (
            await status_of(chunk_url(url), Origin=origin, Authorization=f"Bearer {TOKEN}") == 403
        )
        assert await feed_status(url, TOKEN, origin=url.rstrip("/")) == 101


async def test_a_token_guards_the_world_but_not_the_page():
    async with viewing(access=Access(token=TOKEN)) as url:
        assert await status_of(url) == 200
        for wrong in ("", TOKEN[:-1], TOKEN + "x", "é" * 16):
            assert await feed_status(url, wrong) == 401
            assert await status_of(chunk_url(url), Authorization=f"Bearer {wrong}") == 401
        assert await status_of(chunk_url(url), Authorization=f"Bearer {TOKEN}") == 200
        assert await feed_status(url, TOKEN) == 101


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"names": ["ops.example.com"]}])
def test_a_viewer_that_others_can_reach_makes_up_a_token(options):
    access = Access(**options)
    token = access.url(80).partition("#token=")[2]
    assert access.knows_token(token)
    assert not access.knows_token("")
    assert not Access(**options).knows_token(token)
    assert access.knows_host("192.0.2.1:80")
    assert access.knows_host("OPS.example.com") == ("names" in options)


def test_a_configured_token_is_never_in_the_address():
    assert Access("0.0.0.0", TOKEN).url(80) == "http://127.0.0.1:80/"
    assert Access("::1").url(80, "tick=5") == "http://[::1]:80/#tick=5"


@pytest.mark.parametrize(
    ("key", "value"),
    [("token", "short"), ("names", ["https://ops"]), ("play_url", "ops:1"), ("tls", True)],
)
def test_a_bad_setting_is_named(key, value):
    with pytest.raises(InputError, match=f"viewer.{key}"):
        load_config(flags={f"viewer.{key}": value}, environment={})


async def test_a_list_needs_the_token():
    async with viewing(access=Access(token="a-token+of/enough=length")) as url:
        assert await status_of(f"{url}lists/players") == 401


async def test_only_the_pages_files_and_the_maps_chunks_are_served():
    async with viewing() as url:
        for path in ("site.py", "%2e%2e/site.py", "chunks/nothing/1/1", "play"):
            assert await status_of(url + path) == 404
        assert await status_of(chunk_url(url, "99/0")) == 204
        assert await status_of(chunk_url(url, "-1/0")) == 404


@pytest.mark.parametrize("request_", ["{", '{"actor": -1}', '{"speed": 1e9}', b"{}", " " * 2_000])
async def test_a_bad_request_ends_that_feed_alone(request_):
    async with viewing() as url, feed_socket(url) as good, feed_socket(url) as bad:
        await (bad.send_bytes if isinstance(request_, bytes) else bad.send_str)(request_)
        assert (await bad.receive()).type == aiohttp.WSMsgType.CLOSE
        assert "scene" in await next_frame(good)


async def test_one_page_too_many_is_told_why():
    async with viewing() as url, contextlib.AsyncExitStack() as stack:
        pages = [await stack.enter_async_context(feed_socket(url)) for _ in range(PAGES_MAX + 1)]
        assert (await pages[-1].receive()).extra == f"{PAGES_MAX} pages are open already"
        assert "scene" in await next_frame(pages[-2])


async def test_a_taken_port_stops_the_node_with_a_message():
    with sockets.create_server(("127.0.0.1", 0)) as taken:
        flags = {"port": 0, "viewer.port": taken.getsockname()[1]}
        with pytest.raises(InputError, match="the viewer cannot listen"):
            async with Node(load_config(flags=flags, environment={})).running():
                pass


async def test_play_mode_can_be_pointed_at_a_proxy():
    async with running_node(play_url="wss://play.example/") as (*_, url), feed_socket(url) as feed:
        assert (await next_frame(feed))["play"] == {"url": "wss://play.example/", "demo": False}


async def test_the_viewer_can_use_the_nodes_certificate(tmp_path):
    authority, pem = trustme.CA(), str(tmp_path / "both.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust := ssl.create_default_context())
    flags = {"port": 0, "viewer.port": 0, "viewer.tls": True, "tls.certificate": pem}
    async with Node(load_config(flags=flags, environment={})).running() as node:
        url = node.find(Viewer).url
        assert url.startswith("https://")
        async with feed_socket(url, ssl=trust) as feed:
            assert (await next_frame(feed))["play"]["scheme"] == "wss"
