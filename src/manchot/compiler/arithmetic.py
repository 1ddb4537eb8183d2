"""Python's integer arithmetic on 64-bit words, and powers, for compiled code.

Each integer operation returns its result and an index into `ERRORS`. The caller raises, so that the error
names the line of the user's code.

In Python, `a ** b` on integers is a float if b < 0 and otherwise an integer of any size. Here it is a
`Power`: the value as a float, and the value modulo 2^64. The float serves `1 / 2**n` for any n, and the word
serves `3**n % 7` whenever the value fits in 64 bits.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64, int64, types

from manchot.numerics.jit import INLINED, compile_as, inline, instruction

type Power = tuple[float, int]

ERRORS = {
    (OVERFLOW := 1): (
        OverflowError,
        "an integer does not fit in 64 bits. Use a float, or compiled=False for unbounded integers",
    ),
    (ZERO_DIVISION := 2): (ZeroDivisionError, "integer division by zero"),
    (NEGATIVE_SHIFT := 3): (ValueError, "negative shift count"),
    (NAN_TO_INTEGER := 4): (ValueError, "cannot convert float NaN to integer"),
    (INFINITY_TO_INTEGER := 5): (OverflowError, "cannot convert float infinity to integer"),
    (TOO_LARGE_FOR_FLOAT := 6): (OverflowError, "int too large to convert to float"),
    (NOT_AN_INTEGER := 7): (TypeError, "a negative power is a float, and an integer is required"),
    (NEGATIVE_POWER := 8): (ValueError, "Integers to negative integer powers are not allowed"),
}
_MIN_INTEGER = -(2**63)
_MAX_EXACT_FLOAT = 2.0**53


def _declare_with_overflow(name: str) -> Any:
    """LLVM's `name`.with.overflow: the result modulo 2^64, and whether it wrapped."""
    return instruction(types.Tuple((int64, types.boolean)), int64, int64)(
        lambda builder, left, right: getattr(builder, f"{name}_with_overflow")(left, right)
    )


_wrapping_add, _wrapping_subtract, _wrapping_multiply = map(_declare_with_overflow, ("sadd", "ssub", "smul"))


@inline
def add(left: int, right: int) -> tuple[int, int]:
    result, has_wrapped = _wrapping_add(left, right)
    return result, OVERFLOW * has_wrapped


@inline
def subtract(left: int, right: int) -> tuple[int, int]:
    result, has_wrapped = _wrapping_subtract(left, right)
    return result, OVERFLOW * has_wrapped


@inline
def multiply(left: int, right: int) -> tuple[int, int]:
    result, has_wrapped = _wrapping_multiply(left, right)
    return result, OVERFLOW * has_wrapped


@inline
def negate(value: int) -> tuple[int, int]:
    return subtract(0, value)


@inline
def take_absolute(value: int) -> tuple[int, int]:
    return negate(value) if value < 0 else (value, 0)


@inline
def floor_divide(left: int, right: int) -> tuple[int, int]:
    if right == -1:
        return negate(left)
    return left // right, ZERO_DIVISION * (right == 0)


@inline
def take_remainder(left: int, right: int) -> tuple[int, int]:
    return left % right, ZERO_DIVISION * (right == 0)


@inline
def divide_with_remainder(left: int, right: int) -> tuple[tuple[int, int], int]:
    quotient, error = floor_divide(left, right)
    return (quotient, left % right), error


@inline
def shift_left(value: int, bit_count: int) -> tuple[int, int]:
    if bit_count < 0:
        return 0, NEGATIVE_SHIFT
    if bit_count > 63:
        return 0, OVERFLOW * (value != 0)
    result = value << bit_count
    return result, OVERFLOW * (result >> bit_count != value)


@inline
def shift_right(value: int, bit_count: int) -> tuple[int, int]:
    return (0, NEGATIVE_SHIFT) if bit_count < 0 else (value >> min(bit_count, 63), 0)


@inline
def check_convertible(value: float) -> int:
    """The error, or 0, of converting a float to an integer."""
    if _MIN_INTEGER <= value < -float(_MIN_INTEGER):
        return 0
    return NAN_TO_INTEGER if math.isnan(value) else INFINITY_TO_INTEGER if math.isinf(value) else OVERFLOW


def _call_pow(base: float, exponent: float) -> float:
    return base**exponent


@instruction(float64, float64, float64)
def _call_pow_intrinsic(builder: Any, base: Any, exponent: Any) -> Any:
    """The fences keep LLVM from replacing pow(10, x) by exp10(x) and the like, which round differently."""
    double = base.type
    fence = builder.module.declare_intrinsic(
        "llvm.arithmetic.fence", [double], ir.FunctionType(double, [double])
    )
    operands = [builder.call(fence, [operand]) for operand in (base, exponent)]
    return builder.call(builder.module.declare_intrinsic("llvm.pow", [double]), operands)


compile_as(_call_pow, lambda base, exponent: _call_pow_intrinsic(base, exponent), INLINED)


@inline
def raise_float(base: float, exponent: float) -> float:
    """`base ** exponent`. The usual exponents take products or a root, which vectorise."""
    magnitude = abs(exponent)
    square = base * base
    if magnitude == 0.5:
        power = np.sqrt(base)
    elif magnitude == 1 or magnitude == 3:
        power = base if magnitude == 1 else square * base
    elif magnitude == 2 or magnitude == 4:
        power = square if magnitude == 2 else square * square
    else:
        return _call_pow(base, exponent)
    return power if exponent > 0 else 1 / power


@inline
def raise_power(base: Power, exponent: Power) -> tuple[Power, int]:
    result_word = 1
    square = base[1]
    remaining_bits = exponent[1]
    while remaining_bits > 0:  # LLVM deletes this loop if the result is only used as a float.
        result_word = _wrapping_multiply(result_word, square if remaining_bits & 1 else 1)[0]
        square = _wrapping_multiply(square, square)[0]
        remaining_bits >>= 1
    if abs(exponent[0]) >= _MAX_EXACT_FLOAT and base[0] < 0:  # The float has lost the exponent's parity.
        return (0.0, 0), OVERFLOW
    return (raise_float(base[0], exponent[0]), result_word), ZERO_DIVISION * (base[0] == 0 > exponent[0])


@inline
def raise_integer(base: int, exponent: int) -> tuple[int, int]:
    if exponent < 0:
        return 0, NEGATIVE_POWER
    return convert_to_integer(raise_power((float(base), base), (float(exponent), exponent))[0])


@inline
def convert_to_integer(power: Power) -> tuple[int, int]:
    approximation, word = power
    if abs(approximation) < _MAX_EXACT_FLOAT:
        return int(approximation), NOT_AN_INTEGER * (int(approximation) != approximation)
    return word, OVERFLOW * (not abs(word - approximation) < 1e-9 * abs(approximation))


@inline
def convert_to_float(power: Power) -> tuple[float, int]:
    return power[0], TOO_LARGE_FOR_FLOAT * (not abs(power[0]) < math.inf)


@inline
def truncate_power(power: Power) -> tuple[int, int]:
    return (int(power[0]), 0) if abs(power[0]) < _MAX_EXACT_FLOAT else convert_to_integer(power)


@inline
def add_powers(left: Power, right: Power) -> tuple[Power, int]:
    approximation = left[0] + right[0]
    word = _wrapping_add(left[1], right[1])[0]
    magnitude = max(abs(left[0]), abs(right[0]))
    if magnitude < _MAX_EXACT_FLOAT or abs(approximation) >= max(magnitude / 1024, _MAX_EXACT_FLOAT):
        return (approximation, word), 0
    # Rounded operands cancel, so only their words can give the sum.
    return (float(word), word), convert_to_integer(left)[1] or convert_to_integer(right)[1]


@inline
def negate_power(power: Power) -> tuple[Power, int]:
    return (0.0 - power[0], negate(power[1])[0]), 0


@inline
def subtract_powers(left: Power, right: Power) -> tuple[Power, int]:
    return add_powers(left, negate_power(right)[0])


@inline
def multiply_powers(left: Power, right: Power) -> tuple[Power, int]:
    approximation = left[0] * right[0] + 0.0  # An integer 0 has no sign.
    word = _wrapping_multiply(left[1], right[1])[0]
    is_lost = max(abs(left[0]), abs(right[0])) == math.inf and min(abs(left[0]), abs(right[0])) < 1
    return (approximation, word), OVERFLOW * is_lost


@inline
def divide_powers(left: Power, right: Power) -> tuple[float, int]:
    """A divisor beyond the range of floats gives 0, provided that the dividend is small."""
    is_lost = math.isinf(left[0]) or (math.isinf(right[0]) and abs(left[0]) > _MAX_EXACT_FLOAT)
    return left[0] / right[0], OVERFLOW * is_lost


@inline
def _divide_powers_with_remainder(left: Power, right: Power) -> tuple[Power, Power, int]:
    if left[0] % 1 > 0 or right[0] % 1 > 0:  # A negative power makes this a division of floats.
        return (left[0] // right[0], 0), (left[0] % right[0], 0), 0
    dividend, dividend_error = convert_to_integer(left)
    divisor, divisor_error = convert_to_integer(right)
    (quotient, remainder), error = divide_with_remainder(dividend, divisor)
    return (
        (float(quotient), quotient),
        (float(remainder), remainder),
        dividend_error or divisor_error or error,
    )


@inline
def floor_divide_powers(left: Power, right: Power) -> tuple[Power, int]:
    quotient, _, error = _divide_powers_with_remainder(left, right)
    return quotient, error


@inline
def take_remainder_powers(left: Power, right: Power) -> tuple[Power, int]:
    _, remainder, error = _divide_powers_with_remainder(left, right)
    return remainder, error


@inline
def take_absolute_power(power: Power) -> tuple[Power, int]:
    return negate_power(power) if power[0] < 0 else (power, 0)


@inline
def take_min_power(left: Power, right: Power) -> tuple[Power, int]:
    difference, error = subtract_powers(left, right)
    return right if difference[0] > 0 else left, error


@inline
def take_max_power(left: Power, right: Power) -> tuple[Power, int]:
    difference, error = subtract_powers(left, right)
    return right if difference[0] < 0 else left, error
