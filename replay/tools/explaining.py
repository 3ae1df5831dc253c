"""Why a player was pulled back: each refusal with what led to it and what followed."""

import collections
import difflib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...kernel.intmath import SUB
from ...sim import ActorView, Cause, Changed, Event, Refused, Tick, Verdict, World
from ...sim.codes import CommandKind, EventKind
from ..format.blocks import Note
from ..replayer import Replayer
from .links import Link, LoggedCommand, Stall
from .pull_backs import Overtaken, PullBack
from .roster import verdict_name
from .spans import WHOLE, Span

COMMANDS_BEFORE = 6
COMMANDS_AFTER = 2
SECONDS_BEFORE = 5
SECONDS_AFTER = 2
"""A refusal is shown with the player's commands around it, within both a count and a time."""
STALL_SECONDS_MAX = 60
"""A stall is noticed if it began no longer than this before the span."""
LISTED_MAX = 200
"""Of the server's own actions on the player, and of notes. Any more are left out."""
SOLIDS_CM = 2_000
"""Doors and stones this near the claim or the track are listed with a refusal."""

_SERVER_STALL_MS_MIN = 500
_SUGGESTED_MAX = 3
_SUGGESTIBLE_MAX = 100_000
_PACKETS = (CommandKind.PACKET, CommandKind.INPUT)
_SERVER_ACTIONS = {
    CommandKind.TELEPORT,
    CommandKind.KNOCK_BACK,
    CommandKind.APPLY_GATE,
    CommandKind.RESYNC,
    CommandKind.SET_MODEL,
    CommandKind.LAUNCH,
    CommandKind.PLACE,
}
"""Server actions that can also move a player back. They are not violations."""


@dataclass
class Incident:
    """One refusal. Points are map-local centimetres."""

    tick: int
    utc_ms: int
    actor: int
    name: str
    reason: str
    rule: str
    violation: bool
    measured: int
    limit: int
    unit: str
    explanation: str
    claim: tuple[int, int]
    track: tuple[int, int]
    """The last point that the validator had accepted; for a platformer, where its input led."""
    position: tuple[int, int]
    """Where the server had the player as the tick began."""
    rise_cm: int | None
    """For a platformer, how far above its feet at the tick's end the claim was."""
    corrected_to: tuple[int, int] | None
    gates: list[str]
    solids: list[tuple[int, int, int]]
    """The doors and stones nearby, which the map does not show: x, y and radius."""
    speed_cm_s: float
    lateness_ms: int
    """How much later than its quickest packet this one arrived."""
    in_sync: bool
    """False if the replay had diverged from the server by then, making these figures suspect."""
    packet: LoggedCommand
    before: list[LoggedCommand]
    after: list[LoggedCommand] = field(default_factory=list)
    trail: list[tuple[int, int]] = field(default_factory=list)
    """The server's position on each of the ticks before."""
    zone: str = ""
    tick_hz: int = 25
    stall: Stall | None = None
    """One that ended in the seconds before."""


@dataclass
class Explanation:
    player: str
    found: bool = False
    similar: list[str] = field(default_factory=list)
    """If the player was not found, names like it."""
    packets: int = 0
    refusal_count: int = 0
    refusals: list[Incident] = field(default_factory=list)
    server_actions: list[LoggedCommand] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    note_zones: list[str] = field(default_factory=list)
    """The zone of each note."""
    pull_backs: list[PullBack] = field(default_factory=list)


def explain(
    replayer: Replayer,
    player: str,
    span: Span = WHOLE,
    limit: int = 20,
    so_far: Explanation | None = None,
) -> Explanation:
    """Explain a player's first ``limit`` refusals and pull-backs. ``player`` is a name or ``#id``.

    They are added to ``so_far``, which holds those of other files, in order of time.
    """
    result = so_far or Explanation(player)
    survey = _Survey(replayer, limit, result)
    survey.run(span)
    for actor, ticks in _groups(list(survey.stalls), replayer.world.rules.tick_hz * SECONDS_BEFORE):
        for incident in _Witness(replayer, actor).watch(ticks):
            incident.stall = survey.stalls[incident.tick, actor]
            result.refusals.append(incident)
    pull_backs = filter(None, (each.measure(replayer) for each in survey.overtaken))
    result.pull_backs += itertools.islice(pull_backs, limit)
    lists = (
        (result.refusals, limit),
        (result.pull_backs, limit),
        (result.server_actions, LISTED_MAX),
    )
    for items, most in lists:
        items.sort(key=lambda item: item.utc_ms)
        del items[most:]
    return result


class _Survey:
    """Goes through a player's commands without simulating.

    Attributes:
        stalls: by the tick and actor of each refusal that is to be explained, any just before it.
        overtaken: what may turn out to be pull-backs.
    """

    def __init__(self, replayer: Replayer, limit: int, result: Explanation) -> None:
        self._replayer, self._limit, self._result = replayer, limit, result
        self._zone, self._hz = replayer.recording.header.zone, replayer.world.rules.tick_hz
        self._links: dict[int, Link] = collections.defaultdict(lambda: Link(self._hz))
        self._open: dict[int, Overtaken] = {}
        self._listed = 0
        self.stalls: dict[tuple[int, int], Stall | None] = {}
        self.overtaken: list[Overtaken] = []

    def run(self, span: Span) -> None:
        result, lead = self._result, self._hz * STALL_SECONDS_MAX
        held, others, actors, version, before_ms = set[int](), set[str](), [], -1, 0
        for tick, utc_ms, roster in self._replayer.scan(span.first - lead, skip_sleep=True):
            if tick.number > span.last:
                break
            if roster.version != version:
                actors, version = roster.find(result.player), roster.version
                if not held and len(others) < _SUGGESTIBLE_MAX:
                    others.update(roster.names())
            counts = tick.number >= span.first
            held.update(actors if counts else ())
            for actor in actors:
                if before_ms and tick.now_ms - before_ms >= _SERVER_STALL_MS_MIN:
                    self._links[actor].server_stalled(tick.now_ms - before_ms)
                for index in (tick.commands[:, 1] == actor).nonzero()[0].tolist():
                    row, verdict = tick.commands[index].tolist(), tick.verdicts[index]
                    command = LoggedCommand.of(self._zone, tick.number, utc_ms, row, verdict)
                    self._links[actor].take(command)
                    if counts:
                        self._count(actor, command, row[0], verdict)
                        self._follow_placements(actor, command)
            before_ms = 0 if tick.slept else tick.now_ms
        self.overtaken += [each for each in self._open.values() if each.last]
        self._conclude(span, held, others)

    def _has_room(self, listed: Sequence[Incident | PullBack], utc_ms: int) -> bool:
        return len(listed) < self._limit or utc_ms < listed[-1].utc_ms

    def _count(self, actor: int, command: LoggedCommand, kind: int, verdict: int) -> None:
        result, stall = self._result, self._links[actor].stall
        result.packets += kind in _PACKETS
        if verdict >= Verdict.TOO_FAST:
            result.refusal_count += 1
            if len(self.stalls) < self._limit and self._has_room(result.refusals, command.utc_ms):
                recent = stall and command.arrival_ms - stall.ended_ms <= SECONDS_BEFORE * 1000
                self.stalls[command.tick, actor] = stall if recent else None
        elif kind in _SERVER_ACTIONS and self._listed < LISTED_MAX:
            self._listed += 1
            result.server_actions.append(command)

    def _follow_placements(self, actor: int, command: LoggedCommand) -> None:
        stall, current = self._links[actor].stall, self._open.get(actor)
        if current and current.take(command, stall):
            return
        wanted = self._has_room(self._result.pull_backs, command.utc_ms)
        if current and current.last and wanted and len(self.overtaken) < LISTED_MAX:
            self.overtaken.append(current)
        self._open[actor] = Overtaken(actor)
        self._open[actor].take(command, stall)

    def _conclude(self, span: Span, held: set[int], others: set[str]) -> None:
        result = self._result
        result.found |= bool(held)
        alike = [] if result.found else result.similar + _names_like(result.player, others)
        result.similar = list(dict.fromkeys(alike))
        if held:
            notes = _notes_on(self._replayer, span, result.player, held)
            result.notes = (result.notes + notes)[:LISTED_MAX]
            result.note_zones += [self._zone] * (len(result.notes) - len(result.note_zones))


def _names_like(player: str, known: set[str]) -> list[str]:
    """Those that contain it, shortest first, and then those that are spelt much like it."""
    typed, names = player.casefold(), {name.casefold(): name for name in sorted(known)}
    holding = sorted((name for name in names if typed in name), key=len)[:_SUGGESTED_MAX]
    alike = dict.fromkeys(holding + difflib.get_close_matches(typed, names, _SUGGESTED_MAX))
    return [names[name] for name in alike]


def _notes_on(replayer: Replayer, span: Span, player: str, actors: set[int]) -> list[Note]:
    def concerns(value: object) -> bool:
        if not isinstance(value, dict):
            return False
        name = value.get("name", value.get("player"))
        if name is None or player.startswith("#"):
            return value.get("actor") in tuple(actors)
        return bool(name == player)

    notes = (note for note in replayer.notes() if span.first <= note.tick <= span.last)
    return list(itertools.islice((note for note in notes if concerns(note.value)), LISTED_MAX))


def _groups(wanted: list[tuple[int, int]], ticks_apart: int) -> list[tuple[int, list[int]]]:
    """Refusals of one actor that lie close together are replayed in one go."""
    groups: list[tuple[int, list[int]]] = []
    for tick, actor in wanted:
        if groups and groups[-1][0] == actor and tick - groups[-1][1][-1] <= ticks_apart:
            groups[-1][1].append(tick)
        else:
            groups.append((actor, [tick]))
    return groups


def _solids_near(world: World, *points: tuple[int, int]) -> list[tuple[int, int, int]]:
    solids = world.state.solids
    discs = (
        (int(solids.x_cm[row]), int(solids.y_cm[row]), int(solids.radius_cm[row]))
        for row in np.flatnonzero(solids.radius_cm)
    )
    return [
        disc for disc in discs if any(math.dist(disc[:2], p) <= disc[2] + SOLIDS_CM for p in points)
    ]


def _caught_up_ms(incident: Incident, commands: list[LoggedCommand]) -> int:
    """The world knows the lateness of a tick's last packet. In a burst, earlier ones were later."""
    refused = incident.packet
    last = next((each for each in reversed(commands) if each.command == "packet"), refused)
    sent_after_ms = last.sent_after_ms(refused, incident.tick_hz) or 0
    caught_up_ms = sent_after_ms - (last.arrival_ms - refused.arrival_ms)
    return caught_up_ms if 0 < caught_up_ms <= STALL_SECONDS_MAX * 1000 else 0


class _Witness:
    """Follows one actor through some ticks, remembering what came just before."""

    def __init__(self, replayer: Replayer, actor: int) -> None:
        self._replayer, self._actor = replayer, actor
        self._zone = replayer.recording.header.zone
        self._ticks_before = replayer.world.rules.tick_hz * SECONDS_BEFORE
        self._ticks_after = replayer.world.rules.tick_hz * SECONDS_AFTER
        self._commands = collections.deque[LoggedCommand](maxlen=COMMANDS_BEFORE)
        self._views = collections.deque[ActorView](maxlen=self._ticks_before)
        self._incidents: list[Incident] = []

    def watch(self, ticks: list[int]) -> list[Incident]:
        replayer = self._replayer
        replayer.seek(ticks[0] - self._ticks_before)
        self._look()
        while replayer.tick < ticks[-1] + self._ticks_after and (tick := replayer.step()):
            self._take(tick, tick.number in ticks)
            self._look()
        return self._incidents

    def _look(self) -> None:
        if self._actor in self._replayer.world:
            self._views.append(self._replayer.world.actor(self._actor))
        else:
            self._views.clear()
            self._commands.clear()

    def _take(self, tick: Tick, is_wanted: bool) -> None:
        events = tick.events_of(EventKind.REFUSED, EventKind.CHANGED) if is_wanted else []
        events = [event for event in events if event.actor == self._actor]
        refusals = {
            e.command: (e, events[at + 1 :])
            for at, e in enumerate(events)
            if isinstance(e, Refused)
        }
        when = self._zone, tick.number, self._replayer.utc_ms
        commands = {
            at: LoggedCommand.of(*when, tick.commands[at].tolist(), int(tick.verdicts[at]))
            for at in (tick.commands[:, 1] == self._actor).nonzero()[0].tolist()
        }
        for index, command in commands.items():
            for earlier in self._incidents[-COMMANDS_AFTER:]:
                soon = tick.number - earlier.tick <= self._ticks_after
                if soon and len(earlier.after) < COMMANDS_AFTER:
                    earlier.after.append(command)
            if index in refusals:
                incident = self._incident(command, *refusals[index])
                incident.lateness_ms += _caught_up_ms(incident, list(commands.values()))
                self._incidents.append(incident)
            self._commands.append(command)

    def _incident(self, packet: LoggedCommand, refusal: Refused, later: list[Event]) -> Incident:
        world = self._replayer.world
        track = refusal.track_x, refusal.track_y
        began = self._views[-1] if self._views else None
        ended = world.actor(self._actor) if self._actor in world else began
        z_sub = packet.arguments.get("z_sub")
        answer = later[0] if later else None
        corrected = isinstance(answer, Changed) and answer.cause == Cause.CORRECTION
        return Incident(
            tick=packet.tick,
            utc_ms=packet.utc_ms,
            actor=self._actor,
            name=self._replayer.login_of(self._actor),
            reason=verdict_name(refusal.reason),
            rule=verdict_name(refusal.rule),
            violation=refusal.is_violation,
            measured=refusal.measured,
            limit=refusal.limit,
            unit=refusal.unit,
            explanation=refusal.explain(),
            claim=(refusal.x, refusal.y),
            track=track,
            position=(began.x, began.y) if began else track,
            rise_cm=round(z_sub / SUB - ended.z) if ended and z_sub is not None else None,
            corrected_to=(answer.x, answer.y) if answer and corrected else None,
            gates=[gate.name.lower() for gate in ended.gates] if ended else [],
            solids=_solids_near(world, track, (refusal.x, refusal.y)),
            speed_cm_s=ended.speed_cm_s if ended else 0,
            lateness_ms=ended.track.lateness_ms if ended and ended.track else 0,
            in_sync=self._replayer.in_sync,
            packet=packet,
            before=list(self._commands),
            trail=[(view.x, view.y) for view in self._views],
            zone=self._zone,
            tick_hz=world.rules.tick_hz,
        )
