import polars as pl
import pytest
import xlsxwriter

import manchot as mc
from manchot.live import values
from manchot.live.values import time_text

PLACEHOLDERS = ["undefined", "null", "NULL", "None", "[object Object]", "nan", " N/A ", "(not set)"]


@pytest.fixture
def experiment(create):
    experiment = create(window="1h", cap=100)
    experiment.choose_many(["ada", "bob"], available="A")
    return experiment


@pytest.fixture
def save_text(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return tmp_path / "table.csv"

    return save


def drop_zeros(counts):
    return {outcome: count for outcome, count in counts.items() if count}


@pytest.mark.parametrize("heading", ["order_date", "createdAt", "Paid at", "purchase_time", "Date d'achat"])
def test_a_sale_is_dated_by_a_heading_with_the_words_of_a_time(experiment, save_text, heading):
    counts = experiment.reward_many(save_text(f"email,amount,{heading}\nada,80,2020-01-01T10:00:00Z\n"))
    assert drop_zeros(counts) == {"early": 1}
    assert counts.usage.columns == {"unit": "email", "reward": "amount", "time": heading}


@pytest.mark.parametrize(
    ("heading", "cell", "option"),
    [
        ("when", "2020-01-01T10:00:00Z", "--time"),
        ("ship_date", "01/02/2020", "--time"),
        ("booked", "1577872800", "--time"),
        ("day_of_sale", "Jan 5, 2020", "--time"),
        ("receipt_ref", "R-17", "--event"),
        ("id", "ch_3Nq", "--event"),
        ("Status", "Failed", "delete those rows"),
    ],
)
def test_an_unused_column_that_could_change_a_sale(experiment, save_text, heading, cell, option):
    path = save_text(f'email,amount,{heading}\nada,80,"{cell}"\n')
    with pytest.raises(mc.ManchotError, match=f"(?s)'{heading}' is not used.*{option}.*--ignore"):
        experiment.reward_many(path)
    assert drop_zeros(experiment.reward_many(path, ignore=[heading])) == {"counted": 1}


def test_two_headings_of_times_need_an_option(experiment, save_text, clock):
    path = save_text(f"email,amount,created_at,order_date\nada,80,2020-01-01T10:00Z,{time_text(clock.now)}\n")
    with pytest.raises(mc.ManchotError, match=r"(?s)'order_date' is not used.*--time"):
        experiment.reward_many(path)
    assert drop_zeros(experiment.reward_many(path, time="order_date")) == {"counted": 1}


def test_amounts_in_two_currencies_are_rejected(experiment, save_text):
    with pytest.raises(mc.ManchotError, match="several currencies"):
        experiment.reward_many(save_text("email,amount,currency\nada,80,eur\nbob,80,usd\n"))


def test_harmless_columns_beside_a_sale_are_reported(experiment, save_text):
    headings = ["product_id", "country", "notes", "birth_date", "status", "currency", "ship_date"]
    path = save_text(f"email,amount,{','.join(headings)}\nada,80,17,FR,gift,1990-01-01,paid,EUR,\n")
    counts = experiment.reward_many(path)
    assert (drop_zeros(counts), counts.usage.unused_columns) == ({"counted": 1}, headings)


def test_an_order_id_outranks_a_type_of_event(experiment, save_text):
    path = save_text("customer_id,event,order_id,amount\nada,purchase,5001,49.90\nada,purchase,5002,49.90\n")
    with pytest.raises(mc.ManchotError, match=r"line 3.*--event"):
        experiment.reward_many(path, ignore="order_id")
    assert drop_zeros(experiment.reward_many(path)) == {"counted": 2}


def test_a_placeholder_is_no_event_id(experiment, save_text):
    with pytest.raises(mc.ManchotError, match=r"line 3.*--event"):
        experiment.reward_many(save_text("email,order_id,amount\nada,NULL,5\nada,NULL,5\n"))


def test_sales_with_no_time_are_rejected_once_the_window_has_closed(experiment, save_text, clock):
    sale_time = time_text(clock.now + 60)
    clock.advance(7200)
    experiment.choose("cy")
    with pytest.raises(mc.ManchotError, match=r"line 3.*--time"):
        experiment.reward_many(save_text("email,amount\ncy,5\nada,80\n"))
    path = save_text(f"email,amount,time\ncy,5,{time_text(clock.now)}\nada,80,{sale_time}\n")
    assert drop_zeros(experiment.reward_many(path)) == {"counted": 2}


def test_a_file_with_no_time_can_be_sent_again_after_the_window(experiment, save_text, clock):
    path = save_text("email,amount\nada,80\n")
    experiment.reward_many(path)
    clock.advance(7200)
    assert drop_zeros(experiment.reward_many(path)) == {"repeated": 1}


def test_two_sheets_of_sales_need_an_option(experiment, tmp_path):
    path = tmp_path / "sales.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name, unit in (("March", "ada"), ("April", "bob")):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["email", "amount"])
            sheet.write_row(1, 0, [unit, 20])
    for read in (experiment.reward_many, experiment.choose_many):
        with pytest.raises(mc.ManchotError, match="--sheet"):
            read(path)
    assert experiment.reward_many(path, sheet="April").usage.unused_sheets == ["March"]
    assert [decision.unit for decision in experiment.choose_many(path, sheet="April")] == ["bob"]


def test_a_placeholder_is_no_unit(experiment, save_text):
    for unit in PLACEHOLDERS:
        for call in (experiment.choose, lambda unit: experiment.choose_many(["cy", unit])):
            with pytest.raises(mc.ManchotError, match="placeholder"):
                call(unit)
        with pytest.raises(mc.ManchotError, match=r"line 3, column 'user_id'.*placeholder"):
            experiment.choose_many(save_text(f"user_id,plan\ncy,free\n{unit},paid\n"))
    assert sum(arm.decisions for arm in experiment.status().arms) == 2
    assert len(experiment.choose_many(["Nan", "Nil", "0", "nullable"])) == 4


def test_a_database_null_in_a_file_is_no_unit(experiment, save_text):
    with pytest.raises(mc.ManchotError, match=r"line 3.*placeholder"):
        experiment.choose_many(save_text("user_id\ncy\n\\N\n"))


def test_a_sale_to_a_placeholder_is_rejected_or_skipped(experiment, save_text):
    path = save_text("email,amount\nada,5\nNULL,80\n")
    with pytest.raises(mc.ManchotError, match=r"line 3.*placeholder"):
        experiment.reward_many(path)
    assert drop_zeros(experiment.reward_many(path, skip_unknown=True)) == {"counted": 1, "unknown": 1}


def test_a_stored_placeholder_is_exported_and_can_be_voided(experiment, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:  # As an earlier release stored it.
        patch.setattr(values, "_PLACEHOLDERS", frozenset())
        experiment.choose("undefined")
    assert experiment.void(units="undefined") == 1
    experiment.export(tmp_path / "log.csv")
    assert pl.read_csv(tmp_path / "log.csv")["unit"].to_list() == ["ada", "bob", "undefined"]


def test_an_id_that_a_spreadsheet_rounded_is_rejected(experiment, save_text):
    with pytest.raises(mc.ManchotError, match=r"line 2.*rounded"):
        experiment.choose_many(save_text("user_id\n1.23457E+11\n1.23457E+11\n"))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("day,arm,reached,clicks\n1,A,3,1\n1,B,4,2\n2,A,1,0\n", {"trials": "reached"}),
        ("A,B,C\n1,1,0\n0,1,0\n0,0,0\n0,0,1\n", {"reward_columns": ["A", "B"]}),
        ("A,B,C\n1,1,0\n0,1,0\n0,0,0\n0,0,1\n", {"ignore": "C"}),
        ("arm,0 stars,1 star\nA,3,1\nB,2,2\n", {}),
    ],
)
def test_a_start_table_in_any_form_with_counts(create, save_text, text, options):
    start = create(window="1h", start=save_text(text), **options).settings.start
    assert {arm: figures[:2] for arm, figures in start.items()} == {"A": [4, 1], "B": [4, 2]}
