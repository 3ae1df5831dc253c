"""How far behind the server each client of a zone is, from what it sends anyway.

A round trip is measured from a change to its acknowledgement, and by each wire (see
``Connection.round_trips``). Between those, the age of a native client's stamps on arrival is half
of one. A client can make any of them look longer, so whoever rewinds by them must set a limit.
"""

import math
import statistics
from typing import ClassVar, NamedTuple

from ..kernel import I32, I64, U8, kernel
from ..kernel.compiler import prepare
from ..kernel.intmath import clamp
from ..protocol.stamps import STAMPS
from ..sim import Cause, Func, Tick, World
from ..sim.codes import COMMAND_WIDTH, EVENT_WIDTH, CommandKind, EventKind
from ..sim.tables import Table
from .connection import Connection

AGES_KEPT = 15
"""A client's usual delay is the median over this many of its packets."""
LATE_MS_MAX = 100
"""One packet's stamp is believed to within this much of its client's usual delay."""
FRESH_MS = 30_000
"""For this long, stamps cannot make a ping longer than a round trip that was measured."""
PING_MS_MAX = 2_000
_EARLY_MS_MAX = 20
"""Stamps that are usually farther ahead than this are not on the server's clock."""
_AGE_MS_MAX = 1 << 30


class Timings(Table):
    """By actor id. Times are on the zone's clock."""

    WIDTHS: ClassVar[dict[str, int]] = {"ages_ms": AGES_KEPT}

    ages_ms: I32
    packets: I64
    change: I32
    changed_ms: I64
    awaits_ack: U8
    has_round_trip: U8
    round_trip_ms: I32
    measured_ms: I64
    fight_arrival_ms: I64
    fight_age_ms: I32
    """Of its latest attack or skill."""


class Delay(NamedTuple):
    ping_ms: int
    up_ms: int
    """The part of the ping between a key and its packet's arrival, as the client's clock has it."""
    usual_age_ms: int


@kernel
def _note_ack(timings: Timings, actor: int, number: int, arrival_ms: int) -> None:
    if timings.awaits_ack[actor] == 0 or number != timings.change[actor]:
        return
    timings.awaits_ack[actor] = 0
    taken_ms = clamp(arrival_ms - timings.changed_ms[actor], 0, PING_MS_MAX)
    is_fresh = arrival_ms - timings.measured_ms[actor] <= FRESH_MS
    if timings.has_round_trip[actor] and is_fresh and taken_ms > timings.round_trip_ms[actor]:
        return
    timings.has_round_trip[actor] = 1
    timings.round_trip_ms[actor], timings.measured_ms[actor] = taken_ms, arrival_ms


@kernel
def _note_packet(timings: Timings, commands: I64, at: int) -> None:
    actor, arrival_ms, func = commands[at + 1], commands[at + 2], commands[at + 3]
    age_ms = (arrival_ms - commands[at + 8] + STAMPS // 2) % STAMPS - STAMPS // 2
    age_ms = clamp(age_ms, -_AGE_MS_MAX, _AGE_MS_MAX)
    timings.ages_ms[actor * AGES_KEPT + timings.packets[actor] % AGES_KEPT] = age_ms
    timings.packets[actor] += 1
    if func > Func.MOVE:
        timings.fight_arrival_ms[actor], timings.fight_age_ms[actor] = arrival_ms, age_ms
    _note_ack(timings, actor, commands[at + 9], arrival_ms)


@kernel
def note_timings(timings: Timings, commands: I64, events: I64, now_ms: int) -> None:
    for at in range(0, len(commands), COMMAND_WIDTH):
        if 0 < commands[at + 1] < len(timings.packets):
            if commands[at] == CommandKind.PACKET:
                _note_packet(timings, commands, at)
            elif commands[at] == CommandKind.ACK:
                _note_ack(timings, commands[at + 1], commands[at + 3], commands[at + 2])
    for at in range(0, len(events), EVENT_WIDTH):
        if events[at] == EventKind.CHANGED:
            actor = events[at + 1]
            if events[at + 5] == Cause.JOIN:  # a new connection, or a new holder of the id
                timings.packets[actor], timings.has_round_trip[actor] = 0, 0
            timings.change[actor], timings.changed_ms[actor] = events[at + 4], now_ms
            timings.awaits_ack[actor] = 1


class Delays:
    """One zone's. Call ``note`` with each tick that has a player in it."""

    def __init__(self, world: World) -> None:
        prepare(note_timings)
        self._world = world
        self._timings = Timings.allocate(1)

    def note(self, tick: Tick) -> None:
        timings, capacity = self._timings, len(self._world.state.actors.rows.live)
        if capacity > len(timings.packets):
            timings.rows.top = len(timings.packets)  # so that every row is copied
            timings = self._timings = timings.grown(capacity)
        if len(tick.commands) or len(tick.event_rows):
            rows = tick.commands.ravel(), tick.event_rows.ravel()
            note_timings(timings, *rows, tick.now_ms)

    def of(self, actor: int, connection: Connection) -> Delay:
        timings, first = self._timings, actor * AGES_KEPT
        if actor >= len(timings.packets):
            return Delay(0, 0, 0)
        ages_ms = timings.ages_ms[first : first + min(timings.packets[actor], AGES_KEPT)].tolist()
        age_ms = statistics.median_low(ages_ms or [0])
        ping_ms, since_ms = self._round_trip(actor, connection)
        if ages_ms and not connection.is_classic and -_EARLY_MS_MAX <= age_ms <= PING_MS_MAX // 2:
            by_stamps_ms = 2 * max(0, age_ms)
            ping_ms = min(ping_ms, by_stamps_ms) if since_ms <= FRESH_MS else by_stamps_ms
            return Delay(ping_ms, min(max(0, age_ms), ping_ms), age_ms)
        return Delay(ping_ms, ping_ms // 2, age_ms)

    def _round_trip(self, actor: int, connection: Connection) -> tuple[int, float]:
        """The quickest fresh measurement, or else the latest, and how long ago it was made."""
        timings, measured = self._timings, list[tuple[int, float]]()
        if timings.has_round_trip[actor]:
            since_ms = self._world.now_ms - int(timings.measured_ms[actor])
            measured.append((int(timings.round_trip_ms[actor]), since_ms))
        if connection.round_trips:
            taken_ms = min(statistics.median_low(connection.round_trips), PING_MS_MAX)
            measured.append((taken_ms, connection.server.clock() - connection.answered_ms))
        return min(measured, key=lambda m: (max(m[1], FRESH_MS), m[0]), default=(0, math.inf))

    def fought_ms(self, actor: int, delay: Delay) -> int:
        """When a client made its latest attack or skill."""
        late_ms = int(self._timings.fight_age_ms[actor]) - delay.usual_age_ms
        late_ms = max(-delay.up_ms, min(late_ms, LATE_MS_MAX))
        return int(self._timings.fight_arrival_ms[actor]) - delay.up_ms - late_ms
