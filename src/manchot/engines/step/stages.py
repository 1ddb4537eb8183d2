"""The loops around a policy's methods: the only code that is compiled for each policy.

They also run as plain Python, for a policy that Numba cannot compile. Each returns whether it failed.
"""

from math import inf, isnan, nan, sqrt
from typing import Any

from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from manchot.engines.step.block import Block, arm_in, game_in, largest, spread
from manchot.engines.step.picking import list_undecided
from manchot.numerics.jit import INLINED, inline, routine
from manchot.numerics.samplers import exponential, turn
from manchot.numerics.streams import branch, uniform
from manchot.numerics.structs import array_like, view
from manchot.policies.contract import Arm
from manchot.policies.formula import policy_at

# Bound for each policy.
WEIGHTED = KNOWS_CHANCE = False
STATE_AXES: tuple[int, ...] = ()


@inline
def _index(policy: Any, block: Block, t: int, cell: int) -> Any:
    return policy.index(arm_in(block, cell), game_in(block, t, cell))


@inline
def _finish(policy: Any, block: Block, t: int, failed: bool) -> bool:
    block.epsilon[0] = policy.explore(game_in(block, t, 0))
    if block.forgets and block.sweep_rounds:
        failed = False
        for cell in range(block.cells):  # An arm that has been forgotten is like one never pulled.
            block.scores[cell] = score = inf if block.pulls[cell] == 0 else block.scores[cell]
            failed |= isnan(score)
    return failed


def score_numbers(block: Block, t: int, tick: int) -> int:
    policy, failed = policy_at(block.policy), False
    for cell in range(block.cells):
        block.scores[cell] = score = _index(policy, block, t, cell)
        failed |= isnan(score)
    return _finish(policy, block, t, failed)


def score_gumbels(block: Block, t: int, tick: int) -> int:
    policy, failed = policy_at(block.policy), False
    for cell in range(block.cells):
        block.scores[cell] = score = _index(policy, block, t, cell).location
        failed |= isnan(score)
    return _finish(policy, block, t, failed)


def score_laws(block: Block, t: int, tick: int) -> int:
    """One vectorised attempt for every cell, then the full sampler for the few that it left open."""
    policy, failed = policy_at(block.policy), False
    first, second = block.bar, block.scratch
    # Three short loops overlap their steps better than one long one.
    for cell in range(block.cells):
        first[cell] = sqrt(2 * exponential(branch(block.score_key[cell], tick)))
    for cell in range(block.cells):
        first[cell], second[cell] = turn(first[cell], branch(block.score_key[cell], tick))
    for cell in range(block.cells):
        key = branch(block.score_key[cell], tick)
        block.scores[cell] = _index(policy, block, t, cell).attempt(key, first[cell], second[cell])
    for place in range(list_undecided(block)):
        cell = block.undecided[place]
        key = branch(block.score_key[cell], tick)
        block.scores[cell] = _index(policy, block, t, cell).draw(key, first[cell], second[cell])
        failed |= isnan(block.scores[cell])
    return _finish(policy, block, t, failed)


def score_bounds(block: Block, t: int, tick: int) -> int:
    """The arm in `block.cell` sets a bar. Arms surely under it score -inf; the rest are worked out."""
    policy, lanes, failed = policy_at(block.policy), block.lanes, False
    if block.cell[0] < 0:
        block.best[0] = block.given_bar[0]
    else:
        _work_out(policy, block, t, block.cell, lanes, block.best)
    bar = block.best
    if block.idle_arms_rise:  # Then any value found in an earlier round is a bar too.
        for lane in range(lanes):
            block.last_value[block.cell[lane]] = block.best[lane]
        bar = block.weight
        largest(block, block.last_value, bar)
    spread(block, bar, block.bar)
    for cell in range(block.cells):
        block.scores[cell] = -inf if _index(policy, block, t, cell).is_under(block.bar[cell]) else nan
    if block.cell[0] >= 0:
        for lane in range(lanes):
            block.scores[block.cell[lane]] = block.best[lane]
    count = list_undecided(block)
    _work_out(policy, block, t, block.undecided, count, block.bar)
    for place in range(count):
        cell = block.undecided[place]
        block.scores[cell] = block.last_value[cell] = block.bar[place]
        failed |= isnan(block.bar[place])
    return _finish(policy, block, t, failed)


@routine
def _work_out(policy: Any, block: Block, t: int, cells: Any, count: int, values: Any) -> None:
    """Pack the bounds of these cells side by side, so that finding their values vectorises."""
    bounds = array_like(block.scratch, _index(policy, block, t, 0))
    padded = (count + 7) // 8 * 8 if count > 1 else count
    for place in range(padded):
        bounds[place] = _index(policy, block, t, cells[min(place, count - 1)])
    for place in range(padded):
        values[place] = bounds[place].guess()
    for _ in range(2):
        for place in range(padded):
            values[place] = bounds[place].refine(values[place])
    for place in range(padded):
        values[place] = bounds[place].finish(values[place])


def score_chances(block: Block, t: int, tick: int) -> int:
    """For a policy that gives its own `chances`: one run at a time, with its records as arrays."""
    policy, size = policy_at(block.policy), block.arms
    rows = view(block.scratch, 0, (6, size))
    arms, chances = Arm(rows[0], rows[1], rows[2], rows[3], rows[4]), rows[5]
    for lane in range(block.lanes):
        for arm in range(size):
            record = arm_in(block, arm * block.lanes + lane)
            arms.pulls[arm], arms.mean[arm], arms.variance[arm] = record.pulls, record.mean, record.variance
            arms.seen[arm], arms.total[arm], chances[arm] = record.seen, record.total, 0.0
        policy.chances(arms, game_in(block, t, lane), chances)
        for arm in range(size):
            block.scores[arm * block.lanes + lane] = chances[arm]
    block.epsilon[0] = 0.0
    return 0


def credit(block: Block, t: int, tick: int) -> int:
    policy, epsilon = policy_at(block.policy), min(block.epsilon[0], 1.0)
    sweeping, failed = t < block.sweep_rounds, False
    for lane in range(block.lanes):
        block.credited[lane] = block.scores[block.cell[lane]]
    for lane in range(block.lanes):
        weight = block.credited[lane] if WEIGHTED else 1.0 * (block.credited[lane] == block.best[lane])
        chance = 1.0 if sweeping else (1 - epsilon) * weight / block.weight[lane] + epsilon / block.arms
        arm = block.cell[lane] >> block.shift
        u = uniform(branch(branch(block.credit_key[lane], arm), int(block.pull[lane])))
        block.credited[lane] = policy.credit(
            block.reward[lane], chance if KNOWS_CHANCE else nan, u, game_in(block, t, lane)
        )
        failed |= not abs(block.credited[lane]) < inf
    return failed


def _state(block: Block, lane: int, axes: tuple[int, ...]) -> Any:
    return block.states[lane]


@overload(_state, jit_options=INLINED, strict=False)
def _compiled_state(block: Any, lane: Any, axes: Any) -> Any:
    def state(block: Block, lane: int, axes: Any) -> Any:
        shape, size = axes, 1
        for axis in axes:
            shape, size = tuple_setitem(shape, axis, block.state_shape[axis]), size * block.state_shape[axis]
        return view(block.state, lane * size, shape)

    return state


def choose_by_state(block: Block, t: int, tick: int) -> int:
    policy = policy_at(block.policy)
    for lane in range(block.lanes):
        block.stream.position[0], block.stream.position[1] = branch(block.choice_key[lane], tick), 0
        arm = policy.choose(_state(block, lane, STATE_AXES), game_in(block, t, lane), block.stream)
        if not 0 <= arm < block.arms:
            return 1
        block.cell[lane] = int(arm) * block.lanes + lane
    return 0


def update_state(block: Block, t: int, tick: int) -> int:
    """Hand a stateful policy the outcomes in `block.cell` and `block.reward`."""
    policy = policy_at(block.policy)
    for lane in range(block.lanes):
        policy.update(
            _state(block, lane, STATE_AXES), int(block.cell[lane] >> block.shift), block.reward[lane]
        )
    return 0
