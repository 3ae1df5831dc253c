"""What a kernel's compiled form depends on: its code, its types and the constants that it names."""

import enum
import functools
import inspect
import platform
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash


@functools.cache
def _toolchain_digest() -> bytes:
    digest = xxhash.xxh3_128(
        f"{numba.__version__} {sys.version_info[:2]} {sys.platform} {platform.machine()}".encode()
    )
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def named_globals(function: Any) -> Iterator[tuple[str, Any]]:
    """The globals that a function names, and the attributes of modules that it may name."""
    names = function.__code__.co_names
    for name in names:
        if name in function.__globals__:
            value = function.__globals__[name]
            yield name, value
            if isinstance(value, types.ModuleType):
                yield from ((part, vars(value)[part]) for part in names if part in vars(value))


def _describe(value: Any) -> str:
    """A text that differs whenever compiled code that uses the value could differ."""
    if hasattr(value, "symbol"):  # another kernel: only its name and types are compiled in
        return f"{value.symbol} {value.annotated_signature}"
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {xxhash.xxh3_128_hexdigest(value.tobytes())}"
    if isinstance(value, enum.EnumType):
        return repr(list(value.__members__.items()))
    if isinstance(value, types.ModuleType | types.BuiltinFunctionType | type | np.ufunc):
        return value.__name__
    if callable(value):  # an intrinsic
        return inspect.getsource(getattr(value, "_defn", value))
    if isinstance(value, int | float | str | bytes | tuple | np.generic | None):
        return repr(value)
    raise TypeError(f"a kernel cannot use the global {value!r}")


def function_digest(function: Any, signature: Any, *options: bool) -> str:
    """A digest of one kernel, leaving out the bodies of those that it calls."""
    code = function.__code__
    constants = [value for value in code.co_consts if value != function.__doc__]
    parts = [code.co_code, constants, code.co_names, signature, options]
    parts += [(name, _describe(value)) for name, value in named_globals(function)]
    return xxhash.xxh3_128_hexdigest(_toolchain_digest() + repr(parts).encode())
