"""Converting a column of cells to text, labels or numbers. A cell that cannot be converted becomes null."""

import re
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.files.numbers import GROUP_MARKS, MINUS_SIGNS

FORMULA_START = r"'*[=+\-@\t\r]"  # What a spreadsheet would run, once any apostrophes are gone.
DECIMAL_POINT = (
    r"^-?0\.|\.([0-9]{1,2}|[0-9]{4,})$"  # In a plain number, a point that sets no thousands apart.
)
CURRENCY_SIGN = "[€$£]"
BOOLEANS = dict.fromkeys(("true", "vrai", "yes", "oui"), "1") | dict.fromkeys(
    ("false", "faux", "no", "non"), "0"
)
MISSING_VALUES = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--"})

_GROUPS = r"^[+-]?[1-9][0-9]{{0,2}}({mark}[0-9]{{3}}){repeat}%?$"
_ONE_COMMA = _GROUPS.format(mark=",", repeat="")
_ONE_POINT = _GROUPS.format(mark=r"\.", repeat="")
_COMMA_GROUPS = _GROUPS.format(mark=",", repeat=r"+(\.[0-9]*)?")
_POINT_GROUPS = _GROUPS.format(mark=r"\.", repeat="+(,[0-9]*)?")
_LABEL_SAMPLE_ROWS = 1 << 16  # Rows within which a log has usually shown every arm.


def convert_to_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, null where empty."""
    text = cells.cast(pl.String)
    if cells.dtype.is_float():
        return text.str.strip_suffix(".0")
    return text.str.strip_chars().replace("", None)


def unescape_formulas(text: pl.Series) -> pl.Series:
    """`text` without the apostrophe that `write_table` puts before a formula."""
    return text.str.replace(f"^'({FORMULA_START})", "$1")


def convert_to_floats(numbers: pl.Series) -> NDArray[np.float64]:
    """One array, NaN where empty. Chunk by chunk, a long column is copied to new memory only once."""
    values = np.empty(len(numbers))
    start = 0
    for chunk in numbers.get_chunks():
        values[start : start + len(chunk)] = chunk.cast(pl.Float64).to_numpy()
        start += len(chunk)
    return values


def encode_labels(cells: pl.Series, *, is_escaped: bool, sort: bool) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct texts, and each cell's index among them. Only distinct cells are handled as text."""
    categories = cells if cells.dtype == pl.Categorical else cells.cast(pl.String).cast(pl.Categorical)
    ids = categories.fill_null("").to_physical()
    for row_count in (_LABEL_SAMPLE_ROWS, len(ids)):  # Hashing a long column is slow, and seldom needed.
        first_rows = ids.head(row_count).arg_unique()
        spellings = convert_to_text(cells.gather(first_rows)).fill_null("").str.normalize("NFC")
        if is_escaped:
            spellings = unescape_formulas(spellings)
        names = spellings.unique(maintain_order=True).to_list()
        if sort:
            names.sort(key=_build_natural_sort_key)
        code_by_id = np.full(cast(int, ids.max() or 0) + 1, -1, np.int32)
        code_by_id[ids.gather(first_rows).to_numpy()] = (
            spellings.cast(pl.Enum(names)).to_physical().to_numpy()
        )
        codes = np.concatenate([code_by_id.take(chunk.to_numpy()) for chunk in ids.get_chunks()])
        if codes.min(initial=0) == 0:
            break
    return names, codes


def _build_natural_sort_key(name: str) -> tuple[str, str]:
    """A key under which 2 comes before 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name


def find_decimal_marks(text: pl.Series) -> set[str]:
    """The decimal marks that some cell proves: `0,5` shows a comma, `1,200` shows nothing."""
    digits = _strip_formatting(text.unique())
    return {
        mark
        for mark, groups in ((",", _COMMA_GROUPS), (".", _POINT_GROUPS))
        if (digits.str.contains(rf"[{mark}][0-9]+%?$") & ~digits.str.contains(groups)).any()
    }


def may_have_groups(text: pl.Series) -> bool:
    """Whether a cell such as `1,200` or `1.200` makes the numbers depend on the decimal mark."""
    is_long_enough = cast(int, text.str.len_bytes().max() or 0) >= len("1.200")
    return is_long_enough and text.str.contains(r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$").any()


def find_ambiguous(text: pl.Series, decimal_marks: set[str], *, is_money: bool) -> pl.Series:
    """Where `1,200` or `1.200` could be 1200 or 1.2, given the `decimal_marks` that other cells prove."""
    digits = _strip_formatting(text)
    # Money has no third decimal, and a program that writes 1.2 as 1.200 writes 950 as 950.000.
    suggests_groups = is_money or digits.str.contains(r"^[+-]?([0-9]{2,}|[0-9]+(\.[0-9]{3}){2,})$").any()
    is_point_unclear = "," in decimal_marks or (not decimal_marks and suggests_groups)
    unclear_commas = digits.str.contains(_ONE_COMMA) & (len(decimal_marks) != 1)
    return (unclear_commas | (digits.str.contains(_ONE_POINT) & is_point_unclear)).fill_null(False)


def parse_numbers(text: pl.Series, decimal_marks: set[str] | None) -> pl.Series:
    """Numbers as people write them. With `decimal_marks` None, as for counts, `1.200` is 1200."""
    distinct = text.drop_nulls().unique()
    cell = pl.col("digits")
    is_decimal_comma = cell.str.contains(_ONE_COMMA) & (decimal_marks == {","})
    is_decimal_point = cell.str.contains(_ONE_POINT) & (decimal_marks is not None)
    number = (
        pl.when(cell.str.contains(_COMMA_GROUPS) & ~is_decimal_comma)
        .then(cell.str.replace_all(",", ""))
        .when(cell.str.contains(_POINT_GROUPS) & ~is_decimal_point)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .otherwise(cell.str.replace(",", "."))
        .str.replace("%$", "e-2")  # Unlike a division, this makes 0.7% the very same number as 0.007.
        .cast(pl.Float64, strict=False)
    )
    numbers = _strip_formatting(distinct).to_frame("digits").select(number).to_series()
    return text.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)


def _strip_formatting(text: pl.Series) -> pl.Series:
    """Cells without currency signs, spaces between thousands or typographic minus signs."""
    bare = text.str.to_lowercase().replace(BOOLEANS).str.replace_all(rf"\s*{CURRENCY_SIGN}\s*", "")
    bare = bare.str.replace(f"[{MINUS_SIGNS}]", "-").str.replace(r"\s+%$", "%")
    return bare.str.replace_all(f"[{GROUP_MARKS}]([0-9]{{3}})\\b", "$1")
