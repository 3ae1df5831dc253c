"""Between a data folder's two forms. Each way is one transaction, and needs no map or game.

Folding finishes what the workers left half done: departures are written to their characters' rows,
and unread letters go back into outboxes. Each zone's checkpoint then waits in its row for recovery.
"""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...errors import InputError
from ...server.interzone.instances import Charter, is_instance
from ...server.interzone.post import POST_PART, Letter, Outbox, read_outbox
from ...server.storage.sqlite import ZoneRow, delete_zones, write_zones
from ..cluster import records
from ..cluster.checkpoints import Checkpoint, assemble, further_keys, split
from ..cluster.records import CharacterRecord, MailRecord, PartRecord, Roster, ZoneRecord
from ..config import AFRESH
from .table import Table, keep_character

CHARTER_PART = "charter"
"""Of a folded instance: the roster's charter, which may be later than the one that it saved."""
_UNOPENED = Checkpoint(
    map_name="",
    map_digest="",
    rules_version=0,
    tick_hz=0,
    utc_ms=0,
    final=True,
    world=b"",
    parts={},
    stays=[],
)
"""For an instance that a game has asked for, and of which nothing is stored yet."""


def zones_in(table: Table) -> list[str]:
    """Those that a worker has opened."""
    keys = table.keys_under(records.ZONE_PREFIX)
    return [records.name_in(key) for key in keys if key.count(".") == 1]


def fold(database: sqlite3.Connection, file: Path, *, discard_damaged: bool = False) -> None:
    """Empty the table ``bucket`` of a file into the others. Raises InputError."""
    table = Table(database)
    try:
        charters = (table.get(records.ROSTER_KEY, Roster) or Roster()).instances
        names = [name for name in zones_in(table) if not is_instance(name)] + list(charters)
        found = {name: _checkpoint_of(table, name, discard_damaged) for name in names}
        checkpoints = {name: checkpoint for name, checkpoint in found.items() if checkpoint}
        for checkpoint in checkpoints.values():
            _finish_departures(table, checkpoint)
        _return_letters(table, checkpoints)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    rows = {name: _row_of(checkpoints.get(name), charters.get(name)) for name in names}
    write_zones(database, file.parent, rows)
    database.execute("DELETE FROM bucket")


def _checkpoint_of(table: Table, zone: str, discard_damaged: bool) -> Checkpoint | None:
    try:
        head = table.get(records.zone_key(zone), ZoneRecord)
        if head is None or not head.digest:
            return None
        return assemble(head, [table.get(key, PartRecord) for key in further_keys(zone, head)])
    except InputError as error:
        if discard_damaged:
            return None
        raise InputError(f"the checkpoint of {zone} cannot be used: {error}; {AFRESH}") from None


def _finish_departures(table: Table, checkpoint: Checkpoint) -> None:
    for stay in checkpoint.stays:
        if stay.left is not None:
            held = table.get(records.character_key(stay.name), CharacterRecord)
            if held and (held.holder, held.serial) == stay.id:
                keep_character(table.database, stay.left)


def _return_letters(table: Table, checkpoints: Mapping[str, Checkpoint]) -> None:
    """Leave each unread letter in one outbox: its sender's or, if that has gone, its reader's."""
    mailboxes = {box.zone: box for _, box in table.records_under(records.MAIL_PREFIX, MailRecord)}
    saved = {zone: checkpoint.parts.get(POST_PART) for zone, checkpoint in checkpoints.items()}
    outboxes = {zone: read_outbox(part) if part else Outbox() for zone, part in saved.items()}
    unread: dict[str, list[Letter]] = {zone: [] for zone in outboxes}
    for zone, mailbox in mailboxes.items():
        taken = outboxes[zone].taken if zone in outboxes else 0
        for letter in mailbox.letters[max(0, taken - mailbox.removed) :]:
            unread.get(letter.sender if letter.sender in unread else zone, []).append(letter)
    for zone, outbox in outboxes.items():
        posted = {to: box.senders.get(outbox.series, 0) for to, box in mailboxes.items()}
        letters = unread[zone] + [
            each for each in outbox.letters if each.serial > posted.get(each.to, 0)
        ]
        checkpoints[zone].parts.pop(POST_PART, None)
        if part := _outbox_with(letters).save():
            checkpoints[zone].parts[POST_PART] = part


def _outbox_with(letters: list[Letter]) -> Outbox:
    numbered = [replace(letter, serial=serial) for serial, letter in enumerate(letters, 1)]
    waiting_bytes = sum(len(letter.packed) for letter in letters)
    return Outbox(serial=len(letters), letters=numbered, waiting_bytes=waiting_bytes)


def _row_of(checkpoint: Checkpoint | None, charter: Charter | None) -> ZoneRow:
    if charter is not None:
        checkpoint = checkpoint or _UNOPENED
        parts = checkpoint.parts | {CHARTER_PART: msgspec.msgpack.encode(charter)}
        checkpoint = replace(checkpoint, parts=parts)
    if checkpoint is None:
        return ZoneRow(None)
    players = sum(stay.left is None for stay in checkpoint.stays)
    return ZoneRow(None, players, checkpoint=replace(checkpoint, stays=[]).pack())


def unfold(
    database: sqlite3.Connection, packed: Mapping[str, bytes], charters: Mapping[str, Charter]
) -> None:
    """Give the workers the checkpoints of zones that hold no player, in place of their rows."""
    table = Table(database)
    for zone, checkpoint in packed.items():
        head, further = split(checkpoint)
        table.put(records.zone_key(zone), head)
        for key, part in zip(further_keys(zone, head), further, strict=True):
            table.put(key, PartRecord(data=part))
    table.put(records.ROSTER_KEY, Roster(instances=dict(charters)))
    delete_zones(database, packed)
