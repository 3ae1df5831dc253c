"""The ``@kernel`` decorator, which compiles a function or, with the JIT off, interprets it."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from .cache import miss_observers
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


def prepare(*kernels: Callable[..., Any]) -> None:
    """Compile kernels, or load them from the cache, now rather than on their first call."""
    for function in kernels:
        if JIT_IS_ON and isinstance(function, Kernel) and not function.overloads:
            function.compile()


@contextlib.contextmanager
def observe_compilation(observer: Callable[[int, int], None]) -> Iterator[None]:
    """While an entry point is compiled afresh, report how many of its parts are done, of all."""
    miss_observers.append(observer)
    try:
        yield
    finally:
        miss_observers.remove(observer)
