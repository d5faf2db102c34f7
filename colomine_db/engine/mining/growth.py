"""Candidates for patterns whose index may rise with their size, so that no pruning is exact."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb

from colomine_db.engine.runtime import Runtime

Features = tuple[int, ...]
Indexes = Mapping[Features, float]  # of the patterns of one size that were found
Proposer = Callable[[Indexes], Mapping[Features, float]]  # gives each candidate its promise

_BYTES_PER_CANDIDATE = 300
_REMEDY = "Lower max_size, raise min_pi, or analyse fewer features"


@dataclass(frozen=True)
class Growth:
    max_size: int
    max_candidates: int
    exhaustive: bool = False

    def choose(
        self, features: list[int], size: int, found: Indexes, propose: Proposer, runtime: Runtime
    ) -> list[Features]:
        """Return every pair, or the most promising larger candidates, in order."""
        if size == 2 or self.exhaustive:
            runtime.claim("candidates", comb(len(features), size) * _BYTES_PER_CANDIDATE, _REMEDY)
            return list(combinations(features, size))
        runtime.claim("candidates", len(found) * len(features) * _BYTES_PER_CANDIDATE, _REMEDY)
        promise = propose(found)
        runtime.release("candidates")
        if len(promise) > self.max_candidates:
            runtime.notify(
                f"trying {self.max_candidates:,} of {len(promise):,} candidates of size {size}",
                "Raise max_candidates to try more.",
            )
        return sorted(sorted(promise, key=lambda own: (-promise[own], own))[: self.max_candidates])


def with_every_subset(found: Indexes) -> dict[Features, float]:
    """Propose the sets whose subsets were all found, at the least of their indexes."""
    tails, promise = defaultdict(list), {}
    for pattern in sorted(found):
        tails[pattern[:-1]].append(pattern[-1])
    for prefix, lasts in tails.items():
        for pair in combinations(lasts, 2):
            subsets = list(combinations(prefix + pair, len(prefix) + 1))
            if all(subset in found for subset in subsets):
                promise[prefix + pair] = min(found[subset] for subset in subsets)
    return promise


def along_pairs(pairs: Indexes) -> Proposer:
    """Propose each found set with any partner of one of its members, at its best parent's index."""
    partners = defaultdict(set)
    for one, other in pairs:
        partners[one].add(other)
        partners[other].add(one)

    def propose(found: Indexes) -> dict[Features, float]:
        promise: dict[Features, float] = {}
        for pattern, index in found.items():
            for feature in set().union(*(partners[member] for member in pattern)) - set(pattern):
                grown = tuple(sorted((*pattern, feature)))
                promise[grown] = max(index, promise.get(grown, 0))
        return promise

    return propose
