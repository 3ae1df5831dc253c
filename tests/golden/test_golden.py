"""The committed recordings pin every hash and verdict, under every rules version."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from recordings import IDS, TICKS, with_changed_command

from truestep.replay import Replayer, verify
from truestep.sim import RULES_VERSION, Verdict
from truestep.sim.codes import CommandKind, EventKind
from truestep.sim.state import TABLES

HERE = Path(__file__).parent
LATEST = HERE / f"rules-{RULES_VERSION}.tsr"


def verify_elsewhere(*files, **environment):
    command = [sys.executable, HERE / "verify.py", *files]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("version", range(1, RULES_VERSION + 1))
def test_every_rules_version_has_a_golden_recording_that_passes_the_sync_test(version):
    result = verify(HERE / f"rules-{version}.tsr", sync_test=True)
    assert (result.fault, result.truncated, result.ticks) == (None, False, TICKS), result


@pytest.mark.parametrize("version", range(1, RULES_VERSION + 1))
def test_every_rules_version_has_a_crowd_that_pins_the_validator(version):
    result = verify(HERE / "crowds" / f"rules-{version}.tsr")
    assert result.ok and not result.truncated and result.ticks > 2000, result


@pytest.mark.parametrize(("hash_seed", "jit_off"), [("0", "0"), ("4242", "1")])
def test_scenario_22_the_golden_recordings_verify_under_any_hash_seed_and_without_the_jit(
    hash_seed, jit_off
):
    result = verify_elsewhere(PYTHONHASHSEED=hash_seed, NUMBA_DISABLE_JIT=jit_off)
    assert result.returncode == 0, result.stderr
    assert f"{LATEST.name}: {TICKS} ticks verified" in result.stdout


def test_the_check_fails_on_a_planted_change(tmp_path):
    path = with_changed_command(LATEST, tmp_path / "a.tsr", 90, IDS["frog"], "vz_cm_s", 1)
    result = verify_elsewhere(path)
    assert result.returncode == 1 and "first_bad_tick=90" in result.stderr


def test_the_latest_covers_every_command_verdict_event_and_both_models():
    commands, verdicts, events, tables = set(), set(), set(), set()
    for path in (LATEST, *(HERE / f"corpus/rules-{RULES_VERSION}").glob("*.tsr")):
        with Replayer(path) as replayer:
            assert replayer.recording.embeds_map and not replayer.recording.header.map.client
            for tick in iter(replayer.step, None):
                commands.update(tick.commands[tick.verdicts != Verdict.IGNORED, 0].tolist())
                verdicts.update(tick.verdicts.tolist())
                events.update(tick.event_rows[:, 0].tolist())
                tables.update(
                    name for name in TABLES if getattr(replayer.world.state, name).rows.top
                )
    assert (commands, events) == (set(CommandKind), set(EventKind))
    assert verdicts == set(Verdict) - {Verdict.SLIP}  # which is only ever a refusal's rule
    assert tables >= {"tracks", "brains", "solids", "bodies", "pilots", "platforms"}
