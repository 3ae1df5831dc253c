"""The legs of the course. Each is a generator that is resumed once a tick, and gives whether the
server saw the player do what the leg is for."""

import functools
import math

from truestep.client import Key
from truestep.client.body import Body
from truestep.client.sending import Progress
from truestep.game import Kind
from truestep.kernel.intmath import SUB
from truestep.sim import Func, Gate

PATIENCE_TICKS = 250
ZONES = "main", "other"
_TRIES = 60
_STEP_CM = 18
_FEELER_CM = 30
_SLIDE_CM = 100
_THICK_CM = 600
_STONE_CM = 150
_STONE_KNOWN_TICKS = 80
"""Until then the server lets a client through a new stone."""
_REST_CM = 5


def ahead(point, degrees, distance_cm):
    angle = math.radians(degrees)
    x, y = point[0] + distance_cm * math.sin(angle), point[1] + distance_cm * math.cos(angle)
    return round(x), round(y)


def bearing(start, end):
    return math.degrees(math.atan2(end[0] - start[0], end[1] - start[1])) % 360


def hindrance(game_map, point, degrees):
    """What is just ahead: a `wall` of cells, a `barrier`, or nothing."""
    if game_map.can_walk(point, end := ahead(point, degrees, _FEELER_CM)):
        return ""
    return "wall" if game_map.blocked(*end, grid_only=True) else "barrier"


def on_bridge(game_map, point):
    return (game_map.height(*point) or 0) > (game_map.height(*point, terrain_only=True) or 0) + 100


def pause(ticks):
    yield from range(ticks)


def until(condition, ticks=PATIENCE_TICKS):
    for _ in range(ticks):
        if condition():
            return True
        yield
    return False


def runs(runner, distance_cm=60, ticks=PATIENCE_TICKS):
    start = runner.at
    return (yield from until(lambda: math.dist(start, runner.at) >= distance_cm, ticks))


def rest(runner):
    """Stop the client, and compare where it says it is with where the server has it."""
    yield from pause(6)  # a message would overtake the orders and offers of terrain before it
    runner.rested = None
    runner.actor.send("rest")
    if not (yield from until(lambda: runner.rested, 4 * PATIENCE_TICKS)):
        runner.fault("did not answer `rest`")
    elif not (yield from until(lambda: math.dist(runner.rested, runner.feet) <= _REST_CM, 75)):
        runner.fault(f"rests at {runner.rested}, and the server has it at {runner.feet}")


def start_at(runner, point):
    yield from rest(runner)
    runner.actor.teleport(*point)
    yield from rest(runner)


def set_off(runner, clicks=False):
    """Start a run on the most open of some headings."""
    headings = [runner.dice.uniform(0, 360) for _ in range(_TRIES)]
    for reach_cm in (3_000, 1_200, 400, 0):
        for degrees in headings:
            if runner.map.can_walk(runner.at, end := ahead(runner.at, degrees, reach_cm)):
                runner.click(end) if clicks else runner.hold(degrees)
                return (yield from runs(runner))
    return False


def _rounds_a_corner(game_map, body, start, degrees, kind):
    """Whether a key held from a point slides along an obstacle of a kind, and then runs free."""
    body.put(*start)
    slid_cm, free_cm = 0, 0
    for _ in range(60):
        before = body.position
        if body.stride(ahead(before, degrees, 300), _STEP_CM * SUB) != Progress.MOVING:
            return False
        found, moved_cm = (
            hindrance(game_map, body.position, degrees),
            math.dist(before, body.position),
        )
        slid_cm += moved_cm * (found == kind)
        free_cm = 0 if found else free_cm + moved_cm
        if slid_cm > 2 * _SLIDE_CM and free_cm > 3 * _SLIDE_CM:
            return True
    return False


def slide(runner, kind, place):
    """Hold a key against a wall or a barrier, along it and round its end."""
    body = Body(runner.map)
    for _ in range(10 * _TRIES):
        start, degrees = runner.draw(place), runner.dice.uniform(0, 360)
        if _rounds_a_corner(runner.map, body, start, degrees, kind):
            break
        yield from pause(runner.dice.random() < 0.1)
    yield from start_at(runner, start)
    runner.hold(degrees)
    slid_cm, free_cm = 0, 0
    for _ in range(PATIENCE_TICKS // 2):
        before = runner.at
        yield
        found, moved_cm = hindrance(runner.map, runner.at, degrees), math.dist(before, runner.at)
        slid_cm += moved_cm * (found == kind)
        free_cm = 0 if found else free_cm + moved_cm
        if slid_cm > _SLIDE_CM and free_cm > 2 * _SLIDE_CM:
            runner.covered[f"{kind}_slide_cm"] += round(slid_cm)
            return True
    return False


def dead_end(runner):
    """Hold a key at a wall with no short way round, which the server could take for a slide."""
    if not (way := runner.places.through_wall(runner.dice, _THICK_CM)):
        return False
    yield from start_at(runner, way[0])
    runner.hold(degrees := bearing(*way))
    is_met = yield from until(lambda: hindrance(runner.map, runner.at, degrees), 50)
    yield from pause(30)
    return is_met


def bridge(runner):
    """Click from bank to bank, over water."""
    game_map, ways = runner.map, []
    for _ in range(_TRIES // 4):
        middle = runner.places.draw(runner.dice, "floor")
        wet = game_map.water_depth(*middle, terrain_only=True)
        for degrees in range(0, 180, 3) if wet and on_bridge(game_map, middle) else ():
            for half_cm in (2_000, 3_000, 4_500):
                way = ahead(middle, degrees, -half_cm), ahead(middle, degrees, half_cm)
                if game_map.can_walk(*way) and not any(on_bridge(game_map, end) for end in way):
                    ways.append(way)
        yield
    if not ways:
        return False
    start, end = min(ways, key=lambda way: math.dist(*way) + math.dist(way[0], runner.at) / 10)
    yield from start_at(runner, start)
    runner.actor.set_speed(300)
    runner.click(end)
    over_cm = 0
    for _ in range(PATIENCE_TICKS):
        before = runner.at
        yield
        over_cm += math.dist(before, runner.at) * on_bridge(game_map, runner.at)
        if math.dist(runner.at, end) < 50:
            break
    runner.actor.set_speed(100)
    runner.covered["bridge_cm"] += round(over_cm)
    crossed = over_cm > 500 and math.dist(runner.at, end) < 50
    deck = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    runner.actor.teleport(*deck)  # so that the next rest checks the client's height on it
    return crossed


def stone(runner):
    """Run at a stone, a little off its centre, and round it."""
    start, end = runner.places.runway(runner.dice, 1_200)
    degrees = bearing(start, end)
    centre = ahead(ahead(start, degrees, 400), degrees + 90, 70)
    rock = runner.actor.game.spawn(*centre, kind=Kind.STONE, radius_cm=_STONE_CM)
    known_tick = runner.course.ticks + _STONE_KNOWN_TICKS
    try:
        yield from start_at(runner, start)
        yield from until(lambda: runner.course.ticks > known_tick)
        runner.hold(degrees)
        touched = yield from until(lambda: math.dist(runner.at, centre) < _STONE_CM + 25, 100)
        passed = yield from until(lambda: math.dist(runner.at, start) > 700, 100)
        return touched and passed
    finally:
        rock.remove()


def gate(runner, which):
    """Stop a run with a gate. A held key must resume after it, unless the gate is death."""
    moving = yield from set_off(runner)
    runner.actor.apply_gate(which, ticks := runner.dice.randint(8, 25))
    yield from pause(ticks + 2)
    if which == Gate.DEAD:
        if (yield from runs(runner, ticks=15)):
            runner.fault("kept its keys through death")
        return moving
    return moving and (yield from runs(runner, ticks=PATIENCE_TICKS // 2))


def speeds(runner):
    moving = yield from set_off(runner)
    for percent in (runner.dice.randint(150, 400), runner.dice.randint(20, 70), 0, 100):
        runner.actor.set_speed(percent)
        yield from pause(12)
    return moving and (yield from runs(runner))


def push(runner):
    moving = yield from set_off(runner)
    shove = ahead((0, 0), runner.dice.uniform(0, 360), runner.dice.randint(150, 600))
    runner.actor.knock_back(*shove, runner.dice.choice([0, 8]))
    pushed = yield from runs(runner, 100, ticks=3)
    yield from pause(10)
    return moving and pushed and (yield from runs(runner, ticks=PATIENCE_TICKS // 2))


def teleport(runner):
    moving = yield from set_off(runner, clicks=True)
    runner.actor.teleport(*runner.draw("open"))
    return moving and (yield from runs(runner, 300, ticks=3))


def warp(runner):
    moving, before = (yield from set_off(runner)), runner.actor
    before.warp(ZONES[before.game.zone == ZONES[0]], runner.draw("open"))
    runner.ready = False
    if not (yield from until(lambda: runner.ready, 4 * PATIENCE_TICKS)):
        runner.fault("did not say `ready` after a warp")
    return moving and runner.actor is not before and (yield from set_off(runner, clicks=True))


def attack(runner):
    moving, before = (yield from set_off(runner, clicks=True)), runner.attacks
    runner.actor.send("act", [runner.dice.choice([int(Func.ATTACK), Func.SKILL + 1]), 0])
    return moving and (yield from until(lambda: runner.attacks > before))


def wander(runner):
    """Keys in every combination and clicks, at random and among obstacles, under random changes."""
    dice = runner.dice
    yield from start_at(runner, runner.draw(""))
    start, moved = runner.at, False
    for _ in range(60 if runner.course.endless else 8):
        if dice.random() < 0.5:
            runner.actor.send("keys", [dice.randrange(2 * max(Key)), dice.randrange(360)])
        else:
            runner.click(ahead(runner.at, dice.uniform(0, 360), dice.randint(20, 2_500)))
        if (luck := dice.random()) < 0.1:
            runner.actor.apply_gate(dice.choice(list(Gate)), dice.randint(1, 20))
        elif luck < 0.2:
            runner.actor.set_speed(dice.randint(30, 300), dice.randint(1, 60))
        elif luck < 0.25:
            runner.actor.knock_back(dice.randint(-400, 400), dice.randint(-400, 400), 5)
        yield from pause(dice.choice([1, 3, 8, 15, 40 if runner.course.endless else 15]))
        moved |= runner.at != start
    return moved


LEGS = {
    "bridge": bridge,
    "stone": stone,
    "wall": functools.partial(slide, kind="wall", place="wall"),
    "barrier": functools.partial(slide, kind="barrier", place="scenery"),
    "dead_end": dead_end,
    "wander": wander,
    "warp": warp,
    "speeds": speeds,
    "push": push,
    "teleport": teleport,
    "attack": attack,
    **{f"gate.{which.name.lower()}": functools.partial(gate, which=which) for which in Gate},
}
