"""Rows that are returned but not stored."""

from collections.abc import Iterable, Iterator

from colomine_db.database.connection import Row, chunked, to_json
from colomine_db.database.source import Source
from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime

_ROWS_PER_CHUNK = 500


def as_chunks(rows: Iterable[Row], remedy: str, runtime: Runtime) -> Iterator[str]:
    size = 0
    for chunk in chunked(rows, _ROWS_PER_CHUNK):
        runtime.check()
        text = to_json(chunk)
        size += len(text)
        runtime.claim("result", size, remedy)
        yield text


def instance_chunks(
    source: Source, instances: Array, geometries: Iterable[bytes], runtime: Runtime
) -> Iterator[str]:
    """Return the id, sample and feature of some instances, each with a geometry as EWKB."""
    labels = source.sample.texts(instances), source.feature.texts(instances)
    columns = zip(source.ids[instances].tolist(), *labels, geometries, strict=True)
    rows = (
        {"id": id_, "sample": sample or None, "feature": feature, "geom": ewkb.hex()}
        for id_, sample, feature, ewkb in columns
    )
    return as_chunks(rows, "Ask for fewer features", runtime)
