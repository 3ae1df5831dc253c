"""Playing a recording back: seek, step, and look at the world."""

import collections
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..maps import GameMap
from ..sim import Rules, Tick, Verdict, World
from .format.blocks import Block, Note, RecordedTick, Snapshot
from .format.logins import logins_in
from .format.reader import Damage, Mark, Recording
from .tools.roster import Roster
from .tools.spans import WHOLE, Span


class Refusal(NamedTuple):
    """An entry in a recording's index of refused packets."""

    tick: int
    """The tick that judged the packet."""
    utc_ms: int
    actor: int
    """The player's id at that tick."""
    name: str
    """The name that the player logged in with."""
    reason: Verdict
    """Why it was refused. All but ``LAG`` are violations."""


def restored(recording: Recording, snapshot: Snapshot, world: World) -> World:
    """Put a snapshot into a world, and return the world."""
    with recording.blamed():
        world.restore(snapshot.state)
    return world


class Replayer:
    """A world that follows a recording. Ticks that the file has lost are jumped over.

    By default the map is found as ``Recording.load_map`` finds it, and the rules are the recorded
    ones. Raises InputError for another map, an unknown version, or a file with no sound snapshot.

    Attributes:
        world: the same object throughout; do not step it.
        utc_ms: when the server took the present tick.
        recorded: what the file holds on the present tick; None if it came from a snapshot.
        damage: the latest damage that has been passed over, if any.
    """

    def __init__(
        self, path: str | Path, game_map: GameMap | None = None, rules: Rules | None = None
    ) -> None:
        self.recording = recording = Recording(path)
        try:
            rules = rules or recording.rules
            self.game_map = (game_map or recording.load_map()).for_rules(rules.version)
            self.world = World(self.game_map, rules, defers=False)
            recording.check_map(self.game_map)
            self.utc_ms, self._roster = 0, Roster(self.world)
            self._hash: int | None = None
            self._fell_asleep_in_sync, self._began_ms = True, 0
            self.recorded: RecordedTick | None = None
            self.damage: Damage | None = None
            self._ahead: collections.deque[tuple[RecordedTick | Snapshot, int]]
            self._ahead = collections.deque()
            self._start(None)
        except BaseException:
            recording.close()
            raise
        self.first_tick = self.tick

    def close(self) -> None:
        """Close the recording. A ``with`` block does this at its end."""
        self.recording.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.recording.__exit__(*exception)

    @property
    def tick(self) -> int:
        """The tick that ``world`` is at."""
        return self.world.tick

    @property
    def last_tick(self) -> int:
        """``recording.refresh()`` moves it on, if the file is still growing."""
        return self.recording.last_tick

    @property
    def in_sync(self) -> bool:
        """Whether the world is now exactly what the server's was."""
        return self._fell_asleep_in_sync if self._hash is None else self.world.hash() == self._hash

    def login_of(self, actor: int) -> str:
        """The name that a player of ``world`` logged in with, whatever its game has called it."""
        return self._roster.login(actor)

    def seek(self, tick: int) -> None:
        """Go to the state after a tick; if the file lacks it, to the nearest one before.

        A tick before the first leads to the first.
        """
        tick = max(tick, self.first_tick)
        for mark in reversed(self.recording.marks):
            if mark.tick <= self.tick <= tick:
                break  # stepping on from here is no further
            if mark.tick <= tick and isinstance(next(self.recording.records(mark)), Snapshot):
                self._start(mark)
                break
        while self.tick < tick and (upcoming := self._peek()):
            if isinstance(upcoming, Snapshot):
                return
            self._advance(tick)

    def step(self) -> Tick | None:
        """Replay the next tick. Returns None at the end of the file."""
        return self._advance(0)

    def _advance(self, last: int) -> Tick | None:
        """Replay the next tick and, if it is slept, the rest of that sleep up to ``last``."""
        while isinstance(upcoming := self._peek(), Snapshot):
            self._ahead.popleft()
            self._restore(upcoming)
        if upcoming is None:
            return None
        if upcoming.slept and self._hash is not None:
            self._fell_asleep_in_sync = self.in_sync
        if self.tick <= upcoming.follows:
            self._began_ms = self.world.now_ms
        part = upcoming.part(self.tick + 1, max(last, self.tick + 1), self._began_ms)
        self.utc_ms = self._ahead[0][1] - (upcoming.now_ms - part.now_ms)
        if part.number == upcoming.number:
            self._ahead.popleft()
        self.recorded, self._hash = part, part.hash
        tick = part.replay(self.world)
        self._roster.apply(tick.commands, tick.verdicts.tobytes())
        return tick

    def play(
        self, first: int, last: int, *, skip_sleep: bool = False
    ) -> Iterator[tuple[Tick, Roster]]:
        """Replay the ticks from ``first`` to ``last``, each with who is who by its end.

        With ``skip_sleep``, a sleep gives only its last tick.
        """
        self.seek(first - 1)
        while self.tick < last and (tick := self._advance(last if skip_sleep else 0)):
            if tick.number > last:
                return
            yield tick, self._roster

    def scan(
        self, first: int = 0, *, skip_sleep: bool = False
    ) -> Iterator[tuple[RecordedTick, int, Roster]]:
        """Each recorded tick from ``first`` on, its time of day and who is who.

        Nothing is simulated, and the replayer does not move. With ``skip_sleep``, a sleep gives
        only its first tick.
        """
        scratch = World(self.game_map, self.world.rules)
        roster, lost, began_ms = Roster(scratch), True, 0
        for record in self.recording.records(self.recording.mark_before(first - 1)):
            if isinstance(record, Damage):
                lost, self.damage = True, record
            elif isinstance(record, Block):
                for tick in record.ticks:
                    roster.apply(tick.commands, tick.verdicts)
                    numbers = range(max(first, tick.follows + 1), tick.number + 1)
                    for number in numbers[:1] if skip_sleep else numbers:
                        part = tick.part(number, number, began_ms)
                        yield part, record.utc_ms_of(part), roster
                    began_ms = tick.now_ms
            elif lost or record.after_gap:
                roster.reset(restored(self.recording, record, scratch), logins_in(record))
                lost, began_ms = False, scratch.now_ms

    def refusals(self) -> Iterator[Refusal]:
        """Every packet that the server refused, in order. The replayer does not move."""
        for tick, utc_ms, roster in self.scan(skip_sleep=True):
            if max(tick.verdicts, default=0) >= Verdict.TOO_FAST:
                verdicts = np.frombuffer(tick.verdicts, np.uint8)
                for index in np.flatnonzero(verdicts >= Verdict.TOO_FAST).tolist():
                    actor, reason = int(tick.commands[index, 1]), Verdict(tick.verdicts[index])
                    yield Refusal(tick.number, utc_ms, actor, roster.label(actor), reason)

    def find_player(self, player: str, span: Span = WHOLE) -> tuple[int, int] | None:
        """The first tick of a span on which an actor answers to a name or ``#id``, and its id.

        If nobody logged in with the name, it is the first that a game showed under it.
        """
        shown = None
        for tick, roster in _roster_changes(self, span):
            if found := roster.find(player):
                return tick, found[-1]
            shown = shown or next(((tick, actor) for actor in roster.shown_as(player)), None)
        return shown

    def notes(self) -> Iterator[Note]:
        """Every annotation, in order. The replayer does not move."""
        for record in self.recording.records():
            if isinstance(record, Block):
                yield from record.notes

    def _start(self, mark: Mark | None) -> None:
        self._cursor = self.recording.records(mark)
        self._ahead.clear()
        self._lost = False
        for record in self._cursor:
            if isinstance(record, Snapshot):
                return self._restore(record)
        raise InputError(f"{self.recording.path}: holds no sound snapshot to start from")

    def _restore(self, snapshot: Snapshot) -> None:
        self._roster.reset(restored(self.recording, snapshot, self.world), logins_in(snapshot))
        self.recorded, self._hash, self.utc_ms = None, snapshot.hash, snapshot.utc_ms

    def _peek(self) -> RecordedTick | Snapshot | None:
        """The next tick, or the snapshot at the far side of lost ticks."""
        while not self._ahead and (record := next(self._cursor, None)):
            if isinstance(record, Damage):
                self._lost, self.damage = True, record
            elif isinstance(record, Block):
                self._ahead.extend((tick, record.utc_ms_of(tick)) for tick in record.ticks)
            elif self._lost or record.after_gap:
                self._ahead.append((record, record.utc_ms))
                self._lost = False
        return self._ahead[0][0] if self._ahead else None


def _roster_changes(replayer: Replayer, span: Span) -> Iterator[tuple[int, Roster]]:
    version = -1
    for tick, _, roster in replayer.scan(span.first, skip_sleep=True):
        if tick.number > span.last:
            return
        if roster.version != version:
            version = roster.version
            yield tick.number, roster


def players_meant(parts: Iterable[tuple[Replayer, Span]], typed: str) -> list[str]:
    """A login or an id as it was typed; else all players that were shown under the name.

    Failing those, it is as it was typed if some other actor has that name.
    """
    logins: set[str] = set()
    is_known = False
    for part in parts:
        for _, roster in _roster_changes(*part):
            if found := roster.find(typed):
                if typed.startswith("#") or roster.clients.intersection(found):
                    return [typed]
                is_known = True
            logins.update(map(roster.label, roster.shown_as(typed)))
    return sorted(logins) or [typed] * is_known
