"""What compiled code knows of each socket."""

from typing import Self

import numpy as np

from ....kernel import I32, I64, U8, Struct

_FIRST_DESCRIPTORS = 1_024


class Sockets(Struct):
    """By file descriptor. A closed socket's row is all zeros."""

    outlet: I64
    """Its descriptor, under a serial number that no other socket has had. 0 once it is closing."""
    tls: I64
    """The address of its session in OpenSSL, or 0."""
    is_websocket: U8
    between_messages: U8
    """Whether the next byte that it sends begins a WebSocket message."""
    sink: I64
    """Identifies the sink that its reads are offered to; 0 if there is none."""
    actor: I32
    credit_bytes: I32
    """How much more a sink may take before the connection checks the flood limit."""
    heard_ms: I64
    is_held: U8
    """Whether its last read is still waiting for Python, so that it must not be read again."""
    is_behind: U8
    """Whether it has a backlog. Only a thread that is sending sets this."""

    @classmethod
    def empty(cls) -> Self:
        columns = cls.column_dtypes().items()
        return cls(**{name: np.zeros(_FIRST_DESCRIPTORS, dtype) for name, dtype in columns})

    def grow(self, fd: int) -> None:
        """No thread may be using the table."""
        for name in self.column_dtypes():
            setattr(self, name, np.pad(getattr(self, name), (0, fd + 1)))

    def clear(self, fd: int) -> None:
        for name in self._columns:
            getattr(self, name)[fd] = 0
