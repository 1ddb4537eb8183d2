"""A split of the traffic, ready for many decisions, so that each of them costs next to nothing."""

from bisect import bisect_right
from itertools import repeat

from manchot.live.rules import Floats


class Split:
    """Every arm's probability, for the decisions whose numbers are in `numbers`, under one analysis."""

    def __init__(self, chances: Floats, numbers: range) -> None:
        self.chances: list[float] = chances.tolist()
        self.packed = chances.astype("<f8").tobytes()
        self.numbers = numbers
        edges = chances.cumsum()
        self._edges = (edges / edges[-1]).tolist()

    def arms(self, draws: list[float]) -> list[int]:
        """The arm for each uniform draw."""
        return list(map(bisect_right, repeat(self._edges), draws))
