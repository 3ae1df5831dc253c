"""What a file holds, found without its map and whatever state it is in."""

import collections
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...limits import LimitError
from ..format.blocks import Block
from ..format.header import READABLE_FORMATS
from ..format.reader import Damage, Recording
from .roster import kind_name, verdict_name
from .spans import format_time

_PLACES_MAX = 100
"""A summary lists at most this many gaps, and as many damaged places."""
_NOTE_KINDS_MAX = 100


@dataclass
class Summary:
    file: str
    bytes: int
    header: dict[str, Any]
    format_version: Any
    rules_version: Any = None
    unusable: str | None = None
    """Why this Truestep cannot replay the file, if it cannot."""
    embeds_map: bool = False
    first_tick: int = 0
    """Of the first snapshot; the recorded ticks follow it."""
    last_tick: int = 0
    ticks: int = 0
    slept_ticks: int = 0
    started: str = ""
    ended: str = ""
    snapshots: int = 0
    truncated: bool = False
    damage: list[str] = field(default_factory=list)
    gaps: list[tuple[int, int]] = field(default_factory=list)
    commands: dict[str, int] = field(default_factory=collections.Counter)
    verdicts: dict[str, int] = field(default_factory=collections.Counter)
    notes: dict[str, int] = field(default_factory=collections.Counter)


def summarise(path: Path) -> Summary:
    """Read a whole file. Raises InputError only if it has no header, or is past a limit."""
    with Recording(path) as recording:
        header = recording.raw_header
        summary = Summary(str(path), recording.size, header, header.get("format"))
        if isinstance(rules := header.get("rules"), dict):
            summary.rules_version = rules.get("version")
        summary.first_tick, summary.last_tick = recording.first_tick, recording.last_tick
        summary.started = format_time(recording.first_utc_ms)
        summary.ended = format_time(recording.last_utc_ms)
        summary.embeds_map, summary.truncated = recording.embeds_map, recording.truncated
        try:
            if summary.format_version in READABLE_FORMATS:
                _count_records(recording, summary)
            _ = recording.rules
        except LimitError:
            raise
        except InputError as error:
            summary.unusable = str(error).removeprefix(f"{path}: ")
    return summary


def _count_records(recording: Recording, summary: Summary) -> None:
    reached = recording.first_tick
    for record in recording.records():
        if isinstance(record, Damage):
            summary.damage = [*summary.damage, f"after tick {reached}, {record}"][:_PLACES_MAX]
            continue
        if isinstance(record, Block):
            _count_block(record, summary)
        else:
            summary.snapshots += 1
            if record.tick > reached and len(summary.gaps) < _PLACES_MAX:
                summary.gaps.append((reached + 1, record.tick))
        reached = record.tick


def _count_block(block: Block, summary: Summary) -> None:
    summary.ticks += block.tick - block.follows
    summary.slept_ticks += sum(tick.slept for tick in block.ticks)
    for note in block.notes:
        if note.kind in summary.notes or len(summary.notes) < _NOTE_KINDS_MAX:
            summary.notes[note.kind] += 1
    if not block.ticks:
        return
    kinds = np.concatenate([tick.commands[:, 0] for tick in block.ticks])
    verdicts = np.frombuffer(b"".join(tick.verdicts for tick in block.ticks), np.uint8)
    for values, counts, name in (
        (kinds, summary.commands, kind_name),
        (verdicts, summary.verdicts, verdict_name),
    ):
        for value, count in zip(*np.unique(values, return_counts=True), strict=True):
            counts[name(int(value))] += int(count)
