"""The machine code behind ``kernel.intrinsics``."""

import socket
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_INT, _WORD, _POINTER = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()
_PREFETCH = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
_TO_READ, _KEEP_NEAR, _DATA = _INT(0), _INT(3), _INT(1)
_TRANSFER = ir.FunctionType(_WORD, [_INT, _POINTER, _WORD, _INT])
_ERRNO = ir.FunctionType(_INT.as_pointer(), [])
_C_FUNCTION = ir.FunctionType(_INT, [_WORD, _WORD, _WORD])
_FLAGS = getattr(socket, "MSG_DONTWAIT", 0) | getattr(socket, "MSG_NOSIGNAL", 0)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, column: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        element = builder.gep(builder.extract_value(arguments[0], 0), [arguments[1]])
        function = cgutils.get_or_insert_function(builder.module, _PREFETCH, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(element, _POINTER), _TO_READ, _KEEP_NEAR, _DATA])
        return context.get_dummy_value()

    return types.none(column, types.int64), emit


def _transfer(symbol: str) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        descriptor, column, start, size = arguments
        function = cgutils.get_or_insert_function(builder.module, _TRANSFER, symbol)
        data = builder.gep(builder.extract_value(column, 0), [start])
        moved = builder.call(function, [builder.trunc(descriptor, _INT), data, size, _INT(_FLAGS)])
        find_errno = cgutils.get_or_insert_function(builder.module, _ERRNO, "__errno_location")
        errno = builder.sext(builder.load(builder.call(find_errno, [])), _WORD)
        return builder.select(builder.icmp_signed("<", moved, _WORD(0)), builder.neg(errno), moved)

    def declare(_context: Any, descriptor: Any, column: Any, start: Any, size: Any) -> Any:
        return types.int64(types.int64, column, types.int64, types.int64), emit

    return intrinsic(declare)


send = _transfer("send")
receive = _transfer("recv")


@intrinsic  # type: ignore[untyped-decorator]
def address_of(_context: Any, column: Any, index: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        element = builder.gep(builder.extract_value(arguments[0], 0), [arguments[1]])
        return builder.ptrtoint(element, _WORD)

    return types.int64(column, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_memory(_context: Any, target: Any, source: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointers = (builder.inttoptr(address, _POINTER) for address in arguments[:2])
        cgutils.raw_memmove(builder, *pointers, arguments[2], 1)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def call(_context: Any, function: Any, first: Any, second: Any, third: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], _C_FUNCTION.as_pointer())
        return builder.sext(builder.call(pointer, arguments[1:]), _WORD)

    return types.int64(types.int64, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def take_number(_context: Any, counter: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.extract_value(arguments[0], 0)
        return builder.atomic_rmw("add", pointer, _WORD(1), "seq_cst")

    return types.int64(counter), emit
