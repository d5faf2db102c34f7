"""Runs one SQL function on many generated data sets, on a connection per thread."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from psycopg import sql

from benchmarks.bench import Bench
from benchmarks.interfaces import Options, call_function
from benchmarks.processes import Scene


def select_of(scene: Scene) -> str:
    features = [feature for feature, points in scene.items() for _ in points]
    x, y = np.concatenate(list(scene.values())).T.tolist()
    rows = sql.SQL("unnest({}::text[], {}, {}) AS given (feature, x, y)").format(features, x, y)
    return f"SELECT feature, ST_MakePoint(x, y) AS geom FROM {rows.as_string()}"


def generator_of(bench: Bench, name: str, nth: int) -> np.random.Generator:
    return np.random.default_rng([bench.settings.seed, zlib.crc32(name.encode()), nth])


def trials(
    bench: Bench,
    name: str,
    count: int,
    make: Callable[[np.random.Generator], Scene],
    function: str,
    options: Options,
) -> list[list[Any]]:
    """Return the rows for each data set. One `name` and seed always give the same data sets."""
    settings = bench.settings
    count = max(1, round(count * settings.scale))

    def share(first: int) -> dict[int, list[Any]]:
        found = {}
        with bench.connect() as connection:
            connection.execute("SET colomine.threads = 1")
            for nth in range(first, count, settings.threads):
                scene = make(generator_of(bench, name, nth))
                given = {**options, "save": False, **({"seed": nth} if function != "mine" else {})}
                found[nth] = call_function(connection, function, select_of(scene), given)
        return found

    with ThreadPoolExecutor(settings.threads) as pool:
        found = {
            nth: rows
            for part in pool.map(share, range(settings.threads))
            for nth, rows in part.items()
        }
    return [found[nth] for nth in range(count)]
