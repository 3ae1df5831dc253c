"""Running a trace through the server's own validator."""

import difflib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from ...errors import InputError
from ...maps import GameMap
from ...server.storage.characters import Character, character_of, spawn_character
from ...sim import GAITS, Commands, Gait, Motion, Move, Refused, Removed, Rules, Tick, Trait, World
from ...sim.codes import ABSENT, EventKind
from .ignored import Ignored, any_ignored, ignored_rows
from .timeline import Source, Timeline
from .traces import PACKET_FUNCS, TraceRow

PLAY_OUT_TICKS_MAX = 100_000
"""After the last row, players finish their moves and their timed gates end, for at most this."""


@dataclass
class PlayerReport:
    corrections: int = 0
    violations: int = 0
    x: int = 0
    y: int = 0
    distance_cm: float = 0
    refusals: list[tuple[TraceRow, Refused]] = field(default_factory=list)
    ignored: list[Ignored] = field(default_factory=list)


def _traits_by_player(rows: Sequence[TraceRow]) -> dict[str, int]:
    """A client acknowledges if it ever does, and is exact if all of its MOVEs are."""
    acking = {row.player for row in rows if row.ack != ABSENT or row.event == "ack"}
    moves = [row for row in rows if row.event == "move"]
    exact = {row.player for row in moves} - {row.player for row in moves if row.exact_x == ABSENT}
    return {
        name: Trait.CLIENT | Trait.ACKS * (name in acking) | Trait.EXACT * (name in exact)
        for name in {row.player for row in rows}
    }


class _Checker:
    def __init__(
        self, rows: Sequence[TraceRow], game_map: GameMap, rules: Rules, timeline: Timeline | None
    ) -> None:
        self._timeline = timeline
        self.world = World(game_map, rules)
        self.reports: dict[str, PlayerReport] = {}
        self._traits = _traits_by_player(rows)
        self._ids: dict[str, int] = {}
        self._commands = Commands()
        self._rows: dict[int, TraceRow] = {}
        self._joining: list[TraceRow] = []
        self._busy: set[str] = set()
        """The players that have a command in the coming tick."""
        self._waiting: dict[str, list[TraceRow]] = {}
        """By player, the rows that are put off until that tick is over."""
        self._characters: dict[str, Character] = {}
        """What each player that has left had, as a server saves it."""
        self._leaving: dict[int, str] = {}
        self._start_ms = rows[0].arrival_ms
        self._ticks = 0

    def _due_ms(self) -> int:
        return self._start_ms + self._ticks * 1000 // self.world.rules.tick_hz

    def _step(self) -> None:
        tick = self.world.step(self._commands, self._due_ms())
        self._ticks += 1
        self._take_events(tick)
        for row in self._joining:
            if self._ids[row.player] not in self.world:
                raise InputError(
                    f"line {row.line}: {row.player} joins at {row.x}, {row.y}, which is not on"
                    " or near open ground; coordinates are map-local, so check the map"
                )
        self._note_rows(tick)
        self._rows.clear()
        self._joining.clear()
        self._busy.clear()
        waiting, self._waiting = self._waiting, {}
        for row in itertools.chain(*waiting.values()):
            self.add(row)

    def _take_events(self, tick: Tick) -> None:
        for event in tick.events_of(EventKind.REFUSED, EventKind.REMOVED):
            if isinstance(event, Refused):
                row = self._rows[event.command]
                self.reports[row.player].refusals.append((row, event))
            elif isinstance(event, Removed):
                player = self._leaving.pop(event.actor)
                left = self._characters[player]
                self._characters[player] = msgspec.structs.replace(left, debt_cm=event.debt_cm)

    def _note_rows(self, tick: Tick) -> None:
        if self._timeline is None and not any_ignored(tick):
            return
        sources = {at: Source(r.line, r.player, r.event_name) for at, r in self._rows.items()}
        for ignored in ignored_rows(self.world, tick, sources):
            self.reports[ignored.player].ignored.append(ignored)
        if self._timeline is not None:
            self._timeline.note(self.world, tick, sources)

    def _is_quiet(self) -> bool:
        actors = self.world.state.actors
        travelling = np.asarray(actors.has_goal)[np.asarray(actors.speed_sub_s) > 0].any()
        return not (len(self._commands) or travelling or (actors.gate_ticks > 0).any())

    def advance_to(self, arrival_ms: int) -> None:
        """Step until the next tick is the one that takes a command arriving at this time."""
        hz = self.world.rules.tick_hz
        for _ in range(PLAY_OUT_TICKS_MAX):
            if self._due_ms() >= arrival_ms:
                return
            if arrival_ms - self._due_ms() > 1000 and self._is_quiet():
                break
            self._step()
        # Nothing happens in between, so leap over it; the server itself did not stall.
        self._ticks = -((self._start_ms - arrival_ms) * hz // 1000)
        self.world.state.totals.now_ms = self._due_ms() - 1000 // hz

    def add(self, row: TraceRow) -> None:
        if row.event == "join" and row.player in self._ids:
            self._make_way(row)
        if self._must_wait(row):
            self._waiting.setdefault(row.player, []).append(row)
            return
        self._commands.arrival_ms = row.arrival_ms
        self._rows[len(self._commands)] = row
        self._busy.add(row.player)
        if row.event == "join":
            self._join(row)
        elif row.player not in self._ids:
            raise self._not_joined(row)
        elif row.event == "leave":
            self._leave(row.player)
        elif row.event in PACKET_FUNCS:
            self._add_packet(self._ids[row.player], row)
        else:
            self._add_action(self._ids[row.player], row)

    def _must_wait(self, row: TraceRow) -> bool:
        """As on a server, a player leaves after its last tick, and returns after it has left."""
        comes_or_goes = row.event in ("join", "leave") and not row.afresh
        return row.player in self._waiting or (comes_or_goes and row.player in self._busy)

    def _not_joined(self, row: TraceRow) -> InputError:
        like = difflib.get_close_matches(row.player, self._ids, 1)
        like += [name for name in self._ids if name.casefold() == row.player.casefold()]
        hint = f"; {like[-1]!r} has, so check the spelling" if like else ""
        what = f"{row.player!r} has a {row.event_name} but has not joined"
        return InputError(f"line {row.line}: {what}{hint}")

    def _make_way(self, join: TraceRow) -> None:
        """Have a player that joins while it is still there leave first."""
        if join.afresh and len(self._commands):
            self._step()
        if join.player not in self._busy:
            self._commands.arrival_ms = join.arrival_ms
            self._busy.add(join.player)
            self._leave(join.player)

    def _join(self, row: TraceRow) -> None:
        saved = None if row.afresh else self._characters.get(row.player)
        character = msgspec.structs.replace(
            saved or Character(name=""), place=(row.x, row.y), heading_degrees=row.rot * 5
        )
        actor = self._ids[row.player] = self.world.new_id()
        traits = self._traits[row.player]
        spawn_character(self._commands, actor, character, traits, self.world.rules)
        self._joining.append(row)
        self.reports.setdefault(row.player, PlayerReport())

    def _leave(self, player: str) -> None:
        self._tally(player)
        actor = self._ids.pop(player)
        self._characters[player] = character_of(self.world.actor(actor), "", self.world.rules)
        self._leaving[actor] = player
        self._commands.remove(actor)

    def _add_packet(self, actor: int, row: TraceRow) -> None:
        func = PACKET_FUNCS[row.event] + (row.value if row.event == "skill" else 0)
        arg = row.value if row.event == "combo" else 0
        exact = (row.exact_x, row.exact_y)
        self._commands.packet(
            actor, Move(func, row.rot, row.x, row.y, row.time_ms, row.ack, *exact, arg)
        )

    def _add_action(self, actor: int, row: TraceRow) -> None:
        commands, ticks = self._commands, self.world.rules.ticks(row.value)
        match row.event, row.gate:
            case "speed", _:
                commands.set_speed(actor, row.value)
            case "walk", _:
                commands.set_walking(actor, bool(row.value))
            case "mount", _:
                commands.set_gait(actor, _mounted_gait(row.value))
            case "teleport", _:
                commands.teleport(actor, row.x, row.y)
            case "knock_back", _:
                commands.knock_back(actor, row.x, row.y, ticks)
            case "grant", _:
                commands.grant(actor, row.value)
            case "ack", _:
                commands.acknowledge(actor, row.value)
            case "gate", gate if gate is not None:
                commands.apply_gate(actor, gate, None if row.value == ABSENT else ticks)
            case "clear", gate if gate is not None:
                commands.clear_gate(actor, gate)

    def _tally(self, player: str) -> None:
        actor, report = self.world.actor(self._ids[player]), self.reports[player]
        assert actor.track is not None
        report.x, report.y = actor.x, actor.y
        report.corrections += actor.track.corrections
        report.violations += actor.track.violations
        report.distance_cm += actor.track.distance_cm

    def finish(self) -> None:
        for _ in range(PLAY_OUT_TICKS_MAX):
            if self._is_quiet():
                break
            self._step()
        for player in self._ids:
            self._tally(player)


def _mounted_gait(value: int) -> Gait:
    """0 is on foot, 1 is the usual horse, and more is a mount's running speed in cm/s."""
    rider = GAITS["rider"]
    return {0: GAITS["warrior"], 1: rider}.get(value) or Gait(Motion(value), rider.walk)


def check_trace(
    rows: Sequence[TraceRow],
    game_map: GameMap,
    rules: Rules | None = None,
    timeline: Timeline | None = None,
) -> dict[str, PlayerReport]:
    """Judge every packet of a trace, and report on each player once its last has played out."""
    if not rows:
        return {}
    checker = _Checker(rows, game_map, rules or Rules(), timeline)
    for row in rows:
        checker.advance_to(row.arrival_ms)
        checker.add(row)
    checker.finish()
    return checker.reports
