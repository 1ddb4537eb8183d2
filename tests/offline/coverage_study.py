"""How often `evaluate` covers the truth, names a false winner or rejects a valid log.

In `tests/`, `python -m offline.coverage_study` prints the tables in the docs.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from offline import scenarios

import manchot as mc
from manchot.files.logs import Log

NAMES = ["A", "B", "C"]
WEIGHTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.1, 0.2, 0.7]])
FIXED = [mc.Uniform(), mc.Fixed(dict(zip(NAMES, WEIGHTS[1], strict=True)))]
_BATCHES = 40
_GRID = 1 / (1 + np.exp(-np.linspace(-10, 5, 250)))


@dataclass(frozen=True)
class World:
    """Each arm pays with its chance in `rates`: 1, or with `amounts` one of them at random."""

    rates: tuple[float, ...]
    rows: int
    amounts: tuple[float, ...] = (1.0,)

    @property
    def means(self):
        return np.array(self.rates) * np.mean(self.amounts)

    @property
    def bandit(self):
        size = len(self.amounts)
        return mc.Bandit(
            [mc.Categorical([0, *self.amounts], [1 - p] + [p / size] * size) for p in self.rates]
        )


CLICKS = World((0.6, 0.5, 0.2), 2000)
RARE_CLICKS = World((0.008, 0.005, 0.002), 6000)
AMOUNTS = World((0.1, 0.07, 0.04), 4000, scenarios.AMOUNTS)


def uniform(wins, pulls):
    return np.full(wins.shape, 1 / 3)


def epsilon_greedy(wins, pulls):
    means = (wins + 1) / (pulls + 2)
    best = means == means.max(axis=1, keepdims=True)
    return 0.1 / 3 + 0.9 * best / best.sum(axis=1, keepdims=True)


def thompson(wins, pulls):
    """With no floor. The posteriors are on a grid, and the chances found there are the ones used."""
    logs = (wins[..., None] + 1) * np.log(_GRID) + (pulls - wins + 1)[..., None] * np.log1p(-_GRID)
    mass = np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), -100))
    below = mass.cumsum(axis=2) - mass / 2
    chances = (mass / below * below.prod(axis=1, keepdims=True)).sum(axis=2)
    return chances / chances.sum(axis=1, keepdims=True)


def thompson_with_floor(wins, pulls):
    return 0.01 + 0.97 * thompson(wins, pulls)


@cache
def simulated_logs(world, logger, count):
    """Logs whose logger learns in batches, which grow. They hold only the chosen arm's propensity."""
    rng, parts = np.random.default_rng(1), []
    wins, pulls = np.zeros((2, count, 3))
    for size in np.diff(np.round(world.rows * np.linspace(0, 1, _BATCHES + 1) ** 2).astype(int)):
        chances = logger(wins, pulls)
        arms = (rng.random((count, size, 1)) > chances.cumsum(axis=1)[:, None, :2]).sum(
            axis=2, dtype=np.int32
        )
        paid = rng.random(arms.shape) < np.array(world.rates)[arms]
        parts.append(
            (arms, paid * rng.choice(world.amounts, arms.shape), np.take_along_axis(chances, arms, 1))
        )
        played = arms[..., None] == np.arange(3)
        wins, pulls = wins + (played & paid[..., None]).sum(axis=1), pulls + played.sum(axis=1)
    columns = (np.concatenate(column, axis=1) for column in zip(*parts, strict=True))
    return [Log(NAMES, *log, None, {}, "a simulated log") for log in zip(*columns, strict=True)]


@cache
def true_curve(world, policy):
    """Rounds, and the policy's expected mean reward up to each, from the simulator."""
    told = (0, max(world.amounts))
    results = mc.simulate(
        world.bandit, policy, world.rows // 3, 4096, 0, rewards=told, engine="step", threads=1
    )
    return results.rounds, world.means.max() - results[0].regret / results.rounds


def measure_coverage(world, logger, learners, log_count):
    """For each kind of estimate: the fraction that had a value, and the coverage of those that had one.

    The coverage of values is the least over the policies or arms of that kind. That of differences is the
    fraction of logs on which all held at once. A log that is rejected gives no value.
    """
    outcomes = defaultdict(lambda: defaultdict(list))
    for seed, log in enumerate(simulated_logs(world, logger, log_count)):
        try:
            result = mc.evaluate(log, [*FIXED, *learners], seed=seed, rewards=(0, max(world.amounts)))
        except mc.BadValueError:
            continue
        truths = [*WEIGHTS @ world.means]
        truths += [np.interp(result[2].rounds or 1, *true_curve(world, policy)) for policy in learners]
        truths = dict(
            zip([*(policy.name for policy in result), *NAMES], [*truths, *world.means], strict=True)
        )
        answers = {"fixed": result.policies[:2], "arms": result.arms.values(), "replay": result.policies[2:]}
        for kind, of_kind in answers.items():
            for answer in of_kind:
                if not answer.problem:
                    outcomes[kind][answer.name].append(answer.low <= truths[answer.name] <= answer.high)
        for kind in ("differences", "arm_differences"):
            if differences := getattr(result, kind):
                outcomes[kind]["all"].append(
                    all(
                        one.low <= truths[one.policy] - truths[one.against] <= one.high for one in differences
                    )
                )
    sizes = {"fixed": 2, "arms": 3, "replay": len(learners), "differences": 1, "arm_differences": 1}
    return {
        kind: (
            sum(map(len, outcomes[kind].values())) / (size * log_count),
            min(map(np.mean, outcomes[kind].values()), default=np.nan),
        )
        for kind, size in sizes.items()
        if size
    }


def measure_errors(draw, log_count, policies=None):
    """On logs of equal arms, the rates of a best arm, a best policy, disjoint pairs, and rejection."""
    rng = np.random.default_rng(2)
    counts = dict.fromkeys(["best_arm", "best", "disjoint", "rejected"], 0)
    for seed in range(log_count):
        try:
            result = mc.evaluate(draw(rng), policies, seed=seed)
        except mc.BadValueError:
            counts["rejected"] += 1
            continue
        counts["best_arm"] += result.best_arm is not None
        counts["best"] += result.best is not None
        lows, highs = np.array([(arm.low, arm.high) for arm in result.arms.values()]).T
        counts["disjoint"] += np.count_nonzero(lows[:, None] > highs) / math.comb(len(lows), 2)
    return {name: count / log_count for name, count in counts.items()}


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    for name, draw in scenarios.EQUAL_ARMS.items():
        print_row(name, *(f"{rate:.1%}" for rate in measure_errors(draw, 1000).values()))
    for name, world in {"clicks": CLICKS, "rare clicks": RARE_CLICKS, "amounts": AMOUNTS}.items():
        for logger in (uniform, epsilon_greedy, thompson_with_floor, thompson):
            results = measure_coverage(world, logger, (mc.Greedy(), mc.UCB(), mc.Thompson()), 1000)
            cells = (f"{covered:.1%} ({answered:.0%})" for answered, covered in results.values())
            print_row(
                name, logger.__name__.replace("_", " "), *(cell.replace("nan%", "none") for cell in cells)
            )
            simulated_logs.cache_clear()
