import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manchot as mc
from manchot.files.limits import check_toml_limits, parse_json

DEEP_ARRAY = "[" * 100_000 + "]" * 100_000
LONG_INTEGER = "9" * 5_000
LONG_KEY = "k" * 40_000


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (f"seed = {DEEP_ARRAY}", "64 levels"),
        ("seed = " + "{a = " * 100_000, "64 levels"),
        ("a." * 20_000 + "a = 1", "64 levels"),
        ("[" + "'a' . " * 20_000 + "a]", "64 levels"),
        (f"seed = {LONG_INTEGER}", "400 digits"),
        (f"seed = 0x{'f' * 5_000}", "400 digits"),
        (f"{LONG_KEY} = 1", "10,000 characters"),
        (f'"{LONG_KEY}" = 1', "10,000 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_a_study_file_beyond_a_limit(tmp_path, text, limit):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(mc.ManchotError, match=f"study.toml.*limit of {limit}"):
        mc.Study.read(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (DEEP_ARRAY, "64 levels"),
        (f'{{"t": {LONG_INTEGER}}}', "400 digits"),
        (f'{{"{LONG_KEY}": 1}}', "10,000"),
    ],
    ids=lambda value: value[:12],
)
def test_json_beyond_a_limit(tmp_path, text, limit):
    with pytest.raises(mc.ManchotError, match=f"limit of {limit}"):
        mc.Agent.from_json(text)
    np.savez(tmp_path / "results.npz", settings=np.frombuffer(text.encode(), np.uint8))
    with pytest.raises(mc.ManchotError, match=f"metadata.*limit of {limit}"):
        mc.load(tmp_path / "results.npz")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_toml_strings_and_comments_are_not_structure(quote):
    content = "[" * 100 + "a." * 100 + " " + LONG_INTEGER
    text = f"title = {quote}{content}{quote}  # {content}\nmeans = [{'0.5, ' * 100}]\n"
    check_toml_limits(text, "study.toml")
    with pytest.raises(mc.ManchotError, match="64 levels"):
        check_toml_limits(f"{text}seed = {DEEP_ARRAY}", "study.toml")


@given(
    st.recursive(
        st.integers() | st.text('[{"\\9').map(lambda text: text * 100),
        lambda children: st.lists(children) | st.dictionaries(st.text('[{"\\:'), children),
    )
)
def test_json_within_the_limits_parses_unchanged(value):
    assert parse_json(json.dumps(value), "It") == value
