"""Shares one colomine.max_memory among all of a server's runs.

Each run shows what it has set aside as an advisory lock, which every backend sees in pg_locks and
which ends with its holder. A run that would pass the limit waits. Two that both hold memory could
wait for each other, so all but one give theirs up, and start again once there is room.
"""

import threading
import time

from colomine_db.database.connection import Connection

_LOCK_CLASS = int.from_bytes(b"colo")
_UNIT = 2**20
_LEAST_UNITS = 4
_HEADROOM = 1.25  # so that a growing run need not ask at every step
_RETRY_SECONDS = 0.1

_RESERVATIONS = f"""
    FROM pg_locks WHERE locktype = 'advisory' AND classid = {_LOCK_CLASS} AND objsubid = 2"""
_GIVE_UP = f"""
    SELECT pg_advisory_unlock_shared({_LOCK_CLASS}, objid::int)
    {_RESERVATIONS} AND pid = pg_backend_pid() AND objid::bigint <> $1"""
_OTHERS = f"""
    SELECT coalesce(sum(objid::bigint), 0)::bigint AS units,
           coalesce(min(pid) > pg_backend_pid(), true) AS may_hold
    {_RESERVATIONS} AND pid <> pg_backend_pid()"""


class Crowded(BaseException):
    """Unwinds a run that must give up its memory."""


class Reservation:
    """One backend's part of a limit of `pool` bytes."""

    def __init__(self, connection: Connection, pool: int):
        self._connection = connection
        self._pool = -(-pool // _UNIT)
        self._units = 0
        self._growing = threading.Lock()

    def cover(self, size: int) -> None:
        """Return once `size` bytes are set aside, or raise `Crowded`."""
        if size <= self._units * _UNIT:
            return
        with self._growing:
            units = min(self._pool, max(_LEAST_UNITS, int(size * _HEADROOM) // _UNIT + 1))
            if size > self._units * _UNIT and units > self._units:
                self._wait_for(units)
                self._units = units

    def _wait_for(self, units: int) -> None:
        # Showing the wish before looking means that, of two that ask at once, one sees the other.
        is_shown, has_waited = False, False
        while True:
            if not is_shown:
                self._connection.rows(
                    f"SELECT pg_advisory_lock_shared({_LOCK_CLASS}, $1::int)", units
                )
                self._connection.rows(_GIVE_UP, units)
            (others,) = self._connection.rows(_OTHERS)
            if others["units"] + units <= self._pool:
                return
            if self._units and not others["may_hold"]:
                raise Crowded
            is_shown = others["may_hold"]
            if not is_shown:
                release(self._connection)
            if not has_waited:
                self._connection.notice(
                    "waiting for other runs to free their part of colomine.max_memory"
                )
            has_waited = True
            time.sleep(_RETRY_SECONDS)


def release(connection: Connection) -> None:
    """Give up whatever this backend has set aside."""
    connection.rows(_GIVE_UP, 0)
