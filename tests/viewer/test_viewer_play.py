"""Play mode, as a player in a real browser."""

import asyncio
import contextlib

import pytest
import trustme
from browsers import WAIT_S, ask, open_page, shows, until
from viewers import running_node

from truestep.node import Node, load_config
from truestep.node.features.viewer import Viewer
from truestep.protocol.messages import Redirect
from truestep.sim import Gate, Kind, Spawn

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def joined(page, zone):
    await until(page, "playMode.client?.ready")
    (player,) = zone.players.values()
    return lambda: zone.world.actor(player.actor)


async def comes_to_rest_where_the_server_has_it(page, actor):
    """Gives that place."""
    resting = "!playMode.client.player.goal && playMode.client.player.position"
    async with asyncio.timeout(WAIT_S):
        while await until(page, resting) != [actor().x, actor().y] or actor().goal:
            await asyncio.sleep(0.03)
    return actor().x, actor().y


async def test_a_player_walks_sleeps_and_is_pulled_back_only_for_cheating(browser, monkeypatch):
    monkeypatch.setattr("truestep.viewer.live.SLEEP_MS", 600_000)
    async with running_node(demo=True) as (_, zone, url), open_page(browser, url) as page:
        await page.click("#join")
        actor = await joined(page, zone)
        x, y = zone.map.spawn_cm
        await page.click("#sleep")
        await shows(page, "#answer", "holds you: sleep")
        await page.keyboard.down("d")
        pressed = zone.world.tick
        await until(page, lambda: zone.world.tick > pressed + 5)
        assert await comes_to_rest_where_the_server_has_it(page, actor) == (x, y)
        zone.commands.clear_gate(actor().id, Gate.SLEEP)
        await until(page, lambda: actor().x > x + 200)  # the key is still held
        await page.keyboard.up("d")
        await page.locator("#map").click(position={"x": 330, "y": 200})
        await until(page, lambda: actor().y < y - 50)
        await comes_to_rest_where_the_server_has_it(page, actor)
        assert actor().track.corrections == 0

        await page.click("#cheat")
        await page.keyboard.down("a")
        await shows(page, "#answer", "pulled you back: too fast")
        await page.keyboard.up("a")
        assert actor().track.violations > 0
        await shows(page, "#answer", " cm measured")
        await page.click("#join")
        await until(page, lambda: not zone.players)
        await page.reload()
        await shows(page, "#refusals", "too fast")  # from before this page opened


async def test_play_over_tls_follows_a_redirect_and_outlives_its_server(browser, flat, tmp_path):
    pem = str(tmp_path / "both.pem")
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)

    def node_with(zone, **more):
        flags = {"port": 0, "websocket.port": 0, "tls.certificate": pem, "zones.name": zone}
        flags |= {"zones.map": str(flat.client_folder), "zones.monsters": False, **more}
        return Node(load_config(flags=flags, environment={})).running()

    async with contextlib.AsyncExitStack() as far_runs, contextlib.AsyncExitStack() as runs:
        viewing = {"viewer.port": 0, "viewer.tls": True}
        near = await runs.enter_async_context(node_with("near", **viewing))
        far = await far_runs.enter_async_context(node_with("near"))
        far.server.add_zone("far", flat)
        url = near.find(Viewer).url
        async with open_page(browser, url, ignore_https_errors=True) as page:
            await page.click("#join")
            await page.keyboard.press("Escape")
            assert await page.locator("#login").is_hidden()
            await page.click("#join")
            await page.fill("#login-name", "ada")
            await page.keyboard.press("Enter")
            await shows(page, "#actor-name", "ada")

            saved = near.server.players["ada"].character
            far.server.characters.save(saved.moved("far", (5_000, 5_000)))
            ports = {"websocket": far.addresses["websocket"][1]}
            near.server.players["ada"].link.redirect(Redirect("127.0.0.1", 1, "far", "", ports))
            await shows(page, "#notice", "The zone far is not open here")
            await until(page, "playMode.client.ready && playMode.knowledge()")
            await page.keyboard.down("d")
            player = far.server.players["ada"]
            await until(page, lambda: player.zone.world.actor(player.actor).x > 5_100)

            await far_runs.aclose()
            await shows(page, "#ended", "Not playing")
            await page.keyboard.down("d")  # a held key repeats
            assert await page.input_value("#login-name") == "ada"
            await runs.aclose()
            await shows(page, "#status", "offline")
            viewing["viewer.port"] = near.addresses["viewer"][1]
            await runs.enter_async_context(node_with("near", **viewing))
            await page.locator("#ended").wait_for(state="hidden")


async def test_a_client_knows_only_what_is_streamed_to_it_and_stops_at_a_stone(browser):
    async with running_node() as (_, zone, url), open_page(browser, url) as page:
        (x, y), stone = zone.map.spawn_cm, zone.world.new_id()
        zone.commands.spawn(stone, x + 400, y, Spawn(kind=Kind.STONE, name="Ærø", radius_cm=200))
        zone.commands.spawn(zone.world.new_id(), x + 20_000, y, Spawn(name="far"))
        await page.click("#join")
        await page.fill("#login-name", "é" * 17)
        await page.keyboard.press("Enter")
        await shows(page, "#login-problem", "32 bytes")
        await page.fill("#login-name", "ada")
        await page.keyboard.press("Enter")
        actor = await joined(page, zone)
        assert await page.locator("#cheat").is_hidden()
        await page.check("#blinkers")
        known = "playMode.knowledge().actors.id.map((id) => playMode.client.others.get(id).name)"
        assert "Ærø" in (names := await ask(page, known))
        assert "far" not in names
        await ask(page, f"playMode.click([{x + 400}, {y}])")
        rest_x, _ = await comes_to_rest_where_the_server_has_it(page, actor)
        assert (rest_x - x, actor().track.corrections) == (pytest.approx(200, abs=3), 0)

        zone.commands.teleport(actor().id, *zone.map.nearest_free(68_000, 68_000))
        await until(page, "String([...playMode.client.terrain.chunks.keys()]) === '2/2'")
