"""Hiding, layers and exceptions: the API, guards, saving and the events."""

import random

import pytest
from games import heard, join, revived
from grids import open_map
from wires import Stage

from truestep.errors import InputError
from truestep.game import Aggroed, Game, Joined, Kind, Leashed, Sighted, Unsighted, host_game
from truestep.game.vision import sight
from truestep.protocol import messages as m
from truestep.server.replication import interest
from truestep.sim import Rules, World


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


def hosted(field, **settings):
    stage = Stage(field, **settings)
    return stage, host_game(stage.server, stage.zone)


def names(peer):
    return {seen.name for seen in peer.seen.values()}


def story(events):
    told = [(type(event).__name__, event.actor.name, event.other.name) for event in events]
    events.clear()
    return told


def test_hiding_layers_and_exceptions_read_back_at_once(game):
    ann, bob, cy = (join(game, 1_000, 3_000, name) for name in ("Ann", "Bob", "Cy"))
    far = join(game, 7_000, 3_000, "Far")
    assert (ann.hidden, ann.layers, ann.viewers) == (False, {0}, [bob, cy])
    ann.hidden = True
    assert ann.hidden and not ann.viewers and ann.sees(bob) and ann.sees(ann)
    for player in (bob, far):
        ann.show_to(player)
    assert ann.viewers == [bob]
    ann.hidden, ann.layers = False, {1, 62}
    cy.layers |= {62}
    ann.hide_from(bob)
    game.step()
    assert ann.viewers == [cy] and cy.viewers == [ann, bob] and not ann.sees(bob)
    bob.layers = [1]
    assert not bob.sees(ann)
    ann.clear_exception(bob)
    assert bob.sees(ann)
    ann.hide_from(cy)
    ann.clear_exception()
    assert ann.viewers == [bob, cy]


def test_what_cannot_be_is_refused_by_name(game, ground, monkeypatch):
    ann, bob, wolf = join(game, 900, 900), join(game, 900, 900, "Bob"), game.spawn(900, 900)
    door = game.spawn(1_500, 900, kind=Kind.DOOR, radius_cm=100)
    for layers in (3, {63}, {-1}, "red", [1.0]):
        with pytest.raises(InputError, match="numbers from 0 to 62"):
            ann.layers = layers
    with pytest.raises(InputError, match="for a player"):
        ann.show_to(wolf)
    for order in (lambda: setattr(door, "hidden", True), lambda: door.hide_from(ann)):
        with pytest.raises(InputError, match="seen by all"):
            order()
    game.commands.set_sight(door.id, True)
    ann.layers = {5}
    game.step()
    assert ann.sees(door) and not ann.sees(wolf)
    monkeypatch.setattr(sight, "EXCEPTIONS_MAX", 1)
    wolf.show_to(ann)
    with pytest.raises(InputError, match="most exceptions"):
        wolf.show_to(bob)
    with pytest.raises(InputError, match="rules version 2"):
        Game(World(ground, Rules(version=1))).spawn(900, 900).hidden = True


@pytest.mark.parametrize(("name", "value"), [("hidden", True), ("layers", {1})])
def test_a_guard_neither_notices_nor_goes_on_chasing_one_it_cannot_see(game, name, value):
    events, ann, wolf = heard(game, Aggroed, Leashed), join(game, 900, 900), game.spawn(2_300, 900)
    usual = getattr(ann, name)
    setattr(ann, name, value)
    wolf.guard()
    game.run(20)
    assert not events and wolf.position == (2_300, 900)
    setattr(ann, name, usual)
    game.run(12)
    assert events == [Aggroed(wolf, ann)] and wolf.x < 2_300
    setattr(ann, name, value)
    game.run(60)
    assert events[1:] == [Leashed(wolf)] and wolf.distance_to((2_300, 900)) < 20


def test_a_follower_waits_for_a_hidden_target_unless_it_is_hidden_too(game):
    ann, pet = join(game, 900, 900), game.spawn(4_000, 900)
    pet.follow(ann, 500, 300)
    game.run(20)
    ann.hidden = True
    game.run(6)
    waits_at = pet.position
    game.run(40)
    assert pet.position == waits_at and 3_000 < pet.x < 4_000
    pet.hidden = True
    game.run(200)
    assert pet.distance_to(ann) <= 300


def test_all_of_it_comes_back_after_a_crash_with_the_orders_that_were_waiting(game):
    ann, bob = join(game, 900, 900), join(game, 900, 900, "Bob")
    ann.layers = {0, 4}
    game.step()
    ghost = game.spawn(900, 900, name="Ghost")
    ghost.hidden = ann.hidden = True
    ghost.show_to(bob)
    copy = revived(game)
    assert copy.actor(ann.id).hidden
    events = heard(copy, Sighted)
    copy.run(2)
    assert copy.actor(ann.id).layers == {0, 4}
    assert story(events) == [("Sighted", "Ann", "Bob"), ("Sighted", "Bob", "Ghost")]


def test_it_lasts_through_a_logout_and_a_warp_to_a_zone_with_no_game(field):
    stage, game = hosted(field)
    stage.server.add_zone("cave", field)
    ann, bob, cy = (stage.join(name, (900, 900)) for name in ("ann", "bob", "cy"))
    rogue, friend, other = game.players
    chest = game.spawn(900, 900, kind=Kind.NPC, name="chest")
    friend.rename("Sir Bob")
    stage.tick()
    rogue.hidden, rogue.layers = True, {0, 62}
    rogue.show_to(friend)
    chest.hide_from(other)
    for peer in (ann, bob, cy):
        peer.send(m.Leave())
    stage.tick(60)
    cy, ann, bob = (stage.join(name) for name in ("cy", "ann", "bob"))
    assert (names(bob), names(cy)) == ({"ann", "cy", "chest"}, {"bob"})
    assert len(cy.records) == 1 and game.actor(ann.actor).layers == {0, 62}
    for peer in (ann, cy):
        game.actor(peer.actor).warp("cave")
    stage.tick(5)
    assert (names(ann), names(cy), len(cy.records)) == ({"cy"}, set(), 1)


def test_a_game_hears_of_views_with_a_server_or_without(field):
    stage, served = hosted(field)
    alone = Game(World(field))
    stage.join("Ann", (900, 900))
    join(alone, 900, 900)
    for game, run in ((served, stage.tick), (alone, alone.run)):
        events = heard(game, Sighted, Unsighted)
        wolf, bear = game.spawn(900, 900, name="wolf"), game.spawn(9_000, 900, name="bear")
        run(2)
        assert story(events) == [("Sighted", "Ann", "wolf")]
        wolf.hidden = True
        bear.teleport(1_000, 900)
        run(2)
        assert story(events) == [("Unsighted", "Ann", "wolf"), ("Sighted", "Ann", "bear")]
        bear.remove()
        wolf.hidden = False
        run(2)
        assert events[0].other is bear and len(story(events)) == 2
        game.players[0].remove()
        run(3)
        assert story(events) == [("Unsighted", "Ann", "wolf")] and not game.errors


def test_a_new_connection_sights_all_afresh(field):
    stage, game = hosted(field)
    events = heard(game, Sighted, Unsighted)
    game.spawn(900, 900, name="wolf")
    for _ in range(2):
        stage.join("ann", (900, 900))
    stage.tick()
    assert [kind for kind, *_ in story(events)] == ["Sighted", "Unsighted", "Sighted"]


def test_an_actor_that_paces_across_the_edge_of_a_view_stays_in_it(field):
    stage, game = hosted(field)
    peer, guard = stage.join("ann", (900, 900)), game.spawn(900, 20_000)
    seen = []
    for apart_cm in (5_600, 5_500, 5_600, 5_775, 5_776, 5_600):
        guard.teleport(900 + apart_cm, 900)
        stage.tick(2)
        assert game.actor(peer.actor).sees(guard) == bool(peer.seen)
        seen.append(len(peer.seen))
    assert seen == [0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("send_every", [1, 5])
def test_views_obey_every_change_in_its_own_tick_even_in_a_crowd(field, monkeypatch, send_every):
    monkeypatch.setattr(interest, "EXACT_CANDIDATES_MAX", 1)
    (stage, game), dice = hosted(field), random.Random(3)
    game.on(Joined)(lambda event: setattr(event.actor, "hidden", dice.random() < 0.5))
    stage.zone.interest.batch(send_every)
    peers = [stage.join(f"p{n}", (900 + 100 * n, 900), tick=False) for n in range(12)]
    for _ in range(20):
        game.spawn(900, 900)
    stage.tick(10)
    exceptions, sizes = {}, set()
    for _ in range(200):
        actor, player, shown = dice.choice(game.actors()), dice.choice(game.players), dice.random()
        if dice.random() < 0.5:
            actor.hidden, actor.layers = shown < 0.3, dice.sample(range(3), dice.randrange(3))
        else:
            exceptions[player, actor] = shown < 0.5
            (actor.show_to if shown < 0.5 else actor.hide_from)(player)
        stage.tick()
        layers = {other: other.layers for other in game.actors()}
        for me in game.players:
            due = {
                other.id
                for other in layers
                if exceptions.get((me, other), not other.hidden and layers[me] & layers[other])
            }
            assert peers[me.id - 1].seen.keys() == due - {me.id}
            sizes.add(len(due))
    assert max(sizes) - min(sizes) > 10
