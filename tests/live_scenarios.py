"""Simulated traffic for live experiments, through the public API and a SQLite store.

`python tests/live_scenarios.py [experiment_count]` prints the tables of docs/live.md.
Each `simulate_*` function runs one experiment, and its `seed` determines the result.
"""

import os
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

import manchot as mc
from manchot.live.outcomes import Reward

DAY = 86_400
START_TIME = 1_800_000_000
DAY_COUNT = 25
DAILY_UNIT_COUNT = 200
WINDOW_DAYS = 7
WEEKLY_CYCLE = (1.0, 0.6, 0.5, 0.7, 1.2, 1.5, 1.5)
BEST_ARM = "b"  # With unequal arms. It is also the arm that is paused or unavailable.


@dataclass(frozen=True)
class Scenario:
    """The factors of the traffic. With none, arms a and b get clicks by id within a 7-day window."""

    returning: bool = False  # 70% of units return inside the window, and 20% after it.
    by_unit: bool = False  # Rewards name the unit instead of its latest decision id.
    restricted: bool = False  # 40% of visits are on desktop: 3 times the rate, and b is unavailable.
    paused: bool = False  # Arm b is paused for the last 3 days of each week.
    added: bool = False  # Arm c is added on day 10.
    retired: bool = False  # A third initial arm, d, is retired on day 8.
    drift: bool = False  # All rates halve by day 9, then triple on day 10.
    weekly: bool = False  # All rates follow WEEKLY_CYCLE.
    late: bool = False  # 30% of rewards are sent on day 8. Arm a also gets rewards after its window.
    amounts: bool = False  # Log-normal sales of about 50, capped at 200.
    every_reward: bool = False  # No window: each decision gets a delayed reward, and a's come sooner.
    thompson: bool = False  # Plain Thompson sampling, whose split moves.
    minimize: bool = False  # Lower rewards are better.

    @property
    def label(self):
        enabled = [name for name in FACTORS if getattr(self, name)]
        disabled = [name for name in FACTORS if name not in enabled]
        if not disabled:
            return "all factors"
        if len(disabled) < len(enabled):
            return "all except " + ", ".join(disabled).replace("_", " ")
        return ", ".join(enabled).replace("_", " ") or "no factor"


def build_scenario(names):
    return Scenario(**dict.fromkeys(names, True))


FACTORS = [field.name for field in fields(Scenario)]
SCENARIOS = [
    Scenario(),
    # {0, 1, 3, 9} is a difference set modulo 13, so each pair of factors is in one of its 13 shifts.
    *(build_scenario(FACTORS[(shift + offset) % 13] for offset in (0, 1, 3, 9)) for shift in range(13)),
    # Interactions that bias a comparison: replacement decisions, and a split that moves with the rates.
    Scenario(returning=True, by_unit=True, paused=True),
    Scenario(returning=True, paused=True),
    Scenario(returning=True, by_unit=True, restricted=True),
    Scenario(returning=True, by_unit=True, retired=True, late=True),
    Scenario(returning=True, by_unit=True, paused=True, every_reward=True),
    Scenario(returning=True, by_unit=True, restricted=True, every_reward=True),
    Scenario(restricted=True, added=True, drift=True),
    Scenario(drift=True, weekly=True, thompson=True),
    build_scenario(set(FACTORS) - {"every_reward", "thompson", "minimize"}),
    build_scenario(set(FACTORS) - {"every_reward"}),
    build_scenario(FACTORS),
]


class Simulation:
    """An experiment with its clock and the random generator of its traffic."""

    def __init__(self, name, seed, arms, store, settings):
        self.rng = np.random.default_rng([crc32(name.encode()), seed])
        self.now = START_TIME
        self.experiment = mc.Experiment.create(
            name, arms, store=store, clock=lambda: self.now, seed=int(self.rng.integers(2**31)), **settings
        )

    def send_rewards(self, rewards):
        for reply in self.experiment.apply(rewards):
            if isinstance(reply, Exception):
                raise reply

    def serve_clicks(self, decision_count, rates):
        """Choose among the arms in `rates`, report the clicks at once, and count each arm's decisions."""
        decisions = self.experiment.choose_many(decision_count, available=list(rates))
        pairs = zip(decisions, self.rng.random(decision_count).tolist(), strict=True)
        self.send_rewards([Reward(decision.id, 1) for decision, draw in pairs if draw < rates[decision.arm]])
        return Counter(decision.arm for decision in decisions)

    def end_day(self):
        """Advance the clock to the start of the next day, and return the status."""
        self.now += DAY - (self.now - START_TIME) % DAY
        return self.experiment.status()


@contextmanager
def open_simulation(name, seed, arms, **settings):
    # A store in memory-backed /dev/shm does not wait for a disk at each commit.
    with TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as directory:
        simulation = Simulation(name, seed, arms, Path(directory, "store.db"), settings)
        with simulation.experiment:
            yield simulation


class Traffic:
    """The visits and rewards of a scenario. `arm_multipliers` scales each arm's rate."""

    def __init__(self, simulation, scenario, arm_multipliers):
        self.simulation = simulation
        self.scenario = scenario
        self.arm_multipliers = arm_multipliers
        self.rng = simulation.rng
        self.arms = [arm.name for arm in simulation.experiment.status().arms]
        self.propensities = self.rng.uniform(0.4, 1.6, DAY_COUNT * DAILY_UNIT_COUNT).tolist()
        self.latest_ids = {}
        self.returns_by_day = defaultdict(list)  # (unit, can_buy): true once its window has ended.
        self.rewards_by_day = defaultdict(list)

    def change_arms(self, day):
        experiment = self.simulation.experiment
        if self.scenario.paused and day % 7 == 4:
            experiment.pause_arm("b")
        if self.scenario.paused and day % 7 == 0:
            experiment.resume_arm("b")
        if self.scenario.retired and day == 8:
            experiment.retire_arm("d")
        if self.scenario.added and day == 10:
            experiment.add_arm("c")
            self.arms.append("c")

    def serve_visits(self, day):
        rate = 0.25 * (WEEKLY_CYCLE[day % 7] if self.scenario.weekly else 1)
        if self.scenario.drift:
            rate *= 0.8 * (1 - day / 18) if day < 10 else 1.2
        visits = [(day * DAILY_UNIT_COUNT + index, True) for index in range(DAILY_UNIT_COUNT)]
        segments = defaultdict(list)
        for visit in visits + self.returns_by_day.pop(day, []):
            segments[self.scenario.restricted and self.rng.random() < 0.4].append(visit)
        for is_desktop, visits in segments.items():
            available = [arm for arm in self.arms if arm != "b"] if is_desktop else None
            decisions = self.simulation.experiment.choose_many([unit for unit, _ in visits], available)
            for (unit, can_buy), decision in zip(visits, decisions, strict=True):
                self.schedule_events(day, unit, can_buy, decision, 3 * rate if is_desktop else rate)
                self.latest_ids[unit] = decision.id

    def schedule_events(self, day, unit, can_buy, decision, rate):
        """Schedule the returns and rewards that follow one visit."""
        scenario = self.scenario
        draw = self.rng.random
        delay = int(draw() * WINDOW_DAYS)
        is_single_visit = unit not in self.latest_ids
        if scenario.returning and unit not in self.latest_ids:
            if draw() < 0.7:  # Any purchase is made on the return visit.
                delay = max(delay, 1)
                self.returns_by_day[day + delay].append((unit, False))
                is_single_visit = False
            if draw() < 0.2:
                self.returns_by_day[day + 9 + int(draw() * 5)].append((unit, True))
                is_single_visit = False
        buys = draw() < rate * self.propensities[unit] * self.arm_multipliers[decision.arm]
        amount = self.rng.lognormal(3.6, 0.8) if scenario.amounts else 1.0
        send_delay = WINDOW_DAYS + 1 if scenario.late and draw() < 0.3 else delay
        if scenario.every_reward:
            if decision.id != self.latest_ids.get(unit):
                send_delay //= 2 if decision.arm == "a" else 1
                reward = Reward(decision.id, amount * buys, unit, day, self.simulation.now)
                self.rewards_by_day[day + send_delay].append(reward)
        elif can_buy and buys:
            reward = Reward(None, amount, unit, day, self.simulation.now + delay * DAY)
            self.rewards_by_day[day + send_delay].append(reward)
        elif scenario.late and is_single_visit and decision.arm == "a" and draw() < rate:
            # Only arm a has rewards after the window, so counting them would make equal arms differ.
            reward = Reward(None, amount, unit, day, self.simulation.now + (WINDOW_DAYS + 1) * DAY)
            self.rewards_by_day[day + WINDOW_DAYS + 1].append(reward)

    def send_rewards(self, day):
        rewards = self.rewards_by_day.pop(day, [])
        if self.scenario.by_unit:
            rewards = [reward._replace(id=None) for reward in rewards]
        else:
            rewards = [each._replace(id=each.id or self.latest_ids[each.unit], unit=None) for each in rewards]
        self.simulation.send_rewards(rewards)


def is_misallocated(status):
    """Whether an arm that is proven worse than an active leader has strictly the largest share."""
    *_, second, first = sorted(status.arms, key=lambda arm: arm.share)
    is_leader_active = any(arm.name == status.leader and arm.state == "active" for arm in status.arms)
    return is_leader_active and first.share > second.share and first.lead is not None and first.lead.low > 0


def simulate_scenario(scenario, seed, *, equal_arms):
    """With `equal_arms` every winner is wrong. Otherwise BEST_ARM is better by a factor of 2."""
    best, other = (1, 1) if equal_arms else (0.75, 1.5) if scenario.minimize else (1.5, 0.75)
    multipliers = dict.fromkeys("abcd", other) | {BEST_ARM: best}
    settings = {"every_reward": True} if scenario.every_reward else {"window": WINDOW_DAYS * DAY}
    settings |= {"cap": 200} if scenario.amounts else {}
    settings |= {"policy": "thompson"} if scenario.thompson else {}
    settings |= {"minimize": True} if scenario.minimize else {}
    arms = ["a", "b", "d"] if scenario.retired else ["a", "b"]
    statuses = []
    with open_simulation(scenario.label, seed, arms, **settings) as simulation:
        traffic = Traffic(simulation, scenario, multipliers)
        for day in range(DAY_COUNT):
            traffic.change_arms(day)
            traffic.serve_visits(day)
            traffic.send_rewards(day)
            statuses.append(simulation.end_day())
    correct_winner = None if equal_arms else BEST_ARM
    return {
        "wrong_winner": any(status.winner not in (None, correct_winner) for status in statuses),
        "correct_winner": not equal_arms and statuses[-1].winner == BEST_ARM,
        "misallocated_days": sum(map(is_misallocated, statuses)),
    }


def count_outcomes(scenario, experiment_count, *, equal_arms):
    """The results of `simulate_scenario`, summed over `experiment_count` seeds."""
    counts = Counter()
    for seed in range(experiment_count):
        results = simulate_scenario(scenario, seed, equal_arms=equal_arms)
        counts.update({name: int(value) for name, value in results.items()})
    return counts


def simulate_replacement(seed, *, paused):
    """Equal arms. 30% of units return the next day, while b is paused or else unavailable, and then buy."""
    with open_simulation(f"replacement {paused=}", seed, ["a", "b"], window="7d") as simulation:
        experiment = simulation.experiment
        for day in range(21):
            units = range(1000 * day, 1000 * (day + 1))
            experiment.choose_many(units)
            if simulation.end_day().winner:
                return {"wrong_winner": True}
            if paused:
                experiment.pause_arm("b")
            experiment.choose_many(units[:300], available=None if paused else ["a"])
            simulation.send_rewards([Reward(unit=unit) for unit in units if simulation.rng.random() < 0.1])
            experiment.resume_arm("b")
    return {"wrong_winner": False}


def simulate_swap(seed):
    """Rates of 6%, 4% and 3%; a and b swap on day 30. Ends when b wins, or on day 180."""
    winners = []
    with open_simulation("swap", seed, ["a", "b", "c"], window="1h") as simulation:
        while len(winners) < 180 and "b" not in winners[30:]:
            rates = {"a": 0.06, "b": 0.04} if len(winners) < 30 else {"a": 0.04, "b": 0.06}
            simulation.serve_clicks(2000, rates | {"c": 0.03})
            winners.append(simulation.end_day().winner)
        concluded_arm = winners[-1] and simulation.experiment.conclude()
    days_as_winner = max((day for day, arm in enumerate(winners[30:], 1) if arm == "a"), default=0)
    return {
        "a_wins_before_swap": winners[29] == "a",
        "days_until_withdrawal": days_as_winner + 1,
        "withdrawn_within_30_days": days_as_winner < 30,
        "concludes_on_b": concluded_arm == "b",
    }


def simulate_weekly_cycle(seed):
    """Rates of 6%, 4% and 3% times WEEKLY_CYCLE, for 60 days."""
    counts_after_win = Counter()
    withdrawal_count = 0
    winner = None
    with open_simulation("weekly cycle", seed, ["a", "b", "c"], window="1h") as simulation:
        for day in range(60):
            scale = WEEKLY_CYCLE[day % 7]
            counts = simulation.serve_clicks(2000, {"a": 0.06 * scale, "b": 0.04 * scale, "c": 0.03 * scale})
            if winner == "a" or counts_after_win:
                counts_after_win += counts
            previous_winner = winner
            winner = simulation.end_day().winner
            withdrawal_count += previous_winner == "a" and winner != "a"
    share = counts_after_win["a"] / max(counts_after_win.total(), 1)
    return {"a_share_after_win": share, "withdrawals": withdrawal_count}


def simulate_segments(seed):
    """Arm wide is the worst on desktop, and unavailable on mobile, where rates are lower. Day 30's shares."""
    with open_simulation("segments", seed, ["a", "b", "wide"], window="1h") as simulation:
        for _ in range(30):
            counts = simulation.serve_clicks(1000, {"a": 0.10, "b": 0.08, "wide": 0.07})
            simulation.serve_clicks(2000, {"a": 0.04, "b": 0.032})
            simulation.end_day()
    return {"a_desktop_share": counts["a"] / 1000, "wide_desktop_share": counts["wide"] / 1000}


def simulate_added_arm(seed):
    """Rates of 3% and 2%. On day 20 they triple, and c is added, equal to b. Day 40's shares."""
    rates = {"a": 0.03, "b": 0.02}
    misallocated_days = 0
    with open_simulation("added arm", seed, list(rates), window="1h") as simulation:
        for day in range(40):
            if day == 20:
                simulation.experiment.add_arm("c")
                rates = {"a": 0.09, "b": 0.06, "c": 0.06}
            counts = simulation.serve_clicks(2000, rates)
            misallocated_days += is_misallocated(simulation.end_day())
    shares = {"a_share": counts["a"] / 2000, "c_share": counts["c"] / 2000}
    return shares | {"misallocated_days": misallocated_days}


def simulate_challengers(seed):
    """Arm a meets 50 equal challengers in turn, each for one day of 4 batches of 250 decisions."""
    with open_simulation("challengers", seed, ["a", "c0"], window="1h") as simulation:
        for index in range(50):
            if index:
                simulation.experiment.add_arm(f"c{index}")
                simulation.experiment.retire_arm(f"c{index - 1}")
            for _ in range(4):  # Each batch closes the previous windows, which can name a winner.
                simulation.serve_clicks(250, {"a": 0.2, f"c{index}": 0.2})
                simulation.now += DAY // 12
            if simulation.end_day().winner:
                return {"wrong_winner": True}
    return {"wrong_winner": False}


def simulate_four_rates(seed, policy=None):
    """Windows close every 1,000 decisions, until a winner is named or 500,000 decisions are made."""
    rates = {"a": 0.016, "b": 0.0067, "c": 0.010, "d": 0.0029}
    counts = Counter()
    winner = None
    with open_simulation("four rates", seed, list(rates), window="1h", policy=policy) as simulation:
        while winner is None and counts.total() < 500_000:
            counts += simulation.serve_clicks(1000, rates)
            winner = simulation.end_day().winner
    clicks_lost = sum(count * (rates["a"] - rates[arm]) for arm, count in counts.items())
    is_wrong = winner not in ("a", None)
    return {"decisions": counts.total(), "clicks_lost": clicks_lost, "wrong_winner": is_wrong}


def collect_results(simulate, experiment_count, map_function=map):
    """For each figure that `simulate` returns, an array with one value for each seed."""
    rows = list(map_function(simulate, range(experiment_count)))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def format_values(values):
    if values.dtype == bool:
        return f"{values.mean():.1%}"
    spec = ".1%" if values.dtype == float and values.max() <= 1 else ",.0f"
    return f"median {np.median(values):{spec}} ({values.min():{spec}} to {values.max():{spec}})"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(experiment_count=200):
    small_count = max(experiment_count // 4, 1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the workers, which already occupy every core.
    with ProcessPoolExecutor() as pool:
        collect = partial(collect_results, map_function=pool.map)
        print(f"{experiment_count} experiments a row with equal arms, and {small_count} with unequal arms.\n")
        print("| factors | equal: any winner | unequal: wrong winner | correct winner | misallocated days |")
        print("|---|---:|---:|---:|---:|")
        for scenario in SCENARIOS:
            equal = collect(partial(simulate_scenario, scenario, equal_arms=True), experiment_count)
            unequal = collect(partial(simulate_scenario, scenario, equal_arms=False), small_count)
            columns = equal["wrong_winner"], unequal["wrong_winner"], unequal["correct_winner"]
            print_row(scenario.label, *map(format_values, columns), unequal["misallocated_days"].sum())
        print("\n| scenario | experiments | figure | result |\n|---|---:|---|---:|")
        for label, simulate, count in [
            ("units return while b is paused", partial(simulate_replacement, paused=True), experiment_count),
            ("units return without b", partial(simulate_replacement, paused=False), experiment_count),
            ("a and b swap on day 30", simulate_swap, small_count),
            ("weekly cycle, no swap", simulate_weekly_cycle, small_count),
            ("desktop and mobile", simulate_segments, small_count),
            ("c is added as rates triple", simulate_added_arm, small_count),
            ("50 equal challengers", simulate_challengers, experiment_count),
            ("four rates, default policy", simulate_four_rates, experiment_count),
            ("four rates, uniform", partial(simulate_four_rates, policy="uniform"), experiment_count),
        ]:
            for name, values in collect(simulate, count).items():
                print_row(label, count, name.replace("_", " "), format_values(values))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
