import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from manchot import Experiment
from manchot.errors import BadValueError
from manchot.live.decisions import Choice
from manchot.live.store import Store
from manchot.server.dispatcher import Dispatcher

SHOP = "/experiments/shop"


def post(client, path, code=200, **body):
    response = client.post(path, json=body)
    assert response.status_code == code, response.text
    return response.json()


def test_from_creation_to_conclusion(client):
    post(client, "/experiments", name="mail/é 1", arms=["A", "B", "C"], every_reward=True, policy="uniform")
    assert client.get("/experiments").json() == {"experiments": ["shop", "mail/é 1"]}
    mail = "/experiments/mail%2Fé 1"
    post(client, f"{mail}/conclude", 409)
    assert post(client, f"{mail}/arms", action="retire", arm="C")["arms"][2]["state"] == "retired"
    made = post(client, f"{mail}/choose-many", units=300)["decisions"]
    rewards = [{"id": one["id"], "value": int(one["arm"] == "B")} for one in made]
    *receipts, unknown = post(client, f"{mail}/reward-many", rewards=[*rewards, {"id": "x"}])["receipts"]
    assert all(receipt["counted"] for receipt in receipts)
    assert unknown["code"] == 404
    assert post(client, f"{mail}/void", ids=[made[0]["id"]], reason="bounce") == {"voided": 1}
    assert client.get(f"{mail}/status").json()["winner"] == "B"
    assert client.post(f"{mail}/conclude").json()["concluded"] == "B"
    assert client.post(f"{mail}/choose").json()["probability"] == 1
    assert post(client, f"{mail}/void-span", start=0, end="2999-01-01T00:00Z") == {"voided": 300}
    assert len(client.get(f"{mail}/export").text.splitlines()) == 302


def test_a_placeholder_is_no_unit(client, shop):
    assert "placeholder" in str(post(client, f"{SHOP}/choose", 422, unit="undefined"))
    assert "placeholder" in str(post(client, f"{SHOP}/choose-many", 422, units=["ada", "[object Object]"]))
    assert "placeholder" in str(post(client, f"{SHOP}/reward", 422, unit="null"))
    assert sum(arm.decisions for arm in shop.status().arms) == 0


def test_a_visitor_and_retries(client, shop):
    decision = post(client, f"{SHOP}/choose", unit=42, available=["B"])
    assert decision == post(client, f"{SHOP}/choose", unit="42") == shop.choose("42")._asdict()
    assert not post(client, f"{SHOP}/reward", unit=42, value=1)["repeated"]
    assert post(client, f"{SHOP}/reward", id=decision["id"], value=1)["repeated"]
    assert "already has the reward 1" in post(client, f"{SHOP}/reward", 409, unit=42, value=0)["detail"]
    assert "Did you mean 'shop'" in post(client, "/experiments/shpo/choose", 404)["detail"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('{"unit": "u", "value": NaN}', 422),
        ('{"unit": "\\ud800"}', 422),
        ('{"\\ud800": 1}', 422),
        ('{"unit": "u", "valeu": 0}', 422),
        ('{"unit": "u", "value": 2}', 422),
        ('{"unit": ', 400),
        pytest.param("[" * 100_000, 400, id="deep"),
    ],
)
def test_a_bad_body_is_explained(client, shop, body, code):
    shop.choose("u")
    response = client.post(f"{SHOP}/reward", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, type(response.json()["detail"])) == (code, str)
    assert sum(arm.observed for arm in shop.status().arms) == 0


def test_a_request_can_neither_load_code_nor_name_a_file(client, shop, tmp_path):
    (policy := tmp_path / "mine.py").write_text("open(__file__ + '.ran', 'w').close()\nclass Mine: pass")
    (table := tmp_path / "table.csv").write_text("unit,arm,trials,successes\nu,A,10,1\nv,B,10,2\n")
    for setting in ({"policy": f"{policy}:Mine"}, {"start": str(table)}, {"store": str(tmp_path / "x.db")}):
        post(client, "/experiments", 422, name="new", arms=["A", "B"], window="1h", **setting)
    post(client, f"{SHOP}/choose-many", 422, units=str(table))
    assert {path.name for path in tmp_path.iterdir()} == {"mine.py", "table.csv", "shop.db"}


def test_a_busy_or_lost_store_is_a_503_and_service_resumes(serve, tmp_path):
    client, store = serve(timeout=0.1), tmp_path / "shop.db"
    post(client, f"{SHOP}/choose")
    with closing(sqlite3.connect(store, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "did not answer within 0.1 s" in post(client, f"{SHOP}/choose", 503)["detail"]
        assert client.get("/health").status_code == 503
    store.rename(tmp_path / "away.db")
    post(client, f"{SHOP}/choose", 503)
    post(client, "/experiments", 503, name="new", arms=["A", "B"], window="1h")
    assert not store.exists()
    (tmp_path / "away.db").rename(store)
    assert post(client, f"{SHOP}/choose")["id"].startswith("d000000000002")
    assert client.get("/health").json() == {"status": "ok"}


def test_waiting_requests_share_one_commit_but_not_their_errors(shop, tmp_path, monkeypatch):
    sizes, apply = [], Experiment.apply
    monkeypatch.setattr(
        Experiment, "apply", lambda self, batch: sizes.append(len(batch)) or apply(self, batch)
    )

    async def crowd():
        dispatcher = Dispatcher(Store(tmp_path / "shop.db"))
        first = dispatcher.submit("shop", Choice())
        await asyncio.sleep(0)
        others = [dispatcher.submit("shop", Choice(unit)) for unit in [*range(62), ""]]
        return await asyncio.gather(first, *others, return_exceptions=True)

    *decisions, refused = asyncio.run(crowd())
    assert sizes == [1, 63]
    assert [decision.unit for decision in decisions] == [None, *map(str, range(62))]
    assert isinstance(refused, BadValueError)


def test_all_routes_share_one_handle(client, monkeypatch):
    names, open_experiment = [], Experiment.open
    monkeypatch.setattr(
        Experiment, "open", lambda name, store: names.append(name) or open_experiment(name, store)
    )
    post(client, f"{SHOP}/choose")
    post(client, f"{SHOP}/choose-many", units=2)
    post(client, f"{SHOP}/arms", action="add", arm="C")
    for path in (f"{SHOP}/status", f"{SHOP}/export", "/"):
        assert client.get(path).is_success
    assert names == ["shop"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let an open file be replaced")
def test_reads_notice_a_replaced_or_deleted_store(client, tmp_path):
    assert client.get(f"{SHOP}/status").is_success
    Experiment.create("shop", ["X", "Y"], every_reward=True, store=tmp_path / "new.db").close()
    (tmp_path / "new.db").replace(tmp_path / "shop.db")
    response = client.get(f"{SHOP}/status")
    assert (response.status_code, "replaced" in response.text) == (503, True)
    assert [arm["name"] for arm in client.get(f"{SHOP}/status").json()["arms"]] == ["X", "Y"]
    (tmp_path / "shop.db").unlink()
    assert client.get("/health").status_code == 503


def test_schemathesis_finds_no_500(client, tmp_path):
    pytest.importorskip("schemathesis")
    # Most requests go to an experiment that exists, or they would all end in a 404.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "shop"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = [
        "--header",
        f"Authorization: {client.headers['Authorization']}",
        "--checks",
        checks,
        "--phases",
        "examples,coverage,fuzzing",
        "--max-examples",
        "15",
        "--seed",
        "0",
    ]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    assert sum(arm["decisions"] + arm["void"] for arm in client.get(f"{SHOP}/status").json()["arms"]) > 0
