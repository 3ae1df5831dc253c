"""All of the simulation's state, and the scratch space that its kernels work in.

``Totals`` and the tables in ``TABLES`` are the state: they are hashed and saved, and nothing else
may influence a result. Names ending in ``_sub`` count 256ths of a centimetre.
"""

from typing import ClassVar

from ..kernel import I32, I64, U8, U16, U32, Struct, kernel
from ..kernel.intmath import SUB, SUB_BITS
from ..maps.terrain import Terrain
from ..versions import Differences
from .codes import EVENT_WIDTH, NAME_BYTES_MAX
from .npc.tables import Chases, Crowd, Guards, Router, Routes, Searches
from .platformer.body import Mover
from .platformer.platforms import Platforms
from .platformer.tables import Bodies, Pilots
from .status.gates import GATE_COUNT
from .tables import Rows, Table
from .validator.tables import Exemptions, Tracks

LOOK_PARTS = 5


class Totals(Struct):
    """The state that belongs to no actor."""

    tick: int = 0
    now_ms: int = 0
    spawned: int = 0
    """How many actors there have been; the latest one's serial."""
    spawned_before_tick: int = 0
    stall_ms: int = 0
    """The server's own recent stall, which widens everyone's lag window for a while."""
    stall_until_ms: int = 0
    verdict_digest: int = 0
    """Folds in every verdict, so that equal hashes mean equal verdicts."""


class Actors(Table):
    """What every actor has. Its position is the one that observers, triggers and saves use."""

    WIDTHS: ClassVar[dict[str, int]] = {"gate_ticks": GATE_COUNT}

    serial: I64
    """Tells apart the actors that have held one id."""
    kind: U8
    race: I32
    """The game's own number for the actor's look: a class, or a monster's number."""
    radius_cm: U16
    x_sub: I32
    y_sub: I32
    z_sub: I32
    heading: U16
    has_goal: U8
    goal_x_cm: I32
    goal_y_cm: I32
    run_sub_s: I32
    walk_sub_s: I32
    walking: U8
    speed_percent: U16
    speed_sub_s: I32
    """The product of the four fields above."""
    gates: U16
    gate_ticks: I32
    """Ticks left of each gate; 0 where it is off, UNTIL_CLEARED where it has no duration."""
    chart: U8
    """Its leaf in ``chart.CHART``."""
    chart_tick: U32
    """The low bits of the tick on which it entered that leaf."""
    chosen: U8
    """``Chosen`` bits."""


class Names(Table):
    WIDTHS: ClassVar[dict[str, int]] = {"text": NAME_BYTES_MAX}

    text: U8
    """UTF-8, padded with zeros."""


class Brains(Table):
    """What an actor that wanders or follows has in mind."""

    temper: U8
    think_tick: I64
    target: I32
    target_serial: I64
    far_cm: U16
    near_cm: U16
    closing_in: U8


class Solids(Table):
    """The disc that a door or a stone blocks. A dead one's radius is 0."""

    x_cm: I32
    y_cm: I32
    radius_cm: U16
    since_ms: I64


class Looks(Table):
    WIDTHS: ClassVar[dict[str, int]] = {"parts": LOOK_PARTS}

    parts: I32
    """The fields of ``looks.Look``."""


class Sights(Table):
    """A row for each actor that is hidden, or whose layers are not layer 0 alone."""

    hidden: U8
    layers: I64
    """A bit for each."""


TABLES: dict[str, type[Table]] = {
    "actors": Actors,
    "names": Names,
    "looks": Looks,
    "sights": Sights,
    "tracks": Tracks,
    "brains": Brains,
    "routes": Routes,
    "searches": Searches,
    "chases": Chases,
    "guards": Guards,
    "solids": Solids,
    "exemptions": Exemptions,
    "bodies": Bodies,
    "pilots": Pilots,
    "platforms": Platforms,
}


class Marks(Table):
    """When each actor last changed in a way that observers cannot foresee. Output, not state."""

    motion_tick: I64
    status_tick: I64
    looks_tick: I64
    """When it was spawned, named or given a race: observers then meet it afresh."""
    waiting_tick: I64
    """When one of its packets last had to wait."""


class Records(Table):
    """What a player takes with it, noted as it is removed or on request. Output, not state.

    ``records.Record`` describes the columns.
    """

    WIDTHS: ClassVar[dict[str, int]] = {
        "gate_ticks": GATE_COUNT,
        "body": 8,
        "grants": 4,
        "look": LOOK_PARTS,
    }

    x_cm: I32
    y_cm: I32
    heading: U16
    race: I32
    run_sub_s: I32
    walk_sub_s: I32
    walking: U8
    speed_percent: U16
    chosen: U8
    gate_ticks: I32
    change_number: U16
    debt_cm: I32
    spent_ms: I32
    hidden: U8
    layers: I64
    grants: I64
    look: I32
    has_body: U8
    sliding: U8
    body: I64


class Limits(Struct):
    """The rules, as kernels read them."""

    differences: Differences
    tick_hz: int
    seed: int
    lag_window_ms: int
    ack_deadline_ms: int
    enforce: int
    defers: int
    lock_ms: I32
    displacement_cm: I32


class Packet(Struct):
    """The movement packet being judged, and the figures behind its refusal."""

    index: int = 0
    arrival_ms: int = 0
    func: int = 0
    arg: int = 0
    heading: int = 0
    x_cm: int = 0
    y_cm: int = 0
    stamp_ms: int = 0
    ack: int = 0
    exact_x_cm: int = 0
    exact_y_cm: int = 0
    elapsed_ms: int = 0
    measured: int = 0
    limit: int = 0


class Search(Struct):
    """Scratch space for one path search, and the path that it found."""

    step_cm: int = 0
    origin_x_cm: int = 0
    origin_y_cm: int = 0
    start_x_cm: int = 0
    start_y_cm: int = 0
    goal_x_cm: int = 0
    goal_y_cm: int = 0
    useful_cm: int = 0
    length_cm_max: int = 0
    cells_max: int = 0
    nodes_used: int = 0
    tick_nodes_left: int = 0
    crowded: int = 0  # whether the packet being judged gets only short searches
    visit: int = 0
    visited: I64
    cost_cm: I32
    parent: I32
    heap: I64
    heap_size: int = 0
    path_x_cm: I32
    path_y_cm: I32
    path_size: int = 0
    counted_cm: int = 0  # the part of the path's length that is held against the player
    best_counted_cm: int = 0
    best_cm: int = 0
    best_x_cm: I32
    best_y_cm: I32
    best_size: int = 0
    known_gaps: I64  # which diagonal gaps are open, by a hash of their place; it changes no result


class SolidIndex(Struct):
    """The solids, chained by bucket. ``added`` counts those of this tick that it lacks."""

    stale: int = 0
    added: int = 0
    size: int = 0
    radius_cm_max: int = 0
    first: I32
    actor: I32
    next: I32


class Watch(Struct):
    """Scratch space for one round of thinking: the sectors that hold a player, or are near one."""

    round: int = 0
    searches: int = 0
    occupied: I32
    watched: I32


class State(Struct):
    """The one argument through which kernels see the world."""

    limits: Limits
    terrain: Terrain
    monster_terrain: Terrain
    totals: Totals
    actors: Actors
    names: Names
    looks: Looks
    sights: Sights
    tracks: Tracks
    brains: Brains
    routes: Routes
    searches: Searches
    chases: Chases
    guards: Guards
    solids: Solids
    exemptions: Exemptions
    bodies: Bodies
    pilots: Pilots
    platforms: Platforms

    marks: Marks
    records: Records
    packet: Packet
    search: Search
    mover: Mover
    solid_index: SolidIndex
    watch: Watch
    router: Router
    crowd: Crowd
    events: I64
    event_count: int = 0
    waiting_count: int = 0


@kernel
def rows_of_table(state: State, index: int) -> Rows:
    """By its place in ``TABLES``."""
    return (
        state.actors.rows,
        state.names.rows,
        state.looks.rows,
        state.sights.rows,
        state.tracks.rows,
        state.brains.rows,
        state.routes.rows,
        state.searches.rows,
        state.chases.rows,
        state.guards.rows,
        state.solids.rows,
        state.exemptions.rows,
        state.bodies.rows,
        state.pilots.rows,
        state.platforms.rows,
    )[index]


@kernel
def to_cm(value_sub: int) -> int:
    return value_sub >> SUB_BITS


@kernel
def to_sub(value_cm: int) -> int:
    """The middle of a whole centimetre."""
    return value_cm * SUB + SUB // 2


@kernel
def position_cm(state: State, actor: int) -> tuple[int, int]:
    return to_cm(state.actors.x_sub[actor]), to_cm(state.actors.y_sub[actor])


@kernel
def mark_motion(state: State, actor: int) -> None:
    state.marks.motion_tick[actor] = state.totals.tick


@kernel
def mark_status(state: State, actor: int) -> None:
    state.marks.status_tick[actor] = state.totals.tick


@kernel
def emit(state: State, kind: int, actor: int, x_cm: int, y_cm: int) -> int:
    """Start an event at a point. Returns where its further values go in ``state.events``."""
    at = state.event_count * EVENT_WIDTH
    state.event_count += 1
    events = state.events
    events[at], events[at + 1], events[at + 2], events[at + 3] = kind, actor, x_cm, y_cm
    for rest in range(at + 4, at + EVENT_WIDTH):
        events[rest] = 0
    return at + 4
