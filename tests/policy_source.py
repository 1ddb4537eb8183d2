"""Builds policies from source text, and plays them compiled and as Python."""

import io
import re
from contextlib import redirect_stderr
from textwrap import dedent, indent

import numpy as np

import manchot as mc

BANDIT = mc.Bandit.bernoulli([0.5, 0.2, 0.6])
_HEADER = """\
import math
from math import ceil, exp, floor, inf, log, sqrt
import numpy as np
import manchot as mc
"""


def build_policy(source):
    """An instance of the class `Mine` that `source` defines."""
    namespace = {"__name__": "generated"}
    exec(compile(_HEADER + dedent(source), "generated.py", "exec"), namespace)
    return namespace["Mine"]()


def build_index_policy(body, members="", setup=""):
    """From the body of `index(self, arm, game)`, other class members and module-level code."""
    method = "def index(self, arm, game):\n" + indent(dedent(body), "    ")
    return build_policy(f"{setup}\nclass Mine(mc.IndexPolicy):\n" + indent(f"{members}\n{method}", "    "))


def play(policy, compiled, horizon=40):
    """The arms and indices of one run, the error that ended it, and whether it ran compiled."""
    arms, indices, error = [], [], None
    with redirect_stderr(io.StringIO()) as messages:
        try:
            agent = mc.Agent(policy, BANDIT, seed=0, horizon=horizon, compiled=compiled)
            environment = BANDIT.play(seed=0)
            for t in range(horizon):
                if t >= len(BANDIT) * policy.sweeps and not isinstance(policy, mc.StatefulPolicy):
                    indices.append(list(agent.scores().values()))
                arms.append(agent.choose())
                agent.update(arms[-1], environment.pull(arms[-1]))
        except mc.PolicyError as failure:
            error = str(failure)
    return arms, indices, error, compiled and "uncompiled" not in messages.getvalue()


def summarize_error(message):
    """The exception's class and location, which compiled code gives under a text of its own."""
    match = re.fullmatch(r".* raised (\w+).* (\(in \w+, line \d+\)).*", message or "", re.DOTALL)
    return match.groups() if match else message


def assert_same_outcome(policy, horizon=40):
    """Returns the compiled run's error and whether it compiled. Compiled code may stop at an overflow."""
    arms, indices, error, is_compiled = play(policy, True, horizon)
    expected_arms, expected_indices, expected_error, _ = play(policy, False, horizon)
    if error and "does not fit in 64 bits" in error:
        expected_arms, expected_indices = expected_arms[: len(arms)], expected_indices[: len(indices)]
    else:
        assert summarize_error(error) == summarize_error(expected_error)
    assert len(indices) == len(expected_indices)
    np.testing.assert_allclose(indices, expected_indices, rtol=1e-13)
    assert arms == expected_arms
    return error, is_compiled
