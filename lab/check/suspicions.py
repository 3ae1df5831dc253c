"""Finding the suspects of a trace or a capture, while it is checked."""

from collections.abc import Mapping
from pathlib import Path

from ...replay.suspects import Suspects, Watch
from ...sim import Tick, World
from .advice import Adviser
from .timeline import Source


class Suspector(Adviser):
    """Takes the adviser's place, and so is shown every tick."""

    def __init__(self, suspects: Suspects, trace: Path) -> None:
        super().__init__()
        self._suspects, self._trace = suspects, trace

    def begin(self, world: World, base_cm: tuple[int, int]) -> None:
        self._watch = Watch(self._suspects, world, file=self._trace)

    def note(self, world: World, tick: Tick, sources: Mapping[int, Source]) -> None:
        rows = {int(tick.commands[at, 1]): (row.player, row.line) for at, row in sources.items()}
        self._watch.see(tick, rows=rows)
