"""The course through the laggy proxy, in Node and in browsers. The runs mostly wait, so they are
made side by side."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer as Site
from browsers import chromium, open_page
from course import course, run_client
from course_legs import LEGS
from web import BUNDLE, remote

PLAYERS = 10
FAULTY_LEGS = 6
RUN_S_MAX = 250
PAGE = """<!doctype html><script type="module">
import { Client } from "/client.js";
import { runCourse } from "/course.js";
const report = (text) => fetch("/report", { method: "POST", body: text });
addEventListener("error", (event) => report(event.message));
try {
  const runs = [];
  for (let n = 0; n < PLAYERS; n++) { // in turn, since Firefox opens one socket at a time
    const client = new Client("ws://127.0.0.1:PORT", { name: `p${n}` });
    runs.push(runCourse(client));
    await Promise.race([runs[n], new Promise((resolve) => client.on("joined", resolve))]);
  }
  await Promise.all(runs);
  const stored = await (await caches.open("truestep-chunks")).keys();
  report(stored.length ? "" : "no chunk was stored");
} catch (error) {
  report(String(error));
}
</script>"""
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "layout.frame_rate": 1,
}
"""It reaches nothing but loopback, and spends little on starting and drawing."""
FAULTS = {
    "dead_end": ("Chunk.prototype.blocked = () => false", "obstacle"),
    "speeds": ("c.player.throttle = 3", "allowed"),
    "bridge": ("Chunk.prototype.height = Chunk.prototype.terrainHeight", "rests at"),
    "gate.sleep": (
        "Object.defineProperty(c.player, 'gates', { get: () => [], set() {} })",
        "gate",
    ),
}
"""By the leg that must catch each: how it is planted, and a word of the finding."""


@contextlib.asynccontextmanager
async def in_chromium(url, _scratch):
    async with chromium() as browser, open_page(browser, url):
        yield


@contextlib.asynccontextmanager
async def in_firefox(url, scratch):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    lines = (f'user_pref("{key}", {json.dumps(to)});\n' for key, to in FIREFOX_SETTINGS.items())
    (scratch / "user.js").write_text("".join(lines))
    process = await asyncio.create_subprocess_exec(
        *(program, "--headless", "--no-remote", "--window-size=200,200", "--profile", scratch, url),
        stdout=subprocess.DEVNULL,
        env=os.environ | {"HOME": str(scratch)},
        start_new_session=True,
    )
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def browser_run(opened_in, built, scratch):
    reported = asyncio.Queue()

    async def page(_request):
        text = PAGE.replace("PORT", str(served.ports["websocket"])).replace("PLAYERS", str(PLAYERS))
        return web.Response(text=text, content_type="text/html")

    async def script(request):
        path = {"client": BUNDLE, "course": built / "course.js"}[request.match_info["name"]]
        return web.FileResponse(path)

    async def report(request):
        reported.put_nowait(await request.text())
        return web.Response()

    app = web.Application()
    app.add_routes([web.get("/", page), web.get("/{name}.js", script), web.post("/report", report)])
    async with course() as served, Site(app) as site, opened_in(str(site.make_url("/")), scratch):
        return await reported.get(), served.report()


async def node_run(built):
    urls = "ws://127.0.0.1:{websocket}", "tcp://127.0.0.1:{native}"
    async with course(seed=2) as served:
        return await run_client(
            served, "node", built / "players.js", PLAYERS, *urls
        ), served.report()


async def faulty_run(built, leg):
    async with course(legs=[leg] * FAULTY_LEGS) as served, remote(built) as js:
        url = f"tcp://127.0.0.1:{served.ports['native']}"
        start = f"globalThis.c = new Client('{url}', {{ name: 'ada' }}); runCourse(c)"
        assert await js(f"{start}; void ({FAULTS[leg][0]})") is None
        while True:
            found = "; ".join([*served.faults, *served.excused])
            if FAULTS[leg][1] in found or served.finished:
                return found
            await asyncio.sleep(0.1)


async def outcome(run):
    try:
        async with asyncio.timeout(RUN_S_MAX):
            return await run
    except (Exception, pytest.skip.Exception) as error:
        return error


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def outcomes(built, tmp_path_factory):
    runs = {
        "node": node_run(built),
        "chromium": browser_run(in_chromium, built, None),
        "firefox": browser_run(in_firefox, built, tmp_path_factory.mktemp("firefox")),
        **{leg: faulty_run(built, leg) for leg in FAULTS},
    }
    return dict(zip(runs, await asyncio.gather(*map(outcome, runs.values())), strict=True))


def result(outcomes, name):
    if isinstance(outcomes[name], BaseException):
        raise outcomes[name]
    return outcomes[name]


@pytest.mark.parametrize("runtime", ["node", "chromium", "firefox"])
def test_it_runs_the_whole_course_with_no_correction(outcomes, runtime):
    problem, report = result(outcomes, runtime)
    assert (problem or None, report["faults"], report["missed"]) == (None, [], [])
    assert report["covered"].keys() >= LEGS.keys()
    assert report["stalls"] >= PLAYERS // 2


@pytest.mark.parametrize("leg", FAULTS)
def test_the_course_catches_a_planted_fault(outcomes, leg):
    assert FAULTS[leg][1] in result(outcomes, leg)
