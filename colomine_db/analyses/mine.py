"""colomine.mine: the prevalent patterns of a source."""

from collections.abc import Iterator
from typing import Any

from colomine_db.analyses.features import TOO_FEW_FEATURES, choose_features
from colomine_db.analyses.neighbor_options import settle_neighborhood
from colomine_db.analyses.neighborhoods import (
    Neighborhood,
    read_neighborhood,
    rebuilder_of,
    site_map,
)
from colomine_db.analyses.writing import require_savable
from colomine_db.database.connection import Connection
from colomine_db.database.runs import PatternRows, RunRecord
from colomine_db.engine.kernel import Array
from colomine_db.engine.mining import miner
from colomine_db.engine.mining.findings import Pattern
from colomine_db.engine.mining.growing import mine_connected, mine_rebuilt
from colomine_db.engine.mining.growth import Growth
from colomine_db.engine.runtime import Runtime
from colomine_db.options import DEFAULT_MIN_PI


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    require_savable(connection, options)
    settle_neighborhood(connection, options, runtime)
    if options["min_pi"] is None:
        options["min_pi"] = 0.0 if options["top"] else DEFAULT_MIN_PI
    with runtime.timed("read"):
        neighborhood = read_neighborhood(connection, options, runtime)
        source = neighborhood.source
        features, left_out = choose_features(connection, source, options)
    patterns, statistics = _find_patterns(connection, neighborhood, features, runtime)
    record = RunRecord("mine", options, source, features, left_out)
    with record.storing(connection, statistics | neighborhood.facts, runtime) as run_id:
        runtime.begin("storing the patterns", total=statistics["patterns"])
        yield from PatternRows(source, features).write(connection, run_id, patterns, runtime)


def _find_patterns(
    connection: Connection, neighborhood: Neighborhood, features: Array, runtime: Runtime
) -> tuple[Iterator[Pattern], dict[str, int]]:
    options = neighborhood.options
    if len(features) < 2:
        connection.notice(TOO_FEW_FEATURES)
        return iter(()), {"patterns": 0}
    source = neighborhood.source
    names = ("min_pi", "algorithm", "max_size", "keep", "top", "max_patterns")
    query = miner.Query(
        **{name: options[name] for name in names},
        samples=len(source.sample.names) if options["save"] and source.has_samples else 0,
    )
    max_size = min(options["max_size"] or len(features), len(features))
    growth = Growth(max_size, options["max_candidates"], options["exhaustive"])
    if neighborhood.is_rebuilt:
        with runtime.timed("mine"):
            sites, rebuilder = site_map(source, runtime), rebuilder_of(options)
            return mine_rebuilt(
                source.instances, sites, features, rebuilder, query, growth, runtime
            )
    with runtime.timed("neighbors"):
        graph, _ = neighborhood.graph(connection, features, runtime)
    with runtime.timed("mine"):
        if options["shape"] == "connected":
            return mine_connected(graph, query, growth, runtime)
        return miner.mine(graph, query, runtime)
