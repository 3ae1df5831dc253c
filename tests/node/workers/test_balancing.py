import collections
import random

from truestep.node.cluster import placement
from truestep.node.cluster.records import Member, Roster
from truestep.node.workers.balancing import SETTLE_ROUNDS, STAY_ROUNDS, Balancer, Cost

TWO = {1: 0, 2: 0}


def placed(workers=TWO, **costs):
    balancer = Balancer(costs, move_above=0.5)
    balancer.place(workers)
    balancer.costs = {zone: Cost(*cost) for zone, cost in costs.items()}
    return balancer


def moves(balancer, workers=TWO, rounds=4 * SETTLE_ROUNDS):
    return [zone for _ in range(rounds) for zone in balancer.adjust(workers)]


def test_two_crowded_zones_are_parted_by_moving_the_one_with_fewer_players():
    balancer = placed(town=(0.45, 3_000), cave=(0, 0), field=(0.4, 2_000), hill=(0, 0))
    assert balancer.plan == {"town": 1, "cave": 2, "field": 1, "hill": 2}
    assert moves(balancer)[0] == "field"
    assert balancer.loads(TWO) == {1: 0.45, 2: 0.4}


def test_players_are_left_alone_while_their_worker_has_time_to_spare():
    assert not moves(placed(town=(0.25, 900), cave=(0, 0), field=(0.2, 700), hill=(0, 0)))


def test_an_empty_zone_that_costs_much_is_moved_even_then():
    balancer = placed(town=(0.25, 900), cave=(0, 0), field=(0.2, 0), hill=(0, 0))
    assert moves(balancer)[0] == "field"


def test_one_zone_that_fills_a_worker_is_not_moved_about():
    assert not moves(placed(town=(0.95, 5_000), cave=(0, 0)))


def test_instances_count_towards_their_workers_load():
    balancer = placed(town=(0.2, 900), cave=(0.01, 5))
    assert moves(balancer, {1: 0.5, 2: 0}) == ["town"]


def test_a_dead_workers_zones_go_to_the_lightest_and_idle_ones_return_to_its_successor():
    three = {1: 0, 2: 0, 3: 0}
    balancer = placed(three, a=(0.3, 9), b=(0.1, 9), c=(0.2, 9), d=(0, 0), e=(0, 0), f=(0, 0))
    balancer.place(TWO)
    assert (balancer.plan["c"], balancer.plan["f"]) == (2, 1)
    assert set(moves(balancer, three)) < set("def")
    assert set(collections.Counter(balancer.plan.values()).values()) == {2}


def test_a_new_worker_gets_an_empty_zone_that_is_neither_idle_nor_heavy():
    assert moves(placed({1: 0}, town=(0.01, 3), cave=(0.01, 0))) == ["cave"]


def test_any_steady_load_comes_to_rest_and_no_worker_ends_heavier_than_the_worst_began():
    for seed in range(20):
        dice = random.Random(seed)
        workers = dict.fromkeys(range(1, dice.randint(3, 6)), 0)
        loads = [dice.choice([0, 0, 0.02, 0.1, 0.5]) * dice.random() for _ in range(20)]
        costs = {f"z{n}": (load, dice.choice([0, int(load * 999)])) for n, load in enumerate(loads)}
        balancer = placed(workers, **costs)
        worst = max(balancer.loads(workers).values())
        moves(balancer, workers, 4 * STAY_ROUNDS)
        assert not moves(balancer, workers, STAY_ROUNDS + 1), seed
        assert max(balancer.loads(workers).values()) < worst + 0.02, seed


def test_an_instance_goes_to_the_lightest_member_before_the_one_with_fewest_zones():
    member = Member(host="", port=1, templates=("crypt",))
    roster = Roster(members={"a": member, "b": member}, zones={"town": "b"})
    roster = placement.with_instance(roster, "crypt~1", None)
    assert placement.with_zones_placed(roster, ()).zones["crypt~1"] == "a"
    assert placement.with_zones_placed(roster, (), {"a": 6, "b": 1}).zones["crypt~1"] == "b"
