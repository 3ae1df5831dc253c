"""Locust runs in processes of its own, since importing it would patch this one."""

import contextlib
import importlib.util
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from nodes import Served

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("locust"), reason="no Locust")

EXAMPLE = Path(__file__).parents[3] / "examples" / "locustfile.py"
UNTIL_ENOUGH = """
import gevent
from locust import events
from locust.runners import MasterRunner

@events.test_start.add_listener
def stop_when_all_have_walked(environment, **_):
    def watch(runner, stats):
        while min(stats.get(name, "truestep").num_requests for name in ("join", "walk")) < 4:
            gevent.sleep(0.1)
        print("users:", sorted(worker.user_count for worker in runner.clients.values()), flush=True)
        runner.start(0, 4)
        while runner.user_count:
            gevent.sleep(0.1)
        print("all have left", flush=True)
        runner.quit()

    if isinstance(environment.runner, MasterRunner):
        gevent.spawn(watch, environment.runner, environment.stats)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_master_and_two_workers_play_the_example(tmp_path):
    (tmp_path / "enough.py").write_text(UNTIL_ENOUGH)
    locust = [sys.executable, "-m", "locust", "-f", f"{EXAMPLE},{tmp_path / 'enough.py'}"]
    port = str(free_port())
    master = ["--master", "--master-bind-host", "127.0.0.1", "--master-bind-port", port]
    master += ["--headless", "--expect-workers", "2", "--users", "4", "--spawn-rate", "4"]
    master += ["--run-time", "120", "--json-file", tmp_path / "stats", "--only-summary"]
    worker = ["--worker", "--master-host", "127.0.0.1", "--master-port", port]
    with contextlib.ExitStack() as exits:
        for _ in range(2):
            process = exits.enter_context(subprocess.Popen([*locust, *worker], cwd=tmp_path))
            exits.callback(process.kill)
        served = exits.enter_context(Served("--no-monsters"))
        command = [*locust, *master, "--host", f"127.0.0.1:{served.port}"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=200, cwd=tmp_path)
        assert "refused" not in served.log
    assert result.returncode == 0, result.stderr
    assert "users: [2, 2]\nall have left" in result.stdout
    stats = {line["name"]: line for line in json.loads((tmp_path / "stats.json").read_text())}
    assert stats.keys() == {"join", "ping", "walk"}
    assert stats["join"]["num_requests"] == 4
    assert not any(line["num_failures"] for line in stats.values())
