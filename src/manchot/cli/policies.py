from dataclasses import asdict
from typing import Annotated

import typer

from manchot.cli.options import Json, ToldRewards, emit
from manchot.errors import BadValueError
from manchot.report.table import Table
lazy from manchot.checks.suite import check_policy
lazy from manchot.policies.catalog import built_in
lazy from manchot.policies.description import NOTATION, Description, describe
lazy from manchot.policies.loader import load_policy


def command(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", show_default=False, help="name, name:key=value or file.py:Class."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Run the conformance suite on it. The status is 1 if it fails.")
    ] = False,
    rewards: ToldRewards = None,
    as_json: Json = False,
) -> int:
    """List the policies, or give one's rule, parameters, guarantee and source."""
    if check and name is None:
        raise BadValueError("--check needs a policy, as in: manchot policies mine.py:Mine --check")
    if rewards is not None and not check:
        raise BadValueError("--rewards goes with --check.")
    if name is None:
        every = [describe(kind) for kind in built_in().values()]
        emit(lambda: [_listing(every)], lambda: {"policies": list(map(asdict, every))}, as_json)
    elif check:
        report = check_policy(load_policy(name), rewards=rewards)
        emit(report.tables, report.to_dict, as_json)
        return 0 if report else 1
    else:
        one = describe(built_in().get(name) or load_policy(name))
        emit(lambda: _sheet(one), lambda: {"policies": [asdict(one)]}, as_json)
    return 0


def _listing(every: list[Description]) -> Table:
    note = "manchot policies NAME gives a policy's rule, parameters, guarantee and source."
    return Table("", ["policy", "idea"], ([one.name, one.summary] for one in every), "ll", [note])


def _sheet(one: Description) -> list[Table]:
    rows = [[part, text] for part, text in one.parts.items() if text]
    rows += ([parameter.setting, parameter.meaning] for parameter in one.parameters)
    return [Table("", [one.name, one.summary], rows, "ll", [NOTATION] if one.rule else [])]
