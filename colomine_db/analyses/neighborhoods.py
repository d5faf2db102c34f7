"""From the options that define neighbours to the engine's graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from colomine_db.database.connection import Connection
from colomine_db.database.graphs import read_graph
from colomine_db.database.source import Source
from colomine_db.database.spatial_join import pairs_within
from colomine_db.engine import metric
from colomine_db.engine.kernel import Array
from colomine_db.engine.neighbors.distance import distance_graph
from colomine_db.engine.neighbors.graph import Graph
from colomine_db.engine.neighbors.knn import knn_graph
from colomine_db.engine.neighbors.pairs import graph_of_pairs
from colomine_db.engine.runtime import Runtime
from colomine_db.errors import InputError
from colomine_db.options import DEFAULT_K, NEIGHBORHOOD

# What `significant` measures: distances between points, with shapes at their points on surface.
ANCHOR_DISTANCE = "anchor distance"


def settle_neighborhood(connection: Connection, options: dict[str, Any]) -> None:
    """Refuse options that contradict each other, and fill in those that follow from the rest."""
    if options.get("graph") is not None:
        _adopt_graph(connection, options)
    elif options.get("edges") is not None:
        _forbid(options, "edges", "distance", "k", "neighborhood")
        options["neighborhood"] = "edges"
    elif options["neighborhood"] == "knn":
        _forbid(options, "the knn neighborhood", "distance")
        options["k"] = options["k"] or DEFAULT_K
    else:
        _forbid(options, "the distance neighborhood", "k")
        if options["distance"] is None:
            raise InputError(
                "distance is missing",
                hint="Say how far apart neighbours may be, or set neighborhood to knn.",
            )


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
    stored = connection.find("graph", options["graph"])["options"]
    for name in ("neighborhood", "distance", "k"):
        if options[name] != stored[name]:
            _forbid(options, f"graph {options['graph']}, which has its own", name)
        options[name] = stored[name]


def check_distance(source: Source, distance: float | None) -> None:
    """Rows all on one spot have no extent to compare with, so any distance will do."""
    if distance is None or source.diagonal == 0 or distance <= source.diagonal * metric.TIE_FACTOR:
        return
    if source.frame.unit == "metre":
        detail = f"The data span {source.diagonal:g} metres."
        hint = "Give distance in metres, whatever the unit of the coordinates."
    else:
        detail = f"The data span {source.diagonal:g} units and have no SRID."
        hint = "If they are longitudes and latitudes, set SRID 4326; distances are then in metres."
    message = f"distance {distance:g} is longer than the data's diagonal"
    raise InputError(message, detail=detail, hint=hint)


@dataclass(frozen=True)
class Neighborhood:
    """A source, and what makes its instances neighbours."""

    source: Source
    options: dict[str, Any]
    stored_pairs: Array | None

    @classmethod
    def of(
        cls, connection: Connection, source: Source, options: dict[str, Any], runtime: Runtime
    ) -> "Neighborhood":
        if options["graph"] is None:
            return cls(source, options, None)
        source, pairs = read_graph(connection, options["graph"], source, runtime)
        return cls(source, options, pairs)

    def graph(
        self, connection: Connection, features: Array, runtime: Runtime
    ) -> tuple[Graph, Array]:
        """Return the graph on some features, and the source's instances that it holds."""
        source, distance = self.source, self.options["distance"]
        instances, chosen = source.instances.of_features(features)
        if self.stored_pairs is not None:
            position = np.full(len(source.instances), -1)
            position[chosen] = np.arange(len(chosen))
            pairs = position[self.stored_pairs]
            graph = graph_of_pairs(instances, pairs[(pairs[:, 0] >= 0) & (pairs[:, 1] >= 0)])
        elif self.options["neighborhood"] == "knn":
            graph = knn_graph(source.instances, self.options["k"], features, runtime)
        elif self.options["neighborhood"] == "distance" and source.is_shape[chosen].any():
            pairs = pairs_within(connection, source, chosen, distance, runtime)
            graph = graph_of_pairs(instances, pairs)
        else:
            graph = distance_graph(instances, distance, runtime)
        return graph, chosen
