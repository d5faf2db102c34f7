"""Precision and recall of `multilevel` on the two planted patterns of a landscape."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import shapely

from benchmarks.landscapes import Landscape


class Score(NamedTuple):
    """Counts of items. The global pattern is one, and so is each region."""

    hits: int
    reported: int
    real: int

    @property
    def precision(self) -> float:
        return self.hits / max(1, self.reported)

    @property
    def recall(self) -> float:
        return self.hits / self.real


def score(landscape: Landscape, rows: list[Any]) -> Score:
    names = sorted(landscape.scene)
    wide, local = ([row for row in rows if row.features == own] for own in (names[:-1], names))
    outlines = [shapely.from_wkb(row.geom) for row in local if row.level == "local"]
    hits = sum(row.level == "global" for row in wide) + sum(
        any(_is_hit(outline, region) for outline in outlines) for region in landscape.regions
    )
    return Score(hits, len(wide) + len(local), 1 + len(landscape.regions))


def pooled(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*scores, strict=True)))


def _is_hit(outline: Any, region: Any) -> bool:
    return outline.intersection(region).area > max(outline.area, region.area) / 2
