"""Refusals rest on what is certain: the anchor, and placements that must have been read."""

import itertools
import math

import numpy as np
import pytest
from fairness import EAST, Hand
from scenes import scene, thing, wall

from truestep.maps import load_map
from truestep.sim import GAITS, Func, Gate, Rules, Trait, Verdict
from truestep.sim.validator.tables import WAYPOINTS_MAX
from truestep.sim.validator.tuning import LOST_MS_MAX


def rider(game_map, place, percent=100):
    player = Hand(game_map, place)
    player.commands.set_gait(player.actor, GAITS["rider"])
    player.commands.set_speed(player.actor, percent)
    player.step(100)
    player.wait(*place)
    return player


def town(samples):
    return load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])


def stand(player, x, y):
    """Report one point until the track has had the time to get there."""
    for _ in range(8):
        player.wait(x, y, after_ms=2000)


def test_a_track_that_guesses_led_down_the_wrong_side_of_a_building_is_fetched_back():
    player = rider(load_map(), (41633, 49100), 200)
    player.move(41633, 49100, 300)
    for step in range(7):
        player.move(39981 - 759 * step, 49199 + 24 * step, 270)
    for hint in [(35250, 49350, 270), (35050, 49350, 270), (34550, 49050, 210)]:
        player.move(*hint)
    for hint in [(35849, 48521, 135), (36608, 48499, 90), (37368, 48476, 90), (37820, 48462, 90)]:
        player.move(*hint)
    assert player.track.y >= 49100
    stand(player, 37820, 48462)
    assert not player.refusals and player.position == (37820, 48462)


@pytest.mark.parametrize(("claim_x", "verdict"), [(5000, "ACCEPTED"), (100, "TOO_FAST")])
def test_a_claim_is_judged_from_the_last_sure_point_not_from_the_guess(field, claim_x, verdict):
    player = Hand(field, (5000, 5000))
    player.wait(5000, 5000)
    for x in range(5444, 8300, 144):
        player.move(x, 5000, EAST)
    assert player.track.x > 7500
    assert player.wait(claim_x, 5000).name == verdict
    assert player.track.distance_cm <= 1200 + 450 * 0.32 * 22


def test_a_track_behind_a_long_fence_walks_all_the_way_back_and_pays(tmp_path):
    player = Hand(scene(tmp_path, thing(14_000, 5000, wall(18_000))), (4900, 4970))
    player.wait(4900, 4970)
    for x in range(5244, 9400, 144):  # the client itself stays at y = 4970
        player.move(x, 5030, EAST)
    assert player.track.y > 5000
    before_cm = player.track.distance_cm
    assert player.wait(x - 300, 4800) == Verdict.ACCEPTED
    assert player.track.y > 5000 and player.track.distance_cm - before_cm <= 1500
    stand(player, x - 300, 4800)
    stand(player, x - 300, 4800)
    assert not player.refusals and player.position == (x - 300, 4800)
    assert player.track.distance_cm - before_cm > 2 * (x - 300 - 5000)


@pytest.mark.parametrize(("y", "verdict"), [(5000, "ACCEPTED"), (4850, "BLOCKED")])
def test_a_client_in_a_gutter_too_narrow_to_search_is_kept_company(tmp_path, y, verdict):
    cells = np.zeros((60, 256), np.uint8)
    cells[49] = 1
    player = Hand(scene(tmp_path, thing(8000, 5004, wall(15_000)), cells=cells), (8000, 5006))
    assert player.wait(8140, y).name == verdict
    assert player.track.y >= 5004


def test_a_claim_taken_for_the_near_side_of_a_thin_wall_keeps_the_way_back(samples):
    player = Hand(town(samples), (53999, 57454))
    for hint in [(53999, 57454), (53741, 58564), (53722, 58682), (53697, 58813)]:
        player.move(*hint, 345)
    for claim in [(53979, 57866), (53999, 57866), (53998, 57866), (53979, 57768), (53999, 57742)]:
        player.wait(*claim)
    stand(player, 53990, 57700)
    assert not player.refusals and player.position == (53990, 57700)


def test_a_client_that_its_track_cannot_find_is_corrected_only_after_a_long_while(tmp_path):
    player = Hand(scene(tmp_path, thing(12_800, 5000, wall(30_000))), (8000, 4990))
    assert player.wait(8000, 5020) == Verdict.ACCEPTED  # as if it had found a way into a narrow gap
    for _ in range(LOST_MS_MAX // 1000):
        assert player.wait(8000, 5300, after_ms=1000) == Verdict.ACCEPTED
        assert player.position[1] < 5000
    assert Verdict.BLOCKED in [player.wait(8000, 5300, after_ms=1000) for _ in range(2)]


@pytest.mark.parametrize(("pushed", "verdict"), [(True, "ACCEPTED"), (False, "BLOCKED")])
def test_a_client_pushed_against_a_thin_wall_may_come_out_behind_it(tmp_path, pushed, verdict):
    player = Hand(scene(tmp_path, thing(12_800, 5000, wall(30_000))), (8000, 4900), Trait.ACKS)
    player.wait(8000, 4950)
    player.wait(8000, 4997)
    if pushed:
        player.commands.knock_back(player.actor, 0, 100)
        player.step()
    assert player.wait(8000, 5200, ack=player.track.change_number).name == verdict
    assert player.position[1] < 5000


def test_what_a_guess_wasted_is_not_held_against_the_claims_after_it(field):
    player = Hand(field, (5000, 5000))
    player.wait(5000, 5000)
    for x in range(5444, 6200, 144):
        player.move(x, 5000, EAST)
    player.wait(5000, 5000, after_ms=40)
    assert player.wait(5000, 6000, after_ms=40) == Verdict.ACCEPTED
    assert player.wait(5000, 7000, after_ms=40) == Verdict.TOO_FAST


def test_a_runner_that_slides_along_a_rail_toward_a_click_in_the_river_is_followed():
    player = Hand(load_map(), (50205, 17655))
    player.commands.set_speed(player.actor, 125)
    player.step(100)
    player.wait(50205, 17655)
    xs = (49318, 49167, 49019, 48871, 48725, 48582, 48441, 48302, 48167, 48036, 47908, 47786)
    ys = (18147, 18166, 18187, 18208, 18231, 18256, 18282, 18309, 18338, 18369, 18401, 18434)
    for x, y in [*zip(xs, ys, strict=True), (47668, 18467), (47557, 18501), *[(47450, 18535)] * 8]:
        player.move(x, y, 295, after_ms=40 if x == xs[0] else 320)
    stand(player, 47450, 17655)
    assert not player.refusals and player.position == (47450, 17655)


def test_waypoints_that_the_track_cannot_walk_back_to_do_not_spoil_an_appeal(tmp_path):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(3000))), (8000, 4900))
    tracks = player.world.state.tracks
    tracks.y_cm[player.actor] = (
        5100  # as guesses can leave it, with its one waypoint behind the wall
    )
    first = player.actor * WAYPOINTS_MAX
    tracks.waypoints[player.actor], tracks.waypoint_x_cm[first], tracks.waypoint_y_cm[first] = (
        1,
        8000,
        4900,
    )
    stand(player, 8000, 4800)
    assert not player.refusals and player.position == (8000, 4800)


def test_a_slide_round_a_wide_curve_keeps_within_one_destination_of_the_track(samples):
    game_map = load_map(samples / "client/maps/metin2_map_c1", assets=[samples / "client/assets"])
    player = Hand(game_map, (32794, 84224))
    player.wait(32794, 84224)
    player.move(33774, 84026, 100, after_ms=40)
    player.step(250)
    assert 950 < math.dist(player.position, (player.track.x, player.track.y)) <= 1001


def test_a_client_between_two_walls_that_all_but_coincide_may_run_along_them(samples):
    player = Hand(town(samples), (55229, 63615))
    for claim in [(55219, 63618), (55101, 63649), (55119, 63645), (55176, 63629)] * 10:
        assert player.wait(*claim, after_ms=1000) == Verdict.ACCEPTED


def test_an_exact_track_that_rounding_left_behind_a_wall_is_fetched_the_long_way_round(tmp_path):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(4000))), (8000, 4950), Trait.EXACT)
    player.step(100)
    player.wait(8000, 5001)
    assert player.position[1] < 5000
    for y in range(5140, 6500, 140):
        player.wait(8000, y)
    stand(player, 8000, y)
    assert not player.refusals and player.position == (8000, y)


@pytest.mark.parametrize("traits", [0, Trait.EXACT])
def test_a_slowed_fighter_may_lunge_far_ahead_of_its_track(field, traits):
    player = Hand(field, (1000, 1000), traits)
    player.commands.set_speed(player.actor, 30)
    player.step(100)
    for x in range(1000, 9000, 200):
        player.send(Func.COMBO, x, 1000, after_ms=720)
    assert not player.refusals and player.track.distance_cm <= 135 * 0.72 * 40 + 870


@pytest.mark.parametrize("traits", [0, Trait.EXACT])
@pytest.mark.parametrize("version", [1, 2])
def test_a_slowed_fighter_may_lunge_on_for_good_and_its_track_follows(field, traits, version):
    player = Hand(field, (1000, 1000), traits, Rules(version=version))
    player.commands.set_speed(player.actor, 30)
    player.step(100)
    for x in range(1000, 21_000, 200):
        player.send(Func.COMBO, x, 1000, after_ms=520)
    assert player.track.distance_cm <= 135 * 0.52 * 100 + 870
    assert bool(player.refusals) == (version == 1)
    if version == 2:
        for y in range(1000, 1400, 40):
            player.move(x, y + 300, 0, at=(x, y) if traits else (-1, -1))
        for _ in range(8):
            stand(player, x, y)
        assert not player.refusals and player.position == (x, y)


def test_lunges_excuse_no_more_than_running_speed(field):
    player = Hand(field, (1000, 1000))
    player.commands.set_speed(player.actor, 30)
    player.step(100)
    for x in range(1000, 9000, 280):
        player.send(Func.COMBO, x, 1000, after_ms=240)
    assert player.track.violations > 0


MIDDLE = [(5000, 5000), (5600, 5000), (5900, 5300), (9000, 5300)]


def narrow_gap(tmp_path):
    """Two fences 24 cm apart along MIDDLE. Its slant is narrower, and so has a seal."""
    fences = []
    for side in (-12, 12):
        for (x0, y0), (x1, y1) in itertools.pairwise(MIDDLE):
            fence, roll = wall(math.hypot(x1 - x0, y1 - y0) + 2), -45 * (y1 != y0)
            fences.append(thing((x0 + x1) / 2, (y0 + y1) / 2 + side, fence, roll=roll))
    return scene(tmp_path, *fences)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("how", ["push", "teleport"])
def test_a_client_is_not_lost_after_being_sent_into_a_narrow_gap(tmp_path, version, how):
    player = Hand(narrow_gap(tmp_path), (4800, 5000), Trait.EXACT, Rules(version=version))
    if how == "push":
        player.commands.knock_back(player.actor, 400, 0)
    else:
        player.commands.teleport(player.actor, 5200, 5000)
    player.step(100)
    x, y = player.position
    assert math.dist((x, y), (5200, 5000)) <= 250
    while x >= 5000 and abs(y - np.interp(x, *zip(*MIDDLE, strict=True))) < 12 and x < 9100:
        x += 100  # a body that overlaps both fences works its way along them
        y = int(np.interp(x, *zip(*MIDDLE, strict=True)))
        player.move(x + 300, y, EAST, at=(x, y))
    stand(player, x, y)
    assert bool(player.refusals) == (version == 1)


@pytest.mark.parametrize("point", [(5300, 4980), (5590, 4980), (4000, 4000)])
def test_a_teleport_beside_a_wall_is_exact(tmp_path, point):
    player = Hand(narrow_gap(tmp_path), (4800, 5000))
    player.commands.teleport(player.actor, *point)
    player.step()
    assert player.position == point


def test_a_client_may_run_into_a_wedge_that_is_thinner_than_a_centimetre(samples):
    client = samples / "client"
    arena = load_map(client / "maps/metin2_map_pvp_duel", assets=[client / "assets"])
    player = Hand(arena, (16400, 43720), Trait.EXACT)
    assert [player.wait(x, 43699) for x in (16428, 16651)] == [Verdict.ACCEPTED] * 2


def test_a_track_that_followed_stale_packets_through_a_long_stall_may_trail_back(field):
    player = Hand(field, (1000, 1000), Trait.OBEYS | Trait.EXACT)
    player.step(100)
    player.commands.knock_back(player.actor, 20, 0)
    player.world.step(player.commands, player.world.now_ms + 10_000)
    player.step()
    for x in range(1144, 6200, 144):
        player.queue(Func.WAIT, x, 1000, age_ms=(6200 - x) * 320 // 144)
    player.commands.set_speed(player.actor, 30)
    player.step()
    assert player.track.x == x
    for _ in range(20):  # it has heard of the push at last
        player.wait(1020, 1000)
    assert not player.refusals


def test_a_track_takes_a_long_way_into_a_gutter_only_if_its_client_stays_there(tmp_path):
    player = Hand(scene(tmp_path, thing(8000, 5000, wall(1200))), (8000, 5008))
    player.step(100)
    player.wait(8000, 5008)
    assert player.wait(8000, 4990) == Verdict.ACCEPTED and player.track.distance_cm < 10
    stand(player, 8000, 4990)
    assert player.position == (8000, 4990)


def test_a_client_that_has_not_left_the_wall_it_was_pushed_to_may_be_behind_it(tmp_path):
    player = Hand(scene(tmp_path, thing(12_800, 5000, wall(30_000))), (8000, 4900), Trait.ACKS)
    player.commands.knock_back(player.actor, 0, 200)
    player.step()
    player.wait(8100, 4997, ack=player.track.change_number)
    assert player.wait(8100, 5200) == Verdict.ACCEPTED


def test_an_exact_client_is_not_blamed_for_a_walk_to_a_stop_that_it_never_took(field):
    player = Hand(field, (1000, 1000), Trait.EXACT)
    player.step(100)
    player.send(Func.MOVE, 2000, 1000, at=(1000, 1000))
    player.step(30)
    player.commands.apply_gate(player.actor, Gate.LOCK, 1)
    player.step(20)
    for x in range(1300, 9000, 144):  # its packets have been held up for two seconds
        if x < 2000:
            player.queue(Func.MOVE, x + 300, 1000, at=(x, 1000), age_ms=(2020 - x) * 320 // 144)
        else:
            player.send(Func.MOVE, x + 300, 1000, at=(x, 1000))
    assert not player.refusals


def test_time_under_a_gate_is_no_ground_for_an_appeal(field):
    player = Hand(field, (1000, 1000), Trait.ACKS)
    player.move(1300, 1000, EAST)
    player.commands.apply_gate(player.actor, Gate.MOVING_SKILL, 200)
    player.step()
    player.commands.acknowledge(player.actor, player.track.change_number)
    for _ in range(25):
        player.move(1300, 1000, EAST)
    assert player.wait(3200, 1000, ack=player.track.change_number) == Verdict.TOO_FAST


def run_on_through_a_teleport(field, seconds):
    """A client that offers acknowledgements, but neither takes a teleport nor answers it."""
    player = Hand(field, (1000, 1000), Trait.ACKS)
    player.step()
    known = player.track.change_number
    player.commands.teleport(player.actor, 20_000, 3000)
    for packet in range(2 * seconds):
        player.wait(1000 + 50 * packet, 1000, after_ms=520, ack=known)
    return player


@pytest.mark.parametrize(
    ("seconds", "reasons"), [(2, []), (40, ["LAG"]), (52, ["LAG", "TOO_FAST", "TOO_FAST"])]
)
def test_a_placement_that_is_never_acknowledged_costs_a_resync_and_then_violations(
    field, seconds, reasons
):
    player = run_on_through_a_teleport(field, seconds)
    assert [refusal.reason.name for refusal in player.refusals] == reasons
    assert player.position == (20_000, 3000)


def test_a_client_whose_news_was_held_up_goes_on_without_a_violation(field):
    player = run_on_through_a_teleport(field, 30)
    assert player.wait(20_100, 3000, ack=player.track.change_number) == Verdict.ACCEPTED
    assert player.track.violations == 0


@pytest.mark.parametrize(("version", "keeps_up"), [(1, False), (2, True)])
def test_a_track_fetched_out_of_a_dead_end_is_not_drawn_back_in(tmp_path, version, keeps_up):
    """A client that never rests slides along a fence, and its first hint misleads the track."""
    fence, dead_end = thing(13_000, 5000, wall(20_000)), thing(4500, 7000, wall(4000), roll=90)
    game_map = scene(tmp_path, fence, dead_end)
    player = Hand(game_map, (2950, 4999), rules=Rules(version=version))
    player.wait(2950, 4999, after_ms=2000)
    player.move(3150, 5210, 45)
    for x in range(3100, 9000, 108):
        player.move(x + 84, 5196, 45)
    assert not player.refusals
    assert player.track.y < 5000 and (x - player.track.x < 1500) == keeps_up
