"""Storing the neighbours, and mining from them, against mining directly."""

from functools import partial

from benchmarks.answers import require_agreement
from benchmarks.bench import Bench
from benchmarks.cases import Case, with_datasets
from benchmarks.datasets import Dataset
from benchmarks.inputs import GENERATED_DISTANCE, SHENZHEN, SMALL
from benchmarks.interfaces import call_function, mine_by_sql
from benchmarks.memory import backend_memory
from benchmarks.report import Row, ratio, seconds
from benchmarks.timing import best_in_turns, timed

CASES = (Case(SHENZHEN, 100, 0.2), Case(SMALL, GENERATED_DISTANCE, 0.3))


def run(bench: Bench) -> None:
    bench.report.heading("Materialized neighbours")
    bench.report.text(
        "`materialize` runs once, as a connection's first call, and the memory is that call's, "
        "without any parallel workers. It stores every pair, also those of one feature."
    )
    bench.report.table([_measure(bench, *each) for each in with_datasets(bench, CASES)])


def _measure(bench: Bench, case: Case, dataset: Dataset) -> Row:
    with bench.connect() as connection:
        options = {"distance": case.distance}
        storing = timed(partial(call_function, connection, "materialize", dataset.name, options))
        memory = backend_memory(connection)
        [(graph,)] = storing.result
        [(pairs,)] = connection.execute(
            "SELECT pairs FROM colomine.graph WHERE graph_id = %s", [graph]
        )
        connection.execute("VACUUM ANALYZE colomine.vertex, colomine.neighbor")
        mine = partial(mine_by_sql, connection, dataset.name)
        calls = {
            "direct": partial(mine, case.options),
            "graph": partial(mine, {**case.options, "graph": graph}),
        }
        best = best_in_turns(calls, bench.settings.repeats, partial(require_agreement, case.title))
        connection.execute("SELECT colomine.drop_graph(%s)", [graph])
    return {
        "case": case.title,
        "stored pairs": f"{pairs:,}",
        "patterns": f"{len(best['graph'].result.pi):,}",
        "materialize s": seconds(storing.seconds),
        "mine from graph s": seconds(best["graph"].seconds),
        "mine directly s": seconds(best["direct"].seconds),
        "graph / direct": ratio(best["graph"].seconds, best["direct"].seconds),
        **memory.cells(),
    }
