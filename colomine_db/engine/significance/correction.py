"""From observed and replicate indexes to z-scores and p-values, corrected for the many looks."""

from dataclasses import dataclass

import numpy as np

from colomine_db.engine.kernel import Array

_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Evidence:
    """Arrays per pattern and scale, of the comparison in which the pattern does worst."""

    comparison: Array
    pi: Array
    expected_pi: Array
    low: Array  # the 95% envelope of the replicates
    high: Array
    z: Array
    sign: Array  # the tested direction that z favours
    raw_p: Array
    p: Array


def weigh_evidence(
    indexes: Array, tested: int, smallest: Array, signs: list[int], correction: str
) -> Evidence:
    """Judge `indexes[pattern, comparison, replicate, scale]`, whose replicate 0 is the observed.

    Scales past the first `tested` count only for the maxima that judge segregation.
    `smallest` holds each pattern's least feature count.
    """
    step = max(1, _VALUES_AT_ONCE // indexes[0].size)
    parts = [
        _standardize(indexes[first : first + step], tested, smallest[first : first + step], signs)
        for first in range(0, len(indexes), step)
    ]
    maxima, *columns = (np.concatenate(column) for column in zip(*parts, strict=True))
    columns = [column[:, :tested] for column in columns]
    z, sign, raw_p = columns[-3:]
    p = raw_p
    if correction != "none":
        own, guarded = (_CORRECTIONS[correction](z * sign, maxima[:, :, nth]) for nth in (0, 1))
        p = np.where(sign < 0, guarded, own)
    return Evidence(*columns, p=p)  # type: ignore[misc]


def _standardize(
    indexes: Array, tested: int, smallest: Array, signs: list[int]
) -> tuple[Array, ...]:
    """Return each replicate's greatest score per pattern, then the fields of `Evidence` but p.

    The greatest comes twice: over the tested scales, and over all.
    """
    # The floor keeps one participant more or less from counting as many deviations.
    floor = 1 / smallest[:, None, None, None] ** 2
    # Centring on the observed first makes z exactly 0 where every replicate equals it.
    excess = indexes - indexes[:, :, :1]
    z = excess - excess.mean(axis=2, keepdims=True)
    z /= np.sqrt(excess.var(axis=2, keepdims=True) + floor)
    by_scale = np.max([(sign * z[:, :, 1:]).max(axis=1) for sign in signs], axis=0)
    maxima = np.dstack([by_scale[..., :tested].max(axis=2), by_scale.max(axis=2)])
    comparison = z[:, :, 0].argmin(axis=1)
    least = z[:, :, 0].min(axis=1)
    sign = np.where(least < 0, min(signs), max(signs))
    as_extreme = (excess * sign[:, None, None] >= 0).mean(axis=2).max(axis=1)
    replicates = np.take_along_axis(indexes[:, :, 1:], comparison[:, None, None], axis=1)[:, 0]
    low, high = np.quantile(replicates, [0.025, 0.975], axis=1)
    pi, expected = indexes[:, 0, 0], replicates.mean(axis=1)
    return maxima, comparison, pi, expected, low, high, least, sign, as_extreme


def _at_least(values: Array, thresholds: Array) -> Array:
    """Return how many of the values reach each threshold."""
    return values.size - np.searchsorted(np.sort(values, axis=None), thresholds)


def _familywise(scores: Array, maxima: Array) -> Array:
    """The single-step maximum statistic of Westfall and Young (1993)."""
    p: Array = (1 + _at_least(maxima.max(axis=0), scores)) / (maxima.shape[1] + 1)
    return p


def _false_discovery_rate(scores: Array, maxima: Array) -> Array:
    """Patterns that chance takes to a score, over patterns observed there, made monotone."""
    bests = np.sort(scores.max(axis=1))

    def rate(thresholds: Array) -> Array:
        by_chance = (1 + _at_least(maxima, thresholds)) / (maxima.shape[1] + 1)
        rates: Array = by_chance / np.maximum(1, _at_least(bests, thresholds))
        return rates

    least_so_far = np.minimum.accumulate(np.concatenate([[1.0], rate(bests)]))
    p: Array = np.minimum(rate(scores), least_so_far[np.searchsorted(bests, scores)])
    return p


_CORRECTIONS = {"familywise": _familywise, "fdr": _false_discovery_rate}
