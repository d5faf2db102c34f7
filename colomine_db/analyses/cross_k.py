"""colomine.cross_k: the cross-type K and L functions, with a global envelope."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from colomine_db.analyses import null_models
from colomine_db.analyses.features import feature_codes
from colomine_db.analyses.neighbor_options import check_distance
from colomine_db.analyses.results import stored_chunks
from colomine_db.analyses.writing import require_savable
from colomine_db.database.census import report_skipped
from colomine_db.database.connection import Connection
from colomine_db.database.runs import RunRecord
from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.statistics.cross_k import default_reach, k_curves
from colomine_db.engine.statistics.envelope import global_envelope
from colomine_db.errors import InputError


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    require_savable(connection, options)
    null_models.check_simulations(options["simulations"], options["alpha"])
    if options["a"] == options["b"]:
        raise InputError("a and b are the same feature", hint="Name two different features.")
    given = null_models.given_distances(options)
    with runtime.timed("read"):
        source, areas = null_models.read_with_areas(connection, options, runtime)
        report_skipped(connection, source)
        labels = sorted((options["a"], options["b"]))
        features = feature_codes(source, labels)
    longest = given[-1] if given else options["max_distance"]
    check_distance(source, longest)
    if longest == 0:
        raise InputError("the longest distance is 0", hint="Give one that is greater.")
    pair = labels.index(options["a"]), labels.index(options["b"])
    with runtime.timed("fit"):
        null = null_models.null_model(source, features, areas, options, runtime)
        if not (zones := null_models.zones_of(null, areas, runtime)):
            raise InputError("the instances span no area", hint="Give a study_area.")
    longest = longest or default_reach(null.sites, zones, pair[1])
    distances = np.array(given or np.linspace(0, longest, options["scales"] + 1)[1:])
    with runtime.timed("test"):
        k = k_curves(null, zones, pair, distances, options["simulations"], runtime)
    if np.isnan(k[0, 0]):
        raise InputError(
            f"no sample's area holds both {options['a']!r} and {options['b']!r}",
            hint="Check the column sample, or give a study_area.",
        )
    null_models.report_poor_fits(null, runtime)
    columns = _columns(distances, np.nan_to_num(k), options["alpha"])
    record = RunRecord("cross_k", options, source, features, {})
    return stored_chunks(connection, record, columns, "Lower scales", runtime)


def _columns(distances: Array, k: Array, alpha: float) -> dict[str, list[Any]]:
    curves = np.sqrt(k / np.pi)
    low, high, p = global_envelope(curves, alpha)
    return {
        "distance": distances.tolist(),
        "k": k[0].tolist(),
        "l": curves[0].tolist(),
        "expected_l": curves[1:].mean(axis=0).tolist(),
        "envelope_low": low.tolist(),
        "envelope_high": high.tolist(),
        "direction": [
            "attraction" if above else "segregation" if below else None
            for above, below in zip(curves[0] > high, curves[0] < low, strict=True)
        ],
        "p_value": [p] * len(distances),
    }
