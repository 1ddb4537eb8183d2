"""`manchot evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from manchot.cli.options import (
    ArmColumn,
    IgnoredColumns,
    Json,
    Policies,
    RatingColumns,
    RewardColumn,
    Seed,
    Sheet,
    SuccessesColumn,
    ToldRewards,
    TrialsColumn,
    WideColumns,
    build_column_option,
    count_option,
    emit,
    load_policies,
)
lazy from manchot.offline.evaluate import evaluate

Minimize = Annotated[
    bool | None,
    typer.Option(
        "--minimize/--maximize",
        show_default=False,
        help="Whether lower or higher rewards are better. Higher by default; required for a heading "
        "such as cost, loss or latency.",
    ),
]


def command(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A log, counts, or every arm's rewards.")],
    policy: Policies = None,
    arm: ArmColumn = None,
    reward: RewardColumn = None,
    propensity: Annotated[
        str | None, build_column_option("propensity", "the chosen arm's probability")
    ] = None,
    time: Annotated[str | None, build_column_option("time", "times or dates")] = None,
    trials: TrialsColumn = None,
    successes: SuccessesColumn = None,
    ratings: RatingColumns = None,
    reward_columns: WideColumns = None,
    sheet: Sheet = None,
    ignore: IgnoredColumns = None,
    minimize: Minimize = None,
    rewards: ToldRewards = None,
    horizon: Annotated[int | None, count_option("-T", "--horizon", help="Most rounds to replay.")] = None,
    runs: Annotated[int, count_option("--runs", help="Seeds for each learning policy.")] = 16,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Compare policies and arms on a log of past decisions, or settle an A/B test.

    By default uniform and thompson. One arm is -p fixed:arm=A; weights are -p fixed:A=0.7,B=0.3.
    Columns with usual headings need no option.
    """
    result = evaluate(
        log,
        load_policies(policy),
        arm=arm,
        reward=reward,
        propensity=propensity,
        trials=trials,
        successes=successes,
        ratings=ratings or (),
        reward_columns=reward_columns or (),
        time=time,
        sheet=sheet,
        ignore=ignore or (),
        minimize=minimize,
        rewards=rewards,
        horizon=horizon,
        runs=runs,
        seed=seed,
    )
    emit(result.tables, result.to_dict, as_json)
