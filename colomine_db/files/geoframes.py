"""Take the points and the coordinate system of a GeoDataFrame, without importing GeoPandas."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from colomine_db.errors import InputError
from colomine_db.files.cells import Cells
from colomine_db.files.layout import Layout
from colomine_db.files.sheets import Sheet

_X, _Y = "geometry.x", "geometry.y"


def with_geometry(frame: Any, sheet: Sheet, layout: Layout) -> tuple[Sheet, Layout]:
    """Add the frame's points as the columns x and y, unless the user chose others."""
    # Asked of the class, since a plain frame's columns are attributes too.
    geometry = getattr(frame, "geometry", None) if hasattr(type(frame), "crs") else None
    if geometry is None or layout.x is not None or layout.y is not None:
        return sheet, layout
    kinds = geometry.geom_type.fillna("Point")
    Cells(sheet, str(geometry.name), pa.array(kinds.tolist())).refuse_any(
        pa.array((kinds != "Point").tolist(), pa.bool_()),
        "is not a point",
        "Take each shape's representative_point(), or store the frame with to_postgis and give "
        "a SELECT, which keeps whole shapes.",
    )
    axes = [pa.array(axis, from_pandas=True) for axis in (geometry.x, geometry.y)]
    widened = replace(
        sheet,
        names=[_X, _Y, *sheet.names],
        column=lambda position: axes[position] if position < 2 else sheet.column(position - 2),
    )
    crs = _epsg_code(frame.crs) if layout.crs is None else layout.crs
    return widened, replace(layout, x=_X, y=_Y, crs=crs)


def _epsg_code(crs: Any) -> int:
    code = 0 if crs is None else crs.to_epsg()
    if code is None:
        raise InputError(
            "the data frame's coordinate system has no EPSG code",
            hint="Convert it with to_crs(4326), or give crs (0 for none).",
        )
    return int(code)
