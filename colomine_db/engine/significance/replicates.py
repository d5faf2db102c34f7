"""Participation indexes of one level's patterns, as observed and in every replicate."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime, spoken_duration
from colomine_db.engine.significance.meters import Meter
from colomine_db.engine.significance.nulls import NullModel
from colomine_db.engine.significance.plan import Plan

_REMEDY = "Analyse fewer features, or lower max_size, simulations or scales"
_SCRATCH_BYTES_PER_SITE = 600
# Sums of whole numbers do not depend on the order in which threads add to them.
_FIXED_POINT = 2**40
_LONG_SECONDS = 10


@dataclass(frozen=True)
class Indexes:
    """A comparison is one way to replace a pattern's features: all at once, or one of them."""

    counts: Array  # observed participants per sample, pattern, member and scale
    pooled: Array  # per pattern, comparison, replicate (the observed first) and scale
    sample_means: Array  # of the replicates, per sample, pattern, comparison and scale


class _Forecast:
    """Counts a level's steps, and says how long it will take once a second has shown the pace."""

    def __init__(self, runtime: Runtime, is_last: bool):
        self._runtime, self._is_last = runtime, is_last
        self._unsaid = threading.Lock()

    def step(self, threads_at_work: int) -> None:
        progress = self._runtime.progress
        progress.done += 1
        elapsed = time.monotonic() - progress.started
        if elapsed < 1 or not self._unsaid.acquire(blocking=False):
            return
        pace = elapsed / max(progress.done, threads_at_work) * threads_at_work
        seconds = pace * (progress.total or 0) / self._runtime.threads
        if seconds >= _LONG_SECONDS:
            more = "" if self._is_last else ", and larger patterns may follow"
            self._runtime.notify(
                f"{progress.stage} will take about {spoken_duration(seconds)}{more}",
                "Fewer features or simulations, or a lower max_size, take less.",
            )


class Replicates:
    """Keeps draws between levels while they fit, and makes the others again from their seeds."""

    def __init__(self, null: NullModel, meter: Meter, plan: Plan, runtime: Runtime):
        self._meter = meter
        self._null, self._sites, self._plan, self._runtime = null, null.sites, plan, runtime
        scratch = runtime.threads * len(self._sites.places) * _SCRATCH_BYTES_PER_SITE
        runtime.claim("replicates at work", scratch, "Lower colomine.threads")
        self._kept: dict[int, Array] = {}
        self._draw_bytes = max(self._sites.points.nbytes, 8 * len(self._sites.places))
        self._room = 0
        self._observed_groups: dict[int, Any] = {}

    def indexes(self, patterns: Array, limits: Array) -> Indexes:
        (count, size), plan, sites = patterns.shape, self._plan, self._sites
        comparisons = size if size > 2 and plan.correction != "none" else 1
        self._make_room(limits.size * comparisons, size)
        noun = "pair" if size == 2 else "pattern"
        name = f"testing {count:,} {noun}{'s' * (count > 1)}" + f" of size {size}" * (size > 2)
        steps = plan.simulations if size == 2 else count * (1 + comparisons * plan.simulations)
        self._runtime.begin(name, total=steps)
        is_last = size >= min(plan.max_size, len(sites.labels)) or not plan.signs(3)
        self._forecast, self._threads_at_work = _Forecast(self._runtime, is_last), 1
        counts = self._count(patterns, limits, sites.points)
        pooled = np.empty((count, comparisons, plan.simulations + 1, limits.shape[1]))
        pooled[:, :, 0] = self._pooled(patterns, counts)[:, None]
        sums = np.zeros((sites.sample_count, count, comparisons, limits.shape[1]), np.int64)
        lock, self._threads_at_work = threading.Lock(), self._runtime.threads

        def simulate(replicate: int) -> None:
            drawn = self._draw(replicate)
            groups: dict[int, Any] = {}
            for nth in range(comparisons):
                if comparisons == 1:
                    own = self._count(patterns, limits, self._null.all_moved(drawn))
                else:
                    own = self._count_with_one_moved(patterns, limits, drawn, nth, groups)
                pooled[:, nth, replicate + 1] = self._pooled(patterns, own)
                by_sample = np.rint(
                    sample_indexes(sites.sample_totals, patterns, own) * _FIXED_POINT
                )
                with lock:
                    sums[:, :, nth] += by_sample.astype(np.int64)
            if size == 2:
                self._forecast.step(self._threads_at_work)

        self._runtime.each(simulate, range(plan.simulations))
        self._runtime.begin("weighing the evidence")
        return Indexes(counts, pooled, sums / (_FIXED_POINT * plan.simulations))

    def _make_room(self, columns: int, size: int) -> None:
        """The level's own arrays come first, and kept draws give way to them."""
        runtime, samples = self._runtime, self._sites.sample_count
        per_column = self._plan.simulations + 16 + samples * (2 + 4 * size) * runtime.threads
        runtime.release("kept replicates")
        runtime.claim("simulated indexes", 8 * columns * per_column, _REMEDY)
        last_level = size >= self._plan.max_size
        self._room = 0 if last_level and size == 2 else runtime.available() // 2 // self._draw_bytes
        self._kept = {nth: drawn for nth, drawn in self._kept.items() if nth < self._room}
        held = min(self._room, self._plan.simulations) * self._draw_bytes
        runtime.claim("kept replicates", held, _REMEDY)

    def _draw(self, replicate: int) -> Array:
        if replicate in self._kept:
            return self._kept[replicate]
        drawn = self._null.draw(replicate)
        if replicate < self._room:
            self._kept[replicate] = drawn
        return drawn

    def _pooled(self, patterns: Array, counts: Array) -> Array:
        pooled: Array = (counts.sum(axis=0) / self._sites.totals[patterns][..., None]).min(axis=1)
        return pooled

    def _count(self, patterns: Array, limits: Array, points: Array) -> Array:
        """Return the participants per sample, pattern, member and scale."""
        if patterns.shape[1] == 2:
            counts = self._meter.pairs(points, limits, self._runtime.stop)
            self._runtime.check()
            return counts
        groups = {
            f: self._group(f, points[self._sites.of(f)]) for f in np.unique(patterns).tolist()
        }
        if points is self._sites.points:
            self._observed_groups = groups
        each = zip(patterns.tolist(), limits, strict=True)
        return np.stack([self._cliques(p, [groups[f] for f in p], own) for p, own in each], axis=1)

    def _count_with_one_moved(
        self, patterns: Array, limits: Array, drawn: Array, column: int, groups: dict[int, Any]
    ) -> Array:
        counts = []
        for pattern, own_limits in zip(patterns.tolist(), limits, strict=True):
            moved, others = pattern[column], pattern[:column] + pattern[column + 1 :]
            if moved not in groups or self._null.depends_on_others:
                groups[moved] = self._group(moved, self._null.one_moved(drawn, moved, others))
            members = [groups[f] if f == moved else self._observed_groups[f] for f in pattern]
            counts.append(self._cliques(pattern, members, own_limits))
        return np.stack(counts, axis=1)

    def _group(self, feature: int, points: Array) -> Any:
        group = self._meter.group(feature, points, self._runtime.stop)
        self._runtime.check()
        return group

    def _cliques(self, pattern: list[int], members: list[Any], limits: Array) -> Array:
        counts = self._meter.cliques(pattern, members, limits, self._runtime.stop)
        self._runtime.check()
        self._forecast.step(self._threads_at_work)
        return counts


def sample_indexes(sample_totals: Array, patterns: Array, counts: Array) -> Array:
    """Return the index per sample, pattern and scale, which is 0 where a feature is absent."""
    indexes: Array = (counts / np.maximum(sample_totals[:, patterns], 1)[..., None]).min(axis=2)
    return indexes
