"""Fair hits: the server's idea of an attacker's picture, beside the picture itself."""

import collections
import math
import random
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
from classic_stage import ClassicStage
from grids import open_map, write_map

from truestep.client import Login, Platformer, Session, Sighting, Walker
from truestep.errors import InputError
from truestep.game import Attacked, Game, Gate, Hit, Kind, Message, Model, host_game
from truestep.maps import load_map
from truestep.protocol import Record, messages
from truestep.server import history
from truestep.sim import Func, World

HOME = (5_000, 5_000)


class Lagged:
    """The client library on a line that takes half of a ping each way."""

    def __init__(self, arena, name, ping_ms, place=HOME, player=None, acks=True):
        self.arena, self.name, self.up_ms, self.down_ms = arena, name, ping_ms // 2, ping_ms // 2
        login = Login(place=place, ground=arena.zone.map, acks=acks)
        self.session = Session(name, player or Walker(), login)
        self.player, self.events = self.session.player, []
        self.up, self.down = collections.deque(), collections.deque()
        self.connection = arena.server.connect(self, "127.0.0.1")
        arena.clients.append(self)

    def write(self, data):
        self.down.append((self.arena.now_ms + self.down_ms, data))

    def close(self):
        self.arena.clients.remove(self)

    def frame(self, now_ms):
        while self.down and self.down[0][0] <= now_ms:
            self.events += self.session.receive(self.down.popleft()[1], now_ms)
        self.session.update(now_ms)
        if data := self.session.take_output():
            self.up.append((now_ms + self.up_ms, data))
        while self.up and self.up[0][0] <= now_ms:
            self.connection.receive(self.up.popleft()[1])

    @property
    def actor(self):
        player = self.arena.server.players[self.name]
        return self.arena.games[player.zone.name].actor(player.actor)

    def draws(self, target):
        return self.session.others[target.id].position_at(
            self.session.clock.now_ms(self.arena.now_ms)
        )

    def attack(self):
        self.player.act(Func.ATTACK)

    def cast(self):
        self.session.send(messages.GameMessage("skill"))


class Arena(ClassicStage):
    def __init__(self, game_map, **settings):
        super().__init__(game_map, **settings)
        self.clients, self.answers, self.question = [], [], lambda event: None
        self.game = host_game(self.server, self.zone, self.setup)
        self.games = {"main": self.game}

    def setup(self, game):
        for kind in (Attacked, Hit, Message):
            game.on(kind)(lambda event: self.answers.append(self.question(event)))

    def run(self, duration_ms):
        for _ in range(duration_ms // 5):
            self.now_ms += 5
            for client in list(self.clients):
                client.frame(self.now_ms)
            if self.now_ms % 40 == 0:
                self.server.tick()

    enter_classic = ClassicStage.enter

    def enter(self, *args, **options):
        client = Lagged(self, *args, **options)
        self.run(4 * client.up_ms + 4 * client.down_ms + 200)
        return client

    def monster(self, dx, dy, **options):
        return self.game.spawn(HOME[0] + dx, HOME[1] + dy, kind=Kind.MONSTER, **options)

    def ask(self, act, question):
        """What a handler makes of an action."""
        self.answers, self.question = [], question
        act()
        for _ in range(1_000):
            if self.answers:
                return self.answers[0]
            self.run(5)
        raise AssertionError("no handler answered")

    def misses_cm(self, client, act, target):
        """From the client's picture, rewound and not."""
        drawn = client.draws(target)
        places = self.ask(act, lambda e: (target.position_seen_by(e.actor), target.position))
        return [math.dist(drawn, place) for place in places]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 1, 1)


@pytest.fixture
def arena(field):
    made = Arena(field)
    yield made
    assert made.game.errors == 0


@pytest.mark.parametrize("acks", [True, False])
@pytest.mark.parametrize("action", ["attack", "cast"])
def test_a_target_that_has_just_turned_is_where_its_attacker_drew_it(arena, acks, action):
    ann, wolf = arena.enter("ann", 200, acks=acks), arena.monster(0, 500)
    wolf.move_to(9_000, 5_500)
    arena.run(1_000)
    wolf.move_to(1_000, 5_500)
    arena.run(50)
    rewound_cm, present_cm = arena.misses_cm(ann, getattr(ann, action), wolf)
    assert rewound_cm < 10 and present_cm > 60
    assert ann.actor.ping_ms == pytest.approx(200, abs=15)


def rewound_ms(arena, client, act):
    """How old a picture it is granted, read off a target that jumps 10 cm on each tick."""
    clock = arena.monster(0, 0)
    for step in range(40):
        clock.teleport(HOME[0] + 10 * step, HOME[1])
        arena.run(40)
    arena.answers, arena.question = [], lambda e: clock.x - clock.position_seen_by(e.actor)[0]
    act()
    while not arena.answers:
        clock.teleport(clock.x + 10, HOME[1])
        arena.run(40)
    return arena.answers[0] * 4


def back_date(client, by_ms):
    send = client.session.send

    def lie(message):
        if isinstance(message, messages.Move):
            message = msgspec.structs.replace(message, time_ms=(message.time_ms - by_ms) % 2**32)
        send(message)

    client.session.send = lie


def attack_often(arena, client):
    for _ in range(16):
        client.attack()
        arena.run(40)


def test_one_back_dated_stamp_gains_100_ms_and_a_late_packet_is_allowed_as_much(arena):
    ann = arena.enter("ann", 100)
    attack_often(arena, ann)
    assert 100 <= rewound_ms(arena, ann, ann.attack) <= 160
    ann.up_ms += 80
    assert 180 <= rewound_ms(arena, ann, ann.attack) <= 240
    ann.up_ms -= 80
    back_date(ann, 900)
    assert 200 <= rewound_ms(arena, ann, ann.attack) <= 280


def test_stamps_cannot_raise_a_ping_that_was_just_measured(arena):
    ann = arena.enter("ann", 100)
    back_date(ann, 300)
    attack_often(arena, ann)
    assert ann.actor.ping_ms <= 110 and rewound_ms(arena, ann, ann.attack) <= 160


@pytest.mark.parametrize("acks", [True, False])
@pytest.mark.parametrize("limit_ms", [400, 200])
def test_holding_back_every_answer_gains_no_more_than_the_limit(arena, acks, limit_ms):
    arena.game.rewind_ms_max = limit_ms
    liar = Lagged(arena, "liar", 1_800, acks=acks)
    arena.run(4_000)
    liar.up_ms = liar.down_ms = 0
    back_date(liar, 900)
    attack_often(arena, liar)
    assert liar.actor.ping_ms > 1_000
    for act in (liar.attack, liar.cast):
        assert rewound_ms(arena, liar, act) == limit_ms
        assert arena.ask(act, lambda event: arena.game.time_ms - event.time_ms) <= limit_ms


def test_a_slow_start_is_forgotten_once_a_client_reports_its_round_trip_or_moves(arena):
    ann, bob = Lagged(arena, "ann", 900), Lagged(arena, "bob", 900)
    arena.run(1_400)
    for each in (ann, bob):
        each.up_ms = each.down_ms = 50
    arena.run(400)
    assert ann.actor.ping_ms > 800
    for _ in range(2):
        ann.session.send(messages.Ping(arena.now_ms, 100))
    arena.run(100)
    assert ann.actor.ping_ms == 100
    arena.run(6_000)
    attack_often(arena, bob)
    assert bob.actor.ping_ms == pytest.approx(100, abs=15)


def test_the_ping_follows_a_line_that_slows_down(arena):
    ann = arena.enter("ann", 60)
    ann.up_ms = ann.down_ms = 120
    arena.run(45_000)
    attack_often(arena, ann)
    assert ann.actor.ping_ms == pytest.approx(240, abs=20)


@pytest.mark.parametrize("offset_ms", [-5_000, 5_000, 2**31])
def test_a_clock_with_a_steady_offset_does_no_harm(arena, offset_ms):
    ann = arena.enter("ann", 200)
    back_date(ann, offset_ms)
    attack_often(arena, ann)
    assert 200 <= rewound_ms(arena, ann, ann.attack) <= 240


@pytest.mark.parametrize("limit", [-1, 1_001, 0.5, None])
def test_a_bad_limit_is_refused(arena, limit):
    with pytest.raises(InputError, match=r"rewind_ms_max is .* 0 to 1000"):
        arena.game.rewind_ms_max = limit


@pytest.mark.parametrize("action", ["attack", "cast"])
def test_an_action_has_the_time_and_the_place_of_its_key(arena, action):
    ann = arena.enter("ann", 200)
    ann.player.click(9_000, 5_000)
    arena.run(1_000)
    pressed_ms, place = arena.now_ms, ann.player.position
    time_ms, origin = arena.ask(
        getattr(ann, action), lambda e: (e.time_ms, arena.game.aim(e.actor).origin)
    )
    assert abs(time_ms - pressed_ms) <= 15 and math.dist(origin, place) <= 20


def test_an_attack_is_aimed_as_its_packet_says_although_another_follows_at_once(arena):
    ann, wolf = arena.enter("ann", 200), arena.monster(200, 0)
    arena.run(400)

    def strike_and_flee():
        ann.session.send(messages.Move(Func.ATTACK, 0, 18, *HOME, arena.now_ms, 1))
        ann.session.send(messages.Move(Func.MOVE, 0, 54, 4_000, 5_000, arena.now_ms, 1, *HOME))

    assert arena.ask(strike_and_flee, lambda e: arena.game.aim(e.actor).cone(200, 30)) == [wolf]


def test_platformers_aim_and_are_aimed_at(arena):
    ann, bob = (arena.enter(name, 200, player=Platformer()) for name in ("ann", "bob"))
    for each in (ann, bob):
        each.actor.set_model(Model.PLATFORMER)
    arena.run(400)
    bob.player.steer(1, 0)
    arena.run(1_000)
    bob.player.steer(-1, 0)
    arena.run(280)
    rewound_cm, present_cm = arena.misses_cm(ann, ann.attack, bob.actor)
    assert rewound_cm < 30 < present_cm


def test_a_target_is_never_between_the_ends_of_a_teleport(arena):
    ann, wolf = arena.enter("ann", 200), arena.monster(200, 0)
    arena.run(400)
    wolf.teleport(8_000, 5_000)

    def seen_x(event):
        return wolf.position_seen_by(event.actor)[0]

    assert arena.ask(ann.attack, seen_x) == 5_200
    arena.run(200)
    assert arena.ask(ann.attack, seen_x) == 8_000


def test_the_new_holder_of_an_id_has_no_past_and_is_not_hit_before_it_is_seen(arena):
    ann, old = arena.enter("ann", 200), arena.monster(100, 0)
    arena.run(400)
    old.remove()
    arena.run(2_200)
    new = arena.monster(0, 200)

    def look(event):
        aim = arena.game.aim(event.actor)
        return aim.circle(300), aim.position_of(new), aim.position_of(old), aim.reaches(old, 300)

    assert new.id == old.id
    assert arena.ask(ann.attack, look) == ([], (5_000, 5_200), (5_100, 5_000), False)
    arena.run(200)
    assert arena.ask(ann.attack, look) == ([new], (5_000, 5_200), (5_100, 5_000), False)


def test_a_new_connection_has_a_ping_of_its_own(arena):
    first = arena.enter("ann", 300)
    attack_often(arena, first)
    second = arena.enter("ann", 60)
    assert second.actor.ping_ms == pytest.approx(60, abs=15)


@pytest.mark.parametrize("acks", [True, False])
def test_after_a_warp_to_a_zone_with_another_clock_hits_are_fair(arena, field, acks):
    world = World(field)
    world.step(now_ms=7_000_000)
    cave = host_game(arena.server, arena.server.add_zone("cave", world), arena.setup)
    arena.games["cave"], ann = cave, arena.enter("ann", 200, acks=acks)
    wolf = cave.spawn(*HOME, kind=Kind.MONSTER)
    ann.actor.warp("cave", HOME)
    wolf.move_to(9_000, 5_000)
    arena.run(1_000)
    wolf.move_to(0, 5_000)
    arena.run(80)
    rewound_cm, present_cm = arena.misses_cm(ann, ann.cast, wolf)
    assert rewound_cm < 20 < present_cm


def test_a_recovered_zone_starts_with_no_past(arena, field):
    arena.monster(200, 0).move_to(9_000, 5_000)
    arena.run(400)
    world = World(field)
    world.restore(arena.world.snapshot())
    zone = arena.server.add_zone("again", world)
    game = arena.games["again"] = host_game(arena.server, zone, arena.setup, arena.game.save())
    (wolf,) = game.actors()
    ann = arena.enter("ann", 200)
    ann.actor.warp("again", HOME)
    while not game.players:
        arena.run(40)
    arena.run(40)
    assert game.aim(ann.actor).circle(3_000) == [wolf]
    assert math.dist(wolf.position_seen_by(ann.actor), wolf.position) < 40


def test_the_past_outlives_a_growth_of_the_world(arena):
    ann, wolf = arena.enter("ann", 200), arena.monster(200, 0)
    arena.run(400)
    wolf.teleport(8_000, 5_000)
    arena.run(40)
    for _ in range(100):
        arena.monster(900, 900)
    assert arena.ask(ann.attack, lambda e: wolf.position_seen_by(e.actor)) == (5_200, 5_000)


def test_a_full_history_shortens_the_rewind(arena, monkeypatch):
    monkeypatch.setattr(history, "PAST_MAX", 2)
    ann = arena.enter("ann", 300)
    assert 0 < rewound_ms(arena, ann, ann.cast) <= 120


def test_the_example_of_the_manual_wounds_by_packet_message_and_hit(field):
    page, example = (Path(__file__).parents[3] / "docs/reference/game/combat.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)
    arena = type("Manual", (Arena,), {"setup": staticmethod(example["setup"])})(field)
    cyd, ann, wolf = (
        arena.enter_classic("cyd", HOME),
        arena.enter("ann", 150),
        arena.monster(0, 200),
    )
    arena.run(400)
    ann.attack()
    ann.session.send(messages.GameMessage("shoot", wolf.position))
    cyd.hit(wolf.id)
    arena.run(200)
    assert wolf.data == {"hp": 70}


def test_a_monsters_attack_reaches_the_client_as_an_event(arena):
    ann, wolf = arena.enter("ann", 100), arena.monster(200, 0)
    arena.run(200)
    assert arena.ask(lambda: wolf.act(Func.MOB_SKILL, 3), lambda e: e.time_ms) == arena.world.now_ms
    arena.run(200)
    fights = [e.actor for e in ann.events if isinstance(e, Sighting) and e.record == Record.FIGHT]
    assert [(seen.id, seen.fight) for seen in fights] == [(wolf.id, (Func.MOB_SKILL, 3))]


class StockPicture:
    """A classic client on a slow line. It runs each actor from where it is drawn to its point."""

    def __init__(self, arena, ping_ms):
        self.arena, self.half_ms = arena, ping_ms // 2
        self.client = arena.enter_classic("cyd", HOME)
        self.up, self.down, self.drawn, self.goals = (
            collections.deque(),
            collections.deque(),
            {},
            {},
        )
        self.deliver = self.client.line.send
        self.client.line.send = lambda data: self.up.append((arena.now_ms + self.half_ms, data))
        arena.clients.append(self)

    def frame(self, now_ms):
        self.down.extend((packet.at_ms + self.half_ms, packet) for packet in self.client.drain())
        while self.down and self.down[0][0] <= now_ms:
            packet = self.down.popleft()[1]
            if packet.kind == "ping":
                self.client.send(b"\xfe")
            elif packet.kind in ("add", "move"):
                self.goals[packet.id] = complex(packet.x, packet.y)
                if packet.kind == "add":
                    self.drawn[packet.id] = self.goals[packet.id]
        for actor, goal in self.goals.items():
            way, step_cm = goal - self.drawn[actor], self.arena.world.actor(actor).speed_cm_s / 200
            self.drawn[actor] += way * min(1, step_cm / max(abs(way), 1e-9))
        while self.up and self.up[0][0] <= now_ms:
            self.deliver(self.up.popleft()[1])

    def draws(self, target):
        return self.drawn[target.id].real, self.drawn[target.id].imag


def test_a_classic_client_is_judged_by_a_picture_that_is_not_carried_forward(arena):
    cyd, dice = StockPicture(arena, 150), random.Random(1)
    arena.run(31_000)  # its login was quick, and two pings have since been slow
    bob, wolf = arena.enter("bob", 150, player=Walker(exact=False)), arena.monster(0, 0)
    arena.run(400)
    misses = []
    for turn in range(60):
        goal = [at + dice.randint(-1_500, 1_500) for at in HOME]
        dice.choice((bob.player.click, wolf.move_to))(*goal)
        arena.run(5 * dice.randint(20, 120))
        target = dice.choice((bob.actor, wolf))
        hit, attack = lambda t=target: cyd.client.hit(t.id), lambda: cyd.client.move(2, *HOME)
        misses.append(arena.misses_cm(cyd, hit if turn % 2 else attack, target))
    rewound_cm, present_cm = np.percentile(misses, 95, axis=0)
    assert rewound_cm <= 30 < present_cm


@pytest.fixture(params=["a lagging player", "a monster with no server"])
def yard(request, tmp_path):
    """A game, an attacker that faces +x, and what lets time pass. A hill lies 1,000 cm to -y."""
    heights = np.zeros((40, 40), np.uint16)
    heights[20, 20:31] = 2_000
    game_map = load_map(write_map(tmp_path, heights=heights))
    if "server" in request.param:
        game = Game(World(game_map))
        attacker = game.spawn(*HOME, kind=Kind.MONSTER)
        attacker.face(90)
        return game, attacker, lambda: game.run(10)
    arena = Arena(game_map)
    ann = arena.enter("ann", 150)
    ann.player.face(90)
    ann.attack()
    return arena.game, ann.actor, lambda: arena.run(600)


def put(game, dx, dy, kind=Kind.MONSTER, **options):
    return game.spawn(HOME[0] + dx, HOME[1] + dy, kind=kind, **options)


def test_each_shape_holds_those_within_it_nearest_first(yard):
    game, attacker, wait = yard
    far, near, aside = put(game, 900, 40), put(game, 200, 0, Kind.NPC), put(game, 300, 320)
    behind, giant = put(game, -250, 0), put(game, 500, 700, radius_cm=660)
    wait()
    aim, east = game.aim(attacker), (9_000, 5_000)
    assert aim.circle(250) == [near, behind, giant] and aim.circle(199) == []
    assert aim.circle(250, Kind.NPC) == [near] and aim.circle(-1) == []
    assert aim.circle(50, at=far) == [far] == aim.circle(50, at=(5_900, 5_000))
    assert aim.cone(1_000, 90) == [near, giant, far]
    assert aim.cone(1_000, 100) == [near, aside, giant, far]
    assert aim.cone(300, 10, toward=behind) == [behind]
    assert aim.cone(1_000, 360) == aim.circle(1_000)
    assert aim.ray(1_000, toward=east) == [near, giant, far]
    assert aim.ray(1_000, toward=east, width_cm=70) == [near] == aim.ray(300, Kind.NPC)
    assert aim.ray(1_000, toward=(0, 5_000)) == [behind]
    assert aim.reaches(near, 200) and not aim.reaches(near, 199)


def test_one_that_its_attacker_cannot_see_is_not_hit_from_the_moment_that_it_hides(yard):
    game, attacker, wait = yard
    rogue, ghost, wolf = put(game, 100, 0), put(game, 150, 0), put(game, 200, 0)
    ghost.layers = {5}
    wait()
    assert game.aim(attacker).circle(300) == [rogue, wolf]
    rogue.hidden = True
    assert game.aim(attacker, through_walls=True).circle(300) == [wolf]


def test_a_hill_or_a_shut_door_blocks_the_line_of_sight(yard):
    game, attacker, wait = yard
    sheltered, indoors = put(game, 0, -1_500), put(game, 900, 0)
    door = put(game, 500, 0, Kind.DOOR, radius_cm=150)
    wait()
    assert game.aim(attacker).circle(2_000) == [door]
    assert game.aim(attacker, through_walls=True).circle(2_000) == [door, indoors, sheltered]
    door.apply_gate(Gate.DEAD)
    wait()
    assert game.aim(attacker).circle(2_000, Kind.MONSTER) == [indoors]


@pytest.mark.parametrize("toward", ["north", (1,), (math.nan, 0), {"x": 1, "y": 2}, 7])
def test_a_direction_that_a_client_made_up_is_refused(field, toward):
    game = Game(World(field))
    with pytest.raises(InputError, match=r"a place is an actor|x must be a finite number"):
        game.aim(game.spawn(*HOME)).ray(100, toward=toward)
