"""Made-up data whose patterns are known."""

import csv
import io
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

Point = tuple[str, float, float]

PLANTED_DISTANCE = 10
# Each pattern, and at how many places its features stand together.
PLANTED_GROUPS = {
    ("bakery", "school"): 240,
    ("bar", "cinema", "taxi rank"): 190,
    ("clinic", "florist", "optician", "pharmacy"): 140,
}
PLANTED_NOISE = ("bank", "fountain", "library", "post box")

# So wide that chance gives a feature a given neighbour about 1 time in 250.
_SIDE = 5_000
_NOISE_INSTANCES = 300
_LONE_INSTANCES = (40, 100)


@dataclass(frozen=True)
class Example:
    """Points, what is known to be in them, and a distance that shows it."""

    points: list[Point]
    description: str
    distance: float

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(("feature", "x", "y"))
        writer.writerows((feature, f"{x:.2f}", f"{y:.2f}") for feature, x, y in self.points)
        return text.getvalue()


def planted(seed: int = 0) -> Example:
    """Return a town in which a pair, a triple and a four stand together, among noise."""
    generator = random.Random(seed)
    points: list[Point] = []
    for features, places in PLANTED_GROUPS.items():
        for _ in range(places):
            points += _group(generator, features)
        for feature in features:
            points += _scattered(generator, feature, generator.randint(*_LONE_INSTANCES))
    for feature in PLANTED_NOISE:
        points += _scattered(generator, feature, _NOISE_INSTANCES)
    generator.shuffle(points)
    lines = [
        f"Planted within {PLANTED_DISTANCE} units of each other:",
        *(f"  {', '.join(group)} ({places} places)" for group, places in PLANTED_GROUPS.items()),
        f"Scattered at random: {', '.join(PLANTED_NOISE)}, and some more of each of the above.",
    ]
    return Example(points, "\n".join(lines), PLANTED_DISTANCE)


def _anywhere(generator: random.Random) -> tuple[float, float]:
    return generator.uniform(0, _SIDE), generator.uniform(0, _SIDE)


def _scattered(generator: random.Random, feature: str, count: int) -> list[Point]:
    return [(feature, *_anywhere(generator)) for _ in range(count)]


def _group(generator: random.Random, features: tuple[str, ...]) -> Iterator[Point]:
    x, y = _anywhere(generator)
    for feature in features:
        # Under half the distance from the centre, so that all are neighbours after rounding.
        radius = generator.uniform(0, 0.49 * PLANTED_DISTANCE)
        angle = generator.uniform(0, math.tau)
        yield feature, x + radius * math.cos(angle), y + radius * math.sin(angle)


EXAMPLES = {"planted": planted}
