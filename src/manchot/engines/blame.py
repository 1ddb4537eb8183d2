"""What goes wrong in a policy's own code, put in words that name the policy."""

import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

import numba
import numpy as np

from manchot.engines.step import stages
from manchot.engines.step.picking import PolicyFailedError
from manchot.errors import ManchotError
from manchot.numerics.jit import PythonKernel
from manchot.policies import contract

_LIBRARY_DIRECTORIES = (Path(__file__).parents[1], Path(np.__file__).parent, Path(numba.__file__).parent)
_HASH_SUFFIX = re.compile("_[0-9a-f]{20}$")  # Of a compiled copy's name.
_TELLING = ("Untyped global", "Unknown attribute", "t unify", "Use of unsupported", "Invalid use")


class PolicyError(ManchotError):
    """A policy's own code raised, or gave an answer that cannot be played."""


@contextmanager
def blamed(name: str, uncompiled: Iterable[PythonKernel]) -> Iterator[None]:
    """Turn an exception into a `PolicyError`. The `uncompiled` stages keep what they raised."""
    try:
        try:
            yield
        except PolicyFailedError as failed:
            raise next((stage.failure for stage in uncompiled if stage.failure), failed) from None
    except PolicyFailedError:
        raise PolicyError(
            f"{name} gave a NaN, a negative chance or an arm that does not exist. Check its formula for "
            "0 / 0 and for the root or log of a negative number."
        ) from None
    except ManchotError, MemoryError:
        raise
    except Exception as failure:
        raise PolicyError(f"{name} {_mistake(failure)}") from failure


def _mistake(failure: Exception) -> str:
    frames = traceback.extract_tb(failure.__traceback__)
    if isinstance(failure, NotImplementedError) and frames[-1].filename == contract.__file__:
        return f"needs a method called {frames[-1].name}."
    is_in_stage = frames[-1].filename == stages.__file__
    if isinstance(failure, (AttributeError, TypeError)) and is_in_stage and "state" not in frames[-1].name:
        return "has an index that must return one kind only: always a number, or always the same law."
    cause = f"{type(failure).__name__}: {failure}" if str(failure) else type(failure).__name__
    own = [
        frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, _LIBRARY_DIRECTORIES))
    ]
    place = f" (in {_HASH_SUFFIX.sub('', own[-1].name)}, line {own[-1].lineno})" if own else ""
    hint = ""
    if isinstance(failure, AttributeError) and failure.name:
        hint = "".join(
            f" Did you mean {near}?" for near in get_close_matches(failure.name, dir(failure.obj), 1)
        )
    return f"raised {cause}{place}.{hint}"


def why_not_compiled(failure: Exception, names: frozenset[str]) -> str:
    """The one useful line of Numba's refusal of code that uses these names."""
    if "super" in names:
        return "super() does not compile; write Base.index(self, arm, game)"
    found = (line.strip() for line in str(failure).splitlines() if any(words in line for words in _TELLING))
    return f"Numba says: {next(found, 'it uses something that Numba does not support').rstrip('.')[:160]}"
