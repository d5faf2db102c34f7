"""Pattern reconstruction (Illian et al., 2008): move one point at a time while the energy falls."""

import math
from typing import NamedTuple

import numpy as np

from colomine_db.engine.draws import below, in_unit_disc, kernel_state, uniform
from colomine_db.engine.kernel import Array, inlined, is_raised, kernel
from colomine_db.engine.significance.reconstruction import far as far_field
from colomine_db.engine.significance.reconstruction import near as near_field
from colomine_db.engine.significance.reconstruction.border import (
    Border,
    accept_border,
    load_border,
    new_border,
    try_border,
)
from colomine_db.engine.significance.reconstruction.far import Far
from colomine_db.engine.significance.reconstruction.near import Near
from colomine_db.engine.significance.reconstruction.voids import (
    Voids,
    accept_voids,
    lay_probes,
    load_voids,
    new_voids,
    try_voids,
    weigh_voids,
)
from colomine_db.engine.window import Window, area_of, contains, draw_point

MOST_SWEEPS = 150
# The mean squared error, in sampling variances. It is well under 1 because the descent comes from
# the uniform side, so what error is left all says "less clustered", and would flatter any pattern.
_TOLERANCE = 0.1
_STALL_SWEEPS = 10
_STALL_RATIO = 0.95
_NEIGHBORS_IN_RADIUS = 7
_GRIDS_PER_DOUBLING = 2
_SCATTER, _LONE_SCATTER = 0.5, 2.0  # radii, around a seed with and without neighbours
_ANYWHERE, _NEAR_ITSELF = 0.2, 0.3  # shares of the proposals; the rest go near another point


class _Scene(NamedTuple):
    """The window, and the observed points in units of the radius from its lower corner."""

    window: Window
    radius: float
    observed: Array
    pinned: int  # how many of the first points never move
    steps: Array  # lengths to propose, equally likely


class _Statistics(NamedTuple):
    near: Near
    far: Far
    border: Border
    voids: Voids


class Stage:
    """The descent towards one observed pattern."""

    def __init__(self, free: Array, pinned: Array, window: Window, exposure: Array):
        xy = np.concatenate([pinned, free])
        corner, size = window.bounds[0], window.bounds[1] - window.bounds[0]
        radius = _bounded_radius(xy - corner, area_of(window))
        observed = np.maximum(xy - corner, 0) / radius
        self._exposure, self._size = exposure, size / radius
        self._probes = lay_probes(xy, window, radius)
        self._extent = math.hypot(*size) / radius
        doublings = math.log2(max(self._extent / 3, 1) / 0.5)
        self._sides = 0.5 * 2 ** np.linspace(0, doublings, 1 + int(doublings * _GRIDS_PER_DOUBLING))
        self._widest_table = max(16, 2 ** math.ceil(math.log2(3 * math.sqrt(len(xy)))))
        self._gains = far_field.gains_table(len(xy))
        # From near-duplicates, through the spacing of neighbours, to the size of the window.
        exponents = ((-9, -4, 6), (-4, 1, 32), (0, doublings - 1, 16))
        steps = 2 ** np.concatenate([np.linspace(*span) for span in exponents])
        self._scene = _Scene(window, radius, observed, len(pinned), steps)

    def descend(
        self, seeds: Array, random: np.random.Generator, stop: Array
    ) -> tuple[Array, dict[str, float]]:
        """Start around `seeds`, or uniformly if there are none. Return the next seeds and the fit.

        A seed is a place and how far to scatter around it.
        """
        scene = self._scene
        cells_across = 2 ** math.ceil(math.log2(self._extent + 4))
        near = near_field.new_near(len(scene.observed), min(cells_across, self._widest_table))
        far = far_field.new_far(self._sides, self._extent, self._widest_table, self._gains, random)
        statistics = _Statistics(
            near, far, new_border(self._exposure, self._size), new_voids(self._probes)
        )
        sweeps = _descend(scene, seeds, statistics, kernel_state(random), stop)
        scatter = np.where(near.masks == 1 << near_field.BANDS, _LONE_SCATTER, _SCATTER)
        found = np.column_stack([near.xy, scatter]) * scene.radius
        found[:, :2] += scene.window.bounds[0]
        return found, _misfits(statistics) | {"sweeps": sweeps}


def _bounded_radius(xy: Array, area: float) -> float:
    """Return a radius that holds a few neighbours, of a uniform point and of an observed one."""
    radius = math.sqrt(_NEIGHBORS_IN_RADIUS * area / (math.pi * len(xy)))
    least = float(np.abs(xy).max()) / 2**30
    while radius > least:
        cells = np.floor(xy / radius).astype(np.int64)
        counts = np.unique(cells[:, 0] * 2**32 + cells[:, 1], return_counts=True)[1]
        if math.pi * (counts @ (counts - 1)) <= 1.5 * _NEIGHBORS_IN_RADIUS * len(xy):
            break
        radius /= 1.2
    return radius


def _misfits(statistics: _Statistics) -> dict[str, float]:
    """Return the root mean square errors of g, D and H, in units of their sampling noise."""
    near, far, _, voids = statistics
    short, long = near.weight * near.error**2, far.weight * far.error**2
    squares = {
        "pair_misfit": np.concatenate([short[near_field.PAIRS], long[:, far_field.PAIRS]]),
        "neighbor_misfit": short[near_field.NEAREST],
        "empty_space_misfit": (voids.weight * voids.error**2)[0],
    }
    return {name: math.sqrt(own.sum() / len(own)) for name, own in squares.items()}


@kernel
def _descend(
    scene: _Scene, seeds: Array, statistics: _Statistics, state: Array, stop: Array
) -> int:
    """Leave a reconstruction in `near.xy`, and return the number of sweeps that it took."""
    near, far, border, voids = statistics
    _start(scene, seeds, statistics, state)
    earlier = math.inf
    for sweep in range(MOST_SWEEPS):
        energy = _sum_of_squares(near.error, near.weight) + _sum_of_squares(far.error, far.weight)
        energy += _sum_of_squares(border.error, border.weight)
        energy += _sum_of_squares(voids.error, voids.weight)
        if energy <= _TOLERANCE * (near.error.size + far.error.size):
            return sweep
        if sweep % _STALL_SWEEPS == 0:
            if energy > _STALL_RATIO * earlier:
                return sweep
            earlier = energy
        for point in range(scene.pinned, len(near.xy)):
            if is_raised(stop):
                return sweep
            _try_move(scene, statistics, point, state)
    return MOST_SWEEPS


@inlined
def _start(scene: _Scene, seeds: Array, statistics: _Statistics, state: Array) -> None:
    """Measure the observed points, then replace them with the starting ones."""
    near, far, border, voids = statistics
    for sign in (-1, 1):
        for point in range(len(near.xy)):
            x, y = scene.observed[point, 0], scene.observed[point, 1]
            if sign > 0 and point >= scene.pinned:
                x, y = _starting_place(scene, seeds, point * len(seeds) // len(near.xy), state)
            near.xy[point, 0], near.xy[point, 1] = x, y
        near_field.load_near(near, sign)
        far_field.load_far(far, near.xy, sign)
        load_border(border, near.xy, sign)
        load_voids(voids, near.xy, sign)
        if sign < 0:
            weigh_voids(voids, near.xy)
            near_field.weigh_near(near)
            far_field.weigh_far(far, near.xy)


@inlined
def _sum_of_squares(error: Array, weight: Array) -> float:
    total = 0.0
    for row in range(len(error)):
        for column in range(error.shape[1]):
            total += weight[row, column] * error[row, column] ** 2
    return total


@inlined
def _anywhere(scene: _Scene, state: Array) -> tuple[float, float]:
    (x, y), corner = draw_point(scene.window, state), scene.window.bounds[0]
    return (x - corner[0]) / scene.radius, (y - corner[1]) / scene.radius


@inlined
def _is_inside(scene: _Scene, x: float, y: float) -> bool:
    corner = scene.window.bounds[0]
    return contains(scene.window, corner[0] + x * scene.radius, corner[1] + y * scene.radius, 0.0)


@inlined
def _starting_place(scene: _Scene, seeds: Array, nth: int, state: Array) -> tuple[float, float]:
    corner = scene.window.bounds[0]
    for _ in range(8 if len(seeds) else 0):
        right, up = in_unit_disc(state)
        x = (seeds[nth, 0] + seeds[nth, 2] * right - corner[0]) / scene.radius
        y = (seeds[nth, 1] + seeds[nth, 2] * up - corner[1]) / scene.radius
        if _is_inside(scene, x, y):
            return x, y
    return _anywhere(scene, state)


@inlined
def _propose(scene: _Scene, xy: Array, point: int, state: Array) -> tuple[float, float]:
    kind = uniform(state)
    if kind >= _ANYWHERE:
        anchor = np.uint64(point) if kind < _ANYWHERE + _NEAR_ITSELF else below(state, len(xy))
        step, (right, up) = scene.steps[below(state, len(scene.steps))], in_unit_disc(state)
        x, y = xy[anchor, 0] + step * right, xy[anchor, 1] + step * up
        if _is_inside(scene, x, y):
            return x, y
    return _anywhere(scene, state)


@inlined
def _try_move(scene: _Scene, statistics: _Statistics, point: int, state: Array) -> None:
    near, far, border, voids = statistics
    (x, y), from_x, from_y = (
        _propose(scene, near.xy, point, state),
        near.xy[point, 0],
        near.xy[point, 1],
    )
    long_range = far_field.try_far(far, from_x, from_y, x, y) + try_border(
        border, from_x, from_y, x, y
    )
    long_range += try_voids(voids, from_x, from_y, x, y)
    short_range, old, new = near_field.try_near(near, point, x, y)
    if long_range + short_range < 0:
        near_field.accept_near(near, point, x, y, old, new)
        far_field.accept_far(far)
        accept_voids(voids, from_x, from_y, x, y)
        accept_border(border, from_x, from_y, x, y)
    else:
        near_field.reject_near(near, new)
