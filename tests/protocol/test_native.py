import contextlib
import struct

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truestep.protocol import (
    FrameSplitter,
    ProtocolError,
    apply_records,
    decode_client,
    decode_server,
    encode,
)
from truestep.protocol import messages as m
from truestep.protocol.native.batch import is_batched
from truestep.server.intake import Intake

byte, int32 = st.integers(0, 255), st.integers(-(2**31), 2**31 - 1)
STREAM = [m.Hello(1, ["acks"]), m.Join("ада"), m.Move(1, 0, 18, 70_000, -5, 2**32 - 1), m.Ack(3)]


def frame_of(body):
    return struct.pack("<I", len(body)) + body


def read_compiled(frame):
    intake = Intake()
    intake.add(frame, 7, 1234)
    rows, malformed = intake.take()
    return None if malformed else rows[0].tolist()


@given(st.lists(st.integers(0, 80), max_size=8) | st.just(list(range(80))))
def test_scenario_05_any_split_of_a_stream_gives_the_same_messages(cuts):
    data, splitter = b"".join(map(encode, STREAM)), FrameSplitter(4096)
    edges = [0, *sorted(cuts), len(data)]
    pieces = [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    assert [decode_client(frame) for piece in pieces for frame in splitter.feed(piece)] == STREAM


@given(
    st.tuples(byte, byte, byte, int32, int32, st.integers(0, 2**32 - 1)),
    st.none() | st.integers(0, 65_535),
    st.just(()) | st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 2**31 - 1)),
)
def test_the_compiled_reader_agrees_with_msgpack(fields, ack, exact):
    frame = frame_of(msgpack.packb([1, *fields, ack, *exact]))
    assert is_batched(frame)
    assert decode_client(frame) == m.Move(*fields, ack, *exact)
    assert read_compiled(frame) == [
        1,
        7,
        1234,
        *fields,
        -1 if ack is None else ack,
        *(exact or (-1, -1)),
    ]


def test_integers_in_their_widest_form_are_read():
    body = b"\x97\x01" + b"".join(b"\xd3" + struct.pack(">q", n) for n in (1, 0, 9, -70_000, 5, 6))
    assert read_compiled(frame_of(body))[3:9] == [1, 0, 9, -70_000, 5, 6]


@pytest.mark.parametrize("known", [[1, 1, 0, 9, 5, 5, 7, 1, 4, 4], [2, 3], [16, *range(8)]])
@pytest.mark.parametrize("later", [[5], ["new"], [{"a": 1.5}, True]])
def test_the_compiled_reader_skips_later_fields(known, later):
    row = read_compiled(frame_of(msgpack.packb(known)))
    assert row and read_compiled(frame_of(msgpack.packb(known + later))) == row


def test_a_cut_or_padded_move_is_malformed():
    body = msgpack.packb([1, 1, 0, 18, 70_000, 70_000, 123_456])
    assert read_compiled(frame_of(body)) is not None
    for broken in [*(body[:cut] for cut in range(2, len(body))), body + b"\x00"]:
        assert read_compiled(frame_of(broken)) is None


@given(st.binary(max_size=60), st.sampled_from([b"", b"\x97\x01", b"\x92\x02", b"\x93\x08\xa1a"]))
def test_garbage_raises_nothing_but_a_protocol_error(noise, head):
    frame = frame_of(head + noise)
    if is_batched(frame) and (row := read_compiled(frame)) is not None:
        assert row[1:3] == [7, 1234]  # no frame can name another actor, or its own arrival time
    for decode in (decode_client, decode_server, lambda _: list(apply_records({}, 0, noise))):
        with contextlib.suppress(ProtocolError):
            decode(frame)


def test_deep_nesting_is_malformed_not_fatal():
    with pytest.raises(ProtocolError, match="malformed"):
        decode_client(frame_of(b"\x93\x08\xa1a" + b"\x91" * 4000))


def test_a_client_skips_later_messages_and_later_fields():
    assert decode_server(frame_of(msgpack.packb([120, "new"]))) is None
    assert decode_server(frame_of(msgpack.packb([71, 1, 2, "new"]))) == m.ChunkDrop(1, 2)
    with pytest.raises(ProtocolError):
        decode_server(frame_of(msgpack.packb([71, "one", 2])))
