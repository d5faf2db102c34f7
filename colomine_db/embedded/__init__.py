"""A private PostgreSQL with PostGIS and PL/Python, provisioned and started on demand."""

from colomine_db.embedded.lifecycle import Status, install, psql_path, start, status, stop

__all__ = ["Status", "install", "psql_path", "start", "status", "stop"]
