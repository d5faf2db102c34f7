"""A Dask scheduler and one-thread workers, each a process of its own, on loopback only."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

_PROJECT = Path(__file__).parents[1]
_ON_LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
_SECONDS_TO_START = 120


class Workers:
    """Its processes inherit the environment, and so the cache of compiled kernels."""

    def __init__(self, folder: Path):
        self.log, self._file = folder / "dask.log", folder / "scheduler.json"
        self.workers: list[psutil.Popen] = []

    def start_scheduler(self) -> None:
        self._file.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={self._file}")
        self._wait_until(lambda: self._file.exists() and self._file.read_text().endswith("}"))
        self.address: str = json.loads(self._file.read_text())["address"]

    def resize(self, count: int) -> None:
        from distributed import Client

        while len(self.workers) > count:
            self.kill()
        options = "--nthreads=1", "--no-nanny", f"--local-directory={self.log.parent}"
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            self._wait_until(lambda: len(client.nthreads()) == count)

    def kill(self, nth: int = -1) -> None:
        _end(self.workers.pop(nth))

    def cpu_seconds(self) -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in self.workers)

    def _start(self, role: str, *arguments: str) -> psutil.Popen:
        command = [sys.executable, "-m", "dask", role, *arguments, *_ON_LOOPBACK]
        with self.log.open("a") as log:
            return psutil.Popen(command, cwd=_PROJECT, stdout=log, stderr=subprocess.STDOUT)

    def _wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster did not start:\n{self.log.read_text()}")
            time.sleep(0.05)


def _end(process: psutil.Popen) -> None:
    if process.poll() is None:
        process.kill()
    process.wait()


@contextmanager
def running_cluster(folder: Path, count: int) -> Iterator[Workers]:
    cluster = Workers(folder)
    try:
        cluster.start_scheduler()
        cluster.resize(count)
        yield cluster
    finally:
        for process in (*cluster.workers, cluster.scheduler):
            _end(process)
