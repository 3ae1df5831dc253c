"""What is stored in the bucket: JSON, each value with its version."""

import base64
from typing import TypeVar

import msgspec

from ...errors import InputError
from ...protocol.messages import Redirect
from ...server.interzone.instances import Charter, is_instance, template_of
from ...server.interzone.post import Letter
from ...server.storage.characters import Character

RECORD_VERSION = 2
"""Version 2 added zones' checkpoints, and fields whose defaults suit a record of version 1."""
ROSTER_KEY = "roster"
MAIL_PREFIX = "mail"
LEASE_PREFIX = "lease"
LOGIN_KEY_PREFIX = "login_key"
CHARACTER_PREFIX = "character"
ZONE_PREFIX = "zone"


class Record(msgspec.Struct, frozen=True, kw_only=True):
    version: int = RECORD_VERSION


class LeaseRecord(Record, frozen=True, kw_only=True):
    duration_s: float
    revoked: bool = False
    """Permanent: its holder has stopped, and comes back only as a new member."""


class Member(msgspec.Struct, frozen=True, kw_only=True):
    host: str
    port: int
    ports: dict[str, int] = {}
    """The ports of its other wires, such as ``websocket``."""
    offers: tuple[str, ...] = ()
    """The zones that it may be given."""
    templates: tuple[str, ...] = ()
    """Likewise, for instances."""
    refuses: tuple[str, ...] = ()
    """Instances whose checkpoints it cannot use."""

    def takes(self, zone: str) -> bool:
        if is_instance(zone):
            return template_of(zone) in self.templates and zone not in self.refuses
        return zone in self.offers

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def redirect(self, zone: str, ticket: str) -> Redirect:
        return Redirect(self.host, self.port, zone, ticket, self.ports)


class Roster(Record, frozen=True, kw_only=True):
    members: dict[str, Member] = {}
    """By an id that is new for each lease."""
    zones: dict[str, str] = {}
    """The member that runs each zone."""
    ticket_key: bytes = b""
    instances: dict[str, Charter] = {}
    closed: dict[str, str] = {}
    """Instances that have gone, and the member that is to purge the keys of each."""


class CharacterRecord(Record, frozen=True, kw_only=True):
    character: Character
    holder: str = ""
    """The member that claimed it, if any. Only the character's zone knows its latest state then."""
    serial: int = 0
    """Counts that member's claims, so that the two together name one stay in a zone."""
    new: bool = False
    """No stored checkpoint has seen it in a world, so it has yet to join for the first time."""
    warped_s: float = 0
    """When it left its last zone by a warp, on the wall clock; 0 if it left in another way."""


class ZoneRecord(Record, frozen=True, kw_only=True):
    """The head of a zone's checkpoint. Writing it commits the checkpoint."""

    writer: str = ""
    serial: int = 0
    """Counts the writes, so that a writer can recognise its own."""
    digest: str = ""
    """Of all the parts together. Empty if the zone has no checkpoint yet."""
    first_part: bytes = b""
    slot: int = 0
    """Which of two sets of keys has the further parts."""
    parts: tuple[int, int] = (0, 0)
    """How many keys of each slot are in use."""


class PartRecord(Record, frozen=True, kw_only=True):
    data: bytes


class MailRecord(Record, frozen=True, kw_only=True):
    """The letters for a zone that no stored checkpoint of it has read."""

    zone: str
    letters: tuple[Letter, ...] = ()
    removed: int = 0
    """How many came before them."""
    senders: dict[str, int] = {}
    """The serial of the last letter from each outbox's series, the most recent last."""


Kind = TypeVar("Kind", bound=Record)


def lease_key(member: str) -> str:
    return f"{LEASE_PREFIX}.{member}"


def _spelled(name: str) -> str:
    """A name may hold anything, and a key only a few ASCII characters."""
    return base64.urlsafe_b64encode(name.encode()).decode().rstrip("=")


def name_in(key: str) -> str:
    """Of the character or the zone that a key is for."""
    return base64.urlsafe_b64decode(key.split(".")[1] + "==").decode()


def login_key(login: str) -> str:
    return f"{LOGIN_KEY_PREFIX}.{_spelled(login.casefold())}"


def character_key(name: str) -> str:
    return f"{CHARACTER_PREFIX}.{_spelled(name)}"


def zone_key(zone: str) -> str:
    return f"{ZONE_PREFIX}.{_spelled(zone)}"


def mail_key(zone: str) -> str:
    return f"{MAIL_PREFIX}.{_spelled(zone)}"


def part_key(zone: str, slot: int, number: int) -> str:
    return f"{zone_key(zone)}.{slot}.{number}"


def decode(key: str, stored: bytes, kind: type[Kind]) -> Kind:
    """Raises InputError for what this release cannot read, and so must not overwrite."""
    try:
        version = msgspec.json.decode(stored, type=Record).version
        if version <= RECORD_VERSION:
            return msgspec.json.decode(stored, type=kind)
    except ValueError as error:
        raise InputError(f"the cluster's record {key} is damaged: {error}") from None
    raise InputError(
        f"the cluster's record {key} is version {version}, but this Truestep reads {RECORD_VERSION}"
    )
