"""The rows of a log, and the loop that runs a kernel over them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manchot.numerics.jit import kernel
from manchot.numerics.structs import Floats, Ints, Struct

Bools = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]

_CHUNK_ROWS = 1 << 15


class Rows(NamedTuple):
    """Decisions in order, among `arm_count` arms."""

    arm_count: int
    arms: Indices
    rewards: Floats
    propensities: Floats

    @classmethod
    def from_uniform(cls, arm_count: int, arms: Indices, rewards: Floats) -> Rows:
        """Decisions on which every arm had the same probability."""
        return cls(arm_count, arms, rewards, np.broadcast_to(1 / arm_count, len(arms)))

    @classmethod
    def from_table(cls, table: Floats) -> Rows:
        """A row of weight 1 for each cell of `table` (rounds, arms)."""
        round_count, arm_count = table.shape
        arms = np.tile(np.arange(arm_count, dtype=np.int32), round_count)
        return cls(arm_count, arms, table.ravel(), np.broadcast_to(1.0, table.size))

    @property
    def row_count(self) -> int:
        return len(self.arms)

    def select(self, selection: Bools | Indices | slice) -> Rows:
        """The rows at a mask, an array of indices or a slice."""
        return Rows(
            self.arm_count, self.arms[selection], self.rewards[selection], self.propensities[selection]
        )


class Chunk(Struct):
    """`row_count` consecutive rows from index `start`, as a kernel reads them."""

    start: int
    row_count: int
    arm_count: int
    arms: Ints
    rewards: Floats
    propensities: Floats


def scan_rows[S: Struct](rows: Rows, function: Callable[[Chunk, S], int], state: S) -> None:
    """Run `function(chunk, state)`, compiled, on each chunk of `rows` in order."""
    chunk = Chunk()
    chunk.arm_count = rows.arm_count
    for start in range(0, rows.row_count, _CHUNK_ROWS):
        part = rows.select(slice(start, start + _CHUNK_ROWS))
        chunk.start = start
        chunk.row_count = part.row_count
        chunk.arms = np.ascontiguousarray(part.arms, np.int64)
        chunk.rewards = np.ascontiguousarray(part.rewards, np.float64)
        chunk.propensities = np.ascontiguousarray(part.propensities, np.float64)
        kernel(function)(chunk.address, state.address)
