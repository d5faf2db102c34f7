"""Times rivals in turns, so that a slow spell of the machine falls on all of them."""

import gc
import time
from collections.abc import Callable, Collection, Mapping
from typing import Generic, NamedTuple, TypeVar

Result = TypeVar("Result")


class Timed(NamedTuple, Generic[Result]):
    seconds: float
    result: Result


def timed(call: Callable[[], Result]) -> Timed[Result]:
    gc.collect()  # or this call would pay for the garbage of the last
    started = time.perf_counter()
    result = call()
    return Timed(time.perf_counter() - started, result)


def best_in_turns(
    calls: Mapping[str, Callable[[], Result]],
    repeats: int,
    check: Callable[[dict[str, Result]], None] = lambda results: None,
    once: Collection[str] = (),
) -> dict[str, Timed[Result]]:
    """Return each call's fastest run. `check` sees the results of every round.

    The calls named in `once` run in the first round only.
    """
    best: dict[str, Timed[Result]] = {}
    for _ in range(repeats):
        runs = {name: timed(call) for name, call in calls.items()}
        calls = {name: call for name, call in calls.items() if name not in once}
        check({name: run.result for name, run in runs.items()})
        for name, run in runs.items():
            best[name] = min(run, best.get(name, run), key=lambda each: each.seconds)
    return best
