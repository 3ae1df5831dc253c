"""The protocol reference says what the code does."""

import re
import typing
from pathlib import Path

import msgspec

from truestep.protocol import apply_records, decode_client, decode_server, encode, messages

PAGE = (Path(__file__).parents[2] / "docs/reference/clients/protocol.md").read_text()
FRAME = r"`([0-9a-f]{2}(?: [0-9a-f]{2})+)`"


def test_every_message_is_listed_with_its_tag_and_fields():
    rows = re.findall(r"^\| (\d+) \| ([A-Z][a-z]\w+) \| (?:`([^`]*)` )?\|", PAGE, re.MULTILINE)
    listed = {name: (int(tag), re.findall(r"(?:^|, )(\w+)", fields)) for tag, name, fields in rows}
    kinds = {*typing.get_args(messages.ClientMessage), *typing.get_args(messages.ServerMessage)}
    assert listed == {
        kind.__name__: (kind.__struct_config__.tag, [f.name for f in msgspec.structs.fields(kind)])
        for kind in kinds
    }


def test_the_message_vectors_decode_and_encode():
    vectors = re.findall(rf"^\| `(\w+\(.*\))` \| {FRAME} \|$", PAGE, re.MULTILINE)
    assert len(vectors) == 15
    for text, digits in vectors:
        message, frame = eval(text, vars(messages)), bytes.fromhex(digits)
        decode = decode_client if isinstance(message, messages.ClientMessage) else decode_server
        assert decode(frame) == decode(encode(message)) == message
        assert encode(message)[5 : len(frame)] == frame[5:]  # fields may be added at the end


def test_the_view_vectors_decode():
    vectors = re.findall(rf"^\| {FRAME} \| (\w+) \| (.+) \| (.+) \|$", PAGE, re.MULTILINE)
    assert len(vectors) == 4
    known = {}
    for digits, record, place, goal in vectors:
        view = decode_server(bytes.fromhex(digits))
        ((kind, seen),) = apply_records(known, view.time_ms, view.records)
        assert (kind.name, seen.id, seen.name) == (record, 2, "bo")
        assert (seen.x, seen.y) == eval(place)
        assert seen.goal == (None if goal == "none" else eval(goal))
