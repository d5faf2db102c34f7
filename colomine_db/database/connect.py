"""Turn anything libpq accepts as a connection string into a SQLAlchemy engine."""

from typing import Any

import psycopg
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict

from colomine_db.errors import InputError


def create_engine(dsn: str) -> sqlalchemy.Engine:
    """Return an engine for a libpq URI or `key=value` string. It connects on first use."""
    parameters = {"fallback_application_name": "colomine", **_parse(dsn), "client_encoding": "utf8"}
    # libpq's parameters bypass SQLAlchemy's URL, which knows fewer forms and shows in reprs.
    return sqlalchemy.create_engine(
        "postgresql+psycopg://", connect_args=parameters, pool_pre_ping=True
    )


def _parse(dsn: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(dsn)
    except (psycopg.ProgrammingError, UnicodeError):
        # libpq's own message quotes the string, password included.
        raise InputError(
            "the connection string cannot be read",
            hint="Give a URI such as postgresql://user@host/database, with special characters "
            "percent-encoded, or pairs such as 'host=localhost dbname=gis'.",
        ) from None
