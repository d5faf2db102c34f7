"""Storing a CSV file as a dataset, against a bare COPY of it and building its points."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from benchmarks.bench import Bench
from benchmarks.report import Row, ratio, seconds
from benchmarks.timing import best_in_turns
from colomine_db import Colomine

_ROWS = 1_000_000
_AS_MEMBER = "-c role=colomine_user"


def run(bench: Bench) -> None:
    bench.report.heading("Loading a CSV file")
    bench.report.text(
        "*Bare* is a COPY of the file, then CREATE TABLE AS with ST_Point. A *member* is a role "
        "under row-level security. The command line's time includes starting Python."
    )
    bench.report.table(
        [_measure(bench, int(n * bench.settings.scale)) for n in (_ROWS, 10 * _ROWS)]
    )


def _measure(bench: Bench, count: int) -> Row:
    file = _write(bench.folder / "points.csv", count, bench.settings.seed)
    member_dsn = make_conninfo(**conninfo_to_dict(bench.dsn), options=_AS_MEMBER)
    command = [sys.executable, "-m", "colomine_db", "load", "cli", file, "--dsn", bench.dsn]
    with bench.connect() as connection, Colomine(bench.dsn) as db, Colomine(member_dsn) as member:

        def clear(_results: object) -> None:
            connection.execute("TRUNCATE colomine.instance; DELETE FROM colomine.dataset")
            connection.execute("DROP TABLE bare, bare_points; CHECKPOINT")

        calls = {
            "bare": lambda: _copy_bare(connection, file),
            "Python": lambda: db.load("python", file),
            "member": lambda: member.load("member", file),
            "command line": lambda: subprocess.run(command, check=True, capture_output=True),
        }
        best = best_in_turns(calls, bench.settings.repeats if count <= _ROWS else 1, clear)
    bare, row = best.pop("bare").seconds, {"rows": f"{count:,}"}
    row["bare s"] = seconds(bare)
    for name, own in best.items():
        bench.report.at_most(f"{count:,} rows, {name} / bare", own.seconds / bare, 2, "x")
        row |= {f"{name} s": seconds(own.seconds), f"{name} / bare": ratio(own.seconds, bare)}
    return row


def _write(file: Path, count: int, seed: int) -> Path:
    random = np.random.default_rng(seed)
    labels = np.array([f"kind {n}" for n in range(20)])[random.integers(0, 20, count)]
    x, y = (random.random((2, count)) * 1e5).round(2)
    pd.DataFrame({"feature": labels, "x": x, "y": y}).to_csv(file, index=False)
    return file


def _copy_bare(connection: psycopg.Connection, file: Path) -> None:
    with connection.transaction(), file.open("rb") as lines:
        connection.execute("CREATE TABLE bare (feature text, x float8, y float8)")
        with connection.cursor().copy("COPY bare FROM STDIN (FORMAT csv, HEADER)") as copy:
            while block := lines.read(2**17):
                copy.write(block)
        connection.execute("CREATE TABLE bare_points AS SELECT feature, ST_Point(x, y) FROM bare")
