"""What each method finds where the right answer is known."""

from typing import Any

from benchmarks import processes
from benchmarks.bench import Bench
from benchmarks.processes import Relation, independent
from benchmarks.trials import trials

SEEDS = 20
SCENARIOS = {
    "S1: rare beside common": (processes.rare_beside_common, {(("A", "B"), "attraction")}),
    "S2: both uniform": (independent(lambda random: processes.uniform(random, 100)), set()),
    "S3: clustered and uniform": (
        lambda random: {"A": processes.tight(random), "B": processes.uniform(random, 100)},
        set(),
    ),
    "S4: tight clusters": (independent(processes.tight), set()),
    "S4: broad clusters": (independent(processes.broad), set()),
    "S5: shared discs": (processes.shared_discs, processes.SHARED_DISCS),
}
METHODS = {
    "default": ("significant", {}),
    "published": ("significant", {"correction": "none", "scale_range": "dataset"}),
    "cluster null": ("significant", {"null_model": "cluster"}),
    "mine, at 0.7 and 0.5": ("mine", {"distance": 0.7, "min_pi": 0.5}),
}
_FAMILYWISE = {"familywise": ("significant", {"correction": "familywise"})}
_WEAK_SEEDS = 3


def run(bench: Bench) -> None:
    bench.report.heading("Scenarios")
    bench.report.text("Data sets in which all that is real is found / in which something false is.")
    chosen = [name for name in SCENARIOS if bench.settings.only in name]
    bench.report.table([_scenario(bench, name) for name in chosen])
    if bench.settings.only in "weak pairs":
        bench.report.text("50 features, of which 20 pairs attract weakly. Means per data set.")
        bench.report.table([_weak_pairs(bench, name) for name in ("fdr", "familywise", "none")])


def _relations(rows: list[Any]) -> set[Relation]:
    return {(tuple(row.features), getattr(row, "direction", "attraction")) for row in rows}


def _scenario(bench: Bench, name: str) -> dict[str, str]:
    (make, real), row = SCENARIOS[name], {"scenario": name}
    has_targets = real is processes.SHARED_DISCS
    for method, call in (METHODS | _FAMILYWISE if has_targets else METHODS).items():
        found = [_relations(rows) for rows in trials(bench, name, SEEDS, make, *call)]
        whole, false = sum(real <= each for each in found), sum(bool(each - real) for each in found)
        row[method] = f"{whole if real else '-'} / {false}"
        if has_targets and len(found) == SEEDS and method == "default":
            bench.report.at_least("all of S5 is found", whole, 19, " of 20")
        if has_targets and len(found) == SEEDS and method == "familywise":
            bench.report.at_most("something false in S5 under familywise", false, 2, " of 20")
    return row


def _weak_pairs(bench: Bench, correction: str) -> dict[str, str]:
    options, real = {"correction": correction, "max_size": 2}, set(processes.WEAK_PAIRS)
    each = trials(bench, "weak pairs", _WEAK_SEEDS, processes.weak_pairs, "significant", options)
    found = [_relations(rows) for rows in each]
    return {
        "correction": correction,
        "planted pairs found": f"{sum(len(own & real) for own in found) / len(found):.1f}",
        "false discoveries": f"{sum(len(own - real) for own in found) / len(found):.1f}",
    }
