"""A dialect: what both ends of a classic connection must agree on beforehand."""

import functools
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ...errors import InputError
from . import packets
from .layouts import Field, Layout, parse_fields
from .sizes import CLIENT_SIZES, PACKET_BYTES_MAX, SERVER_SIZES, Sizes, stated
from .xtea import LOCALE_KEYS, Cipher

Size = int | Literal["stated"]


class Dialect(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Validated once, at construction. The defaults are the plain dialect."""

    sequence: bool | None = None
    """Whether most of the client's packets end in a sequence byte. None goes by each login."""
    pong_sequence: bool = False
    """Whether such a client adds one to its pong even without a cipher."""
    cipher: Literal["plain", "xtea"] = "plain"
    locale: Literal["europe", "world", "korea"] = "europe"
    """Chooses XTEA's keys."""
    encoding: str = "cp1252"
    """The client's code page, for names and chat."""
    client_sizes: dict[str, Any] = {}
    """By header, such as ``13`` or ``0x0d``: a size in bytes, or ``stated`` in a 16-bit field."""
    server_sizes: dict[str, Any] = {}
    client_fields: dict[str, Any] = {}
    """By header: all that follows it, such as ``u32 actor, u8[2], str[25] name``."""
    server_fields: dict[str, Any] = {}

    def __post_init__(self) -> None:
        try:
            is_narrow = "a ?".encode(self.encoding) == b"a ?"
            b"\xff".decode(self.encoding, "replace")
        except (LookupError, ValueError):
            is_narrow = False
        if not is_narrow:
            raise InputError(f"encoding is {self.encoding!r}, but must be a code page like cp1252")
        self.layouts(True)
        self.layouts(False)

    def overrides(self, from_client: bool) -> dict[int, Size]:
        """One direction's size overrides, by header."""
        name = "client_sizes" if from_client else "server_sizes"
        return {
            h: _size(name, h, size) for h, size in _by_header(name, getattr(self, name)).items()
        }

    def layouts(self, from_client: bool) -> dict[int, Layout]:
        """By header: those of one direction's known packets that are not the stock client's."""
        side = "client" if from_client else "server"
        sizes, layouts = self.overrides(from_client), {}
        fields = _by_header(f"{side}_fields", getattr(self, f"{side}_fields"))
        for header in sorted({*sizes, *fields}):
            written = fields.get(header)
            text = ",".join(map(str, written)) if isinstance(written, list | tuple) else written
            text = None if text is None else str(text)
            if layout := _layout(side, header, text, sizes.get(header)):
                layouts[header] = layout
        return layouts

    def sizes(self, from_client: bool) -> Sizes:
        """One direction's table, with the overrides."""
        usual = CLIENT_SIZES if from_client else SERVER_SIZES
        overrides = {h: layout.packet_bytes for h, layout in self.layouts(from_client).items()}
        given = {
            h: stated(3) if s == "stated" else s for h, s in self.overrides(from_client).items()
        }
        return {**usual, **overrides, **given} if overrides or given else usual

    def first_key(self) -> bytes | None:
        """What both directions use from the login or auth phase on; None if there is no cipher."""
        return LOCALE_KEYS[self.locale][0] if self.cipher == "xtea" else None

    def server_key(self, client_key: bytes) -> bytes:
        """What the server writes with, once a login has given the key that the client does."""
        return Cipher(LOCALE_KEYS[self.locale][1]).encrypt(client_key)

    def to_text(self, data: bytes) -> str:
        return data.decode(self.encoding, "replace")

    def from_text(self, text: str, bytes_max: int) -> bytes:
        """Text as the client holds it, cut between characters."""
        data = text.encode(self.encoding, "replace")
        if len(data) <= bytes_max:
            return data
        return data[:bytes_max].decode(self.encoding, "ignore").encode(self.encoding)


def _by_header(name: str, table: Mapping[str, object]) -> dict[int, object]:
    values: dict[int, object] = {}
    for written, value in table.items():
        try:
            header = int(written, 16 if "x" in written.lower() else 10)
        except ValueError:
            header = 0
        if not 1 <= header <= 255:
            raise InputError(f"{name} has the key {written[:40]!r}, but headers are from 1 to 255")
        if header in values:
            raise InputError(f"{name} gives packet {header} twice")
        values[header] = value
    return values


def _size(name: str, header: int, written: object) -> Size:
    text = str(written).strip().lower()
    if text != "stated" and not (text.isascii() and text.isdigit() and len(text) < 10):
        raise InputError(f'{name} must give packet {header} a number of bytes, or "stated"')
    return "stated" if text == "stated" else int(text)


@functools.lru_cache(maxsize=1_024)
def _layout(side: str, header: int, text: str | None, size: Size | None) -> Layout | None:
    """Check one packet's overrides. None if it has no fixed fields that Truestep uses."""
    kind = (packets.ALL_FROM_CLIENT if side == "client" else packets.ALL_FROM_SERVER).get(header)
    varies = callable((CLIENT_SIZES if side == "client" else SERVER_SIZES).get(header))
    if kind and size is not None and (size == "stated") != varies:
        raise InputError(f"{side}_sizes cannot change whether packet {header} states its own size")
    if kind is None or varies:
        if text is not None:
            why = "its size varies" if kind else f"Truestep skips it, so use {side}_sizes"
            raise InputError(f"{side}_fields cannot describe packet {header}: {why}")
        _check_size(f"{side}_sizes", header, size, 1)
        return None
    try:
        layout = kind.layout() if text is None else Layout(_checked_fields(kind, text))
    except InputError as error:
        raise InputError(f"{side}_fields, packet {header}: {error}") from None
    own_bytes = kind.size(layout)
    _check_size(f"{side}_fields", header, own_bytes, 1)
    last = layout.fields[-1:] if kind is not packets.CharacterList else ()
    _check_size(f"{side}_sizes", header, size, own_bytes - sum(f.size for f in last if not f.name))
    packet_bytes = size if isinstance(size, int) else own_bytes
    if kind.GROWS_AFTER and text is None and packet_bytes > own_bytes:
        return layout.padded_after(kind.GROWS_AFTER, packet_bytes - own_bytes)
    return Layout(layout.fields, packet_bytes)


def _check_size(name: str, header: int, size: Size | None, least: int) -> None:
    if isinstance(size, int) and not least <= size <= PACKET_BYTES_MAX:
        raise InputError(
            f"{name} gives packet {header} {size} bytes,"
            f" but it must have from {least} to {PACKET_BYTES_MAX}"
        )


def _checked_fields(kind: type[packets.Packet], text: str) -> tuple[Field, ...]:
    """Each of the stock fields must be there once, and none may be narrower."""
    fields, usual = parse_fields(text), kind.layout().named
    names = [field.name for field in fields]
    for field in (field for field in fields if field.name):
        if field.name not in usual:
            raise InputError(
                f"it has no field {field.name[:40]!r}; begin an unused one with an underscore."
                f" The stock fields are {kind.FIELDS}"
            )
        if names.count(field.name) > 1:
            raise InputError(f"{field.name} is given twice")
        if not field.can_stand_for(usual[field.name]):
            raise InputError(f"{field} cannot stand for {usual[field.name]}")
        if field.type == "bytes" and field != usual[field.name]:
            raise InputError(f"{usual[field.name]} cannot be widened")
    if missing := [name for name in usual if name not in names]:
        raise InputError(f"it lacks {', '.join(missing)}. The stock fields are {kind.FIELDS}")
    return fields
