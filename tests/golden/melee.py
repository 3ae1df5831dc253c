"""The scenes of the golden corpus: players, monsters and a server's orders, all drawn by lot.

Honest walkers report an actor that walks in a private world, and honest pilots run the predictor.
Each has a link that delays and stalls. The wild ones bend what they send in every way that the
rules have an answer to.
"""

import collections
import math
import random
from dataclasses import dataclass

from yards import NORTH, SIDE_CM, WEST

from truestep.sim import (
    GAITS,
    Changed,
    Commands,
    FightMotion,
    Func,
    Gate,
    Kind,
    Material,
    Model,
    Move,
    Platform,
    PlatformerRules,
    Rules,
    Spawn,
    Temper,
    Trait,
    World,
)
from truestep.sim.codes import ABSENT, CommandKind
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.views import body_words, platform_rows, put_platforms

_ACKS = Trait.CLIENT | Trait.ACKS
_WALKERS = (Trait.CLIENT, Trait.CLIENT | Trait.OBEYS, _ACKS, _ACKS | Trait.EXACT)
_PILOT = _ACKS | Trait.EXACT | Trait.INPUTS
_FIGHTS = (Func.ATTACK, Func.COMBO, Func.MOB_SKILL, Func.EMOTION, Func.SKILL + 5, 77)


@dataclass(frozen=True)
class Plan:
    map: str
    rules: dict
    seconds: int
    walkers: int = 0
    pilots: int = 0
    monsters: int = 0
    bodies: int = 0
    hunters: int = 0


_MOTIONS = (FightMotion(2, 400, 150), FightMotion(3, 900, 0, arg=1), FightMotion(133, 700, 1_200))
_HEAVY = PlatformerRules(
    speed_cm_s=1_500,
    air_control_percent=30,
    gravity_cm_s2=2_500,
    jump_cm_s=1_100,
    turn_degrees_s=0,
    walkable_degrees=35,
    radius_cm=50,
    checks_max=4,
    geometry_only=True,
    materials=(Material(0, 20), Material(2, 300)),
    object_grip_percent=60,
)
_SLIPPERY = PlatformerRules(walkable_degrees=5, slide_cm_s_max=100, fall_cm_s_max=400)
PLANS = {
    "walkers": Plan("yard", {}, 50, walkers=24, monsters=4),
    "slow-ticks": Plan(
        "both-grids",
        {"tick_hz": 10, "lag_window_ms": 600, "ack_deadline_ms": 300, "fight_motions": _MOTIONS},
        60,
        walkers=16,
        pilots=2,
        monsters=10,
        bodies=1,
    ),
    "fast-ticks": Plan(
        "server-grid", {"tick_hz": 60, "seed": 7}, 12, walkers=8, pilots=2, monsters=6, bodies=1
    ),
    "observing": Plan(
        "yard", {"enforce": False, "fight_motions": _MOTIONS}, 20, walkers=12, pilots=4
    ),
    "platformers": Plan("yard", {}, 30, pilots=6, monsters=2, bodies=8),
    "heavy-bodies": Plan(
        "both-grids", {"tick_hz": 30, "platformer": _HEAVY}, 15, pilots=3, bodies=6, walkers=1
    ),
    "hunters": Plan("both-grids", {"tick_hz": 10}, 40, walkers=3, monsters=2, hunters=40),
    "sliding": Plan("yard", {"tick_hz": 5, "platformer": _SLIPPERY}, 16, pilots=2, bodies=32),
    "crowded": Plan("yard", {"tick_hz": 200}, 3, walkers=160),
}


class _Client:
    """A player's link, which keeps its order both ways."""

    def __init__(self, scene, actor, traits, wild):
        self.scene, self.dice, self.actor = scene, scene.dice, actor
        self.traits, self.wild = traits, wild
        self.delay_ms, self.stalled_until_ms = self.dice.choice((0, 30, 90, 250)), 0
        self.up, self.down, self.ack = collections.deque(), collections.deque(), None

    def post(self, queue, *item):
        queue.append((self.scene.world.now_ms + self.delay_ms, item))

    def _arrivals(self, queue):
        while queue and max(queue[0][0], self.stalled_until_ms) <= self.scene.world.now_ms:
            yield queue.popleft()[1]

    def run(self):
        scene = self.scene
        if scene.once_in(20):
            stall_ms = self.dice.choice((300, 900, 1_700, 4_500))
            self.stalled_until_ms = scene.world.now_ms + stall_ms
        for change, words in self._arrivals(self.down):
            if not (self.wild and self.ack is not None and self.dice.random() < 0.15):
                self.ack = change.number
                self.take(change, words)
                if self.traits & Trait.ACKS:
                    self.post(self.up, scene.commands.acknowledge, change.number)
        if self.ack is not None:
            self.play()
        for send, message in self._arrivals(self.up):
            send(self.actor, message)


class _Walker(_Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sent_ms, self.clock_ms, self.was_moving = 0, 0, False

    def take(self, change, _words):
        orders = self.scene.private_commands
        if self.actor not in self.scene.private:
            orders.spawn(self.actor, change.x, change.y, Spawn(kind=Kind.PLAYER))
        if change.places and (self.traits != Trait.CLIENT or self.dice.random() < 0.8):
            orders.teleport(self.actor, change.x, change.y)
        orders.add(CommandKind.SET_GAIT, self.actor, change.speed_sub_s, change.speed_sub_s)
        for gate in Gate:
            (orders.apply_gate if change.gates >> gate & 1 else orders.clear_gate)(self.actor, gate)

    def play(self):
        scene, dice = self.scene, self.dice
        if self.actor not in scene.private:
            return
        me, now_ms = scene.private.actor(self.actor), scene.world.now_ms
        if scene.once_in(2 if me.goal else 0.5):
            scene.private_commands.go(self.actor, *scene.near(me.x, me.y, 700))
        if now_ms - self.sent_ms < 300 or not (me.goal or self.was_moving or self.wild):
            return
        self.sent_ms, self.was_moving = now_ms, bool(me.goal)
        func = Func.MOVE if me.goal and dice.random() < 0.7 else Func.WAIT
        point = me.goal if func == Func.MOVE else (me.x, me.y)
        if dice.random() < 0.05:
            func, point = dice.choice(_FIGHTS), (me.x, me.y)
        exact = (me.x, me.y) if self.traits & Trait.EXACT else (ABSENT, ABSENT)
        ack = self.ack if self.traits & Trait.ACKS else ABSENT
        if self.wild and dice.random() < 0.3:
            point, exact, ack = self._bend(point, exact, ack)
        rot, stamp_ms = int(me.heading_degrees) // 5, now_ms + self.clock_ms
        move = Move(func, rot, *point, stamp_ms, ack, *exact, dice.randrange(3))
        for _ in range(dice.choice((1,) * 40 + (2, 12)) if self.wild else 1):
            self.post(self.up, scene.commands.packet, move)

    def _bend(self, point, exact, ack):
        scene, dice = self.scene, self.dice
        how = dice.randrange(10)
        if how == 0:
            self.clock_ms += dice.choice((-3_000, -200, 150, 400, 3_000))
        elif how == 1:
            ack = dice.choice((ABSENT, ack - 1, ack + 50))
        elif how == 2:
            exact = scene.near(*point, 300)
        else:
            point = scene.near(*point, dice.choice((8, 40, 120, 400, 1_500, 4_000)))
            if how > 5:
                scene.private_commands.teleport(self.actor, *point)
        return point, exact, ack


class _Pilot(_Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.predictor = Predictor(self.scene.world.ground.terrain, self.scene.world.rules)
        self.stick = (0, 0)

    def take(self, change, words):
        if words and change.places:
            self.predictor.take_placement(change.number, words, self.scene.discs.values())
        elif words:
            self.predictor.take_change(change.number, change.speed_sub_s, change.gates, words)

    def play(self):
        scene, dice, world = self.scene, self.dice, self.scene.world
        if scene.once_in(1):
            self.stick = scene.stick()
            put_platforms(self.predictor.platforms, platform_rows(world.state.platforms))
        beat = world.now_ms * world.rules.tick_hz // 1000
        for item in self.predictor.advance(beat, self.stick, jump=scene.once_in(1.5)):
            if self.wild and scene.once_in(1):
                field = dice.choice(("beat", "ack", "x_sub", "z_sub", "flags", "stick_x"))
                by = dice.choice((-3, 1, 2, 40)) * (1 if field in ("beat", "ack", "flags") else 900)
                item = item._replace(**{field: getattr(item, field) + by})
            if self.actor % 3 == 0:  # a client without our kernel
                item = item._replace(flags=item.flags & 3, x_sub=item.x_sub + 300)
            self.post(self.up, scene.commands.input, item)
        if scene.once_in(8):
            self.post(self.up, scene.commands.packet, Move(dice.choice(_FIGHTS), 0, 0, 0, 0))


class Melee:
    """One plan, played a tick at a time."""

    def __init__(self, name, game_map):
        self.plan, self.dice = PLANS[name], random.Random(name)
        rules = Rules(**self.plan.rules)
        self.world, self.private = World(game_map, rules), World(game_map, rules)
        self.commands, self.private_commands = Commands(), Commands()
        self.clients, self.roles, self.discs = {}, {}, {}
        for role in ("walkers", "pilots", "monsters", "bodies", "hunters"):
            for _ in range(getattr(self.plan, role)):
                self._enter(role)
        for _ in range(8):
            self._add_solid(*self._anywhere())

    def once_in(self, seconds):
        return self.dice.random() * seconds * self.world.rules.tick_hz < 1

    def near(self, x, y, reach_cm):
        return tuple(at + self.dice.randint(-reach_cm, reach_cm) for at in (x, y))

    def stick(self):
        angle, push = self.dice.random() * math.tau, self.dice.choice((0, 0.005, 0.4, 1, 1, 1.4))
        return push * math.cos(angle), push * math.sin(angle)

    def _anywhere(self):
        return self.near(WEST + SIDE_CM // 2, NORTH + SIDE_CM // 2, SIDE_CM // 2)

    def _enter(self, role):
        actor, dice, commands = self.world.new_id(), self.dice, self.commands
        traits = {"walkers": _WALKERS[actor % 4], "pilots": _PILOT}.get(role, 0)
        if role == "pilots" and actor % 5 == 0:
            traits |= Trait.FIRST_RULES
        kind, debt_cm = Kind.PLAYER if traits else Kind.MONSTER, dice.choice((0, 0, 700))
        looks = Spawn(kind=kind, name=f"{role}-{actor}", traits=traits, debt_cm=debt_cm)
        commands.spawn(actor, *self._anywhere(), looks)
        self.roles[actor] = role
        if role in ("pilots", "bodies"):
            commands.set_model(actor, Model.PLATFORMER)
        if traits:
            client = _Walker if role == "walkers" else _Pilot
            self.clients[actor] = client(self, actor, traits, dice.random() < 0.45)
        elif role == "monsters":
            commands.set_temper(actor, dice.choice(list(Temper)))
        elif role == "hunters":
            commands.set_temper(actor, dice.choice(list(Temper)))
            commands.set_model(actor, Model.PLATFORMER if actor % 8 == 0 else Model.CLASSIC)
            commands.guard(actor, 3_000, dice.choice((500, 2_000, 9_000)), dice.choice((0, 300)))

    def _add_solid(self, x, y):
        actor, radius_cm = self.world.new_id(), self.dice.choice((40, 100, 200, 450))
        kind = self.dice.choice((Kind.STONE, Kind.DOOR))
        self.commands.spawn(actor, x, y, Spawn(kind=kind, radius_cm=radius_cm))
        self.roles[actor], self.discs[actor] = "solids", (x, y, radius_cm)
        self.private_commands.spawn(actor, x, y, Spawn(kind=kind, radius_cm=radius_cm))

    def _leave(self, actor):
        self.commands.remove(actor)
        self.private_commands.remove(actor)
        self.clients.pop(actor, None)
        if self.discs.pop(actor, None) is None:
            self._enter(self.roles[actor])
        del self.roles[actor]

    def _add_platform(self, me):
        dice = self.dice
        platform = Platform(
            at=(*self.near(me.x, me.y, 150), me.z + dice.choice((5, 30, 120, 260))),
            size=dice.choice(((300, 300, 30), (700, 500, 200))),
            route=dice.choice(((0, 0, 0), (600, 0, 0), (0, -500, 150), (0, 0, -300), (0, 0, 400))),
            pause_ms=dice.choice((0, 400)),
            grip_percent=dice.choice((15, 100)),
        )
        self.commands.add_platform(dice.randint(1, 12), platform, dice.choice((ABSENT, 0, 0)))

    def _order(self, actor):
        commands, dice, me = self.commands, self.dice, self.world.actor(actor)
        gate, other = dice.choice(list(Gate)), dice.choice(list(self.roles))
        push = self.near(0, 0, dice.choice((150, 600, 12_000)))
        traits = self.clients[actor].traits if actor in self.clients else 0
        orders = [
            lambda: commands.set_speed(actor, dice.choice((0, 30, 100, 100, 100, 150, 200))),
            lambda: commands.set_gait(actor, dice.choice(list(GAITS.values()))),
            lambda: commands.set_walking(actor, dice.random() < 0.3),
            lambda: commands.apply_gate(actor, gate, self.world.rules.ticks(dice.randrange(2_000))),
            lambda: commands.apply_gate(actor, gate, dice.choice((None, 3, 3, 3))),
            lambda: [commands.clear_gate(actor, on) for on in (*me.gates, gate)],
            lambda: commands.teleport(actor, *self.near(me.x, me.y, dice.choice((900, 9_000)))),
            lambda: commands.knock_back(actor, *push, dice.choice((0, 8))),
            lambda: commands.grant(actor, dice.randrange(1_500), dice.randrange(2_000)),
            lambda: commands.resync(actor),
            lambda: commands.resume(actor, traits),
            lambda: commands.face(actor, dice.randrange(360)),
            lambda: commands.follow(actor, dice.choice((other, other, actor, None)), 600, 200),
            lambda: commands.set_temper(actor, dice.choice(list(Temper))),
            lambda: commands.halt(actor),
            lambda: commands.walk_to(actor, *self._anywhere()),
            lambda: commands.guard(actor, 2_000, dice.choice((0, 900, 4_000))),
            lambda: commands.set_race(actor, dice.randrange(8)),
            lambda: commands.set_look(actor, hair=dice.randrange(9), mount=dice.randrange(2)),
            lambda: commands.act(actor, Func.ATTACK),
            lambda: commands.set_sight(actor, dice.random() < 0.4, dice.choice((1, 1, 2, 3))),
            lambda: commands.add(
                CommandKind.RESTORE, actor, dice.randrange(3), dice.choice((-1, 90))
            ),
            lambda: self._add_solid(*self.near(me.x, me.y, 250)),
            lambda: self._leave(dice.choice([actor, *self.discs])),
            lambda: commands.apply_gate(dice.choice([*self.discs, actor]), Gate.DEAD, 40),
            lambda: commands.add(dice.choice(list(CommandKind)), actor, *self._junk()),
        ]
        if self.roles[actor] in ("pilots", "bodies"):
            orders += 2 * [
                lambda: commands.launch(actor, *self.near(0, 0, 700), dice.randrange(-300, 1_200)),
                lambda: commands.place(actor, *self._anywhere(), dice.randrange(900)),
                lambda: commands.set_model(actor, Model.PLATFORMER),
                lambda: self._add_platform(me),
                lambda: self._add_platform(me),
                lambda: commands.remove_platform(dice.randint(1, 12), dice.choice((ABSENT, 0))),
            ]
            orders += [lambda: commands.resume(actor, dice.choice((_ACKS, traits)))]
            orders += [lambda: commands.set_model(actor, Model.CLASSIC)]
            orders += [lambda: commands.offer_platformer(actor)]
            orders += [
                lambda: commands.add(CommandKind.RESTORE_BODY, actor, *self.near(0, 0, 800), 1)
            ]
        dice.choice(orders)()

    def _junk(self):
        return [self.dice.choice((-(2**40), -1, 0, 1, 2, 9, 25_000, 2**40)) for _ in range(9)]

    def _steer(self, actor):
        me = self.world.actor(actor)
        if me.body and self.dice.random() < 0.7:
            self.commands.steer(actor, *self.stick(), jump=self.dice.random() < 0.6)
        elif me.body or actor % 2:
            self.commands.go(actor, *self.near(me.x, me.y, 900))
        if self.roles[actor] == "bodies" and not me.body:
            self.commands.set_model(actor, Model.PLATFORMER)

    def step(self):
        world, tick_ms = self.world, 1000 // self.world.rules.tick_hz
        self.commands.arrival_ms = world.now_ms + self.dice.randrange(tick_ms)
        for actor, role in list(self.roles.items()):
            if actor in self.clients:
                self.clients[actor].run()
            if actor in world and role != "solids":
                if role in ("monsters", "bodies") and self.once_in(1):
                    self._steer(actor)
                if role == "hunters" and self.once_in(15):
                    self.commands.walk_to(actor, *self._anywhere())
                if self.once_in(10 if role == "hunters" else 2.5):
                    self._order(actor)
        stall_ms = self.dice.choice((150, 900)) if self.once_in(15) else 0
        tick = world.step(self.commands, world.now_ms + stall_ms if stall_ms else None)
        self.private.step(self.private_commands)
        for event in tick.events:
            if isinstance(event, Changed) and (client := self.clients.get(event.actor)):
                client.post(client.down, event, body_words(world.state, event.actor))
        return tick
