"""The load tool's bots and detectors, against a server in memory."""

import collections

import numpy as np
import pytest
from crowds import Rehearsal
from grids import map_from_rows, open_map
from hypothesis import given
from hypothesis import strategies as st
from wires import Stage

from truestep.errors import InputError
from truestep.lab.load.behaviours import Behaviour, parse_mix
from truestep.lab.load.bots.fast_path import write_moves
from truestep.lab.load.bots.sockets import DelayQueue
from truestep.lab.load.bots.watching import FAULTS
from truestep.lab.load.tally import percentile
from truestep.protocol import FrameSplitter, decode_client, messages
from truestep.protocol.native.batch import is_batched
from truestep.replay import Recorder
from truestep.server import Plugin
from truestep.sim import Gate, Kind, Spawn

YARD = (1_000, 1_000, 4_000, 4_000)
FIELD = (0, 0, 20_000, 20_000)
VIEW_TAG = messages.View.__struct_config__.tag


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    street, block = "." * 60, "....####.." * 6
    return map_from_rows(tmp_path_factory.mktemp("houses"), ([street] * 6 + [block] * 4) * 6)


def faults(rehearsal):
    return {fault for fault in FAULTS if rehearsal.tally.counts[fault]}


def without_views(data):
    return b"".join(frame for frame in FrameSplitter(1 << 22).feed(data) if frame[5] != VIEW_TAG)


def test_walkers_run_at_full_speed_in_their_area_and_send_every_300_ms(plain):
    rehearsal = Rehearsal(Stage(plain), YARD, bots=30)
    rehearsal.run(2)
    tracks, counts = rehearsal.stage.world.state.tracks, rehearsal.stage.zone.counts
    packets, walked_sub = counts["packets"], tracks.distance_sub.sum()
    rehearsal.run(12)
    assert counts["packets"] - packets == 30 * 40
    assert (tracks.distance_sub.sum() - walked_sub) / 256 / 30 / 12 == pytest.approx(450, rel=0.02)
    assert all(1_000 <= rehearsal.actor(bot).x < 4_000 for bot in range(30))


def test_bots_on_one_spot_keep_within_five_metres_of_the_spawn_point(plain):
    rehearsal = Rehearsal(Stage(plain), bots=20, place="spot")
    rehearsal.run(5)
    gaps = abs(rehearsal.driver.swarm.places() - complex(*plain.spawn_cm))
    assert gaps.min() < 300 and gaps.max() < 500


def test_among_walls_every_kind_of_cheater_is_accused_and_no_honest_bot_corrected(houses):
    mix = parse_mix("walk,click,keys,fight,idle")
    rehearsal = Rehearsal(Stage(houses), (0, 0, 6_000, 6_000), bots=40, cheaters=8, mix=mix)
    rehearsal.run(6)
    cheaters = {role.name for role in rehearsal.roles if role.cheats}
    assert {name.split("-")[0] for name in cheaters} == {"speed", "teleport", "wall", "clock"}
    assert rehearsal.tally.accused == set(rehearsal.tally.corrected) == cheaters
    assert {"too_fast", "blocked", "clock"} <= set(rehearsal.stage.zone.counts)
    assert rehearsal.tally.counts["packets"] == rehearsal.stage.zone.counts["packets"]


def test_bots_walk_round_stones_and_obey_gates_speeds_and_teleports(plain):
    stage = Stage(plain)
    for x in range(1_500, 4_000, 700):
        stage.commands.spawn(stage.world.new_id(), x, 2_500, Spawn(kind=Kind.STONE, radius_cm=250))
    stage.tick(100)
    rehearsal = Rehearsal(stage, YARD, bots=30)
    rehearsal.run(2)
    for bot in range(0, 30, 3):
        stage.commands.apply_gate(rehearsal.actor(bot).id, Gate.SLEEP, 50)
        stage.commands.set_speed(rehearsal.actor(bot + 1).id, 40 + 10 * bot)
        stage.commands.teleport(rehearsal.actor(bot + 2).id, 1_100, 1_100)
    rehearsal.run(20)
    assert set(stage.zone.counts) == {"packets"} and not faults(rehearsal)


def test_a_tool_that_stalls_says_how_late_it_was_and_is_not_corrected(plain):
    rehearsal = Rehearsal(Stage(plain), YARD, bots=30)
    rehearsal.run(2)
    assert max(rehearsal.tally.take().times["send_late_ms"]) < 40
    rehearsal.stage.tick(20)
    rehearsal.run(2)
    assert max(rehearsal.tally.times["send_late_ms"]) >= 800 and not rehearsal.tally.corrected


def test_idle_bots_ping_and_so_stay_connected(plain):
    stage = Stage(plain, timeout_ms=20_000)
    rehearsal = Rehearsal(stage, YARD, bots=3, mix=parse_mix("idle"), watchers=0)
    rehearsal.run(30)
    assert len(stage.server.players) == 3 and stage.zone.counts["packets"] == 3


def test_frames_may_be_cut_anywhere(plain):
    rehearsal = Rehearsal(Stage(plain), YARD, bots=4)
    held = collections.defaultdict(bytes)

    def hold_back_the_end(bot, data):
        data = held[bot] + data
        cut = len(data) - rehearsal.stage.world.tick % 17
        held[bot] = data[max(0, cut) :]
        return data[: max(0, cut)]

    rehearsal.run(1)
    rehearsal.tamper = hold_back_the_end
    rehearsal.run(10)
    assert rehearsal.tally.times["relay_ms"].total() > 100 and not faults(rehearsal)


@pytest.mark.parametrize("held_ticks", [0, 5])
def test_relay_delay_shows_how_long_news_was_held_back(plain, held_ticks):
    rehearsal = Rehearsal(Stage(plain), YARD, bots=10)
    rehearsal.run(1)
    rehearsal.tally.take()
    rehearsal.read_late_ms = 40 * held_ticks
    rehearsal.run(8)
    delays = rehearsal.tally.times["relay_ms"]
    assert percentile(delays, 50) == percentile(delays, 99) == 40 + 40 * held_ticks


def test_a_move_that_a_wall_stops_at_once_is_not_taken_for_a_late_one(houses):
    rehearsal = Rehearsal(Stage(houses), (0, 0, 6_000, 6_000), bots=60, mix=parse_mix("keys"))
    rehearsal.run(20)
    assert max(rehearsal.tally.times["relay_ms"]) == 40


def test_a_move_that_a_later_one_overtakes_counts_its_whole_wait(plain):
    rehearsal = Rehearsal(Stage(plain), FIELD, bots=150)
    rehearsal.run(2)
    rehearsal.stage.zone.send, send = (lambda: None), rehearsal.stage.zone.send
    rehearsal.run(1)
    rehearsal.stage.zone.send = send
    rehearsal.run(1)
    assert max(rehearsal.tally.times["relay_ms"]) > 1_000


def test_sound_views_have_no_faults_as_bots_come_and_go(plain):
    rehearsal = Rehearsal(Stage(plain), FIELD, bots=100)
    rehearsal.run(5)
    for bot in range(50, 100):
        rehearsal.leave(bot)
    rehearsal.run(10)
    assert rehearsal.tally.counts["in_view"] > 1_000 and not faults(rehearsal)


def test_a_departure_that_is_never_told_is_a_ghost(plain):
    rehearsal = Rehearsal(Stage(plain), YARD, bots=2, mix=parse_mix("idle"), watchers=1)
    rehearsal.run(2)
    rehearsal.tamper = lambda _, data: without_views(data)
    rehearsal.leave(1)
    rehearsal.run(6)
    assert faults(rehearsal) == {"ghosts"} and rehearsal.tally.counts["ghosts"] == 1


def test_a_neighbour_that_is_never_shown_is_missing(plain):
    rehearsal = Rehearsal(Stage(plain), (0, 0, 2_000, 2_000), bots=3, watchers=1)
    rehearsal.tamper = lambda _, data: without_views(data)
    rehearsal.run(4)
    assert faults(rehearsal) == {"missing"} and rehearsal.tally.counts["missing"] == 2


def test_views_that_freeze_hold_misplaced_actors_and_then_ghosts(plain):
    rehearsal = Rehearsal(Stage(plain, view_cm=3_000), FIELD, bots=150)
    rehearsal.run(2)
    rehearsal.tamper = lambda _, data: without_views(data)
    rehearsal.run(15)
    assert faults(rehearsal) == set(FAULTS)


def test_bots_download_each_chunk_that_they_are_offered(tmp_path):
    stage = Stage(open_map(tmp_path, 2, 1))
    rehearsal = Rehearsal(stage, (25_000, 0, 26_000, 1_000), bots=5, terrain=True)
    rehearsal.run(2)
    assert rehearsal.tally.counts["chunks"] == 10 and stage.zone.streamer.sent_bytes > 0


class Recording(Plugin):
    def __init__(self, path, stage):
        self.recorder = Recorder(path, stage.world, stage.zone.map)
        stage.zone.add_plugin(self)

    def after_tick(self, zone, tick):
        self.recorder.record(tick)


def test_replayed_players_take_the_recorded_routes_and_may_be_multiplied(houses, tmp_path):
    stage = Stage(houses)
    recording = Recording(tmp_path / "played.tsr", stage)
    played = Rehearsal(stage, (0, 0, 6_000, 6_000), bots=6, mix=parse_mix("walk,keys,fight"))
    played.run(8)
    recording.recorder.close()
    ends = played.driver.swarm.places()

    again = Rehearsal(Stage(houses), bots=18, replay=tmp_path / "played.tsr")
    visited = []
    for _ in range(250):
        again.run(0.04)
        visited += again.driver.swarm.places()[:6].tolist()
    assert max(abs(np.array(visited) - end).min() for end in ends) < 140
    assert set(again.stage.zone.counts) == {"packets"}
    assert again.stage.zone.counts["packets"] > 3 * stage.zone.counts["packets"]


def test_a_recording_in_which_nobody_moved_is_refused(plain, tmp_path):
    stage = Stage(plain)
    recording = Recording(tmp_path / "empty.tsr", stage)
    stage.tick(3)
    recording.recorder.close()
    with pytest.raises(InputError, match=r"empty\.tsr: holds no player's movement"):
        Rehearsal(Stage(plain), bots=1, replay=tmp_path / "empty.tsr")


@given(
    st.lists(st.integers(0, 255), min_size=3, max_size=3),
    st.lists(st.integers(0, 2**23), min_size=4, max_size=4),
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**16 - 1),
    st.booleans(),
)
def test_compiled_frames_read_back_as_the_moves_that_they_hold(head, points, stamp, ack, exact):
    fields = [*head, *points[:2], stamp, ack, *(points[2:] if exact else ())]
    out, ends = np.zeros(64, np.uint8), np.zeros(1, np.int64)
    write_moves(np.array([*fields, -1, -1][:9]), out, ends)
    (frame,) = FrameSplitter(64).feed(out[: ends[0]].tobytes())
    assert decode_client(frame) == messages.Move(*fields) and is_batched(frame)


def test_a_slow_link_delays_within_its_bounds_and_keeps_each_bots_order():
    line, arrived = DelayQueue(50, 40, seed=1), []
    for now_ms in range(400):
        if now_ms < 200:
            line.put(now_ms % 2, bytes([now_ms]), now_ms)
        line.deliver(lambda bot, data, at_ms: arrived.append((bot, data[0], at_ms)), now_ms)
    delays = {at_ms - sent_ms for _, sent_ms, at_ms in arrived}
    assert [sent for bot, sent, _ in arrived if bot] == list(range(1, 200, 2))
    assert min(delays) >= 50 and max(delays) < 90 and len(delays) > 10


def test_a_mix_is_shared_out_to_within_one_bot(plain):
    roles = Rehearsal(Stage(plain), YARD, bots=21, mix=parse_mix(" Walk=70% ; idle = 30,")).roles
    kinds = collections.Counter(role.behaviour for role in roles)
    assert kinds == {Behaviour.WALK: 15, Behaviour.IDLE: 6}
