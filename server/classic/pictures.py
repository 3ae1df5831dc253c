"""The other actors as each classic client has them, and whose turn it is to be told of.

A client can take few packets, so nothing is queued but the fact that an actor has changed. When its
turn comes, the packets are made from the difference between what the client was last told and what
is true by then.

A viewer has a *pair* for each actor that is in its view, or has left it and is yet to be deleted.
Departures go first, so there are at most ``VIEW_MAX`` of each.
"""

from ...kernel import I32, I64, Struct, kernel, unchecked_kernel
from ...kernel.intmath import clamp
from ...protocol.classic.packing import Form
from ...sim import Kind
from ...sim.codes import ACTORS_MAX
from ...sim.state import State, position_cm
from ..replication.updates import VIEW_MAX, Update, Updates
from ..replication.visibility import Scene
from .guests import Guests
from .sightings import (
    DEAD,
    FLAGS,
    GOAL_X,
    GOAL_Y,
    LOW_BITS,
    NO_GOAL,
    OWNER,
    SIGHTING_WIDTH,
    X,
    Y,
    apart_cm,
    sight,
)
from .telling import (
    Teller,
    has_jumped,
    introduce,
    needs_adding,
    put_about,
    put_ownership,
    remember,
    remember_standing,
    restate,
    tell_fight,
    tell_if_still_running,
    tell_motion,
)

WAIT_MS_PER_CM = 2
"""An update waits as though it were this much younger for each centimetre of its distance.

So the nearest goes first, and in any crowd the farthest still gets a turn.
"""
PAIRS_MAX = 2 * VIEW_MAX
TURNS_PER_PAIR = 2
"""A turn stays in the heap when its pair has gone, until it comes up or the heap is full."""

_DEPARTURES = -(2**62)
"""A turn ahead of all times."""
_ACTOR = ACTORS_MAX - 1
_IN_VIEW, _TOLD, _SOLID, _WAITING, _ENTERED, _FOUGHT, _OWNED = (ACTORS_MAX << n for n in range(7))
"""A pair is its actor and these bits. The last three are what its next turn has to tell."""


class Pictures(Struct):
    """One zone's. Each guest has a part of ``pairs``, ``turns`` and the teller's ``told``."""

    guests: Guests
    scene: Scene
    teller: Teller
    pairs: I32
    turns: I64
    """Heaps of a time, times ``ACTORS_MAX``, plus an actor."""
    pair_of: I32
    """Scratch space, by actor id: after ``index_pairs``, its pair if it has one."""


@unchecked_kernel
def index_pairs(pictures: Pictures, viewer: int) -> None:
    first = pictures.guests.first_pair[viewer]
    for pair in range(first, first + pictures.guests.pair_count[viewer]):
        pictures.pair_of[pictures.pairs[pair] & _ACTOR] = pair


@unchecked_kernel
def _find_pair(pictures: Pictures, viewer: int, actor: int) -> int:
    """0 if there is none."""
    pair, first = pictures.pair_of[actor], pictures.guests.first_pair[viewer]
    is_own = first <= pair < first + pictures.guests.pair_count[viewer]
    return int(pair) if is_own and pictures.pairs[pair] & _ACTOR == actor else 0


@kernel
def _remove_pair(pictures: Pictures, viewer: int, pair: int) -> None:
    """The last one fills the gap."""
    guests, told = pictures.guests, pictures.teller.told
    guests.pair_count[viewer] -= 1
    last = guests.first_pair[viewer] + guests.pair_count[viewer]
    pictures.pairs[pair] = pictures.pairs[last]
    pictures.pair_of[pictures.pairs[pair] & _ACTOR] = pair
    for word in range(SIGHTING_WIDTH):
        told[pair * SIGHTING_WIDTH + word] = told[last * SIGHTING_WIDTH + word]


@unchecked_kernel
def _push_turn(pictures: Pictures, viewer: int, turn: int) -> None:
    guests, turns = pictures.guests, pictures.turns
    root, at = TURNS_PER_PAIR * guests.first_pair[viewer], guests.turn_count[viewer]
    guests.turn_count[viewer] += 1
    while at > 0 and turns[root + (at - 1 >> 1)] > turn:
        turns[root + at], at = turns[root + (at - 1 >> 1)], at - 1 >> 1
    turns[root + at] = turn


@unchecked_kernel
def _pop_turn(pictures: Pictures, viewer: int) -> int:
    guests, turns = pictures.guests, pictures.turns
    root, size = TURNS_PER_PAIR * guests.first_pair[viewer], guests.turn_count[viewer] - 1
    guests.turn_count[viewer] = size
    first, last, at, child = turns[root], turns[root + size], 0, 1
    while child < size:
        child += turns[root + child + 1] < turns[root + child]  # at worst that is the last itself
        if turns[root + child] >= last:
            break
        turns[root + at], at, child = turns[root + child], child, 2 * child + 1
    turns[root + at] = last
    return int(first)


@unchecked_kernel
def _is_solid(state: State, actor: int) -> bool:
    return bool(state.actors.kind[actor] == Kind.STONE or state.actors.kind[actor] == Kind.DOOR)


@unchecked_kernel
def _turn_of(state: State, viewer: int, marks: int) -> int:
    actor, turn_ms = marks & _ACTOR, state.totals.now_ms
    if marks & _IN_VIEW == 0:
        return _DEPARTURES + actor
    # A client that has yet to hear of a door would be refused for walking through it.
    if not _is_solid(state, actor):
        (x, y), (other_x, other_y) = position_cm(state, viewer), position_cm(state, actor)
        turn_ms += int(apart_cm(other_x - x, other_y - y) * WAIT_MS_PER_CM)
    return turn_ms * ACTORS_MAX + actor


@unchecked_kernel
def _queue_afresh(state: State, pictures: Pictures, viewer: int) -> None:
    """Give each pair that is waiting a new turn, in place of all that there were."""
    guests = pictures.guests
    first, guests.turn_count[viewer] = guests.first_pair[viewer], 0
    for pair in range(first, first + guests.pair_count[viewer]):
        if pictures.pairs[pair] & _WAITING:
            _push_turn(pictures, viewer, _turn_of(state, viewer, pictures.pairs[pair]))


@unchecked_kernel
def _queue(state: State, pictures: Pictures, viewer: int, pair: int) -> None:
    """Give a pair a turn, unless it has one."""
    if pictures.pairs[pair] & _WAITING:
        return
    if pictures.guests.turn_count[viewer] == TURNS_PER_PAIR * PAIRS_MAX:
        _queue_afresh(state, pictures, viewer)
    pictures.pairs[pair] |= _WAITING
    _push_turn(pictures, viewer, _turn_of(state, viewer, pictures.pairs[pair]))


@kernel
def _note_entry(state: State, pictures: Pictures, viewer: int, actor: int) -> None:
    guests, pairs, pair = pictures.guests, pictures.pairs, _find_pair(pictures, viewer, actor)
    if pair == 0:
        assert guests.pair_count[viewer] < PAIRS_MAX
        pair = pictures.pair_of[actor] = guests.first_pair[viewer] + guests.pair_count[viewer]
        guests.pair_count[viewer] += 1
        pairs[pair] = actor
    pairs[pair] |= _IN_VIEW | _ENTERED
    _queue(state, pictures, viewer, pair)


@kernel
def _note_departure(state: State, pictures: Pictures, viewer: int, pair: int) -> None:
    if pictures.pairs[pair] & _TOLD:
        pictures.pairs[pair] &= _ACTOR | _TOLD | _SOLID
        _queue(state, pictures, viewer, pair)
    else:
        _remove_pair(pictures, viewer, pair)


@unchecked_kernel
def take_updates(state: State, pictures: Pictures, updates: Updates, index: int) -> None:
    """Note those of a batch's viewer, whose pairs have been indexed."""
    viewer, pairs = updates.viewer[index], pictures.pairs
    for update in range(updates.end[index - 1] if index else 0, updates.end[index]):
        kind, actor = updates.kind[update], updates.actor[update]
        pair = pictures.pair_of[actor]
        if kind == Update.ENTER:
            _note_entry(state, pictures, viewer, actor)
        elif kind == Update.LEAVE:
            _note_departure(state, pictures, viewer, pair)
        else:
            if kind == Update.FIGHT and pairs[pair] & _ENTERED == 0:
                pairs[pair] |= _FOUGHT
            _queue(state, pictures, viewer, pair)


@kernel
def _tell_in_full(state: State, pictures: Pictures, marks: int, told: int, now: int) -> None:
    teller, actor = pictures.teller, marks & _ACTOR
    flags, is_told = teller.sightings.present[now + FLAGS], marks & _TOLD != 0
    if is_told and (
        marks & _ENTERED != 0
        or needs_adding(teller, told, now)
        or has_jumped(state, teller, told, now)
    ):
        put_about(teller, Form.DELETE, actor)
        is_told = False
    if is_told:
        restate(teller, actor, told, now, flags)
    else:
        introduce(state, teller, actor, now, flags)
        remember_standing(teller, told, now)
    if flags & DEAD == 0:
        if marks & _FOUGHT:
            tell_fight(teller, actor, told, now, pictures.scene.changes.fight[actor])
        tell_motion(state, teller, actor, told, now)


@unchecked_kernel
def give_turn(state: State, pictures: Pictures, viewer: int) -> None:
    """Add the packets for the actor that is next. The viewer's pairs have been indexed."""
    teller, turn = pictures.teller, _pop_turn(pictures, viewer)
    actor = turn & _ACTOR
    pair = _find_pair(pictures, viewer, actor)
    marks, told = pictures.pairs[pair], pair * SIGHTING_WIDTH
    if pair == 0 or marks & _WAITING == 0 or (turn == _DEPARTURES + actor and marks & _TOLD == 0):
        return  # the turn is left over
    if marks & _IN_VIEW == 0:
        put_about(teller, Form.DELETE, actor)
        _remove_pair(pictures, viewer, pair)
        return
    now = sight(state, teller.sightings, actor)
    is_plain = marks & (_TOLD | _ENTERED | _FOUGHT) == _TOLD
    if not (is_plain and tell_if_still_running(state, teller, actor, told, now)):
        _tell_in_full(state, pictures, marks, told, now)
    remember(teller, told, now)
    if marks & _OWNED:
        claim = teller.told[told + OWNER], actor
        put_ownership(state, teller, pictures.scene.allowed, viewer, claim)
    pictures.pairs[pair] = actor | _IN_VIEW | _TOLD | _SOLID * _is_solid(state, actor)


@kernel
def start_afresh(state: State, pictures: Pictures, viewer: int) -> None:
    """The client's own actor was added, so it has forgotten all others but stones and doors."""
    pairs, first = pictures.pairs, pictures.guests.first_pair[viewer]
    for pair in range(first + pictures.guests.pair_count[viewer] - 1, first - 1, -1):
        kept = ~_OWNED if pairs[pair] & _SOLID else _ACTOR | _IN_VIEW
        pairs[pair] = pairs[pair] & kept | _WAITING
        if pairs[pair] & (_IN_VIEW | _TOLD) == 0:
            _remove_pair(pictures, viewer, pair)
    _queue_afresh(state, pictures, viewer)
    pictures.scene.viewers.is_owed[viewer] = 1


@kernel
def note_owners(state: State, pictures: Pictures, owner_of: I32) -> None:
    """``owner_of`` has, by actor id, any new owner or 0 for nobody, and otherwise -1."""
    guests, pairs = pictures.guests, pictures.pairs
    for viewer in range(guests.rows.top):
        first = guests.first_pair[viewer]
        for pair in range(first, first + guests.pair_count[viewer]):
            owner = owner_of[pairs[pair] & _ACTOR]
            if owner >= 0 and pairs[pair] & _IN_VIEW != 0:
                pairs[pair] |= _OWNED
                pictures.teller.told[pair * SIGHTING_WIDTH + OWNER] = owner
                _queue(state, pictures, viewer, pair)
                pictures.scene.viewers.is_owed[viewer] = 1


@kernel
def note_push(
    state: State, pictures: Pictures, viewer: int, actor: int, point: tuple[int, int]
) -> None:
    """The client has itself moved an actor, so it must be corrected if the push is refused."""
    index_pairs(pictures, viewer)
    pair = _find_pair(pictures, viewer, actor) if actor < len(pictures.pair_of) else 0
    if pair != 0 and pictures.pairs[pair] & _TOLD != 0:
        told, at = pictures.teller.told, pair * SIGHTING_WIDTH
        told[at + X] = clamp(point[0], -LOW_BITS, LOW_BITS)
        told[at + Y] = clamp(point[1], -LOW_BITS, LOW_BITS)
        told[at + GOAL_X] = told[at + GOAL_Y] = NO_GOAL
        _queue(state, pictures, viewer, pair)
        pictures.scene.viewers.is_owed[viewer] = 1
