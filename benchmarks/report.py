"""Markdown on standard output, with a tally of targets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

MB = 10**6
ABSENT = "-"

Row = Mapping[str, str]


class _Target(NamedTuple):
    what: str
    measured: str
    goal: str
    met: bool


class Report:
    def __init__(self) -> None:
        self._targets: list[_Target] = []
        self._skipped: list[str] = []

    def heading(self, title: str, level: int = 2) -> None:
        self.text(f"{'#' * level} {title}")

    def text(self, paragraph: str) -> None:
        print(paragraph, end="\n\n", flush=True)

    def table(self, rows: Sequence[Row]) -> None:
        """Print rows under their keys, in order of first appearance."""
        if not rows:
            return
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines = [names, *([row.get(name, ABSENT) for name in names] for row in rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        self.text("\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines))

    def at_least(self, what: str, value: float, goal: float, unit: str) -> None:
        self._judge(what, value, unit, f"at least {goal:g}", value >= goal)

    def at_most(self, what: str, value: float, goal: float, unit: str) -> None:
        self._judge(what, value, unit, f"at most {goal:g}", value <= goal)

    def _judge(self, what: str, value: float, unit: str, goal: str, met: bool) -> None:
        self._targets.append(_Target(what, f"{round(value, 2):g}{unit}", goal + unit, met))

    def skip(self, what: str) -> None:
        if what not in self._skipped:
            self._skipped.append(what)

    def summary(self) -> None:
        self.heading("Targets")
        self.table(
            [
                {"target": what, "measured": value, "goal": goal, "verdict": _verdict(met)}
                for what, value, goal, met in self._targets
            ]
        )
        self.text(f"{sum(target.met for target in self._targets)} of {len(self._targets)} met.")
        if self._skipped:
            self.heading("Skipped")
            self.text("\n".join(f"- {what}" for what in self._skipped))


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def seconds(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.3f}"


def ratio(numerator: float | None, denominator: float) -> str:
    return ABSENT if numerator is None else f"{numerator / denominator:.1f}x"


def megabytes(size: int | None) -> str:
    return ABSENT if size is None else f"{size / MB:,.0f}"
