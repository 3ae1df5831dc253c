"""All that a connection and its transport know of each other."""

from collections.abc import Callable
from typing import Protocol

from ..intake import Intake
from ..settings import Settings

MESSAGE_COST_BYTES = 96
"""What a message that Python must read counts against the flood limit, besides its size."""
CLOSE_WAIT_S = 2
"""How long a closing socket may take to send its last bytes."""
KERNEL_BUFFER_BYTES = 1 << 17
"""Kept small, so that a slow reader soon meets the server's own limit."""


class Transport(Protocol):
    """A socket, or a simulated one. It drops a slow reader by calling ``Receiver.drop``."""

    def write(self, data: bytes) -> object: ...

    def close(self) -> None:
        """Send what has been written, if that is soon done, and close."""


class FastPath(Protocol):
    """What a transport may offer besides: reads and writes in compiled code, with no Python."""

    def promote(self) -> None:
        """The client has joined, so its socket is read at every poll instead of in its turn."""

    def start_fast_reads(self, intake: Intake, actor: int) -> None:
        """Whole movement frames go straight to an intake, until the next ``Receiver.receive``."""

    def stop_fast_reads(self) -> int:
        """Returns how many bytes were read that way, for the flood limit."""

    @property
    def fast_read_ms(self) -> int:
        """When a frame was last read that way."""

    @property
    def idle_descriptor(self) -> int:
        """The file descriptor if compiled code may write to it now, and otherwise 0."""


class Receiver(Protocol):
    """A connection, as its transport sees it."""

    fast_path: FastPath | None
    """A transport that has one sets this before any bytes arrive."""

    def receive(self, data: bytes) -> None: ...

    def drop(self, reason: str, detail: str = "") -> None: ...


Accept = Callable[[Transport, str], Receiver]
"""Makes the connection for a new transport, given its client's address."""


class Acceptor(Protocol):
    """A server, as a transport sees it."""

    settings: Settings
    clock: Callable[[], int]

    def connect(self, transport: Transport, address: str = "") -> Receiver: ...
