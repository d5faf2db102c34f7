"""Read a CSV file, or take a data frame, as a sheet of named columns."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from colomine_db.errors import InputError

HeaderTest = Callable[[Sequence[str]], bool]

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_HEADER_SEARCH_CHARACTERS = 1 << 20
_BLOCK_BYTES = 1 << 24
_SAVE_AS_CSV = "Save it as CSV in UTF-8 ('CSV UTF-8' in Excel). A gzipped file must end in .gz."


@dataclass(frozen=True)
class Sheet:
    """Columns, fetched by position, and the number by which the user knows each row."""

    origin: str
    names: Sequence[str]
    column: Callable[[int], pa.Array]
    row_numbers: NDArray[np.int64]


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    row: int
    end: int


def read_csv(path: Path, is_header: HeaderTest) -> Sheet:
    """Read every column as text, leaving out empty rows and whatever is above the header."""
    text = _read_text(path)
    header = _find_header(path, text, is_header)
    body = text[header.end :].rstrip("\r\n") + "\n"
    table, row_numbers = _parse_rows(path, body, header)
    if table.num_rows < max(body.count("\n"), body.count("\r")):
        _check_quotes(path, body, header)
    columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
    return Sheet(
        str(path),
        header.names,
        lambda position: columns[position].filter(filled),
        row_numbers[filled.to_numpy(zero_copy_only=False)],
    )


def read_frame(frame: Any) -> Sheet:
    """Wrap a pandas frame. Only the columns that are asked for are converted."""

    def column(position: int) -> pa.Array:
        series = frame.iloc[:, position]
        try:
            values = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types
            values = pa.array(series.astype("string"), from_pandas=True)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values

    names = [str(name) for name in frame.columns]
    return Sheet("the data frame", names, column, np.arange(1, len(frame) + 1))


def _read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".gz":
            content = gzip.decompress(content)
        text = content.decode("utf-8-sig")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file: {error}", hint="Copy or compress it again."
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}", hint="Check the path and its permissions."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line} is not UTF-8 text", hint=_SAVE_AS_CSV) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line} holds a zero byte", hint=_SAVE_AS_CSV)
    return text


def _find_header(path: Path, text: str, is_header: HeaderTest) -> _Header:
    """Return the first row that passes the test, else the fullest, for the caller to refuse."""
    head = text[:_HEADER_SEARCH_CHARACTERS]
    rows = [row for separator in _SEPARATORS for row in _first_rows(head, separator)]
    if not rows:
        raise InputError(f"{path} is empty", hint="Give a CSV file with a header and rows.")
    rows.sort(key=lambda row: row.row)
    fullest = max(rows, key=lambda row: sum(map(bool, row.names)))
    return next((row for row in rows if is_header(row.names)), fullest)


def _first_rows(head: str, separator: str) -> Iterator[_Header]:
    stream = io.StringIO(head, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # under the wrong separator, a quote may never close
        for row, cells in enumerate(islice(reader, _HEADER_SEARCH_ROWS), start=1):
            names = [cell.strip() for cell in cells]
            if any(names):
                yield _Header(names, separator, row, stream.tell())


def _parse_rows(path: Path, body: str, header: _Header) -> tuple[pa.Table, NDArray[np.int64]]:
    blank_positions: list[int] = []
    misshapen: list[Any] = []

    def skip_if_blank(row: Any) -> str:
        if row.text.replace(header.separator, "").strip():
            misshapen.append(row)
            return "error"
        blank_positions.append(row.number - 1)
        return "skip"

    keys = [str(position) for position in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            # One thread, because only then does the parser know each row's number.
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(path, body, header)
        if misshapen:
            raise _wrong_width(path, misshapen[0], header) from None
        raise InputError(f"cannot read {path}: {error}", hint=_SAVE_AS_CSV) from None
    positions = np.delete(np.arange(table.num_rows + len(blank_positions)), blank_positions)
    return table, positions + header.row + 1


def _wrong_width(path: Path, row: Any, header: _Header) -> InputError:
    too_many = row.actual_columns > row.expected_columns
    return InputError(
        f"{path}, row {header.row + row.number}: the header has {row.expected_columns} columns "
        f"and this row has {row.actual_columns}",
        detail=f"The header is {header.names} and the row is {row.text[:200]!r}.",
        hint=f"Put a value that holds {header.separator!r} in double quotes, "
        "write decimals with a point, and give each column a name."
        if too_many
        else "Give the row a value, which may be empty, for each column, or delete the row.",
    )


def _check_quotes(path: Path, body: str, header: _Header) -> None:
    """Refuse a quote that is never closed: Arrow would take the next rows as part of its value."""
    row = header.row
    try:
        for _ in csv.reader(io.StringIO(body, newline=""), delimiter=header.separator, strict=True):
            row += 1
    except csv.Error:
        raise InputError(
            f"{path}, row {row + 1}: a double quote is not closed at the end of its value",
            hint='Close it, and write a quote inside a quoted value twice ("").',
        ) from None
