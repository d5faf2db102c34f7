"""The SQL functions that run in the engine: their options and what they return."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from colomine_db import options
from colomine_db.errors import InputError
from colomine_db.options import Option


@dataclass(frozen=True)
class Signature:
    """A function that returns rows of `columns` (names to SQL types), or else one `bigint`."""

    name: str
    summary: str
    options: tuple[Option, ...]
    columns: Mapping[str, str] | None = None

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return every option's checked value, with defaults for those not given."""
        names = [option.name for option in self.options]
        for name in given:
            if name not in names:
                raise InputError(
                    f"{self.name} has no option {name!r}",
                    hint=f"Its options are {', '.join(names)}.",
                )
        return {
            option.name: option.check(given.get(option.name, option.default))
            for option in self.options
        }


LOAD = Signature(
    "load",
    "Stores a source as a named dataset, and returns the number of rows stored.",
    (options.NAME, options.SOURCE, options.REPLACE),
)
MATERIALIZE = Signature(
    "materialize",
    "Stores every pair of neighbours in a source, and returns the graph's id.",
    (options.SOURCE, options.DISTANCE, options.NEIGHBORHOOD, options.K, options.EDGES),
)
MINE = Signature(
    "mine",
    "Finds the sets of features that often occur together, best first.",
    (
        options.SOURCE,
        options.DISTANCE,
        options.MIN_PI,
        options.NEIGHBORHOOD,
        options.K,
        options.GRAPH,
        options.SHAPE,
        options.ALGORITHM,
        options.MAX_SIZE,
        options.KEEP,
        options.TOP,
        options.MAX_PATTERNS,
        options.FEATURES,
        options.MIN_INSTANCES,
        options.SAVE,
    ),
    {
        "run_id": "bigint",
        "pattern_id": "integer",
        "features": "text[]",
        "size": "integer",
        "pi": "double precision",
        "ratios": "double precision[]",
        "counts": "bigint[]",
    },
)
PARTICIPANTS = Signature(
    "participants",
    "Lists the instances that take part in a pattern.",
    (options.RUN_ID, options.PATTERN, options.OTHER_DISTANCE),
    {"id": "bigint", "sample": "text", "feature": "text", "geom": "geometry"},
)
ROW_INSTANCES = Signature(
    "row_instances",
    "Lists the groups of neighbours, one of each feature, that make up a pattern.",
    (options.RUN_ID, options.PATTERN, options.MAX_ROWS),
    {"ids": "bigint[]", "geom": "geometry"},
)

SIGNATURES = {
    signature.name: signature
    for signature in (LOAD, MATERIALIZE, MINE, PARTICIPANTS, ROW_INSTANCES)
}
