"""What mining at once and mining in tiles have in common."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from colomine_db.analyses.features import TOO_FEW_FEATURES
from colomine_db.database.connection import Connection
from colomine_db.database.runs import RunRecord
from colomine_db.engine.mining.findings import Pattern
from colomine_db.engine.mining.miner import Query


class Mined(NamedTuple):
    record: RunRecord
    patterns: Iterator[Pattern]
    statistics: Mapping[str, Any]


def mining_query(record: RunRecord) -> Query:
    options, source = record.options, record.source
    names = ("min_pi", "algorithm", "max_size", "keep", "top", "max_patterns")
    samples = len(source.sample.names) if options["save"] and source.has_samples else 0
    return Query(**{name: options[name] for name in names}, samples=samples)


def nothing_mined(connection: Connection, record: RunRecord) -> Mined:
    connection.notice(TOO_FEW_FEATURES)
    return Mined(record, iter(()), {"patterns": 0})
