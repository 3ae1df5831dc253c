"""Fair hits: the server's idea of an attacker's picture, beside the picture itself."""

import collections
import math

import pytest
from grids import open_map
from wires import Stage

from truestep.client import Login, Session, Walker
from truestep.game import Attacked, Kind, Message, host_game
from truestep.protocol import messages
from truestep.sim import Func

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


class Arena(Stage):
    def __init__(self, game_map, **settings):
        super().__init__(game_map, **settings)
        self.clients, self.answers, self.question = [], [], lambda event: None
        self.game = host_game(self.server, self.zone, self.setup)
        self.games = {"main": self.game}

    def setup(self, game):
        for kind in (Attacked, Message):
            game.on(kind)(lambda event: self.answers.append(self.question(event)))

    def run(self, duration_ms):
        for _ in range(duration_ms // 5):
            self.now_ms += 5
            for client in list(self.clients):
                client.frame(self.now_ms)
            if self.now_ms % 40 == 0:
                self.server.tick()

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
