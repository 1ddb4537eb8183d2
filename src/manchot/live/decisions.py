"""Giving arms to units."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from manchot.errors import BadValueError
from manchot.live.allocation import Allocation
from manchot.live.ledger import Ledger
from manchot.live.log import DecisionRow
from manchot.live.values import Unit, as_unit


class Choice(NamedTuple):
    """A request for a decision, as `Experiment.choose` takes it."""

    unit: Unit | None = None
    available: Iterable[str] | None = None


class Decision(NamedTuple):
    """The arm to show, the probability with which it was drawn, and the id to reward."""

    id: str
    arm: str
    probability: float
    unit: str | None


def decide(
    ledger: Ledger, allocation: Allocation, units: Sequence[str | None], eligible: tuple[int, ...]
) -> list[Decision]:
    """A decision for each unit: its latest if that arm is still `eligible`, else a new one."""
    if (anonymous := units.count(None)) == len(units):
        return _draw(ledger, allocation, units, eligible)
    named = [unit for unit in dict.fromkeys(units) if unit is not None]
    latest = ledger.log.read_latest_decisions(named)
    if not latest and len(named) + anonymous == len(units):
        return _draw(ledger, allocation, units, eligible)
    known = _decide_again(ledger, allocation, latest.values(), eligible)
    newcomers = [unit for unit in named if unit not in known]
    fresh = iter(_draw(ledger, allocation, [*newcomers, *[None] * anonymous], eligible))
    known.update(zip(newcomers, fresh, strict=False))
    return [next(fresh) if unit is None else known[unit] for unit in units]


def decide_each(
    ledger: Ledger, allocation: Allocation, choices: Sequence[Choice]
) -> list[Decision | BadValueError]:
    """A decision or an error for each request. Those with the same eligible arms are drawn together."""
    replies: dict[int, Decision | BadValueError] = {}
    groups: dict[tuple[int, ...], dict[int, str | None]] = {}
    for position, (unit, available) in enumerate(choices):
        try:
            name = unit if unit is None else as_unit(unit)
            groups.setdefault(ledger.analysis.roster.eligible(available), {})[position] = name
        except BadValueError as error:
            replies[position] = error
    for eligible, units in groups.items():
        replies.update(zip(units, decide(ledger, allocation, list(units.values()), eligible), strict=True))
    return [replies[position] for position in range(len(choices))]


def _decide_again(
    ledger: Ledger, allocation: Allocation, latest: Iterable[DecisionRow], eligible: tuple[int, ...]
) -> dict[str | None, Decision]:
    """The decisions of returning units, by unit.

    While the outcome of a unit's counted decision can still change, a new decision is only a replacement, and
    its rewards count for the first (intention to treat). Otherwise a pause would move sales between arms.
    """
    names, keys = ledger.analysis.roster.names, ledger.rules.keys
    decisions, displaced = [], []
    for row in latest:
        if row.arm in eligible:
            decisions.append(
                Decision(keys.id(row.number, row.nonce), names[row.arm], row.probability, row.unit)
            )
        else:
            displaced.append(row.credited_number)
    groups: dict[bool, list[DecisionRow]] = {}
    for row in ledger.log.read_decisions(displaced).values():
        groups.setdefault(_is_outcome_open(ledger, row), []).append(row)
    for is_replacement, rows in sorted(groups.items()):
        rows.sort()
        units, previous = [row.unit for row in rows], [row.number for row in rows]
        decisions += _draw(ledger, allocation, units, eligible, previous, is_replacement)
    return {decision.unit: decision for decision in decisions}


def _is_outcome_open(ledger: Ledger, decision: DecisionRow) -> bool:
    """Without a window an outcome is final once its reward comes, unless rewards here add up."""
    if (window := ledger.rules.settings.window) is not None:
        return ledger.now <= decision.time + window
    return decision.reward is None or ledger.state.added_reward_count > 0


def _draw(
    ledger: Ledger,
    allocation: Allocation,
    units: Sequence[str | None],
    eligible: tuple[int, ...],
    previous: Sequence[int] = (),
    is_replacement: bool = False,
) -> list[Decision]:
    if not (count := len(units)):
        return []
    keys, analysis, counts = ledger.rules.keys, ledger.analysis, ledger.state.counts
    first = ledger.state.decision_count + 1
    draws = keys.choice_draws(first, count)
    arms: list[int] = []
    packed: list[bytes] = []
    probabilities: list[float] = []
    while (done := len(arms)) < count:
        split = allocation.get_split(analysis, counts, eligible, first + done)
        drawn = split.arms(draws[done : split.numbers.stop - first])
        for arm, drawn_count in Counter(drawn).items():
            (counts.replacements if is_replacement else counts.decisions)[arm] += drawn_count
        arms += drawn
        packed += [split.packed] * len(drawn)
        probabilities += map(split.chances.__getitem__, drawn)
    ledger.add_decisions(units, arms, packed, previous or repeat(0), is_replacement)
    ids = keys.ids(first, count, ledger.nonce)
    fields = zip(ids, map(analysis.roster.names.__getitem__, arms), probabilities, units, strict=True)
    return list(map(tuple.__new__, repeat(Decision), fields))  # `Decision._make`, without its Python call.
