"""The long-span statistics: each names a planted cheat, and not its nearest honest neighbour."""

import itertools
from dataclasses import replace

import pytest
from grids import map_from_rows

from truestep.replay.suspects import Suspects, Watch, ranking
from truestep.sim import Commands, Func, Kind, Move, Rules, Spawn, Trait, World

RUN_CM_MS = 0.45
EAST, WEST = 18, 54
WALL_Y = 300
"""The field is open from y = 100 up to here, and from x = 100 to 19,900."""


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    rows = ["#" * 200, *["#" + "." * 198 + "#"] * 2, *["#" * 200] * 3]
    return map_from_rows(tmp_path_factory.mktemp("field"), rows)


class Play:
    """A watched world, which is given timed commands."""

    def __init__(self, field, suspects=None, zone="main"):
        self.world, self.suspects = World(field, Rules(tick_hz=10)), suspects or Suspects()
        self.watch = Watch(self.suspects, self.world, zone)

    def visit(self, name, script, start=(1_000, 200), actor=1):
        """A script gives each arrival time, from the join, with a packet or a game's action."""
        began_ms, commands = self.world.now_ms, Commands()
        commands.spawn(actor, *start, Spawn(kind=Kind.PLAYER, name=name, traits=Trait.CLIENT))
        for at_ms, what in script:
            while self.world.now_ms + 100 < began_ms + at_ms:
                self.watch.see(self.world.step(commands))
            commands.arrival_ms = began_ms + int(at_ms)
            what(commands, actor) if callable(what) else commands.packet(actor, what)
        commands.remove(actor)
        self.watch.see(self.world.step(commands))
        return self

    @property
    def named(self):
        return {
            each.name: [finding.kind for finding in each.patterns]
            for each in self.suspects.ranked()
            if each.patterns
        }


def running(seconds, pace=1.0, clock=1.0, y=200, lead=lambda _ms: 300, stamp_ms=0):
    """Classic packets of one who holds a key, and turns about every 15 s."""
    x = 1_000.0
    for number in range(int(seconds / 0.3)):
        ms, east = 300 * number, number // 50 % 2 == 0
        point = int(x + (lead(ms) if east else -lead(ms))), y
        stamp = int(stamp_ms + ms * clock) % 2**32
        yield 200 + ms, Move(Func.MOVE, EAST if east else WEST, *point, stamp)
        x += (1 if east else -1) * 300 * RUN_CM_MS * pace


def clicking(seconds, pace):
    """Runs of 9 m to a clicked point, so that no destination ever moves."""
    run_ms = int(900 / RUN_CM_MS / pace)
    for number, ms in enumerate(range(200, seconds * 1000, run_ms + 200)):
        rot, start, end = (WEST, 1_900, 1_000) if number % 2 else (EAST, 1_000, 1_900)
        yield ms, Move(Func.MOVE, rot, start, 200, ms)
        for at in range(ms + 300, ms + run_ms, 300):
            yield at, Move(Func.MOVE, rot, end, 200, at)
        yield ms + run_ms, Move(Func.WAIT, rot, end, 200, ms + run_ms)


def stalled(script, every_ms=6_000, for_ms=1_900):
    return [(max(ms, ms // every_ms * every_ms + for_ms), move) for ms, move in script]


def test_five_percent_is_named_although_nothing_is_refused(field):
    play = Play(field).visit("ann", running(100, 1.05, stamp_ms=2**32 - 30_000))
    [suspect] = play.suspects.ranked()
    assert (suspect.name, suspect.violations) == ("ann", 0)
    assert suspect.findings[0].text.startswith("Ran 5% faster than allowed for ")


def test_lag_neither_hides_speed_nor_looks_like_it(field):
    play = Play(field).visit("ann", stalled(running(100, 1.05)))
    assert play.visit("bob", stalled(running(300))).named == {"ann": ["speed"]}


def test_speed_is_also_timed_from_stop_to_stop(field):
    play = Play(field).visit("ann", clicking(120, 1.06)).visit("bob", clicking(200, 1))
    assert play.named == {"ann": ["speed"]}


def test_a_haste_from_the_game_is_no_excess(field):
    haste = [(0, lambda commands, actor: commands.set_speed(actor, 105))]
    assert Play(field).visit("ann", [*haste, *running(100, 1.05)]).named == {}


def test_a_destination_that_gains_its_whole_lead_is_no_excess(field):
    """As when one follows a friend who is a little faster."""
    script = running(150, lead=lambda ms: min(1_000, ms * 0.014))
    assert Play(field).visit("ann", script).named == {}


def test_a_name_is_followed_through_zones_and_an_id_is_not(field):
    town = Play(field)
    cave = Play(field, town.suspects, "cave")
    for number, play in enumerate([town, cave, town, cave]):
        play.visit("ann", running(30, 1.05))
        play.visit(f"other{number}", running(30, 1.05)).visit("", running(30, 1.05))
    assert town.named == {"ann": ["speed"]}


def test_a_quick_clock_is_named(field):
    play = Play(field).visit("ann", stalled(running(100, clock=1.05)))
    assert play.named == {"ann": ["clock"]}
    assert "ran 5% fast" in play.suspects.ranked()[0].findings[0].text


def test_a_clock_that_drifts_or_is_set_and_a_queue_that_drains_are_not(field):
    play = Play(field).visit("slews", running(700, clock=1.005))
    play.visit("drains", [(ms + max(0, 2_000 - ms / 40), move) for ms, move in running(150)])
    before, after = running(60), itertools.islice(running(150, stamp_ms=3_600_000), 200, None)
    assert play.visit("is set", [*before, *after]).named == {}


def edging(y):
    return [(ms, Move(Func.WAIT, EAST, 1_000 + ms // 10, y, ms)) for ms in range(300, 6_000, 300)]


def test_leaning_into_a_wall_is_named_and_touching_it_is_not(field):
    play, start = Play(field), (1_000, WALL_Y - 5)
    play.visit("ann", edging(WALL_Y + 20), start).visit("bob", edging(WALL_Y + 1), start)
    assert play.named == {"ann": ["walls"]} and play.suspects.ranked()[0].violations == 0


def test_running_inside_a_wall_is_named_and_aiming_into_it_is_not(field):
    play, start = Play(field), (1_000, WALL_Y - 5)
    play.visit("ann", running(14, y=WALL_Y + 100), start)
    aslant = [(ms, replace(move, rot=EAST - 1)) for ms, move in running(14, y=WALL_Y + 25)]
    assert play.visit("bob", aslant, start).named == {"ann": ["walls"]}


def test_sliding_toward_a_far_click_with_its_first_heading_is_no_lean(field):
    script = running(14, y=WALL_Y + 150, lead=lambda _ms: 985)
    assert Play(field).visit("bob", script, (1_000, WALL_Y - 5)).suspects.ranked() == []


def blinking(func):
    """Stand silent, and then be 5 m away. A fight motion may carry one that far."""
    for number, ms in enumerate(range(200, 120_000, 10_000)):
        yield ms, Move(func, EAST, 1_000 + 500 * (number % 2), 200, ms)


def test_silences_that_end_in_a_dash_are_named(field):
    play = Play(field).visit("ann", blinking(Func.WAIT)).visit("bob", blinking(Func.SKILL + 1))
    assert play.named == {"ann": ["dashes"]}


def test_teleports_between_silences_are_no_dashes(field):
    script = []
    for number, ms in enumerate(range(200, 100_000, 10_000)):
        x = 1_000 + 800 * number
        script.append((ms, lambda commands, actor, x=x: commands.teleport(actor, x, 200)))
        script.append((ms + 8_000, Move(Func.WAIT, EAST, x, 200, ms + 8_000)))
    assert Play(field).visit("ann", script).named == {}


def test_granted_leaps_are_no_dashes(field):
    def grant(commands, actor):
        commands.grant(actor, 500)

    script = [row for ms, move in blinking(Func.WAIT) for row in [(ms - 100, grant), (ms, move)]]
    assert Play(field).visit("ann", script).named == {}


def test_the_mildest_are_forgotten_at_the_limit(field, monkeypatch):
    monkeypatch.setattr(ranking, "PEOPLE_MAX", 3)
    play = Play(field).visit("ann", blinking(Func.WAIT))
    for number in range(5):
        play.visit(f"jumper{number}", [(200, Move(Func.WAIT, EAST, 9_000, 200, 200))])
    names = [each.name for each in play.suspects.ranked()]
    assert names[0] == "ann" and len(names) == 3
