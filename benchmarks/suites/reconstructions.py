"""Draws real patterns beside a reconstruction, with g, D and H measured apart from the engine."""

import numpy as np
import shapely
from matplotlib.figure import Figure
from scipy.spatial import cKDTree

from benchmarks.bench import PROJECT, Bench
from benchmarks.datasets import stored
from benchmarks.inputs import SCBI, Real, Unavailable
from colomine_db import Colomine

_REPLICATES = 9
_PICTURE = PROJECT / "build" / "reconstructions.png"


def run(bench: Bench) -> None:
    bench.report.heading("Reconstructions")
    try:
        species = [*_simulated(bench, Real("lansing"), 6), *_simulated(bench, SCBI, 3)]
    except Unavailable as error:
        bench.report.skip(str(error))
        return
    figure = Figure(figsize=(15, 2.5 * len(species)), layout="constrained")
    rows = zip(figure.subplots(len(species), 5), species, strict=True)
    bench.report.table([_compare(axes, *each) for axes, each in rows])
    _PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(_PICTURE, dpi=80)
    bench.report.text(
        f"Gaps are the greatest between the observed function and the mean of {_REPLICATES} "
        "replicates. *Overlap* is the share of a replicate's neighbours among the observed points "
        "over that among another replicate's: 1 if it is independent of the original. "
        f"The picture is {_PICTURE.relative_to(PROJECT)}."
    )


def _simulated(bench: Bench, source: Real, count: int) -> list[tuple[str, np.ndarray, list]]:
    """Return the commonest species' distinct places, as observed and in each replicate."""
    frame, found = source.frame(bench.settings), []
    area = (bench.settings.data / f"{source.name}_window.wkt").read_text()
    with stored(bench, source) as dataset, Colomine(bench.dsn) as client:
        for name in frame["feature"].value_counts().index[:count]:
            replicates = []
            for seed in range(_REPLICATES):
                rows = client.simulate(dataset.name, features=[name], study_area=area, seed=seed)
                places = shapely.from_wkb([bytes(row.geom.data) for row in rows])
                replicates.append(np.unique(shapely.get_coordinates(places), axis=0))
            observed = frame.loc[frame["feature"] == name, ["x", "y"]].to_numpy()
            found.append((name, np.unique(observed, axis=0), replicates))
    return found


def _functions(points: np.ndarray, radii: np.ndarray, probes: np.ndarray) -> list[np.ndarray]:
    tree, area = cKDTree(points), np.prod(np.ptp(probes, axis=0))
    rings = np.diff(tree.count_neighbors(tree, radii)) / (np.pi * np.diff(radii**2))
    nearest, gaps = tree.query(points, 2)[0][:, 1], tree.query(probes)[0]
    shares = [(lengths[:, None] <= radii[1:]).mean(axis=0) for lengths in (nearest, gaps)]
    return [rings * area / len(points) ** 2, *shares]


def _compare(axes: np.ndarray, name: str, observed: np.ndarray, replicates: list) -> dict[str, str]:
    everything = np.concatenate([observed, *replicates])
    low, high = everything.min(axis=0), everything.max(axis=0)
    probes = np.random.default_rng(0).uniform(low, high, (20_000, 2))
    spacing = np.sqrt(np.prod(high - low) / len(observed))
    radii = np.geomspace(spacing / 4, (high - low).min() / 4, 14)
    for panel, points, colour in zip(axes, (observed, replicates[0]), ("k", "C3"), strict=False):
        panel.scatter(*points.T, s=min(6, 3000 / len(points)), c=colour, linewidths=0)
        panel.set(aspect=1, xticks=[], yticks=[], title=name if colour == "k" else "reconstruction")
    row, own = {"species": name}, _functions(observed, radii, probes)
    others = np.array([_functions(points, radii, probes) for points in replicates])
    for nth, (panel, label) in enumerate(zip(axes[2:], "gDH", strict=True)):
        panel.plot(radii[1:], others[:, nth].T, "C3", radii[1:], own[nth], "k", linewidth=1)
        panel.set(xscale="log", title=f"{label}(r)")
        panel.tick_params(which="minor", labelbottom=False)
        gap = np.abs(others[:, nth].mean(axis=0) - own[nth]) / (own[nth] if label == "g" else 1)
        row[f"{label} gap"] = f"{gap.max():.1%}"
    trees = [cKDTree(points) for points in (observed, *replicates)]
    shared = np.array([[one.count_neighbors(other, spacing) for other in trees] for one in trees])
    between = shared[1:, 1:][np.triu_indices(len(replicates), 1)]
    return row | {"overlap": f"{shared[0, 1:].mean() / between.mean():.2f}"}
