"""Limits on what a file may decode to, checked before the memory is taken.

Each limit has a ceiling, which admits all that Truestep writes. Under a cap on the process's
address space (``ulimit -v``) it is lower where the cap could not hold the result.
"""

import contextlib
from collections.abc import Iterator, Sized
from typing import NamedTuple

import msgpack

from .errors import InputError


class LimitError(InputError):
    """Input is too large to decode. Unlike damage, it is never passed over."""


def address_space_bytes() -> int | None:
    """The cap on this process's address space, if it has one."""
    try:
        import resource
    except ImportError:  # Windows
        return None
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap == resource.RLIM_INFINITY else cap


class Limit(NamedTuple):
    ceiling: int
    unit: str
    cost_bytes: int
    """The address space allowed for each unit, with its copies and room for the program."""

    @property
    def most(self) -> int:
        cap = address_space_bytes()
        return self.ceiling if cap is None else min(self.ceiling, cap // self.cost_bytes)

    def __str__(self) -> str:
        text = f"the limit of {self.most:,} {self.unit}"
        return text if self.most == self.ceiling else f"{text}, under {_memory_limit()}"

    def check(self, what: str, count: int) -> None:
        if count > self.most:
            raise LimitError(f"{what}: over {self}")


def _memory_limit() -> str:
    cap = address_space_bytes()
    return "this machine's memory limit" if cap is None else f"a memory limit of {cap:,} bytes"


@contextlib.contextmanager
def within_memory(what: object) -> Iterator[None]:
    """Blame ``what`` if memory runs out, as parts that are each within their limit can make it."""
    try:
        yield
    except MemoryError:
        raise LimitError(f"{what}: cannot be read under {_memory_limit()}") from None


VALUES = Limit(42_000_000, "values", 400)
"""In one msgpack document. The ceiling admits a block full of notes, with a value in each byte."""
ITEMS_MAX = 1 << 16
"""In one list or map of such a document."""
_UNCOUNTED_BYTES_MAX = 1 << 20


def check_msgpack(what: str, data: bytes) -> None:
    """Count a document's values without keeping them: one byte can decode to over a hundred."""
    if len(data) <= _UNCOUNTED_BYTES_MAX:
        return
    room = VALUES.most

    def count(items: Sized, values_each: int = 1) -> None:
        nonlocal room
        room -= values_each * len(items)
        if room < 0:
            raise LimitError(f"{what}: over {VALUES}")

    try:
        msgpack.unpackb(
            data,
            raw=True,
            strict_map_key=False,
            list_hook=count,
            object_pairs_hook=lambda pairs: count(list(pairs), 2),
            max_array_len=ITEMS_MAX,
            max_map_len=ITEMS_MAX,
        )
    except LimitError:
        raise
    except ValueError:
        raise LimitError(
            f"{what} of {len(data):,} bytes is not msgpack within the limit of {ITEMS_MAX:,} items"
            " in a list or map"
        ) from None
