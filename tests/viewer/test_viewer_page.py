"""The page in a real browser."""

import contextlib
import io

import pytest
from browsers import ask, open_page, shows, until
from PIL import Image
from recordings import TICKS, Scene, demo_map, with_damage
from viewers import running_node, still_server, viewing

from truestep.sim import Func, Gate, Kind, Move, Spawn, Trait
from truestep.viewer import Access
from truestep.viewer.live import Live
from truestep.viewer.playback import Playback

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = "<img src=x onerror=alert(1)>"
PLAYER_BLUE = (0x5F, 0xD0, 0xFF)


async def colour_at(page, point):
    """What is on the screen at a point of the map."""
    x, y = await ask(page, f"stage.camera.toScreen({list(point)})")
    box = await page.locator("#map").bounding_box()
    clip = {"x": int(box["x"] + x), "y": int(box["y"] + y), "width": 1, "height": 1}
    return Image.open(io.BytesIO(await page.screenshot(clip=clip))).convert("RGB").getpixel((0, 0))


async def find(page, text):
    await page.keyboard.press("/")
    await page.keyboard.insert_text(text)
    await page.keyboard.press("Enter")


async def test_a_name_is_text_in_the_search_the_inspector_and_the_log(browser, flat):
    server = still_server(flat)
    zone = server.zones["main"]
    (x, y), actor = zone.map.spawn_cm, zone.world.new_id()
    zone.commands.spawn(actor, x, y, Spawn(kind=Kind.PLAYER, name=MARKUP, traits=Trait.CLIENT))
    server.tick()
    async with viewing(Live(server)) as url, open_page(browser, url) as page:
        await shows(page, "#clock", "1 actor")
        for far_cm in (0, 9_000):
            zone.commands.packet(actor, Move(Func.WAIT, 0, x + far_cm, y, zone.world.now_ms))
        zone.commands.apply_gate(actor, Gate.SLEEP, 51)
        server.tick()
        await shows(page, "#refusals", MARKUP)
        await page.fill("#search", "ONERROR")
        await shows(page, "#matches", MARKUP)
        await page.keyboard.press("Enter")
        await shows(page, "#actor-name", MARKUP)
        await shows(page, "#tags", "sleep 2.0 s")
        assert await page.locator("img").count() == 1  # the logo


async def test_the_map_can_be_clicked_zoomed_and_dragged(browser):
    server = still_server()
    zone = server.zones["main"]
    place, actor = zone.map.spawn_cm, zone.world.new_id()
    zone.commands.spawn(actor, *place, Spawn(kind=Kind.PLAYER, name="ada"))
    server.tick()
    async with viewing(Live(server)) as url, open_page(browser, url) as page:
        await until(page, f"stage.crowd.pointOf({actor})")
        top = (await page.locator("#map").bounding_box())["y"]
        x, y = await ask(page, f"stage.camera.toScreen({list(place)})")
        scale = await ask(page, "stage.camera.scale")
        await page.mouse.click(x, top + y)
        await shows(page, "#actor-name", "ada")
        await shows(page, "#pointer", "safe")
        await page.mouse.wheel(0, -350)
        await until(page, f"stage.camera.scale === {scale * 2}")
        await page.mouse.down()
        await page.mouse.move(x + 50, top + y + 20)
        await page.mouse.up()
        moved = await ask(page, f"stage.camera.toScreen({list(place)})")
        assert moved == pytest.approx([x + 50, y + 20], abs=2)
        assert await ask(page, "stage.chosen") == actor  # a drag is no click
        await find(page, "ada")
        await until(page, f"stage.camera.scale > 0.11 && Math.abs(stage.camera.x - {place[0]}) < 9")
        assert await colour_at(page, place) == PLAYER_BLUE
        await until(page, f"stage.terrain.describe({list(place)}).includes('safe')")
        assert min(await colour_at(page, (place[0] + 430, place[1] + 430))) > 30  # lit ground


async def test_5000_actors_are_shown_between_their_frames(browser):
    async with running_node() as (_, zone, url), open_page(browser, url) as page:
        x, y = zone.map.spawn_cm
        for number in range(5_000):
            actor = zone.world.new_id()
            zone.commands.spawn(actor, x, y, Spawn(kind=Kind.PLAYER, name=f"n{number}"))
            zone.commands.set_speed(actor, 5)
            zone.commands.go(actor, x + 9_000, y + number - 2_500)
        await shows(page, "#clock", "5,000 actors")
        between = "stage.crowd.shown.x.filter((x) => !Number.isInteger(x)).length"
        await until(page, f"{between} > 4000")
        await find(page, "n4999")
        await shows(page, "#actor-name", "n4999")
        await shows(page, ".chart", "ms")


async def test_a_replay_can_be_played_stepped_and_taken_to_a_refusal(browser, scene_file, tmp_path):
    damaged = with_damage(scene_file, tmp_path / "a.tsr", 220)
    ghost, source = Scene().ids["ghost"], Playback(damaged, demo_map())
    async with viewing(source) as url, open_page(browser, f"{url}#tick=50&actor={ghost}") as page:
        await shows(page, "#clock", "tick 50 ")
        await shows(page, "#actor-name", "ghost")
        await shows(page, "#place", "damaged")
        assert await page.locator("#join").is_hidden()
        for key, tick in (("ArrowRight", 51), ("ArrowLeft", 50), ("]", 120)):
            await page.keyboard.press(key)
            await shows(page, "#clock", f"tick {tick} ")
        await shows(page, "#refusals .marked", "ghostblocked")
        await until(page, lambda: page.url.endswith("#player=ghost&tick=120"))
        await page.fill("#position", "200")
        await shows(page, "#clock", "tick 200 ")
        await page.select_option("#speed", "16")
        await page.click("#pause")
        await shows(page, "#clock", f"tick {TICKS} ")
        await shows(page, "#pause", "Play")
        await shows(page, "#status", "in sync")


async def test_the_page_takes_its_token_from_the_address_and_sees_its_server_go(browser, flat):
    token = "a-token+of/enough=length"
    async with contextlib.AsyncExitStack() as serving:
        url = await serving.enter_async_context(
            viewing(Live(still_server(flat)), Access(token=token))
        )
        async with open_page(browser, f"{url}#token={token}") as page:
            await until(page, "stage.terrain?.describe([5000, 5000]).includes('terrain')")
            assert page.url == url
            await serving.aclose()
            await shows(page, "#status", "offline")
