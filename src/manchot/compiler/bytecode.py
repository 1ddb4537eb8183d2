"""What a function's bytecode tells of the variables and attributes that it reads."""

import dis
from collections.abc import Iterator
from functools import cache
from types import CodeType, LazyImportType
from typing import Any, Literal, NamedTuple

_POSITIONAL_ACCESS = ("UNPACK_SEQUENCE", "UNPACK_EX", "GET_ITER", "CALL_FUNCTION_EX", "LIST_EXTEND")


class AttributeChain(NamedTuple):
    """An expression such as `np.random.normal`, `arm.mean` or a bare `level`."""

    variable: str
    """Empty if the chain starts from any other expression, such as a call."""
    scope: Literal["local", "closure", "global"]
    attributes: tuple[str, ...]


def list_code_objects(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of the functions and generators nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from list_code_objects(constant)


def list_instructions(code: CodeType) -> list[dis.Instruction]:
    """Those of `code`, then those of the code nested in it."""
    return [each for nested in list_code_objects(code) for each in dis.get_instructions(nested)]


@cache
def list_attribute_chains(code: CodeType) -> tuple[AttributeChain, ...]:
    """Every read of a variable, with the attributes that are then read from it."""
    chains: list[AttributeChain] = []
    is_open = False
    for instruction in list_instructions(code):
        is_open &= not instruction.is_jump_target
        if instruction.opname == "LOAD_ATTR":
            chain = chains.pop() if is_open else AttributeChain("", "local", ())
            chains.append(chain._replace(attributes=(*chain.attributes, instruction.argval)))
            is_open = True
        elif instruction.opname != "EXTENDED_ARG":
            variable = _get_loaded_variable(instruction)
            is_open = bool(variable)
            if instruction.opname == "LOAD_GLOBAL":
                chains.append(AttributeChain(variable, "global", ()))
            elif variable:
                chains.append(
                    AttributeChain(variable, "closure" if variable in code.co_freevars else "local", ())
                )
    return tuple(chains)


def _get_loaded_variable(instruction: dis.Instruction) -> str:
    """The variable that the instruction leaves on top of the stack, if any. Some instructions name two."""
    if "LOAD_FAST" not in instruction.opname and instruction.opname not in ("LOAD_GLOBAL", "LOAD_DEREF"):
        return ""
    return instruction.argval[-1] if isinstance(instruction.argval, tuple) else instruction.argval


@cache
def may_read_by_position(code: CodeType) -> bool:
    """Whether the code unpacks or iterates over a local variable, or subscripts one."""
    instructions = list_instructions(code)
    for first, second, third in zip(instructions, instructions[1:], instructions[2:], strict=False):
        if _get_loaded_variable(first) and first.opname != "LOAD_GLOBAL":
            is_subscript = (second if isinstance(first.argval, tuple) else third).argrepr == "[]"
            if second.opname in _POSITIONAL_ACCESS or third.opname == "CALL_FUNCTION_EX" or is_subscript:
                return True
    return False


def handles_exceptions(code: CodeType) -> bool:
    """Whether the code has a `try` or `with` statement."""
    return any(each.opname == "PUSH_EXC_INFO" for each in list_instructions(code))


def stores_globals(code: CodeType) -> bool:
    """Whether the code assigns or deletes a global variable."""
    return any(each.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") for each in list_instructions(code))


def resolve_import(value: Any) -> Any:
    """The module or member behind a `lazy import`, which stays unresolved until bytecode reads it."""
    return value.resolve() if isinstance(value, LazyImportType) else value
