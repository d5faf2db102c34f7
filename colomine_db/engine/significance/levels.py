"""The test: all pairs first, then the larger patterns that they suggest."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.significance.candidates import connected_candidates, every_subset
from colomine_db.engine.significance.correction import Evidence, weigh_evidence
from colomine_db.engine.significance.meters import Meter, StraightLines
from colomine_db.engine.significance.nulls import NullModel
from colomine_db.engine.significance.plan import Plan
from colomine_db.engine.significance.replicates import Replicates
from colomine_db.engine.significance.scales import Scales

# 2/40 is at most 0.05, whatever the rounding of a quotient.
ALPHA_MARGIN = 1 + 1e-12


@dataclass(frozen=True)
class Level:
    """The tested patterns of one size."""

    patterns: Array
    scales: Array
    evidence: Evidence
    counts: Array  # observed participants per sample, pattern, member and scale
    sample_expected: Array  # per sample, pattern and scale
    untested: int  # candidates past max_candidates

    def scale_count(self, row: int) -> int:
        """Return the number of a pattern's scales, without the repeats of its last."""
        return int(np.searchsorted(self.scales[row], self.scales[row, -1])) + 1


class Finding(NamedTuple):
    """A pattern's longest unbroken run of significant scales in one direction."""

    level: Level
    row: int
    sign: int
    first: int
    lifetime: int
    best: int

    @property
    def features(self) -> list[int]:
        return list(self.level.patterns[self.row].tolist())

    @property
    def score(self) -> float:
        return float(self.sign * self.level.evidence.z[self.row, self.best])


def run_test(
    null: NullModel, plan: Plan, runtime: Runtime, meter: Meter | None = None
) -> tuple[list[Finding], list[Level]]:
    """Return the significant patterns, by lifetime and then score, and all that were tested."""
    sites = null.sites
    runtime.begin("choosing scales")
    scales = Scales(sites, plan, runtime)
    replicates = Replicates(null, meter or StraightLines(sites), plan, runtime)
    levels: list[Level] = []

    def test(patterns: Array, untested: int) -> Level:
        distances, signs = scales.of(patterns), plan.signs(patterns.shape[1])
        watched = scales.with_guards(distances) if -1 in signs else distances
        indexes = replicates.indexes(patterns, scales.limits(watched))
        smallest, tested = sites.totals[patterns].min(axis=1), distances.shape[1]
        evidence = weigh_evidence(indexes.pooled, tested, smallest, signs, plan.correction)
        worst = evidence.comparison[None, :, None]
        expected = np.take_along_axis(indexes.sample_means[..., :tested], worst, axis=2)[:, :, 0]
        counts = indexes.counts[..., :tested]
        levels.append(Level(patterns, distances, evidence, counts, expected, untested))
        held = sum(4 * level.counts.nbytes + 80 * level.scales.size for level in levels)
        runtime.claim("tested patterns", held, "Analyse fewer features, or lower max_size")
        return levels[-1]

    pairs = test(every_subset(len(sites.labels), 2, runtime), 0)
    for candidates in _larger_candidates(pairs, len(sites.labels), plan, runtime):
        most = len(candidates) if plan.correction == "none" else plan.max_candidates
        test(candidates[:most], max(0, len(candidates) - most))
    findings = [finding for level in levels for finding in _findings(level, plan)]
    findings.sort(key=lambda found: (-found.lifetime, -found.score, found.features, -found.sign))
    return findings, levels


def _larger_candidates(
    pairs: Level, features: int, plan: Plan, runtime: Runtime
) -> Iterator[Array]:
    sizes = range(3, min(plan.max_size, features) + 1 if plan.signs(3) else 0)
    if plan.correction == "none":
        yield from (every_subset(features, size, runtime) for size in sizes)
        return
    strength = np.zeros((features, features))
    scores = pairs.evidence.z * _is_significant(pairs, 1, plan)
    strength[pairs.patterns[:, 0], pairs.patterns[:, 1]] = scores.max(axis=1)
    for _, candidates in zip(
        sizes, connected_candidates(strength + strength.T, runtime), strict=False
    ):
        if not len(candidates):
            return
        yield candidates


def _is_significant(level: Level, sign: int, plan: Plan) -> Array:
    evidence = level.evidence
    is_low = evidence.p <= plan.alpha * ALPHA_MARGIN
    significant: Array = is_low & (evidence.sign == sign) & (sign * evidence.z > 0)
    return significant


def _findings(level: Level, plan: Plan) -> Iterator[Finding]:
    for sign in plan.signs(level.patterns.shape[1]):
        significant = _is_significant(level, sign, plan)
        for row in np.flatnonzero(significant.any(axis=1)).tolist():
            scores, runs = sign * level.evidence.z[row], []
            for holds, run in groupby(range(level.scale_count(row)), significant[row].item):
                if holds:
                    scales = list(run)
                    best = max(scales, key=scores.item)
                    runs.append(Finding(level, row, sign, scales[0], len(scales), best))
            yield max(runs, key=lambda found: (found.lifetime, found.score))
