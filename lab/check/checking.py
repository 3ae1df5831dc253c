"""Judging an ordinary trace, whose rows are turned into commands as a server would turn them."""

import difflib
import itertools
from collections.abc import Sequence

import msgspec

from ...errors import InputError
from ...maps import GameMap
from ...server.storage.characters import Character, read_character, spawn_character
from ...sim import GAITS, Commands, Gait, Motion, Move, Refused, Removed, Rules, Tick, Trait, World
from ...sim.codes import ABSENT, EventKind
from .advice import Adviser
from .reports import PLAY_OUT_TICKS_MAX, Checker, PlayerReport, Watchers
from .timeline import Source, Timeline
from .traces import PACKET_FUNCS, TraceRow

_NEW = Character(name="")


def _traits_by_player(rows: Sequence[TraceRow]) -> dict[str, int]:
    """A client acknowledges if it ever does, and is exact if all of its MOVEs are."""
    acking = {row.player for row in rows if row.ack != ABSENT or row.event == "ack"}
    moves = [row for row in rows if row.event == "move"]
    exact = {row.player for row in moves} - {row.player for row in moves if row.exact_x == ABSENT}
    return {
        name: Trait.CLIENT | Trait.ACKS * (name in acking) | Trait.EXACT * (name in exact)
        for name in {row.player for row in rows}
    }


class _RowChecker(Checker):
    def __init__(
        self, rows: Sequence[TraceRow], game_map: GameMap, rules: Rules, watchers: Watchers
    ) -> None:
        super().__init__(World(game_map, rules, defers=False), game_map, watchers)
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

    def step(self) -> None:
        tick = self.world.step(self._commands, self._due_ms())
        self._ticks += 1
        self._take_events(tick)
        for row in self._joining:
            if self._ids[row.player] not in self.world:
                raise InputError(
                    f"line {row.line}: {row.player} joins at {row.x}, {row.y}, which is not on"
                    " or near open ground; coordinates are map-local, so check the map"
                )
        self.note_rows(tick, self._sources())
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
                self._characters[player] = read_character(self.world, event.actor, _NEW)

    def _sources(self) -> dict[int, Source]:
        return {at: Source(row.line, row.player, row.event_name) for at, row in self._rows.items()}

    def is_quiet(self) -> bool:
        return not len(self._commands) and self.is_at_rest(slice(None))

    def advance_to(self, arrival_ms: int) -> None:
        """Step until the next tick is the one that takes a command arriving at this time."""
        hz = self.world.rules.tick_hz
        for _ in range(PLAY_OUT_TICKS_MAX):
            if self._due_ms() >= arrival_ms:
                return
            if arrival_ms - self._due_ms() > 1000 and self.is_quiet():
                break
            self.step()
        # Nothing happens in between, so leap over it; the server itself did not stall.
        self._ticks = -((self._start_ms - arrival_ms) * hz // 1000)
        self.world.state.totals.now_ms = self._due_ms() - 1000 // hz

    def add(self, row: TraceRow) -> None:
        if row.event == "join" and row.player in self._ids:
            self._leave_before_rejoining(row)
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

    def _leave_before_rejoining(self, join: TraceRow) -> None:
        """Have a player that joins while it is still there leave first."""
        if join.afresh and len(self._commands):
            self.step()
        if join.player not in self._busy:
            self._commands.arrival_ms = join.arrival_ms
            self._busy.add(join.player)
            self._leave(join.player)

    def _join(self, row: TraceRow) -> None:
        saved = None if row.afresh else self._characters.get(row.player)
        character = msgspec.structs.replace(
            saved or _NEW, place=(row.x, row.y), heading_degrees=row.rot * 5
        )
        actor = self._ids[row.player] = self.world.new_id()
        traits, self.counted_cm[actor] = self._traits[row.player], 0
        spawn_character(self._commands, actor, character, traits, self.world)
        self._joining.append(row)
        self.report_of(row.player)

    def _leave(self, player: str) -> None:
        self._tally(player)
        actor = self._ids.pop(player)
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
        track, report = self.tally(player, self._ids[player]).track, self.reports[player]
        assert track is not None
        report.corrections += track.corrections
        report.violations += track.violations

    def finish(self) -> None:
        self.play_out()
        for player in self._ids:
            self._tally(player)
        self.adviser.end_all()


def _mounted_gait(value: int) -> Gait:
    """0 is on foot, 1 is the usual horse, and more is a mount's running speed in cm/s."""
    rider = GAITS["rider"]
    return {0: GAITS["warrior"], 1: rider}.get(value) or Gait(Motion(value), rider.walk)


def check_trace(
    rows: Sequence[TraceRow],
    game_map: GameMap,
    rules: Rules | None = None,
    timeline: Timeline | None = None,
    adviser: Adviser | None = None,
) -> dict[str, PlayerReport]:
    """Judge every packet of a trace, and report on each player once its last has played out."""
    if not rows:
        return {}
    checker = _RowChecker(
        rows, game_map, rules or Rules(), Watchers(timeline, adviser or Adviser())
    )
    for row in rows:
        checker.advance_to(row.arrival_ms)
        checker.add(row)
    checker.finish()
    return checker.reports
