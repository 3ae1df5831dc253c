"""Leases on a real server, with clocks that the tests turn."""

import pytest

from truestep.node.cluster.leases import Lease, Watch, has_ended
from truestep.node.cluster.records import LeaseRecord, lease_key


class Clock:
    def __init__(self, now_s):
        self.now_s = now_s

    def __call__(self):
        return self.now_s


class Pair:
    """A holder and a watcher, whose clocks do not agree."""

    def __init__(self, bucket):
        self.clocks = Clock(0), Clock(5_000)
        self.lease, self.watch = Lease(bucket, 10, self.clocks[0]), Watch(bucket, self.clocks[1])

    async def after(self, seconds):
        """Whether the watcher finds the lease ended."""
        for clock in self.clocks:
            clock.now_s += seconds
        return await self.watch.check(self.lease.member)


@pytest.fixture
async def pair(bucket):
    pair = Pair(bucket)
    assert not pair.lease.held
    await pair.lease.renew()
    assert not await pair.after(0)
    return pair


async def test_the_holder_stops_before_another_may_start(pair):
    assert (await pair.after(7.9), pair.lease.held) == (False, True)
    assert (await pair.after(0.2), pair.lease.held) == (False, False)
    assert not await pair.after(1.8)
    assert await pair.after(0.2)


async def test_a_lease_that_is_renewed_is_never_revoked(pair):
    for _ in range(10):
        await pair.lease.renew()
        assert not await pair.after(7)
        assert pair.lease.held


async def test_a_revoked_lease_cannot_be_renewed(pair, bucket):
    assert await pair.after(10)
    for _ in range(3):
        await pair.lease.renew()
    assert (pair.lease.revoked, pair.lease.held) == (True, False)
    assert await has_ended(bucket, pair.lease.member)


async def test_a_renewal_between_the_look_and_the_revocation_wins(pair, bucket):
    read = bucket.read

    async def read_then_renew(*arguments):
        found = await read(*arguments)
        await pair.lease.renew()
        return found

    bucket.read = read_then_renew
    assert not await pair.after(60)
    assert pair.lease.held


async def test_a_renewal_counts_from_when_it_was_sent(pair, bucket):
    write = bucket.write

    async def write_then_pause(*arguments):
        revision = await write(*arguments)
        pair.clocks[0].now_s += 9
        return revision

    bucket.write = write_then_pause
    await pair.lease.renew()
    assert not pair.lease.held


async def test_a_renewal_whose_answer_was_lost_costs_one_attempt(pair, bucket):
    key = lease_key(pair.lease.member)
    await bucket.write(key, *await bucket.read(key, LeaseRecord))
    await pair.after(9)
    await pair.lease.renew()
    assert (pair.lease.revoked, pair.lease.held) == (False, False)
    await pair.lease.renew()
    assert pair.lease.held


async def test_after_an_outage_everyone_gets_time_to_renew(pair):
    pair.watch.lost_touch()
    assert not await pair.after(60)
    assert pair.watch.late == {pair.lease.member}
    assert await pair.after(3)


async def test_a_lease_that_is_given_up_frees_its_zones_at_once(pair):
    await pair.lease.give_up()
    assert (await pair.after(0), pair.lease.held) == (True, False)


async def test_a_missing_lease_has_ended_only_once_that_is_written_down(bucket):
    lease = Lease(bucket, 10)
    assert await has_ended(bucket, lease.member)
    await lease.renew()
    assert (lease.revoked, lease.held) == (True, False)
