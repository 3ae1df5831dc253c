"""How numba types, receives and indexes a column."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import NativeValue, models, register_model, unbox


class ColumnType(types.Type):  # type: ignore[misc]
    """The compiled type of a column: a pointer and a length, with no reference count."""

    def __init__(self, dtype_name: str) -> None:
        self.stored = getattr(types, dtype_name)
        self.widened = types.float64 if dtype_name == "float64" else types.int64
        super().__init__(f"column({dtype_name})")

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        flat = isinstance(other, types.Buffer) and other.ndim == 1 and other.layout == "C"
        return Conversion.safe if flat and other.dtype == self.stored else None


@register_model(ColumnType)
class _ColumnModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, column: ColumnType) -> None:
        members = [("data", types.CPointer(column.stored)), ("size", types.int64)]
        super().__init__(manager, column, members)


def make_column(context: Any, builder: Any, column: ColumnType, address: Any, size: Any) -> Any:
    """Emit a column value from an integer address and an element count."""
    value = cgutils.create_struct_proxy(column)(context, builder)
    value.data = builder.inttoptr(address, value.data.type)
    value.size = size
    return value._getvalue()


@unbox(ColumnType)  # type: ignore[untyped-decorator]
def _unbox_column(column: ColumnType, obj: Any, c: Any) -> Any:
    # The caller holds the array for the length of the call, so the buffer is released at once.
    buffer = c.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(c.builder, c.pyapi.get_buffer(obj, buffer))
    word = ir.IntType(64)
    words = c.builder.bitcast(buffer, word.as_pointer())
    address, size_bytes = (c.builder.load(c.builder.gep(words, [word(at)])) for at in (0, 2))
    with c.builder.if_then(c.builder.not_(failed)):
        c.pyapi.release_buffer(buffer)
    size = c.builder.udiv(size_bytes, word(column.stored.bitwidth // 8))
    return NativeValue(make_column(c.context, c.builder, column, address, size), is_error=failed)


def _is_indexed_column(args: Any) -> bool:
    return isinstance(args[0], ColumnType) and isinstance(
        args[1], types.Integer | types.IntEnumMember
    )


@infer_global(operator.getitem)
class _Read(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _keywords: Any) -> Any:
        if not _is_indexed_column(args):
            return None
        return signature(args[0].widened, args[0], types.int64)


@infer_global(operator.setitem)
class _Write(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _keywords: Any) -> Any:
        if not _is_indexed_column(args):
            return None
        return signature(types.none, args[0], types.int64, args[0].widened)


@infer_global(len)
class _Length(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _keywords: Any) -> Any:
        return signature(types.int64, args[0]) if isinstance(args[0], ColumnType) else None


def _element_pointer(context: Any, builder: Any, column: Any, index: Any) -> Any:
    if context.enable_boundscheck:
        outside = builder.icmp_unsigned(">=", index, builder.extract_value(column, 1))
        with builder.if_then(outside, likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("column index out of range",))
    return builder.gep(builder.extract_value(column, 0), [index], inbounds=True)


@lower_builtin(operator.getitem, ColumnType, types.Integer)  # type: ignore[untyped-decorator]
def _lower_read(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    value = builder.load(_element_pointer(context, builder, args[0], args[1]))
    return context.cast(builder, value, sig.args[0].stored, sig.return_type)


@lower_builtin(operator.setitem, ColumnType, types.Integer, types.Any)  # type: ignore[untyped-decorator]
def _lower_write(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    value = context.cast(builder, args[2], sig.args[2], sig.args[0].stored)
    builder.store(value, _element_pointer(context, builder, args[0], args[1]))
    return context.get_dummy_value()


@lower_builtin(len, ColumnType)  # type: ignore[untyped-decorator]
def _lower_length(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)
