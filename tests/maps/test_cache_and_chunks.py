"""The same map gives the same answers from the cache, from a pack and from streamed chunks."""

import gc
import os
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import xxhash
import zstandard
from grids import open_map, write_map
from scenes import write_cluttered_scene
from seats import Seat
from wires import Stage

from truestep.client import ChunkCache, Key
from truestep.errors import InputError
from truestep.maps import StreamedTerrain, load_map, load_packed_map, store
from truestep.maps.compile import compiler
from truestep.maps.formats import writers
from truestep.replay import Replayer
from truestep.server.native import streaming
from truestep.server.recording import Recording

CHUNKS = [(0, 0), (1, 0), (0, 1), (1, 1)]
ANSWERS = """
import random, sys, xxhash
from truestep.maps import load_map
from truestep.maps.query.blocking import first_hit
world, chance, state = load_map(sys.argv[1]), random.Random(1), xxhash.xxh3_64()
for _ in range(60):
    x, y, u, v = (chance.randrange(23500, 27700) for _ in range(4))
    state.update(repr((
        world.height(x, y), world.normal(x, y), first_hit(world.terrain, x, y, u, v),
        world.nearest_free(x, y), world.line_of_sight((x, y), (u, v)),
        world.pick((x, y, 900), (u - x, v - y, -900), shapes=True),
    )).encode())
print(state.hexdigest())
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_cluttered_scene(tmp_path_factory.mktemp("scene"))
    layers = np.arange(128 * 128).reshape(128, 128) % 4
    (folder / "001001/water.wtr").write_bytes(writers.water_file(layers, [70, -1, 90, 20]))
    return folder


def content(world):
    return xxhash.xxh3_64_hexdigest(b"".join(world.chunk_blob(*chunk) for chunk in CHUNKS))


def test_the_compiled_scene_is_pinned(folder, cache):
    """Recordings name a map by its sources, so a change here makes old ones fail to verify."""
    world = load_map(folder)
    assert (world.digest, content(world)) == (
        "9be0f01f36a40465c0738390f996b8aa",
        "976a01c9a3607113",
    )


def test_racing_processes_agree_with_the_jit_on_or_off(folder, cache):
    command = [sys.executable, "-c", ANSWERS, str(folder)]
    racers = [
        subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | settings)
        for settings in ({"NUMBA_DISABLE_JIT": "0"}, {"NUMBA_DISABLE_JIT": "1"})
    ]
    compiled, interpreted = (racer.communicate()[0] for racer in racers)
    assert compiled == interpreted != b""
    assert {path.suffix for path in cache.iterdir()} == {".map"}


def test_a_second_load_does_not_compile(folder, cache, monkeypatch):
    first = load_map(folder)
    monkeypatch.setattr(compiler, "compile_map", lambda *_: pytest.fail("compiled again"))
    assert content(load_map(folder)) == content(first)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
        lambda data: data[:-16] + b"\x01" + data[-15:],
    ],
    ids=["empty", "cut short", "one bit", "trailer"],
)
def test_scenario_18_a_damaged_cache_changes_nothing(folder, cache, damage):
    with load_map(folder) as world:
        expected = content(world), world.warnings
    sound = {path: path.read_bytes() for path in cache.iterdir()}
    for path, data in sound.items():
        path.write_bytes(damage(data.ljust(1000)))
    world = load_map(folder)
    assert (content(world), world.warnings) == expected
    assert {path: path.read_bytes() for path in cache.iterdir()} == sound


def test_a_cache_that_cannot_be_written_changes_nothing(folder, cache, monkeypatch):
    expected = content(load_map(folder))
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(folder / "setting.txt" / "cache"))
    assert content(load_map(folder)) == expected


def test_old_maps_are_evicted_without_disturbing_their_users_or_other_files(
    folder, cache, tmp_path, monkeypatch
):
    world = load_map(folder)
    expected = content(world)
    (cache / "treasure.map").write_text("not ours")
    monkeypatch.setattr(store, "CACHE_BYTES_MAX", 0)
    newest = open_map(tmp_path)
    assert {path.name[:32] for path in cache.iterdir()} == {newest.digest, "treasure.map"}
    assert content(world) == expected


def test_files_that_change_during_a_load_are_not_cached(tmp_path, cache, monkeypatch):
    folder, read = write_map(tmp_path), compiler.read_water

    def read_and_edit(path):
        (folder / "000000/attr.atr").write_bytes(writers.attr_file(np.ones((256, 256))))
        return read(path)

    monkeypatch.setattr(compiler, "read_water", read_and_edit)
    with pytest.raises(InputError, match="changed while"):
        load_map(folder)
    assert not list(cache.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_closing_unmaps_the_map_and_leaves_it_blocked(folder, cache):
    gc.disable()
    try:
        world = load_map(folder)
        spawn, terrain = world.spawn_cm, world.terrain
        assert str(cache) in Path("/proc/self/maps").read_text()
        world.close()
        assert str(cache) not in Path("/proc/self/maps").read_text()
    finally:
        gc.enable()
    assert world.terrain is terrain and world.blocked(*spawn) and world.chunk_blob(0, 0) is None
    assert world.find_path(spawn, spawn) is None


def test_a_pack_holds_the_map_as_it_was_loaded(tmp_path, cache, monkeypatch):
    folder = write_cluttered_scene(tmp_path)
    world = load_map(folder)
    (folder / "000000/attr.atr").unlink()
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "another machine"))
    again = load_packed_map(world.pack())
    assert (again.name, again.digest, content(again)) == (world.name, world.digest, content(world))
    assert again.pack() == world.pack()


def test_a_damaged_pack_is_refused_or_harmless(tmp_path):
    world = open_map(tmp_path)
    packed = world.pack()
    for at in range(len(packed)):
        for data in (packed[:at], packed[:at] + bytes([packed[at] ^ 16]) + packed[at + 1 :]):
            try:
                assert load_packed_map(data).digest == world.digest
            except InputError as error:
                assert str(error).startswith("packed map")


@pytest.mark.parametrize(("name", "size"), [(b"../outside.txt", 1), (b"client/setting.txt", 2**31)])
def test_a_pack_cannot_name_other_files_or_claim_huge_ones(name, size):
    frame = zstandard.compress(struct.pack("<HI", len(name), size) + name + b"x")
    with pytest.raises(InputError, match="not a map's file"):
        load_packed_map(b"TSMP\1\0" + bytes(18) + frame)


def test_scenario_18_streamed_chunks_answer_as_the_map_does_in_any_order(folder):
    world, client, chance = load_map(folder), StreamedTerrain(2, 2), random.Random(9)
    terrain = client.terrain
    for _ in range(30):
        chunk = chance.choice(CHUNKS)
        if chance.random() < 0.35:
            client.remove(*chunk)
        else:
            client.add(*chunk, world.chunk_blob(*chunk))
        for _ in range(120):
            x, y = chance.randrange(24000, 27200), chance.randrange(24000, 27200)
            end = x + chance.randint(-200, 200), y + chance.randint(-200, 200)
            if (x // 25600, y // 25600) not in client:
                assert client.blocked(x, y) and client.height(x, y) is None
                continue
            for ask in ("height", "normal", "attribute", "blocked", "water_height"):
                assert getattr(client, ask)(x, y) == getattr(world, ask)(x, y)
            if len(client.chunks) == 4 or (x // 25600, y // 25600) == tuple(
                v // 25600 for v in end
            ):
                assert client.can_walk((x, y), end) == world.can_walk((x, y), end)
    assert client.terrain is terrain and len(terrain.floors.blocks) <= 4


def travel_ahead_of_the_terrain(game_map, path):
    """A runner is teleported three times, and each time waits 2 s for a chunk. Returns the hashes.

    The server has the whole of its map at all times, so it is a client's chunk that can be cold.
    """
    stage, hashes = Stage(game_map), []
    other = Seat(stage, "other", (1000, 9000), ground=game_map)
    runner = Seat(stage, "runner", (20_000, 5000), cache=ChunkCache(memory_bytes_max=0))
    stage.zone.add_plugin(Recording(path))
    for seat in (other, runner):
        seat.player.camera_degrees = 90
        seat.player.press(Key.UP)
    other.run(400 + stage.now_ms % 40)
    first_tick, ground = stage.world.tick, runner.session.ground

    def run_two_seconds():
        for _ in range(50):
            before = other.on_server[0]
            other.run(40)
            hashes.append(stage.world.hash())
            view = stage.world.actor(runner.actor)
            assert other.on_server[0] - before == pytest.approx(18, abs=9)  # to a frame
            assert view.z == game_map.height(view.x, view.y)

    # Just short of a cold chunk, into the middle of one, and back to one that was dropped.
    for x, held_at, wall_at in (
        (51_000, 51_199, 51_700),
        (95_000, 95_000, 95_500),
        (500, 500, 1000),
    ):
        stage.zone.streamer.parts_per_tick = 0
        stage.commands.teleport(runner.actor, x, 5000)
        run_two_seconds()
        assert ground.blocked(held_at + 1, 5000) and ground.height(held_at + 1, 5000) is None
        assert runner.player.position == runner.on_server == (held_at, 5000)
        stage.zone.streamer.parts_per_tick = streaming.PARTS_PER_TICK
        run_two_seconds()
        assert runner.player.position == runner.on_server == (wall_at - 1, 5000)
        assert runner.player.height == game_map.height(*runner.on_server) > 0
    assert (runner.session.corrections, other.session.corrections) == (0, 0)
    stage.server.close()
    return dict(enumerate(hashes, first_tick + 1))


def test_scenario_18_a_teleport_into_a_cold_chunk_waits_alone_and_no_cache_alters_a_hash(
    tmp_path, cache, monkeypatch
):
    cells = np.zeros((256, 1024))
    cells[40:60, [10, 517, 955]] = 1
    heights = np.tile(200 * (1 + np.arange(513) // 128), (129, 1))
    folder = write_map(tmp_path, 4, 1, cells=cells, heights=heights)
    packed, compress, runs = [], zlib.compress, {}
    monkeypatch.setattr(zlib, "compress", lambda *args: packed.append(args[0]) or compress(*args))
    for size in (1, sys.maxsize):
        packed.clear()
        monkeypatch.setattr(streaming, "CHUNKS_CACHED_MAX", size)
        runs[size] = travel_ahead_of_the_terrain(load_map(folder), tmp_path / f"{size}.tsr")
        assert (len(packed) > len(set(packed))) == (size == 1)  # a chunk was evicted
    assert runs[1] == runs[sys.maxsize]
    for size, map_cache in ((1, cache), (sys.maxsize, folder / "setting.txt" / "no cache")):
        monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(map_cache))
        with Replayer(tmp_path / f"{size}.tsr", load_map(folder)) as replayer:
            replayed = {tick.number: replayer.world.hash() for tick in iter(replayer.step, None)}
        assert runs[1].items() <= replayed.items()


def test_a_blob_reads_as_documented(folder):
    world = load_map(folder)
    blob = world.chunk_blob(1, 1)
    *facts, levels, floors, shapes, barriers = struct.unpack_from("<4s4H5I", blob)
    assert facts == [b"TSCH", 1, 1, 1, 100, 1 << 23]
    assert struct.unpack_from(f"<{levels}i", blob, 32) == (70, -1, 90, 20)
    assert floors % 9 == shapes % 13 == 0 < min(floors, shapes, barriers)
    heights = 32 + 4 * (levels + floors + shapes + barriers)
    (raw,) = struct.unpack_from("<H", blob, heights + 2 * (129 * 90 + 70))
    assert raw / 2 == world.height(25600 + 70 * 200, 25600 + 90 * 200)
    assert blob[heights + 2 * 129**2 + 256**2 :] == bytes([0, 255, 2, 3]) * 4096


def test_a_bad_blob_is_refused_and_changes_nothing(folder):
    world, client = load_map(folder), StreamedTerrain(2, 2)
    blob = world.chunk_blob(1, 1)
    client.add(1, 1, blob)
    for chunk, bad, cause in [
        ((1, 1), blob[:-1], "bytes"),
        ((1, 1), b"", "header"),
        ((1, 1), blob[:4] + b"\2" + blob[5:], "version 2"),
        ((1, 1), blob[:20] + b"\xff" * 4 + blob[24:], "words"),
        ((1, 1), blob[:48] + b"\0\0\0\x70" + blob[52:], "malformed floors"),
        ((0, 1), blob, "that of chunk 1, 1"),
        ((2, 0), blob, "outside"),
    ]:
        with pytest.raises(InputError, match=cause):
            client.add(*chunk, bad)
    assert client.chunks == [(1, 1)] and client.height(26000, 26000) == world.height(26000, 26000)


def test_whatever_blob_is_accepted_is_safe_to_query(folder):
    blob, chance, accepted = load_map(folder).chunk_blob(1, 1), random.Random(6), 0
    for _ in range(200):
        data, client = bytearray(blob), StreamedTerrain(2, 2)
        data[chance.randrange(len(blob) - 115202)] = chance.choice([0, 1, 16, 128, 255])
        try:
            client.add(1, 1, bytes(data))
        except InputError:
            continue
        accepted += 1
        start, end = (25700, chance.randrange(25600, 27600)), (27600, 26500)
        client.line_of_sight(start, end)
        assert client.height(*start) is not None
        assert not (client.can_walk(start, end) and client.blocked(*end, grid_only=True))
    assert 20 < accepted < 190
