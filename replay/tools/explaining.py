"""Why a player was pulled back: each refusal with what led to it and what followed."""

import collections
import difflib
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...kernel.intmath import SUB
from ...sim import ActorView, Cause, Changed, Event, Refused, Tick, Verdict, World
from ...sim.codes import ABSENT, CommandKind, EventKind
from ..format.blocks import Note
from ..replayer import Replayer
from .roster import arguments_of, kind_name, verdict_name
from .spans import WHOLE, Span

COMMANDS_BEFORE = 6
COMMANDS_AFTER = 2
SECONDS_BEFORE = 5
SECONDS_AFTER = 2
"""A refusal is shown with the player's commands around it, within both a count and a time."""
LISTED_MAX = 200
"""Of the server's own actions on the player, and of notes. Any more are left out."""
SOLIDS_CM = 2_000
"""Doors and stones this near the claim or the track are listed with a refusal."""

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


@dataclass(frozen=True)
class LoggedCommand:
    tick: int
    utc_ms: int
    arrival_ms: int
    command: str
    arguments: dict[str, Any]
    verdict: str

    @classmethod
    def of(cls, tick: int, utc_ms: int, row: list[int], verdict: int) -> "LoggedCommand":
        return cls(
            tick, utc_ms, row[2], kind_name(row[0]), arguments_of(row), verdict_name(verdict)
        )

    @property
    def claim(self) -> tuple[int, int] | None:
        """The point that a client's packet gives for its player; None for another command."""
        values = self.arguments
        if self.command == "input":
            return values["x_sub"] // SUB, values["y_sub"] // SUB
        if self.command != "packet":
            return None
        exact = values["exact_x"] != ABSENT
        return (values["exact_x"], values["exact_y"]) if exact else (values["x"], values["y"])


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

    def extend(self, later: "Explanation") -> None:
        """Add what a further file holds on the same player."""
        self.found |= later.found
        self.similar = [] if self.found else list(dict.fromkeys(self.similar + later.similar))
        self.packets += later.packets
        self.refusal_count += later.refusal_count
        self.refusals += later.refusals
        self.server_actions = (self.server_actions + later.server_actions)[:LISTED_MAX]
        self.notes = (self.notes + later.notes)[:LISTED_MAX]


def explain(replayer: Replayer, player: str, span: Span = WHOLE, limit: int = 20) -> Explanation:
    """Explain a player's first ``limit`` refusals in a span. ``player`` is a name or ``#id``."""
    result = Explanation(player)
    wanted = _survey(replayer, span, limit, result)
    for actor, ticks in _groups(wanted, replayer.world.rules.tick_hz * SECONDS_BEFORE):
        result.refusals += _Witness(replayer, actor).watch(ticks)
    del result.refusals[limit:]
    return result


def _survey(
    replayer: Replayer, span: Span, limit: int, result: Explanation
) -> list[tuple[int, int]]:
    """Go through the player's commands without simulating. Returns refusals' ticks and actors."""
    wanted: list[tuple[int, int]] = []
    held, others, actors, version = set[int](), set[str](), [], -1
    for tick, utc_ms, roster in replayer.scan(span.first, skip_sleep=True):
        if tick.number > span.last:
            break
        if roster.version != version:
            actors, version = roster.find(result.player), roster.version
            held.update(actors)
            if not held and len(others) < _SUGGESTIBLE_MAX:
                others.update(roster.names())
        for actor in actors:
            for index in (tick.commands[:, 1] == actor).nonzero()[0].tolist():
                row, verdict = tick.commands[index].tolist(), tick.verdicts[index]
                result.packets += row[0] in _PACKETS
                result.refusal_count += verdict >= Verdict.TOO_FAST
                if verdict >= Verdict.TOO_FAST and len(wanted) < limit:
                    wanted.append((tick.number, actor))
                elif row[0] in _SERVER_ACTIONS and len(result.server_actions) < LISTED_MAX:
                    result.server_actions.append(
                        LoggedCommand.of(tick.number, utc_ms, row, verdict)
                    )
    result.found = bool(held)
    if held:
        result.notes = _notes_on(replayer, span, result.player, held)
    else:
        result.similar = _names_like(result.player, others)
    return wanted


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


class _Witness:
    """Follows one actor through some ticks, remembering what came just before."""

    def __init__(self, replayer: Replayer, actor: int) -> None:
        self._replayer, self._actor = replayer, actor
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
        for index in (tick.commands[:, 1] == self._actor).nonzero()[0].tolist():
            row, verdict = tick.commands[index].tolist(), int(tick.verdicts[index])
            command = LoggedCommand.of(tick.number, self._replayer.utc_ms, row, verdict)
            for earlier in self._incidents[-COMMANDS_AFTER:]:
                soon = tick.number - earlier.tick <= self._ticks_after
                if soon and len(earlier.after) < COMMANDS_AFTER:
                    earlier.after.append(command)
            if index in refusals:
                self._incidents.append(self._incident(command, *refusals[index]))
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
            name=ended.name if ended else "",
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
        )
