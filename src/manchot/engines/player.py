"""A policy fitted to a problem, with the stages that play it. Every engine starts from here."""

import copy
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from math import isnan
from typing import Any

import numpy as np

from manchot.bandits.laws import Law
from manchot.bandits.rewards import Rewards
from manchot.compiler.interpreted import build_interpreted
from manchot.engines.blame import PolicyError, blamed, why_not_compiled
from manchot.engines.repeatability import (
    build_unseeded_error,
    reject_generators_in_state,
    reject_random_sources,
    require_repeatable_choices,
)
from manchot.engines.step import learning, picking, stages
from manchot.engines.step.block import Block, restart
from manchot.engines.step.picking import PolicyFailedError
from manchot.errors import BadValueError
from manchot.numerics.jit import PythonKernel, kernel, rebind
from manchot.policies.contract import (
    Arm,
    IndexPolicy,
    Policy,
    StatefulPolicy,
    game_for,
    is_built_in,
    overrides,
)
from manchot.policies.formula import Formula
from manchot.policies.scores import Bound, Gumbel


class Player:
    """`compiled=False` runs the policy's methods as plain Python, where a debugger can stop in them."""

    def __init__(
        self, policy: Policy, rewards: Rewards, arms: int, horizon: int | None, compiled: bool = True
    ) -> None:
        self.name, self.rewards, self.arms = policy.name(), rewards, arms
        self.game = game_for(rewards, arms, horizon)
        with self.blamed():
            self.policy: Any = policy.fit(rewards, arms, horizon)
            self._fitted_policy = self.policy
            self.is_built_in = is_built_in(self.policy)
            self.formula = Formula(self.policy, self._methods(), is_checked=not self.is_built_in)
            if not self.is_built_in and not self.formula.handles_exceptions:
                self.policy = build_interpreted(self.policy, self.formula.names)
            if "width" in self.formula.reads and isnan(self.game.width):
                raise policy.refuse(rewards)
            if "horizon" in self.formula.reads and horizon is None:
                raise BadValueError(f"{self.name} needs to know the horizon: give horizon=.")
            if not self.is_built_in:
                reject_random_sources(policy, self.formula)
            self.score_type = self._probe()
        self.compiled = compiled
        self.is_monotone = self.is_built_in and self.claims_monotone
        """Whether engines may rely on the claim. `Pace` sets this once it has tested a user's policy."""
        self._templates = self._choose_templates()
        self._is_loaded = False

    @property
    def is_stateful(self) -> bool:
        return isinstance(self.policy, StatefulPolicy)

    @property
    def by_index(self) -> bool:
        """Whether the policy's choice follows from `index` and `explore` alone."""
        return isinstance(self.policy, IndexPolicy) and not overrides(self.policy, "chances")

    @property
    def claims_monotone(self) -> bool:
        """Whether the policy promises a monotone index, and nothing else about it undoes the promise."""
        plain = self.by_index and not self.policy.memory.forgets
        return plain and self.policy.monotone and not self.formula.reads & {"variance", "best_mean"}

    def _methods(self) -> list[str]:
        if self.is_stateful:
            wanted = ["choose", "update"]
        else:
            wanted = ["index", "explore"] if self.by_index else ["chances"]
        return [*wanted, "credit"]

    def _probe(self) -> Any:
        """The type of the policy's scores, from one call on a plausible record."""
        if not self.by_index:
            return None
        mean = np.float64(self.game.low + (1.0 if isnan(self.game.width) else self.game.width) / 2)
        pulls = np.float64(max(self.policy.sweeps, 8))
        total = pulls * (0.5 if overrides(self.policy, "credit") else mean)
        arm = Arm(pulls, mean, np.float64(0.01), pulls, total)
        with np.errstate(all="ignore"):
            game = self.game._replace(t=pulls * self.arms, best_mean=mean)
            score, again = self.policy.index(arm, game), self.policy.index(arm, game)
        if not isinstance(score, Law | Gumbel | Bound | int | float | np.number | np.bool_):
            raise PolicyError(f"The index of {self.name} returned {score!r}, not a number or a law.")
        if repr(score) != repr(again):
            raise build_unseeded_error(self.policy, "gave two indices for one record")
        return type(score) if isinstance(score, Law | Gumbel | Bound) else float

    def _build_first_state(self) -> Any:
        with self.blamed():
            state = self.policy.start(self.game)
            if not self.is_built_in:
                reject_generators_in_state(self.policy, state)
        return np.array(state, order="C") if type(state) is np.ndarray else state

    def _choose_templates(self) -> dict[str, tuple[Callable[..., int], dict[str, Any]]]:
        """For each of the block's stages that holds this policy's code, its template and constants."""
        templates: dict[str, Any] = {}
        if self.is_stateful:
            self.first_state = self._build_first_state()
            is_array = isinstance(self.first_state, np.ndarray) and self.first_state.dtype == np.float64
            shaped = {"STATE_AXES": tuple(range(self.first_state.ndim if is_array else 0))}
            templates = {"choose": (stages.choose_by_state, shaped), "update": (stages.update_state, shaped)}
        elif not self.by_index:
            templates["score"] = stages.score_chances, {}
        else:
            by_type = ((Gumbel, stages.score_gumbels), (Law, stages.score_laws), (Bound, stages.score_bounds))
            found = (template for base, template in by_type if issubclass(self.score_type, base))
            templates["score"] = next(found, stages.score_numbers), {}
        if overrides(self.policy, "credit"):
            weighted = self.score_type in (None, Gumbel)
            knows = not self.is_stateful and (weighted or not issubclass(self.score_type, Law))
            templates["credit"] = stages.credit, {"WEIGHTED": weighted, "KNOWS_CHANCE": knows}
        return templates

    def compile(self) -> None:
        """Compile the policy's stages, or say in one line why they will run as plain Python."""
        if self._is_loaded:
            return
        if self.compiled and (reason := self._load_kernels()):
            self.compiled = False
            if not self.is_built_in:
                require_repeatable_choices(self._fitted_policy, self.game)
            print(f"{self.name} runs uncompiled, which is slow: {reason}.", file=sys.stderr)
        self._is_loaded = True

    def _load_kernels(self) -> str | None:
        """Returns why the policy does not compile, if it does not."""
        if self.formula.handles_exceptions:
            return "it has a try or with statement, so it needs Python's own exceptions"
        if self.is_stateful and not self._templates["choose"][1]["STATE_AXES"]:
            return "its state is not a float64 array"
        try:
            for template, constants in self._templates.values():
                self.formula.kernel(template, **constants).load()
        except Exception as failure:  # Numba refuses code with errors of many classes.
            return why_not_compiled(failure, self.formula.names)
        return None

    def block(self, lanes: int, delay: int = 0, batch: int = 1, arms: int | None = None) -> Block:
        """Memory and stages for one run, or a power of two of them from 32. `restart` it before playing."""
        self.compile()
        block = Block(arms or self.arms, lanes, self.game, self.policy.memory, delay, batch)
        block.policy = self.formula.address
        block.sweep_rounds = min(int(self.policy.sweeps) * self.arms, 2**62)
        block.keeps_variance = self.formula.may_read("variance") or not self.compiled
        block.keeps_best_mean = self.formula.may_read("best_mean") or not self.compiled
        block.keeps_root = self.formula.may_read("pulls") and self.formula.takes_roots
        block.totals_are_gains = not block.is_timed and "credit" not in self._templates
        block.idle_arms_rise = self.compiled and self.is_monotone and lanes > 1 and not block.is_timed
        block.learn = kernel(learning.learn_in_time if block.is_timed else learning.learn).address
        if "credit" not in self._templates:
            block.credited = block.reward
        if not self.is_stateful:
            by_score = picking.pick_best if lanes > 1 else picking.pick_best_alone
            picks = {None: picking.pick_by_weight, Gumbel: picking.pick_softly}
            block.choose = kernel(picking.choose).address
            block.pick = kernel(picks.get(self.score_type, by_score)).address
        elif self.compiled:
            block.state = np.empty((lanes, *self.first_state.shape))
            block.state_shape = np.array(self.first_state.shape, np.int64)
        for name, (template, constants) in self._templates.items():
            setattr(block, name, self.stage(block, template, **constants))
        return block

    def stage(self, block: Block, template: Callable[..., int], **constants: Any) -> int:
        """The address of a template around this policy's methods, for use on this block."""
        if self.compiled:
            return self.formula.kernel(template, **constants).address
        stage = rebind(template, policy_at=lambda address: self.policy, **constants)

        def run(t: int, tick: int) -> None:
            with np.errstate(all="ignore"):
                if stage(block, t, tick):
                    raise PolicyFailedError

        block.uncompiled.append(PythonKernel(run))
        return block.uncompiled[-1].address

    def restart(self, block: Block, root: int, first_run: int) -> None:
        """Clear the block for the runs from `first_run` on."""
        kernel(restart)(block.address, root, first_run)
        if self.is_stateful and self.compiled:
            block.state[:] = self.first_state
        elif self.is_stateful:
            block.states = [copy.deepcopy(self.first_state) for _ in range(block.lanes)]

    def blamed(self, *blocks: Block) -> AbstractContextManager[None]:
        """Within this, what goes wrong in the policy's code becomes an error that names the policy."""
        return blamed(self.name, (stage for block in blocks for stage in block.uncompiled))
