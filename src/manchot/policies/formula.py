"""A policy made ready for kernels: its methods compiled, and its parameters passed as data."""

import re
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable
from math import isnan, nan
from numbers import Integral, Real
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload_attribute

from manchot.compiler.pipelines import CHECKED, UNCHECKED
from manchot.compiler.snapshot import Snapshot
from manchot.numerics.hashing import digest
from manchot.numerics.jit import INLINED, Kernel
from manchot.numerics.structs import StructType, add_method, struct_reader

_READERS: dict[str, Any] = {}
_KERNELS: dict[tuple[Any, str], Kernel] = {}


def policy_at(address: int) -> Any:
    """In a kernel template, the policy whose parameters are at `address`. `Formula.kernel` binds it."""
    raise NotImplementedError


class Formula:
    """A snapshot of `methods` of a policy (or any object of parameters), and of all that they use.

    Numbers that they read on `self` are data, so a sweep over a parameter compiles once. With `is_checked`,
    they are compiled with bounds checks and Python's integer arithmetic.
    """

    def __init__(self, policy: Any, methods: Iterable[str], is_checked: bool = True) -> None:
        self._snapshot = snapshot = Snapshot(is_checked)
        self._options = CHECKED if is_checked else UNCHECKED
        self._entry_points = frozenset(methods)
        self._methods: dict[str, Any] = {}
        self._constants: dict[str, Any] = {}
        self._fields: dict[str, Any] = {}
        self._numbers: list[Any] = []
        visited = set[str]()
        while waiting := sorted((self._entry_points | snapshot.names) - visited):
            visited.update(waiting)
            for name in waiting:
                if hasattr(policy, name):
                    self._take(policy, name)
            if "super" in snapshot.names:
                self._follow_super(type(policy), visited)
        snapshot.note(self._fields, sorted(self._entry_points))
        self.digest = snapshot.digest
        """A hash of the code, whatever the parameters."""
        self.names = frozenset(visited)
        """The methods, and every global and attribute name in the code that they reach."""
        self.reads = frozenset(snapshot.argument_attributes)
        """The fields of `Arm` and `Game` that the code requires, among other attributes of its arguments."""
        self.handles_exceptions = snapshot.handles_exceptions
        self.random_sources = sorted(snapshot.random_sources)
        self.takes_roots = snapshot.takes_roots
        self._kernel_digest = digest(self.digest, snapshot.line_digest)
        self._words = np.array([number.view(np.int64) for number in self._numbers] or [0], np.int64)
        self.address: int = self._words.ctypes.data

    @property
    def identity(self) -> str:
        """A hash of the code and the parameters."""
        return digest(self.digest, self._words.tolist())

    def may_read(self, field: str) -> bool:
        """False only if the code cannot depend on this field of `Arm` or `Game`."""
        is_opaque = self._options is CHECKED and self._snapshot.may_read_any_attribute
        return is_opaque or field in self._snapshot.local_attributes

    def kernel(self, template: Callable[..., int], **constants: Any) -> Kernel:
        """`template`, with `policy_at` and the other given globals bound. It compiles on first use."""
        variant = digest(self._kernel_digest, constants)
        with global_compiler_lock:
            if self._kernel_digest not in _READERS:
                _READERS[self._kernel_digest] = self._register()
            if (template, variant) not in _KERNELS:
                _KERNELS[template, variant] = Kernel(
                    template, variant, policy_at=_READERS[self._kernel_digest], **constants
                )
        return _KERNELS[template, variant]

    def _take(self, policy: Any, name: str) -> None:
        value = getattr(policy, name)
        if field_type := _get_field_type(value, _annotation(policy, name)):
            self._fields[name] = field_type
            stored: Any = np.int64 if field_type in (types.int64, types.boolean) else np.float64
            self._numbers.append(stored(nan if value is None else value))
            return
        self._snapshot.note(name)
        if (
            isinstance(value, MethodType)
            and value.__self__ is policy
            and isinstance(value.__func__, FunctionType)
        ):
            self._methods[name] = self._snapshot.copy_function(value.__func__, is_method=True)
        elif isinstance(value, FunctionType):  # A static method, or a function given as a parameter.
            self._methods[name] = _ignoring_self(self._snapshot.copy(value))
        else:
            self._constants[name] = self._snapshot.copy(value, tuple(sorted(self._snapshot.names)))
        if name in self._entry_points and name in self._methods:
            self._methods[name].entry_point = name  # Tells the compiler passes that an engine calls it.

    def _follow_super(self, policy_class: type, names: set[str]) -> None:
        """`super()` does not compile, but what the base classes' methods read still counts."""
        for base in policy_class.__mro__:
            for name, member in vars(base).items():
                if isinstance(member, FunctionType) and name in names:
                    self._snapshot.copy_function(member, is_method=True)

    def _register(self) -> Any:
        self._snapshot.register(self._kernel_digest, self._options)
        kind = StructType.create(f"Policy_{self._kernel_digest}", self._fields)
        for name, method in self._methods.items():
            add_method(kind, name, method, self._options)
        for name, constant in self._constants.items():
            overload_attribute(type(kind), name, jit_options=INLINED)(_returning(constant))
        return struct_reader(kind)


def _annotation(policy: Any, name: str) -> str:
    annotations = (get_annotations(cls, format=Format.STRING) for cls in type(policy).__mro__)
    return next((str(found[name]) for found in annotations if name in found), "")


def _get_field_type(value: Any, annotation: str) -> Any:
    """None if a word cannot hold the value. `alpha: float = 3` is a float, so 3 and 3.5 share their code."""
    if isinstance(value, bool | np.bool_):
        return types.boolean
    if value is None:
        return types.optional(types.float64)
    if not isinstance(value, Real) or (isinstance(value, Integral) and not -(2**63) <= int(value) < 2**63):
        return None
    if "float" not in annotation or (isinstance(value, Integral) and re.search(r"\bint\b", annotation)):
        return types.int64 if isinstance(value, Integral) else types.float64
    is_optional = "None" in annotation or "Optional" in annotation
    return types.optional(types.float64) if is_optional and not isnan(value) else types.float64


def _ignoring_self(function: Any) -> Any:
    return lambda self, *arguments: function(*arguments)


def _returning(constant: Any) -> Any:
    return lambda self: lambda self: constant
