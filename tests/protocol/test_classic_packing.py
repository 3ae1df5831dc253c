"""Compiled code against the plain codec, and against a cipher that shares no code with it."""

import random

import numpy as np
import pytest
from classic_client import xtea

from truestep.protocol.classic import Dialect
from truestep.protocol.classic import packets as p
from truestep.protocol.classic.packing import (
    Form,
    Value,
    make_packer,
    packet_bytes_max,
    put_packet,
    set_heading,
)
from truestep.protocol.classic.xtea import make_lanes, run_cipher

KINDS = {
    Form.ADD: p.Add,
    Form.INFO: p.Info,
    Form.UPDATE: p.Update,
    Form.DELETE: p.Delete,
    Form.MOVED: p.Moved,
    Form.OWNERSHIP: p.Ownership,
    Form.WALK_MODE: p.WalkMode,
    Form.DEAD: p.Dead,
}
REORDERED = {
    "1": "u8[3], f64 heading_degrees, u64 actor, i64 y, u32 x, i32 z, i8 type, u32 race,"
    " u16 speed_percent, u8 attack_speed_percent, u8 state, i64 affects, u8[11] _more",
    "3": "i32 time_ms, u8 rot, u8 func, u8 arg, u32 actor, i64 x, i64 y, u64 duration_ms",
    "136": "str[65] name, u32 actor, u32 hair, u16 armour, i16 weapon, u64 head, u8 empire,"
    " u32 level, u32 mount",
}
DIALECTS = [
    Dialect(),
    Dialect(server_sizes={"19": 37, "136": 56, "2": 4_000}),
    Dialect(server_fields=REORDERED, server_sizes={"1": 56, "3": 50}),
]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("form", KINDS)
def test_packets_are_as_the_codec_packs_them_and_a_number_too_wide_is_zero(dialect, form):
    kind, draw = KINDS[form], random.Random(form)
    packer = make_packer(dialect, packet_bytes_max(dialect))
    for heading in (0, 1, 16_384, 65_535, *draw.sample(range(65_536), 40)):
        fields = {
            name: draw.choice([1, -1])
            * ((1 << draw.choice([0, 7, 8, 15, 16, 31, 32])) - heading % 2)
            for name in kind.layout().named
        }
        for name in fields.keys() - {"name", "heading_degrees"}:
            packer.values[Value[name.upper()]] = fields[name]
        if "name" in fields:
            fields["name"] = b"\xeb" * (heading % 25)
            packer.values[Value.NAME :] = np.frombuffer(fields["name"].ljust(24, b"\0"), "<i8")
        if "heading_degrees" in fields:
            fields["heading_degrees"] = heading * 360 / 65_536
            set_heading(packer, heading)
        packer.size, packer.data[:] = 0, 255
        put_packet(packer, form)
        expected = kind(**fields).pack(dialect.layouts(False).get(kind.HEADER))
        assert packer.data[: packer.size].tobytes() == expected


def test_many_streams_are_ciphered_together_each_under_its_own_key():
    draw = random.Random(1)
    keys, plain = [draw.randbytes(16) for _ in range(3)], draw.randbytes(2_400)
    spans = [(3, 27, 2), (27, 27, 0), (30, 2_230, 0), (2_300, 2_396, 1)]
    expected, data = bytearray(plain), np.frombuffer(bytearray(plain), np.uint8)
    for start, end, key in spans:
        expected[start:end] = xtea(keys[key], plain[start:end])
    words = np.frombuffer(bytearray(b"".join(keys)), np.uint32)
    arguments = data, np.array(spans, np.int32).reshape(-1), len(spans), words, make_lanes()
    run_cipher(*arguments, True)
    assert data.tobytes() == expected
    run_cipher(*arguments, False)
    assert data.tobytes() == plain
