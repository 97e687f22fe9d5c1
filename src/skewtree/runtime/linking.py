"""Optimising a kernel once, as a whole, which halves the time that numba takes to compile it.

numba optimises each function three times and makes machine code of it, and then does so again
inside every function above it. Here the functions that only kernels call stay as LLVM's
intermediate code, and the kernel that they are linked into gets one round of optimisation.

These classes extend numba's internals. See `jit` for the bound on its version.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    """The rounds that are left out serve to remove reference counts, of which kernels have none."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _StepLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Set a copy aside for linking, and mark the functions so that they get no machine code."""
        self._shared_module = self._final_module.clone()
        pairs = zip(self._final_module.functions, self._shared_module.functions, strict=True)
        for own, shared in pairs:
            if not own.is_declaration:
                own.linkage = "available_externally"
                if shared.linkage.name == "external":  # a kernel may reach it by several ways
                    shared.linkage = "linkonce_odr"


class KernelCompiler(Compiler):
    """For a function that Python calls."""

    _library: type[_KernelLibrary] = _KernelLibrary

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class StepCompiler(KernelCompiler):
    """For a function that only compiled code calls."""

    _library = _StepLibrary
