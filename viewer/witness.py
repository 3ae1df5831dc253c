"""What happens between two of a page's frames: refusals, and every step of one chosen actor."""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..kernel.intmath import SUB, SUB_BITS
from ..protocol.stamps import STAMPS
from ..sim import Func, Refused, Tick, Verdict, World
from ..sim.codes import ABSENT, CommandKind, EventKind
from ..sim.commands import ARGUMENTS
from ..sim.events import decode_event
from .people import NOBODY, Choice, People

TRAIL_TICKS = 250
"""How far back the page shows the chosen actor's path."""
REFUSALS_MAX = 64
"""In one frame, and in one tick. The latest are kept, and the actors' own counts miss none."""
PACE_MS = 2_000
"""A player's speed is its mean over this long, since its packets come in bursts."""
_PACE_CHORDS = 4
_CLAIMS_MAX = 256


class Witness:
    """Give ``note`` every tick. ``take`` gives what has gathered, which is bounded meanwhile."""

    def __init__(self, people: People, choice: Choice = NOBODY) -> None:
        self.people = people
        self._refusals: collections.deque[dict[str, Any]] = collections.deque(maxlen=REFUSALS_MAX)
        self._path: collections.deque[tuple[int, ...]] = collections.deque(maxlen=TRAIL_TICKS)
        self._claims: collections.deque[tuple[Any, ...]] = collections.deque(maxlen=_CLAIMS_MAX)
        self._lately: collections.deque[tuple[int, int, int]]
        self._lately = collections.deque(maxlen=people.world.rules.ticks(PACE_MS) + 1)
        self.choose(choice)

    def would_change_for(self, choice: Choice) -> bool:
        return choice != self.choice and self.people.pinned(choice) != self.choice

    def choose(self, choice: Choice) -> None:
        """Start a trail afresh. The choice is a pinned one."""
        self.choice = choice
        self._begin(self.people.find(choice))

    def _begin(self, actor: int) -> None:
        self.actor = actor
        """The id that the choice has at present, or 0."""
        self.latency_ms: int | None = None
        """From the stamp of its latest packet to that packet's arrival."""
        self._serial, self._fresh = self.people.serial_of(actor), True
        for gathered in (self._path, self._claims, self._lately):
            gathered.clear()

    def note(self, tick: Tick) -> None:
        people, world = self.people, self.people.world
        self._refusals.extend(refusals_of(people, tick))
        has_lost_it = not self.actor or people.serial_of(self.actor) != self._serial
        if has_lost_it and ((actor := people.find(self.choice)) or self.actor):
            self._begin(actor)
        if self.actor:
            self._note_claims(tick, world.rules.tick_hz)
            self._note_position(world)

    def _note_position(self, world: World) -> None:
        actors, actor = world.state.actors, self.actor
        x, y, z = int(actors.x_sub[actor]), int(actors.y_sub[actor]), int(actors.z_sub[actor])
        self._lately.append((x, y, z))
        self._path.append((world.tick, x >> SUB_BITS, y >> SUB_BITS))

    def pace(self, *, averaged: bool) -> tuple[list[float], float] | None:
        """Velocity, and speed along the way, in cm/s. None until enough ticks have been seen."""
        points = list(self._lately)[0 if averaged else -2 :]
        ticks = len(points) - 1
        if ticks < ((self._lately.maxlen or 0) // 2 if averaged else 1):
            return None
        scale = self.people.world.rules.tick_hz / ticks / SUB
        corners = (points[ticks * at // _PACE_CHORDS][:2] for at in range(_PACE_CHORDS + 1))
        way_sub = sum(itertools.starmap(math.dist, itertools.pairwise(corners)))
        moved_sub = (to - start for start, to in zip(points[0], points[-1], strict=True))
        return [sub * scale for sub in moved_sub], way_sub * scale

    def _note_claims(self, tick: Tick, tick_hz: int) -> None:
        for index in np.flatnonzero(tick.commands[:, 1] == self.actor)[-_CLAIMS_MAX:].tolist():
            kind, _, arrival_ms, *values = tick.commands[index].tolist()
            if kind == CommandKind.TELEPORT:
                self._lately.clear()
            if kind not in (CommandKind.PACKET, CommandKind.INPUT):
                continue
            x, y, stamp_ms = _claim(dict(zip(ARGUMENTS[kind], values, strict=False)), tick_hz)
            self.latency_ms = latency_of(arrival_ms, stamp_ms)
            self._claims.append((tick.number, x, y, _outcome(tick.verdicts[index])))

    def take(self) -> dict[str, Any]:
        trail = {"fresh": self._fresh, "path": list(self._path), "claims": list(self._claims)}
        update = {"refusals": list(self._refusals), "trail": trail}
        self._fresh = False
        for gathered in (self._refusals, self._path, self._claims):
            gathered.clear()
        return update


def latency_of(arrival_ms: int, stamp_ms: int) -> int:
    return (arrival_ms - stamp_ms + STAMPS // 2) % STAMPS - STAMPS // 2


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


def refusals_of(people: People, tick: Tick) -> Iterator[dict[str, Any]]:
    """The last ``REFUSALS_MAX`` of a tick's refusals, as the page takes them."""
    events = tick.event_rows
    for row in events[events[:, 0] == EventKind.REFUSED][-REFUSALS_MAX:].tolist():
        refusal = decode_event(row)
        assert isinstance(refusal, Refused)
        yield _describe(people, refusal)


def _describe(people: People, refusal: Refused) -> dict[str, Any]:
    world = people.world
    return {
        "tick": world.tick,
        "now_ms": world.now_ms,
        "actor": refusal.actor,
        "name": people.name_of(refusal.actor),
        "reason": refusal.reason.name.lower(),
        "violation": refusal.is_violation,
        "sentence": refusal.explain(),
        "claim": (refusal.x, refusal.y),
        "track": (refusal.track_x, refusal.track_y),
    }
