"""A backend's resident memory, as Linux reports it."""

import re
from pathlib import Path
from typing import NamedTuple

import psycopg

from benchmarks.report import Row, megabytes


class Memory(NamedTuple):
    """Bytes, or None on a system that does not tell."""

    peak: int | None
    shared: int | None

    def cells(self) -> Row:
        return {"peak MB": megabytes(self.peak), "shared MB": megabytes(self.shared)}


def backend_memory(connection: psycopg.Connection) -> Memory:
    """The peak is that of the backend's whole life, so use a new connection for each figure."""
    path = Path(f"/proc/{connection.info.backend_pid}/status")
    status = path.read_text() if path.exists() else ""
    sizes = {name: int(size) * 1024 for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}
    return Memory(sizes.get("VmHWM"), sizes.get("RssShmem"))
