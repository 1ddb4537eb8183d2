"""A study file, read into the arguments of `Study`. Paths in it start from its own folder."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from manchot.bandits.bandit import Bandit, Problem, named
from manchot.bandits.varying import ChangingBandit, RandomBandit
from manchot.errors import BadValueError, FileError, ManchotError
from manchot.files.limits import check_toml_limits
from manchot.files.numbers import parse_count, parse_number
from manchot.policies.catalog import labelled
from manchot.policies.contract import Policy
from manchot.policies.loader import load_policy
from manchot.report.formats import printable
from manchot.simulation.bandit_text import law_by_mean, parse_bandit, parse_law
from manchot.simulation.study.schema import BanditSection, StudyFile, first_mistake, misplaced
from manchot.simulation.study.sweeps import as_sweep
lazy from manchot.files.arms import read_arms
lazy from manchot.files.usage import Usage
lazy from manchot.simulation.bandit_table import bandit_of

_MOST_BYTES = 5 * 10**7
_DECIMAL_COMMAS = re.compile(r"^[^#\[\n]*\[\s*(-?\d+,\d+,\s+)+-?\d+,\d+,?\s*\]", re.MULTILINE)


def read_study(path: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Path], dict[str, Usage]]:
    """The file's settings with bandits and policies built, the files read, and table usage by bandit."""
    reader = _Reader(Path(path).expanduser())
    file = reader.parse()
    settings = {key: getattr(file, key) for key in file.model_fields_set - {"bandit"}}
    sections = {"": file.bandit} if file.bandit else file.bandits or {}
    keys = {name: "bandit" if file.bandit else f"bandits.{name}" for name in sections}
    settings["bandits"] = {name: reader.bandit(keys[name], section) for name, section in sections.items()}
    settings["policies"] = file.policies and reader.policies("policies", file.policies)
    settings["extra_policies"] = {
        name: reader.policies(f"{keys[name]}.policies", section.policies)
        for name, section in sections.items()
        if section.policies
    }
    if file.sweep is not None:
        with reader.at("sweep"):
            name, values = as_sweep(_typed_sweep(file.sweep))
        settings["sweep"] = {name: list(values)}
    usages = {name: reader.usage_by_key[key] for name, key in keys.items() if key in reader.usage_by_key}
    return settings, reader.inputs, usages


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.inputs = [path]
        self.usage_by_key: dict[str, Usage] = {}

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Have an error name the file and this key."""
        try:
            yield
        except ManchotError as error:
            cause = str(error).replace("--law gaussian:sd=1", 'law = "gaussian:sd=1"')
            error.args = (f"{self._path}{f', {key}' if key else ''}: {cause}",)
            raise

    def parse(self) -> StudyFile:
        try:
            with self._path.open("rb") as file:
                data = file.read(_MOST_BYTES + 1)
        except OSError as error:
            raise FileError(f"Cannot read {self._path}: {error.strerror}.") from None
        if len(data) > _MOST_BYTES:
            raise FileError(f"{self._path} is over 50 MB. Put its arms in a table.")
        try:
            text = TextIOWrapper(BytesIO(data), "utf-8-sig").read()
            if found := _DECIMAL_COMMAS.search(text):  # TOML would read [0,5, 0,2] as four numbers.
                line = text.count("\n", 0, found.start()) + 1
                raise FileError(
                    f"{self._path}, line {line}: write decimals with a point, or a space after every comma."
                )
            check_toml_limits(text, str(self._path))
            return StudyFile.model_validate(tomllib.loads(text))
        except UnicodeDecodeError:
            raise FileError(f"{self._path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise FileError(
                f"{self._path} is not valid TOML: {error}.\n"
                "Look there for text without 'quotes', a decimal comma, or a stray or invisible character."
            ) from None
        except ValidationError as failure:
            key, cause = first_mistake(failure)
            with self.at(key):
                raise BadValueError(cause) from None

    def policies(self, key: str, texts: list[str] | dict[str, str]) -> dict[str, Policy]:
        with self.at(key):
            if isinstance(texts, dict):
                return {label: load_policy(text, self._path.parent) for label, text in texts.items()}
            return labelled([load_policy(text, self._path.parent) for text in texts])

    def bandit(self, key: str, section: BanditSection) -> Problem:
        with self.at(f"{key}.law"):
            with_mean = law_by_mean(section.law)
        if section.means:
            with self.at(f"{key}.means"):
                return _fixed(section.means, section.law)
        if section.table is not None:
            with self.at(f"{key}.table"):
                return self._from_table(key, section.table, section)
        if section.arms:
            with self.at(f"{key}.prior"):
                prior = None if section.prior is None else parse_law(section.prior)
            with self.at(key):
                return RandomBandit(section.arms, prior, with_mean(0.5) if section.law else None)
        phases = {}
        for start, means in (section.phases or {}).items():
            with self.at(f"{key}.phases.{start}"):
                if (first_round := parse_count(start, "The round of a change")) in phases:
                    raise BadValueError("Two phases start at this round.")
                phases[first_round] = _fixed(means, section.law)
        with self.at(f"{key}.phases"):
            return ChangingBandit(phases, section.drift)

    def _from_table(self, key: str, path: str, section: BanditSection) -> Bandit:
        self.inputs.append(self._path.parent / Path(path).expanduser())
        arms = read_arms(
            self.inputs[-1], sheet=section.sheet, ignore=section.ignore, **section.columns.model_dump()
        )
        self.usage_by_key[key] = arms.usage
        bandit = bandit_of(arms, section.law)
        print(printable(f"Read {arms.description}."), file=sys.stderr)
        return bandit


def _fixed(means: list[Any] | dict[str, Any], law: str | None) -> Bandit:
    """Each mean is a number, or whatever the command line takes for an arm."""
    if isinstance(means, list):
        return parse_bandit(list(map(str, means)), law)
    laws = parse_bandit([f"{name}={mean}" for name, mean in means.items()], law).laws
    return Bandit(dict(zip(named(means), laws, strict=True)))


def _typed_sweep(section: dict[str, Any]) -> dict[str, Any]:
    """`ucb.alpha` as one name, though TOML nests it, and values such as "5%" as numbers."""
    flat: dict[str, Any] = {}
    for name, values in section.items():
        if isinstance(values, dict):
            flat |= {f"{name}.{inner}": listed for inner, listed in _typed_sweep(values).items()}
        elif isinstance(values, list) and name != "policies":
            flat[name] = [parse_number(each, name) if isinstance(each, str) else each for each in values]
        elif name in StudyFile.model_fields and len(section) > 1:
            raise misplaced(name)
        else:
            flat[name] = values
    return flat
