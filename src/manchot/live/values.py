"""Names, durations and moments as users give them."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from numbers import Integral
from typing import Any
from unicodedata import normalize
from uuid import UUID

from manchot.errors import BadValueError, require_number

Moment = datetime | str | float
Duration = timedelta | str | float
Unit = str | int | UUID

LONGEST_NAME = 500  # Even in emoji, it fits in a PostgreSQL index.
CLOCK_SKEW = 60.0  # Seconds by which two machines' clocks may differ.

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *([smhdw]|(?:sec|second|min|minute|hour|day|week)s?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_YEAR_3000 = 32_503_680_000
# What programs write for a missing id, in lower case.
_PLACEHOLDERS = frozenset(
    {
        *("undefined", "null", "(null)", "<null>", "none", "(none)", "nan", "nat", "nil", "<nil>"),
        *("[object object]", "[object promise]", "00000000-0000-0000-0000-000000000000"),
        *("na", "n/a", "#n/a", "<na>", "#ref!", "#value!", "-", "--", "?", "```"),
        *("unknown", "(not set)", "anonymous", "anonymoususer", "guest"),
    }
)
_PERSONAL_NAMES = frozenset(("Na", "Nan", "Nat", "Nil", "nat"))  # Spelt like this, they are no placeholders.
PLACEHOLDER_PROBLEM = "is a placeholder for a missing id, which would make many visitors one unit"


def as_name(kind: str, value: object) -> str:
    """Text that any store can hold. A whole number or a UUID stands for its usual text."""
    if not isinstance(value, str):
        if not isinstance(value, Integral | UUID) or isinstance(value, bool):
            raise BadValueError(f"{kind} must be text, a whole number or a UUID, not {value!r:.80}.")
        value = str(value)
    if not value or value.isspace() or len(value) > LONGEST_NAME or _UNSTORABLE.search(value):
        raise BadValueError(f"{kind} must be 1 to {LONGEST_NAME} characters of text, not {value!r:.80}.")
    return value


def is_placeholder(value: object) -> bool:
    """Whether `value` is what a program writes in place of a missing id, such as `undefined`."""
    return isinstance(value, str) and value.strip().lower() in _PLACEHOLDERS and value not in _PERSONAL_NAMES


def normalize_unit(value: object) -> str:
    """A unit as it is stored: a visitor is the same whichever way a file encodes their name's accents."""
    return normalize("NFC", as_name("A unit", value))


def as_unit(value: object) -> str:
    """`normalize_unit`, for a unit that is given a decision or a reward, which cannot be a placeholder."""
    if is_placeholder(value):
        raise BadValueError(f"The unit {value!r} {PLACEHOLDER_PROBLEM}. Give the real id, or no unit.")
    return normalize_unit(value)


def as_units(values: Iterable[Any]) -> list[str | None]:
    """`as_unit` for each but None. A list of plain ASCII names, the usual case, is checked all at once."""
    units = list(values)
    plain = set(map(type, units)) == {str} and (text := "".join(units)).isascii() and "\0" not in text
    keys = map(str.lower, map(str.strip, units))
    if plain and max(map(len, units)) <= LONGEST_NAME and (_PLACEHOLDERS | {""}).isdisjoint(keys):
        return units
    return [unit if unit is None else as_unit(unit) for unit in units]


def listed(values: object) -> list:
    """Several values, or one alone: text is not a list of its letters."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def is_table(value: object) -> bool:
    """Whether `value` is the path of a file or a data frame."""
    return isinstance(value, str | os.PathLike) or hasattr(value, "columns")


def as_seconds(window: Duration) -> float:
    if isinstance(window, timedelta):
        window = window.total_seconds()
    elif isinstance(window, str):
        if not (match := _DURATION.fullmatch(window.strip().lower())):
            raise BadValueError(f"window must be a duration such as 90s, 30m, 1h or 7d, not {window!r}.")
        window = float(match[1]) * _SECONDS[match[2][0]]
    return require_number("window", window, 0, strict=True)


def as_time(moment: Moment) -> float:
    """Seconds since 1970, from those, a datetime or ISO 8601 text."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment.strip().upper())
        except ValueError:
            raise BadValueError(f"A time is written like 2027-01-31T14:05:00Z, not {moment!r:.80}.") from None
    if isinstance(moment, datetime):
        if moment.tzinfo is None:
            raise BadValueError(f"The time {moment} has no time zone. Add one, such as Z or +01:00.")
        moment = moment.timestamp()
    return require_number("A time, in seconds since 1970,", moment, 0, _YEAR_3000)


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
