"""The `rng` that a stateful policy is handed."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from math import inf, log, log1p
from types import FunctionType
from typing import Any

import numpy as np

from manchot.bandits.laws import Beta, Law, sample
from manchot.numerics.jit import INLINED, inline
from manchot.numerics.samplers import binomial, exponential, normal_pair, poisson
from manchot.numerics.streams import branch, uniform
from manchot.numerics.structs import Ints, Struct, add_method
from manchot.policies.scores import Gamma

_MAX_COUNT = 1e15


class Stream(Struct):
    """Draws keyed on the run and the round, so they do not depend on the block that holds the run.

    The methods are those of NumPy's `Generator`. They compile for one draw at a time.
    """

    position: Ints  # The round's key, and the number of draws made from it.

    def __init__(self) -> None:
        super().__init__()
        self.position = np.zeros(2, np.int64)

    def random(self) -> float:
        """Uniform, strictly between 0 and 1."""
        return uniform(_next_key(self))

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Uniform between `low` and `high`."""
        return low + (high - low) * self.random()

    def integers(self, n: int, high: int | None = None) -> int:
        """Uniform among 0 to n - 1, or among n to high - 1."""
        low, count = (0, int(n)) if high is None else (int(n), int(high) - int(n))
        if count < 1:
            raise ValueError("rng.integers needs a range that is not empty")
        return low + min(int(self.random() * count), count - 1)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """Normal, of mean `loc` and standard deviation `scale`."""
        if scale < 0:
            raise ValueError("rng.normal needs scale >= 0")
        return loc + scale * self.standard_normal()

    def standard_normal(self) -> float:
        """Normal, of mean 0 and standard deviation 1."""
        return normal_pair(_next_key(self))[0]

    def lognormal(self, mean: float = 0.0, sigma: float = 1.0) -> float:
        """The exponential of `normal(mean, sigma)`."""
        return np.exp(self.normal(mean, sigma))

    def exponential(self, scale: float = 1.0) -> float:
        """Exponential, of mean `scale`."""
        if scale < 0:
            raise ValueError("rng.exponential needs scale >= 0")
        return scale * exponential(_next_key(self))

    def gumbel(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """Gumbel, of mode `loc`."""
        return loc - scale * log(self.exponential())

    def gamma(self, shape: float, scale: float = 1.0) -> float:
        """Gamma, of mean shape x scale."""
        if not (0 < shape < inf and scale >= 0):
            raise ValueError("rng.gamma needs shape > 0 and scale >= 0")
        return scale * self.draw(Gamma(shape, 1.0))

    def beta(self, a: float, b: float) -> float:
        """Beta, of mean a / (a + b)."""
        if not (0 < a < inf and 0 < b < inf):
            raise ValueError("rng.beta needs a > 0 and b > 0")
        return self.draw(Beta(a, b))

    def binomial(self, n: int, p: float) -> int:
        """The successes in n trials of probability p."""
        if not (0 <= n <= _MAX_COUNT and 0 <= p <= 1):
            raise ValueError("rng.binomial needs 0 <= n <= 1e15 and 0 <= p <= 1")
        return int(binomial(float(int(n)), float(p), _next_key(self)))

    def poisson(self, lam: float = 1.0) -> int:
        """Poisson, of mean `lam`."""
        if not 0 <= lam <= _MAX_COUNT:
            raise ValueError("rng.poisson needs 0 <= lam <= 1e15")
        return int(poisson(float(lam), _next_key(self)))

    def geometric(self, p: float) -> int:
        """The trials of probability p up to and including the first success."""
        if not 1 / _MAX_COUNT <= p <= 1:
            raise ValueError("rng.geometric needs 1e-15 <= p <= 1")
        return 1 if p == 1 else 1 + int(self.exponential() / -log1p(-p))

    def choice(self, a: Any, p: Any = None) -> Any:
        """An item of the array `a`, or of `range(a)`: uniformly, or with the probabilities `p`."""
        items = _list_items(a)
        if p is None:
            return items[self.integers(len(items))]
        weights = np.asarray(p)
        if len(weights) != len(items) or not (weights.min() >= 0 and abs(weights.sum() - 1) < 1e-6):
            raise ValueError("rng.choice needs a probability for each item, with a sum of 1")
        totals = np.cumsum(weights)
        return items[np.count_nonzero(totals < self.random() * totals[-1])]

    def shuffle(self, x: Any) -> None:
        """Put the items of an array of numbers in a uniform order."""
        for index in range(1, len(x)):
            other = self.integers(index + 1)
            x[index], x[other] = x[other] + 0, x[index] + 0  # The sums copy the rows of a matrix.

    def permutation(self, x: Any) -> Any:
        """The items of the array `x`, or of `range(x)`, in a uniform order."""
        items = _list_items(x).copy()
        self.shuffle(items)
        return items

    def draw(self, law: Law) -> float:
        """From a law such as `Beta(a, b)`."""
        return sample(law, _next_key(self))


@inline
def _next_key(stream: Stream) -> int:
    stream.position[1] += 1
    return branch(stream.position[0], stream.position[1])


@inline
def _list_items(items: Any) -> Any:
    return np.arange(items) if isinstance(items, (int, np.int64)) else np.asarray(items)


def _broadcast(method: Callable[..., Any]) -> Callable[..., Any]:
    """A draw for each item of its arguments, or of `size`, as in NumPy. Only plain Python can do this."""

    @wraps(method)
    def draw(self: Stream, *arguments: Any, size: Any = None, **keywords: Any) -> Any:
        if size is None and not any(map(np.ndim, (*arguments, *keywords.values()))):
            return method(self, *arguments, **keywords)
        bound = signature(method).bind(self, *arguments, **keywords)
        bound.apply_defaults()
        items = np.broadcast(np.zeros(() if size is None else size), *bound.args[1:])
        return np.reshape([method(self, *values) for _, *values in items], items.shape)

    return draw


for _name, _method in list(vars(Stream).items()):
    if isinstance(_method, FunctionType) and not _name.startswith("_"):
        _is_scalar = _name not in ("choice", "shuffle", "permutation", "draw")
        add_method(Stream.numba_type, _name, _method, INLINED, takes_arrays=not _is_scalar)
        if _is_scalar:
            setattr(Stream, _name, _broadcast(_method))
