"""A node in a process or a thread of its own, and plain blocking clients for it."""

import asyncio
import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time

import uvloop
from commandline import COMMAND
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.node import Node, load_config
from truestep.protocol import FrameSplitter, decode_server, encode, messages

WAIT_S = 20


class Served:
    """A running server. `ports` has `native`, and `websocket` or `http` if they are on."""

    def __init__(self, *arguments, environment=None):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, "serve", "--port", "0", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=os.environ | (environment or {}),
        )
        self.ports = {}

    def __enter__(self):
        try:
            self.banner = self.process.stdout.readline()
            assert self.banner.startswith("Serving "), self.log
            self.port = self.ports["native"] = int(self.banner.rpartition(":")[2])
            for name, port in re.findall(r"listener\W+(\w+)\W.*port\W+(\d+)", self.log):
                self.ports[name] = int(port)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stdout.close()
        self._log.close()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and give the exit status."""
        self.process.terminate()
        return self.process.wait(WAIT_S)


class Caller:
    """Speaks raw messages over a real socket."""

    def __init__(self, port, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", port), WAIT_S)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._splitter, self._unread = FrameSplitter(1 << 22), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *sent):
        self.socket.sendall(b"".join(map(encode, sent)))

    def next(self, *kinds):
        """The next message of one of these kinds, or None once the server has closed."""
        while True:
            while self._unread:
                if isinstance(message := self._unread.pop(0), kinds):
                    return message
            data = b""
            with contextlib.suppress(ConnectionError):
                data = self.socket.recv(1 << 16)
            if not data:
                return None
            self._unread += map(decode_server, self._splitter.feed(data))

    def join(self, name, place=None, *, token="", zone=""):
        """Gives the first Change, or the Bye. Sets `joined`."""
        self.send(messages.Hello(1, ["acks"], token), messages.Join(name, zone, place))
        self.joined = self.next(messages.Joined, messages.Bye)
        return (
            self.next(messages.Change) if isinstance(self.joined, messages.Joined) else self.joined
        )


def eventually(condition, wait_s=WAIT_S):
    """Poll another process until `condition` gives something true, and give that."""
    deadline = time.monotonic() + wait_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def hosted(folder, toml="", **environment):
    """A node on a thread, from a file in `folder`. Raises what its start or its stop raises."""
    (folder / "node.toml").write_text(toml)
    node = Node(load_config(folder / "node.toml", {"port": 0}, environment))
    up, down = concurrent.futures.Future(), concurrent.futures.Future()

    async def run():
        async with node.running():
            up.set_result(None)
            await asyncio.wrap_future(down)

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        running = thread.submit(uvloop.run, run())
        concurrent.futures.wait([up, running], return_when=concurrent.futures.FIRST_COMPLETED)
        try:
            if not up.done():
                running.result()
            yield node
        finally:
            down.set_result(None)
        running.result()


def ask(port, path, order=None, token=None):
    """The status and the body, decoded if it is JSON, of a request to the operators' listener."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, WAIT_S)) as connection:
        body = json.dumps(order) if isinstance(order, dict) else order
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET" if order is None else "POST", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
    return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text


def invoke(*arguments, typed=None):
    """A command's output, run in this process to save its start. A refusal raises InputError."""
    result = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
