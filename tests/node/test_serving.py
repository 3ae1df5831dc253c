import json
import resource
import signal
import socket

import psutil
import pytest
from commandline import truestep
from games import EXAMPLES
from nodes import Caller, Served, ask, eventually, hosted, invoke

from truestep.errors import InputError
from truestep.protocol import messages as m
from truestep.replay import Recording, verify
from truestep.sim import Func


def test_with_no_configuration_one_port_serves_the_demo_world_and_sigterm_ends_it(tmp_path):
    with Served("--record", tmp_path / "run.tsr", "--view-cm", 900) as served:
        sockets = psutil.Process(served.process.pid).net_connections()
        assert [each.laddr.port for each in sockets if each.status == "LISTEN"] == [served.port]
        taken = truestep("serve", "--port", served.port, "--record", tmp_path / "never.tsr")
        assert (taken.returncode, (tmp_path / "never.tsr").exists()) == (2, False)
        assert f"cannot listen on 127.0.0.1:{served.port}" in taken.stderr
        with Caller(served.port) as ada:
            ada.join("ada")
            assert ada.joined.view_cm == 900
            assert served.stop() == 0
            assert ada.next(m.Bye).reason == "shutdown"
    with Recording(tmp_path / "run.tsr") as recording:
        assert recording.complete


def test_a_plain_start_imports_nothing_that_it_does_not_use_and_play_imports_nothing():
    def imported(served):
        return {line.rpartition("|")[2].strip() for line in served.log.splitlines() if "|" in line}

    with Served(environment={"PYTHONPROFILEIMPORTTIME": "1"}) as served:
        at_start = imported(served)
        with Caller(served.port) as ada:
            at = ada.join("ada")
            ada.send(m.Move(Func.WAIT, 0, 0, at.x + 6_000, at.y, ada.joined.time_ms, at.number))
            ada.next(m.Change)
            assert imported(served) == at_start
    libraries = {"aiohttp", "argon2", "dpkt", "jwt", "nats", "picows", "PIL", "prometheus_client"}
    ours = {"client", "game", "lab", "node.features.cluster", "viewer.live"}
    assert "numba" in at_start
    assert not at_start & (libraries | {f"truestep.{name}" for name in ours})


@pytest.mark.parametrize("key", ["http.port", "websocket.port", "classic.port", "viewer.port"])
def test_a_taken_port_leaves_no_recording_to_stand_in_the_next_starts_way(tmp_path, key):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        toml = f'record.path = "run.tsr"\n{key} = {taken.getsockname()[1]}'
        with pytest.raises(InputError, match="cannot listen"):
            hosted(tmp_path, toml).__enter__()
    assert not (tmp_path / "run.tsr").exists()


def test_an_operators_day_leaves_no_secret_in_the_log_or_the_recordings(tmp_path):
    data, key = tmp_path / "data", tmp_path / "key"
    token = invoke("token", "ada", "--new-key", key).strip()
    invoke("account", "add", "Bo", "--data", data, typed="hunter22\r\n")
    arguments = "--data", data, "--key", key, "--http-port", 0, "--log-format", "json"
    with Served(*arguments, environment={"TRUESTEP_LOG_LEVEL": "debug"}) as served:
        admin_token = json.loads((data / "admin.json").read_text())["token"]
        with Caller(served.port) as ada, Caller(served.port) as forger:
            ada.join("", token=token)
            assert forger.join("ada", token=token[:-3] + "AAA").reason == "unauthorized"
            assert ask(served.ports["http"], "/admin/zones", token=admin_token[:-1])[0] == 401
            with Caller(served.ports["http"]) as clumsy:
                request = f"GET / HTTP/1.1\r\nAuthorization : Bearer {admin_token}\r\n\r\n"
                clumsy.socket.sendall(request.encode())
                assert b" 400 " in clumsy.socket.recv(100)
            invoke("admin", "gate", "ada", "sleep", "--data", data)
            eventually(lambda: " sleep " in invoke("admin", "list", "--data", data))
            served.process.send_signal(signal.SIGHUP)
            eventually(lambda: "reloaded" in served.log)
            assert served.stop() == 0
        log = served.log
    events = {json.loads(line)["event"] for line in log.splitlines()}
    assert {"joined", "dropped", "admin", "admin_refused"} <= events
    with Recording(next((data / "recordings").iterdir())) as recording:
        recorded = repr([recording.header, *recording.records()])
    assert "'action': 'gate'" in recorded
    for secret in (token[-40:-3], key.read_text().strip(), admin_token[:-1]):
        assert secret not in log + recorded
    assert not (data / "admin.json").exists()


def test_a_full_disk_stops_neither_play_nor_what_was_recorded_from_verifying(tmp_path):
    path = tmp_path / "run.tsr"
    with Served("--record", path, "--game", EXAMPLES / "boss.py", "--http-port", 0) as served:
        first_size = path.stat().st_size
        eventually(lambda: path.stat().st_size > first_size)
        limit = path.stat().st_size + 100  # it also holds for the log, which is far smaller
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        failing = 'truestep_recording_failed{zone="main"} 1.0'
        eventually(lambda: failing in ask(served.ports["http"], "/metrics")[1])
        with Caller(served.port) as ada:
            assert isinstance(ada.join("ada"), m.Change)
    result, before = verify(path), path.read_bytes()
    assert result.ok and result.truncated and result.ticks
    with pytest.raises(InputError, match="never overwritten"):
        hosted(tmp_path, 'record.path = "run.tsr"').__enter__()
    assert path.read_bytes() == before
