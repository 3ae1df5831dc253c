"""A player of the classic model: keys, clicks and paths, predicted with the server's own step.

A gate acts as its row in the gate table says. Only death clears held keys, so movement resumes
on the first free frame. A click made under a gate waits for it to end.
"""

import collections
import math
from collections.abc import Iterable, Sequence

from ..errors import InputError
from ..kernel.intmath import SUB, TURN
from ..maps.query.queries import Queries
from ..protocol import Seen
from ..protocol.messages import OFFER_EXACT, Change, Joined, Move
from ..protocol.stamps import STAMPS
from ..sim import Cause, Func, Gate
from ..sim.codes import COORDINATE_CM_MAX
from ..sim.commands import heading_from_degrees
from ..sim.status.gates import (
    BLOCKS_ACT,
    BLOCKS_CAMERA,
    BLOCKS_TURN,
    CLEARS_GOAL,
    CLEARS_KEYS,
    gates_in,
)
from .body import Body, predicted_version, set_solids
from .keyboard import (
    CAMERA_BITS,
    KEY_DESTINATION_CM,
    NO_DIRECTION,
    Key,
    follow_camera,
    key_direction,
)
from .predictor import Frame
from .sending import (
    MOVING_MS,
    WAITING_MS,
    Due,
    Progress,
    cut_destination,
    is_deflected,
    packet_due,
    rot_of,
)

CLICK_CM_MIN = 40
"""A click nearer than this is ignored."""

Point = tuple[int, int]


def _point(x: float, y: float) -> Point:
    if not (abs(x) <= COORDINATE_CM_MAX and abs(y) <= COORDINATE_CM_MAX):
        raise InputError(f"the point {x}, {y} is not within {COORDINATE_CM_MAX} cm of the origin")
    return math.floor(x), math.floor(y)


class Walker:
    """Input takes effect from the next frame.

    An ``exact`` walker's MOVE packets carry its position, and it reports a change of course within
    100 ms and a corner as it rounds it. Otherwise it sends as the original client does: a
    destination alone, every 300 ms, and its position while it slides along a wall.

    One that cannot acknowledge sends its position after each placement, even if it stands still.
    The server may have taken a packet that was in flight for a move away from the new place.
    """

    def __init__(self, *, exact: bool = True) -> None:
        self.offers: Sequence[str] = (OFFER_EXACT,) if exact else ()
        self.keys = Key(0)
        """Those that are held."""
        self.camera_follows = True
        self._exact = exact
        self._ground: Queries | None = None
        self._body: Body | None = None
        self._route: collections.deque[Point] = collections.deque()
        self._camera = self._heading = self._speed_sub_s = self._gates = 0
        self._action: tuple[int, int] | None = None
        self._course: object = None
        self._sent_course: object = None
        self._sent = Move(Func.WAIT, 0, 0, 0, 0, 0)
        self._sent_ms, self._sent_position = 0, (0, 0)
        self._silent_since_placed = False

    @property
    def position(self) -> Point:
        """In whole centimetres; 0, 0 until the server has placed the player."""
        return self._body.position if self._body else (0, 0)

    @property
    def height(self) -> float | None:
        """Of the ground or floor under the player; None while that terrain is yet to come."""
        return self._ground.height(*self.position) if self._ground else None

    @property
    def heading_degrees(self) -> float:
        """0 is along +y, and 90 along +x."""
        return self._heading * 360 / TURN

    @property
    def camera_degrees(self) -> float:
        """The heading that Up moves along. It may be set."""
        return self._camera * 360 / (TURN << CAMERA_BITS)

    @camera_degrees.setter
    def camera_degrees(self, degrees: float) -> None:
        self._camera = heading_from_degrees(degrees) << CAMERA_BITS

    @property
    def speed_cm_s(self) -> float:
        """The speed that the server last allowed."""
        return self._speed_sub_s / SUB

    @property
    def gates(self) -> frozenset[Gate]:
        """The gates that the server last said were on."""
        return gates_in(self._gates)

    @property
    def idle(self) -> bool:
        """Whether it has nowhere to go, and the server has been told so."""
        return not (self.keys or self._route or self._sent.func == Func.MOVE)

    def press(self, keys: Key) -> None:
        """Hold these keys down, as well as those that are held already."""
        self.keys |= keys

    def release(self, keys: Key) -> None:
        """Let go of these keys."""
        self.keys &= ~keys

    def stop(self) -> None:
        """Let go of all keys, as on losing the focus, and give up any destination."""
        self.keys = Key(0)
        self._route.clear()

    def click(self, x: float, y: float) -> None:
        """Go straight toward a point, sliding along walls, until it is reached or one stops it."""
        if math.dist(_point(x, y), self.position) >= CLICK_CM_MIN:
            self.follow([(x, y)])

    def follow(self, points: Iterable[tuple[float, float]]) -> None:
        """Go to each point in turn. A held key, or a wall that stops the player, ends the walk."""
        route = collections.deque(_point(*point) for point in points)
        if not self._gates & CLEARS_KEYS:
            self._route = route

    def walk_to(self, x: float, y: float) -> bool:
        """Follow a path round walls to a point. False if the terrain held so far has none."""
        path = self._ground.find_path(self.position, (x, y)) if self._ground else None
        if path is not None:
            self.follow(path)
        return path is not None

    def face(self, heading_degrees: float) -> None:
        """Turn on the spot, as before an attack. The next packet reports it."""
        self._heading = heading_from_degrees(heading_degrees)

    def act(self, func: int, arg: int = 0) -> None:
        """Stop, and report an attack or a skill, unless a gate blocks it."""
        if not (Func.ATTACK <= func <= Func.EMOTION or Func.SKILL <= func < 256) or arg >> 8:
            raise InputError(f"func {func} with arg {arg} is not an attack or a skill")
        self._action = func, arg

    def enter(self, joined: Joined, ground: Queries) -> None:
        """Start afresh in a zone. The session calls this on each join and warp."""
        self._ground, self._body = ground, Body(ground, predicted_version(joined))
        self._sent_ms = joined.time_ms
        self.stop()

    def begin(self) -> None:
        self._action = None
        self.stop()

    def see_solids(self, in_view: Iterable[Seen]) -> None:
        assert self._body is not None
        set_solids(self._body.state, in_view)

    def change(self, change: Change) -> None:
        """Take in one of the server's numbered changes. The session calls this."""
        assert self._body is not None
        begun = change.gates & ~self._gates
        self._gates, self._speed_sub_s = change.gates, change.speed_sub_s
        if begun & CLEARS_KEYS:
            self.keys = Key(0)
        held_by_gate = change.cause == Cause.STOP and change.gates != 0
        if begun & CLEARS_GOAL or (change.cause >= Cause.JOIN and not held_by_gate):
            self._route.clear()
        if change.cause >= Cause.JOIN:
            self._body.put(change.x, change.y)
            self._sent = Move(Func.WAIT, 0, rot_of(self._heading), change.x, change.y, 0)
            self._sent_position = change.x, change.y
            self._silent_since_placed = change.cause != Cause.JOIN

    def advance(self, frame: Frame) -> list[Move]:
        assert self._body is not None
        action, self._action = self._action, None
        if action is not None and not self._gates & BLOCKS_ACT:
            self._route.clear()
            return [self._packet(frame, action[0], self.position, self.position, action[1])]
        direction = key_direction(int(self.keys)) if self.keys else NO_DIRECTION
        if direction != NO_DIRECTION:
            self._steer(direction, frame.elapsed_ms)
        if self._gates:
            return self._report_turn(frame) if direction != NO_DIRECTION else []
        if self.idle and not self._owes_position(frame):
            return []
        start, route_size = self.position, len(self._route)
        step_sub = self._speed_sub_s * frame.elapsed_ms // 1000
        if step_sub == 0 or self.height is None:
            progress = Progress.BLOCKED
        elif direction != NO_DIRECTION:
            self._course = direction
            reach_cm = max(KEY_DESTINATION_CM, 2 * step_sub // SUB)
            progress = self._body.stride(self._body.ahead(self._heading, reach_cm), step_sub)
        else:
            progress = self._walk_route(self._body, step_sub)
        if progress == Progress.MOVING and not self._exact and route_size == len(self._route):
            moved_cm = round(math.dist(start, self.position))
            progress = Progress.BLOCKED if is_deflected(moved_cm, step_sub) else progress
        return self._report_corner(frame, start) + self._report(frame, progress, start)

    def _owes_position(self, frame: Frame) -> bool:
        unconfirmed = self._silent_since_placed and frame.ack is None
        return unconfirmed or self.position != self._sent_position

    def _report_corner(self, frame: Frame, start: Point) -> list[Move]:
        """Report the last point in a straight line from the last report, to spare a path search."""
        assert self._body is not None
        running = self._exact and self._sent.func == Func.MOVE and start != self._sent_position
        if not running or self._body.in_straight_reach(self._sent_position):
            return []
        course, frame = (
            self._sent_course,
            frame._replace(stamp_ms=frame.stamp_ms - frame.elapsed_ms),
        )
        corner = self._packet(
            frame, Func.MOVE, cut_destination(*start, self._sent.x, self._sent.y), start
        )
        self._sent_course = course
        return [corner]

    def checked_state(self, _sent: Sequence[object]) -> Sequence[int] | None:
        told = self._gates or self.position == self._sent_position
        if not told or (height := self.height) is None:
            return None
        return *self.position, round(height * SUB), self._speed_sub_s, self._gates

    def _steer(self, direction: int, elapsed_ms: int) -> None:
        if not self._gates & BLOCKS_TURN:
            self._heading = ((self._camera >> CAMERA_BITS) + direction) % TURN
            self._route.clear()
        if self.camera_follows and not self._gates & BLOCKS_CAMERA:
            self._camera = follow_camera(self._camera, direction, elapsed_ms)

    def _walk_route(self, body: Body, step_sub: int) -> Progress:
        if not self._route:
            return Progress.STANDING
        self._course = self._route[0]
        progress = body.stride(self._route[0], step_sub)
        self._heading = body.heading
        if progress == Progress.BLOCKED:
            self._route.clear()
        elif progress == Progress.ARRIVED:
            self._route.popleft()
        return Progress.MOVING if self._route else Progress.ARRIVED

    def _report(self, frame: Frame, progress: Progress, start: Point) -> list[Move]:
        assert self._body is not None
        position, quiet_ms = self.position, frame.stamp_ms - self._sent_ms
        running = self._sent.func == Func.MOVE
        due = packet_due(int(progress), running, quiet_ms, self._owes_position(frame))
        turned = self._exact and progress == Progress.MOVING and self._course != self._sent_course
        if due == Due.WAIT:
            return [self._packet(frame, Func.WAIT, position, position)]
        if due == Due.NOTHING and not (turned and quiet_ms >= WAITING_MS):
            return []
        if due == Due.OPENING:
            position, frame = start, frame._replace(stamp_ms=frame.stamp_ms - frame.elapsed_ms)
        if due == Due.OPENING and not self._exact:
            named = position
        elif self._route:
            named = cut_destination(*position, *self._route[0])
        else:
            (x, y), (to_x, to_y) = (
                self.position,
                self._body.ahead(self._heading, KEY_DESTINATION_CM),
            )
            named = position[0] + to_x - x, position[1] + to_y - y
        return [self._packet(frame, Func.MOVE, named, position)]

    def _report_turn(self, frame: Frame) -> list[Move]:
        """Under a gate that allows it, a MOVE that names the position says which way it faces."""
        if rot_of(self._heading) == self._sent.rot or frame.stamp_ms - self._sent_ms < MOVING_MS:
            return []
        turn = self._packet(frame, Func.MOVE, self.position, self.position)
        self._sent = Move(Func.WAIT, 0, turn.rot, turn.x, turn.y, 0)  # no run has begun
        return [turn]

    def _packet(self, frame: Frame, func: int, named: Point, position: Point, arg: int = 0) -> Move:
        exact = position if self._exact and func == Func.MOVE else ()
        self._sent_ms, self._silent_since_placed = frame.stamp_ms, False
        self._sent_position, self._sent_course = position, self._course
        stamp_ms, rot = frame.stamp_ms % STAMPS, rot_of(self._heading)
        self._sent = Move(int(func), arg, rot, *named, stamp_ms, frame.ack, *exact)
        return self._sent
