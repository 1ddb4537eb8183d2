"""The two sets of Numba options for a policy's code: checked for users' policies, unchecked for ours."""

from typing import Any

import numba
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes, MakeFunctionToJitFunction, ReconstructSSA

from manchot.compiler.checked import CheckAssignments, CheckedLowering, CheckedTypeInference
from manchot.compiler.sqrt_rewrite import RewriteSqrt
from manchot.numerics.jit import INLINED


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheckNestedFunctions(FunctionPass):
    """Numba compiles a lambda that it cannot inline, such as a sort key, with its default options."""

    _name = "manchot_check_nested_functions"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(assignment.value, ir.Global) and isinstance(assignment.value.value, Dispatcher):
                    assignment.value.value = numba.njit(**CHECKED)(assignment.value.value.py_func)
        return True


class _UncheckedCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(RewriteSqrt, ReconstructSSA)
        pipeline.finalize()
        return [pipeline]


class _CheckedCompiler(_UncheckedCompiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(CheckAssignments, InlineClosureLikes)
        pipeline.add_pass_after(_CheckNestedFunctions, MakeFunctionToJitFunction)
        replacements = {NopythonTypeInference: CheckedTypeInference, NativeLowering: CheckedLowering}
        pipeline.passes = [
            (replacements.get(each, each), description) for each, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


UNCHECKED = INLINED | {"pipeline_class": _UncheckedCompiler}
CHECKED = INLINED | {"pipeline_class": _CheckedCompiler, "boundscheck": True}
