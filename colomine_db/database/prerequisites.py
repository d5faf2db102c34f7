"""What a server must have before Colomine is installed in it."""

from sqlalchemy import Connection, text

from colomine_db.errors import ColomineError
from colomine_db.version import __version__

OLDEST_POSTGRESQL = 15

_DEBIAN_PACKAGES = {"postgis": "postgresql-{}-postgis-3", "plpython3u": "postgresql-plpython3-{}"}

_ENGINE_PROBE = """
CREATE FUNCTION pg_temp.probe_engine(OUT python text, OUT version text, OUT failure text)
LANGUAGE plpython3u AS $python$
import sys
python = f"{sys.prefix}/bin/python3.{sys.version_info.minor}"
try:
    import colomine_db, numba, numpy, psutil, scipy
except Exception as error:
    return python, None, str(error)
return python, colomine_db.__version__, None
$python$
"""


def require_server(connection: Connection) -> None:
    """Refuse a server that is too old or lacks an extension's files, or a role that is too weak."""
    major = connection.scalar(text("SELECT current_setting('server_version_num')::int / 10000"))
    if major < OLDEST_POSTGRESQL:
        raise ColomineError(
            f"PostgreSQL {major} is too old",
            hint=f"Use PostgreSQL {OLDEST_POSTGRESQL} or later, or the embedded server.",
        )
    available = set(connection.scalars(text("SELECT name FROM pg_available_extensions")))
    for extension, package in _DEBIAN_PACKAGES.items():
        if extension not in available:
            raise ColomineError(
                f"the server does not have the extension {extension}",
                hint="Install it on the server's host. On Debian or Ubuntu: "
                f"apt-get install {package.format(major)}",
            )
    if connection.scalar(text("SELECT current_setting('is_superuser')")) != "on":
        raise ColomineError(
            f"role {connection.scalar(text('SELECT current_user'))} is not a superuser",
            detail="Only a superuser can create PL/Python functions.",
            hint="Install as a superuser, then run: GRANT colomine_user TO your_role",
        )


def require_engine(connection: Connection) -> None:
    """Refuse a server whose own Python does not import this version of the package."""
    connection.execute(text(_ENGINE_PROBE))
    found = connection.execute(text("SELECT * FROM pg_temp.probe_engine()")).one()
    connection.execute(text("DROP FUNCTION pg_temp.probe_engine"))
    if found.version != __version__:
        raise ColomineError(
            f"the server's Python does not have colomine-db {__version__}",
            detail=found.failure or f"It has version {found.version}.",
            hint=f"On the server's host, in a checkout of that version, run: "
            f"{found.python} -m pip install .",
        )
