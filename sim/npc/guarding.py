"""Guards: actors that chase a player whom they see, and go home at the end of a leash.

A guard sees along a line that it could walk, so walls, doors and blocked cells all hide. It sees
no hidden player, and none of other layers. Whoever gave the order, a guard that follows a player is
chasing.
"""

from ...kernel import kernel
from ...kernel.intmath import length
from ..codes import FOLLOW_CM_MAX, LEASH_CM_MAX, SIGHT_CM_MAX, EventKind, Kind, Verdict
from ..collision.obstacles import way_clear
from ..sights import can_see
from ..state import State, emit, position_cm
from ..status.gates import Gate
from ..tables import close_row, has_row, open_row
from .following import follow, has_target
from .routes import walk
from .tables import Purpose
from .thinking import THINKS_PER_S

SEEN_PLAYERS_MAX = 65_536
"""Guards overlook further players."""
SIGHT_SECTORS = 128
"""A side; the map is wrapped onto them, so far places share a sector."""
LOOKS_MAX = 8
"""Once this many players have proved out of reach, a guard looks at few more in that round."""

_SECTOR_CM = 3_200
_LOOK_ROUNDS = 16  # the others each get a look once in this many rounds
_DEAD = 1 << Gate.DEAD


@kernel
def set_guard(state: State, actor: int, ranges_cm: tuple[int, int, int], x: int, y: int) -> int:
    """Start to guard a home, by default where it stands; or with a leash of 0, stop."""
    guards, (sight_cm, leash_cm, near_cm) = state.guards, ranges_cm
    is_sound = 0 <= sight_cm <= SIGHT_CM_MAX and 0 <= near_cm <= FOLLOW_CM_MAX
    if not (is_sound and 0 <= leash_cm <= LEASH_CM_MAX):
        return Verdict.IGNORED
    if leash_cm == 0:
        close_row(guards.rows, actor)
        return Verdict.ACCEPTED
    open_row(guards.rows, actor)
    guards.sight_cm[actor], guards.leash_cm[actor], guards.near_cm[actor] = ranges_cm
    guards.home_x_cm[actor], guards.home_y_cm[actor] = (
        position_cm(state, actor) if x < 0 else (x, y)
    )
    return Verdict.ACCEPTED


@kernel
def _sector(column: int, row: int) -> int:
    return row % SIGHT_SECTORS * SIGHT_SECTORS + column % SIGHT_SECTORS


@kernel
def _is_prey(state: State, actor: int) -> bool:
    actors = state.actors
    is_player = actors.kind[actor] == Kind.PLAYER and actors.rows.live[actor] != 0
    return bool(is_player and actors.gates[actor] & _DEAD == 0)


@kernel
def index_prey(state: State) -> None:
    """Chain the living players of each sector. Entries count from 1, so that 0 ends a chain."""
    crowd, size = state.crowd, 0
    for actor in range(state.actors.rows.top):
        if _is_prey(state, actor) and size < SEEN_PLAYERS_MAX:
            x, y = position_cm(state, actor)
            sector, size = _sector(x // _SECTOR_CM, y // _SECTOR_CM), size + 1
            if crowd.sector_round[sector] != state.watch.round:
                crowd.sector_round[sector], crowd.first_player[sector] = state.watch.round, 0
            crowd.player[size], crowd.next_player[size] = actor, crowd.first_player[sector]
            crowd.first_player[sector] = size


@kernel
def _is_within_leash(state: State, actor: int, x: int, y: int) -> bool:
    guards = state.guards
    from_home_cm = length(x - guards.home_x_cm[actor], y - guards.home_y_cm[actor])
    return bool(from_home_cm <= guards.leash_cm[actor])


@kernel
def _nearest_seen(state: State, actor: int) -> int:
    """The nearest player in sight and within the leash, or 0."""
    crowd, sight_cm, (x, y) = state.crowd, state.guards.sight_cm[actor], position_cm(state, actor)
    rounds = state.totals.tick // (state.limits.tick_hz // THINKS_PER_S)
    found, least, hidden = 0, sight_cm**2 + 1, 0
    for row in range((y - sight_cm) // _SECTOR_CM, (y + sight_cm) // _SECTOR_CM + 1):
        for column in range((x - sight_cm) // _SECTOR_CM, (x + sight_cm) // _SECTOR_CM + 1):
            sector = _sector(column, row)
            entry = crowd.first_player[sector] * (crowd.sector_round[sector] == state.watch.round)
            while entry != 0:
                player, entry = crowd.player[entry], crowd.next_player[entry]
                to_x, to_y = position_cm(state, player)
                squared = (to_x - x) ** 2 + (to_y - y) ** 2
                may_look = hidden < LOOKS_MAX or (player + rounds) % _LOOK_ROUNDS == 0
                is_nearer = squared < least and player != actor
                if is_nearer and may_look and can_see(state, state.sights, actor, player):
                    if _is_within_leash(state, actor, to_x, to_y) and way_clear(
                        state, actor, x, y, to_x, to_y
                    ):
                        found, least = player, squared
                    else:
                        hidden += 1
    return found


@kernel
def _note_leader(state: State, actor: int) -> None:
    guards, brains = state.guards, state.brains
    guards.leader[actor] = brains.target[actor]
    guards.leader_serial[actor] = brains.target_serial[actor]
    guards.leader_far_cm[actor] = brains.far_cm[actor]
    guards.leader_near_cm[actor] = brains.near_cm[actor]


@kernel
def _go_home(state: State, actor: int) -> None:
    guards = state.guards
    walk(state, actor, Purpose.HOME.value, guards.home_x_cm[actor], guards.home_y_cm[actor])


@kernel
def _end_chase(state: State, actor: int) -> None:
    guards, leader = state.guards, state.guards.leader[actor]
    is_there = has_row(state.actors.rows, leader)
    leader = (
        leader if is_there and state.actors.serial[leader] == guards.leader_serial[actor] else 0
    )
    follow(state, actor, leader, guards.leader_far_cm[actor], guards.leader_near_cm[actor])
    guards.is_chasing[actor] = 0
    _go_home(state, actor)
    x, y = position_cm(state, actor)
    emit(state, EventKind.LEASHED, actor, x, y)


@kernel
def _look_out(state: State, actor: int) -> None:
    guards, brains, (x, y) = state.guards, state.brains, position_cm(state, actor)
    _note_leader(state, actor)
    is_on_route = has_row(state.routes.rows, actor)
    if is_on_route and state.routes.purpose[actor] == Purpose.HOME:
        return
    if not _is_within_leash(state, actor, x, y):
        has_wandered = brains.temper[actor] != 0 and brains.target[actor] == 0 and not is_on_route
        if has_wandered and state.totals.tick >= brains.think_tick[actor]:
            _go_home(state, actor)
        return
    player = _nearest_seen(state, actor) if guards.sight_cm[actor] > 0 else 0
    if player != 0:
        follow(state, actor, player, guards.near_cm[actor], guards.near_cm[actor])
        guards.is_chasing[actor] = 1
        at = emit(state, EventKind.AGGROED, actor, x, y)
        state.events[at] = player


@kernel
def keep_guard(state: State, actor: int) -> None:
    """One round for a guard, ahead of its following."""
    guards, target, (x, y) = state.guards, state.brains.target[actor], position_cm(state, actor)
    follows_player = has_target(state, actor) and state.actors.kind[target] == Kind.PLAYER
    if not follows_player and guards.is_chasing[actor] == 0:
        _look_out(state, actor)
        return
    if has_target(state, actor) and not follows_player:  # the game has given it a new leader
        _note_leader(state, actor)
    guards.is_chasing[actor] = 1
    can_reach = follows_player and _is_prey(state, target) and state.chases.has_no_way[actor] == 0
    is_on_trail = can_reach and can_see(state, state.sights, actor, target)
    if not (is_on_trail and _is_within_leash(state, actor, x, y)):
        _end_chase(state, actor)
