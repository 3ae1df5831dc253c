"""What a proxy says of its client's address: the PROXY protocol, and X-Forwarded-For.

The PROXY header is taken off the socket and not a byte more, so whatever follows (TLS, or the
compiled fast path) reads the socket as if there had been no proxy.
"""

import asyncio
import contextlib
import ipaddress
import re
import socket
import struct
from collections.abc import Iterable
from typing import NamedTuple

from .limits import Networks, parse_address

FORWARDED_FOR = "X-Forwarded-For"
HOPS_MAX = 16
"""Of trusted proxies in a row. The last one looked at is then taken for the client."""
TEXT_HEADER_BYTES_MAX = 107
BINARY_HEADER_BYTES_MAX = 4_096
"""Of its addresses and extensions. A longer header closes the socket, on its length alone."""

_TEXT_START = b"PROXY"
_TEXT_HEADER = re.compile(rb"PROXY (?:UNKNOWN.*|TCP[46] (\S+) (\S+) \d{1,5} \d{1,5})\r\n")
_BINARY_START = b"\r\n\r\n\0\r\nQUIT\n"
_BINARY_HEAD = struct.Struct("!12sBBH")
_LOCAL, _PROXY = 0x20, 0x21
"""Version 2's commands: the proxy's own connection, and one on behalf of a client."""
_ADDRESS_BYTES = {0x11: 4, 0x21: 16}
"""By family: TCP over IPv4 and over IPv6. Others carry no address that is of use here."""
_PORTS_BYTES = 4
_HOP_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


class ProxyHeaderError(Exception):
    """A listed proxy sent no PROXY header, or a bad one."""


class Route(NamedTuple):
    source: str
    destination: str


def forwarded_client(address: str, headers: Iterable[str], proxies: Networks) -> str:
    """The rightmost hop that is not a trusted proxy. All to its left is the client's own word.

    Where a proxy names no address, as with ``unknown``, that proxy stands for the client.
    """
    for hop in ",".join(headers).split(",")[: -HOPS_MAX - 1 : -1]:
        if address not in proxies:
            break
        with_port = _HOP_WITH_PORT.fullmatch(hop.strip())
        try:
            address = str(parse_address(with_port[1] or with_port[2] if with_port else hop.strip()))
        except ValueError:
            break
    return address


async def read_proxy_header(client: socket.socket, within_s: float) -> Route | None:
    """Read a header of either version. None if it names no client, as in a health check.

    Raises ProxyHeaderError, or OSError if the socket ends first.
    """
    try:
        async with asyncio.timeout(within_s):
            start = await _read(client, len(_TEXT_START))
            if start == _TEXT_START:
                return _parse_text(await _read_line(client, start))
            if _BINARY_START.startswith(start):
                return await _read_binary(client, start)
    except TimeoutError:
        raise ProxyHeaderError(f"no whole PROXY header came within {within_s:g} s") from None
    raise ProxyHeaderError("it sent no PROXY header, which proxy.protocol asks for on this port")


async def _read(client: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := await asyncio.get_running_loop().sock_recv(client, size - len(data))):
            raise ConnectionError("closed before the end of the PROXY header")
        data += more
    return data


async def _read_line(client: socket.socket, line: bytes) -> bytes:
    while not line.endswith(b"\n"):
        if (room := TEXT_HEADER_BYTES_MAX - len(line)) == 0:
            raise ProxyHeaderError(f"the PROXY header is over {TEXT_HEADER_BYTES_MAX} bytes")
        ahead = b""
        with contextlib.suppress(BlockingIOError):
            ahead = client.recv(room, socket.MSG_PEEK)
        line += await _read(client, ahead.find(b"\n") + 1 or len(ahead) or 1)
    return line


def _parse_text(line: bytes) -> Route | None:
    if match := _TEXT_HEADER.fullmatch(line):
        if match[1] is None:
            return None
        with contextlib.suppress(ValueError):
            return Route(*(str(parse_address(each.decode())) for each in match.groups()))
    raise ProxyHeaderError("the PROXY header is malformed")


async def _read_binary(client: socket.socket, start: bytes) -> Route | None:
    head = start + await _read(client, _BINARY_HEAD.size - len(start))
    signature, command, family, size = _BINARY_HEAD.unpack(head)
    if signature != _BINARY_START or command not in (_LOCAL, _PROXY):
        raise ProxyHeaderError("the PROXY header is malformed")
    if size > BINARY_HEADER_BYTES_MAX:
        raise ProxyHeaderError(f"the PROXY header is over {BINARY_HEADER_BYTES_MAX} bytes")
    body = await _read(client, size)
    if command == _LOCAL or (width := _ADDRESS_BYTES.get(family)) is None:
        return None
    if size < 2 * width + _PORTS_BYTES:
        raise ProxyHeaderError("the PROXY header is too short for its addresses")
    addresses = (ipaddress.ip_address(body[at : at + width]) for at in (0, width))
    return Route(*(str(parse_address(str(address))) for address in addresses))
