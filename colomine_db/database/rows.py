"""Reads a source once, as packed geometries, into arrays with one entry per row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from colomine_db.database.connection import Connection, Row
from colomine_db.database.geometries import LONGEST_POINT, Geometries, decode
from colomine_db.database.queries import Query, read_only
from colomine_db.database.skipping import MOST_ROWS, check_row_count
from colomine_db.database.times import NO_TIME, time_expression
from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime
from colomine_db.errors import InputError

# From the server's aggregates to the engine's nodes, at the peak.
_BYTES_PER_ROW = 250
_BYTES_PER_GROUP = 600
_GROUPS_PER_FETCH = 256
_SHORTEST_EWKB = 9
_REMEDY = "Select fewer rows"

_COLUMNS = """feature text, sample text, length int, shape bytea, count bigint, ewkb bytea,
    ids bytea, times bytea"""
_TIMES = """CASE WHEN count(time) > 0
    THEN string_agg(timestamptz_send(coalesce(time, 'infinity')), '') END"""
_GROUPS = """
    SELECT feature, sample, octet_length(ewkb),
           CASE WHEN octet_length(ewkb) > {longest} THEN ewkb END, count(*),
           string_agg(ewkb, '') FILTER (WHERE octet_length(ewkb) <= {longest}), {ids}, {times}
    FROM (
        SELECT feature::text COLLATE "C" AS feature, {sample}::text COLLATE "C" AS sample,
               {postgis}.ST_AsEWKB(geom::{postgis}.geometry, 'NDR') AS ewkb, {id} AS id,
               {time} AS time
        FROM {subquery} LIMIT {limit}
    ) AS packed
    -- An xid can be hashed but not sorted, which keeps the planner from sorting every row.
    GROUP BY 1, 2, 3, 4, '0'::xid"""
_PACKS = "FROM colomine.instance_pack WHERE dataset_id = $1"
# Their owner can edit them, and arrays are sized by what they say.
_WEIGH_PACKS = f"""
    SELECT sum(count)::float8 AS count, coalesce(sum(octet_length(shape)), 0) AS shape_bytes,
           bool_or(times IS NOT NULL) AS has_times,
           bool_and((count > 0 AND octet_length(ids) = 8.0 * count
               AND (times IS NULL OR octet_length(times) = 8.0 * count) AND CASE
               WHEN length IS NULL THEN ewkb IS NULL AND shape IS NULL
               WHEN length > {LONGEST_POINT} THEN ewkb IS NULL AND octet_length(shape) = length
               ELSE length >= {_SHORTEST_EWKB} AND octet_length(ewkb) = length::numeric * count
           END) IS TRUE) AS is_sound
    {_PACKS}"""


@dataclass(frozen=True)
class Labels:
    """Texts in code-point order, and each row's position among them. Null reads as empty."""

    names: list[str]
    codes: Array

    def at(self, rows: Array) -> "Labels":
        """Return the labels of some rows, without the names that none of them has."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.names)) > 0
        names = [name for name, is_used in zip(self.names, used, strict=True) if is_used]
        return Labels(names, (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes])

    def texts(self, rows: Array) -> list[str]:
        return [self.names[code] for code in self.codes[rows].tolist()]


@dataclass(frozen=True)
class Rows:
    feature: Labels
    sample: Labels
    ids: Array | None
    geometries: Geometries
    times: Array | None


def read_rows(connection: Connection, query: Query, numbered: bool, runtime: Runtime) -> Rows:
    """Rows without an id of their own get their position in the source, if `numbered`."""
    has_ids = numbered or "id" in query.types
    by_length: dict[int, list[Row]] = defaultdict(list)
    count = size = 0
    for batch in _groups(connection, query, has_ids, runtime):
        for group in batch:
            by_length[min(group["length"] or 0, LONGEST_POINT + 1)].append(group)
            count += group["count"]
            size += _BYTES_PER_GROUP + 3 * len(group["shape"] or b"")
        runtime.claim("rows", size + count * _BYTES_PER_ROW, _REMEDY)
    check_row_count(count)
    groups = [group for same_length in by_length.values() for group in same_length]
    return Rows(
        _labels(groups, "feature"),
        _labels(groups, "sample"),
        _ids(groups, count) if has_ids else None,
        decode(connection, by_length, runtime),
        _times(groups) if query.is_timed else None,
    )


def store_packs(connection: Connection, query: Query, runtime: Runtime) -> None:
    """Keep a dataset's groups, to be read in place of its instances."""
    rows = f"SELECT $2, row_number() OVER (), * FROM {read_only(_COLUMNS)}"
    packing = _packing(connection, query.timed(), True, runtime)
    connection.rows(f"INSERT INTO colomine.instance_pack {rows}", packing, query.dataset_id)


def _groups(
    connection: Connection, query: Query, has_ids: bool, runtime: Runtime
) -> Iterator[list[Row]]:
    key = query.dataset_id
    if key is not None and _admit_packs(connection, key, query.is_timed, runtime):
        columns = "feature, sample, length, shape, count, ewkb, ids" + ", times" * query.is_timed
        statement = f"SELECT {columns} {_PACKS} ORDER BY pack_id"
        return connection.stream(statement, key, size=_GROUPS_PER_FETCH)
    packing = _packing(connection, query, has_ids, runtime)
    statement = f"SELECT * FROM {read_only(_COLUMNS)}"
    return connection.stream(statement, packing, size=_GROUPS_PER_FETCH)


def _admit_packs(connection: Connection, dataset_id: int, is_timed: bool, runtime: Runtime) -> bool:
    """Return whether the dataset has packs, after refusing any that are unsound or too large."""
    (packs,) = connection.rows(_WEIGH_PACKS, dataset_id)
    if packs["count"] is None or (is_timed and not packs["has_times"]):
        return False
    if not packs["is_sound"]:
        raise InputError(
            "the dataset's rows in colomine.instance_pack have been edited",
            hint=f"Its owner can repair it: DELETE {_PACKS.replace('$1', str(dataset_id))}",
        )
    runtime.claim("rows", packs["count"] * _BYTES_PER_ROW + packs["shape_bytes"], _REMEDY)
    return True


def _packing(connection: Connection, query: Query, has_ids: bool, runtime: Runtime) -> str:
    """Return a query that stops one row past the most that fit."""
    return _GROUPS.format(
        longest=LONGEST_POINT,
        ids="string_agg(int8send(id), '')" if has_ids else "NULL::bytea",
        id=id_expression(query) if has_ids else "NULL",
        times=_TIMES if query.is_timed else "NULL::bytea",
        time=time_expression(query) if query.is_timed else "NULL",
        sample=query.optional("sample"),
        postgis=connection.postgis,
        subquery=query.subquery,
        limit=too_many_rows(runtime),
    )


def too_many_rows(runtime: Runtime) -> int:
    """Return the fewest rows that `read_rows` is sure to refuse."""
    return min(MOST_ROWS, runtime.available("rows") // _BYTES_PER_ROW) + 1


def id_expression(query: Query) -> str:
    return "id::bigint" if "id" in query.types else "row_number() OVER ()"


def _labels(groups: list[Row], column: str) -> Labels:
    texts = [group[column] or "" for group in groups]
    names = sorted(set(texts))
    code_of = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of[text] for text in texts], np.int32)
    return Labels(names, np.repeat(codes, [group["count"] for group in groups]))


def _ids(groups: Iterable[Row], count: int) -> Array:
    ids = np.frombuffer(b"".join(group["ids"] or b"" for group in groups), ">i8").astype(np.int64)
    if len(ids) < count:
        raise bad_ids(f"{count - len(ids):,} rows have none.")
    ordered = np.sort(ids)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        raise bad_ids(f"The id {repeated[0]} occurs more than once.")
    return ids


def _times(groups: Iterable[Row]) -> Array:
    unknown = NO_TIME.to_bytes(8, "big")
    packed = b"".join(group["times"] or unknown * group["count"] for group in groups)
    return np.frombuffer(packed, ">i8").astype(np.int64)


def bad_ids(detail: str) -> InputError:
    return InputError(
        "the column id must be unique and never null",
        detail=detail,
        hint="Leave id out of the SELECT, and the rows are numbered.",
    )
