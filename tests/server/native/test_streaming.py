import zlib

import pytest
import xxhash
from wires import Stage

from truestep.maps import load_map
from truestep.protocol import messages as m
from truestep.server.native import streaming

OFFERS = ("acks", "terrain")


@pytest.fixture
def stage():
    return Stage(load_map())


def chunks(peer, kind):
    return [(message.column, message.row) for message in peer.all(kind)]


def fetch(stage, peer, chunk):
    data = b""
    while not data or len(data) < peer.last(m.ChunkPart).total:
        peer.send(m.ChunkRequest(*chunk, len(data)))
        stage.tick()
        data += peer.last(m.ChunkPart).data
    return zlib.decompress(data)


def test_chunks_are_offered_nearest_first_and_named_by_content(stage):
    peer = stage.join("ada", (26_000, 29_000), OFFERS)
    assert chunks(peer, m.ChunkOffer) == [(1, 1), (0, 1), (1, 0), (0, 0)]
    assert not peer.all(m.ChunkPart)
    blob = fetch(stage, peer, (1, 1))
    assert blob == stage.zone.map.chunk_blob(1, 1)
    assert xxhash.xxh3_128_digest(blob) == peer.all(m.ChunkOffer)[0].digest


def test_a_chunk_is_compressed_once_for_all(stage, monkeypatch):
    calls, compress = [], zlib.compress
    monkeypatch.setattr(zlib, "compress", lambda *args: calls.append(1) or compress(*args))
    for name in "abc":
        fetch(stage, stage.join(name, (38_000, 38_000), OFFERS), (1, 1))
    assert len(calls) == 1


def test_pacing_at_the_edge_neither_drops_nor_offers_again(stage):
    peer = stage.join("ada", (33_000, 38_000), OFFERS)
    assert (0, 1) in chunks(peer, m.ChunkOffer)
    offers = len(peer.all(m.ChunkOffer))
    for x in (38_000, 33_000, 38_000, 33_000):
        stage.commands.teleport(peer.actor, x, 38_000)
        stage.tick()
    assert (len(peer.all(m.ChunkOffer)), peer.all(m.ChunkDrop)) == (offers, [])
    stage.commands.teleport(peer.actor, 45_000, 38_000)
    stage.tick()
    assert chunks(peer, m.ChunkDrop) == [(0, 1)]


def test_a_chunk_that_was_not_offered_is_not_sent(stage):
    peer = stage.join("ada", (38_000, 38_000), OFFERS)
    for request in (m.ChunkRequest(0, 0), m.ChunkRequest(-5, 2**31 - 1)):
        peer.send(request)
        stage.tick()
    assert (peer.all(m.ChunkPart), peer.closed) == ([], False)


def test_a_rush_for_terrain_is_rationed_and_does_not_delay_a_change(stage):
    stage.zone.streamer.parts_per_tick = 4
    peers = [stage.join(f"p{n}", (38_000, 38_000), OFFERS) for n in range(10)]
    for peer in peers:
        peer.send(m.ChunkRequest(1, 1), m.ChunkRequest(1, 1))
    stage.commands.set_speed(peers[-1].actor, 50)
    stage.tick()
    assert [len(peer.all(m.ChunkPart)) for peer in peers] == [1] * 4 + [0] * 6
    assert peers[-1].last(m.Change).speed_sub_s == 225 * 256
    stage.tick(2)
    assert all(0 < len(peer.last(m.ChunkPart).data) <= streaming.PART_BYTES for peer in peers)
