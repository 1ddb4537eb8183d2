"""The states after one round, and their chances.

A state is each arm's pulls and successes. Those that share their pulls form a slab: a box of successes,
cut down to the part that can be reached. A row of a slab runs along the last arm's successes.
"""

import numpy as np

from manchot.numerics.jit import inline
from manchot.numerics.structs import Floats, Ints, Struct

NEGLIGIBLE = 1e-30
"""States less likely than this are dropped. Over the largest job allowed, they add up to under 1e-19."""


class StateLayer(Struct):
    """Arrays by slab, or by slab and then arm."""

    arms: int
    t: int
    pulls: Ints
    low: Ints  # The box's least successes.
    shape: Ints
    strides: Ints
    start: Ints  # Where the box's first state is in `mass`.
    mass: Floats
    reached: Ints  # Whether `trim` found any mass in it.
    next_slab: Ints  # The one that a pull of the arm leads to.

    def __init__(self, pulls: Ints, low: Ints, shape: Ints, memory: Floats) -> None:
        """Slabs with no mass yet, kept in `memory`."""
        super().__init__()
        self.arms, self.t = pulls.shape[1], int(pulls[0].sum())
        self.pulls, self.low, self.shape = pulls, low, shape
        self.strides = self.sizes[:, None] // shape.cumprod(axis=1)
        self.start, self.reached = self.sizes.cumsum() - self.sizes, np.zeros(len(pulls), np.int64)
        self.mass = memory[: self.sizes.sum()]
        self.mass[:] = 0.0

    @property
    def sizes(self) -> Ints:
        """The number of states in each slab."""
        return self.shape.prod(axis=1)

    def drop_empty_slabs(self) -> None:
        """Keep the slabs in which `trim` found some mass."""
        for name in ("pulls", "low", "shape", "strides", "start"):
            setattr(self, name, getattr(self, name)[self.reached > 0])

    def following(self, memory: Floats) -> StateLayer:
        """Room for all the states that one more pull can lead to."""
        steps = np.eye(self.arms, dtype=np.int64)
        pulls, slabs = np.unique(
            (self.pulls[:, None] + steps).reshape(-1, self.arms), axis=0, return_inverse=True
        )
        self.next_slab = slabs.reshape(-1, self.arms)
        low, end = pulls.copy(), np.zeros_like(pulls)
        for targets, step in zip(self.next_slab.T, steps, strict=True):
            low[targets] = np.minimum(low[targets], self.low)
            end[targets] = np.maximum(end[targets], self.low + self.shape + step)
        return StateLayer(pulls, low, end - low, memory)

    def law(self) -> dict[tuple[int, ...], float]:
        """The chance of each slab's pulls. Call it before `trim`."""
        chances = np.add.reduceat(self.mass, self.start)
        pulls = map(tuple, self.pulls[chances > 0].tolist())
        return dict(zip(pulls, chances[chances > 0].tolist(), strict=True))


class SlabCursor(Struct):
    """One thread's place in a layer, and what it has worked out there."""

    layer: StateLayer
    following: StateLayer
    slabs: Ints  # Those that this thread is to do.
    successes: Ints  # By arm, at the start of the row.
    chances: Floats  # Each arm's chance of being pulled: by arm, then state of the slab.
    scratch: Floats
    means: Floats
    rule: int
    rule_kernel: int
    epsilon: float


@inline
def record_of(pulls: int, successes: int) -> int:
    """The place of an arm's record in a table of them all."""
    return pulls * (pulls + 1) // 2 + successes


def all_records(most_pulls: int) -> tuple[Ints, Ints]:
    """The pulls and the successes of each record in such a table."""
    return np.tril_indices(most_pulls + 1)


@inline
def rows_and_width(layer: StateLayer, slab: int) -> tuple[int, int]:
    """A slab's number of rows, and the states in each."""
    rows, last = 1, (slab + 1) * layer.arms - 1
    for place in range(slab * layer.arms, last):
        rows *= layer.shape[place]
    return rows, layer.shape[last]


@inline
def enter_row(cursor: SlabCursor, slab: int, row: int) -> None:
    """Set `cursor.successes`. A slab's rows must be entered in order, from 0."""
    layer, first = cursor.layer, slab * cursor.layer.arms
    if row == 0:
        for arm in range(layer.arms):
            cursor.successes[arm] = layer.low[first + arm]
        return
    arm = layer.arms - 2
    while cursor.successes[arm] + 1 == layer.low[first + arm] + layer.shape[first + arm]:
        cursor.successes[arm] = layer.low[first + arm]
        arm -= 1
    cursor.successes[arm] += 1


@inline
def record_in_row(cursor: SlabCursor, slab: int, arm: int) -> int:
    """The arm's record at the start of the row."""
    return record_of(cursor.layer.pulls[slab * cursor.layer.arms + arm], cursor.successes[arm])


@inline
def place_of(layer: StateLayer, slab: int, successes: Ints) -> int:
    """Where a state is in `layer.mass`."""
    place, first = layer.start[slab], slab * layer.arms
    for arm in range(layer.arms):
        place += (successes[arm] - layer.low[first + arm]) * layer.strides[first + arm]
    return place


@inline
def reached_part(mass: Floats, place: int, width: int) -> tuple[int, int]:
    """The first state of a row that is not negligible, and the end of the last. They are equal if none is."""
    begin, end = 0, width
    while begin < end and mass[place + begin] < NEGLIGIBLE:
        begin += 1
    while begin < end and mass[place + end - 1] < NEGLIGIBLE:
        end -= 1
    return begin, end


def trim(cursor: SlabCursor, count: int) -> int:
    """Cut the boxes of the cursor's slabs down to the states reached."""
    layer, arms, box = cursor.layer, cursor.layer.arms, cursor.scratch
    for turn in range(count):
        slab = cursor.slabs[turn]
        rows, width = rows_and_width(layer, slab)
        for arm in range(arms):
            box[arm], box[arms + arm] = layer.t, 0
        for row in range(rows):
            enter_row(cursor, slab, row)
            place = place_of(layer, slab, cursor.successes)
            begin, end = reached_part(layer.mass, place, width)
            if begin == end:
                continue
            layer.reached[slab] = 1
            for arm in range(arms):
                least, most = (begin, end - 1) if arm == arms - 1 else (0, 0)
                box[arm] = min(box[arm], cursor.successes[arm] + least)
                box[arms + arm] = max(box[arms + arm], cursor.successes[arm] + most)
        for arm in range(arms):
            place, least = slab * arms + arm, int(box[arm])
            layer.start[slab] += (least - layer.low[place]) * layer.strides[place]
            layer.low[place], layer.shape[place] = least, int(box[arms + arm]) - least + 1
    return 0
