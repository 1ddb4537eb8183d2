from typing import Annotated

import typer

from manchot.cli.outputs import Outputs
lazy from manchot.simulation.archive import load


def command(
    file: Annotated[str, typer.Argument(metavar="F.npz", help="Results kept by --save.")], outputs: Outputs
) -> None:
    """Print, plot or export saved results, without running again."""
    outputs.check([file])
    outputs.deliver(load(file), kept_in=file)
