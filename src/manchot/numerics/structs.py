"""Python classes that compiled code can use: small values, and structs of arrays passed by address.

A struct reaches a kernel as one word and its arrays as bare pointers. So there is no unpacking, no
reference counting and no test for a negative index, each of which would stop a loop from vectorising.
"""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    make_attribute_wrapper,
    models,
    overload_method,
    register_model,
    type_callable,
    unbox,
)
from numpy.typing import NDArray

from manchot.numerics.jit import INLINED, compile_as, mark_compilable

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_WORD = ir.IntType(64)


def add_method(
    kind: Any, name: str, function: Callable[..., Any], options: dict[str, Any], takes_arrays: bool = True
) -> None:
    """Let compiled code call `function` as a method of the Numba type `kind`."""

    def typer(*args: Any, **kwargs: Any) -> Any:
        has_array = any(isinstance(each, types.Array) for each in (*args, *kwargs.values()))
        return function if takes_arrays or not has_array else None

    typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    overload_method(type(kind), name, jit_options=options, strict=False)(typer)


def compiled_value[C: type](cls: C) -> C:
    """Let compiled code build this dataclass of floats, read its fields and call its public methods."""
    fields = dataclasses.fields(cls)
    kind = type(cls.__name__, (types.Type,), {"python_class": cls})(cls.__name__)
    members = [(field.name, types.float64) for field in fields]
    register_model(type(kind))(lambda manager, own: models.StructModel(manager, own, members))
    for field in fields:
        make_attribute_wrapper(type(kind), field.name, field.name)
    for name, method in inspect.getmembers(cls, lambda member: isinstance(member, FunctionType)):
        if not name.startswith("_"):
            add_method(kind, name, method, INLINED)

    def typer(*numbers: Any, **named: Any) -> Any:
        return kind

    typer.pysig = inspect.signature(cls)  # type: ignore[attr-defined]
    type_callable(cls)(lambda context: typer)

    @lower_builtin(cls, types.VarArg(types.Any))
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = cgutils.create_struct_proxy(kind)(context, builder)
        for place, field in enumerate(fields):
            if place < len(values):
                value[place] = context.cast(builder, values[place], signature.args[place], types.float64)
            else:
                value[place] = context.get_constant(types.float64, field.default)
        return value._getvalue()

    mark_compilable(cls)
    return cls


class StructType(types.Type):
    """The address of a row of 64-bit words, one for each field. NaN stands for None."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(name)

    @staticmethod
    def create(name: str, fields: dict[str, Any]) -> StructType:
        """A type with a class of its own, on which methods can be hung."""
        own_class = type(name, (StructType,), {})
        register_model(own_class)(_address_model)
        return own_class(name, fields)


@register_model(StructType)
def _address_model(manager: Any, kind: Any) -> Any:
    return models.PrimitiveModel(manager, kind, _WORD)


@unbox(StructType)
def _unbox_address(kind: Any, number: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_longlong(number))


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, kind: StructType, address: Any, name: str) -> Any:
    field = kind.fields[name]
    stored = {types.boolean: types.int64, types.optional(types.float64): types.float64}.get(field, field)
    words = builder.inttoptr(address, context.get_value_type(stored).as_pointer())
    value = builder.load(builder.gep(words, [_WORD(list(kind.fields).index(name))]), align=1)
    # Always readable and never changing, so the load can leave a loop even from under a condition.
    words.set_metadata("dereferenceable", builder.module.add_metadata([_WORD(8 * len(kind.fields))]))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    if isinstance(field, types.Optional):
        optional = context.make_helper(builder, field)
        optional.data, optional.valid = value, builder.fcmp_ordered("==", value, value)
        return optional._getvalue()
    return context.cast(builder, value, stored, field)


def struct_reader(kind: StructType) -> Any:
    """A compiled function from an address to the struct that is there."""
    return intrinsic(lambda typing, address: (kind(types.int64), lambda c, b, s, values: values[0]))


def array_like(scratch: Floats, example: Any) -> Any:
    """Room for values like `example`: in compiled code, the memory of `scratch` seen as an array of them."""
    return {}


@intrinsic
def _cast_pointer(typing: Any, scratch: Any, example: Any) -> Any:
    kind = types.CPointer(example)
    return kind(scratch, example), lambda c, builder, s, values: builder.bitcast(
        values[0], c.get_value_type(kind)
    )


compile_as(array_like, lambda scratch, example: _cast_pointer(scratch, example), INLINED)


def view(array: Any, start: int, shape: Any) -> Any:
    """Part of a struct's array as a NumPy array, for code that wants its methods."""
    return array[start : start + np.prod(shape)].reshape(shape)


@intrinsic
def tail(typing: Any, array: Any, start: Any) -> Any:
    """In compiled code, `array[start:]`."""
    return array(array, types.int64), lambda c, builder, s, values: builder.gep(values[0], [values[1]])


compile_as(view, lambda array, start, shape: carray(tail(array, start), shape), INLINED)


class Struct:
    """Annotated fields that kernels read in place. Only Python assigns them; kernels write in the arrays."""

    numba_type: ClassVar[StructType]
    _places: ClassVar[dict[str, int]]

    def __init_subclass__(cls) -> None:
        known = {
            float: types.float64,
            int: types.int64,
            bool: types.boolean,
            Floats: types.CPointer(types.float64),
            Ints: types.CPointer(types.int64),
        }
        hints = inspect.get_annotations(cls)
        fields = {name: known.get(hint) or hint.numba_type for name, hint in hints.items()}
        cls.numba_type = StructType(cls.__name__, fields)
        cls._places = {name: place for place, name in enumerate(fields)}

    def __init__(self) -> None:
        self._words = np.zeros(len(self._places), np.int64)
        self.address: int = self._words.ctypes.data

    def allocate(self, names: Sequence[str], length: int) -> None:
        """Give these array fields zeros, side by side in memory."""
        rows = aligned_rows(len(names), length)
        start, words = rows.ctypes.data, types.CPointer(types.int64)
        for row, name in zip(rows, names, strict=True):
            vars(self)[name] = row.view(np.int64) if self.numba_type.fields[name] is words else row
            self._words[self._places[name]], start = start, start + row.nbytes

    def word(self, name: str) -> Ints:
        """An integer field as an array of one, through which a kernel that does not read it can set it."""
        return self._words[self._places[name] :][:1]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if (place := self._places.get(name)) is None:
            return
        if isinstance(value, np.ndarray):
            self._words[place] = value.ctypes.data
        elif isinstance(value, Struct):
            self._words[place] = value.address
        elif self.numba_type.fields[name] is types.float64:
            self._words.view(np.float64)[place] = value
        else:
            self._words[place] = value


def aligned_rows(rows: int, length: int) -> Floats:
    """Rows of zeros, each starting a cache line, with a whole vector to spare at its end."""
    lines = (length // 8 + 5) | 1  # An odd count, so that the rows do not compete for the same cache sets.
    memory = np.zeros(rows * lines * 8 + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + rows * lines * 8].reshape(rows, lines * 8)
