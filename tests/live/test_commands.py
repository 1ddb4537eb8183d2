import json
import shlex
from pathlib import Path

import polars as pl
import pytest

from manchot.cli import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MANCHOT_STORE", raising=False)


@pytest.fixture
def live(capsys):
    """Runs a command. It gives JSON as data, other output as text, and with `fails` the error."""

    def run(line, fails=False):
        status = main(["live", *shlex.split(line)])
        output, error = capsys.readouterr()
        assert status == 2 * fails, error
        return error if fails else json.loads(output) if "--json" in line else output

    return run


def test_each_command_reports_what_it_read(live, capsys):
    Path("last.csv").write_text("day,arm,reached,clicks,notes\n1,A,30,1,\n1,B,40,2,\n2,A,10,0,x\n")
    assert "--trials" in live("create shop A B --window 1h --start last.csv", fails=True)
    assert "no --start table" in live("create shop A B --window 1h --sheet One", fails=True)
    created = live("create shop A B --window 1h --cap 100 --start last.csv --trials reached --json")
    assert (created["start"]["A"], created["usage"]["unused_columns"]) == ([40, 1], ["notes"])

    Path("units.csv").write_text("phone,plan\n+33612345678,free\nNULL,paid\n")
    assert "--column" in live("choose-many shop units.csv sent.csv", fails=True)
    assert "placeholder" in live("choose-many shop units.csv sent.csv --column phone", fails=True)
    assert "placeholder" in live("choose shop --unit undefined", fails=True)
    Path("units.csv").write_text("phone,plan\n+33612345678,free\n")
    usage = live("choose-many shop units.csv sent.csv --column phone --json")["usage"]
    assert (usage["columns"], usage["unused_columns"]) == ({"unit": "phone"}, ["plan"])
    assert Path("sent.csv").read_text().endswith(",+33612345678\n")

    Path("sales.csv").write_text("unit,amount,shipped\n+33612345678,20,2020-01-01\n")
    assert "--time" in live("reward-many shop sales.csv", fails=True)
    counts = live("reward-many shop sales.csv --ignore shipped --json")
    assert (counts["counted"], counts["usage"]["unused_columns"]) == (1, ["shipped"])
    assert main(shlex.split("live reward-many shop sales.csv --ignore shipped")) == 0
    assert "unused columns: 'shipped'" in capsys.readouterr().err


def test_an_email_campaign(live, store, monkeypatch):
    monkeypatch.setenv("MANCHOT_STORE", store)
    assert live("create mail A B C --every-reward --floor 5% --control B --json")["floor"] == 0.05
    Path("list.csv").write_text("Nom;E-mail\n" + "".join(f"n;{n}@mail.example\n" for n in range(300)))
    assert live("choose-many mail list.csv sent.csv --json")["decisions"] == 300
    sent = pl.read_csv("sent.csv")
    assert live("choose mail --unit 7@mail.example --json") == sent.row(7, named=True)
    sent.select("unit", opened=pl.col("arm").eq("C").cast(int)).write_csv("opens.csv")
    assert live("reward-many mail opens.csv --reward opened") == "Rewards: 300 counted.\n"
    assert live(f"void mail {sent['id'][0]} --unit 1@mail.example --json") == {"voided": 2}
    status = live("status mail --json --report status.html")
    assert set(status["arms"][0]) >= {"name", "decisions", "observed", "pending", "mean", "low", "high"}
    assert (status["winner"], status["control"]) == ("C", "B")
    assert "C is the winner" in Path("status.html").read_text("utf-8")
    assert live("conclude mail") == "Concluded on C, the winner.\n"
    assert live("list --json")["experiments"] == [{"name": "mail", "summary": "Concluded on C, the winner."}]
    live("rebuild mail --json")
    live("export mail log.parquet --json")
    assert pl.read_parquet("log.parquet")["id"].equals(sent["id"])
    assert main(["evaluate", "log.parquet", "-p", "uniform"]) == 0


def test_single_decisions_and_rewards(live):
    live("create shop A B --window 1h --rewards -5..5")
    assert "Nothing has been learnt yet" in live("status shop")
    id, arm, probability = live("choose shop --unit me --available B").split()[-3:]
    assert (arm, probability) == ("B", "1")
    assert "It counts" in live(f"reward shop {id} -0,5")
    assert live("reward shop --unit me -0.5 --json")["repeated"]
    assert live(f"reward shop {id} 1 --event e --at 2020-01-01T00:00Z --json")["outcome"] == "early"
    assert live("choose-many shop 1e2 more.csv --json")["decisions"] == 100
    assert live("void-span shop 2020-01-01T00:00Z 2999-01-01T00:00Z --json") == {"voided": 101}


def test_changing_arms(live):
    live("create shop A B --window 1h")
    for action, state in [
        ("add", "active"),
        ("pause", "paused"),
        ("retire", "retired"),
        ("resume", "active"),
    ]:
        assert live(f"{action}-arm shop C --json") == {"arm": "C", "state": state}
    assert live("conclude shop C --json") == {"concluded": "C"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("create new A B", "or --every-reward"),
        ("create new A B --window 1h -p mine.py:Mine", "never holds code"),
        ("create shop A B --window 2h", "already exists"),
        ("choose shpo", "Did you mean 'shop'"),
        ("status shop --store shpo.db", "There is no store"),
        ("reward shop 1", "id and the reward"),
        ("reward shop nobody 1", "no decision with the id"),
        ("void shop", "Give the ids"),
        ("conclude shop", "no winner yet"),
        ("export shop manchot.db", "the store itself"),
        ("choose-many shop 5 manchot.db", "the store itself"),
        ("choose-many shop units.csv units.csv", "table of units itself"),
        ("choose-many shop 5 nowhere/out.csv", "does not exist"),
        ("status shop --report manchot.db", "must end in .html"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(live, line, message):
    live("create shop A B --window 1h")
    Path("units.csv").write_text("unit\nme\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in live(line, fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
