"""Counts on fixed places whose links are known, as under a time window or along a network.

Only labels move, so each link is measured once, and keeps the first scale that reaches it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array, inlined, is_raised, kernel
from colomine_db.engine.metric import TIE_FACTOR
from colomine_db.engine.neighbors.graph import lower_bound
from colomine_db.engine.significance.meters import Meter
from colomine_db.engine.significance.sites import Sites

_UNLINKED = 2**15 - 1
_PLACE, _SCALE, _COLUMN = range(3)


class _Arcs(NamedTuple):
    """Each place's linked places, in order."""

    offsets: Array
    heads: Array
    scales: Array


class _Search(NamedTuple):
    """A column is a position in the pattern, and a depth one among the columns still to fill."""

    star: Array  # the centre's neighbours in other columns: place, scale and column
    nearest: Array  # per column, its least scale in the star
    cursor: Array  # per depth, the member of the star that is chosen
    widest: Array  # per depth, the scale of the clique so far


def by_number(sites: Sites) -> Sites:
    """Return the sites with each place's number for its coordinates, as `Linked` wants them."""
    return replace(sites, places=np.arange(len(sites.places))[:, None])


class Linked(Meter):
    """Every pattern has the same `distances`, and no pair is longer than the last."""

    def __init__(self, sites: Sites, pairs: Array, lengths: Array, distances: list[float]):
        super().__init__(sites)
        scales = np.searchsorted(np.array(distances[:-1]) * TIE_FACTOR, lengths).astype(np.int16)
        tails, heads = pairs.ravel(), pairs[:, ::-1].ravel()
        order = np.argsort(tails * np.int64(len(sites.places)) + heads)
        offsets = np.searchsorted(tails[order], np.arange(len(sites.places) + 1))
        self._arcs = _Arcs(offsets, heads[order].astype(np.uint32), scales[order >> 1])
        self._greatest_degree = int(np.diff(offsets).max())

    def pairs(self, points: Array, limits: Array, stop: Array) -> Array:
        sites, features, places = self.sites, len(self.sites.labels), points.ravel()
        holder = np.full(len(sites.places), features, np.uint32)
        holder[places] = sites.feature
        counts = np.zeros((sites.sample_count, features, features + 1, limits.shape[1]), np.int32)
        nearest = np.full(features + 1, _UNLINKED, np.int16)
        _tally_pairs(self._arcs, places, sites.sample, sites.weight, holder, nearest, counts, stop)
        one, other = np.triu_indices(features, 1)
        return np.stack([counts[:, one, other], counts[:, other, one]], axis=2).cumsum(axis=-1)

    def group(self, feature: int, points: Array, stop: Array) -> Array:
        return points.ravel()

    def cliques(self, pattern: list[int], groups: list[Any], limits: Array, stop: Array) -> Array:
        sites, size = self.sites, len(pattern)
        column_of = np.full(len(sites.places), -1, np.int16)
        for column, places in enumerate(groups):
            column_of[places] = column
        star = np.empty((self._greatest_degree, 3), np.int64)
        search = _Search(star, *np.empty((3, size + 1), np.int64))
        counts = np.zeros((sites.sample_count, size, len(limits)), np.int64)
        for feature, places, weight in zip(pattern, groups, self.weights(pattern), strict=True):
            sample = sites.sample[sites.of(feature)]
            _tally_cliques(self._arcs, places, sample, weight, column_of, search, counts, stop)
        return counts.cumsum(axis=-1)


@kernel
def _tally_pairs(
    arcs: _Arcs,
    places: Array,
    sample: Array,
    weight: Array,
    holder: Array,
    nearest: Array,
    counts: Array,
    stop: Array,
) -> None:
    """Add each site, for each feature around it, at the scale of the nearest."""
    for site, place in enumerate(places):
        if is_raised(stop):
            return
        own = slice(arcs.offsets[place], arcs.offsets[place + 1])
        heads, scales = arcs.heads[own], arcs.scales[own]
        for i in range(len(heads)):
            nearest[holder[heads[i]]] = min(nearest[holder[heads[i]]], scales[i])
        for head in heads:
            other = holder[head]
            if nearest[other] != _UNLINKED:
                counts[sample[site], holder[place], other, nearest[other]] += weight[site]
                nearest[other] = _UNLINKED


@kernel
def _tally_cliques(
    arcs: _Arcs,
    places: Array,
    sample: Array,
    weight: Array,
    column_of: Array,
    search: _Search,
    counts: Array,
    stop: Array,
) -> None:
    size = counts.shape[1]
    for site, place in enumerate(places):
        if is_raised(stop):
            return
        members, at_least = _open_star(arcs, place, column_of, size, search)
        if at_least != _UNLINKED:
            star, own = search.star[:members], column_of[place]
            scale = _tightest_clique(arcs, star, own, size, at_least, search, stop)
            if scale != _UNLINKED:
                counts[sample[site], own, scale] += weight[site]


@inlined
def _open_star(
    arcs: _Arcs, place: int, column_of: Array, size: int, search: _Search
) -> tuple[int, int]:
    """Return the star's size, and the scale at which it first has every column."""
    for column in range(size):
        search.nearest[column] = 0 if column == column_of[place] else _UNLINKED
    members = 0
    for arc in range(arcs.offsets[place], arcs.offsets[place + 1]):
        column = column_of[arcs.heads[arc]]
        if column >= 0 and column != column_of[place]:
            member = search.star[members]
            member[_PLACE], member[_SCALE] = arcs.heads[arc], arcs.scales[arc]
            member[_COLUMN], members = column, members + 1
            search.nearest[column] = min(search.nearest[column], arcs.scales[arc])
    at_least = 0
    for scale in search.nearest[:size]:
        at_least = max(at_least, scale)
    return members, at_least


@inlined
def _tightest_clique(
    arcs: _Arcs, star: Array, own: int, size: int, at_least: int, search: _Search, stop: Array
) -> int:
    """Return the least scale of a clique with the centre, by branch and bound."""
    best, depth = _UNLINKED, 0
    search.cursor[0], search.widest[0] = -1, at_least
    while depth >= 0 and not is_raised(stop):
        search.cursor[depth] += 1
        if search.cursor[depth] == len(star) or search.widest[depth] >= best:
            depth -= 1
            continue
        member = star[search.cursor[depth]]
        if member[_COLUMN] != depth + (depth >= own):
            continue
        widest = max(search.widest[depth], member[_SCALE])
        for earlier in search.cursor[:depth]:
            if widest < best:
                widest = max(widest, _scale_between(arcs, star[earlier, _PLACE], member[_PLACE]))
        if widest < best and depth + 2 == size:
            best = widest
        elif widest < best:
            depth += 1
            search.cursor[depth], search.widest[depth] = -1, widest
    return best


@inlined
def _scale_between(arcs: _Arcs, one: int, other: int) -> int:
    heads = arcs.heads[arcs.offsets[one] : arcs.offsets[one + 1]]
    at = lower_bound(heads, other)
    return (
        int(arcs.scales[arcs.offsets[one] + at])
        if at < len(heads) and heads[at] == other
        else _UNLINKED
    )
