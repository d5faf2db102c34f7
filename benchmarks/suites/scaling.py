"""Ten times the points at one density, up to a million points with ten million pairs."""

from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.cases import Case, with_datasets
from benchmarks.contest import Outcome, contest
from benchmarks.inputs import GENERATED_DISTANCE, Generated
from benchmarks.report import ABSENT, MB, Report

LARGE = Generated("dense_large", 1_000_000, 20, neighbors=20, group_sizes=(6, 4, 3))
TENTH = replace(LARGE, name="dense_tenth", points=LARGE.points // 10)
# Few patterns have a PI near this threshold, so both sizes have nearly the same ones to find.
CASES = [Case(source, GENERATED_DISTANCE, 0.35) for source in (TENTH, LARGE)]

_WAYS = ("engine", "SQL")
_MOST_GROWTH = 12
_MOST_MB = 600
_PAIRS = 10_000_000


def run(bench: Bench) -> None:
    bench.report.heading("Scaling and memory")
    bench.report.text("The sizes are measured one after the other, each alone in the database.")
    outcomes = [contest(bench, *each, _WAYS) for each in with_datasets(bench, CASES)]
    bench.report.table(
        [{name: cell for name, cell in each.row().items() if cell != ABSENT} for each in outcomes]
    )
    if len(outcomes) < len(CASES):
        bench.report.skip("the scaling targets: --only left out a size")
        return
    tenth, large = outcomes
    for way in _WAYS:
        growth = large.seconds[way] / tenth.seconds[way]
        what = f"{tenth.points:,} to {large.points:,} points: growth of {way} time"
        bench.report.at_most(what, growth, _MOST_GROWTH, "x")
    _judge_memory(bench.report, large)


def _judge_memory(report: Report, large: Outcome) -> None:
    size = f"{large.points:,} points with {large.answer.pairs:,} pairs"
    if large.memory.peak is None:
        report.skip("the memory target: this system does not report a backend's peak")
    elif large.points != LARGE.points or large.answer.pairs < _PAIRS:
        report.skip(f"the memory target: it is not set for {size}")
    else:
        what = f"{size}: backend's peak, shared buffers included"
        report.at_most(what, large.memory.peak / MB, _MOST_MB, " MB")
