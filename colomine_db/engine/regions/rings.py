"""From the boundary edges of faces that share sides to the rings of a valid polygon."""

from collections import defaultdict

import numpy as np

from colomine_db.engine.kernel import Array


def rings_of(boundary: Array, xy: Array) -> list[Array]:
    """Return the shell, anticlockwise, and then the holes, clockwise, as lists of sites.

    The inside is connected, so rings touch at single sites and never form a loop of their own.
    Any walk thus closes a true ring whenever it returns to a site.
    """
    unwalked = defaultdict(set)
    for one, other in boundary.tolist():
        unwalked[one].add(other)
        unwalked[other].add(one)
    rings = []
    for start in sorted(unwalked):
        path, position = [start], {start: 0}
        while unwalked[path[-1]]:
            site = unwalked[path[-1]].pop()
            unwalked[site].remove(path[-1])
            if site in position:
                rings.append(np.array(path[position[site] :]))
                while path[-1] != site:
                    del position[path.pop()]
            else:
                position[site] = len(path)
                path.append(site)
    rings.sort(key=lambda ring: -abs(_signed_area(xy[ring])))
    return [_turned(ring, xy, anticlockwise=nth == 0) for nth, ring in enumerate(rings)]


def _signed_area(corners: Array) -> float:
    x, y = (corners - corners[0]).T
    return float((x[:-1] * y[1:] - x[1:] * y[:-1]).sum()) / 2


def _turned(ring: Array, xy: Array, anticlockwise: bool) -> Array:
    return ring if (_signed_area(xy[ring]) > 0) == anticlockwise else ring[::-1]
