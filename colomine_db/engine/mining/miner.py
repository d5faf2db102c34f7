"""From a graph to its prevalent patterns, best first."""

from collections.abc import Iterator
from dataclasses import dataclass

from colomine_db.engine.mining.algorithms import COUNTERS
from colomine_db.engine.mining.condensed import CondensedSearch
from colomine_db.engine.mining.counter import needed_participants
from colomine_db.engine.mining.findings import Findings, Pattern
from colomine_db.engine.mining.levelwise import walk_levels
from colomine_db.engine.mining.pairs import prevalent_pairs
from colomine_db.engine.mining.tally import lay_out
from colomine_db.engine.mining.top import find_best
from colomine_db.engine.neighbors.graph import Graph
from colomine_db.engine.runtime import Runtime
from colomine_db.options import ALGORITHM, KEEP, MAX_PATTERNS


@dataclass(frozen=True)
class Query:
    """The options of `mine` that the engine sees. Each feature must have an instance."""

    min_pi: float
    algorithm: str = ALGORITHM.default
    max_size: int | None = None
    keep: str = KEEP.default
    top: int | None = None
    max_patterns: int = MAX_PATTERNS.default
    samples: int = 0  # how many to count separately


def mine(graph: Graph, query: Query, runtime: Runtime) -> tuple[Iterator[Pattern], dict[str, int]]:
    """Return the patterns, best first, and counts of the work done."""
    layout = lay_out(graph.nodes)
    needed = needed_participants(layout.totals, query.min_pi)
    pairs = prevalent_pairs(graph, layout, needed, runtime)
    counter = COUNTERS[query.algorithm](graph, layout, runtime)
    findings = Findings(runtime, layout.totals, query.samples, query.top, query.max_patterns)
    max_size, closed = query.max_size or len(needed), query.keep == "closed"
    if query.top and query.keep != "maximal":
        find_best(counter, pairs, findings, query.min_pi, max_size, closed)
    else:
        for tally in (
            walk_levels(counter, pairs, needed, max_size)
            if query.keep == "all"
            else CondensedSearch(counter, pairs, query.min_pi, max_size, closed)
        ):
            findings.add(counter, tally)
    statistics = {
        "patterns": len(findings),
        "nodes": len(graph.nodes.feature),
        "pairs": graph.pair_count,
        **counter.statistics,
    }
    return findings.ranked(), statistics
