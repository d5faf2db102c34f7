"""Read one column of a sheet as labels, coordinates, ids or times, or say which row is wrong."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colomine_db.errors import InputError
from colomine_db.files.sheets import Sheet

_MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none|\\n)$"
_DECIMAL_COMMA = r"^[+-]?\d+(,\d+)?([eE][+-]?\d+)?$"
_THOUSANDS_COMMA = r"^[+-]?([1-9]\d{0,2},\d{3}|\d+)$"
_ZONE = r"[T ].*(Z|[+-]\d\d(:?\d\d)?)$"
_UTC = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Cells:
    """One column's values."""

    sheet: Sheet
    name: str
    values: pa.Array

    def labels(self) -> pa.Array:
        text = self._text()
        self.refuse_any(pc.match_substring(text, "\0"), "holds a zero byte", "Remove it.")
        return pc.if_else(pc.equal(text, ""), None, text)

    def coordinates(self) -> pa.Array:
        if pa.types.is_floating(self.values.type):
            return self.values.cast(pa.float64())
        return self._cast(
            self._with_decimal_points(self._present_text()),
            pa.float64(),
            "is not a number",
            "Write coordinates like -1234.5, with no unit or thousands separator. "
            "Leave the cell empty if the place is unknown.",
        )

    def ids(self) -> pa.Array:
        hint = "Give each row its own whole number, or have the rows numbered with --id ''."
        text = pc.replace_substring_regex(pc.fill_null(self._text(), ""), r"\.0+$", "")
        whole = pc.match_substring_regex(text, r"^-?\d+$")
        self.refuse_any(pc.invert(whole), "is not a whole number", hint)
        ids = self._cast(text, pa.int64(), "is too large for an id", hint)
        repeated = np.ones(len(ids), dtype=bool)
        repeated[np.unique(ids.to_numpy(), return_index=True)[1]] = False
        self.refuse_any(pa.array(repeated), "is also an earlier row's id", hint)
        return ids

    def times(self) -> pa.Array:
        """Read ISO 8601 only, since 01/02/2024 is ambiguous. A time with no zone is in UTC."""
        if pa.types.is_timestamp(self.values.type):
            return self.values.cast(_UTC, safe=False)
        problem = "is not an ISO 8601 date or time"
        hint = "Write times like 2024-01-31 or 2024-01-31 17:30, or leave them out with --time ''."
        text = pc.replace_substring_regex(self._present_text(), r"(\.\d{6})\d+", r"\1")
        zoned = pc.match_substring_regex(text, _ZONE)
        with_zone = self._cast(pc.if_else(zoned, text, None), _UTC, problem, hint)
        without = self._cast(pc.if_else(zoned, None, text), pa.timestamp("us"), problem, hint)
        return pc.coalesce(with_zone, without.cast(_UTC))

    def refuse_any(self, wrong: pa.Array, problem: str, hint: str) -> None:
        """Raise `InputError` for the first row that is marked as wrong, if there is one."""
        if pc.any(wrong).as_py():
            self._refuse(pc.index(wrong, True).as_py(), problem, hint)

    def _refuse(self, position: int, problem: str, hint: str) -> NoReturn:
        raise InputError(
            f"{self.sheet.origin}, row {self.sheet.row_numbers[position]}: "
            f"{self.values[position].as_py()!r:.80} in column {self.name!r} {problem}",
            hint=hint,
        )

    def _text(self) -> pa.Array:
        try:
            return pc.utf8_trim_whitespace(self.values.cast(pa.large_string()))
        except pa.ArrowException:
            raise InputError(
                f"column {self.name!r} of {self.sheet.origin} holds {self.values.type}",
                hint="Convert it to text or numbers.",
            ) from None

    def _present_text(self) -> pa.Array:
        text = self._text()
        return pc.if_else(pc.match_substring_regex(text, _MISSING), None, text)

    def _with_decimal_points(self, text: pa.Array) -> pa.Array:
        """Replace decimal commas, if the column as a whole shows that this is what they are."""
        has_comma = pc.match_substring(text, ",")
        if not pc.any(has_comma).as_py():
            return text
        hint = "Write the whole column with a decimal point and no thousands separator."
        if pc.all(pc.match_substring_regex(text, _THOUSANDS_COMMA)).as_py():
            self.refuse_any(has_comma, "may have a decimal comma or a thousands separator", hint)
        if pc.any(pc.match_substring(text, ".")).as_py():
            self.refuse_any(has_comma, "has a comma, while the column also has points", hint)
        decimal = pc.match_substring_regex(text, _DECIMAL_COMMA)
        return pc.if_else(decimal, pc.replace_substring(text, ",", "."), text)

    def _cast(self, text: pa.Array, target: pa.DataType, problem: str, hint: str) -> pa.Array:
        try:
            return text.cast(target)
        except pa.ArrowInvalid:
            self._refuse(_first_uncastable(text, target), problem, hint)


def _first_uncastable(text: pa.Array, target: pa.DataType) -> int:
    """Find by bisection the value that Arrow refuses, since its error gives no position."""
    start, stop = 0, len(text)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            text[start:middle].cast(target)
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start
