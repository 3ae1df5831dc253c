"""The keys of a zone's checkpoint, on a real NATS."""

import random

import pytest
from msgspec.structs import replace

from truestep.errors import InputError
from truestep.node.cluster import checkpoints
from truestep.node.cluster.checkpoints import Checkpoint, CheckpointWriter, read_checkpoint
from truestep.node.cluster.records import PartRecord, ZoneRecord, part_key, zone_key
from truestep.node.cluster.store import Conflict

PART = checkpoints.PART_BYTES


def filled(size, seed=0):
    world = random.Random(seed).randbytes(size)
    origin = {"map_name": "m", "map_digest": "d", "rules_version": 1, "tick_hz": 25}
    return Checkpoint(**origin, utc_ms=seed, final=False, world=world, parts={}, stays=[])


async def taken(bucket, member):
    found = await bucket.read(zone_key("town"), ZoneRecord)
    return await CheckpointWriter.take(bucket, "town", member, found)


async def stored(bucket):
    head, _ = await bucket.read(zone_key("town"), ZoneRecord)
    return await read_checkpoint(bucket, "town", head)


async def test_checkpoints_of_any_size_come_back_and_leave_nothing_behind(bucket):
    writer = await taken(bucket, "one")
    assert await stored(bucket) is None
    for seed, size in enumerate([10, 5 * PART, PART, 3 * PART, 10, 10]):
        await writer.write(filled(size, seed).pack())
        assert await stored(bucket) == filled(size, seed)
        writer = await taken(bucket, f"node{seed}") if seed % 2 else writer
    assert (await bucket._keys.status()).stream_info.state.bytes < 4_000


@pytest.mark.parametrize("earlier", [0, 1, 2, 3])
@pytest.mark.parametrize("later", [0, 1, 2])
async def test_a_node_that_was_overtaken_can_neither_commit_nor_spoil(bucket, earlier, later):
    old, latest = await taken(bucket, "old"), None
    for seed in range(earlier):
        await old.write((latest := filled(PART, seed)).pack())
    new = await taken(bucket, "new")
    for seed in range(later):
        await new.write((latest := filled(2 * PART, 10 + seed)).pack())
    with pytest.raises(Conflict):
        await old.write(filled(earlier % 2 * PART + PART, 20).pack())
    assert await stored(bucket) == latest
    await new.write(filled(2 * PART, 30).pack())
    assert await stored(bucket) == filled(2 * PART, 30)


async def test_a_write_that_is_cut_short_leaves_the_last_checkpoint_whole(bucket, monkeypatch):
    writer = await taken(bucket, "one")
    for seed in range(2):
        await writer.write(filled(2 * PART, seed).pack())

    async def die(_head):
        raise EOFError

    monkeypatch.setattr(writer, "_write_head", die)
    with pytest.raises(EOFError):
        await writer.write(filled(2 * PART, 2).pack())
    assert await stored(bucket) == filled(2 * PART, 1)


async def test_damage_is_found(bucket):
    writer = await taken(bucket, "one")
    await writer.write(filled(PART).pack())
    for head in (replace(writer.head, slot=2), replace(writer.head, parts=(10**9, 10**9))):
        with pytest.raises(InputError, match="damaged"):
            await read_checkpoint(bucket, "town", head)
    key = part_key("town", writer.head.slot, 0)
    await bucket.write(key, PartRecord(data=b"x"), (await bucket.read(key, PartRecord)).revision)
    with pytest.raises(InputError, match="do not match their digest"):
        await stored(bucket)


def test_a_checkpoint_past_the_limit_is_not_made(monkeypatch):
    monkeypatch.setattr(checkpoints, "STORED_BYTES_MAX", 1_000)
    assert filled(800).pack()
    with pytest.raises(ValueError, match="past the limit of 1,000"):
        filled(1_000).pack()
