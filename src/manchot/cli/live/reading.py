"""Commands that show what a store holds."""

from pathlib import Path
from typing import Annotated

import typer

from manchot.cli.live.shared import French, Name, StoreOptions, answer
from manchot.cli.options import Json, emit, say
from manchot.report.table import Table
lazy from manchot.live.experiment import Experiment, experiments


def list_experiments(where: StoreOptions, as_json: Json = False) -> None:
    """List the experiments of a store, with their verdicts."""
    store = where.connect()
    rows = [(name, Experiment.open(name, store).status().summary) for name in experiments(store)]
    emit(
        lambda: [Table(store.name, ["experiment", "verdict"], rows, "ll")],
        lambda: {"experiments": [{"name": name, "summary": summary} for name, summary in rows]},
        as_json,
    )


def status(
    name: Name,
    where: StoreOptions,
    report: Annotated[Path | None, typer.Option(metavar="F.html", help="Also save it as a page.")] = None,
    as_json: Json = False,
) -> None:
    """Show the traffic, the means, the lifts and the verdict."""
    current = where.open(name).status()
    if report:
        current.save(report)
        say(f"Wrote {report}.")
    emit(current.tables, current.to_dict, as_json)


def export(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV or Parquet.")],
    where: StoreOptions,
    french: French = False,
    as_json: Json = False,
) -> None:
    """Write the log of decisions, which `manchot evaluate` reads."""
    where.open(name).export(file, french=french)
    answer(f"Wrote {file}.", {"file": str(file)}, as_json)
