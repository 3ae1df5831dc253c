"""Faults that were reported against other servers, each with the right outcome."""

import itertools
import math

import numpy as np
import pytest
from fairness import ALLOWANCE_CM, EAST, WEST, Hand, come_to_rest, every_kind, join
from grids import map_from_rows
from wires import Peer, Stage
from worlds import Bench

from truestep.lab.soak.players.bots import Manner, ModelBot, Profile
from truestep.lab.soak.players.model_client.state import Habit
from truestep.lab.soak.rig import Rig
from truestep.protocol import messages
from truestep.server.storage.characters import Character
from truestep.sim import Cause, Func, Gait, Gate, Motion, Rules, Trait, Verdict
from truestep.sim.codes import ABSENT, CommandKind

either_precision = pytest.mark.parametrize("exact", [False, True], ids=["classic", "exact"])


def run_east(bots):
    for bot in bots:
        bot.run(EAST)


@pytest.mark.parametrize("stall_ms", [500, 2000])
def test_scenario_01_a_stall_within_the_window_changes_nothing(rig, stall_ms):
    bots, control = every_kind(rig), join(rig, "control")
    for bot in [*bots, control]:
        bot.click(12000, 12800)
    rig.run(3000)
    for bot in bots:
        bot.stall(stall_ms)
    rig.run(22_000)
    for bot in bots:
        assert bot.corrections == 0, bot.name
        assert abs(bot.on_server.x - control.on_server.x) <= 8  # a frame's step
        assert bot.disagreement_cm < 1


@pytest.mark.parametrize("stall_ms", [10_000, 30_000])
def test_scenario_01_a_stall_beyond_the_window_costs_one_resync_and_no_score(rig, stall_ms):
    bots = every_kind(rig)
    run_east(bots)
    rig.run(3000)
    for bot in bots:
        bot.stall(stall_ms)
    rig.run(stall_ms + 8000)
    come_to_rest(rig, bots)
    for bot in bots:
        assert [refusal.reason for refusal in bot.refusals] == [Verdict.LAG], bot.name
        assert rig.server.players[bot.name].score == 0
        assert bot.disagreement_cm < 1


@pytest.mark.parametrize("loses_time", [False, True])
def test_scenario_01_a_frozen_client_is_never_blamed(rig, loses_time):
    bots = every_kind(rig)
    run_east(bots)
    for frozen_ms in (300, 2500, 10_000):
        rig.run(2000)
        for bot in bots:
            bot.freeze(frozen_ms, loses_time=loses_time)
        rig.run(frozen_ms)
    come_to_rest(rig, bots)
    assert [(bot.corrections, bot.disagreement_cm < 1) for bot in bots] == [(0, True)] * 6


@pytest.mark.parametrize("catch_up", [False, True])
def test_scenario_02_a_server_hitch_blames_nobody(field, catch_up):
    rig = Rig(field, players_max=50)
    profiles = [Profile(habit=Habit.TIRELESS, exact=number % 2) for number in range(50)]
    bots = [ModelBot(rig, f"b{n}", (25000, 12800), each) for n, each in enumerate(profiles)]
    rig.run(4000)
    rig.stall_server(3000, catch_up=catch_up)
    rig.run(3080)
    assert rig.world.state.totals.stall_ms >= 2900
    rig.run(6000)
    assert rig.world.state.totals.stall_ms == 0
    assert sum(bot.corrections for bot in bots) == 0
    assert min(bot.on_server.track.distance_cm for bot in bots) > 12 * 450


def test_scenario_03_six_moves_round_a_wall_in_one_tick_are_each_checked(tmp_path):
    walls = map_from_rows(tmp_path, ["", "  #", "  #", "  ###"])
    corners = [(150, 300), (150, 450), (300, 450), (420, 450), (550, 450), (550, 350)]
    player = Hand(walls, (150, 150), Trait.EXACT)
    player.step(60)
    for number, (x, y) in enumerate(corners):
        player.queue(Func.MOVE, x, y, at=(x, y), age_ms=330 * (5 - number))
    assert player.step().verdicts.tolist() == [Verdict.ACCEPTED] * 6
    assert (player.position, player.track.distance_cm) == ((550, 350), 800)
    assert player.world.state.tracks.search_debt_nodes[player.actor] == 0  # no shortcut was sought


def shuttle_packets(actor, style, clock, start_ms, hours):
    """The MOVEs of a run to and fro without a rest, one for each 300 ms of the client's clock."""
    (offset_ms, rate), numbers = clock, np.arange(hours * 12_000)
    x = 1000 + 135 * (100 - abs(numbers % 200 - 100))
    eastward = numbers % 200 < 100
    ahead = np.where(eastward, 1, -1)
    named, exact = {
        "exact": (x + 300 * ahead, (x, 12800)),
        "keys": (x + 300 * ahead, (ABSENT, ABSENT)),
        "clicks": (np.clip(x + 1000 * ahead, x.min(), x.max()), (ABSENT, ABSENT)),
    }[style]
    head = CommandKind.PACKET, actor, start_ms + numbers * 300 / rate, Func.MOVE, 0
    rot, stamp_ms = np.where(eastward, EAST, WEST) // 5, (offset_ms + numbers * 300) % 2**32
    fields = *head, rot, named, 12800, stamp_ms, ABSENT, *exact
    return np.stack(np.broadcast_arrays(*fields), axis=1).astype(np.int64)


def test_scenario_04_clocks_an_hour_out_and_drifting_are_not_taken_for_speed(field):
    bench, hours, fast = Bench(field, Rules(tick_hz=5)), 8, (0, 1.1)
    clocks = [*itertools.product((3_600_000, -3_600_000), (1.0002, 0.9998)), fast]
    actors = {
        (style, clock): bench.spawn(1000, 12800, traits=Trait.CLIENT | traits)
        for style, traits in (("exact", Trait.EXACT), ("keys", 0), ("clicks", 0))
        for clock in clocks
    }
    start_ms = bench.world.now_ms
    rows = np.concatenate(
        [shuttle_packets(actor, *kind, start_ms, hours) for kind, actor in actors.items()]
    )
    rows = rows[rows[:, 2].argsort(kind="stable")]
    ends = rows[:, 2].searchsorted(start_ms + 200 * np.arange(hours * 18_000)).tolist()
    for first, end in itertools.pairwise(ends):
        bench.world.step(rows[first:end])
    legal_cm = hours * 3600 * 450
    for (style, clock), actor in actors.items():
        track = bench.world.actor(actor).track
        assert track.distance_cm <= legal_cm + ALLOWANCE_CM[style == "exact"], (style, clock)
        if clock == fast:
            assert track.violations > 0, style
        else:
            assert track.corrections == 0, (style, clock)
            share = 0.999 if style == "exact" else 0.97  # a guessed track cuts each turn short
            assert track.distance_cm > share * legal_cm, (style, clock)


@either_precision
def test_scenario_04_a_fast_clock_that_takes_its_corrections_gains_one_allowance(field, exact):
    rig = Rig(field, rules=Rules(tick_hz=10))
    bot = join(rig, "fast", exact=exact, clock_rate=1.1)
    bot.shuttle((2000, 12800), (40_000, 12800))
    rig.run(300_000)
    assert bot.violations > 0
    assert 0 < bot.gain_cm <= ALLOWANCE_CM[exact]


def test_scenario_06_speed_buffs_in_flight_correct_nobody(rig):
    bots = every_kind(rig, round_trip_ms=400)
    run_east(bots)
    for percent in (160, 50) * 20:
        for bot in bots:
            rig.commands.set_speed(bot.actor, percent)
        rig.run(1000)
    come_to_rest(rig, bots)
    assert [(bot.corrections, bot.disagreement_cm < 1) for bot in bots] == [(0, True)] * 6
    assert min(bot.on_server.x for bot in bots) > 2000 + 39 * 450


@either_precision
def test_scenario_06_a_slow_that_is_never_acknowledged_counts_after_the_deadline(rig, exact):
    cheat = join(rig, "cheat", round_trip_ms=400, exact=exact)
    cheat.set(withholds_acks=1, ignores_slows=1)
    rig.commands.set_speed(cheat.actor, 50)
    cheat.run(EAST)
    rig.run(30_000)
    assert cheat.corrections > 0
    assert cheat.on_server.track.distance_cm <= 450 + 29 * 225 + ALLOWANCE_CM[exact]


def test_scenario_07_moves_in_flight_do_not_undo_a_teleport(rig):
    bots = every_kind(rig)
    run_east(bots)
    rig.run(2000)
    for bot in bots:
        bot.stall(1700)
    rig.run(1500)  # five moves
    for place in ((20_000, 5000), (40_000, 20_000)):
        for bot in bots:
            rig.commands.teleport(bot.actor, *place)
        rig.run(80)
    for _ in range(50):
        rig.run(40)
        assert {(bot.on_server.x >= 40_000, bot.on_server.y // 100) for bot in bots} <= {
            (True, 199),
            (True, 200),
        }
    come_to_rest(rig, bots)
    assert [(bot.corrections, bot.disagreement_cm < 1) for bot in bots] == [(0, True)] * 6


def test_scenario_08_knock_backs_and_a_stun_each_apply_once(rig):
    bots = every_kind(rig, round_trip_ms=300)
    deaf = join(rig, "deaf", round_trip_ms=300)
    deaf.set(ignores_pushes=1, withholds_acks=1, ignored_gates=-1)
    run_east([*bots, deaf])
    rig.run(2000)
    before = [(bot.on_server.x, bot.on_server.y) for bot in [*bots, deaf]]
    for bot in [*bots, deaf]:
        rig.commands.knock_back(bot.actor, 0, 400)
        rig.commands.apply_gate(bot.actor, Gate.STUNNED, 50)
    rig.run(40)
    for bot in [*bots, deaf]:
        rig.commands.knock_back(bot.actor, -300, 0)
    rig.run(1500)
    after = [(bot.on_server.x, bot.on_server.y) for bot in [*bots, deaf]]
    assert after == [(x - 300, y + 400) for x, y in before]
    assert max(bot.disagreement_cm for bot in bots) < 1
    rig.run(4000)
    assert [bot.corrections for bot in bots] == [0] * 6


@pytest.mark.parametrize("manner", [Manner.ACKS, Manner.OBEYS])
@either_precision
def test_scenario_09_one_illegal_move_gives_one_correction(rig, manner, exact):
    bot = join(rig, "ann", round_trip_ms=800, manner=manner, exact=exact)
    bot.run(EAST)
    rig.run(2000)
    bot.leap(5000)
    for _ in range(10):
        rig.run(80)
        bot.leap(0)
    rig.run(10_000)
    come_to_rest(rig, [bot])
    assert (bot.corrections, bot.violations) == (1, 1)
    assert bot.disagreement_cm < 1 and bot.on_server.x > 2000 + 10 * 450


def test_scenario_10_acknowledging_only_the_newest_change_settles_all(field):
    stage = Stage(field)
    beyond = stage.server.add_zone("beyond", field)
    peer = stage.join("ann", (1000, 1000))
    for percent in (150, 60, 100):
        stage.commands.set_speed(peer.actor, percent)
    stage.server.warp(stage.server.players["ann"], "beyond", (5000, 5000))
    stage.tick(10)
    peer.wait(5100, 5000)
    stage.tick()
    assert beyond.world.actor(peer.actor).x == 5100
    assert beyond.world.state.tracks.unacked[peer.actor] == 0 and not peer.closed

    never_issued = peer.last(messages.Change).number + 7
    peer.send(messages.Move(Func.WAIT, 0, 0, 5150, 5000, stage.now_ms, never_issued))
    stage.tick()
    change = peer.last(messages.Change)
    assert (change.cause, change.reason, change.x) == (Cause.CORRECTION, Verdict.BAD_ACK, 5100)


@pytest.mark.parametrize("manner", [Manner.ACKS, Manner.OBEYS])
@either_precision
def test_scenario_11_a_stun_halfway_along_a_click_stops_a_distant_client(rig, manner, exact):
    bot, observer = join(rig, "ann", round_trip_ms=600, manner=manner, exact=exact), Peer(rig)
    observer.send(messages.Hello(1), messages.Join("observer", "", (3000, 13_000)))
    bot.click(4000, 12800)
    rig.run(2160)
    rig.commands.apply_gate(bot.actor, Gate.STUNNED, 50)
    rig.run(40)
    stop, packets = (bot.on_server.x, bot.on_server.y), rig.zone.counts["packets"]
    assert stop == pytest.approx((3000, 12800), abs=50)
    for _ in range(49):
        rig.run(40)
        seen = observer.seen[bot.actor]
        assert (bot.on_server.x, bot.on_server.y) == seen.position_at(rig.now_ms) == stop
        assert bot.on_server.gates and seen.gates
    assert rig.zone.counts["packets"] >= packets + 2  # those that were in flight
    assert bot.disagreement_cm < 1
    rig.run(40)
    assert not (bot.on_server.gates or observer.seen[bot.actor].gates)
    rig.run(320)
    bot.click(4000, 12800)
    rig.run(3000)
    assert bot.on_server.x == pytest.approx(4000, abs=8) and bot.corrections == 0


@either_precision
def test_scenario_12_hops_speed_and_idling_gain_one_allowance_at_most(field, exact):
    rig = Rig(field, rules=Rules(tick_hz=10))
    bot = join(rig, "ann", exact=exact)
    bot.set(heading=math.pi / 2)
    for _ in range(100):
        bot.leap(150)
        rig.run(100)
    assert bot.on_server.track.distance_cm <= 10 * 450 + ALLOWANCE_CM[exact]
    bot.set(extra_speed=0.05)
    bot.run(EAST)
    rig.run(60_000)
    come_to_rest(rig, [bot])
    rig.run(600_000)
    before = bot.on_server.track.distance_cm
    bot.set(extra_speed=9)
    bot.run(WEST)
    rig.run(2000)
    assert bot.on_server.track.distance_cm - before <= 2 * 450 + ALLOWANCE_CM[exact]
    assert bot.violations >= 3 and 0 < bot.gain_cm <= ALLOWANCE_CM[exact]


def test_scenario_13_clicking_five_times_a_second_runs_at_the_legal_speed(field):
    rig = Rig(field)
    bots = every_kind(rig, place=(25_600, 3000))
    for click in range(600):
        heading = math.pi / 2 - click * 0.01 + (0.05 if click % 2 else -0.05)
        for bot in bots:
            x, y = bot.position
            bot.click(x + 2000 * math.sin(heading), y + 2000 * math.cos(heading))
        rig.run(200)
    come_to_rest(rig, bots)
    for bot in bots:
        assert bot.corrections == 0 and bot.disagreement_cm < 1
        assert bot.get("walked_cm") == pytest.approx(120 * 450, abs=20)
        assert bot.on_server.track.distance_cm == pytest.approx(120 * 450, rel=0.01)


@pytest.mark.parametrize("speed_cm_s", [450, 20_000])
@either_precision
def test_scenario_15_no_claim_leads_out_of_a_pen_one_cell_thick(tmp_path, exact, speed_cm_s):
    square = ["", "", "  ###", "  # #", "  ###"]
    diamond = ["", "", "   #", "  # #", "   #"]  # its cells touch only at their corners
    for rows in (square, diamond, ["#"]):
        ground = map_from_rows(tmp_path, rows)
        for dx, dy in set(itertools.product((-200, 0, 200), repeat=2)) - {(0, 0)}:
            player, claim = Hand(ground, (350, 350), Trait.EXACT * exact), (350 + dx, 350 + dy)
            player.commands.set_gait(player.actor, Gait(Motion(speed_cm_s), Motion(100)))
            outcome = player.wait(*claim, after_ms=2000), player.position
            penned = rows in (square, diamond)
            refusal = Verdict.LAG if rows is diamond else Verdict.BLOCKED  # a slip is not blamed
            assert outcome == ((refusal, (350, 350)) if penned else (Verdict.ACCEPTED, claim))


def test_scenario_28_walking_across_the_wrap_of_every_counter(field):
    rig = Rig(field, start_ms=2**32 - 4000)
    rig.world.state.totals.tick, rig.world.state.totals.now_ms = 2**32 - 100, rig.now_ms
    for name in (f"{manner.value}-{exact}" for manner in Manner for exact in (False, True)):
        rig.server.characters.save(Character(name=name, last_number=2**16 - 4))
    bots = every_kind(rig)
    run_east(bots)
    for percent in (130, 70, 100):
        for bot in bots:
            rig.commands.set_speed(bot.actor, percent)
        rig.run(600)
    assert rig.now_ms < 2**32 < rig.now_ms + 1960
    for bot in bots:
        rig.commands.apply_gate(bot.actor, Gate.SLEEP, 50)
    rig.run(2000)
    assert all(bot.on_server.gates for bot in bots)
    rig.run(40)
    assert not any(bot.on_server.gates for bot in bots)
    rig.run(4000)
    come_to_rest(rig, bots)
    for bot in bots:
        assert (bot.corrections, bot.farewell, bot.on_server.track.change_number) == (0, "", 2)
        assert bot.disagreement_cm < 1 and bot.on_server.x > 4000
