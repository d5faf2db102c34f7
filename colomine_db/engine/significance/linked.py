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
_PLACE, _SCALE = range(2)


class _Arcs(NamedTuple):
    """Each place's linked places, in order."""

    offsets: Array
    heads: Array
    scales: Array


class _Search(NamedTuple):
    """A column is a position in the pattern, and a depth one among the columns still to fill.

    The rarest column goes first. Its cliques then bound the scales of all other places: from above
    for their members, and from below for whatever is around their centres.
    """

    unsorted: Array
    star: Array  # the centre's neighbours in other columns, by column: place and scale
    nearest: Array  # per column, its least scale in the star
    first: Array  # per column, where it starts in the star
    cursor: Array  # per depth, the member of the star that is chosen
    widest: Array  # per depth, the scale of the clique so far
    at_least: Array  # per place
    at_most: Array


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
        sites, size, weights = self.sites, len(pattern), self.weights(pattern)
        column_of = np.full(len(sites.places), -1, np.int16)
        for column, places in enumerate(groups):
            column_of[places] = column
        star, per_depth = (
            np.empty((2, self._greatest_degree, 2), np.int64),
            np.empty((4, size + 1), np.int64),
        )
        bounds = np.full((2, len(sites.places)), _UNLINKED, np.int16)
        search = _Search(star[0], star[1], *per_depth, *bounds)
        counts = np.zeros((sites.sample_count, size, len(limits)), np.int64)
        for nth, column in enumerate(np.argsort([len(places) for places in groups]).tolist()):
            places, sample = groups[column], sites.sample[sites.of(pattern[column])]
            if nth == 0:
                search.at_least[places] = 0
            _tally_cliques(
                self._arcs,
                places,
                sample,
                weights[column],
                column_of,
                nth == 0,
                search,
                counts,
                stop,
            )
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
    is_rarest: bool,
    search: _Search,
    counts: Array,
    stop: Array,
) -> None:
    size = counts.shape[1]
    for site, place in enumerate(places):
        if is_raised(stop):
            return
        if search.at_least[place] < search.at_most[place]:
            at_least = _open_star(arcs, place, column_of, size, search)
            _tighten(
                arcs,
                place,
                column_of[place],
                size,
                max(at_least, search.at_least[place]),
                search,
                stop,
            )
            for member in search.star[: search.first[size] * is_rarest]:
                reached = max(member[_SCALE], search.at_most[place])
                search.at_least[member[_PLACE]] = min(search.at_least[member[_PLACE]], reached)
        if search.at_most[place] != _UNLINKED:
            counts[sample[site], column_of[place], search.at_most[place]] += weight[site]


@inlined
def _open_star(arcs: _Arcs, place: int, column_of: Array, size: int, search: _Search) -> int:
    """Return the scale at which the star first has every column."""
    own, members = column_of[place], 0
    for column in range(size):
        search.nearest[column], search.cursor[column] = _UNLINKED * (column != own), 0
    for arc in range(arcs.offsets[place], arcs.offsets[place + 1]):
        head, member = arcs.heads[np.uint64(arc)], search.unsorted[np.uint64(members)]
        member[_PLACE], member[_SCALE] = head, arcs.scales[np.uint64(arc)]
        members += (column_of[head] >= 0) & (column_of[head] != own)
    for member in search.unsorted[:members]:
        column = column_of[member[_PLACE]]
        search.nearest[column] = min(search.nearest[column], member[_SCALE])
        search.cursor[column] += 1
    at_least, search.first[0] = 0, 0
    for column in range(size):
        at_least = max(at_least, search.nearest[column])
        search.first[column + 1] = search.first[column] + search.cursor[column]
    for member in search.unsorted[:members]:
        column = column_of[member[_PLACE]]
        search.cursor[column] -= 1
        target = search.star[search.first[column] + search.cursor[column]]
        target[_PLACE], target[_SCALE] = member[_PLACE], member[_SCALE]
    return at_least


@inlined
def _tighten(
    arcs: _Arcs, centre: int, own: int, size: int, at_least: int, search: _Search, stop: Array
) -> None:
    """Lower the centre's upper bound to its tightest clique's scale, by branch and bound."""
    star, depth = search.star, 0
    search.cursor[0], search.widest[0] = search.first[int(own == 0)] - 1, at_least
    while depth >= 0 and not is_raised(stop):
        best, end = search.at_most[centre], search.first[depth + (depth >= own) + 1]
        search.cursor[depth] += 1
        if search.cursor[depth] == end or search.widest[depth] >= best:
            depth -= 1
            continue
        member = star[search.cursor[depth]]
        widest = max(search.widest[depth], member[_SCALE])
        for earlier in search.cursor[:depth]:
            if widest < best:
                widest = max(widest, _scale_between(arcs, star[earlier, _PLACE], member[_PLACE]))
        if widest < best and depth + 2 == size:
            search.at_most[centre] = widest
            for chosen in search.cursor[: depth + 1]:
                place = star[chosen, _PLACE]
                search.at_most[place] = min(search.at_most[place], widest)
        elif widest < best:
            depth += 1
            search.cursor[depth] = search.first[depth + (depth >= own)] - 1
            search.widest[depth] = widest


@inlined
def _scale_between(arcs: _Arcs, one: int, other: int) -> int:
    heads = arcs.heads[arcs.offsets[one] : arcs.offsets[one + 1]]
    at = lower_bound(heads, other)
    return (
        int(arcs.scales[arcs.offsets[one] + at])
        if at < len(heads) and heads[at] == other
        else _UNLINKED
    )
