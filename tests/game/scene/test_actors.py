"""Handles, orders, queries and the events of the simulation."""

import math
import random

import pytest
from games import claim, heard, join, walk

from truestep import InputError
from truestep.game import (
    Arrived,
    Attacked,
    Game,
    Gate,
    Joined,
    Kind,
    Left,
    Refused,
    Removed,
    Spawned,
    Started,
    StateChanged,
    Temper,
)
from truestep.machines import Spec
from truestep.sim import Commands, Func, Spawn, Trait, Verdict
from truestep.sim.ids import REST_TICKS


def test_a_new_handle_takes_orders_at_once(game):
    events = heard(game, Spawned, Arrived)
    wolf = game.spawn(1000, 1000, name="Wolf", race=102)
    wolf.set_speed(200)
    assert (wolf.exists, wolf.position, wolf.name, wolf.view()) == (
        True,
        (1000, 1000),
        "Wolf",
        None,
    )
    walk(wolf, 1360, 1000)
    assert game.tick == 10 and wolf.position == (1360, 1000) and wolf.heading_degrees == 90
    assert events == [Spawned(wolf), Arrived(wolf, blocked=False)]
    assert game.actor(wolf.id) is wolf and wolf.view().race == 102


def test_orders_are_swept_like_any_movement(game):
    events = heard(game, Arrived)
    wolf, bear = game.spawn(4500, 1000), game.spawn(4400, 1000)
    game.step()
    wolf.knock_away(bear, 2000, ticks=2)
    game.step()
    assert 4990 < wolf.x < 5000 and wolf.has_gate("syncing") and wolf.state == "gated.syncing"
    walk(bear, 6000, 1000)
    assert events == [Arrived(bear, blocked=True)]
    bear.teleport(6000, 1000)
    game.step()
    assert bear.position == (6000, 1000)


def test_a_gate_holds_until_it_is_cleared(game):
    wolf = game.spawn(1000, 1000)
    wolf.apply_gate("sleep")
    walk(wolf, 1100, 1000)
    assert wolf.x == 1000
    wolf.clear_gate(Gate.SLEEP)
    walk(wolf, 1100, 1000)
    assert wolf.x == 1100


def test_an_actor_can_follow_or_wander(game):
    player = join(game, 1000, 5000)
    dog, boar = game.spawn(3000, 5000), game.spawn(1000, 6000)
    dog.follow(player)
    boar.set_temper(Temper.AGGRESSIVE)
    game.run(2000)
    assert dog.distance_to(player) <= 400 and boar.position != (1000, 6000)


def test_a_handle_never_touches_the_next_holder_of_its_id(game):
    old = game.spawn(1000, 1000, name="Old")
    game.step()
    old.remove()
    game.run(REST_TICKS + 1)
    new = game.spawn(2000, 2000, name="New")
    game.step()
    assert new.id == old.id and new is not old
    old.teleport(9000, 9000)
    old.apply_gate(Gate.DEAD)
    old.remove()
    old.send("hello")
    assert len(game.step().commands) == 0 and not game.take_messages()
    assert (old.exists, old.name, old.position, old.view()) == (False, "Old", (1000, 1000), None)


def test_an_id_that_changes_hands_within_a_tick_gets_a_new_handle(game):
    events = heard(game, Joined, Left)
    old, commands = join(game, 1000, 1000), Commands()
    commands.remove(old.id)
    commands.spawn(old.id, 2000, 2000, Spawn(kind=Kind.PLAYER, name="Bo"))
    game.step(commands)
    assert events == [Joined(old), Left(old), Joined(game.actor(old.id))]
    assert [event.actor.name for event in events] == ["Ann", "Ann", "Bo"]


def test_a_spawn_with_no_room_ends_its_handle(game, caplog):
    lost = game.spawn(-90_000, -90_000)
    machine = lost.attach(Spec("x", {"a": {}}))
    game.step()
    assert not lost.exists and not machine.alive and "no room to spawn" in caplog.text


@pytest.mark.parametrize("sent", [None, "1", 1.0, True, [1], -1, 2**70])
def test_an_id_from_a_client_finds_nobody_unless_it_is_one(game, sent):
    join(game, 1000, 1000)
    assert game.actor(1) and game.actor(sent) is None


def test_a_player_joins_resumes_and_leaves(game):
    events = heard(game, Joined, Left, Removed)
    player = join(game, 1000, 1000)
    player.attach(Spec("quest", {"begun": {}}))
    player.rename("Anna")
    game.commands.resume(player.id, Trait.CLIENT)
    game.step()
    player.remove()
    game.step()
    assert events == [Joined(player), Joined(player, resumed=True), Left(player), Removed(player)]
    assert (player.name, player.machine.current, len(game.machines)) == ("Anna", "begun", 0)


def test_players_who_were_there_first_join_after_the_start(game):
    join(game, 1000, 1000)
    later = Game(game.world)
    events = heard(later, Started, Joined)
    later.run(2)
    assert events == [Started(), Joined(later.players[0])]


def test_an_attack_arrives_only_from_a_position_that_was_accepted(game):
    events = heard(game, Attacked, Refused)
    player = join(game, 1000, 1000)
    game.run(5)
    claim(player, 1040, 1000, Func.SKILL + 3)
    claim(player, 4900, 4900, Func.COMBO)
    attack, refusal = events
    assert (attack.actor, attack.x, attack.y, attack.skill) == (player, 1040, 1000, 3)
    assert refusal.verdict.reason == Verdict.TOO_FAST and refusal.verdict.is_violation


@pytest.mark.parametrize(("granted_cm", "refusals"), [(0, 1), (3000, 0)])
def test_a_grant_pays_for_a_jump(game, granted_cm, refusals):
    events = heard(game, Refused)
    player = join(game, 1000, 5000)
    player.grant(granted_cm)
    claim(player, 4000, 5000)
    assert len(events) == refusals


def test_handlers_can_be_narrowed_by_kind_and_state(game):
    events = []
    game.on(StateChanged, Kind.NPC, "gated", "ground.run")(events.append)
    for kind in (Kind.MONSTER, Kind.NPC):
        actor = game.spawn(1000, 1000, kind=kind)
        walk(actor, 1100, 1000)
        actor.apply_gate(Gate.FAINT)
        game.run(2)
    assert events == [StateChanged(actor, "ground.run"), StateChanged(actor, "gated.faint")]


def test_actors_that_nobody_asks_about_get_no_handle(game):
    game.on(Arrived, Kind.NPC)(print)
    commands = Commands()
    for _ in range(200):
        actor = game.world.new_id()
        commands.spawn(actor, 1000, 1000)
        commands.go(actor, 1010, 1000)
    assert len(game.step(commands).events) == 400 and not game._roster.known


def test_neighbours_are_those_of_a_brute_force_search(game):
    dice = random.Random(3)
    for _ in range(400):
        game.spawn(dice.randrange(25_600), dice.randrange(25_600), kind=dice.choice(list(Kind)))
    for _ in range(60):
        dice.choice([*game.actors(), game.spawn(10, 10)]).remove()
        game.step()
        at = dice.randrange(-2000, 28_000), dice.randrange(-2000, 28_000)
        radius, kinds = (
            dice.choice([0, 900, 4000, 10**9]),
            dice.sample(list(Kind), dice.randrange(3)),
        )
        found = [actor for actor in game.actors(*kinds) if actor.distance_to(at) <= radius]
        assert game.near(*at, radius, *kinds) == sorted(found, key=lambda a: a.distance_to(at))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game: game.spawn(math.nan, 0), "x must be a finite number"),
        (lambda game: game.spawn(0, 0, name="n" * 40), "over the limit"),
        (lambda game: game.near(0, 0, math.inf), "radius_cm"),
        (lambda game: game.spawn(0, 0).apply_gate("nap"), "not a gate"),
        (lambda game: game.on(print), "not an event"),
        (lambda game: game.on(Joined, "hall"), "cannot be narrowed"),
        (lambda game: game.on(StateChanged, "ground.rnu"), "did you mean 'ground.run'"),
    ],
)
def test_mistakes_are_named(game, call, message):
    with pytest.raises(InputError, match=message):
        call(game)
