"""The honest crowd: every kind of model client, with every habit."""

import itertools
import random

from ..faults import FaultInjector
from ..network import Route
from ..places import Places
from ..rig import Rig
from .bots import Bot, Manner, ModelBot, Profile
from .library import LibraryBot
from .model_client.state import Habit

_HABITS = tuple(habit for habit in Habit if habit != Habit.SCRIPTED)
_KINDS = tuple(itertools.product((False, True), Manner))
_HOUR_MS = 3_600_000
DRIFT_MAX = 200e-6
_BRIDGE_CM = 4_000
_GAP_SHARE = 0.3
"""Of the shuttles, those that run through a diagonal gap, if the map has one."""
_LIBRARY_EVERY = 97


def draw_profile(dice: random.Random, habit: Habit, manner: Manner, *, exact: bool) -> Profile:
    """A client of some kind, with a route and a clock of its own."""
    return Profile(
        habit=habit,
        manner=manner,
        exact=exact,
        stops_at_300=Habit.KEYS <= habit <= Habit.FRANTIC and dice.random() < 0.25,
        pushes_on=dice.random() < 0.1,
        slides=manner == Manner.OBEYS and not exact and dice.random() < 0.6,
        route=Route.draw(dice),
        clock_rate=1 + dice.choice((-1, 1, dice.uniform(-1, 1))) * DRIFT_MAX,
        clock_offset_ms=dice.choice((0, 0, dice.randint(-300, 300), _HOUR_MS, -_HOUR_MS)),
    )


def add_model_player(rig: Rig, places: Places, injector: FaultInjector, number: int) -> ModelBot:
    """The crowd's player of this number. The first 96 hold every habit and every kind of client."""
    dice = rig.dice
    exact, manner = _KINDS[number % len(_KINDS)]
    habit = _HABITS[(number + number // 24) % len(_HABITS)]
    name = f"{habit.name.lower()}-{manner.value}-{'exact' if exact else 'classic'}-{number}"
    profile = draw_profile(dice, habit, manner, exact=exact)
    if habit == Habit.SHUTTLE:
        gap = places.across_gap(dice) if dice.random() < _GAP_SHARE else None
        way = gap or places.runway(dice, _BRIDGE_CM, "floor")
        bot = ModelBot(rig, name, way[0], profile)
        bot.shuttle(*way)
    else:
        bot = ModelBot(rig, name, places.draw(dice), profile)
    rig.start(injector.faults(bot, reconnects=dice.random() < 0.6))
    if habit != Habit.TIRELESS or dice.random() < 0.5:
        rider, homebound = dice.random() < 0.25, habit == Habit.SHUTTLE
        rig.start(injector.changes(bot, rider=rider, homebound=homebound))
    return bot


def add_library_player(
    rig: Rig, places: Places, injector: FaultInjector, number: int
) -> LibraryBot:
    dice, exact = rig.dice, rig.dice.random() < 0.5
    name = f"library-{'exact' if exact else 'classic'}-{number}"
    rate = 1 + dice.uniform(-1, 1) * DRIFT_MAX
    bot = LibraryBot(rig, name, places.draw(dice), Route.draw(dice), exact=exact, clock_rate=rate)
    rig.start(injector.faults(bot))
    rig.start(injector.changes(bot, rider=dice.random() < 0.25))
    return bot


def add_player(rig: Rig, places: Places, injector: FaultInjector, number: int) -> Bot:
    """A library client costs as much as twenty model ones, so there are few of them."""
    add = add_library_player if number % _LIBRARY_EVERY == 1 else add_model_player
    return add(rig, places, injector, number)


def add_laggard(rig: Rig, places: Places, injector: FaultInjector, number: int) -> Bot:
    """An honest player whose stalls go beyond the window."""
    exact, manner = rig.dice.choice(_KINDS)
    name = f"laggard-{manner.value}-{'exact' if exact else 'classic'}-{number}"
    profile = draw_profile(rig.dice, rig.dice.choice(_HABITS[:-1]), manner, exact=exact)
    bot = ModelBot(rig, name, places.draw(rig.dice), profile)
    rig.start(injector.long_stalls(bot))
    return bot
