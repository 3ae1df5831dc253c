"""For the validator's tests: packets by hand, and model clients on the simulated network."""

from worlds import Bench

from truestep.lab.soak.network import Route
from truestep.lab.soak.players.bots import Manner, ModelBot, Profile
from truestep.sim import Func, Move, Refused, Trait, Verdict

ALLOWANCE_CM = {False: 1500, True: 995}
"""At 450 cm/s, by whether the client is exact."""
EAST, WEST = 90, 270
LONG_WALL = ["", *["          #"] * 200]
"""From x = 1000 to 1100, with no way round within reach of y = 10000."""


def join(rig, name, place=(2000, 12800), *, round_trip_ms=0, **profile):
    route = Route(round_trip_ms // 2, round_trip_ms // 2)
    bot = ModelBot(rig, name, place, Profile(route=route, **profile))
    rig.run(2 * round_trip_ms + 5 * rig.tick_ms)
    assert bot.playing
    return bot


def every_kind(rig, **options):
    """A client of each manner, with classic packets and with exact ones."""
    return [
        join(rig, f"{manner.value}-{exact}", manner=manner, exact=exact, **options)
        for manner in Manner
        for exact in (False, True)
    ]


def come_to_rest(rig, bots):
    for bot in bots:
        bot.let_go()
    rig.run(4000)


class Hand(Bench):
    """One player, whose packets are written by hand."""

    def __init__(self, game_map, place, traits=0, rules=None):
        super().__init__(game_map, rules)
        self.actor = self.spawn(*place, traits=Trait.CLIENT | traits)
        self.refusals = []
        if traits & Trait.ACKS:
            self.commands.acknowledge(self.actor, self.track.change_number)

    @property
    def track(self):
        return self.world.actor(self.actor).track

    @property
    def position(self):
        return self.place(self.actor)

    def queue(self, func, x, y, *, rot=0, at=(-1, -1), ack=-1, age_ms=0):
        stamp_ms = self.commands.arrival_ms - age_ms
        self.commands.packet(self.actor, Move(func, rot, x, y, stamp_ms % 2**32, ack, *at))

    def send(self, func, x, y, *, after_ms=320, **fields):
        if after_ms > 40:
            self.step(after_ms // 40 - 1)
        self.queue(func, x, y, **fields)
        tick = self.step()
        self.refusals += [event for event in tick.events if isinstance(event, Refused)]
        return Verdict(tick.verdicts[-1])

    def wait(self, x, y, **fields):
        return self.send(Func.WAIT, x, y, **fields)

    def move(self, x, y, degrees, **fields):
        return self.send(Func.MOVE, x, y, rot=degrees // 5, **fields)
