"""Runs the engine's tasks on a Dask cluster. Workers get arrays, never the database's address."""

import hashlib
import io
import pickle
import re
import time
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

from colomine_db.database.package import package_files
from colomine_db.engine.runtime import Runtime, Stopped
from colomine_db.errors import ColomineError, InputError

Task = Callable[[Any, Runtime], Any]

_SECONDS_TO_CONNECT = 10
_POLL_SECONDS = 0.1
_BATCH_SECONDS = 0.1  # a shorter task would cost more to schedule than to run
_SECONDS_BEFORE_NOTICE = 5
_SHARE_OF_WORKER_MEMORY = 0.5  # Dask starts to spill and pause a little above this
_START_WORKERS = "Start workers that have the same version of colomine-db: dask worker ADDRESS"


class DaskCluster:
    """A connection to a scheduler, for one call. It listens on no port."""

    def __init__(self, address: str):
        self._client = _connect(address)
        self._job: str | None = None
        self._futures: dict[Any, range] = {}
        self._look_at_workers()

    def close(self) -> None:
        """Stop the tasks that are waiting, and the kernels that are running."""
        with suppress(Exception):  # the scheduler may be gone, which stops them too
            self._end_job()
        self._client.close()

    def each(
        self,
        task: Task,
        count: int,
        load: Callable[[int], Any],
        collect: Callable[[int, Any], None],
        runtime: Runtime,
    ) -> None:
        """Arguments travel inside tasks, since Dask recomputes those but not scattered data."""
        self._job = job = uuid.uuid4().hex
        recipe = self._submit(bytes, _pickled(task, runtime))
        memory = min(self._memory, runtime.max_memory)
        finished: SimpleQueue[Any] = SimpleQueue()
        first, size = 0, 1
        while first < count or self._futures:
            while first < count and len(self._futures) < 2 * self.lanes + 1:
                numbers = range(first, min(first + size, count))
                batch = _Batch(job, _engine_digest(), memory, list(map(load, numbers)))
                future, first = self._submit(_run, batch, recipe), numbers.stop
                self._futures[future] = numbers
                future.add_done_callback(finished.put)
            future = self._next(finished, runtime)
            (results, seconds), numbers = _result(future), self._futures.pop(future)
            for nth, result in zip(numbers, results, strict=True):
                collect(nth, result)
            fair = (count - first) // (4 * self.lanes)
            size = max(1, min(int(_BATCH_SECONDS * len(numbers) / seconds), fair))
        self._end_job()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, key=f"colomine-{uuid.uuid4().hex}")

    def _next(self, finished: "SimpleQueue[Any]", runtime: Runtime) -> Any:
        look_at = time.monotonic() + _SECONDS_BEFORE_NOTICE
        while True:
            runtime.check()
            with suppress(Empty):
                return finished.get(timeout=_POLL_SECONDS)
            if time.monotonic() > look_at:
                look_at += _SECONDS_BEFORE_NOTICE
                if not self._look_at_workers():
                    runtime.notify("waiting for the cluster to have a worker", _START_WORKERS)

    def _look_at_workers(self) -> bool:
        workers = self._client.scheduler_info(n_workers=-1).get("workers", {}).values()
        self.lanes = max(1, sum(worker["nthreads"] for worker in workers))
        limits = [own["memory_limit"] / own["nthreads"] for own in workers if own["memory_limit"]]
        self._memory = int(_SHARE_OF_WORKER_MEMORY * min(limits, default=2**62))
        return bool(workers)

    def _end_job(self) -> None:
        job, self._job = self._job, None
        if job:
            self._client.cancel(list(self._futures))
            self._client.run(_end, job, on_error="ignore")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ColomineError(
            "a cluster needs Dask, which is not installed",
            hint="Install colomine-db with its extra: pip install '.[cluster]'",
        ) from None
    if not re.fullmatch(r"((tcp|tls|ws|wss)://)?[^\s@/]+:\d{1,5}/?", address):
        # The text is not repeated, as it may be a database's address with a password.
        raise InputError(
            "cluster is not the address of a Dask scheduler",
            hint="Give its host and port, as in tcp://127.0.0.1:8786.",
        )
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise ColomineError(
            f"cannot reach the Dask scheduler at {address}",
            detail=str(error),
            hint="Check that it is running, and Dask's settings for TLS.",
        ) from None


def _result(future: Any) -> tuple[list[Any], float]:
    try:
        found: tuple[list[Any], float] = future.result()
        return found
    except ColomineError:
        raise
    except Exception as error:  # lost connections, killed workers and missing modules
        raise ColomineError(
            "the cluster could not finish the work",
            detail=f"{type(error).__name__}: {error}",
            hint=f"Nothing was stored. See the cluster's logs. {_START_WORKERS}",
        ) from None


def _pickled(task: Task, runtime: Runtime) -> bytes:
    """Wherever the task refers to the runtime or its stop flag, a worker puts in its own."""
    from cloudpickle import Pickler

    stream = io.BytesIO()
    pickler = Pickler(stream)
    pickler.persistent_id = lambda item: {id(runtime): 0, id(runtime.stop): 1}.get(id(item))
    pickler.dump(task)
    return stream.getvalue()


@cache
def _engine_digest() -> str:
    files = package_files()
    sources = (files[name] for name in sorted(files) if name.startswith("engine/"))
    return hashlib.sha256(b"".join(sources)).hexdigest()


# The rest runs in the workers.


class _Batch:
    """Not a tuple or a dataclass, which Dask would search for futures."""

    def __init__(self, job: str, digest: str, memory: int, items: list[Any]):
        self.job, self.digest, self.memory, self.items = job, digest, memory, items


class _Job:
    def __init__(self) -> None:
        self.runtime, self.lock = Runtime(), Lock()
        self.task: Task | None = None


@lru_cache(maxsize=8)  # which bounds what clients that were killed leave behind
def _job_named(name: str) -> _Job:
    return _Job()


def _run(batch: _Batch, recipe: bytes) -> tuple[list[Any], float]:
    if batch.digest != _engine_digest():
        raise ColomineError("a worker has another version of the engine", hint=_START_WORKERS)
    job = _job_named(batch.job)
    with job.lock:
        if job.task is None:
            unpickler = _Unpickler(io.BytesIO(recipe))
            unpickler.own = job.runtime, job.runtime.stop
            job.task = unpickler.load()
        task, started = job.task, time.perf_counter()
        job.runtime.max_memory = batch.memory
    results = []
    with suppress(Stopped):  # nobody is waiting for them
        for item in batch.items:
            job.runtime.check()
            results.append(task(item, job.runtime.alone(batch.memory)))
    return results, time.perf_counter() - started + 1e-6


class _Unpickler(pickle.Unpickler):
    own: tuple[object, object]

    def persistent_load(self, position: int) -> object:
        return self.own[position]


def _end(name: str) -> None:
    job = _job_named(name)
    job.runtime.close()
    job.task = None
