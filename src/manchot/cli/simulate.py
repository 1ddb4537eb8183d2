import typer

from manchot.cli.options import ArmOptions, load_policies
from manchot.cli.outputs import Outputs
from manchot.cli.playing import RunOptions, command_line
from manchot.cli.study import run_study
from manchot.cli.varying import VaryingOptions
from manchot.errors import BadValueError
lazy from manchot.simulation.playing import Venue
lazy from manchot.simulation.study.study import Study


def command(
    context: typer.Context, options: RunOptions, outputs: Outputs, arms: ArmOptions, varying: VaryingOptions
) -> None:
    """Compare policies over many runs.

    With no -p: greedy, epsilon-greedy, decaying epsilon and UCB. In place of MEANS, a .toml file holds a
    whole study.

    Example: manchot simulate 0.5 0.2 0.6 --plot regret.png
    """
    typed = context.meta["typed"]
    if arms.path and arms.path.suffix.lower() == ".toml":
        if arms != ArmOptions(arms.means) or varying != VaryingOptions():
            raise BadValueError(
                f"{arms.path} describes the arms, so their options go in its [bandit] section.\n"
                "Write --trials shown as columns = {trials = 'shown'}, and --ignore id as ignore = ['id']."
            )
        return run_study(arms.path, options, outputs, typed)

    bandit, settings = varying.problem(arms), options.settings()
    outputs.check([arms.path] if arms.path else [], len(bandit))
    threads = settings.pop("threads", None)
    study = Study(bandit, load_policies(options.policy), **settings)
    with options.executor() as executor:
        results = study.play(Venue(threads, executor, None, outputs.save))
    results.command = command_line(typed, results.seed if options.seed is None else None)
    return outputs.deliver(results, **arms.get_json_fields())
