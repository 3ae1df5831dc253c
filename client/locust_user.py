"""A Locust user that plays through the client library. It needs the extra ``locust``.

Locust runs on gevent, which asyncio cannot share a thread with, so this drives the sans-I/O
``Session`` from a greenlet. Importing Locust patches the standard library for the whole process:
import this module only from a locustfile.
"""

import contextlib
import math
import random
import socket
import time
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ..errors import InputError

try:
    import gevent  # type: ignore[import-untyped]
    import gevent.event  # type: ignore[import-untyped]
    from locust import User
except ImportError:
    raise InputError("this needs Locust: pip install locust") from None

from ..protocol import ProtocolError, messages
from ..sim import Cause
from .connection import Disconnected, prepare_client
from .routing import Route
from .session import Event, Login, Ready, Session
from .terrain import ChunkCache
from .walker import Walker

__all__ = ["TruestepUser"]

FRAME_S = 0.04
_DEFAULT_PORT = 13_500
_AGAIN_S = 1
"""A user that has been turned away waits this long before it joins anew."""
_PLACE_TRIES = 20
_CHUNKS = ChunkCache()


def _now_ms() -> float:
    return time.monotonic() * 1000


def parse_nodes(hosts: str | None) -> list[tuple[str, int]]:
    """Locust's ``--host``, as ``HOST:PORT`` or several of them with commas between."""
    nodes = []
    for text in filter(None, map(str.strip, (hosts or "").split(","))):
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            nodes.append((parts.hostname or "", parts.port or _DEFAULT_PORT))
        except ValueError:
            nodes.append(("", 0))
    if not (nodes and all(host for host, _ in nodes)):
        raise InputError(f"--host must be HOST:PORT, or several with commas, and not {hosts!r}")
    return nodes


class TruestepUser(User):
    """Subclass it, and give it tasks that steer ``self.player``. It stays connected by itself.

    Locust's statistics get ``join``, ``hand-off``, ``reconnect`` and ``ping``. Each ``correction``
    and each lost ``connection`` is a failure.
    """

    abstract = True
    zone = ""
    reconnect_s: float = 30

    def character_name(self) -> str:
        return f"bot-{uuid.uuid4().hex[:12]}"

    def token(self) -> str:
        """For each connection, on a server that needs one. See ``self.character``."""
        return ""

    def on_event(self, event: Event) -> None:
        """Called with all that the session reports, such as game messages. It must not wait."""

    def on_start(self) -> None:
        """If you override it, call it first."""
        self._nodes = parse_nodes(self.host)
        prepare_client()
        self.character = self.character_name()
        self.player = Walker()
        self.session = self._new_session()
        self._stirred = gevent.event.Event()
        self._socket: socket.socket | None = None
        self._playing = gevent.spawn(self._stay_connected)

    def on_stop(self) -> None:
        if self._socket is not None:
            self.session.send(messages.Leave())
            with contextlib.suppress(OSError):
                self._socket.sendall(self.session.take_output())
        self._playing.kill()

    def until(self, condition: Callable[[], object], timeout_s: float = 60) -> bool:
        """Wait for a condition, tried after each frame. False if the time runs out."""
        deadline_ms = _now_ms() + timeout_s * 1000
        while not condition():
            self._stirred.clear()
            if not self._stirred.wait(max(0, deadline_ms - _now_ms()) / 1000):
                return False
        return True

    def wander(self, radius_cm: int = 2_000) -> None:
        """Walk round any walls to some point nearby, and report it as ``walk``."""
        if not self.until(lambda: self.session.ready):
            return
        (x, y), began_ms = self.player.position, _now_ms()
        for _ in range(_PLACE_TRIES):
            angle, far_cm = random.uniform(0, math.tau), random.uniform(0.3, 1) * radius_cm
            if self.player.walk_to(x + far_cm * math.cos(angle), y + far_cm * math.sin(angle)):
                arrived = self.until(lambda: self.player.idle)
                self.report("walk", _now_ms() - began_ms, None if arrived else TimeoutError())
                return
        gevent.sleep(_AGAIN_S)

    def report(self, name: str, took_ms: float, failure: Exception | None = None) -> None:
        """Add a line to Locust's statistics."""
        self.environment.events.request.fire(
            request_type="truestep",
            name=name,
            response_time=took_ms,
            response_length=0,
            exception=failure,
            context=self.context(),
        )

    def _new_session(self) -> Session[Walker]:
        login = Login(
            token=self.token(),
            fresh_token=self.token,
            zone=self.zone,
            cache=_CHUNKS,
            nodes=self._nodes,
            reconnect_s=self.reconnect_s,
        )
        self._awaited: tuple[str, float] | None = "join", _now_ms()
        return Session(self.character, self.player, login)

    def _stay_connected(self) -> None:
        while True:
            self._follow_route(*random.choice(self._nodes))
            gevent.sleep(_AGAIN_S)
            self.session = self._new_session()

    def _follow_route(self, host: str, port: int) -> None:
        route = Route(self.session, host, port)
        while True:
            ending = self._converse(host, port, route)
            redirected = self.session.redirect is not None
            self._awaited = self._awaited or ("hand-off" if redirected else "reconnect", _now_ms())
            if not redirected:
                self.report("connection", 0, Disconnected(ending.reason, ending.detail))
            if (attempt := route.next_attempt(ending.reason, _now_ms())) is None:
                return
            gevent.sleep(attempt.delay_ms / 1000)
            host, port = attempt.host, attempt.port
            self.session.rejoin()

    def _converse(self, host: str, port: int, route: Route) -> messages.Bye:
        try:
            with socket.create_connection((host, port), route.silence_ms_max / 1000) as line:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._socket = line
                return self._run_frames(line, route)
        except ProtocolError as error:
            return messages.Bye(error.reason, error.detail)
        except OSError as error:
            return messages.Bye("closed", str(error))
        finally:
            self._socket = None
            self.session.suspend()

    def _run_frames(self, line: socket.socket, route: Route) -> messages.Bye:
        session, heard_ms = self.session, _now_ms()
        while session.bye is None:
            session.update(_now_ms())
            if output := session.take_output():
                line.settimeout(route.silence_ms_max / 1000)
                line.sendall(output)
            self._stirred.set()
            line.settimeout(FRAME_S)
            try:
                data = line.recv(1 << 16)
            except TimeoutError:
                if _now_ms() - heard_ms > route.silence_ms_max:
                    return messages.Bye("timeout", "the server has stopped answering")
                continue
            if not data:
                return messages.Bye("closed")
            heard_ms = _now_ms()
            self._take_in(session.receive(data, heard_ms))
        return session.bye

    def _take_in(self, events: list[Any]) -> None:
        clock = self.session.clock
        if clock.round_trip_ms is not None:
            self.report("ping", clock.round_trip_ms)
            clock.round_trip_ms = None
        for event in events:
            if isinstance(event, Ready) and self._awaited:
                self.report(self._awaited[0], _now_ms() - self._awaited[1])
                self._awaited = None
            elif isinstance(event, messages.Change) and event.cause == Cause.CORRECTION:
                self.report("correction", 0, RuntimeError(f"refused, for reason {event.reason}"))
            self.on_event(event)
