"""Instances: private zones that a game opens from templates, and that close for good.

An instance is named ``TEMPLATE~ID``, and no name is used twice. Its *charter* says who may enter.
Closing has three stages, each saved with the zone: its game hears of it and its players are sent
out; its opener is sent a notice; and, once its outbox is empty, the zone is removed.
"""

import collections
import enum
import logging
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from ...errors import InputError
from ..logs import log
from ..players import Destination, Player
from ..storage.characters import Character
from ..zone import Zone
from .post import Post

SEPARATOR = "~"
INSTANCE_PART = "instance"
INSTANCE_VERSION = 1
EMPTY_S_MAX = 7 * 86_400
REMOVALS_PER_TICK = 1
"""Closing a recording waits for the disk, so further instances take their turns."""


def is_instance(zone: str) -> bool:
    return SEPARATOR in zone


def template_of(zone: str) -> str:
    """An instance's template. Any other zone's name comes back as it is."""
    return zone.partition(SEPARATOR)[0]


class Template(NamedTuple):
    empty_s: float = 60
    """An instance closes when it has been empty for this long."""
    exit: Destination | None = None
    """Where its players go when it closes; by default to where each came in from."""
    open_max: int = 1_000


class Charter(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    opened_by: str
    origin: str = ""
    """If an instance opened it: the ordinary zone with which that chain began."""
    members: frozenset[str]
    empty_s: float
    exit: Destination | None = None
    data: bytes = b""
    """The game's own, as msgpack."""
    closing: bool = False


class _Stage(enum.IntEnum):
    OPEN = 0
    EMPTYING = 1
    NOTICE_SENT = 2


class _Saved(msgspec.Struct):
    version: int
    charter: Charter
    stage: _Stage


@dataclass(slots=True)
class _Running:
    zone: Zone
    occupied_tick: int
    stage: _Stage = _Stage.OPEN
    checked: Charter | None = None
    """The charter under which it was last found to hold members only."""
    on_closing: Callable[[], None] = lambda: None


class Grounds(Protocol):
    """A server, as its instances see it."""

    post: Post

    def send_out(self, player: Player, destination: Destination) -> None: ...

    def remove_zone(self, name: str) -> None: ...


def _read(saved: bytes) -> _Saved:
    try:
        found = msgspec.msgpack.decode(saved, type=_Saved)
    except msgspec.DecodeError as error:
        raise InputError(f"the instance's saved members are damaged: {error}") from None
    if found.version > INSTANCE_VERSION:
        raise InputError(
            f"the instance was saved in version {found.version},"
            f" and this release reads up to {INSTANCE_VERSION}"
        )
    return found


class Instances:
    """Those of one server. A cluster's subclass keeps the charters where every node sees them."""

    def __init__(self, server: Grounds) -> None:
        self.templates: Mapping[str, Template] = {}
        self.charters: dict[str, Charter] = {}
        """Of every instance that is open or closing, by name."""
        self.opened: collections.Counter[str] = collections.Counter()
        """How many this server's games have opened, by template."""
        self.on_end: list[Callable[[str], None]] = []
        """Called with the name of each that has been removed from this server for good."""
        self._server = server
        self._running: dict[str, _Running] = {}
        self._open_zone: Callable[[str], object] = lambda name: None

    def offer(self, templates: Mapping[str, Template], open_zone: Callable[[str], object]) -> None:
        """``open_zone`` is given an instance's name, and adds that zone to the server."""
        self.templates, self._open_zone = templates, open_zone

    # Orders

    def template(self, name: str) -> Template:
        if not isinstance(name, str) or name not in self.templates:
            known = ", ".join(self.templates) or "none; add [[instances]] to the settings"
            raise InputError(f"there is no template named {name!r}; there are {known}")
        return self.templates[name]

    def open(self, template: str, charter: Charter) -> str:
        """Gives its name. Raises InputError at a limit, or if the zone cannot be opened."""
        open_max, prefix = self.template(template).open_max, template + SEPARATOR
        if len(self.charters) >= open_max <= sum(n.startswith(prefix) for n in self.charters):
            raise InputError(f"{open_max} instances of {template} are open, which is its open_max")
        name = prefix + secrets.token_hex(6)
        self._create(name, charter)
        self.opened[template] += 1
        log(logging.INFO, "instance_opened", zone=name, by=charter.opened_by)
        return name

    def _create(self, name: str, charter: Charter) -> None:
        self.charters[name] = charter
        try:
            self._open_zone(name)
        except BaseException as error:
            self.charters.pop(name, None)
            if isinstance(error, OSError):
                raise InputError(f"the instance {name} cannot be opened: {error}") from error
            raise

    def amend(self, name: str, **changes: Any) -> None:
        """Change fields of a charter, unless its instance has closed."""
        if name in self.charters:
            self.charters[name] = replace(self.charters[name], **changes)

    # Who may enter

    def admits(self, zone: str, player: str) -> bool:
        """Whether a zone is an instance that is open to a player."""
        charter = self.charters.get(zone)
        return charter is not None and not charter.closing and player in charter.members

    def bound_for(self, character: Character, destination: Destination) -> Character:
        """A character that warps. One that enters an instance takes along its way out."""
        way_out: tuple[str, tuple[int, int] | None] | None = None
        if is_instance(destination.zone):
            charter, origin = self.charters.get(destination.zone), (character.zone, character.place)
            way_out = character.way_out if is_instance(character.zone) else origin
            way_out = charter.exit if charter and charter.exit else way_out
        return replace(character.moved(*destination), way_out=way_out)

    def let_in(self, character: Character) -> Character:
        """A character as it may enter: at its way out, if its instance is not open to it."""
        if not is_instance(character.zone) or self.admits(character.zone, character.name):
            return character
        return replace(character.moved(*self._way_out(character)), way_out=None)

    def _way_out(self, character: Character) -> Destination:
        """With nothing better, the zone without a name, which stands for the first."""
        if character.way_out:
            return Destination(*character.way_out)
        charter = self.charters.get(character.zone)
        return charter.exit if charter and charter.exit else Destination("", None)

    # The instances that run here

    def attach(self, zone: Zone) -> None:
        """An instance's zone has been added to the server."""
        name = zone.name
        running = self._running[name] = _Running(zone, zone.world.tick)
        zone.saved_parts[INSTANCE_PART] = lambda: self._save(name, running)

    def _save(self, name: str, running: _Running) -> bytes | None:
        if (charter := self.charters.get(name)) is None:
            return None
        return msgspec.msgpack.encode(_Saved(INSTANCE_VERSION, charter, running.stage))

    def restore(self, name: str, saved: bytes) -> None:
        if running := self._running.get(name):  # or else its template has left the settings
            found = _read(saved)
            running.stage = found.stage
            self.charters.setdefault(name, found.charter)

    def on_closing(self, name: str, call: Callable[[], None]) -> None:
        """Have a function called once, between ticks, before an instance's players are sent out."""
        if running := self._running.get(name):
            running.on_closing = call

    def detach(self, name: str) -> None:
        """A zone has been removed, for good or not."""
        self._running.pop(name, None)
        self._forget(name)

    def _forget(self, name: str) -> None:
        self.charters.pop(name, None)

    def tend(self) -> None:
        """Before each tick: send out those who may not stay, and close what is due."""
        finished = []
        for name, running in list(self._running.items()):
            if (charter := self.charters.get(name)) is None:
                continue
            if not (charter.closing or running.stage):
                self._watch(running, charter)
            elif self._wind_up(running, charter):
                finished.append(name)
        for name in finished[:REMOVALS_PER_TICK]:
            self._server.remove_zone(name)
            for call in self.on_end:
                call(name)
            log(logging.INFO, "instance_closed", zone=name)

    def _watch(self, running: _Running, charter: Charter) -> None:
        zone = running.zone
        if zone.players:
            running.occupied_tick = zone.world.tick
        elif zone.world.tick - running.occupied_tick >= charter.empty_s * zone.rules.tick_hz:
            self.amend(zone.name, closing=True)
        if running.checked is not charter:
            strangers = [each for each in zone.players.values() if each.name not in charter.members]
            self._send_out(strangers)
            running.checked = None if strangers else charter

    def _wind_up(self, running: _Running, charter: Charter) -> bool:
        """Whether the zone may be removed."""
        zone, post = running.zone, self._server.post
        if not charter.closing:
            self.amend(zone.name, closing=True)
        if running.stage == _Stage.OPEN:
            running.stage = _Stage.EMPTYING
            running.on_closing()
        self._send_out(list(zone.players.values()))
        if zone.players or zone.name in post.sending or not self._has_let_go(zone.name):
            return False
        if running.stage == _Stage.EMPTYING:
            running.stage = _Stage.NOTICE_SENT
            post.send(zone.name, charter.opened_by, "", b"")
            return False
        return True

    def _send_out(self, players: list[Player]) -> None:
        for player in players:
            if player.link is not None:  # any other is leaving already
                self._server.send_out(player, self._way_out(player.character))

    def _has_let_go(self, name: str) -> bool:
        """Whether those who have left an instance no longer depend on what is saved of it."""
        return True
