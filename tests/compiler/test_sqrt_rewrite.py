"""The rewrite applies to confidence bonuses, and to nothing that could observe its rounding."""

import pytest
from numba.core.compiler import run_frontend
from numba.core.ir import Assign
from numba.core.ssa import reconstruct_ssa
from policy_source import assert_same_outcome, build_index_policy, build_policy

import manchot as mc
from manchot.compiler.sqrt_rewrite import DataFlow

BONUS = "sqrt(2 * log(game.t) / arm.pulls)"


def count_matches(policy):
    blocks = reconstruct_ssa(run_frontend(type(policy).index)).blocks
    graph = DataFlow(blocks)
    return sum(
        bool(graph.match_bonus(each)) for block in blocks.values() for each in block.find_insts(Assign)
    )


@pytest.mark.parametrize("policy", [mc.UCB(), mc.UCB1(), mc.UCBV(), mc.SlidingWindowUCB()], ids=str)
def test_built_in_bonuses_are_rewritten(policy):
    assert count_matches(policy) == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "n = arm.pulls\nif n == 0:\n    return inf\nreturn arm.mean + 2 * np.sqrt(np.log(game.t) / n)",
            1,
        ),
        (f"score = arm.mean\nscore += {BONUS}\nreturn min(score, 1.0)", 1),
        (f"return arm.mean + ({BONUS} > 0.5)", 0),
        (f"return arm.mean + floor({BONUS})", 0),
        (f"return self.clip({BONUS})", 0),
        ("return arm.mean + sqrt(2 / arm.pulls)", 0),
        ("return arm.mean + sqrt(log(game.t) / log(2) / arm.pulls)", 0),
        ("return arm.mean + sqrt(log(game.t / arm.pulls) / arm.pulls)", 0),
        ("return arm.mean + sqrt(log(game.t) * arm.pulls)", 0),
        ("return arm.mean + sqrt(log(game.t) / self.prior.pulls)", 0),
    ],
)
def test_only_a_smooth_use_of_a_shared_logarithm_is_rewritten(body, expected):
    assert count_matches(build_index_policy(body)) == expected


@pytest.mark.parametrize(("parameter", "variable"), [("arm", "record"), ("state", "state")])
def test_a_rewritten_bonus_is_right_under_any_name_for_the_arm(parameter, variable):
    policy = build_policy(f"""
        class Mine(mc.IndexPolicy):
            def index(self, {parameter}, game):
                record = {parameter}
                return {variable}.mean + sqrt(2 * log(game.t) / {variable}.pulls)
    """)
    assert count_matches(policy) == 1
    assert assert_same_outcome(policy) == (None, True)
