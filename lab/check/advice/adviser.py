"""Follows each connection through the ticks, and collects the advice on each player."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping

from ....sim import Cause, Changed, Tick, Verdict, World
from ....sim.codes import ABSENT, CommandKind, EventKind
from ....sim.commands import ARGUMENTS
from ..timeline import Source
from . import acks, clocks, points, rates
from .conduct import Ack, Advice, Conduct, Packet, Point, Spot, Told

STRETCH_RECORDS_MAX = 4_000
"""A connection's packets, acknowledgements and changes are judged and dropped at this many."""
_ACK_AT = {
    kind: ARGUMENTS[kind].index(name)
    for kind, name in (
        (CommandKind.PACKET, "ack"),
        (CommandKind.ACK, "number"),
        (CommandKind.INPUT, "ack"),
    )
}


class Adviser:
    """Give it every tick, and then call ``end_all``.

    Attributes:
        advice: by player and code.
        name_place: turns a source's line into words.
    """

    def __init__(self, player: str | None = None) -> None:
        """With ``player`` it follows that one alone, and also tells of a clock's offset."""
        self.advice: dict[str, dict[str, Advice]] = {}
        self.name_place: Callable[[int], str] = "line {}".format
        self.on_server_clock = False
        self._player = player
        self._base_cm: Point = (0, 0)
        self._open: dict[int, Conduct] = {}

    def begin(self, world: World, base_cm: Point) -> None:
        """Start on a world that is new or has been restored."""
        self.end_all()
        self._base_cm = base_cm
        for actor in world.ids():
            self._follow(world, actor, joining=False)

    def note(self, world: World, tick: Tick, sources: Mapping[int, Source]) -> None:
        """Take in a tick. ``sources`` is by index among its commands."""
        for at, source in sources.items():
            if self._player not in (None, source.player):
                continue
            kind, actor, *_ = command = tick.commands[at].tolist()
            if kind in (CommandKind.SPAWN, CommandKind.RESUME, CommandKind.REMOVE):
                self._end(actor)
                if kind != CommandKind.REMOVE and actor in world:
                    self._follow(world, actor, joining=True)
            elif kind in _ACK_AT and (conduct := self._open.get(actor)):
                conduct.player = source.player
                spot = Spot(self.name_place(source.line), command[2])
                _take(conduct, spot, command, int(tick.verdicts[at]))
                self._limit(actor)
        for event in tick.events_of(EventKind.CHANGED):
            if isinstance(event, Changed) and (conduct := self._open.get(event.actor)):
                _tell(conduct, event, tick.now_ms)
                self._limit(event.actor)

    def end_all(self) -> None:
        for actor in list(self._open):
            self._end(actor)

    def _follow(self, world: World, actor: int, *, joining: bool) -> None:
        view = world.actor(actor)
        if track := view.track:
            place = (track.x, track.y) if joining else None
            told = Told(
                track.change_number, world.now_ms, view.speed_cm_s * (not view.gates), place
            )
            self._open[actor] = Conduct(track.traits, told, self.on_server_clock, joined_at=place)

    def _limit(self, actor: int) -> None:
        full = self._open[actor]
        if len(full.packets) + len(full.acks) + len(full.changes) >= STRETCH_RECORDS_MAX:
            self._end(actor)
            self._open[actor] = Conduct(full.traits, full.told, full.on_server_clock)

    def _end(self, actor: int) -> None:
        conduct = self._open.pop(actor, None)
        if conduct is None or not conduct.player:
            return
        for advice in self._examine(conduct):
            known = self.advice.setdefault(conduct.player, {})
            if earlier := known.get(advice.code):
                advice = dataclasses.replace(earlier, count=earlier.count + advice.count)
            known[advice.code] = advice

    def _examine(self, conduct: Conduct) -> Iterator[Advice]:
        """A fault that spoils a measure hides what would be judged by that measure."""
        clock, units = clocks.fault_in(conduct), points.wrong_units(conduct, self._base_cm)
        exact = None if units else points.wrong_exact(conduct)
        found = [clock, units, exact, *acks.faults_in(conduct)]
        if not clock and self._player:
            found.append(clocks.offset_of(conduct))
        if not (units or exact):
            found.append(points.ignored_placements(conduct) or points.uncut_destinations(conduct))
            found.append(points.wrong_headings(conduct))
            found += rates.faults_in(conduct, by_stamps=not clock)
        return filter(None, found)


def _take(conduct: Conduct, spot: Spot, command: list[int], verdict: int) -> None:
    kind, _, _, *arguments = command
    if (number := arguments[_ACK_AT[CommandKind(kind)]]) != ABSENT:
        unknown = Verdict.IGNORED if kind == CommandKind.ACK else Verdict.BAD_ACK
        conduct.acks.append(Ack(spot, number, verdict != unknown))
    if kind == CommandKind.PACKET and verdict != Verdict.IGNORED:
        func, _, rot, x, y, stamp_ms, _, exact_x, exact_y = arguments
        exact = None if exact_x == ABSENT else (exact_x, exact_y)
        packet = Packet(spot, func, rot, (x, y), exact, stamp_ms, verdict, conduct.told)
        conduct.packets.append(packet)


def _tell(conduct: Conduct, change: Changed, now_ms: int) -> None:
    # A client that takes no stop position goes on from elsewhere.
    place = (change.x, change.y) if change.places and change.cause != Cause.STOP else None
    told = Told(change.number, now_ms, 0 if change.gates else change.speed_cm_s, place)
    conduct.changes.append(told)
    if change.places or told.speed_cm_s != conduct.told.speed_cm_s:
        is_unanswered = not (conduct.packets and conduct.packets[-1].told is conduct.told)
        if is_unanswered and not place:
            told = conduct.told._replace(number=told.number, speed_cm_s=told.speed_cm_s)
        conduct.told = told
