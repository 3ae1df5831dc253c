"""A worker: a node that runs the zones that the front gives it, and has no port for operators."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Mapping

from msgspec.structs import replace

from ...server import Zone
from ...server.interzone.instances import is_instance
from ..cluster.store import Store, Unavailable
from ..config import Config
from ..embedded.keys import LocalStore
from ..feature import Opening
from ..features.admin import Admin
from ..features.http import Http
from ..features.monitoring import Monitoring
from ..features.recovery import Recovery
from ..features.site import Site
from ..features.storage import DataFolder, Storage
from ..features.viewer import Viewer
from ..features.world import WorldFolder
from .link import Link
from .membership import REPORT_S, LocalCluster, Part, Report
from .metering import Meter
from .metrics import plain_families
from .viewing import Watched

_REPORT_GAP_S = 0.05
"""News is reported at once, but no more often than this."""


class _Working(LocalCluster):
    node: "Worker"

    async def _open_store(self) -> Store:
        ask = functools.partial(self.node.link.call, "store")
        return LocalStore(ask, self.node.config.workers.hung_s)

    async def start(self) -> None:
        await super().start()
        node, handlers = self.node, self.node.link.handlers
        handlers |= {"plan": self._follow_plan, "roster": self._refresh, "reload": node.reload}
        if admin := node.find(Admin):
            handlers["admin"] = admin.answer
        if monitoring := node.find(Monitoring):
            handlers["metrics"] = lambda: plain_families(monitoring.registry)
        if watched := node.find(Watched):
            handlers |= {"view": watched.answer, "view_closed": watched.close}
            handlers["view_rows"] = watched.rows
        node.spawn(self._report_forever())

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        super().zone_opened(zone, opening)
        self._meter.finish_with(zone)

    @property
    def _meter(self) -> Meter:
        meter = self.node.find(Meter)
        assert meter is not None
        return meter

    def _follow_plan(self, zones: list[str], loads: Mapping[str, int]) -> None:
        offers = tuple(z for z in zones if z in self._zones and z not in self.hosting.refused)
        self.weigh(loads)
        if offers != self.membership.details.offers:
            self.membership.details = replace(self.membership.details, offers=offers)
            self.hosting.wake()

    async def _refresh(self) -> None:
        with contextlib.suppress(Unavailable):
            await self.membership.refresh()
        if self.membership.roster.members.get(self.membership.member) != self.membership.details:
            self.hosting.wake()  # its own write has lost to that one

    def _rebalance(self) -> None:
        """Give away what it no longer offers, unless saving fails."""
        offers, zones = self.membership.details.offers, self.node.server.zones
        for name in list(zones) if self.hosting.settled else ():
            if name not in offers and not is_instance(name):
                self.hosting.give_away(zones[name])

    def unready(self) -> str | None:
        return None

    async def _report_forever(self) -> None:
        while True:
            changed = self.membership.next_change()
            self.node.link.tell("report", self._report())
            await asyncio.sleep(_REPORT_GAP_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REPORT_S - _REPORT_GAP_S):
                    await changed.wait()

    def _report(self) -> Report:
        node, costs = self.node, self._meter.costs()
        return Report(
            member=self.membership.member,
            cpu_s=time.process_time(),
            load=self._meter.load,
            zones=costs,
            refused=self.hosting.refused,
            problems=[cause for feature in node.features if (cause := feature.unready())],
            ports={wire: port for wire, (_, port) in node.addresses.items()},
        )


class Worker(Part):
    """The front gives its settings. Keep ``link.listen`` running for as long as it does."""

    left_out = (DataFolder, Storage, Recovery, Http, Site)
    replaced = {WorldFolder: (WorldFolder, Meter), Viewer: (Watched,)}  # noqa: RUF012

    def __init__(self, config: Config, link: Link) -> None:
        self.link = link
        super().__init__(config, [_Working])

    @property
    def clustered(self) -> bool:
        return True
