"""colomine.participants: the instances that take part in a pattern."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from colomine_db.analyses.revisit import as_chunks, revisit
from colomine_db.database.connection import Connection
from colomine_db.engine.mining.members import participants
from colomine_db.engine.runtime import Runtime


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    source, graph, chosen = revisit(connection, options, runtime)
    found = chosen[participants(graph, runtime)]
    found = found[np.argsort(source.ids[found])]
    columns = (
        source.ids[found].tolist(),
        source.sample.texts(found),
        source.feature.texts(found),
        source.geometries.ewkb(source.row[found]),
    )
    rows = (
        {"id": id_, "sample": sample or None, "feature": feature, "geom": ewkb.hex()}
        for id_, sample, feature, ewkb in zip(*columns, strict=True)
    )
    return as_chunks(rows, "Ask for a smaller pattern", runtime)
