import collections
import math
import random
import struct

import pytest
from classic_client import MOVE, STUN, WAIT, kinds
from classic_stage import ClassicStage
from grids import map_from_rows, open_map

from truestep.protocol import messages
from truestep.server import Plugin
from truestep.sim import GAITS, Gate, Kind, Spawn

WALL_X = 6_000


@pytest.fixture(scope="module")
def walled(tmp_path_factory):
    """Open ground, but for a wall 100 cm thick and 100 m long."""
    return map_from_rows(tmp_path_factory.mktemp("walled"), [" " * 60 + "#"] * 100)


@pytest.fixture
def stage(walled):
    return ClassicStage(walled)


@pytest.fixture
def pair(stage):
    ann, bob = stage.enter("ann", (5_000, 5_000)), stage.enter("bob", (5_200, 5_000))
    ann.drain()
    return ann, bob


def spawn(stage, x, y, **fields):
    actor = stage.world.new_id()
    stage.commands.spawn(actor, x, y, Spawn(**fields))
    return actor


def after_ticks(stage, client, ticks=1):
    stage.tick(ticks)
    return client.drain()


@pytest.mark.parametrize("offset_ms", [0, 1_030, 2**31, 2**32 - 1_000])
def test_any_clock_will_do_and_none_carries_the_position_ahead(stage, offset_ms):
    stage.tick(50)
    client = stage.enter("ann", (1_000, 1_000), clock_offset_ms=offset_ms)
    stage.run(client, 0, 4, stop=False)
    assert math.dist(stage.place(client), (client.x, client.y)) < 60
    assert stage.track(client).corrections == 0


def test_classic_and_native_players_see_each_other_come_move_and_go(stage):
    ann, nat = stage.enter("ann", (5_000, 5_000)), stage.join("nat", (5_000, 5_500))
    add, info = ann.drain()
    assert (add.id, add.type, add.x, add.y, add.speed) == (nat.actor, 6, 5_000, 5_500, 100)
    assert info.name.rstrip(b"\0") == b"nat" and nat.seen[ann.id].name == "ann"
    nat.move(5_450, 5_500, rot=18)
    (move,) = after_ticks(stage, ann)
    assert (move.func, move.rot, move.x, move.y) == (MOVE, 18, 5_450, 5_500)
    assert 900 < move.duration <= 1_000
    stage.run(ann, 180, 1)
    assert (nat.seen[ann.id].x, nat.seen[ann.id].y) == (5_000, 4_550)
    nat.send(messages.Leave())
    assert kinds(after_ticks(stage, ann, 3))[-1] == "delete"


def test_a_runner_costs_its_viewers_a_packet_for_each_of_its_own(stage, pair):
    ann, bob = pair
    stage.run(bob, 0, 4)
    moves = ann.drain()
    assert set(kinds(moves)) == {"move"} and 12 <= len(moves) <= 15
    assert (moves[-1].func, moves[-1].x, moves[-1].y) == (WAIT, bob.x, bob.y)


def test_an_attack_is_relayed_with_its_motion(stage, pair):
    ann, bob = pair
    bob.move(3, bob.x, bob.y, rot=54, arg=14)
    (move,) = after_ticks(stage, ann)
    assert (move.func, move.arg, move.rot, move.id) == (3, 14, 54, bob.id)


def test_a_monster_needs_no_info_and_its_walk_is_one_wait_with_a_duration(stage):
    ann = stage.enter("ann", (5_000, 5_000))
    wolf, smith = spawn(stage, 4_000, 5_000, race=102), spawn(stage, 4_000, 4_000, kind=Kind.NPC)
    added = after_ticks(stage, ann)
    assert (kinds(added, wolf), kinds(added, smith)) == (["add"], ["add", "info"])
    stage.commands.go(wolf, 4_000, 5_900)
    (move,) = after_ticks(stage, ann, 75)
    assert (move.func, move.x, move.y) == (WAIT, 4_000, 5_900) and 1_900 < move.duration <= 2_000


@pytest.mark.parametrize("gate", [Gate.SLEEP, Gate.PARALYSIS, Gate.FAINT, Gate.STUNNED])
def test_crowd_control_is_the_stun_flag_and_never_the_stun_packet(stage, pair, gate):
    ann, bob = pair
    stage.commands.apply_gate(ann.id, gate, 50)
    stage.tick(60)
    for client in (ann, bob):
        told = [(p.kind, p.id, p.flags) for p in client.drain()]
        assert told == [("update", ann.id, STUN), ("update", ann.id, 0)]


def test_a_stun_in_mid_run_gives_everyone_the_stop_and_blames_nobody(stage, pair):
    ann, bob = pair
    stage.run(ann, 0, 1.2, stop=False)
    bob.drain()
    stage.commands.apply_gate(ann.id, Gate.SLEEP, 50)
    ann.move(MOVE, ann.x, ann.y + 300)
    stage.tick()
    stop = stage.place(ann)
    for client in (ann, bob):
        update, sync = client.drain()
        assert (update.flags, sync.kind, (sync.x, sync.y)) == (STUN, "sync", stop)
    stage.tick(50)
    ann.x, ann.y = stop
    stage.run(ann, 0, 2)
    assert stage.place(ann) == (ann.x, ann.y) and stage.track(ann).corrections == 0


def test_speed_and_walking_go_out_so_that_the_client_stays_legal(stage, pair):
    ann, bob = pair
    stage.commands.set_speed(ann.id, 150)
    stage.tick()
    assert [(p.kind, p.speed) for p in ann.drain() + bob.drain()] == [("update", 150)] * 2
    stage.commands.set_walking(ann.id, True)
    stage.tick()
    assert [(p.kind, p.walking) for p in ann.drain() + bob.drain()] == [("walk", 1)] * 2
    stage.commands.set_gait(ann.id, GAITS["assassin"])
    assert after_ticks(stage, ann)[0].speed == 100  # 147.65 cm/s at 150%, in a warrior's walk
    stage.commands.set_walking(ann.id, False)
    stage.commands.set_gait(ann.id, GAITS["rider"])
    assert after_ticks(stage, ann)[-1].speed == 255


def test_death_is_the_dead_packet_and_revival_a_fresh_add(stage, pair):
    ann, bob = pair
    stage.commands.apply_gate(ann.id, Gate.DEAD)
    stage.tick()
    assert kinds(ann.drain()) == kinds(bob.drain()) == ["dead"]
    assert stage.enter("cy", (5_100, 5_100)).others[ann.id].state == 1
    stage.commands.clear_gate(ann.id, Gate.DEAD)
    stage.tick()
    assert kinds(ann.drain(), ann.id) == kinds(bob.drain(), ann.id) == ["delete", "add", "info"]


def test_a_far_correction_adds_the_player_afresh_and_then_everyone_in_view(stage, pair):
    ann, bob = pair
    ann.move(WAIT, 5_000, 9_000)
    told = after_ticks(stage, ann)
    assert [(p.kind, p.id) for p in told] == [
        *[(kind, ann.id) for kind in ("delete", "add", "info")],
        *[(kind, bob.id) for kind in ("add", "info")],
    ]
    assert (told[1].x, told[1].y) == (5_000, 5_000) and stage.track(ann).violations == 1
    stage.run(ann, 0, 2)
    assert stage.place(ann) == (5_000, 5_900) and stage.track(ann).corrections == 1


def test_a_near_correction_is_a_slide_unless_a_slide_has_just_failed(stage, pair):
    ann, _ = pair
    stage.commands.apply_gate(ann.id, Gate.SLEEP)
    after_ticks(stage, ann, 100)
    ann.move(WAIT, 5_000, 5_000)  # until it is heard from, it may not have read the stop
    after_ticks(stage, ann, 30)
    ann.move(WAIT, 5_000, 5_120)
    (sync,) = after_ticks(stage, ann, 80)
    assert (sync.kind, sync.id, sync.x, sync.y) == ("sync", ann.id, 5_000, 5_000)
    ann.move(WAIT, 5_000, 5_120)
    assert kinds(after_ticks(stage, ann), ann.id) == ["delete", "add", "info"]


def test_a_near_correction_across_a_wall_is_not_left_to_a_slide(stage):
    ann = stage.enter("ann", (WALL_X - 10, 5_000))
    ann.move(WAIT, WALL_X + 110, 5_000)
    assert kinds(after_ticks(stage, ann)) == ["delete", "add", "info"]
    assert stage.zone.counts["blocked"] == 1


def test_a_speed_hack_is_caught_and_a_runner_at_full_speed_is_not(stage):
    ann, bob = stage.enter("ann", (1_000, 1_000)), stage.enter("bob", (2_000, 1_000))
    stage.run(ann, 0, 10, speed_cm_s=900)
    stage.run(bob, 0, 10)
    assert stage.track(ann).violations > 0 and stage.track(bob).corrections == 0


def test_a_teleport_is_a_fresh_add_for_the_player_and_its_viewers(stage, pair):
    ann, bob = pair
    stage.commands.teleport(ann.id, 5_000, 8_000)
    stage.tick()
    for client in (ann, bob):
        told = [p for p in client.drain() if p.id == ann.id]
        assert kinds(told) == ["delete", "add", "info"] and told[1].y == 8_000


def test_a_hold_that_outlasts_the_slide_is_shown_as_a_stun(stage, pair):
    ann, _ = pair
    stage.commands.knock_back(ann.id, 0, 200, 25)
    assert kinds(after_ticks(stage, ann, 30)) == ["update", "sync", "update"]
    stage.commands.knock_back(ann.id, 0, 200, 100)
    assert kinds(after_ticks(stage, ann, 95)) == ["update", "sync"]
    assert [p.flags for p in after_ticks(stage, ann, 10)] == [0]


def test_another_zone_is_a_warp_and_the_same_key_leads_there(stage, tmp_path):
    other = stage.server.add_zone("other", open_map(tmp_path))
    ann = stage.enter("ann", (5_000, 5_000))
    stage.commands.set_speed(ann.id, 70)
    stage.server.warp(stage.server.players["ann"], "other", (900, 800))
    warp = ann.until("warp")
    assert (warp.x, warp.y, warp.address, warp.port) == (900, 800, b"\x7f\0\0\1", 13_000)
    ann.move(WAIT, 5_000, 5_000)
    ann.line.hang_up()
    stage.tick(5)
    again = stage.dial().play(b"ann", ann.key)
    assert (again.x, again.y, again.got[2].speed) == (900, 800, 70)
    assert list(other.players) == [again.id] and not stage.zone.players
    assert not other.counts["too_fast"]


def test_a_reported_push_is_swept_and_told_to_victim_and_attacker(stage):
    ann, bob = stage.enter("ann", (5_700, 5_000)), stage.enter("bob", (5_900, 5_000))
    ann.drain()
    ann.report_push((bob.id, 6_250, 5_000))
    stage.tick()
    x, y = stage.place(bob)
    assert 5_950 < x < WALL_X and y == 5_000
    for client in (ann, bob):
        assert [(p.id, p.x) for p in client.drain() if p.kind == "sync"] == [(bob.id, x)]
    stage.tick(30)
    bob.x = x
    stage.run(bob, 0, 2)
    assert stage.track(bob).corrections == 0


def test_reports_that_break_the_rules_push_nobody(stage, pair):
    ann, bob = pair
    far, near = stage.enter("far", (5_200, 5_400)), stage.enter("near", (5_200, 4_900))
    smith = spawn(stage, 5_000, 5_100, kind=Kind.NPC)
    stage.tick()
    far.report_push((bob.id, 5_200, 4_800))
    ann.report_push((ann.id, 5_000, 4_800), (smith, 5_000, 5_300), (999, 0, 0), (2**32 - 1, 0, 0))
    ann.report_push((bob.id, 5_200, 9_000))
    ann.report_push(*[(0, 0, 0)] * 16, (bob.id, 5_200, 5_200))
    stage.commands.apply_gate(near.id, Gate.SLEEP, 2)
    stage.tick()
    near.report_push((bob.id, 5_200, 5_200))
    stage.tick(3)
    assert (stage.place(ann), stage.place(bob)) == ((5_000, 5_000), (5_200, 5_000))
    assert stage.world.actor(smith).y == 5_100
    ann.report_push((bob.id, 5_200, 5_050))
    stage.tick(3)
    near.report_push((bob.id, 5_200, 5_200))
    stage.tick()
    assert stage.place(bob) == (5_200, 5_050)


def test_two_players_gain_no_speed_by_pushing_each_other(stage, pair):
    for _ in range(100):
        for attacker, victim in (pair, pair[::-1]):
            x, y = stage.place(victim)
            attacker.report_push((victim.id, x, y + 2_000))
        stage.tick(2)
    for client in pair:
        assert 0 < stage.place(client)[1] - 5_000 <= 400 + 400 * 8


def test_the_second_for_which_a_push_holds_its_victim_earns_no_credit(stage, pair):
    ann, bob = pair
    for y in (5_500, 5_000):
        bob.move(WAIT, 5_200, y, 0)
        stage.tick()
    before_cm = stage.track(bob).credit_cm
    assert before_cm < 1_000
    ann.report_push((bob.id, 5_200, 5_400))
    stage.tick(26)
    assert stage.place(bob)[1] > 5_300 and stage.track(bob).credit_cm < before_cm + 60


def test_pushes_can_be_kept_to_monsters(walled):
    stage = ClassicStage(walled, {"pushes": "monsters"})
    ann, bob = stage.enter("ann", (5_000, 5_000)), stage.enter("bob", (5_200, 5_000))
    wolf = spawn(stage, 5_000, 5_200)
    stage.tick()
    ann.report_push((bob.id, 5_400, 5_000), (wolf, 5_000, 5_400))
    stage.tick()
    assert (stage.place(bob), stage.world.actor(wolf).y) == ((5_200, 5_000), 5_400)


def test_talk_reaches_those_in_view_on_both_wires_and_a_command_only_the_game(stage, pair):
    heard = []

    class Ears(Plugin):
        def message(self, player, name, value):
            heard.append((player.name, name, value))

    stage.zone.add_plugin(Ears())
    ann, bob = pair
    far, nat = stage.enter("far", (20_000, 20_000)), stage.join("nat", (5_000, 5_100))
    ann.say("grüß\x07 dich".encode("cp1252"))
    ann.say(b"/dance now")
    ann.say(b"to my guild", kind=4)
    nat.send(messages.GameMessage("talk", "hello 世"))
    stage.tick(3)
    for client in (ann, bob):
        lines = [(p.id, p.text) for p in client.drain() if p.kind == "chat"]
        assert lines == [(ann.id, b"ann : gr\xfc\xdf dich"), (nat.actor, b"nat : hello ?")]
    assert far.drain() == []
    assert nat.all(messages.GameMessage)[0].value["text"] == "grüß dich"
    assert heard[:2] == [("ann", "talk", "grüß dich"), ("ann", "command", "dance now")]
    for _ in range(20):
        bob.say(b"spam")
    assert kinds(after_ticks(stage, ann, 25)) == ["chat"] * 4


def test_a_crowd_comes_nearest_first_within_the_budget_and_ends_up_right(stage):
    crowd = [spawn(stage, 9_000 + 16 * n, 12_000, kind=Kind.PLAYER) for n in range(300, 0, -1)]
    ann = stage.enter("ann", (9_000, 12_000))
    entering = len(ann.got)  # these were read in one go
    for tick in range(400):
        for actor in crowd[tick % 8 :: 8] if 100 <= tick < 250 else ():
            view = stage.world.actor(actor)
            stage.commands.go(actor, view.x, view.y + (300 if tick // 40 % 2 else -300))
        after_ticks(stage, ann)
    times = [p.at_ms for p in ann.got[entering:]]
    assert 165 <= max(sum(t <= u < t + 1_000 for u in times) for t in set(times)) <= 180
    firsts = list(dict.fromkeys(p.id for p in ann.got if p.kind == "add"))[1:]
    assert set(firsts[:100]) < set(crowd[-110:]) and set(ann.others) == set(crowd)
    moves = collections.Counter(p.id for p in ann.got if p.kind == "move")
    assert moves[crowd[-1]] > 4 * moves[crowd[0]]
    shown = {p.id: (p.x, p.y) for p in ann.got if p.kind in ("add", "move")}
    assert all(shown[a] == (stage.world.actor(a).x, stage.world.actor(a).y) for a in crowd)


def test_a_client_gets_at_most_one_write_a_tick(stage, pair):
    ann, bob = pair
    ann.line.log.clear()
    stage.commands.set_speed(ann.id, 120)
    bob.say(b"hi")
    bob.move(MOVE, 5_200, 5_300)
    ann.send(struct.pack("<BIIi", 252, ann.token, 1, 0))
    assert kinds(after_ticks(stage, ann)) == ["time_accepted", "update", "chat", "move"]
    assert sum(not from_client for _, from_client, _ in ann.line.log) == 1


def test_a_teleport_in_mid_run_is_not_shown_as_running_there(stage):
    ann, wolf = stage.enter("ann", (3_000, 3_000)), spawn(stage, 2_000, 2_000)
    stage.commands.go(wolf, 2_000, 3_000)
    after_ticks(stage, ann, 3)
    stage.commands.teleport(wolf, 4_000, 2_000)
    stage.commands.go(wolf, 4_000, 3_000)
    assert kinds(after_ticks(stage, ann)) == ["delete", "add", "move"]


def test_an_actor_that_one_viewer_loses_or_gains_stays_as_it_is_for_another(stage, pair):
    ann, bob = pair
    stage.enter("cy", (5_000, 5_300)).line.hang_up()
    stage.commands.teleport(ann.id, 20_000, 20_000)
    wolf = spawn(stage, 5_000, 5_500)
    after_ticks(stage, bob, 5)
    stage.commands.teleport(ann.id, 5_000, 5_000)
    stage.tick(3)
    assert kinds(bob.drain(), wolf) == [] and kinds(ann.drain(), wolf) == ["add"]
    assert (set(ann.others), set(bob.others)) == ({bob.id, wolf}, {ann.id, wolf})


@pytest.mark.parametrize("seed", range(3))
def test_well_framed_nonsense_breaks_nothing_for_anybody_else(stage, pair, seed, caplog):
    (ann, bob), draw = pair, random.Random(seed)

    def coordinate():
        return draw.choice([-(2**31), 2**31 - 1, -1, 5_000 + draw.randrange(-300, 1_200)])

    for _ in range(300):
        func = draw.choice([WAIT, MOVE, draw.randrange(256)])
        ann.move(func, coordinate(), coordinate(), *draw.randbytes(2), draw.getrandbits(32))
        ann.report_push((draw.choice([ann.id, bob.id, 0]), coordinate(), coordinate()))
        ann.say(draw.randbytes(draw.randrange(30)), draw.randrange(3))
        ann.send(draw.choice([b"\x0a", b"\6\0", b"\xce", b"\x6d" + draw.randbytes(51)]))
        after_ticks(stage, ann, 2)
        bob.drain()
    assert not (ann.line.closed or bob.line.closed) and stage.track(bob).corrections == 0
    assert stage.place(ann)[0] < WALL_X or stage.place(ann)[1] >= 10_000
    assert not [record for record in caplog.records if record.exc_info]


def test_a_new_race_is_shown_to_the_player_and_to_viewers_on_both_wires(stage, pair):
    ann, bob = pair
    nat = stage.join("nat", (5_000, 5_500))
    stage.commands.set_race(ann.id, 5)
    stage.tick(2)
    for client in (ann, bob):
        assert [p.race for p in client.drain() if p.id == ann.id and p.kind == "add"] == [5]
    assert nat.seen[ann.id].race == 5


@pytest.mark.parametrize("kind", [Kind.STONE, Kind.DOOR])
@pytest.mark.parametrize("fate", ["left behind", "removed at once", "removed later", "replaced"])
def test_stones_and_doors_are_deleted_although_the_player_was_added_again(stage, kind, fate):
    ann = stage.enter("ann", (5_000, 5_000))
    solid = spawn(stage, 5_000, 5_600, kind=kind, radius_cm=100)
    after_ticks(stage, ann)
    if fate == "replaced":
        stage.commands.remove(solid)
        stage.commands.spawn(solid, 5_000, 5_900, Spawn(race=101))
    elif fate == "removed at once":
        stage.commands.remove(solid)
    stage.commands.teleport(ann.id, 4_000, 20_000 if fate == "left behind" else 5_000)
    after_ticks(stage, ann, 3)
    if fate == "removed later":
        assert solid in ann.others
        stage.commands.remove(solid)
        after_ticks(stage, ann, 3)
    assert [add.race for add in ann.others.values()] == [101] * (fate == "replaced")


def test_stones_are_deleted_through_teleports_that_outrun_the_budget(walled):
    stage = ClassicStage(walled, {"packets_per_s": 40})
    ann = stage.enter("ann", (3_000, 3_000))
    for n in range(20):
        spawn(stage, 1_000 + 200 * n, 4_000, kind=Kind.STONE, radius_cm=50)
    after_ticks(stage, ann, 50)
    assert len(ann.others) == 20
    for y in (20_000, 3_000, 20_000, 21_000):
        stage.commands.teleport(ann.id, 3_000, y)
        after_ticks(stage, ann, 4)
    after_ticks(stage, ann, 50)
    assert not ann.others
