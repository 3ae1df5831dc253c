"""Where a packet's fields lie, in the notation that the built-in packets and the settings share.

    u32 actor, str[25] name, u8[3], u32 _sash

A field with no name, or one that begins with an underscore, is written as zeros and never read.
"""

import re
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from ...errors import InputError

FIELDS_MAX = 256
_CODES = {
    "u8": "B",
    "u16": "H",
    "u32": "I",
    "u64": "Q",
    "i8": "b",
    "i16": "h",
    "i32": "i",
    "i64": "q",
    "f32": "f",
    "f64": "d",
    "str": "s",
    "bytes": "s",
}
_FIELD = re.compile(r"([a-z]+\d{0,2})(?: ?\[ ?([1-9]\d{0,4}) ?\])?(?: (\w+))?", re.ASCII)


class Field(NamedTuple):
    type: str
    count: int  # type: ignore[assignment]
    """0 for a single number."""
    name: str
    """Empty if it is unused."""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _FIELD.fullmatch(text)
        if not found or found[1] not in _CODES:
            raise InputError(
                f"{text[:40]!r} is not a type and a name, such as u32 race or str[25] name;"
                f" the types are {', '.join(_CODES)}"
            )
        name = found[3] or ""
        return cls(found[1], int(found[2] or 0), "" if name.startswith("_") else name)

    def __str__(self) -> str:
        return f"{self.type}{f'[{self.count}]' if self.count else ''} {self.name}".strip()

    @property
    def format(self) -> str:
        return f"{self.count or ''}{_CODES[self.type]}"

    @property
    def size(self) -> int:
        return struct.calcsize(f"<{self.format}")

    @property
    def is_array(self) -> bool:
        return self.count > 0 and _CODES[self.type] != "s"

    def can_stand_for(self, usual: "Field") -> bool:
        """Whether it is the same sort of field, and holds at least as much."""
        sort, usual_sort = self.type.rstrip("0123456789"), usual.type.rstrip("0123456789")
        width, usual_width = (struct.calcsize(_CODES[each.type]) for each in (self, usual))
        same_sort = sort == usual_sort or {sort, usual_sort} == {"u", "i"}
        same_shape = self.count >= usual.count if usual.count else not self.count
        return same_sort and same_shape and width >= usual_width

    def fitted(self, value: Any) -> Any:
        """A number that the field cannot hold is sent as 0."""
        try:
            struct.pack(f"<{self.format}", value)
        except struct.error:
            return 0 if isinstance(value, int) else value
        return value


def parse_fields(text: str) -> tuple[Field, ...]:
    """Fields are parted by commas or lines. Raises InputError."""
    parts = [" ".join(part.lower().split()) for part in re.split(r"[,\n]", text)]
    written = [part for part in parts if part]
    if len(written) > FIELDS_MAX:
        raise InputError(f"there are {len(written)} fields, over the limit of {FIELDS_MAX}")
    return tuple(map(Field.parse, written))


def _slot(field: Field) -> str:
    """An array is packed by itself, so that each named field is one value."""
    if not field.name:
        return f"{field.size}x"
    return f"{field.size}s" if field.is_array else field.format


class Layout:
    """Some fields, and the size of the whole packet that they are part of."""

    def __init__(self, fields: Iterable[Field], packet_bytes: int = 0) -> None:
        self.fields = tuple(fields)
        self.named = {field.name: field for field in self.fields if field.name}
        self._struct = struct.Struct("<" + "".join(map(_slot, self.fields)))
        self.fields_bytes = self._struct.size
        self.packet_bytes = packet_bytes or 1 + self.fields_bytes
        self._arrays = [field for field in self.named.values() if field.is_array]
        self._texts = [field.name for field in self.named.values() if field.type == "str"]

    def pack(self, record: object) -> bytes:
        """The fields' bytes, from the attributes of the same names."""
        values = {name: getattr(record, name) for name in self.named}
        for field in self._arrays:
            padded = (*values[field.name], *[0] * field.count)[: field.count]
            values[field.name] = struct.pack(f"<{field.format}", *padded)
        try:
            return self._struct.pack(*values.values())
        except struct.error:
            return self._struct.pack(*map(Field.fitted, self.named.values(), values.values()))

    def unpack(self, data: bytes, at: int) -> dict[str, Any]:
        data = data.ljust(at + self.fields_bytes, b"\0")  # unused fields at the end may be cut off
        values = dict(zip(self.named, self._struct.unpack_from(data, at), strict=True))
        for name in self._texts:
            values[name] = values[name].partition(b"\0")[0]
        for field in self._arrays:
            values[field.name] = struct.unpack(f"<{field.format}", values[field.name])
        return values

    def offset_after(self, name: str) -> int:
        """From the first field."""
        through = self.fields[: self.fields.index(self.named[name]) + 1]
        return sum(field.size for field in through)

    def offset_of(self, name: str) -> int:
        return self.offset_after(name) - self.named[name].size

    def padded_after(self, name: str, extra_bytes: int) -> "Layout":
        at = self.fields.index(self.named[name]) + 1
        return Layout((*self.fields[:at], Field("u8", extra_bytes, ""), *self.fields[at:]))
