"""One input in every form that a contender may want: arrays, a CSV file and a stored dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.inputs import Input
from colomine_db import Colomine


@dataclass(frozen=True)
class Dataset:
    name: str
    file: Path
    srid: int
    labels: np.ndarray
    samples: np.ndarray | None
    places: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)


@contextmanager
def stored(bench: Bench, source: Input) -> Iterator[Dataset]:
    frame = source.frame(bench.settings)
    file = bench.folder / f"{source.name}.csv"
    frame.to_csv(file, index=False)
    with Colomine(bench.dsn, on_notice=lambda text: None) as client:
        client.load(source.name, file, crs=source.srid or None)
    _settle(bench)
    samples = frame["sample"].to_numpy() if "sample" in frame else None
    places = np.ascontiguousarray(frame[["x", "y"]].to_numpy(float))
    yield Dataset(source.name, file, source.srid, frame["feature"].to_numpy(), samples, places)
    # So that a case's time does not depend on which cases ran before it.
    with Colomine(bench.dsn) as client:
        client.drop_dataset(source.name)
    _settle(bench)


def _settle(bench: Bench) -> None:
    """Do now what autovacuum would do in the middle of a measurement."""
    with bench.connect() as connection:
        connection.execute("VACUUM ANALYZE colomine.instance")
