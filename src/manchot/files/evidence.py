"""Whether a column plausibly fills a role, by its heading's words and by its cells."""

import numpy as np
from numpy.typing import NDArray

from manchot.files import roles
from manchot.files.columns import Column
from manchot.files.headings import Role, build_word_set, split_stems, split_words
from manchot.files.table import Table

_WEIGHT = Role(
    "weight", "", ("weight poids pondération freq frequency fréquence occurrence",), "sample row case survey"
)
_ENTITY_HEADINGS = frozenset(
    ("user", "utilisateur", "visitor", "visiteur", "participant", "recipient", "session", "visit", "visite")
) | frozenset(("trial", "essai", "pull", "tirage", "attempt", "sample"))
_ACTIVITY_WORDS = build_word_set("session visit visite view vue pageview")
_PROPENSITY_WORDS = build_word_set(
    "propensity propension pscore ps probability probabilité prob proba p pi chance likelihood weight poids "
    "share allocation traffic trafic split ips ipw iptw logprob"
)
_INVERSE_WEIGHT_WORDS = build_word_set("ips ipw iptw inverse inv importance log logprob")
_PREDICTION_WORDS = build_word_set("predicted pred prediction churn click conversion purchase fraud win")
_DISPERSION_WORDS = build_word_set("sd std stdev stddev deviation sigma var variance spread dispersion écart")
_STANDARD_ERROR_WORDS = build_word_set("err error erreur")
_DATE_WORDS = build_word_set("date datetime timestamp horodatage dt")
_PERCENT_WORDS = build_word_set("pct percent percentage")
_MIN_LOG_LIKELIHOOD_RATIO = 3
_MAX_INFERRED_ARM_COUNT = 20
_MAX_GROUPED_ROWS = 100_000


def is_plural(column: Column) -> bool:
    """Whether the heading reads as a number of things: `clicks` or `click_count`, but not `click`."""
    words = split_words(column.heading)
    has_plural = any(
        word != stem for word, stem in zip(words, split_stems(column.heading), strict=True) if word != "is"
    )
    return has_plural or not {"n", "nb", "num", "nombre", "count", "total"}.isdisjoint(words)


def is_unit_column(column: Column) -> bool:
    """Whether the heading identifies a visitor: `user_id` or `user`, but not `users`."""
    return column.has_heading(roles.UNIT_HEADINGS) and not is_plural(column)


def has_unit_column(table: Table) -> bool:
    """Whether each row is about one identified visitor."""
    return any(map(is_unit_column, table.columns))


def is_row_label(column: Column) -> bool:
    """Whether a column with a heading of trials, such as `user` or `trial`, names or numbers the rows."""
    is_singular_entity = "".join(split_words(column.heading)) in _ENTITY_HEADINGS
    return is_singular_entity or (not is_plural(column) and (column.is_counter or not column.is_numeric))


def is_visitor_activity(column: Column) -> bool:
    """Whether a count such as `sessions` can be a feature of one visitor."""
    return column.has_word(_ACTIVITY_WORDS)


def is_row_weight(column: Column) -> bool:
    """Whether the heading says how many trials a row stands for, and that number varies."""
    is_named = _WEIGHT.rank_heading(column.heading) or roles.TRIALS.rank_heading(column.heading)
    return bool(is_named) and not (is_row_label(column) or is_visitor_activity(column) or column.is_constant)


def could_be_trials(column: Column, table: Table, arm: Column, reward: Column) -> bool:
    """Whether `column` could say that a row stands for several trials, of which `reward` is the total."""
    if not column.is_numeric or column.is_identifier or column.holds_for_all(lambda values: values == 1):
        return False
    if _WEIGHT.rank_heading(column.heading):
        return (
            not column.is_constant and not column.is_fraction
        )  # A fraction is left to `could_be_propensity`.
    if roles.RATE.rank_heading(column.heading) and not roles.PROPENSITY.rank_heading(column.heading):
        return is_plural(reward) and reward.is_count  # The rate implies the trials.
    if not column.is_count or column.is_unix_time or (column.is_binary and not is_plural(column)):
        return False
    is_single_outcome = reward.is_binary and not is_plural(reward)
    if roles.TRIALS.rank_heading(column.heading) and not is_row_label(column):
        is_feature = is_visitor_activity(column) and (is_single_outcome or has_unit_column(table))
        return not is_feature or _is_grouped_by_reward(table, arm, reward)
    is_unit = column.has_heading(roles.UNIT_HEADINGS) and not roles.TRIALS.rank_heading(column.heading)
    if is_unit or _is_feature(column):
        return False
    if is_single_outcome:
        return _is_grouped_by_reward(table, arm, reward)
    if not reward.is_count or (column.values < reward.values).any():
        return _has_one_row_per_arm_and_date(table, arm) or _is_grouped_by_reward(table, arm, reward)
    is_score = roles.REWARD.rank_heading(reward.heading) or reward.has_word(roles.MEASURE_WORDS)
    counts_successes = roles.SUCCESSES.rank_heading(reward.heading) or not is_score
    is_total = counts_successes and not reward.is_binary and not has_unit_column(table)
    return (
        bool(is_total)
        or _has_one_row_per_arm_and_date(table, arm)
        or _is_grouped_by_reward(table, arm, reward)
    )


def could_be_propensity(column: Column, arms: NDArray[np.int32], arm_count: int) -> bool:
    """Whether `column` could hold the probabilities with which `arms` were chosen, or a function of them."""
    is_named = column.has_word(_PROPENSITY_WORDS) and not column.has_word(_PREDICTION_WORDS)
    if not column.is_numeric:
        return is_named and (not column.is_scalar or column.sample[0].startswith("["))  # One for each arm.
    if column.is_constant or column.is_binary:
        return False
    is_percentage = column.has_word(_PERCENT_WORDS) or "%" in column.heading
    if is_named and (column.is_fraction or is_percentage or column.has_word(_INVERSE_WEIGHT_WORDS)):
        return True
    if _is_feature(column) or column.is_identifier or not np.isfinite(column.values).all():
        return False
    values = column.values
    if (
        column.is_fraction
        and values.all()
        and len(arms) > arm_count
        and _is_function_of(values, arms, arm_count)
    ):
        return True
    with np.errstate(all="ignore"):
        readings = [values, values / 100, np.exp(values)]
        if not column.is_count:  # Any small count averages about the number of arms, as inverses do.
            readings.append(1 / values)
    if arm_count == 2:  # The probability of one arm, on every row.
        readings += [np.where(arms == arm, values, 1 - values) for arm in range(2)]
    return any(_explains_choices(reading, arm_count) for reading in readings)


def could_be_time(column: Column) -> bool:
    """Whether `column` could say when each row happened."""
    holds_times = column.is_date or column.is_unix_time or column.has_word(_DATE_WORDS)
    return holds_times and not column.has_word(roles.PERSONAL_DATE_WORDS)


def could_be_sd(column: Column) -> bool:
    """Whether `column` could hold the standard deviation of an arm's rewards, or its square."""
    is_dispersion = column.has_word(_DISPERSION_WORDS) and not column.has_word(_STANDARD_ERROR_WORDS)
    return is_dispersion and column.is_numeric


def could_be_arm(column: Column) -> bool:
    """Whether `column` could name the arm of each row, in a table with several rows for each arm."""
    if (
        _is_feature(column)
        or column.has_word(roles.FREE_TEXT_WORDS)
        or roles.STATUS.rank_heading(column.heading)
    ):
        return False
    is_label = column.is_text or (column.is_count and len(set(column.sample)) <= _MAX_INFERRED_ARM_COUNT)
    return is_label and not column.is_identifier and not column.is_constant and column.has_duplicates


def _is_feature(column: Column) -> bool:
    return column.has_word(roles.MEASURE_WORDS) or column.has_word(roles.SEGMENT_WORDS)


def _has_one_row_per_arm_and_date(table: Table, arm: Column) -> bool:
    dates = (column for column in table.columns if column.is_date and _is_shared_by_rows(column))
    return any(date.text.to_frame("date").with_columns(arm=arm.text).is_unique().all() for date in dates)


def _is_grouped_by_reward(table: Table, arm: Column, reward: Column) -> bool:
    """Whether each arm has one row for each reward value, and one more column, as after GROUP BY."""
    if len(table.columns) != 3 or table.row_count > _MAX_GROUPED_ROWS or not reward.has_duplicates:
        return False
    return arm.has_duplicates and arm.text.to_frame("arm").with_columns(reward=reward.text).is_unique().all()


def _is_shared_by_rows(column: Column) -> bool:
    """Whether most values recur, as the dates of a report do and the timestamps of a log do not."""
    return column.has_duplicates and 2 * column.text.is_duplicated().sum() > len(column.text)


def _is_function_of(values: NDArray[np.float64], arms: NDArray[np.int32], arm_count: int) -> bool:
    value_by_arm = np.zeros(arm_count)
    value_by_arm[arms] = values
    return bool((value_by_arm[arms] == values).all())


def _explains_choices(probabilities: NDArray[np.float64], arm_count: int) -> bool:
    """Whether the choices are likelier under `probabilities` than uniform ones, and 1 / p averages K."""
    if not (probabilities.min() > 0 and probabilities.max() <= 1):
        return False
    if np.log(probabilities * arm_count).sum() < _MIN_LOG_LIKELIHOOD_RATIO:
        return False
    weights = 1 / probabilities
    margin = 4 * weights.std() / np.sqrt(len(weights))
    return bool(0.9 * arm_count - margin < weights.mean() < 1.1 * arm_count + margin)
