import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manchot.errors import BadValueError
from manchot.files.logs import read_log
from manchot.files.write import write_table

FRAME = pl.DataFrame({"arm": ["=1+1", "Été"], "reward": [-0.5, 1.125], "@note": ["a;b", None]})
NAMES = st.text("=+-@',;|\t\"\n\\ aé07", min_size=1, max_size=5).filter(lambda name: name == name.strip())


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(FRAME, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().decode() == "arm,reward,'@note\n'=1+1,-0.5,a;b\nÉté,1.125,\n"


def test_a_signed_number_is_written_unchanged(tmp_path):
    units = ["+33612345678", "-42", "-0.5", "+1e3", "+1-555", "-1+cmd|x", "'+336"]
    write_table(pl.DataFrame({"unit": units}), tmp_path / "a.csv")
    expected = ["unit", "+33612345678", "-42", "-0.5", "+1e3", "'+1-555", "'-1+cmd|x", "''+336"]
    assert (tmp_path / "a.csv").read_text().split() == expected


def test_a_signed_number_written_after_an_apostrophe_reads_back(saved):
    assert read_log(saved("arm,reward\n'+336,1\n+336,0\n'-5,1\n")).names == ["+336", "-5"]


def test_a_stream_for_a_french_spreadsheet(tmp_path):
    write_table(FRAME.iter_slices(1), tmp_path / "a.csv", french=True)
    expected = "\ufeffarm;reward;'@note\n'=1+1;-0,5;\"a;b\"\nÉté;1,125;\n"
    assert (tmp_path / "a.csv").read_bytes().decode() == expected


def test_a_stream_as_parquet(tmp_path):
    write_table(FRAME.iter_slices(1), tmp_path / "a.parquet")
    assert [pl.read_parquet(path).equals(FRAME) for path in tmp_path.iterdir()] == [True]


def test_a_stream_that_fails_leaves_the_old_file(tmp_path):
    def interrupted():
        yield FRAME
        raise KeyboardInterrupt

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(interrupted(), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_csv_is_not_passed_off_as_a_workbook(tmp_path):
    with pytest.raises(BadValueError, match=r"Use \.csv"):
        write_table(FRAME, tmp_path / "a.xlsx")


@given(
    rows=st.lists(st.tuples(NAMES, st.floats(-1e30, 1e30) | st.just(1.125)), min_size=1, max_size=5),
    french=st.booleans(),
    extension=st.sampled_from(["csv", "tsv", "parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, rows, french, extension):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{extension}"
    frame = pl.DataFrame(rows, ["arm", "reward"], orient="row").with_row_index("id")
    write_table(frame.with_columns(probability=0.5, status=pl.lit("counted")), path, french=french)
    log = read_log(path)
    assert [(log.names[arm], reward) for arm, reward in zip(log.arms, log.rewards, strict=True)] == rows
