"""`multilevel` from Python and from the command line."""

import json

import pytest
from geoalchemy2.shape import to_shape

from colomine_db import Colomine
from tests.in_sql import select
from tests.natural_scenes import one_region
from tests.test_cli import colomine  # noqa: F401


@pytest.mark.parametrize("save", [True, False])
def test_the_client_returns_regions(dsn, save):
    with Colomine(dsn) as client:
        run = client.multilevel(select(one_region()), screen=False, cut="median", save=save)
    (pattern,), (region,) = run.patterns, run.regions
    assert (pattern.features, pattern.level, region.pi) == (["A", "B"], "local", 1)
    assert to_shape(region.geom).area == 460
    assert run.to_frame()[["level", "pi", "size_index"]].values.tolist() == [["local", 1, 1]]


def test_the_command_line_lists_regions(colomine, tmp_path):  # noqa: F811
    rows = "".join(f"{i.feature},{i.x},{i.y}\n" for i in one_region())
    (tmp_path / "points.csv").write_text(f"feature,x,y\n{rows}")
    command = "multilevel", "points.csv", "--no-screen", "--cut", "median"
    assert "local" in colomine(*command).stdout
    (row,) = json.loads(colomine(*command, "--format", "json").stdout)
    assert (row["features"], row["level"], row["size_index"]) == (["A", "B"], "local", 1)
    found = colomine("mine", "points.csv", "--neighborhood", "adaptive", "--format", "json")
    assert [row["features"] for row in json.loads(found.stdout)] == [["A", "B"]]
