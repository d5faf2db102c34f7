"""Compiles every kernel into numba's cache, so that no call in the server has to."""

import numpy as np

from colomine_db.engine import metric
from colomine_db.engine.instances import Instances
from colomine_db.engine.mining.miner import COUNTERS, Query, mine
from colomine_db.engine.neighbors.distance import distance_graph
from colomine_db.engine.runtime import Runtime


def warm_up() -> None:
    # The last point is far enough to need the grid's numbering of used strips.
    points = np.array([[0, 0], [0, 1], [1, 0], [1e30, 0]], np.float64)
    instances = Instances(np.array([0, 1, 2, 0], np.int32), np.zeros(4, np.int32), points, 3, 1)
    metric.distances(points, np.array([[0, 1]]))
    metric.are_within(points, np.array([[0, 1]]), 1.0)
    graph = distance_graph(instances, 2.0, Runtime())
    for algorithm in COUNTERS:
        mine(graph, Query(0.0, algorithm, samples=1), Runtime())


if __name__ == "__main__":
    warm_up()
