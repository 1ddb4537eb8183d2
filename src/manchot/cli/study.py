"""`manchot simulate study.toml`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manchot.cli.options import load_policies
from manchot.cli.outputs import Outputs
from manchot.cli.playing import RunOptions, command_line
lazy from manchot.files.usage import Usage
lazy from manchot.simulation.playing import Venue
lazy from manchot.simulation.study.drawing import check_study_plot
lazy from manchot.simulation.study.file import read_study
lazy from manchot.simulation.study.study import Study


def run_study(path: Path, options: RunOptions, outputs: Outputs, typed: Sequence[str] = ()) -> None:
    """Play the study in a file, where the options override it. `typed` is the command's own words."""
    settings, inputs, usages = read_study(path)
    given = options.settings()
    threads = given.pop("threads", None)
    if policies := load_policies(options.policy):
        given |= {"policies": policies, "extra_policies": {}}
    if given.keys() & settings.get("sweep", {}).keys():
        given["sweep"] = None
    study = Study(**settings | given)
    sweep = study.sweep or {}
    outputs.check(inputs, max(sweep.get("arms") or map(len, study.bandits.values())))
    if outputs.plot:
        for kind in outputs.kind or ["regret"]:
            check_study_plot(kind, len(study.bandits), sum(map(len, sweep.values())))
    with options.executor() as executor:
        results = study.play(Venue(threads, executor, None, outputs.save))
    if typed:
        results.command = command_line(typed, results.seed if study.seed is None else None)
    outputs.deliver(results, **_build_json_fields(usages))


def _build_json_fields(usages: dict[str, Usage]) -> dict[str, Any]:
    """The usage of the table of `[bandit]`, whose name is empty, or of those of the named bandits."""
    reports = {name: usage.to_dict() for name, usage in usages.items()}
    return {"usage": reports.get("", reports)} if reports else {}
