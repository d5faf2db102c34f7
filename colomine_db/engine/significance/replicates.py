"""Participation indexes of one level's patterns, as observed and in every replicate."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime, spoken_duration
from colomine_db.engine.significance.meters import Meter
from colomine_db.engine.significance.nulls import Figures, NullModel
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


class _Outcome(NamedTuple):
    """What one replicate leaves."""

    pooled: Array  # per pattern, comparison and scale
    by_sample: Array  # the same per sample, in fixed point
    drawn: Array | None  # if it is new, and to be kept
    figures: dict[int, Figures] | None


class _Forecast:
    """Says how long a level will take, once a second has shown the pace."""

    def __init__(self, runtime: Runtime, is_last: bool):
        self._runtime, self._is_last, self._is_said = runtime, is_last, False
        self._started = time.monotonic()

    def step(self) -> None:
        progress, elapsed = self._runtime.progress, time.monotonic() - self._started
        if elapsed < 1 or self._is_said:
            return
        self._is_said = True
        seconds = elapsed / max(progress.done, self._runtime.lanes) * (progress.total or 0)
        if seconds >= _LONG_SECONDS:
            more = "" if self._is_last else ", and larger patterns may follow"
            self._runtime.notify(
                f"{progress.stage} will take about {spoken_duration(seconds)}{more}",
                "Fewer features or simulations, or a lower max_size, take less.",
            )


class Replicates:
    """Keeps draws between levels while they fit, and makes the others again from their seeds."""

    def __init__(self, null: NullModel, meter: Meter, plan: Plan, runtime: Runtime):
        self._null, self._meter, self._plan, self._runtime = null, meter, plan, runtime
        self._sites = null.sites
        scratch = runtime.threads * len(self._sites.places) * _SCRATCH_BYTES_PER_SITE
        runtime.claim("replicates at work", scratch, "Lower colomine.threads")
        self._kept: dict[int, Array] = {}
        self._draw_bytes = max(self._sites.points.nbytes, 8 * len(self._sites.places))
        self._room = 0

    def indexes(self, patterns: Array, limits: Array) -> Indexes:
        (count, size), plan, runtime = patterns.shape, self._plan, self._runtime
        comparisons = size if size > 2 and plan.correction != "none" else 1
        self._make_room(limits.size * comparisons, size)
        noun = "pair" if size == 2 else "pattern"
        name = f"testing {count:,} {noun}{'s' * (count > 1)}" + f" of size {size}" * (size > 2)
        runtime.begin(name, total=plan.simulations)
        trial = _Trial(self._null, self._meter, patterns, limits, comparisons, self._room, runtime)
        counts = trial.count(self._sites.points, runtime, trial.observed)
        pooled = np.empty((count, comparisons, plan.simulations + 1, limits.shape[1]))
        pooled[:, :, 0] = trial.pooled(counts)[:, None]
        sums = np.zeros((self._sites.sample_count, count, comparisons, limits.shape[1]), np.int64)
        is_last = size >= min(plan.max_size, len(self._sites.labels)) or not plan.signs(3)
        forecast = _Forecast(runtime, is_last)

        def collect(replicate: int, outcome: _Outcome) -> None:
            pooled[:, :, replicate + 1] = outcome.pooled
            sums[:] += outcome.by_sample
            if outcome.drawn is not None:
                self._kept[replicate] = outcome.drawn
            if outcome.figures:
                self._null.figures[replicate] = outcome.figures
            forecast.step()

        runtime.share_out(trial, plan.simulations, lambda n: (n, self._kept.get(n)), collect)
        runtime.begin("weighing the evidence")
        return Indexes(counts, pooled, sums / (_FIXED_POINT * plan.simulations))

    def _make_room(self, columns: int, size: int) -> None:
        """The level's own arrays come first, and kept draws give way to them."""
        runtime, samples = self._runtime, self._sites.sample_count
        per_column = self._plan.simulations + 16 + samples * (4 + 4 * size) * runtime.threads
        runtime.release("kept replicates")
        runtime.claim("simulated indexes", 8 * columns * per_column, _REMEDY)
        last_level = size >= self._plan.max_size
        self._room = 0 if last_level and size == 2 else runtime.available() // 2 // self._draw_bytes
        self._kept = {nth: drawn for nth, drawn in self._kept.items() if nth < self._room}
        held = min(self._room, self._plan.simulations) * self._draw_bytes
        runtime.claim("kept replicates", held, _REMEDY)


class _Trial:
    """Counts one level's patterns in any replicate. The first `kept` draws are handed back."""

    def __init__(
        self,
        null: NullModel,
        meter: Meter,
        patterns: Array,
        limits: Array,
        comparisons: int,
        kept: int,
        runtime: Runtime,
    ):
        self._null, self._meter, self._patterns, self._limits = null, meter, patterns, limits
        self._comparisons, self._kept = comparisons, kept
        self.observed = self._groups(null.sites.points, runtime)

    def __call__(self, item: tuple[int, Array | None], runtime: Runtime) -> _Outcome:
        (replicate, known), null = item, self._null
        drawn = null.draw(replicate) if known is None else known
        if self._comparisons == 1:
            points = null.all_moved(drawn)
            counts = [self.count(points, runtime, self._groups(points, runtime))]
        else:
            moved: dict[int, Any] = {}
            counts = [
                self._with_one_moved(drawn, n, moved, runtime) for n in range(self._comparisons)
            ]
        by_sample = [
            sample_indexes(null.sites.sample_totals, self._patterns, own) for own in counts
        ]
        return _Outcome(
            np.stack(list(map(self.pooled, counts)), axis=1),
            np.rint(np.stack(by_sample, axis=2) * _FIXED_POINT).astype(np.int64),
            drawn if known is None and replicate < self._kept else None,
            null.figures.get(replicate),
        )

    def pooled(self, counts: Array) -> Array:
        totals = self._null.sites.totals[self._patterns]
        pooled: Array = (counts.sum(axis=0) / totals[..., None]).min(axis=1)
        return pooled

    def count(self, points: Array, runtime: Runtime, groups: dict[int, Any]) -> Array:
        """Return the participants per sample, pattern, member and scale."""
        if self._patterns.shape[1] == 2:
            counts = self._meter.pairs(points, self._limits, runtime.stop)
            runtime.check()
            return counts
        return self._cliques(lambda pattern: [groups[feature] for feature in pattern], runtime)

    def _with_one_moved(
        self, drawn: Array, column: int, groups: dict[int, Any], runtime: Runtime
    ) -> Array:
        def members(pattern: list[int]) -> list[Any]:
            moved, others = pattern[column], pattern[:column] + pattern[column + 1 :]
            if moved not in groups or self._null.depends_on_others:
                points = self._null.one_moved(drawn, moved, others)
                groups[moved] = self._meter.group(moved, points, runtime.stop)
                runtime.check()
            return [groups[f] if f == moved else self.observed[f] for f in pattern]

        return self._cliques(members, runtime)

    def _groups(self, points: Array, runtime: Runtime) -> dict[int, Any]:
        features = np.unique(self._patterns).tolist() if self._patterns.shape[1] > 2 else []
        sites, stop = self._null.sites, runtime.stop
        groups = {f: self._meter.group(f, points[sites.of(f)], stop) for f in features}
        runtime.check()
        return groups

    def _cliques(self, members: Callable[[list[int]], list[Any]], runtime: Runtime) -> Array:
        counts = []
        for pattern, limits in zip(self._patterns.tolist(), self._limits, strict=True):
            counts.append(self._meter.cliques(pattern, members(pattern), limits, runtime.stop))
            runtime.check()
        return np.stack(counts, axis=1)


def sample_indexes(sample_totals: Array, patterns: Array, counts: Array) -> Array:
    """Return the index per sample, pattern and scale, which is 0 where a feature is absent."""
    indexes: Array = (counts / np.maximum(sample_totals[:, patterns], 1)[..., None]).min(axis=2)
    return indexes
