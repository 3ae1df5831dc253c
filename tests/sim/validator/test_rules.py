"""The validator's rules, each beside its nearest neighbour on the other side of the line."""

import logging

import numpy as np
import pytest
from crowds import Rehearsal
from fairness import ALLOWANCE_CM, EAST, LONG_WALL, Hand, come_to_rest, every_kind, join
from grids import map_from_rows
from scenes import scene, thing, wall, write_cluttered_scene
from wires import Stage
from worlds import Bench

from truestep.lab.load.behaviours import parse_mix
from truestep.lab.soak.network import Route
from truestep.lab.soak.players.bots import Manner, ModelBot, Profile
from truestep.lab.soak.players.library import LibraryBot
from truestep.lab.soak.players.model_client.state import Habit
from truestep.lab.soak.rig import Rig
from truestep.maps import load_map
from truestep.protocol import messages
from truestep.server import Plugin
from truestep.sim import (
    GAITS,
    FightMotion,
    Func,
    Gate,
    Kind,
    Move,
    Refused,
    Removed,
    Rules,
    Spawn,
    Trait,
    Verdict,
)


def no_corrections(bots):
    return {bot.name: [refusal.explain() for refusal in bot.refusals] for bot in bots} == {
        bot.name: [] for bot in bots
    }


def test_a_runner_that_never_rests_survives_a_full_stall_and_then_late_news_of_a_slow(rig):
    bots = every_kind(rig)
    for bot in bots:
        bot.run(EAST)
    rig.run(3000)
    for bot in bots:
        bot.stall(2000, down=False)
    rig.run(3000)
    for bot in bots:
        bot.stall(2000, up=False)
        rig.commands.set_speed(bot.actor, 30)
    rig.run(8000)
    come_to_rest(rig, bots)
    assert no_corrections(bots) and max(bot.disagreement_cm for bot in bots) < 1
    assert all(bot.gain_cm <= ALLOWANCE_CM[bot.profile.exact] for bot in bots)


def test_an_earlier_acknowledgement_ends_the_grace_of_a_slow_sooner(field):
    def credit_cm(ack_after_ticks):
        player = Hand(field, (1000, 1000), Trait.ACKS)
        player.wait(2200, 1000, after_ms=40)
        player.commands.set_speed(player.actor, 0)
        player.step(ack_after_ticks)
        player.commands.acknowledge(player.actor, player.track.change_number)
        player.step(50 - ack_after_ticks)
        player.wait(2200, 1000, after_ms=40)
        return player.track.credit_cm

    assert credit_cm(10) - credit_cm(5) == pytest.approx(90, abs=1)
    assert credit_cm(40) == credit_cm(30) == pytest.approx(credit_cm(5) + 360, abs=1)


def test_a_long_gate_does_not_forget_the_last_unreported_stretch(rig):
    bot = join(rig, "ann", manner=Manner.SILENT, exact=True)
    rig.commands.set_speed(bot.actor, 200)
    bot.run(EAST)
    for _ in range(8):  # each gate falls at another point between two packets
        rig.run(1000)
        rig.commands.apply_gate(bot.actor, Gate.SLEEP, 126)
        rig.run(5040)
    assert no_corrections([bot])


def test_a_gate_that_begins_as_another_ends_holds_from_its_first_tick(field):
    player = Hand(field, (1000, 1000))
    player.commands.apply_gate(player.actor, Gate.SLEEP, 10)
    player.wait(1100, 1000, after_ms=400)  # sent before its client knew
    player.commands.apply_gate(player.actor, Gate.FAINT, 10)
    player.step(10)
    assert player.position == (1000, 1000)
    player.step()
    assert player.position == (1100, 1000)


def test_a_client_that_was_frozen_through_a_teleport_wakes_without_blame(rig):
    bots = every_kind(rig)
    for bot in bots:
        bot.run(EAST)
    rig.run(1000)
    for bot in bots:
        bot.freeze(8000, loses_time=True)
        rig.commands.set_speed(bot.actor, 130)  # which makes it send a WAIT from the old place
        rig.commands.teleport(bot.actor, 30_000, 3000)
    rig.run(10_000)
    come_to_rest(rig, bots)
    assert no_corrections(bots) and min(bot.on_server.x for bot in bots) > 30_000


@pytest.mark.parametrize("push", [(-40, -25), (370, -150), (-1000, 0), (50, 0)])
def test_a_client_that_cannot_acknowledge_is_not_blamed_for_late_news_of_a_push(rig, push):
    bots = every_kind(rig)
    for bot in bots:
        bot.run(EAST)
    rig.run(1000)
    for bot in bots:
        bot.stall(2000)
        rig.commands.knock_back(bot.actor, *push)
    rig.run(8000)
    come_to_rest(rig, bots)
    assert no_corrections(bots) and max(bot.disagreement_cm for bot in bots) < 1


def test_a_packet_from_a_replaced_connection_does_not_set_the_new_ones_clock(field):
    stage = Stage(field, now_ms=100_000)
    old = stage.join("ann", (1000, 1000))
    old.send(messages.Move(Func.WAIT, 0, 0, 1000, 1000, stage.now_ms - 1900))
    new = stage.join("ann")
    stage.tick(40)
    new.wait(1000, 1000)
    stage.tick()
    assert stage.world.actor(new.actor).track.lateness_ms == 0


@pytest.mark.parametrize(("granted", "verdict"), [(True, "ACCEPTED"), (False, "TOO_FAST")])
def test_a_grant_is_kept_for_the_jump_and_not_used_up_by_running(field, granted, verdict):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    if granted:
        player.commands.grant(player.actor, 800)
    for x in range(1144, 1800, 144):
        assert player.send(Func.MOVE, x + 300, 1000, at=(x, 1000)) == Verdict.ACCEPTED
    assert player.wait(x + 850, 1000, after_ms=120).name == verdict


def test_a_grant_outlasts_a_stall_of_the_server(rig):
    bot = join(rig, "ann", exact=True)
    rig.commands.grant(bot.actor, 800, 500)
    rig.run(40)
    rig.stall_server(3000, catch_up=False)
    bot.leap(800)
    rig.run(4000)
    assert no_corrections([bot]) and bot.on_server.y == 12_800 + 800


@pytest.mark.parametrize("distance_cm", [800, 3000])
@pytest.mark.parametrize("frozen_ms", [3000, 60_000])
def test_a_client_that_was_frozen_through_a_grant_may_jump_on_waking(field, distance_cm, frozen_ms):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    player.commands.grant(player.actor, distance_cm, 500)
    player.wait(1000, 1000, after_ms=frozen_ms)
    assert player.wait(1000 + distance_cm, 1000) == Verdict.ACCEPTED
    assert player.track.distance_cm <= ALLOWANCE_CM[True]
    for _ in range(4):
        player.wait(1000 + distance_cm, 1000, after_ms=2000)
    assert not player.refusals and player.position == (1000 + distance_cm, 1000)


def test_a_jump_is_tolerated_although_a_trail_has_used_up_its_grant(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    for x in range(1000, 2500, 290):
        player.send(Func.ATTACK, x, 1000, after_ms=200)
    assert x - player.track.x > 500
    player.commands.grant(player.actor, 800, 500)
    verdicts = [player.wait(x + jump_cm, 1000, after_ms=40) for jump_cm in (0, 0, 800)]
    assert verdicts == [Verdict.ACCEPTED] * 3


def test_a_run_of_unused_grants_does_not_pile_up(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    for _ in range(20):
        player.commands.grant(player.actor, 800, 1000)
        player.step(70)
    assert player.wait(17_000, 1000, after_ms=40) == Verdict.TOO_FAST
    assert player.refusals[0].limit < 3 * 800 + 1100


def test_a_grant_that_an_awake_client_left_unused_is_soon_forgotten(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    player.commands.grant(player.actor, 800, 500)
    for _ in range(16):
        player.wait(1000, 1000)
    assert player.wait(1800, 1000) == Verdict.TOO_FAST


def test_a_packet_from_the_first_of_two_teleports_is_not_taken_for_the_second(field):
    player = Hand(field, (1000, 1000), Trait.OBEYS)
    player.step(100)
    for x in (20_000, 23_000):
        player.commands.teleport(player.actor, x, 1000)
    assert player.wait(20_000, 1000) == Verdict.STALE
    assert player.wait(23_100, 1000) == Verdict.ACCEPTED
    assert player.position == (23_100, 1000)


@pytest.mark.parametrize("set_ms", [3800, 19_000])
def test_a_clock_that_is_set_during_a_stall_is_not_taken_for_a_fast_one(rig, set_ms):
    bots = every_kind(rig)
    for bot in bots:
        bot.run(EAST)
    rig.run(3000)
    rig.stall_server(5000, catch_up=False)
    for bot in bots:
        bot.set_clock(set_ms)
    rig.run(12_000)
    assert no_corrections(bots)


def test_the_library_does_not_catch_up_at_a_speed_that_ended_during_its_pause(rig):
    bot = LibraryBot(rig, "ann", (2000, 12_800), Route(), exact=True)
    rig.run(400)
    bot.rest()
    rig.commands.set_gait(bot.actor, GAITS["rider"])
    bot.run(EAST)
    rig.run(1000)
    bot.freeze(8000, loses_time=False)
    rig.commands.set_speed(bot.actor, 30)
    rig.run(10_000)
    assert no_corrections([bot])


def test_a_clock_that_is_set_forward_is_not_taken_for_a_fast_one(field):
    player = Hand(field, (1000, 1000))
    verdicts = [player.wait(1000, 1000, age_ms=-1500 * sets, after_ms=2000) for sets in range(4)]
    assert verdicts == [Verdict.ACCEPTED] * 4


def test_a_clock_that_runs_fast_from_the_start_is_not_excused_as_lag(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    player.step(100)
    for packet in range(13):
        player.wait(1000 + 144 * packet, 1000, after_ms=120, age_ms=-200 * packet)
    assert [refusal.is_violation for refusal in player.refusals] == [True]


def test_a_runner_that_slides_down_a_passage_too_narrow_to_search_is_followed(tmp_path):
    cells = np.zeros((60, 256), np.uint8)
    cells[49] = 1
    player = Hand(scene(tmp_path, thing(8000, 5030, wall(15_000)), cells=cells), (3000, 5029))
    for x in range(3000, 9000, 140):
        assert player.move(x + 980, 5230, 75) == Verdict.ACCEPTED
    assert player.wait(x, 5029) == Verdict.ACCEPTED


def test_a_frantic_rider_with_classic_packets_is_never_corrected(field):
    rig = Rig(field, players_max=40)
    profile = Profile(habit=Habit.FRANTIC)
    bots = [ModelBot(rig, f"b{number}", (25_000, 12_800), profile) for number in range(40)]
    rig.run(200)
    for bot in bots:
        rig.commands.set_gait(bot.actor, GAITS["rider"])
        bot.mount(mounted=True, walking=False)
    rig.run(60_000)
    assert no_corrections(bots)


def test_a_slowed_fighters_lunges_are_no_fault_and_buy_no_speed(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    player.commands.set_speed(player.actor, 30)
    player.step(100)
    for x in range(1000, 2300, 130):
        assert player.send(Func.COMBO, x, 1000, after_ms=480) == Verdict.ACCEPTED
    assert player.track.distance_cm <= 135 * 4.8 + 50 + 2 * 135
    player.step(200)
    assert player.position == (x, 1000)


@pytest.mark.parametrize("traits", [0, Trait.EXACT])
@pytest.mark.parametrize(("carry_cm", "refused"), [(300, False), (50, True)])
def test_the_table_of_motions_says_how_far_an_attack_may_carry(field, traits, carry_cm, refused):
    rules = Rules(fight_motions=(FightMotion(Func.ATTACK, 800, carry_cm),))
    player = Hand(field, (1000, 1000), traits, rules)
    for x in range(1000, 4000, 250):
        player.send(Func.ATTACK, x, 1000, after_ms=800)
    assert bool(player.refusals) == refused


def test_pushing_head_on_at_a_wall_with_moves_alone_is_no_fault(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000))
    for _ in range(100):
        assert player.move(1299, 10_000, EAST) == Verdict.ACCEPTED
    assert player.position[0] < 1000


def test_a_destination_that_runs_on_behind_a_wall_is_refused_without_any_wait(tmp_path):
    player = Hand(map_from_rows(tmp_path, LONG_WALL), (900, 10_000))
    for packet in range(16):
        player.move(1200 + 144 * packet, 10_000, EAST)
    assert [refusal.reason for refusal in player.refusals] == [Verdict.BLOCKED]
    assert player.position[0] < 1000


def test_a_destination_too_far_behind_a_wall_to_pay_for_still_counts_as_unreached(tmp_path):
    player = Hand(map_from_rows(tmp_path, ["", *["          " + "#" * 100] * 200]), (900, 10_000))
    for packet in range(16):
        player.move(1900 + 144 * packet, 10_000, EAST)
    assert [refusal.reason for refusal in player.refusals] == [Verdict.BLOCKED]


def test_a_riders_stale_rot_does_not_send_the_track_to_its_destination(field):
    player = Hand(field, (5000, 5000))
    player.wait(5000, 5000)
    player.move(5700, 4300, 355)
    assert player.track.distance_cm < 200


@pytest.mark.parametrize(("y", "verdict"), [(5000, "ACCEPTED"), (5010, "BLOCKED")])
def test_a_claim_that_rounding_put_behind_a_thin_wall_is_taken_for_this_side(tmp_path, y, verdict):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(15_000))), (8000, 4950), Trait.EXACT)
    assert player.wait(8050, y).name == verdict
    assert player.track.y < 5000


def test_a_knock_back_ends_clear_of_a_thin_wall(tmp_path):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(15_000))), (8000, 4900))
    player.commands.knock_back(player.actor, 0, 400)
    player.step()
    assert 4990 < player.position[1] <= 4997


@pytest.mark.parametrize("how", ["gate", "push", "resync"])
def test_no_placement_is_on_a_thin_wall_even_in_a_corner(tmp_path, how):
    corner = [thing(8000 + 141 * side, 5000, wall(400), roll=45 * side) for side in (-1, 1)]
    ground = scene(tmp_path, *corner)
    for aim_y in (4000, 6000):
        player = Hand(ground, (8000, 5000), Trait.ACKS)
        player.move(8000, aim_y, 0, ack=1)
        player.step(50)
        commands, actor = player.commands, player.actor
        if how == "gate":
            commands.apply_gate(actor, Gate.SLEEP)
        else:
            commands.knock_back(actor, 0, 0) if how == "push" else commands.resync(actor)
        player.step()
        x, y = player.position
        assert all(ground.can_walk((x, y), (x + dx, y + dy)) for dx in (-1, 1) for dy in (-1, 1))


def test_a_walker_that_runs_out_of_a_thin_wedge_is_followed(tmp_path):
    player = Hand(load_map(write_cluttered_scene(tmp_path)), (26566, 23716), Trait.EXACT)
    assert player.wait(26673, 23743) == Verdict.ACCEPTED


def test_bots_that_slide_through_the_slits_of_a_real_town_are_followed(samples):
    client = samples / "client"
    stage = Stage(load_map(client / "maps/metin2_map_a1", assets=[client / "assets"]), view_cm=500)
    Rehearsal(stage, bots=300, place="town", mix=parse_mix("walk"), watchers=0).run(20)
    assert stage.zone.counts.keys() == {"packets"} and stage.zone.counts["packets"] > 15_000


def test_guesses_on_the_wrong_side_of_a_fence_are_undone(tmp_path):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(6000))), (4900, 4970))
    player.wait(4900, 4970)
    for x in range(5244, 7200, 144):  # the client itself stays at y = 4970
        assert player.move(x, 5030, EAST) == Verdict.ACCEPTED
    assert player.track.y > 5000
    assert player.wait(x - 300, 4970) == Verdict.ACCEPTED
    player.step(200)
    player.wait(x - 300, 4970)
    player.step(200)
    player.wait(x - 300, 4970)
    assert player.position == (x - 300, 4970) and not player.refusals


def test_a_track_that_trails_on_its_way_out_of_a_gutter_remembers_the_way(tmp_path):
    cells = np.zeros((60, 256), np.uint8)
    cells[49] = 1
    player = Hand(scene(tmp_path, thing(8000, 5010, wall(6000)), cells=cells), (4900, 5005))
    for x in range(5344, 7000, 144):  # the client itself runs beyond the rail
        player.move(x, 5005, EAST)
    for x in range(6700, 6800, 5):
        assert player.wait(x, 5100) == Verdict.ACCEPTED
    assert player.position == (x, 5100)


def test_a_claim_in_the_tip_of_a_crevice_is_accepted():
    player = Hand(load_map(), (36997, 34200))
    player.world.state.tracks.x_cm[player.actor] = 36997  # as a gate would leave it
    player.world.state.tracks.y_cm[player.actor] = 34200
    assert player.wait(36999, 34200) == Verdict.ACCEPTED


def test_a_track_that_guesses_led_behind_a_bridges_rail_is_fetched_back():
    player = Hand(load_map(), (57398, 58724))
    player.commands.set_gait(player.actor, GAITS["rider"])
    player.step(100)
    player.move(57398, 58724, 85)
    player.move(56588, 59066, 345)
    player.move(56313, 59242, 290)
    for x, y in [(55943, 59282), (55571, 59309), (55202, 59329), (54833, 59337), (54470, 59329)]:
        player.move(x, y, 275)
    for x, y in [(54119, 59290), (53817, 59203), (53817, 59203)]:
        player.move(x, y, 275)
    assert not player.refusals and player.track.x < 55_000


def test_the_track_pays_for_the_whole_of_each_way_round_a_corner(tmp_path):
    player = Hand(map_from_rows(tmp_path, ["", " #"]), (150, 99), Trait.EXACT)
    for corner in [(200, 150), (150, 200), (99, 150), (150, 99)] * 10:
        assert player.wait(*corner) == Verdict.ACCEPTED
    assert player.track.distance_cm >= 40 * 100


@pytest.mark.parametrize("percent", [10, 100, 300])
@pytest.mark.parametrize("offers", [(0, 0), (0, Trait.EXACT), (Trait.EXACT, Trait.EXACT)])
def test_no_run_of_visits_renews_the_credit(field, percent, offers):
    bench, debt_cm, x = Bench(field), 0, 1000
    for visit in range(40):
        actor, traits = bench.world.new_id(), Trait.CLIENT | offers[visit % 2]
        player = Spawn(kind=Kind.PLAYER, traits=traits, debt_cm=debt_cm)
        bench.commands.spawn(actor, x, 1000, player)
        bench.commands.set_speed(actor, percent)
        bench.step()
        x += int(bench.world.actor(actor).track.credit_cm)
        bench.commands.packet(actor, Move(Func.WAIT, 0, x, 1000, 0))
        bench.commands.remove(actor)
        (left,) = [event for event in bench.step().events if isinstance(event, Removed)]
        x, debt_cm = left.x, left.debt_cm
    assert 1000 < x <= 1000 + 1200 + 4.5 * percent * 80 * 0.04


def test_a_shorter_lag_window_gives_a_smaller_allowance(field):
    rig = Rig(field, rules=Rules(lag_window_ms=500))
    bot = join(rig, "ann", exact=True)
    rig.run(5000)
    bot.set(clock_rate=3)
    bot.run(EAST)
    rig.run(5000)
    assert bot.violations > 0 and 250 < bot.gain_cm <= 95 + 225


def test_when_only_observing_a_refusal_is_logged_and_reported_but_not_corrected(field, caplog):
    class Witness(Plugin):
        def after_tick(self, zone, tick):
            refusals.extend(event for event in tick.events if isinstance(event, Refused))

    stage, refusals = Stage(field, Rules(enforce=False)), []
    stage.zone.add_plugin(Witness())
    peer = stage.join("ann", (1000, 1000))
    with caplog.at_level(logging.INFO, "truestep.server"):
        peer.wait(9000, 1000)
        stage.tick()
    assert [refusal.reason for refusal in refusals] == [Verdict.TOO_FAST]
    (fields,) = [record.fields for record in caplog.records if record.event == "refused"]
    assert (fields["player"], fields["reason"], fields["measured"]) == ("ann", "too_fast", 8000)
    assert len(peer.all(messages.Change)) == 1 and stage.world.actor(peer.actor).x == 9000
