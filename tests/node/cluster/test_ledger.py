import asyncio

import pytest
from msgspec.structs import replace

from truestep.node.cluster.ledger import Ledger
from truestep.node.cluster.store import Conflict, Entry
from truestep.server.storage.characters import Character, Unavailable

ADA = Character(name="ada", zone="town", place=(1, 2), gates_ms={"sleep": None}, game=b"\xff")


class Holder:
    def __init__(self, bucket, member):
        self.member, self.asked, self.lost = member, [], []
        self.ledger = Ledger(bucket, self.asked.append, self.lost.append)

    async def take(self, character=ADA):
        _, revision = await self.ledger.read("ada")
        stay = await self.ledger.claim(character, self.member, revision, new=False)
        self.ledger.begin(character.zone, stay)
        return stay

    def checkpoint(self):
        self.ledger.release("town", stays := self.ledger.stays("town"))
        return stays

    async def stored(self):
        await self.ledger.flush()
        record = (await self.ledger.read("ada")).record
        return record.holder, record.character.zone

    async def look(self, name):
        seen = asyncio.Queue()
        self.ledger.load(name, seen.put_nowait)
        return await seen.get()


async def test_a_leavers_key_waits_for_a_checkpoint_that_holds_its_departure(bucket):
    one = Holder(bucket, "one")
    await one.take()
    earlier = one.ledger.stays("town")
    one.ledger.save(ADA.moved("cave", None))
    one.ledger.release("town", earlier)
    assert (await one.stored(), one.asked, one.ledger.unsaved) == (("one", "town"), ["town"], 1)
    one.checkpoint()
    assert (await one.stored(), one.ledger.stays("town")) == (("", "cave"), [])


async def test_a_departure_can_be_written_again_but_never_over_a_later_stay(bucket):
    one, two, three = (Holder(bucket, name) for name in ("one", "two", "three"))
    stay = await one.take()
    one.ledger.copy(stay, replace(ADA, race=1))  # so that the stay's revision is out of date
    await one.ledger.flush()
    departure = replace(stay, left=ADA.moved("cave", None))
    two.ledger.release("town", [departure])
    assert await two.stored() == ("", "cave")
    await three.take()
    two.ledger.release("town", [departure])
    assert await two.stored() == ("three", "town")


async def test_a_read_from_before_the_claim_does_not_make_a_departure_look_done(bucket):
    one = Holder(bucket, "one")
    stay = await one.take()
    one.ledger.copy(stay, replace(ADA, race=1))
    await one.ledger.flush()
    stale, read = [Entry(None, 0)], one.ledger.read

    async def read_stale_once(name):
        return stale.pop() if stale else await read(name)

    one.ledger.read = read_stale_once
    one.ledger.release("town", [replace(stay, left=ADA.moved("cave", None))])
    assert (await one.stored(), stale) == (("", "cave"), [])


async def test_of_two_nodes_that_both_found_it_free_one_gets_it(bucket):
    await Holder(bucket, "one").ledger.claim(ADA, "one", 0, new=True)
    with pytest.raises(Conflict):
        await Holder(bucket, "two").ledger.claim(ADA, "two", 0, new=True)


async def test_a_node_that_was_overtaken_cannot_write(bucket):
    one, two = Holder(bucket, "one"), Holder(bucket, "two")
    stay = await one.take()
    await two.take()
    one.ledger.copy(stay, ADA.moved("stale", None))
    assert await one.stored() == ("two", "town")
    assert (one.lost, one.ledger.counts["fenced"]) == (["ada"], 1)


async def test_a_look_claims_nothing_and_never_takes_an_outage_for_a_new_character(nats, bucket):
    one, two = Holder(bucket, "one"), Holder(bucket, "two")
    await one.take()
    assert (await two.look("ada"), await two.look("bob")) == (ADA, None)
    assert await one.stored() == ("one", "town")
    nats.kill()
    assert isinstance(await two.look("ada"), Unavailable)


async def test_a_look_after_a_save_gives_what_was_saved(bucket):
    one = Holder(bucket, "one")
    await one.take()
    one.ledger.save(left := replace(ADA, game=b"richer"))
    looking = asyncio.create_task(one.look("ada"))
    await asyncio.sleep(0)
    one.checkpoint()
    assert await looking == left


async def test_departures_wait_out_an_outage_and_do_not_pile_up(nats, bucket):
    one = Holder(bucket, "one")
    await one.take()
    nats.kill()
    one.ledger.save(ADA.moved("cave", None))
    for _ in range(100):
        one.checkpoint()
        await asyncio.sleep(0)
    await nats.start()
    assert (await one.stored(), one.ledger.counts["saved"]) == (("", "cave"), 1)
