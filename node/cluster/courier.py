"""Letters between a cluster's zones, through a mailbox key for each zone that is sent any.

A letter is posted only once a stored checkpoint of its sender holds it, and leaves the mailbox only
once a stored checkpoint of its reader has taken it. The mailbox notes each sender's latest serial,
and the reader's checkpoint counts what it has taken, so repeating either step is harmless.
"""

import asyncio
import collections
import contextlib
import itertools
import logging
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ...errors import InputError
from ...server import Server
from ...server.interzone.instances import is_instance
from ...server.interzone.post import POST_PART, Letter, Outbox, read_outbox
from ...server.logs import log_sparingly
from .hosting import Hosting
from .records import MAIL_PREFIX, MailRecord, mail_key
from .store import Conflict, Unavailable

POLL_S = 0.1
"""A node asks this often whether any mailbox has been written."""
MAILBOX_BYTES_MAX = 384 * 1024
"""Further letters wait in their senders' outboxes."""
SENDERS_MAX = 2_000
"""A mailbox forgets any earlier sender, whose crash could then repeat its last letters."""
_ENVELOPE_BYTES = 250
_WRITES_PER_ROUND = 200
"""Of other nodes' writes, the most that are looked at before this node posts again."""


class _Parcel(NamedTuple):
    outbox: Outbox
    letter: Letter
    zone: str
    """Whose outbox it is."""


def _size(letter: Letter) -> int:
    return len(letter.packed) + _ENVELOPE_BYTES


def _filled(mailbox: MailRecord, parcels: list[_Parcel]) -> tuple[MailRecord, list[_Parcel]]:
    """A mailbox with as many more letters as fit, and those of them that it now has or has had."""
    letters, senders, posted = list(mailbox.letters), dict(mailbox.senders), []
    room = MAILBOX_BYTES_MAX - sum(map(_size, letters))
    for outbox, letter, zone in parcels:
        if letter.serial > senders.get(outbox.series, 0):
            if (room := room - _size(letter)) < 0:
                break
            letters.append(letter)
            senders.pop(outbox.series, None)
            senders[outbox.series] = letter.serial
        posted.append(_Parcel(outbox, letter, zone))
    senders = dict(itertools.islice(senders.items(), max(0, len(senders) - SENDERS_MAX), None))
    return replace(mailbox, letters=tuple(letters), senders=senders), posted


class Courier:
    """Call ``look`` before each tick, and run ``run_forever``."""

    def __init__(self, server: Server, hosting: Hosting) -> None:
        self._server, self._post, self._hosting = server, server.post, hosting
        self._bucket, self._membership = hosting.bucket, hosting.membership
        self._stored: dict[str, int] = {}
        """By zone: the serial of the last letter that a stored checkpoint has."""
        self._asked: dict[str, int] = {}
        self._taken: dict[str, int] = {}
        """By zone: how many letters a stored checkpoint has read."""
        self._unvisited: set[str] = set()
        """The zones whose mailboxes may have letters to read or to remove."""
        self._revision = 0
        self._due = asyncio.Event()
        hosting.on_stored = self._note_checkpoint

    def look(self) -> None:
        """Ask for a checkpoint of each zone that has sent something since its last."""
        for zone, outbox in self._post.sending.items():
            if outbox.serial > self._asked.get(zone, 0):
                self._asked[zone] = outbox.serial
                self._hosting.ask_checkpoint(zone)

    def _note_checkpoint(self, zone: str, parts: Mapping[str, bytes], *, opening: bool) -> None:
        saved = read_outbox(parts[POST_PART]) if POST_PART in parts else Outbox()
        if opening:
            self._asked[zone] = saved.serial
        if opening or saved.taken != self._taken.get(zone):
            self._unvisited.add(zone)
        self._stored[zone], self._taken[zone] = saved.serial, saved.taken
        if saved.letters or opening:
            self._due.set()

    async def run_forever(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_S):
                    await self._due.wait()
            self._due.clear()
            for by_zone in (self._stored, self._asked, self._taken):
                for zone in by_zone.keys() - self._server.zones.keys():
                    del by_zone[zone]
            with contextlib.suppress(Unavailable):
                await self._post_all()
                await self._find_writes()
                await self._visit_all()

    # Posting

    async def _post_all(self) -> None:
        by_target = collections.defaultdict(list)
        for zone, outbox in self._post.sending.items():
            for letter in outbox.letters:
                if letter.serial <= self._stored.get(zone, 0):
                    by_target[letter.to].append(_Parcel(outbox, letter, zone))
        if not all(map(self._server.has_zone, by_target)):
            await self._membership.refresh(latest=True)
        gone: list[_Parcel] = []
        try:
            for target, parcels in by_target.items():
                gone += await self._post_to(target, parcels)
        finally:
            self._remove(gone)

    async def _post_to(self, target: str, parcels: list[_Parcel]) -> list[_Parcel]:
        """Gives those that need wait no longer."""
        if not self._server.has_zone(target):
            self._post.counts["dropped"] += len(parcels)
            return parcels
        try:
            found, revision = await self._bucket.read(mail_key(target), MailRecord)
            mailbox, posted = _filled(found or MailRecord(zone=target), parcels)
            if mailbox != found:
                await self._bucket.write(mail_key(target), mailbox, revision)
        except Conflict:
            self._due.set()
            return []
        except InputError as error:
            _log_unreadable(error)
            return []
        return posted

    def _remove(self, gone: list[_Parcel]) -> None:
        serials = collections.defaultdict(set)
        for outbox, letter, zone in gone:
            if self._post.sending.get(zone) is outbox:  # or its zone has opened again
                serials[zone].add(letter.serial)
        for zone, sent in serials.items():
            self._post.remove(zone, sent)

    # Reading

    async def _find_writes(self) -> None:
        for _ in range(_WRITES_PER_ROUND):
            try:
                found = await self._bucket.read_next(MAIL_PREFIX, MailRecord, self._revision)
            except InputError as error:  # it hides all later writes, so look everywhere
                _log_unreadable(error)
                self._unvisited |= self._server.zones.keys()
                return
            if not found.revision:
                return
            if found.record and found.record.letters:
                await self._note_write(found.record.zone)
            self._revision = found.revision
        self._due.set()

    async def _note_write(self, zone: str) -> None:
        if zone in self._server.zones:
            self._unvisited.add(zone)
        elif is_instance(zone) and not self._server.has_zone(zone):
            await self._membership.refresh(latest=True)
            if not self._server.has_zone(zone):  # it was posted as the instance closed
                await self._bucket.purge(mail_key(zone))

    async def _visit_all(self) -> None:
        self._unvisited &= self._server.zones.keys()
        for zone in list(filter(self._hosting.admitting, self._unvisited)):
            self._unvisited.discard(zone)
            done = False
            try:
                with contextlib.suppress(Conflict):
                    done = await self._visit(zone)
            except InputError as error:
                _log_unreadable(error)
            finally:
                if not done:
                    self._unvisited.add(zone)

    async def _visit(self, zone: str) -> bool:
        """Hand over what is new in a zone's mailbox, and remove what is safely read."""
        mailbox, revision = await self._bucket.read(mail_key(zone), MailRecord)
        if mailbox is None or not mailbox.letters:
            return True
        await self._membership.refresh()  # a letter may name an instance
        if not self._hosting.admitting(zone):
            return False
        outbox, total = self._post.outboxes[zone], mailbox.removed + len(mailbox.letters)
        fresh = mailbox.letters[max(0, outbox.taken - mailbox.removed) :]
        outbox.taken = max(outbox.taken, total)
        for letter in fresh:
            self._post.hand_over(letter)
        if fresh and sum(map(_size, mailbox.letters)) > MAILBOX_BYTES_MAX / 2:
            self._hosting.ask_checkpoint(zone)
        if (safe := min(self._taken.get(zone, 0), total) - mailbox.removed) > 0:
            rest = replace(mailbox, letters=mailbox.letters[safe:], removed=mailbox.removed + safe)
            await self._bucket.write(mail_key(zone), rest, revision)
        return True


def _log_unreadable(error: InputError) -> None:
    log_sparingly(logging.ERROR, "mailbox_unreadable", cause=str(error))
