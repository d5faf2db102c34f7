"""Rebuilds the graph behind one pattern of a stored run, and returns rows about its instances."""

from collections.abc import Iterable, Iterator
from typing import Any

from colomine_db.analyses.features import feature_codes
from colomine_db.analyses.neighborhoods import Neighborhood
from colomine_db.database import queries
from colomine_db.database.connection import Connection, Row, chunked, to_json
from colomine_db.database.source import Source, read_source
from colomine_db.engine.kernel import Array
from colomine_db.engine.neighbors.graph import Graph
from colomine_db.engine.runtime import Runtime
from colomine_db.errors import InputError

_ROWS_PER_CHUNK = 500


def revisit(
    connection: Connection, options: dict[str, Any], runtime: Runtime
) -> tuple[Source, Graph, Array]:
    """Return the source, the graph on the pattern's features, and the instances in that graph."""
    run = connection.find("run", options["run_id"])
    if run["owner"] != connection.value("SELECT current_user::text"):
        raise InputError(
            f"run {run['run_id']} belongs to {run['owner']}",
            detail="Its source would be executed with your rights.",
            hint="Ask as that role, or repeat the analysis yourself.",
        )
    settings = _at_distance(run["options"], options.get("distance"))
    query = queries.source_query(connection, run["source"])
    # The order decides which row instances come first, and so which are cut off.
    source = read_source(connection, query, runtime, numbered=True).in_order_of_id()
    if source.fingerprint != run["fingerprint"]:
        raise InputError(
            f"the source of run {run['run_id']} has changed since",
            hint="Mine it again. A dataset stored by load stays as it is.",
        )
    neighborhood = Neighborhood.of(connection, source, settings, runtime)
    features = feature_codes(neighborhood.source, options["features"])
    return neighborhood.source, *neighborhood.graph(connection, features, runtime)


def _at_distance(settings: dict[str, Any], distance: float | None) -> dict[str, Any]:
    if distance is None:
        return settings
    if settings["neighborhood"] != "distance":
        raise InputError(
            f"distance does not apply to a run on {settings['neighborhood']}", hint="Leave it out."
        )
    return settings | {"distance": distance, "graph": None}


def as_chunks(rows: Iterable[Row], remedy: str, runtime: Runtime) -> Iterator[str]:
    size = 0
    for chunk in chunked(rows, _ROWS_PER_CHUNK):
        runtime.check()
        text = to_json(chunk)
        size += len(text)
        runtime.claim("result", size, remedy)
        yield text
