"""The Godot add-on's platformer: the vectors, and then a real server behind the laggy proxy."""

import asyncio
import contextlib
import json
import math

import pytest
from body_vectors import DECK_CM, HILL_CM, LANDING_CM, LANES, LEDGE_CM, START_CM, write_playground
from godot import ROOT, puppet
from laggy import LaggyProxy
from pytest import approx

from truestep.game import Attacked, Kind, Model, Platform, Refused, host_game
from truestep.node import Node, load_config
from truestep.protocol import encode
from truestep.protocol import messages as m
from truestep.sim import Cause, Func, Gate, PlatformerRules

CONFIG = """
server.player_model = "choice"
rules.platformer.tolerance_cm = 1
zones = [{name = "main", map = MAP}, {name = "other", map = MAP}]
"""
LIFT_CM = 250


@pytest.fixture(scope="module")
def engine():
    with puppet("tests/platformer.gd") as running:
        yield running


@pytest.fixture
def godot(engine):
    yield engine
    engine.ask("finish()")
    assert engine.take_complaints() == []


def test_the_step_matches_the_vectors_to_the_bit(godot):
    lists = json.loads((ROOT / "sdk/vectors/bodies.json").read_text())
    wanted = [[run["trail_sub"], run["end"]] for run in lists["runs"]]
    assert godot.ask("runs(lists)", lists=lists) == wanted


@pytest.mark.parametrize(
    ("messages", "detail"),
    [
        ([[80, 0, 5]], "not a time and a map"),
        ([[80, 0, {}]], "no usable lead_ms"),
        ([m.Change(1, 2, 0, 0, 0, 0, body=[0] * 24)], "before the physics"),
        ([m.Physics(0, PlatformerRules()), [66, 1, 2, *[0] * 7, ["x"] * 24]], "malformed"),
        ([m.Physics(0, PlatformerRules()), m.Platforms([[1, 2]])], "platform's row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_message_ends_the_session(godot, messages, detail):
    joined = m.Joined(1, "ann", "main", "demo", 3, 3, 100, 0, 0, 25, 5500, 0)
    stream = b"".join(map(encode, [joined, *messages]))
    reason, said = godot.ask("vectors.ending(hex)", hex=stream.hex())
    assert reason == "malformed" and detail in said


class Playground:
    """Its server corrects a prediction that is over 1 cm out."""

    def __init__(self, godot, node):
        self.godot, self.refusals, self.attackers = godot, [], []
        zones = node.server.zones.values()
        self.games = [host_game(node.server, zone, self._setup) for zone in zones]
        lift = Platform(at=(START_CM, LANES["lift"], 20), route=(0, 0, LIFT_CM), travel_ms=1_200)
        self.games[0].platforms.add(lift)
        self.proxy, self.port, self.turn = LaggyProxy(1), 0, asyncio.Lock()

    def _setup(self, game):
        game.on(Refused)(lambda e: self.refusals.append((e.actor.name, e.verdict.explain())))
        game.on(Attacked, Kind.PLAYER)(lambda event: self.attackers.append(event.actor.name))


@contextlib.asynccontextmanager
async def playground(godot, folder):
    path = folder / "server.toml"
    path.write_text(CONFIG.replace("MAP", json.dumps(str(write_playground(folder)))))
    async with Node(load_config(path, {"port": 0}, {})).running() as node:
        served = Playground(godot, node)
        async with served.proxy.before({"native": node.addresses["native"][1]}) as ports:
            served.port = ports["native"]
            yield served


class Player:
    """One of Godot's players, which is `P` in an expression, and its actor on the server."""

    def __init__(self, served, name, node=None):
        self.served, self.name, self._node = served, name, node or f"players['{name}']"

    @property
    def actor(self):
        return next(a for game in self.served.games for a in game.players if a.name == self.name)

    async def __call__(self, expression, **values):
        async with self.served.turn:
            return await self.served.godot(expression.replace("P.", f"{self._node}."), **values)

    async def until(self, condition, doing=None):
        async with asyncio.timeout(30):
            while not (condition() if callable(condition) else await self(condition)):
                await asyncio.sleep(0.05)
                if doing:
                    await self(doing)

    async def run(self, degrees=90):
        await self("[P.set('camera_heading', h), P.press(1)]", h=math.radians(degrees))

    async def goes(self, distance_cm=100):
        start = self.actor.position
        await self.until(lambda: self.actor.distance_to(start) >= distance_cm)

    async def rest(self):
        """Stop, and wait until it is shown where the server has it."""
        await self("P.stop()")
        near = "P.is_idle() and P.position.distance_to(Vector3(x, z, y) / 100) < 0.03"
        async with asyncio.timeout(30):
            while not await self(near, x=self.actor.x, y=self.actor.y, z=self.actor.z):
                await asyncio.sleep(0.05)

    async def start_at(self, x, y, z=0):
        self.actor.place(x, y, z)
        await self.until(
            f"Vector2(P.position.x, P.position.z).distance_to(Vector2({x}, {y}) / 100) < 1"
        )


async def slope(player):
    await player.run()
    await player.until(lambda: player.actor.z >= HILL_CM)
    await player.until("P.body.footing == 2", doing="P.jump()")


async def steps(player):
    await player.run()
    await player.until(lambda: player.actor.z == approx(LANDING_CM, abs=1))


async def ledge(player):
    await player.run()
    await player.until(lambda: player.actor.x > 1_950)
    assert player.actor.z == 0
    await player.until("P.position.x > 21", doing="P.jump()")
    await player.until(lambda: player.actor.z == approx(LEDGE_CM, abs=1))


async def walls(player):
    await player.run(50)
    await player.until(lambda: player.actor.x > 2_300)


async def bridge(player):
    await player("P.walk_to(Vector3(29, 0, y / 100))", y=LANES["bridge"])
    await player.until(lambda: abs(player.actor.x - 2_900) < 40 and player.actor.z == DECK_CM)
    await player.start_at(2_600, LANES["bridge"])
    await player.until("P.body.surface == 4 or P.position.y > 0.3", doing="P.jump()")
    await player.rest()
    assert player.actor.z == 0


async def clutter(player):
    player.actor.game.spawn(2_300, 5_800, kind=Kind.STONE, radius_cm=100)
    await player.run()
    await player.until(lambda: player.actor.x > 2_500, doing="P.jump()")


async def lift(player):
    await player.start_at(START_CM + 50, LANES["lift"], 2 * LIFT_CM)
    await player.until(lambda: player.actor.body.platform and player.actor.z > LIFT_CM / 2)
    await player.until("P.body.footing == 0", doing="P.jump()")
    await player.run()
    await player.until(lambda: player.actor.z == 0)


async def gates(player):
    await player.run()
    for gate in (Gate.PARALYSIS, Gate.LOCK):
        player.actor.apply_gate(gate)
        await player.until("P.gates and not P.body.stick")
        player.actor.clear_gate(gate)
        await player.until("not P.gates")
    player.actor.set_speed(60)
    await player.until("P.status.speed_cm_s == 480")
    await player.goes()


async def pushes(player):
    await player.run()
    y = player.actor.y
    player.actor.knock_back(0, 300, 5)
    await player.until(f"P.position.z > {y + 290} / 100.0 and not P.gates")
    player.actor.launch(0, 400, 500)
    await player.until(f"P.position.z > {y + 500} / 100.0")
    await player("P.act(action)", action=Func.ATTACK)
    await player.until(lambda: player.name in player.served.attackers)


async def warp(player):
    await player.run()
    await player.goes()
    player.actor.warp("other", (9_000, 9_000))
    await player.until("P.connection.zone.name == 'other' and P.connection.is_playing()")
    await player.run()
    await player.goes()


async def models(player):
    await player.run()
    for model in (Model.CLASSIC, Model.PLATFORMER):
        player.actor.set_model(model)
        await player.until("P.body == null" if model == Model.CLASSIC else "P.body != null")
        await player.goes()


async def test_players_are_never_corrected_on_a_laggy_course(godot, tmp_path):
    async def play(served, number, leg):
        player = Player(served, leg.__name__)
        await player("add_player(name, port)", name=player.name, port=served.port)
        await player.until("P.connection.is_playing()")
        await player.start_at(START_CM, LANES.get(player.name, 1_000 * (number + 1)))
        await leg(player)
        await player.rest()
        assert await player("P.connection.session.corrections") == 0
        if leg not in (clutter, gates, pushes, models):  # nor quietly put right
            assert [Cause.STOP] not in await player("said(name, 'placed')", name=player.name)

    legs = slope, steps, ledge, walls, bridge, clutter, lift, gates, pushes, warp, models
    async with playground(godot, tmp_path) as served, asyncio.TaskGroup() as group:
        for number, leg in enumerate(legs):
            group.create_task(play(served, number, leg))
    assert served.refusals == []
    assert served.proxy.stalls > 0


async def test_a_wrong_step_is_corrected_and_the_scene_shows_platforms_and_others(godot, tmp_path):
    async with playground(godot, tmp_path) as served:
        player = Player(served, "ann", "player")
        settings = {"port": served.port, "player_name": "ann", "cache_folder": ""}
        await godot("start(settings)", settings=settings)
        await player.until("connection.is_playing()")
        assert await godot("[player.jump(), player.body]") == [None, None]
        player.actor.set_model(Model.PLATFORMER)
        await player.start_at(START_CM, LANES["lift"], LIFT_CM + 30)
        await player.until("player.body.platform and abs(player.velocity.y) > 1")
        deck = "world.get_node('Platforms').get_child(0)"
        await player.until(f"abs({deck}.position.y + 0.15 - player.position.y) < 0.002")
        assert await godot(f"{deck}.scale") == approx([3, 0.3, 3])

        hare = served.games[0].spawn(START_CM, LANES["lift"] + 900, model=Model.PLATFORMER)
        hare.steer(0, 0, jump=True)
        await player.start_at(START_CM, LANES["lift"] + 1_500)  # a new platform excuses errors
        await godot("connection.session.platformer._physics.tuning.set('jump', 600 * 256)")
        assert served.refusals == []
        space = "[key('Space', true), key('Space', false)]"
        await player.until("connection.session.corrections", doing=space)
        assert {name for name, _ in served.refusals} == {"ann"}
        await player.until(f"others.actors.has({hare.id})")
        async with asyncio.timeout(30):  # one stall of the proxy can hide a whole flight
            while not await player(f"others.actors[{hare.id}].position.y > 1.5"):
                if hare.z == 0:
                    hare.launch(0, 0, 700)
                await asyncio.sleep(0.05)
