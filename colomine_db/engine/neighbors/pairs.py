"""The graph of pairs that something else has found."""

import numpy as np

from colomine_db.engine.instances import Instances
from colomine_db.engine.kernel import Array
from colomine_db.engine.metric import Reach
from colomine_db.engine.neighbors.graph import Graph, Nodes, number_nodes
from colomine_db.engine.runtime import Runtime

# A pair as it was read, its copies on the way to both nodes' lists, and those lists.
BYTES_PER_PAIR = 64


def claim_pairs(runtime: Runtime, count: int, remedy: str) -> None:
    runtime.claim("neighbour pairs", count * BYTES_PER_PAIR, remedy)


def graph_of_pairs(instances: Instances, pairs: Array) -> Graph:
    """Merge nothing: two instances on one spot may have been given different neighbours."""
    order = np.argsort(instances.sample, kind="stable")
    site_of = np.empty_like(order)
    site_of[order] = np.arange(len(order))
    nodes, _ = number_nodes(instances, order, site_of)
    return link_nodes(nodes, nodes.of_instance[pairs])


def link_nodes(nodes: Nodes, pairs: Array) -> Graph:
    """Return the graph of pairs of nodes, each given once."""
    pairs = pairs[nodes.feature[pairs[:, 0]] != nodes.feature[pairs[:, 1]]]
    arcs = pairs.astype(np.uint64).ravel()
    arcs <<= np.uint64(32)
    arcs |= pairs[:, ::-1].ravel()
    arcs.sort()
    count = len(nodes.feature)
    offsets = np.searchsorted(arcs, np.arange(count + 1, dtype=np.uint64) << np.uint64(32))
    return Graph(nodes, offsets, arcs.astype(np.uint32), np.empty((count, 0)), Reach(0.0, 0.0, 0.0))
