"""The game's own messages, on their way to and from clients."""

import logging
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from ..errors import InputError
from ..sim import Kind
from .events import ActorEvent, Message
from .scene.actors import Actor

TOPIC_BYTES_MAX = 64
MESSAGE_BYTES_MAX = 65_536
"""The size of a message's data, as msgpack. A larger one raises InputError."""
MESSAGES_MAX = 100_000
"""The most that wait in each direction. Beyond it the oldest is dropped, with a warning."""

_log = logging.getLogger("truestep.game")


class Outgoing(NamedTuple):
    """A message to players. Its data is packed at once, so later changes do not reach it."""

    actors: list[Actor]
    topic: str
    packed: bytes


class Broadcast(NamedTuple):
    """A message to those who see an actor, and to its own client."""

    actor: Actor
    topic: str
    packed: bytes


def pack_message(topic: str, data: Any) -> bytes:
    """Its data as msgpack. Raises InputError if it cannot be sent."""
    if not isinstance(topic, str) or not 0 < len(topic.encode()) <= TOPIC_BYTES_MAX:
        raise InputError(f"a topic is text of 1 to {TOPIC_BYTES_MAX} bytes, not {topic!r}")
    try:
        packed = msgspec.msgpack.encode(data)
        msgspec.msgpack.decode(packed)  # some keys can be written but not read
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the message {topic!r} cannot be sent: {error}") from None
    if len(packed) > MESSAGE_BYTES_MAX:
        raise InputError(
            f"the message {topic!r} has {len(packed)} bytes; the limit is {MESSAGE_BYTES_MAX}"
        )
    return packed


class Mail:
    def __init__(self) -> None:
        self.incoming: deque[ActorEvent] = deque(maxlen=MESSAGES_MAX)
        self.outgoing: deque[Outgoing] = deque(maxlen=MESSAGES_MAX)
        self.broadcasts: deque[Broadcast] = deque(maxlen=MESSAGES_MAX)
        self._warned = False

    def receive(self, message: ActorEvent) -> None:
        self._append(self.incoming, message)

    def take_incoming(self) -> list[ActorEvent]:
        received = list(self.incoming)
        self.incoming.clear()
        return received

    def post(self, actors: Iterable[Actor], topic: str, data: Any) -> None:
        packed = pack_message(topic, data)
        if present := [actor for actor in actors if actor.exists]:
            self._append(self.outgoing, Outgoing(present, topic, packed))

    def post_broadcast(self, actor: Actor, topic: str, data: Any) -> None:
        self._append(self.broadcasts, Broadcast(actor, topic, pack_message(topic, data)))

    def take_broadcasts(self) -> list[Broadcast]:
        """Those of the actors in the world. An actor that has yet to spawn keeps its own."""
        posted = [each for each in self.broadcasts if each.actor.exists]
        self.broadcasts.clear()
        self.broadcasts.extend(each for each in posted if not each.actor._present)
        return [each for each in posted if each.actor._present]

    def address_broadcasts(self) -> None:
        """With no server, each becomes a message to the players who would have heard it."""
        for actor, topic, packed in self.take_broadcasts():
            hearers = [actor] * (actor.kind == Kind.PLAYER) + actor.viewers
            self._append(self.outgoing, Outgoing(hearers, topic, packed))

    def take_messages(self) -> list[Message]:
        """With no server: all that was sent, once for each player that it went to."""
        sent = list(self.outgoing)
        self.outgoing.clear()
        return [
            Message(actor, topic, msgspec.msgpack.decode(packed))
            for actors, topic, packed in sent
            for actor in actors
        ]

    def _append(self, queue: deque[Any], item: object) -> None:
        if len(queue) == MESSAGES_MAX and not self._warned:
            self._warned = True
            _log.warning("over %d game messages are waiting; the oldest are dropped", MESSAGES_MAX)
        queue.append(item)
