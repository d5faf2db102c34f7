"""Files and frames are read as they were meant, or refused with the row and a remedy."""

import gzip
from datetime import UTC, datetime

import pandas
import pytest

from colomine_db import InputError
from colomine_db.files.layout import Layout
from colomine_db.files.points import read_points

CLEAN = "feature,x,y\noak,1.5,2\nred pine,-3,4.25\n"
ROWS = [
    {"id": 1, "feature": "oak", "x": 1.5, "y": 2.0},
    {"id": 2, "feature": "red pine", "x": -3.0, "y": 4.25},
]


@pytest.fixture
def notices():
    return []


@pytest.fixture
def read(tmp_path, notices):
    def read(content, name="points.csv", **layout):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(path, Layout(**layout), notices.append)

    return read


def column(points, name):
    return points.table[name].to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        "Trees of the park, 2024\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Y,note, FEATURE ,X\n2,"two\nlines",oak,"1,5"\n425e-2,,"red pine",-3\n',
    ],
)
def test_spellings_of_one_file_give_the_same_rows(read, content):
    assert read(content).table.to_pylist() == ROWS


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode()), "points.csv.gz").table.to_pylist() == ROWS
    with pytest.raises(InputError, match="not a whole gzip"):
        read(gzip.compress(CLEAN.encode())[:-9], "points.csv.gz")


def test_labels_stay_as_typed(read):
    labels = ["NA", "007", "7", "美食", "1.0", "null", "=1+1", "a, b", "\\."]
    content = "feature,x,y,sample\n" + "".join(f'"{label}",1,2,"{label}"\n' for label in labels)
    points = read(content)
    assert column(points, "feature") == column(points, "sample") == labels


def test_labels_that_look_alike_are_pointed_out(read, notices):
    read("feature,x,y\nOak,1,2\noak,1,2\ncaf\u00e9,1,2\ncafe\u0301,1,2\nCD4+,1,2\nCD4-,1,2\n")
    assert "different: 'Oak' / 'oak', 'caf\u00e9' / 'cafe\u0301'\n" in notices[0]


def test_missing_values_are_kept_for_the_server_to_count(read):
    points = read("feature,x,y\n,1,2\na,,2\nb,NA,NA\n")
    assert column(points, "feature") == [None, "a", "b"]
    assert column(points, "x") == [1, None, None]


@pytest.mark.parametrize(
    ("header", "layout", "srid"),
    [
        ("x,y", {}, 0),
        ("Lon,Lat", {}, 4326),
        ("decimalLongitude,decimal latitude", {}, 4326),
        ("pickup_lng,pickup_lat", {"x": "Pickup Lng", "y": "pickup_lat"}, 4326),
        ("lon,lat", {"crs": 0}, 0),
        ("x,y", {"crs": "EPSG:2913"}, 2913),
    ],
)
def test_coordinate_system(read, header, layout, srid):
    assert read(f"feature,{header}\na,25,60\n", **layout).srid == srid


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        ("", {}, "is empty"),
        ("feature,x,y\n", {}, "has no rows"),
        ("kind;x;y\na;1;2\n", {}, r"no column 'feature'\n.*'kind', 'x', 'y'.*\n.*--feature"),
        (CLEAN, {"sample": "plot"}, "no column 'plot'"),
        ("feature,x,X,y\na,1,2,3\n", {}, "several columns that could be x"),
        ("Title\nfeature,x,y\n\n \na,1,2\nb,east,2\n", {}, "row 6: 'east' in column 'x'"),
        (
            "feature,x,y\na,1,2\nb,1,5,2,5\n",
            {},
            "row 3: the header has 3 columns and this row has 5",
        ),
        ("feature,x,y\n\na,1,2\nb,1\n", {}, "row 4: the header has 3 columns and this row has 2"),
        ("feature;x;y\na;12;2\nb;1,234;2\n", {}, "row 3: '1,234' .* thousands"),
        ("feature;x;y\na;1.234;2\nb;1,5;2\n", {}, "row 3: '1,5' .* also has points"),
        ('feature,x,y,note\na,1,2,\nb,1,2,"open\nc,1,2,\n', {}, "row 3: a double quote"),
        ("feature,x,y\na,1,2\ncafé,1,2\n".encode("cp1252"), {}, "line 3 is not UTF-8"),
        (CLEAN.encode("utf-16-le"), {}, "line 1 holds a zero byte"),
        ("feature,lon,lat\na,49.2,-123.1\n", {}, "row 2: '-123.1' .* not a latitude"),
        ("feature,lon,lat\na,25,60\n", {"x": "lat", "y": "lon"}, "swapped"),
        (CLEAN, {"crs": "mercator"}, "EPSG code"),
        ("feature,x,y,n\na,1,2,7\nb,1,2,007\n", {"id": "n"}, "row 3: '007' .* earlier row's id"),
        ("feature,x,y,n\na,1,2,01/02/2024\n", {"time": "n"}, "row 2: .*\n.*--date-order dmy"),
    ],
)
def test_refusals_name_the_cause_and_a_remedy(read, content, layout, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, **layout)
    assert refusal.value.hint


def test_optional_columns_are_found_by_name(read, notices):
    content = (
        "ID,feature,x,y,Time,Sample\n"
        "9,a,1,2,2024-01-31 17:30,s1\n4,b,1,2,2024-01-31T17:30:00+02:00,s2\n5.0,b,1,2,,s2\n"
    )
    points = read(content)
    assert column(points, "id") == [9, 4, 5]
    assert column(points, "time") == [
        datetime(2024, 1, 31, 17, 30, tzinfo=UTC),
        datetime(2024, 1, 31, 15, 30, tzinfo=UTC),
        None,
    ]
    assert "2 separate maps" in notices[0]
    assert read(content, sample="", time="", id="").table.column_names == list(ROWS[0])


def test_an_unusable_id_or_time_that_nobody_asked_for_is_left_out(read, notices):
    points = read("id,feature,x,y,time\nT1,oak,1.5,2,noon\nT2,red pine,-3,4.25,dusk\n")
    assert points.table.to_pylist() == ROWS
    assert "time column is not used" in notices[0]
    assert "id column is not used" in notices[1]


def test_frames(notices):
    frame = pandas.DataFrame(
        {
            "Kind": [7, "oak", None],
            "x": [1, 2, 3],
            "y": [0.5, float("nan"), 1.5],
            "sample": pandas.Categorical(["s", "s", "s"]),
            "time": pandas.to_datetime(["2024-01-31 12:00"] * 3).tz_localize("Europe/Helsinki"),
            "unused": [object()] * 3,
        }
    )
    points = read_points(frame, Layout(feature="kind"), notices.append)
    assert column(points, "feature") == ["7", "oak", None]
    assert column(points, "x") == [1, 2, 3]
    assert column(points, "y") == [0.5, None, 1.5]
    assert column(points, "sample") == ["s"] * 3
    assert column(points, "time")[0] == datetime(2024, 1, 31, 10, tzinfo=UTC)
