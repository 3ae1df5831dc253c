"""A cluster's instances. Their charters are in the roster, which gives each a node like any zone.

A game's order takes effect on its own node at once, and waits here to be written. It is written
before any checkpoint that was taken after it, so no stored zone knows of an order that was lost.
"""

import asyncio
import contextlib
import functools
import logging
import random
from collections.abc import Callable
from typing import Any

import msgspec

from ...errors import InputError
from ...server import Server
from ...server.interzone.instances import Charter, Instances, template_of
from ...server.logs import log
from . import placement
from .hosting import Hosting
from .records import Roster, mail_key, zone_key
from .store import Conflict, Unavailable

CHARTERS_BYTES_MAX = 400 * 1024
"""As JSON. With more in the roster, opening an instance or adding members raises InputError."""
_OVERSHOOT_BYTES = 100 * 1024
"""Nodes that act at once may pass the limit by this much. Further orders are dropped."""
_CONFLICT_WAIT_S = 0.02

Edit = Callable[[Roster], Roster]


def _size(charters: dict[str, Charter]) -> int:
    return len(msgspec.json.encode(charters))


class Directory(Instances):
    """It takes the place of a server's own ``instances``. Run ``run_forever``."""

    def __init__(self, server: Server, hosting: Hosting) -> None:
        super().__init__(server)
        self.templates, self.on_end = server.instances.templates, server.instances.on_end
        self.on_end.append(self._finish)
        self._hosting, self._membership = hosting, hosting.membership
        self._edits: list[Edit] = []
        self._written = 0
        """How many edits came before those."""
        self._writing = asyncio.Lock()
        self._due = asyncio.Event()
        self._membership.watchers.append(self._follow)
        hosting.on_unopened = self._finish

    def _follow(self) -> None:
        self.charters = dict(_edited(self._membership.roster, self._edits).instances)
        if self._membership.roster.closed or self._orphans():
            self._due.set()

    def _queue(self, edit: Edit) -> None:
        charters = edit(Roster(instances=self.charters)).instances
        if _size(charters) > CHARTERS_BYTES_MAX and _size(charters) > _size(self.charters):
            raise InputError(
                f"the names, members and data of a cluster's instances may take"
                f" {CHARTERS_BYTES_MAX} bytes"
            )
        self.charters = charters
        self._edits.append(edit)
        self._due.set()

    def _create(self, name: str, charter: Charter) -> None:
        members = (self._membership.details, *self._membership.roster.members.values())
        if not any(details.takes(name) for details in members):
            raise InputError(f"no node that is up has {template_of(name)} in its cluster.zones")
        self._queue(functools.partial(placement.with_instance, name=name, charter=charter))

    def amend(self, name: str, **changes: Any) -> None:
        if name in self.charters:
            self._queue(functools.partial(placement.with_amended, name=name, changes=changes))

    def _finish(self, name: str) -> None:
        member = self._membership.member
        self._queue(functools.partial(placement.with_closed, name=name, member=member))

    def _forget(self, name: str) -> None:
        """The zone may open on another node, so its charter stays."""

    def _has_let_go(self, name: str) -> bool:
        return not self._hosting.ledger.stays(name)

    async def publish(self) -> None:
        """Write every order given so far, waiting for as long as NATS is away."""
        wanted = self._written + len(self._edits)
        while self._written < wanted:
            async with self._writing:
                if self._written < wanted:
                    await self._write(list(self._edits))

    async def _write(self, edits: list[Edit]) -> None:
        try:
            await self._membership.change(lambda roster: _edited_within_limit(roster, edits))
        except Conflict:
            await asyncio.sleep(random.uniform(0, _CONFLICT_WAIT_S))
        except Unavailable:
            await self._hosting.bucket.pause()
        else:
            del self._edits[: len(edits)]
            self._written += len(edits)
            self._follow()

    async def run_forever(self) -> None:
        while await self._due.wait():
            self._due.clear()
            for name in self._orphans():
                log(logging.WARNING, "instance_not_restored", zone=name, cause="no node can run it")
                self._finish(name)
            await self.publish()
            with contextlib.suppress(Unavailable):
                await self._sweep()
            if self._membership.roster.closed:
                await self._hosting.bucket.pause()
                self._due.set()

    def _orphans(self) -> list[str]:
        """Those whose template has left the settings, or that are unusable and are to close."""
        roster = self._membership.roster
        refused = {name for details in roster.members.values() for name in details.refuses}
        return [
            name
            for name, charter in self.charters.items()
            if name not in roster.zones
            and (template_of(name) not in self.templates or (charter.closing and name in refused))
            and not any(details.takes(name) for details in roster.members.values())
        ]

    async def _sweep(self) -> None:
        """Purge the keys of instances that closed here, or on a node that has gone since."""
        roster, bucket = self._membership.roster, self._hosting.bucket
        swept = [
            name
            for name, member in roster.closed.items()
            if member == self._membership.member or member not in roster.members
            if not self._hosting.keeps(name)
        ]
        for name in swept:
            for keys in (zone_key(name), f"{zone_key(name)}.>", mail_key(name)):
                await bucket.purge(keys)
        if swept:
            self._queue(functools.partial(placement.without_closed, names=swept))
            await self.publish()


def _edited(roster: Roster, edits: list[Edit]) -> Roster:
    return functools.reduce(lambda edited, edit: edit(edited), edits, roster)


def _edited_within_limit(roster: Roster, edits: list[Edit]) -> Roster:
    """A roster that NATS would not take would stop the whole cluster."""
    bytes_max = CHARTERS_BYTES_MAX + _OVERSHOOT_BYTES
    if _size((whole := _edited(roster, edits)).instances) <= bytes_max:
        return whole
    log(logging.ERROR, "instance_orders_dropped", cause=f"they would pass {bytes_max} bytes")
    for edit in edits:
        if _size((edited := edit(roster)).instances) <= bytes_max:
            roster = edited
    return roster
