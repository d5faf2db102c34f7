"""From the options that define neighbours to the engine's graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from colomine_db.analyses.profile import suggest_distances
from colomine_db.analyses.stored_options import graph_options
from colomine_db.database.connection import Connection
from colomine_db.database.graphs import read_graph
from colomine_db.database.source import Source
from colomine_db.database.spatial_join import pairs_within
from colomine_db.engine import metric
from colomine_db.engine.kernel import Array
from colomine_db.engine.mining.rebuilt import Rebuilder
from colomine_db.engine.neighbors.delaunay import LINKERS, graph_of_links, link_sites
from colomine_db.engine.neighbors.distance import distance_graph
from colomine_db.engine.neighbors.graph import Graph
from colomine_db.engine.neighbors.knn import knn_graph
from colomine_db.engine.neighbors.pairs import graph_of_pairs
from colomine_db.engine.planar.sitemap import SiteMap, map_sites
from colomine_db.engine.runtime import Runtime
from colomine_db.errors import InputError
from colomine_db.options import ALGORITHM, DEFAULT_K, NEIGHBORHOOD

# What `significant` measures: distances between points, with shapes at their points on surface.
ANCHOR_DISTANCE = "anchor distance"


def settle_neighborhood(connection: Connection, options: dict[str, Any], runtime: Runtime) -> None:
    """Refuse options that contradict each other, and fill in those that follow from the rest."""
    if options.get("graph") is not None:
        _adopt_graph(connection, options)
    elif options.get("edges") is not None:
        _forbid(options, "edges", "distance", "k", "neighborhood")
        options["neighborhood"] = "edges"
    elif options["neighborhood"] == "knn":
        _forbid(options, "the knn neighborhood", "distance")
        options["k"] = options["k"] or DEFAULT_K
    elif options["neighborhood"] in LINKERS:
        _forbid(options, f"the {options['neighborhood']} neighborhood", "distance", "k")
    else:
        _forbid(options, "the distance neighborhood", "k")
        if options["distance"] is None:
            source = options.get("source")
            raise InputError(
                "distance is missing",
                detail=source and suggest_distances(connection, source, runtime),
                hint="Say how far apart neighbours may be, or set neighborhood to natural.",
            )
    if "shape" in options and options["shape"] is None:
        # A planar graph has no clique of more than four sites.
        is_planar = options["neighborhood"] in ("delaunay", "adaptive")
        options["shape"] = "connected" if is_planar else "clique"


def rebuilder_of(options: dict[str, Any]) -> Rebuilder:
    algorithm = options.get("algorithm", ALGORITHM.default)
    return Rebuilder(options["shape"], options["distance"], options["k"], algorithm)


def site_map(source: Source, runtime: Runtime) -> SiteMap:
    runtime.begin("triangulating")
    sites = map_sites(source.instances, runtime)
    report_strays(sites.strays, runtime)
    return sites


def report_strays(count: int, runtime: Runtime) -> None:
    if count:
        runtime.notify(f"triangulating {count:,} stray places apart from the rest", None)


def _is_given(options: dict[str, Any], name: str) -> bool:
    return options[name] not in (None, NEIGHBORHOOD.default)


def _forbid(options: dict[str, Any], context: str, *names: str) -> None:
    for name in names:
        if _is_given(options, name):
            raise InputError(
                f"{name} does not apply to {context}",
                hint=f"Leave {name} out, or choose the neighborhood that it belongs to.",
            )


def _adopt_graph(connection: Connection, options: dict[str, Any]) -> None:
    stored = graph_options(connection.find("graph", options["graph"]))
    for name in ("neighborhood", "distance", "k"):
        if options[name] != stored[name]:
            _forbid(options, f"graph {options['graph']}, which has its own", name)
        options[name] = stored[name]


def check_distance(source: Source, distance: float | None) -> None:
    """Rows all on one spot have no extent to compare with, so any distance will do."""
    if distance is None or source.diagonal == 0 or distance <= source.diagonal * metric.TIE_FACTOR:
        return
    if source.frame.unit == "metre":
        detail = f"The data span {source.diagonal:.8g} metres."
        hint = "Give distance in metres, whatever the unit of the coordinates."
    else:
        detail = f"The data span {source.diagonal:.8g} units and have no SRID."
        hint = "If they are longitudes and latitudes, set SRID 4326; distances are then in metres."
    message = f"distance {distance:g} is longer than the data's diagonal"
    raise InputError(message, detail=detail, hint=hint)


@dataclass(frozen=True)
class Neighborhood:
    """A source, and what makes its instances neighbours."""

    source: Source
    options: dict[str, Any]
    stored_pairs: Array | None
    always_rebuilt: bool = False  # as under multilevel, whatever the neighborhood

    @classmethod
    def of(
        cls, connection: Connection, source: Source, options: dict[str, Any], runtime: Runtime
    ) -> "Neighborhood":
        if options.get("graph") is None:
            return cls(source, options, None)
        source, pairs = read_graph(connection, options["graph"], source, runtime)
        return cls(source, options, pairs)

    @property
    def is_rebuilt(self) -> bool:
        """Tell whether each pattern has a graph of its own."""
        is_natural = self.options["neighborhood"] == "natural" and self.stored_pairs is None
        return is_natural or self.always_rebuilt

    def graph(
        self, connection: Connection, features: Array, runtime: Runtime
    ) -> tuple[Graph, Array]:
        """Return the graph on some features, and the source's instances that it holds."""
        source, distance = self.source, self.options["distance"]
        if self.is_rebuilt:
            sites = site_map(source, runtime)
            return rebuilder_of(self.options).graph(source.instances, sites, features, runtime)
        instances, chosen = source.instances.of_features(features)
        if self.stored_pairs is not None:
            position = np.full(len(source.instances), -1)
            position[chosen] = np.arange(len(chosen))
            pairs = position[self.stored_pairs]
            graph = graph_of_pairs(instances, pairs[(pairs[:, 0] >= 0) & (pairs[:, 1] >= 0)])
        elif self.options["neighborhood"] in LINKERS:
            sites = site_map(source, runtime)
            links = link_sites(
                sites, np.arange(len(sites.xy)), self.options["neighborhood"], runtime
            )
            is_chosen = np.bincount(sites.site_of[chosen], minlength=len(sites.xy)) > 0
            links = links.compress(is_chosen[links[:, 0]] & is_chosen[links[:, 1]], axis=0)
            graph = graph_of_links(instances, sites.site_of[chosen], links, runtime)
        elif self.options["neighborhood"] == "knn":
            graph = knn_graph(source.instances, self.options["k"], features, runtime)
        elif self.options["neighborhood"] == "distance" and source.is_shape[chosen].any():
            pairs = pairs_within(connection, source, chosen, distance, runtime)
            graph = graph_of_pairs(instances, pairs)
        else:
            graph = distance_graph(instances, distance, runtime)
        return graph, chosen
