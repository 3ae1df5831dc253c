"""The front's part in the cluster: it keeps the store, and gives the zones to its workers."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, cast

from ...errors import InputError
from ...server.interzone.instances import is_instance
from ...server.logs import log
from ...server.storage.database import blamed
from ...server.storage.folder import CHARACTERS_FILE, MADE_AGAIN, Folder
from ...server.storage.sqlite import SCHEMA, SqliteStore
from ..cluster.records import Member
from ..cluster.store import Store
from ..config import Config
from ..embedded.keys import Keys, LocalStore
from ..feature import Metric
from ..features.storage import DataFolder
from .addresses import WIRES, for_worker
from .balancing import Balancer, Cost
from .crew import WorkerProcess
from .membership import REPORT_S, STOP_S, LocalCluster, Report

SILENT_ROUNDS_MAX = 5
"""A worker that has not reported for more makes the server unready."""
MOVE_S = 5
"""A zone that is being moved may be closed for this long before the server is unready."""
_LOAD_STEPS = 10
"""Instances go to the lightest worker, counting in tenths of a core."""
_NAMED_MAX = 5


class Employer(Protocol):
    """The front, as its features see it."""

    worker_config: Config
    worker_command: Sequence[str]


def _in_spreading_order(config: Config) -> list[str]:
    """The channels of a map come together, since they tend to be equally busy."""
    first_seen = {name: at for at, name in enumerate(dict.fromkeys(z.name for z in config.zones))}
    return [zone.full_name for zone in sorted(config.zones, key=lambda z: first_seen[z.name])]


class Leading(LocalCluster):
    workers: Sequence[WorkerProcess] = ()

    @property
    def reports(self) -> dict[int, Report]:
        """Of the workers that are up, by number."""
        return {worker.number: worker.report for worker in self.workers if worker.report}

    @property
    def up(self) -> list[WorkerProcess]:
        return [worker for worker in self.workers if worker.report]

    def worker_with(self, zone: str) -> WorkerProcess | None:
        return next((w for w in self.workers if w.report and zone in w.report.zones), None)

    def open_zones(self) -> list[str]:
        """In the order of the settings, and then the instances."""
        found = {zone for report in self.reports.values() for zone in report.zones}
        return [z for z in self._zones if z in found] + sorted(found - self._zones.keys())

    # The store

    async def _open_store(self) -> Store:
        node = self.node
        data = node.find(DataFolder)
        self._keys = self._keys_in(data.folder) if data else self._passing_keys()
        serving = asyncio.create_task(self._keys.serve_forever())  # it outlasts the node's tasks
        node.exits.callback(serving.cancel)
        return LocalStore(self._keys.ask, node.config.workers.hung_s)

    def _keys_in(self, folder: Folder) -> Keys:
        store = SqliteStore(folder.path / CHARACTERS_FILE)
        self.node.exits.callback(store.close)

        @contextlib.contextmanager
        def transaction(changes: bool) -> Iterator[sqlite3.Connection]:
            if changes:
                store.keep_in(folder)
            with store.transaction() as database:
                yield database

        return Keys(transaction, store.worker, self.node.losses)

    def _passing_keys(self) -> Keys:
        """With no data folder: in a database that SQLite deletes however the process ends."""
        database = sqlite3.connect("", check_same_thread=False)
        self.node.exits.callback(database.close)
        database.executescript(";".join(SCHEMA.steps))
        thread = self.node.exits.enter_context(ThreadPoolExecutor(1, "characters"))

        @contextlib.contextmanager
        def transaction(_changes: bool) -> Iterator[sqlite3.Connection]:
            with blamed("the temporary database"), database:
                yield database

        return Keys(transaction, thread, self.node.losses)

    def _details(self) -> Member:
        return Member(host="", port=self.node.port)

    # Starting and stopping

    async def start(self) -> None:
        """Returns once every zone is open."""
        await super().start()
        node, front = self.node, cast(Employer, self.node)
        wires = [wire for wire in WIRES if wire in node.addresses]
        self.workers = [
            WorkerProcess(
                number,
                for_worker(front.worker_config, number, wires),
                front.worker_command,
                self._keys,
            )
            for number in range(1, node.config.workers.count + 1)
        ]
        self._balancer = Balancer(_in_spreading_order(node.config), node.config.workers.move_above)
        self._told: dict[str, object] = {}
        self._moved_s: dict[str, float] = {}
        self._planning = False
        self._news = asyncio.Event()
        self.membership.watchers.append(self._news.set)
        self._keys.on_roster.append(self._spread_roster)
        for worker in self.workers:
            worker.on_change = self._hear
        self._keeping = [asyncio.create_task(worker.keep_running()) for worker in self.workers]
        node.exits.push_async_callback(self._dismiss)
        node.spawn(self._look_over_forever())
        await self._until(self._have_all_joined)
        self._planning = True
        self._send_plans()
        await self._until(lambda: not self._missing())

    def _have_all_joined(self) -> bool:
        members = self.membership.roster.members
        return all(each.report and each.report.member in members for each in self.workers)

    async def _until(self, condition: Callable[[], bool]) -> None:
        """While starting. Raises InputError if a worker ends, or cannot open a zone."""
        while not condition():
            self._news.clear()
            await self._news.wait()
            failures = [f"worker {w.number}: {w.failure}" for w in self.workers if w.failure]
            if problem := next(iter([*self._refusals(), *failures]), None):
                raise InputError(problem)

    async def stopping(self) -> None:
        await self._dismiss()

    async def _dismiss(self) -> None:
        if not self._keeping:
            return
        keeping, self._keeping, self._planning = self._keeping, [], False
        saving = [w for w in self.up if w.report and w.report.zones]
        for worker in self.workers:
            worker.stop()
        await asyncio.wait(keeping, timeout=STOP_S)
        for worker in self.workers:
            worker.kill(f"it had not stopped after {STOP_S} s")
        await asyncio.gather(*keeping)
        for worker in saving:
            if worker.failure:
                self.node.losses.lost("worker", worker.failure, str(worker.number))

    def reload(self) -> None:
        for worker in self.workers:
            worker.tell("reload")

    # Giving out the zones

    def _spread_roster(self) -> None:
        self.hosting.wake()
        for worker in self.workers:
            worker.tell("roster")

    def _hear(self, worker: WorkerProcess) -> None:
        costs = self._balancer.costs
        for zone, cost in worker.report.zones.items() if worker.report else ():
            if zone in self._zones:
                load = cost.load if cost.load >= 0 else costs.get(zone, Cost()).load
                costs[zone] = cost._replace(load=load)
        if worker.report is None or worker.report.member not in self._told:
            self.hosting.wake()
            self._send_plans()
        self._news.set()

    def _instance_loads(self) -> dict[int, float]:
        return {
            number: sum(max(0, cost.load) for z, cost in report.zones.items() if is_instance(z))
            for number, report in self.reports.items()
        }

    def _send_plans(self) -> None:
        if not self._planning:
            return
        balancer, reports, besides = self._balancer, self.reports, self._instance_loads()
        balancer.place(besides)
        loads = balancer.loads(besides).items()
        steps = {reports[number].member: int(load * _LOAD_STEPS) for number, load in loads}
        self.weigh(steps)
        told, self._told = self._told, {}
        for worker in self.up:
            member = reports[worker.number].member
            self._told[member] = plan = balancer.zones_of(worker.number), steps
            if plan != told.get(member):
                worker.tell("plan", *plan)

    async def _look_over_forever(self) -> None:
        while True:
            await asyncio.sleep(REPORT_S)
            for worker in self.workers:
                worker.count_round(serving=self.node.ready)
            if self._planning:
                self._rebalance_workers()
                self._send_plans()
            if (data := self.node.find(DataFolder)) and data.folder.take_notice():
                self.node.losses.lost("data folder", MADE_AGAIN, str(data.folder.path))

    def _rebalance_workers(self) -> None:
        """Only while all is well, since a zone that moves must be saved and opened."""
        if self._missing() or any(w.silent_rounds > SILENT_ROUNDS_MAX for w in self.up):
            return
        for zone in self._balancer.adjust(self._instance_loads()):
            self._moved_s[zone], cost = time.monotonic(), self._balancer.costs.get(zone, Cost())
            fields = {"to": self._balancer.plan[zone], "load": round(cost.load, 3)}
            log(logging.INFO, "zone_moving", zone=zone, players=cost.players, **fields)

    # Watching

    def _missing(self) -> list[str]:
        """The zones that are on no worker."""
        found = set(self.open_zones())
        return [zone for zone in self._zones if zone not in found]

    def _refusals(self) -> list[str]:
        refused = (each for report in self.reports.values() for each in report.refused.items())
        return [cause for zone, cause in refused if not is_instance(zone)]

    def unready(self) -> str | None:
        problems, since_s = self._refusals(), time.monotonic() - MOVE_S
        if missing := [z for z in self._missing() if self._moved_s.get(z, since_s) <= since_s]:
            more = f" and {len(missing) - _NAMED_MAX} more" * (len(missing) > _NAMED_MAX)
            problems.append(f"no worker runs {', '.join(missing[:_NAMED_MAX])}{more}")
        for worker in self.workers:
            causes = list(worker.report.problems if worker.report else ())
            if worker.report and worker.silent_rounds > SILENT_ROUNDS_MAX:
                causes.append(f"it has been silent for {worker.silent_rounds * REPORT_S} s")
            if not worker.report and missing and worker.failure:
                causes.append(worker.failure)
            problems += (f"worker {worker.number}: {cause}" for cause in causes)
        return "; ".join(problems) or None

    def metrics(self) -> list[Metric]:
        reports = {str(number): report for number, report in self.reports.items()}
        players = {n: sum(cost.players for cost in r.zones.values()) for n, r in reports.items()}
        up = {str(worker.number): worker.report is not None for worker in self.workers}
        restarts = {str(worker.number): max(0, worker.starts - 1) for worker in self.workers}
        by_worker = (
            ("worker_up", "1 while it runs.", up),
            ("worker_restarts_total", "Times it was started again.", restarts),
            ("worker_zones", "Open there.", {n: len(r.zones) for n, r in reports.items()}),
            ("worker_players", "In those zones.", players),
            ("worker_load", "Of its tick's thread.", {n: r.load for n, r in reports.items()}),
            (
                "worker_cpu_seconds_total",
                "Of its process.",
                {n: r.cpu_s for n, r in reports.items()},
            ),
        )
        return super().metrics() + [
            Metric(name, text, by, "worker") for name, text, by in by_worker
        ]
