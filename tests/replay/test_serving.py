"""Recording from `truestep serve`, in a process of its own."""

from commandline import truestep
from nodes import Caller, Served, eventually
from recordings import replay_json

from truestep.protocol import messages
from truestep.replay import Recording
from truestep.replay.format.segments import list_segments


def server_tick(caller):
    """The server's own count of its ticks."""
    caller.send(messages.StatsRequest())
    return caller.next(messages.Stats).figures["ticks"]


def recorded_tick(path):
    with Recording(path) as recording:
        return recording.last_tick


def test_scenario_24_kill_9_loses_at_most_a_second_and_the_rest_verifies(tmp_path):
    path = tmp_path / "a.tsr"
    with Served("--record", path) as served, Caller(served.port) as caller:
        start = caller.join("ann")
        caller.send(messages.Move(0, 0, 0, start.x + 9_000, start.y, 0, start.number))
        eventually(lambda: server_tick(caller) > 40)
        reached = server_tick(caller)
        served.kill()
    report = replay_json("verify", path)
    assert (report["ok"], report["truncated"]) == (True, True)
    assert report["ticks"] == report["last_good_tick"] >= reached - 25
    assert replay_json("explain", path, "--player", "ann")["refusals"][0]["reason"] == "too_fast"
    before, again = path.read_bytes(), truestep("serve", "--port", 0, "--record", path)
    assert (again.returncode, path.read_bytes()) == (2, before) and "exists already" in again.stderr


def test_rotation_retention_and_embedding_follow_the_configuration(tmp_path):
    (tmp_path / "server.toml").write_text(
        "[record]\npath = 'tapes/'\nembed_map = true\n"
        "snapshot_seconds = 0.2\nrotate_minutes = 0.003\nkeep_mb = 0.001\n"
    )
    folder = tmp_path / "tapes"
    with Served("--config", tmp_path / "server.toml") as served:
        eventually(lambda: max(list_segments(folder)).name >= "main.000004.tsr")
        assert served.stop() == 0
    summaries = replay_json("info", folder)
    assert [(one["embeds_map"], one["truncated"]) for one in summaries] == [(True, False)] * 2
    assert replay_json("verify", folder)["ok"]
