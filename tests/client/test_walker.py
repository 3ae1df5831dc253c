import itertools
import math
import random

import pytest
from grids import map_from_rows, open_map
from seats import Seat
from wires import Stage

from truestep.client import Key
from truestep.errors import InputError
from truestep.maps import load_map
from truestep.sim import Func, Gate, Kind, Rules, Spawn

HOME = (10_000, 10_000)
STYLES = pytest.mark.parametrize("exact", [True, False], ids=["exact", "classic"])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("plain"))


@pytest.fixture
def seat(plain):
    return Seat(Stage(plain), place=HOME)


@pytest.mark.parametrize(
    ("keys", "degrees"),
    [
        (Key.UP, 0),
        (Key.UP | Key.LEFT, 45),
        (Key.LEFT, 90),
        (Key.DOWN | Key.LEFT, 135),
        (Key.DOWN, 180),
        (Key.DOWN | Key.RIGHT, 225),
        (Key.RIGHT, 270),
        (Key.UP | Key.RIGHT, 315),
        (Key.UP | Key.DOWN, 0),
        (Key.LEFT | Key.RIGHT, 90),
        (~Key(0), 45),
    ],
)
def test_keys_move_along_eight_directions_from_the_camera(seat, keys, degrees):
    seat.player.camera_degrees, seat.player.camera_follows = 30, False
    seat.player.press(keys)
    seat.run(1_000)
    x, y = seat.player.position
    radians = math.radians(degrees + 30)
    assert (
        math.dist((x - HOME[0], y - HOME[1]), (450 * math.sin(radians), 450 * math.cos(radians)))
        < 4
    )


@pytest.mark.parametrize(
    ("keys", "degrees"),
    [(Key.LEFT, 40), (Key.RIGHT, 320), (Key.DOWN | Key.LEFT, 20), (Key.UP, 0), (Key.DOWN, 0)],
)
def test_the_camera_follows_at_twenty_degrees_a_second(seat, keys, degrees):
    seat.player.press(keys)
    seat.run(2_000)
    assert seat.player.camera_degrees == pytest.approx(degrees, abs=0.05)


@pytest.mark.parametrize(("exact", "opening"), [(False, 0), (True, 300)])
def test_a_run_is_sent_at_once_then_every_300_ms_then_on_stopping(plain, exact, opening):
    seat = Seat(Stage(plain), place=HOME, exact=exact)
    seat.player.press(Key.UP | Key.DOWN)
    seat.run(700)
    seat.player.stop()
    seat.run(2_000)
    start = seat.moves[0].time_ms
    sent = [(move.time_ms - start, move.func, move.y - HOME[1]) for move in seat.moves]
    assert sent == [(0, 1, opening), (300, 1, 435), (600, 1, 570), (720, 0, 315)]
    assert [move.exact_y is not None for move in seat.moves] == [exact] * 3 + [False]
    assert seat.on_server == seat.player.position


def test_a_blocked_runner_reports_where_it_stands_once(tmp_path):
    seat = Seat(Stage(map_from_rows(tmp_path, ["...", "###"])), place=(150, 80))
    seat.player.press(Key.UP)
    seat.run(2_000)
    opening, wait = seat.moves
    assert (wait.func, wait.time_ms - opening.time_ms) == (Func.WAIT, 100)
    assert 95 <= wait.y < 100


@STYLES
def test_a_far_click_is_cut_to_1000_cm_and_reached(plain, exact):
    seat = Seat(Stage(plain), place=HOME, exact=exact)
    seat.player.click(HOME[0] + 39, HOME[1])
    assert seat.player.idle
    seat.player.click(13_000, 14_000)
    seat.run(320)
    assert 995 < math.dist(seat.player.position, (seat.moves[1].x, seat.moves[1].y)) + 9 <= 1_001
    seat.settle()
    assert seat.on_server == seat.player.position == (13_000, 14_000)


def test_keys_pressed_while_loading_are_not_inherited(plain):
    seat = Seat(Stage(plain), place=HOME, wait=False)
    seat.run_until(lambda: seat.session.joined)
    seat.player.press(Key.UP)
    seat.run(2_000)
    assert seat.session.ready and not seat.moves and seat.player.position == HOME


@pytest.mark.parametrize("gate", list(Gate))
def test_held_keys_resume_on_the_first_free_frame_except_after_death(seat, gate):
    seat.player.press(Key.LEFT)
    seat.run(500)
    seat.stage.commands.apply_gate(seat.actor, gate, 25)
    seat.run_until(lambda: seat.player.gates)
    stop, camera, heading = seat.on_server, seat.player.camera_degrees, seat.player.heading_degrees
    seat.run_until(lambda: not seat.player.gates)
    assert seat.player.position == seat.on_server == stop
    assert (seat.player.camera_degrees != camera) == (gate in (Gate.MOVING_SKILL, Gate.SYNCING))
    assert (seat.player.heading_degrees != heading) == (gate == Gate.MOVING_SKILL)
    seat.run(20)
    assert (seat.player.position != stop) == (gate != Gate.DEAD)
    seat.run(1_000)
    assert seat.session.corrections == 0


@pytest.mark.parametrize(("gate", "kept"), [(Gate.SLEEP, False), (Gate.PARALYSIS, True)])
def test_a_gate_clears_or_keeps_a_click_as_the_table_says(seat, gate, kept):
    seat.player.click(11_000, 10_000)
    seat.run(500)
    seat.stage.commands.apply_gate(seat.actor, gate, 10)
    seat.run(4_000)
    assert (seat.on_server == (11_000, 10_000)) == kept
    assert seat.on_server == seat.player.position


def test_a_stone_in_view_blocks_until_it_is_broken(seat):
    stone = seat.stage.world.new_id()
    seat.stage.commands.spawn(stone, 10_000, 10_600, Spawn(kind=Kind.STONE, radius_cm=200))
    seat.run(4_000)
    seat.player.click(10_000, 10_600)
    seat.settle()
    assert math.dist(seat.on_server, (10_000, 10_600)) == pytest.approx(202, abs=3)
    seat.stage.commands.apply_gate(stone, Gate.DEAD)
    seat.run(400)
    seat.player.click(10_000, 10_600)
    seat.settle()
    assert (seat.on_server, seat.session.corrections) == ((10_000, 10_600), 0)


def test_an_attack_is_reported_and_a_bad_point_is_refused(seat):
    seat.player.act(Func.COMBO, 3)
    seat.run(40)
    assert [(move.func, move.arg) for move in seat.moves] == [(Func.COMBO, 3)]
    with pytest.raises(InputError, match="nan"):
        seat.player.click(math.nan, 0)


@STYLES
def test_frantic_play_among_walls_and_changes_is_never_corrected(tmp_path, exact):
    chance = random.Random(5)
    rows = ["".join(chance.choices(".#", (6, 1), k=60)) for _ in range(60)]
    seat = Seat(Stage(map_from_rows(tmp_path, rows)), place=(3_000, 3_000), exact=exact)
    player, commands = seat.player, seat.stage.commands

    def somewhere():
        return chance.randrange(6_000), chance.randrange(6_000)

    deeds = [
        lambda: player.press(Key(chance.randrange(16))),
        lambda: player.release(Key(chance.randrange(16))),
        lambda: (player.stop(), player.click(*somewhere())),
        lambda: (player.stop(), player.walk_to(*somewhere())),
        lambda: commands.set_speed(seat.actor, chance.choice((30, 100, 200))),
        lambda: commands.apply_gate(seat.actor, chance.choice(list(Gate)), 5),
        lambda: commands.knock_back(seat.actor, 150, -90, 5),
    ]
    for _ in range(300):
        chance.choice(deeds)()
        seat.run(chance.choice((40, 200, 900)))
    player.stop()
    seat.settle()
    assert (
        sum(math.dist((a.x, a.y), (b.x, b.y)) for a, b in itertools.pairwise(seat.moves)) > 20_000
    )
    assert (seat.session.corrections, seat.on_server) == (0, player.position)


def test_a_long_slide_toward_a_point_behind_a_wall_is_reported_by_position(tmp_path):
    wall = map_from_rows(tmp_path, ["." * 80] * 20 + ["#" * 80])
    seat = Seat(Stage(wall), place=(500, 1_990), exact=False)
    seat.player.click(7_000, 12_000)
    seat.run(12_000)
    assert seat.player.position[0] > 2_500 and seat.session.corrections == 0
    assert math.dist(seat.on_server, seat.player.position) < 100
    waits = [move.time_ms for move in seat.moves if move.func == Func.WAIT]
    assert min(later - earlier for earlier, later in itertools.pairwise(waits)) == 100


def test_an_exact_walker_reports_each_corner_so_that_its_claims_see_one_another(tmp_path):
    maze = map_from_rows(tmp_path, [".#...#..", ".#.#.#..", "...#....", "########"])
    seat = Seat(Stage(maze), place=(50, 50))
    seat.player.follow([(90, 210), (205, 205), (290, 90), (410, 90), (490, 210), (750, 250)])
    seat.stage.commands.set_speed(seat.actor, 400)
    seat.settle()
    claims = [(m.exact_x, m.exact_y) if m.func else (m.x, m.y) for m in seat.moves]
    assert claims[-1] == (750, 250) and seat.session.corrections == 0
    assert all(maze.can_walk(*leg) for leg in itertools.pairwise(claims))


@STYLES
@pytest.mark.parametrize(("version", "passes"), [(1, False), (2, True)])
def test_keys_slide_round_the_corner_of_a_house_as_the_zones_rules_do(exact, version, passes):
    seat = Seat(Stage(load_map(), Rules(version=version)), place=(30_400, 36_400), exact=exact)
    seat.player.camera_degrees, seat.player.camera_follows = 180, False
    seat.player.press(Key.UP | Key.LEFT)
    seat.run(5_000)
    seat.player.stop()
    seat.settle()
    assert (seat.player.position[0] < 30_000) == passes
    assert seat.session.corrections == 0 and seat.on_server == seat.player.position
