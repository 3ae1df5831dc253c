import numpy as np
import pytest
from grids import open_map
from scenes import deck, pillar, scene, thing
from seats import Seat
from wires import Peer, Stage

from truestep.protocol import Record, encode
from truestep.protocol import messages as m
from truestep.server import Plugin
from truestep.server.policy import Scores
from truestep.server.server import anonymous_door
from truestep.sim import Cause, Gate, Verdict, World


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 3, 1)


@pytest.fixture
def stage(field):
    return Stage(field)


def test_a_join_is_answered_in_one_write_with_the_position(stage):
    peer = stage.join("ada", (1000, 2000))
    assert [type(message) for message in peer.messages] == [m.Welcome, m.Joined, m.Change]
    assert peer.writes == 1
    change = peer.last(m.Change)
    assert (change.cause, change.x, change.y) == (Cause.JOIN, 1000, 2000)


def test_an_observer_is_told_of_changes_and_not_of_every_tick(stage):
    runner, observer = stage.join("runner", (1000, 1000)), stage.join("observer", (1500, 1000))
    runner.move(1000, 1900, at=(1000, 1000))
    stage.tick()
    writes = observer.writes
    stage.tick(20)
    seen, actor = observer.seen[runner.actor], stage.world.actor(runner.actor)
    assert observer.writes == writes
    assert seen.name == "runner"
    assert seen.position_at(stage.now_ms) == pytest.approx((actor.x, actor.y), abs=1)


def test_a_refusal_reaches_the_client_with_its_reason_and_figures(stage):
    peer = stage.join("ada", (1000, 1000))
    peer.wait(4000, 1000)
    stage.tick()
    change = peer.last(m.Change)
    assert (change.cause, change.reason) == (Cause.CORRECTION, Verdict.TOO_FAST)
    assert (change.x, change.y, change.measured, change.limit) == (1000, 1000, 3000, 1200)


def test_scenario_11_a_stun_stops_the_walk_where_all_three_agree(stage):
    runner, observer = stage.join("runner", (1000, 1000)), stage.join("observer", (1500, 1000))
    runner.move(1000, 2000, at=(1000, 1000))
    stage.tick(25)
    in_flight = m.Move(1, 0, 0, 1000, 2450, stage.now_ms, 1, 1000, 1450)
    stage.commands.apply_gate(runner.actor, Gate.SLEEP, 50)
    stage.tick()
    runner.send(in_flight)
    stage.tick(49)
    stop, seen, actor = (
        runner.last(m.Change),
        observer.seen[runner.actor],
        stage.world.actor(runner.actor),
    )
    assert stop.cause == Cause.STOP
    assert (stop.x, stop.y) == (seen.x, seen.y) == (actor.x, actor.y) == (1000, 1450)
    assert seen.gates == stop.gates == 1 << Gate.SLEEP
    stage.tick()
    assert runner.last(m.Change).gates == observer.seen[runner.actor].gates == 0
    assert stage.world.actor(runner.actor).track.corrections == 0


@pytest.fixture(scope="module")
def gorge(tmp_path_factory):
    """5 m deep, with a bridge from x = 24,000 to 27,000 whose pier is just short of the seam."""
    heights = np.full((129, 257), 1000)
    heights[:, 121:135] = 0
    bridge = thing(25_500, 2000, pillar(150, 0, 490), floor=deck(3000, 400, 500))
    return scene(tmp_path_factory.mktemp("gorge"), bridge, columns=2, heights=heights)


class Restored(Plugin):
    """A new world made from a snapshot, which is given each later tick's commands."""

    def attached(self, zone):
        self.world = World(zone.map)
        self.world.restore(zone.world.snapshot())

    def after_tick(self, zone, tick):
        self.world.step(tick.commands, tick.now_ms)


@pytest.mark.parametrize("logs_out", [False, True], ids=["taken over", "saved and loaded"])
@pytest.mark.parametrize("exact", [False, True], ids=["classic", "exact"])
def test_scenario_16_a_walker_stays_on_the_deck_through_a_restore_and_a_reconnect(
    gorge, exact, logs_out
):
    stage = Stage(gorge)
    seat, worlds = Seat(stage, place=(23_500, 2000), exact=exact), [stage.world]

    def walk_past(x):
        def past():
            heights = [world.actor(seat.actor).z for world in worlds]
            assert {seat.player.height, *heights} == {500}
            return seat.on_server[0] >= x

        seat.player.click(27_600, 2000)
        seat.run_until(past, 10_000)
        assert seat.session.corrections == 0

    walk_past(25_400)
    stage.zone.add_plugin(restored := Restored())
    worlds.append(restored.world)
    walk_past(25_800)
    if logs_out:
        seat.connection.drop("closed")
        seat.run(200)
        assert stage.world.ids() == []
    seat = Seat(stage, exact=exact)
    assert 25_800 <= seat.on_server[0] < 26_000
    assert gorge.height(*seat.on_server, terrain_only=True) == 0
    walk_past(27_500)
    assert restored.world.hash() == stage.world.hash()


def test_scenario_16_a_walker_who_steps_below_the_deck_stands_on_it(gorge):
    stage, levels = Stage(gorge), []
    seat = Seat(stage, place=(26_000, 1000))
    seat.player.click(26_000, 3000)
    while not seat.player.idle:
        seat.run(40)
        view = stage.world.actor(seat.actor)
        levels.append(view.z)
        assert view.z == (500 if 1800 <= view.y <= 2200 else 0)
    assert (levels[0], max(levels), levels[-1], seat.session.corrections) == (0, 500, 0, 0)


def test_attacks_are_relayed_to_observers(stage):
    fighter, observer = stage.join("fighter", (1000, 1000)), stage.join("observer", (1500, 1000))
    fighter.send(m.Move(3, 14, 0, 1050, 1000, 0, 1))
    stage.tick()
    assert observer.records[-1] == (Record.FIGHT, fighter.actor)
    assert (observer.seen[fighter.actor].fight, observer.seen[fighter.actor].x) == ((3, 14), 1050)


def test_a_ping_is_answered_with_when_it_came_and_when_the_answer_left(stage):
    peer = stage.join("ada")
    stage.now_ms += 15
    peer.send(m.Ping(7))
    stage.tick()
    assert peer.last(m.Pong) == m.Pong(7, 55, 95)


def test_a_ticks_requests_for_figures_share_one_answer(stage):
    peer = stage.join("ada")
    peer.send(*[m.StatsRequest()] * 500)
    stage.tick(2)
    assert [stats.figures["players"] for stats in peer.all(m.Stats)] == [1]


def test_nothing_follows_a_bye(stage):
    peer = stage.join("ada")
    peer.send(m.Ping(1), m.StatsRequest(), m.Leave())
    assert peer.messages[-1] == m.Bye("left")


@pytest.mark.parametrize(
    ("message", "detail"),
    [
        (m.Move(0, 0, 0, 1000, 1000.5, 0), "Move.y: Expected `int`, got `float`"),
        (m.Move(0, 0, 0, 1000, 1000, 2**40), "Move.time_ms: Expected `int` <= 4294967295"),
        (m.Move(0, 0, 300, 1000, 1000, 0), "Move: func, arg and rot are from 0 to 255"),
        (m.Input(1, 0, 0, True, 1, 0, 0, 0), "Input.flags: Expected `int`, got `bool`"),
        (m.Ack(-1), "Ack: a number is out of range"),
        (m.Ping(1.0), "Ping.client_ms: Expected `int`, got `float`"),
    ],
)
def test_a_malformed_message_is_told_its_own_fault(stage, message, detail):
    bad, other = stage.join("bad", (1000, 1000)), stage.join("other", (1000, 1000))
    other.wait(1000, 1010)
    other.send(m.Ack("one"))
    bad.send(m.Ack(1), message, m.Ack(None))
    stage.tick()
    assert bad.last(m.Bye).detail.startswith(detail)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\xff\xff\xff\x7f", "oversized"),
        (b"\x03\x00\x00\x00abc", "malformed"),
        (b"\x00\x00\x00\x00", "malformed"),
        (b"\x04\x00\x00\x00\x93\x01\x01\xa0", "malformed"),
        (encode(m.Move(1, 0, 999, 0, 0, 0)), "malformed"),
        (encode(m.Hello(1)), "out_of_order"),
        (encode(m.Join("other")), "out_of_order"),
        (encode(m.Ping(1)) * 2000, "flood"),
        (encode(m.Move(0, 0, 0, 1000, 1000, 0)) * 9000, "flood"),
    ],
    ids=range(9),
)
def test_a_bad_client_is_dropped_with_a_reason_and_others_play_on(stage, data, reason):
    bad, good = stage.join("bad", (1000, 1000)), stage.join("good", (1200, 1000))
    bad.connection.receive(data)
    good.wait(1300, 1000)
    stage.tick(3)
    assert (bad.closed, bad.last(m.Bye).reason) == (True, reason)
    assert stage.world.ids() == [good.actor]
    assert (stage.world.actor(good.actor).x, good.seen, good.closed) == (1300, {}, False)


def test_a_steady_sender_just_under_the_flood_limit_stays(stage):
    peer = stage.join("busy", (1000, 1000))
    frame = encode(m.Move(0, 0, 0, 1000, 1000, 0, 1))
    for _ in range(1000):
        peer.connection.receive(frame * (320 // len(frame)))
        stage.tick()
    assert not peer.closed


@pytest.mark.parametrize("name", ["", "  ", "x" * 33, "line\nbreak"])
def test_an_unusable_name_is_refused(stage, name):
    assert stage.join(name).last(m.Bye).reason == "refused"


def test_a_version_from_the_future_is_refused_by_number(stage):
    peer = Peer(stage)
    peer.send(m.Hello(99))
    assert "99" in peer.last(m.Bye).detail


def test_choosing_a_spawn_point_needs_the_load_test_right(stage):
    stage.server.identify = anonymous_door
    assert stage.join("ada", (1000, 1000)).last(m.Bye).reason == "forbidden"
    assert not stage.join("ada").closed


def test_a_full_zone_refuses_a_join(field):
    stage = Stage(field, players_max=1)
    stage.join("first")
    assert stage.join("second").last(m.Bye).reason == "full"


def test_silence_times_out_but_the_servers_own_stall_does_not(field):
    stage = Stage(field, timeout_ms=3000, handshake_ms=1000)
    mute, quiet, pinging = Peer(stage), stage.join("quiet"), stage.join("pinging")
    stage.now_ms += 10_000
    stage.tick()
    for _ in range(2):
        pinging.send(m.Ping(0))
        stage.tick(25)
    assert [peer.closed for peer in (mute, quiet, pinging)] == [True, True, False]
    assert quiet.last(m.Bye).reason == "timeout"


def test_scenario_30_reconnecting_leaves_no_twin_and_sheds_nothing(stage):
    old = stage.join("ada", (1000, 1000))
    old.wait(2100, 1000)
    stage.tick()
    stage.commands.apply_gate(old.actor, Gate.SLEEP, 100)
    stage.tick()
    new = stage.join("ada")
    old.connection.drop("closed")
    stage.tick(5)
    assert old.last(m.Bye).reason == "replaced"
    assert stage.world.ids() == [new.actor]
    actor = stage.world.actor(new.actor)
    assert (actor.x, actor.gates, new.closed) == (2100, {Gate.SLEEP: 94}, False)
    assert actor.track.credit_cm < 200


def test_leaving_and_coming_back_keeps_place_speed_gates_and_debt(stage):
    old = stage.join("ada", (1000, 1000))
    old.wait(2100, 1000)
    stage.tick()
    stage.commands.set_speed(old.actor, 50)
    stage.commands.apply_gate(old.actor, Gate.FAINT, 100)
    old.send(m.Leave())
    stage.tick(200)
    assert stage.world.ids() == []
    actor = stage.world.actor(stage.join("ada").actor)
    assert (actor.x, actor.speed_percent, actor.gates) == (2100, 50, {Gate.FAINT: 99})
    assert actor.track.credit_cm < 200


@pytest.mark.parametrize("ticks", [0, 1])
def test_a_gate_in_a_leavers_last_tick_is_kept(stage, ticks):
    old = stage.join("ada", (1000, 1000))
    old.send(m.Leave())
    stage.tick(ticks)
    stage.commands.apply_gate(old.actor, Gate.DEAD)
    stage.tick(3)
    assert stage.world.actor(stage.join("ada").actor).gates == {Gate.DEAD: None}


def test_a_leaver_that_is_gated_on_every_tick_still_leaves(stage):
    old = stage.join("ada", (1000, 1000))
    old.send(m.Leave())
    for _ in range(8):
        stage.commands.apply_gate(old.actor, Gate.LOCK, 2)
        stage.tick()
    assert stage.world.ids() == []


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("ticks", [0, 1, 2])
def test_a_second_login_does_not_escape_a_warp(stage, field, left, ticks):
    jail = stage.server.add_zone("jail", field)
    old = stage.join("ada", (1000, 1000))
    if left:
        old.send(m.Leave())
    stage.server.warp(stage.server.players["ada"], "jail", (100, 200))
    stage.tick(ticks)
    new = stage.join("ada", tick=False)
    stage.tick(5)
    assert old.last(m.Bye) and new.last(m.Joined).zone == "jail"
    assert (stage.world.ids(), jail.world.actor(new.actor).y) == ([], 200)


def test_a_warp_carries_gates_to_another_zone_on_the_same_connection(stage, field):
    other = stage.server.add_zone("other", field)
    peer = stage.join("ada", (1000, 1000))
    stage.commands.apply_gate(peer.actor, Gate.LOCK)
    stage.server.warp(stage.server.players["ada"], "other", (5000, 6000))
    peer.wait(1100, 1000)
    stage.tick(4)
    actor = other.world.actor(peer.actor)
    assert (peer.last(m.Joined).zone, stage.world.ids()) == ("other", [])
    assert (actor.x, actor.y, actor.gates) == (5000, 6000, {Gate.LOCK: None})


def test_a_player_that_the_game_removes_is_told_and_can_return(stage):
    peer = stage.join("ada", (1000, 1000))
    stage.commands.apply_gate(peer.actor, Gate.DEAD)
    stage.tick()
    stage.commands.remove(peer.actor)
    stage.tick()
    assert peer.last(m.Bye).reason == "removed"
    change = stage.join("ada").last(m.Change)
    assert (change.x, change.gates) == (1000, 1 << Gate.DEAD)


def test_a_failing_plugin_is_logged_and_the_tick_goes_on(stage, caplog):
    class Broken(Plugin):
        def before_tick(self, zone):
            raise RuntimeError("planted")

    stage.zone.add_plugin(Broken())
    assert stage.join("ada").actor in stage.world
    assert "planted" in caplog.text


@pytest.mark.parametrize(("pause_ticks", "kicked"), [(1, True), (500, False)])
def test_a_score_kicks_a_persistent_cheater_but_decays(field, pause_ticks, kicked):
    stage = Stage(field, kick_score=2.5, score_half_life_s=10)
    peer = stage.join("ada", (1000, 1000))
    for _ in range(4):
        peer.wait(9000, 1000)
        stage.tick(pause_ticks)
    assert peer.closed == kicked


def jump(stage, peer, times):
    for _ in range(times):
        peer.wait(9000, 1000)
        stage.tick()


def test_leaving_between_violations_does_not_escape_the_kick(field):
    stage = Stage(field, kick_score=5)
    peer = stage.join("ada", (1000, 1000))
    jump(stage, peer, 4)
    peer.send(m.Leave())
    stage.tick(5)
    assert "ada" not in stage.server.players
    peer = stage.join("ada")
    jump(stage, peer, 2)
    assert peer.last(m.Bye).reason == "kicked"
    stage.join("bob")
    assert stage.server.players["bob"].score == 0


def test_a_score_follows_its_player_into_a_zone_with_another_clock(field):
    stage = Stage(field, kick_score=2.5)
    stage.server.add_zone("cave", field).offset_ms = 3_600_000
    peer = stage.join("ada", (1000, 1000))
    jump(stage, peer, 2)
    stage.server.warp(stage.server.players["ada"], "cave", (1000, 1000))
    stage.tick(5)
    assert stage.server.players["ada"].zone.name == "cave"
    jump(stage, peer, 1)
    assert peer.last(m.Bye).reason == "kicked"


@pytest.mark.parametrize(("away_s", "kicked_again"), [(1, True), (20, False)])
def test_a_kicked_player_returns_with_what_is_left_of_its_score(field, away_s, kicked_again):
    stage = Stage(field, kick_score=2.5, score_half_life_s=10)
    jump(stage, stage.join("ada", (1000, 1000)), 3)
    stage.tick(25 * away_s)
    peer = stage.join("ada")
    assert not peer.closed
    assert stage.server.players["ada"].score == pytest.approx(3 * 0.5 ** (away_s / 10), rel=0.01)
    jump(stage, peer, 1)
    assert peer.closed == kicked_again


def test_the_name_with_the_oldest_violation_is_forgotten_first():
    scores = Scores(lambda: 0, 60, scores_max=2)
    for name in "ada", "bob", "ada", "cy":
        scores.add_violation(name)
    assert [scores.of(name) for name in ("ada", "bob", "cy")] == [2, 0, 1]
