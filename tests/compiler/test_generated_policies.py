"""Generated policies give the same indices compiled and as Python, and a planted fault is caught."""

import math

import pytest
from generated_policies import generate_source
from numba.core.ir_utils import get_definition, guard
from policy_source import assert_same_outcome, build_policy

from manchot.compiler import sqrt_rewrite

SEEDS = range(20)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_policy_gives_the_same_outcome_compiled(seed):
    _, is_compiled = assert_same_outcome(build_policy(generate_source(seed)))
    assert is_compiled


class UnsafeDataFlow(sqrt_rewrite.DataFlow):
    """The rewrite of release 0.1.0: any root of a quotient by the pulls, through Numba's own look-up of
    definitions, wherever its operands were assigned."""

    function = None

    def _get_definition(self, variable):
        return guard(get_definition, self.function, variable)

    def match_bonus(self, assignment):
        if not self._is_call(assignment.value, (math.sqrt,)):
            return None
        factors = self._list_factors(assignment.value.args[0], divides=False)
        for index, (variable, divides) in enumerate(factors):
            pulls = self._get_definition(variable)
            if divides and sqrt_rewrite._is_operation(pulls, "getattr") and pulls.attr == "pulls":
                return pulls.value, factors[:index] + factors[index + 1 :]
        return None


def run_unsafe_pass(self, state):
    if hasattr(state.func_id.func, "entry_point"):
        graph = UnsafeDataFlow(state.func_ir.blocks)
        graph.function = state.func_ir
        sqrt_rewrite.rewrite_bonuses(state.func_ir, graph)
    return True


def test_the_generated_policies_catch_an_unsafe_sqrt_rewrite(monkeypatch):
    monkeypatch.setattr(sqrt_rewrite.RewriteSqrt, "run_pass", run_unsafe_pass)
    # The blank lines give the faulty kernels cache keys of their own.
    policies = (build_policy("\n" * 1000 + generate_source(seed)) for seed in SEEDS)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        list(map(assert_same_outcome, policies))
