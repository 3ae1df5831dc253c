"""An operator's work, in one page that reaches its viewer through a proxy that ends TLS."""

import asyncio
import types

import pytest
import pytest_asyncio
from browsers import ask, open_page, shows, until
from viewers import behind_proxy, cheat, log_out, viewing
from wires import Stage

from truestep.viewer import Access
from truestep.viewer.feed import Feed
from truestep.viewer.live import Live
from truestep.viewer.playback import Playback

pytestmark = pytest.mark.asyncio(loop_scope="module")

TOKEN = "a-token+of/enough=length"
WIDE = {"width": 1000, "height": 600}
LATER = "{ const now = performance.now.bind(performance); performance.now = () => now() + 4000; }"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def desk(browser, flat):
    stage = Stage(flat)
    live = Live(stage.server)
    for number in range(65):
        stage.server.add_zone(f"cave{number}", flat)
    for zone in stage.server.zones.values():
        live.watch(zone)
    async with (
        viewing(live, Access(token=TOKEN, proxied=True)) as inner,
        behind_proxy(inner) as url,
        open_page(browser, url, ignore_https_errors=True, has_touch=True) as page,
    ):
        problems = []
        for typed in ("a guess", TOKEN):
            await page.fill("#token", typed)
            problems.append(await page.text_content("#door-problem"))
            await page.keyboard.press("Enter")
        await shows(page, "#place", "main")
        yield types.SimpleNamespace(stage=stage, page=page, token_problems=problems)


@pytest_asyncio.fixture(loop_scope="module")
async def at_work(desk):
    yield desk.stage, desk.page
    await desk.page.set_viewport_size(WIDE)
    await desk.page.mouse.move(0, 0)
    await desk.page.evaluate("for (const id of ['dismiss', 'log-tab']) self[id].click()")
    await ask(desk.page, "feed.want({ zone: 'main' })")
    await shows(desk.page, "#actor-name", "main")


async def find(page, text):
    await page.fill("#search", text)
    await page.keyboard.press("Enter")
    await shows(page, "#actor-name", text)


async def overflows(page):
    """What reaches out of its part of the page, or has its text cut off."""
    return await page.evaluate("""[...document.querySelectorAll(
        'header > *, #clock, #timeline > *, .chart div, #tabs > *')].filter((each) => {
      const [own, part] = [each, each.closest('header, footer, aside')]
        .map((element) => element.getBoundingClientRect());
      const isCut = each.id !== 'facts' && each.scrollWidth > each.clientWidth + 1;
      return each.checkVisibility() && (isCut || own.right > Math.min(part.right, innerWidth));
    }).map((each) => each.id || each.textContent)""")


async def test_a_wrong_token_is_an_error_in_its_form(desk):
    assert desk.token_problems == ["", "That token is wrong."]


async def test_a_player_is_followed_across_a_logout_and_into_another_zone(at_work):
    stage, page = at_work
    ada = stage.join("ada b", (3_000, 4_000))
    await find(page, "ada b")
    await until(page, lambda: page.url.endswith("player=ada%20b"))
    log_out(stage, ada)
    await shows(page, "#hint", "Not in this zone")
    stage.join("bystander")
    ada = stage.join("ada b")
    await shows(page, "#tags", f"player #{ada.actor}")
    stage.server.warp(stage.server.players["ada b"], "cave7", (9_000, 9_000))
    stage.tick(4)
    await shows(page, "#place", "cave7")
    await until(page, "stage.chosen && Math.abs(stage.camera.x - 9000) < 50")
    await find(page, "bystander")  # who is in another zone by now
    await shows(page, "#place", "main")


async def test_an_older_refusal_shows_its_place_and_stays_in_sight(at_work):
    stage, page = at_work
    cheat(stage, stage.join("old", (3_000, 4_000)))
    stage.server.warp(stage.server.players["old"], "cave1")
    stage.tick(150)
    entry = page.locator("#refusals li", has_text="old")
    before = await entry.bounding_box()
    await entry.click()
    await shows(page, "#mark", "named a point 9000 cm away")
    assert await ask(page, "[stage.mark.track, stage.mark.claim]") == [[3000, 4000], [12000, 4000]]
    await until(page, "Math.abs(stage.camera.x - 7500) < 50")
    await shows(page, "#actor-name", "old")
    assert await entry.bounding_box() == before
    await page.mouse.move(0, 0)
    for number in range(6):
        cheat(stage, stage.join(f"new{number}", (3_000, 4_000)))
    await shows(page, "#refusals li:first-child", "new5")
    box = await entry.bounding_box()
    assert box["y"] + box["height"] <= WIDE["height"] + 1
    assert await ask(page, "stage.scene.zone") == "main"
    await page.click("#mark-follow")
    await shows(page, "#place", "cave1")


async def test_neither_a_tap_nor_a_new_entry_upsets_the_list(at_work):
    stage, page = at_work
    cheat(stage, tapped := stage.join("tapped", (3_000, 4_000)))
    await page.locator("#refusals button", has_text="tapped").tap()
    cheat(stage, stage.join("fresh", (3_000, 4_000)))
    await shows(page, "#refusals li:first-child", "fresh")
    stage.tick(50)
    cheat(stage, tapped)
    await shows(page, "#refusals li:first-child", "tapped")
    assert "tapped" in await page.evaluate("document.activeElement.closest('li').textContent")


async def test_a_suspects_finding_leads_to_its_zone_and_place(at_work):
    stage, page = at_work
    rogue = stage.join("rogue")
    stage.server.warp(stage.server.players["rogue"], "cave2", (2_000, 2_000))
    stage.tick(4)
    cheat(stage, rogue)
    log_out(stage, rogue)
    await page.click("#suspects-tab")
    await page.locator("#ranking > li", has_text="rogue").locator(".entry").click()
    await shows(page, "#place", "cave2")
    await shows(page, "#mark", "going too fast")
    await until(page, "Math.abs(stage.camera.x - 2000) < 50")


async def test_the_overview_has_every_zone_and_opens_one(at_work):
    _, page = at_work
    await page.click("#zones")
    await shows(page, "#zone-totals", "66 zones")
    assert await page.locator(".zone").count() == 66
    await page.fill("#zone-filter", "E64")
    await page.keyboard.press("Enter")
    await shows(page, "#actor-name", "cave64")


async def test_a_server_that_hangs_is_not_live(at_work, monkeypatch):
    stage, page = at_work
    await page.evaluate(LATER)
    await shows(page, "#status.bad", "no tick for")
    answer, asked, woken = Feed.encoded, asyncio.Event(), asyncio.Event()

    async def hang(feed, request):
        asked.set()
        await woken.wait()
        stage.tick()
        return await answer(feed, request)

    monkeypatch.setattr(Feed, "encoded", hang)
    await asked.wait()
    await page.evaluate(LATER)
    await shows(page, "#status.bad", "no answer for")
    woken.set()
    await shows(page, "#status.good", "live")


async def test_a_recording_knows_all_of_itself_at_any_tick_and_width(browser, reused_id_file, flat):
    async with (
        viewing(Playback(reused_id_file, flat)) as url,
        open_page(browser, f"{url}#tick=400&actor=1") as page,
    ):
        await shows(page, "#actor-name", "ada")
        await shows(page, "#refusals", "too fast \N{MULTIPLICATION SIGN}2")
        await find(page, "cheat")
        await shows(page, "#clock", "tick 500 ")
        await page.focus("#speed")
        for key, tick in (("ArrowRight", 501), ("[", 20), ("]", 600)):
            await page.keyboard.press(key)
            await shows(page, "#clock", f"tick {tick} ")
        await shows(page, "#mark", "9000 cm")
        assert await page.input_value("#speed") == "1"
        for width in (1200, 900, 700, 360):
            await page.set_viewport_size({"width": width, "height": 640})
            assert await overflows(page) == []
            assert (await page.locator("#inspector").bounding_box())["height"] > 200
