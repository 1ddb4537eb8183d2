"""A private copy of a policy's code, and a hash of all that it reaches.

Numba freezes a function's globals when it first compiles it, and its cache notices edits to one file
only. Compiling a snapshot, named after its hash, is what keeps old code from running after an edit.
"""

import hashlib
import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, EnumType
from numbers import Number
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from manchot.compiler.bytecode import (
    handles_exceptions,
    list_attribute_chains,
    list_code_objects,
    may_read_by_position,
    resolve_import,
)
from manchot.compiler.random_sources import RANDOM_GENERATORS, is_random_function, list_random_sources
from manchot.numerics.hashing import digest
from manchot.numerics.jit import compile_as, is_compilable

_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {"numba", "numpy", "scipy"}
_REFLECTION = frozenset({"getattr", "attrgetter", "itemgetter", "_asdict", "tuple", "list"})


def is_library(value: Any) -> bool:
    """Whether a module, or the module that defines a value, is Python's, NumPy's, SciPy's or Numba's."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    package = (name or type(value).__module__).partition(".")[0]
    return package in _LIBRARIES and _is_installed(package)


def _is_installed(package: str) -> bool:
    """False for a user's own `statistics.py`, which shadows the standard library's."""
    file = getattr(sys.modules.get(package), "__file__", None)
    return package not in sys.stdlib_module_names or file is None or file.startswith(sys.base_prefix)


def _add_items(items: Iterable[Any], start: Any = 0) -> Any:
    """The built-in `sum`, as code that gets the same integer checks as its caller."""
    for item in items:
        start = start + item
    return start


class Snapshot:
    """Copies functions, with the functions, constants and module attributes that they name.

    With `is_checked`, our own helpers that index a policy's arrays are copied too, to get bounds checks.
    """

    def __init__(self, is_checked: bool) -> None:
        self.names: set[str] = set()
        """Every global and attribute name in the copied code."""
        self.argument_attributes: set[str] = set()
        """The attributes that it reads from parameters that may be an `Arm` or a `Game`."""
        self.local_attributes: set[str] = set()
        """Those, and the attributes that it reads from any other local value."""
        self.may_read_any_attribute = False
        """Whether it may read others, by position or in code that cannot be followed."""
        self.random_sources: set[str] = set()
        """Its sources of random numbers, other than the `rng` argument."""
        self.handles_exceptions = False
        self.takes_roots = False
        self._is_checked = is_checked
        self._facts: list[Any] = [is_checked]
        self._functions: dict[FunctionType, Any] = {}

    @property
    def digest(self) -> str:
        """A hash of what the code computes."""
        return digest(self._facts)

    @property
    def line_digest(self) -> str:
        """A hash of its names and line numbers, which a kernel holds for its error messages."""
        codes = [function.__code__ for function in self._functions]
        return digest([(code.co_name, list(code.co_lines())) for code in codes])

    def note(self, *facts: Any) -> None:
        """Let more facts into the hash."""
        self._facts.append(facts)

    def register(self, suffix: str, options: dict[str, Any]) -> None:
        """Let compiled code call the copies, under names that end in `suffix`."""
        for copy in self._functions.values():
            copy.__qualname__ = f"{copy.__name__}_{suffix}"
            compile_as(copy, copy, options)

    def copy(self, value: Any, names: tuple[str, ...] = (), within: tuple[int, ...] = ()) -> Any:
        """What compiled code sees in place of `value`, of which it may read the attributes in `names`."""
        value = resolve_import(value)
        if isinstance(value, Dispatcher):
            value = value.py_func
        elif value is sum:
            value = _add_items
        self.takes_roots |= value is math.sqrt or value is np.sqrt
        if value is None or isinstance(value, Number | str | bytes | np.generic):
            self.note(value)
            return value
        if isinstance(value, Enum | EnumType):  # Numba compares members by value, so `is` works on them.
            members = value if isinstance(value, EnumType) else type(value)
            self.note(repr(value), [(member.name, member.value) for member in members])  # type: ignore[var-annotated]
            return value
        if isinstance(value, np.ndarray):
            self.note(value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest())
            return value.copy()
        if isinstance(value, tuple):
            self.note(len(value), getattr(value, "_fields", None))
            return tuple.__new__(type(value), [self.copy(item, names, within) for item in value])
        if is_compilable(value) and not (self._is_checked and _takes_policy_arrays(value)):
            self.note(value.__module__, value.__qualname__)
            return value
        if isinstance(value, type) and issubclass(value, tuple):
            self.note(
                value.__qualname__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
            )
            return value
        if isinstance(value, RANDOM_GENERATORS):
            self.random_sources.add(f"a {type(value).__name__} of its own")
        elif not within and is_random_function(value):
            self.random_sources.add(f"the global generator's {value.__name__}()")
        if isinstance(value, FunctionType) and not is_library(value):
            return self.copy_function(value)
        self.may_read_any_attribute |= _hides_code(value)
        if is_library(value) and not isinstance(value, ModuleType):
            # Numba knows these or refuses them. A list or a dict is refused, so its policy runs uncompiled.
            self.note(getattr(value, "__module__", None), getattr(value, "__name__", None) or repr(value))
            return value
        return value if id(value) in within else self._copy_attributes(value, names, (*within, id(value)))

    def _copy_attributes(self, holder: Any, names: tuple[str, ...], within: tuple[int, ...]) -> ModuleType:
        """Of a module, a class or any other object, as a module: Numba reads those as constants."""
        namespace = ModuleType(getattr(holder, "__name__", type(holder).__name__))
        for name in names:
            if name in vars(holder) if is_library(holder) else hasattr(holder, name):
                self.note(name)
                vars(namespace)[name] = self.copy(getattr(holder, name), names, within)
        return namespace

    def copy_function(self, function: FunctionType, is_method: bool = False) -> Any:
        """A function's copy. The first parameter of a method is `self`, whatever its name."""
        if function in self._functions:
            self.note("again", list(self._functions).index(function))
            return self._functions[function]
        codes = list(list_code_objects(function.__code__))
        names = tuple(dict.fromkeys(name for code in codes for name in code.co_names))
        if "getattr" in names or "hasattr" in names:  # These name an attribute by a constant.
            names += tuple(each for code in codes for each in code.co_consts if isinstance(each, str))
        self.names.update(names)
        for code in codes:
            constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            self.note(code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy: Any = FunctionType(
            function.__code__, {"__name__": __name__, "__builtins__": __builtins__}, closure=cells
        )
        self._functions[function] = copy
        copy.__defaults__ = self.copy(function.__defaults__, names)
        copy.__kwdefaults__ = {
            name: self.copy(value, names) for name, value in (function.__kwdefaults__ or {}).items()
        }
        closure = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable is not set yet.
                closure[name] = cell.cell_contents
        for name, value in closure.items():
            cells[function.__code__.co_freevars.index(name)].cell_contents = self.copy(value, names)
        namespace = {"sum": sum} | function.__globals__
        chains = list_attribute_chains(function.__code__)
        for name in dict.fromkeys(chain.variable for chain in chains if chain.scope == "global"):
            if name in namespace:
                self.note(name)
                copy.__globals__[name] = self.copy(namespace[name], names)
        self._record_reads(function.__code__, is_method)
        self.random_sources.update(list_random_sources(function.__code__, namespace | closure))
        return copy

    def _record_reads(self, code: CodeType, is_method: bool) -> None:
        parameters = set(code.co_varnames[int(is_method) : code.co_argcount + code.co_kwonlyargcount])
        parameters -= {"self", "state"}
        chains = [
            chain
            for chain in list_attribute_chains(code)
            if chain.scope == "local" and not (is_method and chain.variable in code.co_varnames[:1])
        ]
        # A parameter that is used whole may have been assigned to any other variable.
        may_have_alias = any(chain.variable in parameters and not chain.attributes for chain in chains)
        for chain in chains:
            self.local_attributes.update(chain.attributes)
            if chain.variable in parameters or (may_have_alias and chain.variable not in ("self", "state")):
                self.argument_attributes.update(chain.attributes[:1])
        self.handles_exceptions |= handles_exceptions(code)
        self.may_read_any_attribute |= may_read_by_position(code) or not _REFLECTION.isdisjoint(code.co_names)


def _takes_policy_arrays(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__.startswith("manchot.policies.identification.")


def _hides_code(value: Any) -> bool:
    """Whether a value that is not a plain function may run the user's code, as a bound method does."""
    if isinstance(value, dict | list):
        return any(map(callable, value.values() if isinstance(value, dict) else value))
    wraps_code = hasattr(value, "func") or hasattr(value, "__wrapped__")
    return callable(value) and not isinstance(value, type) and (wraps_code or not is_library(value))
