"""Watching one world, tick by tick, on behalf of a list of suspects."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ...kernel.compiler import prepare
from ...sim import Refused, Tick, World
from ...sim.codes import CommandKind
from ...sim.commands import decode_name
from ...sim.events import decode_event
from ..replayer import Replayer
from ..tools.roster import FIRST_ARGUMENT
from ..tools.spans import WHOLE, Span
from .evidence import Moment, Reading
from .ranking import Person, Suspects
from .reading import read_tick
from .state import SIGN_WIDTH, SIGNS_PER_COMMAND_MAX, Followed, Leg, Lookout, Report, Sign

Rows = Mapping[int, tuple[str, int]]
"""For a tick of a trace: by actor, the name that the trace gives it and its line."""


def compile_watch() -> None:
    """Compile a watch's kernels, or load them from the cache, so that no tick has to."""
    prepare(read_tick)


class Watch:
    """Call ``see`` after each step of the world. Ticks may be left out, as in a sleep or a gap.

    ``login_of`` names the players who are there already. By default their names in the world do.

    Attributes:
        file: the recording that findings point to, if any. It may be set between two ticks.
    """

    def __init__(
        self,
        suspects: Suspects,
        world: World,
        zone: str = "",
        file: Path | None = None,
        login_of: Callable[[int], str] | None = None,
    ) -> None:
        self.file, self._login_of = file, login_of or world.name
        self._suspects, self._world, self._zone = suspects, world, zone
        self._lookout = Lookout(
            followed=Followed.allocate(1), report=Report(), leg=Leg(), signs=np.zeros(0, np.int64)
        )
        self._start()

    def _start(self) -> None:
        """Forget every actor's way so far, and learn who is in the world."""
        world = self._world
        self._seen = world.tick
        if self._lookout.followed.rows.top:
            self._lookout.followed = Followed.allocate(1)
        clients = np.flatnonzero(world.state.tracks.rows.live).tolist()
        self._people = {actor: self._person(actor, self._login_of(actor)) for actor in clients}

    def _person(self, actor: int, name: str) -> Person:
        serial = int(self._world.state.actors.serial[actor])
        return Person(name) if name else Person(f"#{actor}", (self._zone, serial))

    def see(self, tick: Tick, utc_ms: int | None = None, *, rows: Rows | None = None) -> None:
        """Take in the tick that the world has just taken, and its time of day if it has one."""
        if tick.number != self._seen + 1:
            self._start()
        self._seen = tick.number
        if not (len(tick.verdicts) or len(tick.event_rows)):
            return
        lookout, state = self._make_room(tick), self._world.state
        commands, events = tick.commands.reshape(-1), tick.event_rows.reshape(-1)
        if count := read_tick(lookout, state, commands, tick.verdicts, events):
            for sign in lookout.signs[: count * SIGN_WIDTH].reshape(-1, SIGN_WIDTH).tolist():
                self._take(sign, tick, utc_ms, rows or {})

    def _make_room(self, tick: Tick) -> Lookout:
        lookout, actors = self._lookout, len(self._world.state.actors.rows.live)
        if len(lookout.followed.rows.live) < actors:
            lookout.followed = lookout.followed.grown(actors)
        words = (len(tick.verdicts) * SIGNS_PER_COMMAND_MAX + len(tick.event_rows)) * SIGN_WIDTH
        if len(lookout.signs) < words:
            lookout.signs = np.zeros(2 * words, np.int64)
        return lookout

    def _identify(self, actor: int, command: list[int]) -> None:
        """A player keeps the name that it came with, whatever a game shows in its place."""
        if command[0] == CommandKind.SPAWN:
            self._people[actor] = self._person(actor, "")
        elif actor not in self._people or self._people[actor].unnamed:
            self._people[actor] = self._person(actor, decode_name(command[FIRST_ARGUMENT:]))

    def _take(self, sign_row: list[int], tick: Tick, utc_ms: int | None, rows: Rows) -> None:
        sign, actor, x, y, amount, out_of, span_ms = sign_row
        if sign == Sign.IDENTITY:
            self._identify(actor, tick.commands[amount].tolist())
            return
        person, line = self._people.get(actor) or self._person(actor, ""), None
        if actor in rows:
            name, line = rows[actor]
            person = person if name == person.name else Person(name)

        def moment(x: int, y: int) -> Moment:
            return Moment(self._zone, tick.number, utc_ms, actor, x, y, self.file, line)

        if sign == Sign.REFUSAL:
            refusal = decode_event(tick.event_rows[amount].tolist())
            if isinstance(refusal, Refused) and refusal.is_violation:
                place = moment(refusal.track_x, refusal.track_y)
                self._suspects.count_violation(person, refusal, place)
            return
        reading = Reading(amount, out_of, span_ms, tick.now_ms if utc_ms is None else utc_ms)
        if self._suspects.bears_on(person, sign, reading):
            window_ms = self._world.rules.lag_window_ms
            self._suspects.weigh(person, sign, reading, moment(x, y), window_ms)


def read_recording(suspects: Suspects, replayer: Replayer, span: Span = WHOLE) -> None:
    """Simulate a span of a recording, and watch it."""
    replayer.seek(span.first - 1)
    zone, path = replayer.recording.header.zone, replayer.recording.path
    watch = Watch(suspects, replayer.world, zone, path, replayer.login_of)
    for tick, _ in replayer.play(*span, skip_sleep=True):
        watch.see(tick, replayer.utc_ms)
