"""Which operations of checked code depart from Numba's own, by function and operand types."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import boolean, float64, int64, types
from numba.extending import lower_cast, models, register_model

from manchot.compiler import arithmetic
from manchot.numerics.jit import inline


class _PowerType(types.Type):
    """The type of `arithmetic.Power`. It merges with an integer to a power, and with a float to a float."""

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, types.Integer | types.Boolean):
            return self
        return float64 if isinstance(other, types.Float) else None


POWER = _PowerType("integer_power")
_POWER_FIELDS = types.Tuple((float64, int64))
register_model(_PowerType)(lambda manager, power_type: models.TupleModel(manager, _POWER_FIELDS))


class Operation(NamedTuple):
    """`implementation` takes the arguments of `signature`, and returns its result and an error index."""

    implementation: Callable[..., tuple[Any, int]]
    signature: Any

    def emit(self, context: Any, builder: Any, operands: Sequence[Any]) -> Any:
        """Emit the call and the test of its error index. Returns the result."""
        function_type = context.typing_context.resolve_value_type(self.implementation)
        operand_types = tuple(_POWER_FIELDS if each is POWER else each for each in self.signature.args)
        signature = function_type.get_call_type(context.typing_context, operand_types, {})
        returned = context.get_function(function_type, signature)(builder, operands)
        error_index = builder.extract_value(returned, 1)
        for index, (exception, message) in arithmetic.ERRORS.items():
            with builder.if_then(
                builder.icmp_signed("==", error_index, error_index.type(index)), likely=False
            ):
                context.call_conv.return_user_exc(builder, exception, (message,))
        return builder.extract_value(returned, 0)


def _build_rounding(function: Callable[[float], int]) -> Operation:
    def implementation(value: float) -> tuple[int, int]:
        error = arithmetic.check_convertible(value)
        return function(0.0 if error else value), error

    return Operation(inline(implementation), int64(float64))


def _build_comparison(function: Callable[[float, float], bool]) -> Operation:
    def implementation(left: arithmetic.Power, right: arithmetic.Power) -> tuple[bool, int]:
        difference, error = arithmetic.subtract_powers(left, right)
        return function(difference[0], 0.0), error

    return Operation(inline(implementation), boolean(POWER, POWER))


@inline
def _raise_float(base: float, exponent: float) -> tuple[float, int]:
    return arithmetic.raise_float(base, exponent), 0


_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
_BINARY = int64(int64, int64)
_ON_INTEGERS: dict[Any, Operation] = {
    operator.add: Operation(arithmetic.add, _BINARY),
    operator.sub: Operation(arithmetic.subtract, _BINARY),
    operator.mul: Operation(arithmetic.multiply, _BINARY),
    operator.floordiv: Operation(arithmetic.floor_divide, _BINARY),
    operator.mod: Operation(arithmetic.take_remainder, _BINARY),
    operator.lshift: Operation(arithmetic.shift_left, _BINARY),
    operator.rshift: Operation(arithmetic.shift_right, _BINARY),
    operator.neg: Operation(arithmetic.negate, int64(int64)),
    abs: Operation(arithmetic.take_absolute, int64(int64)),
    divmod: Operation(arithmetic.divide_with_remainder, types.UniTuple(int64, 2)(int64, int64)),
    np.power: Operation(arithmetic.raise_integer, _BINARY),
}
_ON_POWERS: dict[Any, Operation] = {
    operator.add: Operation(arithmetic.add_powers, POWER(POWER, POWER)),
    operator.sub: Operation(arithmetic.subtract_powers, POWER(POWER, POWER)),
    operator.mul: Operation(arithmetic.multiply_powers, POWER(POWER, POWER)),
    operator.truediv: Operation(arithmetic.divide_powers, float64(POWER, POWER)),
    operator.floordiv: Operation(arithmetic.floor_divide_powers, POWER(POWER, POWER)),
    operator.mod: Operation(arithmetic.take_remainder_powers, POWER(POWER, POWER)),
    operator.pow: Operation(arithmetic.raise_power, POWER(POWER, POWER)),
    operator.neg: Operation(arithmetic.negate_power, POWER(POWER)),
    abs: Operation(arithmetic.take_absolute_power, POWER(POWER)),
    min: Operation(arithmetic.take_min_power, POWER(POWER, POWER)),
    max: Operation(arithmetic.take_max_power, POWER(POWER, POWER)),
    int: Operation(arithmetic.truncate_power, int64(POWER)),
    **{function: _build_comparison(function) for function in _COMPARISONS},
}
_ON_FLOATS: dict[Any, Operation] = {
    operator.pow: Operation(_raise_float, float64(float64, float64)),
    **{function: _build_rounding(function) for function in (int, round, math.floor, math.ceil, math.trunc)},
}
_SYNONYMS = {pow: operator.pow, operator.abs: abs} | {
    getattr(operator, f"i{name}"): getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift")
}


def find_operation(function: Any, operand_types: Sequence[Any]) -> Operation | None:
    """The checked form of `function` on scalars of these types, or None if Numba's own will do."""
    function = _SYNONYMS.get(function, function)
    scalar_types = [each.type if isinstance(each, types.Optional) else each for each in operand_types]
    if not all(
        isinstance(each, types.Integer | types.Boolean | types.Float | _PowerType) for each in scalar_types
    ):
        return None
    operation = _select_operation(function, scalar_types)
    return operation if operation and len(operation.signature.args) == len(scalar_types) else None


def _select_operation(function: Any, scalar_types: list[Any]) -> Operation | None:
    if function is math.pow:
        return _ON_FLOATS[operator.pow]
    if any(isinstance(each, types.Float) for each in scalar_types):
        return _ON_FLOATS.get(function)
    if POWER in scalar_types:
        return _ON_POWERS.get(function) or _ON_INTEGERS.get(function)
    if function is operator.pow:
        is_integer = getattr(scalar_types[-1], "literal_value", -1) >= 0
        return _ON_INTEGERS[np.power] if is_integer else _ON_POWERS[operator.pow]
    return _ON_INTEGERS.get(function)


@lower_cast(types.Integer, _PowerType)
@lower_cast(types.Boolean, _PowerType)
def _cast_to_power(context: Any, builder: Any, source_type: Any, target_type: Any, value: Any) -> Any:
    fields = [context.cast(builder, value, source_type, field_type) for field_type in _POWER_FIELDS]
    return context.make_tuple(builder, _POWER_FIELDS, fields)


@lower_cast(_PowerType, types.Number)
@lower_cast(_PowerType, types.Boolean)
def _cast_from_power(context: Any, builder: Any, source_type: Any, target_type: Any, value: Any) -> Any:
    if isinstance(target_type, types.Integer):
        operation = Operation(arithmetic.convert_to_integer, int64(POWER))
    else:
        operation = Operation(arithmetic.convert_to_float, float64(POWER))
    result = operation.emit(context, builder, [value])
    return context.cast(builder, result, operation.signature.return_type, target_type)
