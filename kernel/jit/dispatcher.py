"""A kernel as Python calls it: compiled on first use, once, for its annotated signature."""

import functools
import inspect
import pickle
import typing
from collections.abc import Callable
from typing import Any

import xxhash
from numba.core import caching, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock

from .. import cache
from .digests import function_digest, named_globals
from .linking import OPTIONS, KernelType, LeanCompiler, ProgramLibrary, compile_fragment
from .structs import compiled_type


class _MachineCodeCache(caching.NullCache):  # type: ignore[misc]
    """What numba's dispatcher asks for a compiled entry point, and gives a new one to."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _file_name(self, context: Any) -> str:
        processor = xxhash.xxh3_64_hexdigest(repr(context.codegen().magic_tuple()).encode())
        return f"{self._name}-{processor}.code"

    def load_overload(self, _signature: Any, context: Any) -> Any:
        stored = cache.load(self._file_name(context))
        if stored is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, _signature: Any, result: Any) -> None:
        cache.store(self._file_name(result.target_context), serialize.dumps(result._reduce()))


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function with one signature, callable from Python and from other kernels."""

    def __init__(
        self, function: Callable[..., Any], checked: bool, inlined: bool, threaded: bool
    ) -> None:
        options = OPTIONS | {"boundscheck": checked, "nogil": threaded}
        super().__init__(function, targetoptions=options, pipeline_class=self._make_pipeline)
        self.symbol = f"{function.__module__}.{function.__qualname__}"
        self._checked, self._inlined, self._threaded = checked, inlined, threaded

    @functools.cached_property
    def annotated_signature(self) -> Any:
        hints = typing.get_type_hints(self.py_func)
        names = inspect.signature(self.py_func).parameters
        return compiled_type(hints["return"])(*(compiled_type(hints[name]) for name in names))

    @functools.cached_property
    def _numba_type_(self) -> KernelType:
        return KernelType(self.symbol, self.annotated_signature)

    @functools.cached_property
    def _digest(self) -> str:
        options = self._checked, self._inlined, self._threaded
        return function_digest(self.py_func, self.annotated_signature, *options)

    def _callees(self) -> list["Kernel"]:
        """Every kernel that this one can reach."""
        found: dict[str, Kernel] = {}
        waiting = [self]
        while waiting:
            for _, value in named_globals(waiting.pop().py_func):
                if isinstance(value, Kernel) and value.symbol not in found:
                    found[value.symbol] = value
                    waiting.append(value)
        return list(found.values())

    def _fragment(self) -> bytes:
        name = f"{self.symbol}-{self._digest}.bitcode"
        bitcode = cache.load(name)
        if bitcode is None:
            bitcode = compile_fragment(
                self.py_func, self._numba_type_, self._checked, self._inlined
            )
            cache.store(name, bitcode)
        return bitcode

    def _make_pipeline(self, typing_context: Any, context: Any, _library: Any, *rest: Any) -> Any:
        """Called by numba when the entry point is not in the cache."""
        callees = self._callees()
        fragments = {}
        for done, callee in enumerate([*callees, None]):
            for observer in cache.miss_observers:
                observer(done, len(callees) + 1)
            if callee is not None:
                fragments[callee.symbol] = callee._fragment()
        library = ProgramLibrary(context.codegen(), self.symbol, fragments)
        return LeanCompiler(typing_context, context, library, *rest)

    def compile(self, _requested: Any = None) -> Any:
        with global_compiler_lock:
            if not self.overloads:
                digests = "".join(part._digest for part in (self, *self._callees()))
                digest = xxhash.xxh3_128_hexdigest(digests.encode())
                self._cache = _MachineCodeCache(f"{self.symbol}-{digest}")
                super().compile(self.annotated_signature)
                self.disable_compile()
            return next(iter(self.overloads.values())).entry_point

    def _compile_for_args(self, *_args: Any) -> Any:
        self.compile()
        return self  # dispatch again, so that the first call's arguments are checked too
