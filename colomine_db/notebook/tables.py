"""A run's results as rows, as a pandas frame and as HTML."""

from collections.abc import Collection, Iterable
from html import escape
from typing import TYPE_CHECKING, Any

from colomine_db.signatures import CROSS_K, LOCAL_QUOTIENT, QUOTIENT, SIGNATURES
from colomine_db.text import printable, table_cell

if TYPE_CHECKING:
    import pandas

    from colomine_db.models import Pattern, Run

# The relationship of `Run` that holds the rows of each analysis that finds no patterns.
RESULTS = {
    QUOTIENT.name: "quotients",
    LOCAL_QUOTIENT.name: "local_quotients",
    CROSS_K.name: "k_values",
}
_DTYPES = {"bigint": "int64", "integer": "int64", "double precision": "float64", "text": "str"}
_SHOWN_ROWS = 20
_LONGEST_CELL = 200


def pattern_rows(patterns: Iterable["Pattern"], names: Collection[str]) -> list[list[Any]]:
    """A local pattern has a row per region, whose own index replaces the sample's."""
    return [
        [getattr(region if hasattr(region, name) else pattern, name, None) for name in names]
        for pattern in patterns
        for region in (pattern.regions if pattern.level == "local" else [pattern])
    ]


def results(run: "Run") -> list[Any]:
    found: list[Any] = getattr(run, RESULTS.get(run.analysis, "patterns"))
    return found


def result_rows(run: "Run", names: Collection[str], most: int | None = None) -> list[list[Any]]:
    """Return the rows of the `most` first results, as the SQL function gave them."""
    if run.analysis not in RESULTS:
        return pattern_rows(run.patterns[:most], names)
    return [[getattr(row, name) for name in names] for row in results(run)[:most]]


def to_frame(run: "Run") -> "pandas.DataFrame":
    import pandas

    types = SIGNATURES[run.analysis].columns or {}
    frame = pandas.DataFrame(result_rows(run, types), columns=list(types))
    if len(frame):
        return frame
    return frame.astype({name: _DTYPES.get(kind, "object") for name, kind in types.items()})


def to_html(run: "Run") -> str:
    names = [n for n in SIGNATURES[run.analysis].columns or () if n not in ("run_id", "geom")]
    rows = result_rows(run, names, _SHOWN_ROWS + 1)
    count, noun = len(results(run)), "row" if run.analysis in RESULTS else "pattern"
    title = f"Run {run.run_id}" if run.run_id else "Unsaved run"
    caption = f"{title} of {run.analysis}: {count:,} {noun}{'' if count == 1 else 's'}."
    if len(rows) > _SHOWN_ROWS:
        caption += f" These are the first {_SHOWN_ROWS} rows, and to_frame() gives all."
    columns = zip(names, *rows[:_SHOWN_ROWS], strict=True)
    filled = [column for column in columns if any(value is not None for value in column[1:])]
    lines = [_line(row, "td" if n else "th") for n, row in enumerate(zip(*filled, strict=True))]
    table = (
        f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"
        if lines
        else ""
    )
    # The classes keep MathJax 2 and 3 from typesetting what stands between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{caption}</p>{table}</div>'


def _line(values: Iterable[Any], tag: str) -> str:
    cells = (f"<{tag}>{escape(clipped(value, _LONGEST_CELL))}</{tag}>" for value in values)
    return f"<tr>{''.join(cells)}</tr>"


def clipped(value: Any, most: int) -> str:
    text = printable(table_cell(value))
    return text if len(text) <= most else f"{text[: most - 1]}…"
