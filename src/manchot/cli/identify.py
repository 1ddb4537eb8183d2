"""`manchot identify`."""

from typing import Annotated

import typer

from manchot.cli.options import (
    ArmOptions,
    Json,
    Runs,
    Seed,
    Threads,
    ToldRewards,
    count_option,
    emit,
    number_option,
)
lazy from manchot.policies.loader import load_policy
lazy from manchot.simulation.identify import identify


def command(
    arms: ArmOptions,
    rule: Annotated[
        list[str] | None,
        typer.Option(
            "-p",
            "--policy",
            "--rule",
            metavar="RULE",
            help="equal-split, successive-elimination, lucb, kl-lucb, top-two-thompson, track-and-stop, "
            "sequential-halving:budget=N, or file.py:Class. Repeat it to compare several. By default all.",
        ),
    ] = None,
    delta: Annotated[float, number_option("--delta", help="The chance of a wrong answer allowed.")] = 0.05,
    tolerance: Annotated[
        float, number_option("--tolerance", help="An arm this close to the best mean is a right answer.")
    ] = 0.0,
    cap: Annotated[
        int | None, count_option("--cap", help="Give a run up after this many pulls: usually a million.")
    ] = None,
    runs: Runs = 1_000,
    seed: Seed = None,
    rewards: ToldRewards = None,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Count the pulls that it takes to name the best arm, and the errors."""
    bandit = arms.bandit()
    rules = [load_policy(text) if ".py" in text.lower() else text for text in rule or ()]
    found = identify(
        bandit,
        rules or None,
        delta,
        runs,
        seed,
        tolerance=tolerance,
        cap=cap,
        rewards=rewards,
        threads=threads,
    )
    emit(found.tables, found.to_dict, as_json, **arms.get_json_fields())
