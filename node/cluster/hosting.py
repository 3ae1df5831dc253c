"""The zones of this node: opened from their checkpoints, and closed into them."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from ...errors import InputError
from ...server import Server, Zone
from ...server.interzone.instances import is_instance
from ...server.logs import log, logger
from ..config import Config
from ..losses import Losses
from .checkpoints import Checkpoint, CheckpointWriter, log_restored, read_checkpoint
from .keeper import Keeper
from .ledger import Ledger
from .membership import Membership
from .records import ZoneRecord, zone_key
from .store import Conflict, Store, Unavailable

FINISH_S = 5
"""How long a stopping node gives to storing the last checkpoints of its zones."""

OpenZone = Callable[[str, Checkpoint | None], Zone]
"""Opens a zone, afresh if there is no checkpoint. It may raise with the zone half open."""


class Hosting:
    def __init__(
        self, server: Server, config: Config, bucket: Store, membership: Membership, losses: Losses
    ) -> None:
        self.membership = membership
        self.ledger = Ledger(bucket, self.ask_checkpoint, self._character_lost)
        self.refused: dict[str, str] = {}
        """The zones that it has stopped offering, and why it cannot use the checkpoint of each."""
        self.before_storing: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        self.on_stored: Callable[..., None] = lambda zone, parts, *, opening: None
        """Given a zone's saved parts when a checkpoint of them is stored, or has been restored."""
        self.on_unopened: Callable[[str], None] = lambda instance: None
        """A new instance could not be opened."""
        self._server = server
        self._config = config
        self.bucket = bucket
        self._losses = losses
        self._keepers: dict[str, Keeper] = {}
        """Of the open zones, and of closed ones until their last checkpoints are stored."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._giving: set[str] = set()
        self._closed = asyncio.Event()
        membership.watchers.append(self._notice_new_zones)

    @property
    def settled(self) -> bool:
        """Whether no zone is closing, and none fails to be saved."""
        return not any(keeper.sealed or keeper.failing for keeper in self._keepers.values())

    @property
    def checkpoint_ages_s(self) -> dict[str, float]:
        return {name: time.monotonic() - keeper.stored_s for name, keeper in self._keepers.items()}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: keeper.stored_bytes for name, keeper in self._keepers.items()}

    def admitting(self, name: str) -> Zone | None:
        """A zone that runs here at this instant. One that cannot be saved takes nobody in."""
        keeper = self._keepers.get(name)
        if keeper is None or keeper.sealed or keeper.failing or not self.membership.lease.held:
            return None
        return keeper.zone

    def keeps(self, zone: str) -> bool:
        """Whether a zone is open here, or its last checkpoint has yet to be stored."""
        return zone in self._keepers

    def ask_checkpoint(self, zone: str) -> None:
        self._keepers[zone].ask()

    def _character_lost(self, name: str) -> None:
        player = self._server.players.get(name)
        if player is not None and player.link is not None:
            player.link.drop("replaced", "this character has been claimed elsewhere")

    # Opening

    def _notice_new_zones(self) -> None:
        if not all(map(self.keeps, self.membership.zones)):
            self._closed.set()

    async def follow_roster(self, open_zone: OpenZone) -> None:
        """Run the zones that the roster gives to this node, and no others."""
        zones, membership = self._server.zones, self.membership
        for name in zones.keys() - set(membership.zones):
            self.abandon(zones[name])
        self._forget_closed_instances()
        for name in membership.zones:
            if self.keeps(name) or not self._is_ours(name):
                continue
            if not membership.details.takes(name):  # it was placed before the offer was withdrawn
                membership.give_away(name)
                continue
            try:
                with contextlib.suppress(Conflict, Unavailable):  # the next round tries again
                    await self._open(name, open_zone)
            except (InputError, OSError) as error:
                if not is_instance(name):
                    raise
                log(logging.ERROR, "instance_not_opened", zone=name, cause=str(error))
                self.on_unopened(name)

    def _is_ours(self, name: str) -> bool:
        """The roster may yet have to hear that an instance has closed."""
        return name in self.membership.zones and self._server.has_zone(name)

    def _forget_closed_instances(self) -> None:
        details, charters = self.membership.details, self._server.instances.charters
        for name in set(details.refuses) - charters.keys():
            del self.refused[name]
        refuses = tuple(name for name in details.refuses if name in charters)
        self.membership.details = replace(details, refuses=refuses)

    async def _open(self, name: str, open_zone: OpenZone) -> None:
        membership, member = self.membership, self.membership.member
        try:
            found = await self.bucket.read(zone_key(name), ZoneRecord)
        except InputError as error:
            self._refuse(name, f"{error}; run a release that reads it, or delete that key")
            return
        # Checked after the read, so that this cannot fence a node that came after this one.
        if not self._is_ours(name):
            return
        writer = await CheckpointWriter.take(self.bucket, name, member, found)
        checkpoint, restored = None, True
        try:
            checkpoint = await read_checkpoint(self.bucket, name, writer.head)
            if not self._is_ours(name):
                return
            zone = open_zone(name, checkpoint)
        except OSError as error:
            if not (writer.head.digest and is_instance(name)):
                raise
            self._refuse(name, str(error))
            return
        except InputError as error:
            if not writer.head.digest:
                raise
            if (afresh := self._do_without(name, str(error), open_zone)) is None:
                return
            zone, restored = afresh, False
        else:
            _log_opening(zone, checkpoint)
        self._keep(zone, writer, checkpoint, restored=restored)
        membership.announce()

    def _do_without(self, name: str, cause: str, open_zone: OpenZone) -> Zone | None:
        """A checkpoint cannot be used. Only the operator may decide to start afresh."""
        if name in self._server.zones:
            self.abandon(self._server.zones[name])
        if name not in self.membership.zones:
            return None
        if self._config.recover:
            hint = "" if "--no-recover" in cause else "; --no-recover starts the zone afresh"
            self._refuse(name, cause + hint)
            return None
        zone = open_zone(name, None)
        log(logging.WARNING, "checkpoint_discarded", zone=name, cause=cause)
        return zone

    def _refuse(self, name: str, cause: str) -> None:
        """Leave a zone to any node that can open it."""
        log(logging.ERROR, "checkpoint_unusable", zone=name, cause=cause)
        self.refused[name] = f"the checkpoint of {name} cannot be used: {cause}"
        membership = self.membership
        offers = tuple(zone for zone in membership.details.offers if zone != name)
        refuses = membership.details.refuses + (name,) * is_instance(name)
        membership.details = replace(membership.details, offers=offers, refuses=refuses)
        membership.give_away(name)

    def _keep(
        self, zone: Zone, writer: CheckpointWriter, checkpoint: Checkpoint | None, *, restored: bool
    ) -> None:
        residents = {player.name for player in zone.players.values()}
        stays = checkpoint.stays if checkpoint else []
        for stay in stays:
            if stay.left is not None or stay.name in residents:
                self.ledger.begin(zone.name, stay)
        self.ledger.release(zone.name, stays)
        keeper = self._keepers[zone.name] = Keeper(zone, writer, self.ledger, self._losses)
        keeper.before_storing = self.before_storing
        keeper.on_stored = functools.partial(self.on_stored, zone.name, opening=False)
        self.on_stored(zone.name, checkpoint.parts if checkpoint and restored else {}, opening=True)
        zone.add_plugin(keeper)
        task = asyncio.create_task(self._run(keeper))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, keeper: Keeper) -> None:
        name = keeper.zone.name
        try:
            await keeper.run(self._config.cluster.checkpoint_s)
        except Exception as error:
            logger.exception("the checkpoints of the zone %s have failed", name)
            self._losses.lost("checkpoint", repr(error), name)
        if not keeper.sealed:  # it can write no more, so it must not play on
            self.abandon(keeper.zone)
        del self._keepers[name]
        if name in self._giving:
            self._giving.remove(name)
            self.membership.give_away(name)
            log(logging.INFO, "zone_given_away", zone=name)
        self._closed.set()

    # Closing

    def give_away(self, zone: Zone) -> None:
        """Close a zone, and send its players after it. The roster follows its last checkpoint."""
        for player in list(zone.players.values()):
            if player.link is not None:
                self._server.warp(player, zone.name)
                player.destination = None  # so that it keeps the very place that it leaves from
        self._giving.add(zone.name)
        self._server.remove_zone(zone.name)

    def abandon(self, zone: Zone) -> None:
        """Close a zone without another tick, since it may be running elsewhere by now.

        If it is not, its last checkpoint is stored with its players still in it.
        """
        if keeper := self._keepers.get(zone.name):
            keeper.seal()
        while zone.players:
            player = next(iter(zone.players.values()))
            if player.link is not None:
                player.link.drop("unavailable", "this node has lost touch with its cluster")
            del zone.players[player.actor]
            if player.on_removed is not None:
                player.on_removed(
                    player.character
                )  # the ledger has forgotten it, and saves nothing
        self._server.remove_zone(zone.name)

    def wake(self) -> None:
        self._closed.set()

    async def wait_for_closing(self, timeout_s: float) -> None:
        """Until a zone has closed or is to be opened, until ``wake``, or for at most that long."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._closed.wait()
        self._closed.clear()

    async def finish(self, wait_s: float | None = None) -> None:
        """The zones are closed. A key left unwritten is no loss: its zone's next node writes it."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_s or FINISH_S):
                if self._tasks:
                    await asyncio.wait(self._tasks)
                await self.ledger.flush()
        self.ledger.abandon()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _log_opening(zone: Zone, checkpoint: Checkpoint | None) -> None:
    log(logging.INFO, "zone_opened", zone=zone.name)
    if checkpoint is not None:
        log_restored(zone.name, checkpoint, zone.world.tick, len(zone.players))
