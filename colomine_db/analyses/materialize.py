"""colomine.materialize: store every pair of neighbours."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from colomine_db.analyses.neighborhoods import check_distance, settle_neighborhood, site_map
from colomine_db.analyses.writing import require_writable
from colomine_db.database import queries
from colomine_db.database.connection import Connection
from colomine_db.database.edges import ENDS, read_edges
from colomine_db.database.graphs import store_graph
from colomine_db.database.source import read_source, report_skipped
from colomine_db.database.spatial_join import pairs_within
from colomine_db.database.triangles import triangles_by_postgis
from colomine_db.engine.neighbors.delaunay import LINKERS, STACKED_REMEDY, link_sites
from colomine_db.engine.neighbors.knn import knn_pairs
from colomine_db.engine.neighbors.pairs import pairs_of_members
from colomine_db.engine.planar.triangulate import triangulate
from colomine_db.engine.runtime import Runtime


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    require_writable(connection, "Call mine with save => false, which needs no stored graph.")
    settle_neighborhood(connection, options, runtime)
    query = queries.source_query(connection, options["source"])
    source = read_source(connection, query, runtime, numbered=True)
    report_skipped(connection, source)
    check_distance(source, options["distance"])
    if options["neighborhood"] == "edges":
        edges = queries.describe(connection, "edges", options["edges"], ENDS)
        pairs = read_edges(connection, edges, source, runtime)
    elif options["neighborhood"] == "knn":
        pairs = knn_pairs(source.instances, options["k"], runtime)
    elif options["neighborhood"] in LINKERS:
        sites, rule = site_map(source, runtime), options["neighborhood"]
        triangulator = (
            triangulate if rule == "natural" else partial(triangles_by_postgis, connection)
        )
        links = link_sites(sites, np.arange(len(sites.xy)), rule, runtime, triangulator)
        pairs = pairs_of_members(sites.site_of, links, runtime, STACKED_REMEDY)
    else:
        everything = np.arange(len(source.instances))
        pairs = pairs_within(connection, source, everything, options["distance"], runtime)
    yield str(store_graph(connection, options, source, pairs, runtime))
