"""Records of every version, in a real bucket. As a script, it stores the present checkpoint's."""

import json

import msgspec
import pytest
import xxhash
from sites import eventually, joining
from stored import STORED

from truestep.node import ZoneConfig
from truestep.node.cluster import records
from truestep.node.cluster.checkpoints import Checkpoint, read_checkpoint
from truestep.node.cluster.ledger import Stay
from truestep.node.cluster.records import RECORD_VERSION, CharacterRecord, PartRecord, ZoneRecord
from truestep.server.storage.characters import Character

LEFT = Character(name="Ærø", zone="cave", place=(1, 2), game=b"\xff", carried={"a": 1})
CHECKPOINT = Checkpoint(
    map_name="demo",
    map_digest="0123",
    rules_version=2,
    tick_hz=25,
    utc_ms=1_800_000_000_000,
    final=True,
    world=b"world",
    parts={"game": b"\0game"},
    stays=[Stay("ada", "m1", 3, 40), Stay("Ærø", "m1", 4, 41, LEFT, 1.8e9)],
)


def checkpoint_keys():
    packed = CHECKPOINT.pack()
    digest = xxhash.xxh3_64_hexdigest(packed)
    head = ZoneRecord(
        writer="m1", serial=7, digest=digest, first_part=packed[:99], slot=1, parts=(0, 1)
    )
    return {"zone.dG93bg": head, "zone.dG93bg.1.0": PartRecord(data=packed[99:])}


@pytest.mark.parametrize("version", range(2, RECORD_VERSION + 1))
async def test_a_stored_checkpoint_opens(bucket, version):
    for key, value in json.loads((STORED / f"checkpoint-{version}.json").read_bytes()).items():
        await bucket._keys.put(key, json.dumps(value).encode())
    head, _ = await bucket.read(records.zone_key("town"), ZoneRecord)
    assert await read_checkpoint(bucket, "town", head) == CHECKPOINT


async def test_a_node_takes_up_the_bucket_of_a_first_release_that_was_killed(site, bucket):
    values = json.loads((STORED / "cluster-1.json").read_bytes())
    values["lease"] = {"version": 1, "duration_s": 0.2, "revoked": False}
    key = records.character_key("Ærø")
    for name, where in {"roster": "roster", "lease": "lease.m1", "character": key}.items():
        await bucket._keys.put(where, json.dumps(values[name]).encode())
    saved = (await bucket.read(key, CharacterRecord)).record.character

    node = await site.start("town.2", world=(ZoneConfig(name="town", channel=2, monsters=False),))
    admitted = []
    node.server.admit = lambda link, *rest: (admitted.append(rest), link.drop("full"))
    with pytest.raises(Exception, match="full"):
        async with joining(node, "Ærø"):
            pass
    assert await eventually(lambda: admitted) == [(saved, "login")]
    written = json.loads((await bucket._keys.get(key)).value)
    assert written["version"] == RECORD_VERSION
    assert written["character"].items() >= values["character"]["character"].items()
    roster, _ = await bucket.read("roster", records.Roster)
    assert (roster.version, roster.ticket_key) == (RECORD_VERSION, b"\0\xffkey")


if __name__ == "__main__":
    with (STORED / f"checkpoint-{RECORD_VERSION}.json").open("xb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(checkpoint_keys())) + b"\n")
