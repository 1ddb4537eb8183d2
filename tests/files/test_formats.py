import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tracemalloc
import zipfile
from compression import zstd
from contextlib import closing

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from manchot.errors import BadValueError, FileError, ManchotError
from manchot.files.arms import read_arms
from manchot.files.logs import read_log

CSV = b"arm,reward\nA,1\nB,0\nA,0\n"
JSON_LINES = (
    b'{"arm": "A", "reward": true}\n\n{"reward": 0, "arm": "B", "tags": [1]}\n{"arm": "A", "reward": 0.0}'
)
ROWS = [["arm", "reward"], ["A", 1], ["B", 0], ["A", 0]]


@pytest.fixture
def save_bytes(tmp_path):
    def save(data):
        (tmp_path / "table").write_bytes(data)
        return tmp_path / "table"

    return save


def build_zip():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("log.csv", CSV)
    return data.getvalue()


def build_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table log (arm, reward)")
        return connection.serialize()


@pytest.mark.parametrize(
    "data",
    [gzip.compress(CSV), JSON_LINES, gzip.compress(JSON_LINES), JSON_LINES.decode().encode("utf-16")],
    ids=["csv.gz", "jsonl", "jsonl.gz", "utf-16 jsonl"],
)
def test_gzip_and_json_lines(save_bytes, data):
    path = save_bytes(data)
    assert read_log(path).rewards.tolist() == [1, 0, 0]
    assert read_arms(path).means.tolist() == [0.5, 0]


def test_json_lines_keep_long_ids_and_show_nested_keys(save_bytes):
    lines = [{"arm": 10**20 + index, "reward": 1, "action": {"probability": 0.5}} for index in range(2)]
    log = read_log(save_bytes("\n".join(map(json.dumps, lines)).encode()))
    assert log.names == [str(10**20), str(10**20 + 1)]
    assert log.usage.columns["propensity"] == "action.probability"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"arm": "A"', "line 5 is not a whole JSON object"),
        (b"[1]", "line 5 is not a JSON object"),
        (b'{"arm": "A", "reward": "x"}', "line 5, column 'reward': 'x' is not a number"),
        (b'{"arm": "\\ud800", "reward": 1}', "invalid Unicode"),
        (b'{"a":' * 100_000, "deeper than the limit of 64"),
        (b'{"arm": "A", "reward": ' + b"9" * 5000 + b"}", "limit of 400 digits"),
        (json.dumps(dict.fromkeys(range(2000))).encode(), "1,000 distinct keys"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_json_lines(save_bytes, line, message):
    with pytest.raises(ManchotError, match=message):
        read_log(save_bytes(JSON_LINES + b"\n" + line))


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (build_zip(), "zip archive"),
        (b'[{"arm": "A", "reward": 1}]', "JSON array"),
        (b'{\n  "arm": ["A"]\n}', "only as JSON Lines"),
        (bz2.compress(CSV), "bzip2"),
        (lzma.compress(CSV), "xz"),
        (zstd.compress(CSV), "Zstandard"),
        (gzip.compress(gzip.compress(CSV)), "gzip"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\xef\xbb\xbf<!DOCTYPE html><table>", "HTML"),
        (b'<?xml version="1.0"?><rows/>', "XML"),
        (build_sqlite(), "SQLite"),
        (pl.read_csv(CSV).write_ipc(None).getvalue(), "Feather"),
        (gzip.compress(CSV)[:-9], "damaged gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_rejected_by_name(save_bytes, data, name):
    with pytest.raises(FileError, match=name):
        read_log(save_bytes(data))


def test_short_lines_under_a_wide_header_cannot_exhaust_memory(save_bytes):
    header = b"arm,reward" + b",x" * 1000
    with pytest.raises(FileError, match="most lines lack most of the 1,002 fields"):
        read_log(save_bytes(header + b"\nA,1" + b",0" * 1000 + b"\n" * 10**6))


def test_a_gzip_bomb_is_rejected_in_constant_memory(save_bytes):
    path = save_bytes(gzip.compress(CSV + b"A,1\n" * 10**7))
    tracemalloc.start()
    with pytest.raises(FileError, match="expands beyond the limit"):
        read_log(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5 * 10**6


@given(st.lists(st.sampled_from(["arm", "reward", "views", "clicks", "A", "1", "0,5", *',;\t"\n\n\r{é'])))
def test_any_text_is_read_or_rejected_with_a_message(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_text("".join(tokens), "utf-8")
    try:
        outcome = read_arms(path).description
    except ManchotError as error:
        outcome = str(error)
    assert "random.csv" in outcome


@pytest.mark.parametrize(
    "other_sheet",
    [ROWS, [["Variant", "Clicked"], *ROWS[1:]], ROWS[1:], [["arm", "views", "clicks"], ["A", 9, 1]]],
    ids=["same headings", "other headings", "no header", "other form"],
)
def test_a_second_like_sheet_needs_an_option(workbook, other_sheet):
    path = workbook(First=ROWS, Second=other_sheet)
    for read in (read_arms, read_log):
        with pytest.raises(BadValueError, match=r"(?s)'First', 'Second'.*--sheet"):
            read(path)
        usage = read(path, sheet="first").usage
        assert (usage.sheet, usage.unused_sheets) == ("First", ["Second"])
    with pytest.raises(BadValueError, match="Unknown sheet 'Third'"):
        read_log(path, sheet="Third")


def test_unlike_sheets_are_reported(workbook):
    legend = [["arm", "description"], ["A", "The old page"]]
    log = read_log(workbook(Notes=[["Notes"], ["Read me"]], Data=ROWS, Legend=legend))
    assert log.description.endswith("unused sheets: 'Notes', 'Legend'")


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576", "XFD9"])
def test_a_stray_far_cell_is_rejected_before_it_is_allocated(tmp_path, cell):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        clean_sheet = book.add_worksheet("Clean")
        stray_sheet = book.add_worksheet("Stray")
        for index, row in enumerate(ROWS):
            clean_sheet.write_row(index, 0, row)
            stray_sheet.write_row(index, 0, row)
        clean_sheet.write_blank(cell, None, book.add_format({"bold": True}))
        stray_sheet.write(cell, " ")
    with pytest.raises(FileError, match=r"sheet 'Stray' has 9 values.*stray cell"):
        read_log(path)
    assert read_log(path, sheet="Clean").rewards.tolist() == [1, 0, 0]


@pytest.mark.parametrize("gap_row_count", [1, 10**6])
def test_an_ods_sheet_is_read_unless_it_has_a_stray_far_cell(tmp_path, gap_row_count):
    def build_row(cells, repeat_count=1):
        start = '<table:table-cell office:value-type="string"><text:p>'
        xml = "".join(f"{start}{cell}</text:p></table:table-cell>" for cell in cells) or "<table:table-cell/>"
        return f'<table:table-row table:number-rows-repeated="{repeat_count}">{xml}</table:table-row>'

    rows = [*map(build_row, ROWS[:-1]), build_row([], gap_row_count), build_row(ROWS[-1])]
    path = tmp_path / "book.ods"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<body><table:table table:name="Log">{"".join(rows)}</table:table></body>'
        )
    if gap_row_count == 1:
        assert read_log(path).rewards.tolist() == [1, 0, 0]
    else:
        with pytest.raises(FileError, match=r"sheet 'Log' has 8 values.*stray cell"):
            read_log(path)
