"""Seeded point processes in a 10 by 10 window, whose relations are known."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.random import Generator

SIDE = 10
L_SHAPE = "POLYGON((0 0, 10 0, 10 5, 5 5, 5 10, 0 10, 0 0))"

Scene = dict[str, np.ndarray]
Relation = tuple[tuple[str, ...], str]  # features, and their direction


def uniform(random: Generator, count: int) -> np.ndarray:
    return random.uniform(0, SIDE, (count, 2))


def in_disc(random: Generator, centres: np.ndarray, radius: float) -> np.ndarray:
    turn, length = random.uniform(0, 2 * np.pi, len(centres)), np.sqrt(random.random(len(centres)))
    return centres + np.column_stack([np.cos(turn), np.sin(turn)]) * radius * length[:, None]


def _first_inside(points: np.ndarray, count: int) -> np.ndarray:
    return points[((points > 0) & (points < SIDE)).all(axis=1)][:count]


def thomas(random: Generator, parents: int, deviation: float, count: int) -> np.ndarray:
    centres = uniform(random, parents)[random.integers(0, parents, 20 * count)]
    return _first_inside(random.normal(centres, deviation), count)


def matern(random: Generator) -> np.ndarray:
    parents = random.uniform(-0.6, SIDE + 0.6, (random.poisson(20), 2))
    return _first_inside(in_disc(random, parents[random.integers(0, len(parents), 2000)], 0.6), 120)


def tight(random: Generator) -> np.ndarray:
    return thomas(random, 12, 0.25, 120)


def broad(random: Generator) -> np.ndarray:
    return thomas(random, 5, 0.8, 150)


def inhibited(random: Generator, count: int, gap: float, others: np.ndarray) -> np.ndarray:
    """Add uniform points, one by one, that keep a gap from the others and from each other."""
    points = others
    while len(points) < len(others) + count:
        point = uniform(random, 1)
        if not (np.hypot(*(points - point).T) < gap).any():
            points = np.concatenate([points, point])
    return points[len(others) :]


def regular(random: Generator) -> np.ndarray:
    return inhibited(random, 100, 0.65, np.empty((0, 2)))


def stacked(random: Generator) -> np.ndarray:
    return np.repeat(uniform(random, 60), random.geometric(0.3, 60), axis=0)


def in_l_shape(random: Generator) -> np.ndarray:
    points = thomas(random, 20, 0.4, 1000)
    return points[(points < SIDE / 2).any(axis=1)][:120]


def independent(process: Callable[[Generator], np.ndarray], features: str = "AB"):
    return lambda random: {feature: process(random) for feature in features}


def randomly_labelled(random: Generator) -> Scene:
    places = thomas(random, 12, 0.25, 240)
    return {"A": places[:120], "B": places[120:]}


def shared_addresses(random: Generator) -> Scene:
    rows = random.permutation(np.repeat(uniform(random, 80), random.geometric(0.25, 80), axis=0))
    return dict(zip("ABC", np.array_split(rows, 3), strict=True))


def rare_beside_common(random: Generator) -> Scene:
    common = uniform(random, 120)
    return {"A": common, "B": random.normal(common[:40], 0.15)}


def shared_discs(random: Generator) -> Scene:
    centres = np.repeat(random.uniform(0.5, SIDE - 0.5, (12, 2)), 4, axis=0)
    scene = {feature: in_disc(random, centres, 0.5) for feature in "ABCD"}
    kept: dict[str, list[np.ndarray]] = {"E": [], "F": []}
    for own, other in ["EF", "FE"] * 30:
        kept[own].extend(uniform(random, 1))
        while any(np.hypot(*(kept[own][-1] - point)) < 1 for point in kept[other]):
            kept[own][-1] = uniform(random, 1)[0]
    return scene | {feature: np.array(points) for feature, points in kept.items()}


SHARED_DISCS: set[Relation] = {(("E", "F"), "segregation")} | {
    (subset, "attraction") for size in (2, 3, 4) for subset in combinations("ABCD", size)
}


def weak_pairs(random: Generator) -> Scene:
    """50 uniform features of 100 points. In 20 pairs, 15 points of one sit by the other's."""
    scene = {f"f{nth:02}": uniform(random, 100) for nth in range(50)}
    for (one, other), _ in WEAK_PAIRS:
        scene[other][:15] = random.normal(scene[one][:15], 0.1)
    return scene


WEAK_PAIRS: list[Relation] = [
    ((f"f{2 * nth:02}", f"f{2 * nth + 1:02}"), "attraction") for nth in range(20)
]
