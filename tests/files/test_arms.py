import pandas as pd
import pytest

from manchot.errors import BadValueError
from manchot.files.arms import Counts, Means, Observations, Ratings, read_arms


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ('name,mean\nÉté,0.5\n"Noël, soldes",0.6\n', Means),
        ("Objet;Taux de conversion\nÉté;50 %\nNoël, soldes;60 %\n", Means),
        ("bras;gain\nÉté;0,5\nNoël, soldes;0,6\n", Means),
        ('variant,impressions,clicks,ctr\nÉté,"1,200",600,1\n"Noël, soldes","1,500",900,1\n', Counts),
        ("arm;clicks\nÉté;1\nNoël, soldes;0,6\nÉté;0\n", Observations),
        ("id;film;2 stars;1 star;0 stars\n8;Été;1;0;3\n9;Noël, soldes;1;1;3\n", Ratings),
    ],
)
def test_each_form_gives_names_and_means(saved, text, form):
    arms = read_arms(saved(text))
    assert (type(arms), arms.names, arms.means.tolist()) == (form, ["Été", "Noël, soldes"], [0.5, 0.6])


def test_ratings_count_from_one_in_the_order_given(saved):
    path = saved("caption,funny,unfunny,somewhat_funny\n1,1,2,1\n2,5,0,0\n")
    arms = read_arms(path, ratings=["unfunny", "somewhat_funny", "funny"])
    assert arms.means.tolist() == [1.75, 3]
    assert arms.description.endswith("1 = 'unfunny', 2 = 'somewhat_funny', 3 = 'funny'")


def test_unnamed_arms_are_numbered_and_may_have_a_spread(saved):
    arms = read_arms(saved("Moyenne;Écart-type\n-1;2\n3;0,5\n"))
    assert (arms.names, arms.means.tolist(), arms.sds.tolist()) == (["1", "2"], [-1, 3], [2, 0.5])


def test_a_pandas_index_names_the_arms():
    assert read_arms(pd.DataFrame({"mean": [0.5, 0.2]}, index=["A", "B"])).names == ["A", "B"]


def test_options_choose_the_columns_and_the_form(saved):
    path = saved("page,mean,shown,bought\nA,9,10,5\nB,9,10,0\n")
    counts = read_arms(path, arm="page", trials="shown", successes="bought")
    assert counts.means.tolist() == [0.5, 0]
    assert counts.description.endswith(
        "2 rows; arm = 'page', trials = 'shown', successes = 'bought'; unused columns: 'mean'"
    )
    assert read_arms(path, mean="shown").means.tolist() == [10, 10]
    assert read_arms(path, ratings=["bought", "shown"]).counts.tolist() == [[5, 10], [0, 10]]
    assert [
        rewards.tolist() for rewards in read_arms(path, reward="bought", ignore=["mean", "shown"]).rewards
    ] == [[5], [0]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("name,mean\nA,1\nB,1\nA,0\n", "line 4, column 'name': 'A' is already on line 2"),
        ("name,mean\nA,1\nTOTAL,1\n", "line 3.*looks like a total"),
        ("name,mean,sd\nA,1,-1\n", "line 2, column 'sd': '-1' is negative"),
        ("name,trials,successes\nA,5,6\n", "'6' is more than the trials"),
        ("name,trials,successes\nA,0,0\n", "no mean"),
        ("name,trials,conversions (%)\nA,1200,50\n", "counts, not percentages"),
        ("name,1 star,2 stars\nA,0,0\n", "no rating"),
        ("name,shown,bought\nA,10,5\n", "has no reward column.*'name', 'shown', 'bought'"),
        ("name,clicks,a,b,c\nA,10,50,1,1\n", "'a' is not used.*trials"),
        ("film,bad,fair,good\n17,10,5,1\n", "--ratings"),
        ("A,0.5\nB,0.2\n", "has no usual heading"),
    ],
)
def test_bad_tables_are_refused(saved, text, problem):
    with pytest.raises(BadValueError, match=problem):
        read_arms(saved(text))
