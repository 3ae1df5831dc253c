"""Three NATS servers as one cluster on loopback, any of which can be killed or cut off."""

import asyncio
import contextlib
import itertools
import re
import socket
import subprocess
import threading
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Self

from ...errors import InputError
from ...node.cluster.bucket import REPLICATED_VERSION_MIN, Bucket
from ...node.cluster.settings import ClusterConfig
from ...node.cluster.store import RETRY_S, Unavailable
from .harness import HOST, PATIENCE_S, POLL_S, NatsServer, find_nats_server

_ROUTE_PORT = re.compile(r"route connections on [\d.]+:(\d+)(?!.*Starting nats-server)", re.DOTALL)


def can_replicate(program: str) -> bool:
    """Whether a nats-server is new enough."""
    found = re.search(r"v(\d+)\.(\d+)", subprocess.check_output([program, "-v"], text=True))
    return found is not None and (int(found[1]), int(found[2])) >= REPLICATED_VERSION_MIN


class _Relay:
    """Carries one server's routes to another. While ``passing`` is clear it holds every byte.

    It runs on threads, so that a blocked event loop causes no election.
    """

    def __init__(self, target: "Replica") -> None:
        self.passing = threading.Event()
        self.passing.set()
        self._target = target
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError), self._listener:
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near: socket.socket) -> None:
        with contextlib.suppress(OSError), near:
            if not (self._target.running and self._target.route_port):
                return
            with socket.create_connection((HOST, self._target.route_port)) as far:
                back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
                back.start()
                self._carry(near, far)
                back.join()

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.passing.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.passing.set()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)


class Replica(NatsServer):
    def __init__(self, folder: Path, program: str, dead_end: int) -> None:
        """``dead_end`` is a port that refuses, so that no route is made around the relays."""
        folder.mkdir()
        super().__init__(folder)
        self.name, self.route_port = folder.name, 0
        self.relays: dict[Replica, _Relay] = {}
        self._program, self._dead_end = program, dead_end

    def _command(self) -> Sequence[str]:
        routes = ",".join(f"nats://{HOST}:{relay.port}" for relay in self.relays.values())
        return [
            *(self._program, "-a", HOST, "-p", str(self.port or -1), *self._options),
            *("--name", self.name, "--cluster_name", "drill", "--routes", routes),
            *("--cluster", f"nats://{HOST}:-1", "--cluster_advertise", f"{HOST}:{self._dead_end}"),
            "--no_advertise",  # so that a client uses only the servers that it was given
        ]

    async def start(self) -> None:
        self.route_port = 0
        await super().start()
        async with asyncio.timeout(PATIENCE_S):
            while not (found := _ROUTE_PORT.search(self.log.read_text())):
                await asyncio.sleep(POLL_S)
        self.route_port = int(found[1])


class Replicas:
    """``async with Replicas(folder).running()``. It has made the bucket, with three replicas."""

    def __init__(self, folder: Path, program: str | None = None) -> None:
        """``program`` is a nats-server; by default the installed one."""
        program = program or find_nats_server()
        if program is None or not can_replicate(program):
            raise InputError("replicas need nats-server 2.10 or later on the path")
        self.servers: list[Replica] = []
        self._folder, self._program = folder, program

    @property
    def urls(self) -> tuple[str, ...]:
        return tuple(server.url for server in self.servers)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        with contextlib.ExitStack() as exits:
            dead_end = exits.enter_context(socket.socket())
            dead_end.bind((HOST, 0))
            for number in range(3):
                folder = self._folder / f"nats{number}"
                self.servers.append(Replica(folder, self._program, dead_end.getsockname()[1]))
                exits.callback(self.servers[-1].kill)
            for source, target in itertools.permutations(self.servers, 2):
                source.relays[target] = _Relay(target)
                exits.callback(source.relays[target].close)
            await asyncio.gather(*(server.start() for server in self.servers))
            await self.leader()
            yield self

    def bucket(self, *servers: Replica) -> contextlib.AbstractAsyncContextManager[Bucket]:
        """A Bucket that knows only these servers, or by default all."""
        urls = tuple(server.url for server in servers) or self.urls
        return Bucket(ClusterConfig(urls=urls, replicas=3, connect_s=PATIENCE_S)).opened()

    def others(self, server: Replica) -> list[Replica]:
        return [other for other in self.servers if other is not server]

    async def leader(self) -> Replica:
        """The server that leads the bucket's stream, once the other two have caught up with it."""
        async with asyncio.timeout(PATIENCE_S), self.bucket() as bucket:
            while True:
                with contextlib.suppress(Unavailable):
                    await bucket.reach_quorum()
                    group = await bucket.placement()
                    if group.leader and [each.current for each in group.replicas] == [True] * 2:
                        return next(each for each in self.servers if each.name == group.leader)
                await asyncio.sleep(RETRY_S)

    def cut_off(self, server: Replica) -> None:
        """Hold all that it and the other servers send each other. Clients still reach it."""
        for other in self.others(server):
            server.relays[other].passing.clear()
            other.relays[server].passing.clear()

    def heal(self) -> None:
        for server in self.servers:
            for relay in server.relays.values():
                relay.passing.set()
