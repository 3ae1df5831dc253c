"""The players of a recording, as scripts for bots to follow.

A script holds when each packet was sent, what it named and where its player then was. A bot walks
that route with the shared step, so it is honest whatever the recorded player or its server did.
"""

import collections
import random
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...kernel import I64
from ...replay import Recording
from ...replay.format.blocks import Block
from ...sim.codes import ABSENT, CommandKind, Func, Verdict

SCRIPT_WIDTH = 7
WAIT_MS, FUNC, ARG, AT_X, AT_Y, NAMED_X, NAMED_Y = range(SCRIPT_WIDTH)
"""A row's columns. ``WAIT_MS`` is the time since the row before."""
PACKETS_MAX = 4_000_000
"""Of a longer recording, only this many are replayed."""
_FIRST_WAIT_MS = 1_000
_WAIT_MS_MIN = 20


@dataclass
class Scripts:
    rows: I64 = field(default_factory=lambda: np.zeros((0, SCRIPT_WIDTH), np.int64))
    starts: list[int] = field(default_factory=lambda: [0])
    """Where each player's rows begin, and then the end of the last."""
    map_name: str = ""

    def part(self, index: int, draw: random.Random) -> tuple[tuple[int, int, int], tuple[int, int]]:
        """A bot's rows and starting place. With more bots than players, the rest start midway."""
        lap, player = divmod(index, len(self.starts) - 1)
        first, end = self.starts[player : player + 2]
        start = draw.randrange(first, end) if lap else first
        x, y = self.rows[start, [AT_X, AT_Y]].tolist()
        return (first, start, end), (x, y)


def _accepted_packets(recording: Recording) -> I64:
    """The packets' commands, with a number for each stay in the world in place of the actor."""
    found, count = [], 0
    stays: collections.Counter[int] = collections.Counter()
    for record in recording.records():
        for tick in record.ticks if isinstance(record, Block) else ():
            commands, verdicts = tick.commands, np.frombuffer(tick.verdicts, np.uint8)
            stays.update(commands[commands[:, 0] == CommandKind.SPAWN, 1].tolist())
            taken = commands[
                (commands[:, 0] == CommandKind.PACKET) & (verdicts == Verdict.ACCEPTED)
            ]
            taken[:, 1] = [stays[actor] << 32 | actor for actor in taken[:, 1].tolist()]
            found.append(taken)
            count += len(taken)
        if count >= PACKETS_MAX:
            break
    if not count:
        raise InputError(f"{recording.path}: holds no player's movement to replay")
    return np.concatenate(found)[:PACKETS_MAX]


def read_scripts(path: Path | None) -> Scripts:
    """Raises InputError for a file that is not a recording, or in which no client moved."""
    if path is None:
        return Scripts()
    with Recording(path) as recording:
        packets, map_name = _accepted_packets(recording), recording.header.map.name
    packets = packets[np.argsort(packets[:, 1], kind="stable")]
    _, player, arrival_ms, func, arg, _, x, y, _, _, exact_x, exact_y = packets.T
    first = np.diff(player, prepend=-1) != 0
    wait_ms = np.where(first, _FIRST_WAIT_MS, np.diff(arrival_ms, prepend=0))
    # A destination alone says only that the player was on its way to the one before.
    at_x, at_y = (
        np.select(
            [exact != ABSENT, (func == Func.MOVE) & ~first], [exact, np.roll(named, 1)], named
        )
        for exact, named in ((exact_x, x), (exact_y, y))
    )
    rows = np.stack([np.maximum(wait_ms, _WAIT_MS_MIN), func, arg, at_x, at_y, x, y], axis=1)
    return Scripts(rows, [*np.flatnonzero(first).tolist(), len(rows)], map_name)
