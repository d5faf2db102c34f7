"""A site's nearest sites, one at a time, by walking outward on the Delaunay triangulation.

The next nearest is always adjacent to the centre or to a nearer one, so no other index is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array, inlined


class Walk(NamedTuple):
    """The triangulation, and one thread's heap of the sites that border those already taken."""

    xy: Array
    offsets: Array
    adjacent: Array
    seen_by: Array
    sites: Array
    squared: Array
    size: Array  # of the heap, whose root is at 1


def new_walk(xy: Array, offsets: Array, adjacent: Array) -> Walk:
    heap = np.empty(len(xy) + 2, np.uint32), np.empty(len(xy) + 2), np.zeros(1, np.int64)
    return Walk(xy, offsets, adjacent, np.zeros(len(xy), np.uint32), *heap)


@inlined
def start_walk(walk: Walk, centre: int) -> None:
    """Each centre may start one walk on the same scratch."""
    walk.size[0], walk.seen_by[centre] = 0, centre + 1
    _border(walk, centre, centre)


@inlined
def next_nearest(walk: Walk, centre: int) -> tuple[int, float]:
    """Return the next site and its distance, which is infinite after the last."""
    if walk.size[0] == 0:
        return 0, math.inf
    site, squared = int(walk.sites[1]), walk.squared[1]
    _pop(walk)
    _border(walk, site, centre)
    return site, math.sqrt(squared)


@inlined
def _border(walk: Walk, site: int, centre: int) -> None:
    x, y = walk.xy[centre, 0], walk.xy[centre, 1]
    for other in walk.adjacent[walk.offsets[site] : walk.offsets[site + 1]]:
        if walk.seen_by[other] != centre + 1:
            walk.seen_by[other] = centre + 1
            walk.size[0] += 1
            squared = (walk.xy[other, 0] - x) ** 2 + (walk.xy[other, 1] - y) ** 2
            _rise(walk, np.uint32(walk.size[0]), other, squared)


@inlined
def _rise(walk: Walk, at: np.uint32, site: int, squared: float) -> None:
    while at > 1 and walk.squared[np.uint32(at >> 1)] > squared:
        parent = np.uint32(at >> 1)
        walk.sites[at], walk.squared[at] = walk.sites[parent], walk.squared[parent]
        at = parent
    walk.sites[at], walk.squared[at] = site, squared


@inlined
def _pop(walk: Walk) -> None:
    """Sink the hole at the root to a leaf, and let the last site rise from there."""
    last, at = walk.size[0], np.uint32(1)
    walk.size[0] -= 1
    while 2 * at < last:
        child = np.uint32(
            2 * at + (walk.squared[2 * at + 1] < walk.squared[2 * at]) * (2 * at + 1 < last)
        )
        walk.sites[at], walk.squared[at] = walk.sites[child], walk.squared[child]
        at = child
    _rise(walk, at, walk.sites[last], walk.squared[last])
