import math
import random

import pytest
from grids import map_from_rows, open_map
from hypothesis import given
from hypothesis import strategies as st

from truestep.sim import (
    Commands,
    Func,
    Gate,
    Kind,
    Move,
    Refused,
    Rules,
    Spawn,
    Trait,
    Verdict,
    World,
)
from truestep.sim.collision.obstacles import way_clear
from truestep.sim.collision.solids import SOLIDS_MAX

STONE, MOVER = 1, 2
CENTRE = (6_400, 6_400)  # where four of the index's buckets meet
GRACE_TICKS = 25 * 3 + 1


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


def scene(ground, start, mover=Kind.MONSTER, traits=0, centre=CENTRE):
    world, commands = World(ground), Commands()
    commands.spawn(STONE, *centre, Spawn(kind=Kind.STONE, radius_cm=200))
    commands.spawn(MOVER, *start, Spawn(kind=mover, traits=traits))
    world.step(commands)
    return world, commands


def path(world, commands, ticks):
    points = []
    for _ in range(ticks):
        world.step(commands)
        view = world.actor(MOVER)
        points.append((view.x, view.y))
    return points


@pytest.mark.parametrize("kind", [Kind.MONSTER, Kind.PLAYER])
@pytest.mark.parametrize("percent", [100, 1_000])
def test_a_stone_stops_an_actor_at_its_rim(field, kind, percent):
    world, commands = scene(field, (5_000, 6_400), kind)
    commands.set_speed(MOVER, percent)
    commands.go(MOVER, 8_000, 6_400)
    assert 6_190 <= path(world, commands, 200)[-1][0] <= 6_200


def test_an_actor_slides_round_a_stone_and_never_enters_it(field):
    world, commands = scene(field, (5_000, 6_480))
    commands.go(MOVER, 8_000, 6_480)
    points = path(world, commands, 250)
    assert points[-1] == (8_000, 6_480)
    assert 200 <= min(math.dist(point, CENTRE) for point in points) < 205


def test_a_knock_back_stops_at_a_stone_and_a_teleport_lands_beside_it(field):
    world, commands = scene(field, (6_000, 6_400))
    commands.knock_back(MOVER, 3_000, 0)
    assert 6_190 <= path(world, commands, 1)[0][0] <= 6_200
    commands.teleport(MOVER, 6_400, 6_450)
    assert path(world, commands, 1) == [(6_400, 6_602)]


def test_an_actor_may_leave_a_stone_that_appeared_around_it_but_not_come_back(field):
    world, commands = scene(field, (6_350, 6_400))
    commands.go(MOVER, 7_000, 6_400)
    assert path(world, commands, 50)[-1] == (7_000, 6_400)
    commands.go(MOVER, 6_350, 6_400)
    assert path(world, commands, 50)[-1][0] >= 6_600


@pytest.mark.parametrize("opening", ["remove", "kill", "move"])
def test_a_door_closes_a_gateway_until_it_is_removed_killed_or_moved(tmp_path, opening):
    gateway = map_from_rows(tmp_path, ["     #"] * 4 + ["", ""] + ["     #"] * 9)
    world, commands = scene(gateway, (100, 430), centre=(550, 500))
    commands.go(MOVER, 1_200, 430)
    assert path(world, commands, 100)[-1][0] < 500
    if opening == "kill":
        commands.apply_gate(STONE, Gate.DEAD)
    elif opening == "move":
        commands.teleport(STONE, 5_000, 5_000)
    else:
        commands.remove(STONE)
    commands.go(MOVER, 1_200, 500)
    assert path(world, commands, 100)[-1] == (1_200, 500)


def claim(world, x, y, func=Func.WAIT):
    commands = Commands(world.now_ms + 40)
    commands.packet(MOVER, Move(func, 0, x, y, world.now_ms))
    return world.step(commands)


@pytest.mark.parametrize(("waited", "refused"), [(GRACE_TICKS - 1, False), (GRACE_TICKS, True)])
def test_a_client_is_held_to_a_new_solid_only_once_it_must_know_of_it(field, waited, refused):
    world, commands = scene(field, (6_150, 6_400), Kind.PLAYER, Trait.CLIENT)
    path(world, commands, waited)
    refusals = [event for event in claim(world, 6_300, 6_400).events if isinstance(event, Refused)]
    assert [event.reason for event in refusals] == [Verdict.BLOCKED] * refused


def test_a_client_caught_inside_a_solid_walks_out_uncorrected(field):
    world, commands = scene(field, (6_150, 6_400), Kind.PLAYER, Trait.CLIENT)
    claim(world, 6_300, 6_400)
    for x in (6_400, 6_550, 6_700):
        path(world, commands, GRACE_TICKS)
        assert claim(world, x, 6_400).verdicts[0] == Verdict.ACCEPTED


def test_a_wrong_guess_does_not_shut_a_client_out_of_the_solid_that_it_is_in(field):
    world, commands = scene(field, (6_400, 6_560), Kind.PLAYER, Trait.CLIENT)
    claim(world, 6_400, 6_560)
    path(world, commands, 2 * GRACE_TICKS)
    claim(world, 6_400, 6_860, Func.MOVE)
    assert world.actor(MOVER).track.y > 6_600, "guessed to have left"
    assert claim(world, 6_400, 6_578).verdicts[0] == Verdict.ACCEPTED
    assert claim(world, 6_400, 6_610).verdicts[0] == Verdict.ACCEPTED
    assert claim(world, 6_400, 6_560).verdicts[0] == Verdict.BLOCKED, "known to have left"


def test_a_client_that_is_held_up_inside_a_solid_is_not_shut_out_by_a_far_hint(field):
    world, commands = scene(field, (6_400, 6_400), Kind.PLAYER, Trait.CLIENT)
    path(world, commands, GRACE_TICKS)
    for _ in range(10):
        path(world, commands, 7)
        claim(world, 6_400, 7_390, Func.MOVE)
    assert world.actor(MOVER).track.y > 7_300
    assert claim(world, 6_400, 6_400).verdicts[0] == Verdict.ACCEPTED


@pytest.mark.parametrize("hinting", [False, True])
@pytest.mark.parametrize(("seconds", "verdict"), [(15, "ACCEPTED"), (50, "BLOCKED")])
def test_an_excuse_from_a_solid_runs_out(field, hinting, seconds, verdict):
    world, commands = scene(field, (6_100, 6_400), Kind.PLAYER, Trait.CLIENT)
    for second in range(seconds):
        if hinting or second == 0:
            claim(world, 6_100, 6_400 + second % 2, Func.MOVE)
        path(world, commands, 24)
    assert claim(world, 6_400, 6_400).verdicts[0] == Verdict[verdict]


@pytest.mark.parametrize(("version", "verdict"), [(1, "BLOCKED"), (2, "ACCEPTED")])
def test_an_excuse_lasts_while_its_client_is_held_up(field, version, verdict):
    world, commands = World(field, Rules(version=version)), Commands()
    commands.spawn(MOVER, 6_400, 6_400, Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT))
    for second in range(50):
        path(world, commands, 24)
        claim(world, 6_100, 6_400, Func.MOVE)
        if second == 5:
            commands.spawn(STONE, *CENTRE, Spawn(kind=Kind.STONE, radius_cm=200))
    assert claim(world, 6_400, 6_400).verdicts[0] == Verdict[verdict]


@pytest.mark.parametrize(("last", "verdict"), [(Func.MOVE, "ACCEPTED"), (Func.WAIT, "BLOCKED")])
def test_a_solid_may_have_appeared_on_a_stretch_that_a_runner_never_reported(field, last, verdict):
    world, commands = World(field), Commands()
    commands.spawn(MOVER, 6_150, 6_400, Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT | Trait.EXACT))
    commands.packet(MOVER, Move(last, 0, 6_150, 6_400, 0, -1, 6_150, 6_400))
    world.step(commands)
    for stone, y in ((STONE, 6_400), (3, 6_450)):
        commands.spawn(stone, 6_400, y, Spawn(kind=Kind.STONE, radius_cm=200))
    path(world, commands, 2 * GRACE_TICKS)
    assert claim(world, 6_300, 6_400).verdicts[0] == Verdict[verdict]


def test_stale_claims_do_not_shut_a_client_out_of_the_solid_that_it_was_put_in(field):
    world, commands = scene(field, (6_150, 6_400), Kind.PLAYER, Trait.CLIENT)
    commands.teleport(MOVER, 6_300, 6_400)
    world.step(commands)
    claim(world, 6_500, 6_400)
    claim(world, 6_700, 6_400)  # for all that the server can tell, from the new place
    path(world, commands, GRACE_TICKS)
    assert claim(world, 6_300, 6_400).verdicts[0] == Verdict.ACCEPTED


def test_a_claim_that_rounding_put_inside_a_solid_beside_a_wall_is_accepted(tmp_path):
    ground = map_from_rows(tmp_path, [*[""] * 62, "#" * 99])
    world, commands = scene(ground, (6_700, 6_340), Kind.PLAYER, Trait.CLIENT | Trait.EXACT)
    path(world, commands, GRACE_TICKS)
    claim(world, 6_592, 6_342)
    assert claim(world, 6_572, 6_300).verdicts[0] == Verdict.ACCEPTED


def test_a_player_that_returns_to_a_solids_place_is_not_moved(field):
    world, commands = scene(field, (6_000, 6_400))
    commands.spawn(3, 6_390, 6_400, Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT))
    commands.spawn(4, 6_390, 6_400, Spawn(kind=Kind.MONSTER))
    world.step(commands)
    assert world.actor(3).x == 6_390 and world.actor(4).x < 6_200


def test_with_no_room_beside_a_solid_a_teleport_lands_inside_it(tmp_path):
    cave = map_from_rows(tmp_path, ["#" * 30, "#." + "#" * 28, *["#" * 30] * 28])
    world, commands = scene(cave, (6_000, 6_400), centre=(150, 150))
    commands.teleport(MOVER, 160, 160)
    assert path(world, commands, 1) == [(160, 160)]


def test_a_restored_world_has_its_solids_from_the_first_command(field):
    world, commands = scene(field, (6_000, 6_400))
    copy = World(field)
    copy.restore(world.snapshot())
    commands.knock_back(MOVER, 3_000, 0)
    rows = commands.take()
    world.step(rows)
    copy.step(rows)
    assert copy.hash() == world.hash()


def test_a_solid_past_the_limit_is_refused(field):
    world, commands = World(field), Commands()
    for actor in range(1, SOLIDS_MAX + 2):
        commands.spawn(actor, 2 * actor, actor, Spawn(kind=Kind.DOOR, radius_cm=10))
    assert world.step(commands).verdicts.tolist() == [0] * SOLIDS_MAX + [Verdict.IGNORED]


@pytest.fixture(scope="module")
def quarry(field):
    dice = random.Random(5)
    discs = [
        (dice.randrange(9_000), dice.randrange(9_000), dice.choice([3, 90, 900])) for _ in range(40)
    ]
    world, commands = World(field), Commands()
    commands.spawn(MOVER, 20_000, 20_000)
    for actor, (x, y, radius) in enumerate(discs, 3):
        commands.spawn(actor, x, y, Spawn(kind=Kind.STONE, radius_cm=radius))
    world.step(commands)
    return world, discs


@given(st.integers(0, 2**32))
def test_the_index_agrees_with_plain_geometry(quarry, seed):
    world, discs = quarry
    dice = random.Random(seed)
    for _ in range(50):
        x0, y0, reach = dice.randrange(9_000), dice.randrange(9_000), dice.choice([20, 500, 5_000])
        x1, y1 = (max(0, at + dice.randint(-reach, reach)) for at in (x0, y0))
        dx, dy = x1 - x0, y1 - y0

        def enters(x, y, radius, x0=x0, y0=y0, dx=dx, dy=dy):
            along = min(max(((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1), 0), 1)
            nearest = math.dist((x0 + along * dx, y0 + along * dy), (x, y))
            return nearest < radius <= math.dist((x0, y0), (x, y))

        expected = not any(enters(*disc) for disc in discs)
        assert way_clear(world.state, MOVER, x0, y0, x1, y1) == expected


class Rambler:
    """An honest client that keeps running at a stone, and learns of it late."""

    def __init__(self, ground, dice, exact):
        self.dice, self.exact = dice, exact
        self.view, self.own = World(ground), Commands()
        self.own.spawn(MOVER, 6_000, 6_400, Spawn(kind=Kind.PLAYER))
        self.view.step(self.own)
        self.heading, self.sent_ms, self.running = 0, 0, False

    def act(self, now_ms):
        """Move for one tick, and return the packet to send, if any."""
        me, move = self.view.actor(MOVER), None
        if now_ms - self.sent_ms >= 300:
            self.sent_ms = now_ms
            if self.dice.random() < 0.4:
                toward = math.degrees(math.atan2(CENTRE[0] - me.x, CENTRE[1] - me.y))
                self.heading = (toward + self.dice.choice([0, 20, -20, 45, -45, 90, 180])) % 360
            stalled = self.running and me.goal is None  # a real client stops at what blocks it
            self.running = self.dice.random() < 0.85 and not stalled
            rot, place = int(self.heading // 5), (me.x, me.y)
            move = Move(Func.WAIT, rot, *place, now_ms)
            if self.running:
                exact = (-1, *place) if self.exact else ()
                move = Move(Func.MOVE, rot, *self.ahead(me), now_ms, *exact)
        if self.running:
            self.own.go(MOVER, *self.ahead(me))
        else:
            self.own.halt(MOVER)
        self.view.step(self.own)
        return move

    def ahead(self, me):
        angle = math.radians(self.heading)
        return round(me.x + 300 * math.sin(angle)), round(me.y + 300 * math.cos(angle))


def refusals_around_a_new_stone(ground, seed, exact):
    dice = random.Random(seed)
    client, world, commands = Rambler(ground, dice, exact), World(ground), Commands()
    traits = Trait.CLIENT + Trait.EXACT * exact
    commands.spawn(MOVER, 6_000, 6_400, Spawn(kind=Kind.PLAYER, traits=traits))
    stone = Spawn(kind=Kind.STONE, radius_cm=dice.choice([60, 200, 500]))
    appears, down_ticks, up_ticks = dice.randrange(100), dice.randrange(25), dice.randrange(25)
    in_flight, refusals = {}, []
    for tick in range(500):
        commands.arrival_ms = now_ms = 40 * (tick + 1)
        if tick == appears:
            commands.spawn(STONE, *CENTRE, stone)
        if tick == appears + down_ticks:
            client.own.spawn(STONE, *CENTRE, stone)
        in_flight[tick + up_ticks] = client.act(now_ms)
        if move := in_flight.pop(tick, None):
            commands.packet(MOVER, move)
        refusals += [e for e in world.step(commands, now_ms).events if isinstance(e, Refused)]
    return refusals


@pytest.mark.parametrize("exact", [False, True])
def test_an_honest_lagging_client_is_never_refused_around_a_new_stone(field, exact):
    for seed in range(20):
        assert refusals_around_a_new_stone(field, seed, exact) == [], seed
