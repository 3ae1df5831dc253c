"""Letters between zones. A letter waits in its sender's outbox, which is saved with that zone.

One server moves a letter from the outbox to its reader in one step between two ticks, so a moment
has it in exactly one of them. A cluster's courier does the moving instead.
"""

import collections
import secrets
from collections.abc import Callable, Container

import msgspec

from ...errors import InputError
from ..zone import Zone

POST_PART = "post"
POST_VERSION = 1
OUTBOX_LETTERS_MAX = 10_000
OUTBOX_BYTES_MAX = 4 << 20
"""With either waiting in a zone's outbox, one more letter raises InputError."""


class Letter(msgspec.Struct, frozen=True, array_like=True):
    sender: str
    to: str
    topic: str
    """Empty in the notice that an instance has closed."""
    packed: bytes
    serial: int
    """Counts its sender's letters."""


class Outbox(msgspec.Struct):
    """All that is saved of a zone's post."""

    version: int = POST_VERSION
    series: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))
    """New whenever the zone starts afresh, and ``serial`` with it."""
    serial: int = 0
    letters: list[Letter] = []
    waiting_bytes: int = 0
    taken: int = 0
    """In a cluster: how many letters it has read from its mailbox."""

    def save(self) -> bytes | None:
        return msgspec.msgpack.encode(self) if self.serial or self.taken else None


def read_outbox(saved: bytes) -> Outbox:
    """Raises InputError."""
    try:
        outbox = msgspec.msgpack.decode(saved, type=Outbox)
    except msgspec.DecodeError as error:
        raise InputError(f"the zone's saved messages are damaged: {error}") from None
    if outbox.version > POST_VERSION:
        raise InputError(
            f"the zone's saved messages are of version {outbox.version},"
            f" and this release reads up to {POST_VERSION}"
        )
    return outbox


class Post:
    def __init__(self) -> None:
        self.outboxes: dict[str, Outbox] = collections.defaultdict(Outbox)
        self.sending: dict[str, Outbox] = {}
        """The outboxes that are not empty."""
        self.counts: collections.Counter[str] = collections.Counter()
        """Letters ``delivered``, and ``dropped`` because their zone was gone."""
        self._readers: dict[str, Callable[[Letter], None]] = {}

    def listen(self, zone: Zone, reader: Callable[[Letter], None]) -> None:
        """Call it after adding the reader's own saved part, whose saving may send letters."""
        self._readers[zone.name] = reader
        zone.saved_parts[POST_PART] = self.outboxes[zone.name].save

    def restore(self, zone: str, saved: bytes) -> None:
        outbox = self.outboxes[zone] = read_outbox(saved)
        if outbox.letters:
            self.sending[zone] = outbox

    def forget(self, zone: str) -> None:
        """The zone has been removed."""
        for by_zone in (self.outboxes, self.sending, self._readers):
            by_zone.pop(zone, None)

    def send(self, sender: str, to: str, topic: str, packed: bytes) -> None:
        outbox = self.outboxes[sender]
        if (
            len(outbox.letters) >= OUTBOX_LETTERS_MAX
            or outbox.waiting_bytes + len(packed) > OUTBOX_BYTES_MAX
        ):
            raise InputError(
                f"at most {OUTBOX_LETTERS_MAX} messages, of {OUTBOX_BYTES_MAX} bytes in all,"
                f" may wait to leave the zone {sender}"
            )
        outbox.serial += 1
        outbox.waiting_bytes += len(packed)
        outbox.letters.append(Letter(sender, to, topic, packed, outbox.serial))
        self.sending[sender] = outbox

    def remove(self, zone: str, serials: Container[int]) -> None:
        """Take letters out of a zone's outbox."""
        if outbox := self.sending.get(zone):
            outbox.letters = [letter for letter in outbox.letters if letter.serial not in serials]
            outbox.waiting_bytes = sum(len(letter.packed) for letter in outbox.letters)
            if not outbox.letters:
                del self.sending[zone]

    def hand_over(self, letter: Letter) -> None:
        """Between ticks, give a letter to its zone, if that is here and reads letters."""
        reader = self._readers.get(letter.to)
        self.counts["delivered" if reader else "dropped"] += 1
        if reader:
            reader(letter)

    def deliver(self) -> None:
        """Hand over every letter that waits. Any answers wait for the next call."""
        letters = [letter for outbox in self.sending.values() for letter in outbox.letters]
        for zone, outbox in list(self.sending.items()):
            self.remove(zone, range(outbox.serial + 1))
        for letter in letters:
            self.hand_over(letter)
