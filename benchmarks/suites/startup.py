"""What a new connection and a new command cost."""

from functools import partial
from typing import NamedTuple

import psycopg

from benchmarks.answers import require_agreement
from benchmarks.bench import Bench
from benchmarks.cases import Case
from benchmarks.datasets import stored
from benchmarks.inputs import GENERATED_DISTANCE, SMALL
from benchmarks.interfaces import mine_by_sql, run_command
from benchmarks.memory import Memory, backend_memory
from benchmarks.report import seconds
from benchmarks.timing import best_in_turns, timed

CASE = Case(SMALL, GENERATED_DISTANCE, 0.3)

_MOST_ADDED_SECONDS = 1
_MOST_HELP_SECONDS = 0.3
_DEFINE_COMPILED = """
CREATE FUNCTION pg_temp.compiled() RETURNS bigint LANGUAGE plpython3u AS $$
import gc
from numba.core.dispatcher import Dispatcher
kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
return sum(sum(kernel.stats.cache_misses.values()) for kernel in kernels)
$$
"""


class _Start(NamedTuple):
    first: float
    second: float
    memory: Memory
    compiled: int


def run(bench: Bench) -> None:
    report, repeats = bench.report, bench.settings.repeats
    report.heading("Starting up")
    with stored(bench, CASE.source):
        starts = [_two_calls(bench) for _ in range(repeats)]
    first, second = min(each.first for each in starts), min(each.second for each in starts)
    compiled = max(each.compiled for each in starts)
    showing = best_in_turns({"help": partial(run_command, "--help")}, repeats)["help"].seconds
    row = {
        "case": CASE.title,
        "first call s": seconds(first),
        "second call s": seconds(second),
        "kernels compiled": str(compiled),
        **starts[0].memory.cells(),
        "`colomine --help` s": seconds(showing),
    }
    report.table([row])
    report.at_most("a connection's first call adds", first - second, _MOST_ADDED_SECONDS, " s")
    report.at_most("a connection's first call compiles", compiled, 0, " kernels")
    report.at_most("`colomine --help`", showing, _MOST_HELP_SECONDS, " s")


def _two_calls(bench: Bench) -> _Start:
    with bench.connect() as connection:
        mine = partial(mine_by_sql, connection, CASE.source.name, CASE.options)
        first, memory, second = timed(mine), backend_memory(connection), timed(mine)
        require_agreement(CASE.title, {"first call": first.result, "second": second.result})
        return _Start(first.seconds, second.seconds, memory, _kernels_compiled(connection))


def _kernels_compiled(connection: psycopg.Connection) -> int:
    """Count the functions that this backend did not find in numba's cache."""
    connection.execute(_DEFINE_COMPILED)
    [(count,)] = connection.execute("SELECT pg_temp.compiled()")
    return count
