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

from .. import cache, pool
from .digests import function_digest, named_globals
from .linking import OPTIONS, KernelType, LeanCompiler, ProgramLibrary, compile_fragment
from .structs import compiled_type


class _MachineCodeCache(caching.NullCache):  # type: ignore[misc]
    """What numba's dispatcher asks for a compiled entry point, and gives a new one to."""

    def __init__(self, name: str, context: Any) -> None:
        processor = xxhash.xxh3_64_hexdigest(repr(context.codegen().magic_tuple()).encode())
        self.file_name = f"{name}-{processor}.code"

    def load_overload(self, _signature: Any, context: Any) -> Any:
        stored = cache.load(self.file_name)
        if stored is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, _signature: Any, result: Any) -> None:
        cache.store(self.file_name, serialize.dumps(result._reduce()))


def _count(done_parts: int = 0, new_parts: int = 0) -> None:
    for helpers in pool.in_use:
        helpers.count(done_parts, new_parts)


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function with one signature, callable from Python and from other kernels."""

    def __init__(
        self, function: Callable[..., Any], checked: bool, inlined: bool, threaded: bool
    ) -> None:
        options = OPTIONS | {"boundscheck": checked, "nogil": threaded}
        super().__init__(function, targetoptions=options, pipeline_class=self._make_pipeline)
        self.symbol = f"{function.__module__}.{function.__qualname__}"
        self._checked, self._inlined, self._threaded = checked, inlined, threaded
        self.address = f"{function.__module__}:{function.__qualname__}"
        """By which another process finds it."""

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

    @functools.cached_property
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

    @functools.cached_property
    def _machine_code(self) -> _MachineCodeCache:
        digests = "".join(part._digest for part in (self, *self._callees))
        digest = xxhash.xxh3_128_hexdigest(digests.encode())
        return _MachineCodeCache(f"{self.symbol}-{digest}", self.targetctx)

    @property
    def _fragment_name(self) -> str:
        return f"{self.symbol}-{self._digest}.bitcode"

    @property
    def linking_parts(self) -> int:
        """About what it costs to make machine code of it, where a fragment costs 1."""
        return 2 + len(self._callees) // 4

    def is_cached(self) -> bool:
        return cache.holds(self._machine_code.file_name)

    def missing_callees(self) -> list["Kernel"]:
        return [callee for callee in self._callees if not cache.holds(callee._fragment_name)]

    def fragment(self) -> bytes:
        bitcode = cache.load(self._fragment_name)
        if bitcode is None:
            with global_compiler_lock:
                bitcode = compile_fragment(
                    self.py_func, self._numba_type_, self._checked, self._inlined
                )
            cache.store(self._fragment_name, bitcode)
        return bitcode

    def _make_pipeline(self, typing_context: Any, context: Any, _library: Any, *rest: Any) -> Any:
        """Called by numba when the entry point is not in the cache."""
        missing = self.missing_callees()
        _count(new_parts=len(missing) + self.linking_parts)
        fragments = {}
        for callee in self._callees:
            fragments[callee.symbol] = callee.fragment()
            _count(done_parts=callee in missing)
        library = ProgramLibrary(context.codegen(), self.symbol, fragments)
        return LeanCompiler(typing_context, context, library, *rest)

    def compile(self, _requested: Any = None) -> Any:
        with global_compiler_lock:
            if not self.overloads:
                for helpers in pool.in_use:
                    helpers.finish(self)
                self._cache = self._machine_code
                super().compile(self.annotated_signature)
                self.disable_compile()
                if self.stats.cache_misses:
                    _count(done_parts=self.linking_parts)
            return next(iter(self.overloads.values())).entry_point

    def _compile_for_args(self, *_args: Any) -> Any:
        self.compile()
        return self  # dispatch again, so that the first call's arguments are checked too
