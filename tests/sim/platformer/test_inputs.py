"""Judging a client's inputs: the honest are left alone, and the rest gain nothing."""

import math
import random

import pytest
from bodies import Pilot
from grids import open_map
from scenes import scene, thing, wall, write_cluttered_scene

from truestep.maps import load_map
from truestep.sim import Button, Cause, Gate, Input, Kind, Model, Platform, Rules, Trait, Verdict
from truestep.sim.platformer.views import platform_rows, put_platforms

STEP_CM = 800 / 25
GRACE_BEATS, LEAD_BEATS = 55, 5


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"))


def reasons(pilot):
    return {refusal.reason for refusal in pilot.refusals}


def meddle(pilot, rng):
    """One of the things that a server does to a player."""
    commands, actor, (x, y, z) = pilot.commands, pilot.actor, pilot.feet
    rng.choice(
        [
            lambda: commands.set_speed(actor, rng.randint(0, 250)),
            lambda: commands.set_walking(actor, rng.random() < 0.3),
            lambda: commands.apply_gate(actor, rng.choice(list(Gate)), rng.randint(1, 30)),
            lambda: commands.knock_back(actor, rng.randint(-300, 300), 200, rng.randint(0, 9)),
            lambda: commands.launch(actor, rng.randint(-300, 300), 0, 700),
            lambda: commands.teleport(actor, 25_600, 25_600),
            lambda: commands.place(actor, x, y, z + 400),
        ]
    )()


@pytest.mark.parametrize("delay_ticks", [0, 4, 20])
def test_an_honest_client_matches_exactly_whatever_the_server_does(tmp_path, delay_ticks):
    pilot, rng = Pilot(load_map(write_cluttered_scene(tmp_path)), 25_600, 25_600), random.Random(5)
    uplink, downlink, stick = [[]] * delay_ticks, [[]] * delay_ticks, (0, 0)
    for tick in range(2_000):
        if tick < 1_800 and rng.random() < 0.05:
            meddle(pilot, rng)
        if rng.random() < 0.1:
            stick = rng.choice([(0, 0), (rng.uniform(-1, 1), rng.uniform(-1, 1))])
        playing = tick < 1_850
        jump = playing and rng.random() < 0.05
        uplink.append(pilot.predictor.advance(pilot.beat, stick if playing else (0, 0), jump))
        pilot.send(uplink.pop(0))
        downlink.append(pilot.changes)
        pilot.changes = downlink.pop(0)
        pilot.listen()
    assert pilot.refusals == [] and pilot.predictor.position == pilot.feet
    assert pilot.world.actor(pilot.actor).track.distance_cm > 5_000


@pytest.mark.parametrize(("off_cm", "refused"), [(20, False), (45, False), (55, True)])
def test_another_engine_is_held_to_the_tolerance(flat, off_cm, refused):
    pilot = Pilot(flat, 5000, 5000)
    pilot.play(20, edit=lambda item: item._replace(flags=0, x_sub=item.x_sub + off_cm * 256))
    assert bool(pilot.refusals) == refused


def test_a_false_prediction_is_corrected_and_moves_nothing(flat):
    honest, liar = Pilot(flat, 5000, 5000), Pilot(flat, 5000, 5000)
    honest.play(20)
    liar.play(20, edit=lambda item: item._replace(x_sub=item.x_sub + 1, stick_x=10**9))
    assert liar.feet == honest.feet and reasons(liar) == {Verdict.TOO_FAST}


def test_a_client_that_ignores_walls_is_refused_as_blocked(tmp_path, flat):
    pilot = Pilot(scene(tmp_path, thing(5000, 5000, wall(6000))), 5000, 4500)
    pilot.predictor.terrain = flat.terrain
    pilot.play(50, (0, 1))
    assert reasons(pilot) == {Verdict.BLOCKED} and pilot.feet[1] < 5000


@pytest.mark.parametrize(("ahead", "refused"), [(LEAD_BEATS, False), (LEAD_BEATS + 1, True)])
def test_an_input_may_lead_the_clock_by_only_so_much(flat, ahead, refused):
    pilot = Pilot(flat, 5000, 5000)
    pilot.play(5)
    pilot.send(pilot.predictor.advance(pilot.beat + ahead, (1, 0)))
    assert reasons(pilot) == ({Verdict.CLOCK} if refused else set())


@pytest.mark.parametrize("rate", [1.1, 2, 10])
def test_a_fast_clock_gains_no_more_than_the_lead(flat, rate):
    pilot = Pilot(flat, 1000, 5000)
    first = pilot.beat
    for tick in range(250):
        pilot.send(pilot.predictor.advance(first + int(tick * rate), (1, 0)))
        pilot.listen()
    assert pilot.feet[0] - 1000 <= (251 + LEAD_BEATS) * STEP_CM
    assert Verdict.CLOCK in reasons(pilot)


def test_a_repeated_input_is_run_once(flat):
    honest, repeater = Pilot(flat, 5000, 5000), Pilot(flat, 5000, 5000)
    honest.play(20)
    for _ in range(20):
        repeater.send(repeater.predictor.advance(repeater.beat, (1, 0)) * 3)
        repeater.listen()
    assert repeater.feet == honest.feet and reasons(repeater) == {Verdict.CLOCK}


@pytest.mark.parametrize(("stall_ticks", "expected"), [(50, set()), (70, {Verdict.LAG})])
def test_a_burst_after_a_stall_is_run_and_a_longer_one_is_only_lag(flat, stall_ticks, expected):
    pilot, held = Pilot(flat, 5000, 5000), []
    pilot.play(10)
    for _ in range(stall_ticks):
        held += pilot.predictor.advance(pilot.beat, (1, 0))
        pilot.step()
    pilot.send(held)
    pilot.listen()
    pilot.play(20)
    assert reasons(pilot) == expected and len(pilot.refusals) == len(expected)
    assert pilot.predictor.position == pilot.feet


@pytest.mark.parametrize(("version", "violations"), [(1, 1), (2, 0)])
def test_the_rest_of_a_late_burst_may_come_after_its_correction(flat, version, violations):
    pilot, held = Pilot(flat, 5000, 5000, rules=Rules(version=version)), []
    pilot.play(10)
    for tick in range(75):
        held += pilot.predictor.advance(pilot.beat, (1, 0))
        pilot.send([held.pop(0)] if tick == 70 else [])
    pilot.send(held)
    pilot.listen()
    pilot.play(20)
    assert sum(refusal.is_violation for refusal in pilot.refusals) == violations
    assert pilot.predictor.position == pilot.feet


def test_a_silent_client_cannot_hang_in_the_air(flat):
    pilot = Pilot(flat, 5000, 5000, z=500)
    pilot.step(GRACE_BEATS + 30)
    assert pilot.feet[2] == 0


def test_a_client_that_misses_or_ignores_a_gate_stays_where_it_was_stopped(flat):
    pilot = Pilot(flat, 5000, 5000)
    pilot.play(20)
    pilot.commands.apply_gate(pilot.actor, Gate.SLEEP, 100)
    stopped_at = pilot.feet
    pilot.play(90, listening=False)
    assert pilot.feet == stopped_at and reasons(pilot) == {Verdict.LAG}
    pilot.listen()
    pilot.predictor.body.gates = 0
    pilot.play(3)
    assert pilot.feet == stopped_at and pilot.refusals[-1].reason == Verdict.GATED


def test_inputs_held_back_cannot_outwait_a_gate(flat):
    pilot, held = Pilot(flat, 5000, 5000), []
    pilot.commands.apply_gate(pilot.actor, Gate.STUNNED, 30)
    for _ in range(32):
        held += pilot.predictor.advance(pilot.beat, (1, 0))
        pilot.step()
    latest = pilot.changes[-1][0].number
    pilot.send(item._replace(ack=latest) for item in held[:29])
    assert pilot.feet[0] == 5000.5


def test_a_slow_that_is_never_acknowledged_holds_after_the_grace(flat):
    pilot = Pilot(flat, 1000, 5000)
    pilot.play(20)
    pilot.commands.set_speed(pilot.actor, 25)
    pilot.play(GRACE_BEATS, listening=False)
    assert pilot.refusals == []
    pilot.play(25, listening=False)
    assert pilot.body.speed_cm_s == pytest.approx(200, abs=1) and pilot.refusals


def test_an_acknowledgement_of_nothing_is_refused(flat):
    pilot = Pilot(flat, 5000, 5000)
    pilot.play(3)
    pilot.play(1, edit=lambda item: item._replace(ack=item.ack + 5))
    assert reasons(pilot) == {Verdict.BAD_ACK}


def test_when_only_observing_a_claim_is_reported_and_adopted(flat):
    pilot = Pilot(flat, 5000, 5000, rules=Rules(enforce=False))
    pilot.play(3)
    pilot.play(1, edit=lambda item: item._replace(x_sub=9000 * 256))
    assert len(pilot.refusals) == 1 and pilot.feet[0] == 9000
    assert all(change.cause != Cause.CORRECTION for change, _ in pilot.changes)


def test_a_client_that_cannot_send_inputs_stays_classic(flat):
    pilot = Pilot(flat, 5000, 5000)
    classic = pilot.spawn(6000, 6000, traits=Trait.CLIENT | Trait.ACKS)
    pilot.commands.set_model(classic, Model.PLATFORMER)
    pilot.commands.input(classic, Input(pilot.beat, 1000, 0, Button.JUMP, 1, 0, 0, 0))
    assert pilot.step().verdicts.tolist() == [Verdict.IGNORED] * 2


def test_a_platform_comes_only_once_every_client_must_know_of_it(flat):
    pilot = Pilot(flat, 5000, 5000)
    pilot.commands.add_platform(1, Platform(at=(5000, 5000, 20), size=(9000, 900, 20)))
    pilot.play(GRACE_BEATS, (0.1, 0))
    assert pilot.feet[2] == 0
    put_platforms(pilot.predictor.platforms, platform_rows(pilot.world.state.platforms))
    pilot.play(5, (0.1, 0))
    assert pilot.feet[2] == 20 and pilot.refusals == []


@pytest.mark.parametrize("delay_ticks", [1, 6, 20])
def test_doors_that_open_and_shut_in_flight_are_nobodys_fault(flat, delay_ticks):
    pilot, rng = Pilot(flat, 5000, 5000), random.Random(delay_ticks)
    places = [(4400 + 400 * (n % 4), 4400 + 400 * (n // 4)) for n in range(16)]
    doors = {pilot.spawn(*at, kind=Kind.DOOR, radius_cm=90): (*at, 90) for at in places}
    uplink, downlink, shut = [[]] * delay_ticks, [([], [*doors.values()])] * delay_ticks, set(doors)
    pilot.predictor.set_discs(doors.values())
    for _ in range(3_000):
        if rng.random() < 0.2:
            shut ^= {door := rng.choice(list(doors))}
            toggle = pilot.commands.clear_gate if door in shut else pilot.commands.apply_gate
            toggle(door, Gate.DEAD)
        if rng.random() < 0.02:
            pilot.commands.knock_back(pilot.actor, rng.randint(-300, 300), rng.randint(-300, 300))
        x, y, _ = pilot.predictor.position
        stick = (5000 - x) / 900 + rng.uniform(-1, 1), (5000 - y) / 900 + math.sin(pilot.beat / 9)
        uplink.append(pilot.predictor.advance(pilot.beat, stick))
        pilot.send(uplink.pop(0))
        downlink.append((pilot.changes, [doors[door] for door in sorted(shut)]))
        pilot.changes, discs = downlink.pop(0)
        pilot.predictor.set_discs(discs)
        pilot.listen(discs)
    assert pilot.refusals == [] and pilot.predictor.ack > 60
