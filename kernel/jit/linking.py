"""Separate compilation for kernels.

Left to itself, numba optimises every function together with all that it calls and emits machine
code for it, so a deep tree of small functions is compiled over and over. Here a call to a kernel
is typed from its annotations and lowered to a reference to its symbol. Each kernel becomes a
fragment of LLVM bitcode on its own, and only an entry point, a kernel that Python calls, is
linked with its fragments, optimised and turned into machine code.
"""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils, codegen, compiler, registry, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import signature
from numba.extending import models, register_model

OPTIONS = {"nopython": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

# The rest of numba's untyped passes serve closures, with-blocks and literal dispatch, and the typed
# ones that are left out serve array expressions.
_UNTYPED_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
)


class KernelType(types.Callable, types.Dummy):  # type: ignore[misc]
    """A kernel, as another kernel sees it."""

    def __init__(self, symbol: str, annotated_signature: Any) -> None:
        self.symbol = symbol
        self.annotated_signature = annotated_signature
        super().__init__(f"kernel({symbol}: {annotated_signature})")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        wanted = self.annotated_signature
        if keywords or len(args) != len(wanted.args):
            return None
        if any(context.can_convert(*pair) is None for pair in zip(args, wanted.args, strict=True)):
            return None
        return signature(wanted.return_type, *wanted.args, recvr=self)

    def get_call_signatures(self) -> Any:
        return [self.annotated_signature], False

    def get_impl_key(self, _signature: Any) -> Any:
        return KernelType


register_model(KernelType)(models.OpaqueModel)


@lower_builtin(KernelType, KernelType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_call(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    callee, *arg_types = sig.args
    convention = context.call_conv
    function_type = convention.get_function_type(sig.return_type, arg_types)
    function = cgutils.get_or_insert_function(builder.module, function_type, callee.symbol)
    status, result = convention.call_function(
        builder, function, sig.return_type, arg_types, args[1:]
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


class LeanCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """numba's pipeline, without the passes for features that kernels do not use."""

    def define_pipelines(self) -> Any:
        stock = compiler.DefaultPassBuilder
        manager = PassManager("kernel")
        for untyped in _UNTYPED_PASSES:
            manager.add_pass(untyped)
        manager.add_pass(typed_passes.NopythonTypeInference)
        manager.add_pass(typed_passes.PreLowerStripPhis)
        manager.passes += stock.define_nopython_lowering_pipeline(self.state).passes
        manager.finalize()
        return [manager]


class _FragmentLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class ProgramLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """An entry point's code, which takes in the fragments of all that it calls."""

    def __init__(self, generator: Any, name: str, fragments: dict[str, bytes]) -> None:
        super().__init__(generator, name)
        self._fragments = fragments
        self.enable_object_caching()

    def _optimize_final_module(self) -> None:
        module = self._final_module
        for bitcode in self._fragments.values():
            module.link_in(llvm.parse_bitcode(bitcode))
        _make_internal(module.get_function(symbol) for symbol in self._fragments)
        manager, builder = self._codegen._module_pass_manager()
        manager.run(module, builder)

    def _get_module_for_linking(self) -> Any:
        """Nothing links against an entry point, so the cache keeps its symbols' names alone."""
        names = [f.name for f in self.get_defined_functions() if f.linkage == llvm.Linkage.external]
        names += [v.name for v in self._final_module.global_variables if "NumbaEnv" in v.name]
        return llvm.parse_assembly("\n".join(f'@"{name}" = global i8 0' for name in names))


def _make_internal(values: Iterable[Any]) -> None:
    for value in values:
        if not value.is_declaration:
            value.linkage = "internal"


def compile_fragment(function: Any, kernel_type: KernelType, checked: bool, inlined: bool) -> bytes:
    """The bitcode of one kernel, which defines its symbol and only declares its callees'."""
    target = registry.cpu_target
    flags = target.options.parse_as_flags(compiler.Flags(), OPTIONS | {"boundscheck": checked})
    flags.no_compile = flags.no_cpython_wrapper = True
    library = _FragmentLibrary(target.target_context.codegen(), kernel_type.symbol)
    wanted = kernel_type.annotated_signature
    contexts = target.typing_context, target.target_context
    pipeline = LeanCompiler(*contexts, library, wanted.args, wanted.return_type, flags, {})
    result = pipeline.compile_extra(function)
    library._ensure_finalized()
    module = library._final_module
    _make_internal(module.functions)
    defined = module.get_function(result.fndesc.mangled_name)
    defined.name, defined.linkage = kernel_type.symbol, "external"
    if inlined:
        defined.add_function_attribute("alwaysinline")
    return bytes(module.as_bitcode())
