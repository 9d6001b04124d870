"""The reduced table holds the selected cells as they came."""

import csv
import datetime
import io
import json
import os
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mbselect._cli.arguments import make_parser
from mbselect._cli.reading import read_file
from mbselect._cli.reading.files import read_cells
from mbselect._cli.reduced import Reduced
from mbselect._cli.writing import table_writer
from mbselect.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.DataWarning")


@pytest.fixture
def rewrite(tmp_path):
    def rewrite(content, ending):
        """Write all of a file's columns, and return the path."""
        (path := tmp_path / "in").write_bytes(content)
        flags = make_parser().parse_args(["select", str(path), "--target", "y"])
        X, y = read_file(flags)
        out = tmp_path / f"out.{ending}"
        table_writer(out)(Reduced.of(read_cells(flags), X.join(y)), out)
        return out

    return rewrite


def as_csv(cells, separator=","):
    rows = [("x", "y"), *((cell, "a") for cell in cells)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def as_xlsx(cells):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *((cell, "a") for cell in cells)]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_parquet(cells):
    pq.write_table(pa.table({"x": cells, "y": ["a"] * len(cells)}), content := io.BytesIO())
    return content.getvalue()


def first_column(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)["x"].to_pylist()
    if path.suffix == ".xlsx":
        return [cell.value for cell in openpyxl.load_workbook(path).active["A"][1:]]
    with path.open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)][1:]


DAY, NOON = datetime.datetime(2024, 1, 31), datetime.datetime(2024, 1, 31, 12)
TEXTS = [
    ["NA", "EU", "null", "?"],
    ["007", "7", "NA"],
    ["$12.50", "-$3", "n/a"],
    ["12%", "0.50%"],
    ["31/01/2024", "1/2/2024"],
    ["2024-01-31T10:00:00+02:00", "2024-01-31T10:00:00Z"],
    [" padded ", "Le\u00a0Mans", "e\u0301", "two\nlines"],
]
# Cells, and what they are in a workbook and in Parquet.
TYPED = [
    (["1.50", "1e3", "NA", "--", ""], [1.5, 1000, "NA", "--", None], [1.5, 1000, *[None] * 3]),
    (["-1,50", "1.234,5"], [-1.5, 1234.5], [-1.5, 1234.5]),
    (["2024-01-31", "2024-01-31 12:00", "?"], [DAY, NOON, "?"], [DAY, NOON, None]),
    (["TRUE", "false"], [True, False], [True, False]),
]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("cells", TEXTS + [cells for cells, *_ in TYPED], ids=str)
def test_text_is_copied(rewrite, cells, separator):
    assert first_column(rewrite(as_csv(cells, separator), "csv")) == cells


@pytest.mark.parametrize("save", [as_csv, as_xlsx, as_parquet])
@pytest.mark.parametrize("ending", ["xlsx", "parquet"])
@pytest.mark.parametrize("cells", TEXTS, ids=str)
def test_what_a_type_would_lose_stays_text(rewrite, cells, ending, save):
    assert first_column(rewrite(save(cells), ending)) == cells


@pytest.mark.parametrize(("cells", "in_workbook", "in_parquet"), TYPED, ids=str)
def test_bare_numbers_and_iso_dates_get_types(rewrite, cells, in_workbook, in_parquet):
    assert first_column(rewrite(as_csv(cells), "xlsx")) == in_workbook
    assert first_column(rewrite(as_csv(cells), "parquet")) == in_parquet


@pytest.mark.parametrize(
    ("cells", "in_text", "in_parquet"),
    [
        ([1, None, 2], ["1", "", "2"], [1, None, 2]),
        ([1, "NA", "2.50"], ["1", "NA", "2.50"], [1, None, 2.5]),
        (["NA", 1, "EU", True], ["NA", "1", "EU", "True"], ["NA", "1", "EU", "True"]),
        ([DAY, None], ["2024-01-31", ""], [DAY, None]),
        ([DAY, NOON], ["2024-01-31 00:00:00", "2024-01-31 12:00:00"], [DAY, NOON]),
        ([datetime.time(8, 30)], ["08:30:00"], [datetime.time(8, 30)]),
        ([datetime.timedelta(hours=36)], ["36:00:00"], [datetime.timedelta(hours=36)]),
    ],
    ids=str,
)
def test_a_workbooks_cells(rewrite, cells, in_text, in_parquet):
    assert first_column(rewrite(as_xlsx(cells), "xlsx")) == cells
    assert first_column(rewrite(as_xlsx(cells), "csv")) == in_text
    assert first_column(rewrite(as_xlsx(cells), "parquet")) == in_parquet


@pytest.mark.parametrize(
    ("cells", "in_text", "in_workbook"),
    [
        (pa.array([7, None], pa.int16()), "7", 7),
        (pa.array(["1.50", None]), "1.50", "1.50"),
        (pa.array([Decimal("1.50"), None]), "1.50", 1.5),
        (pa.array([Decimal("0.12345678901234567891")]), *["0.12345678901234567891"] * 2),
        (pa.array([datetime.date(1850, 3, 1)]), "1850-03-01", "1850-03-01"),
        (pa.array([DAY.replace(year=9999)]), "9999-01-31", DAY.replace(year=9999)),
        (pa.array([NOON], pa.timestamp("us", "UTC")), "2024-01-31 12:00:00+00:00", NOON),
        (pa.array([NOON], pa.timestamp("us", "Asia/Tokyo")), *["2024-01-31 21:00:00+09:00"] * 2),
        (
            pa.array([10**10 + 7], pa.duration("ns")),
            "0:00:10.000000007",
            "0 days 00:00:10.000000007",
        ),
        (pa.array([datetime.time(8, 0, 0, 5), None]), *["08:00:00.000005"] * 2),
        (
            pa.array([-datetime.timedelta(minutes=90), None]),
            "'-1:30:00",
            -datetime.timedelta(minutes=90),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parquets_cells(rewrite, cells, in_text, in_workbook):
    stored = pq.read_table(rewrite(as_parquet(cells), "parquet"))["x"].combine_chunks()
    is_large = pa.types.is_large_string(stored.type)  # the same in the file; pandas 3 asks for it
    assert (stored.cast(pa.string()) if is_large else stored) == cells
    assert first_column(rewrite(as_parquet(cells), "csv"))[0] == in_text
    assert first_column(rewrite(as_parquet(cells), "xlsx"))[0] == in_workbook


@pytest.mark.parametrize("save", [as_csv, as_parquet])
def test_a_formula_behind_padding_stays_text(rewrite, save):
    cells = [" =1+1", "\t@SUM(A1)", "\u200b+A1", "-5 kg"]
    assert first_column(rewrite(save(cells), "csv")) == [f"'{cell}" for cell in cells]


def test_a_point_between_thousands_is_noted(rewrite):
    with pytest.warns(DataWarning, match="^In 'x', a point stands between thousands"):
        path = rewrite(b"x;z;w;y\n1.234;0,5;2000;a\n;1,5;3;a\n", "csv")
    assert first_column(path) == ["1.234", ""]


def test_the_rows_and_columns_are_those_used_even_from_a_pipe(run, tmp_path, table):
    table = table.assign(dose=table["dose"].map("{:.5f}".format), ward=table.index % 80)
    table = table.replace({"north": "NA"}).assign(ward=table["ward"].map("{:03}".format))
    table.loc[5, "outcome"] = ""
    reading, writing = os.pipe()
    os.write(writing, ("A title\n\n" + table.to_csv()).encode())
    os.close(writing)
    flags = "--target", "outcome", "--group", "ward", "--skip-row", 4, "--json"
    outcome = run("select", f"/dev/fd/{reading}", *flags, "--output", out := tmp_path / "out.csv")
    os.close(reading)
    assert json.loads(outcome.out)["selected"] == ["dose", "site"]
    expected = table.drop(index=[0, 5])[["dose", "site", "ward", "outcome"]]
    assert out.read_text() == expected.to_csv(index=False)
