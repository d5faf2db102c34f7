"""Write rows to standard output as a table, CSV or JSON, in which labels stay text."""

import csv
import io
import json
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

FORMATS = ("table", "csv", "json")
TABLE_ROWS = 20

Rows = Sequence[Sequence[Any]]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA_STARTS = ("=", "+", "-", "@")
_UNLIMITED_WIDTH = 100_000


def printable(text: str, keep: str = "") -> str:
    """Spell out the characters that a terminal would obey, the way JSON does."""
    return _CONTROL.sub(
        lambda found: found[0] if found[0] in keep else f"\\u{ord(found[0]):04x}", text
    )


def write_all(columns: Sequence[str], rows: Rows, output_format: str) -> None:
    """Write every row as `csv` or `json`, in UTF-8."""
    _configure_output(encoding="utf-8")
    if output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(_csv_cell, row) for row in rows)
    else:
        sys.stdout.write("[")
        for position, row in enumerate(rows):
            record = _json(dict(zip(columns, row, strict=True)))
            sys.stdout.write(f"{',' if position else ''}\n{record}")
        sys.stdout.write("\n]\n")
    sys.stdout.flush()  # so that a closed pipe is noticed while click can still handle it


def write_table(columns: Sequence[str], rows: Sequence[Any], noun: str, note: str = "") -> None:
    """Write these fields of the first rows, then how many rows there are."""
    _configure_output(errors="backslashreplace")
    if rows:
        shown = [[getattr(row, column) for column in columns] for row in rows[:TABLE_ROWS]]
        sys.stdout.write(_render_table(columns, shown))
    count = f"{len(rows):,} {noun}{'' if len(rows) == 1 else 's'}"
    if len(rows) > TABLE_ROWS:
        count = f"The first {TABLE_ROWS} of {count} (--format csv gives all)"
    print(f"{count}. {note}".strip(), flush=True)


def _configure_output(**settings: Any) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(**settings)


def _render_table(columns: Sequence[str], rows: Rows) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, value in zip(columns, rows[0], strict=True):
        number = isinstance(value, int | float)
        table.add_column(
            column, justify="right" if number else "left", no_wrap=number, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(_table_cell(value))) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as capture:
        console.print(table)
    return "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()) + "\n"


def _table_cell(value: Any) -> str:
    if isinstance(value, list):
        items = map(_table_cell, value)
        return ", ".join(f'"{item}"' if "," in item else item for item in items)
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "" if value is None else re.sub(r"\n\s*", " ", str(value))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return _json(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str):
        text = printable(value, keep="\n")
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return value


def _json(value: Any) -> str:
    return printable(json.dumps(value, ensure_ascii=False, default=datetime.isoformat))
