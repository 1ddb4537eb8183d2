"""Compiled code gives Python's result, or Python's error."""

import subprocess
import sys
from math import inf

import numpy as np
import pytest
from policy_source import BANDIT, assert_same_outcome, build_index_policy, build_policy, play

import manchot as mc

PARAMETERS = "k: int = 3\nnegative: int = -3\nzero = 0\nblank: float | None = math.nan"
LOCALS = "n = int(arm.pulls)\nt = int(game.t)\n"


def evaluate_in_python(expression, arm_pulls, t):
    """With no code of ours between the expression and the interpreter."""
    policy = build_index_policy(f"{LOCALS}return {expression}", PARAMETERS)
    return policy.index(mc.Arm(pulls=float(arm_pulls), mean=0.0), mc.Game(t=float(t), arms=3))


def evaluate_expression(expression, arm_pulls, compiled):
    agent = mc.Agent(build_index_policy(f"{LOCALS}return {expression}", PARAMETERS), 3, compiled=compiled)
    for arm in ["1"] * arm_pulls + ["2", "3"]:
        agent.update(arm, 0.0)
    return agent.scores()["1"]


@pytest.mark.parametrize(
    ("expression", "arm_pulls"),
    [
        ("10**-self.k + 10**self.negative + game.arms**-1 + pow(2, -n)", 5),
        ("1 / 2**n + 1 / (1 + 2**n) + 3**n / 4**n", 70),
        ("1 / 2**n", 1100),
        ("3**n % 7 + (3**n + 1 - 3**n) + (3**n + 1 > 3**n) + (int(3**n) & 255)", 39),
        ("len(range(2**n)) + np.arange(300.0)[2**n] + np.zeros(2**n).size + max(1, 2**n) // 3", 3),
        ("(-2) ** n + abs((-2) ** -n) + min(2**-n, 1) + sqrt(4**-n) + float(2**n)", 5),
        ("-n // 2 + -n % 3 + n % -3 + divmod(-n, 2)[1] + (1 << n) + (-n >> 70) + n**3", 5),
        ("(arm.pulls > 1) + (game.t > 1) + sum([n, t, 2**n]) + round(2.5) + round(3.5)", 2),
        ("floor(log(arm.pulls) / log(2)) + (sqrt(game.t / arm.pulls) == sqrt(10 / 8))", 8),
        ("2**-n % 3 + 7 // 2**-n + 2**n // 3 + -(3**n) % 5", 4),
        ("0.1**3 + 10.0**self.negative + arm.pulls**0.5 + math.pow(n, -2)", 7),
        ("0.0 if self.blank is None else 1.0", 1),
    ],
)
def test_an_expression_has_the_value_that_python_gives_it(expression, arm_pulls, capsys):
    expected = evaluate_in_python(expression, arm_pulls, arm_pulls + 2)
    assert evaluate_expression(expression, arm_pulls, compiled=True) == expected
    assert evaluate_expression(expression, arm_pulls, compiled=False) == expected
    assert "uncompiled" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "expression",
    [
        "1 / self.zero + 1.0 / (n - n) + 1 / (game.t - game.t) + 1.0 // self.zero",
        "-log(arm.mean) - math.log2(self.zero) - np.log(arm.mean) + exp(1000) + 10.0**400 + arm.mean**-1",
    ],
)
@pytest.mark.parametrize("compiled", [True, False])
def test_floats_reach_infinity_without_an_exception(expression, compiled):
    assert evaluate_expression(expression, 1, compiled) == inf


@pytest.mark.parametrize(
    "expression",
    [
        "n * 6364136223846793005 % 7",
        "(n + 2**62 + 2**62 - 3) % 7",
        "(-n - 2**62 - 2**62) % 7",
        "n**15 % 7",
        "3 ** (n + 20) % 7",
        "(1 << 3 * n) % 7",
        "int(arm.pulls * 1e18) % 7",
        "ceil(arm.pulls * 1e18) % 7",
        "sum([2**62, 2**62, n]) % 7",
    ],
)
def test_an_integer_beyond_64_bits_is_an_error(expression):
    assert evaluate_expression(expression, 25, compiled=False) == evaluate_in_python(expression, 25, 27)
    with pytest.raises(mc.PolicyError, match=r"OverflowError: .* 64 bits.*compiled=False"):
        evaluate_expression(expression, 25, compiled=True)


@pytest.mark.parametrize(
    ("body", "exception"),
    [
        ("return t // (n - 3)", "ZeroDivisionError"),
        ("return t % (n - 3)", "ZeroDivisionError"),
        ("return 0 ** (2 - n) if n < 8 else 0", "ZeroDivisionError"),
        ("return 1 << (2 - n) if n < 8 else 0", "ValueError"),
        ("return int(1 / (n - 3))", "OverflowError"),
        ("return floor(sqrt(2 - n)) if n < 8 else 0", "ValueError"),
        ("return np.ones(9)[4 * n] if n < 8 else 0.0", "IndexError"),
        ("return np.ones((3, 3))[0, -1 - n] if n < 8 else 0.0", "IndexError"),
        ("return np.ones(3)[np.array([0, n])].sum() if n < 8 else 0.0", "IndexError"),
        ("if n != 3:\n    bonus = 1 / n\nreturn bonus", "UnboundLocalError"),
        ("for step in range(abs(n - 3)):\n    bonus = 1 / n\nreturn bonus", "UnboundLocalError"),
    ],
)
def test_an_error_has_pythons_class_and_line(body, exception):
    error, is_compiled = assert_same_outcome(build_index_policy(LOCALS + body))
    assert is_compiled
    assert exception in error
    assert "(in index, line" in error


@pytest.mark.parametrize(
    "body",
    [
        "return n * 0x9E3779B97F4A7C15 % 7",
        "return n * self.large % 7",
        "return ~(arm.pulls > 2) + arm.mean",
        "return [each for each in {n, 8, 16, 3}][0]",
        "return arm.mean + (self.function is log) / n",
        "return arm.mean + isinstance(self.scale, int) / n",
        "return ((np.arange(3) < n) + (np.arange(3) < t)).sum()",
        "try:\n    return 1 / (n - 3)\nexcept ZeroDivisionError:\n    return 0.0",
    ],
)
def test_what_numba_would_change_runs_as_python(body):
    members = "large = 2**70\nfunction = log\nscale: float = 2"
    assert assert_same_outcome(build_index_policy(LOCALS + body, members)) == (None, False)


def test_a_handler_catches_the_exception_that_python_raises():
    policy = build_index_policy(
        "try:\n    return 1 / game.t\nexcept ZeroDivisionError:\n    return 7", "sweeps = 0"
    )
    assert mc.Agent(policy, 1).scores() == {"1": 7}


@pytest.mark.parametrize(
    "body",
    [
        "return arm.mean + (self.mode is Mode.BOLD) / n + (self.mode is Mode.SHY)",
        "return arm.mean + getattr(self, 'scale', 0.0) / n + hasattr(self, 'scale') * t",
        "sums = np.arange(4.0) * n\nsums[1:] += sums[:-1]\nsums += sums[::-1]\nreturn -sums[3]",
        "k = 2 ** (n % 3)\nreturn np.ones((2, k))[1, k - 1] + np.arange(9.0)[np.arange(k)].sum()",
        "return arm.mean + (n in {1, 2, 4}) + len(range(self.count))",
        "return np.full(1, 200, np.uint8)[0] * n % 7 + apply(arm.mean)",
        "return read_variance(arm) - n",
    ],
)
def test_what_numba_can_keep_is_compiled(body):
    setup = """
import enum
Mode = enum.Enum("Mode", "BOLD SHY")
def apply(value, function=log): return max(function(value), -9)
def read_variance(self): return self.variance
"""
    members = "mode = Mode.BOLD\nscale = 2.0\ncount: int | float = 3"
    assert assert_same_outcome(build_index_policy(LOCALS + body, members, setup)) == (None, True)


@pytest.mark.parametrize("statement", ["np.ones(3)[np.ones(2) > 0].sum()", "np.ones(3)[np.ones(2) > 0] = 0"])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_mask_of_another_length_is_an_error(statement, compiled):
    policy = build_index_policy(f"if arm.pulls == 2:\n    {statement}\nreturn arm.mean")
    assert "IndexError" in play(policy, compiled)[2]


def test_a_debugger_stops_in_an_uncompiled_method(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import manchot as mc\nSCALE = 21\n"
        "class Mine(mc.IndexPolicy):\n"
        "    def index(self, arm, game):\n"
        "        if game.t == 3:\n"
        "            breakpoint()\n"
        "        return SCALE / arm.pulls\n"
        "print(mc.simulate(mc.Bandit.bernoulli([0.5]), Mine(), 4, 1, compiled=False)[0].pulls)\n"
    )
    commands = "p SCALE * 2, game.t\nnext\ncontinue\n"
    process = subprocess.run(
        [sys.executable, tmp_path / "mine.py"], input=commands, capture_output=True, text=True
    )
    assert "(42, 3.0)" in process.stdout
    assert "[[4]]" in process.stdout


@pytest.mark.parametrize(
    "body",
    [
        """
        level, bonus = log(game.t), 0.0
        for _ in range(2):
            share = level / arm.pulls
            level *= 100
            bonus += sqrt(share)
        return arm.mean + bonus / 100
        """,
        "return arm.mean + sqrt(2 / arm.pulls)",
        "return log(arm.total + 1) - log(arm.pulls + 2)",
        "return arm.mean + (sqrt(log(game.t) / arm.pulls) ** 2 * arm.pulls >= log(game.t))",
        "return mc.Gaussian(arm.mean, 1 / sqrt(arm.pulls - 1)).mean",
        "return arm[1] + arm[2] + game[5] / arm[0]",
        "return sorted([1, 2], key=lambda item: item / (int(arm.pulls) - 2))[0] + arm.mean",
    ],
)
def test_no_optimisation_changes_an_index_by_a_bit(body):
    policy = build_index_policy(body)
    assert play(policy, True, horizon=200)[:3] == play(policy, False, horizon=200)[:3]


STATEFUL = """
class Mine(mc.StatefulPolicy):
    def start(self, game):
        return np.zeros({shape})
    def choose(self, state, game, rng):
        state[0, int(game.t) % {period}] = 1.0
        return int(game.t) % game.arms
    def update(self, state, arm, reward):
        state[1][arm] += reward
"""
OUT_OF_BOUNDS = {
    "update": STATEFUL.format(shape=(2, 2), period=1),
    "choose": STATEFUL.format(shape=(2, 10), period=10**6),
    "chances": """
class Mine(mc.Policy):
    def chances(self, arms, game, out):
        for k in range(game.arms):
            out[k] = 1 + arms.mean[k + 1]
""",
}


@pytest.mark.parametrize("method", OUT_OF_BOUNDS)
@pytest.mark.parametrize(("compiled", "runs"), [(True, 1), (True, 64), (False, 1)])
def test_an_index_out_of_bounds_names_the_method(method, compiled, runs, capsys):
    with pytest.raises(mc.PolicyError, match=rf"IndexError: index .*out of bounds.*\(in {method}, line"):
        mc.simulate(BANDIT, build_policy(OUT_OF_BOUNDS[method]), 100, runs, seed=0, compiled=compiled)
    assert "uncompiled" not in capsys.readouterr().err


class ReadsPastTheArms(mc.StopRule):
    def winner(self, arms, game):
        return 0 if arms.mean[game.arms] > 2 else None


class ShortNotes(mc.TrackAndStop):
    def start(self, game):
        return np.ones((3, game.arms))


@pytest.mark.parametrize("rule", [ReadsPastTheArms(), ShortNotes()])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_stopping_rule_has_bounds_checks(rule, compiled):
    with pytest.raises(mc.PolicyError, match=r"IndexError: index .*out of bounds"):
        mc.identify(BANDIT, rule, runs=4, seed=0, compiled=compiled)


def test_the_line_of_an_error_follows_an_edit():
    for blank_line_count in (0, 3):
        policy = build_index_policy("\n" * blank_line_count + "return 1 // (int(arm.pulls) - 1)")
        assert f"line {9 + blank_line_count})" in play(policy, compiled=True)[2]
