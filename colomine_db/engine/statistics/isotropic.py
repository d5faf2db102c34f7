"""Ripley's isotropic edge correction: the share of a circle that lies in a polygon.

Seen from the centre, the polygon's edges span the angles at which the circle is inside, less those
spanned by their parts within the circle. Angles are signed, so holes and bays need no more.
"""

import math

import numpy as np

from colomine_db.engine.kernel import Array, inlined

_GREATEST_WEIGHT = 100  # as in spatstat
# The columns of a view: an edge's distance, its line's (positive on the inner side), and the
# angles of its ends from the foot of that line.
_GAP, _HEIGHT, _FROM, _TO = range(4)


def edges_of(rings: list[Array]) -> Array:
    """Return rows of origin, unit direction and length, of rings with the inside on the left."""
    origins = np.concatenate(rings)
    steps = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]) - origins
    lengths = np.hypot(*steps.T)[:, None]
    is_edge = lengths[:, 0] > 0
    return np.hstack([origins[is_edge], steps[is_edge] / lengths[is_edge], lengths[is_edge]])


@inlined
def look_around(edges: Array, x: float, y: float, reach: float, views: Array) -> tuple[int, float]:
    """Describe the edges within reach of a point. Return their number, and the nearest's gap."""
    count, nearest = 0, math.inf
    for edge in edges:
        height, start = _seen_from(edge, x, y)
        squared = height**2 + max(start, -start - edge[4], 0.0) ** 2
        if squared < reach**2:
            view, nearest = views[count], min(nearest, math.sqrt(squared))
            view[_GAP], view[_HEIGHT] = math.sqrt(squared), height
            view[_FROM] = math.atan2(start, abs(height))
            view[_TO] = math.atan2(start + edge[4], abs(height))
            count += height != 0
    return count, nearest


@inlined
def interior_angle(edges: Array, x: float, y: float) -> float:
    """Return a whole turn inside the polygon, and less on its boundary."""
    angle = 0.0
    for edge in edges:
        height, start = _seen_from(edge, x, y)
        spanned = math.atan2(start + edge[4], abs(height)) - math.atan2(start, abs(height))
        angle += math.copysign(spanned, height) if height else 0.0
    return angle


@inlined
def _seen_from(edge: Array, x: float, y: float) -> tuple[float, float]:
    """Return the point's height over the edge's line, and where the edge starts from its foot."""
    right, up = x - edge[0], y - edge[1]
    return edge[2] * up - edge[3] * right, -(edge[2] * right + edge[3] * up)


@inlined
def edge_weight(views: Array, whole: float, radius: float) -> float:
    """Return the reciprocal of the share of the circle that is inside."""
    inside = whole
    for view in views:
        if view[_GAP] < radius:
            half = math.acos(min(abs(view[_HEIGHT]) / radius, 1.0))
            spanned = max(min(view[_TO], half) - max(view[_FROM], -half), 0.0)
            inside -= math.copysign(spanned, view[_HEIGHT])
    return 2 * math.pi / max(inside, 2 * math.pi / _GREATEST_WEIGHT)
