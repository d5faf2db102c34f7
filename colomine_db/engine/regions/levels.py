"""One sample's global and local patterns (Liu, Liu and Cai, 2019)."""

from typing import NamedTuple

from colomine_db.engine.instances import Instances
from colomine_db.engine.kernel import Array
from colomine_db.engine.mining.counter import needed_participants
from colomine_db.engine.mining.growth import Features, Growth, with_every_subset
from colomine_db.engine.mining.rebuilt import Rebuilder
from colomine_db.engine.planar.sitemap import SiteMap
from colomine_db.engine.regions.local import Region, RegionRule, find_regions
from colomine_db.engine.runtime import Runtime


class Tried(NamedTuple):
    features: Features
    level: str | None  # global, local, or neither
    pi: float
    counts: Array
    totals: Array
    regions: list[Region]


def find_levels(
    instances: Instances,
    sites: SiteMap,
    features: list[int],
    rebuilder: Rebuilder,
    rule: RegionRule,
    growth: Growth,
    runtime: Runtime,
) -> list[Tried]:
    """Return every candidate that was tried, by size and then by features."""

    def judge(pattern: Features, share: Runtime) -> Tried:
        counted = rebuilder.count(instances, sites, pattern, share)
        counts, totals = counted.tally.counts[0], counted.counter.layout.totals
        if (counts >= needed_participants(totals, rule.min_pi)).all():
            return Tried(pattern, "global", counted.pi, counts, totals, [])
        regions = find_regions(counted, sites, rule, share) if counted.pi else []
        return Tried(pattern, "local" if regions else None, counted.pi, counts, totals, regions)

    tried: list[Tried] = []
    found: dict[Features, float] = {}
    for size in range(2, min(growth.max_size, len(features)) + 1):
        candidates = growth.choose(features, size, found, with_every_subset, runtime)
        runtime.begin(f"trying {len(candidates):,} patterns of size {size}", total=len(candidates))
        level = runtime.map_alone(judge, candidates)
        found = {each.features: each.pi for each in level if each.level}
        tried += level
        corners = sum(
            len(ring) + 50 for each in tried for own in each.regions for ring in own.rings
        )
        runtime.claim("regions", 100 * corners, "Lower max_size, or raise min_size_index")
    return tried
