"""Bots under the platformer model, on the native wire. Each sends one input a beat."""

import numpy as np

from ....errors import InputError
from ....protocol import ProtocolError, encode, messages
from ....protocol.stamps import STAMPS
from ....sim import Cause, Func
from ....sim.platformer.body import make_mover
from ....sim.platformer.tables import Bodies
from ....sim.platformer.views import BODY_FIELDS, put_body, put_platforms
from ..behaviours import Behaviour
from ..roles import Role
from ..scripts import Scripts
from ..survey import Site
from .driver import Frames
from .native import NativeDriver
from .platformer_playing import (
    BEATS_KEPT,
    BEATS_PER_TURN_MAX,
    INPUT_FRAME_BYTES_MAX,
    Inputs,
    play_platformers_due,
    replay,
)
from .swarm import LOOK_AROUND_MS, Swarm

_HELD_UNTIL = BODY_FIELDS.index("held_until")
_ATTACK_EVERY_UPKEEPS = 8


class PlatformerSwarm(Swarm):
    """Bodies in a private world, stepped by the server's kernel."""

    def __init__(self, roles: list[Role], site: Site, scripts: Scripts) -> None:
        super().__init__(roles, site, scripts)
        count = len(roles)
        self._state.bodies = Bodies.allocate(count)
        self._state.limits.tick_hz = site.joined.tick_hz
        self._rules: object = None
        self._inputs = Inputs(
            history=np.zeros(count * BEATS_KEPT, np.int64),
            bumped=np.zeros(count, np.uint8),
            out=np.zeros(count * BEATS_PER_TURN_MAX * INPUT_FRAME_BYTES_MAX, np.uint8),
            ends=np.zeros(count, np.int32),
        )

    def learn(self, message: messages.Physics | messages.Platforms, now_ms: int) -> None:
        if isinstance(message, messages.Platforms):
            put_platforms(self._state.platforms, message.rows)
        elif message.rules != self._rules:
            self._rules = message.rules
            tick_hz, version = self._state.limits.tick_hz, self._world.rules.version
            self._state.mover = make_mover(message.rules, tick_hz, version)
            wraps = round((message.time_ms - now_ms - self._batch.clock_offset_ms) / STAMPS)
            self._batch.clock_offset_ms += wraps * STAMPS

    def start(self, bot: int, now_ms: int) -> None:
        super().start(bot, now_ms)
        tick_ms = max(1000 // self._state.limits.tick_hz, 1)
        first_ms, phase_ms = now_ms + LOOK_AROUND_MS, bot * tick_ms // self._batch.count
        self.bots.due_ms[bot] = first_ms + (phase_ms - first_ms) % tick_ms

    def stop(self, bot: int) -> None:
        super().stop(bot)
        self._state.bodies.beat[bot] = 0
        self._inputs.history[bot * BEATS_KEPT : (bot + 1) * BEATS_KEPT] = 0

    def change(self, bot: int, change: messages.Change, now_ms: int) -> None:
        if change.body is None or len(change.body) < len(BODY_FIELDS):
            raise ProtocolError("classic", "the server does not have it as a platformer")
        bodies, self.bots.ack[bot] = self._state.bodies, change.number
        if change.cause >= Cause.JOIN:
            present = int(bodies.beat[bot])
            put_body(self._state, bot, change.body)
            replay(self._state, self._inputs, bot, present)
        else:
            bodies.speed_sub_s[bot], bodies.gates[bot] = change.speed_sub_s, change.gates
            bodies.held_until[bot] = change.body[_HELD_UNTIL]

    def play_inputs(self, now_ms: int) -> tuple[Frames, int]:
        """What the bots that are due send, and how many inputs that is."""
        inputs = self._inputs
        count = play_platformers_due(self._state, self._batch, inputs, now_ms)
        ends, data = inputs.ends[:count].tolist(), inputs.out[: inputs.written].tobytes()
        frames = [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return (self._batch.senders[:count].tolist(), frames), inputs.frames


class PlatformerDriver(NativeDriver):
    """Every behaviour but ``idle`` runs to random points and jumps; ``fight`` attacks as well."""

    KERNELS = (*NativeDriver.KERNELS, play_platformers_due, replay)
    SWARM = PlatformerSwarm
    swarm: PlatformerSwarm
    _upkeeps = 0

    def offers(self, bot: int) -> list[str]:
        offers = [*super().offers(bot), messages.OFFER_PLATFORMER, messages.OFFER_RULES_2]
        return [*offers, messages.OFFER_WANTS_PLATFORMER]

    def due(self, now_ms: int) -> Frames:
        if self._solids[0]:
            self._learn_solids()
        frames, inputs = self.swarm.play_inputs(now_ms)
        self.tally.counts["packets"] += inputs
        return frames

    def upkeep(self, now_ms: int) -> Frames:
        bots, frames = super().upkeep(now_ms)
        self._upkeeps += 1
        table = self.swarm.bots
        able = np.flatnonzero((table.behaviour == Behaviour.FIGHT) & (table.active != 0))
        fighters = able[(able + self._upkeeps) % _ATTACK_EVERY_UPKEEPS == 0].tolist()
        self.tally.counts["packets"] += len(fighters)
        attack = encode(messages.Move(int(Func.ATTACK), 0, 0, 0, 0, 0))  # the server knows where
        return [*bots, *fighters], [*frames, *[attack] * len(fighters)]

    def handle(self, bot: int, message: messages.ServerMessage | None, now_ms: int) -> bytes:
        try:
            if isinstance(message, messages.Physics | messages.Platforms):
                self.swarm.learn(message, now_ms)
            return super().handle(bot, message, now_ms)
        except (InputError, OverflowError) as error:
            raise ProtocolError("malformed", str(error)) from None
