"""Whether high or low rewards are better."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError
from manchot.files.columns import listed
from manchot.numerics.structs import Floats

_COST_WORD = re.compile(
    r"\b(cost|loss|latency|latencies|error|err|regret|churn(ed)?|fail(ed|ure)?|crash(ed)?|bounced?"
    r"|unsubscribed?|complaint|defect|penalty|penalties|delay|wait|downtime|timeout|death|died|mortality"
    r"|expense|logloss|rmse|mse|mae|perplexity|cpa|cpc|ms|refund(ed)?|(response|load|waiting) time"
    r"|cout|perte|latence|erreur|echec|panne|delai|retard|attente|penalite|desabonnement)(s|es)?\b"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def resolve_minimize(minimize: bool | None, headings: Sequence[str]) -> bool:
    """Whether to minimise. If all the reward `headings` name a cost, `minimize` must not be None."""
    if not isinstance(minimize, bool | np.bool_ | None):
        raise BadValueError(f"minimize must be True, False or None, not {minimize!r}.")
    if minimize is None and headings and all(map(_is_cost, headings)):
        raise BadValueError(
            f"The heading {listed(headings)} suggests that lower values are better.\n"
            "State the direction: --minimize or --maximize (in Python, minimize=True or minimize=False)."
        )
    return bool(minimize)


def _is_cost(heading: str) -> bool:
    letters = (
        letter for letter in unicodedata.normalize("NFKD", heading) if not unicodedata.combining(letter)
    )
    return bool(_COST_WORD.search(" ".join(_WORD.findall("".join(letters))).lower()))


def reflect_rewards(rewards: Floats, model: Rewards) -> Floats:
    """Mirror `rewards` within the reward `model`, so that a policy that maximises seeks the low ones."""
    if model.family == "bounded":
        return np.clip(model.high - (rewards - model.low), model.low, model.high)
    if model.family == "gaussian":
        return -rewards
    raise BadValueError(
        f"A learning policy cannot minimise {model} rewards: their negatives are not {model}.\n"
        "Give --rewards a range such as 0..100, or gaussian."
    )
