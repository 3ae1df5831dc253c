"""A game's message on its way to clients, encoded once however many are sent it."""

import functools

import msgspec

from ..protocol.messages import GameMessage
from ..protocol.native.framing import encode


class Letter:
    """``packed`` is its value as msgpack. ``actor`` is set for that actor's broadcast."""

    def __init__(self, topic: str, packed: bytes, actor: int | None = None) -> None:
        self.topic, self._packed = topic, packed
        self.frame = encode(GameMessage(topic, msgspec.Raw(packed), actor))
        """For the native wire."""

    @functools.cached_property
    def value(self) -> object:
        """For any other."""
        return msgspec.msgpack.decode(self._packed)
