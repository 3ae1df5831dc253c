"""A client that slides as the stock one does is never left behind, nor pulled back."""

import random

import pytest
from classic_body import Body
from classic_client import MOVE, STUN, WAIT
from classic_stage import ClassicStage
from grids import open_map

from truestep.sim import GAITS, Gate, Rules


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


def runner(field, classic=None, rules=None, options=None, **body):
    stage = ClassicStage(field, classic, rules=rules)
    ann = Body(stage, stage.enter("ann", (12_000, 12_000), **options or {}), **body)
    ann.keys = 90
    ann.play(1.5)
    return stage, ann


def assert_followed(stage, ann, lag_cm=0):
    """The server keeps up with the run, and the next stun finds the client where it is."""
    ann.play(2.5)
    assert ann.disagreement_cm < 60 + lag_cm
    stage.commands.apply_gate(ann.client.id, Gate.SLEEP, 25)
    ann.play(1)
    assert ann.pulls[-1] < 60 + 2 * lag_cm
    assert stage.track(ann.client).corrections == 0


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("delay_ms", [0, 120])
@pytest.mark.parametrize("held_ticks", [0, 25, 30])
@pytest.mark.parametrize("push_cm", [-60, 100, -400])
def test_a_pushed_runner_stops_on_the_point(field, push_cm, held_ticks, delay_ms, version):
    stage, ann = runner(field, rules=Rules(version=version), delay_ms=delay_ms)
    stage.commands.knock_back(ann.client.id, push_cm, 0, held_ticks)
    ann.play(1 + delay_ms / 1000)
    assert abs(ann.x - next(p.x for p in ann.client.got if p.kind == "sync")) < 30
    assert_followed(stage, ann, 0.45 * delay_ms)


@pytest.mark.parametrize("gate", [Gate.LOCK, Gate.EMOTION, Gate.SYNCING, Gate.SLEEP])
def test_a_runner_that_a_short_gate_stops_does_not_run_on(field, gate):
    stage, ann = runner(field)
    stage.commands.apply_gate(ann.client.id, gate, 5)
    ann.play(1)
    assert ann.disagreement_cm < 30
    assert_followed(stage, ann)


def test_a_small_correction_stops_a_player_who_has_just_set_off(field):
    stage = ClassicStage(field)
    client = stage.enter("ann", (12_000, 12_000))
    stage.commands.apply_gate(client.id, Gate.LOCK, 131)
    stage.tick(100)
    client.move(WAIT, 12_000, 12_000)  # until it is heard from, it may not have read the stop
    stage.tick(30)
    client.move(WAIT, 12_000, 12_100)
    ann = Body(stage, client, delay_ms=40)
    ann.y, ann.keys = 12_100, 90
    ann.play(1.1)
    assert [p.kind for p in client.got].count("sync") == 1 and 100 < ann.pulls[0] <= 150
    assert ann.disagreement_cm < 30
    ann.play(2)
    assert ann.disagreement_cm < 80 and stage.track(client).corrections == 1


@pytest.mark.parametrize("keys", [90, None])
@pytest.mark.parametrize("body", [{"slide_kept": 0}, {"slide_kept": 0.4}])
def test_a_slide_that_ends_off_the_point_is_followed_from_its_first_packet(field, body, keys):
    stage, ann = runner(field, **body)
    ann.keys = keys
    ann.play(0.5)
    stage.commands.knock_back(ann.client.id, -120, 0, 25)
    ann.play(0.5)
    ann.keys = 90
    ann.play(1.3)
    assert ann.disagreement_cm < 60
    assert_followed(stage, ann)


def test_a_client_that_runs_on_despite_the_flag_is_not_left_behind(field):
    stage, ann = runner(field, minds_stun=False)
    stage.commands.knock_back(ann.client.id, -60, 0, 25)
    ann.play(2.5)
    assert ann.disagreement_cm < 300  # its packets name only points ahead of it
    ann.keys = None
    ann.play(0.2)
    assert ann.disagreement_cm < 2 and stage.track(ann.client).corrections == 0


@pytest.mark.parametrize("delay_ms", [0, 400])
def test_mounting_and_dismounting_in_mid_run_refuse_nothing(field, delay_ms):
    stage, ann = runner(field, delay_ms=delay_ms)
    for mount, gait, keys in [(20_101, "rider", 270), (0, "warrior", 90)] * 3:
        stage.commands.set_look(ann.client.id, mount=mount)
        stage.commands.set_gait(ann.client.id, GAITS[gait])
        ann.keys = keys
        ann.play(3)
    ann.keys = None
    ann.play(1)
    assert ann.disagreement_cm < 2 and stage.track(ann.client).corrections == 0
    assert {p.speed for p in ann.client.got if p.kind in ("add", "update")} == {100}


def test_packets_that_a_stall_held_back_do_not_undo_a_push(field):
    stage, ann = runner(field)
    ann.up_held_until_ms = stage.now_ms + 1_900
    ann.play(0.7)
    ann.keys = None
    stage.commands.knock_back(ann.client.id, 0, 400, 0)
    ann.play(3)
    assert ann.y == pytest.approx(12_400, abs=2) and ann.disagreement_cm < 2


def test_the_stun_flag_lasts_from_before_the_sync_until_the_slide_ends(field):
    stage, ann = runner(field)
    since = len(ann.client.got)
    stage.commands.knock_back(ann.client.id, -60, 0, 0)
    ann.play(2)
    raised, sync, lowered = ann.client.got[since:]
    assert (raised.flags, sync.kind, lowered.flags) == (STUN, "sync", 0)
    assert lowered.at_ms - raised.at_ms == 1_000


def test_waiting_out_a_slide_buys_no_distance(field):
    stage, ann = runner(field)
    ann.keys = None
    ann.play(0.5)
    for _ in range(10):
        stage.commands.knock_back(ann.client.id, -10, 0, 25)
        stage.tick(26)
        ann.client.move(WAIT, stage.place(ann.client)[0] + 900, 12_000)
        stage.tick()
    assert stage.place(ann.client)[0] - ann.x < 1_800 + 450 * 10 * 2 / 25


@pytest.mark.parametrize("seed", range(6))
def test_pushes_stuns_and_stalls_in_any_order_refuse_nothing(field, seed):
    dice = random.Random(seed)
    ciphered = ({"cipher": "xtea"}, None, {"first_key": b"1234abcd5678efgh", "tail": b"\xaf"})
    stage, ann = runner(field, *ciphered[: 3 * (seed % 2)], delay_ms=dice.choice([0, 40, 160]))
    actor = ann.client.id
    for _ in range(40):
        home = 90 if ann.x < 11_000 else 270 if ann.x > 14_000 else 0 if ann.y < 12_000 else 180
        ann.keys = dice.choice([None, home, home + dice.uniform(-60, 60)])
        ann.slide_kept = dice.choice([1, 1, dice.random()])
        if (
            dice.random() < 0.2
            and max(ann.up_held_until_ms, ann.down_held_until_ms) < stage.now_ms - 400
        ):
            held = dice.choice(["up_held_until_ms", "down_held_until_ms"])
            setattr(ann, held, stage.now_ms + dice.randrange(1_600))
        ann.play(dice.uniform(0, 1.5))
        if dice.random() < 0.7:
            reach_cm = dice.choice([60, 150, 400])
            push = (dice.uniform(-reach_cm, reach_cm) for _ in "xy")
            stage.commands.knock_back(actor, *push, dice.choice([0, 8, 25]))
        else:
            stage.commands.apply_gate(actor, Gate.SLEEP, dice.choice([2, 25, 50]))
        ann.play(dice.uniform(0, 2))
    ann.keys = 0
    ann.play(4)
    assert stage.track(ann.client).corrections == 0 and ann.disagreement_cm < 150


def test_packets_in_flight_do_not_lead_the_track_away_from_a_stop(field):
    """They come in a burst after the server has stalled, and the client then goes to the stop."""
    stage = ClassicStage(field)
    client = stage.enter("ann", (12_000, 12_000))
    client.move(MOVE, 12_300, 12_000)
    stage.tick(8)
    stage.commands.apply_gate(client.id, Gate.KNOCK_DOWN, 1)
    stage.tick()
    stop = stage.place(client)
    for step in range(1, 8):
        client.move(MOVE, 12_300 + 135 * step, 12_000)
    stage.tick(3)
    assert stage.place(client) == stop == (stage.track(client).x, stage.track(client).y)
