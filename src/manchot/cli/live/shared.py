"""What the live commands and the server share: which store, which experiment, and how to answer."""

from dataclasses import dataclass
from typing import Annotated

import typer

from manchot.cli.options import number_option
from manchot.live.store import DEFAULT_STORE, DEFAULT_TIMEOUT, Store
from manchot.report.formats import json_text, printable
lazy from manchot.live.experiment import Experiment

Name = Annotated[str, typer.Argument(metavar="NAME", help="The experiment.")]
French = Annotated[bool, typer.Option("--french", help="Write CSV with semicolons and decimal commas.")]


@dataclass(frozen=True)
class StoreOptions:
    store: Annotated[
        str,
        typer.Option(
            metavar="PATH|URL", envvar="MANCHOT_STORE", help="A SQLite file or a postgresql:// URL."
        ),
    ] = DEFAULT_STORE
    timeout: Annotated[
        float, number_option("--timeout", metavar="SECONDS", help="How long to wait for the store.")
    ] = DEFAULT_TIMEOUT

    def connect(self) -> Store:
        return Store(self.store, self.timeout)

    def open(self, name: str) -> Experiment:
        return Experiment.open(name, self.connect())


def answer(sentence: str, data: object, as_json: bool) -> None:
    print(json_text(data) if as_json else printable(sentence), flush=True)
