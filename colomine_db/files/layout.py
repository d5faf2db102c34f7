"""Which column of a file or frame holds what, and in which coordinate system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from colomine_db.errors import InputError, listing
from colomine_db.srids import WGS84

_LONGITUDES = ("lon", "long", "lng", "longitude", "decimallongitude")
_LATITUDES = ("lat", "latitude", "decimallatitude")
_USUAL_NAMES = {"x": (("x",), _LONGITUDES), "y": (("y",), _LATITUDES)}


def _described(help: str) -> Any:
    return field(default=None, metadata={"help": help})


@dataclass(frozen=True)
class Layout:
    """The user's choices. A column left as None is found by name, and '' means there is none."""

    feature: str | None = _described("The column of kinds. Default: feature.")
    x: str | None = _described("The column of x or longitude. Default: x, else lon.")
    y: str | None = _described("The column of y or latitude. Default: y, else lat.")
    crs: int | str | None = _described(
        "The coordinates' EPSG code. Default: 4326 for lon and lat, else none."
    )
    sample: str | None = _described(
        "The column that names separate maps, or '' for none. Default: sample."
    )
    time: str | None = _described("The column of ISO 8601 times, or '' for none. Default: time.")
    id: str | None = _described(
        "The column of unique whole numbers, or '' to number the rows. Default: id."
    )

    @classmethod
    def take_from(cls, arguments: dict[str, Any]) -> "Layout":
        """Remove the layout's keywords from `arguments`, and return them as a layout."""
        return cls(**{choice.name: arguments.pop(choice.name, None) for choice in fields(cls)})

    def is_header(self, names: Sequence[str]) -> bool:
        return sum(bool(self._matches(role, names)) for role in ("feature", "x", "y")) >= 2

    def find(self, role: str, names: Sequence[str], origin: str) -> int | None:
        """Return the position of the column that plays `role`; None if it may be absent and is."""
        matches = self._matches(role, names)
        wanted = getattr(self, role)
        if len(matches) > 1:
            raise InputError(
                f"{origin} has several columns that could be {role}: "
                + listing([repr(names[position]) for position in matches]),
                hint=f"Choose one with --{role} ({role}= in Python), or rename the others.",
            )
        if not matches and (wanted or role in ("feature", "x", "y")):
            raise InputError(
                f"{origin} has no column {wanted or role!r}",
                detail=f"Its columns are {listing([f'{name!r:.60}' for name in names])}.",
                hint=f"Choose one with --{role} ({role}= in Python). "
                "A CSV file needs a header row that names its columns.",
            )
        return matches[0] if matches else None

    def srid(self, x_name: str, y_name: str) -> int:
        """Return the SRID that was given, else the one that the columns' names imply."""
        if _is_one_of(x_name, _LATITUDES) or _is_one_of(y_name, _LONGITUDES):
            raise InputError(
                f"the axes are swapped: x is {x_name!r} and y is {y_name!r}",
                hint="Give the longitude as x and the latitude as y.",
            )
        if self.crs is not None:
            return _epsg_code(self.crs)
        degrees = _is_one_of(x_name, _LONGITUDES), _is_one_of(y_name, _LATITUDES)
        if any(degrees) and not all(degrees):
            raise InputError(
                f"only one of the columns {x_name!r} and {y_name!r} is named as degrees",
                hint="Choose the columns with --x and --y, or give --crs (0 for none).",
            )
        return WGS84 if all(degrees) else 0

    def _matches(self, role: str, names: Sequence[str]) -> list[int]:
        wanted = getattr(self, role)
        if wanted is not None:
            exact = [position for position, name in enumerate(names) if name == str(wanted)]
            return [] if wanted == "" else exact or _positions(names, (_key(str(wanted)),))
        found = (_positions(names, keys) for keys in _USUAL_NAMES.get(role, ((role,),)))
        return next(filter(None, found), [])


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _positions(names: Sequence[str], keys: Sequence[str]) -> list[int]:
    return [position for position, name in enumerate(names) if _key(name) in keys]


def _is_one_of(name: str, spellings: Sequence[str]) -> bool:
    """Also accept a spelling as one word of the name, as in pickup_longitude or 'Lat (deg)'."""
    return any(word in spellings for word in (_key(name), *re.findall("[a-z]+", name.casefold())))


def _epsg_code(crs: int | str) -> int:
    code = re.fullmatch(r"(?i)(?:epsg:)?([0-9]{1,6})", str(crs).strip())
    if code is None:
        raise InputError(
            f"crs cannot be {crs!r}", hint="Give an EPSG code such as 4326, or 0 for none."
        )
    return int(code[1])
