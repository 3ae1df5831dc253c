import asyncio

from truestep.node.cluster.ledger import Ledger
from truestep.server.storage.characters import Character, Unavailable

ADA = Character(name="ada", zone="town", place=(1, 2), gates_ms={"sleep": None, "stun": 80})


class Holder:
    def __init__(self, bucket, member):
        self.member, self.playing, self.lost = member, set(), []
        self.ledger = Ledger(bucket, self.playing.__contains__, self.lost.append)

    async def take(self, found=None):
        async with self.ledger.locked("ada"):
            found = found or await self.ledger.read("ada")
            character = found.record.character if found.record else ADA
            if won := await self.ledger.claim(character, self.member, found):
                self.playing.add("ada")
        return won

    async def stored(self):
        await self.ledger.flush()
        record = (await self.ledger.read("ada")).record
        return record.holder, record.character.zone


def moved(zone):
    return Character(name="ada", zone=zone)


async def test_a_claim_lasts_through_saves_until_the_player_has_left(bucket):
    one = Holder(bucket, "one")
    await one.take()
    assert (await one.ledger.read("ada")).record.character == ADA
    one.ledger.save(moved("field"))
    assert await one.stored() == ("one", "field")
    one.playing.clear()
    one.ledger.save(moved("cave"))
    assert await one.stored() == ("", "cave")


async def test_of_two_nodes_that_both_found_it_free_one_gets_it(bucket):
    one, two = Holder(bucket, "one"), Holder(bucket, "two")
    found = await one.ledger.read("ada")
    assert sorted(await asyncio.gather(one.take(found), two.take(found))) == [False, True]


async def test_a_node_that_was_overtaken_cannot_write(bucket):
    one, two = Holder(bucket, "one"), Holder(bucket, "two")
    await one.take()
    await two.take()
    one.ledger.save(moved("stale"))
    assert await one.stored() == ("two", "town")
    assert (one.lost, one.ledger.counts["fenced"]) == (["ada"], 1)


async def test_a_claim_that_brings_nobody_into_play_is_let_go(bucket):
    one = Holder(bucket, "one")
    async with one.ledger.locked("ada"):
        assert await one.ledger.claim(ADA, "one", await one.ledger.read("ada"))
    assert await one.stored() == ("", "town")


async def test_a_look_claims_nothing_and_never_takes_an_outage_for_a_new_character(nats, bucket):
    one, two, seen = Holder(bucket, "one"), Holder(bucket, "two"), asyncio.Queue()
    await one.take()
    for name, expected in (("ada", ADA), ("bob", None)):
        two.ledger.load(name, seen.put_nowait)
        assert await seen.get() == expected
    assert await one.stored() == ("one", "town")
    nats.kill()
    two.ledger.load("ada", seen.put_nowait)
    assert isinstance(await seen.get(), Unavailable)


async def test_saves_wait_out_an_outage_and_do_not_pile_up(nats, bucket):
    one = Holder(bucket, "one")
    await one.take()
    nats.kill()
    for number in range(100):
        one.ledger.save(moved(f"zone{number}"))
        await asyncio.sleep(0)
    assert one.ledger.unsaved == 1
    await nats.start()
    assert await one.stored() == ("one", "zone99")
    assert one.ledger.counts["saved"] == 2
