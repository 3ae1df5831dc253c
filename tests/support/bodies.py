"""Platformer actors: one that the test steers, one that sends inputs, and a library client."""

import math

import numpy as np
from grids import write_map
from seats import Seat
from worlds import Bench

from truestep.client import Login, Platformer, Session
from truestep.maps import load_map
from truestep.sim import Changed, Model, PlatformerRules, Refused, Rules, Trait
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.timing import beat_at
from truestep.sim.platformer.views import body_words

RAW_PER_CM = 2


def hillside(tmp_path, degrees, foot_cm=4_000, top_cm=8_000):
    """Flat ground, then a slope that rises along x, then a plateau."""
    run_cm = np.clip(np.arange(129) * 200, foot_cm, top_cm) - foot_cm
    raw = np.minimum(run_cm * math.tan(math.radians(degrees)) * RAW_PER_CM, 65_535)
    return load_map(write_map(tmp_path, heights=np.tile(raw.round(), (129, 1))))


class Runner(Bench):
    """One steered body. Settings are those of `PlatformerRules`."""

    traits = 0

    def __init__(self, game_map, x, y, z=None, *, rules=None, **settings):
        super().__init__(game_map, rules or Rules(platformer=PlatformerRules(**settings)))
        self.actor = self.spawn(x, y, traits=self.traits)
        self.commands.set_model(self.actor, Model.PLATFORMER)
        if z is not None:
            self.commands.place(self.actor, x, y, z)
        self.step()

    @property
    def feet(self):
        actors = self.world.state.actors
        return tuple(int(c[self.actor]) / 256 for c in (actors.x_sub, actors.y_sub, actors.z_sub))

    @property
    def body(self):
        return self.world.actor(self.actor).body

    @property
    def state(self):
        return self.world.actor(self.actor).state

    def run(self, ticks, x=0, y=0, jump=False):
        """Hold a stick, with a jump on the first tick. Returns the feet after each."""
        self.commands.steer(self.actor, x, y, jump)
        path = []
        for _ in range(ticks):
            self.step()
            path.append(self.feet)
        return np.array(path)

    def run_until(self, condition, x=0, y=0, ticks_max=500):
        """Returns how many ticks it took."""
        for ticks in range(ticks_max):
            if condition():
                return ticks
            self.run(1, x, y)
        raise AssertionError(f"still false at {self.feet}")


class Pilot(Runner):
    """A body with a client, whose inputs the test may change, hold back or forge."""

    traits = Trait.CLIENT | Trait.ACKS | Trait.INPUTS

    def __init__(self, game_map, x, y, **options):
        self.refusals, self.changes = [], []
        super().__init__(game_map, x, y, **options)
        self.predictor = Predictor(game_map.terrain, self.world.rules)
        self.listen()

    @property
    def beat(self):
        """Of the next tick."""
        return beat_at(self.world.state, self.world.now_ms + 40)

    def step(self, ticks=1):
        for _ in range(ticks):
            tick = super().step()
            self.refusals += [event for event in tick.events if isinstance(event, Refused)]
            changes = [event for event in tick.events if isinstance(event, Changed)]
            self.changes += [(c, body_words(self.world.state, c.actor)) for c in changes]
        return tick

    def listen(self, discs=()):
        """Take the changes that have been issued, as a client does."""
        changes, self.changes = self.changes, []
        for change, words in changes:
            if words and change.places:
                self.predictor.take_placement(change.number, words, discs)
            elif words:
                self.predictor.take_change(change.number, change.speed_sub_s, change.gates, words)

    def send(self, inputs):
        """Step the world with these inputs."""
        for item in inputs:
            self.commands.input(self.actor, item)
        return self.step()

    def play(self, ticks, stick=(1, 0), edit=lambda item: item, listening=True):
        for _ in range(ticks):
            self.send(map(edit, self.predictor.advance(self.beat, stick)))
            if listening:
                self.listen()


def seat_on(stage, name="ann", place=(5000, 5000), ask=True):
    seat = Seat(stage, name, place, wait=False)
    seat.player = Platformer(ask=ask)
    seat.session = Session(name, seat.player, Login(place=place))
    seat.run_until(lambda: seat.session.ready)
    return seat
