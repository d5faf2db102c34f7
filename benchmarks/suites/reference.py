"""The cases on which public miners were compared."""

from benchmarks.bench import Bench
from benchmarks.cases import Case
from benchmarks.contest import BASELINE_FLOOR_SECONDS, compare
from benchmarks.inputs import GENERATED_DISTANCE, SCBI, SHENZHEN, Generated, Real

SPARSE = Generated("sparse_20_features", 1_000_000, 20, neighbors=2, group_sizes=(8, 6, 5))
CASES = (
    Case(SHENZHEN, 200, 0.3),
    Case(SHENZHEN, 300, 0.4),
    Case(SCBI, 10.01, 0.1),
    Case(Real("portland_crime_2014"), 50, 0.2),
    Case(Real("lansing"), 0.1505, 0.3),
    Case(SPARSE, GENERATED_DISTANCE, 0.3),
)


def run(bench: Bench) -> None:
    bench.report.heading("Reference cases")
    bench.report.text(
        "A case is data, distance and min_pi, with min_instances 1. Pairs are of different "
        "features, after merging stacked points. The *baseline* (one thread) and the *engine* go "
        "from labels and coordinates in memory to named patterns. *SQL* and the Python *client* "
        "read a stored dataset, store the run and fetch its rows, on an open connection. The "
        "*command* line also starts Python and a backend, and prints JSON; it runs only once. "
        "All must agree on every pattern and PI. Speed targets apply where the baseline needs over "
        f"{BASELINE_FLOOR_SECONDS} s."
    )
    compare(bench, CASES)
