"""Instances of one feature on one spot as a weighted site, which a null model moves as one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colomine_db.engine.instances import Instances
from colomine_db.engine.kernel import Array

_SHARED_SPOTS = 0.1


@dataclass(frozen=True)
class Sites:
    """The analysed features' sites by feature, sample and coordinates, whatever the rows' order.

    Every feature's sites, analysed or not, are the places. They come by sample.
    """

    labels: list[str]
    sample_count: int
    feature: Array
    sample: Array
    weight: Array
    place: Array
    places: Array
    first_place: Array  # sample s has the places first_place[s] to first_place[s + 1]
    place_of_instance: Array

    @cached_property
    def points(self) -> Array:
        return self.places[self.place]

    @cached_property
    def bounds(self) -> Array:
        """Feature f's sites in sample s are those from `bounds[f, s]` to `bounds[f, s + 1]`."""
        samples = self.sample_count
        wanted = np.arange(len(self.labels))[:, None] * samples + np.arange(samples + 1)
        return np.searchsorted(self.feature.astype(np.int64) * samples + self.sample, wanted)

    @cached_property
    def sample_totals(self) -> Array:
        """The instances per sample and feature."""
        before = np.concatenate([[0], np.cumsum(self.weight)])
        return np.diff(before[self.bounds], axis=1).T

    @cached_property
    def totals(self) -> Array:
        return np.asarray(self.sample_totals.sum(axis=0))

    def of(self, feature: int) -> slice:
        return slice(self.bounds[feature, 0], self.bounds[feature, -1])


def features_share_spots(instances: Instances) -> bool:
    """Tell whether stacks are addresses that any feature may use, rather than single things.

    They are if instances on one spot differ in feature a tenth as often as random labels would.
    """
    spots = np.column_stack([instances.sample, *_whereabouts(instances)])
    spot_of = np.unique(spots, axis=0, return_inverse=True)[1]
    stacked = _ordered_pairs(spot_of)
    mixed = stacked - _ordered_pairs(spot_of * instances.feature_count + instances.feature)
    by_chance = 1 - ((instances.totals() / len(instances)) ** 2).sum()
    return bool(mixed > _SHARED_SPOTS * by_chance * stacked)


def _whereabouts(instances: Instances) -> list[Array]:
    """Return the columns in which instances on one spot agree."""
    points = instances.points + 0.0  # -0.0 and 0.0 are one place
    if instances.time is None:
        return list(points.T)
    return [np.unique(instances.time, return_inverse=True)[1], *points.T]


def _ordered_pairs(groups: Array) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes @ (sizes - 1))


def sites_of(instances: Instances, features: Array, labels: list[str], merge: bool = True) -> Sites:
    """Return the sites of some features, given by their codes in order, with their labels."""
    keys = [*_whereabouts(instances), instances.feature, instances.sample]
    order = np.lexsort(keys)
    is_new = np.append(
        True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0) | (not merge)
    )
    place_of_instance = np.empty_like(order)
    place_of_instance[order] = np.cumsum(is_new) - 1
    delegates = order[is_new]
    sample, code = instances.sample[delegates], np.full(instances.feature_count, -1, np.int32)
    code[features] = np.arange(len(features))
    feature = code[instances.feature[delegates]]
    place = np.argsort(feature, kind="stable")[np.count_nonzero(feature < 0) :]
    return Sites(
        labels=labels,
        sample_count=instances.sample_count,
        feature=feature[place],
        sample=sample[place],
        weight=np.bincount(place_of_instance)[place],
        place=place,
        places=instances.points[delegates] + 0.0,
        first_place=np.searchsorted(sample, np.arange(instances.sample_count + 1)),
        place_of_instance=place_of_instance,
    )
