"""Writing: files and folders, and disks that are full, slow or gone."""

import contextlib
import os
import resource
import threading
import time

import pytest
from recordings import (
    TICKS,
    Scene,
    demo_map,
    record_scene,
    refusal_of,
    replay,
    replay_json,
    start_recorder,
)

from truestep.errors import InputError
from truestep.replay import Recorder, Recording, RecordSettings, Replayer, recorder, recover, verify
from truestep.replay.format import writer
from truestep.replay.format.segments import list_segments
from truestep.replay.recovery import recover_point

ROTATING = {"rotate_minutes": 2 / 60}


def play(scene, out, ticks):
    for _ in range(ticks):
        out.record(scene.step())


@contextlib.contextmanager
def files_limited_to(size):
    """The system refuses to write beyond this, part of the way through a write."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def errors(monkeypatch):
    """Logged errors, kept in memory, since a captured stream is a file too."""
    logged = []
    monkeypatch.setattr(recorder._log, "error", lambda text, *values: logged.append(text % values))
    return logged


@pytest.fixture
def disk(monkeypatch):
    """An event that holds up every sync while it is clear."""
    answering, sync = threading.Event(), os.fsync
    answering.set()
    monkeypatch.setattr(writer.os, "fsync", lambda handle: answering.wait() and sync(handle))
    yield answering
    answering.set()


def test_an_existing_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "a.tsr").write_bytes(b"precious")
    with pytest.raises(InputError, match=r"a\.tsr: exists already"):
        start_recorder(path, Scene())
    assert path.read_bytes() == b"precious"


def test_a_folder_gets_a_new_file_for_each_run_and_zone(tmp_path):
    folder = f"{tmp_path}/new/"
    for zone in ("main", "main", "../a b"):
        record_scene(folder, ticks=5, zone=zone)
    names = sorted(os.listdir(folder))
    assert names == ["..%2Fa%20b.000001.tsr", "main.000001.tsr", "main.000002.tsr"]
    assert replay_json("verify", folder)["ticks"] == 15
    assert replay_json("verify", folder, "--zone", "../a b")["ticks"] == 5


def test_a_full_disk_is_reported_once_and_recording_resumes_when_there_is_room(tmp_path, errors):
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as out:
        play(scene, out, 70)
        out.flush()
        with files_limited_to(path.stat().st_size + 20):
            play(scene, out, 60)
            out.flush()
        assert out.error == f"{path}: File too large" and len(errors) == 1
        assert verify(path, demo_map()).ticks == 70
        play(scene, out, 70)
        out.flush()
        assert (out.error, out.lost_ticks) == (None, 80)
    result = verify(path, demo_map())
    assert (result.ok, result.ticks, result.gaps) == (True, 120, [(71, 150)])
    assert "Ticks 71 to 150 were never written" in replay("verify", path)[1]


def test_a_disk_that_is_full_at_the_start_is_an_error_and_leaves_no_file(tmp_path):
    scene = Scene()
    with files_limited_to(100), pytest.raises(OSError, match=r"a\.tsr"):
        start_recorder(tmp_path / "a.tsr", scene)
    assert not list(tmp_path.iterdir())


def test_ticks_go_on_while_the_disk_hangs_and_nothing_is_lost(tmp_path, disk):
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as out:
        disk.clear()
        play(scene, out, 10)
        while verify(path, demo_map()).ticks < 10:
            time.sleep(0.01)
        play(scene, out, TICKS - 10)
        assert verify(path, demo_map()).ticks < TICKS
        disk.set()
    assert verify(path, demo_map()).ticks == TICKS


def test_past_the_queues_limit_ticks_are_dropped_and_the_gap_is_marked(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(recorder, "QUEUE_BYTES_MAX", 1)
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as out:
        disk.clear()
        play(scene, out, 60)
        assert "the disk is too slow" in out.error
        disk.set()
        monkeypatch.undo()
        play(scene, out, 60)
    result = verify(path, demo_map())
    assert (result.ok, result.gaps, out.error) == (True, [(11, 100)], None)


def test_a_long_run_rotates_into_files_that_each_stand_alone(tmp_path):
    record_scene(tmp_path, settings=ROTATING)
    results = [verify(path, demo_map()) for path in list_segments(tmp_path)]
    assert [(one.ok, one.truncated, one.ticks) for one in results[:6]] == [(True, False, 50)] * 6
    assert sum(one.ticks for one in results) == TICKS
    assert replay_json("verify", tmp_path, "--from", 140, "--to", 210)["ticks"] == 71
    assert replay_json("explain", tmp_path, "--player", "ghost")["refusals"][0]["tick"] == 120


def test_files_also_rotate_by_size(tmp_path):
    record_scene(tmp_path, settings={"rotate_mb": 0.001})
    assert len(list_segments(tmp_path)) >= 6


def test_retention_deletes_a_zones_oldest_files_and_nothing_else(tmp_path):
    record_scene(tmp_path, ticks=5, zone="other")
    (tmp_path / "main.keep.tsr").write_bytes(b"mine")
    record_scene(tmp_path, settings=ROTATING | {"keep_mb": 0.001})
    assert 2 <= len(list_segments(tmp_path, "main")) < 4
    assert recover(tmp_path, "main", demo_map()).world.tick == TICKS
    assert list_segments(tmp_path, "other") and (tmp_path / "main.keep.tsr").exists()


def test_retention_by_age(tmp_path):
    record_scene(tmp_path, settings=ROTATING)
    old, recent = list_segments(tmp_path)[:2]
    os.utime(old, (0, time.time() - 7_200))
    record_scene(tmp_path, ticks=5, settings={"keep_hours": 1})
    assert not old.exists() and recent.exists()


def test_a_file_that_a_crash_left_empty_does_not_hide_the_rest_of_a_folder(tmp_path):
    record_scene(tmp_path, ticks=130)
    (tmp_path / "main.000002.tsr").touch()
    status, out, errors = replay("verify", tmp_path, "--from", 11)
    assert (status, "120 ticks verified" in out) == (0, True)
    assert "main.000002.tsr: is empty" in errors
    assert len(replay_json("info", tmp_path)) == 1
    assert replay_json("explain", tmp_path, "--player", "ghost")["refusal_count"] == 1


def test_a_corrupt_header_fails_verify_and_hides_no_other_file_from_the_rest(tmp_path):
    record_scene(tmp_path, settings=ROTATING, ticks=130)
    first = list_segments(tmp_path)[0]
    first.write_bytes(first.read_bytes().replace(b'"zone"', b'"zoom"', 1))
    assert "main.000001.tsr: its header is corrupt" in refusal_of("verify", tmp_path)
    status, out, errors = replay("explain", tmp_path, "--player", "ghost")
    assert (status, "tick 120: blocked" in out, "header is corrupt" in errors) == (0, True, True)


def test_a_folder_of_single_files_is_not_called_empty(tmp_path):
    record_scene(tmp_path / "evening.tsr", ticks=5)
    assert f"name one, such as {tmp_path / 'evening.tsr'}" in refusal_of("info", tmp_path)


def test_recovery_ends_on_the_last_whole_record(tmp_path):
    played = record_scene(tmp_path, ticks=130)
    (path,) = list_segments(tmp_path)
    assert recover(tmp_path, "main", demo_map()).clean
    with Recording(path) as recording:
        os.truncate(path, recording.marks[-1].offset - 1)
    recovered = recover(tmp_path, "main", demo_map())
    assert (recovered.world.hash(), recovered.clean) == (played[119][1], False)


def test_notes_past_the_limit_are_counted_and_the_rest_are_kept(tmp_path):
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as out:
        play(scene, out, 3)
        out.note("kick", {"name": "ghost"})
        out.note("essay", "x" * recorder.NOTE_BYTES_MAX)
    with Replayer(path, demo_map()) as replayer:
        assert (list(replayer.notes()), out.lost_notes) == ([(3, "kick", {"name": "ghost"})], 1)


def test_retention_spares_the_last_file_from_which_the_game_can_be_recovered(tmp_path):
    scene, settings = Scene(), RecordSettings(**ROTATING, snapshot_seconds=2, keep_mb=0.001)

    def save():
        assert scene.world.tick < 75
        return b"gold"

    with Recorder(tmp_path, scene.world, demo_map(), settings=settings, game_state=save) as out:
        play(scene, out, TICKS)
    found = recover(tmp_path, "main", demo_map())
    assert (found.world.tick, found.game_state) == (70, b"gold")
    assert list_segments(tmp_path)[0] == found.path


def test_a_single_file_that_is_deleted_is_reported(tmp_path, errors):
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as out:
        path.unlink()
        play(scene, out, 70)
    assert out.error == f"{path}: the file has been deleted" and len(errors) == 1


def test_a_file_that_is_cut_short_is_reported_and_the_next_one_has_the_state(tmp_path, errors):
    """As when an operator empties a large file to make room on the disk."""
    scene = Scene()
    with Recorder(tmp_path, scene.world, demo_map(), by_points=True) as out:
        play(scene, out, 10)
        out.make_point().result().path.write_bytes(b"")
        with pytest.raises(InputError, match="cut short"):
            out.make_point().result()
        play(scene, out, 10)
    assert recover(tmp_path, "main", demo_map()).world.hash() == scene.world.hash()
    assert len(errors) == 1


def test_a_point_is_recovered_exactly_whatever_follows_it(tmp_path):
    scene, parts, wanted = Scene(), {"big": bytes(9), "small": b""}, []
    savers = {name: lambda name=name: parts[name] for name in parts}
    with Recorder(tmp_path, scene.world, demo_map(), parts=savers, by_points=True) as out:
        for ticks in (0, 7, 0, 243, 0, 3):  # one of them falls on a snapshot
            play(scene, out, ticks)
            parts["small"] += b"."
            wanted.append((out.make_point(), scene.world.hash(), dict(parts)))
    for answer, world_hash, saved in wanted:
        found = recover_point(point := answer.result(), demo_map())
        assert (found.world.hash(), found.parts) == (world_hash, saved)
    assert recover_point(point._replace(digest="another run's"), demo_map()) is None
