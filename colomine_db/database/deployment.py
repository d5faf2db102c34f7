"""Sends this package to a server's host, through a superuser's connection."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from colomine_db.database.package import PACKAGE, package_files
from colomine_db.errors import ColomineError

_ENGINE_LIBRARIES = ("numba", "numpy", "scipy")

_STEP = """
CREATE OR REPLACE FUNCTION pg_temp.colomine_step(source text, package bytea, request text)
RETURNS text LANGUAGE plpython3u AS $python$
import json
step, (action, *arguments) = {}, json.loads(request)
exec(source, step)
if action == "remove":
    return json.dumps(step["remove"](*arguments))
try:
    return json.dumps(step["deploy"](package, *arguments, lambda: plpy.execute("SELECT 1")))
except step["Refusal"] as refusal:
    return json.dumps({"refusal": refusal.args})
$python$"""


@contextmanager
def deployed(connection: Connection) -> Iterator[Path]:
    """Yield the engine's folder on the server's host. What this made is removed on an error."""
    libraries = [
        each for each in requires("colomine-db") or () if each.startswith(_ENGINE_LIBRARIES)
    ]
    answer = _step(connection, "deploy", hashlib.sha256(_archive()).hexdigest()[:16], libraries)
    if "refusal" in answer:
        message, detail, hint = answer["refusal"]
        raise ColomineError(message, detail=detail, hint=hint)
    folder, made = answer
    try:
        with connection.begin_nested():
            yield Path(folder)
    except BaseException:
        with suppress(DBAPIError):
            _step(connection, "remove", made)
        raise


def _step(connection: Connection, *request: object) -> Any:
    connection.exec_driver_sql(_STEP)
    source = Path(__file__).with_name("deployment_step.py").read_text(encoding="utf-8")
    call = text("SELECT pg_temp.colomine_step(:source, :package, :request)")
    answer = connection.scalar(
        call, {"source": source, "package": _archive(), "request": json.dumps(request)}
    )
    connection.exec_driver_sql("DROP FUNCTION pg_temp.colomine_step")
    return json.loads(answer)


@cache
def _archive() -> bytes:
    """Without dates, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in package_files().items():
            archive.writestr(zipfile.ZipInfo(f"{PACKAGE.name}/{name}"), content)
    return buffer.getvalue()
