import numpy as np
import pytest

from manchot.errors import BadValueError
from manchot.files.logs import read_log

EXPORT = """id,time,unit,arm,probability,reward,status,probability:A,probability:B,probability:C
1,2026-01-31T13:05:00Z,u1,B,0.5,1,counted,0.5,0.5,
2,2026-01-31T13:06:00Z,,C,0.2,1,void,0.4,0.4,0.2
3,2026-01-31T13:07:00Z,u3,A,0.7,0,counted,0.7,0.2,0.1
4,2026-01-31T13:08:00Z,u4,A,0.7,,pending,0.7,0.2,0.1
"""


def test_a_french_spreadsheet_gives_the_weights_of_the_log(saved):
    rows = "A;VRAI;0,9\r\n" * 81 + "A;FAUX;0,9\r\n" * 9 + "B;VRAI;0,1\r\n" + "B;FAUX;0,1\r\n" * 9
    log = read_log(saved("Journal;;\r\nBras;Gain;Probabilité\r\n" + rows, "cp1252"))
    assert (log.names, np.bincount(log.arms).tolist()) == (["A", "B"], [90, 10])
    assert np.mean(0.5 / log.propensities * log.rewards) == pytest.approx(0.5)


def test_the_columns_of_the_open_bandit_dataset(saved):
    log = read_log(saved(",timestamp,item_id,position,click,propensity_score\n0,2026-01-31,14,3,1,0.25\n"))
    assert (log.names, log.rewards, log.propensities, log.probabilities) == (["14"], 1, 0.25, None)


def test_an_export_keeps_its_counted_rows_and_reports_the_rest(saved):
    log = read_log(saved(EXPORT))
    assert (log.names, log.arms.tolist(), log.rewards.tolist()) == (["A", "B", "C"], [1, 0], [1, 0])
    assert log.propensities.tolist() == [0.5, 0.7]
    assert log.probabilities.tolist() == [[0.5, 0.5, 0], [0.7, 0.2, 0.1]]
    assert log.left_out == {"pending": 1, "void": 1}
    assert log.description.endswith("left out: 1 pending, 1 void")


def test_the_numeric_units_of_an_export_are_not_trials(saved):
    log = read_log(saved("time,unit,arm,reward\n2026-01-31T13:05Z,1001,A,20\n2026-01-31T13:05Z,1007,B,5\n"))
    assert log.usage.unused_columns == ["unit"]


def test_every_arms_probability_gives_the_propensity(saved):
    log = read_log(saved("arm,reward,probability:A,probability:B\nB,1,0.75,0.25\n"))
    assert log.propensities == 0.25


def test_arms_are_sorted_as_people_count(saved):
    log = read_log(saved("arm,reward\n10,1\nb,0\n2,0\nC,1\n"))
    assert (log.names, log.arms.tolist()) == (["2", "10", "b", "C"], [1, 2, 0, 3])


def test_another_kind_of_status_drops_nothing(saved):
    log = read_log(saved("shown,paid,status\nA,1,pending\nB,0,shipped\n"), arm="shown", reward="paid")
    assert (len(log.rewards), log.left_out, log.propensities) == (2, {}, None)


def test_one_column_for_each_arm(saved):
    table = read_log(saved("Essai\nround;Été;10% off\n1;0,5;1\n2;0;2\n"))
    assert (table.names, table.rewards.tolist()) == (["Été", "10% off"], [[0.5, 1], [0, 2]])
    assert table.description.endswith("unused columns: 'round'")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (EXPORT.replace("0.7,0,counted", "0.7,,counted"), "line 4, column 'reward': the cell is empty"),
        (EXPORT.replace("void", "viod"), "line 3, column 'status': 'viod' is not counted"),
        (EXPORT.replace("counted", "pending"), "no counted row yet; left out: 3 pending, 1 void"),
        (EXPORT.replace("u3,A", "u3,D"), "line 4, column 'arm': 'D' has no probability: column"),
        (EXPORT.replace("0.5,0.5,", "0.5,5,"), "line 2, column 'probability:B': '5' must be between"),
        ("arm,reward,propensity\nA,1,0.5\nA,1,0\n", "line 3, column 'propensity': '0' must be above 0"),
        ("arm,paid\n1,0\n2,1\n", "no reward column"),
        ("shown,paid\nA,0\nB,1\n", "no usual heading"),
        ("round,A,B\n1,1,0\n2,1,1\nTotal,2,1\n", "line 4, column 'round': 'Total' looks like a total"),
        (",A,B\n1,1,0\n2,1,1\nSomme,2,1\n", "line 4.*looks like a total"),
        ("A,A\n0,1\n", "two columns for the arm 'A'"),
        ("0,1\n1,1\n", "starts with numbers"),
    ],
)
def test_bad_logs_are_refused(saved, text, problem):
    with pytest.raises(BadValueError, match=problem):
        read_log(saved(text))
