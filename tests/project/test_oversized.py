"""A small file that decodes to gigabytes is refused under a cap of 2 GB, by name and limit."""

import base64
import csv
import gzip
import os
import resource
import struct
import zlib

import lzallright
import msgspec
import pytest
import zstandard
from commandline import truestep
from recordings import demo_map, heads_of

from truestep.client import terrain
from truestep.limits import ITEMS_MAX, LimitError, within_memory
from truestep.maps.packing import pack
from truestep.maps.sources import SOURCE_HEADER, Sources
from truestep.protocol import ProtocolError
from truestep.replay import Recorder, Recording, Replayer
from truestep.replay.format.blocks import GameState, Snapshot
from truestep.replay.format.framing import SIGNATURE, RecordKind, compress, frame
from truestep.replay.recorder import NOTE_BYTES_MAX, NOTES_PER_BLOCK_MAX
from truestep.sim import World
from truestep.sim.codes import ACTORS_MAX

CAP_BYTES = 2_000 << 20
MEGABYTE = bytes(1 << 20)
encode = msgspec.msgpack.encode


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))

    # The maths library reserves address space for each of its threads.
    return truestep(*arguments, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def assert_refused(path, *arguments):
    result = capped(*arguments)
    assert result.returncode == 2, result.stdout + result.stderr
    assert str(path) in result.stderr and "the limit of" in result.stderr, result.stderr


def packed(pieces):
    pieces = list(pieces)
    compressor = zstandard.ZstdCompressor(1).compressobj(sum(map(len, pieces)))
    return b"".join(map(compressor.compress, pieces)) + compressor.flush()


def maps(count):
    """A list of empty maps: one byte each, and over sixty when decoded."""
    return msgspec.Raw(b"\xdd" + struct.pack(">I", count) + b"\x80" * count)


def block(*, commands=0, notes=()):
    """A block of one tick."""
    return compress(
        encode([[40], [commands], [0], bytes(commands), bytes(13 * commands), notes, None])
    )


def server_attr(side, sector_bytes=65_536):
    sector = lzallright.LZOCompressor().compress(bytes(sector_bytes))
    return struct.pack("<ii", side, side) + (struct.pack("<I", len(sector)) + sector) * side**2


def map_of_models():
    names = [f"models/{number}.mdatr".encode() for number in range(200)]
    files = ([SOURCE_HEADER.pack(len(name), 16 << 20), name, *[MEGABYTE] * 16] for name in names)
    return pack("big", "0" * 32, packed(piece for file in files for piece in file))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path, world = tmp_path_factory.mktemp("sound") / "main.000001.tsr", World(demo_map())
    with Recorder(path, world, demo_map()) as recorder:
        recorder.record(world.step())
    return path


def with_record(sound, folder, kind, payload):
    """The sound file's header and snapshot, and one more record where its kind belongs."""
    data = sound.read_bytes()
    offsets = [offset for offset, _ in heads_of(data)]
    header, snapshot = data[offsets[0] : offsets[1]], data[offsets[1] : offsets[2]]
    record = frame(kind, int(kind == RecordKind.BLOCK), 0, payload)
    records = {
        RecordKind.HEADER: [record, snapshot],
        RecordKind.MAP: [header, record, snapshot],
        RecordKind.SNAPSHOT: [header, record],
        RecordKind.BLOCK: [header, snapshot, record],
    }[kind]
    path = folder / sound.name
    path.write_bytes(b"".join([SIGNATURE, *records, frame(RecordKind.END, 1, 0, b"")]))
    return path


RECORDS = {
    "header": (RecordKind.HEADER, lambda: b'{"x":[' + b"{}," * 2_000_000 + b"0]}"),
    "snapshot": (RecordKind.SNAPSHOT, lambda: packed([MEGABYTE] * 1_000)),
    "long note": (RecordKind.BLOCK, lambda: block(notes=[(0, "x", maps(50 << 20))])),
    "deep note": (RecordKind.BLOCK, lambda: block(notes=[(0, "x", [maps(ITEMS_MAX)] * 500)])),
    "commands": (RecordKind.BLOCK, lambda: block(commands=15_000_000)),
}


@pytest.mark.parametrize("name", RECORDS)
def test_each_kind_of_record_is_bounded(sound, tmp_path, name):
    kind, make = RECORDS[name]
    path = with_record(sound, tmp_path, kind, make())
    assert_refused(path, "replay", "info", path)


@pytest.mark.parametrize(
    "command",
    [
        "replay verify FILE",
        "replay follow FILE",
        "replay diff FILE FILE",
        "replay explain FILE --player ann",
        "replay export FILE",
        "replay view FILE --port 0",
        "load 127.0.0.1:PORT --bots 1 --seconds 1 --replay FILE",
    ],
)
def test_each_command_refuses_the_recording(sound, tmp_path, command, unused_tcp_port):
    path = with_record(sound, tmp_path, RecordKind.BLOCK, RECORDS["long note"][1]())
    words = command.replace("PORT", str(unused_tcp_port)).split()
    assert_refused(path, *(path if word == "FILE" else word for word in words))


def test_a_server_does_not_recover_from_it(sound, tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    path = with_record(sound, folder, RecordKind.BLOCK, RECORDS["long note"][1]())
    assert_refused(path, "serve", "--port", 0, "--data", tmp_path)


def test_an_embedded_map_is_bounded(sound, tmp_path):
    path = with_record(sound, tmp_path, RecordKind.MAP, map_of_models())
    assert_refused(path, "replay", "verify", path)


def test_a_server_attr_is_bounded_in_a_folder_and_in_a_recording(sound, tmp_path):
    (attr := tmp_path / "server_attr").write_bytes(server_attr(256))
    assert_refused(attr, "map", "info", tmp_path)
    assert_refused(attr, "map", "check", tmp_path)
    sources = Sources({"server/server_attr": attr})
    embedded = pack("big", sources.digest(), packed([*sources.stream(), SOURCE_HEADER.pack(0, 0)]))
    path = with_record(sound, tmp_path, RecordKind.MAP, embedded)
    assert_refused(path, "replay", "verify", path)


def test_a_sector_is_bounded(tmp_path):
    (attr := tmp_path / "server_attr").write_bytes(server_attr(4, 10_000_000))
    assert_refused(attr, "map", "info", tmp_path)


def test_a_streamed_chunk_is_bounded():
    with pytest.raises(ProtocolError, match=f"over {terrain.BLOB_BYTES_MAX} bytes"):
        terrain._unpack(zlib.compress(bytes(terrain.BLOB_BYTES_MAX + 1), 1))


@pytest.mark.parametrize("rows", [0, ACTORS_MAX])
def test_the_state_within_a_snapshot_is_bounded(sound, tmp_path, rows):
    tables = {"actors": {"live": ["|u1", bytes(rows)]}} if rows else maps(50 << 20)
    state = encode({"version": 1, "totals": {}, "tables": tables})
    payload = Snapshot(0, 0, state, 0, GameState()).encode()
    path = with_record(sound, tmp_path, RecordKind.SNAPSHOT, payload)
    assert_refused(path, "replay", "export", path)


def test_an_exact_traces_snapshot_is_bounded(sound, tmp_path):
    with Recording(sound) as recording:
        header = msgspec.json.encode(recording.header).decode()
    state = "base64:" + base64.b64encode(compress(encode(maps(50 << 20)))).decode()
    with (path := tmp_path / "trace.csv").open("w") as file:
        columns = ["arrival_ms", "player", "event", "x", "y", "rot", "time_ms", "value", "detail"]
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(
            {"arrival_ms": 0, "event": event, "detail": detail}
            for event, detail in [("recording", header), ("state", state), ("tick", "")]
        )
    assert_refused(path, "check", path)


def test_a_gzipped_capture_is_bounded(tmp_path):
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, 1)
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(header) + gzip.compress(MEGABYTE) * 3_000)
    assert_refused(path, "check", path)


@pytest.mark.parametrize("size", [2 << 30, 1 << 30])
def test_a_table_that_the_cap_cannot_hold_is_refused_unread(tmp_path, size):
    (path := tmp_path / "points.csv").write_text("x,y\n")
    os.truncate(path, size)
    assert_refused(path, "check", path)


def test_a_table_without_an_end_is_refused():
    assert_refused("/dev/zero", "check", "/dev/zero")


def test_the_most_that_a_recorder_takes_still_opens(tmp_path):
    """As many notes as a block holds, each as long as it may be, and a large game."""
    path, world, game = tmp_path / "full.tsr", World(demo_map()), bytes(50 << 20)
    with Recorder(path, world, demo_map(), game_state=lambda: game) as recorder:
        for _ in range(NOTES_PER_BLOCK_MAX):
            recorder.note("x", "x" * (NOTE_BYTES_MAX - 3))
        recorder.record(world.step())
    assert capped("replay", "verify", path).returncode == 0
    with Replayer(path) as replayer:
        assert sum(1 for _ in replayer.notes()) == NOTES_PER_BLOCK_MAX


def test_running_out_of_memory_is_blamed_on_the_file(sound):
    for reading in (within_memory(sound), Recording(sound)):
        with pytest.raises(LimitError, match=f"{sound.name}: .* memory limit"), reading:
            bytearray(1 << 60)
