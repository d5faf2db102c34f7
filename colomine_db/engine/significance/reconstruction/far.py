"""Long-range structure: the counts of points in the cells of ever coarser grids.

Pairs in a cell measure K(r). The occupied cells and the sums of roots and of triples fix how
uneven the clusters are. Each grid has a random angle and origin, so that no
lattice shows in the result.
"""

from typing import NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array, inlined

OCCUPIED, ROOTS, PAIRS, TRIPLES = range(4)
STATISTICS = 4


class Far(NamedTuple):
    frames: Array  # per grid: cosine and sine over the side, and two offsets
    tables: Array  # per grid: its first cell, and the side of its table, which wraps around
    counts: Array
    gains: Array  # per count and statistic, what one more point in such a cell adds
    error: Array  # per grid and statistic: the pattern's value less the observed
    weight: Array
    cells: Array  # per grid, the cells that the move on trial leaves and enters


def gains_table(count: int) -> Array:
    present = np.arange(count + 1.0)
    roots = np.sqrt(present + 1) - np.sqrt(present)
    return np.column_stack([present == 0, roots, present, present * (present - 1) / 2])


def new_far(
    sides: Array, extent: float, widest_table: int, gains: Array, random: np.random.Generator
) -> Far:
    """Lay grids over coordinates that are at most `extent` from the origin."""
    angles = random.uniform(0, np.pi / 2, len(sides))
    offsets = random.random((len(sides), 2)) + np.ceil(extent / sides)[:, None]
    frames = np.column_stack([np.cos(angles) / sides, np.sin(angles) / sides, offsets])
    widths = np.minimum(2 ** np.ceil(np.log2(extent / sides + 2)), widest_table).astype(np.int64)
    ends = np.cumsum(widths**2)
    tables = np.column_stack([ends - widths**2, widths])
    error, weight = np.zeros((2, len(sides), STATISTICS))
    cells = np.empty((len(sides), 2), np.uint32)
    return Far(frames, tables, np.empty(ends[-1], np.uint32), gains, error, weight, cells)


@inlined
def load_far(far: Far, xy: Array, sign: int) -> None:
    """Count the points, and add their statistics to the error with a sign."""
    for i in range(len(far.counts)):
        far.counts[i] = 0
    for grid in range(len(far.frames)):
        for point in range(len(xy)):
            cell = _cell(far, grid, xy[point, 0], xy[point, 1])
            for statistic in range(STATISTICS):
                far.error[grid, statistic] += sign * far.gains[far.counts[cell], statistic]
            far.counts[cell] += 1


@inlined
def weigh_far(far: Far, xy: Array) -> None:
    """Weigh each statistic by 1 over its jackknife variance, plus what a single move changes."""
    for grid in range(len(far.frames)):
        for statistic in range(STATISTICS):
            total = squares = 0.0
            for point in range(len(xy)):
                count = far.counts[_cell(far, grid, xy[point, 0], xy[point, 1])]
                gain = far.gains[count - 1, statistic]
                total, squares = total + gain, squares + gain * gain
            variance = max(squares - total * total / len(xy), 0) / 2 + squares / len(xy)
            far.weight[grid, statistic] = 1 / (variance + (statistic != ROOTS))


@inlined
def try_far(far: Far, from_x: float, from_y: float, x: float, y: float) -> float:
    """Return a move's change of energy."""
    energy = 0.0
    for grid in range(len(far.frames)):
        far.cells[grid, 0] = _cell(far, grid, from_x, from_y)
        far.cells[grid, 1] = _cell(far, grid, x, y)
    for grid in range(len(far.frames)):
        left, joined = _counts_without_mover(far, grid)
        own = 0.0
        for statistic in range(STATISTICS):
            change = far.gains[joined, statistic] - far.gains[left, statistic]
            gap = 2 * far.error[grid, statistic] + change
            own += far.weight[grid, statistic] * change * gap
        energy += own
    return energy


@inlined
def accept_far(far: Far) -> None:
    for grid in range(len(far.frames)):
        left, joined = _counts_without_mover(far, grid)
        for statistic in range(STATISTICS):
            far.error[grid, statistic] += far.gains[joined, statistic] - far.gains[left, statistic]
        far.counts[far.cells[grid, 0]] -= 1
        far.counts[far.cells[grid, 1]] += 1


@inlined
def _counts_without_mover(far: Far, grid: int) -> tuple[np.uint64, np.uint64]:
    source, target = far.cells[grid, 0], far.cells[grid, 1]
    joined = np.uint64(far.counts[target]) - np.uint64(source == target)
    return np.uint64(far.counts[source] - 1), joined


@inlined
def _cell(far: Far, grid: int, x: float, y: float) -> np.uint64:
    cosine, sine, width = far.frames[grid, 0], far.frames[grid, 1], far.tables[grid, 1]
    column = int(x * cosine + y * sine + far.frames[grid, 2]) & (width - 1)
    row = int(y * cosine - x * sine + far.frames[grid, 3]) & (width - 1)
    return np.uint64(far.tables[grid, 0] + row * width + column)
