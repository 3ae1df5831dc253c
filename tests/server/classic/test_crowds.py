"""What a client has been told stays right at the limits of the tables that keep it."""

import pytest
from classic_client import MOVE, kinds
from classic_stage import ClassicStage
from grids import open_map

from truestep.server.classic.pictures import PAIRS_MAX, TURNS_PER_PAIR
from truestep.server.loop.overload import LEVELS
from truestep.server.replication.visibility import CROWD_MAX
from truestep.sim import Spawn


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("ground"))


def spawn_crowd(stage, x, y, count):
    crowd = []
    for n in range(count):
        crowd.append(stage.world.new_id())
        stage.commands.spawn(crowd[-1], x + n % 32 * 20, y + n // 32 * 20, Spawn(race=101))
    return crowd


def test_pictures_outlast_the_growth_of_the_tables(ground):
    stage = ClassicStage(ground, {"packets_per_s": 40})
    clients = [stage.enter(f"p{n}", (5_000 + 50 * n, 5_000)) for n in range(18)]
    crowd = spawn_crowd(stage, 5_000, 6_000, len(stage.world.state.actors.rows.live) + 1)
    stage.tick()
    for actor in crowd[5:]:
        stage.commands.remove(actor)
    stage.tick(60)
    everyone = {client.id for client in clients} | set(crowd[:5])
    for client in clients:
        client.drain()
        assert set(client.others) == everyone - {client.id}
    stage.commands.set_speed(clients[0].id, 120)
    stage.tick()
    assert all(kinds(client.drain()) == ["update"] for client in clients)


def test_a_full_view_that_is_replaced_by_another_is_deleted_first(ground):
    stage = ClassicStage(ground, {"packets_per_s": 400})
    ann = stage.enter("ann", (5_000, 5_000))
    first = spawn_crowd(stage, 5_000, 6_000, CROWD_MAX)
    second = spawn_crowd(stage, 20_000, 20_000, CROWD_MAX)
    stage.tick(90)
    ann.drain()
    assert set(ann.others) == set(first)
    for old, new in zip(first, second, strict=True):
        stage.commands.teleport(old, 20_000, 20_000)
        stage.commands.teleport(new, 5_000, 5_100)
    stage.tick(170)
    assert kinds(ann.drain()) == ["delete"] * CROWD_MAX + ["add"] * CROWD_MAX
    assert set(ann.others) == set(second)


def test_any_number_may_come_and_go_while_a_client_loads(ground):
    stage = ClassicStage(ground)
    x, y = ground.spawn_cm
    ann = stage.dial()
    ann.present_key(b"ann", stage.dial_auth().ask_for_key(b"ann"))
    ann.read_list()
    ann.select()
    stays = spawn_crowd(stage, x, y, 3)
    for _ in range(TURNS_PER_PAIR * PAIRS_MAX // 60 + 2):
        passing = spawn_crowd(stage, x, y, 60)
        stage.tick()
        for actor in passing:
            stage.commands.remove(actor)
        stage.tick()
    (encoder,) = [plugin.encoder for plugin in stage.zone.plugins]
    assert encoder.pictures.guests.turn_count[ann.id] <= TURNS_PER_PAIR * PAIRS_MAX
    ann.enter()
    stage.tick(2)
    assert sorted((p.kind, p.id) for p in ann.drain()) == [("add", actor) for actor in stays]


def test_under_overload_others_wait_for_the_viewers_turn_and_its_own_status_does_not(ground):
    stage = ClassicStage(ground)
    ann, bob = stage.enter("ann", (5_000, 5_000)), stage.enter("bob", (9_000, 5_000))
    stage.zone.shed(LEVELS[-1])
    crowd = spawn_crowd(stage, 5_000, 9_000, 40)
    bob.move(MOVE, 9_000, 5_300)
    for percent in range(101, 106):
        stage.commands.set_speed(ann.id, percent)
        stage.tick()
        assert [p.speed for p in ann.drain() if p.id == ann.id] == [percent]
    for actor in crowd[::2]:
        stage.commands.remove(actor)
    stage.tick(30)
    ann.drain()
    assert set(ann.others) == {bob.id, *crowd[1::2]}
    assert {p.race for p in ann.got if p.kind == "add" and p.id in crowd} == {101}
