"""The empty-space function H(r): how many probes have a point within each of several radii.

H decides how far an unrelated point is from this feature, so the test is sensitive to it: one stray
in a void gives a whole cluster of another feature a neighbour. Each radius has its own lattice of
probes, half a radius apart, so a point reaches at most 4 by 4 of them.
"""

import math
from typing import NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array, inlined, lowest_bit
from colomine_db.engine.window import Window, area_of, covers

Place = tuple[float, float]

_PATCH = 4
_FIRST_RADIUS = 0.7  # in mean spacings of the points
_GROWTH = math.sqrt(2)
_MOST_PROBES_PER_POINT = 32
_FEW_PROBES = 400
_EMPHASIS = 8


class Voids(NamedTuple):
    frames: Array  # per radius: probes per unit, and the offsets of the two axes
    lattices: Array  # per radius: its first probe, the probes in a row, and the end
    outside: Array  # 1 for a probe outside the window, which thus never counts as empty
    counts: Array  # per probe, that and the points in reach
    error: Array  # one row: the probes that the pattern reaches, less the observed
    weight: Array
    change: Array  # by the move on trial


def lay_probes(xy: Array, window: Window, unit: float) -> Voids:
    """Return probes for a pattern, at radii up to one that leaves it no void.

    Kernels give coordinates in `unit`s from the window's lower corner.
    """
    from scipy.spatial import cKDTree  # slow to import

    corner, size = window.bounds[0], window.bounds[1] - window.bounds[0]
    finest = 2 * math.sqrt(np.prod(size) / (_MOST_PROBES_PER_POINT * len(xy) + 1000))
    radius = max(_FIRST_RADIUS * math.sqrt(area_of(window) / len(xy)), finest)
    tree, frames, lattices, outside = cKDTree(xy), [], [], [np.empty(0, np.bool_)]
    while True:
        # A point of its own shifts each feature's lattices, so that no two share them.
        offset = _PATCH // 2 + 1 + (xy[0] - corner) / (radius / 2) % 1
        shape = np.ceil(size / (radius / 2)).astype(np.int64) + 2 * _PATCH
        probes = corner + (np.indices(shape).reshape(2, -1).T - offset) * (radius / 2)
        frames.append([2 * unit / radius, *offset])
        first = sum(map(len, outside))
        lattices.append([first, shape[1], first + len(probes)])
        outside.append(~covers(window, probes))
        if np.isfinite(tree.query(probes[~outside[-1]], distance_upper_bound=radius)[0]).all():
            break
        # Few probes are easy to slip between, so coarse lattices come closer together.
        radius *= _GROWTH if np.count_nonzero(~outside[-1]) > _FEW_PROBES else math.sqrt(_GROWTH)
    blank, nothing = np.concatenate(outside).astype(np.uint32), np.empty((0, 0))
    return Voids(np.array(frames), np.array(lattices), blank, blank, nothing, nothing, np.empty(0))


def new_voids(probes: Voids) -> Voids:
    error, weight, (change,) = np.zeros((3, 1, len(probes.frames)))
    counts = np.empty_like(probes.outside)
    return probes._replace(counts=counts, error=error, weight=weight, change=change)


@inlined
def load_voids(voids: Voids, xy: Array, sign: int) -> None:
    """Count the points, and add the probes that they reach to the error with a sign."""
    for probe in range(len(voids.counts)):
        voids.counts[probe] = voids.outside[probe]
    for radius in range(len(voids.frames)):
        for point in range(len(xy)):
            _stamp(voids, radius, xy[point, 0], xy[point, 1], 1)
        for probe in range(voids.lattices[radius, 0], voids.lattices[radius, 2]):
            voids.error[0, radius] += sign * (voids.counts[probe] > 0)


@inlined
def weigh_voids(voids: Voids, xy: Array) -> None:
    """Weigh each radius by the probes that single observed points have to themselves."""
    for radius in range(len(voids.frames)):
        squares = 0.0
        for point in range(len(xy)):
            here = _on_lattice(voids, radius, xy[point, 0], xy[point, 1])
            squares += _reached_only_from(voids, radius, here, (-9.0, -9.0), 1) ** 2
        voids.weight[0, radius] = _EMPHASIS / (8 + squares / 2)


@inlined
def try_voids(voids: Voids, from_x: float, from_y: float, x: float, y: float) -> float:
    """Return a move's change of energy."""
    energy = 0.0
    for radius in range(len(voids.frames)):
        old, new = _on_lattice(voids, radius, from_x, from_y), _on_lattice(voids, radius, x, y)
        gained = _reached_only_from(voids, radius, new, old, 0)
        change = voids.change[radius] = gained - _reached_only_from(voids, radius, old, new, 1)
        energy += voids.weight[0, radius] * change * (2 * voids.error[0, radius] + change)
    return energy


@inlined
def accept_voids(voids: Voids, from_x: float, from_y: float, x: float, y: float) -> None:
    for radius in range(len(voids.frames)):
        voids.error[0, radius] += voids.change[radius]
        _stamp(voids, radius, from_x, from_y, -1)
        _stamp(voids, radius, x, y, 1)


@inlined
def _on_lattice(voids: Voids, radius: int, x: float, y: float) -> Place:
    scale = voids.frames[radius, 0]
    return x * scale + voids.frames[radius, 1], y * scale + voids.frames[radius, 2]


@inlined
def _reaches(place: Place, row: int, column: int) -> bool:
    return (column - place[1]) ** 2 < (_PATCH / 2) ** 2 - (row - place[0]) ** 2


@inlined
def _reached_only_from(voids: Voids, radius: int, here: Place, there: Place, count: int) -> int:
    """Return how many probes with a count are in reach of one place and not of another."""
    first_row, first_column, found = int(here[0]) - 1, int(here[1]) - 1, 0
    corner = voids.lattices[radius, 0] + first_row * voids.lattices[radius, 1] + first_column
    matches = 0
    for i in range(_PATCH):
        for j in range(_PATCH):
            probe = np.uint64(corner + i * voids.lattices[radius, 1] + j)
            matches |= (voids.counts[probe] == count) << (_PATCH * i + j)
    while matches:  # most patches have none
        nth = lowest_bit(matches)
        row, column = first_row + (nth >> 2), first_column + (nth & 3)
        found += _reaches(here, row, column) & (not _reaches(there, row, column))
        matches &= matches - 1
    return found


@inlined
def _stamp(voids: Voids, radius: int, x: float, y: float, step: int) -> None:
    here = _on_lattice(voids, radius, x, y)
    first_row, first_column = int(here[0]) - 1, int(here[1]) - 1
    for row in range(first_row, first_row + _PATCH):
        first = voids.lattices[radius, 0] + row * voids.lattices[radius, 1]
        for j in range(_PATCH):
            column = first_column + j
            voids.counts[np.uint64(first + column)] += step * _reaches(here, row, column)
