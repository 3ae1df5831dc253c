"""What the cluster assumes of a bucket with three replicas, tried on a current NATS."""

import asyncio

import pytest

from truestep.node.cluster.bucket import Conflict, Unavailable
from truestep.node.cluster.leases import Lease, Watch, has_ended
from truestep.node.cluster.records import LeaseRecord, lease_key

ONE, TWO = LeaseRecord(duration_s=1), LeaseRecord(duration_s=2)


async def test_of_writes_through_every_server_that_name_one_revision_one_succeeds(replicas):
    first, second, third = map(replicas.bucket, replicas.servers)
    async with first as one, second as two, third as three:
        revision = await one.settle("key", ONE, 0)
        for _ in range(30):
            writes = [each.write("key", ONE, revision) for each in (one, two, three) * 3]
            outcomes = await asyncio.gather(*writes, return_exceptions=True)
            (revision,) = (outcome for outcome in outcomes if not isinstance(outcome, Conflict))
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
