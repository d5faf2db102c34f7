"""colomine.significant: the patterns that chance does not explain."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from colomine_db.analyses import linked, null_models
from colomine_db.analyses.features import choose_features
from colomine_db.analyses.writing import require_savable
from colomine_db.database.census import report_skipped
from colomine_db.database.connection import Connection
from colomine_db.database.runs import PatternRows, RunRecord
from colomine_db.database.significance import as_pattern, store_evidence
from colomine_db.engine.runtime import Runtime
from colomine_db.engine.significance.levels import Finding, Level, run_test
from colomine_db.engine.significance.plan import Plan
from colomine_db.errors import InputError

_NEARLY_EVERY_PAIR = 0.8
_FEWEST_PAIRS_TO_REMARK = 6


def run(connection: Connection, options: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    require_savable(connection, options)
    plan, is_linked = _plan(options), linked.settle(connection, options)
    with runtime.timed("read"):
        source, areas = null_models.read_with_areas(connection, options, runtime)
        if is_linked:
            plan = linked.with_distances(plan, source, runtime)
            neighborhood = linked.neighborhood(connection, source, plan, options, runtime)
            source = neighborhood.source
        report_skipped(connection, source)
        features, left_out = choose_features(connection, source, options)
    if len(features) < 2:
        raise InputError(
            "there is nothing to test, because fewer than two features are analysed",
            hint="Check the column feature, or lower min_instances.",
        )
    with runtime.timed("fit"):
        null = null_models.null_model(source, features, areas, options, runtime)
    with runtime.timed("test"):
        meter = None
        if is_linked:
            null, meter = linked.on_links(neighborhood, null, plan, runtime)
        findings, levels = run_test(null, plan, runtime, meter)
    null_models.report_poor_fits(null, runtime)
    _remark(findings, levels, options, runtime)
    statistics = {
        "patterns": len(findings),
        "candidates": sum(len(level.patterns) for level in levels),
        "untested": sum(level.untested for level in levels),
        **(neighborhood.facts if is_linked else {}),
    }
    record = RunRecord("significant", options, source, features, left_out)
    with record.storing(connection, statistics, runtime) as run_id:
        if run_id is not None:
            store_evidence(connection, run_id, null, levels, runtime)
        patterns = (as_pattern(finding, null.sites) for finding in findings)
        yield from PatternRows(source, features).write(connection, run_id, patterns, runtime)


def _plan(options: dict[str, Any]) -> Plan:
    null_models.check_simulations(options["simulations"], options["alpha"])
    if options["distances"] and (options["scales"], options["scale_range"]) != (
        Plan.scales,
        Plan.scale_range,
    ):
        raise InputError("distances replaces scales and scale_range", hint="Give one or the other.")
    chosen = {field.name: options[field.name] for field in fields(Plan)}
    return replace(Plan(**chosen), distances=null_models.given_distances(options))


def _remark(
    findings: list[Finding], levels: list[Level], options: dict[str, Any], runtime: Runtime
) -> None:
    for level in levels:
        if level.untested:
            runtime.notify(
                f"{level.untested:,} candidates of size {level.patterns.shape[1]} were not tested",
                "The strongest were. Raise max_candidates to test more.",
            )
    pairs = len(levels[0].patterns)
    attracting = np.sum([found.level is levels[0] and found.sign > 0 for found in findings])
    is_suspect = pairs >= _FEWEST_PAIRS_TO_REMARK and attracting >= _NEARLY_EVERY_PAIR * pairs
    if is_suspect and options["null_model"] != "permutation":
        message = f"nearly every pair attracts: {attracting:,} of {pairs:,}"
        runtime.notify(message, null_models.SHARED_HABITAT_HINT)
