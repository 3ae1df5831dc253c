"""The command as a process: its first signal, and its open files."""

import os
import resource
import signal
import subprocess
import sys

import psutil
import pytest
from commandline import COMMAND
from nodes import WAIT_S

from truestep.cli.running import allow_many_sockets

AS_PROCESS_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a PID namespace")
def test_process_1_stops_on_a_sigterm_that_comes_before_it_serves(tmp_path):
    """The process is held at its first import of a library, and signalled there."""
    if subprocess.run([*AS_PROCESS_1, "true"]).returncode:
        pytest.skip("this user may not make a PID namespace")
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "def pause(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'typer':\n"
        "        print('importing', flush=True)\n"
        "        time.sleep(60)\n"
        "sys.addaudithook(pause)\n"
    )
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    command = ["env", f"PYTHONPATH={paths}", *AS_PROCESS_1, *COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as outer:
        try:
            assert outer.stdout.readline() == "importing\n"
            psutil.Process(outer.pid).children()[0].terminate()
            assert outer.wait(WAIT_S) == 128 + signal.SIGTERM
        finally:
            outer.kill()


@pytest.mark.parametrize(
    ("hard", "most"), [(resource.RLIM_INFINITY, 24_576), (resource.RLIM_INFINITY, 256), (900, 900)]
)
def test_open_files_are_raised_as_far_as_the_system_allows(monkeypatch, hard, most):
    """As macOS does, this system may call the hard limit unlimited and yet refuse that."""
    limits = [(256, hard)]

    def set_limit(_kind, wanted):
        if not 0 <= wanted[0] <= most:
            raise ValueError("current limit exceeds maximum limit")
        limits.append(wanted)

    monkeypatch.setattr(resource, "getrlimit", lambda _kind: limits[-1])
    monkeypatch.setattr(resource, "setrlimit", set_limit)
    allow_many_sockets()
    assert limits[-1] == (most, hard)
