"""Measure whether players stay when the leader of three replicas is killed or cut off.

Usage: python tests/node/cluster/elections.py kill|cut TRIES [LEASE_S]
"""

import asyncio
import contextlib
import logging
import sys
import tempfile
import time
from pathlib import Path

from truestep.client import Disconnected, Login, Walker, connect
from truestep.lab.drills.replicas import Replicas
from truestep.node import Config, Node, ZoneConfig
from truestep.node.cluster.settings import ClusterConfig
from truestep.node.features.cluster import Cluster

ZONES = ZoneConfig(name="town", monsters=False), ZoneConfig(name="field", monsters=False)


async def seconds_until_renewed(node):
    began_s, membership = time.monotonic(), node.find(Cluster).membership
    await asyncio.sleep(0.2)  # for an answer that was on its way
    left_s = membership.lease.left_s
    while membership.lease.left_s <= left_s:
        left_s = membership.lease.left_s
        await asyncio.sleep(0.02)
    return time.monotonic() - began_s


async def try_once(fault, lease_s):
    """Two nodes with a player each. Whether one was dropped, and the longest wait for a renewal."""
    async with contextlib.AsyncExitStack() as exits:
        exits.enter_context(contextlib.suppress(Disconnected))
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        replicas, nodes = await exits.enter_async_context(Replicas(folder).running()), []
        for zone in ZONES:
            cluster = ClusterConfig(urls=replicas.urls, zones=(zone.name,), lease_s=lease_s)
            node = Node(Config(port=0, zones=ZONES, cluster=cluster))
            nodes.append(await exits.enter_async_context(node.running()))
            client = connect("127.0.0.1", node.port, zone.name, Walker(), Login(zone=zone.name))
            await exits.enter_async_context(client)
        leader = await replicas.leader()
        leader.kill() if fault == "kill" else replicas.cut_off(leader)
        waits_s = await asyncio.gather(*map(seconds_until_renewed, nodes))
        await asyncio.sleep(1)
        outcome = any(node.server.drops for node in nodes), max(waits_s)
    return outcome


async def main(fault, tries, lease_s=None):
    logging.disable()
    for _ in range(int(tries)):
        dropped, wait_s = await try_once(fault, lease_s and float(lease_s))
        print("dropped" if dropped else "stayed", f"{wait_s:.1f} s", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
