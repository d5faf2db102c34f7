"""colomine.simulate: one replicate of a null model, to look at."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from colomine_db.analyses import null_models
from colomine_db.analyses.features import choose_features
from colomine_db.analyses.results import instance_chunks
from colomine_db.database.census import report_skipped
from colomine_db.database.connection import Connection
from colomine_db.database.frames import WGS84, restore
from colomine_db.database.geometries import encode_points
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.significance.nulls import Permutation


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    source, areas = null_models.read_with_areas(connection, options, runtime)
    report_skipped(connection, source)
    source = source.in_order_of_id()
    features, _ = choose_features(connection, source, options)
    if not len(features):
        return iter(())
    null = null_models.null_model(source, features, areas, options, runtime)
    runtime.begin("simulating")
    drawn, sites = null.draw(0), null.sites
    null_models.report_poor_fits(null, runtime)
    moved = np.flatnonzero(np.isin(source.instances.feature, features))
    moved = moved[np.argsort(source.ids[moved])]
    place = sites.place_of_instance[moved]
    if isinstance(null, Permutation):  # the observed coordinates, to the last digit
        row_of_place = np.empty(len(sites.places), np.int64)
        row_of_place[sites.place_of_instance] = source.row
        rows = row_of_place[drawn[place]]
        xy, srid = source.geometries.xy[rows], source.geometries.srid[rows]
    else:
        points = sites.places.copy()
        points[sites.place] = drawn
        srid = np.full(len(moved), WGS84 if source.srid is None else source.srid)
        xy = restore(connection, source.frame, points[place], int(srid[0]))
    return instance_chunks(source, moved, encode_points(xy, srid), runtime)
