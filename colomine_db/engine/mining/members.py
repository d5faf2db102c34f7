"""The instances behind one pattern: that of all the features in a graph."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from colomine_db.engine.kernel import Array
from colomine_db.engine.mining.cliques import list_cliques
from colomine_db.engine.mining.counter import needed_participants
from colomine_db.engine.mining.tally import Layout, Tally, lay_out, participating_nodes
from colomine_db.engine.mining.witness import WitnessCounter
from colomine_db.engine.neighbors.graph import Graph
from colomine_db.engine.runtime import Runtime


def participants(graph: Graph, runtime: Runtime) -> Array:
    """Return the instances that are in some row instance."""
    _, tally = _count(graph, runtime)
    if not len(tally.patterns):
        return np.empty(0, np.int64)
    return np.flatnonzero(participating_nodes(graph.nodes, tally)[graph.nodes.of_instance])


def row_instances(graph: Graph, most: int, runtime: Runtime) -> Iterator[tuple[int, ...]]:
    """Return row instances, of which there are at least `most` unless they are all."""
    layout, tally = _count(graph, runtime)
    if not len(tally.patterns):
        return iter(())
    # Rows that are never filled cost no memory, and the caller's limit ends a list this long.
    most = min(most, runtime.available() // (8 * tally.patterns.size) + 1)
    cliques = list_cliques(graph, layout, tally, most, runtime.stop)
    runtime.check()
    merged = np.argsort(graph.nodes.of_instance, kind="stable")
    ends = np.cumsum(graph.nodes.weight)
    firsts = ends - graph.nodes.weight
    return (
        row
        for clique in cliques
        for row in product(*(merged[firsts[node] : ends[node]].tolist() for node in clique))
    )


def _count(graph: Graph, runtime: Runtime) -> tuple[Layout, Tally]:
    runtime.begin("finding participants", total=1)
    layout = lay_out(graph.nodes)
    pattern = np.arange(len(layout.totals))[None, :]
    counter = WitnessCounter(graph, layout, runtime)
    return layout, counter.prevalent(pattern, needed_participants(layout.totals, 0), worth=1)
