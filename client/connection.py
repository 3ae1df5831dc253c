"""A session on an asyncio TCP connection."""

import asyncio
import collections
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, Generic, TypeVar, cast

from ..kernel.compiler import prepare
from ..protocol import ProtocolError, Seen, messages
from ..sim.platformer.physics import step_body
from .body import in_straight_reach, point_ahead, stride_to
from .keyboard import follow_camera, key_direction
from .platformer import Platformer
from .routing import Route
from .sending import cut_destination, is_deflected, packet_due, rot_of
from .session import Event, Login, Player, Session

FRAME_HZ = 60
EVENTS_KEPT = 4_096
"""Past this many unread events, the oldest are dropped."""
_LEAVE_S = 2
_STALL_MS = 1_000

Wanted = TypeVar("Wanted")


class Disconnected(ConnectionError):
    """The connection has ended. ``reason`` is the server's word for why, or ``closed``."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason
        self.detail = detail


def _now_ms() -> float:
    return time.monotonic() * 1000


class Client(Generic[Player]):
    """Made by ``connect``. It runs the player's frames by itself."""

    def __init__(self, session: Session[Player], route: Route) -> None:
        self.session = session
        self.player = session.player
        self._route = route
        self._writer: asyncio.StreamWriter | None = None
        self._events: collections.deque[Event] = collections.deque(maxlen=EVENTS_KEPT)
        self._stirred = asyncio.Event()
        self._ended: Disconnected | None = None
        self._heard_ms = _now_ms()
        self._silent = self._leaving = False
        self._unreachable: OSError | None = None

    @property
    def others(self) -> dict[int, Seen]:
        """The actors in view, by id."""
        return self.session.others

    @property
    def props(self) -> dict[str, Any]:
        """The player's own properties. Another actor's are in its ``props``."""
        return self.session.props

    @property
    def zone_props(self) -> dict[str, Any]:
        """The properties of the zone that the player is in."""
        return self.session.zone_props

    @property
    def node(self) -> tuple[str, int]:
        """The host and port of the server that it is at, which a redirect changes."""
        return self._route.node

    @property
    def server_ms(self) -> float:
        """The server's clock, as ``Seen.position_at`` takes it."""
        return self.session.clock.now_ms(_now_ms())

    def send(self, name: str, value: Any = None) -> None:
        """Send a game message."""
        self.session.send(messages.GameMessage(name, value))
        self._flush()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, tried after each frame and each read. Raises Disconnected."""
        while not condition():
            if self._ended is not None:
                raise self._ended
            self._stirred.clear()
            await self._stirred.wait()

    async def next_event(self, kind: type[Wanted]) -> Wanted:
        """The next unread event of a kind, skipping others. Raises Disconnected."""
        while True:
            await self.until(lambda: self._events)
            if isinstance(event := self._events.popleft(), kind):
                return event

    async def events(self) -> AsyncIterator[Event]:
        """Each unread event in turn, until the connection ends."""
        with contextlib.suppress(Disconnected):
            while True:
                yield cast(Event, await self.next_event(object))

    def _flush(self) -> None:
        writer = self._writer
        if writer and (data := self.session.take_output()) and not writer.is_closing():
            writer.write(data)
        self._stirred.set()

    def _end(self, reason: str, detail: str = "") -> None:
        self._ended = self._ended or Disconnected(reason, detail)
        if self._writer:
            self._writer.close()
        self._stirred.set()

    async def _run_connections(self, host: str, port: int) -> None:
        """One connection after another, for as long as the route has somewhere to go."""
        ending = messages.Bye("closed")
        try:
            while True:
                ending = await self._converse(host, port)
                attempt = self._route.next_attempt(ending.reason, _now_ms())
                if attempt is None or self._leaving:
                    break
                await asyncio.sleep(attempt.delay_ms / 1000)
                host, port = attempt.host, attempt.port
                self.session.rejoin()
            if self.session.bye is not None:
                self._events.append(self.session.bye)
        finally:
            self._end(ending.reason, ending.detail)

    async def _converse(self, host: str, port: int) -> messages.Bye:
        """Connect, and read until the connection ends. Gives the reason."""
        session, self._silent = self.session, False
        try:
            async with asyncio.timeout(self._route.silence_ms_max / 1000):
                opening = asyncio.open_connection(host, port, ssl=session.login.tls)
                reader, self._writer = await opening
            self._heard_ms, self._unreachable = _now_ms(), None
            self._flush()
            while session.bye is None and (data := await reader.read(1 << 16)):
                self._heard_ms = _now_ms()
                events = session.receive(data, self._heard_ms)
                self._events.extend(e for e in events if not isinstance(e, messages.Bye))
                self._flush()
        except ProtocolError as error:
            return messages.Bye(error.reason, error.detail)
        except OSError as error:
            self._unreachable = error if self._writer is None else None
            return messages.Bye("closed", str(error))
        finally:
            session.suspend()
            if self._writer:
                self._writer.close()
            self._writer = None
        if self._silent:
            return messages.Bye("timeout", "the server has stopped answering")
        return session.bye or messages.Bye("closed")

    async def _run_frames(self) -> None:
        try:
            while self._ended is None:
                self.session.update(began_ms := _now_ms())
                self._flush()
                await asyncio.sleep(1 / FRAME_HZ)
                self._notice_silence(began_ms)
        except Exception as error:
            self._end("failed", repr(error))
            raise

    def _notice_silence(self, frame_began_ms: float) -> None:
        now_ms = _now_ms()
        if now_ms - frame_began_ms > _STALL_MS:  # data from the server may be waiting unread
            self._heard_ms = now_ms
        elif self._writer and now_ms - self._heard_ms >= self._route.silence_ms_max:
            self._silent = True
            self._writer.transport.abort()

    async def _leave(self) -> None:
        self._leaving = True
        self.session.send(messages.Leave())
        self._flush()
        try:
            with contextlib.suppress(Disconnected, TimeoutError):
                async with asyncio.timeout(_LEAVE_S):
                    await self.until(lambda: self._writer is None)
        finally:
            self._end("left")


async def _end_tasks(tasks: list[asyncio.Task[None]]) -> None:
    """Raises what one of them has failed with."""
    for task in tasks:
        task.cancel()
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome


def prepare_client() -> None:
    """Compile a walker's kernels now, and not in the first frame that needs them."""
    prepare(stride_to, point_ahead, in_straight_reach, key_direction, follow_camera)
    prepare(packet_due, cut_destination, is_deflected, rot_of)


@contextlib.asynccontextmanager
async def connect(
    host: str,
    port: int,
    name: str,
    player: Player,
    login: Login | None = None,
    *,
    timeout_s: float = 30,
) -> AsyncIterator[Client[Player]]:
    """Join a server, give the block a client that is ready to move, and then leave.

    Raises OSError if there is no server, Disconnected if it refuses, and TimeoutError.
    """
    prepare_client()
    if isinstance(player, Platformer):
        prepare(step_body)
    session = Session(name, player, login)
    client = Client(session, Route(session, host, port))
    works = client._run_connections(host, port), client._run_frames()
    async with contextlib.AsyncExitStack() as exits:
        exits.push_async_callback(_end_tasks, [asyncio.create_task(work) for work in works])
        exits.push_async_callback(client._leave)
        try:
            async with asyncio.timeout(timeout_s):
                await client.until(lambda: session.ready)
        except Disconnected as refusal:
            raise client._unreachable or refusal from None
        yield client
