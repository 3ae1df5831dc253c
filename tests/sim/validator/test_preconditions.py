"""The kernels' assertions fire, compiled or not, when our own code breaks a precondition."""

import pytest
from fairness import Hand

from truestep.kernel.intmath import SUB
from truestep.sim.validator.credit import available_sub, earn, spend
from truestep.sim.validator.search import waypoint_at
from truestep.sim.validator.speeds import note_slow


@pytest.fixture
def player(field):
    return Hand(field, (5000, 5000))


def test_no_walk_may_be_longer_than_its_credit(player):
    state, actor = player.world.state, player.actor
    with pytest.raises(AssertionError, match="longer than its credit"):
        spend(state, actor, available_sub(state, actor) + 1)
    spend(state, actor, available_sub(state, actor))
    assert player.track.credit_cm == 0


def test_credit_must_be_earned_before_a_slow(player):
    state, actor = player.world.state, player.actor
    player.step(2)
    with pytest.raises(AssertionError, match="earn before"):
        note_slow(state, actor, 900 * SUB, 1000, 2000)
    earn(state, actor, player.world.now_ms)
    note_slow(state, actor, 900 * SUB, 1000, 2000)
    assert state.tracks.slows[actor] == 1


def test_a_waypoint_must_exist(player):
    assert waypoint_at(player.world.state, player.actor, 0) == (5000, 5000)
    with pytest.raises(AssertionError, match="no such waypoint"):
        waypoint_at(player.world.state, player.actor, 1)
