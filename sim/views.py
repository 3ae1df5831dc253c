"""Plain, read-only records of one actor, for people and game logic."""

from dataclasses import dataclass

import numpy as np

from ..kernel.intmath import SUB, SUB_BITS
from .codes import NAME_BYTES_MAX, Kind
from .commands import heading_to_degrees
from .platformer.body import BodyView
from .platformer.views import view_body
from .state import State
from .status.chart import CHART, CHART_TICK_MASK
from .status.gates import GATE_COUNT, UNTIL_CLEARED, Gate, gates_in
from .walking.motion import Gait, Motion


@dataclass(frozen=True, slots=True)
class TrackView:
    """What the validator holds on a player."""

    x: int
    """Where accepted moves have brought the player, in map-local centimetres."""
    y: int
    """The other coordinate of that point."""
    traits: int
    """``Trait`` bits: what its client can do."""
    distance_cm: float
    """The length of the track so far, which is what the cheating bound limits."""
    credit_cm: float
    """As of the player's latest packet or change."""
    lateness_ms: int
    """How much later than its quickest packet the latest one arrived."""
    change_number: int
    corrections: int
    """How often a refusal has sent it back."""
    violations: int
    """How many of its refusals lag cannot explain."""


@dataclass(frozen=True, slots=True)
class ActorView:
    """An actor at the end of a tick. Lengths are centimetres; x and y are map-local."""

    id: int
    """What commands and clients call it. Another actor may get it once this one has gone."""
    serial: int
    """Differs between the actors that have held one id."""
    name: str
    """What clients show it as."""
    kind: Kind
    """Whether it is a player, a monster, an NPC, a stone or a door."""
    race: int
    """The number that tells clients how it looks."""
    radius_cm: int
    """Its size. A door or a stone is solid within this."""
    x: int
    """The first coordinate of its position."""
    y: int
    """The second coordinate of its position."""
    z: float
    """The height of its feet."""
    heading_degrees: float
    """Which way it faces: 0 is along +y, and 90 along +x."""
    goal: tuple[int, int] | None
    """The point that it is moving to, if it has one."""
    gait: Gait
    """Its run and walk at 100%."""
    walking: bool
    """Whether it walks instead of running."""
    speed_percent: int
    """What its gait's speed is scaled by."""
    speed_cm_s: float
    """How fast it may go, by its gait, its walk mode and that percentage."""
    gates: dict[Gate, int | None]
    """The ticks left of each gate that is on, this one included; None until it is cleared."""
    state: str
    """Its leaf in ``ACTOR_CHART``, such as ``ground.run``."""
    state_ticks: int
    """How many ticks ago it entered that leaf."""
    track: TrackView | None
    """The validator's side of a player that a client moves; None for other actors."""
    body: BodyView | None
    """None unless it is a platformer actor."""


def name_of(state: State, actor: int) -> str:
    text = np.asarray(state.names.text)[actor * NAME_BYTES_MAX : (actor + 1) * NAME_BYTES_MAX]
    return text.tobytes().rstrip(b"\0").decode(errors="replace")


def _view_track(state: State, actor: int) -> TrackView:
    tracks = state.tracks
    return TrackView(
        x=int(tracks.x_cm[actor]),
        y=int(tracks.y_cm[actor]),
        traits=int(tracks.traits[actor]),
        distance_cm=int(tracks.distance_sub[actor]) / SUB,
        credit_cm=int(tracks.credit_sub[actor]) / SUB,
        lateness_ms=int(tracks.lateness_us[actor]) // 1000,
        change_number=int(tracks.change_number[actor]),
        corrections=int(tracks.corrections[actor]),
        violations=int(tracks.violations[actor]),
    )


def view_actor(state: State, actor: int) -> ActorView:
    actors = state.actors
    gates = sorted(gates_in(int(actors.gates[actor]))) if actors.gates[actor] else []
    ticks = {gate: int(actors.gate_ticks[actor * GATE_COUNT + gate]) for gate in gates}
    goal = int(actors.goal_x_cm[actor]), int(actors.goal_y_cm[actor])
    run, walk = int(actors.run_sub_s[actor]) / SUB, int(actors.walk_sub_s[actor]) / SUB
    return ActorView(
        id=actor,
        serial=int(actors.serial[actor]),
        name=name_of(state, actor),
        kind=Kind(int(actors.kind[actor])),
        race=int(actors.race[actor]),
        radius_cm=int(actors.radius_cm[actor]),
        x=int(actors.x_sub[actor]) >> SUB_BITS,
        y=int(actors.y_sub[actor]) >> SUB_BITS,
        z=int(actors.z_sub[actor]) / SUB,
        heading_degrees=heading_to_degrees(int(actors.heading[actor])),
        goal=goal if actors.has_goal[actor] else None,
        gait=Gait(Motion(run), Motion(walk)),
        walking=bool(actors.walking[actor]),
        speed_percent=int(actors.speed_percent[actor]),
        speed_cm_s=int(actors.speed_sub_s[actor]) / SUB,
        gates={gate: None if left == UNTIL_CLEARED else left for gate, left in ticks.items()},
        state=CHART.states[actors.chart[actor]],
        state_ticks=state.totals.tick - int(actors.chart_tick[actor]) & CHART_TICK_MASK,
        track=_view_track(state, actor) if state.tracks.rows.live[actor] else None,
        body=view_body(state, actor),
    )
