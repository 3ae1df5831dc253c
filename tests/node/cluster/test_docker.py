"""What can be checked of docker/ quickly, and with no engine."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from nodes import Served

from truestep.kernel import cache
from truestep.node import load_config

DOCKER = Path(__file__).parents[3] / "docker"


def image_environment():
    text = (DOCKER / "Dockerfile").read_text()
    return dict(re.findall(r"\b(TRUESTEP_\w+)=(\S+)", text))


def test_the_image_and_the_compose_files_give_settings_that_exist_and_agree():
    compose = (DOCKER / "compose.cluster.yaml").read_text()
    given = dict(re.findall(r"(TRUESTEP_\w+): \$\{\w+:.(?:[^}]*)\}(\S*)", compose))
    assert given.keys() == {"TRUESTEP_AUTH_SECRET", "TRUESTEP_CLUSTER_ADVERTISE"}
    given = {name: "s" * 32 + suffix for name, suffix in given.items()}
    config = load_config(DOCKER / "cluster.toml", environment=image_environment() | given)
    assert (config.auth.secret, config.cluster.advertise) == tuple(given.values())
    assert f"EXPOSE {config.port} {config.http.port}\n" in (DOCKER / "Dockerfile").read_text()
    targets = re.findall(r'"(node\d):(\d+)"', (DOCKER / "prometheus.yml").read_text())
    nodes = re.findall(r"^  (node\d):\n    <<", compose, re.MULTILINE)
    assert targets == [(node, str(config.http.port)) for node in nodes] != []


def test_the_health_check_passes_only_while_the_server_ticks():
    with Served("--http-port", 0, "--no-monsters") as served:
        environment = os.environ | {"TRUESTEP_HTTP_PORT": str(served.ports["http"])}

        def check():
            command = [sys.executable, "-I", DOCKER / "healthcheck.py"]
            return subprocess.run(command, env=environment, capture_output=True).returncode

        assert check() == 0
        served.process.send_signal(signal.SIGSTOP)
        assert check() == 1


def test_kernels_are_found_in_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUESTEP_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    cache.store("kernel", b"code")
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "stand-in")
    assert cache.load("kernel") == b"code"


def test_a_current_nats_accepts_its_settings(current_nats):
    subprocess.run([current_nats, "-t", "-c", DOCKER / "nats.conf"], check=True)
