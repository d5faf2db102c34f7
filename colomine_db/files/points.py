"""Turn a file or a data frame into labelled points."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colomine_db.errors import InputError, listing
from colomine_db.files.cells import Cells
from colomine_db.files.geoframes import with_geometry
from colomine_db.files.layout import Layout
from colomine_db.files.sheets import Sheet, read_csv, read_frame
from colomine_db.srids import WGS84

Notify = Callable[[str], None]


@dataclass(frozen=True)
class Points:
    """A `table` of id, feature, x and y, with sample and time if the input has them."""

    title: str
    table: pa.Table
    srid: int


def read_points(source: Any, layout: Layout, notify: Notify) -> Points:
    """Read a path or a pandas frame. `notify` hears of what was assumed or left out."""
    title, sheet, layout = _open(source, layout)
    feature, x, y = (_required(sheet, layout, role) for role in ("feature", "x", "y"))
    if not len(sheet.row_numbers):
        raise InputError(f"{sheet.origin} has no rows", hint="Give one row for each instance.")
    srid = layout.srid(x.name, y.name)
    columns = {
        "id": pa.array(np.arange(1, len(sheet.row_numbers) + 1)),
        "feature": feature.labels(),
        "x": x.coordinates(),
        "y": y.coordinates(),
    }
    if srid == WGS84:
        _check_degrees(y, columns["y"], "latitude", 90)
        _check_degrees(x, columns["x"], "longitude", 360)
    columns |= _optional_columns(sheet, layout, notify)
    if "sample" in columns and layout.sample is None:
        _announce_samples(columns["sample"], notify)
    for role in ("feature", "sample"):
        if role in columns:
            _announce_lookalikes(role, columns[role], notify)
    return Points(title, pa.table(columns), srid)


def _open(source: Any, layout: Layout) -> tuple[str, Sheet, Layout]:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return path.name, read_csv(path, layout.is_header), layout
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return "frame", *with_geometry(source, read_frame(source), layout)
    raise InputError(
        f"source cannot be {type(source).__name__}",
        hint="Give a dataset's name, a SELECT, the path of a CSV file or a pandas DataFrame.",
    )


def _cells(sheet: Sheet, layout: Layout, role: str) -> Cells | None:
    position = layout.find(role, sheet.names, sheet.origin)
    return None if position is None else Cells(sheet, sheet.names[position], sheet.column(position))


def _required(sheet: Sheet, layout: Layout, role: str) -> Cells:
    cells = _cells(sheet, layout, role)
    assert cells is not None  # the layout refuses a sheet without it
    return cells


def _optional_columns(sheet: Sheet, layout: Layout, notify: Notify) -> dict[str, pa.Array]:
    columns = {}
    for role, read in (("sample", Cells.labels), ("time", Cells.times), ("id", Cells.ids)):
        try:
            if cells := _cells(sheet, layout, role):
                columns[role] = read(cells)
        except InputError as error:
            # An id or time that nobody asked for changes no pattern; a sample does.
            if role == "sample" or getattr(layout, role) is not None:
                raise
            notify(f"the {role} column is not used: {error}")
    return columns


def _announce_samples(samples: pa.Array, notify: Notify) -> None:
    count = pc.count_distinct(samples, mode="all").as_py()
    if count > 1:
        notify(
            f"the sample column splits the rows into {count:,} separate maps\n"
            "If they are one map, give --sample '' (sample='' in Python)."
        )


def _announce_lookalikes(role: str, labels: pa.Array, notify: Notify) -> None:
    spellings = defaultdict(list)
    for label in pc.unique(labels).drop_null().to_pylist():
        words = unicodedata.normalize("NFKC", label).casefold().rstrip(".").split()
        spellings[tuple(words)].append(repr(label))
    if alike := [" / ".join(group) for group in spellings.values() if len(group) > 1]:
        notify(
            f"these {role} labels look alike but count as different: {listing(alike, 5)}\n"
            "If they mean the same, spell them the same."
        )


def _check_degrees(cells: Cells, degrees: pa.Array, axis: str, most: int) -> None:
    cells.refuse_any(
        pc.and_(pc.is_finite(degrees), pc.greater(pc.abs(degrees), most)),
        f"is not a {axis}",
        "Check that x is the longitude and y the latitude. "
        "If they are not degrees, give their EPSG code with --crs (crs= in Python).",
    )
