import itertools

import pytest
from grids import open_map
from wires import Stage

from truestep.protocol import messages as m
from truestep.server.loop.overload import LEVELS, Governor

PERIOD_S = 0.04
NAMES = [level.name for level in LEVELS]


def run(governor, seconds, load_at):
    """Feed it ticks whose load depends on the level, and list the levels that it went through."""
    names = []
    for _ in range(round(seconds / PERIOD_S)):
        cpu_s = load_at(governor.level) * PERIOD_S
        governor.observe(cpu_s, max(cpu_s, PERIOD_S), PERIOD_S)
        names.append(governor.level.name)
    return [name for name, _ in itertools.groupby(names)]


def test_load_is_shed_in_order_and_all_comes_back():
    governor = Governor(5)
    assert run(governor, 10, lambda _: 1.5) == NAMES
    assert governor.late
    assert run(governor, 20, lambda _: 0.1) == NAMES[::-1]
    assert not governor.late


def test_no_more_is_shed_than_is_needed_and_it_seldom_tries_less():
    levels = run(Governor(5), 600, lambda level: 1.0 / level.batch_ticks)
    assert set(levels) == set(NAMES[:3])
    assert len(levels) < 30


def test_a_busy_server_that_keeps_up_refuses_nobody():
    governor = Governor(1)
    run(governor, 60, lambda _: 0.93)
    assert (governor.level.batch_ticks, governor.level.refuses_joins) == (1, False)


def test_one_long_stall_sheds_nothing():
    governor = Governor(5)
    run(governor, 1, lambda _: 0.3)
    governor.observe(5, 5, PERIOD_S)
    assert run(governor, 5, lambda _: 0.3) == ["normal"]


@pytest.fixture
def stage(tmp_path):
    return Stage(open_map(tmp_path))


@pytest.mark.parametrize(("gap_cm", "waits"), [(500, {1}), (4000, {1, 2, 3, 4})])
def test_near_news_is_sent_at_once_and_far_news_in_batches(stage, gap_cm, waits):
    watcher, walker = (
        stage.join("watcher", (1000, 1000)),
        stage.join("walker", (1000 + gap_cm, 1000)),
    )
    stage.server.governor.step = NAMES.index("far_batched_more")
    waited = set()
    for turn in range(4):
        stage.tick(40 + turn - stage.world.tick % 4)
        walker.move(1000 + gap_cm, 1100 + 100 * turn)
        writes, start = watcher.writes, stage.world.tick
        while watcher.writes == writes:
            stage.tick()
        waited.add(stage.world.tick - start)
    assert waited == waits


def test_at_the_last_level_joins_are_refused_and_players_are_told_but_not_blamed(stage):
    ada = stage.join("ada", (1000, 1000))
    run(stage.server.governor, 10, lambda _: 1.25)
    for step in range(1, 30):
        stage.now_ms += 260  # ticks far later than they should be
        ada.move(1000 + 135 * step, 1000)
        stage.tick()
    assert ada.all(m.Pace) == [m.Pace(True, 20)]
    assert stage.join("bob").last(m.Bye).reason == "busy"
    assert stage.zone.counts == {"packets": 29}
    again = stage.join("ada")
    assert again.all(m.Joined)
    run(stage.server.governor, 3, lambda _: 0.5)
    assert stage.join("bob").all(m.Joined)
    assert again.last(m.Pace) == m.Pace(False, 25)
