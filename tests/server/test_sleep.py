"""A zone that sleeps is, at every tick, what it would have been awake."""

import random

import pytest
from grids import write_map
from wires import Stage

from truestep.game import Circle, Entered, Started, Ticked, host_game
from truestep.maps import load_map
from truestep.server import Monsters, Plugin
from truestep.server import zone as zones
from truestep.sim import Gate, Kind, Model, Platform, Spawn, Temper


class Insomniac(Plugin):
    def after_tick(self, zone, tick):
        pass


def twins(game_map):
    sleeper, awake = Stage(game_map), Stage(game_map)
    awake.zone.add_plugin(Insomniac())
    return sleeper, awake


def meddle(stage, dice):
    """One random order, of each kind that leaves the step something to do later."""
    commands, world = stage.commands, stage.world
    x, y = dice.randrange(1_000, 1_600), dice.randrange(1_000, 1_600)
    actor, other = (dice.choice(world.ids() or [0]) for _ in range(2))

    def spawn(kind):
        commands.spawn(new := world.new_id(), x, y, Spawn(kind=kind))
        return new

    def visit():
        player, guard = spawn(Kind.PLAYER), spawn(Kind.MONSTER)
        commands.teleport(guard, x + 900, y)
        commands.guard(guard)
        commands.set_temper(actor, Temper.AGGRESSIVE)
        commands.follow(other, player)
        stage.tick(dice.randrange(1, 30))
        commands.remove(player)

    def jump():
        commands.set_model(body := spawn(Kind.MONSTER), Model.PLATFORMER)
        commands.knock_back(body, 200, 0)
        stage.tick(20)
        commands.remove(body)

    dice.choice(
        [
            lambda: spawn(dice.choice([Kind.MONSTER, Kind.STONE])),
            lambda: commands.go(actor, x, y),
            lambda: commands.walk_to(actor, x, y),
            lambda: commands.follow(actor, other),
            lambda: commands.remove(actor),
            lambda: commands.apply_gate(actor, dice.choice(list(Gate)), dice.choice([None, 7, 30])),
            lambda: commands.add_platform(1, Platform(at=(x, y, 50), route=(100, 0, 0))),
            lambda: commands.remove_platform(1),
            visit,
            jump,
        ]
    )()


def play_both(game_map, seed):
    """Gives the ticks slept, and whether the two worlds were the same throughout."""
    stages, slept = twins(game_map), 0
    for round_number in range(40):
        for stage in stages:
            meddle(stage, random.Random(f"{seed} {round_number}"))
        for _ in range(60):
            for stage in stages:
                stage.tick()
            if stages[0].world.hash() != stages[1].world.hash():
                return slept, False
            slept += stages[0].zone.asleep
            assert not stages[1].zone.asleep
    return slept, True


@pytest.mark.parametrize("seed", range(4))
def test_a_sleeping_world_keeps_the_hash_of_one_that_is_stepped(field, seed):
    slept, same = play_both(field, seed)
    assert same and slept > 300


def test_a_zone_that_sleeps_too_readily_is_noticed(field, monkeypatch):
    monkeypatch.setattr(zones, "is_still", lambda world: True)
    assert not play_both(field, 0)[1]


def test_a_join_wakes_a_zone_and_it_sleeps_again_once_empty(field):
    stage = Stage(field)
    stage.tick(100)
    assert stage.zone.asleep and (stage.world.tick, stage.world.now_ms) == (100, 4_000)
    peer = stage.join("ada")
    assert not stage.zone.asleep and peer.actor in stage.world
    assert stage.world.state.totals.stall_ms == 0  # which would widen the lag window
    peer.connection.drop("closed")
    stage.tick(5)
    assert stage.zone.asleep


def test_a_respawn_comes_on_its_tick(tmp_path):
    folder = write_map(tmp_path)
    (folder / "boss.txt").write_text("m 10 10 0 0 0 0 4s 100 1 691\n")
    histories = []
    for stage in twins(load_map(folder)):
        stage.zone.add_plugin(Monsters())
        stage.tick(5)
        stage.commands.remove(stage.world.ids()[0])
        histories.append(
            [(stage.tick() or stage.world.hash(), stage.zone.asleep) for _ in range(120)]
        )
        assert stage.world.ids()
    (hashes, asleep), (expected, _) = (zip(*each, strict=True) for each in histories)
    assert hashes == expected and sum(asleep) > 110


class Counting:
    ticks = 0

    def after_tick(self, zone, tick):
        self.ticks += 1


@pytest.mark.parametrize("base", [Plugin, Monsters])
def test_a_plugin_that_counts_ticks_misses_none_whatever_it_inherits(field, base):
    stage = Stage(field)
    stage.tick(10)
    stage.zone.plugins.append(counter := type("Counter", (Counting, base), {})())
    counter.attached(stage.zone)
    stage.tick(50)
    assert counter.ticks == 50


def test_a_plugin_may_say_which_ticks_it_needs(field):
    class Chime(Counting, Plugin):
        def idle_ticks(self, zone):
            return 24 - zone.world.tick % 25

    stage = Stage(field)
    stage.zone.add_plugin(chime := Chime())
    stage.tick(100)
    assert chime.ticks == 5  # the first, and each 25th


def test_a_game_with_a_ticked_handler_hears_every_tick(field):
    stage, heard = Stage(field), []
    game = host_game(stage.server, stage.zone)
    stage.tick(10)
    assert stage.zone.asleep
    game.on(Ticked)(lambda event: heard.append(game.tick))
    stage.tick(20)
    assert heard == list(range(11, 31))


def test_timers_effects_and_areas_keep_their_ticks(field):
    histories = []
    for stage in twins(field):
        log, slept = [], 0

        def setup(game, log=log):
            game.task(ring := lambda name: log.append((name, game.tick)))
            game.on(Entered)(lambda event: ring("entered"))
            game.on(Started)(lambda event: game.every(40, ring, "every"))
            game.ring = ring

        game = host_game(stage.server, stage.zone, setup)
        wolf = game.spawn(1_000, 1_000, kind=Kind.MONSTER)
        stage.tick(10)
        game.after(17, game.ring, "set while asleep")
        stage.tick(20)
        wolf.set_speed(50, 33)
        stage.tick(20)
        game.areas.add("den", Circle(1_000, 1_000, 300), Kind.MONSTER)
        for _ in range(80):
            stage.tick()
            log.append(stage.world.hash())
            slept += stage.zone.asleep
        histories.append((log, slept))
    (log, slept), (expected, _) = histories
    assert log == expected and slept > 70
    assert {("set while asleep", 27), ("entered", 51), ("every", 120)} <= set(log)
