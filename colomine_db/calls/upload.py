"""Copy points to the server, into a table that lasts until the transaction ends."""

import hashlib
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.csv
from psycopg import sql

from colomine_db.calls.transaction import Progress, Transaction
from colomine_db.errors import InputError, LimitError
from colomine_db.files.points import Points

_BATCH_ROWS = 50_000
_TITLE_CHARACTERS = 100
_MOST_INLINE_ROWS = 1_000_000
_SQL_TYPES = {
    "id": "bigint",
    "feature": "text",
    "x": "double precision",
    "y": "double precision",
    "sample": "text",
    "time": "timestamptz",
}


def content_name(points: Points) -> str:
    """Return a dataset name that only the same title, rows and SRID lead to."""
    digest = hashlib.sha256(repr((points.srid, points.table.column_names)).encode())
    for _, lines in _csv_batches(points.table):
        digest.update(lines)
    return f"{points.title[:_TITLE_CHARACTERS]}@{digest.hexdigest()[:12]}"


def upload(transaction: Transaction, points: Points) -> str:
    """Copy the points and return a source that selects them."""
    postgis = transaction.postgis_schema()
    _check_srid(transaction, postgis, points.srid)
    may_copy = not transaction.is_read_only and transaction.value(
        "SELECT has_database_privilege(current_database(), 'TEMPORARY')"
    )
    rows = _copied(transaction, points) if may_copy else _inline(points.table)
    others = ", ".join(name for name in points.table.column_names if name not in ("x", "y"))
    geom = f"{postgis}.ST_SetSRID({postgis}.ST_MakePoint(x, y), {points.srid})"
    return f"SELECT {others}, {geom} AS geom FROM {rows}"


def _inline(table: pa.Table) -> str:
    """Spell the rows out in the query, for a connection that cannot create a table."""
    if table.num_rows > _MOST_INLINE_ROWS:
        raise LimitError(
            f"without a temporary table, a file may have {_MOST_INLINE_ROWS:,} rows",
            detail="The connection is read-only, or its role lacks the privilege TEMPORARY.",
            hint="Load the file over another connection, and name the dataset.",
        )
    names = table.column_names
    arrays = (f"{sql.quote(table[name].to_pylist())}::{_SQL_TYPES[name]}[]" for name in names)
    return f"unnest({', '.join(arrays)}) AS upload ({', '.join(names)})"


def _copied(transaction: Transaction, points: Points) -> str:
    columns = ", ".join(f"{name} {_SQL_TYPES[name]}" for name in points.table.column_names)
    # In a caller's own transaction, the last upload may still be there.
    if transaction.value("SELECT to_regclass('pg_temp.colomine_upload') IS NOT NULL"):
        transaction.execute("DROP TABLE pg_temp.colomine_upload")
    transaction.execute(f"CREATE TEMP TABLE colomine_upload ({columns}) ON COMMIT DROP")
    statement = "COPY pg_temp.colomine_upload FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
    with transaction.driver.cursor() as cursor, cursor.copy(statement) as copy:
        for done, lines in _csv_batches(points.table):
            copy.write(lines)
            transaction.listener.progress(Progress("copying rows", done, points.table.num_rows))
    return "pg_temp.colomine_upload"


def _csv_batches(table: pa.Table) -> Iterator[tuple[int, memoryview]]:
    """Arrow writes the shortest digits that read back as the same double, so no bit is lost."""
    for start in range(0, table.num_rows, _BATCH_ROWS):
        batch = table.slice(start, _BATCH_ROWS)
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, sink, pyarrow.csv.WriteOptions(include_header=False))
        yield start + batch.num_rows, memoryview(sink.getvalue()).cast("B")


def _check_srid(transaction: Transaction, postgis: str, srid: int) -> None:
    known = f"SELECT EXISTS (SELECT FROM {postgis}.spatial_ref_sys WHERE srid = {srid})"
    if srid and not transaction.value(known):
        raise InputError(
            f"the database knows no coordinate system {srid}",
            hint="Give an EPSG code that is in spatial_ref_sys, such as 4326, or 0 for none.",
        )
