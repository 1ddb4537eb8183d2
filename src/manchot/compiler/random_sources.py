"""Finds the random numbers in a policy's code that do not come from its `rng` argument."""

import random
from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from manchot.compiler.bytecode import list_attribute_chains, list_instructions, resolve_import

RANDOM_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
_GENERATOR_CONSTRUCTORS = ("default_rng", "RandomState", "Random", "PCG64")


def is_random_function(value: Any) -> bool:
    """Whether the value is a method of a generator, as `np.random.normal` and `random.random` are."""
    return isinstance(getattr(value, "__self__", None), RANDOM_GENERATORS)


def list_random_sources(code: CodeType, variables: Mapping[str, Any]) -> Iterator[str]:
    """Each source, as the code names it. `variables` are its globals and its closure."""
    for chain in list_attribute_chains(code):
        if chain.scope != "local":
            value = resolve_import(variables.get(chain.variable))
            for attribute in chain.attributes:
                value = getattr(value, attribute, None) if isinstance(value, ModuleType | type) else value
            if value is np.random or value is random or (chain.attributes and is_random_function(value)):
                yield ".".join([chain.variable, *chain.attributes])
    instructions = [each for each in list_instructions(code) if each.opname != "PUSH_NULL"]
    for instruction, following in pairwise(instructions):
        name = instruction.argval if isinstance(instruction.argval, str) else None
        if instruction.opname == "IMPORT_NAME" and name in ("random", "numpy.random", "secrets"):
            yield f"the module {name}"
        elif name in _GENERATOR_CONSTRUCTORS and (following.opname, following.arg) == ("CALL", 0):
            yield f"{name}() with no seed"
        elif name == "rvs" and "random_state" not in repr(code.co_consts):
            yield "rvs() with no random_state"
