from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

from manchot.errors import BadValueError, FileError, ManchotError
from manchot.files.reader import read_table
from manchot.files.roles import ARM, REWARD, TIME, TRIALS

ROLES = [ARM, REWARD, TRIALS, TIME]
MOMENT = datetime(2026, 1, 31, 13, 5, tzinfo=UTC)


def read(source):
    table = read_table(source, ROLES)
    names, arms = table.read_labels(table.use_role(ARM))
    return [(names[arm], reward) for arm, reward in zip(arms, read_rewards(table), strict=True)]


def read_rewards(table):
    return table.read_quantities(table.use_role(REWARD))


def read_counts(table):
    return table.read_counts(table.use_role(TRIALS))


def read_times(table, zone=None):
    return table.read_instants(table.use_role(TIME), zone)


def build_table(saved, heading, cells):
    return read_table(saved(f"arm;{heading}\n" + "".join(f"A;{cell}\n" for cell in cells)), ROLES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "arm,reward\nÉté,0.5\nB,1",
        "bras;gain\r\nÉté;0,5\r\nB;1\r\n;\r\n",
        "arm\treward\rÉté\t0.5\rB\t1\r",
        'Essai "janvier",\n,\n\n ARM , Récompense (€) \n\nÉté,50%\n  \nB,VRAI\n',
        "Reward\nName,January\n\nreward,x,arm\n0.5,,Été\n1,,B\n",
        'arm,reward,\n"Été", "0,5",\nB ,1,,\n',
        "Essai, janvier, Paris\nbras;gain\nÉté;0,5\nB;1,0\n",
        "sep=|\narm|reward\nÉté|0,50 €\nB|true\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text, encoding):
    assert read(saved(text, encoding)) == [("Été", 0.5), ("B", 1)]


@pytest.mark.parametrize(
    ("last", "row"),
    [("B,0,", ("B", 0)), ("Été,1", ("Été", 1)), ("A,FAUX", ("A", 0)), ('5" x,1', ('5" x', 1))],
)
def test_the_end_of_a_long_file_need_not_resemble_its_start(saved, last, row):
    rows = read(saved("arm,reward\n" + "a long name for an arm,1\n" * 6000 + last, "cp1252"))
    assert (len(rows), rows[-1]) == (6001, row)


@pytest.mark.parametrize("first_reward", ["12", "0.25"])
@pytest.mark.parametrize(
    "last_rows",
    [
        "007,2,1",
        "B,1.200,1",
        "B,50%,1",
        "B,x,1",
        "B,,1",
        ",1,1",
        " \n,,\nB,1,NA",
        "B,1,1,9",
        'B,1,"1\nB,0,1"',
    ],
)
def test_a_large_file_reads_like_a_small_one(saved, first_reward, last_rows):
    def read_last_row(row_count):
        path = saved(
            "arm,reward,age\n" + f"a long name for an arm,{first_reward},30\n" * row_count + last_rows
        )
        try:
            return read(path)[row_count:]
        except ManchotError as error:
            return str(error).replace(f"line {row_count + 2}", "the last line")

    assert read_last_row(40_000) == read_last_row(60)


def test_names_stay_as_written(saved):
    path = saved('arm,reward\n007,TRUE\n7,FALSE\n"a\nb",TRUE\nNA,FALSE\n')
    assert read(path) == [("007", 1), ("7", 0), ("a\nb", 1), ("NA", 0)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "0,5"], [1.2, 0.5]),
        (["1,200", "0.5"], [1200, 0.5]),
        (["1,200", "1,200,000.5"], [1200, 1200000.5]),
        (["1.200", "3"], [1.2, 3]),
        (["1.200", "950.000"], [1.2, 950]),
        (["$1.200", "$9.50", "$950"], [1.2, 9.5, 950]),
        (["1\u202f200,5", "1.200,5", "\u22120,125", "1,5E-3"], [1200.5, 1200.5, -0.125, 0.0015]),
        (["0,7 %", "faux", "$3"], [0.007, 0, 3]),
    ],
)
def test_numbers(saved, cells, values):
    assert read_rewards(build_table(saved, "reward", cells)).tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["3", "1,200"],
        ["0,5", "1.200"],
        ["0,5", "1,200", "0.5"],
        ["950 €", "1.200 €"],
        ["€5", "€1.200"],
        ["950", "1.200"],
        ["1.200.000", "1.200"],
    ],
)
def test_a_number_that_reads_two_ways_is_refused(saved, cells):
    with pytest.raises(BadValueError, match=r"line 3, column 'reward': '€?1.200( €)?' is ambiguous"):
        read_rewards(build_table(saved, "reward", cells))


def test_a_currency_in_the_heading_makes_three_decimals_ambiguous(saved):
    with pytest.raises(BadValueError, match=r"'1\.200' is ambiguous"):
        read_rewards(build_table(saved, "Montant (€)", ["1.200"]))


def test_two_currencies_are_rejected(saved):
    with pytest.raises(BadValueError, match=r"line 3, column 'reward': '\$5' is not in €"):
        read_rewards(build_table(saved, "reward", ["5 €", "$5"]))


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize(
    "rows",
    [
        ['A|1|"best pizza', "B|0|soup", 'B|1|12 inch"', "A|0|x"],
        ['"A|1|x', "B|0|y", 'B"|1|z'],
        ['A|1|"best pizza', "B|0|soup"],
    ],
)
def test_an_open_quote_cannot_swallow_rows(saved, separator, rows):
    with pytest.raises(FileError, match=r"line 2: a quote is (misplaced or )?left open"):
        read(saved("\n".join(["arm|reward|query", *rows, ""]).replace("|", separator)))


def test_prose_may_span_lines(saved):
    path = saved('arm,reward,comment\nA,1,"Dear all,\nfirst, second, third\nbye"\nB,0,\n')
    assert read(path) == [("A", 1), ("B", 0)]


def test_a_bar_inside_the_ids_of_a_single_column_is_no_separator(saved):
    table = read_table(saved("arm\nauth0|1\nauth0|2\n"), ROLES)
    assert table.read_text(table.use_role(ARM)).to_list() == ["auth0|1", "auth0|2"]


def test_a_percent_sign_in_the_heading_is_the_unit(saved):
    assert read_rewards(build_table(saved, "reward (%)", ["50", "20%"])).tolist() == [0.5, 0.2]
    with pytest.raises(BadValueError, match="a percentage or a fraction"):
        read_rewards(build_table(saved, "reward (%)", ["0.5"]))


def test_counts(saved):
    assert set(read_counts(build_table(saved, "count", ["1,200", "1.200", "1 200", "1200.0"]))) == {1200}
    for cell in ("1,5", "-1", "1e16"):
        with pytest.raises(BadValueError, match=f"line 2, column 'count': '{cell}' is not a count"):
            read_counts(build_table(saved, "count", [cell]))


def test_times(saved):
    cells = ["2026-01-31T13:05:00Z", "2026-01-31 14:05:00.000+01:00", "2026-01-31 13:05 UTC", "1769864700"]
    cells += ["2026-01-31 08:05:00 -0500", "2026-01-31T14:05+01"]
    assert set(read_times(build_table(saved, "time", cells))) == {MOMENT.timestamp()}
    local = build_table(saved, "time", ["2026-01-31 14:05", "31/01/2026 14:05:00"])
    assert set(read_times(local, zone="Europe/Paris")) == {MOMENT.timestamp()}
    assert read_times(build_table(saved, "Created (UTC)", ["1/31/2026 13:05"])) == MOMENT.timestamp()
    with pytest.raises(BadValueError, match="Unknown time zone"):
        read_times(local, zone="Paris")
    for frames in (pl, pd):
        assert read_times(read_table(frames.DataFrame({"time": [MOMENT]}), ROLES)) == MOMENT.timestamp()


@pytest.mark.parametrize("cell", ["2026-01-31 14:05", "01/02/2026 14:05", "20260131", "1769864700000"])
def test_a_time_that_needs_a_guess_is_refused(saved, cell):
    with pytest.raises(BadValueError, match=r"line 2, column 'time'.*with its offset"):
        read_times(build_table(saved, "time", [cell]))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("B,x,", "line 7, column 'reward': 'x' is not a number"),
        ("B,nan,", "line 7, column 'reward': .* is not a finite number"),
        ("B", "line 7, column 'reward': the cell is empty"),
        (" ,1,", "line 7, column 'arm': the cell is empty"),
        (",,note", "line 7, column 'arm': the cell is empty"),
        ("B,0,5,extra", "line 7: 4 fields where the header has 3; the extra field is 'extra'"),
        ('"B,1,', "line 7: a quote is misplaced or left open"),
        ("B\0,1,", "line 7 has a null character"),
    ],
)
def test_a_bad_row_is_named_by_its_real_line(saved, row, problem):
    with pytest.raises(ManchotError, match=problem):
        read(saved(f'Title\narm,reward,comment\n"A\nA",1,"two\nlines"\n\n{row}\nC,1,\n'))


def test_columns_are_not_guessed(saved):
    path = saved("arm,click,revenue\nA,1,30\n")
    with pytest.raises(BadValueError, match="could be 'click' or 'revenue'"):
        read(path)
    with pytest.raises(BadValueError, match="Did you mean 'revenue'"):
        read_table(path, [REWARD.with_heading("revenu")])
    table = read_table(path, [REWARD.with_heading("Revenue")])
    assert read_rewards(table) == 30
    assert table.describe() == f"{path}: 1 row; reward = 'revenue'; unused columns: 'arm', 'click'"


def test_a_single_column(saved):
    table = read_table(saved("\ntime\n007\n\nvisitor 2\n"), ROLES)
    assert table.read_text(table.use_role(TIME)).to_list() == ["007", "visitor 2"]
    assert read_rewards(read_table(saved("Gain\r\n0,5\r\n0,2\r\n"), ROLES)).tolist() == [0.5, 0.2]


def test_a_workbook_keeps_names_and_every_digit(workbook):
    rows = [[], ["Title"], [None, "Bras", "Gain"], [None, "007", 1 / 3], [], [None, 7, 1e-12]]
    assert read(workbook(Notes=[["Read me"]], Empty=[], Data=rows)) == [
        ("007", pytest.approx(1 / 3, rel=1e-15)),
        ("7", 1e-12),
    ]
    with pytest.raises(BadValueError, match="sheet 'Data', row 7, column 'Gain': 'x' is not a number"):
        read(workbook(Data=[*rows, [None, "B", "x"]]))


def test_a_workbook_with_truths_and_dates(workbook):
    path = workbook(Data=[["arm", "reward", "time"], [1, True, MOMENT.replace(tzinfo=None)]])
    assert read(path) == [("1", 1)]
    assert read_times(read_table(path, ROLES), zone="UTC") == pytest.approx(MOMENT.timestamp(), abs=0.01)


def test_parquet_and_data_frames(tmp_path):
    data = {"arm": [3.0, None, 4.0], "reward": [True, None, False]}
    pl.DataFrame(data).write_parquet(tmp_path / "log.parquet")
    frames = [pl.DataFrame(data), pl.LazyFrame(data), pd.DataFrame(data), pd.DataFrame(data).convert_dtypes()]
    for source in (*frames, pd.DataFrame(data).set_index("arm"), tmp_path / "log.parquet"):
        assert read(source) == [("3", 1), ("4", 0)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [("", "is empty"), ("arm,reward", "no rows"), ("PAR1 cut", "damaged"), ("PK\x03\x04 cut", "damaged")],
)
def test_a_file_with_nothing_to_read(saved, text, problem):
    with pytest.raises(ManchotError, match=problem):
        read(saved(text))


def test_what_is_not_a_table(tmp_path):
    with pytest.raises(FileError, match="no such file"):
        read(tmp_path / "missing.csv")
    with pytest.raises(BadValueError, match="not a list"):
        read([1, 2])
    with pytest.raises(BadValueError, match="no rows"):
        read(pd.DataFrame())
