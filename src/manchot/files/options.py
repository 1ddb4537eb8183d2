"""The options that say how to read a table of arms or a log."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from manchot.errors import BadValueError, unknown
from manchot.files import roles
from manchot.files.headings import Role
from manchot.files.reader import list_headings


class Form(StrEnum):
    """What a table's rows and columns stand for."""

    MEANS = "means"
    COUNTS = "trials and successes"
    RATINGS = "counts of ratings"
    FREQUENCIES = "a reward and its frequency on each row"
    LOG = "one reward on each row"
    WIDE = "one column of rewards for each arm"


_FORM_BY_OPTION = {
    "mean": Form.MEANS,
    "sd": Form.MEANS,
    "trials": Form.COUNTS,
    "successes": Form.COUNTS,
    "ratings": Form.RATINGS,
    "reward": Form.LOG,
    "propensity": Form.LOG,
    "reward_columns": Form.WIDE,
}
_LIST_OPTIONS = ("ratings", "reward_columns", "ignore")


@dataclass(frozen=True)
class TableOptions:
    """The headings that the user gave for each role, the sheet to read and the columns to ignore."""

    arm: str | None = None
    mean: str | None = None
    sd: str | None = None
    trials: str | None = None
    successes: str | None = None
    reward: str | None = None
    propensity: str | None = None
    time: str | None = None
    ratings: Sequence[str] = ()
    reward_columns: Sequence[str] = ()
    sheet: str | None = None
    ignore: Sequence[str] = ()

    @classmethod
    def from_keywords(cls, **keywords: Any) -> TableOptions:
        """Validate a user's keyword arguments. A single heading may stand for a list of one."""
        names = [field.name for field in fields(cls)]
        for name, value in keywords.items():
            if name not in names:
                raise unknown("option", name, names)
            if name in _LIST_OPTIONS:
                keywords[name] = list_headings(name, value)
            elif not isinstance(value, str | None):
                raise BadValueError(f"{name} must be a name, as text, not {value!r:.60}.")
        return cls(**keywords)

    def get_form(self) -> Form | None:
        """The form that the options imply, if any."""
        option_by_form = {form: name for name, form in _FORM_BY_OPTION.items() if getattr(self, name)}
        if option_by_form == {Form.COUNTS: "trials", Form.LOG: "reward"}:
            return Form.FREQUENCIES
        if len(option_by_form) > 1:
            uses = (f"--{name.replace('_', '-')} is for {form}" for form, name in option_by_form.items())
            raise BadValueError(f"These options are for different forms of table: {'; '.join(uses)}.")
        if self.reward_columns and self.arm:
            raise BadValueError("With --reward-columns each heading names an arm, so --arm does not apply.")
        return next(iter(option_by_form), None)

    def build_roles(self) -> list[Role]:
        """Every role of a table of arms or a log, under the headings that were given."""
        named = (roles.ARM, roles.MEAN, roles.SD, roles.TRIALS, roles.SUCCESSES, roles.REWARD)
        return [
            *(role.with_heading(getattr(self, role.name)) for role in (*named, roles.PROPENSITY, roles.TIME)),
            roles.RATE,
            roles.FAILURES,
            roles.STATUS,
            # As roles, these locate the header row and are withheld from every other role.
            *(
                Role(f"column {each}", "", is_numeric=True, heading=each)
                for each in (*self.ratings, *self.reward_columns)
            ),
        ]
