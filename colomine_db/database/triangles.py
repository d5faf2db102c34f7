"""Triangulation by PostGIS, for the graphs that it materializes."""

import numpy as np

from colomine_db.database.connection import Connection
from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime

_BYTES_PER_SITE = 2_500  # in GEOS, mostly
_MULTIPOINT, _POINT_Z = 1004, 1001
_VERTEX = [("order", "u1"), ("type", "<u4"), ("xyz", "<f8", 3)]
_TRIANGLE = [("header", "u1", 13), ("ring", "<f8", (4, 3))]


def triangles_by_postgis(connection: Connection, xy: Array, runtime: Runtime) -> Array:
    """ST_DelaunayTriangles drops ids but keeps heights, so each site's number travels as its z."""
    runtime.claim("triangles", len(xy) * _BYTES_PER_SITE, "Call mine, which needs no stored graph")
    vertices = np.empty(len(xy), _VERTEX)
    vertices["order"], vertices["type"] = 1, _POINT_Z
    vertices["xyz"] = np.column_stack([xy, np.arange(len(xy))])
    header = b"\1" + np.array([_MULTIPOINT, len(xy)], "<u4").tobytes()
    postgis = connection.postgis
    triangulated = f"{postgis}.ST_DelaunayTriangles({postgis}.ST_GeomFromWKB($1))"
    wkb = connection.value(
        f"SELECT {postgis}.ST_AsBinary({triangulated}, 'NDR')", header + vertices.tobytes()
    )
    runtime.release("triangles")
    return np.frombuffer(wkb, _TRIANGLE, offset=len(header))["ring"][:, :3, 2].astype(np.int32)
