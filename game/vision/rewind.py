"""Fair hits: judging an attack by the picture that its player had when it pressed the key.

Nothing here is saved or recorded. A replay needs none of it, since it holds the game's orders.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...kernel import F64
from ...kernel.intmath import SUB, SUB_BITS
from ...maps.query.queries import EYE_HEIGHT_CM
from ...server import Zone
from ...server.connection import Connection
from ...server.history import History, Moment
from ...server.history_delays import Delays
from ...sim import Kind, Model, Tick, World
from ..events import Action, Attacked
from ..scene.actors import Actor
from ..scene.space import kinds_mask, of_kinds, whole_cm

REWIND_MS = 400
REWIND_MS_MAX = 1_000
"""The default for ``Game.rewind_ms_max``, and the most that it may be."""
_BODY_CM_MAX = 1_000
"""An attacker with no client finds a target by its edge only if its centre is this near too."""

Point = tuple[float, float]
Doors = list[tuple[int, complex, int]]
"""Of each that is shut: its id, its offset from a point as x + yj, and its radius."""


class Rewind:
    """One game's. Until it is given a zone, no actor has a client and all see the present."""

    def __init__(self, world: World) -> None:
        self.limit_ms = REWIND_MS
        self.event: object = None
        """The one being handled."""
        self._world = world
        self._zone: Zone | None = None

    def set_limit(self, limit_ms: int) -> None:
        if type(limit_ms) is not int or not 0 <= limit_ms <= REWIND_MS_MAX:
            raise InputError(f"rewind_ms_max is {limit_ms!r}, but must be 0 to {REWIND_MS_MAX}")
        self.limit_ms = limit_ms

    def attach(self, zone: Zone) -> None:
        self._zone, self._history, self._delays = zone, History(zone.world), Delays(zone.world)

    def before_handlers(self, tick: Tick) -> None:
        if self._zone and self._zone.players:
            self._delays.note(tick)

    def after_handlers(self) -> None:
        """This tick's courses are noted last, since no client can have heard of them yet."""
        if self._zone and self._zone.players:
            self._history.note()

    def _connection(self, actor: Actor) -> Connection | None:
        player = self._zone.players.get(actor.id) if self._zone and actor._present else None
        return player.link if player and isinstance(player.link, Connection) else None

    def ping_ms(self, actor: Actor) -> int:
        connection = self._connection(actor)
        return self._delays.of(actor.id, connection).ping_ms if connection else 0

    def fought_ms(self, actor: Actor) -> int:
        """When an actor made the attack that this tick reports."""
        if not (connection := self._connection(actor)):
            return self._world.now_ms
        delay = self._delays.of(actor.id, connection)
        return self._within_limit(self._delays.fought_ms(actor.id, delay))

    def sent_ms(self, actor: Actor) -> int:
        """When a player sent what has just arrived from it with no stamp."""
        if not (self._zone and (connection := self._connection(actor))):
            return self._world.now_ms
        arrival_ms = connection.heard_ms + self._zone.offset_ms
        sent_ms = arrival_ms - self._delays.of(actor.id, connection).up_ms
        return max(sent_ms, self._world.now_ms - self.limit_ms)  # it may be ahead, between ticks

    def _within_limit(self, time_ms: int) -> int:
        now_ms = self._world.now_ms
        return max(now_ms - self.limit_ms, min(time_ms, now_ms))

    def moment_of(self, attacker: Actor) -> Moment | None:
        """At the action being handled, or else at one that arrives now. None is the present."""
        if not (self.limit_ms and (connection := self._connection(attacker))):
            return None
        delay, event = self._delays.of(attacker.id, connection), self.event
        pressed_ms = self._world.now_ms - delay.up_ms
        if isinstance(event, Action) and event.actor is attacker:
            pressed_ms = event.time_ms
        heard_ms = self._within_limit(pressed_ms - (delay.ping_ms - delay.up_ms))
        return Moment(heard_ms, self._within_limit(pressed_ms), connection.is_classic)

    def places(self, ids: NDArray[np.int32], moment: Moment | None) -> NDArray[np.int32]:
        """For each actor: x, y, z, and whether it was in the picture."""
        if moment:
            return self._history.drawn(ids, moment)
        actors = self._world.state.actors
        columns = [column[ids] >> SUB_BITS for column in (actors.x_sub, actors.y_sub, actors.z_sub)]
        return np.column_stack([*columns, np.ones_like(ids)])

    def in_view(self, attacker: Actor) -> NDArray[np.int32]:
        """The living actors that a player's client has been told of."""
        assert self._zone is not None
        scene = self._zone.interest.scene
        first = scene.viewers.known_start[attacker.id]
        known = np.asarray(scene.known[first : first + scene.viewers.known_count[attacker.id]])
        return known.compress(self._world.state.actors.rows.live[known])

    def own_place(self, attacker: Actor, moment: Moment | None) -> tuple[int, int]:
        """A runner has been carried on from its last report, so take back what came after."""
        x, y = attacker.position
        if moment is None or attacker.model == Model.PLATFORMER:
            return x, y
        state, actor = self._world.state, attacker.id
        dx, dy = int(state.tracks.x_cm[actor]) - x, int(state.tracks.y_cm[actor]) - y
        since_s = 0 if moment.is_classic else (self._world.now_ms - moment.drawn_ms) / 1000
        run_cm = int(state.actors.speed_sub_s[actor]) / SUB * since_s
        part = min(1, run_cm / max(1, math.hypot(dx, dy)))
        return x + round(dx * part), y + round(dy * part)


class Aim:
    """The world as an attacker saw it. From `Game.aim`; use it within the handler.

    A query gives actors of some kinds or of all, nearest first. It leaves out the attacker, those
    that it cannot see, and those with no line of sight. An actor's radius counts as part of it.
    """

    def __init__(self, attacker: Actor, *, through_walls: bool = False) -> None:
        self._attacker, self._through_walls = attacker, through_walls
        self._rewind = attacker.game._rewind
        self._moment = self._rewind.moment_of(attacker)
        event = self._rewind.event
        if isinstance(event, Attacked) and event.actor is attacker:
            place, self._heading_degrees = (event.x, event.y), event.heading_degrees
        else:
            place = self._rewind.own_place(attacker, self._moment)
            self._heading_degrees = attacker.heading_degrees
        self.origin: tuple[int, int] = place
        """Where the attacker was."""

    def position_of(self, target: Actor) -> tuple[int, int]:
        """Where the attacker saw an actor."""
        if target.game is not self._attacker.game:
            raise InputError(f"{target!r} is of another zone than {self._attacker!r}")
        if target is self._attacker:
            return self.origin
        if not target._present:
            return target.position
        x, y = self._rewind.places(np.array([target.id], np.int32), self._moment)[0, :2].tolist()
        return x, y

    def circle(
        self, radius_cm: float, *kinds: Kind, at: Actor | Point | None = None
    ) -> list[Actor]:
        """Those within a distance of the attacker, or of `at`, from which sight is then judged."""
        return self._find(self._attacker if at is None else at, radius_cm, kinds)

    def cone(
        self,
        reach_cm: float,
        angle_degrees: float,
        *kinds: Kind,
        toward: Actor | Point | None = None,
    ) -> list[Actor]:
        """Those in a wedge of this whole angle about the attacker's heading or the way `toward`."""
        if not 0 <= angle_degrees <= 360:
            raise InputError(f"angle_degrees is {angle_degrees!r}, but must be 0 to 360")
        way, half = self._way(toward), math.radians(angle_degrees) / 2

        def gap_cm(offsets: NDArray[np.complex128]) -> F64:
            outside = np.clip(np.abs(np.angle(offsets / way)) - half, 0, math.pi / 2)
            return np.asarray(np.abs(offsets) * np.sin(outside))

        return self._find(self._attacker, reach_cm, kinds, gap_cm)

    def ray(
        self,
        reach_cm: float,
        *kinds: Kind,
        toward: Actor | Point | None = None,
        width_cm: float = 100,
    ) -> list[Actor]:
        """Those in a strip along the attacker's heading, or the way `toward`."""
        way, half_cm = self._way(toward), whole_cm("width_cm", width_cm) / 2

        def gap_cm(offsets: NDArray[np.complex128]) -> F64:
            turned = offsets / way
            return np.hypot(np.minimum(turned.real, 0), np.maximum(abs(turned.imag) - half_cm, 0))

        return self._find(self._attacker, reach_cm, kinds, gap_cm)

    def reaches(self, target: Actor, reach_cm: float) -> bool:
        """Whether ``circle(reach_cm)`` holds a target."""
        return bool(self._find(self._attacker, reach_cm, (target.kind,), only=target))

    def _point(self, place: Actor | Point) -> tuple[int, int]:
        if isinstance(place, Actor):
            return self.position_of(place)
        try:
            x, y = place
        except (TypeError, ValueError):
            raise InputError(f"a place is an actor, or x and y, not {place!r:.80}") from None
        return whole_cm("x", x), whole_cm("y", y)

    def _way(self, toward: Actor | Point | None) -> complex:
        """A direction of length 1, as x + yj."""
        if toward is not None and (way := complex(*self._point(toward)) - complex(*self.origin)):
            return way / abs(way)
        heading = math.radians(self._heading_degrees)
        return complex(math.sin(heading), math.cos(heading))

    def _candidates(
        self, centre: tuple[int, int], reach_cm: int, kinds: tuple[Kind, ...]
    ) -> NDArray[np.int32]:
        game = self._attacker.game
        if self._moment:
            return of_kinds(game.world, self._rewind.in_view(self._attacker), kinds_mask(kinds))
        return np.array(game._space.near(*centre, reach_cm + _BODY_CM_MAX, kinds), np.int32)

    def _find(
        self,
        source: Actor | Point,
        reach_cm: float,
        kinds: tuple[Kind, ...],
        gap_cm: Callable[[NDArray[np.complex128]], F64] | None = None,
        only: Actor | None = None,
    ) -> list[Actor]:
        """`gap_cm` says how far outside the shape each offset from the source lies."""
        attacker, game = self._attacker, self._attacker.game
        centre, reach_cm = self._point(source), whole_cm("the reach", reach_cm)
        if not attacker._present or reach_cm < 0:
            return []
        ids = self._candidates(centre, reach_cm, kinds)
        places = self._rewind.places(ids, self._moment)
        offsets = places[:, 0] + 1j * places[:, 1] - complex(*centre)
        distances_cm, radii_cm = np.abs(offsets), game.world.state.actors.radius_cm[ids]
        inside = (distances_cm - radii_cm <= reach_cm) & (places[:, 3] != 0) & (ids != attacker.id)
        if gap_cm:
            inside &= gap_cm(offsets) <= radii_cm + 1e-6
        if only:
            inside &= (ids == only.id) & (only.game is game and only.exists)
        order = np.lexsort((ids[inside], distances_cm[inside]))
        targets = game._roster.find_all(ids[inside][order].tolist())
        found = zip(targets, places[inside][order, :3].tolist(), strict=True)
        seen = {target: place for target, place in found if attacker.sees(target)}
        if self._through_walls or not seen:
            return list(seen)
        eye = _eye(source, *centre, source.z) if isinstance(source, Actor) else centre
        doors = _doors_near(game.world, centre, reach_cm)
        return [
            target
            for target, (x, y, z) in seen.items()
            if not _is_behind(doors, target, complex(x, y) - complex(*centre))
            and game.map.line_of_sight(eye, _eye(target, x, y, z))
        ]


def _doors_near(world: World, centre: tuple[int, int], reach_cm: int) -> Doors:
    solids = world.state.solids
    ids = of_kinds(world, np.flatnonzero(solids.radius_cm[: solids.rows.top]), 1 << Kind.DOOR)
    offsets = solids.x_cm[ids] + 1j * solids.y_cm[ids] - complex(*centre)
    doors = zip(ids.tolist(), offsets.tolist(), solids.radius_cm[ids].tolist(), strict=True)
    return [door for door in doors if abs(door[1]) - door[2] <= reach_cm]


def _is_behind(doors: Doors, target: Actor, way: complex) -> bool:
    """Whether the way to a target passes through a door other than itself."""
    return bool(way) and any(
        abs(offset - way * min(max((offset / way).real, 0), 1)) < radius_cm
        for door, offset, radius_cm in doors
        if door != target.id
    )


def _eye(actor: Actor, x: int, y: int, feet_z: float) -> tuple[float, ...]:
    """Only a platformer can be off the ground."""
    return (x, y, feet_z + EYE_HEIGHT_CM) if actor.model == Model.PLATFORMER else (x, y)
