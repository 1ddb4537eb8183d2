"""Every command that reads a table of arms takes the same options, and reports what it used."""

import json
import shlex

import pytest
import xlsxwriter

from manchot.cli import main

ROWS = [["prompt", "small", "large", "usd"], ["a", 1, 1, 0.2], ["b", 0, 1, 0.4], ["c", 0, 0, 0.1]]
USAGE = {
    "columns": {"reward_columns": ["small", "large"]},
    "unused_columns": ["prompt", "usd"],
    "sheet": "April",
    "unused_sheets": ["March"],
}


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with xlsxwriter.Workbook("models.xlsx") as book:
        for name in ("March", "April"):
            sheet = book.add_worksheet(name)
            for index, row in enumerate(ROWS):
                sheet.write_row(index, 0, row)

    def run(line, expected_status=0):
        status = main(shlex.split(line))
        output = capsys.readouterr()
        assert status == expected_status, output.err
        return output

    return run


@pytest.mark.parametrize(
    "command",
    [
        "simulate -p ucb -T 30 --runs 64",
        "trace -T 5",
        "exact -p ucb -T 5",
        "bounds",
        "identify -p lucb --runs 4",
    ],
)
def test_table_options_and_usage(run_command, command):
    assert "--sheet" in run_command(f"{command} models.xlsx", 2).err
    assert "--reward-columns" in run_command(f"{command} models.xlsx --sheet April", 2).err
    for options in ("--ignore usd", "--reward-columns small --reward-columns large"):
        output = run_command(f"{command} models.xlsx --sheet April {options} --json")
        assert json.loads(output.out)["usage"] == USAGE
        assert "unused columns: 'prompt', 'usd'; unused sheets: 'March'" in output.err


def test_a_table_option_needs_a_table(run_command):
    assert "--sheet names a sheet, but" in run_command("simulate 0.5 0.2 --sheet April", 2).err


@pytest.mark.parametrize("keys", ['ignore = ["usd"]', 'columns = { reward_columns = ["small", "large"] }'])
def test_a_study_file_takes_the_same_options(run_command, tmp_path, keys):
    for section, expected in (("bandit", USAGE), ("bandits.router", {"router": USAGE})):
        (tmp_path / "study.toml").write_text(f'[{section}]\ntable = "models.xlsx"\nsheet = "April"\n{keys}\n')
        output = run_command("simulate study.toml -p ucb -T 30 --runs 64 --json")
        assert json.loads(output.out)["usage"] == expected
