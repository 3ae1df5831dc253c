"""What the cluster assumes of a bucket with three replicas, tried on a current NATS."""

import asyncio

from truestep.node.cluster.bucket import Conflict
from truestep.node.cluster.records import LeaseRecord

ONE = LeaseRecord(duration_s=1)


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
