"""Numbers, names and JSON as text."""

import json
import re
from collections.abc import Mapping
from math import isfinite, isnan
from typing import Any

MISSING = "-"

# Controls, lone surrogates, line separators and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_FULL = range(-4, 7)  # The powers of ten that need no exponent.
_ROUNDING = 1e-13
_UNITS = ((365.25 * 86400, "years"), (86400, "days"), (3600, "h"), (60, "min"), (1, "s"))


def number(value: float | None, digits: int = 3) -> str:
    """`value` to `digits` significant digits or to the unit: 0.000123, 0.5, 12.3, 123,457, 1.23e9."""
    if value is None or isnan(value):
        return MISSING
    if not isfinite(value):
        return str(value)
    return _rounded(value, digits - 1 - _exponent(value, digits), trim=True)


def count(value: int | float) -> str:
    """A whole number, exactly: 10,000, 1,234,567, 1e12."""
    whole = int(value)
    leading = str(whole).rstrip("0")
    return f"{leading}e{len(str(whole)) - 1}" if len(leading) == 1 and whole >= 10**7 else f"{whole:,}"


def estimate(value: float | None, margin: float | None) -> str:
    """`value ± margin`, both rounded at the margin's second digit: 45.6 ± 1.2."""
    if value is None or not margin or not isfinite(value + margin) or margin < _ROUNDING * abs(value):
        return number(value)
    decimals = 1 - _exponent(margin, 2)
    # Beside a margin written in full, an exponent would hide which digit it bears on.
    in_full = _exponent(margin, 6) in _IN_FULL and abs(value) >= 1
    shown = _in_full(value, decimals) if in_full else _rounded(value, decimals)
    return f"{shown} ± {_rounded(margin, decimals)}"


def asymmetric_estimate(value: float, low: float, high: float) -> str:
    """`value [low, high]`, rounded at the second digit of the interval's width: 45.6 [44.4, 52.1]."""
    decimals = max(1 - _exponent(each, 2) for each in (high - low, value))
    return f"{_rounded(value, decimals) if value else 0} {interval(low, high)}"


def interval(low: float | None, high: float | None) -> str:
    """`[low, high]`, with enough digits to tell the two ends apart."""
    if low is None or high is None or not isfinite(high - low) or low == high:
        return MISSING if number(low) == number(high) == MISSING else f"[{number(low)}, {number(high)}]"
    decimals = 1 - _exponent(high - low, 2)
    ends = (_rounded(end, max(decimals, 1 - _exponent(end, 2)) if end else 0) for end in (low, high))
    return f"[{', '.join(ends)}]"


def percent(share: float | None, digits: int = 3) -> str:
    """A share such as 0.0123 as 1.23%. Only 0 reads 0%, and only 1 reads 100%."""
    if share is None or not isfinite(share):
        return number(share)
    text = number(100 * share, digits)
    return f">{100 - 10 ** min(2 - digits, 0)}%" if text == "100" and share < 1 else f"{text}%"


def duration(seconds: float) -> str:
    """A span of time in the largest unit that it fills twice: 0.25 s, 90 s, 12 min, 3.5 days."""
    size, unit = next(((size, unit) for size, unit in _UNITS if seconds >= 2 * size), _UNITS[-1])
    return f"{number(seconds / size, 2)} {unit}"


def printable(text: str) -> str:
    """`text` on one line, with its control characters spelt out, so that none can act."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def json_text(value: object, indent: int | None = 2) -> str:
    """Strict, ASCII-only JSON: NumPy values become plain ones, NaN and infinities become null."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def _exponent(value: float, digits: int) -> int:
    """The power of ten of the first digit of `value`, once rounded to `digits` digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def _in_full(value: float, decimals: int) -> str:
    return f"{value:z,.{max(decimals, 0)}f}"


def _rounded(value: float, decimals: int, *, trim: bool = False) -> str:
    """`value` rounded at `decimals`, with an exponent where zeros would crowd it."""
    exponent = _exponent(value, 6)
    if exponent in _IN_FULL:
        text, suffix = _in_full(value, decimals), ""
    else:
        text, _, power = f"{value:.{min(max(exponent + decimals, 0), 15)}e}".partition("e")
        suffix = f"e{int(power)}"
    return (text.rstrip("0").rstrip(".") if trim and "." in text else text) + suffix
