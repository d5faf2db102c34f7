"""Sets apart the few points far from all others, which would stretch any area drawn around them."""

import numpy as np

from colomine_db.engine.kernel import Array


def core_box(points: Array) -> tuple[Array, Array]:
    """Return the corners of a box that trims 5% of distinct positions off each end of an axis."""
    trimmed = len(points) // 20
    ranks = [trimmed, len(points) - 1 - trimmed]
    low, high = np.partition(points, ranks, axis=0)[ranks]
    return low, high


def split_off_strays(points: Array) -> list[Array]:
    """Return the indices of distinct positions: the main body, then that of the strays, and so on.

    Strays lie outside the core box, widened on every side by its own diagonal.
    """
    groups, rest = [], np.arange(len(points))
    while len(rest):
        low, high = core_box(points[rest])
        margin = np.linalg.norm(high - low)
        inside = ((points[rest] >= low - margin) & (points[rest] <= high + margin)).all(axis=1)
        groups.append(rest[inside])
        rest = rest[~inside]
    return groups
