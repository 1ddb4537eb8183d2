"""Converting a column of text to seconds since 1970. A cell that cannot be converted becomes null."""

import polars as pl

_SAMPLE_SIZE = 100
_UNIX_SECONDS = (1e8, 1e11)  # From 1973 to 5138: neither a date such as 20260131, nor milliseconds.
_LOCAL_DATE = r"^([0-9]{4}/[0-9]{1,2}/[0-9]{1,2}|[0-9A-Za-z]{1,9}[-/. ][0-9A-Za-z]{1,9},?[-/. ][0-9]{4})\b,?"
_LOCAL_DATE_LAYOUTS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y")
_DATE_LAYOUT = "%Y-%m-%d"
_TIME_LAYOUTS = [
    f"{_DATE_LAYOUT}{separator}{clock}{offset}"
    for separator in "T "
    for clock in ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
    for offset in ("%#z", " UTC", "")
]


def parse_instants(text: pl.Series, zone: str | None) -> pl.Series:
    """Exact times, from ISO 8601 or Unix seconds. One with no offset is in `zone`, if there is one."""
    numbers = text.cast(pl.Float64, strict=False)
    return _parse_layouts(text, _TIME_LAYOUTS, zone, numbers.set(~numbers.is_between(*_UNIX_SECONDS), None))


def parse_sort_keys(text: pl.Series) -> pl.Series:
    """Numbers that order the rows, from times with or without an offset, dates, or numbers in any unit."""
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    return _parse_layouts(text, [*_TIME_LAYOUTS, _DATE_LAYOUT], "UTC", numbers)


def _parse_layouts(text: pl.Series, layouts: list[str], zone: str | None, seconds: pl.Series) -> pl.Series:
    """`seconds`, with its nulls filled in from `text`. The layouts that fit the first cells go first."""
    text = _convert_to_iso_dates(text)
    pending = (seconds.is_null() & text.str.contains("^[0-9]{4}-")).arg_true()
    sample = text.gather(pending.head(_SAMPLE_SIZE))
    for layout in sorted(layouts, key=lambda layout: _parse_layout(sample, layout, zone).null_count()):
        if pending.is_empty():
            break
        parsed = _parse_layout(text.gather(pending), layout, zone)
        seconds = seconds.scatter(pending, parsed)
        pending = pending.filter(parsed.is_null())
    return seconds


def _parse_layout(text: pl.Series, layout: str, zone: str | None) -> pl.Series:
    times = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    if not layout.endswith(("%#z", "UTC")):
        if zone is None:
            return pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
        times = times.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return times.dt.epoch("us") / 1e6


def _convert_to_iso_dates(text: pl.Series) -> pl.Series:
    """Rewrite dates such as `31/01/2026` or `Jan 31, 2026`, if exactly one layout reads them all."""
    if not text.head(_SAMPLE_SIZE).str.contains(_LOCAL_DATE).any():
        return text
    local_dates = text.str.extract(_LOCAL_DATE).str.replace_all(r"[-/., ]+", " ")
    readings = [local_dates.str.to_date(layout, strict=False) for layout in _LOCAL_DATE_LAYOUTS]
    complete = [dates for dates in readings if dates.count() == local_dates.count()]
    if not complete or not all(dates.equals(complete[0]) for dates in complete):
        return text
    iso_text = complete[0].cast(pl.String) + text.str.replace(_LOCAL_DATE, "")
    return iso_text.zip_with(local_dates.is_not_null(), text)
