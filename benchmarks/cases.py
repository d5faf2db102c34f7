"""A question to put to every miner."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from benchmarks.bench import Bench
from benchmarks.datasets import Dataset, stored
from benchmarks.inputs import Input, Unavailable


@dataclass(frozen=True)
class Case:
    source: Input
    distance: float | None
    min_pi: float
    more: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        parts = [self.source.name, *([] if self.distance is None else [f"{self.distance:g}"])]
        more = (f"{name} {value}" for name, value in self.more.items())
        return ", ".join([*parts, f"{self.min_pi:g}", *more])

    @property
    def options(self) -> dict[str, Any]:
        """The options of `mine`. Rare features stay in, since other miners keep them too."""
        distance = {} if self.distance is None else {"distance": self.distance}
        return {**distance, "min_pi": self.min_pi, "min_instances": 1, **self.more}

    @property
    def is_plain(self) -> bool:
        """Whether it asks what any miner answers: all patterns within a planar distance."""
        return not self.more and not self.source.srid


def with_datasets(bench: Bench, cases: Iterable[Case]) -> Iterator[tuple[Case, Dataset]]:
    """Yield the chosen cases that have their input. Successive cases share a stored dataset."""
    chosen = (case for case in cases if bench.settings.only in case.title)
    for source, group in groupby(chosen, lambda case: case.source):
        try:
            with stored(bench, source) as dataset:
                for case in group:
                    print(f"Measuring {case.title}", file=sys.stderr)
                    yield case, dataset
        except Unavailable as reason:
            bench.report.skip(str(reason))
