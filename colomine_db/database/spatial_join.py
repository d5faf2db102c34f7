"""Pairs of instances within a distance, of any geometry type, by ST_DWithin on a spatial index."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from colomine_db.database.connection import Connection, refusing_postgis_failure
from colomine_db.database.edges import MOST_PAIRS, admit_pairs
from colomine_db.database.frames import WGS84
from colomine_db.database.source import Source
from colomine_db.engine import metric
from colomine_db.engine.kernel import Array
from colomine_db.engine.neighbors.pairs import BYTES_PER_PAIR
from colomine_db.engine.runtime import Runtime

_LEAST_STAGED = 2_000
_PROBES_PER_STATEMENT = 20_000
_TABLE = "pg_temp.colomine_staged"
_SHAPE_HINT = "Repair it with ST_MakeValid, or split edges of 180 degrees with ST_Segmentize."

_JOIN = """
    SELECT string_agg(int4send(a) || int4send(b), '') FROM (
        SELECT a.nth::int AS a, b.nth::int AS b
        FROM {table} AS a, {table} AS b
        -- Not a.sample = b.sample, on which the planner would hash and ignore the index.
        WHERE a.nth >= {first} AND a.nth < {end} AND a.nth < b.nth AND a.sample - b.sample = 0
          AND {near}
        LIMIT {limit}
    ) AS pairs"""


def pairs_within(
    connection: Connection, source: Source, chosen: Array, distance: float, runtime: Runtime
) -> Array:
    """Return each pair of neighbours among the `chosen` instances, as positions in `chosen`."""
    runtime.begin("finding neighbours with ST_DWithin", total=len(chosen))
    near, found, count = _near(connection, source, distance), [], 0
    for part in _whole_samples(source.instances.sample[chosen]):
        with (
            refusing_postgis_failure("cannot measure a line or polygon", _SHAPE_HINT),
            _staged(connection, source, chosen[part]) as (prefix, table, parameters),
        ):
            for first in range(0, len(part), _PROBES_PER_STATEMENT):
                end = min(first + _PROBES_PER_STATEMENT, len(part))
                room = min(MOST_PAIRS, runtime.available("neighbour pairs") // BYTES_PER_PAIR)
                limit = room - count + 1
                join = _JOIN.format(table=table, first=first, end=end, near=near, limit=limit)
                packed = connection.value(prefix + join, *parameters) or b""
                count += len(packed) // 8
                admit_pairs(runtime, count, "Lower distance")
                pairs = part[np.frombuffer(packed, ">i4").reshape(-1, 2)]
                found.append(pairs[_confirmed(source, chosen[pairs], distance)])
                runtime.progress.done += end - first
    return np.concatenate(found)


def _whole_samples(sample: Array) -> list[Array]:
    """Samples share coordinates, so one index over them all would return each other's rows."""
    order = np.argsort(sample, kind="stable")
    sample_starts = np.flatnonzero(np.diff(sample[order])) + 1
    least = max(_LEAST_STAGED, len(sample) // 200)
    _, first_past_each_mark = np.unique(sample_starts // least, return_index=True)
    return np.split(order, sample_starts[first_past_each_mark])


def _near(connection: Connection, source: Source, distance: float) -> str:
    """PostGIS decides for shapes. For two points it only proposes, with a margin."""
    within, scale = f"{connection.postgis}.ST_DWithin(a.geom, b.geom, ", source.frame.scale
    if scale is None:
        # On the sphere, which is several times faster and errs by under 0.6%.
        wide = f"{within}{distance * 1.01 + 1e-3!r}, false)"
    else:
        rounding = 8 * float(np.spacing(np.abs(source.instances.points).max()))
        wide = f"{within}{(distance * (1 + 1e-6) + rounding) / scale!r})"
    exact = f"{within}{distance * metric.TIE_FACTOR / (scale or 1)!r})"
    return f"{wide} AND (NOT (a.is_shape OR b.is_shape) OR {exact})"


def _confirmed(source: Source, pairs: Array, distance: float) -> Array:
    has_shape = source.is_shape[pairs[:, 0]] | source.is_shape[pairs[:, 1]]
    confirmed: Array = has_shape | metric.are_within(source.instances.points, pairs, distance)
    return confirmed


@contextmanager
def _staged(
    connection: Connection, source: Source, instances: Array
) -> Iterator[tuple[str, str, list[object]]]:
    """Yield a statement's opening, a table of the instances, and the statement's parameters."""
    postgis = connection.postgis
    geometry = f"""CASE WHEN is_shape THEN colomine.plain_shape(ewkb)
        ELSE {postgis}.ST_Force2D({postgis}.ST_GeomFromEWKB(ewkb)) END"""
    if source.frame.scale is None:
        geometry = f"{postgis}.ST_Transform({geometry}, {WGS84})::{postgis}.geography"
    select = f"""
        SELECT $1 + nth - 1 AS nth, sample, is_shape, {geometry} AS geom
        FROM ROWS FROM (unnest($2), unnest($3), unnest($4))
             WITH ORDINALITY AS given (ewkb, sample, is_shape, nth)"""

    def parameters(first: int, ewkb: list[bytes]) -> list[object]:
        own = instances[first : first + len(ewkb)]
        return [first, ewkb, source.instances.sample[own].tolist(), source.is_shape[own].tolist()]

    may_stage = "SELECT has_database_privilege(current_database(), 'TEMPORARY')"
    if connection.is_read_only or not connection.value(may_stage):
        # No table means no index, so every pair is compared.
        ewkb = list(source.geometries.ewkb(source.row[instances]))
        yield f"WITH staged AS MATERIALIZED ({select})", "staged", parameters(0, ewkb)
        return
    first = 0
    for _, ewkb in source.geometries.batches(source.row[instances]):
        opening = f"INSERT INTO {_TABLE}" if first else f"CREATE TABLE {_TABLE} AS"
        connection.rows(opening + select, *parameters(first, ewkb))
        first += len(ewkb)
    connection.rows(f"CREATE INDEX ON {_TABLE} USING gist (geom)")
    connection.rows(f"ANALYZE {_TABLE} (nth)")
    yield "", _TABLE, []
    connection.rows(f"DROP TABLE {_TABLE}")
