"""Counts participants at every scale, wherever a replicate has put the sites."""

from abc import ABC, abstractmethod
from typing import Any

from colomine_db.engine.forest import Forest, plant
from colomine_db.engine.kernel import Array
from colomine_db.engine.significance.critical import count_cliques
from colomine_db.engine.significance.cross import count_pairs
from colomine_db.engine.significance.sites import Sites


class Meter(ABC):
    """Counts are cumulative over the scales, whose squared lengths are `limits`."""

    def __init__(self, sites: Sites):
        self.sites = sites

    @abstractmethod
    def pairs(self, points: Array, limits: Array, stop: Array) -> Array:
        """Count per sample, pair of features, member and scale."""

    @abstractmethod
    def group(self, feature: int, points: Array, stop: Array) -> Any:
        """Prepare one feature's sites for `cliques`."""

    @abstractmethod
    def cliques(self, pattern: list[int], groups: list[Any], limits: Array, stop: Array) -> Array:
        """Count one pattern per sample, member and scale."""

    def weights(self, pattern: list[int]) -> list[Array]:
        return [self.sites.weight[self.sites.of(feature)] for feature in pattern]


class StraightLines(Meter):
    def pairs(self, points: Array, limits: Array, stop: Array) -> Array:
        return count_pairs(self.sites, points, limits, stop)

    def group(self, feature: int, points: Array, stop: Array) -> Forest:
        bounds = self.sites.bounds[feature]
        return plant(points, bounds - bounds[0], stop)

    def cliques(self, pattern: list[int], groups: list[Any], limits: Array, stop: Array) -> Array:
        return count_cliques(groups, self.weights(pattern), limits, stop)
