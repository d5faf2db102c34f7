"""Where a SQL call enters Python."""

import json
from importlib import import_module
from typing import Any

from colomine_db.database.plpython import ServerConnection, signals_blocked
from colomine_db.database.settings import read_settings
from colomine_db.errors import ColomineError, InputError, LimitError
from colomine_db.signatures import SIGNATURES


def call(plpy: Any, name: str, arguments: str) -> list[str]:
    """Run one of `SIGNATURES`, and return its result as chunks of JSON."""
    try:
        return _run(ServerConnection(plpy), name, json.loads(arguments or "{}"))
    except ColomineError as error:
        refusal = error.with_traceback(None)
    except MemoryError:
        refusal = LimitError("the server is out of memory", hint="Lower colomine.max_memory.")
    fields = {"detail": refusal.detail, "hint": refusal.hint, "sqlstate": refusal.sqlstate}
    raise plpy.error(refusal.message, **{key: text for key, text in fields.items() if text})


def _run(connection: ServerConnection, name: str, arguments: dict[str, Any]) -> list[str]:
    if name not in SIGNATURES:
        raise InputError(f"there is no function {name!r}", hint="Run: colomine upgrade")
    options = SIGNATURES[name].check(arguments)
    settings = read_settings(connection)
    with signals_blocked():  # importing NumPy may start threads
        from colomine_db.engine.runtime import Runtime
    runtime = Runtime(settings.threads, settings.max_memory)
    runtime.notify = connection.notice

    def work() -> list[str]:
        return list(import_module(f"{__package__}.{name}").run(connection, options, runtime))

    return connection.supervise(work, runtime, settings.progress_interval)
