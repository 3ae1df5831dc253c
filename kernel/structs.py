"""Structs: named integers, columns and other structs, passed to a kernel as one pointer.

numba's own containers do not fit: a tuple of arrays is copied word by word on every call, a
jitclass cannot be cached, and a structref counts references on every access and does not run
with the JIT off.
"""

import array
import ctypes
import functools
import operator
import typing
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from .columns import COLUMN_DTYPES, WideningArray
from .jit import JIT_IS_ON

if JIT_IS_ON:
    from .jit.structs import StructType

_DTYPES = {name: np.dtype(name) for name in COLUMN_DTYPES.values()}


def _address_of(column: Any) -> int:
    """A world has some 500 columns, and ``ndarray.ctypes`` is several times slower than this."""
    if len(column) and column.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(column))
    return int(column.ctypes.data)


def _integer_member(word: int) -> property:
    def read(struct: "Struct") -> int:
        return struct._words[word]

    def write(struct: "Struct", value: int) -> None:
        struct._words[word] = int(value)

    return property(read, write)


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Subclass with members annotated as ``int``, a column type or another struct.

    Kernels may assign integer members and column elements. Only Python code may replace a column
    or a nested struct. An integer member may have a default.
    """

    _members: ClassVar[dict[str, tuple[int, Any]]] = {}
    """Each member's first word in the struct's table, and its annotation."""
    _defaults: ClassVar[dict[str, int]] = {}
    _columns: ClassVar[dict[str, str]] = {}
    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        cls._members, cls._defaults = {}, dict(cls._defaults)
        for name, kind in typing.get_type_hints(cls).items():
            if name.startswith("_") or typing.get_origin(kind) is ClassVar:
                continue
            word = 2 * len(cls._members)  # a column needs two words: address and length
            cls._members[name] = word, kind
            if kind is int:
                if name in vars(cls):
                    cls._defaults[name] = vars(cls)[name]
                setattr(cls, name, _integer_member(word))
            elif kind not in COLUMN_DTYPES and not hasattr(kind, "_members"):
                raise TypeError(f"{cls.__name__}.{name} must be an int, a column or a struct")
        kinds = ((name, kind) for name, (_, kind) in cls._members.items())
        cls._columns = {name: COLUMN_DTYPES[kind] for name, kind in kinds if kind in COLUMN_DTYPES}
        if JIT_IS_ON:
            cls._numba_type_ = StructType(cls.__name__, cls._members)

    def __init__(self, **values: Any) -> None:
        values = self._defaults | values
        if wrong := values.keys() ^ self._members.keys():
            raise TypeError(f"{type(self).__name__}: check {sorted(wrong)}")
        table = array.array("q", bytes(16 * len(self._members) or 8))
        self._words, self._address = memoryview(table), table.buffer_info()[0]
        words, attributes = self._words, vars(self)
        for name, value in values.items():
            word, kind = self._members[name]
            if kind is int:
                words[word] = int(value)
            elif name in self._columns:
                attributes[name] = self._point_at_column(name, value)
            else:
                setattr(self, name, value)

    if not typing.TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            word, kind = self._members.get(name, (0, int))
            if kind is int:
                pass
            elif name in self._columns:
                value = self._point_at_column(name, value)
            elif type(value) is kind:
                self._words[word] = value._address
            else:
                raise TypeError(f"{type(self).__name__}.{name} must be a {kind.__name__}")
            object.__setattr__(self, name, value)

    def _point_at_column(self, name: str, column: Any) -> Any:
        word, dtype = self._members[name][0], self._columns[name]
        if column.dtype != _DTYPES[dtype] or column.ndim != 1 or not column.flags.c_contiguous:
            raise TypeError(f"{type(self).__name__}.{name} must be a flat {dtype} array")
        self._words[word] = _address_of(column)
        self._words[word + 1] = len(column)
        return column if JIT_IS_ON else column.view(WideningArray)

    @classmethod
    def column_dtypes(cls) -> dict[str, str]:
        """The struct's columns and their storage types, in the order of declaration."""
        return dict(cls._columns)

    def integers(self) -> dict[str, int]:
        """The values of the integer members, in the order of declaration."""
        members = self._members.items()
        return {name: self._words[word] for name, (word, kind) in members if kind is int}

    def view_of(self, name: str) -> memoryview:
        """An integer member as a view of one element, which is quicker to write than the member."""
        word, _ = self._members[name]
        return self._words[word : word + 1]

    def reader_of(self, names: Sequence[str]) -> Callable[[], tuple[int, ...]]:
        """A function that reads two or more integer members, far quicker than one by one."""
        words = [self._members[name][0] for name in names]
        return functools.partial(operator.itemgetter(*words), self._words)

    def __reduce__(self) -> Any:
        raise TypeError("a struct holds addresses, so it cannot be copied or pickled")
