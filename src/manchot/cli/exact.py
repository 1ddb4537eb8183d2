"""`manchot exact`."""

from typing import Annotated, Any

import typer

from manchot.cli.options import ArmOptions, Horizon, Json, Policies, Threads, emit
lazy from manchot.bandits.rewards import Range
lazy from manchot.policies.catalog import labelled
lazy from manchot.policies.loader import load_policy
lazy from manchot.simulation.exact import bayes_optimal_from, law_table, solutions_table, solve_all
lazy from manchot.simulation.lineup import chapter_policies


def command(
    arms: ArmOptions,
    policy: Policies = None,
    horizon: Horizon = 50,
    threads: Threads = None,
    counts: Annotated[bool, typer.Option("--counts", help="Add the whole law of the pull counts.")] = False,
    as_json: Json = False,
) -> None:
    """Expected regret and pulls on Bernoulli arms, with no sampling error. On two, try -p bayes-optimal."""
    bandit = arms.bandit()
    named = [bayes_optimal_from(text) or load_policy(text) for text in policy or ()]
    lineup = labelled(named) if named else chapter_policies(bandit, Range(0, 1))
    solutions = solve_all(bandit, lineup, horizon, threads)

    def data() -> dict[str, Any]:
        means = [{"name": name, "mean": mean} for name, mean in zip(bandit.names, bandit.means, strict=True)]
        policies = [solution.to_dict(law=counts) for solution in solutions]
        return {"horizon": horizon, "arms": means, "policies": policies}

    emit(
        lambda: [solutions_table(solutions), *map(law_table, solutions if counts else ())],
        data,
        as_json,
        **arms.get_json_fields(),
    )
