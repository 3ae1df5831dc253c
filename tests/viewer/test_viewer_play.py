"""Play mode: its collision against the server's, and a player in a real browser."""

import asyncio
import itertools
import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from browsers import WAIT_S, ask, open_page, shows, until
from scenes import write_cluttered_scene
from viewers import running_node, still_server, viewing

from truestep.maps import load_map
from truestep.protocol import FrameSplitter, Record, apply_records, decode_server, encode, messages
from truestep.sim import Commands, Func, Gate, Kind, Model, Move, Spawn, Trait, World
from truestep.sim.codes import ABSENT, EventKind
from truestep.viewer.live import Live

pytestmark = pytest.mark.asyncio(loop_scope="module")

WALKERS = (Path(__file__).parent / "walkers.js").read_text()
EXACT = Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT | Trait.ACKS | Trait.EXACT)
MIDDLE_CM = 25_600, 25_600
DISCS = [(25_000, 25_300, 150), (26_300, 26_100, 320)]


@pytest.fixture(scope="module")
def cluttered(tmp_path_factory):
    return load_map(write_cluttered_scene(tmp_path_factory.mktemp("cluttered")))


async def run_walkers(browser, game_map, **plan):
    chunks = itertools.product(range(game_map.columns), range(game_map.rows))
    held = [f"{column}/{row}" for column, row in chunks if game_map.chunk_blob(column, row)]
    plan = {"discs": [], "ways": [], "starts": [], "seconds": 0, "haste": 1, "blind": False} | plan
    plan.setdefault("frameMsMax", 40)
    async with (
        viewing(Live(still_server(game_map))) as url,
        open_page(browser, f"{url}icon.svg") as page,
    ):
        plan = json.dumps(plan | {"digest": game_map.digest, "chunks": held})
        return json.loads(await page.evaluate(f"(plan) => ({WALKERS})(JSON.parse(plan))", plan))


def points_near(middle, reach_cm, count):
    seeded = random.Random(7)
    return [[at + seeded.randint(-reach_cm, reach_cm) for at in middle] for _ in range(count)]


async def refusals_of_walks(browser, game_map, middle, players=24, reach_cm=2_000, **plan):
    """Walk in the browser, and have a world judge the packets. Also counts touches of walls."""
    world, commands, discs = World(game_map), Commands(), plan.get("discs", [])
    for x, y, radius_cm in discs:
        commands.spawn(world.new_id(), x, y, Spawn(kind=Kind.STONE, radius_cm=radius_cm))
    world.step(commands)
    plan["discs"] = [(a.x, a.y, a.radius_cm) for a in map(world.actor, world.ids())]
    actors = [world.new_id() for _ in range(players)]
    for actor, point in zip(actors, points_near(middle, reach_cm, players), strict=True):
        commands.spawn(actor, *point, EXACT)
        commands.acknowledge(actor, 1)
    world.step(commands)
    starts = [(a.x, a.y, round(a.speed_cm_s * 256)) for a in map(world.actor, actors)]
    result = await run_walkers(browser, game_map, starts=starts, **plan)
    sent = [(p, actor) for actor, walk in zip(actors, result["walks"], strict=True) for p in walk]
    refusals = []
    for (sent_ms, func, _, rot, x, y, stamp_ms, ack, *exact), actor in sorted(
        sent, key=lambda one: one[0][0]
    ):
        while world.now_ms + 40 < sent_ms + 20:
            refusals += world.step(commands).events_of(EventKind.REFUSED)
        commands.arrival_ms = sent_ms + 20
        commands.packet(actor, Move(func, rot, x, y, stamp_ms, ack, *exact or (ABSENT, ABSENT)))
    return refusals + world.step(commands).events_of(EventKind.REFUSED), result["touches"]


async def test_the_browser_agrees_with_the_server_on_which_ways_are_clear(browser, cluttered):
    starts, steps = points_near(MIDDLE_CM, 2_200, 20_000), itertools.cycle([3, 25, 150, 700])
    seeded = random.Random(3)
    ways = []
    for number, ((x, y), reach) in enumerate(zip(starts, steps, strict=False)):
        dx, dy = seeded.randint(-reach, reach), seeded.randint(-reach, reach)
        if number % 5 == 0:  # exactly through the corners of cells
            x, y, dy = x - x % 50, y - y % 50, dx
        ways.append(((x, y), (x + dx, y + dy)))
    clear = (await run_walkers(browser, cluttered, ways=ways))["clear"]
    assert [
        way for way, js in zip(ways, clear, strict=True) if js != cluttered.can_walk(*way)
    ] == []
    assert 0.2 < sum(clear) / len(clear) < 0.9


async def test_an_honest_walker_is_never_refused_along_walls(browser, cluttered):
    refusals, touches = await refusals_of_walks(
        browser, cluttered, MIDDLE_CM, seconds=60, discs=DISCS
    )
    assert touches > 5_000
    assert refusals == []


async def test_the_browsers_walker_slides_round_the_corner_of_a_house(browser):
    plan = {"starts": [(30_400, 36_400, 450 * 256)], "seconds": 6, "held": [-1, -1]}
    (walk,) = (await run_walkers(browser, load_map(), **plan))["walks"]
    assert walk[-1][4] < 30_000


@pytest.mark.parametrize("fault", [{"blind": True}, {"haste": 1.5}])
async def test_a_walker_that_ignores_walls_or_hurries_is_refused(browser, cluttered, fault):
    refusals, _ = await refusals_of_walks(browser, cluttered, MIDDLE_CM, seconds=10, **fault)
    assert refusals


def eventful_views():
    """What a server shows a player of actors that do everything that has a record."""
    server, written = still_server(), []
    zone, wire = server.zones["main"], SimpleNamespace(write=written.append, close=lambda: None)
    server.connect(wire).receive(encode(messages.Hello(1)) + encode(messages.Join("ada")))
    commands, (x, y) = zone.commands, zone.map.spawn_cm
    wolf, hare, fighter = (zone.world.new_id() for _ in range(3))
    commands.spawn(wolf, x, y, Spawn(name="Ærø"))
    commands.spawn(hare, x, y)
    commands.spawn(fighter, x, y, Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT))
    commands.set_model(hare, Model.PLATFORMER)
    script = {
        2: lambda: commands.go(wolf, x - 700, y + 300),
        4: lambda: commands.go(wolf, x - 700, y + 300),
        5: lambda: commands.steer(hare, -0.5, 0.3, jump=True),
        6: lambda: commands.packet(fighter, Move(Func.ATTACK, 9, x, y, zone.world.now_ms)),
        8: lambda: commands.set_speed(wolf, 60),
        12: lambda: commands.halt(wolf),
        14: lambda: commands.remove(fighter),
    }
    for tick in range(20):
        script.get(tick, lambda: None)()
        zone.tick(40 * tick)
        zone.send()
    received = map(decode_server, FrameSplitter(1 << 20).feed(b"".join(written)))
    return [(view.time_ms, view.records) for view in received if isinstance(view, messages.View)]


async def test_the_browser_reads_every_kind_of_record_as_the_library_does(browser):
    views, known, kinds, expected = eventful_views(), {}, set(), []
    for time_ms, records in views:
        kinds |= {kind for kind, _ in apply_records(known, time_ms, records)}
        places = (seen.position_at(time_ms + 100) for seen in known.values())
        expected += itertools.chain(*places)
    assert kinds == set(Record)
    read = """async (views) => {
        const sight = new (await import("/play/sight.js")).Sight();
        return views.flatMap(([timeMs, records]) => {
            sight.apply([timeMs, Uint8Array.from(records)]);
            return sight.at(timeMs + 100).flatMap(({ x, y }) => [x, y]);
        });
    }"""
    async with viewing() as url, open_page(browser, f"{url}icon.svg") as page:
        found = await page.evaluate(read, [[time_ms, list(data)] for time_ms, data in views])
    assert found == pytest.approx(expected, abs=1e-6)


async def joined(page, zone):
    await until(page, "playMode.session?.ready")
    (player,) = zone.players.values()
    return lambda: zone.world.actor(player.actor)


async def comes_to_rest_where_the_server_has_it(page, actor):
    """Gives that place."""
    resting = "!playMode.session.walker.goal && playMode.session.walker.point.map(Math.floor)"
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
        assert "Ærø" in (names := await ask(page, "playMode.session.others().map((a) => a.name)"))
        assert "far" not in names
        await ask(page, f"playMode.click([{x + 400}, {y}])")
        rest_x, _ = await comes_to_rest_where_the_server_has_it(page, actor)
        assert (rest_x - x, actor().track.corrections) == (pytest.approx(200, abs=3), 0)

        zone.commands.teleport(actor().id, *zone.map.nearest_free(68_000, 68_000))
        await until(page, "String([...playMode.session.ground.chunks.keys()]) === '2/2'")
