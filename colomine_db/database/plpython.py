"""The connection inside a server process.

Only the main thread may talk to PostgreSQL, and a cancel takes effect only while it does. So the
analysis runs in a worker thread, and the main thread runs its statements and polls in between.
"""

import ctypes
import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from colomine_db.database.connection import Connection, Row, StatementError

if TYPE_CHECKING:
    from colomine_db.engine.runtime import Progress, Runtime

Result = TypeVar("Result")
Request = tuple[Literal["call", "return", "raise"], Any]

PROGRESS_SQLSTATE = "00P01"
_QUERY_CANCELED = "57014"
_POLL_SECONDS = 0.05
_SECONDS_TO_STOP = 0.4
_BYTES_WORTH_RETURNING = 2**27
_SQL_TYPES = {bool: "boolean", int: "bigint", float: "float8", str: "text", bytes: "bytea"}


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Threads started here, by libraries too, never run PostgreSQL's signal handlers."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ServerConnection(Connection):
    def __init__(self, plpy: Any):
        self._plpy = plpy
        self._main_thread = threading.current_thread()
        self._requests: SimpleQueue[Request] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._last_error: BaseException | None = None

    def rows(self, statement: str, *parameters: object) -> list[Row]:
        def execute() -> list[Row]:
            plan = self._plpy.prepare(statement, [_sql_type(value) for value in parameters])
            return list(self._plpy.execute(plan, parameters))

        return self._on_main_thread(execute)

    def notice(self, message: str, hint: str | None = None) -> None:
        self._on_main_thread(lambda: self._plpy.notice(message, **({"hint": hint} if hint else {})))

    def supervise(self, work: Callable[[], Result], runtime: "Runtime", interval: float) -> Result:
        """Run `work` in a worker thread, with a notice of progress every `interval` seconds."""
        worker = threading.Thread(target=self._work, args=(work,), daemon=True)
        with signals_blocked():
            worker.start()
        try:
            result: Result = self._serve(runtime, interval)
            return result
        finally:
            runtime.close()
            self._replies.put(SystemExit())  # for a worker that waits, or comes to, for a reply
            worker.join(_SECONDS_TO_STOP)
            self._last_error = None
            if runtime.max_memory - runtime.available() > _BYTES_WORTH_RETURNING:
                _return_free_memory()

    def _work(self, work: Callable[[], object]) -> None:
        try:
            self._requests.put(("return", work()))
        except BaseException as error:
            # Without its frames, the error does not keep the arrays in them alive.
            if not hasattr(error, "sqlstate") and isinstance(error, Exception):
                self._requests.put(("raise", error))
            else:
                error.__context__ = None
                self._requests.put(("raise", error.with_traceback(None)))

    def _on_main_thread(self, action: Callable[[], Result]) -> Result:
        if threading.current_thread() is self._main_thread:
            return action()
        self._requests.put(("call", action))
        reply: Result = self._replies.get()
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _serve(self, runtime: "Runtime", interval: float) -> Any:
        report_at = time.monotonic() + interval
        while True:
            try:
                kind, content = self._requests.get(timeout=_POLL_SECONDS)
            except Empty:
                kind, content = None, None
            # After the wait, so that a stage which opens with a long statement is announced.
            if interval and kind in (None, "call") and time.monotonic() >= report_at:
                self._report(runtime.progress, interval)
                report_at = time.monotonic() + interval
            if kind is None:
                self._plpy.execute("SELECT 1")
            elif kind == "call":
                self._replies.put(self._attempt(content))
            elif kind == "return":
                return content
            elif isinstance(content, StatementError) and self._last_error:
                raise self._last_error
            else:
                raise content

    def _attempt(self, action: Callable[[], object]) -> object:
        """Keep the server's own error on this thread: its frames hold the server's memory."""
        try:
            return action()
        except self._plpy.SPIError as error:
            if error.sqlstate == _QUERY_CANCELED:
                raise
            self._last_error = error
            return StatementError(error.sqlstate, str(error))

    def _report(self, progress: "Progress", interval: float) -> None:
        """A program that draws a bar asks often, and gets the numbers too."""
        numbers = {"stage": progress.stage, "done": float(progress.done), "total": progress.total}
        detail = {"detail": json.dumps(numbers)} if interval < 1 else {}
        self._plpy.notice(str(progress), sqlstate=PROGRESS_SQLSTATE, **detail)


def _return_free_memory() -> None:
    """glibc keeps what threads have freed, and a pooled connection may idle on it for days."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _sql_type(value: object) -> str:
    return _SQL_TYPES[type(value[0])] + "[]" if isinstance(value, list) else _SQL_TYPES[type(value)]
