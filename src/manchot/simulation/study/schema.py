"""The keys of a study file, and what is said when one is wrong."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationError, model_validator

from manchot.bandits.rewards import as_rewards
from manchot.engines.pace import ENGINES
from manchot.errors import BadValueError, require_count, unknown
from manchot.files.numbers import parse_count

_USUAL_NAMES = {"t": "horizon", "rounds": "horizon", "steps": "horizon", "k": "arms", "file": "table"}
_SETTINGS = ("horizon", "runs", "seed", "rewards", "engine", "delay", "batch", "policies")
_FORM_BY_KEY = {"columns": "table", "sheet": "table", "ignore": "table", "prior": "arms", "drift": "phases"}
_EXPECTED = {"string_type": "text in quotes", "bool_type": "true or false", "list_type": "a list"}


def _count(least: int) -> BeforeValidator:
    def check(value: Any) -> int:
        typed = isinstance(value, str | bool)
        return require_count("It", parse_count(str(value), "It") if typed else value, least)

    return BeforeValidator(check)


def _list_or_table(item: Callable[[Any], bool], example: str) -> PlainValidator:
    def check(value: Any) -> Any:
        items = list(value.values()) if isinstance(value, dict) else value
        for key in value if isinstance(value, dict) else ():
            if key in _SETTINGS:  # Under [bandit.means] or [policies], it would pass for an arm or a label.
                raise misplaced(key)
        if not (isinstance(items, list) and items and all(map(item, items))):
            raise BadValueError(f"It must be like {example}, not {value!r:.60}.")
        return value

    return PlainValidator(check)


def _engine(name: Any) -> str:
    if name not in ENGINES:
        raise unknown("engine", name, ENGINES)
    return name


Count = Annotated[int, _count(1)]
Natural = Annotated[int, _count(0)]
Means = Annotated[
    Any, _list_or_table(lambda mean: type(mean) in (int, float, str), "[0.5, 0.2] or {A = 0.5, B = 0.2}")
]
Policies = Annotated[
    Any,
    _list_or_table(lambda text: isinstance(text, str), '["greedy", "ucb:alpha=2"] or {"A label" = "ucb"}'),
]


class _Section(BaseModel):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise cls._unknown(key)
        return given

    @classmethod
    def _unknown(cls, key: str) -> BadValueError:
        if key in StudyFile.model_fields:
            return misplaced(key)
        if cls is StudyFile and key in BanditSection.model_fields:
            return BadValueError(f"The key {key!r} belongs under [bandit].")
        if cls is Columns and key in _FORM_BY_KEY:
            return BadValueError(f"The key {key!r} belongs beside 'table', not in 'columns'.")
        if cls is BanditSection and key in ("trials", "successes", "ratings", "reward_columns"):
            return BadValueError(f"The key {key!r} belongs in 'columns': columns = {{ {key} = ... }}.")
        usual = get_close_matches(key.lower(), _USUAL_NAMES, cutoff=0.9)
        if usual and _USUAL_NAMES[usual[0]] in cls.model_fields:
            return BadValueError(f"Unknown key {key!r}. Did you mean {_USUAL_NAMES[usual[0]]!r}?")
        return unknown("key", key, cls.model_fields)


class Columns(_Section):
    arm: str | None = None
    mean: str | None = None
    sd: str | None = None
    trials: str | None = None
    successes: str | None = None
    reward: str | None = None
    ratings: list[str] = []
    reward_columns: list[str] = []


class BanditSection(_Section):
    means: Means = None
    table: str | None = None
    columns: Columns = Columns()
    sheet: str | None = None
    ignore: list[str] = []
    arms: Count | None = None
    prior: str | None = None
    phases: dict[str, Means] | None = None
    drift: bool = False
    law: str | None = None
    policies: Policies = None

    @model_validator(mode="after")
    def _have_one_form(self) -> BanditSection:
        given = self.model_fields_set
        forms = [key for key in ("means", "table", "arms", "phases") if key in given]
        if len(forms) != 1:
            found = " and ".join(forms) or "none"
            raise BadValueError(f"A bandit takes one of means, table, arms and phases. This has {found}.")
        for key, form in _FORM_BY_KEY.items():
            if key in given and form not in given:
                raise BadValueError(f"The key {key!r} goes with {form!r}, not with {forms[0]!r}.")
        return self


class StudyFile(_Section):
    """A key that is left out takes the default of `Study`."""

    title: str | None = None
    horizon: Count | None = None
    runs: Count | None = None
    seed: Natural | None = None
    rewards: Annotated[Any, PlainValidator(as_rewards)] = None
    engine: Annotated[Any, PlainValidator(_engine)] = None
    delay: Natural | None = None
    batch: Count | None = None
    policies: Policies = None
    bandit: BanditSection | None = None
    bandits: dict[str, BanditSection] | None = None
    sweep: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _have_bandits(self) -> StudyFile:
        if (self.bandit is None) == (not self.bandits):
            raise BadValueError("A study has either one [bandit] section, or several such as [bandits.easy].")
        return self


def misplaced(key: str) -> BadValueError:
    """The error for a setting of the whole study that TOML has put in the section above it."""
    return BadValueError(f"The key {key!r} is for the whole study: move it above the first [section].")


def first_mistake(failure: ValidationError) -> tuple[str, str]:
    """The dotted key of the first mistake, and what is wrong with it."""
    mistake = failure.errors()[0]
    key = ".".join(map(str, mistake["loc"]))
    if mistake["type"] == "value_error":
        return key, str(mistake["ctx"]["error"])
    section = "bandits.NAME" if key.startswith("bandits") and key.count(".") < 2 else key
    expected = _EXPECTED.get(mistake["type"], f"a section, [{section}]")
    return key, f"It must be {expected}, not {mistake['input']!r:.60}."
