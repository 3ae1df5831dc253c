"""A character is one record, whichever way it leaves and returns."""

import msgspec
import pytest
from bodies import hillside
from grids import open_map
from wires import Stage

from truestep.errors import InputError
from truestep.protocol import messages as m
from truestep.server import Plugin
from truestep.server.server import Identity, open_door
from truestep.server.storage.characters import Character
from truestep.sim import GAITS, Gait, Gate, Model, Motion, Rules, Surface, World

CLASSIC, PILOT = ("acks",), ("acks", "platformer")
SLOW = Gait(Motion(100), Motion(50))


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"), 1, 1)


@pytest.fixture
def stage(flat):
    return Stage(flat, player_model="platformer")


def log_out(stage, peer):
    peer.send(m.Leave())
    stage.tick(10)


def log_in_twice(stage, peer):
    pass


EITHER_WAY = pytest.mark.parametrize("leave", [log_out, log_in_twice])


def stored(stage, name="ada"):
    found = []
    stage.server.characters.load(name, found.append)
    return found[0]


def restart(stage, rules=None, **options):
    """As after a crash: a new server, with the old one's snapshot and saved players."""
    world = World(stage.zone.map, rules or stage.world.rules)
    world.restore(stage.world.snapshot())
    after = Stage(world, player_model="platformer")
    after.server.adopt_players(after.zone, stage.zone.saved_parts["players"](), **options)
    return after


class Reasons(Plugin):
    def __init__(self):
        self.heard = []

    def joined(self, player):
        self.heard.append(player.joined_because)

    def left(self, player):
        self.heard.append(player.leave_reason)


@EITHER_WAY
@pytest.mark.parametrize("gait", [SLOW, GAITS["warrior"]])
def test_a_gait_holds_whichever_client_logs_in(stage, leave, gait):
    peer = stage.join("ada", offers=PILOT)
    stage.commands.set_gait(peer.actor, gait)
    for offers in (PILOT, CLASSIC, CLASSIC, PILOT):
        stage.tick()
        leave(stage, peer)
        peer = stage.join("ada", offers=offers)
        view = stage.world.actor(peer.actor)
        assert (view.speed_cm_s, bool(view.body)) == (gait.run.speed_cm_s, offers == PILOT)
        if view.body:  # no grace: it has never known another speed
            assert stage.world.state.bodies.speed_sub_s[peer.actor] == gait.run.speed_sub_s


@EITHER_WAY
def test_without_a_chosen_gait_each_model_has_its_own(stage, leave):
    peer = stage.join("ada", offers=CLASSIC)
    stage.commands.set_gait(peer.actor, SLOW)
    stage.commands.set_gait(peer.actor, GAITS["warrior"])
    for offers, speed_cm_s in ((PILOT, 800), (CLASSIC, 450)):
        leave(stage, peer)
        peer = stage.join("ada", offers=offers)
        assert stage.world.actor(peer.actor).speed_cm_s == speed_cm_s


@EITHER_WAY
@pytest.mark.parametrize(("usual", "chosen"), [("platformer", 0), ("classic", 1)])
def test_the_games_model_holds_through_logins_until_a_warp(flat, leave, usual, chosen):
    stage = Stage(flat, player_model=usual)
    peer = stage.join("ada", offers=PILOT)
    stage.commands.set_model(peer.actor, Model(chosen))
    for offers in (CLASSIC, PILOT):
        stage.tick()
        leave(stage, peer)
        peer = stage.join("ada", offers=offers)
    assert bool(stage.world.actor(peer.actor).body) == chosen
    stage.server.warp(stage.server.players["ada"], "main")
    stage.tick(4)
    assert bool(stage.world.actor(peer.actor).body) != chosen


@EITHER_WAY
def test_time_spent_as_a_platformer_earns_no_classic_credit(stage, leave):
    peer = stage.join("ada", (5_000, 5_000), PILOT)
    stage.tick(100)
    leave(stage, peer)
    peer = stage.join("ada", offers=CLASSIC)
    stage.tick()
    peer.wait(6_100, 5_000)
    stage.tick()
    assert stage.world.actor(peer.actor).track.x < 5_050


def test_holding_inputs_back_and_logging_out_does_not_put_off_a_fall(stage):
    peer = stage.join("ada", (5_000, 5_000), PILOT)
    stage.commands.place(peer.actor, 5_000, 5_000, 3_000)
    for _ in range(3):
        stage.tick(25)
        log_out(stage, peer)
        peer = stage.join("ada", offers=PILOT)
    assert stage.world.actor(peer.actor).z == 0


def test_a_launch_goes_on_even_under_a_gate_that_forbids_one(stage):
    peer = stage.join("ada", (5_000, 5_000), PILOT)
    stage.commands.launch(peer.actor, 600, -300, 1_500)
    stage.commands.apply_gate(peer.actor, Gate.PARALYSIS)
    log_out(stage, peer)
    vx, vy, vz = stage.world.actor(stage.join("ada", offers=PILOT).actor).body.velocity
    assert (vx, vy) == (600, -300) and 1_300 < vz < 1_500


def test_a_slide_goes_on(tmp_path):
    stage = Stage(hillside(tmp_path, 65), player_model="platformer")
    peer = stage.join("ada", (7_000, 5_000), PILOT)
    stage.tick(20)
    log_out(stage, peer)
    body = stage.world.actor(stage.join("ada", offers=PILOT).actor).body
    assert body.surface == Surface.STEEP and body.velocity[0] < -100


def test_a_grant_keeps_what_is_left_of_its_distance_and_time(stage):
    peer = stage.join("ada", (5_000, 5_000))
    stage.commands.grant(peer.actor, 3_000, 1_000)
    stage.tick()
    peer.wait(7_200, 5_000)
    stage.tick(20)
    log_out(stage, peer)
    left = stored(stage).carried
    assert 1_900 < left["grant_cm"] <= 2_050 and 2_000 < left["grant_ms"] < 2_200
    stage.tick(500)
    peer = stage.join("ada")
    stage.tick()
    peer.wait(9_100, 5_000)
    stage.tick()
    track = stage.world.actor(peer.actor).track
    assert (track.x, track.corrections) == (9_100, 0)


def test_all_that_comes_before_the_removal_in_its_tick_is_saved(stage):
    peer = stage.join("ada")
    stage.commands.set_race(peer.actor, 5)
    stage.commands.set_speed(peer.actor, 40)
    stage.commands.teleport(peer.actor, 700, 800)
    stage.commands.remove(peer.actor)
    stage.tick()
    saved = stored(stage)
    assert (saved.race, saved.speed_percent, saved.place) == (5, 40, (700, 800))


def test_reading_a_record_changes_nothing(stage):
    stage.join("ada", offers=PILOT)
    stage.tick(30)
    before = stage.world.hash()
    assert stage.zone.character_of(stage.server.players["ada"]).stance is not None
    assert stage.world.hash() == before


def test_plug_ins_are_told_why_a_player_comes_and_goes(stage):
    stage.zone.add_plugin(reasons := Reasons())
    peer = stage.join("ada")
    stage.server.warp(stage.server.players["ada"], "main")
    stage.tick(4)
    log_out(stage, peer)
    stage.join("ada").connection.drop("kicked")
    stage.tick(3)
    stage.join("ada")
    after = restart(stage)
    stage.server.close()
    after.zone.add_plugin(reasons)
    after.tick()
    wanted = "new warp warp logout login kicked login shutdown recovery"
    assert reasons.heard == wanted.split()


def test_the_games_part_is_read_after_the_last_tick_and_kept_without_a_game(stage):
    class Late(Plugin):
        def after_tick(self, zone, tick):
            part = b"here" if zone.world.ids() else b"gone"
            zone.game_part = lambda player: part

    stage.zone.add_plugin(Late())
    log_out(stage, stage.join("ada"))
    stage.zone.plugins.clear()
    stage.zone.game_part = None
    stage.join("ada")
    after = restart(stage)
    after.tick()
    assert stored(after).game == b"gone"


def test_a_crash_in_mid_warp_finishes_the_warp(stage):
    stage.join("ada")
    stage.server.warp(stage.server.players["ada"], "main", (900, 800))
    after = restart(stage)
    peer = after.join("ada")
    after.tick()
    view = after.world.actor(peer.actor)
    assert (view.x, view.y, after.world.ids()) == (900, 800, [peer.actor])


def test_gates_keep_their_time_at_another_tick_rate_and_an_outdated_player_is_not_saved(stage):
    stage.join("bo")
    stage.commands.apply_gate(stage.join("ada").actor, Gate.SLEEP, 100)
    stage.tick()
    after = restart(stage, Rules(tick_hz=50), tick_hz=25, outdated={"bo"})
    after.tick()
    assert (stored(after).gates_ms, stored(after, "bo")) == ({"sleep": 4_000}, None)
    assert after.world.ids() == []


@pytest.mark.parametrize(
    ("part", "words"),
    [(b"\xc1", "damaged"), (msgspec.msgpack.encode({"version": 9, "residents": 0}), "version 9")],
)
def test_saved_players_that_cannot_be_read_are_refused(stage, part, words):
    with pytest.raises(InputError, match=words):
        stage.server.adopt_players(stage.zone, part)


def test_a_world_of_the_first_rules_loses_nothing_under_the_latest(flat):
    stage = Stage(flat, Rules(version=1), player_model="platformer")
    actor = stage.join("ada", (5_000, 5_000), PILOT).actor
    stage.commands.set_gait(actor, SLOW)
    stage.commands.place(actor, 5_000, 5_000, 3_000)
    stage.commands.apply_gate(actor, Gate.FAINT, 50)
    stage.tick()
    after = restart(stage, Rules())
    assert not list(after.world.differences(stage.world))
    after.tick()
    view = after.world.actor(after.join("ada", offers=PILOT).actor)
    assert (view.gait, view.gates) == (SLOW, {Gate.FAINT: 49}) and 2_980 < view.z < 3_000


def test_a_character_with_only_the_first_releases_fields_comes_back_whole(stage):
    row = """{"name": "ada", "zone": "main", "place": [1200, 3400], "heading_degrees": 90,
        "race": 3, "run_cm_s": 500, "walk_cm_s": 150, "walking": true, "speed_percent": 120,
        "gates_ms": {"sleep": 2000}, "debt_cm": 70, "last_number": 41,
        "stance": {"z_cm": 900, "vz_cm_s": -30, "platform": null, "beat": 0}}"""
    stage.server.characters.save(msgspec.json.decode(row, type=Character))
    peer = stage.join("ada", offers=PILOT)
    view = stage.world.actor(peer.actor)
    assert (view.x, view.y, view.z, view.heading_degrees, view.race) == (1200, 3400, 900, 90, 3)
    assert (view.speed_cm_s, view.gates, view.body.velocity[2]) == (180, {Gate.SLEEP: 50}, -30)
    assert peer.all(m.Change)[0].number == 42


def test_a_guest_is_one_by_its_sign_in_and_its_name_cannot_be_taken_over(stage):
    name = "guest-0123456789ab"
    log_out(stage, stage.join(name))
    stage.server.identify = lambda token, address: Identity.of_guest("visitor")
    guest = stage.join("")
    stage.server.identify = open_door
    assert stage.join("visitor").last(m.Bye).reason == "refused" and not guest.closed
    assert guest.last(m.Welcome).rights == []
    after = restart(stage)
    after.tick()
    assert (stored(stage, name).guest, stored(after, "visitor").guest) == (False, True)


def test_a_player_who_signs_in_inherits_nothing_from_a_guest_of_its_name(stage):
    stage.server.characters.save(Character(name="ada", race=4, game=b"gold", guest=True))
    log_out(stage, stage.join("ada"))
    assert (stored(stage).race, stored(stage).game, stored(stage).guest) == (0, b"", False)


def test_a_player_that_is_removed_as_it_arrives_is_saved_as_it_came(stage):
    stage.server.characters.save(came := Character(name="ada", zone="main", race=4))
    peer = stage.join("ada", tick=False)
    stage.commands.remove(stage.server.players["ada"].actor)
    stage.tick()
    assert peer.closed and stored(stage).race == came.race and not stage.server.players


@pytest.mark.parametrize("offers", [(), PILOT])
def test_what_was_in_flight_during_a_warp_is_not_judged_in_the_next_zone(stage, offers):
    peer = stage.join("ada", (1_000, 1_000), offers)
    old = peer.last(m.Change)
    stage.server.warp(stage.server.players["ada"], "main", (9_000, 9_000))
    stage.tick(4)
    if old.body:
        peer.send(m.Input(stage.now_ms // 40 + 2, 1_000, 0, 0, old.number, *old.body[1:4]))
    else:
        peer.send(m.Move(0, 0, 0, 1_020, 1_000, stage.now_ms))
    stage.tick()
    view = stage.world.actor(peer.actor)
    assert (view.x, view.y, view.track.corrections) == (9_000, 9_000, 0)


def test_after_a_tick_every_player_that_a_plugin_finds_has_an_actor(stage):
    found = []

    class Watcher(Plugin):
        def after_tick(self, zone, tick):
            found.append([actor in zone.world for actor in zone.players])

    peer = stage.join("ada")
    stage.zone.add_plugin(Watcher())
    log_out(stage, peer)
    assert found[0] == [True] and found[-1] == [] and [False] not in found
