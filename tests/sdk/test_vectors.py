import base64
import json
import typing
import zlib

from vectors import CLIENT_MESSAGES, FOLDER, SERVER_MESSAGES, all_vectors

from truestep.protocol import Record, messages

BYTES_MAX = 200_000


def stored(name):
    return json.loads((FOLDER / name).read_text())


def unpacked(lists):
    """Two builds of zlib may pack the same bytes differently."""
    for chunk in lists.get("chunks", []) + lists.get("fine_chunks", []):
        chunk["zlib"] = zlib.decompress(base64.b64decode(chunk["zlib"]))
    return lists


def test_the_vectors_are_current_and_small(tmp_path):
    made = all_vectors(tmp_path)
    stale = [name for name, lists in made.items() if unpacked(lists) != unpacked(stored(name))]
    assert stale == [], "run python tests/support/vectors.py"
    assert {path.name for path in FOLDER.glob("*.json")} == set(made)
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < BYTES_MAX


def test_the_vectors_hold_every_message_record_and_kind_of_ground():
    assert set(map(type, CLIENT_MESSAGES)) == set(typing.get_args(messages.ClientMessage))
    assert set(map(type, SERVER_MESSAGES)) == set(typing.get_args(messages.ServerMessage))
    kinds = {kind for view in stored("views.json")["views"] for kind in view["kinds"]}
    assert kinds == {record.name for record in Record}
    probes = stored("chunks.json")["probes"]
    assert any(probe["height"] != probe["terrain"] for probe in probes)
    assert any(probe["water"] for probe in probes)
    assert {probe["attribute"] for probe in probes if probe["blocked"]} == {0, 1, None}
    ends = {walk["end"] for walk in stored("sweeps.json")["walks"]}
    assert ends == {"MOVING", "BLOCKED", "ARRIVED"}
