import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

import pytest

import manchot as mc
from manchot.live.keys import Keys, _uniform, parse_number
from manchot.live.store import Store


def test_a_mistyped_name_or_store_creates_nothing(create, store, tmp_path):
    with pytest.raises(mc.StoreError, match=r"no store|no experiment"):
        mc.Experiment.open("shop", store=store)
    assert not list(tmp_path.iterdir())
    create(window="1h")
    with pytest.raises(ValueError, match="Did you mean 'shop'"):
        mc.Experiment.open("shpo", store=store)
    assert mc.experiments(store) == ["shop"]


def test_workers_create_one_experiment(create, store):
    with ThreadPoolExecutor(4) as pool:
        shops = list(pool.map(lambda _: create(window="1h"), range(4)))
    assert len({shop.choose("u") for shop in shops}) == 1
    assert mc.experiments(store) == ["shop"]
    assert create(["B", "A"], window=3600).choose("u") == shops[0].choose("u")
    with pytest.raises(ValueError, match="already exists with window"):
        create(window="2h")


def test_an_experiment_travels_to_a_spawned_worker(store):
    with mc.Experiment.create("shop", ["A", "B"], window="1h", store=store) as shop:
        assert shop.choose("u") == pickle.loads(pickle.dumps(shop)).choose("u")


def test_ids_and_draws_stay_as_stores_hold_them():
    keys = Keys("00" * 16, seed=None)
    digest = blake2b(bytes(23) + b"\1").hexdigest()
    assert keys.ids(3, 20, nonce=0)[6] == keys.id(9, nonce=0) == f"d000000000009-{digest[16:32]}"
    digest = blake2b(bytes(23) + b"\1\2\0").hexdigest()
    assert keys.ids(3, 20, nonce=512)[6] == keys.id(9, nonce=512) == f"d000000000009-{digest[16:32]}"
    assert parse_number(keys.id(9, nonce=0).upper()) == 9
    # The first output of SplitMix64 from the state 0.
    assert _uniform(0, 1) == (0xE220A8397B1DCDAF >> 11) / 2**53
    assert keys.choice_draws(5, 50)[:3] == keys.choice_draws(5, 3)


def test_a_newer_schema_is_refused(create, sql):
    create(window="1h")
    sql("UPDATE manchot_schema SET version = 3")
    with pytest.raises(mc.StoreError, match="newer manchot"):
        create(name="other", window="1h")
    assert sql("SELECT name FROM manchot_experiments") == [("shop",)]


@pytest.mark.parametrize("content", ["database", "text"])
def test_a_foreign_file_is_left_untouched(sqlite, content):
    if content == "text":
        Path(sqlite).write_text("arm,mean\nA,0.5\n")
    else:
        with closing(sqlite3.connect(sqlite)) as theirs:
            theirs.execute("CREATE TABLE customers (name)")
    before = Path(sqlite).read_bytes()
    with pytest.raises(mc.StoreError, match=r"another program|not a database"):
        mc.Experiment.create("shop", ["A", "B"], window="1h", store=sqlite)
    assert Path(sqlite).read_bytes() == before


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:5432/db",
        "postgresql://me@127.0.0.1/db?password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "postgresql://me:hunter2/x@127.0.0.1/db",
        "postgresql://me:12/hunter2@127.0.0.1/db",
        "postgresql://me:hunter2%zz@127.0.0.1/db",
        "postgresql:/me:hunter2@127.0.0.1/db",
        Path("postgresql://me:hunter2@127.0.0.1/db"),
        "me:hunter2@127.0.0.1/db",
        None,
        "mysql://me:hunter2@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_passwords_stay_out_of_messages(url):
    try:
        shown = Store(url).name  # Nothing connects until a first transaction.
    except mc.BadValueError as error:
        shown = f"{error} {error.__context__}"
    assert "postgresql://" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize("path", ["C:/Users/me@work/shop.db", r"C:\Users\me@work\shop.db", "postgres.db"])
def test_a_path_is_not_taken_for_a_url(path):
    assert Store(path).name.endswith(".db")


@pytest.mark.parametrize(
    "location", [":memory:", Path(":memory:"), "file::memory:", "file:shop.db?mode=memory"]
)
def test_an_in_memory_store_or_file_uri_is_rejected(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mc.BadValueError, match="store cannot be ':memory:' or a 'file:' URI"):
        mc.Experiment.create("shop", ["A", "B"], window="1h", store=location)
    assert not list(tmp_path.iterdir())


def test_commits_wait_for_the_disk(store):
    with Store(store).transaction(create=True) as db:
        if store.endswith(".db"):
            assert db.run("PRAGMA synchronous") + db.run("PRAGMA journal_mode") == [(3,), ("delete",)]
        else:
            assert db.run("SHOW synchronous_commit") != [("off",)]


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_work_of_a_call_does_not_grow_with_the_log(create, clock):
    shop = create(window="1h")

    def instructions(size):
        shop.choose_many([f"{size}-{unit}" for unit in range(size)])
        clock.advance(3600)
        shop.choose()
        steps = []
        shop._store._idle[-1]._connection.set_progress_handler(lambda: steps.append(1), 1)
        id = shop.choose(f"{size}").id
        clock.advance(3600)
        shop.status()
        shop.reward(unit=f"{size}")
        shop.void(id)
        shop._store._idle[-1]._connection.set_progress_handler(None, 1)
        return len(steps)

    assert 1.1 * instructions(10) > instructions(5000)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_choice_takes_three_statements_and_a_repeat_writes_nothing(create):
    shop, statements = create(window="1h"), []
    shop.choose("u")
    shop._store._idle[-1]._connection.set_trace_callback(lambda text: statements.append(text.split()[0]))
    shop.choose()
    assert statements == ["BEGIN", "SELECT", "INSERT", "UPDATE", "COMMIT"]
    shop.choose("u")
    assert statements[5:] == ["BEGIN", "SELECT", "SELECT", "SELECT", "COMMIT"]
