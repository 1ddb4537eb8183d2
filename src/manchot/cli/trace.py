"""`manchot trace`."""

import re
from typing import Annotated

import typer

from manchot.cli.options import (
    ArmOptions,
    Horizon,
    Json,
    Policies,
    Seed,
    ToldRewards,
    count_option,
    emit,
    load_policies,
)
from manchot.cli.outputs import Outputs
from manchot.errors import BadValueError
from manchot.files.numbers import parse_number
lazy from manchot.files.write import write_table
lazy from manchot.numerics.streams import resolve_seed
lazy from manchot.report.figure import new_axes, save_figure
lazy from manchot.simulation.trace import trace

_BETWEEN_ARMS = re.compile(r",?[\s;]+|,(?=-?\d*\.)")  # A comma before 0.15 is no decimal comma.


def command(
    arms: ArmOptions,
    policy: Policies = None,
    horizon: Horizon = 20,
    seed: Seed = None,
    run: Annotated[int, count_option("--run", help="Which of the seed's runs, from 0.")] = 0,
    first_rewards: Annotated[
        str | None,
        typer.Option(
            metavar="REWARDS",
            help='What each arm pays first, as in "0.67 0.15 0.4". Join several of one arm: "1+1 0 0+0+1".',
        ),
    ] = None,
    rewards: ToldRewards = None,
    delay: Annotated[int, count_option("--delay", help="Rounds played before a reward is known.")] = 0,
    batch: Annotated[int, count_option("--batch", help="Rewards are known in batches of this many.")] = 1,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Draw it: .png, .svg or .pdf.")] = None,
    csv: Annotated[str | None, typer.Option(metavar="FILE", help="Write every round and arm.")] = None,
    french: Annotated[bool, typer.Option("--french", help="Write the CSV for a French spreadsheet.")] = False,
    as_json: Json = False,
) -> None:
    """Show one run round by round, and why each arm was played.

    The policy is UCB unless -p says otherwise. Several policies meet the same luck.
    """
    bandit, policies, seed = arms.bandit(), load_policies(policy or ["ucb"]) or [], resolve_seed(seed)
    if len(policies) > 1 and (plot or csv):
        raise BadValueError("--plot and --csv show one policy at a time: give -p once.")
    Outputs(plot=[plot] if plot else None, csv=csv, french=french).check([arms.path] if arms.path else [])
    script = None if first_rewards is None else _parse_script(first_rewards)
    traces = [
        trace(
            bandit, each, horizon, seed, run, first_rewards=script, rewards=rewards, delay=delay, batch=batch
        )
        for each in policies
    ]
    # The files come first, so that a closed pipe does not cost them.
    if csv:
        write_table(traces[0].to_frame(), csv, french=french)
    if plot:
        save_figure(traces[0].plot(new_axes()), plot)
    emit(
        lambda: [table for each in traces for table in each.tables()],
        lambda: {"traces": [each.to_dict() for each in traces]},
        as_json,
        **arms.get_json_fields(),
    )


def _parse_script(text: str) -> list[list[float]]:
    entries = _BETWEEN_ARMS.split(text.strip())
    return [
        [parse_number(reward, "A first reward") for reward in re.split(r"(?<![eE])\+", entry)]
        for entry in entries
    ]
