"""Walking by routes, following, and guarding, through the game's API."""

import itertools
import math
import random
import re

import numpy as np
import pytest
from commandline import truestep_json
from games import EXAMPLES, revived
from grids import map_from_rows, open_map, two_grids, write_map
from scenes import scene, thing, wall, write_cluttered_scene

from truestep.errors import InputError
from truestep.game import Aggroed, Arrived, Game, Kind, Leashed, Model, NoWay
from truestep.maps import load_map
from truestep.sim import Gate, Rules, Temper, Verdict, World
from truestep.sim.npc import routes

# Two halls. The near door is at x = 250 and the far one at x = 2850.
HALLS = [*["." * 31 + "#"] * 5, "##.#########################.###", *["." * 31 + "#"] * 5, "#" * 32]
NEAR_DOOR, FAR_DOOR = (250, 550), (2850, 550)


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


@pytest.fixture(scope="module")
def halls(tmp_path_factory):
    return map_from_rows(tmp_path_factory.mktemp("halls"), HALLS)


def watched(game_map, **rules):
    game, heard = Game(World(game_map, Rules(**rules))), []
    for kind in (Arrived, NoWay, Aggroed, Leashed):
        game.on(kind)(heard.append)
    return game, heard


def until(game, done, ticks=3_000):
    """The ticks that it took."""
    for tick in range(ticks):
        if done():
            assert game.errors == 0
            return tick
        game.run(1)
    pytest.fail(f"not done in {ticks} ticks")


def of(heard, kind):
    return [event for event in heard if isinstance(event, kind)]


def door(game, at, radius_cm=120):
    return game.spawn(*at, kind=Kind.DOOR, radius_cm=radius_cm)


@pytest.mark.parametrize("model", Model)
def test_a_walker_goes_round_a_fence_and_arrives_once(tmp_path, model):
    game, heard = watched(scene(tmp_path, thing(5000, 5000, wall(4000))))
    wolf, states = game.spawn(5000, 4800, model=model), []
    wolf.walk_to(5000, 5200)
    until(game, lambda: heard or states.append(wolf.state), 450)
    game.run(50)
    assert heard == [Arrived(wolf, False)] and wolf.distance_to((5000, 5200)) < 25
    assert model == Model.PLATFORMER or set(states[1:]) == {"ground.run"}


def test_every_walker_in_clutter_arrives_or_hears_that_there_is_no_way(tmp_path):
    ground, dice = load_map(write_cluttered_scene(tmp_path)), random.Random(1)
    (game, heard), trips = watched(ground), {}
    for _ in range(400):
        start, goal = (
            ground.nearest_free(*(dice.randrange(22_000, 29_000) for _ in "xy")) for _ in "ab"
        )
        trips[game.spawn(*start)] = goal
    game.run(1)
    possible = {wolf for wolf, goal in trips.items() if ground.find_path(wolf.position, goal)}
    for wolf, goal in trips.items():
        wolf.walk_to(*goal)
    until(game, lambda: len(heard) == len(trips))
    assert {event.actor for event in of(heard, Arrived)} == possible and len(possible) > 380
    assert all(wolf.position == trips[wolf] for wolf in possible)


def test_a_route_of_many_turns_is_walked_without_a_pause(tmp_path):
    rows = [*itertools.chain(*[["....#", "###.#", "....#", ".####"]] * 15), "....#", "#####"]
    game, heard = watched(map_from_rows(tmp_path, rows))
    wolf, states = game.spawn(50, 50), []
    wolf.walk_to(350, 6050)
    until(game, lambda: heard or states.append(wolf.state))
    assert wolf.position == (350, 6050) and set(states[1:]) == {"ground.run"}


def test_each_actor_plans_on_the_grid_that_it_collides_with(tmp_path):
    game, heard = watched(two_grids(tmp_path, [[0, 1]] * 5, [[0, 0, 1]] * 20))
    deepest = {game.spawn(50, 50, kind=kind): 0 for kind in (Kind.PLAYER, Kind.MONSTER)}
    for walker in deepest:
        walker.walk_to(250, 50)
    for _ in range(150):
        game.run(1)
        deepest = {walker: max(y, walker.y) for walker, y in deepest.items()}
    assert heard == [Arrived(walker, False) for walker in deepest]
    assert [y // 100 for y in deepest.values()] == [5, 10]


@pytest.mark.parametrize(("shut", "seconds"), [([], 1.4), ([NEAR_DOOR], 11.9)])
def test_a_shut_door_sends_a_walker_the_long_way(halls, shut, seconds):
    game, heard = watched(halls)
    for at in shut:
        door(game, at)
    wolf = game.spawn(250, 250)
    wolf.walk_to(250, 850)
    assert until(game, lambda: heard) / 25 == pytest.approx(seconds, abs=0.4)
    assert heard == [Arrived(wolf, False)]


def test_there_is_no_way_until_a_door_is_broken(halls):
    game, heard = watched(halls)
    wolf, gate, _ = game.spawn(1500, 250), door(game, NEAR_DOOR), door(game, FAR_DOOR)
    for goal in ((1500, 850), NEAR_DOOR, (1500, 550), (9000, 9000), (-5, 1e12)):
        wolf.walk_to(*goal)
        game.run(1)
        assert heard.pop() == NoWay(wolf, gave_up=False) and wolf.position == (1500, 250)
    gate.apply_gate(Gate.DEAD)
    wolf.walk_to(1500, 850)
    until(game, lambda: heard == [Arrived(wolf, False)])


def test_a_door_that_shuts_on_the_way_is_gone_round(halls):
    game, heard = watched(halls)
    wolf = game.spawn(1200, 250)
    wolf.walk_to(1200, 850)
    game.run(10)
    door(game, NEAR_DOOR)
    until(game, lambda: heard)
    assert heard == [Arrived(wolf, False)] and wolf.position == (1200, 850)


def test_walkers_cross_a_field_of_stones_and_round_a_long_wall_of_them(field):
    (game, heard), dice = watched(field), random.Random(2)
    for x in range(7_000, 15_000, 300):
        game.spawn(x, 11_000, kind=Kind.STONE, radius_cm=200)
    for x, y in itertools.product(range(5_000, 17_000, 900), range(5_000, 9_000, 900)):
        game.spawn(x + dice.randrange(300), y, kind=Kind.STONE, radius_cm=dice.randint(50, 280))
    for x in range(6_000, 16_000, 500):
        game.spawn(x, 4_000).walk_to(22_000 - x, 12_000)
    until(game, lambda: len(heard) == 20)
    assert [(type(event), event.actor.y) for event in heard] == [(Arrived, 12_000)] * 20


def test_a_walk_outlasts_a_gate_and_a_push_but_not_another_order(halls):
    game, heard = watched(halls)
    orders = (
        lambda wolf: wolf.apply_gate(Gate.SLEEP, 20),
        lambda wolf: wolf.knock_back(300, -100, 5),
        lambda wolf: wolf.stop(),
        lambda wolf: wolf.teleport(2000, 150),
        lambda wolf: wolf.move_to(2000, 150),
        lambda wolf: wolf.remove(),
    )
    wolves = [game.spawn(1500, 250) for _ in orders]
    for wolf in wolves:
        wolf.walk_to(1500, 850)
    game.run(10)
    for wolf, order in zip(wolves, orders, strict=True):
        order(wolf)
    game.run(400)
    assert [wolf.position == (1500, 850) for wolf in wolves] == [True] * 2 + [False] * 4
    assert game.world.state.routes.rows.top == 0 and not of(heard, NoWay)


def test_a_walker_that_its_body_cannot_take_through_gives_up(tmp_path):
    sides = [(5000, 6000, 0), (4000, 5000, 90), (6000, 5000, 90)]
    pen = [thing(x, y, wall(2000), roll=roll) for x, y, roll in sides]
    game, heard = watched(scene(tmp_path, *pen, *(thing(x, 4000, wall(985)) for x in (4490, 5510))))
    thin, wide = (
        game.spawn(5300, 3000, model=model) for model in (Model.CLASSIC, Model.PLATFORMER)
    )
    for walker in (thin, wide):
        walker.walk_to(4700, 5000)
    until(game, lambda: len(heard) == 2)
    assert set(heard) == {Arrived(thin, False), NoWay(wide, gave_up=True)}


def test_a_body_goes_round_a_gap_that_is_too_narrow_for_it(tmp_path):
    game, heard = watched(scene(tmp_path, *(thing(x, 4000, wall(985)) for x in (4490, 5510))))
    wide = game.spawn(5100, 3500, model=Model.PLATFORMER)
    wide.walk_to(4900, 4500)
    until(game, lambda: heard, 500)
    assert heard == [Arrived(wide, False)] and wide.distance_to((4900, 4500)) < 25


def test_hard_searches_do_not_hold_up_an_easy_one(tmp_path):
    cells = np.zeros((768, 768), np.uint8)
    cells[:, 384], cells[100, 384], cells[296:304, 100] = 1, 0, 1
    game, heard = watched(load_map(write_map(tmp_path, 3, 3, cells=cells)))
    door(game, (38_450, 10_050))  # the only way between two halves, each too large to search soon
    ann = game.spawn(40_000, 20_000, kind=Kind.PLAYER)
    for number in range(45):
        game.spawn(36_000 + 30 * number, 20_000).follow(ann)
    game.run(10)
    pet = game.spawn(9_000, 30_000)
    pet.follow(game.spawn(11_000, 30_000, kind=Kind.PLAYER))
    assert until(game, lambda: pet.x > 9_000) <= 15
    assert len(of(heard, NoWay)) < 45, "the pack no longer keeps the search busy"
    until(game, lambda: pet.x > 10_500, 125)
    until(game, lambda: len(of(heard, NoWay)) == 45)
    game.run(500)
    assert [event.gave_up for event in of(heard, NoWay)] == [False] * 45


def test_a_ticks_searches_keep_to_their_budget_and_all_get_a_turn(halls):
    game, heard = watched(halls)
    wolves = [game.spawn(1500, 250) for _ in range(1_500)]
    for wolf in wolves:
        wolf.walk_to(1500, 850)
    game.run(1)
    assert 0 < sum(wolf.position != (1500, 250) for wolf in wolves) < 500
    assert game.world.state.searches.debt[1] < 0.1 * routes.WORK_PER_S[1] / 25
    until(game, lambda: len(heard) == len(wolves), 300)


def gaps(pack, target):
    between = min(a.distance_to(b) for a, b in itertools.combinations(pack, 2))
    return between, sorted(wolf.distance_to(target) for wolf in pack)


def chased(ground, at, start, count, near_cm, kind=Kind.PLAYER, **options):
    game, _ = watched(ground)
    game.spawn(*start, kind=Kind.PLAYER)
    target, pack = game.spawn(*at, kind=kind, **options), [game.spawn(*start) for _ in range(count)]
    for wolf in pack:
        wolf.follow(target, near_cm, near_cm)
    game.run(400)
    assert {wolf.state for wolf in pack} == {"ground.idle"}
    return game, target, pack


def test_chasers_surround_their_target(field):
    _, ann, pack = chased(field, (5_000, 5_000), (3_000, 5_000), 10, 250)
    between, distances = gaps(pack, ann)
    assert between >= 100 and distances[0] >= 90 and distances[-1] <= 250
    assert len({(wolf.x > ann.x, wolf.y > ann.y) for wolf in pack}) == 4


@pytest.mark.parametrize("near_cm", [0, 150, 400])
def test_chasers_queue_in_a_dead_end_and_move_up(tmp_path, near_cm):
    ground = map_from_rows(tmp_path, ["..#", "#.#", "#.#", "#..", "####"])
    game, ann, pack = chased(ground, (30, 50), (1_500, 350), 30, near_cm)
    between, distances = gaps(pack, ann)
    assert between >= 50 and 50 <= distances[0] <= max(near_cm, 100) and distances[-1] < 700
    pack.sort(key=ann.distance_to)
    for wolf in pack[:25]:
        wolf.remove()
    game.run(200)
    assert gaps(pack[25:], ann)[1][-1] <= max(near_cm, 200)


def test_chasers_stand_round_a_stone_and_step_from_under_a_player(field):
    game, stone, pack = chased(
        field, (5_000, 5_000), (3_000, 5_000), 8, 150, Kind.STONE, radius_cm=300
    )
    between, distances = gaps(pack, stone)
    assert between >= 50 and distances[0] >= 300 and distances[-1] < 400
    game, ann, pack = chased(field, (5_000, 5_000), (3_000, 5_000), 3, 400)
    ann.teleport(*pack[0].position)
    game.run(50)
    assert gaps(pack, ann)[1][0] >= 50


def test_a_follower_says_once_that_there_is_no_way_and_goes_on_when_there_is(halls):
    game, heard = watched(halls)
    gate, _ = door(game, NEAR_DOOR), door(game, FAR_DOOR)
    ann, wolf = game.spawn(1500, 1000, kind=Kind.PLAYER), game.spawn(1500, 50)
    wolf.follow(ann, 200, 200)
    game.run(200)
    assert heard == [NoWay(wolf, gave_up=False)]
    gate.remove()
    until(game, lambda: wolf.distance_to(ann) <= 200 and wolf.y > 600, 300)


def test_a_guard_sees_the_nearest_living_player_that_nothing_hides(halls):
    game, heard = watched(halls)
    wolf = game.spawn(1500, 400)
    wolf.guard(sight_cm=1_000)
    hidden, dead, far = (
        game.spawn(*at, kind=Kind.PLAYER) for at in ((1500, 650), (1400, 400), (400, 400))
    )
    dead.apply_gate(Gate.DEAD)
    game.run(50)
    assert heard == []
    far.teleport(600, 400)
    near = game.spawn(2300, 400, kind=Kind.PLAYER)
    game.run(75)
    assert of(heard, Aggroed) == [Aggroed(wolf, near)] and wolf.distance_to(near) <= 150
    assert hidden.distance_to((1500, 400)) < near.distance_to((1500, 400))


@pytest.mark.parametrize("ending", ["flight", "death", "leaving", "walls", "order"])
def test_a_guard_goes_home_when_its_chase_is_over(tmp_path, ending):
    game, heard = watched(map_from_rows(tmp_path, [".#", "##"]))
    wolf, ann = game.spawn(1_000, 1_000), game.spawn(2_000, 1_000, kind=Kind.PLAYER)
    wolf.guard(sight_cm=1_200, leash_cm=3_000)
    game.run(100)
    assert of(heard, Aggroed) == [Aggroed(wolf, ann)] and not of(heard, Leashed)
    {
        "flight": lambda: ann.move_to(4_500, 1_000),
        "death": lambda: ann.apply_gate(Gate.DEAD),
        "leaving": ann.remove,
        "walls": lambda: ann.teleport(50, 50),
        "order": lambda: wolf.follow(None),
    }[ending]()
    until(game, lambda: of(heard, Leashed), 200)
    assert (wolf.x > 4_000) == (ending == "flight") and wolf.x < 4_100
    heard.clear()
    until(game, lambda: Arrived(wolf, False) in heard, 200)
    assert wolf.position == (1_000, 1_000) and not of(heard, Aggroed)


def test_a_guard_goes_back_to_its_leader_and_does_not_wander_off(field):
    game, heard = watched(field)
    leader, wolf, stray = (game.spawn(x, 5_000) for x in (5_000, 5_200, 9_000))
    wolf.follow(leader)
    wolf.guard()
    stray.set_temper(Temper.AGGRESSIVE)
    stray.guard(sight_cm=0, leash_cm=500)
    ann = game.spawn(6_000, 5_000, kind=Kind.PLAYER)
    game.run(50)
    ann.apply_gate(Gate.DEAD)
    leader.teleport(5_000, 8_000)
    trail = [game.run(25) or stray.distance_to((9_000, 5_000)) for _ in range(400)]
    assert len(of(heard, Leashed)) == 1 and wolf.distance_to(leader) <= 400
    assert 500 < max(trail) <= 1_200


def test_routes_chases_and_guards_go_on_alike_from_any_snapshot(tmp_path):
    ground, dice = load_map(write_cluttered_scene(tmp_path)), random.Random(5)
    game, heard = watched(ground)

    def somewhere():
        return [dice.randrange(22_000, 29_000) for _ in "xy"]

    players = [game.spawn(*somewhere(), kind=Kind.PLAYER) for _ in range(6)]
    for number in range(300):
        game.spawn(*somewhere()).guard(2_000, 2_500)
        if number % 10 == 0:
            game.spawn(*somewhere(), kind=Kind.STONE, radius_cm=150)
    for _ in range(40):
        dice.choice(players).walk_to(*somewhere())
        game.run(1)
        copy = World(ground)
        copy.restore(game.world.snapshot())
        for _ in range(16):
            assert game.step().events == copy.step().events
        assert copy.hash() == game.world.hash()
    assert all(of(heard, kind) for kind in (Arrived, Aggroed, Leashed))


def test_a_walk_and_a_chase_go_on_after_a_crash(halls):
    game, _ = watched(halls)
    wolf, guard = game.spawn(1500, 250), game.spawn(500, 850)
    wolf.walk_to(1500, 850)
    guard.guard(sight_cm=3_000, leash_cm=9_000)
    ann = game.spawn(2_500, 1_000, kind=Kind.PLAYER)
    game.run(30)
    ann.walk_to(1_000, 150)  # an order that has yet to reach the world
    game, heard = revived(game), []
    game.on(Arrived)(heard.append)
    game.run(400)
    assert {event.actor.id for event in heard} == {wolf.id, guard.id, ann.id}
    assert game.actor(wolf.id).position == (1500, 850)
    assert game.actor(guard.id).distance_to((1_000, 150)) <= 150


def test_the_manuals_example_runs(capsys):
    page = (EXAMPLES.parent / "docs/reference/game/navigation.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    told = re.findall(r"^(\w+)\(actor=<Actor 1,", capsys.readouterr().out, re.MULTILINE)
    assert told[0] == "Aggroed" and told[-2:] == ["Leashed", "Arrived"]


def test_the_benchmark_keeps_its_crowd_running():
    costs = truestep_json("bench", "navigation", "--players", 5, "--monsters", 50, "--ticks", 100)
    assert costs["routes"]["median_m"] > 300 and costs["chase"]["no_way"] == 0
    assert costs["chase"]["players_moving"] > 0.9 and costs["chase"]["monsters_moving"] > 0.8


def test_rules_version_1_has_no_routes_or_guards(field):
    game, _ = watched(field, version=1)
    wolf = game.spawn(500, 500)
    for order in (lambda: wolf.walk_to(900, 900), wolf.guard):
        with pytest.raises(InputError, match="rules version 2"):
            order()
    game.commands.walk_to(wolf.id, 900, 900)
    game.commands.guard(wolf.id)
    assert game.step().verdicts.tolist()[-2:] == [Verdict.IGNORED] * 2


def test_a_guards_ranges_are_checked(field):
    wolf = watched(field)[0].spawn(500, 500)
    for wrong in ({"sight_cm": 6_001}, {"leash_cm": -1}, {"home": (math.nan, 0)}):
        with pytest.raises(InputError):
            wolf.guard(**wrong)
