from typing import Annotated

from manchot.cli.options import (
    ArmOptions,
    Horizon,
    Json,
    Policies,
    ToldRewards,
    count_option,
    emit,
    load_policies,
    number_option,
)
lazy from manchot.simulation.promises import promises


def command(
    arms: ArmOptions,
    policy: Policies = None,
    horizon: Horizon = 10_000,
    rewards: ToldRewards = None,
    samples: Annotated[int, count_option("-n", "--samples", help="Hoeffding: the rewards averaged.")] = 100,
    deviation: Annotated[
        float | None,
        number_option("--deviation", help="Hoeffding: the error on a mean. By default, half the least gap."),
    ] = None,
    delta: Annotated[float, number_option("--delta", help="Hoeffding: the chance of a larger error.")] = 0.05,
    as_json: Json = False,
) -> None:
    """What theory promises, with no simulation.

    Bounds on regret and pulls (with no -p, those of UCB and epsilon-greedy), the Lai-Robbins constant, and
    Hoeffding's inequality solved three ways. With no MEANS, Hoeffding's inequality alone.
    """
    bandit = arms.bandit() if arms != ArmOptions() or policy else None
    found = promises(bandit, load_policies(policy), horizon, rewards, samples, deviation, delta)
    emit(found.tables, found.to_dict, as_json, **arms.get_json_fields())
