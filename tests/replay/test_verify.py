"""`replay verify` and `replay follow` find each planted fault, and pass what is sound."""

import dataclasses
import os
import subprocess
import time
from unittest import mock

import msgpack
import pytest
from commandline import COMMAND, truestep_json
from recordings import (
    IDS,
    SNAPSHOT_TICKS,
    TICKS,
    Scene,
    demo_map,
    heads_of,
    record_scene,
    record_with_changed_field,
    refusal_of,
    replay,
    replay_json,
    rewrite,
    start_recorder,
    with_changed_command,
    with_changed_rules,
)
from wires import Stage

from truestep.lab.bench.replay import SyntheticPlayers
from truestep.replay import Recorder, Replayer, verify
from truestep.replay.tools.following import follow
from truestep.server import Plugin
from truestep.sim import Gate, Spawn, Temper, Verdict, World
from truestep.sim import world as world_module
from truestep.sim.codes import CommandKind


def fields_of(report):
    return [(one["name"], one["field"]) for one in report["state"]["fields"]]


def test_a_sound_recording_verifies_with_the_promised_keys(recorded, played):
    assert {int(v) for tick, _ in played for v in tick.verdicts} == set(Verdict) - {Verdict.SLIP}
    report = replay_json("verify", recorded, "--sync-test")
    assert report["speedup"] > 0
    wanted = {"ok": True, "ticks": TICKS, "truncated": False, "first_bad_tick": None}
    assert report.items() >= wanted.items()


def test_a_changed_command_is_found_by_tick_actor_and_field(recorded, tmp_path):
    path = with_changed_command(recorded, tmp_path / "a.tsr", 40, IDS["puppet"], "percent", 10)
    report = replay_json("verify", path, status=1)
    assert (report["fault"], report["first_bad_tick"], report["ticks"]) == ("desync", 40, 39)
    assert ("puppet", "actors.speed_percent") in fields_of(report)
    assert {name for name, _ in fields_of(report)} == {"puppet"}


def test_a_changed_field_is_found_with_both_values(tmp_path):
    status, out, _ = replay("verify", record_with_changed_field(tmp_path / "a.tsr", 123, "wolf"))
    assert status == 1 and "tick 123 does not replay" in out
    assert out.splitlines()[-1].split() == [f"#{IDS['wolf']}", "actors.race", "102", "101"]


def test_a_rule_that_differs_is_found(recorded, played, tmp_path):
    path = with_changed_rules(recorded, tmp_path / "a.tsr", enforce=False)
    first_refusal = next(t.number for t, _ in played if (t.verdicts >= Verdict.TOO_FAST).any())
    report = replay_json("verify", path, status=1)
    assert report["first_bad_tick"] == first_refusal
    assert "tracks.corrections" in {field for _, field in fields_of(report)}


def test_a_changed_verdict_is_named(recorded, tmp_path):
    def pardon(tick):
        return tick._replace(verdicts=tick.verdicts.replace(bytes([Verdict.BLOCKED]), b"\0"))

    status, out, _ = replay("verify", rewrite(recorded, tmp_path / "a.tsr", tick=pardon))
    assert status == 1 and f"for ghost (#{IDS['ghost']}), was accepted and is now blocked" in out


def test_without_a_later_snapshot_the_ticks_actors_are_named(recorded, tmp_path):
    path = with_changed_command(recorded, tmp_path / "a.tsr", 40, IDS["puppet"], "percent", 10)
    os.truncate(path, next(at for at, head in heads_of(path.read_bytes()) if head.tick == 50))
    report = replay_json("verify", path, status=1)
    assert report["state"] is None and IDS["puppet"] in report["commanded"]


def without_field(state, table, field):
    content = msgpack.unpackb(state)
    content["tables"].get(table, {}).pop(field, None)
    return msgpack.packb(content)


def test_only_the_sync_test_exposes_a_field_left_out_of_the_snapshot(tmp_path, monkeypatch):
    save = world_module.save_state
    monkeypatch.setattr(
        world_module, "save_state", lambda state: without_field(save(state), "actors", "gate_ticks")
    )
    record_scene(path := tmp_path / "a.tsr")
    assert replay_json("verify", path)["ok"]
    report = replay_json("verify", path, "--sync-test", status=1)
    assert (report["fault"], report["first_bad_tick"]) == ("unsaved_state", 100)
    assert ("sleeper", "actors.gate_ticks") in fields_of(report)


def test_the_sync_test_exposes_state_that_is_neither_saved_nor_hashed(tmp_path, monkeypatch):
    step = World.step

    def step_with_a_memory(world, *arguments):
        world.steps = getattr(world, "steps", 0) + 1
        if world.steps == 77:
            world.state.actors.race[IDS["wolf"]] += 1
        return step(world, *arguments)

    monkeypatch.setattr(World, "step", step_with_a_memory)
    record_scene(path := tmp_path / "a.tsr")
    assert verify(path, demo_map()).ok
    result = verify(path, demo_map(), sync_test=True)
    assert (result.fault, result.first_bad_tick) == ("unsaved_state", 77)
    assert [(one.actor, one.field) for one in result.state.fields] == [(IDS["wolf"], "actors.race")]


def test_scenario_21_late_joiners_keep_in_step_and_an_altered_field_is_named(tmp_path):
    path, world = tmp_path / "long.tsr", World(demo_map())
    crowd, monsters = SyntheticPlayers(world, demo_map(), 5), [world.new_id() for _ in range(5)]
    for monster in monsters:
        crowd.pending.spawn(monster, *demo_map().spawn_cm, Spawn(race=101))
        crowd.pending.set_temper(monster, Temper.AGGRESSIVE)
    crowd.pending.follow(monsters[0], 1)
    with Recorder(path, world, demo_map()) as recorder:
        for number in range(10_000):
            if number % 97 == 1:
                crowd.pending.apply_gate(monsters[number % 5], Gate.SLEEP, 300)
            recorder.record(world.step(crowd.commands()))
    assert truestep_json("replay", "verify", path, "--sync-test")["ticks"] == 10_000

    def alter(snapshot):
        if snapshot.tick != 2_500:
            return snapshot
        world.restore(snapshot.state)
        world.state.tracks.credit_sub[3] += 1
        return dataclasses.replace(snapshot, state=world.snapshot())

    report = replay_json("verify", rewrite(path, tmp_path / "b.tsr", snapshot=alter), status=1)
    assert (report["fault"], report["first_bad_tick"]) == ("snapshot", 2_500)
    assert fields_of(report) == [("player2", "tracks.credit_sub")]


class Witness(Plugin):
    def __init__(self, recorder):
        self.recorder, self.seen = recorder, []

    def after_tick(self, zone, tick):
        self.recorder.record(tick)
        self.seen.append((zone.world.hash(), tick.verdicts.tolist()))


def test_scenario_23_duplicates_refusals_joins_timeouts_and_admin_commands_replay(tmp_path):
    stage, path, (x, y) = (
        Stage(demo_map(), timeout_ms=2_000),
        tmp_path / "a.tsr",
        demo_map().spawn_cm,
    )
    stage.zone.add_plugin(witness := Witness(Recorder(path, stage.world, demo_map())))
    ann, silent = stage.join("ann", (x, y)), stage.join("silent", (x, y))
    for _ in range(2):
        ann.wait(x + 40, y)
    stage.tick()
    ann.wait(x + 9_000, y)
    stage.tick()
    stage.commands.teleport(ann.actor, x, y + 200)
    stage.commands.apply_gate(ann.actor, Gate.SLEEP, 10)
    for _ in range(10):
        stage.tick(10)
        ann.wait(x, y + 200)
    assert silent.closed and not ann.closed
    witness.recorder.close()
    with Replayer(path, demo_map()) as replayer:
        ticks = [(tick, replayer.world.hash()) for tick in iter(replayer.step, None)]
    assert [(digest, tick.verdicts.tolist()) for tick, digest in ticks] == witness.seen
    kinds = {kind for tick, _ in ticks for kind in tick.commands[:, 0].tolist()}
    assert kinds >= {CommandKind.SPAWN, CommandKind.REMOVE, CommandKind.TELEPORT}
    assert any(Verdict.TOO_FAST in verdicts for _, verdicts in witness.seen)


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("first", "last", "ticks", "last_tick"),
    [
        ("60", "130", 71, 130),
        ("1", "1", 1, 1),
        ("251", "1,000", 50, 300),
        ("17:46:42Z", "17:46:43Z", 50, 99),
        ("2:46:42", "02:46:43", 50, 99),
        ("2030-03-17T18:46:42.400+01:00", "2030-03-18 02:46:42.800", 11, 70),
        ("02:46", "02:46", 300, 300),
        ("2030-03-18", "2030-03-18", 300, 300),
        ("100", "17:46:44 utc", 25, 124),
    ],
)
def test_bounds_are_ticks_or_times_of_day(recorded, in_tokyo, first, last, ticks, last_tick):
    report = replay_json("verify", recorded, "--from", first, "--to", last)
    assert (report["ticks"], report["last_good_tick"]) == (ticks, last_tick)


def test_bounds_that_miss_the_recording_say_what_it_holds(recorded, in_tokyo):
    message = refusal_of("verify", recorded, "--from", "21:14", "--to", "21:15")
    assert "ticks 1 to 300, from 2030-03-18 02:46:40.000+09:00" in message
    assert "no tick is recorded" in refusal_of("verify", recorded, "--from", 90, "--to", 80)
    for text in ("yesterday", "25:61", "2030-13-01", "-3", ""):
        assert f"{text!r} is not a tick" in refusal_of("verify", recorded, f"--from={text}")


def test_follow_raises_the_alarm_in_a_second_process_while_the_server_runs(tmp_path):
    scene = Scene()
    command = [*COMMAND, "replay", "follow", str(tmp_path), "--idle-seconds", "200"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        start_recorder(tmp_path, scene, settings={"rotate_minutes": 2 / 60}) as recorder,
        subprocess.Popen(command, **pipes) as follower,
    ):
        try:
            assert any(line.startswith("Following") for line in follower.stderr)
            for number in range(1, 151):
                scene.world.state.actors.race[IDS["wolf"]] += number == 123
                recorder.record(scene.step())
                if number == 130:
                    alarm = next(line for line in follower.stderr if line.startswith("ALARM"))
                    assert "main.000003.tsr: tick 123 does not replay" in alarm
            assert "actors.race" in follower.stdout.read() and follower.wait() == 1
        finally:
            follower.kill()


def in_mid_rotation(folder):
    """Files as they are once the second has begun, and before the first has its last snapshot.

    Returns the first, which goes wrong at tick 23, the bytes that it lacks, and the second's
    bytes, which are left for the test to write.
    """
    scene = Scene()
    with start_recorder(folder, scene, settings={"rotate_minutes": 2 / 60}) as recorder:
        for number in range(1, SNAPSHOT_TICKS + 1):
            scene.world.state.actors.race[IDS["wolf"]] += number == 23
            recorder.record(scene.step())
        recorder.flush()
        second = recorder.path.read_bytes()
    recorder.path.unlink()
    first = folder / "main.000001.tsr"
    whole = first.read_bytes()
    *_, (snapshot_at, _), _ = heads_of(whole)
    first.write_bytes(whole[:snapshot_at])
    return first, whole[snapshot_at:], second


@pytest.mark.parametrize("second_bytes", [0, 200, None])
def test_follow_waits_for_the_last_snapshot_of_a_file_that_is_being_rotated(tmp_path, second_bytes):
    first, rest, second = in_mid_rotation(tmp_path)
    results = follow(tmp_path)
    result = next(results)
    assert (result.first_bad_tick, result.state) == (23, None)
    (tmp_path / "main.000002.tsr").write_bytes(second[:second_bytes])

    def finish_rotating(seconds):
        naps.append(seconds)
        if len(naps) == 3:
            first.write_bytes(first.read_bytes() + rest)

    naps = []
    with mock.patch("time.sleep", finish_rotating):
        list(results)
    assert result.state is not None and not result.truncated


@pytest.mark.parametrize("crashed_in_rotation", [False, True])
def test_follow_leaves_a_crashed_servers_file_when_another_run_begins(
    tmp_path, crashed_in_rotation
):
    _, _, second = in_mid_rotation(tmp_path)
    results = follow(tmp_path, idle_seconds=3_600)
    result = next(results)
    if crashed_in_rotation:
        (tmp_path / "main.000002.tsr").write_bytes(second)
    with start_recorder(tmp_path, Scene()):
        assert list(results) == [] and result.truncated


def test_follow_looks_again_before_it_gives_up(recorded, tmp_path):
    whole = recorded.read_bytes()
    (path := tmp_path / "a.tsr").write_bytes(whole[: len(whole) // 2])
    results = follow(path, idle_seconds=0)
    assert next(results).truncated
    path.write_bytes(whole)
    assert [(result.ticks, result.truncated) for result in results] == [(TICKS, False)]


def test_follow_ends_quietly_when_the_server_closes_the_recording(tmp_path):
    scene, path = Scene(), tmp_path / "a.tsr"
    with start_recorder(path, scene) as recorder:
        results = follow(path)
        for ticks in (0, 30, 60):
            while scene.world.tick < ticks:
                recorder.record(scene.step())
            recorder.flush()
            assert next(results).ticks == ticks
    *_, last = results
    assert (last.ok, last.truncated) == (True, False)


def test_follow_gives_up_on_a_file_that_has_stopped_growing(recorded, tmp_path):
    (path := tmp_path / "a.tsr").write_bytes(recorded.read_bytes()[:-50])
    report = replay_json("follow", path, "--idle-seconds", 0)
    assert (report["ok"], report["truncated"], report["ticks"]) == (True, True, TICKS)
