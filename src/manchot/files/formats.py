"""Identifying a file's format from its first bytes, and bounding what a compressed file expands to."""

import re

from manchot.errors import FileError

MAX_COMPRESSION_RATIO = 100
MIN_EXPANSION_LIMIT = 16 * 10**6  # A file of any size may expand to this many bytes.

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "Parquet": rb"PAR1",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "xls": rb"\xd0\xcf\x11\xe0",
    "JSON Lines": rb'\s*\{\s*["}]',
    "a JSON array": rb'\s*\[\s*[\[{"\]]',
    "bzip2 (bz2)": rb"BZh[1-9](1AY|\x17rE)",
    "xz": rb"\xfd7zXZ",
    "Zstandard (zstd)": rb"\x28\xb5\x2f\xfd",
    "LZ4": rb"\x04\x22\x4d\x18",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar[\0 ]",
    "PDF": rb"%PDF-",
    "RTF": rb"\{\\rtf",
    "HTML": rb"(?i:\s*<(!doctype html|html|head|body|meta|div|table)\b)",
    "XML": rb"\s*<\?xml",
    "a Markdown table": rb"\s*\|[^\n]*\n[ |:]*---[-| :]*\n",
    "a SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "Feather (Arrow IPC)": rb"ARROW1|FEA1|\xff\xff\xff\xff",
    "Avro": rb"Obj\x01",
    "ORC": rb"ORC[\0-\x08\x0a\x11]",
    "HDF5": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a MATLAB file": rb"MATLAB \d",
    "an R data file": rb"RD[XA]\d\n|X\n\0\0",
    "an SPSS file": rb"\$FL[23]",
    "a Stata file": rb"<stata_dta>",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
}


def identify_format(data: bytes) -> str | None:
    """The name of the format whose signature starts `data`. Delimited text has none."""
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, data, re.DOTALL)), None)


def build_format_error(name: str, format_name: str) -> FileError:
    """The error for a file in a format that is not read."""
    return FileError(
        f"Cannot read {name}: it is {format_name}. "
        "Save the table as CSV, TSV or JSON Lines (plain or gzip), as xlsx or as Parquet."
    )


def compute_expansion_limit(compressed_size: int) -> int:
    """The most bytes that a file of `compressed_size` bytes may expand to."""
    return max(MIN_EXPANSION_LIMIT, MAX_COMPRESSION_RATIO * compressed_size)
