"""Reporting checksums of the predicted state, and the state itself when the server asks."""

import collections
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ..errors import InputError
from ..protocol import messages
from ..protocol.native.checksums import checksum
from ..sim import Cause
from .predictor import Predictor

CHECKSUM_MS = 2_000
"""A checksum goes out on the first frame that allows one after this long."""
STATES_KEPT = 16
"""The server can ask for the state behind this many of the latest checksums."""


@runtime_checkable
class Checked(Protocol):
    """A predictor whose state the server can check."""

    def checked_state(self, sent: Sequence[messages.Message], /) -> Sequence[int] | None:
        """The fields in ``protocol.checksums``, after a frame that sent these messages.

        None if the player has moved on since the server was last told of it.
        """


class Reporter:
    """Follows what a session sends and hears, to tie each checksum to a packet or a beat."""

    def __init__(self, player: Checked) -> None:
        self._player = player
        self._states = collections.deque[tuple[int, Sequence[int]]](maxlen=STATES_KEPT)
        self._moment: int | None = None
        self._ack: int | None = None
        self._placed = False
        self._due_ms = 0.0

    def after_frame(
        self, sent: Sequence[messages.Message], now_ms: float
    ) -> messages.Checksum | None:
        """The checksum to send after a frame's messages, if one is due and possible."""
        inputs = [message for message in sent if isinstance(message, messages.Input)]
        for message in sent:
            if isinstance(message, messages.Move):
                self._moment, self._placed = message.time_ms, False
        if now_ms < self._due_ms or self._ack is None:
            return None
        if (words := self._player.checked_state(sent)) is None:
            return None
        self._due_ms, value = now_ms + CHECKSUM_MS, checksum(words)
        self._states.append((value, words))
        moment = inputs[-1].beat if inputs else self._moment
        return messages.Checksum(value, self._ack, moment, self._placed)

    def hear(self, message: messages.ServerMessage) -> messages.PredictedState | None:
        """Take in a message from the server. Returns the answer to it, if it needs one."""
        if isinstance(message, messages.Joined):
            self._moment = self._ack = None
        elif isinstance(message, messages.Change):
            self._ack = message.number
            self._placed |= message.cause >= Cause.JOIN
        elif isinstance(message, messages.Desync):
            words = dict(self._states).get(message.checksum)
            return None if words is None else messages.PredictedState(list(words))
        return None


def reporter_for(player: Predictor, acks: bool) -> Reporter:
    """Raises InputError for a client whose state the server cannot know."""
    if not (acks and messages.OFFER_EXACT in player.offers and isinstance(player, Checked)):
        raise InputError("checksums need acknowledgements and a player that predicts exactly")
    return Reporter(player)
