"""How numba types and receives a struct, and reads and writes its members."""

import typing
from typing import Any

import xxhash
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from ..columns import COLUMN_DTYPES
from .columns import ColumnType, make_column

_WORD = ir.IntType(64)


class StructType(types.Type):  # type: ignore[misc]
    """The compiled type of a struct. Its name covers the layout, so caches cannot mix two."""

    def __init__(self, name: str, members: dict[str, tuple[int, Any]]) -> None:
        self.members = {key: (word, compiled_type(kind)) for key, (word, kind) in members.items()}
        super().__init__(f"{name}_{xxhash.xxh32_hexdigest(repr(self.members).encode())}")


def compiled_type(annotation: Any) -> Any:
    """The numba type for an annotation of a kernel's argument or result, or a struct's member."""
    scalars = {int: types.int64, bool: types.boolean, float: types.float64, type(None): types.none}
    if annotation in scalars:
        return scalars[annotation]
    if annotation in COLUMN_DTYPES:
        return ColumnType(COLUMN_DTYPES[annotation])
    if typing.get_origin(annotation) is tuple:
        return types.Tuple([compiled_type(part) for part in typing.get_args(annotation)])
    if isinstance(struct := getattr(annotation, "_numba_type_", None), StructType):
        return struct
    raise TypeError(f"kernels cannot take {annotation!r}")


@register_model(StructType)
class _StructModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@unbox(StructType)  # type: ignore[untyped-decorator]
def _unbox_struct(_struct: StructType, obj: Any, c: Any) -> Any:
    boxed = c.pyapi.object_getattr_string(obj, "_address")
    address = c.pyapi.long_as_longlong(boxed)
    c.pyapi.decref(boxed)
    failed = cgutils.is_not_null(c.builder, c.pyapi.err_occurred())
    return NativeValue(c.builder.inttoptr(address, _WORD.as_pointer()), is_error=failed)


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.members[name][1] if name in struct.members else None


def _load_constant_word(builder: Any, table: Any, word: int) -> Any:
    """Load a word that no kernel writes, so that the optimiser may hoist it out of loops."""
    value = builder.load(builder.gep(table, [_WORD(word)]))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _lower_read(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    word, member = struct.members[name]
    if member == types.int64:
        return builder.load(builder.gep(table, [_WORD(word)]))
    address = _load_constant_word(builder, table, word)
    if isinstance(member, StructType):
        return builder.inttoptr(address, _WORD.as_pointer())
    size = _load_constant_word(builder, table, word + 1)
    return make_column(context, builder, member, address, size)


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _lower_write(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    word, member = sig.args[0].members[name]
    if member != types.int64:
        raise TypeError(f"a kernel cannot replace the member {name}")
    value = context.cast(builder, args[1], sig.args[1], types.int64)
    builder.store(value, builder.gep(args[0], [_WORD(word)]))
