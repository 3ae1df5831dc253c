"""Packets chosen to make validation expensive get no more than a player's or a tick's budget."""

import numpy as np
from fairness import EAST, LONG_WALL, Hand, join
from grids import map_from_rows

from truestep.lab.soak.rig import Rig
from truestep.protocol import messages
from truestep.replay import RecordSettings, Replayer, verify
from truestep.replay.tools.comparing import rejudge
from truestep.replay.tools.explaining import explain
from truestep.server.recording import Recording
from truestep.sim import Func, Kind, Move, Rules, Spawn, Trait, Verdict
from truestep.sim.validator.tuning import (
    APPEAL_NODES_BURST,
    SEARCH_NODES_BURST,
    SEARCH_NODES_PER_S,
    TICK_NODES_PER_MS,
    WAIT_MS_MAX,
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


def besieged(tmp_path, rules=None, mob=MOB):
    """A player by a pillar, and ahead of it in the next tick a mob's claims behind a wall."""
    player = Hand(map_from_rows(tmp_path, PILLAR_AND_WALL), (280, 5050), rules=rules)
    mob = [player.spawn(900, 10_000, traits=Trait.CLIENT) for _ in range(mob)]
    player.step(100)
    for actor in mob:
        player.commands.packet(actor, Move(Func.WAIT, 0, 1150, 10_000, 0))
    return player


def play_out(player):
    """Every tick until nothing waits."""
    ticks = [player.step()]
    while len(player.world.waiting):
        ticks.append(player.step())
    return ticks


def verdicts_of(ticks, actor):
    return [v for tick in ticks for v in tick.verdicts[tick.commands[:, 1] == actor].tolist()]


def test_a_mob_gets_no_more_than_each_ticks_budget_and_every_claim_is_judged(tmp_path):
    player, verdicts = besieged(tmp_path), []
    while len(verdicts) < MOB:
        verdicts += player.step().verdicts.tolist()
        overspent = -player.world.state.search.tick_nodes_left
        assert overspent <= SEARCH_NODES_BURST + APPEAL_NODES_BURST
        assert len(verdicts) + len(player.world.waiting) == MOB
    assert verdicts == [Verdict.BLOCKED] * MOB and player.world.tick > MOB + 110
    assert player.world.state.tracks.x_cm.max() < 1000


def test_version_1_drops_what_a_crowded_tick_cannot_search_for(tmp_path):
    player = besieged(tmp_path, Rules(version=1))
    assert player.wait(1150, 5050, after_ms=40) == Verdict.STALE
    assert not len(player.world.waiting) and player.track.corrections == 0


def test_a_player_in_the_open_does_not_wait(tmp_path):
    player = besieged(tmp_path)
    assert player.wait(280, 4900, after_ms=40) == Verdict.ACCEPTED
    assert player.position == (280, 4900)


def test_later_packets_wait_in_order_and_the_last_wait_is_not_lost(tmp_path):
    player = besieged(tmp_path)
    player.queue(Func.WAIT, 410, 5050)
    arrivals, ticks = [player.commands.arrival_ms], [player.step()]
    player.queue(Func.WAIT, 280, 4900)  # the track sees this one
    player.commands.acknowledge(player.actor, 1)
    arrivals += [player.commands.arrival_ms] * 2
    ticks += play_out(player)
    assert verdicts_of(ticks[:2], player.actor) == []
    assert verdicts_of(ticks, player.actor) == [Verdict.ACCEPTED] * 3
    rows = np.concatenate([tick.commands for tick in ticks])
    assert rows[rows[:, 1] == player.actor, 2].tolist() == arrivals
    assert player.position == (280, 4900) and player.track.distance_cm > 300


def test_waiting_earns_a_packet_no_distance(tmp_path):
    player = besieged(tmp_path)
    player.wait(280, 5050, after_ms=40)
    player.queue(Func.WAIT, 410, 5050)
    player.queue(Func.WAIT, 410, 6500)
    ticks = play_out(player)
    assert len(ticks) > 10
    assert verdicts_of(ticks, player.actor) == [Verdict.ACCEPTED, Verdict.TOO_FAST]


def test_a_mob_that_goes_on_searching_waits_behind_others(tmp_path):
    player = besieged(tmp_path)
    play_out(player)
    player.step(100)
    for actor in set(player.world.ids()) - {player.actor}:
        player.commands.packet(actor, Move(Func.WAIT, 0, 1150, 10_000, 0))
    player.queue(Func.WAIT, 410, 5050)
    ticks = play_out(player)
    assert len(ticks) > 4 and verdicts_of(ticks[:2], player.actor) == [Verdict.ACCEPTED]


def test_no_packet_waits_past_the_limit_or_is_blamed_for_a_search_cut_short(tmp_path):
    player = besieged(tmp_path, mob=20)
    player.queue(Func.WAIT, 410, 5050)
    player.step()
    player.world.state.totals.now_ms += WAIT_MS_MAX  # with no late tick, which would be a stall
    ticks = play_out(player)
    assert len(ticks) == 1 and verdicts_of(ticks, player.actor) == [Verdict.ACCEPTED]
    assert set(ticks[0].verdicts.tolist()[5:-1]) == {Verdict.LAG}


def record_a_mob(rig, path):
    """Eight players claim a point behind the wall in one tick."""
    recording = Recording(path, RecordSettings())
    rig.zone.add_plugin(recording)
    bots = [join(rig, f"p{n}", (900, 8000 + 1000 * n)) for n in range(8)]
    rig.run(3000)
    for bot in bots:
        bot.send(messages.Move(Func.WAIT, 0, 0, 1400, int(bot.position[1]), 0, 1))
    rig.run(1000)
    recording.recorder.close()
    return bots


def test_a_recording_holds_each_packet_once_in_the_tick_that_judged_it(tmp_path):
    rig = Rig(map_from_rows(tmp_path, LONG_WALL))
    bots = record_a_mob(rig, tmp_path / "mob.tsr")
    assert [bot.violations for bot in bots] == [1] * 8 and rig.zone.counts["blocked"] == 8
    assert verify(tmp_path / "mob.tsr", rig.map).ok
    replayer = Replayer(tmp_path / "mob.tsr", rig.map)
    assert len({refusal.tick for refusal in replayer.refusals()}) > 1
    (incident,) = explain(replayer, "p7").refusals
    assert (incident.reason, incident.packet.arguments["x"]) == ("blocked", 1400)


def test_a_flood_of_claims_that_need_no_search_uses_up_the_tick_too(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000), Trait.ACKS)
    player.step()
    for corrections in range(1000):
        player.queue(Func.WAIT, 1050, 10_000, ack=player.track.change_number + corrections)
    ticks = play_out(player)
    assert 100 < len(ticks[0].verdicts) < 500
    assert verdicts_of(ticks, player.actor) == [Verdict.BLOCKED] * 1000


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


def test_a_player_leaves_only_once_its_last_wait_has_been_judged(tmp_path):
    rig = Rig(map_from_rows(tmp_path, PILLAR_AND_WALL), players_max=13)
    mob = [join(rig, f"p{n}", (900, 8000 + 500 * n)) for n in range(12)]
    ann = join(rig, "ann", (280, 5050))
    rig.run(3000)
    player = rig.server.players["ann"]
    for bot in mob:
        bot.send(messages.Move(Func.WAIT, 0, 0, 1400, int(bot.position[1]), 0, 1))
    ann.send(messages.Move(Func.WAIT, 0, 0, 410, 5050, 0, 1))
    ann.hang_up()
    rig.run(1000)
    assert "ann" not in rig.server.players and player.character.place == (410, 5050)


def test_a_version_1_recording_is_judged_again_tick_for_tick(tmp_path):
    rig = Rig(map_from_rows(tmp_path, LONG_WALL), rules=Rules(version=1))
    record_a_mob(rig, tmp_path / "mob.tsr")
    result = rejudge(Replayer(tmp_path / "mob.tsr", rig.map, Rules()))
    assert result.recorded_refusals.total() < result.replayed_refusals.total() == 8


def test_appeals_cost_next_to_nothing_while_the_track_is_on_its_way_round(tmp_path):
    rows = ["." * 30 + ("#" if row < 45 else ".") + "." * 29 for row in range(60)]
    player = Hand(map_from_rows(tmp_path, rows), (2_900, 1_000))
    player.commands.spawn(9, 3_300, 3_000, Spawn(kind=Kind.STONE, radius_cm=400))
    for _ in range(80):
        player.move(2_950, 1_000, EAST)
    debts = []
    for _ in range(6):
        assert player.wait(3_200, 1_000, after_ms=40) == Verdict.ACCEPTED
        debts.append(player.world.state.tracks.appeal_debt_nodes[player.actor])
    assert debts[0] > 0 and debts == sorted(debts, reverse=True)
