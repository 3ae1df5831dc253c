"""What happens between two of a page's frames: refusals, and every step of one chosen actor."""

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..kernel.intmath import SUB, SUB_BITS
from ..protocol.stamps import STAMPS
from ..sim import Func, Refused, Tick, Verdict, World
from ..sim.codes import ABSENT, CommandKind, EventKind
from ..sim.commands import ARGUMENTS
from ..sim.events import decode_event

TRAIL_TICKS = 250
"""How far back the page shows the chosen actor's path."""
REFUSALS_MAX = 64
"""In one frame, and in one tick. The latest are kept, and the actors' own counts miss none."""
_CLAIMS_MAX = 256


class Witness:
    """Give ``note`` every tick. ``take`` gives what has gathered, which is bounded meanwhile."""

    def __init__(self, actor: int = 0) -> None:
        self.actor = actor
        """The chosen actor's id, or 0."""
        self.velocity_cm_s = 0.0, 0.0, 0.0
        """Over the latest tick."""
        self.latency_ms: int | None = None
        """From the stamp of its latest packet to that packet's arrival."""
        self._serial = 0
        self._last_sub: tuple[int, int, int] | None = None
        self._fresh = True
        self._refusals: collections.deque[dict[str, Any]] = collections.deque(maxlen=REFUSALS_MAX)
        self._path: collections.deque[tuple[int, ...]] = collections.deque(maxlen=TRAIL_TICKS)
        self._claims: collections.deque[tuple[Any, ...]] = collections.deque(maxlen=_CLAIMS_MAX)

    def choose(self, actor: int) -> None:
        """Start an actor's trail afresh."""
        self.actor, self._serial, self._fresh = actor, 0, True
        self.velocity_cm_s, self.latency_ms, self._last_sub = (0.0, 0.0, 0.0), None, None
        self._path.clear()
        self._claims.clear()

    def note(self, world: World, tick: Tick) -> None:
        self._refusals.extend(refusals_of(world, tick))
        if self.actor in world:
            self._note_position(world)
            self._note_claims(tick, world.rules.tick_hz)

    def _note_position(self, world: World) -> None:
        actors, actor = world.state.actors, self.actor
        if self._serial not in (0, actors.serial[actor]):
            self.choose(actor)
        self._serial = int(actors.serial[actor])
        now = int(actors.x_sub[actor]), int(actors.y_sub[actor]), int(actors.z_sub[actor])
        x, y, z = (
            (to - start) * world.rules.tick_hz / SUB
            for start, to in zip(self._last_sub or now, now, strict=True)
        )
        self.velocity_cm_s, self._last_sub = (x, y, z), now
        self._path.append((world.tick, now[0] >> SUB_BITS, now[1] >> SUB_BITS))

    def _note_claims(self, tick: Tick, tick_hz: int) -> None:
        for index in np.flatnonzero(tick.commands[:, 1] == self.actor)[-_CLAIMS_MAX:].tolist():
            kind, _, arrival_ms, *values = tick.commands[index].tolist()
            if kind not in (CommandKind.PACKET, CommandKind.INPUT):
                continue
            x, y, stamp_ms = _claim(dict(zip(ARGUMENTS[kind], values, strict=False)), tick_hz)
            self.latency_ms = (arrival_ms - stamp_ms + STAMPS // 2) % STAMPS - STAMPS // 2
            self._claims.append((tick.number, x, y, _outcome(tick.verdicts[index])))

    def take(self) -> dict[str, Any]:
        trail = {"fresh": self._fresh, "path": list(self._path), "claims": list(self._claims)}
        update = {"refusals": list(self._refusals), "trail": trail}
        self._fresh = False
        for gathered in (self._refusals, self._path, self._claims):
            gathered.clear()
        return update


def _outcome(verdict: int) -> str:
    if verdict >= Verdict.TOO_FAST:
        return "refused"
    return "accepted" if verdict == Verdict.ACCEPTED else "dropped"


def _claim(sent: dict[str, int], tick_hz: int) -> tuple[int, int, int]:
    """The point that a movement packet or a platformer's input names, and its time stamp."""
    if "beat" in sent:
        return sent["x_sub"] >> SUB_BITS, sent["y_sub"] >> SUB_BITS, sent["beat"] * 1000 // tick_hz
    if sent["func"] == Func.MOVE and sent["exact_x"] != ABSENT:
        return sent["exact_x"], sent["exact_y"], sent["time_ms"]
    return sent["x"], sent["y"], sent["time_ms"]


def refusals_of(world: World, tick: Tick) -> Iterator[dict[str, Any]]:
    """The last ``REFUSALS_MAX`` of a tick's refusals, as the page takes them."""
    events = tick.event_rows
    for row in events[events[:, 0] == EventKind.REFUSED][-REFUSALS_MAX:].tolist():
        refusal = decode_event(row)
        assert isinstance(refusal, Refused)
        yield _describe(world, refusal)


def _describe(world: World, refusal: Refused) -> dict[str, Any]:
    return {
        "tick": world.tick,
        "now_ms": world.now_ms,
        "actor": refusal.actor,
        "name": world.name(refusal.actor),
        "reason": refusal.reason.name.lower(),
        "violation": refusal.is_violation,
        "sentence": refusal.explain(),
        "claim": (refusal.x, refusal.y),
        "track": (refusal.track_x, refusal.track_y),
    }
