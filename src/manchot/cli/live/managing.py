"""Commands that start an experiment, change it and end it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from manchot.cli.live.shared import Name, StoreOptions, answer
from manchot.cli.options import (
    ArmColumn,
    IgnoredColumns,
    Json,
    RatingColumns,
    RewardColumn,
    Sheet,
    SuccessesColumn,
    TrialsColumn,
    WideColumns,
    count_option,
    number_option,
    reject_table_options,
    say,
)
from manchot.errors import BadValueError
from manchot.report.formats import count
lazy from manchot.files.arms import read_arms
lazy from manchot.live.experiment import Experiment
lazy from manchot.live.settings import SILENCE_NOTE

Arm = Annotated[str, typer.Argument(metavar="ARM", help="The arm's name.")]
Reason = Annotated[str, typer.Option(help="Kept in the log.")]

_WINDOW_OR_NOT = (
    "Give either --window, such as --window 1h, if silence then means a reward of 0 (clicks, sales),\n"
    "or --every-reward, if every decision will have its reward reported, zeros too (ratings, scores)."
)


@dataclass(frozen=True)
class SettingOptions:
    window: Annotated[
        str | None, typer.Option(metavar="1h", help="How long rewards count. Silence then means 0.")
    ] = None
    every_reward: Annotated[
        bool, typer.Option("--every-reward", help="Every decision will have its reward reported.")
    ] = False
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Lower rewards are better: costs, unsubscribes.")
    ] = False
    policy: Annotated[
        str | None,
        typer.Option(
            "-p",
            "--policy",
            metavar="POLICY",
            help="By default top-two Thompson, then 90% for the winner.",
        ),
    ] = None
    rewards: Annotated[str | None, typer.Option(metavar="0..10", help="Their range. By default 0..1.")] = None
    cap: Annotated[float | None, number_option("--cap", help="Amounts count for at most this.")] = None
    floor: Annotated[float | None, number_option("--floor", help="An arm's least chance: 1%.")] = None
    control: Annotated[str | None, typer.Option(metavar="ARM", help="By default the first arm.")] = None
    control_share: Annotated[
        float | None, number_option("--control-share", help="A fixed share of traffic for the control.")
    ] = None
    delta: Annotated[float, number_option("--delta", help="The chance allowed of a false winner.")] = 0.05
    tolerance: Annotated[
        float | None, number_option("--tolerance", help="Means closer than this are called equal.")
    ] = None
    start: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of earlier counts.")] = None
    seed: Annotated[int | None, count_option("--seed", metavar="S", help="Fixes the draws.")] = None


@dataclass(frozen=True)
class StartTableOptions:
    """How to read the table of `--start`."""

    arm: ArmColumn = None
    trials: TrialsColumn = None
    successes: SuccessesColumn = None
    reward: RewardColumn = None
    ratings: RatingColumns = None
    reward_columns: WideColumns = None
    sheet: Sheet = None
    ignore: IgnoredColumns = None


def create(
    name: Name,
    arms: Annotated[list[str], typer.Argument(metavar="ARM", help="Two or more names.")],
    settings: SettingOptions,
    start_options: StartTableOptions,
    where: StoreOptions,
    as_json: Json = False,
) -> None:
    """Start an experiment. Doing so again with the same settings is harmless."""
    if (settings.window is None) != settings.every_reward:
        raise BadValueError(_WINDOW_OR_NOT)
    if settings.start is None:
        reject_table_options(vars(start_options), "there is no --start table")
    start = settings.start and read_arms(settings.start, **vars(start_options))
    store = where.connect()
    keywords: dict[str, Any] = {**vars(settings), "start": start}
    stored = Experiment.create(name, arms, store=store, **keywords).settings
    data = {"name": name, "store": store.name, **vars(stored)}
    if start:
        say(f"Read {start.description}.")
        data["usage"] = start.usage.to_dict()
    sentence = f"The experiment {name} is ready in {store.name}, with {stored.policy}."
    if stored.minimize and stored.window is not None:
        data["note"] = SILENCE_NOTE
        sentence += f" {SILENCE_NOTE}"
    answer(sentence, data, as_json)


def add_arm(name: Name, arm: Arm, where: StoreOptions, as_json: Json = False) -> None:
    """Bring in a new arm."""
    _change_arm(name, "add_arm", arm, where, as_json)


def pause_arm(name: Name, arm: Arm, where: StoreOptions, as_json: Json = False) -> None:
    """Stop an arm's traffic. A winner must still beat it."""
    _change_arm(name, "pause_arm", arm, where, as_json)


def resume_arm(name: Name, arm: Arm, where: StoreOptions, as_json: Json = False) -> None:
    """Give traffic again to a paused or retired arm."""
    _change_arm(name, "resume_arm", arm, where, as_json)


def retire_arm(name: Name, arm: Arm, where: StoreOptions, as_json: Json = False) -> None:
    """Take an arm out of the traffic and of the verdict."""
    _change_arm(name, "retire_arm", arm, where, as_json)


def _change_arm(name: str, method: str, arm: str, where: StoreOptions, as_json: bool) -> None:
    experiment = where.open(name)
    getattr(experiment, method)(arm)
    state = next(shown.state for shown in experiment.status().arms if shown.name == arm)
    answer(f"The arm {arm} is {state}.", {"arm": arm, "state": state}, as_json)


def void(
    name: Name,
    where: StoreOptions,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Decisions.")] = None,
    unit: Annotated[list[str] | None, typer.Option(help="Void this unit's decisions. Repeat it.")] = None,
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Leave decisions out of all figures, as after a bounce."""
    if not (ids or unit):
        raise BadValueError("Give the ids of the decisions to void, or --unit.")
    _tell_voided(where.open(name).void(ids or (), units=unit or (), reason=reason), as_json)


def void_span(
    name: Name,
    start: Annotated[str, typer.Argument(metavar="START", help="A time such as 2027-01-31T14:05Z.")],
    end: Annotated[str, typer.Argument(metavar="END", help="The first time that is spared.")],
    where: StoreOptions,
    reason: Reason = "",
    pending_only: Annotated[
        bool, typer.Option("--pending-only", help="With --every-reward: only decisions that have no reward.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Void the decisions made during a span of bad data."""
    _tell_voided(where.open(name).void_span(start, end, reason=reason, pending_only=pending_only), as_json)


def _tell_voided(voided: int, as_json: bool) -> None:
    answer(f"Decisions voided: {count(voided)}. Nothing was deleted.", {"voided": voided}, as_json)


def conclude(
    name: Name,
    where: StoreOptions,
    arm: Annotated[str | None, typer.Argument(metavar="ARM", help="By default, the winner.")] = None,
    as_json: Json = False,
) -> None:
    """From now on, show one arm to everyone."""
    experiment = where.open(name)
    chosen = experiment.conclude(arm)
    answer(experiment.status().summary, {"concluded": chosen}, as_json)


def rebuild(name: Name, where: StoreOptions, as_json: Json = False) -> None:
    """Work the totals out afresh from the log. Traffic waits."""
    where.open(name).rebuild()
    answer("The totals were rebuilt from the log.", {"rebuilt": name}, as_json)
