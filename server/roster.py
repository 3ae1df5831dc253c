"""The players of a server, one for each name: joining, warping, leaving and saving."""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

import msgspec

from ..errors import InputError
from ..sim import Rules
from ..sim.commands import encode_name
from .connection import Connection
from .interzone.instances import Instances, is_instance
from .loop.overload import Governor
from .players import GUEST, Destination, JoinReason, Player
from .residents import find_residents
from .settings import Settings
from .storage.characters import Character, CharacterStore, Unavailable
from .zone import REMOVED_BY_GAME, Zone

_KICKS = frozenset({"kicked", "removed"})
STARTS_MAX = 4
"""How many zones in turn may send a new character on to another. Then it is refused."""


class Refusal(NamedTuple):
    detail: str


Doorman = Callable[[Character, JoinReason], Character | Refusal]
"""Gives a character that logs in as it may enter, which for a new one may be elsewhere."""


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
    instances: Instances
    doormen: dict[str, Doorman]

    def has_zone(self, name: str) -> bool: ...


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
        if not self._realm.has_zone(name):
            raise InputError(f"there is no zone named {name!r}")

    def _is_private(self, zone: str) -> bool:
        """A program may have added an ordinary zone under a name like an instance's."""
        return is_instance(zone) and (
            zone in self._realm.instances.charters or zone not in self._realm.zones
        )

    def _first_zone(self) -> Zone | None:
        zones = self._realm.zones
        return next((zones[name] for name in zones if not self._is_private(name)), None)

    def _let_in(self, character: Character) -> Character:
        private = self._is_private(character.zone)
        return self._realm.instances.let_in(character) if private else character

    def check_choice(self, link: Connection, name: str, zone: str, first_zone: str) -> bool:
        """Whether a client may have the zone that its ``Join`` names. If not, it is dropped."""
        if self._is_private(zone) and not self._realm.instances.admits(zone, name):
            link.drop("refused", f"there is no zone named {zone!r}")
        elif zone not in ("", first_zone) and not self._realm.settings.choose_zone:
            link.drop("forbidden", "this server does not let a client choose its zone")
        return not link.closed

    def screen(
        self, link: Connection, character: Character, because: JoinReason
    ) -> Character | None:
        """Ask the doorman of a character's zone, and of any here that it is sent on to.

        Gives the character as it may enter; or None, having dropped the link.
        """
        character = msgspec.structs.replace(character, guest=GUEST in link.rights)
        for _ in range(STARTS_MAX):
            doorman = self._realm.doormen.get(character.zone)
            answer = doorman(character, because) if doorman else character
            if isinstance(answer, Refusal):
                link.drop("refused", answer.detail)
                return None
            if answer.zone == character.zone:
                return answer
            character = answer
        link.drop("refused", "the game's zones do not agree on where this character starts")
        return None

    def _placed(self, character: Character) -> Character:
        """The character in a zone that exists and is open to it, if there is any."""
        character = self._let_in(character)
        if self._realm.has_zone(character.zone) or (first := self._first_zone()) is None:
            return character
        return character.moved(first.name, None if character.zone else character.place)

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
        if zone and not self._is_private(zone):  # that is checked once the character is known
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
        missed = player.link.missed if isinstance(player.link, Connection) else ()
        if player.link is not None:
            player.link.drop("replaced", "this character has logged in again")
        player.left_because = ""
        if player.name in self._warping:  # the new connection finishes the old one's warp
            if (warping := self._warping[player.name]) is not None:
                warping.drop("replaced", "this character has logged in again")
            self._warping[player.name] = link
            return
        player.zone.resume(player, link)
        for message in missed:
            link.send_game_message(*message)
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
                self._log_in(link, saved, Character(name=name, zone=zone, place=place))

        self._realm.characters.load(name, loaded)

    def _log_in(self, link: Connection, saved: Character | None, asked: Character) -> None:
        character, first = saved or asked, self._first_zone()
        if saved is None or asked.place is not None:
            if not self.check_choice(link, asked.name, asked.zone, first.name if first else ""):
                return
            character = character.moved(asked.zone, asked.place)
        because: JoinReason = "login" if saved else "new"
        if screened := self.screen(link, self._placed(character), because):
            self.admit(link, screened, because)

    def admit(self, link: Connection, character: Character, because: JoinReason = "login") -> None:
        """Bring a character that is not in play into its zone."""
        character = self._let_in(character)
        zone = self._realm.zones.get(character.zone) or self._first_zone()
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
                name=name,
                zone=zone.name,
                guest=resident.guest,
                game=resident.game,
                way_out=resident.way_out,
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
        if zone != player.zone.name:
            if self._is_private(zone) and not self._realm.instances.admits(zone, player.name):
                raise InputError(f"the instance {zone} is closing, or {player.name} is no member")
            if (target := self._realm.zones.get(zone)) and self._is_full(target):
                raise InputError(f"the zone {zone} has no room for another player")
        self.send_out(player, Destination(zone, place))

    def send_out(self, player: Player, destination: Destination) -> None:
        if self.players.get(player.name) is not player or player.name in self._warping:
            return
        if not (player.link is None or isinstance(player.link, Connection)):
            return
        self._warping[player.name], player.destination = player.link, destination
        player.zone.release(player, "warp", functools.partial(self._depart, player))

    def leave(self, player: Player, reason: str) -> None:
        """A player's connection has ended. It is saved once its actor has been removed."""
        player.left_because = reason
        depart = functools.partial(self._depart, player)
        player.zone.release(player, "kicked" if reason in _KICKS else "logout", depart)

    def _depart(self, player: Player, character: Character) -> None:
        """Every character that leaves a zone goes to the store, and then perhaps to the next."""
        player.on_removed = None  # it names the player, who would wait for the garbage collector
        if player.destination is not None:
            character = self._realm.instances.bound_for(character, player.destination)
        del self.players[player.name]
        self._realm.characters.save(character)
        link = self._warping.pop(player.name, None)
        if link is not None and link.closed:
            link = link.stand_in()
        if link is None:
            return
        if player.leave_reason == "kicked":
            link.drop("removed", REMOVED_BY_GAME)
        elif self._realm.peers:
            self._realm.peers.hand_off(link, player.name)
        else:
            self.admit(link, character, "warp")
