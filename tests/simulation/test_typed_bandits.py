import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manchot as mc
from manchot.simulation.bandit_text import parse_bandit


def test_means_as_people_type_them():
    bandit = parse_bandit(["0,5", "20%", "a=b=0.6", "http://x:y=0.1,"])
    assert bandit == mc.Bandit.bernoulli({"1": 0.5, "2": 0.2, "a=b": 0.6, "http://x:y": 0.1})


def test_each_arm_may_have_its_own_law():
    words = ["A=gaussian:mean=-1,5,sd=2", "beta:a=1,b=3", "C=categorical:values=0/2,5,weights=3/1", "4"]
    assert parse_bandit(words, "poisson") == mc.Bandit(
        {
            "A": mc.Gaussian(-1.5, 2),
            "2": mc.Beta(1, 3),
            "C": mc.Categorical([0, 2.5], [3, 1]),
            "4": mc.Poisson(4),
        }
    )


@given(
    st.floats(0.001, 0.999),
    st.sampled_from(
        ["bernoulli", "Gaussian:sd=3", "beta:concentration=4", "uniform", "poisson", "exponential"]
    ),
)
def test_every_law_has_the_mean_that_was_typed(mean, law):
    assert parse_bandit([repr(mean)], law).means[0] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("columns", "law", "laws"),
    [
        ({"mean": [0.5, 0.2]}, None, [mc.Bernoulli(0.5), mc.Bernoulli(0.2)]),
        ({"mean": [5, 2]}, "poisson", [mc.Poisson(5), mc.Poisson(2)]),
        ({"mean": [5, 2], "sd": [1, 3]}, None, [mc.Gaussian(5, 1), mc.Gaussian(2, 3)]),
        ({"views": [10, 8], "clicks": [5, 2]}, None, [mc.Bernoulli(0.5), mc.Bernoulli(0.25)]),
        (
            {"1 star": [1, 0], "2 stars": [1, 0], "3 stars": [2, 5]},
            None,
            [mc.Categorical([1, 2, 3], [1, 1, 2]), mc.Categorical([1, 2, 3], [0, 0, 5])],
        ),
        (
            {"arm": list("ABAA"), "reward": [3, 1, 2, 3]},
            None,
            [mc.Categorical([2, 3], [1, 2]), mc.Categorical([1])],
        ),
        ({"arm": list("ABA"), "reward": [0, 1, 1]}, None, [mc.Bernoulli(0.5), mc.Bernoulli(1)]),
    ],
)
def test_each_form_of_table_gives_its_laws(columns, law, laws):
    bandit = mc.read_bandit(pl.DataFrame({"arm": ["A", "B"]} | columns), law)
    assert bandit == mc.Bandit(dict(zip("AB", laws, strict=True)))
