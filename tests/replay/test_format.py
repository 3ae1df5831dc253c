"""What is written comes back; what is cut short or damaged is told apart, and never crashes."""

import numpy as np
import pytest
from grids import write_map
from hypothesis import given
from hypothesis import strategies as st
from recordings import (
    TICKS,
    demo_map,
    heads_of,
    record_scene,
    refusal_of,
    replay,
    replay_json,
    with_changed_header,
    with_changed_rules,
)

from truestep.errors import InputError
from truestep.lab.bench.replay import measure_replay
from truestep.maps import load_map
from truestep.replay import Recorder, Recording, RecordSettings, Replayer, verify
from truestep.replay.format.blocks import Block
from truestep.replay.format.codec import Predictor
from truestep.replay.format.framing import HEAD_BYTES, RecordKind
from truestep.replay.format.reader import Damage
from truestep.replay.tools.info import summarise
from truestep.sim import RULES_VERSION, World
from truestep.sim.codes import ABSENT, COMMAND_WIDTH, CommandKind

values = st.one_of(st.integers(-(2**63), 2**63 - 1), st.integers(-3, 40_000), st.just(ABSENT))
rows = st.tuples(st.sampled_from([*CommandKind, 1, 1, 1, 41, 41, 41, -5]), *[values] * 11)


@given(st.lists(st.lists(rows, max_size=6), max_size=4))
def test_any_commands_come_back_exactly(blocks):
    encoder, decoder = Predictor(), Predictor()
    for block in blocks:
        commands = np.array(block, np.int64).reshape(-1, COMMAND_WIDTH)
        assert decoder.decode(encoder.encode(commands), len(block)).tolist() == commands.tolist()


@given(st.binary(max_size=60), st.integers(0, 3))
def test_arbitrary_bytes_decode_or_are_refused(data, count):
    try:
        assert Predictor().decode(data, count).shape == (count, COMMAND_WIDTH)
    except ValueError as error:
        assert f"are not {count} commands" in str(error)


def test_a_recording_holds_every_input_verdict_and_hash(recorded, played):
    with Recording(recorded) as recording:
        ticks = [t for one in recording.records() if isinstance(one, Block) for t in one.ticks]
    assert [(t.number, t.now_ms, t.commands.tolist(), t.verdicts, t.hash) for t in ticks] == [
        (t.number, t.now_ms, t.commands.tolist(), t.verdicts.tobytes(), digest)
        for t, digest in played
    ]


def test_a_seek_in_any_order_gives_the_servers_state(recorded, played):
    with Replayer(recorded, demo_map()) as replayer:
        for target in (299, 1, 50, 49, 51, 300, 175, 176, 100):
            replayer.seek(target)
            assert (replayer.tick, replayer.world.hash()) == (target, played[target - 1][1])


def test_the_benchmarks_crowd_is_honest_and_costs_under_50_bytes_a_player_second(tmp_path):
    costs = measure_replay(demo_map(), players=100, seconds=30, keep=tmp_path / "crowd.tsr")
    assert costs.ok and costs.refused == 0 and costs.packets > 100 * 30 * 3
    assert costs.bytes == (tmp_path / "crowd.tsr").stat().st_size < 50 * 100 * 30


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The bytes of a short recording with several snapshots, and where each record ends."""
    path, world = tmp_path_factory.mktemp("small") / "small.tsr", World(demo_map())
    with Recorder(path, world, demo_map(), settings=RecordSettings(snapshot_seconds=0.8)) as out:
        for _ in range(40):
            out.record(world.step())
    data = path.read_bytes()
    return data, [(offset + HEAD_BYTES + head.size, head) for offset, head in heads_of(data)]


def read_up_to_damage(path):
    """The tick that a reader reaches, whether damage stopped it, and whether the file is cut."""
    with Recording(path) as recording:
        tick = recording.first_tick
        for record in recording.records():
            if isinstance(record, Damage):
                return tick, True, recording.truncated
            tick = record.tick
        return tick, False, recording.truncated


def edges(ends):
    """The first and last offset of each record's head and payload.

    The reader is tried at every offset, and the verifier, which sees only its records, at these.
    """
    return {end + by for end, _ in ends for by in (-1, 0, HEAD_BYTES - 1, HEAD_BYTES)}


def test_scenario_24_a_log_cut_at_any_offset_replays_its_complete_records(small, tmp_path):
    (data, ends), path = small, tmp_path / "cut.tsr"
    for size in range(len(data)):
        path.write_bytes(data[:size])
        whole = [head for end, head in ends if end <= size]
        if not whole:
            with pytest.raises(InputError, match=r"is (empty|cut short within its header)"):
                verify(path, demo_map())
            continue
        assert read_up_to_damage(path) == (whole[-1].tick, False, True), size
        if size in edges(ends):
            result = verify(path, demo_map())
            assert (result.ok, result.truncated, result.ticks) == (True, True, whole[-1].tick), size
            assert result.last_good_tick == (whole[-1].tick if len(whole) > 1 else None)


def test_scenario_24_a_byte_flipped_at_any_offset_is_corruption(small, tmp_path):
    (data, ends), path = small, tmp_path / "flipped.tsr"
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :])
        whole = [head for end, head in ends if end <= at]
        if not whole:
            with pytest.raises(InputError, match=r"not a Truestep recording|header is corrupt"):
                verify(path, demo_map())
            continue
        good = whole[-1].tick
        assert read_up_to_damage(path) == (good, True, False), at
        if at in edges(ends):
            result = verify(path, demo_map())
            assert (result.fault, result.truncated) == ("corrupt", False), at
            assert (result.ticks, result.first_bad_tick) == (good, good + 1), at


def test_zeros_left_by_a_power_cut_are_truncation(small, tmp_path):
    (data, ends), path = small, tmp_path / "zeros.tsr"
    path.write_bytes(data[: ends[3][0]] + bytes(5_000))
    result = verify(path, demo_map())
    assert (result.ok, result.truncated, result.ticks) == (True, True, ends[3][1].tick)


def test_a_record_that_is_taken_out_is_corruption(small, tmp_path):
    (data, ends), path = small, tmp_path / "spliced.tsr"
    path.write_bytes(data[: ends[1][0]] + data[ends[2][0] :])
    assert verify(path, demo_map()).fault == "corrupt"


def test_what_follows_damage_can_still_be_checked_and_explained(recorded, tmp_path):
    data, path = bytearray(recorded.read_bytes()), tmp_path / "damaged.tsr"
    at = next(o for o, head in heads_of(data) if head.kind == RecordKind.BLOCK and head.tick == 70)
    data[at + 2] ^= 1
    path.write_bytes(data)
    status, out, _ = replay("verify", path)
    assert status == 1 and f"corrupt at byte {at:,}" in out and "last good tick is 60" in out
    assert replay_json("verify", path, "--from", 101)["ticks"] == TICKS - 100
    summary = replay_json("info", path)
    assert (summary["gaps"], len(summary["damage"])) == ([[61, 100]], 1)
    assert replay_json("explain", path, "--player", "ghost")["refusals"][0]["tick"] == 120


def test_scenario_25_future_rules_are_refused_by_name_and_can_be_inspected(recorded, tmp_path):
    future = RULES_VERSION + 6
    path = with_changed_rules(recorded, tmp_path / "a.tsr", version=future, gravity=3)
    sentence = f"rules version {future} is newer than this Truestep's, {RULES_VERSION}"
    assert f"{path}: {sentence}" in refusal_of("verify", path)
    summary = replay_json("info", path)
    assert (summary["rules_version"], summary["ticks"]) == (future, TICKS)
    assert summary["unusable"] == sentence


def test_scenario_25_an_unknown_format_is_refused_by_name_and_can_be_inspected(recorded, tmp_path):
    path = with_changed_header(recorded, tmp_path / "a.tsr", format=9, truestep="7.0")
    for command in (["verify"], ["export"], ["explain", "--player", "ghost"], ["follow"]):
        assert "has format version 9, and this Truestep reads 2" in refusal_of(*command, path)
    status, out, _ = replay("info", path)
    assert status == 0 and "Truestep 7.0, format 9" in out


def record_on(folder, path, **settings):
    game_map = load_map(folder)
    world = World(game_map)
    with Recorder(path, world, game_map, settings=RecordSettings(**settings)) as recorder:
        recorder.record(world.step())
    return game_map


def test_scenario_25_an_edited_map_is_refused_with_both_digests(tmp_path):
    folder, path = write_map(tmp_path), tmp_path / "a.tsr"
    before = record_on(folder, path)
    cells = folder / "000000" / "attr.atr"
    cells.write_bytes(cells.read_bytes()[:-1] + b"\1")
    message = refusal_of("verify", path)
    assert before.digest in message and load_map(folder).digest in message
    assert summarise(path).header["map"]["digest"] == before.digest


def test_a_map_that_has_moved_is_asked_for_and_found_with_the_option(tmp_path):
    folder, path = write_map(tmp_path), tmp_path / "a.tsr"
    record_on(folder, path)
    moved = folder.rename(tmp_path / "moved")
    assert f"is no longer at {folder}; give its folder with --map" in refusal_of("verify", path)
    assert replay_json("verify", path, "--map", moved)["ok"]


def test_a_recording_that_embeds_its_map_needs_no_other_file(tmp_path):
    folder, path = write_map(tmp_path), tmp_path / "a.tsr"
    record_on(folder, path, embed_map=True)
    folder.rename(tmp_path / "gone")
    assert replay_json("verify", path)["ticks"] == 1


@pytest.mark.parametrize("command", ["info", "verify", "export"])
def test_a_foreign_or_missing_file_is_named(command, tmp_path):
    (path := tmp_path / "notes.tsr").write_text("arrival_ms,player\n" * 9)
    assert f"{path}: is not a Truestep recording" in refusal_of(command, path)
    assert "absent.tsr: No such file" in refusal_of(command, tmp_path / "absent.tsr")
    (tmp_path / "folder").mkdir()
    assert "holds no recordings" in refusal_of(command, tmp_path / "folder")


def test_the_same_run_gives_the_same_bytes(recorded, tmp_path):
    record_scene(tmp_path / "again.tsr")
    assert (tmp_path / "again.tsr").read_bytes() == recorded.read_bytes()
