"""A SQLAlchemy statement as a source."""

import sqlalchemy
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.exc import SQLAlchemyError

from colomine_db.errors import InputError


def select_text(statement: sqlalchemy.SelectBase) -> str:
    """Return the SQL with its values filled in, as a run stores it."""
    # In a subquery, GeoAlchemy2 leaves geometries as they are.
    whole: sqlalchemy.SelectBase = sqlalchemy.select(sqlalchemy.literal_column("*")).select_from(
        statement.subquery("source")
    )
    dialect = PGDialect_psycopg(paramstyle="named")  # type: ignore[no-untyped-call]
    dialect._backslash_escapes = False  # as with standard_conforming_strings, the default
    try:
        return str(whole.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    except SQLAlchemyError as error:
        raise InputError(
            "the statement has a value that cannot be written as SQL",
            detail=str(error),
            hint="Give that value as text, and cast it in the statement.",
        ) from None
