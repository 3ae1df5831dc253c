"""Which properties a viewer is sent on its turn, in compiled code.

Its own and the zone's always go. Other actors' are paid for from a credit that grows with time, so
that a crowd cannot swamp a client. An actor that finds no credit is *owed*: it waits in line, and
what changes meanwhile is sent once, at its latest value.
"""

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...sim.codes import ACTORS_MAX
from ...sim.tables import Table
from .properties import REMOVALS, ROW_BYTES_MAX, VALUES, ZONE, Properties, sort_of
from .updates import VIEW_MAX, Update, Updates
from .visibility import Scene

CREDIT_BYTES_PER_S = 128 << 10
CREDIT_BYTES_MAX = 64 << 10
ROW_HEAD_BYTES_MAX = 9
"""What a wire may add to the entries of one row."""
ROWS_MAX = VIEW_MAX + 5
DUE_BYTES_MAX = CREDIT_BYTES_MAX + 4 * (ROW_BYTES_MAX + 2 * ROW_HEAD_BYTES_MAX)
"""Of one turn: the credit, a row that overdraws it, the viewer's two holders, and the zone."""


class Readers(Table):
    """By actor id. A row is live if its client takes broadcasts."""

    wants_properties: U8
    told_tick: I64
    """Its latest turn; 0 before the first."""
    credit_bytes: I64
    owed_count: I32
    mark: I64
    """Scratch space for any actor: it has been dealt with if this is ``Pacing.mark``."""


class Pacing(Struct):
    properties: Properties
    readers: Readers
    owed: I64
    """Laid out as ``Scene.known``. Each is an actor, plus ACTORS_MAX times a tick to tell from."""
    mark: int = 0
    credit_bytes_per_tick: int
    credit_bytes_max: int

    # The rows of one turn. Each is the entries of some sorts that a holder has had since a tick.
    rows: int = 0
    holder: I32
    since_tick: I64
    sorts: U8
    names: I32


@unchecked_kernel
def _add_row(pacing: Pacing, holder: int, since_tick: int, sorts: int) -> int:
    """Add a row, unless it would be empty. Returns the most that it takes on a wire."""
    entries, names, size = pacing.properties.entries, 0, ROW_HEAD_BYTES_MAX
    entry = pacing.properties.newest[holder]
    while entries.tick[entry] > since_tick:
        if sort_of(entries, entry) & sorts:
            names, size = (
                names + 1,
                size + entries.name_bytes[entry] + entries.value_bytes[entry] + 1,
            )
        entry = entries.older[entry]
    if names == 0:
        return 0
    row, pacing.rows = pacing.rows, pacing.rows + 1
    pacing.holder[row], pacing.since_tick[row] = holder, since_tick
    pacing.sorts[row], pacing.names[row] = sorts, names
    return size


@unchecked_kernel
def _sorts_since(since_tick: int) -> int:
    """A client that has been told nothing has nothing to remove."""
    return VALUES | REMOVALS if since_tick != 0 else VALUES


@unchecked_kernel
def _add_own(pacing: Pacing, viewer: int, since_tick: int) -> None:
    changed_tick, public, private = pacing.properties.changed_tick, 2 * viewer, 2 * viewer + 1
    if changed_tick[ZONE] > since_tick:
        _add_row(pacing, ZONE, since_tick, _sorts_since(since_tick))
    if max(changed_tick[public], changed_tick[private]) > since_tick:
        if since_tick != 0:  # first, since a name may have moved from one holder to the other
            _add_row(pacing, public, since_tick, REMOVALS)
            _add_row(pacing, private, since_tick, REMOVALS)
        _add_row(pacing, public, since_tick, VALUES)
        _add_row(pacing, private, since_tick, VALUES)


@unchecked_kernel
def _add_or_owe(scene: Scene, pacing: Pacing, viewer: int, actor: int, since_tick: int) -> None:
    readers = pacing.readers
    readers.mark[actor] = pacing.mark
    if readers.credit_bytes[viewer] > 0:
        size = _add_row(pacing, 2 * actor, since_tick, _sorts_since(since_tick))
        readers.credit_bytes[viewer] -= size
    else:
        last = scene.viewers.known_start[viewer] + readers.owed_count[viewer]
        pacing.owed[last] = since_tick * ACTORS_MAX + actor
        readers.owed_count[viewer] += 1


@unchecked_kernel
def _add_owed(scene: Scene, pacing: Pacing, updates: Updates, index: int) -> None:
    """Nothing is owed any more of an actor that has just left the view, or entered it afresh."""
    readers, viewer = pacing.readers, updates.viewer[index]
    for at in range(updates.end[index - 1] if index else 0, updates.end[index]):
        if updates.kind[at] == Update.ENTER or updates.kind[at] == Update.LEAVE:
            readers.mark[updates.actor[at]] = pacing.mark
    first, count = scene.viewers.known_start[viewer], readers.owed_count[viewer]
    readers.owed_count[viewer] = 0
    for at in range(first, first + count):
        since_tick, actor = divmod(pacing.owed[at], ACTORS_MAX)
        if readers.mark[actor] != pacing.mark:
            _add_or_owe(scene, pacing, viewer, actor, since_tick)


@unchecked_kernel
def _add_others(scene: Scene, pacing: Pacing, updates: Updates, index: int) -> None:
    readers, viewer = pacing.readers, updates.viewer[index]
    changed_tick, told_tick = pacing.properties.changed_tick, readers.told_tick[viewer]
    pacing.mark += 1
    if readers.owed_count[viewer] != 0:
        _add_owed(scene, pacing, updates, index)
    for at in range(updates.end[index - 1] if index else 0, updates.end[index]):
        if updates.kind[at] == Update.ENTER and changed_tick[2 * updates.actor[at]] != 0:
            _add_or_owe(scene, pacing, viewer, updates.actor[at], 0)
    if pacing.properties.latest_tick <= told_tick:
        return
    first, known = scene.viewers.known_start[viewer], scene.known
    for at in range(first, first + scene.viewers.known_count[viewer]):
        actor = known[at]
        if changed_tick[2 * actor] > told_tick and readers.mark[actor] != pacing.mark:
            _add_or_owe(scene, pacing, viewer, actor, told_tick)


@kernel
def take_turn(scene: Scene, pacing: Pacing, updates: Updates, index: int, tick: int) -> None:
    """Fill in the rows that follow the updates of a batch's viewer."""
    readers, viewer = pacing.readers, updates.viewer[index]
    pacing.rows = 0
    if readers.wants_properties[viewer] != 0:
        earned = (tick - readers.told_tick[viewer]) * pacing.credit_bytes_per_tick
        credit = min(readers.credit_bytes[viewer] + earned, pacing.credit_bytes_max)
        readers.credit_bytes[viewer] = credit
        _add_own(pacing, viewer, readers.told_tick[viewer])
        _add_others(scene, pacing, updates, index)
    readers.told_tick[viewer] = tick
