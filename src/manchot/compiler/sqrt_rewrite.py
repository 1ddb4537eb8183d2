"""A compiler pass that turns `sqrt(c * log(x) / arm.pulls)` into `sqrt(c * log(x)) * arm.inverse_root`.

Most confidence bonuses have that form, and the division and the root are most of their cost. After the
rewrite the root is taken once a round, and the engine refreshes 1 / sqrt(pulls) for the pulled arm alone.

The two forms agree at 0, at infinity and on NaN, and elsewhere differ by rounding. The pass applies only
where rounding cannot be observed:

- The function is the `index` that the engine calls, and has no loop. Each variable involved is assigned once,
  so it has the same value wherever it is read.
- The root reaches the returned score through continuous operations only: no comparison, rounding or helper.
- c and x are the same for all arms. The logarithm is 0 or transcendental, so arms with different pull counts
  have no exact tie that rounding could break.
"""

import math
import operator
from collections import defaultdict
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions

_SELF, _ARM, _GAME = range(3)
_SQRT = (math.sqrt, np.sqrt)
_LOG = (math.log, np.log)
_CONTINUOUS_CALLS = (*_SQRT, min, max, abs)
_CONTINUOUS_OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.neg)

type Factor = tuple[ir.Var, bool]
"""An operand of a chain of * and /, and whether it divides."""


@register_pass(mutates_CFG=False, analysis_only=False)
class RewriteSqrt(FunctionPass):
    """It runs on the SSA form, before type inference."""

    _name = "manchot_rewrite_sqrt"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        is_index = getattr(state.func_id.func, "entry_point", None) == "index"
        if not is_index or compute_cfg_from_blocks(blocks).loops():
            return False
        rewrite_bonuses(state.func_ir, DataFlow(blocks))
        return True


def rewrite_bonuses(function: Any, graph: DataFlow) -> None:
    """Rewrite each root of the function that `graph` matches."""
    matches = [
        (block, assignment, match)
        for block in function.blocks.values()
        for assignment in block.find_insts(ir.Assign)
        if (match := graph.match_bonus(assignment))
    ]
    for block, assignment, (arm, factors) in matches:
        _rewrite(block, assignment, arm, factors)
    function._definitions = build_definitions(function.blocks)


class DataFlow:
    """The definition and the uses of each variable of a function without loops."""

    def __init__(self, blocks: dict[int, Any]) -> None:
        self._definitions = build_definitions(blocks)
        self._uses = defaultdict(list)
        for block in blocks.values():
            for statement in block.body:
                for variable in statement.list_vars():
                    if not (isinstance(statement, ir.Assign) and variable is statement.target):
                        self._uses[variable.name].append(statement)

    def match_bonus(self, assignment: Any) -> tuple[ir.Var, list[Factor]] | None:
        """If the assignment can be rewritten: the arm, and the other factors under the root."""
        if not self._is_call(assignment.value, _SQRT) or len(assignment.value.args) != 1:
            return None
        factors = self._list_factors(assignment.value.args[0], divides=False)
        shared = [factor for factor in factors if self._is_shared(factor[0])]
        logarithms = [factor for factor in shared if self._is_call(self._get_definition(factor[0]), _LOG)]
        if len(shared) != len(factors) - 1 or len(logarithms) != 1:
            return None
        [(variable, divides)] = [factor for factor in factors if factor not in shared]
        pulls = self._get_definition(variable)
        is_pulls = (
            _is_operation(pulls, "getattr") and pulls.attr == "pulls" and self._is_argument(pulls.value, _ARM)
        )
        if is_pulls and divides and self._is_used_continuously(assignment.target):
            return pulls.value, shared
        return None

    def _get_definition(self, variable: ir.Var) -> Any:
        """None if the variable is assigned more than once."""
        definitions = self._definitions[variable.name]
        definition = definitions[0] if len(definitions) == 1 else None
        return self._get_definition(definition) if isinstance(definition, ir.Var) else definition

    def _get_global(self, variable: ir.Var) -> Any:
        definition = self._get_definition(variable)
        if _is_operation(definition, "getattr"):
            return getattr(self._get_global(definition.value), definition.attr, None)
        return definition.value if isinstance(definition, ir.Global | ir.FreeVar) else None

    def _is_call(self, expression: Any, functions: tuple[Any, ...]) -> bool:
        callee = self._get_global(expression.func) if _is_operation(expression, "call") else None
        return any(callee is function for function in functions)

    def _is_argument(self, variable: ir.Var, index: int) -> bool:
        definition = self._get_definition(variable)
        return isinstance(definition, ir.Arg) and definition.index == index

    def _list_factors(self, variable: ir.Var, divides: bool) -> list[Factor]:
        definition = self._get_definition(variable)
        if not _is_operation(definition, "binop") or definition.fn not in (operator.mul, operator.truediv):
            return [(variable, divides)]
        right_divides = divides != (definition.fn is operator.truediv)
        return self._list_factors(definition.lhs, divides) + self._list_factors(definition.rhs, right_divides)

    def _is_shared(self, variable: ir.Var) -> bool:
        """Whether the value is computed from constants, `self` and `game` alone."""
        definition = self._get_definition(variable)
        if isinstance(definition, ir.Arg):
            return definition.index in (_SELF, _GAME)
        if isinstance(definition, ir.Expr):
            return definition.op != "phi" and all(map(self._is_shared, definition.list_vars()))
        return definition is not None

    def _is_used_continuously(self, variable: ir.Var) -> bool:
        return all(
            isinstance(use, ir.Return)
            or (
                isinstance(use, ir.Assign)
                and self._is_continuous(use.value)
                and self._is_used_continuously(use.target)
            )
            for use in self._uses[variable.name]
        )

    def _is_continuous(self, expression: Any) -> bool:
        if isinstance(expression, ir.Var) or expression.op in ("cast", "phi"):
            return True
        if expression.op not in ("binop", "inplace_binop", "unary"):
            return self._is_call(expression, _CONTINUOUS_CALLS)
        function = expression.immutable_fn if expression.op == "inplace_binop" else expression.fn
        if function is operator.pow:
            exponent = self._get_definition(expression.rhs)
            return isinstance(exponent, ir.Const) and exponent.value == 2
        return function in _CONTINUOUS_OPERATORS


def _is_operation(expression: Any, name: str) -> bool:
    return isinstance(expression, ir.Expr) and expression.op == name


def _rewrite(block: Any, assignment: Any, arm: ir.Var, factors: list[Factor]) -> None:
    location = assignment.loc
    index = next(index for index, statement in enumerate(block.body) if statement is assignment)
    statements = []

    def emit(expression: Any) -> ir.Var:
        statements.append(ir.Assign(expression, block.scope.redefine("$sqrt", location), location))
        return statements[-1].target

    product = emit(ir.Const(1.0, location))
    for variable, divides in factors:
        product = emit(
            ir.Expr.binop(operator.truediv if divides else operator.mul, product, variable, location)
        )
    root = emit(ir.Expr.call(assignment.value.func, [product], (), location))
    inverse_root = emit(ir.Expr.getattr(arm, "inverse_root", location))
    assignment.value = ir.Expr.binop(operator.mul, root, inverse_root, location)
    block.body[index:index] = statements
