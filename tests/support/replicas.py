"""Three NATS servers as one cluster on loopback, any of which can be killed or cut off."""

import asyncio
import contextlib
import functools
import itertools
import re
import socket
import subprocess
import threading
from pathlib import Path

from truestep.lab.drills.harness import HOST, NatsServer, find_nats_server
from truestep.node.cluster.bucket import REPLICATED_VERSION_MIN, Bucket
from truestep.node.config import ClusterConfig

FETCHED = Path(__file__).parents[2] / "build" / "nats" / "nats-server"
WAIT_S = 60


@functools.cache
def find_current_nats():
    """The one that .ci/get-nats fetched, or else the installed one if it is new enough."""
    program = str(FETCHED) if FETCHED.exists() else find_nats_server()
    if program is None:
        return None
    found = re.search(r"v(\d+)\.(\d+)", subprocess.check_output([program, "-v"], text=True))
    return program if (int(found[1]), int(found[2])) >= REPLICATED_VERSION_MIN else None


class Relay:
    """Carries one server's routes to another. While `passing` is clear it holds every byte.

    It runs on threads, so that a test that blocks its own loop causes no election.
    """

    def __init__(self, target):
        self.passing = threading.Event()
        self.passing.set()
        self._target = target
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError), self._listener:
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near):
        with contextlib.suppress(OSError), near:
            if not (self._target.running and self._target.route_port):
                return
            with socket.create_connection((HOST, self._target.route_port)) as far:
                back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
                back.start()
                self._carry(near, far)
                back.join()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.passing.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.passing.set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)


class Replica(NatsServer):
    def __init__(self, folder, dead_end):
        """`dead_end` is a port that refuses, so that no route is made around the relays."""
        folder.mkdir()
        super().__init__(folder)
        self.name, self.route_port, self.relays = folder.name, 0, {}
        self._dead_end = dead_end

    def _command(self):
        routes = ",".join(f"nats://{HOST}:{relay.port}" for relay in self.relays.values())
        return [
            *(find_current_nats(), "-a", HOST, "-p", str(self.port or -1), *self._options),
            *("--name", self.name, "--cluster_name", "test", "--routes", routes),
            *("--cluster", f"nats://{HOST}:-1", "--cluster_advertise", f"{HOST}:{self._dead_end}"),
            "--no_advertise",  # so that a client uses only the servers that it was given
        ]

    async def start(self):
        self.route_port = 0
        await super().start()
        pattern = r"route connections on [\d.]+:(\d+)(?!.*Starting nats-server)"
        async with asyncio.timeout(WAIT_S):
            while not (found := re.search(pattern, self.log.read_text(), re.DOTALL)):
                await asyncio.sleep(0.02)
        self.route_port = int(found[1])


class Replicas:
    """`async with Replicas(folder).running()`. It has made the bucket, with three replicas."""

    def __init__(self, folder):
        self._folder = folder
        self.servers = []

    @property
    def urls(self):
        return tuple(server.url for server in self.servers)

    @contextlib.asynccontextmanager
    async def running(self):
        with contextlib.ExitStack() as exits:
            dead_end = exits.enter_context(socket.socket())
            dead_end.bind((HOST, 0))
            port = dead_end.getsockname()[1]
            self.servers = [Replica(self._folder / f"nats{n}", port) for n in range(3)]
            for source, target in itertools.permutations(self.servers, 2):
                source.relays[target] = Relay(target)
                exits.callback(source.relays[target].close)
            for server in self.servers:
                exits.callback(server.kill)
            await asyncio.gather(*(server.start() for server in self.servers))
            async with self.bucket():
                pass
            yield self

    def bucket(self, *servers):
        """An opened Bucket that knows only these servers, or by default all."""
        urls = tuple(server.url for server in servers) or self.urls
        return Bucket(ClusterConfig(urls=urls, replicas=3, connect_s=WAIT_S)).opened()

    def others(self, server):
        return [other for other in self.servers if other is not server]

    async def leader(self, stream="KV_truestep"):
        """The server that leads a stream, once the other two have caught up with it."""
        async with asyncio.timeout(WAIT_S), self.bucket() as bucket:
            while True:
                with contextlib.suppress(bucket._nats.errors.Error):
                    group = (await bucket._jetstream.stream_info(stream)).cluster
                    if group.leader and [each.current for each in group.replicas] == [True] * 2:
                        return next(each for each in self.servers if each.name == group.leader)
                await asyncio.sleep(0.1)

    def cut_off(self, server):
        """Hold all that it and the other servers send each other. Clients still reach it."""
        for other in self.others(server):
            server.relays[other].passing.clear()
            other.relays[server].passing.clear()

    def heal(self):
        for server in self.servers:
            for relay in server.relays.values():
                relay.passing.set()
