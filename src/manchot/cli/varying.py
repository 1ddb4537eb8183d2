"""The options for bandits that are drawn for each run, or that change."""

import re
from dataclasses import dataclass
from typing import Annotated

import typer

from manchot.cli.options import ArmOptions, count_option
from manchot.errors import BadValueError
from manchot.files.numbers import parse_count
lazy from manchot.bandits.bandit import Bandit, Problem
lazy from manchot.bandits.varying import ChangingBandit, RandomBandit
lazy from manchot.simulation.bandit_text import law_by_mean, parse_bandit, parse_law


@dataclass(frozen=True)
class VaryingOptions:
    """With none of these, the bandit is the fixed one."""

    random: Annotated[
        int | None,
        count_option("--random", metavar="K", help="In place of MEANS, draw K means for each run."),
    ] = None
    prior: Annotated[
        str | None,
        typer.Option(
            "--prior",
            metavar="LAW",
            help="Their law: uniform on [0, 1] by default, beta:a=2,b=8, gaussian:mean=0,sd=1...",
        ),
    ] = None
    change: Annotated[
        list[str] | None,
        typer.Option(
            "--change",
            metavar="ROUND:MEANS",
            help="New means once that many rounds are played, as in 5000:0.6/0.2/0.5. May be repeated.",
        ),
    ] = None
    drift: Annotated[bool, typer.Option("--drift", help="Reach each --change in a straight line.")] = False

    def problem(self, arms: ArmOptions) -> Problem:
        """The fixed, random or changing bandit."""
        if self.prior is not None and self.random is None:
            raise BadValueError("--prior needs --random K, the number of arms to draw.")
        if self.drift and not self.change:
            raise BadValueError("--drift needs --change ROUND:MEANS, the means to drift to.")
        if self.random is not None:
            if arms.means or arms.columns or self.change:
                raise BadValueError("--random draws the means, so it takes no means, table or --change.")
            return self._random(arms.law)
        return self._changing(arms.bandit(), arms.law) if self.change else arms.bandit()

    def _random(self, law: str | None) -> Problem:
        standard = {"uniform": "beta:a=1,b=1", "gaussian": "gaussian:mean=0,sd=1"}
        prior = (self.prior or "uniform").lower()
        paid = None if law is None else law_by_mean(law)(0.5)
        return RandomBandit(self.random, parse_law(standard.get(prior, prior)), paid)

    def _changing(self, first: Bandit, law: str | None) -> Problem:
        phases, is_bernoulli = {0: first}, all(own.name == "bernoulli" for own in first.laws)
        for text in self.change or ():
            when, _, means = text.partition(":")
            words = means.split() if " " in means.strip() else re.findall("[^/]+", means)
            if len(words) != len(first):
                raise BadValueError(
                    f"--change takes a round and {len(first)} means, as in 5000:0.6/0.2/0.5, not {text!r}."
                )
            if law is None and not is_bernoulli and not all(":" in word for word in words):
                raise BadValueError("These arms are not Bernoulli, so --change needs --law, or whole laws.")
            if (start := parse_count(when, "The round of a change")) in phases:
                raise BadValueError(f"The means from round {start} on are given twice.")
            phase = parse_bandit(words, law)
            in_order = phase.names == tuple(map(str, range(1, len(first) + 1)))
            phases[start] = Bandit(dict(zip(first.names, phase.laws, strict=True))) if in_order else phase
        return ChangingBandit(phases, self.drift)
