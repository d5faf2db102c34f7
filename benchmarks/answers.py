"""Holds every way of mining to one answer."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

_TOLERANCE = 1e-9


class Disagreement(Exception):
    """Two ways of mining gave different answers, so their times mean nothing."""


class Answer(NamedTuple):
    pi: dict[tuple[str, ...], float]
    pairs: int | None = None  # where the miner tells


def answer_of(patterns: Iterable[tuple[Iterable[str], float]], pairs: int | None = None) -> Answer:
    return Answer({tuple(sorted(features)): pi for features, pi in patterns}, pairs)


def require_agreement(title: str, answers: Mapping[str, Answer]) -> None:
    (first, expected), *others = answers.items()
    for name, answer in others:
        if wrong := _differences(expected, answer):
            raise Disagreement(
                f"{title}: {first} and {name} differ on {len(wrong):,} patterns, such as "
                f"{wrong[0]} with PI {expected.pi.get(wrong[0])} against {answer.pi.get(wrong[0])}"
            )


def _differences(one: Answer, other: Answer) -> list[tuple[str, ...]]:
    common = one.pi.keys() & other.pi.keys()
    unequal = {key for key in common if not abs(one.pi[key] - other.pi[key]) <= _TOLERANCE}
    return sorted(unequal | (one.pi.keys() ^ other.pi.keys()))
