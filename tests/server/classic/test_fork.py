"""The fork that the manual gives as its example of field overrides."""

import re
import struct
from pathlib import Path

import msgspec
import pytest
from captures import tcp_of, write_capture
from classic_client import LAYOUTS, PARTS, WAIT, Client
from classic_stage import ClassicStage
from grids import open_map

from truestep.lab.check.capture import read_capture
from truestep.node import load_config
from truestep.sim import Spawn

PAGE = Path(__file__).parents[3] / "docs/reference/clients/classic-wire.md"
FORK_LAYOUTS = LAYOUTS | {
    1: ("add", "IfiiiBIBBBII", LAYOUTS[1][2]),
    136: ("info", "I25s4I4xB11xI4x", f"id name {PARTS} empire mount"),
}


@pytest.fixture
def stage(tmp_path, monkeypatch):
    (example,) = re.findall(
        r"```toml\n(\[classic.server_fields].*?)```", PAGE.read_text("utf-8"), re.S
    )
    (tmp_path / "fork.toml").write_text(example, "utf-8")
    settings = msgspec.structs.asdict(load_config(tmp_path / "fork.toml").classic)
    del settings["port"]
    monkeypatch.setattr(Client, "layouts", FORK_LAYOUTS)
    return ClassicStage(open_map(tmp_path), settings)


def enter(stage):
    auth = stage.dial_auth()
    auth.shake_hands(10)
    auth.send(struct.pack("<B31s17s16x3s", 111, b"ann", b"secret", b"de"))
    client = stage.dial()
    client.present_key(b"ann", struct.unpack("<xIx", auth.expect(150, 6))[0])
    client.read_list(449)
    client.select()
    client.enter()
    return client


def test_the_fork_logs_in_and_finds_each_field_where_it_has_it(stage):
    assert [struct.calcsize("<B" + FORK_LAYOUTS[header][1]) for header in (1, 136)] == [37, 70]
    ann = enter(stage)
    stage.commands.set_look(ann.id, armour=70_000, hair=80_000, mount=20_101)
    stage.commands.spawn(stage.world.new_id(), ann.x, ann.y + 500, Spawn(race=100_000))
    info, add = ann.until("info"), ann.until("add")
    assert (info.armour, info.hair, info.empire, info.mount) == (70_000, 80_000, 2, 20_101)
    assert (add.race, add.speed, add.attack) == (100_000, 100, 100)
    ann.line.hang_up()
    stage.tick(3)
    slot = enter(stage).slots[1:72]
    assert struct.unpack_from("<IxI", slot, 39) == (70_000, 80_000)
    assert struct.unpack_from("<ii4sH", slot, 56) == (ann.x, ann.y, b"\x7f\0\0\1", 13_000)


def test_a_capture_of_the_fork_is_followed(stage, tmp_path):
    ann = enter(stage)
    stage.run(ann, 0, 1)
    path = write_capture(tmp_path / "play.pcap", tcp_of(ann.line.log))
    capture = read_capture(path, stage.map, stage.gateway.settings)
    assert not capture.notes and "speed" not in [row.event for row in capture.rows]
    assert (capture.rows[-1].x, capture.rows[-1].y) == (ann.x, ann.y)


def test_a_widened_move_is_read_and_one_past_32_bits_drops_its_sender(tmp_path):
    fields = {"7": "u8 func, u16 arg, u8 rot, i64 x, i64 y, u64 time_ms"}
    stage = ClassicStage(open_map(tmp_path), {"client_fields": fields})
    ann = stage.enter("ann", (5_000, 5_000))
    for x in (5_100, -(2**63)):
        ann.send(struct.pack("<BBHBqqQ", 7, WAIT, 0, 0, x, 5_000, 2**40))
        stage.tick()
        assert stage.place(ann) == (5_100, 5_000) and ann.line.closed == (x < 0)
