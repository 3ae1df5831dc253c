"""Packets chosen to make validation expensive get no more than a player's or a tick's budget."""

import pytest
from fairness import EAST, LONG_WALL, Hand
from grids import map_from_rows

from truestep.sim import Func, Move, Trait, Verdict
from truestep.sim.validator.tuning import (
    APPEAL_NODES_BURST,
    APPEAL_NODES_MAX,
    CROWDED_NODES_BURST,
    SEARCH_NODES_BURST,
    SEARCH_NODES_PER_S,
    TICK_NODES_PER_MS,
)

PILLAR_AND_WALL = [*LONG_WALL[:50], "   #      #", *LONG_WALL[51:]]
"""The pillar is the cell at 300, 5000."""
MOB = 60


def test_claims_chosen_to_be_costly_get_no_more_search_than_the_budget(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000), Trait.ACKS)
    debts = []
    for _ in range(50):
        for _ in range(20):
            player.queue(Func.WAIT, 1150, 10_000, ack=player.track.change_number)
        player.step()
        debts.append(player.world.state.tracks.search_debt_nodes[player.actor])
    assert SEARCH_NODES_BURST - SEARCH_NODES_PER_S // 25 <= max(debts) <= SEARCH_NODES_BURST
    assert player.position == (900, 10_000)


def test_appeals_against_a_wall_fail_within_their_budget(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000), Trait.ACKS)
    for _ in range(30):
        for _ in range(5):
            player.move(1500, 10_000, EAST)
        assert player.wait(1400, 10_000) == Verdict.BLOCKED
        assert 0 < player.world.state.tracks.appeal_debt_nodes[player.actor] <= APPEAL_NODES_BURST
        player.commands.acknowledge(player.actor, player.track.change_number)
    assert player.position[0] < 1000


def besieged(tmp_path):
    """A player by a pillar, and ahead of it in the next tick a mob's claims behind a wall."""
    player = Hand(map_from_rows(tmp_path, PILLAR_AND_WALL), (280, 5050))
    mob = [player.spawn(900, 10_000, traits=Trait.CLIENT) for _ in range(MOB)]
    player.step(100)
    for actor in mob:
        player.commands.packet(actor, Move(Func.WAIT, 0, 1150, 10_000, 0))
    return player


def test_a_mob_that_spends_its_rations_at_once_gets_no_more_than_the_ticks(tmp_path):
    player = besieged(tmp_path)
    verdicts, tracks = player.step().verdicts.tolist(), player.world.state.tracks
    assert verdicts[0] == Verdict.BLOCKED and verdicts[-1] == Verdict.STALE
    spent = tracks.search_debt_nodes.sum() + tracks.appeal_debt_nodes.sum()
    assert spent <= 40 * TICK_NODES_PER_MS + APPEAL_NODES_MAX + MOB * CROWDED_NODES_BURST
    assert tracks.x_cm.max() < 1000


@pytest.mark.parametrize("claim", [(280, 4900), (410, 5050)])
def test_a_player_still_runs_and_rounds_a_corner_in_a_crowded_tick(tmp_path, claim):
    player = besieged(tmp_path)
    assert player.wait(*claim, after_ms=40) == Verdict.ACCEPTED
    assert (player.track.x, player.track.y) == claim


def test_a_claim_that_a_crowded_tick_dropped_is_judged_when_it_is_made_again(tmp_path):
    player = besieged(tmp_path)
    assert player.wait(1150, 5050, after_ms=40) == Verdict.STALE
    assert player.position == (280, 5050) and player.track.corrections == 0
    assert player.wait(1150, 5050) == Verdict.BLOCKED


def test_a_flood_of_claims_that_need_no_search_uses_up_the_tick_too(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000), Trait.ACKS)
    for corrections in range(1000):
        player.queue(Func.WAIT, 1050, 10_000, ack=player.track.change_number + corrections)
    verdicts = player.step().verdicts.tolist()
    assert 100 < verdicts.count(Verdict.BLOCKED) < 500


def test_a_crowded_tick_still_refuses_a_jump_in_the_open(tmp_path):
    assert besieged(tmp_path).wait(280, 9000, after_ms=40) == Verdict.TOO_FAST


def test_the_points_that_an_appeal_tries_come_out_of_its_own_budget(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000), Trait.ACKS)
    for _ in range(20):
        for corrections in range(6):
            ack = player.track.change_number + corrections
            player.queue(Func.MOVE, 1500, 10_000, rot=EAST // 5, ack=ack)
            player.queue(Func.MOVE, 20_000, 10_000, ack=ack)
        assert player.step().verdicts[-1] >= Verdict.TOO_FAST
    assert player.world.state.search.tick_nodes_left > 38 * TICK_NODES_PER_MS
