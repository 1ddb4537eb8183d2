"""`evaluate`: what policies would have earned on a log, and how they and the arms compare."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from manchot.bandits.laws import Categorical
from manchot.bandits.rewards import Rewards, rewards_of
from manchot.errors import BadValueError, require_count
from manchot.files.logs import CountTable, FullInformation, Log, read_log
from manchot.numerics.streams import resolve_seed, root_key
from manchot.offline.answer import Answer, Candidates, Difference
from manchot.offline.count_estimator import CountEstimator
from manchot.offline.direction import resolve_minimize
from manchot.offline.evaluation import Evaluation
from manchot.offline.formulas import fixed_chances
from manchot.offline.log_estimator import LogEstimator
from manchot.offline.ordering import order_table
from manchot.offline.ranking import rank_candidates
from manchot.offline.table_estimator import ReplaySettings, TableEstimator, Target
from manchot.offline.weighted_estimator import WeightedEstimator, describe_unplayed
from manchot.policies.catalog import labelled
from manchot.policies.contract import Policy
from manchot.policies.fixed import Fixed, on_arms
from manchot.policies.thompson import Thompson
from manchot.policies.uniform import Uniform
lazy from manchot.files.sources import Source

MAX_RUNS = 10**5
_FEW_CLICKS = 100


def evaluate(
    log: Source | Log | FullInformation | CountTable,
    policies: Any = None,
    *,
    arm: str | None = None,
    reward: str | None = None,
    propensity: str | None = None,
    trials: str | None = None,
    successes: str | None = None,
    ratings: Sequence[str] = (),
    reward_columns: Sequence[str] = (),
    time: str | None = None,
    sheet: str | None = None,
    ignore: Sequence[str] = (),
    minimize: bool | None = None,
    rewards: Any = None,
    horizon: int | None = None,
    runs: int = 16,
    seed: int | None = None,
) -> Evaluation:
    """Estimate each policy's and each arm's mean reward from past decisions, and compare them.

    Args:
        log: a path or a data frame, with a row for each decision, counts for each arm, or a column of
            rewards for each arm.
        policies: one, a list, or a dict by label. By default uniform and, except on counts, Thompson.
        arm: the heading of the arms' column, if it is not a usual one.
        reward: likewise for the rewards.
        propensity: likewise for the probability that the chosen arm had.
        trials: likewise for the trials of a count table.
        successes: likewise for its successes.
        ratings: the headings of the counts of each rating, lowest first.
        reward_columns: the headings of the arms, in a table of every arm's reward.
        time: the heading of the times or dates, if it is not a usual one.
        sheet: the sheet of a workbook to read.
        ignore: the headings of columns to leave out.
        minimize: whether lower rewards are better. It is required if the heading names a cost.
        rewards: the range or family that the policies are told. By default [0, 1], or else the log's range.
        horizon: the most rounds to replay. By default, as many as the log allows.
        runs: how many seeds a learning policy is replayed under.
        seed: with none, a fresh one is drawn and kept in the result.
    """
    policies_by_label = None if policies is None else labelled(policies)
    horizon = None if horizon is None else require_count("horizon", horizon)
    runs = require_count("runs", runs, 16, MAX_RUNS)
    seed = resolve_seed(seed)
    if not isinstance(log, Log | FullInformation | CountTable):
        log = read_log(
            log,
            arm=arm,
            reward=reward,
            propensity=propensity,
            trials=trials,
            successes=successes,
            ratings=ratings,
            reward_columns=reward_columns,
            time=time,
            sheet=sheet,
            ignore=ignore,
        )
    minimize = resolve_minimize(minimize, log.reward_headings)
    if policies_by_label is None:
        policies_by_label = labelled(Uniform() if isinstance(log, CountTable) else [Uniform(), Thompson()])

    values = log.values if isinstance(log, CountTable) else log.rewards
    observed = [Categorical([float(values.min()), float(values.max())])]
    reward_model = rewards_of(observed, rewards)
    span = reward_model if reward_model.family == "bounded" else rewards_of(observed)
    row_count, rare_reward_count, logged_value = _summarize_rewards(log)
    estimator = _build_estimator(
        log, span, ReplaySettings(reward_model, horizon, runs, root_key(seed), minimize)
    )
    policy_candidates = _estimate_policies(estimator, policies_by_label, log.names, reward_model)
    arm_candidates = estimator.estimate_arms()

    is_assumed_uniform = isinstance(log, Log) and log.propensities is None
    return Evaluation(
        policies=[replace(answer, name=label) for label, answer in policy_candidates.answers.items()],
        arms={name: replace(answer, name=name) for name, answer in arm_candidates.answers.items()},
        policy_ranking=rank_candidates(policy_candidates, minimize, rare_reward_count),
        arm_ranking=rank_candidates(arm_candidates, minimize, rare_reward_count),
        minimize=minimize,
        rows=row_count,
        clicks=rare_reward_count,
        logged_value=logged_value,
        rewards=reward_model,
        seed=seed,
        runs=runs,
        source=log.description
        + "; no propensities, so taken as uniform, which its rows fit" * is_assumed_uniform,
        usage=log.usage,
    )


def _build_estimator(
    log: Log | FullInformation | CountTable, span: Rewards, settings: ReplaySettings
) -> WeightedEstimator | TableEstimator:
    match log:
        case Log():
            return LogEstimator(log, span, settings)
        case CountTable():
            return CountEstimator(log, span)
        case FullInformation():
            return TableEstimator(log.names, order_table(log.rewards, log.times), span, settings)


def _estimate_policies(
    estimator: WeightedEstimator | TableEstimator,
    policies: dict[str, Policy],
    names: list[str],
    reward_model: Rewards,
) -> Candidates:
    """The estimator's candidates, joined by the policies that name an arm outside `names`."""
    targets: dict[str, Target] = {}
    unsupported = {}
    for label, policy in policies.items():
        weights = policy.weights if isinstance(policy, Fixed) else {}
        if unknown_arms := sorted({name for name in weights if weights[name]}.difference(names)):
            unsupported[label] = Answer(estimator.method, problem=describe_unplayed(unknown_arms))
        else:
            probabilities = fixed_chances(on_arms(policy, names), reward_model, len(names))
            targets[label] = policy if probabilities is None else probabilities
    candidates = estimator.estimate_policies(targets)

    def compare(label: str, others: list[str], tail: float) -> list[Difference]:
        supported = [other for other in others if other in targets]
        return candidates.compare(label, supported, tail) if label in targets else []

    return Candidates(
        {label: unsupported.get(label) or candidates.answers[label] for label in policies}, compare
    )


def _summarize_rewards(log: Log | FullInformation | CountTable) -> tuple[int, int | None, float | None]:
    """The number of rows, that of nonzero rewards if they are both few and rare, and the logger's mean."""
    if isinstance(log, CountTable):
        counts = log.counts.sum(axis=0, dtype=float)
        row_count = reward_count = int(counts.sum())
        if not row_count:
            raise BadValueError("Every count in the table is 0, so there is nothing to evaluate.")
        nonzero_count = int(counts[log.values != 0].sum())
        mean = float(counts @ log.values / row_count)
    else:
        row_count = len(log.rewards)
        reward_count = log.rewards.size
        nonzero_count = int(np.count_nonzero(log.rewards != 0))
        mean = float(log.rewards.mean())
    is_rare = nonzero_count < min(_FEW_CLICKS, reward_count / 10)
    return row_count, nonzero_count if is_rare else None, None if isinstance(log, FullInformation) else mean
