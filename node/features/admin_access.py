"""The file in a data folder that tells ``truestep admin`` where the server is, and its token."""

import os
from pathlib import Path

import msgspec

from ...errors import InputError
from ...maps.formats.text import read_bytes

FILE_NAME = "admin.json"
_FILE_BYTES_MAX = 1 << 16


class Access(msgspec.Struct, frozen=True):
    url: str
    token: str
    certificate: str | None = None
    """The file that a listener with TLS serves, which names the public host and not ``url``'s."""


def url_of(host: str, port: int, tls: bool) -> str:
    """How a listener is reached from its own machine."""
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def write_access(folder: Path, access: Access) -> Path:
    path = folder / FILE_NAME
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(access))
    return path


def read_access(folder: Path) -> Access:
    path = folder / FILE_NAME
    if not path.exists():
        raise InputError(f"{folder}: no server with an HTTP port (--http-port) is running there")
    try:
        return msgspec.json.decode(read_bytes(path, _FILE_BYTES_MAX), type=Access)
    except msgspec.DecodeError:
        raise InputError(f"{path}: damaged; the server writes it again when it starts") from None
