"""A policy's methods as plain Python, with the arithmetic of compiled code.

Floats follow IEEE 754: `x / 0` is infinite and `log(0)` is -inf, where Python would raise. NumPy's integers
and booleans count as Python's, so they do not wrap. The copies keep their lines, for a debugger.
"""

import builtins
import copy
import dis
import math
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
lazy from scipy import special

from manchot.compiler.arithmetic import raise_float
from manchot.compiler.bytecode import list_attribute_chains, resolve_import, stores_globals
from manchot.compiler.snapshot import is_library
from manchot.numerics.jit import is_compilable


def _apply_operator(function: Callable[[Any, Any], Any], right: Any, left: Any) -> Any:
    if not (isinstance(left, _SCALARS) and isinstance(right, _SCALARS)):
        return function(left, right)
    left, right = (each.item() if isinstance(each, np.integer | np.bool_) else each for each in (left, right))
    has_float = isinstance(left, float) or isinstance(right, float)
    if has_float and function in (operator.pow, operator.ipow):
        return _raise_float(left, right)
    try:
        return function(left, right)
    except ZeroDivisionError:
        if has_float or function in (operator.truediv, operator.itruediv):
            return function(np.float64(left), np.float64(right))
        raise


def _raise_float(base: float, exponent: float) -> float:
    return np.float64(raise_float(np.float64(base), np.float64(exponent)))


def _follow_ieee(function: Callable[..., float]) -> Callable[..., float]:
    """A function of `math` that returns NaN or an infinity where it would raise."""

    def evaluate(*arguments: Any) -> float:
        try:
            return function(*arguments)
        except ValueError, OverflowError:
            name = {"lgamma": "gammaln"}.get(function.__name__, function.__name__)
            return float((getattr(np, name, None) or getattr(special, name))(*map(float, arguments)))

    return evaluate


_natural_log = _follow_ieee(math.log)


def _log(value: float, base: float | None = None) -> float:
    logarithm = _natural_log(value)
    return logarithm if base is None else float(np.float64(logarithm) / _natural_log(base))


def _pow(base: Any, exp: Any, mod: int | None = None) -> Any:
    return _apply_operator(operator.pow, exp, base) if mod is None else pow(base, exp, mod)


def _divmod(left: Any, right: Any) -> tuple[Any, Any]:
    return _apply_operator(operator.floordiv, right, left), _apply_operator(operator.mod, right, left)


def _round(value: Any, *arguments: Any, **keywords: Any) -> Any:
    """NumPy and Numba round 0.35 to 0.4, and Python to 0.3."""
    return round(np.float64(value) if isinstance(value, float) else value, *arguments, **keywords)


class _Unvalidated(type):
    """Stands for a distribution. Compiled code validates no parameter: it draws from `Gaussian(0, inf)`."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        fields = vars(super().__call__(*arguments, **keywords))
        instance: Any = object.__new__(cls.__mro__[1])
        vars(instance).update({name: np.float64(field) for name, field in fields.items()})
        return instance

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.__mro__[1])


_SCALARS = (int, float, np.signedinteger, np.uint8, np.uint16, np.uint32, np.bool_)
_OPERATOR_NAMES = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "<<": "lshift", ">>": "rshift",
}  # fmt: skip
_OPERATORS = {
    symbol + suffix: partial(_apply_operator, getattr(operator, prefix + name))
    for symbol, name in _OPERATOR_NAMES.items()
    for suffix, prefix in (("", ""), ("=", "i"))
}
_PARTIAL_FUNCTIONS = (
    math.sqrt, math.log2, math.log10, math.log1p, math.exp, math.exp2, math.expm1, math.sin, math.cos,
    math.tan, math.asin, math.acos, math.sinh, math.cosh, math.acosh, math.atanh, math.gamma, math.lgamma,
)  # fmt: skip
_REPLACEMENTS: dict[int, Any] = {id(function): _follow_ieee(function) for function in _PARTIAL_FUNCTIONS} | {
    id(math.log): _log,
    id(math.pow): _raise_float,
    id(round): _round,
    id(pow): _pow,
    id(divmod): _divmod,
}


def _redirect_operators(code: CodeType) -> CodeType:
    """`code`, with each arithmetic operator as a call to its entry in `_OPERATORS`.

    The call is as long as the instruction that it replaces, inline cache included. So jumps, line numbers and
    exception handlers stay valid.
    """
    constants = [_redirect_operators(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    bytecode = bytearray(code.co_code)
    for instruction in dis.get_instructions(code):
        if instruction.opname == "BINARY_OP" and (function := _OPERATORS.get(instruction.argrepr)):
            index = next((index for index, each in enumerate(constants) if each is function), len(constants))
            if index < 256:  # A larger index needs a prefix, for which there is no room.
                constants[index : index + 1] = [function]
                # The stack goes from (left, right) to (function, right, left).
                call = bytes([dis.opmap["LOAD_CONST"], index, dis.opmap["SWAP"], 3, dis.opmap["CALL"], 1])
                size = instruction.end_offset - instruction.offset
                bytecode[instruction.offset : instruction.end_offset] = call.ljust(size, b"\0")
    return code.replace(
        co_code=bytes(bytecode), co_consts=tuple(constants), co_stacksize=code.co_stacksize + 1
    )


class _Globals(dict[str, Any]):
    """A function's globals and the built-ins, looked up in the original and converted at each read."""

    def __init__(self, original: dict[str, Any], convert: Callable[[str, Any], Any]) -> None:
        super().__init__(original)
        self._original = original
        self._convert = convert

    def __getitem__(self, name: str) -> Any:
        if name in self._original:
            value = self._original[name]
        else:  # A debugger adds names of its own to this copy.
            value = super().__getitem__(name) if name in self else vars(builtins)[name]
        return self._convert(name, resolve_import(value))


class _Namespace:
    """A module or a class, whose members are converted at each read."""

    def __init__(self, original: Any, convert: Callable[[Any], Any]) -> None:
        self.__original = original
        self.__convert = convert

    def __getattr__(self, name: str) -> Any:
        return self.__convert(getattr(self.__original, name))


class _Converter:
    """Copies the user's functions as they are reached. Data is shared with the originals."""

    def __init__(self) -> None:
        self._converted: dict[Any, Any] = {}

    def convert(self, value: Any) -> Any:
        if isinstance(value, Dispatcher):
            value = value.py_func
        if isinstance(value, FunctionType) and not is_library(value) and not is_compilable(value):
            return self._converted.get(value) or self._convert_function(value)
        if is_compilable(value) and is_dataclass(value) and isinstance(value, type):
            if value not in self._converted:
                self._converted[value] = _Unvalidated(
                    value.__name__, (value,), {"__post_init__": lambda self: None}
                )
            return self._converted[value]
        return _REPLACEMENTS.get(id(value), value)

    def _convert_function(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        used_as_values = {chain.variable for chain in list_attribute_chains(code) if not chain.attributes}

        def convert_variable(name: str, value: Any) -> Any:
            is_namespace = name not in used_as_values and isinstance(value, ModuleType | type)
            return _Namespace(value, self.convert) if is_namespace else self.convert(value)

        original_cells = function.__closure__ or ()
        cells = [CellType() if _holds_code(cell) else cell for cell in original_cells]
        namespace = (
            function.__globals__ if stores_globals(code) else _Globals(function.__globals__, convert_variable)
        )
        converted = FunctionType(_redirect_operators(code), namespace, closure=tuple(cells))
        converted.__dict__ = function.__dict__
        self._converted[function] = converted  # Before the cells, through which a function may reach itself.
        converted.__defaults__ = tuple(map(self.convert, function.__defaults__ or ()))
        converted.__kwdefaults__ = {
            name: self.convert(each) for name, each in (function.__kwdefaults__ or {}).items()
        }
        for name, cell, original in zip(code.co_freevars, cells, original_cells, strict=True):
            if cell is not original:
                cell.cell_contents = convert_variable(name, original.cell_contents)
        return converted


def _holds_code(cell: CellType) -> bool:
    with suppress(ValueError):  # The variable is not assigned yet.
        return callable(cell.cell_contents) or isinstance(cell.cell_contents, ModuleType)
    return False


def build_interpreted(policy: Any, names: Iterable[str]) -> Any:
    """A shallow copy of `policy`, whose methods among `names` have the arithmetic of compiled code."""
    converter = _Converter()
    interpreted = copy.copy(policy)
    for name in names:
        member = getattr(policy, name, None)
        if isinstance(member, MethodType) and member.__self__ is policy:
            vars(interpreted)[name] = MethodType(converter.convert(member.__func__), interpreted)
        elif callable(member):
            vars(interpreted)[name] = converter.convert(member)
    return interpreted
