"""What is fixed when an experiment is created."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from inspect import signature
from typing import Any
from unicodedata import normalize

import numpy as np

from manchot.bandits.rewards import Range, as_rewards
from manchot.errors import BadValueError, require_count, require_number, unknown
from manchot.live.roster import MOST_ARMS, require_distinct
from manchot.live.values import Duration, as_name, as_seconds, is_table, listed
from manchot.policies.catalog import built_in, parse_policy
from manchot.policies.contract import Policy
lazy from manchot.files.arms import Arms, read_arms
lazy from manchot.live.start_table import summarize_start

NO_VALUE: Any = sentinel("NO_VALUE")
"""A reward sent without a value. It is 1 if rewards run from 0 to 1, and is otherwise rejected."""

SILENCE_NOTE = "Lower is better, and no report within the window means no adverse event."

_LARGEST_AMOUNT = 1e15
_START_OPTIONS = ("arm", "trials", "successes", "reward", "ratings", "reward_columns", "sheet", "ignore")
_WINDOW_OR_NOT = (
    'Give either a window, such as "1h", if silence then means a reward of 0 (clicks, sales),\n'
    "or every_reward, if every decision will have its reward reported, zeros too (ratings, scores)."
)


@dataclass(frozen=True)
class Settings:
    """Stored as JSON under these names, which are therefore part of the schema."""

    arms: tuple[str, ...]
    window: float | None
    low: float
    high: float
    cap: float
    policy: str
    policy_after_winner: str
    floor: float | None
    control: str | None
    control_share: float | None
    delta: float
    tolerance: float | None
    start: dict[str, list[float]]
    seed: int | None
    minimize: bool = False

    @classmethod
    def of(
        cls,
        arms: Iterable[str],
        *,
        window: Duration | None = None,
        every_reward: bool = False,
        minimize: bool = False,
        policy: Policy | str | None = None,
        rewards: Any = None,
        cap: float | None = None,
        floor: float | None = None,
        control: str | None = None,
        control_share: float | None = None,
        delta: float = 0.05,
        tolerance: float | None = None,
        start: Any = None,
        seed: int | None = None,
        **table_options: Any,
    ) -> Settings:
        """Check a user's settings.

        Args:
            arms: their names.
            window: how long after a decision its rewards count. Silence then means 0.
            every_reward: instead of a window: a decision is pending until its reward comes.
            minimize: lower rewards are better, as for costs or unsubscribes.
            policy: a built-in one. By default top-two Thompson, which is variance-aware if there is a cap or
                the range is not [0, 1], until a winner is named; that arm then gets 90% of the traffic.
            rewards: the range outside which a reward is refused. By default [0, 1], or 0 and up with a cap.
            cap: a decision's rewards count for at most this. By default the top of the range.
            floor: the least chance of an arm. By default 1%, and less beyond 25 arms.
            control: the arm over which lifts are shown. By default the first.
            control_share: the share of traffic that the control gets, whatever the policy says.
            delta: the chance allowed of ever naming a false winner.
            tolerance: arms whose means differ by less than this are called equal.
            start: earlier counts, which guide traffic but not the verdict. For each arm its trials, their
                total reward and, for amounts, their sd; or a table of counts or of observations.
            seed: with the name, makes the draws the same from one store to another.
            table_options: how to read a `start` table: `sheet`, `ignore`, and the headings of its columns.
        """
        for key in table_options:
            if key not in _START_OPTIONS or not is_table(start):
                raise unknown("setting", key, list(signature(cls.of).parameters)[1:-1])
        if (window is None) != bool(every_reward):
            raise BadValueError(_WINDOW_OR_NOT)
        if not isinstance(minimize, bool | np.bool_):
            raise BadValueError(f"minimize must be True or False, not {minimize!r:.60}.")
        names = _names(arms)
        low, high, top = _range(rewards, cap)
        if window is not None and not low <= 0 <= top:
            raise BadValueError("With a window silence is a reward of 0, so the rewards must include 0.")
        if control is not None and (control := as_name("The control", control)) not in names:
            raise unknown("arm", control, names)
        if control_share is not None and control is None:
            raise BadValueError("control_share needs the name of the control arm.")
        first, then = _defaults(amounts=(low, high) != (0, 1)) if policy is None else [_spec(policy)] * 2
        settings = cls(
            arms=names,
            window=None if window is None else as_seconds(window),
            low=low,
            high=high,
            cap=top,
            policy=first,
            policy_after_winner=then,
            floor=_optional("floor", floor, 0, 1),
            control=control,
            control_share=_optional("control_share", control_share, 0, 1, strict=True),
            delta=require_number("delta", delta, 1e-100, 1, strict=True),
            tolerance=_optional("tolerance", tolerance, 0, strict=True),
            start=_start(read_arms(start, **table_options) if is_table(start) else start, names, low, top),
            seed=None if seed is None else require_count("seed", seed, 0),
            minimize=bool(minimize),
        )
        settings.check_room(len(names))
        return settings

    @classmethod
    def parse(cls, text: str) -> Settings:
        fields = json.loads(text)
        return cls(**{**fields, "arms": tuple(fields["arms"])})

    @property
    def text(self) -> str:
        return json.dumps(vars(self))

    @property
    def width(self) -> float:
        return self.cap - self.low

    @property
    def has_default_policy(self) -> bool:
        """If so, `policy_after_winner` serves the visitors who cannot be shown the winner."""
        return self.policy != self.policy_after_winner

    def find_creation_error(self) -> BadValueError | None:
        """Why no new experiment may have these settings. A stored one still opens."""
        if self.window is not None and self.cap == 0 and not self.minimize:
            return BadValueError(
                f"With a window, no report is a reward of 0, the best in [{self.low:g}, 0], so an arm that "
                "never responds would win.\nFor adverse events, send positive values, with minimize and "
                f"rewards 0..{-self.low:g}. If every decision has a value, use every_reward."
            )
        if getattr(parse_policy(self.policy), "discount", 1) is None:
            return BadValueError(
                f"{self.policy} needs a discount, as in {self.policy.partition(':')[0]}:discount=0.99999.\n"
                "It remembers about 1 / (1 - discount) decisions."
            )
        return None

    def check_reward(self, value: object) -> float:
        if value is NO_VALUE:
            if (self.low, self.cap) != (0, 1):
                raise BadValueError(
                    f"A reward needs its value, since rewards here run from {self.low:g} to {self.cap:g}."
                )
            return 1.0
        if isinstance(value, np.bool_) or (isinstance(value, Decimal) and not value.is_snan()):
            value = float(value)
        return require_number("A reward", value, self.low, self.high)

    def floor_among(self, arms: int, traffic: float) -> float:
        """The least chance of each of `arms` arms that share this much of the `traffic`."""
        return min(0.01, traffic / (4 * arms)) if self.floor is None else min(self.floor, traffic / arms)

    def check_room(self, arms: int) -> None:
        """Refuse a number of active arms that could not all have the floor."""
        most = 1 / arms if self.control_share is None else (1 - self.control_share) / max(arms - 1, 1)
        if self.floor is not None and self.floor > most * (1 + 1e-12):
            raise BadValueError(f"With {arms} arms the floor can be at most {most:.4g}, not {self.floor:g}.")


def _optional(name: str, value: object, *limits: float, strict: bool = False) -> float | None:
    return None if value is None else require_number(name, value, *limits, strict=strict)


def _names(arms: Iterable[str]) -> tuple[str, ...]:
    names = tuple(as_name("An arm's name", arm) for arm in listed(arms))
    if not 2 <= len(names) <= MOST_ARMS:
        raise BadValueError(f"An experiment takes a list of two arms to {MOST_ARMS}, not {len(names):,}.")
    require_distinct(names)
    return names


def _range(rewards: Any, cap: float | None) -> tuple[float, float, float]:
    told = Range(0, 1 if cap is None else _LARGEST_AMOUNT) if rewards is None else as_rewards(rewards)
    if told.family != "bounded":
        raise BadValueError(f"A live experiment needs a range of rewards, such as (0, 100), not {told}.")
    if cap is None:
        return told.low, told.high, told.high
    return told.low, told.high, min(require_number("cap", cap, told.low, strict=True), told.high)


def _defaults(amounts: bool) -> tuple[str, str]:
    thompson = "amount-thompson" if amounts else "thompson"
    return f"top-two-{thompson}", thompson


def _spec(policy: Policy | str) -> str:
    if isinstance(policy, str) and ".py" not in policy:
        return parse_policy(policy).spec
    if isinstance(policy, str) or type(policy) not in built_in().values():
        raise BadValueError(
            f"A live experiment takes a built-in policy, such as Thompson() or 'ucb', not {policy!r:.60}.\n"
            "A store never holds code."
        )
    return policy.spec


def _start(start: Any, names: tuple[str, ...], low: float, cap: float) -> dict[str, list[float]]:
    if not isinstance(start, Mapping | None):
        if not isinstance(start, Arms):
            raise BadValueError("start is a table, or gives each arm's (trials, total reward).")
        name_by_normal_form = {normalize("NFC", name): name for name in names}  # As a table spells it.
        start = {name_by_normal_form.get(arm, arm): sums for arm, sums in summarize_start(start, cap).items()}
    counts = {}
    for arm, earlier in (start or {}).items():
        if (name := as_name("An arm's name", arm)) not in names:
            raise unknown("arm", name, names)
        if len(figures := listed(earlier)) not in (2, 3):
            raise BadValueError(f"The start of {name!r} must be (trials, total) or (trials, total, sd).")
        trials = require_count(f"The earlier trials of {name!r}", figures[0], 0, 1e15)
        total = require_number(f"The earlier total of {name!r}", figures[1], trials * low, trials * cap)
        counts[name] = [trials, total, *(require_number("sd", sd, 0, cap - low) for sd in figures[2:])]
    return counts
