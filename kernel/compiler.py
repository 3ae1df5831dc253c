"""The ``@kernel`` decorator, which compiles a function or, with the JIT off, interprets it."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from . import pool
from .columns import COLUMN_DTYPES, WideningArray
from .jit import JIT_IS_ON

if JIT_IS_ON:
    from .jit.dispatcher import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])


def _interpreted(function: Function) -> Function:
    """With the JIT off, give a kernel's column arguments the semantics they have when compiled."""
    annotations = [item.annotation for item in inspect.signature(function).parameters.values()]
    dtypes = [COLUMN_DTYPES.get(annotation) for annotation in annotations]
    if not any(dtypes):
        return function

    def widen(value: Any, dtype: str | None) -> Any:
        if dtype is None or isinstance(value, WideningArray):
            return value
        array = np.asarray(memoryview(value))
        if array.dtype != dtype:
            raise TypeError(f"{function.__name__} takes a column of {dtype}, not {array.dtype}")
        return array.view(WideningArray)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return function(*map(widen, args, dtypes))

    return cast(Function, call)


def _declare(
    function: Function, checked: bool, inlined: bool = False, threaded: bool = False
) -> Function:
    if not JIT_IS_ON:
        return _interpreted(function)
    return cast(Function, Kernel(function, checked, inlined, threaded))


def kernel(function: Function) -> Function:
    """Compile a function whose arguments and result are numbers, columns, structs or tuples."""
    return _declare(function, checked=True)


def unchecked_kernel(function: Function) -> Function:
    """A kernel without index checks, for a measured hot loop whose indexes are its own."""
    return _declare(function, checked=False)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is copied into each of its callers, for a measured hot path."""
    return _declare(function, checked=True, inlined=True)


def threaded_kernel(function: Function) -> Function:
    """A kernel that lets go of the GIL while Python calls it. Its columns must stay in place."""
    return _declare(function, checked=True, threaded=True)


_put_off: list[list[Callable[..., Any]]] = []
"""For each open block of ``preparing_together``, the kernels that it has yet to wait for."""


def prepare(*kernels: Callable[..., Any]) -> None:
    """Compile kernels, or load them from the cache, now rather than on their first call."""
    wanted = [each for each in kernels if JIT_IS_ON and isinstance(each, Kernel)]
    wanted = [each for each in wanted if not each.overloads]
    for helpers in pool.in_use:
        for function in wanted:
            helpers.begin(function)
    if _put_off:
        _put_off[-1] += wanted
    else:
        for function in wanted:
            function.compile()


@contextlib.contextmanager
def preparing_together() -> Iterator[None]:
    """Let ``prepare`` return at once, so that the pool has more to share out, and wait at the end.

    A kernel that is called meanwhile waits for its own code.
    """
    _put_off.append([])
    try:
        yield
    finally:
        kernels = _put_off.pop()
    prepare(*kernels)


@contextlib.contextmanager
def compiling_on_all_cores(observer: pool.Observer) -> Iterator[None]:
    """While the block runs, share out what the cache lacks, and report how that goes."""
    outer = pool.in_use[:]
    with contextlib.closing(pool.Pool(observer)) as helpers:
        pool.in_use[:] = [helpers]
        try:
            yield
        finally:
            pool.in_use[:] = outer
