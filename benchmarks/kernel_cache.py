"""Keeps stale compiled kernels out of a measurement."""

import hashlib
import os
from pathlib import Path

_PROJECT = Path(__file__).parents[1]


def choose_kernel_cache() -> None:
    """Give each version of the engine a cache of its own. Call this before importing numba.

    Numba would miss a change to a function that a cached kernel calls in another file.
    """
    sources = sorted((_PROJECT / "colomine_db" / "engine").rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    os.environ["NUMBA_CACHE_DIR"] = str(_PROJECT / ".pytest_cache" / "numba" / digest)
