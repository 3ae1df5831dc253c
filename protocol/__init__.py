"""The wire, with no I/O. ``messages`` holds one class for each native message."""

from . import messages
from .messages import PROTOCOL_VERSION
from .native.framing import FrameSplitter, ProtocolError, decode_client, decode_server, encode
from .native.view_records import Record, Seen, apply_records

__all__ = [
    "PROTOCOL_VERSION",
    "FrameSplitter",
    "ProtocolError",
    "Record",
    "Seen",
    "apply_records",
    "decode_client",
    "decode_server",
    "encode",
    "messages",
]
