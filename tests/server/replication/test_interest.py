import collections
import math
import random

import numpy as np
import pytest
from grids import open_map
from wires import Stage

from truestep.protocol import Record
from truestep.protocol import messages as m
from truestep.server.replication import interest
from truestep.server.replication.updates import BATCH_UPDATES, VIEW_MAX, Update
from truestep.server.replication.visibility import CROWD_MAX
from truestep.sim import Gate, Kind, Spawn


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 4, 1)


def churn(stage, rng, peers, monsters):
    """Things happen around x = 65,536, where short records lose their upper bits."""

    def somewhere():
        return rng.randint(60_000, 71_000), rng.randint(5_000, 12_000)

    name = f"p{rng.randrange(30)}"
    if rng.random() < 0.5:
        if name in peers:
            peers.pop(name).send(m.Leave())
        if rng.random() < 0.8:  # sometimes within the same tick
            peers[name] = stage.join(name, somewhere(), tick=False)
    if len(monsters) < 170:
        for _ in range(4):
            monsters.append(stage.world.new_id())
            stage.commands.spawn(monsters[-1], *somewhere(), Spawn(name=f"m{rng.random():.5}"))
    stage.commands.remove(monsters.pop(rng.randrange(len(monsters))))
    stage.commands.teleport(rng.choice([*monsters, *stage.zone.players]), *somewhere())
    stage.commands.rename(rng.choice(monsters), f"r{rng.random():.5}")
    stage.commands.apply_gate(rng.choice(monsters), rng.choice([Gate.SLEEP, Gate.FAINT]), 9)
    stage.commands.set_speed(rng.choice(monsters), rng.randint(50, 400))
    for monster in rng.sample(monsters, 3):
        stage.commands.go(monster, *somewhere())


def brute_force(peer, actors, reach_cm):
    me = actors[peer.actor]
    return {
        other.id
        for other in actors.values()
        if other is not me and math.dist((other.x, other.y), (me.x, me.y)) <= reach_cm
    }


def is_exact(stage, peer, actors):
    leave_cm = stage.zone.interest.scene.leave_cm
    return brute_force(peer, actors, 2000) <= set(peer.seen) <= brute_force(peer, actors, leave_cm)


def follow_records(peer, known):
    """Keep the set of actors that a client has been told of, and let no record be out of turn."""
    for kind, actor in peer.records:
        assert (actor in known) == (kind != Record.ENTER), (kind, actor)
        if kind == Record.ENTER:
            known.add(actor)
        elif kind == Record.LEAVE:
            known.remove(actor)
    peer.records.clear()


def test_scenario_29_two_hundred_players_who_come_and_go_know_just_who_is_near(field):
    stage, rng = Stage(field, view_cm=2000), random.Random(29)
    names, peers, known = [f"p{number}" for number in range(200)], {}, {}
    headings = {name: rng.uniform(0, math.tau) for name in names}
    leave_cm = stage.zone.interest.scene.leave_cm
    crossings, near_before, away = collections.Counter(), {}, []

    def somewhere():
        return rng.randint(58_000, 73_000), rng.randint(5_000, 15_000)

    def join(name):
        peers[name] = stage.join(name, somewhere(), ("acks", "exact"), tick=False)
        known[name] = set()

    for name in names:
        join(name)
    stage.tick()
    for name in names:
        follow_records(peers[name], known[name])
    for tick in range(100):
        jumper, blinker, leaver = moved = rng.sample(sorted(peers), 3)
        for name in names[tick % 8 :: 8]:
            if name in peers:
                me, heading = stage.world.actor(peers[name].actor), headings[name]
                goal = me.x + int(600 * math.sin(heading)), me.y + int(600 * math.cos(heading))
                peers[name].move(*goal, at=(me.x, me.y))
        stage.commands.teleport(peers[jumper].actor, *somewhere())
        for name in (blinker, leaver):
            peers.pop(name).send(m.Leave())
        join(blinker)
        away.append(leaver)
        if len(away) > 5:
            moved.append(away.pop(rng.randrange(5)))
            join(moved[-1])
        stage.tick()

        actors = [stage.world.actor(actor) for actor in stage.world.ids()]
        # One who leaves stays for a tick, in which its last packets are judged.
        assert sorted(actor.name for actor in actors) == sorted([*peers, leaver])
        ids, xs, ys = np.array([(actor.id, actor.x, actor.y) for actor in actors]).T
        walkers = {actor.id for actor in actors if actor.name not in moved}
        for me in (actor for actor in actors if actor.name != leaver):
            reach_cm = np.where(np.isin(ids, list(known[me.name])), leave_cm, 2000)
            near = set(ids[(xs - me.x) ** 2 + (ys - me.y) ** 2 <= reach_cm**2].tolist()) - {me.id}
            follow_records(peers[me.name], known[me.name])
            assert known[me.name] == near, (tick, me.name)
            if tick and me.id in walkers:
                crossings["in"] += len((near - near_before[me.name]) & walkers)
                crossings["out"] += len((near_before[me.name] - near) & walkers)
            near_before[me.name] = near
    assert min(crossings["in"], crossings["out"]) > 500


def test_scenario_29_views_follow_monsters_through_every_kind_of_change(field):
    stage, rng, peers, monsters = Stage(field, view_cm=2000), random.Random(29), {}, []
    for _ in range(300):
        churn(stage, rng, peers, monsters)
        stage.tick()
        actors = {actor: stage.world.actor(actor) for actor in stage.world.ids()}
        for peer in peers.values():
            assert is_exact(stage, peer, actors)
            for seen in peer.seen.values():
                actor = actors[seen.id]
                assert (seen.name, seen.gates != 0) == (actor.name, bool(actor.gates))
                assert math.dist(seen.position_at(stage.now_ms), (actor.x, actor.y)) < 4
    assert sum(len(peer.seen) for peer in peers.values()) > 200


@pytest.mark.parametrize("send_every", [1, 5])
def test_staggered_and_batched_views_converge(field, monkeypatch, send_every):
    monkeypatch.setattr(interest, "EXACT_CANDIDATES_MAX", 1)
    stage, rng, peers, monsters = Stage(field, view_cm=2000), random.Random(5), {}, []
    stage.zone.interest.batch(send_every)
    for _ in range(200):
        churn(stage, rng, peers, monsters)
        stage.tick()
    for monster in monsters:
        stage.commands.halt(monster)
    stage.tick(15)
    actors = {actor: stage.world.actor(actor) for actor in stage.world.ids()}
    for peer in peers.values():
        assert is_exact(stage, peer, actors)
        for seen in peer.seen.values():
            assert (seen.name, seen.x, seen.y) == (
                actors[seen.id].name,
                actors[seen.id].x,
                actors[seen.id].y,
            )


def test_a_crowd_fills_a_view_to_its_limit_over_several_ticks_one_write_each(field):
    stage = Stage(field)
    for _ in range(VIEW_MAX + 200):
        stage.commands.spawn(stage.world.new_id(), 1000, 1000, Spawn(name="n" * 32))
    peer = stage.join("ada", (1000, 1000))
    stage.tick(24)
    assert len(peer.seen) == CROWD_MAX
    assert 1 < peer.writes <= 25
    door = stage.world.new_id()
    stage.commands.spawn(door, 4000, 4000, Spawn(kind=Kind.DOOR, radius_cm=100))
    stage.tick(5)
    assert door in peer.seen
    for actor in stage.world.ids():
        stage.commands.set_speed(actor, 70)
    stage.tick()
    assert {seen.speed_percent for seen in peer.seen.values()} == {70}


@pytest.mark.parametrize("ticks", [1, 4])
def test_a_destination_is_sent_again_only_to_those_who_lack_it(field, ticks):
    stage = Stage(field)
    watcher, walker = stage.join("watcher", (1000, 1000)), stage.join("walker", (1000, 1200))
    stage.zone.interest.batch(ticks)
    stage.tick(8)
    watcher.records.clear()
    for goal in ((1900, 1200), (1900, 1200), (1900, 1300)):
        for _ in range(2):  # under batching the watcher may be told of the second alone
            walker.move(*goal)
            stage.tick()
        stage.tick(6)
        assert watcher.seen[walker.actor].goal == goal
    kinds = [kind.name for kind, _ in watcher.records]
    assert (kinds.count("MOVE"), set(kinds)) == (2, {"MOVE", "ONWARD"})


class Listing:
    """The encoder of a wire that only keeps what it is given."""

    def __init__(self):
        self.batches, self.told = 0, collections.defaultdict(list)

    def send(self, updates):
        self.batches, start = self.batches + 1, 0
        for viewer, end in zip(updates.viewer, updates.end[: updates.viewers], strict=False):
            self.told[viewer] += zip(updates.kind[start:end], updates.actor[start:end], strict=True)
            start = end


def test_another_wire_is_given_updates_beside_the_native_one(field):
    stage, wire = Stage(field), Listing()
    stage.commands.spawn(camera := stage.world.new_id(), 1000, 1000, Spawn())
    stage.zone.interest.watch(camera, wire)
    walker = stage.join("walker", (1000, 1200))
    for _ in range(2):
        walker.move(1900, 1200)
        stage.tick(2)
    stage.commands.set_speed(walker.actor, 50)
    stage.tick()
    walker.send(m.Leave())
    stage.tick(3)
    kinds = [Update.ENTER, Update.MOTION, Update.PROGRESS, Update.STATUS, Update.LEAVE]
    assert wire.told == {camera: [(kind, walker.actor) for kind in kinds]}
    assert list(walker.seen) == [camera]


def test_a_tick_with_more_updates_than_a_batch_holds_loses_none(field):
    stage, wire = Stage(field), Listing()
    crowd = [stage.world.new_id() for _ in range(math.isqrt(2 * BATCH_UPDATES))]
    for actor in crowd:
        stage.commands.spawn(actor, 1000, 1000, Spawn())
        stage.zone.interest.watch(actor, wire)
    stage.tick(4)
    wire.__init__()
    for actor in crowd:
        stage.commands.set_speed(actor, 70)
    stage.tick()
    assert wire.batches > 1
    for viewer in crowd:
        assert sorted(wire.told[viewer]) == [(Update.STATUS, a) for a in crowd if a != viewer]
