"""What the cluster assumes of a bucket with three replicas, tried on a current NATS."""

import asyncio

import pytest

from truestep.client import Walker, connect
from truestep.node import Config, Node, ZoneConfig
from truestep.node.cluster.bucket import Bucket
from truestep.node.cluster.leases import Lease, Watch, has_ended
from truestep.node.cluster.membership import Membership
from truestep.node.cluster.records import LeaseRecord, Member, lease_key
from truestep.node.cluster.settings import ClusterConfig
from truestep.node.cluster.store import Conflict, Unavailable
from truestep.node.features.cluster import Cluster

ONE, TWO = LeaseRecord(duration_s=1), LeaseRecord(duration_s=2)


async def test_of_writes_through_every_server_that_name_one_revision_one_succeeds(
    replicas, monkeypatch
):
    monkeypatch.setattr("truestep.node.cluster.bucket.REQUEST_S", 30)  # so that each is answered
    first, second, third = map(replicas.bucket, replicas.servers)
    async with first as one, second as two, third as three:
        revision = await one.settle("key", ONE, 0)
        for _ in range(30):
            writes = [each.write("key", ONE, revision) for each in (one, two, three) * 3]
            outcomes = await asyncio.gather(*writes, return_exceptions=True)
            revision, *others = (each for each in outcomes if not isinstance(each, Conflict))
            assert others == []
            for each in (one, two, three):
                assert await each.read("key", LeaseRecord) == (ONE, revision)


async def test_nothing_is_decided_on_the_word_of_a_leader_that_is_cut_off(replicas):
    leader = await replicas.leader()
    async with replicas.bucket(leader) as stale, replicas.bucket(*replicas.others(leader)) as fresh:
        lease, newcomer = Lease(fresh, 60), Lease(fresh, 60)
        await lease.renew()
        old = await fresh.settle("key", ONE, 0)
        recalled = {
            key: await stale.read(key, LeaseRecord)
            for key in ("key", lease_key(lease.member), lease_key(newcomer.member))
        }
        replicas.cut_off(leader)
        assert await stale.read("key", LeaseRecord) == (ONE, old)
        with pytest.raises(Conflict):  # from its own copy, without asking the others
            await stale.write("key", ONE, old + 1)
        new = await fresh.settle("key", TWO, old)
        await lease.renew()
        await newcomer.renew()

        # It may step down as soon as the others have elected, so its answers are kept up from here.
        async def read(key, _kind):
            return recalled[key]

        async def write(key, record, revision, write=stale.write):
            if revision != recalled[key].revision:
                raise Conflict(key)
            return await write(key, record, revision)

        stale.read, stale.write, lease._bucket = read, write, stale
        decisions = await asyncio.gather(
            has_ended(stale, newcomer.member),
            Watch(stale).check(newcomer.member),
            lease.renew(),
            asyncio.wait_for(stale.settle("key", ONE, new), 2),
            return_exceptions=True,
        )
        assert all(ended is False or isinstance(ended, Unavailable) for ended in decisions[:2])
        assert list(map(type, decisions[2:])) == [Unavailable, TimeoutError]
        assert lease.held
        assert not await has_ended(fresh, newcomer.member)


async def test_a_client_leaves_a_server_that_is_cut_off(replicas, monkeypatch):
    monkeypatch.setattr("random.sample", lambda urls, _count: list(urls))
    lonely = replicas.others(await replicas.leader())[0]
    async with replicas.bucket(lonely, *replicas.others(lonely)) as bucket:
        replicas.cut_off(lonely)
        async with asyncio.timeout(30):
            assert await bucket.settle("key", ONE, 0)


@pytest.mark.parametrize(
    ("lease_s", "replicas", "expected_s"), [(None, 1, 6), (None, 3, 15), (6, 3, 6), (20, 1, 20)]
)
def test_only_the_default_lease_depends_on_replicas(lease_s, replicas, expected_s):
    assert ClusterConfig(lease_s=lease_s).lease_for(replicas) == expected_s


async def test_a_node_takes_its_default_lease_from_the_bucket_and_is_timed_by_it(replicas):
    """Neither node's own `replicas` says 3, and the watcher's own lease is far shorter."""
    now_s = 0
    async with (
        Bucket(ClusterConfig(urls=replicas.urls)).opened() as bucket,
        Bucket(ClusterConfig(urls=replicas.urls, lease_s=1)).opened() as other,
    ):
        membership = Membership(bucket, ClusterConfig(), Member(host="a", port=1))
        await membership.renew()
        watch, ended = Watch(other, lambda: now_s), []
        for now_s in (0, 14.9, 15):  # noqa: B007
            ended.append(await watch.check(membership.member))
    assert ended == [False, False, True]


async def test_play_goes_on_when_the_leader_is_killed(replicas):
    # Twice the default, since now and then an election needs a second round.
    cluster = ClusterConfig(urls=replicas.urls, lease_s=30)
    config = Config(port=0, zones=(ZoneConfig(monsters=False),), cluster=cluster)
    async with Node(config).running() as node, connect("127.0.0.1", node.port, "ada", Walker()):
        zone, lease = node.server.zones["main"], node.find(Cluster).membership.lease
        (await replicas.leader()).kill()
        await asyncio.sleep(0.1)
        revision = lease._revision
        async with asyncio.timeout(30):
            while lease._revision == revision:
                await asyncio.sleep(0.05)
        async with connect("127.0.0.1", node.port, "bob", Walker()):
            assert (node.server.zones["main"], node.server.drops) == (zone, {})
