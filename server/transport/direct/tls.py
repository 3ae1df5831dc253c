"""TLS for direct sockets. OpenSSL does all of it; compiled code only calls it for each socket.

Python's ``ssl`` makes each session and shakes hands. The session is then pointed at two memory
buffers that all sessions share, and that are empty between any two calls. Only the tick's thread
touches it from then on, so the threads that send need know nothing of TLS.

``ssl`` does not give out a session's address, so it is read from CPython's object, and checked.
Where that fails, or OpenSSL's functions are hidden, the event loop serves TLS clients instead.
"""

import _ssl
import asyncio
import contextlib
import ctypes
import functools
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

from ....kernel import U8, Struct, kernel
from ....kernel.intrinsics import address_of, call
from . import reading, writes
from .reading import Batch
from .table import Sockets
from .writes import Writes

_RECORD_BYTES_MAX = 1 << 14
OPENED_BYTES_MAX = reading.BATCH_BYTES + reading.BATCH_READS * _RECORD_BYTES_MAX
"""Each read of a batch may finish a record that began in an earlier one."""
SEALED_BYTES_MAX = writes.BATCH_BYTES * 5 // 4 + writes.BATCH_WRITES * 256
"""A record adds at most 85 bytes, and a client may ask for records as short as 512."""
_READ_BATCH_BYTES, _WRITE_BATCH_BYTES = reading.BATCH_BYTES, writes.BATCH_BYTES
_WANT_READ = int(ssl.SSL_ERROR_WANT_READ)
_POINTER = ctypes.c_void_p
_SET_UP_WITH = {
    "SSL_get_ex_data": (_POINTER, _POINTER, ctypes.c_int),
    "SSL_get_rbio": (_POINTER, _POINTER),
    "SSL_get_wbio": (_POINTER, _POINTER),
    "SSL_set0_rbio": (None, _POINTER, _POINTER),
    "SSL_set0_wbio": (None, _POINTER, _POINTER),
    "BIO_up_ref": (ctypes.c_int, _POINTER),
}
"""The result and arguments of each function that Python calls."""


class OpenSsl(Struct):
    """The addresses of the two shared buffers, and of the functions of these names."""

    incoming: int
    outgoing: int
    BIO_read: int
    BIO_write: int
    ERR_clear_error: int
    SSL_get_error: int
    SSL_read: int
    SSL_shutdown: int
    SSL_write: int


@kernel
def _empty(openssl: OpenSsl, buffer: int, scratch: U8, at: int) -> bool:
    """Returns whether a shared buffer held anything. It overwrites ``scratch`` from ``at`` on."""
    held = False
    while call(openssl.BIO_read, buffer, address_of(scratch, at), len(scratch) - at) > 0:
        held = True
    return held


@kernel
def _open_read(openssl: OpenSsl, session: int, batch: Batch, read: int, at: int) -> int:
    data, start = batch.data, batch.start[read]
    call(openssl.BIO_write, openssl.incoming, address_of(data, start), batch.end[read] - start)
    batch.start[read], size = at, 1
    while size > 0:
        size = call(openssl.SSL_read, session, address_of(data, at), len(data) - at)
        at += max(size, 0)
    batch.end[read] = at
    # A session that answers by itself is refusing something: a bad record, or a renegotiation.
    has_failed = call(openssl.SSL_get_error, session, size, 0) != _WANT_READ
    if _empty(openssl, openssl.outgoing, data, at) or has_failed:
        _empty(openssl, openssl.incoming, data, at)
        call(openssl.ERR_clear_error, 0, 0, 0)
        batch.has_ended[read] = 1
    return at


@kernel
def open_reads(openssl: OpenSsl, sockets: Sockets, batch: Batch) -> None:
    """Decrypt a batch's reads, into the part of its data that lies beyond them."""
    at = _READ_BATCH_BYTES
    call(openssl.ERR_clear_error, 0, 0, 0)
    for read in range(batch.count):
        session = sockets.tls[batch.descriptor[read]]
        if session and batch.start[read] < batch.end[read]:
            at = _open_read(openssl, session, batch, read, at)


@kernel
def _seal(openssl: OpenSsl, session: int, data: U8, start: int, end: int) -> bool:
    if start == end:
        return call(openssl.SSL_shutdown, session, 0, 0) >= 0
    while start < end:
        size = call(openssl.SSL_write, session, address_of(data, start), end - start)
        if size <= 0:
            return False
        start += size
    return True


@kernel
def seal_writes(openssl: OpenSsl, sockets: Sockets, batch: Writes) -> bool:
    """Encrypt a batch's writes, into the part of its data that lies beyond them.

    An empty write ends its session. Returns whether any failed; those are given an end of -1.
    """
    data, at, any_failed = batch.data, _WRITE_BATCH_BYTES, False
    for index in range(batch.count):
        session = sockets.tls[batch.descriptor[index]]
        if session:
            is_sealed = _seal(openssl, session, data, batch.start[index], batch.end[index])
            size = max(
                0, call(openssl.BIO_read, openssl.outgoing, address_of(data, at), len(data) - at)
            )
            batch.start[index], batch.end[index] = at, at + size if is_sealed else -1
            at += size
            if not is_sealed:
                call(openssl.ERR_clear_error, 0, 0, 0)
                any_failed = True
    return any_failed


class Sessions:
    """Raises OSError or AttributeError where compiled code cannot reach Python's OpenSSL."""

    def __init__(self) -> None:
        self._library = library = ctypes.PyDLL(getattr(_ssl, "__file__", None))
        for name, (result, *arguments) in _SET_UP_WITH.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._buffers_owner = context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)
        owner = self._address_of(self._buffers_owner)
        buffers = {"incoming": library.SSL_get_rbio(owner), "outgoing": library.SSL_get_wbio(owner)}
        functions = {
            name: ctypes.cast(getattr(library, name), _POINTER).value or 0
            for name in OpenSsl.__annotations__.keys() - buffers.keys()
        }
        self.openssl = OpenSsl(**buffers | functions)
        self._thread = ThreadPoolExecutor(1, "truestep-handshakes")

    def _address_of(self, session: ssl.SSLObject) -> int:
        """CPython's object begins with its socket, its session and its context."""
        inner = session._sslobj  # type: ignore[attr-defined]
        _, address, context = (_POINTER * 3).from_address(id(inner) + object.__basicsize__)
        if context != id(session.context) or self._library.SSL_get_ex_data(address, 0) != id(inner):
            raise OSError("this Python keeps its TLS sessions in an unknown way")
        return int(address or 0)

    async def shake_hands(
        self, client: socket.socket, context: ssl.SSLContext
    ) -> tuple[ssl.SSLObject, bytes]:
        """Returns the session, and what the client has said already. Raises OSError.

        A signature takes about a millisecond, so another thread does the work.
        """
        loop, incoming, outgoing = asyncio.get_running_loop(), ssl.MemoryBIO(), ssl.MemoryBIO()
        session = context.wrap_bio(incoming, outgoing, server_side=True)
        while True:
            if not incoming.write(await loop.sock_recv(client, _RECORD_BYTES_MAX)):
                raise ConnectionError("closed before the end of the TLS handshake")
            try:
                said = await loop.run_in_executor(self._thread, _advance, session)
            except ssl.SSLError:
                client.send(outgoing.read())  # the alert
                raise
            if outgoing.pending:
                await loop.sock_sendall(client, outgoing.read())
            if said is not None:
                return session, said

    def take_over(self, session: ssl.SSLObject) -> int:
        """Point a session at the shared buffers, and return its address."""
        library, address = self._library, self._address_of(session)
        library.BIO_up_ref(self.openssl.incoming)
        library.SSL_set0_rbio(address, self.openssl.incoming)
        library.BIO_up_ref(self.openssl.outgoing)
        library.SSL_set0_wbio(address, self.openssl.outgoing)
        return address

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _advance(session: ssl.SSLObject) -> bytes | None:
    """None until the handshake is over, and then the bytes that came with its end."""
    said = None
    with contextlib.suppress(ssl.SSLWantReadError):
        session.do_handshake()
        said = b""
        for record in iter(functools.partial(session.read, _RECORD_BYTES_MAX), b""):
            said += record
    return said
