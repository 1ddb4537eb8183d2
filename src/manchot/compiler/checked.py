"""The Numba passes that give users' code Python's meaning: its integers, its errors and their lines.

A construct that Numba would compile to something else is refused, so that the policy runs as Python.
"""

import copy
import dis
import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import float64, int64, types
from numba.core import ir
from numba.core.callconv import CPUCallConv
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.cpu import CPUContext
from numba.core.errors import TypingError
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.typing import Context
from numba.extending import intrinsic

from manchot.compiler.operations import POWER, find_operation

_UNSUPPORTED_TYPES = {
    types.SetIter: "loop over a set, whose order differs from Python's",
    types.NumpyFlatType: ".flat, which has no bounds check",
}
_INTEGER_FUNCTIONS = (range, operator.getitem, np.arange, np.zeros, np.ones, np.empty)


def _get_typing_key(function: Any) -> Any:
    return function.typing_key if isinstance(function, types.Function) else function


def _demote(operand_type: Any, number_type: Any) -> Any:
    """The type with `number_type` in place of `POWER`, inside a tuple too."""
    if isinstance(operand_type, types.Tuple | types.UniTuple) and POWER in operand_type.types:
        return types.Tuple([_demote(each, number_type) for each in operand_type.types])
    return number_type if operand_type is POWER else operand_type


def _list_demotions(function: Any, operand_types: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The operand types to try in turn, for a function that may know no `POWER`."""
    number_types = [int64] if function in _INTEGER_FUNCTIONS else [POWER, float64, int64]
    return list(
        dict.fromkeys(
            tuple(_demote(each, number_type) for each in operand_types) for number_type in number_types
        )
    )


def _find_unsupported_use(function: Any, operand_types: Sequence[Any]) -> str | None:
    """What the call does that Numba gives another meaning than Python and NumPy do, if anything."""
    item_types = [getattr(each, "dtype", each) for each in operand_types]
    has_array = any(isinstance(each, types.Array) for each in operand_types)
    are_booleans = all(isinstance(each, types.Boolean) for each in item_types)
    if function in (operator.invert, operator.neg) and isinstance(operand_types[0], types.Boolean):
        return "- or ~ on a bool"
    if function in (operator.add, operator.sub, operator.neg) and has_array and are_booleans:
        return "+ or - on arrays of bools"
    if function in (operator.pow, operator.ipow, np.power) and has_array:
        are_integers = all(isinstance(each, types.Integer) for each in item_types)
        if are_integers and getattr(operand_types[1], "literal_value", -1) < 0:
            return "** on an array of integers"
    if function in (operator.is_, operator.is_not) and not are_booleans:
        are_members = all(type(each) is types.EnumMember for each in operand_types)
        if types.none not in operand_types and not are_members:
            return "`is` on anything but None, a bool or an Enum"
    if function is range and any(isinstance(each, types.Float) for each in operand_types):
        return "range() of a float"
    return None


class _CheckedTypingContext(Context):
    def resolve_function_type(self, function: Any, operand_types: Any, keyword_types: Any) -> Any:
        key = _get_typing_key(function)
        if description := _find_unsupported_use(key, operand_types):
            raise TypingError(f"Use of unsupported {description}")
        if not keyword_types and (operation := find_operation(key, operand_types)):
            return operation.signature
        *attempts, last_attempt = _list_demotions(key, operand_types)
        for attempt in attempts:
            with suppress(TypingError):
                if signature := super().resolve_function_type(function, attempt, keyword_types):
                    return signature
        return super().resolve_function_type(function, last_attempt, keyword_types)

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        value_type = getattr(target, "dtype", value) if value is POWER else value
        return super().resolve_setitem(target, _demote(index, int64), value_type)


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedTypeInference(NopythonTypeInference):
    """Type inference with the operations of `find_operation`."""

    _name = "manchot_checked_type_inference"

    def run_pass(self, state: Any) -> bool:
        if "isinstance" in state.func_id.code.co_names:  # An earlier pass has folded it, on Numba's types.
            raise TypingError("Use of unsupported isinstance()")
        shared_context = state.typingctx
        state.typingctx = copy.copy(shared_context)
        state.typingctx.__class__ = _CheckedTypingContext
        try:
            super().run_pass(state)
        finally:
            state.typingctx = shared_context
        for variable_type in state.typemap.values():
            if types.unliteral(variable_type) == types.uint64:
                raise TypingError("Use of unsupported integer of more than 63 bits")
            if description := _UNSUPPORTED_TYPES.get(type(variable_type)):
                raise TypingError(f"Use of unsupported {description}")
        if hasattr(state.func_id.func, "entry_point"):  # Its caller is an engine, which knows no `POWER`.
            _demote_return_type(state)
        return True


def _demote_return_type(state: Any) -> None:
    demoted = {POWER: float64, types.optional(POWER): types.optional(float64)}
    state.return_type = demoted.get(state.return_type, state.return_type)
    for block in state.func_ir.blocks.values():
        # A function returns the result of a cast to this variable's type.
        if isinstance(block.terminator, ir.Return):
            name = block.terminator.value.name
            variable_type = state.typemap.pop(name)
            state.typemap[name] = demoted.get(variable_type, variable_type)


class _LocatingCallConvention(CPUCallConv):
    """Gives each exception a traceback entry for the line that is being lowered."""

    def __init__(self, lowering: Lower) -> None:
        super().__init__(lowering.context)
        self._lowering = lowering

    def set_static_user_exc(
        self, builder: Any, exception: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        if builder is self._lowering.builder:
            # The cached kernel serves any file with the same code, so it holds no path.
            loc = ir.Loc("<policy>", self._lowering.loc.line)
            func_name = self._lowering.func_ir.func_id.code.co_name
        super().set_static_user_exc(builder, exception, exc_args, loc, func_name)


def _require_same_length(array: Any, mask: Any) -> None:
    if len(array) != len(mask):
        raise IndexError("a boolean index does not match the length of the array")


@cache
def _build_in_place(function: Any) -> Any:
    return lambda target, source: function(target, source.copy())


class _LocatingContext(CPUContext):
    call_conv = None  # In place of the read-only property.


class _CheckedLower(Lower):
    def init(self) -> None:
        super().init()
        self.context.__class__ = _LocatingContext  # This context is a copy, made for this function.
        self.context.call_conv = _LocatingCallConvention(self)

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        function, operands = self._split_expression(expression)
        operand_types = [self.typeof(operand.name) for operand in operands]
        if expression.op == "inplace_binop" and all(isinstance(each, types.Array) for each in operand_types):
            return self._lower_in_place(function, operands, operand_types)
        if not (operation := find_operation(function, operand_types)):
            return super().lower_expr(result_type, expression)
        signature = operation.signature
        values = list(map(self._cast_var, operands, signature.args, strict=True))
        result = operation.emit(self.context, self.builder, values)
        return self.context.cast(self.builder, result, signature.return_type, result_type)

    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        self._check_mask(array, index)
        return super().lower_getitem(result_type, expression, array, index, signature)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        self._check_mask(array, index)
        return super().lower_setitem(array, index, value, signature)

    def _check_mask(self, array: Any, index: Any) -> None:
        operand_types = self.typeof(array.name), self.typeof(index.name)
        if (
            all(isinstance(each, types.Array) for each in operand_types)
            and operand_types[1].dtype == types.boolean
        ):
            values = self.loadvar(array.name), self.loadvar(index.name)
            self.context.compile_internal(
                self.builder, _require_same_length, types.none(*operand_types), values
            )

    def _lower_in_place(self, function: Any, operands: list[Any], operand_types: list[Any]) -> Any:
        """In `a[1:] += a[:-1]`, NumPy reads the values from before the operation."""
        values = [self.loadvar(operand.name) for operand in operands]
        signature = operand_types[0](*operand_types)
        return self.context.compile_internal(self.builder, _build_in_place(function), signature, values)

    def _split_expression(self, expression: Any) -> tuple[Any, list[Any]]:
        """The function that an expression applies, and its operands."""
        match expression.op:
            case "binop" | "inplace_binop":
                return expression.fn, [expression.lhs, expression.rhs]
            case "unary":
                return expression.fn, [expression.value]
            case "call" if not expression.kws and not expression.vararg:
                return _get_typing_key(self.typeof(expression.func.name)), expression.args
        return None, []


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):
    """Lowering with the operations of `find_operation`."""

    _name = "manchot_checked_lowering"
    lowering_class = _CheckedLower


@intrinsic
def _require_assigned(typing_context: Any, is_assigned: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.if_then(builder.not_(values[0]), likely=False):
            message = "a local variable is read before it is assigned"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (message,))
        return context.get_dummy_value()

    return types.none(types.boolean), emit


@register_pass(mutates_CFG=False, analysis_only=False)
class CheckAssignments(FunctionPass):
    """Numba reads an unassigned variable as 0. This keeps a flag for each that Python itself would check."""

    _name = "manchot_check_assignments"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        instructions = list(dis.get_instructions(state.func_id.code))
        names = {each.argval for each in instructions if each.opname == "LOAD_FAST_CHECK"}
        names -= {each.argval for each in instructions if each.opname == "LOAD_FAST_AND_CLEAR"}
        for name in sorted(names):
            _track_assignment(state.func_ir.blocks, name)
        return bool(names)


def _track_assignment(blocks: dict[int, Any], name: str) -> None:
    entry_block = blocks[min(blocks)]
    scope = entry_block.scope
    flag = scope.redefine(f"$is_assigned_{name}", entry_block.loc)
    for block in blocks.values():
        body = []
        for statement in block.body:
            location = statement.loc
            target = statement.target if isinstance(statement, ir.Assign) else None
            if any(each.unversioned_name == name and each is not target for each in statement.list_vars()):
                callee = scope.redefine("$require_assigned", location)
                body.append(
                    ir.Assign(ir.Global("require_assigned", _require_assigned, location), callee, location)
                )
                call = ir.Expr.call(callee, [flag], (), location)
                body.append(ir.Assign(call, scope.redefine("$unused", location), location))
            body.append(statement)
            if target is not None and target.unversioned_name == name:
                body.append(ir.Assign(ir.Const(True, location), flag, location))
        block.body = body
    entry_block.prepend(ir.Assign(ir.Const(False, entry_block.loc), flag, entry_block.loc))
