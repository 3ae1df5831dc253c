"""Places at which the server's picture of a client and the client's own can part."""

import pytest
from fairness import EAST, Hand
from grids import map_from_rows, open_map

from truestep.maps import load_map
from truestep.sim import Gate, Kind, Rules, Spawn, Trait, Verdict

ROUNDINGS = (2, 0), (-2, 0), (0, 2), (0, -2)


@pytest.mark.parametrize(("version", "is_refused"), [(1, True), (2, False)])
def test_a_client_short_of_its_hint_may_say_so_under_a_gate(tmp_path, version, is_refused):
    player = Hand(open_map(tmp_path), (5_000, 5_000), rules=Rules(version=version))
    for _ in range(12):
        player.move(5_600, 5_000, EAST)
    player.commands.apply_gate(player.actor, Gate.PARALYSIS)
    player.step(100)
    player.wait(5_200, 5_000)
    player.wait(5_200, 5_000, after_ms=4_000)
    assert (bool(player.refusals), player.position) == (is_refused, (5_600, 5_000))
    assert player.wait(4_000, 5_000, after_ms=4_000) != Verdict.ACCEPTED


@pytest.mark.parametrize(("version", "steps_back"), [(1, False), (2, True)])
def test_a_stop_steps_back_from_where_a_fence_meets_a_blocked_cell(samples, version, steps_back):
    town = load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])
    player = Hand(town, tip := (71_954, 57_099), Trait.OBEYS, Rules(version=version))
    player.commands.apply_gate(player.actor, Gate.LOCK)
    player.step()
    assert (player.position != tip) == steps_back and town.can_walk(tip, player.position)


@pytest.mark.parametrize(("rot", "is_refused"), [(EAST, False), (0, True)])
def test_a_solid_may_appear_where_a_client_ran_on_from_a_wait_at_a_wall(tmp_path, rot, is_refused):
    player = Hand(map_from_rows(tmp_path, ["." * 50 + "#"] * 60), (4_990, 3_000))
    player.wait(4_995, 3_000, rot=rot)
    player.commands.spawn(9, 4_900, 2_750, Spawn(kind=Kind.STONE, radius_cm=200))
    player.wait(4_995, 2_850, after_ms=8_000)
    assert bool(player.refusals) == is_refused


@pytest.mark.parametrize(("version", "is_refused"), [(1, True), (2, False)])
def test_an_exact_claim_may_be_rounded_out_of_a_wedge(samples, version, is_refused):
    town = load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])
    player = Hand(town, (73_209, 85_548), Trait.EXACT, Rules(version=version))
    player.wait(73_224, 85_571)
    player.wait(73_253, 85_590, after_ms=120)
    assert bool(player.refusals) == is_refused


@pytest.mark.parametrize(("version", "is_clear"), [(1, False), (2, True)])
def test_a_push_into_the_tip_of_a_corner_ends_clear_of_its_walls(samples, version, is_clear):
    town = load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])
    player = Hand(town, inside := (36_160, 97_790), Trait.OBEYS, Rules(version=version))
    player.wait(36_092, 97_831)
    player.wait(36_091, 97_833)
    player.commands.knock_back(player.actor, -876, -483)
    player.step()
    x, y = player.position
    assert all(town.can_walk(inside, (x + dx, y + dy)) for dx, dy in ROUNDINGS) == is_clear


def test_a_client_may_slide_through_a_slit_into_ground_that_is_otherwise_closed(samples):
    town = load_map(samples / "client/maps/metin2_map_c1", assets=[samples / "client/assets"])
    player = Hand(town, (59_600, 71_700))
    player.move(59_566, 71_302, 37)
    player.wait(59_506, 71_600)
    assert player.wait(59_499, 71_557, after_ms=120) == Verdict.ACCEPTED
    assert player.position == (59_499, 71_557)


@pytest.mark.parametrize(("version", "stays"), [(1, False), (2, True)])
def test_a_packet_from_an_earlier_teleport_leads_no_track_round_a_wall(tmp_path, version, stays):
    rows = ["." * 30 + ("#" if row < 28 else ".") + "." * 29 for row in range(60)]
    player = Hand(map_from_rows(tmp_path, rows), (2_000, 2_000), rules=Rules(version=version))
    player.commands.set_speed(player.actor, 200)
    player.wait(2_000, 2_000, after_ms=8_000)
    for x in (3_300, 2_800):
        player.commands.teleport(player.actor, x, 1_000)
        player.step(10)
    player.wait(3_300, 1_000)
    assert (player.position == (2_800, 1_000), player.refusals) == (stays, [])


def push_beside_a_stone(ground, traits, version, stone_x):
    player = Hand(ground, (5_000, 5_000), traits, Rules(version=version))
    player.commands.spawn(9, stone_x, 5_000, Spawn(kind=Kind.STONE, radius_cm=150))
    player.wait(5_000, 5_000, after_ms=4_000)
    player.commands.knock_back(player.actor, 0, 400)
    player.commands.acknowledge(player.actor, player.track.change_number + 1)
    player.step()
    return player


@pytest.mark.parametrize("silent_ms", [4_000, 60_000])
@pytest.mark.parametrize(
    ("traits", "version", "stone_x", "returns"),
    [
        (Trait.OBEYS, 2, 5_040, True),
        (Trait.OBEYS, 1, 5_040, False),
        (Trait.ACKS, 2, 5_040, False),
        (Trait.OBEYS, 2, 5_160, False),
    ],
)
def test_a_push_may_leave_a_sliding_client_in_the_solid_that_it_was_in(
    tmp_path, traits, version, stone_x, returns, silent_ms
):
    player = push_beside_a_stone(open_map(tmp_path), traits, version, stone_x)
    player.wait(stone_x - 40, 5_000, after_ms=silent_ms)
    player.wait(stone_x - 40, 5_000, after_ms=4_000)
    assert (player.position == (stone_x - 40, 5_000)) == (not player.refusals) == returns


@pytest.mark.parametrize(("version", "is_refused"), [(1, True), (2, False)])
def test_a_solid_may_appear_where_a_slide_was_held_up(tmp_path, version, is_refused):
    player = push_beside_a_stone(open_map(tmp_path), Trait.OBEYS, version, 9_000)
    player.commands.spawn(10, 5_000, 5_000, Spawn(kind=Kind.STONE, radius_cm=150))
    player.wait(5_000, 5_000, after_ms=8_000)
    player.wait(5_000, 5_000, after_ms=4_000)
    assert bool(player.refusals) == is_refused


@pytest.mark.parametrize(("version", "is_refused"), [(1, True), (2, False)])
def test_a_track_finds_its_way_from_behind_pillars_to_a_far_claim(samples, version, is_refused):
    town = load_map(samples / "client/maps/metin2_map_c1", assets=[samples / "client/assets"])
    player = Hand(town, (42_789, 59_764), rules=Rules(version=version))
    for _ in range(3):
        player.move(*(claim := (42_173, 60_116)), 310)
    player.wait(*claim)
    assert bool(player.refusals) == (player.position != claim) == is_refused


def test_an_appeal_finds_a_clients_way_between_a_stone_and_a_railing():
    player = Hand(load_map(), anchor := (53_782, 38_558))
    player.commands.set_speed(player.actor, 200)
    for stone, x, y in ((8, 50_793, 38_103), (9, 53_433, 38_359)):
        player.commands.spawn(stone, x, y, Spawn(kind=Kind.STONE, radius_cm=400))
    for _ in range(2):
        player.wait(*anchor, after_ms=4_000)
    for hint in ((54_100, 38_700), (54_100, 38_900), (53_800, 38_850), (53_400, 38_850)):
        player.move(*hint, 270)
    for _ in range(12):
        player.move(52_950, 38_820, 270)
    assert player.position == (52_950, 38_820)  # guesses have led it outside the railing
    assert player.wait(51_532, 38_322) == Verdict.ACCEPTED


@pytest.mark.parametrize(("version", "off_cm"), [(1, 0), (2, 15)])
def test_a_push_against_a_solid_ends_off_its_rim(tmp_path, version, off_cm):
    player = push_beside_a_stone(open_map(tmp_path), Trait.OBEYS, version, 9_000)
    player.commands.knock_back(player.actor, 0, -400)
    player.commands.knock_back(player.actor, 4_000, 0)
    player.step()
    assert player.position == pytest.approx((8_850 - off_cm, 5_000), abs=1)


def at_a_doorway(tmp_path):
    rows = ["." * 30 + ("." if row == 30 else "#") + "." * 29 for row in range(60)]
    return Hand(map_from_rows(tmp_path, rows), (2_750, 3_050), Trait.OBEYS)


def shut_the_door(player):
    player.commands.spawn(9, 3_050, 3_050, Spawn(kind=Kind.DOOR, radius_cm=150))


def passes_the_door(player):
    for _ in range(2):
        player.wait(3_400, 3_050, after_ms=4_000)
    return player.position[0] > 3_050


@pytest.mark.parametrize(("hints", "passes"), [(10, True), (70, False)])
def test_silence_before_a_push_adds_nothing_to_an_exemption(tmp_path, hints, passes):
    player = at_a_doorway(tmp_path)
    player.commands.knock_back(player.actor, 0, 10)
    player.step(25 * 100)
    shut_the_door(player)
    player.step(25 * 10)
    player.commands.knock_back(player.actor, 0, -10)
    player.step(25 * 60)
    for hint in range(hints):
        player.move(2_750 + hint % 2, 3_050, EAST)
    assert passes_the_door(player) == passes


@pytest.mark.parametrize(("silent_s", "passes"), [(5, True), (60, False)])
def test_a_placement_revives_no_exemption_that_has_run_out(tmp_path, silent_s, passes):
    player = at_a_doorway(tmp_path)
    player.move(2_800, 3_050, EAST)
    shut_the_door(player)
    player.move(2_810, 3_050, EAST)
    player.move(2_820, 3_050, EAST, after_ms=3_000)
    player.step(25 * silent_s)
    player.commands.teleport(player.actor, 2_800, 3_050)
    player.step()
    assert passes_the_door(player) == passes
