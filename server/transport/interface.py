"""All that a connection and its transport know of each other."""

from collections.abc import Callable
from typing import Protocol

from ...kernel import I32, I64, U8
from ..intake import Reads as Reads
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


class Sink(Protocol):
    """What reads the bytes of many clients in one call of compiled code."""

    def take_reads(self, reads: Reads) -> None:
        """Take what it can from the front of each read. It must not write, or drop a client.

        What is left goes to ``Receiver.receive``, before any later read of that client.
        """


class FrameWriter(Protocol):
    def write_frames(self, data: U8, ends: I32, outlets: I64) -> None:
        """Write frames that lie end to end, each to its outlet; 0 stands for none."""


class FastPath(Protocol):
    """What a transport may offer besides: reads and writes in compiled code, with no Python."""

    outlet: int
    """Names this socket to ``writer``, and never another one."""

    @property
    def writer(self) -> FrameWriter:
        """All of a server's sockets have the same. It keeps order with ``Transport.write``."""

    def promote(self) -> None:
        """The client has joined, so its socket is read at every poll instead of in its turn."""

    def start_fast_reads(self, sink: Sink, actor: int) -> None:
        """Reads are offered to a sink first. Now and then one is not, for the flood limit."""

    def stop_fast_reads(self) -> int:
        """Returns how many bytes the sink has taken since the start."""

    @property
    def fast_read_ms(self) -> int:
        """When a read was last offered."""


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
