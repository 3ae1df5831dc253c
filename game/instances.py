"""A game's dealings with the rest of its server: instances, messages to zones, and who may join."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from ..errors import InputError
from ..server import Server
from ..server.interzone.instances import EMPTY_S_MAX, Charter, is_instance, template_of
from ..server.players import Destination
from ..sim.commands import encode_name
from .mail import pack_message
from .scene.actors import Actor
from .scene.space import whole_cm

MEMBERS_MAX = 200
INSTANCE_DATA_BYTES_MAX = 1_024

Place = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Instance:
    """What an instance was at the time of asking."""

    name: str
    """Of its zone."""
    template: str
    """The name of the template that it was opened from."""
    members: frozenset[str]
    """The names of the players who may enter."""
    data: Any
    """A copy of what `open_instance` was given."""
    opened_by: str
    """The zone whose game opened it."""
    closing: bool
    """Whether it has stopped taking players in."""


def _describe(name: str, charter: Charter) -> Instance:
    data = msgspec.msgpack.decode(charter.data) if charter.data else None
    return Instance(
        name, template_of(name), charter.members, data, charter.opened_by, charter.closing
    )


def _name_of(member: Actor | str) -> str:
    name = member.login_name if isinstance(member, Actor) else member
    if not isinstance(name, str) or not encode_name(name).strip():
        raise InputError(f"a member is a player or a player's name, not {member!r}")
    return name


def _names_of(members: Iterable[Actor | str]) -> frozenset[str]:
    if isinstance(members, str) or not isinstance(members, Iterable):
        raise InputError(f"members is a list of players or names, not {members!r}")
    names = frozenset(map(_name_of, members))
    if len(names) > MEMBERS_MAX:
        raise InputError(f"an instance has at most {MEMBERS_MAX} members, not {len(names)}")
    return names


def _pack_data(data: Any) -> bytes:
    packed = b"" if data is None else pack_message("the instance's data", data)
    if len(packed) > INSTANCE_DATA_BYTES_MAX:
        raise InputError(
            f"the instance's data has {len(packed)} bytes; the limit is {INSTANCE_DATA_BYTES_MAX}."
            " Send it the rest with send_to_zone"
        )
    return packed


def seed_of(zone: str, seed: int) -> int | str:
    """Each instance has dice of its own, or every visit to a dungeon would go alike."""
    return f"{seed} {zone}" if is_instance(zone) else seed


def destination_of(server: Server, zone: str, place: Place | None) -> Destination:
    """Raises InputError unless the zone exists."""
    if not isinstance(zone, str) or not server.has_zone(zone):
        raise InputError(f"there is no zone named {zone!r}")
    return Destination(zone, place and (whole_cm("x", place[0]), whole_cm("y", place[1])))


class AmongZones:
    """The methods of `Game` that need a server."""

    zone: str
    _server: Server | None = None

    def _check_not_in_setup(self) -> None:
        raise NotImplementedError

    def _serving(self, action: str) -> Server:
        self._check_not_in_setup()
        if self._server is None:
            raise InputError(f"a game with no server cannot {action}; try truestep.testing")
        return self._server

    @property
    def instance(self) -> Instance | None:
        """What this zone is, if it is an instance. `setup` may read it."""
        return self.find_instance(self.zone)

    def find_instance(self, name: str) -> Instance | None:
        """An instance by its name, until it has closed. Any other value gives None."""
        if self._server is None or not isinstance(name, str):
            return None
        charter = self._server.instances.charters.get(name)
        return _describe(name, charter) if charter else None

    def instances_of(self, member: Actor | str) -> list[Instance]:
        """The instances that a player may enter, oldest first."""
        name, charters = _name_of(member), self._server.instances.charters if self._server else {}
        return [
            _describe(zone, charter)
            for zone, charter in charters.items()
            if name in charter.members and not charter.closing
        ]

    def open_instance(
        self,
        template: str,
        members: Iterable[Actor | str],
        *,
        data: Any = None,
        exit: str | tuple[str, Place | None] | None = None,
        empty_s: float | None = None,
    ) -> str:
        """Open a fresh zone that only `members` may enter, and give its name for `Actor.warp`.

        `exit`, a zone with or without a place, and `empty_s` replace the template's.
        """
        server = self._serving("open an instance")
        usual = server.instances.template(template)
        empty_s = usual.empty_s if empty_s is None else empty_s
        if not (isinstance(empty_s, int | float) and 1 <= empty_s <= EMPTY_S_MAX):
            raise InputError(f"empty_s is {empty_s!r}, but must be from 1 to {EMPTY_S_MAX}")
        way_out = usual.exit
        if exit is not None:
            way_out = destination_of(server, *(exit if isinstance(exit, tuple) else (exit, None)))
            if is_instance(way_out.zone):
                raise InputError(f"the exit {way_out.zone} is an instance, which may close first")
        own = server.instances.charters.get(self.zone)
        charter = Charter(
            opened_by=self.zone,
            origin=(own.origin or own.opened_by) if own else "",
            members=_names_of(members),
            empty_s=float(empty_s),
            exit=way_out,
            data=_pack_data(data),
        )
        return server.instances.open(template, charter)

    def set_members(self, instance: str, members: Iterable[Actor | str]) -> None:
        """Replace an instance's members. Anyone inside who is no longer one is sent out."""
        self._amend(instance, members=_names_of(members))

    def close_instance(self, instance: str | None = None) -> None:
        """Close an instance, by default this one, and send out its players."""
        self._amend(self.zone if instance is None else instance, closing=True)

    def _amend(self, instance: str, **changes: Any) -> None:
        server = self._serving("change an instance")
        if not (isinstance(instance, str) and is_instance(instance)):
            raise InputError(f"{instance!r} is not the name of an instance")
        server.instances.amend(instance, **changes)

    def send_to_zone(self, zone: str, topic: str, data: Any = None) -> None:
        """Give a zone's game a `ZoneMessage`, exactly once and in order, even across a crash.

        One for an instance that has closed is dropped. `data` is what msgpack can hold.
        """
        server = self._serving("send to a zone")
        if not (isinstance(zone, str) and (is_instance(zone) or server.has_zone(zone))):
            raise InputError(f"there is no zone named {zone!r}")
        server.post.send(self.zone, zone, topic, pack_message(topic, data))
