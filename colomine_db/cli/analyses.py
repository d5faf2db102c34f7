"""The commands that run analyses and list their runs."""

from typing import Any

import click

from colomine_db.cli import flags, output
from colomine_db.signatures import MINE

_RUN_COLUMNS = ("run_id", "created_at", "analysis", "source", "options", "unit", "rows", "patterns")
_RUNS = """
    SELECT run_id, created_at, analysis, source, options, unit, rows,
           (SELECT count(*) FROM colomine.pattern WHERE pattern.run_id = run.run_id) AS patterns
    FROM colomine.run
    ORDER BY run_id DESC
"""


@click.command(
    params=[*flags.option_flags(MINE), *flags.LAYOUT, flags.FORMAT, flags.DSN],
    short_help="Find the sets of features that often occur together.",
)
@click.argument("source")
def mine(source: str, output_format: str, dsn: str | None, **given: Any) -> None:
    """Find the sets of features that often occur together, best first.

    SOURCE is a CSV file, a dataset's name, or a SELECT of feature and geom.
    """
    from colomine_db.cli.session import connect

    with connect(dsn) as caller:
        result = caller.analyse(MINE, source, given)
    if output_format == "table":
        note = "Not stored." if result.run_id is None else f"Stored as run {result.run_id}."
        output.write_table(("features", "pi", "ratios", "counts"), result.rows, "pattern", note)
    else:
        output.write_all(list(MINE.columns or ()), result.rows, output_format)


@click.command(params=[flags.FORMAT, flags.DSN])
def runs(output_format: str, dsn: str | None) -> None:
    """List the stored runs, newest first."""
    from colomine_db.cli.session import connect

    with connect(dsn) as caller, caller.begin() as transaction:
        rows = transaction.rows(_RUNS)
    if output_format == "table":
        columns = ("run_id", "created_at", "analysis", "source", "rows", "patterns")
        output.write_table(columns, rows, "run")
    else:
        output.write_all(_RUN_COLUMNS, rows, output_format)
