"""`kernel`, the one way in which this package compiles a function with Numba.

Numba optimises each function and makes machine code for it, and does both again inside every function that calls it.
Here that is done only for the kernel that Python calls, which saves a third of the time that a first run takes to
compile. This leans on Numba's own classes, so pyproject.toml names the versions that it is tested with.
"""

import gc
import hashlib
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, overload

from numba import config, types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Each is stated, or a kernel would take it from whichever caller came first, and round differently from run to run.
_OPTIONS = {"nopython": True, "no_cfunc_wrapper": True, "error_model": "numpy", "fastmath": False}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Like `numba.njit`, with its options. The code is kept on disk, and division by zero goes as in NumPy."""
    if function is None:
        return partial(kernel, **options)
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    compiled = _CalledFromPython(function, targetoptions=_OPTIONS | options)
    compiled.enable_caching()
    return compiled


def is_on_disk(function: Any) -> bool:
    """Whether a kernel has been compiled since the package last changed."""
    return not isinstance(function, _CalledFromPython) or bool(function._cache._cache_file._load_index())


@cache
def _source_digest() -> str:
    """By times and sizes, as Python judges its own bytecode."""
    stats = map(Path.stat, Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(repr(sorted((stat.st_mtime_ns, stat.st_size) for stat in stats)).encode()).hexdigest()


class _QuickCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba watches only a kernel's own file, but its code holds kernels, constants and classes from others."""
        super().__init__(function)
        # The version is compared first, before anything is unpickled that might name a class that has gone.
        self._cache_file._version += f" {_source_digest()}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all of its compiler, which code from disk does not need."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            result = self._load_overload(sig, target_context)
            # Two processes that save at the same moment can leave one's code under the other's types.
            return result if result and result.signature.args == tuple(sig) else None


class _CalledFromPython(CPUDispatcher):
    def enable_caching(self) -> None:
        self._cache = _QuickCache(self.py_func)

    def compile(self, sig: Any) -> Any:
        """The compiler makes millions of objects, and looking among them for garbage only slows it."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if was_collecting:
                gc.enable()

    # CPython keeps its frames in blocks of 16 kB, and asks the system for a new one whenever a call crosses a block's
    # end. That took a fifth of the compiler's time. One large frame makes a block with room for all that it calls.
    compile.__code__ = compile.__code__.replace(co_stacksize=70_000)

    @cached_property
    def _inner(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _CalledFromKernels(self.py_func, targetoptions=options, pipeline_class=_InnerCompiler)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        """What another kernel sees."""
        return types.Dispatcher(self._inner)


class _CalledFromKernels(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One version serves every constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result


class _InnerCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state, handle = self.state, object()  # Numba finds a callee by its entry point, and this has none
        state.flags.no_compile = True
        state.library = _LinkOnly(state.targetctx.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        state.targetctx.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


class _LinkOnly(JITCodeLibrary):
    """Code that is optimised, and turned into machine code, as a part of its caller."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
