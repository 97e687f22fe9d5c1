"""How kernels are compiled and cached, and the raw memory access that they share.

Kernels allocate nothing: their callers pass scratch space. That lets them run without numba's
reference counting, which halves compile time and keeps atomic operations out of inner loops.

`_nrt`, `get_call_template`, the cache's classes, the arrays of intrinsics and all of `linking` are
numba's internals, so pyproject.toml bounds its version. Raise the bound once tests/runtime and
tests/search pass.
"""

import functools
import hashlib
import logging
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache, NullCache
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from skewtree.runtime.linking import KernelCompiler, StepCompiler

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (skewtree\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_FLOATS = types.CPointer(types.float64)
#: A formula takes a pointer to class shares or masses, their number and a pointer to parameters.
FORMULA = types.float64(_FLOATS, types.int64, _FLOATS)
#: Held while numba's cache folder, which belongs to the whole process, is ours.
_FOLDER_LOCK = threading.RLock()


@functools.cache
def _source(module: str) -> bytes:
    """That of one of our modules or packages. It is empty for a name that is neither."""
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _imports(module: str) -> list[str]:
    """Our modules that it imports as it loads. A kernel can use nothing that is imported later."""
    return [
        name
        for package, names in _IMPORT.findall(_source(module).decode())
        for name in (package, *(f"{package}.{each}" for each in re.findall(r"\b[a-z]\w*", names)))
        if name == package or not (_PACKAGE.parent / f"{package.replace('.', '/')}.py").exists()
    ]


@functools.cache
def _cache_folder(module: str) -> str:
    """A folder named after the text of a module and of all that it imports, at any depth.

    numba checks only a kernel's own file, so it would keep a kernel whose callee or constant has
    changed.
    """
    found, waiting = set(), [module, __name__]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    digest = hashlib.sha256(b"checked" if numba.config.BOUNDSCHECK else b"")
    for name in sorted(found):
        digest.update(_source(name))
    base = Path(numba.config.CACHE_DIR or _PACKAGE / "__pycache__")
    return str(base / f"kernels-{digest.hexdigest()[:12]}")


class _Announcer(event.Listener):
    """Says once, at the INFO level, why the first run is slow. A cached kernel raises no event."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].__module__ or ""  # a function from `exec` has none
        if not self.announced and module.startswith("skewtree."):
            self.announced = True
            logging.getLogger("skewtree").info(
                "Compiling for this machine. That takes some seconds, and only happens once."
            )

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first load its compiler and allocator, which takes a sixth of a second."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _cache_for(function: Callable[..., Any]) -> Any:
    with _FOLDER_LOCK:
        folder, usual = _cache_folder(function.__module__ or __name__), numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder
        try:
            return _Cache(function)
        except RuntimeError:  # numba found no folder that it may write to
            return NullCache()
        finally:
            numba.config.CACHE_DIR = usual


_OPTIONS = {"error_model": "numpy", "_nrt": False}
_jit = functools.partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
_jit_kernel = functools.partial(_jit, pipeline_class=KernelCompiler)
_jit_step = functools.partial(_jit, pipeline_class=StepCompiler, no_cpython_wrapper=True)


def _once(dispatcher: Any) -> Any:
    """Stop numba from compiling a function anew for each constant that a kernel passes it."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(
        tuple(map(types.unliteral, args)), kws
    )
    return dispatcher


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    dispatcher = _once(_jit_kernel()(function))
    dispatcher._cache = _cache_for(function)
    return cast(Function, dispatcher)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. Calling it from Python would crash."""
    return cast(Function, _once(_jit_step()(function)))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A `step` that becomes part of its callers: it is small and hot, or has only one."""
    return cast(Function, _once(_jit_step(forceinline=True)(function)))


@functools.cache
def compiled_formula(function: Callable[..., float]) -> Any:
    """A `FORMULA` behind a C pointer, so that the search is compiled once for all criteria."""
    formula: Any = CFunc(function, (FORMULA.args, FORMULA.return_type), {}, dict(_OPTIONS))
    formula._cache = _cache_for(function)
    formula.compile()
    return formula


def _call_formula(_: Any, address: Any, values: Any, count: Any, parameters: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(_FLOATS)
        kind = ir.FunctionType(ir.DoubleType(), [pointer, ir.IntType(64), pointer])
        function = builder.inttoptr(args[0], kind.as_pointer())
        first, second = (builder.inttoptr(args[i], pointer) for i in (1, 3))
        return builder.call(function, [first, args[2], second])

    return types.float64(types.int64, types.int64, types.int64, types.int64), generate


def _float_at(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], context.get_value_type(_FLOATS)))

    return types.float64(types.int64), generate


def _array_at(_: Any, like: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(like)(context, builder, args[0])
        array.data = builder.inttoptr(args[1], array.data.type)
        return array._getvalue()

    return like(like, types.int64), generate


def _count_ones(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), generate


def _prefetcher(writing: bool) -> Any:
    def typed(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer, number = context.get_value_type(types.voidptr), ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
            hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
            builder.call(
                hint, [builder.inttoptr(args[0], pointer), *map(number, (int(writing), 3, 1))]
            )
            return context.get_dummy_value()

        return types.void(types.int64), generate

    return intrinsic(typed)


#: Hints that the memory at an address, which need not be valid, will soon be read or written.
will_read, will_write = _prefetcher(False), _prefetcher(True)
#: `call_formula(formula, values, count, parameters)`, where all but the count are addresses.
call_formula = intrinsic(_call_formula)
float_at = intrinsic(_float_at)
#: The number of bits that are set in a word.
count_ones = intrinsic(_count_ones)
#: `array_at(like, address)` is the array at that address that has the shape and type of `like`.
array_at = intrinsic(_array_at)


@inlined
def cell(locations: Any, column: int, row: int) -> float:
    """One value of a table, read in place through `Table.locations`."""
    return float_at(locations[column, 0] + locations[column, 1] * numba.int64(row))
