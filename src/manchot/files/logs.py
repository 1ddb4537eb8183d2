"""Reading past outcomes, in any form that `evaluate` accepts."""

from collections.abc import Sequence

from manchot.errors import BadValueError
from manchot.files.counts import CountTable, read_ratings, read_trials_and_successes
from manchot.files.decisions import Log, read_log_rows
from manchot.files.forms import open_table
from manchot.files.frequencies import read_frequencies
from manchot.files.options import Form, TableOptions
from manchot.files.sources import Source
from manchot.files.wide import FullInformation, read_wide_table

__all__ = ["CountTable", "FullInformation", "Log", "read_log"]


def read_log(
    source: Source,
    *,
    arm: str | None = None,
    reward: str | None = None,
    propensity: str | None = None,
    trials: str | None = None,
    successes: str | None = None,
    ratings: Sequence[str] = (),
    reward_columns: Sequence[str] = (),
    time: str | None = None,
    sheet: str | None = None,
    ignore: Sequence[str] = (),
) -> Log | FullInformation | CountTable:
    """Read a log of decisions, a wide table of rewards or a count table.

    Args:
        source: a path or a data frame.
        arm: the heading of the arms, if it is not a usual one.
        reward: the heading of the rewards.
        propensity: the heading of the probability that each row's arm had.
        trials: the heading of the trials.
        successes: the heading of the successes.
        ratings: the heading of each rating's counts, worst first.
        reward_columns: the heading of each arm's own column of rewards.
        time: the heading of the times.
        sheet: the sheet of a workbook.
        ignore: the headings of columns to leave out.

    Raises:
        FileError: if the file cannot be read.
        BadValueError: if a cell is invalid, the form is unclear, an unused column could change the result,
            or the table holds only means.
    """
    options = TableOptions.from_keywords(
        arm=arm,
        reward=reward,
        propensity=propensity,
        trials=trials,
        successes=successes,
        ratings=ratings,
        reward_columns=reward_columns,
        time=time,
        sheet=sheet,
        ignore=ignore,
    )
    form, table = open_table(source, options, accepts_means=False)
    match form:
        case Form.LOG:
            return read_log_rows(table)
        case Form.WIDE:
            return read_wide_table(table, options.reward_columns)
        case Form.COUNTS:
            return read_trials_and_successes(table)
        case Form.FREQUENCIES:
            return read_frequencies(table)
        case Form.RATINGS:
            return read_ratings(table, options.ratings)
        case Form.MEANS:
            raise BadValueError(
                f"{table.name} holds means, with no counts to say how sure they are. It can be simulated.\n"
                "To evaluate it, add its counts and name them with --trials and --successes, or name its "
                "rewards with --reward."
            )
