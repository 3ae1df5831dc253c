"""Rows of a trace that could not apply, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...sim import Gate, Tick, Verdict, World
from ...sim.actions import KNOCK_BACK_CM_MAX, LANDING_RADIUS_CM
from ...sim.codes import CommandKind
from ...sim.status.gates import BLOCKS_PUSH, gates_in
from .timeline import Source

_UNPUSHED = " or ".join(gate.name.lower() for gate in sorted(gates_in(BLOCKS_PUSH)))


@dataclass(frozen=True, slots=True)
class Ignored:
    line: int
    arrival_ms: int
    player: str
    event: str
    why: str


def any_ignored(tick: Tick) -> bool:
    return Verdict.IGNORED in tick.verdicts.tobytes()


def ignored_rows(world: World, tick: Tick, sources: Mapping[int, Source]) -> Iterator[Ignored]:
    """Of players that are in the world. ``sources`` is by index among the tick's commands."""
    for at in np.flatnonzero(tick.verdicts == Verdict.IGNORED).tolist():
        kind, actor, arrival_ms, first, second, *_ = tick.commands[at].tolist()
        if at in sources and actor in world:
            row = sources[at]
            yield Ignored(row.line, arrival_ms, row.player, row.event, _why(kind, first, second))


def _why(kind: int, first: int, second: int) -> str:
    """From a command's kind and its first two arguments."""
    match kind:
        case CommandKind.TELEPORT:
            return f"there is no open ground within {LANDING_RADIUS_CM} cm of {first},{second}"
        case CommandKind.KNOCK_BACK if max(abs(first), abs(second)) > KNOCK_BACK_CM_MAX:
            return f"{first},{second} is over the limit of {KNOCK_BACK_CM_MAX} cm along an axis"
        case CommandKind.KNOCK_BACK:
            return f"a player under the gate {_UNPUSHED} cannot be pushed"
        case CommandKind.APPLY_GATE if second == 0:
            return "a gate of 0 ms holds nobody; without a value it lasts until it is cleared"
        case CommandKind.CLEAR_GATE if first in list(Gate):
            return f"the gate {Gate(first).name.lower()} was not on"
        case CommandKind.ACK:
            return f"change {first} had not been issued; --timeline shows the latest number"
    return "it cannot apply to this player now"
