"""The platformer's step on open ground, against its formulas in floating point."""

import math
import random

import msgspec
import numpy as np
import pytest
from bodies import Runner, hillside
from grids import open_map, write_map

from truestep import InputError
from truestep.maps import load_map
from truestep.sim import Gate, Material, MovementState, PlatformerRules, Rules, Surface
from truestep.sim.platformer.body import classify
from truestep.sim.platformer.settings import make_tuning
from truestep.sim.platformer.sweep import step_size
from truestep.sim.platformer.vectors import ONE, aim_of

TUNING = make_tuning(PlatformerRules(), 25)


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"))


@pytest.mark.parametrize(
    ("surface", "angles"),
    [
        (Surface.WALKABLE, [0, 25, 49, 50]),
        (Surface.STEEP, [50.01, 51, 70, 84, 85]),
        (Surface.WALL, [85.01, 90, 94, 95]),
        (Surface.CEILING, [95.01, 120, 180]),
    ],
)
def test_surfaces_are_classed_by_angle(surface, angles):
    for degrees in angles:
        assert classify(TUNING, round(math.cos(math.radians(degrees)) * ONE)) == surface, degrees


def test_the_defaults_are_the_documented_ones():
    rules = PlatformerRules()
    assert (rules.speed_cm_s, rules.acceleration, rules.friction) == (800, 10, 8)
    assert (rules.gravity_cm_s2, rules.turn_degrees_s, rules.turn_above_cm_s) == (980, 720, 50)
    assert (rules.sweep_step_cm_min, rules.sweep_step_cm_max, rules.checks_max) == (1, 50, 25)
    assert rules.ground_trace_cm == 5


NUMBERS = [
    name for name, value in msgspec.structs.asdict(PlatformerRules()).items()
    if type(value) in (int, float)
]  # fmt: skip


@pytest.mark.parametrize("value", [-1, 1e9, math.nan])
def test_every_number_out_of_range_is_refused_by_name(value):
    assert len(NUMBERS) > 20
    for name in NUMBERS:
        with pytest.raises(InputError, match=f"platformer.{name} is"):
            PlatformerRules(**{name: value})


@pytest.mark.parametrize(
    "setting",
    [{"coyote_ms": 120.0}, {"radius_cm": "34"}, {"geometry_only": "no"}, {"materials": [(1, 5)]}],
)
def test_a_setting_that_a_recording_could_not_hold_is_refused_by_name(setting):
    with pytest.raises(InputError, match=f"platformer.{next(iter(setting))} is .*Expected"):
        PlatformerRules(**setting)


def test_materials_may_be_given_as_a_file_gives_them():
    rules = PlatformerRules(materials=[{"attributes": 2, "grip_percent": 5}])
    assert rules == PlatformerRules(materials=(Material(2, 5),))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"friction": 11}, "acceleration"),
        ({"walkable_degrees": 70, "steep_degrees": 60}, "steep_degrees"),
        ({"sweep_step_cm_min": 60}, "sweep_step_cm_max"),
        ({"walkable_degrees": 75}, "step_up_cm"),
        ({"height_cm": 100}, "height_cm"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, named):
    with pytest.raises(InputError, match=f"platformer.{named} is .* at least"):
        PlatformerRules(**settings)


def test_a_body_is_idle_then_walking_then_airborne(flat):
    runner = Runner(flat, 5000, 5000)
    runner.step()
    body = runner.body
    assert (body.state, body.velocity, body.checks) == (MovementState.IDLE, (0, 0, 0), 0)
    runner.run(3, 0.009, 0)
    assert runner.body.state == MovementState.IDLE and runner.body.speed_cm_s == 0
    runner.run(3, 0.02, 0)
    assert (runner.body.state, runner.body.surface) == (MovementState.WALKING, Surface.WALKABLE)
    runner.run(3, jump=True)
    assert (runner.body.state, runner.body.surface) == (MovementState.AIRBORNE, Surface.NONE)


class FloatBody:
    """The model on flat ground, as one would write it with floats."""

    def __init__(self, feet, tick_hz):
        self.feet, self.velocity, self.yaw, self.dt = np.array(feet), np.zeros(3), 0, 1 / tick_hz

    def step(self, stick, jump):
        dt, velocity, size = self.dt, self.velocity, math.hypot(*stick)
        wanted = np.array(stick) / max(size, 1) * 800
        velocity[:2] += (wanted - velocity[:2]) * min(dt * (10 if size else 8), 1)
        if size and math.hypot(*velocity[:2]) > 50:
            gap = (math.degrees(math.atan2(*stick)) - self.yaw + 180) % 360 - 180
            self.yaw += max(-720 * dt, min(gap, 720 * dt))
        if jump or self.feet[2] > 0:
            velocity[2] = (500 if jump else velocity[2]) - 980 * dt
            self.feet[2] += 980 * (dt - 1 / 25) / 2 * dt
        self.feet += velocity * dt
        if velocity[2] < 0 and self.feet[2] <= 5:
            self.feet[2] = velocity[2] = 0


@pytest.mark.parametrize("tick_hz", [25, 60])
def test_the_integer_step_agrees_with_floats(flat, tick_hz):
    """Over 20 s: within 5 cm across, 0.5 cm up, 2.5 cm/s and half a degree."""
    rng, runner = random.Random(tick_hz), Runner(flat, 12_800, 12_800, rules=Rules(tick_hz=tick_hz))
    floating, jumps = FloatBody(runner.feet, tick_hz), 0
    for tick in range(20 * tick_hz):
        if tick % (tick_hz // 2) == 0:
            pushed = rng.random() < 0.75
            stick = [rng.randint(-1000, 1000) / 1000 * pushed for _ in range(2)]
        jump = tick % (3 * tick_hz) == 7
        runner.run(1, *stick, jump)
        floating.step(stick, jump)
        jumps += jump
        assert math.dist(runner.feet[:2], floating.feet[:2]) < 5
        assert abs(runner.feet[2] - floating.feet[2]) < 0.5
        assert math.dist(runner.body.velocity, floating.velocity) < 2.5
        assert abs((runner.body.yaw_degrees - floating.yaw + 180) % 360 - 180) < 0.5
    assert jumps == 7 and math.dist(runner.feet[:2], (12_800, 12_800)) > 300


def test_a_diagonal_is_no_faster_and_friction_ends_in_a_dead_stop(flat):
    runner = Runner(flat, 5000, 5000)
    runner.run(40, 1, 1)
    assert 798 < runner.body.speed_cm_s <= 800
    path = runner.run(40)
    assert runner.body.velocity == (0, 0, 0) and (path[-10:] == path[-1]).all()


def test_yaw_turns_the_short_way_and_only_above_its_threshold(flat):
    runner = Runner(flat, 5000, 5000)
    runner.run(20, -0.06, 0)
    assert runner.body.speed_cm_s == pytest.approx(48) and runner.body.yaw_degrees == 0
    runner.run(1, -1, 0)
    assert runner.body.yaw_degrees == pytest.approx(360 - 720 / 25, abs=0.01)
    runner.run(3, -1, 0)
    assert runner.body.yaw_degrees == runner.body.target_yaw_degrees == 270


def test_the_aim_is_within_two_binary_units_of_the_true_angle():
    for x, y in [(x, y) for x in range(-1000, 1001, 37) for y in (-1000, -3, 0, 580, 1000)]:
        true = math.atan2(x, y) / math.tau * 65_536
        assert abs((aim_of(x, y) - true + 32_768) % 65_536 - 32_768) <= 2
    assert [aim_of(*stick) for stick in [(0, 9), (7, 7), (9, 0)]] == [0, 8192, 16_384]


@pytest.mark.parametrize(("moved", "step"), [(0.5, 50), (1.5, 1), (32, 16), (100, 50), (400, 50)])
def test_a_check_is_half_the_ticks_distance_within_limits(moved, step):
    assert step_size(TUNING, round(moved * 256)) == step * 256


def test_what_is_left_at_the_check_limit_is_dropped(flat):
    runner = Runner(flat, 5000, 5000, sweep_step_cm_max=1)
    path = runner.run(20, 1, 0)
    assert runner.body.checks == 25 and path[-1, 0] - path[-2, 0] == pytest.approx(25, abs=0.01)


def test_a_jump_goes_through_the_chart_and_cannot_be_repeated_in_the_air(flat):
    runner, states, top = Runner(flat, 5000, 5000), [], 0
    for tick in range(35):
        top = max(top, runner.run(1, jump=tick in (0, 2, 12))[0, 2])
        states.append(runner.state)
    assert list(dict.fromkeys(states)) == ["air.up", "air.down", "ground.idle"]
    assert top == pytest.approx(500**2 / 2 / 980 - 500 / 25 / 2, abs=0.5)


@pytest.mark.parametrize(("early_ticks", "jumps"), [(1, True), (3, True), (4, False)])
def test_a_jump_pressed_just_before_landing_is_buffered(flat, early_ticks, jumps):
    trial = Runner(flat, 5000, 5000, 300)
    falling_ticks = trial.run_until(lambda: trial.body.grounded)
    runner = Runner(flat, 5000, 5000, 300)
    runner.run(falling_ticks - early_ticks)
    assert (runner.run(early_ticks + 3, jump=True)[-1, 2] > 0) == jumps


@pytest.mark.parametrize("drift", [0, 0.05])
def test_a_long_fall_reaches_the_terminal_speed_however_slowly_it_drifts(flat, drift):
    runner = Runner(flat, 5000, 5000, 30_000)
    heights = runner.run(300, drift)[:, 2]
    assert np.diff(heights[110:200]) == pytest.approx(-4000 / 25)
    assert heights.min() == heights[-1] == 0


@pytest.mark.parametrize("degrees", [5, 25, 49])
@pytest.mark.parametrize("percent", [100, 400])
def test_a_walkable_slope_is_run_up_and_down_with_no_hop(tmp_path, degrees, percent):
    hill = hillside(tmp_path, degrees)
    runner = Runner(hill, 3500, 5000)
    runner.commands.set_speed(runner.actor, percent)
    for way in (1, -1):
        for _ in range(16_000 // percent):
            x, y, z = runner.run(1, way, 0.1)[0]
            assert runner.body.grounded and z == pytest.approx(hill.height(x, y), abs=1.2)
        assert (x > 8000) if way == 1 else (x < 4000)


def test_standing_on_a_slope_does_not_creep_or_tremble(tmp_path):
    runner = Runner(hillside(tmp_path, 49), 6033, 5000)
    path = runner.run(50)
    assert (path == path[0]).all() and runner.state == "ground.idle"


@pytest.mark.parametrize("degrees", [51, 70, 84])
def test_a_steep_slope_is_not_climbed_by_running_or_jumping(tmp_path, degrees):
    runner = Runner(hillside(tmp_path, degrees), 3000, 5000)
    leaning = runner.run(100, 1, 0)
    assert leaning[:, 2].max() < 5 and np.ptp(leaning[-40:], axis=0).max() < 0.1
    highest = max(runner.run(2, 1, 0, jump=True)[:, 2].max() for _ in range(200))
    assert 50 < highest < 150


@pytest.mark.parametrize("degrees", [51, 70, 84])
def test_a_steep_slope_is_slid_down_against_the_stick(tmp_path, degrees):
    hill = hillside(tmp_path, degrees)
    x = 4000 + 2500 / math.tan(math.radians(degrees))
    runner = Runner(hill, x, 5000, 2600)
    runner.run_until(lambda: runner.state == "ground.slide")
    sliding = []
    while runner.feet[2] > 200:
        assert runner.state == "ground.slide" and runner.body.surface == Surface.STEEP
        sliding.append(runner.run(1, 1, 0, jump=True)[0])
    steps = np.diff(sliding, axis=0)
    assert (steps[:, 2] < 0).all() and (steps[:, 0] < 0).all()
    assert 1100 < np.linalg.norm(steps, axis=1).max() * 25 < 1250
    runner.run_until(lambda: runner.body.grounded and runner.feet[2] == 0)


def test_grip_follows_the_material_underfoot(tmp_path):
    cells = np.zeros((256, 256), np.uint8)
    cells[100:] = 0x10
    ground = load_map(write_map(tmp_path, cells=cells))

    def skid_cm(y):
        runner = Runner(ground, 2000, y, materials=(Material(0x10, 10),))
        start = runner.run(200, 1, 0)[-1, 0]
        return runner.run(300)[-1, 0] - start

    def expected_cm(rate):
        return 800 / 25 * (1 - rate / 25) / (rate / 25)

    assert skid_cm(5000) == pytest.approx(expected_cm(8), rel=0.01)
    assert skid_cm(15_000) == pytest.approx(expected_cm(0.8), rel=0.01)


@pytest.mark.parametrize("gate", list(Gate))
def test_a_gate_takes_the_will_but_not_the_weight(flat, gate):
    runner = Runner(flat, 5000, 5000)
    start = runner.run(8, 1, 0, jump=True)[-1]
    runner.commands.apply_gate(runner.actor, gate, 40)
    held = np.concatenate([runner.run(4, 1, 0, jump=True) for _ in range(10)])
    assert (held[:, :2] == start[:2]).all() and (held[-15:, 2] == 0).all() and start[2] > 50
    assert runner.state == f"gated.{gate.name.lower()}"
    assert runner.run(1, 1, 0)[0, 0] > start[0]


def test_a_launch_keeps_its_speed_across_until_it_lands(flat):
    runner = Runner(flat, 5000, 5000)
    runner.commands.launch(runner.actor, 500, 0, 980)
    x, _, z = runner.run(70).T
    assert z.max() == pytest.approx(470, abs=1) and x[-1] - 5000 == pytest.approx(980, abs=21)
    assert runner.body.velocity == (0, 0, 0)


def test_a_destination_is_reached_and_reported(flat):
    runner = Runner(flat, 5000, 5000)
    runner.commands.go(runner.actor, 6000, 4300)
    runner.run_out(runner.actor)
    runner.step(30)
    assert math.dist(runner.feet[:2], (6000, 4300)) < 15
