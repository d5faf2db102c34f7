"""Refuses work up front whose result could not be stored."""

from colomine_db.database.connection import Connection
from colomine_db.errors import ColomineError


class ReadOnlyError(ColomineError):
    sqlstate = "25006"


def require_writable(connection: Connection, hint: str) -> None:
    if connection.is_read_only:
        raise ReadOnlyError("cannot store the result in a read-only transaction", hint=hint)
