"""The players of a server, one for each name: joining, warping, leaving and saving."""

import functools
from collections.abc import Collection
from typing import Protocol

import msgspec

from ..errors import InputError
from ..sim import Rules
from ..sim.commands import encode_name
from .connection import Connection
from .loop.overload import Governor
from .players import GUEST, Destination, JoinReason, Player
from .residents import find_residents
from .settings import Settings
from .storage.characters import Character, CharacterStore, Unavailable
from .zone import Zone

_KICKS = frozenset({"kicked", "removed"})


class Peers(Protocol):
    """The rest of a cluster. No method blocks. A link ends up admitted, redirected or dropped."""

    rules: Rules
    """Of every zone, for while this server has none."""

    def has_zone(self, name: str) -> bool:
        """Whether a zone exists, here or elsewhere."""

    def join(self, link: Connection, name: str, zone: str, place: tuple[int, int] | None) -> None:
        """A login for a character that is not in this server."""

    def hand_off(self, link: Connection, name: str) -> None:
        """A character has been saved on its way to a zone, here or elsewhere."""

    def before_tick(self) -> None:
        """Close any zone that must not take another step."""


class Realm(Protocol):
    """A server, as its roster sees it."""

    settings: Settings
    zones: dict[str, Zone]
    characters: CharacterStore
    peers: Peers | None
    governor: Governor


def _retime_gates(zone: Zone, actor: int, tick_hz: int) -> None:
    """Have gates that were counted at another tick rate keep their time."""
    for gate, left in zone.world.actor(actor).gates.items():
        ticks = None if left is None else zone.rules.ticks(left * 1000 // tick_hz)
        zone.commands.clear_gate(actor, gate)
        zone.commands.apply_gate(actor, gate, ticks)


class Roster:
    def __init__(self, realm: Realm) -> None:
        self._realm = realm
        self.players: dict[str, Player] = {}
        self._warping: dict[str, Connection | None] = {}
        """By name: the connection that will enter the next zone."""

    def _check_zone(self, name: str) -> None:
        zones, peers = self._realm.zones, self._realm.peers
        if name not in zones and not (peers and peers.has_zone(name)):
            raise InputError(f"there is no zone named {name!r}")

    def _is_full(self, zone: Zone) -> bool:
        """Those who are on their way to it from another zone have their seats already."""
        seats = self._realm.settings.players_max - len(zone.players)
        if seats > len(self._warping):
            return False
        leavers = (self.players[name] for name in self._warping)
        return seats <= sum(
            each.zone is not zone and each.destination.zone == zone.name
            for each in leavers
            if each.destination is not None
        )

    def join(
        self, link: Connection, name: str, zone: str = "", place: tuple[int, int] | None = None
    ) -> None:
        """Put a connection in the world as a character. A second login replaces the first.

        ``zone`` and ``place`` are for a new character; with a place they move an old one too.
        """
        if not encode_name(name).strip():
            raise InputError("a player needs a name")
        if zone:
            self._check_zone(zone)
        if name in self.players:
            self._take_over(link, self.players[name], place)
        elif self._realm.governor.level.refuses_joins:
            link.drop("busy", "the server is overloaded; try again later")
        elif self._realm.peers:
            self._realm.peers.join(link, name, zone, place)
        else:
            self._load(link, name, zone, place)

    def _take_over(self, link: Connection, player: Player, place: tuple[int, int] | None) -> None:
        if player.character.guest != (GUEST in link.rights):  # others can see a guest's name
            link.drop("refused", "a guest and a signed-in player cannot share a name")
            return
        if player.link is not None:
            player.link.drop("replaced", "this character has logged in again")
        player.left_because = ""
        if player.name in self._warping:  # the new connection finishes the old one's warp
            if (warping := self._warping[player.name]) is not None:
                warping.drop("replaced", "this character has logged in again")
            self._warping[player.name] = link
            return
        player.zone.resume(player, link)
        if place is not None:
            player.zone.commands.teleport(player.actor, *place)

    def _load(self, link: Connection, name: str, zone: str, place: tuple[int, int] | None) -> None:
        def loaded(saved: Character | Unavailable | None) -> None:
            if link.closed:
                return
            if name in self.players:  # another login got in while this one was loading
                self._take_over(link, self.players[name], place)
            elif isinstance(saved, Unavailable):
                link.drop("busy", saved.detail)
            else:
                if saved and saved.guest and GUEST not in link.rights:
                    saved = None  # a guest only ever borrowed the name
                character = saved or Character(name=name, zone=zone)
                character = character if place is None else character.moved(zone, place)
                self.admit(link, character, "login" if saved else "new")

        self._realm.characters.load(name, loaded)

    def admit(self, link: Connection, character: Character, because: JoinReason = "login") -> None:
        """Bring a character that is not in play into its zone."""
        zone = self._realm.zones.get(character.zone) or next(iter(self._realm.zones.values()), None)
        if zone is None or self._is_full(zone):
            link.drop("full", "the zone has no room for another player")
            return
        zone_is_gone = character.zone not in ("", zone.name)
        character = character.moved(zone.name, None if zone_is_gone else character.place)
        character = msgspec.structs.replace(character, guest=GUEST in link.rights)
        self.players[character.name] = zone.admit(link, character, because)

    def adopt(
        self, zone: Zone, saved: bytes | None, outdated: Collection[str], tick_hz: int
    ) -> None:
        for resident in find_residents(zone.world, saved):
            name = resident.name
            if not name or name in outdated or name in self.players:
                zone.commands.remove(resident.actor)
                continue
            character = Character(
                name=name, zone=zone.name, guest=resident.guest, game=resident.game
            )
            player = self.players[name] = Player(name, resident.actor, zone, None, character)
            player.destination = resident.destination
            if player.destination is not None:
                self._warping[name] = None
            zone.adopt(player, functools.partial(self._depart, player))
            if tick_hz != zone.rules.tick_hz:
                _retime_gates(zone, player.actor, tick_hz)

    def warp(self, player: Player, zone: str, place: tuple[int, int] | None = None) -> None:
        self._check_zone(zone)
        target = self._realm.zones.get(zone)
        if target is not None and zone != player.zone.name and self._is_full(target):
            raise InputError(f"the zone {zone} has no room for another player")
        if self.players.get(player.name) is not player or player.name in self._warping:
            return
        if not (player.link is None or isinstance(player.link, Connection)):
            return
        self._warping[player.name], player.destination = player.link, Destination(zone, place)
        player.zone.release(player, "warp", functools.partial(self._depart, player))

    def leave(self, player: Player, reason: str) -> None:
        """A player's connection has ended. It is saved once its actor has been removed."""
        player.left_because = reason
        depart = functools.partial(self._depart, player)
        player.zone.release(player, "kicked" if reason in _KICKS else "logout", depart)

    def _depart(self, player: Player, character: Character) -> None:
        """Every character that leaves a zone goes to the store, and then perhaps to the next."""
        if player.destination is not None:
            character = character.moved(*player.destination)
        del self.players[player.name]
        self._realm.characters.save(character)
        link = self._warping.pop(player.name, None)
        if link is None or link.closed:
            return
        if self._realm.peers:
            self._realm.peers.hand_off(link, player.name)
        else:
            self.admit(link, character, "warp")
