"""Area triggers."""

import math
import random

import pytest
from games import claim, heard, join, walk

from truestep import InputError
from truestep.game import Box, Circle, Entered, Exited, Kind
from truestep.sim import Commands, Spawn


def story(events):
    return [f"{type(event).__name__} {event.area.name}" for event in events]


def test_one_area_is_left_before_the_next_is_entered(game):
    events = heard(game, Entered, Exited)
    east = game.areas.add("east", Box(2000, 0, 3000, 3000))
    game.areas.add("west", Box(1999, 3000, 0, 0))
    player, wolf = game.spawn(1900, 1000, kind=Kind.PLAYER), game.spawn(2500, 1000)
    walk(player, 2100, 1000)
    assert story(events) == ["Entered west", "Exited west", "Entered east"]
    assert east.actors == [player] and player in east and wolf not in east


def test_an_actor_that_goes_exits(game):
    events = heard(game, Exited)
    hall = game.areas.add("hall", Circle(1000, 1000, 100))
    player, commands = join(game, 1000, 1000), Commands()
    commands.remove(player.id)
    commands.spawn(player.id, 1000, 1000, Spawn(kind=Kind.PLAYER))
    game.step(commands)
    assert events == [Exited(player, hall)] and hall.actors == game.players != [player]


@pytest.mark.parametrize("shape", [Box(2000, 900, 2001, 1100), Circle(2000, 1003, 5)])
@pytest.mark.parametrize(("y", "expected"), [(1000, ["Entered line", "Exited line"]), (1101, [])])
def test_no_speed_skips_a_thin_area(game, shape, y, expected):
    events = heard(game, Entered, Exited)
    game.areas.add("line", shape)
    runner = game.spawn(1000, y, kind=Kind.PLAYER)
    runner.set_speed(1000)
    walk(runner, 3000, y)
    assert story(events) == expected


@pytest.mark.parametrize("shape", [Box(1600, 1000, 2000, 1300), Circle(1800, 1200, 300)])
def test_a_diagonal_past_a_corner_touches_nothing(game, shape):
    events = heard(game, Entered)
    game.areas.add("corner", shape)
    player = join(game, 1000, 1000)
    player.knock_back(1000, 1000)
    game.step()
    assert player.position == (2000, 2000) and not events


def test_a_teleport_crosses_nothing(game):
    events = heard(game, Entered)
    game.areas.add("line", Box(1100, 0, 1101, 3000))
    join(game, 1000, 1000).teleport(1200, 1000)
    game.step()
    assert not events


def test_a_walk_round_a_wall_does_not_trigger_what_lies_on_the_chord(game):
    events = heard(game, Entered)
    game.areas.add("inside the wall", Box(5010, 1700, 5090, 1950))
    player = join(game, 4900, 1900)
    game.run(40)
    claim(player, 5200, 1900)
    assert player.position == (5200, 1900) and not events


def test_heights_limit_an_area(game):
    above = game.areas.add("above", Circle(1000, 1000, 100, z=(200, 400)))
    level = game.areas.add("level", Circle(1000, 1000, 100, z=(-10, 10)))
    player = join(game, 1000, 1000)
    assert (above.actors, level.actors) == ([], [player])


def test_an_area_follows_its_actor_and_goes_with_it(game):
    events = heard(game, Entered, Exited)
    wolf = game.spawn(1000, 1000)
    game.areas.add("scent", Circle(0, 0, 200), Kind.MONSTER, around=wolf)
    sheep = game.spawn(2000, 1000)
    walk(wolf, 3000, 1000)
    assert story(events) == ["Entered scent", "Exited scent"] and events[0].actor is sheep
    wolf.remove()
    game.step()
    assert not game.areas


def test_members_are_those_of_a_brute_force_search(game):
    dice, told = random.Random(11), set()
    game.on(Entered)(lambda event: told.add((event.area, event.actor)))
    game.on(Exited)(lambda event: told.remove((event.area, event.actor)))

    def spot():
        return dice.randrange(6000, 9000), dice.randrange(3000)

    def holds(shape, x, y):
        if isinstance(shape, Circle):
            return math.dist((x, y), (shape.x, shape.y)) <= shape.radius_cm
        return (x - shape.x0) * (x - shape.x1) <= 0 and (y - shape.y0) * (y - shape.y1) <= 0

    for number in range(250):
        game.spawn(*spot(), kind=dice.choice([Kind.PLAYER, Kind.NPC])).move_to(*spot())
        if number % 3 == 2:
            dice.choice(game.actors()).remove()
        if number % 5 == 0:
            shape = dice.choice([Circle(*spot(), dice.randrange(1, 900)), Box(*spot(), *spot())])
            game.areas.add(
                str(number), shape, *dice.sample([Kind.PLAYER, Kind.NPC], 1 + number % 2)
            )
        if number % 15 == 14:
            game.areas.remove(dice.choice(list(game.areas)))
        game.step()
        areas = list(game.areas.values())
        inside = {
            (a, b) for a in areas for b in game.actors(*a.kinds) if holds(a.shape, *b.position)
        }
        assert {(area, actor) for area in areas for actor in area.actors} == inside
        assert {pair for pair in told if pair[0] in areas} == inside
    assert len(inside) > 100 and game.errors == 0


def test_mistakes_are_named(game):
    game.areas.add("hall", Circle(0, 0, 5))
    for call, message in [
        (lambda: game.areas.add("hall", Circle(0, 0, 5)), "already an area"),
        (lambda: game.areas.add("dot", Circle(0, 0, 0)), "at least 1"),
        (lambda: game.areas.add("row", (0, 0, 5)), "Circle or a Box"),
        (lambda: game.areas.remove("hal"), "did you mean 'hall'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
