"""Groups a pattern's participants into patches: the candidates for its regions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array
from colomine_db.engine.planar.mesh import Mesh, mean_plus_deviation
from colomine_db.engine.planar.sitemap import EPSILON, components


class Patch(NamedTuple):
    """Faces that share sides. Sites are numbered as in the mesh."""

    sites: Array
    boundary: Array  # edges, in no order
    cut: float


CUTS: dict[str, Callable[[Array], float]] = {
    "median": lambda lengths: 2 * float(np.median(lengths)),
    "mean_sd": mean_plus_deviation,
}


def patches_of(mesh: Mesh, is_inner: Array, rule: str, fewest_triangles: int) -> Iterator[Patch]:
    """Yield the groups of faces that have no side longer than the cut.

    An inner edge lies within a row instance, and says nothing of the gaps between those.
    """
    if not len(mesh.triangles):
        return
    cut = CUTS[rule](mesh.lengths if is_inner.all() else mesh.lengths[~is_inner])
    is_open = np.zeros(mesh.faces.max() + 1, np.bool_)
    is_open[mesh.faces[-1]] = True
    is_open[mesh.faces[mesh.sides[mesh.is_kept][mesh.lengths > cut * (1 + EPSILON)]]] = True
    is_inside = ~is_open[mesh.faces]
    is_interior = is_inside[mesh.sides[:, 0]] & is_inside[mesh.sides[:, 1]]
    patch_of = components(len(is_inside), mesh.sides[is_interior])
    sizes = np.bincount(patch_of, is_inside)
    rim, rim_patches = mesh.ends[~is_interior], patch_of[mesh.sides[~is_interior]]
    for patch in np.flatnonzero(sizes >= max(1, fewest_triangles)):
        sites = np.unique(mesh.triangles[patch_of[:-1] == patch])
        yield Patch(sites, rim[(rim_patches[:, 0] == patch) | (rim_patches[:, 1] == patch)], cut)
