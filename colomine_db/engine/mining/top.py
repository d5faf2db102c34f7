"""The patterns with the highest participation index, with no threshold to start from."""

import heapq
from collections.abc import Iterator

import numpy as np

from colomine_db.engine.mining.condensed import CondensedSearch
from colomine_db.engine.mining.counter import Counter, needed_participants, participation_index
from colomine_db.engine.mining.findings import Findings
from colomine_db.engine.mining.tally import Tally, slice_rows

Rank = tuple[float, int, tuple[int, ...]]  # sorts best first


def find_best(
    counter: Counter, pairs: Tally, findings: Findings, min_pi: float, max_size: int, closed: bool
) -> None:
    """Add patterns to `findings` until its best `top` are the best of all, or of the closed."""
    top, totals = findings.top, counter.layout.totals
    pair_indexes = participation_index(pairs, totals)
    # Each pair is a pattern, and each distinct index among them is that of a closed one.
    floors = np.unique(pair_indexes) if closed else np.sort(pair_indexes)
    bar = max(min_pi, floors[-top]) if len(floors) >= top else min_pi
    search = CondensedSearch(counter, pairs, bar, max_size, closed=True)
    ranks: list[Rank] = []
    best_indexes: list[float] = []
    for pattern in search:
        findings.add(pattern)
        ranks.append(_rank(counter, pattern))
        heapq.heappush(best_indexes, -ranks[-1][0])
        if len(best_indexes) > top:
            heapq.heappop(best_indexes)
        if len(best_indexes) == top:
            search.min_pi = max(search.min_pi, best_indexes[0])
    if not closed:
        for pattern in _best_subsets(counter, ranks, top):
            findings.add(pattern)


def _best_subsets(counter: Counter, queue: list[Rank], top: int) -> Iterator[Tally]:
    """Yield the best patterns' subsets. Any that is not closed ranks just after a superset."""
    counter.runtime.begin("ranking subsets", total=top)
    seen = {features for _, _, features in queue}
    heapq.heapify(queue)
    any_participant = needed_participants(counter.layout.totals, 0)
    for _ in range(top):
        if not queue:
            return
        _, _, features = heapq.heappop(queue)
        subsets = {features[:i] + features[i + 1 :] for i in range(len(features))} - seen
        if len(features) > 2 and subsets:
            seen |= subsets
            tally = counter.prevalent(np.array(sorted(subsets)), any_participant)
            for row in range(len(subsets)):
                heapq.heappush(queue, _rank(counter, slice_rows(tally, row, row + 1)))
            yield tally
        counter.runtime.progress.done += 1


def _rank(counter: Counter, pattern: Tally) -> Rank:
    features = tuple(sorted(pattern.patterns[0].tolist()))
    return -float(participation_index(pattern, counter.layout.totals)[0]), -len(features), features
