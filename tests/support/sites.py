"""Nodes of one cluster in the test's own process, with real sockets and a real NATS."""

import asyncio

import msgspec
import pytest
from msgspec.structs import replace

from truestep.client import Login, Ready, Walker, connect
from truestep.errors import InputError
from truestep.node import Config, Node, ZoneConfig
from truestep.node.cluster import hosting
from truestep.node.cluster.records import LeaseRecord, lease_key
from truestep.node.config import ClusterConfig
from truestep.node.features import cluster as cluster_feature
from truestep.node.features.cluster import Cluster

ZONES = ZoneConfig(name="town", monsters=False), ZoneConfig(name="field", monsters=False)


class QuickRounds(ClusterConfig, frozen=True):
    """So that a long lease, which a busy machine cannot lose, does not make a slow test."""

    round_s = 0.05


async def eventually(condition):
    async with asyncio.timeout(30):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


class Site:
    def __init__(self, nats):
        self.nats, self._running = nats, {}

    async def start(self, *zones, config=None, world=ZONES, **cluster):
        cluster = QuickRounds(urls=(self.nats.url,), zones=zones, **{"lease_s": 30} | cluster)
        node = Node(replace(config or Config(), port=0, zones=world, cluster=cluster))
        stopping = asyncio.Event()

        async def run():
            async with node.running():
                await stopping.wait()

        self._running[node] = stopping, (task := asyncio.create_task(run()))
        await eventually(lambda: node.ready or task.done())
        if task.done():
            await self.stop(node)
        await eventually(
            lambda: {*node.server.zones, *node.server.instances.templates} >= set(zones)
        )
        return node

    async def stop(self, node):
        stopping, task = self._running.pop(node)
        stopping.set()
        await task

    async def stop_all(self):
        await asyncio.gather(*map(self.stop, list(self._running)))


def joining(node, name="ada", **login):
    return connect("127.0.0.1", node.port, name, Walker(), Login(**login))


async def warp(node, client, zone, place=None, name="ada"):
    client._events.clear()
    node.server.warp(node.server.players[name], zone, place)
    await client.next_event(Ready)


def keeper_of(node, zone="town"):
    return node.find(Cluster).hosting._keepers[zone]


async def checkpoint(node, zone="town"):
    kept, before_s = keeper_of(node, zone), keeper_of(node, zone).stored_s
    kept.ask()
    await eventually(lambda: kept.stored_s > before_s)


async def kill(site, node, bucket):
    """It writes nothing more, and its lease ends without the wait."""
    feature = node.find(Cluster)
    await feature.bucket._client.close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster_feature, "LEAVE_S", 0)
        patch.setattr(hosting, "FINISH_S", 0)
        with pytest.raises(InputError, match=r"lost: checkpoint .* before this node stopped"):
            await site.stop(node)
    revoked = msgspec.json.encode(LeaseRecord(duration_s=30, revoked=True))
    # At any revision, since its last renewal may still be on its way.
    await bucket._keys.put(lease_key(feature.membership.member), revoked)
