"""A study: policies crossed with bandits and with the values of a sweep."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from manchot.bandits.bandit import Problem, as_problem
from manchot.bandits.rewards import rewards_of
from manchot.engines.runner import Runner
from manchot.errors import BadValueError, require_count, unknown
from manchot.policies.catalog import labelled
from manchot.policies.contract import Policy
from manchot.simulation.lineup import chapter_policies
from manchot.simulation.playing import Venue
from manchot.simulation.results import Results
from manchot.simulation.simulate import MOST_RUNS, runners_for
from manchot.simulation.study.results import Case, StudyResults
from manchot.simulation.study.sweeps import OF_BANDITS, SETTINGS, Sweep, as_sweep, with_parameter
lazy from manchot.simulation.study.file import read_study


@dataclass(frozen=True)
class Study:
    """Policies to play on several bandits, or along a sweep.

    `run` checks all of it, and then plays it. Other settings are as in `simulate`.

    Args:
        bandits: one, a list, or a dict by name. In a sweep, each may be a function of the swept value.
        policies: one, a list, or a dict by label. In a sweep, it may be a function of the swept value.
        sweep: one name and its values: "gap", "arms", "horizon", "delay", "batch", a parameter of the
            policies such as "alpha", or of one of them, "ucb.alpha".
        extra_policies: by bandit name, more policies to play on that bandit alone.
        title: a name for the tables and the report of several bandits, or of a sweep.
    """

    bandits: Any
    policies: Any = None
    horizon: int = 10_000
    runs: int = 1_000
    seed: int | None = None
    _: KW_ONLY
    sweep: Mapping[str, Any] | None = None
    rewards: Any = None
    engine: str = "auto"
    delay: int = 0
    batch: int = 1
    extra_policies: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Study:
        """The study in a TOML file. This runs the policy files that it names."""
        return Study(**read_study(path)[0])

    def run(
        self,
        *,
        threads: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
        save: str | os.PathLike[str] | None = None,
    ) -> Results | StudyResults:
        """Play the study. One bandit with no sweep gives the `Results` of `simulate`."""
        results = self.play(Venue(threads, executor, progress, save))
        if save is not None:
            results.save(save)
        return results

    def play(self, venue: Venue) -> Results | StudyResults:
        """`run`, short of saving the results."""
        runs = require_count("runs", self.runs, 1, MOST_RUNS)
        sweep, bandits, seed = as_sweep(self.sweep), _by_name(self.bandits), venue.seed(self.seed)
        for name in self.extra_policies.keys() - bandits.keys():
            raise unknown("bandit", name, bandits)
        lineups = {
            Case(name, value): lineup
            for name, bandit in bandits.items()
            for value, lineup in zip(sweep.values, self._lineups(name, bandit, sweep, seed), strict=True)
        }
        played = venue.play(list(lineups.values()), runs)
        if not sweep.name and len(bandits) == 1:
            return played[0]
        return StudyResults(self.title, sweep.name, dict(zip(lineups, played, strict=True)))

    def _lineups(self, name: str, bandit: Any, sweep: Sweep, seed: int) -> Iterator[dict[str, Runner]]:
        """One bandit's runners by label, at each value. A job that the value does not touch is shared."""
        by_function = bool(sweep.name) and (callable(bandit) or callable(self.policies))
        of_policies = sweep.name not in ("", *OF_BANDITS, *SETTINGS) and not by_function
        shared: dict[str, Runner] = {}
        listed = None
        for value in sweep.values:
            with _placed(Case(name, value).text(sweep.name)):
                problem = _problem_at(bandit, sweep.name, value)
                settings = {key: value if key == sweep.name else getattr(self, key) for key in SETTINGS}
                if listed is None or not of_policies:
                    listed = self._policies_on(name, problem, value)
                policies = with_parameter(listed, sweep.name, value) if of_policies else listed
                lineup = runners_for(
                    problem, policies, seed=seed, rewards=self.rewards, engine=self.engine, **settings
                )
            for label, policy in policies.items():
                if of_policies and policy is listed.get(label):
                    lineup[label] = shared.setdefault(label, lineup[label])
            yield lineup

    def _policies_on(self, name: str, problem: Problem, value: Any) -> dict[str, Policy]:
        extra = labelled(self.extra_policies[name]) if name in self.extra_policies else {}
        if self.policies is None and not extra:
            chapter = chapter_policies(problem, rewards_of(problem.laws, self.rewards))
            if value is None:
                return chapter
            # The gap that one of them is told may be swept, and a curve needs one label.
            return {re.sub(r" [-+.e\d]+\)$", ")", label): policy for label, policy in chapter.items()}
        is_function = value is not None and callable(self.policies) and not isinstance(self.policies, type)
        given = self.policies(value) if is_function else self.policies
        common = {} if given is None else labelled(given)
        for label in common.keys() & extra.keys():
            raise BadValueError(f"Two policies are labelled {label!r}.")
        return common | extra


def sweep(
    bandits: Any,
    policies: Any = None,
    over: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    save: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Any:
    """Run a `Study` with a sweep: `sweep(bandit, [UCB()], {"alpha": [1, 2, 4]}, horizon=1000)`."""
    if over is None:
        raise BadValueError('Say what to sweep, as in over={"gap": [0.05, 0.1, 0.2]}.')
    study = Study(bandits, policies, sweep=over, **settings)
    return study.run(threads=threads, executor=executor, progress=progress, save=save)


def _by_name(bandits: Any) -> dict[str, Any]:
    if isinstance(bandits, list | tuple):
        bandits = {f"bandit {number}": bandit for number, bandit in enumerate(bandits, 1)}
    if not isinstance(bandits, Mapping):
        return {"": bandits}
    if not bandits:
        raise BadValueError("Give at least one bandit.")
    return {str(name): bandit for name, bandit in bandits.items()}


def _problem_at(bandit: Any, swept: str, value: Any) -> Problem:
    if swept and callable(bandit):
        return as_problem(bandit(value))
    return OF_BANDITS[swept](as_problem(bandit), value) if swept in OF_BANDITS else as_problem(bandit)


@contextmanager
def _placed(place: str) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        if not place:
            raise
        raise BadValueError(f"For {place}: {error}") from None
