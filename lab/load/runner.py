"""A load run from start to end: survey, joins, warm-up, measuring, and settling."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ...client.connection import Disconnected, prepare_client
from ...errors import InputError
from ...kernel.compiler import prepare
from .bots.driver import Share
from .bots.sockets import READ_MS_MAX
from .monitor import Monitor, open_monitor
from .plan import Plan
from .report.figures import Observations, Report, timeline_point
from .roles import assign_roles
from .scripts import read_scripts
from .survey import survey
from .targets import at_node_of_zone, with_classic_ports, with_websocket_port
from .team import Team, count_processes
from .worker import Phase

SETTLE_S_MAX = 5
"""A move that the server has not counted this long after the last was sent is not handled."""
POINTS_MAX = 3_600
"""The timeline has a point a second, or fewer if that would make more than about this many."""
_LOOK_S = 0.05
_SAMPLE_S = 1


class Status(NamedTuple):
    """How a run is going."""

    phase: Phase
    done: float
    """The part of the phase that is over, from 0 to 1."""
    point: dict[str, Any]
    """The latest point of the timeline; empty at first."""


Observer = Callable[[Status], None]


def prepare_load(plan: Plan) -> None:
    """Compile what a run needs, so that its processes find it in the cache."""
    prepare_client()
    prepare(*plan.driver_class().KERNELS)


class _Run:
    def __init__(
        self, monitor: Monitor, seen: Observations, observer: Observer, stop: asyncio.Event
    ) -> None:
        self._monitor, self._observer, self._stop = monitor, observer, stop
        self._seen, self._team, self._plan = seen, seen.team, seen.share.plan
        self._started_s = self._sampled_s = time.monotonic()
        self._plotted, self._plotted_s = seen.before | {"ticks": 0}, self._started_s
        self._point_s = (self._plan.ramp_s + self._plan.seconds) / POINTS_MAX

    async def play(self) -> None:
        plan, seen = self._plan, self._seen
        try:
            await self._measure()
        except Disconnected as error:
            seen.failure = f"the server was lost ({error})"
        seen.interrupted = self._stop.is_set()
        await self._enter(Phase.SETTLING)
        # Long enough for every bot to be read once more.
        await asyncio.sleep((READ_MS_MAX + plan.latency_ms + 2 * plan.jitter_ms) / 1000)
        with contextlib.suppress(Disconnected):
            if not seen.failure:
                await self._settle()
        await self._enter(Phase.DONE)
        seen.connected = self._team.total("connected")

    async def _measure(self) -> None:
        plan, team, seen = self._plan, self._team, self._seen
        await self._until(lambda: team.in_step and 1 - team.total("unjoined") / plan.everyone)
        team.begin(Phase.WARMING)
        await self._for(plan.warmup_s)
        seen.start = seen.end = await self._monitor.figures(reset=True)
        self._plotted = self._plotted | {"ticks": self._plotted["ticks"] - seen.start["ticks"]}
        team.begin(Phase.MEASURING)
        await self._for(plan.seconds)
        seen.end = await self._monitor.figures()

    async def _settle(self) -> None:
        """Wait until the server has counted every move."""
        seen, deadline_s = self._seen, time.monotonic() + SETTLE_S_MAX
        while True:
            self._team.collect()
            seen.note(await self._monitor.figures())
            if seen.moves_handled >= seen.moves_sent or time.monotonic() > deadline_s:
                return
            await asyncio.sleep(4 * _LOOK_S)

    async def _enter(self, phase: Phase) -> None:
        self._team.begin(phase)
        while not self._team.in_step:
            self._observer(Status(phase, 0, self._latest_point()))
            await asyncio.sleep(_LOOK_S)
            self._team.collect()

    async def _for(self, seconds: float) -> None:
        start_s = time.monotonic()
        await self._until(lambda: (time.monotonic() - start_s) / seconds if seconds else 1)

    async def _until(self, done: Callable[[], float]) -> None:
        while (part := done()) < 1 and not self._stop.is_set():
            self._observer(Status(self._team.phase, part, self._latest_point()))
            await asyncio.sleep(_LOOK_S)
            self._team.collect()
            if time.monotonic() - self._sampled_s >= _SAMPLE_S:
                await self._sample()

    def _latest_point(self) -> dict[str, Any]:
        return self._seen.timeline[-1] if self._seen.timeline else {}

    async def _sample(self) -> None:
        seen, figures = self._seen, await self._monitor.figures()
        self._sampled_s = time.monotonic()
        seen.note(figures)
        if self._team.phase == Phase.MEASURING:
            seen.end = figures
        if self._sampled_s - self._plotted_s >= self._point_s:
            point = {"second": round(self._sampled_s - self._started_s, 1)}
            seen.timeline.append(point | timeline_point(seen, self._plotted, figures))
            self._plotted, self._plotted_s = figures, self._sampled_s


async def run_load(
    plan: Plan, observer: Observer | None = None, stop: asyncio.Event | None = None
) -> Report:
    """Carry out a plan. Setting ``stop`` ends it early, with a report of what was measured.

    Raises InputError if the run cannot begin.
    """
    scripts, tag = read_scripts(plan.replay), secrets.token_hex(2)
    prepare_load(plan)
    if plan.wire == "classic":
        plan = await with_classic_ports(plan)
    else:
        plan = await at_node_of_zone(plan)
    if plan.wire == "websocket":
        plan = await with_websocket_port(plan)
    async with open_monitor(plan) as monitor:
        with contextlib.closing(Team(count_processes(plan))) as team:
            site = await survey(plan, tag)
            if plan.replay and scripts.map_name != site.joined.map_name:
                maps = f"{scripts.map_name}, but {plan.address} serves {site.joined.map_name}"
                raise InputError(f"{plan.replay}: was recorded on the map {maps}")
            share = Share(plan, site, assign_roles(plan, site, tag, scripts), scripts)
            seen = Observations(share, team, await monitor.figures(reset=True))
            await team.hand_out(share)
            await _Run(monitor, seen, observer or (lambda _: None), stop or asyncio.Event()).play()
    return seen.report()
