"""The web client's arithmetic, with no sockets: the vectors, and a maze judged by the validator."""

import base64
import itertools
import json
import random

import pytest
from scenes import write_cluttered_scene
from web import ROOT, run

from truestep.maps import load_map
from truestep.sim import Commands, Kind, Move, Spawn, Trait, World
from truestep.sim.codes import ABSENT, EventKind

EXACT = Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT | Trait.ACKS | Trait.EXACT)
MIDDLE_CM = 25_600
DISCS = [(25_000, 25_300, 150), (26_300, 26_100, 320)]


@pytest.fixture(scope="module")
def cluttered(tmp_path_factory):
    return load_map(write_cluttered_scene(tmp_path_factory.mktemp("cluttered")))


def run_walks(built, game_map, **plan):
    blobs = (game_map.chunk_blob(column, row) for column in (0, 1) for row in (0, 1))
    plan = {"discs": [], "ways": [], "starts": [], "seconds": 0} | plan
    plan["chunks"] = [base64.b64encode(blob).decode() for blob in blobs]
    return json.loads(run("node", built / "walks.js", input=json.dumps(plan)))


def points_near_middle(count):
    dice = random.Random(7)
    return [[MIDDLE_CM + dice.randint(-2_200, 2_200) for _ in "xy"] for _ in range(count)]


def test_it_passes_the_shared_vectors(built):
    report = run("node", "--test-reporter=tap", built / "vectors.js", ROOT / "sdk/vectors")
    assert "# pass 9\n" in report


def test_it_agrees_with_the_server_on_which_ways_are_clear(built, cluttered):
    dice, ways, reaches = random.Random(3), [], itertools.cycle([3, 25, 150, 700])
    for number, (x, y) in enumerate(points_near_middle(20_000)):
        reach = next(reaches)
        dx, dy = dice.randint(-reach, reach), dice.randint(-reach, reach)
        if number % 5 == 0:  # exactly through the corners of cells
            x, y, dy = x - x % 50, y - y % 50, dx
        ways.append(((x, y), (x + dx, y + dy)))
    clear = run_walks(built, cluttered, ways=ways)["clear"]
    assert clear == [cluttered.can_walk(*way) for way in ways]
    assert 0.2 < sum(clear) / len(clear) < 0.9


def test_an_honest_walker_is_never_refused_among_obstacles(built, cluttered):
    world, commands = World(cluttered), Commands()
    for x, y, radius_cm in DISCS:
        commands.spawn(world.new_id(), x, y, Spawn(kind=Kind.STONE, radius_cm=radius_cm))
    world.step(commands)
    discs = [(a.x, a.y, a.radius_cm) for a in map(world.actor, world.ids())]
    actors = [world.new_id() for _ in range(24)]
    for actor, point in zip(actors, points_near_middle(24), strict=True):
        commands.spawn(actor, *point, EXACT)
        commands.acknowledge(actor, 1)
    world.step(commands)
    starts = [(a.x, a.y, a.speed_cm_s) for a in map(world.actor, actors)]
    result = run_walks(built, cluttered, discs=discs, starts=starts, seconds=60)
    sent = [(p, actor) for actor, walk in zip(actors, result["walks"], strict=True) for p in walk]
    refusals = []
    for packet, actor in sorted(sent, key=lambda one: one[0]["stampMs"]):
        while world.now_ms < packet["stampMs"]:
            refusals += world.step(commands).events_of(EventKind.REFUSED)
        commands.arrival_ms, exact = packet["stampMs"] + 40, packet.get("exact", (ABSENT, ABSENT))
        move = Move(packet["func"], packet["rot"], *packet["named"], packet["stampMs"], 1, *exact)
        commands.packet(actor, move)
    assert refusals + world.step(commands).events_of(EventKind.REFUSED) == []
    assert result["touches"] > 5_000
