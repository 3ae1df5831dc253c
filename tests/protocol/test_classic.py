import contextlib
import itertools
import struct

import pytest
from classic_client import xtea
from hypothesis import given, settings
from hypothesis import strategies as st

from truestep.errors import InputError
from truestep.protocol import ProtocolError
from truestep.protocol.classic import Dialect, Reader, Writer
from truestep.protocol.classic import packets as p
from truestep.protocol.classic.sizes import CLIENT_SIZES, SERVER_SIZES
from truestep.protocol.classic.xtea import LOCALE_KEYS, Cipher

P1 = "70 31" + " 00" * 23
SYNC = "1b 00 64 00 00 00 e8 03 00 00 d0 07 00 00 c8 00 00 00 ce ff ff ff 4b 00 00 00"
PUSHED = ((100, 1000, 2000), (200, -50, 75))
CLIENT_FRAMES = {
    "ff 78 56 34 12 40 e2 01 00 32 00 00 00": p.Handshake(0x12345678, 123456, 50),
    "07 01 00 12 13 3d 07 00 7a 8f 0e 00 04 03 02 01": p.Move(1, 0, 18, 474387, 954234, 0x01020304),
    f"08 {SYNC}": p.SyncReport(PUSHED),
    "07 01 00 1e fe 29 07 00 cd b4 0e 00 06 04 00 00": p.Move(1, 0, 30, 469502, 963789, 1030),
    "03 07 00 00 68 69 00": p.Say(0, b"hi"),
    "fe": p.Pong(),
}
SERVER_FRAMES = {
    "ff 78 56 34 12 40 e2 01 00 32 00 00 00": p.Handshake(0x12345678, 123456, 50),
    "96 78 56 34 12 01": p.AuthResult(0x12345678),
    "03 01 00 12 ef be 00 00 13 3d 07 00 7a 8f 0e 00 04 03 02 01 f4 01 00 00": p.Moved(
        1, 0, 18, 0xBEEF, 474387, 954234, 0x01020304, 500
    ),
    f"05 {SYNC}": p.Sync(PUSHED),
    "01 04 03 02 01 00 00 c0 3f 9c ff ff ff c8 00 00 00 00 00 00 00 00 07 00 96 8c 01"
    " aa aa aa aa 00 00 00 00": p.Add(0x01020304, 1.5, -100, 200, 0, 0, 7, 150, 140, 1, 0xAAAAAAAA),
    "fd 01": p.Phase(1),
    "ff 34 b7 51 bd 2e 54 00 00 00 00 00 00": p.Handshake(0xBD51B734, 21550, 0),
    "96 06 5d 75 3a 01": p.AuthResult(0x3A755D06),
    f"71 40 a0 01 00 04 00 {P1} 96 a1 0e 00 78 29 04 00 00 00 00 00 02 00": p.MainCharacter(
        106560, 4, b"p1", 958870, 272760, 0, 2
    ),
    "01 40 a0 01 00 00 00 00 00 96 a1 0e 00 78 29 04 00 00 00 00 00 06 04 00 96 96"
    + " 00" * 9: p.Add(106560, 0, 958870, 272760, 0, 6, 4, 150, 150),
    f"88 40 a0 01 00 {P1}{' 00' * 8} 02 00 00 00 00 63{' 00' * 10}": p.Info(106560, b"p1", 2, 99),
    f"13 40 a0 01 00{' 00' * 8} 96 96 00 00 00 00 08{' 00' * 15}": p.Update(
        106560, 150, 150, 0, 1 << 27
    ),
    "03 01 00 12 40 a0 01 00 c2 a2 0e 00 78 29 04 00 88 13 00 00 bc 01 00 00": p.Moved(
        1, 0, 18, 106560, 959170, 272760, 5000, 444
    ),
    f"13 07{' 00' * 11} 64 64 00 20{' 00' * 18}": p.Update(7, 100, affects=p.STUN_FLAG),
    f"7e d2{' 00' * 8} 06 00 00 00 02{' 00' * 7}": p.AffectAdd(210, 0, 0, 6, 2, 0),
    "7f d2 00 00 00 00": p.AffectRemove(210, 0),
    "6f 07 00 00 00 01": p.WalkMode(7, 1),
    "41 34 29 07 00 68 b6 0e 00 7f 00 00 01 c9 32": p.Warp(469300, 964200, b"\x7f\0\0\1", 13001),
}
EXAMPLES = [(True, *item) for item in CLIENT_FRAMES.items()]
EXAMPLES += [(False, *item) for item in SERVER_FRAMES.items()]
# fmt: off
SKIPPED_SIZES = {
    2: 8, 4: 34, 5: 10, 11: 4, 12: 8, 13: 8, 15: 5, 16: 4, 17: 2, 18: 3, 20: 9, 26: 5, 27: 10,
    28: 2, 29: 2, 30: 66, 31: 6, 51: 13, 52: 9, 53: 13, 54: 2, 116: 50, 60: 7, 61: 5, 65: 1, 66: 5,
    69: 5, 70: 5, 71: 5, 72: 5, 73: 6, 74: 5, 75: 7, 76: 6, 77: 8, 78: 2, 81: 14, 82: 2, 83: 9,
    96: 3, 105: 257, 106: 27, 114: 5, 202: 10, 90: 2, 241: 67, 253: 67, 9: 50, 108: 10,
    201: 6,
}
SUBTYPES = {
    50: [0, 2, 1, 2], 67: [4, 24, 24], 80: [4, 4, 10, 2, 4, None, 4, 0, 5, 8, 5, 5, 4, 4, 4],
}
# fmt: on
JUNK = b"\xc7"
"""No packet's header, so a size that is too short shows."""
SKIPPED = [bytes([header]) + JUNK * (size - 1) for header, size in SKIPPED_SIZES.items()]
SKIPPED += [
    bytes([header, subtype]) + JUNK * extra
    for header, extras in SUBTYPES.items()
    for subtype, extra in enumerate(extras)
    if extra is not None
]
SKIPPED += [
    b"\x50\5\3" + JUNK * 3,
    b"\x6b\5\0" + JUNK * 2,
    b"\x13\x1e\0" + JUNK * 27,
    b"\x37" + JUNK * 33 + b"\2" + JUNK * 26,
]
UNSEQUENCED = [
    bytes([header]) + JUNK * (size - 1)
    for header, size in {
        101: 322,
        102: 773,
        104: 1,
        113: 13,
        203: 403,
        204: 129,
        205: 47,
        251: 261,
    }.items()
] + [b"\x70\5\0" + JUNK * 2]


def read(pieces, from_client=True, **dialect):
    reader = Reader(Dialect(**dialect), from_client=from_client)
    return [packet for piece in pieces for packet in reader.packets(piece)]


def cut(data, points):
    edges = [0, *sorted(point % (len(data) + 1) for point in points), len(data)]
    return [data[start:end] for start, end in itertools.pairwise(edges)]


@pytest.mark.parametrize(("from_client", "text", "packet"), EXAMPLES)
def test_each_example_frame_decodes_and_encodes(from_client, text, packet):
    assert read([bytes.fromhex(text)], from_client) == [packet]
    assert packet.pack() == bytes.fromhex(text)


@pytest.mark.parametrize("from_client", [True, False])
def test_a_stream_with_filler_reads_alike_wherever_it_is_cut(from_client):
    frames = CLIENT_FRAMES if from_client else SERVER_FRAMES
    data = b"\0".join(map(bytes.fromhex, frames))
    for pieces in [*(cut(data, [at]) for at in range(len(data))), cut(data, range(len(data)))]:
        assert read(pieces, from_client) == list(frames.values())


@pytest.mark.parametrize("sequence", [False, True])
def test_every_packet_that_is_not_acted_on_is_stepped_over(sequence):
    for frame in [frame + JUNK * sequence for frame in SKIPPED] + UNSEQUENCED:
        data = frame + b"\xfe"
        assert read(cut(data, range(len(data))), sequence=sequence) == [p.Pong()], frame[:2]


def test_pong_has_a_sequence_byte_only_under_a_cipher():
    assert read([b"\xfe\xfe"], sequence=True) == [p.Pong()] * 2
    reader = Reader(Dialect(sequence=True), from_client=True)
    reader.set_key(bytes(16))
    assert list(reader.packets(xtea(bytes(16), b"\xfe\xfe"))) == [p.Pong()]


@pytest.mark.parametrize(
    "data", [b"\x40", b"\x29", b"\xc8", b"\3\3\0", b"\x08\0\0", b"\x32\4", b"\x50\x0f", b"\x13\4\0"]
)
def test_a_packet_that_cannot_be_sized_is_an_error(data):
    with pytest.raises(ProtocolError, match=rf"\b{data[0]}\b"):
        read([data])


@pytest.mark.parametrize(
    ("key", "plain", "ciphered"),
    [
        (LOCALE_KEYS["world"][0], b"\xfd\3", "6b 74 7f 7b 5f 6d d7 d2"),
        (LOCALE_KEYS["europe"][0], b"\xfd\3", "a3 7f fe 56 f3 8e 0d 64"),
        (LOCALE_KEYS["europe"][1], bytes(range(16)), "db4a3a16be49afe5ffbbd213f977b25e"),
    ],
)
def test_the_cipher_matches_its_known_answers(key, plain, ciphered):
    assert Cipher(key).encrypt(plain) == xtea(key, plain) == bytes.fromhex(ciphered)
    assert Cipher(key).decrypt(bytes.fromhex(ciphered)).rstrip(b"\0") == plain


@given(st.lists(st.integers(0, 200), max_size=12), st.binary(min_size=16, max_size=16))
def test_a_stream_whose_key_changes_twice_reads_alike_however_it_is_cut(points, client_key):
    dialect = Dialect(cipher="xtea", sequence=True)
    keys = {p.Handshake: dialect.first_key(), p.KeyLogin: client_key}
    sent = [p.Handshake(1, 2), p.KeyLogin(b"ann", 5, client_key), p.Select(0), p.Pong()]
    writer, reader, got = Writer(dialect, from_client=True), Reader(dialect, from_client=True), []
    for packet in sent:
        writer.add(packet)
        if type(packet) in keys:
            writer.set_key(keys[type(packet)])
    for piece in cut(writer.take(), points):
        for packet in reader.packets(piece):
            got.append(packet)
            if type(packet) in keys:
                reader.set_key(keys[type(packet)])
    assert got == sent


def outcome(pieces, from_client, sequence):
    reader, got = Reader(Dialect(sequence=sequence), from_client=from_client), []
    with contextlib.suppress(ProtocolError):
        for piece in pieces:
            got += map(repr, reader.packets(piece))
        got.append(reader.discard())
    return got


HEADERS = st.sampled_from(sorted({*CLIENT_SIZES, *SERVER_SIZES})).map(lambda h: bytes([h]))
NOISE = st.lists(HEADERS | st.binary(max_size=40) | st.integers(0, 60).map(bytes)).map(b"".join)


@settings(max_examples=400)
@given(NOISE, st.lists(st.integers(0, 500), max_size=8), st.booleans(), st.booleans())
def test_noise_gives_packets_or_a_protocol_error_however_it_is_cut(data, points, side, sequence):
    assert outcome(cut(data, points), side, sequence) == outcome([data], side, sequence)


def test_the_table_can_widen_packets_and_add_new_ones():
    sizes = {"7": 20, "0xC7": 3, "200": "Stated"}
    move = p.Move(1, 0, 0, 5, 6, 7)
    data = JUNK * 3 + b"\xc8\4\0" + JUNK + move.pack() + JUNK * 4 + b"\xfe"
    assert read([data], client_sizes=sizes) == [move, p.Pong()]


def test_wider_equipment_and_a_fifth_slot_go_where_a_private_client_has_them():
    sizes = {"19": 37, "32": 409}
    writer = Writer(Dialect(server_sizes=sizes), from_client=False)
    sent = [p.Update(7, 150), p.CharacterList((p.Slot(1, b"a", 0, 1, 2, 3, bytes(4), 5),))]
    for packet in sent:
        writer.add(packet)
    data = writer.take()
    assert (len(data), data[15]) == (37 + 409, 150)
    assert read([data], False, server_sizes=sizes) == sent


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"7": 15}, "gives packet 7 15 bytes, but it must have from 16"),
        ({"7": "stated"}, "cannot change whether packet 7"),
        ({"0": 1}, "headers are from 1 to 255"),
        ({"move": 16}, "'move'"),
        ({"13": 9, "0x0d": 9}, "packet 13 twice"),
        ({"13": 1.5}, "must give packet 13 a number of bytes"),
        ({"13": True}, "must give packet 13 a number of bytes"),
        ({"13": 70_000}, "to 65535"),
    ],
)
def test_a_table_that_cannot_work_is_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        Dialect(client_sizes=sizes)


LOGINS = [p.PasswordLogin(b"a", b"b"), p.AuthLogin(b"a", b"b"), p.KeyLogin(b"a", 1)]
AFTER_LOGIN = [p.Select(0), p.EnterGame(), p.Move(1, 0, 0, 5, 6, 7)]


@pytest.mark.parametrize("login", LOGINS)
@pytest.mark.parametrize("tail", [b"", b"\0", b"\xaf"])
def test_sequence_bytes_are_recognised_at_the_login_however_it_is_cut(login, tail):
    data = b"".join(packet.pack() + tail for packet in [login, *AFTER_LOGIN])
    for at in set(range(len(data))) - {login.size() + 1}:
        assert read(cut(data, [at])) == [login, *AFTER_LOGIN]
    assert read(cut(data, range(len(data)))) == [login, *AFTER_LOGIN]


def test_a_sequence_may_begin_with_any_byte_but_zero():
    rest = b"".join(packet.pack() + b"\7" for packet in AFTER_LOGIN)
    for first in range(1, 256):
        assert read([LOGINS[0].pack() + bytes([first]), rest]) == [LOGINS[0], *AFTER_LOGIN]


def test_a_plain_pong_may_have_a_sequence_byte():
    assert read([b"\xfe\xcf\xfe\7\x0a\1"], sequence=True) == [p.Pong(), p.Pong(), p.EnterGame()]
    assert read([b"\xfe\7\xfe\7"], sequence=True, pong_sequence=True) == [p.Pong()] * 2


def test_a_size_override_of_a_hit_still_holds():
    for size in (6, 8, 12):
        reader = Reader(Dialect(client_sizes={"2": size}), from_client=True, fights=True)
        data = b"\2\1\5\0\0\0".ljust(size, JUNK) + b"\xfe"
        assert list(reader.packets(data)) == [p.Hit(1, 5), p.Pong()]


def test_fields_can_be_widened_moved_and_added():
    fields = {
        "0x6F": ["U8 Walking", "u8[2]", " u64  actor", "i32 _extra"],
        "16": "i64[256] values",
        "106": "\r\n i64 unix_s,\r\n",
    }
    writer = Writer(Dialect(server_fields=fields, server_sizes={"111": 17}), from_client=False)
    for packet in (p.WalkMode(7, 1), p.Time(9), p.Points((1, -2))):
        writer.add(packet)
    data = writer.take()
    assert data == struct.pack("<BB2xQ5xBqBqq2032x", 111, 1, 7, 106, 9, 16, 1, -2)
    assert read([data], False, server_fields=fields, server_sizes={"111": 17})[0] == p.WalkMode(
        7, 1
    )


def test_a_number_that_its_field_cannot_hold_is_sent_as_zero():
    assert p.Update(7, 100, armour=70_000, hair=5).pack() == p.Update(7, 100, hair=5).pack()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"111": "u32 actor"}, "server_fields, packet 111: it lacks walking"),
        ({"111": "u32 actor, u8 walking, u8 runs"}, "no field 'runs'"),
        ({"111": "u32 actor, u8 walking, u8 walking"}, "walking is given twice"),
        ({"111": "u16 actor, u8 walking"}, "u16 actor cannot stand for u32 actor"),
        ({"111": "f32 actor, u8 walking"}, "f32 actor cannot stand for"),
        ({"111": "u32[2] actor, u8 walking"}, r"u32\[2\] actor cannot stand for"),
        ({"111": "actor u32"}, "'actor u32' is not a type and a name"),
        ({"111": 6}, "'6' is not a type"),
        ({"111": "u32 actor, u8 walking, u64[99999]"}, "to 65535"),
        ({"111": "u8," * 300}, "over the limit of 256"),
        ({"65": "i32 x, i32 y, bytes[16] address, u16 port"}, "cannot be widened"),
        ({"4": "u8 type"}, "packet 4: its size varies"),
        ({"200": "u8"}, "use server_sizes"),
    ],
)
def test_fields_that_cannot_work_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Dialect(server_fields=fields)
