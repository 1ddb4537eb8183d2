"""Detecting a table's form from its options and headings. Every command does it here."""

from manchot.files import roles
from manchot.files.arm_column import find_arm_columns
from manchot.files.counts import find_rating_columns
from manchot.files.evidence import has_unit_column, is_plural, is_row_label, is_visitor_activity
from manchot.files.frequencies import has_frequencies
from manchot.files.options import Form, TableOptions
from manchot.files.reader import read_table
from manchot.files.sources import Source
from manchot.files.table import Table
from manchot.files.wide import has_reward_columns

_ADVICE = (
    "Name its columns: --arm and --reward for a row for each reward; --trials and --successes for counts; "
    "--ratings for each count of ratings, worst first; --reward-columns for each arm's own column; "
    "or --mean, to simulate."
)


def open_table(source: Source, options: TableOptions, *, accepts_means: bool) -> tuple[Form, Table]:
    """Open a table of arms or a log, and detect its form.

    Args:
        source: a path or a data frame.
        options: the user's options.
        accepts_means: whether a sheet of means is a candidate among a workbook's sheets.

    Raises:
        BadValueError: if neither an option nor a heading is evidence of a form.
    """
    given_form = options.get_form()
    table_roles = options.build_roles()

    def is_readable(table: Table) -> bool:
        if not all(role.find_in_row(table.headings) for role in table_roles if role.heading):
            return False
        form = given_form or _detect_form(table)
        return form is not None and (accepts_means or form != Form.MEANS)

    table = read_table(
        source, table_roles, sheet=options.sheet, ignore=options.ignore, is_readable=is_readable
    )
    if given_form in (None, Form.COUNTS, Form.LOG) and not options.propensity and has_frequencies(table):
        return Form.FREQUENCIES, table
    if form := given_form or _detect_form(table):
        return form, table
    has_arms = table.has_role(roles.ARM)
    missing = (
        "reward column" if has_arms else "arm column" if table.has_role(roles.REWARD) else "usual heading"
    )
    raise table.build_missing_error(missing, _ADVICE)


def _detect_form(table: Table) -> Form | None:
    arm_columns = find_arm_columns(table)
    repeats_arms = any(column.has_duplicates for column in arm_columns[:1])
    has_rewards = table.has_role(roles.REWARD) or _is_export(table)
    if find_rating_columns(table):
        return Form.RATINGS
    if _has_counts(table, is_one_row_per_arm=bool(arm_columns) and not repeats_arms):
        return Form.COUNTS
    if arm_columns and has_rewards and repeats_arms:
        return Form.LOG
    rates = table.find_columns(roles.RATE)
    if (has_rewards or repeats_arms) and rates == table.find_columns(roles.PROPENSITY):
        rates = []  # In a log, `probability` is that of the choice.
    if table.has_role(roles.MEAN) or rates or (has_rewards and table.has_role(roles.SD)):
        return Form.MEANS
    if has_rewards:
        return Form.LOG if arm_columns else None
    return Form.WIDE if has_reward_columns(table) else None


def _is_export(table: Table) -> bool:
    """Whether this is an experiment's export, whose rewards are empty while every decision is pending."""
    return table.has_role(roles.STATUS) and roles.REWARD.name in table.headings


def _has_counts(table: Table, *, is_one_row_per_arm: bool) -> bool:
    """Whether headings of trials and successes are counts, and not a log's visitor and outcome."""
    all_trials = table.find_columns(roles.TRIALS)
    all_successes = table.find_columns(roles.SUCCESSES)
    if not all_successes:
        return False
    if not all_trials:
        return any(map(is_plural, table.find_columns(roles.FAILURES)))
    if is_one_row_per_arm:
        return True
    trials = all_trials[0]
    successes = all_successes[0]
    if is_row_label(trials) or trials.is_binary or table.has_role(roles.PROPENSITY):
        return False
    if has_unit_column(table) and is_visitor_activity(trials):
        return False
    return is_plural(successes) or not successes.is_binary
