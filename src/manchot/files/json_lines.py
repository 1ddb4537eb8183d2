"""JSON Lines: one object on each line."""

import io
import json
from collections.abc import Iterator
from itertools import batched, chain
from typing import Any

import polars as pl

from manchot.errors import FileError
from manchot.files.grid import Grid
from manchot.files.limits import check_json_limits

_BATCH_LINE_COUNT = 10_000
_MAX_KEY_COUNT = 1_000
# Numbers keep their spelling, so that an id of 20 digits loses none.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def read_json_lines(name: str, data: bytes) -> Grid:
    """Read each key as a column of text. The keys of a nested object become `outer.inner`."""
    frames = []
    keys: dict[str, None] = {}
    for batch in batched(enumerate(map(bytes.decode, io.BytesIO(data)), 1), _BATCH_LINE_COUNT, strict=False):
        records = [_parse_line(name, *numbered_line) for numbered_line in batch]
        keys |= dict.fromkeys(chain.from_iterable(records))
        if len(keys) > _MAX_KEY_COUNT:
            raise FileError(f"{name} has more than the limit of {_MAX_KEY_COUNT:,} distinct keys.")
        columns = {key: [record.get(key) for record in records] for key in keys}
        try:
            frames.append(pl.DataFrame(columns, dict.fromkeys(keys, pl.String)))
        except UnicodeEncodeError as error:
            raise FileError(f"{name} has invalid Unicode in {error.object[:40]!a}.") from None
    return Grid(list(keys), pl.concat(frames, how="diagonal"), row_noun="line")


def _parse_line(name: str, line_number: int, line: str) -> dict[str, str | None]:
    check_json_limits(line, f"{name}, line {line_number}")
    try:
        record = _DECODER.decode(line) if line.strip() else {}
    except json.JSONDecodeError as error:
        raise FileError(
            f"{name}, line {line_number} is not a whole JSON object ({error.msg}). "
            "JSON is read only as JSON Lines, with one object on each line."
        ) from None
    if not isinstance(record, dict):
        raise FileError(f"{name}, line {line_number} is not a JSON object, as JSON Lines requires.")
    is_flat_text = set(map(type, record.values())) == {str}
    return record if is_flat_text else dict(_flatten_object(record))


def _flatten_object(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_object(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if value is None or isinstance(value, str) else str(value)
