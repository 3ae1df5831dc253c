"""Checking a server's own recordings, whose ticks stand where a trace has lines."""

from collections.abc import Callable, Iterable

from ...kernel import I64
from ...replay import Recording, Replayer
from ...replay.format.blocks import Block
from ...replay.format.logins import logins_in
from ...replay.format.reader import Damage
from ...replay.tools.roster import kind_name
from ...replay.tools.spans import format_time
from ...sim import Func, World
from ...sim.codes import CommandKind
from .exact_checking import ExactChecker, RowAt
from .reports import PlayerReport, Watchers

_PACKET_NAMES = {int(func): func.name.lower() for func in Func}


def check_recordings(replayers: Iterable[Replayer], watchers: Watchers) -> dict[str, PlayerReport]:
    """As ``check_trace``, with one report on each player for all of the files."""
    reports: dict[str, PlayerReport] = {}
    for replayer in replayers:
        world = World(replayer.game_map, replayer.world.rules, defers=False)
        checker = ExactChecker(world, replayer.game_map, watchers)
        checker.reports = reports
        _play(replayer, checker, watchers)
        checker.tally_all()
    return reports


def _play(replayer: Replayer, checker: ExactChecker, watchers: Watchers) -> None:
    recording, lost = replayer.recording, True
    for record in recording.records():
        if isinstance(record, Damage):
            lost, replayer.damage = True, record
        elif not isinstance(record, Block):
            if lost or record.after_gap:
                with recording.blamed():
                    checker.restore(record.state, logins_in(record))
                lost = False
        elif not lost:
            for tick in record.ticks:
                if tick.slept:
                    tick.replay(checker.world)
                    continue
                watchers.adviser.name_place = _namer(recording, record.utc_ms_of(tick))
                checker.replay(tick.commands, tick.now_ms, _rows(tick.number, tick.commands))


def _namer(recording: Recording, utc_ms: int) -> Callable[[int], str]:
    return lambda tick: f"tick {tick} of {recording.path.name}, {format_time(utc_ms)}"


def _rows(tick: int, commands: I64) -> RowAt:
    def row(at: int) -> tuple[int, str]:
        kind, _, _, func = commands[at, :4].tolist()
        is_packet = kind == CommandKind.PACKET
        return tick, _PACKET_NAMES.get(func, "skill") if is_packet else kind_name(kind)

    return row
