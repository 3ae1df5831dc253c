"""Clients' checksums: a real difference is resynced and reported, and lag is never one."""

import asyncio
import collections
import random

import numpy as np
import pytest
from grids import open_map, write_map
from nodes import Served
from recordings import demo_map, replay
from wires import Stage

from truestep.client import Key, Login, Platformer, Session, Walker, connect
from truestep.errors import InputError
from truestep.maps import load_map
from truestep.protocol import messages
from truestep.protocol.native.checksums import checksum
from truestep.server.native import desyncs
from truestep.server.native.desyncs import DesyncWatch
from truestep.sim import Cause, Func, Gate, Kind, Platform, Rules, Spawn

FRAME_MS = 20
OFFERS = ("acks", "exact", "checksums")


class Line:
    """A library client behind a link that keeps its bytes in order, and may hold them up."""

    def __init__(self, stage, name, player, delay_ms=lambda: 0, **login):
        self.stage, self.player, self.delay_ms, self.events = stage, player, delay_ms, []
        self.session = Session(name, player, Login(checksums=True, **login))
        self._up, self._down = collections.deque(), collections.deque()
        self._connection = stage.server.connect(self, "127.0.0.1")

    def write(self, data):
        self._down.append((self.stage.now_ms + self.delay_ms(), data))

    def close(self):
        raise AssertionError("the client was dropped")

    def frame(self):
        now_ms = self.stage.now_ms
        while self._down and self._down[0][0] <= now_ms:
            self.events += self.session.receive(self._down.popleft()[1], now_ms)
        self.session.update(now_ms)
        if data := self.session.take_output():
            self._up.append((now_ms + self.delay_ms(), data))
        while self._up and self._up[0][0] <= now_ms:
            self._connection.receive(self._up.popleft()[1])

    @property
    def causes(self):
        return [event.cause for event in self.events if isinstance(event, messages.Change)]


def watched(game_map, rules=None):
    """A stage, its watch, and the list that its reports go to."""
    stage, reports = Stage(game_map, rules, timeout_ms=3_600_000), []
    watch = DesyncWatch.of(stage.zone)
    watch.note = lambda _kind, report: reports.append(report)
    return stage, watch, reports


def run(stage, lines, duration_ms):
    for _ in range(duration_ms // FRAME_MS):
        stage.now_ms += FRAME_MS
        for line in lines:
            line.frame()
        if stage.now_ms % 40 == 0:
            stage.server.tick()


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"))


def test_the_checksum_is_a_plain_crc():
    assert checksum([5_000, 5_000, 0, 115_200, 0]) == 0xFC322509


def test_a_wrong_speed_is_reported_with_both_states_and_put_right_without_blame(flat):
    stage, watch, reports = watched(flat)
    line = Line(stage, "ann", Walker(), lambda: 100, place=(5_000, 5_000))
    run(stage, [line], 3_000)
    line.player._speed_sub_s -= 256
    line.player.press(Key.UP)
    run(stage, [line], 3_000)
    (report,) = reports
    assert (report["player"], report["differing"]) == ("ann", ["speed_sub_s"])
    assert report["client"] == report["server"] | {"speed_sub_s": 449 * 256}
    assert report["server"]["y"] > 5_000 and line.player.speed_cm_s == 450
    compared = watch.compared
    run(stage, [line], 15_000)
    assert watch.compared > compared and watch.mismatches == 1
    assert line.causes == [Cause.JOIN, Cause.STOP]


def test_a_gate_that_the_client_missed_is_found_while_it_stands(flat):
    stage, _, reports = watched(flat)
    line = Line(stage, "ann", Walker(), place=(5_000, 5_000))
    run(stage, [line], 1_000)
    stage.commands.apply_gate(line.session.joined.actor, Gate.SLEEP)
    run(stage, [line], 200)
    line.player._gates = 0
    run(stage, [line], 3_000)
    assert [one["differing"] for one in reports] == [["gates"]]
    assert line.player.gates == {Gate.SLEEP}


def test_a_client_with_another_map_is_found(flat, tmp_path):
    stage, _, reports = watched(flat)
    other = load_map(write_map(tmp_path, heights=np.full((129, 129), 10)))
    run(stage, [Line(stage, "ann", Walker(), place=(5_000, 5_000), ground=other)], 3_000)
    assert [one["differing"] for one in reports] == [["ground_z_sub"]]


def test_a_platformers_state_that_its_position_does_not_show_is_found(flat):
    stage, watch, reports = watched(flat)
    line = Line(stage, "ann", Platformer(), lambda: 60, place=(5_000, 5_000))
    run(stage, [line], 1_000)
    for second in range(12):
        if second == 5:
            assert watch.compared and not reports
            line.player._predictor.body.speed_sub_s = 7
        line.player.jump()
        run(stage, [line], 1_000)
    assert [(r["differing"], r["client"]["speed_sub_s"]) for r in reports] == [(["speed_sub_s"], 7)]
    assert line.player._predictor.body.speed_sub_s == reports[0]["server"]["speed_sub_s"]
    assert Cause.CORRECTION not in line.causes and line.causes[-1] == Cause.STOP


def test_a_checksum_that_later_packets_overtake_is_not_compared(flat):
    stage, watch, _ = watched(flat)
    peer = stage.join("ann", (5_000, 5_000), OFFERS)
    stage.tick(25)
    peer.wait(5_010, 5_000)
    peer.send(messages.Checksum(checksum([5_010, 5_000, 0, 115_200, 0]), 1, stage.now_ms))
    stage.now_ms += 20
    peer.wait(5_015, 5_000)
    stage.tick()
    assert watch.compared == 0
    peer.wait(5_010, 5_000)
    peer.send(messages.Checksum(checksum([5_010, 5_000, 0, 115_200, 0]), 1, stage.now_ms))
    stage.tick()
    assert (watch.compared, watch.mismatches) == (1, 0)


def test_a_packet_from_before_a_teleport_that_comes_very_late_raises_no_alarm(flat):
    stage, watch, _ = watched(flat)
    peer = stage.join("ann", (5_000, 5_000), OFFERS)
    stamp_ms = stage.now_ms
    stage.commands.teleport(peer.actor, 5_100, 5_000)
    stage.tick(150)
    peer.send(messages.Move(Func.WAIT, 0, 0, 5_010, 5_000, stamp_ms, 1), messages.Ack(2))
    peer.send(messages.Checksum(checksum([5_100, 5_000, 0, 115_200, 0]), 2, stamp_ms, True))
    stage.tick(2)
    assert watch.mismatches == 0


def meddle(stage, line, rng):
    """Something that a game might do to a player, or near it."""
    commands, actor, (x, y) = stage.commands, line.session.joined.actor, line.player.position
    raised = stage.zone.map.height(x, y) + 60
    door = Spawn(kind=Kind.DOOR, radius_cm=80)
    rng.choice(
        [
            lambda: commands.set_speed(actor, rng.randint(30, 250)),
            lambda: commands.apply_gate(actor, rng.choice(list(Gate)), rng.randint(1, 40)),
            lambda: commands.knock_back(actor, rng.randint(-300, 300), 100, rng.randint(0, 9)),
            lambda: commands.teleport(actor, x + rng.randint(-900, 900), y),
            lambda: commands.spawn(stage.world.new_id(), x + 200, y, door),
            lambda: commands.add_platform(rng.randint(1, 9), Platform(at=(x, y + 300, raised))),
        ]
    )()


def fidget(player, rng):
    walker = getattr(player, "walker", player)
    walker.keys = Key(rng.randrange(16) * (rng.random() < 0.7))
    if player is not walker:
        player.steer(*(rng.choice((-1, 0, 1)) for _ in "xy"))
        player.jump() if rng.random() < 0.3 else None
    if rng.random() < 0.1:
        player.act(Func.ATTACK)


def play_honestly(game_map, seed, seconds, rules=None):
    """Both models under jitter and stalls, of which some are far beyond the lag window."""
    (stage, watch, reports), rng = watched(game_map, rules), random.Random(seed)

    def delay_up_to(stall_ms):
        return lambda: rng.randrange(stall_ms if rng.random() < 0.004 else 120)

    lines = [
        Line(stage, f"{model.__name__}{stall_ms}", model(), delay_up_to(stall_ms))
        for model in (Walker, Platformer)
        for stall_ms in (120, 1_500, 7_000)
    ]
    for _ in range(seconds * 5):
        run(stage, lines, 200)
        for line in (line for line in lines if line.session.ready):
            if rng.random() < 0.3:
                fidget(line.player, rng)
            if rng.random() < 0.06:
                meddle(stage, line, rng)
    run(stage, lines, 200)
    return watch, reports


def test_honest_clients_never_mismatch_whatever_the_lag():
    watch, reports = play_honestly(demo_map(), seed=26, seconds=100)
    assert (watch.mismatches, reports) == (0, []) and watch.compared > 100


def test_a_client_that_always_mismatches_is_resynced_ever_more_rarely(flat):
    stage, watch, reports = watched(flat)
    peer = stage.join("ann", (5_000, 5_000), OFFERS)
    for _ in range(80 * 5):
        peer.send(*[messages.Checksum(1, peer.last(messages.Change).number)] * 3)
        peer.send(messages.PredictedState([1, 2, 3, 4, 5]))
        stage.tick(5)
    # At 0, 10, 30 and 70 s. A state that is not the one behind the checksum is not believed.
    assert watch.mismatches == len(peer.all(messages.Change)) - 1 == 4
    assert [one["client"] for one in reports] == [None] * 3 and not peer.closed


def test_reports_are_bounded_for_a_zone_and_none_is_lost_to_a_leaver(flat, monkeypatch):
    monkeypatch.setattr(desyncs, "REPORTS_PER_MINUTE_MAX", 3)
    stage, watch, reports = watched(flat)
    peers = [stage.join(f"p{n}", (5_000, 5_000), OFFERS) for n in range(5)]
    for message in (messages.Checksum(1, 1), messages.Leave()):
        for peer in peers:
            peer.send(message)
        stage.tick(3)
    assert (watch.mismatches, len(reports)) == (5, 3)
    assert not (watch._pauses or watch._awaited or watch._claims)


def test_a_server_that_only_observes_reports_and_moves_nobody(flat):
    stage, watch, _ = watched(flat, Rules(enforce=False))
    peer = stage.join("ann", (5_000, 5_000), OFFERS)
    peer.send(messages.Checksum(1, 1))
    stage.tick(3)
    assert (watch.mismatches, len(peer.all(messages.Change))) == (1, 1)


def test_checksums_must_be_offered_by_a_client_that_can_give_them(flat):
    peer = Stage(flat).join("ann")
    peer.send(messages.Checksum(1, 1))
    assert "not offered" in peer.last(messages.Bye).detail
    with pytest.raises(InputError, match="predicts exactly"):
        Session("ann", Walker(exact=False), Login(checksums=True))


async def test_the_report_reaches_the_log_and_the_recording_of_a_real_server(tmp_path):
    with Served("--record", tmp_path / "a.tsr") as served:
        async with connect(
            "127.0.0.1", served.port, "ann", Walker(), Login(checksums=True)
        ) as client:
            client.player._speed_sub_s = 256
            async with asyncio.timeout(60):
                while "desync" not in served.log:
                    await asyncio.sleep(0.05)
        assert served.stop() == 0
    out = replay("explain", tmp_path / "a.tsr", "--player", "ann")[1]
    assert "speed_sub_s was 115200 on the server, 256 on the client" in out
