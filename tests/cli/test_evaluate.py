import json

import pytest

from manchot.cli import main

LOG = "arm,reward,propensity\n" + "A,1,0.9\n" * 81 + "A,0,0.9\n" * 9 + "B,1,0.1\n" + "B,0,0.1\n" * 9


@pytest.fixture
def run(tmp_path, capsys):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return main(["evaluate", str(tmp_path / "log.csv"), *options]), *capsys.readouterr()

    return run


def test_json_has_the_fixed_keys_and_null_for_no_answer(run):
    status, out, _ = run(LOG, "-p", "uniform", "-p", "fixed:A=0,75,B=0,25", "-p", "fixed:arm=C", "--json")
    found = json.loads(out, parse_constant=pytest.fail)
    keys = ("name", "value", "low", "high", "effective_rows")
    uniform, weighted, unseen = ([policy[key] for key in keys] for policy in found["policies"])
    assert (status, found["rows"], uniform[0]) == (0, 100, "uniform")
    assert (uniform[1], uniform[4], weighted[1]) == pytest.approx((0.5, 36, 0.7))
    assert unseen == ["fixed:arm=C", None, None, None, 0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
def test_a_french_log_of_decimal_commas(run, encoding):
    out = run("bras;gain\n" + "Été;0,5\n" * 12, "-p", "uniform", "--json", encoding=encoding)[1]
    assert [(arm["name"], arm["value"]) for arm in json.loads(out)["arms"]] == [("Été", 0.5)]


def test_names_stay_as_written(run):
    rows = '007,TRUE\n7,FALSE\n"two\nlines",TRUE\n[red],FALSE\n<b>,TRUE\n=1+1,TRUE\n' * 10
    options = ("shown,paid\n" + rows, "--arm", "shown", "--reward", "paid", "-p", "fixed:arm=007")
    found = json.loads(run(*options, "--json")[1])
    means = {"007": 1, "7": 0, "two\nlines": 1, "[red]": 0, "<b>": 1, "=1+1": 1}
    assert {arm["name"]: arm["value"] for arm in found["arms"]} == means
    assert (found["rows"], found["policies"][0]["value"]) == (60, 1)
    out = run(*options)[1]
    assert all(f"\n{name} " in out for name in ("[red]", "<b>", "=1+1", r"two\nlines"))


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        (LOG.replace("B,1,", "B,one,"), [], "line 92, column 'reward': 'one'"),
        (LOG.replace("B,1,0.1", "B,1,0"), [], "line 92, column 'propensity': '0' must be above 0"),
        (LOG.replace("B,1,0.1", "B,1,0.1,x"), [], "line 92: 4 fields"),
        (LOG.replace("propensity", "odds"), [], "name it with --propensity"),
        (LOG, ["--propensity", "chance"], "Unknown column 'chance'"),
        (LOG, ["-p", "thomson"], "Did you mean 'thompson'"),
        (LOG, ["-T", "0"], "horizon must be at least 1"),
    ],
)
def test_bad_input_is_named_in_two_lines(run, text, options, problem):
    status, out, error = run(text, *options)
    assert (status, out) == (2, "")
    assert problem in error
    assert len(error.splitlines()) <= 2


COUNTS = "variant,visitors,conversions\nA,20000,1000\nB,20000,1120\n"


def test_an_ordinary_test_is_settled_with_no_option(run):
    status, out, _ = run(COUNTS)
    assert status == 0
    assert out.endswith("B is better than A: its mean is higher by 0.006.\n")


def test_json_has_the_differences_and_the_columns_used(run):
    actual = json.loads(run(COUNTS, "-p", "fixed:arm=A", "-p", "fixed:arm=B", "--json")[1])
    (difference,) = actual["differences"]
    assert (difference["policy"], difference["against"]) == ("fixed:arm=B", "fixed:arm=A")
    assert 0 < difference["low"] < difference["value"] == pytest.approx(0.006)
    assert actual["arm_differences"] == [pytest.approx(difference | {"policy": "B", "against": "A"})]
    assert (actual["best"], actual["best_arm"]) == ("fixed:arm=B", "B")
    assert actual["usage"]["columns"]["trials"] == "visitors"


@pytest.mark.parametrize(
    ("direction", "verdict"),
    [
        ("--minimize", "B is better than A: its mean is lower"),
        ("--maximize", "A is better than B: its mean is higher"),
    ],
)
def test_a_cost_requires_a_direction(run, direction, verdict):
    options = LOG.replace("reward", "cost"), "--reward", "cost", "-p", "uniform"
    status, _, error = run(*options)
    assert status == 2
    assert direction in error
    assert verdict in run(*options, direction)[1]
