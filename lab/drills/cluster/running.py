"""Starting the drill's cluster, inflicting faults on it, and gathering the verdicts."""

import asyncio
import collections
import contextlib
import enum
import itertools
import json
import math
import random
import signal
import statistics
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ....maps import load_map
from ....node.cluster.bucket import Bucket
from ....node.cluster.records import CharacterRecord, character_key
from ....node.cluster.settings import LEASE_S, ClusterConfig
from ....node.cluster.store import Unavailable
from ....server.storage.characters import Character
from ..harness import (
    HOST,
    PATIENCE_S,
    POLL_S,
    NatsServer,
    Players,
    ServerProcess,
    Stuck,
    isolated_environment,
)
from ..replicas import Replicas
from .checking import Books, State, overlaps, read_journals
from .travellers import Ground, Traveller

ZONES_PER_NODE = 2
_GAME = Path(__file__).with_name("game.py")
BRIEF_LEASES = 0.3
LONG_LEASES = 1.3


class Fault(enum.StrEnum):
    KILL = "kill"
    """SIGKILL to a node."""
    PAUSE = "pause"
    """SIGSTOP, until its zones are playable elsewhere."""
    RESTART_NATS = "restart_nats"
    """SIGKILL to NATS, or to the leader of its replicas, which is back well within a lease."""
    STALL = "stall"
    """SIGSTOP to a node, for well under a lease."""
    OUTAGE = "outage"
    """SIGKILL to all of NATS, which is away for longer than a lease."""
    STOP = "stop"
    """SIGTERM to a node."""
    BLACKOUT = "blackout"
    """SIGKILL to every node at once. They all start again."""
    CUT_OFF = "cut_off"
    """With replicas: their leader is parted from the others for a lease, but not from the nodes."""
    PAUSE_FRONT = "pause_front"
    """With workers: SIGSTOP to the process that has the store, for longer than ``hung_s``."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    hand_offs: int = 1_000
    rounds: int = 2
    """Each inflicts every fault once."""
    nodes: int = 3
    travellers: int = 12
    lease_s: float = LEASE_S
    seed: int = 1
    game: Path = _GAME


@dataclass(frozen=True)
class Incident:
    fault: Fault
    warps_under_way: int
    residents_moved: int
    """Of the players who stand still, one in each zone, how many had to join again."""
    playable_s: float
    """From the fault until the last of those was back in its zone."""


@dataclass
class Report:
    hand_offs: int
    incidents: list[Incident]
    lost: list[str]
    duplicated: list[str]
    zones_doubled: list[str]
    stuck: list[str]
    trades: int
    logins: int
    audits: int
    gold: list[str]
    """Each time that the total changed."""
    hand_off_ms: int | None
    """The median time from asking for a warp until the client is in the world on another node."""
    local_warp_ms: int | None
    """The same, within a node."""

    @property
    def findings(self) -> list[str]:
        return [*self.lost, *self.duplicated, *self.zones_doubled, *self.gold, *self.stuck]


class Drill:
    """``async with Drill(plan, folder).running()``. The folder gets the logs and the journals."""

    def __init__(self, plan: Plan, folder: Path, replicas: Replicas | None = None) -> None:
        """It runs ``replicas`` if they are given, and otherwise a single NATS."""
        self.plan = plan
        self.replicas = replicas
        self.nats: Sequence[NatsServer] = ()
        self.zones = [f"zone{number}" for number in range(plan.nodes * ZONES_PER_NODE)]
        arguments = "--config", folder / "drill.toml"
        environment = isolated_environment(DRILL_JOURNALS=str(folder))
        self.nodes = [
            ServerProcess(f"node{number}", folder / f"node{number}.log", arguments, environment)
            for number in range(plan.nodes)
        ]
        self.residents: list[Traveller] = []
        self.travellers: list[Traveller] = []
        self.incidents: list[Incident] = []
        self.stuck: list[str] = []
        self.books = Books(len(self.zones) + plan.travellers, len(self.zones))
        self._folder = folder
        self._random = random.Random(plan.seed)
        self._playing = Players()

    @property
    def faults(self) -> list[Fault]:
        unfit = {Fault.PAUSE_FRONT} if self.replicas else {Fault.PAUSE_FRONT, Fault.CUT_OFF}
        return [each for each in Fault if each not in unfit]

    @property
    def hand_offs(self) -> int:
        return sum(traveller.hand_offs for traveller in self.travellers)

    @property
    def players(self) -> list[Traveller]:
        return self.residents + self.travellers

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with contextlib.AsyncExitStack() as exits:
            self._write_config(await self._open_store(exits))
            for node in self.nodes:
                exits.callback(node.kill)
            await asyncio.gather(*(node.start() for node in self.nodes))
            await exits.enter_async_context(self._playing)
            self._admit_players()
            yield self

    async def _open_store(self, exits: contextlib.AsyncExitStack) -> list[str]:
        """Gives the lines of the settings that lead to it."""
        await self._start_nats(exits)
        config, lease_s = ClusterConfig(urls=tuple(s.url for s in self.nats)), self.plan.lease_s
        self.bucket = await exits.enter_async_context(Bucket(config).opened())
        lines = ["[cluster]", f"urls = {json.dumps(config.urls)}", "rebalance = 'always'"]
        return [*lines, f"lease_s = {lease_s}", f"checkpoint_s = {lease_s / 6}"]

    async def _start_nats(self, exits: contextlib.AsyncExitStack) -> None:
        if self.replicas:
            self.nats = (await exits.enter_async_context(self.replicas.running())).servers
        else:
            self.nats = (server := NatsServer(self._folder),)
            exits.callback(server.kill)
            await server.start()

    def _write_config(self, store: list[str]) -> None:
        lines = [f"game = {json.dumps(str(self.plan.game))}", *store]
        lines += [f"[[zones]]\nname = '{zone}'\nmonsters = false" for zone in self.zones]
        (self._folder / "drill.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def _admit_players(self) -> None:
        addresses = [(HOST, node.port) for node in self.nodes]
        ground = Ground(load_map(), self.zones, addresses, self.books)
        for number, zone in enumerate(self.zones):
            self.residents.append(Traveller(f"resident{number}", number, zone, ground, 0))
        for number, zone in zip(range(self.plan.travellers), itertools.cycle(self.zones)):
            self.travellers.append(
                Traveller(f"rover{number}", number, zone, ground, self.plan.seed)
            )
        for player in self.players:
            self._playing.start(player.name, player.play(travels=player in self.travellers))

    async def _read_character(self, name: str) -> Character | None:
        while True:
            try:
                record, _ = await self.bucket.read_latest(character_key(name), CharacterRecord)
                return record.character if record else None
            except Unavailable:
                await self.bucket.pause()

    async def stored(self, name: str) -> State | None:
        if (saved := await self._read_character(name)) is None:
            return None
        place, gates = saved.place or (0, 0), tuple(sorted(saved.gates_ms))
        return State(saved.zone, place, saved.speed_percent, gates)

    async def set_off(self) -> None:
        """Start the warps, once every player's first state is in the store."""
        try:
            async with asyncio.timeout(PATIENCE_S):
                for player in self.players:
                    while await self.stored(player.name) != player.start:
                        await asyncio.sleep(POLL_S)
        except TimeoutError:
            raise Stuck(f"{player.name} was not saved within {PATIENCE_S} s") from None
        for traveller in self.travellers:
            traveller.set_off.set()

    def _spread_evenly(self) -> bool:
        residents = collections.Counter(resident.process for resident in self.residents)
        loads = [residents[node.pid] for node in self.nodes if node.running]
        return sum(loads) == len(self.zones) and max(loads) - min(loads) <= 1

    async def travel(self, hand_offs: int) -> None:
        """Wait for the zones to be shared out evenly, and then for more hand-offs."""
        await self._playing.until("an even spread of zones", self._spread_evenly)
        goal = self.hand_offs + hand_offs
        await self._playing.until(f"hand-off {goal}", lambda: self.hand_offs >= goal)

    async def inflict(self, fault: Fault) -> Incident:
        """Cause a fault, and wait until everyone plays again. A node that ends stays down."""
        arrivals = {player: player.arrivals for player in self.players}
        under_way = sum(traveller.under_way for traveller in self.travellers)
        began_s = time.monotonic()
        if fault in (Fault.RESTART_NATS, Fault.OUTAGE, Fault.CUT_OFF, Fault.PAUSE_FRONT):
            await self._harm_store(fault)
        elif fault is Fault.BLACKOUT:
            for each in self.nodes:
                each.kill()
            await self.restart_nodes()
        else:
            await self._harm_node(fault)
        if fault in (Fault.OUTAGE, Fault.BLACKOUT):
            await self._playing.until(
                "the zones' return", lambda: all(r.arrivals > arrivals[r] for r in self.residents)
            )
        moved = [r.arrived_s - began_s for r in self.residents if r.arrivals > arrivals[r]]
        self.incidents.append(Incident(fault, under_way, len(moved), max(moved, default=0)))
        since_s = time.monotonic()
        await self._playing.until(
            "every traveller's return", lambda: all(t.arrived_s > since_s for t in self.travellers)
        )
        return self.incidents[-1]

    async def audit(self, when: str) -> None:
        """Stop the trading, but not the travelling, and count the gold."""
        books, arrivals = self.books, {each: each.arrivals for each in self.travellers}
        books.trading = False
        # The first arrival may have been on its way before a traveller's last trade.
        await self._playing.until(
            "the last trades", lambda: all(t.arrivals > arrivals[t] + 1 for t in self.travellers)
        )
        books.begin_audit(time.monotonic())
        await self._playing.until("an audit", lambda: books.complete)
        books.end_audit(when)
        books.trading = True

    async def _harm_store(self, fault: Fault) -> None:
        victims, lease_s = self.nats, self.plan.lease_s
        if self.replicas and fault is not Fault.OUTAGE:
            victims = (leader := await self.replicas.leader(),)
            if fault is Fault.CUT_OFF:
                self.replicas.cut_off(leader)
                await asyncio.sleep(lease_s)
                self.replicas.heal()
                return
        for server in victims:
            server.kill()
        await asyncio.sleep(lease_s * (LONG_LEASES if fault is Fault.OUTAGE else BRIEF_LEASES))
        await asyncio.gather(*(server.start() for server in victims))

    async def _harm_node(self, fault: Fault) -> None:
        node = self._random.choice([node for node in self.nodes if node.running])
        pid = node.pid
        signals = {Fault.KILL: signal.SIGKILL, Fault.STOP: signal.SIGTERM}
        node.send(signals.get(fault, signal.SIGSTOP))
        if fault is Fault.STALL:
            await asyncio.sleep(self.plan.lease_s * BRIEF_LEASES)
        else:
            await self._playing.until(
                "a take-over", lambda: all(r.process != pid for r in self.residents)
            )
        if fault in signals:
            await self._playing.until("the node's end", lambda: not node.running)
        else:
            node.send(signal.SIGCONT)

    async def restart_nodes(self) -> None:
        await asyncio.gather(*(node.start() for node in self.nodes if not node.running))

    async def finish(self) -> None:
        """Stop the players and the nodes, and check what is left in the store."""
        await self._playing.dismiss()
        for node in self.nodes:
            node.send(signal.SIGCONT)
        if None in await asyncio.gather(*(node.stop() for node in self.nodes)):
            self.stuck.append("a node did not stop on SIGTERM")
        for player in self.players:
            player.itinerary.found(await self.stored(player.name), "in the store")

    def _journal_lines(self) -> Iterator[str]:
        for path in self._folder.glob("*.journal"):
            with path.open(encoding="utf-8") as lines:
                yield from lines

    def _median_warp_ms(self, *, to_another_node: bool) -> int | None:
        times_ms = [ms for each in self.travellers for ms in each.warps_ms[to_another_node]]
        return round(statistics.median(times_ms)) if times_ms else None

    def report(self) -> Report:
        presence = read_journals(self._journal_lines())
        lost = [loss for player in self.players for loss in player.itinerary.losses]
        unseen = [p.name for p in self.players if p.name not in presence.characters]
        return Report(
            hand_offs=self.hand_offs,
            incidents=list(self.incidents),
            lost=lost,
            duplicated=overlaps(presence.characters),
            zones_doubled=overlaps(presence.zones),
            stuck=self.stuck + [f"{name} is in no journal" for name in unseen],
            trades=self.books.trades,
            logins=sum(traveller.logins for traveller in self.travellers),
            audits=self.books.audits,
            gold=list(self.books.errors),
            hand_off_ms=self._median_warp_ms(to_another_node=True),
            local_warp_ms=self._median_warp_ms(to_another_node=False),
        )


async def run_drill(drill: Drill, tell: Callable[[Incident], None]) -> Report:
    """Every fault in turn, ``plan.rounds`` times, with the hand-offs spread between them."""
    faults = drill.faults * drill.plan.rounds
    share = math.ceil(drill.plan.hand_offs / (len(faults) + 1))
    async with drill.running():
        try:
            await drill.set_off()
            for fault in faults:
                await drill.travel(share)
                tell(await drill.inflict(fault))
                await drill.audit(f"through the fault {fault}")
                await drill.restart_nodes()
            await drill.travel(share)
            await drill.audit("by the end")
        except Stuck as error:
            drill.stuck.append(str(error))
        await drill.finish()
        return drill.report()
