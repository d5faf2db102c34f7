"""Spells out a significance test: its findings, every tested scale, and each feature's fit."""

from collections.abc import Iterator

from colomine_db.database.connection import Connection, Row
from colomine_db.engine.mining.findings import Pattern
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.significance.levels import Finding, Level
from colomine_db.engine.significance.nulls import NullModel
from colomine_db.engine.significance.replicates import sample_indexes
from colomine_db.engine.significance.sites import Sites

_DIRECTIONS = {1: "attraction", -1: "segregation"}
_TIE = 1e-9  # of a sample's index with its expectation


def as_pattern(finding: Finding, sites: Sites) -> Pattern:
    """Return a finding with the figures of its best scale."""
    level, row, best = finding.level, finding.row, finding.best
    evidence, scales = level.evidence, level.scales[row].tolist()
    own_counts = level.counts[:, row : row + 1, :, best : best + 1]
    by_sample = sample_indexes(sites.sample_totals, level.patterns[row : row + 1], own_counts)
    expected = level.sample_expected[:, row, best]
    is_whole = sites.sample_totals[:, finding.features].all(axis=1)
    agrees = finding.sign * (by_sample[:, 0, 0] - expected) > _TIE
    figures = {
        "direction": _DIRECTIONS[finding.sign],
        "distance": scales[best],
        "expected_pi": evidence.expected_pi.item(row, best),
        "z": evidence.z.item(row, best),
        "p_value": evidence.p.item(row, best),
        "lifetime": finding.lifetime,
        "distance_from": scales[finding.first],
        "distance_to": scales[finding.first + finding.lifetime - 1],
        "samples": int(is_whole.sum()),
        "samples_agreeing": int((is_whole & agrees).sum()),
    }
    counts, pi = own_counts[:, 0, :, 0], evidence.pi.item(row, best)
    return Pattern(finding.features, pi, counts.sum(axis=0).tolist(), counts, figures, expected)


def store_evidence(
    connection: Connection, run_id: int, null: NullModel, levels: list[Level], runtime: Runtime
) -> None:
    labels = null.sites.labels
    runtime.begin("storing the tested scales", total=sum(len(level.patterns) for level in levels))
    connection.insert_rows("pattern_scale", _scale_rows(run_id, labels, levels, runtime))
    fits = ({"run_id": run_id, "feature": labels[f], **own} for f, own in null.fits().items())
    connection.insert_rows("feature_fit", fits)


def _scale_rows(
    run_id: int, labels: list[str], levels: list[Level], runtime: Runtime
) -> Iterator[Row]:
    tested = ((level, row) for level in levels for row in range(len(level.patterns)))
    for candidate_id, (level, row) in enumerate(tested, 1):
        evidence, features = level.evidence, [labels[f] for f in level.patterns[row]]
        columns = {
            "distance": level.scales,
            "pi": evidence.pi,
            "expected_pi": evidence.expected_pi,
            "envelope_low": evidence.low,
            "envelope_high": evidence.high,
            "z": evidence.z,
            "raw_p_value": evidence.raw_p,
            "p_value": evidence.p,
        }
        for scale in range(level.scale_count(row)):
            yield {
                "run_id": run_id,
                "candidate_id": candidate_id,
                "scale": scale + 1,
                "features": features,
                "direction": _DIRECTIONS[evidence.sign.item(row, scale)],
                **{name: values.item(row, scale) for name, values in columns.items()},
            }
        runtime.progress.done = candidate_id
