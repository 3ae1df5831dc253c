"""A recording with sleeps in it reads like one of the same zone kept awake."""

import csv
import io

import pytest
from recordings import replay, replay_json, rewrite
from wires import Stage

from truestep.replay import Recorder, Replayer, Span, recover, verify
from truestep.server import Recording
from truestep.server.plugin import Reactive
from truestep.sim import Kind, Spawn

TICKS = 3_000
EPOCH_MS = 1_800_000_000_000


class Sleepy(Reactive):
    def __init__(self, recorder):
        self.recorder = recorder

    def before_tick(self, zone):
        self.recorder.record_sleep()

    def after_tick(self, zone, tick):
        self.recorder.record(tick)


@pytest.fixture(scope="module")
def files(field, tmp_path_factory):
    """Of a zone that slept, and of one that did not."""
    folder, paths = tmp_path_factory.mktemp("sleeps"), []
    for name in ("asleep", "awake"):
        stage = Stage(field)
        zone = stage.zone
        clock = {"utc_ms": lambda stage=stage: EPOCH_MS + stage.now_ms}
        recorder = Recorder(f"{folder}/{name}/", stage.world, field, **clock)
        recorder.is_asleep = lambda zone=zone: zone.asleep
        zone.add_plugin(Sleepy(recorder))
        if name == "awake":
            zone.add_plugin(Recording(folder / "keeps-it-awake.tsr"))
        stage.commands.spawn(stage.world.new_id(), 900, 900, Spawn(kind=Kind.MONSTER, name="wolf"))
        while stage.world.tick < TICKS:
            if stage.world.tick == 1_000:
                peer = stage.join("ada", (1_000, 1_000))
                stage.tick(5)
                peer.wait(9_000, 1_000)
                stage.tick(5)
                peer.connection.drop("closed")
            stage.tick()
            if zone.asleep and stage.world.tick % 10 == 0:
                recorder.tend_sleep()
        recorder.close()
        stage.server.close()
        paths.append(recorder.path)
    return paths


def test_it_is_small_and_every_tick_is_verified(files, field):
    asleep, awake = files
    assert asleep.stat().st_size < awake.stat().st_size / 5
    result = verify(asleep, field, sync_test=True)
    assert (result.ok, result.ticks, result.gaps) == (True, TICKS, [])
    result = verify(asleep, field, span=Span(500, 1_499))
    assert (result.ok, result.ticks, result.last_good_tick) == (True, 1_000, 1_499)
    info = replay_json("info", asleep)
    assert info["ticks"] == TICKS and TICKS - 30 < info["slept_ticks"] < TICKS


def test_a_sleep_of_another_length_of_time_is_a_desync(files, field, tmp_path):
    def stretch(tick):
        return tick._replace(now_ms=tick.now_ms + 1) if tick.slept else tick

    rewrite(files[0], tmp_path / "changed.tsr", tick=stretch)
    assert verify(tmp_path / "changed.tsr", field).fault == "desync"


def test_seeking_and_stepping_give_the_same_worlds_and_times_of_day(files, field):
    with Replayer(files[0], field) as asleep, Replayer(files[1], field) as awake:
        for tick in (500, 501, 2_222, 999, 1_003, 3, 2_990):
            for replayer in (asleep, awake):
                replayer.seek(tick)
                assert replayer.step().number == tick + 1 and replayer.in_sync
                assert replayer.utc_ms == EPOCH_MS + 40 * (tick + 1)
                assert replayer.recording.tick_at(replayer.utc_ms) == tick + 1
            assert asleep.world.hash() == awake.world.hash()
        assert list(asleep.refusals()) == list(awake.refusals()) != []
        assert asleep.find_player("wolf", Span(700)) == awake.find_player("wolf", Span(700))


@pytest.mark.parametrize("what", ["--table=positions", "--table=events", "--format=trace"])
def test_exports_are_the_same(files, what):
    span = "--from", 700, "--to", 1_200
    asleep, awake = (replay("export", file, what, *span)[1] for file in files)
    assert asleep == awake and len(list(csv.reader(io.StringIO(asleep)))) > 2


def test_diff_and_explain_see_no_difference(files):
    assert replay_json("diff", *files)["ticks"] == TICKS
    asleep, awake = (replay("explain", file, "--player", "ada")[1] for file in files)
    assert asleep == awake.replace("awake", "asleep") and "ada" in asleep


def test_a_cut_may_begin_and_end_in_a_sleep(files, field, tmp_path):
    cut = tmp_path / "cut.tsr"
    replay("export", files[0], "--from", 300, "--to", 2_000, "-o", cut)
    result = verify(cut, field)
    assert (result.ok, result.ticks) == (True, 1_701)
    assert replay_json("diff", cut, files[1], status=1)["ticks"] == 1_701  # status: they end apart


def test_recovery_ends_where_the_sleep_did(files, field):
    asleep, awake = (recover(file.parent, "main", field) for file in files)
    assert asleep.clean and asleep.world.hash() == awake.world.hash()
