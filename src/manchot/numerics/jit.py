"""Compilation: functions that kernels inline, and kernels, which are cached on disk."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.cpython import hashing  # noqa: F401  (Its import defines symbols that cached code may link to.)
from numba.extending import intrinsic, overload

from manchot.numerics.hashing import digest, hash_package_source
from manchot.numerics.kernel_cache import KernelCache

# No fastmath: equal records must give equal indices, whichever vector lane holds them.
CALLED = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
INLINED = CALLED | {"forceinline": True}
_COMPILABLE: dict[int, Any] = {}


def compile_as(function: Callable[..., Any], body: Callable[..., Any], options: dict[str, Any]) -> None:
    """Have compiled code run `body` wherever it calls `function`."""
    overload(function, jit_options=options, strict=False)(lambda *args, **kwargs: body)
    mark_compilable(function)


def mark_compilable(thing: Any) -> None:
    """Record that compiled code knows this function or class as it is."""
    _COMPILABLE[id(thing)] = thing


def is_compilable(thing: Any) -> bool:
    """Whether this is a function or class of ours that compiled code knows as it is."""
    return id(thing) in _COMPILABLE and thing.__module__.startswith("manchot.")


def inline[F: Callable[..., Any]](function: F) -> F:
    """Plain Python that kernels can also call. It is inlined, so the loop around it can vectorise."""
    compile_as(function, function, INLINED)
    return function


def routine[F: Callable[..., Any]](function: F) -> F:
    """Like `inline`, for code too long or too rare to copy into each caller."""
    compile_as(function, function, CALLED)
    return function


def instruction(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a compiled function of the given types."""

    def declare(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *values)

        typers = {
            1: lambda context, a: (returns(*takes), lower),
            2: lambda context, a, b: (returns(*takes), lower),
            3: lambda context, a, b, c: (returns(*takes), lower),
        }
        return intrinsic(typers[len(takes)])

    return declare


class Kernel:
    """A function of structs and integers that returns an integer, compiled on first use, without the GIL.

    Python calls it with each struct's address. Other kernels reach it with `call(kernel.address, ...)`,
    so a new policy or reward law compiles its own few lines and nothing else.
    """

    def __init__(self, function: Any, variant: str = "", **bound: Any) -> None:
        """`bound` replaces globals of `function`, and `variant` names what was bound."""
        self._function, self._variant, self._bound = function, variant, bound

    def __call__(self, *arguments: Any) -> int:
        return self.entry(*arguments)

    def load(self) -> Kernel:
        """Compile it now, or read it from the cache."""
        return self._compiled and self

    @cached_property
    def entry(self) -> Callable[..., int]:
        """The compiled function, without Numba's dispatch on argument types."""
        return self._compiled.entry_point

    @cached_property
    def address(self) -> int:
        """Where its machine code is, for `call`."""
        return self._compiled.library.get_pointer_to_function(self._compiled.fndesc.llvm_func_name)

    @cached_property
    def _compiled(self) -> Any:
        source = self._function
        function = rebind(source, **self._bound)
        code_hash = digest(hash_package_source(), source.__module__, self._variant)
        function.__qualname__ = f"{source.__name__}_{code_hash}"
        hints = [source.__annotations__[name] for name in source.__annotations__ if name != "return"]
        signature = types.int64(*(getattr(hint, "numba_type", types.int64) for hint in hints))
        with (
            global_compiler_lock,
            _ignore_debug_settings(),
            event.install_listener("numba:compile", _Announcer()),
        ):
            self._dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
            with suppress(RuntimeError):  # No directory is writable: compile in each process.
                self._dispatcher._cache = KernelCache(function)
            self._dispatcher.compile(signature)
        return self._dispatcher.overloads[signature.args]


kernel = cache(Kernel)
"""The one kernel of a function that has nothing bound."""


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """From compiled code, run the kernel at `address`."""
    takes = [types.int64 if isinstance(kind, types.Integer) else kind for kind in arguments]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        target = builder.inttoptr(values[0], convention.get_function_type(types.int64, takes).as_pointer())
        passed = [builder.extract_value(values[1], place) for place in range(len(takes))]
        status, result = convention.call_function(builder, target, types.int64, takes, passed)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.StarArgTuple.from_types(takes)), lower


@contextmanager
def _ignore_debug_settings() -> Iterator[None]:
    """Kernels cannot run as Python, and a cached one must not depend on who compiled it."""
    config.reload_config()
    saved = config.DISABLE_JIT, config.BOUNDSCHECK
    config.DISABLE_JIT, config.BOUNDSCHECK = False, None
    try:
        yield
    finally:
        config.DISABLE_JIT, config.BOUNDSCHECK = saved


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: Any) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            print("Compiling. This happens once: the result is kept for next time.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


class PythonKernel:
    """A Python function of two integers that kernels can `call` like one of their own, after a struct.

    It returns 1 if the function raised, and keeps the exception in `failure`.
    """

    def __init__(self, function: Callable[[int, int], Any]) -> None:
        self.failure: BaseException | None = None

        def run(result: Any, exception: int, struct: int, first: int, second: int) -> int:
            try:
                function(first, second)
                result[0] = 0
            except BaseException as failure:  # Nothing can be raised through ctypes, not even Ctrl-C.
                self.failure, result[0] = failure, 1
            return 0

        word = ctypes.c_int64
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(word), word, word, word, word)(run)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0


def rebind(function: Any, **bound: Any) -> Any:
    """A copy of `function` with some of its globals replaced."""
    return FunctionType(function.__code__, function.__globals__ | bound)
