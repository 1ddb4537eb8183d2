"""Both readers detect the same form, and reject a table whose unused column could change the result."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from manchot.errors import BadValueError
from manchot.files.arms import read_arms
from manchot.files.logs import CountTable, Log, read_log

ROW_COUNT = 200
ARMS = ["A", "B"] * (ROW_COUNT // 2)
CLICKS = [1, 0, 0, 1, 0, 0, 0, 1] * (ROW_COUNT // 8)
LOG = {"variant": ARMS, "clicked": CLICKS}
LOG_MEANS = {"A": 0.25, "B": 0.5}
SCORES = {"small": CLICKS, "large": [1, 1, 0, 1] * (ROW_COUNT // 4)}
SCORE_MEANS = {"small": 0.375, "large": 0.75}
COUNT_MEANS = {"old": 0.03, "new": 0.06}
DAILY_ROWS = "2026-03-01,old,1000,30\n2026-03-01,new,200,12\n2026-03-02,old,500,15\n2026-03-02,new,300,18\n"
RNG = np.random.default_rng(0)
SHUFFLED_DATES = [f"2026-03-{day:02} 10:00" for day in RNG.integers(1, 29, ROW_COUNT)]


def repeat(*values):
    return (list(values) * ROW_COUNT)[:ROW_COUNT]


def compute_log_means(source, **options):
    log = read_log(source, **options)
    if isinstance(log, CountTable):
        means = log.sum_by_arm() @ log.values / log.sum_by_arm().sum(axis=1)
    elif isinstance(log, Log):
        means = np.bincount(log.arms, log.rewards) / np.bincount(log.arms)
    else:
        means = log.rewards.mean(axis=0)
    return dict(zip(log.names, means, strict=True))


def assert_means(source, expected, **options):
    arms = read_arms(source, **options)
    assert dict(zip(arms.names, arms.means, strict=True)) == pytest.approx(expected)
    assert compute_log_means(source, **options) == pytest.approx(expected)


def assert_rejected(source, message, **options):
    for read in (read_arms, read_log):
        with pytest.raises(BadValueError, match=f"(?s){message}"):
            read(source, **options)


@pytest.fixture
def save_columns(saved):
    return lambda columns: saved(pl.DataFrame(columns).write_csv())


@pytest.mark.parametrize(
    "header",
    [
        "date,variant,impressions,clicks",
        "Day,Ad,Impr.,Clicks",
        "ds,test_group,num_impressions,num_clicks",
        "reportDate,variantName,visitorCount,conversionCount",
        "jour,Variante,Nombre de visiteurs,Nb d'achats",
        "date,cohort,n_users,n_converted",
        "Date,Subject Line,Emails Sent,Unique Opens",
        "date,arm,Impression,Click",
        "date,landing_page,Sessions,Orders",
    ],
)
def test_the_rows_of_a_count_table_are_summed_by_arm(saved, header):
    assert_means(saved(f"{header}\n{DAILY_ROWS}"), COUNT_MEANS)


@pytest.mark.parametrize(
    "text",
    [
        "variant,participants,non_finished,completed\nold,5000,4850,150\nnew,2000,1880,120\n",
        'Ad report\n"March 1, 2026"\nAd status,Campaign,Ad,Clicks,Impr.,CTR,Avg. CPC,Cost\n'
        'Enabled,Spring,old,150,"5,000",3.00%,0.41,61.50\nPaused,Spring,new,120,"2,000",6.00%,0.38,45.60\n',
        "Experiment,Variation ID,Variation Name,Visitors,Unique Conversions,Conversion Rate,Improvement\n"
        "Home,771,old,5000,150,3%,--\nHome,772,new,2000,120,6%,+100%\n",
        "Title,Send Date,Total Recipients,Successful Deliveries,Unique Opens,Unique Clicks\n"
        'old,"Mar 01, 2026 10:00 am",5000,4990,900,150\nnew,"Mar 02, 2026 10:00 am",2000,1990,500,120\n',
        "Campaign name,Ad set name,Ad name,Reach,Impressions,Link clicks,Amount spent (EUR)\n"
        "Spring,All,old,4000,5000,150,20.5\nSpring,All,new,1500,2000,120,11\n",
        "Mars;;;\r\nVariante;Envoyés;Clics;Taux de clic\r\nold;5 000;150;3,0 %\r\nnew;2 000;120;6,0 %",
        ",variant,n,successes,mean\n0,old,5000,150,0.03\n1,new,2000,120,0.06\n",
        "variant,successes,failures\nold,150,4850\nnew,100,1800\nnew,20,80\n",
        "model,correct,total\nold,150,5000\nnew,120,2000\n",
        "variant,device,visitors,conversions\nold,phone,100,3\nold,desktop,0,0\nnew,phone,50,3\n",
    ],
)
def test_reports_of_counts(saved, text):
    assert_means(saved(text), COUNT_MEANS)


def test_strata_combine_dates_and_segments_but_not_notes_or_second_names(saved):
    rows = [
        f"2026-03-0{day},{arm},{device},{arm} title,{'holiday' * (day == 1)},100,5"
        for day in (1, 2)
        for device in ("phone", "desktop")
        for arm in "AB"
    ]
    table = read_log(saved("\n".join(["date,variant,device,wording,notes,views,clicks", *rows])))
    assert table.usage.columns["strata"] == ["date", "device"]
    assert table.usage.unused_columns == ["wording", "notes"]
    assert table.strata.tolist() == [1, 1, 0, 0, 3, 3, 2, 2]
    assert table.counts.tolist() == [[95, 5]] * 8


def test_numbered_periods_are_strata_but_another_outcome_is_not(saved):
    rows = "1,A,100,3,1\n1,B,900,27,2\n2,A,800,80,1\n2,B,70,7,1\n"
    assert read_log(saved(f"batch,variant,users,signups,refunds\n{rows}")).usage.columns["strata"] == [
        "batch"
    ]


def test_with_one_row_for_each_arm_only_the_time_of_the_counts_is_a_stratum(saved):
    rows = "arm,views,clicks\n2026-03-01,A,9,1\n2026-03-02,B,9,2\n"
    assert read_log(saved(f"date,{rows}")).strata.tolist() == [0, 1]
    assert read_log(saved(f"last_edited,{rows}")).strata is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"date,variant,reached,clicks\n{DAILY_ROWS}", "'reached' is not used.*--trials.*--ignore 'reached'"),
        (f"date,variant,base,reward\n{DAILY_ROWS}", "'base' is not used.*--trials"),
        (f"date,variant,visitors,revenue\n{DAILY_ROWS}", "'visitors' is not used.*--trials"),
        (f"date,variant,visitor,click\n{DAILY_ROWS}", "'visitor' is not used.*--trials"),
        ("date,variant,clicks,ctr\n1,A,30,3%\n2,A,12,6%\n", "'ctr' is not used.*--trials"),
        ("variant,impressions,clicks\nA,1.2K,30\nA,2K,12\n", "'1.2K' is not a number"),
        ("price,visitors,purchases\n9,100,9\n15,100,5\n9,120,9\n", "'price' is not used.*--arm"),
        ("small,large,count\n1,1,40\n0,1,25\n0,0,3\n", "'count' is not used.*trials"),
        ("metric,A,B\nvisitors,1000,900\nconversions,30,60\n", "'metric' is not used"),
        ("variant,converted,views\nA,1,30\nA,0,970\nB,1,12\nB,0,188\n", "'views' is not used.*--trials"),
        (f"date,device,views,clicks\n{DAILY_ROWS}", "could hold the arms.*--arm"),
        (f"date,variant,views,clicks\n{DAILY_ROWS}Total,old,1500,45\n", "line 6.*looks like a total"),
        (f"date,variant,views,clicks\n,Total,9,1\n,Total,9,1\n{DAILY_ROWS}", "line 2.*looks like a total"),
        ("device,arm,views,clicks\nAll,A,9,2\nphone,A,4,1\ndesktop,A,5,1\n", "line 2.*looks like a total"),
        ("Ad status,Ad,Impr.,Clicks\nOn,A,9,2\nOn,B,4,1\nTotal: Account,--,13,3\n", "looks like a total"),
        ("arm,views,clicks,conversions\nA,9,2,1\n", "'clicks' or 'conversions'.*--successes"),
        ("arm,num_impressions,clicks,total\nA,9,2,100\n", "'num_impressions' or 'total'.*--trials"),
        ("arm,views,clicks,average\nA,100,2,49.5\n", "'average' is not used.*--mean"),
        ("slogan,excellent,good,fair,poor\nloved,40,8,2,0\nhated,0,1,4,45\n", "--ratings"),
        ("film_id,bad,fair,good\n7,40,8,20\n9,10,11,45\n", "--ratings"),
        ("wording,shown,bought\nA,100,50\nB,90,20\n", "--trials"),
        ("wording,alpha,beta,gamma\nx,40,8,20\ny,10,11,45\n", "'wording' is not used.*--ratings"),
        ("name,week 1,week 2,week 3\nA,40,8,2\nB,0,1,45\n", "--ratings"),
        ("name,2024,2025,2026\nA,40,8,2\nB,0,1,45\n", "--ratings"),
        ("userid,version,rounds,back_day1\n1,old,3,FALSE\n2,old,38,TRUE\n3,new,16,TRUE\n", "--reward"),
        ("action,cost,probability\n1,1,0.5\n2,1,0.5\n1,0,0.5\n", "no reward column.*--reward"),
    ],
)
def test_an_unclear_table_is_rejected_with_the_option_that_settles_it(saved, text, message):
    assert_rejected(saved(text), message)


def test_the_named_option_settles_it(saved):
    path = saved(f"date,variant,reached,clicks\n{DAILY_ROWS}")
    assert_means(path, COUNT_MEANS, trials="reached")
    assert_means(path, {"old": 22.5, "new": 15}, ignore="reached")


def test_two_encodings_of_an_accent_name_one_arm(saved):
    assert_means(saved("arm,reward\n\u00e9,1\ne\u0301,0\n"), {"\u00e9": 0.5})


def test_running_totals_are_not_summed(saved):
    rows = "".join(f"2026-03-0{day},{arm},{100 * day},{3 * day}\n" for day in range(1, 6) for arm in "AB")
    path = saved(f"date,variant,visitors,conversions\n{rows}")
    assert_rejected(path, "running total.*--trials")
    assert_means(path, {"A": 0.03, "B": 0.03}, trials="visitors")


@pytest.mark.parametrize(
    "headings",
    [
        "3 stars,2 stars,1 star",
        "3,2,1",
        "rating_3,rating_2,rating_1",
        "3 - good,2 - fair,1 - poor",
        "3★,2★,1★",
    ],
)
def test_numbered_headings_are_ratings(saved, headings):
    assert_means(saved(f"name,{headings},total\nA,2,1,0,3\nB,0,0,4,4\nA,1,0,0,1\n"), {"A": 2.75, "B": 1})


HARMLESS_COLUMNS = {
    "": range(ROW_COUNT),
    "user_id": RNG.permutation(ROW_COUNT) + 850_000,
    "user": RNG.permutation(ROW_COUNT) + 1_000,
    "device": repeat("phone", "desktop", "tablet"),
    "country": repeat("FR", "US", "DE"),
    "notes": repeat(None, None, "called back", "see ticket, then close"),
    "age": RNG.integers(18, 90, ROW_COUNT),
    "price": RNG.random(ROW_COUNT).round(2),
    "prompt_tokens": RNG.integers(10, 900, ROW_COUNT),
    "signup_date": SHUFFLED_DATES,
    "comment": [None] * ROW_COUNT,
    "propensity": [None] * ROW_COUNT,
}


@given(
    headings=st.lists(st.sampled_from(list(HARMLESS_COLUMNS)), unique=True),
    is_wide=st.booleans(),
    data=st.data(),
)
def test_harmless_columns_change_nothing_and_are_reported(tmp_path_factory, headings, is_wide, data):
    assume(
        not is_wide or {"user", "user_id"}.isdisjoint(headings)
    )  # That could be a log, whose arm is 0 or 1.
    columns = (SCORES if is_wide else LOG) | {heading: HARMLESS_COLUMNS[heading] for heading in headings}
    order = data.draw(st.permutations(list(columns)))
    path = tmp_path_factory.getbasetemp() / "harmless.csv"
    frame = pl.DataFrame({f"_{heading}": columns[heading] for heading in order})
    path.write_text(",".join([*order, "last"]) + "\n" + frame.write_csv(include_header=False))
    assert_means(path, SCORE_MEANS if is_wide else LOG_MEANS)
    assert set(read_log(path).usage.unused_columns) == {*headings, "last"}


@pytest.mark.parametrize(
    "columns",
    [
        {"sessions": RNG.integers(1, 9, ROW_COUNT), "total ads": RNG.integers(1, 300, ROW_COUNT)},
        {"x1": RNG.random(ROW_COUNT), "x2": RNG.normal(size=ROW_COUNT), "is_new": repeat(0, 0, 1)},
        {"quantity": repeat(1, 2, 3, 1, 3)},
        {"impressions": repeat(1), "weight": repeat(2.5), "share": repeat(0.5)},
        {"churn_probability": RNG.random(ROW_COUNT), "landing_page": repeat("old", "new")},
        {"time": RNG.random(ROW_COUNT) * 60, "date": repeat("01/02/2026", "03/02/2026")},
        {"total": RNG.random(ROW_COUNT) * 60, "status": repeat("active", "closed")},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_features_do_not_reject_a_log(save_columns, columns):
    path = save_columns(LOG | columns)
    assert_means(path, LOG_MEANS)
    log = read_log(path)
    assert (log.propensities, log.times) == (None, None)


@pytest.mark.parametrize("heading", ["user", "visitor", "session", "trial"])
def test_a_column_of_ids_is_not_a_count_of_trials(save_columns, heading):
    path = save_columns({heading: RNG.permutation(ROW_COUNT) + 1, "variant": ARMS, "click": CLICKS})
    assert_means(path, LOG_MEANS)


@pytest.mark.parametrize(
    "heading",
    ["action_probability", "p_action", "loggingProb", "Probabilité du choix", "behavior_policy_prob"],
)
def test_a_propensity_is_found_by_its_words(save_columns, heading):
    path = save_columns(LOG | {heading: repeat(0.9, 0.1)})
    assert read_log(path).propensities.tolist() == repeat(0.9, 0.1)
    assert "resampled without weights" in read_arms(path).description


def sample_contextual_propensities():
    first_arm_probabilities = RNG.uniform(0.1, 0.9, ROW_COUNT)
    is_first = RNG.random(ROW_COUNT) < first_arm_probabilities
    chosen = np.where(is_first, first_arm_probabilities, 1 - first_arm_probabilities)
    return {"variant": np.where(is_first, "A", "B"), "z": chosen}


@pytest.mark.parametrize(
    "columns",
    [
        {"q": repeat(0.9, 0.1)},
        sample_contextual_propensities(),
        {"prob_treatment": repeat(0.3, 0.3, 0.7)},
        {"ips_weight": repeat(1.25, 5.0)},
        {"traffic_pct": repeat(90, 10)},
        {"log_prob_x": repeat(-0.1, -2.3)},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_an_unused_column_that_could_be_the_propensity_is_rejected(save_columns, columns):
    path = save_columns(LOG | columns)
    heading = list(columns)[-1]
    with pytest.raises(BadValueError, match=f"(?s)'{heading}' is not used.*--propensity.*--ignore"):
        read_log(path)
    assert read_log(path, ignore=[heading]).propensities is None


@pytest.mark.parametrize("heading", ["timestamp", "order_date", "createdAt", "Date de commande"])
@pytest.mark.parametrize(
    "cells",
    [
        ["2026-03-02", "2026-03-01", "2026-03-13"],
        ["02/03/2026 10:00", "01/03/2026 10:00", "13/03/2026 09:00"],
        ["2026/03/02", "2026/03/01", "2026/03/13"],
        ["Mar 2, 2026 9:00 AM", "March 1, 2026 9:00 PM", "Mar 13, 2026 1:00 PM"],
        ["2-Mar-2026", "1-Mar-2026", "13-Mar-2026"],
        [1772445600000, 1772359200000, 1773392400000],
    ],
)
def test_the_times_of_a_log(save_columns, heading, cells):
    log = read_log(save_columns({heading: cells, "arm": list("ABA"), "reward": [1, 0, 0]}))
    assert (log.times.argsort().tolist(), log.usage.columns["time"]) == ([1, 0, 2], heading)


def test_dates_under_any_heading_are_used_only_if_they_agree_with_the_file(save_columns):
    assert read_log(save_columns(LOG | {"seen": sorted(SHUFFLED_DATES)})).usage.columns["time"] == "seen"
    path = save_columns(LOG | {"seen": SHUFFLED_DATES})
    with pytest.raises(BadValueError, match=r"(?s)'seen' is not used.*--time"):
        read_log(path)
    assert len(read_log(path, time="seen").times) == ROW_COUNT
    assert read_log(path, ignore="seen").times is None


def test_an_unreadable_time_rejects_a_log_only_if_it_was_named(saved):
    path = saved("time,arm,reward\n2026-03-01,A,1\nlater,A,0\n")
    assert read_log(path).times is None
    with pytest.raises(BadValueError, match="line 3, column 'time': 'later'"):
        read_log(path, time="time")


@pytest.mark.parametrize(
    "columns",
    [
        {"question_id": range(1, ROW_COUNT + 1)},
        {"Unnamed: 0": range(ROW_COUNT)},
        {"q": range(ROW_COUNT)},
        {"prompt": [f"Why {number}?" for number in range(ROW_COUNT)], "subject": repeat("law", "physics")},
        {"small_cost": repeat(0.002, 0.003), "large_latency_ms": repeat(900, 1200)},
        {"when": SHUFFLED_DATES},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_what_is_not_an_arm_in_a_wide_table(save_columns, columns):
    assert_means(save_columns(columns | SCORES), SCORE_MEANS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ad 1,Ad 2\n1,1\n0,0\n0,1\n0,0\n", {"Ad 1": 0.25, "Ad 2": 0.5}),
        ("control,treatment\n1,1\n0,1\n", {"control": 0.5, "treatment": 1}),
        ("low_cost,premium\n1,4\n2,3\n", {"low_cost": 1.5, "premium": 3.5}),
        ("A,B\n0,-150\n1,250\n", {"A": 0.5, "B": 50}),
        ("date,red,blue\n2026-03-01,12.5,30\n2026-03-02,0,10\n", {"red": 6.25, "blue": 20}),
        ("prompt,gpt4,claude3,llama2\nx,9,8,5\ny,7,9,4\n", {"gpt4": 8, "claude3": 8.5, "llama2": 4.5}),
    ],
)
def test_wide_tables(saved, text, expected):
    assert_means(saved(text), expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"rounds_played": RNG.integers(2, 99, ROW_COUNT)},
        {"usd": RNG.random(ROW_COUNT)},
        {"is_mobile": repeat(0, 1)},
        {"cohort": ARMS},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_a_wide_table_with_a_doubtful_column_needs_reward_columns(save_columns, columns):
    path = save_columns(SCORES | columns)
    assert_rejected(path, f"{next(iter(columns))}.*--reward-columns")
    assert_means(path, SCORE_MEANS, reward_columns=["small", "large"])


def test_evaluation_needs_more_than_means(saved):
    with pytest.raises(BadValueError, match="holds means, with no counts"):
        read_log(saved("name,mean\nA,0.5\nB,0.2\n"))


def test_a_standard_deviation_is_not_left_unused(saved):
    assert read_arms(saved("name,mean_reward,reward_std\nA,5,2\n")).sds.tolist() == [2]
    assert read_arms(saved("model,accuracy,std_err\nA,0.5,0.01\n")).sds is None
    with pytest.raises(BadValueError, match=r"(?s)'variance' is not used.*--sd"):
        read_arms(saved("name,mean,variance\nA,5,4\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["devise"]}, "Unknown column 'devise'. Did you mean 'device'"),
        ({"ignore": "clicked", "reward": "clicked"}, "both named and ignored"),
        ({"reward": "clicked", "successes": "device"}, "different forms"),
        ({"sheet": "Data"}, "is not a workbook"),
        ({"ratings": ["clicked"]}, "two or more different columns"),
        ({"reward": 3}, "reward must be a name"),
        ({"ignore": [3]}, "ignore takes headings as text"),
    ],
)
def test_invalid_options(save_columns, options, message):
    assert_rejected(save_columns(LOG | {"device": repeat("phone")}), message, **options)


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(0, 500), st.integers(2, 500)), min_size=1))
def test_counts_give_the_means_of_the_log_that_they_summarize(rows):
    counts = [(arm, successes + failures, successes) for arm, successes, failures in rows]
    log = [(arm, reward) for arm, successes, failures in rows for reward in [1] * successes + [0] * failures]
    expected = compute_log_means(pl.DataFrame(log, ["arm", "reward"], orient="row"))
    assert_means(pl.DataFrame(counts, ["arm", "trials", "successes"], orient="row"), expected)


@pytest.mark.parametrize(
    ("heading", "options"),
    [
        ("count", {}),
        ("users", {}),
        ("count", {"trials": "count"}),
        ("count", {"trials": "count", "successes": "converted"}),
        ("votes", {"trials": "votes", "reward": "converted"}),
    ],
)
def test_a_frequency_table_is_read(saved, heading, options):
    path = saved(f"variant,converted,{heading}\nold,1,30\nold,0,970\nnew,1,12\nnew,0,188\n")
    assert_means(path, COUNT_MEANS, **options)


def test_a_frequency_table_may_have_ratings_and_segments(saved):
    rows = "A,mobile,1,10\nA,mobile,5,30\nB,mobile,1,20\nB,mobile,5,20\nA,desktop,5,40\nB,desktop,1,40\n"
    assert_means(saved(f"variant,device,rating,n\n{rows}"), {"A": 4.5, "B": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variant,converted,0\nA,0,890\nA,1,110\nB,0,790\nB,1,210\n", "'0'.*--trials"),
        ("variant,rating,votes\nA,1,8\nA,2,11\nB,1,7\nB,2,21\n", "'votes'.*--trials"),
        ("date,variant,reach,revenue\n" + DAILY_ROWS.replace("0\n", "000.5\n"), "'reach'.*total of amounts"),
        ("variant,visitors,clicks\nA,1000,30\nB,1000,60\nAll,2000,90\n", "looks like a total"),
        (
            "metric,variant,users,clicks\nsignup,A,9,3\nsignup,B,9,4\nsale,A,9,1\nsale,B,9,0\n",
            "several metrics",
        ),
        ("user_id,gruppe,kauf\n1,0,1\n2,1,0\n3,0,0\n4,1,1\n", "--reward-columns"),
        ("besucher,kaeufe\n1000,300\n1100,310\n900,280\n", "successes among"),
        ("variant,clicked\nold,1\nnew,0\nOLD,0\nnew,1\n", "'OLD'.*--arm"),
    ],
)
def test_aggregates_and_visitor_logs_are_not_read_as_another_form(saved, text, message):
    assert_rejected(saved(text), message)


def test_a_total_of_amounts_is_no_frequency(saved):
    path = saved("variant,visitors,revenue\nA,1000,3000\nB,200,1200\n")
    assert_rejected(path, "total of amounts", trials="visitors", reward="revenue")


@pytest.mark.parametrize(
    "encode",
    [
        lambda chosen, first: np.log(chosen),
        lambda chosen, first: 1 / chosen,
        lambda chosen, first: 100 * chosen,
        lambda chosen, first: first,
    ],
)
def test_a_function_of_the_propensity_is_found_under_any_heading(encode):
    first = np.repeat([0.9, 0.1], 200)
    is_first = np.random.default_rng(1).random(400) < first
    values = encode(np.where(is_first, first, 1 - first), first)
    frame = pl.DataFrame({"variant": np.where(is_first, "A", "B"), "clicked": CLICKS * 2, "x": values})
    with pytest.raises(BadValueError, match=r"(?s)'x'.*--propensity"):
        read_log(frame)


@pytest.mark.parametrize("row_count", [4, 10, 30, 200])
@pytest.mark.parametrize("scores", [(1, 1), (50, 50), (20, 2)])
def test_a_score_that_does_not_explain_the_choices_is_no_propensity(row_count, scores):
    frame = pl.DataFrame(LOG).head(row_count)
    risk = pl.Series(np.random.default_rng(row_count).beta(*scores, row_count))
    assert read_log(frame.with_columns(risk=risk)).usage.unused_columns == ["risk"]
