"""Routing a player: into a zone of this node, to another node, or to wait until either can be."""

import asyncio
import collections
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import jwt
from msgspec.structs import replace

from ...errors import InputError
from ...protocol import ProtocolError
from ...server import Server
from ...server.connection import Connection
from ...server.interzone.instances import is_instance
from ...server.logs import log, logger
from ...server.players import GUEST, JoinReason
from ...server.server import Identity
from ...server.storage.characters import Character
from ..config import Config
from .hosting import Hosting
from .placement import offered_zones
from .records import CharacterRecord
from .store import Conflict, Entry, Unavailable

WAIT_LEASES = 2
"""A player waits this many lease durations for a zone or for NATS, and is then dropped."""
WAITING_MAX = 20_000
"""Further players are dropped at once, also as ``unavailable``."""
TICKET_PREFIX = "ticket:"
TICKET_S = 60
"""By the nodes' wall clocks, which must agree to well within this."""
_ALGORITHM = "HS256"


def issue_ticket(key: bytes, name: str, rights: frozenset[str]) -> str:
    """A token for a player who is handed off in mid-play, whose own token may have expired."""
    claims = {"sub": name, "rights": sorted(rights), "exp": int(time.time()) + TICKET_S}
    return TICKET_PREFIX + jwt.encode(claims, key, _ALGORITHM)


def read_ticket(key: bytes, ticket: str) -> Identity:
    """Raises ProtocolError."""
    if not key:
        raise ProtocolError("unavailable", "this node has yet to join its cluster")
    try:
        claims = jwt.decode(
            ticket.removeprefix(TICKET_PREFIX), key, [_ALGORITHM], {"require": ["sub", "exp"]}
        )
    except jwt.InvalidTokenError:
        raise ProtocolError("unauthorized", "the ticket has expired, or is not ours") from None
    return Identity(claims["sub"], frozenset(claims["rights"]))


@dataclass(frozen=True, slots=True)
class Arrival:
    """A connection that wants to play a character."""

    link: Connection
    name: str
    zone: str = ""
    place: tuple[int, int] | None = None
    in_play: bool = False
    """Whether it comes from a zone, and not from a login."""


def _why_it_joins(saved: CharacterRecord | None) -> JoinReason:
    if saved is None or saved.new:
        return "new"
    return "warp" if time.time() < saved.warped_s + TICKET_S else "login"


class Gateway:
    def __init__(self, server: Server, config: Config, hosting: Hosting) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        """Players sent to other nodes: ``redirected`` at login, and ``handed_off`` from play."""
        self.tasks: set[asyncio.Task[None]] = set()
        self.host_for: Callable[[Connection, str], str] = lambda link, host: host
        """The host to send a client to, given the one that a member advertises."""
        self._waiting: dict[str, Connection] = {}
        """By name. A later login replaces one that still waits, as it does one in play."""
        self._server = server
        self._config = config
        self._hosting = hosting
        self._membership = hosting.membership
        self._ledger = hosting.ledger
        self._zones = {zone.full_name for zone in config.zones}

    def has_zone(self, name: str) -> bool:
        if is_instance(name):
            return name in self._server.instances.charters
        return name in self._zones or name in offered_zones(self._membership.roster)

    def receive(self, arrival: Arrival) -> None:
        if len(self.tasks) >= WAITING_MAX:
            arrival.link.drop("unavailable", f"{WAITING_MAX} players are waiting already")
            return
        if (earlier := self._waiting.get(arrival.name)) and earlier is not arrival.link:
            earlier.drop("replaced", "this character has logged in again")
        self._waiting[arrival.name] = arrival.link
        task = asyncio.create_task(self._route_or_drop(arrival))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def _route_or_drop(self, arrival: Arrival) -> None:
        link, wait_s = arrival.link, self._hosting.bucket.take_over_s * WAIT_LEASES
        detail = f"no node could take this character within {wait_s:g} s"
        # Not a time-out of the task, since a claim that has been sent must be seen to its outcome.
        timer = asyncio.get_running_loop().call_later(wait_s, link.drop, "unavailable", detail)
        try:
            while not link.closed and not await self._attempt(arrival, timer):
                pass
        except InputError as error:
            log(logging.ERROR, "character_unreadable", player=arrival.name, detail=str(error))
            link.drop("refused", "this character cannot be read")
        except Exception:
            logger.exception("a login failed")
            link.drop("unavailable", "the login failed")
        finally:
            timer.cancel()
            if self._waiting.get(arrival.name) is link:
                del self._waiting[arrival.name]

    async def _attempt(self, arrival: Arrival, timer: asyncio.TimerHandle) -> bool:
        """Whether it is done. If not, it first waits for the roster to change, or for a round."""
        changed = self._membership.next_change()
        with contextlib.suppress(Unavailable, Conflict):
            async with self._ledger.locked(arrival.name):
                if arrival.link.closed or await self._route(arrival):
                    timer.cancel()
                    return True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._config.cluster.round_s):
                await changed.wait()
        return False

    async def _route(self, arrival: Arrival) -> bool:
        if arrival.name in self._server.players:  # another login got in meanwhile
            self._server.join(arrival.link, arrival.name, place=arrival.place)
            return True
        await self._ledger.wait_for_release(arrival.name, self._config.cluster.round_s)
        found = await self._ledger.read(arrival.name)
        wanted = arrival.zone, found.record.character.zone if found.record else ""
        if any(
            is_instance(z) and not self._server.instances.admits(z, arrival.name) for z in wanted
        ):
            await self._membership.refresh(latest=True)  # another node may just have opened it
        if (held := found.record) and held.holder:
            zone = held.character.zone
            if self._ledger.knows(held):  # its departure has yet to be stored
                return False
            if self.has_zone(zone) and not self._hosting.admitting(zone):
                return await self._send_to(zone, arrival)
            # Its zone is here and has no such stay, so no stored checkpoint has seen it arrive.
            found = await self._ledger.free(held, found.revision)
        return await self._enter(arrival, found)

    async def _enter(self, arrival: Arrival, found: Entry[CharacterRecord]) -> bool:
        """Claim a character that nobody holds, or send its client to the node that can."""
        saved = found.record
        if saved and saved.character.guest and GUEST not in arrival.link.rights:
            saved = None
        server, link, first = self._server, arrival.link, self._config.zones[0].full_name
        chooses = saved is None or arrival.place is not None
        if chooses and not server.check_choice(link, arrival.name, arrival.zone, first):
            return True
        character = self._with_destination(arrival, saved.character if saved else None)
        because = _why_it_joins(saved)
        if not self._hosting.admitting(character.zone):
            return await self._send_to(character.zone, arrival, known=saved is not None)
        screened = character if because == "warp" else server.screen(link, character, because)
        if screened is None:
            return True
        if self._hosting.admitting(screened.zone):
            return await self._admit(arrival, screened, found.revision, because)
        await self._ledger.reserve(screened, found.revision)
        return await self._send_to(screened.zone, arrival, known=True)

    async def _admit(
        self, arrival: Arrival, character: Character, revision: int, because: JoinReason
    ) -> bool:
        zone, member = self._server.zones[character.zone], self._membership.member
        stay = await self._ledger.claim(character, member, revision, new=because == "new")
        # The claim may have taken any length of time.
        if arrival.link.closed or self._hosting.admitting(zone.name) is not zone:
            return False
        if self._server.instances.let_in(character) is not character:
            return False
        self._server.admit(arrival.link, character, because)
        if character.name in self._server.players:
            self._ledger.begin(zone.name, stay)
        return True

    def _with_destination(self, arrival: Arrival, saved: Character | None) -> Character:
        """The character, in the zone that it is to enter."""
        character = saved or Character(name=arrival.name, zone=arrival.zone)
        if arrival.place is not None:
            character = character.moved(arrival.zone, arrival.place)
        character = self._server.instances.let_in(character)
        if self.has_zone(character.zone):
            return character
        place = None if character.zone else character.place
        return character.moved(self._config.zones[0].full_name, place)

    async def _send_to(self, zone: str, arrival: Arrival, *, known: bool = False) -> bool:
        """``known`` says that the bucket has the character, so a guest must keep its name."""
        await self._membership.refresh()
        details = self._membership.reachable(self._membership.roster.zones.get(zone))
        if details is None:
            return False
        link, key = arrival.link, self._membership.roster.ticket_key
        # Not at login, or a client could trade each ticket for a new one and never expire.
        needs_ticket = arrival.in_play or (known and GUEST in link.rights)
        ticket = issue_ticket(key, arrival.name, link.rights) if needs_ticket else ""
        details = replace(details, host=self.host_for(link, details.host))
        link.redirect(details.redirect(zone, ticket))
        self.counts["handed_off" if arrival.in_play else "redirected"] += 1
        return True
