"""The platformer player: a stick and a jump button, predicted with the server's own step.

It is stepped only where it holds the terrain. Until then it sends nothing, which the server takes
as a stick let go, and afterwards it makes up the time in the same way.
"""

import math
from collections.abc import Collection, Iterable, Sequence

from ..errors import InputError
from ..maps.query.queries import Queries
from ..maps.terrain import CHUNK_CM
from ..protocol import ProtocolError, Seen, messages
from ..protocol.native.checksums import PLATFORMER_FIELDS
from ..protocol.stamps import STAMPS
from ..sim import BodyView, Cause, Func, Gate, Model, PlatformView, Rules
from ..sim.platformer.body import DISCS_MAX
from ..sim.platformer.prediction import Predictor
from ..sim.platformer.views import BODY_FIELDS, platform_boxes, put_platforms
from ..sim.status.gates import CLEARS_KEYS, gates_in
from .body import SOLID_KINDS, predicted_version
from .clock import BeatClock
from .predictor import Frame
from .sending import rot_of
from .walker import Walker

TERRAIN_MARGIN_CM = 2_000
"""It stands still while a chunk this near has yet to arrive."""
CATCH_UP_MS = 250
"""After a longer gap between frames, the stick counts as held for only this long."""
FROZEN_MS = 1_000
WAKING_MS = 100
"""After ``FROZEN_MS`` without a frame, pause this long to read any waiting server changes."""


class Platformer:
    """Input takes effect from the next beat.

    The server decides the model. In the classic model, ``walker`` moves the player instead.
    ``ask`` says whether to ask for the platformer model on joining.
    """

    def __init__(self, *, ask: bool = True) -> None:
        self.walker = Walker()
        self.offers: Sequence[str] = (
            *self.walker.offers,
            messages.OFFER_PLATFORMER,
            messages.OFFER_RULES_2,
            *[messages.OFFER_WANTS_PLATFORMER] * ask,
        )
        self.model = Model.CLASSIC
        self.stick = (0.0, 0.0)
        """As ``steer`` left it."""
        self.rewinds = 0
        """How often it has gone back to the server's state and replayed its inputs."""
        self._ground: Queries | None = None
        self._tick_hz = self._rules_version = self._gates = 0
        self._predictor: Predictor | None = None
        self._clock: BeatClock | None = None
        self._placement: messages.Change | None = None
        self._update: messages.Change | None = None
        self._discs: list[tuple[int, int, int]] = []
        self._missing: Collection[tuple[int, int]] = ()
        self._framed_ms, self._awake_ms = math.inf, -math.inf
        self._jump = False
        self._action: tuple[int, int] | None = None

    @property
    def _driven(self) -> Predictor | None:
        """The predictor, while it holds this player's body."""
        return self._predictor if self.model == Model.PLATFORMER else None

    @property
    def position(self) -> tuple[int, int]:
        """In whole centimetres; 0, 0 until the server has placed the player."""
        if self._placement is not None:
            return self._placement.x, self._placement.y
        if self._driven is None:
            return self.walker.position
        x, y, _ = self._driven.position
        return math.floor(x), math.floor(y)

    @property
    def feet(self) -> tuple[float, float, float]:
        """The predicted x, y and z, in centimetres."""
        return self._driven.position if self._driven else (*self.position, self.walker.height or 0)

    @property
    def body(self) -> BodyView | None:
        """Its predicted velocity, footing and yaw; None in the classic model."""
        return self._driven.view() if self._driven else None

    @property
    def gates(self) -> frozenset[Gate]:
        """The gates that the server last said were on."""
        return gates_in(self._gates)

    @property
    def platforms(self) -> dict[int, PlatformView]:
        """Where the zone's platforms are on the beat that it has predicted, by id."""
        driven = self._driven
        return platform_boxes(driven.platforms, driven.body.beat) if driven else {}

    def steer(self, x: float, y: float) -> None:
        """Hold the stick, along the map's axes. One that is longer than 1 is cut to 1."""
        if not math.isfinite(size := math.hypot(x, y)):
            raise InputError(f"the stick {x}, {y} is not a pair of numbers")
        self.stick = x / max(size, 1), y / max(size, 1)

    def steer_toward(self, x: float, y: float, easing_cm: float = 200) -> None:
        """Point the stick at a place, easing off within ``easing_cm``. Call it each frame."""
        at_x, at_y, _ = self.feet
        self.steer((x - at_x) / easing_cm, (y - at_y) / easing_cm)

    def jump(self) -> None:
        """Press jump on the next beat."""
        self._jump = True

    def stop(self) -> None:
        """Let go of everything, as on losing the focus."""
        self.stick, self._jump = (0.0, 0.0), False
        self.walker.stop()

    def act(self, func: int, arg: int = 0) -> None:
        """Report an attack or a skill. A platformer does not stop for it."""
        if self.model == Model.CLASSIC:
            self.walker.act(func, arg)
        elif not (Func.ATTACK <= func <= Func.EMOTION or Func.SKILL <= func < 256) or arg >> 8:
            raise InputError(f"func {func} with arg {arg} is not an attack or a skill")
        else:
            self._action = func, arg

    def enter(self, joined: messages.Joined, ground: Queries) -> None:
        """Start afresh in a zone. The session calls this on each join and warp."""
        self.walker.enter(joined, ground)
        self._ground, self._tick_hz, self.model = ground, joined.tick_hz, Model.CLASSIC
        self._rules_version = predicted_version(joined)
        self._predictor = self._clock = self._placement = self._update = None
        self._discs = []

    def begin(self) -> None:
        self.walker.begin()
        self._action = None
        self.stop()

    def hear(self, message: messages.ServerMessage, local_ms: float) -> None:
        """Take in what a session does not pass to other predictors."""
        try:
            if isinstance(message, messages.Physics) and self._ground is not None:
                rules = Rules(
                    version=self._rules_version, tick_hz=self._tick_hz, platformer=message.rules
                )
                self._predictor = Predictor(self._ground.terrain, rules)
                lead_ms = message.rules.lead_ms
                self._clock = BeatClock(message.time_ms, local_ms, self._tick_hz, lead_ms)
            elif isinstance(message, messages.Platforms) and self._predictor:
                put_platforms(self._predictor.platforms, message.rows)
            elif isinstance(message, messages.Pong) and self._clock:
                self._clock.measure(message, local_ms)
        except InputError as error:
            raise ProtocolError("malformed", str(error)) from None

    def see_solids(self, in_view: Iterable[Seen]) -> None:
        solids = [seen for seen in in_view if seen.kind in SOLID_KINDS]
        self.walker.see_solids(solids)
        standing = (s for s in solids if s.radius_cm and not s.gates >> Gate.DEAD & 1)
        self._discs = [(seen.x, seen.y, seen.radius_cm) for seen in standing]
        if self._predictor:
            self._predictor.set_discs(self._discs)

    def change(self, change: messages.Change) -> None:
        """Take in one of the server's numbered changes. The session calls this."""
        if change.gates & ~self._gates & CLEARS_KEYS:
            self.stop()
        self._gates = change.gates
        self.walker.change(change)
        if change.body is None:
            self.model, self._placement, self._update = Model.CLASSIC, None, None
        elif self._predictor is None or len(change.body) < len(BODY_FIELDS):
            raise ProtocolError("malformed", "a body came before the physics, or is cut short")
        elif change.cause >= Cause.JOIN or self.model == Model.CLASSIC:
            self.model, self._placement, self._update = Model.PLATFORMER, change, None
        else:
            self._update = change

    def reconcile(self, missing: Collection[tuple[int, int]]) -> None:
        """After each read: apply the server's changes, unless a missing chunk is too near."""
        self._missing, driven = missing, self._driven
        if driven is None or not (self._placement or self._update) or not self._has_terrain():
            return
        if (placement := self._placement) and placement.body:
            driven.take_placement(placement.number, placement.body, self._discs)
            self.rewinds += 1
        if (update := self._update) and update.body:
            driven.take_change(update.number, update.speed_sub_s, update.gates, update.body)
        self._placement = self._update = None

    def _has_terrain(self) -> bool:
        assert self._ground is not None
        x, y = self.position
        reach_cm = CHUNK_CM // 2 + TERRAIN_MARGIN_CM
        for column, row in self._missing:
            if max(abs((column + 0.5) * CHUNK_CM - x), abs((row + 0.5) * CHUNK_CM - y)) < reach_cm:
                return False
        return self._placement is None or self._ground.attribute(x, y) is not None

    def _is_waking(self, frame: Frame) -> bool:
        if frame.local_ms - self._framed_ms > FROZEN_MS and self._framed_ms >= self._awake_ms:
            self._awake_ms = frame.local_ms + WAKING_MS
        self._framed_ms = frame.local_ms
        return frame.local_ms < self._awake_ms

    def advance(self, frame: Frame) -> Sequence[messages.Message]:
        driven, waking = self._driven, self._is_waking(frame)
        if driven is None or self._clock is None:
            return self.walker.advance(frame)
        if waking or self._placement or self._update:
            return []
        sent = self._step_to(driven, self._clock.beat(frame.local_ms))
        if self._action is not None:  # it waits for no beat, since its stamp says what was seen
            rot, stamp_ms = rot_of(driven.body.heading), frame.stamp_ms % STAMPS
            func, arg = map(int, self._action)
            sent.append(messages.Move(func, arg, rot, *self.position, stamp_ms, frame.ack))
        self._action = None
        return sent

    def _step_to(self, driven: Predictor, beat: int) -> list[messages.Message]:
        if beat <= driven.body.beat or not self._has_terrain():
            return []
        if len(self._discs) > DISCS_MAX:
            driven.set_discs(self._discs)
        driven.rest_until(beat - 1 - CATCH_UP_MS * self._tick_hz // 1000)
        inputs, self._jump = driven.advance(beat, self.stick, self._jump), False
        return [messages.Input(*item) for item in inputs]

    def checked_state(self, sent: Sequence[messages.Message]) -> Sequence[int] | None:
        if (driven := self._driven) is None:
            return self.walker.checked_state(sent)
        if not any(isinstance(m, messages.Input) and m.beat == driven.body.beat for m in sent):
            return None
        return [getattr(driven.body, name) for name in PLATFORMER_FIELDS]
