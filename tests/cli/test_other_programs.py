"""Files as R, Spark, Excel and Windows write them."""

import datetime
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def parquet(columns, **options):
    pq.write_table(pa.table(columns), content := io.BytesIO(), **options)
    return content.getvalue()


def workbook(cells, style="General", y=None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["x", "y"])
    for row in zip(cells, y or ["a"] * len(cells), strict=True):
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = style
    book.save(content)
    return content.getvalue()


def hours(*numbers):
    return [None if number is None else datetime.timedelta(hours=number) for number in numbers]


CLOCK = [datetime.time(8, 30), None, datetime.time(0)]
TIMES = {
    "milliseconds": (parquet({"x": pa.array(CLOCK, pa.time32("ms")), "y": [*"aba"]}), 0),
    "nanoseconds": (parquet({"x": pa.array(CLOCK, pa.time64("ns")), "y": [*"aba"]}), 0),
    "durations": (workbook([8.5 / 24, "n/a", 1.5], "[h]:mm:ss"), 36),
    "times": (workbook([8.5 / 24, None, 0], "h:mm"), 0),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_and_durations_are_measures(read, name):
    content, last = TIMES[name]
    table, notes = read(content)
    assert (table["x"], notes) == (hours(8.5, None, last), "")


def test_nanoseconds_of_a_time_are_refused(read):
    with pytest.raises(ValueError, match="non-zero nanoseconds"):
        read(parquet({"x": pa.array([3600 * 10**9 + 7], pa.time64("ns")), "y": ["a"]}))


def test_a_time_past_a_day_that_excel_shows_as_a_clock_is_named(read):
    with pytest.raises(ValueError, match=r"mixes times with text such as .* in row 2"):
        read(workbook([1.5, *np.arange(1, 20) / 24], "h:mm"))


def test_text_that_is_stored_as_bytes(read):
    content = parquet({"x": [b"1.5", None], "key": [b"\xff", b"\xfe"], "y": [b"a", "é".encode()]})
    table, _ = read(content)
    assert (table["x"], len(set(table["key"])), table["y"]) == ([1.5, None], 2, ["a", "é"])


def test_a_word_among_durations_is_refused(read):
    with pytest.raises(ValueError, match="mixes times with text such as 'long' in row 2"):
        read(workbook(["long", *np.arange(1, 20) / 9], "[h]:mm"))


@pytest.mark.parametrize("kind", ["Parquet", "xlsx"])
def test_a_time_is_selected(run, tmp_path, kind):
    random = np.random.default_rng(0)
    seconds = random.integers(86_400, size=200)
    y = np.where(seconds + random.normal(0, 9000, 200) > 43_200, "late", "early").tolist()
    (path := tmp_path / "saved").write_bytes(
        workbook(seconds / 40_000, "[h]:mm:ss", y)
        if kind == "xlsx"
        else parquet({"x": pa.array(seconds * 10**6, pa.time64("us")), "y": y})
    )
    result = json.loads(run("select", path, "--target", "y", "--json").out)
    assert (result["selected"], result["notes"]) == (["x"], [])


def test_sparks_far_dates(read):
    dates = [datetime.datetime(9999, 12, 31), datetime.datetime.max, datetime.datetime.min]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert read(parquet({"x": dates, "y": [*"aba"]}, **options))[0]["x"] == dates


def write_table(columns, sep=" ", dec=".", na="NA", row_names=True, quote=True):
    """Write as R's function of that name does, with its defaults."""

    def spell(cell):
        if isinstance(cell, str):
            return '"' + cell.replace('"', '\\"') + '"' if quote else cell
        return na if cell is None else str(cell).replace(".", dec)

    rows = enumerate(zip(*columns.values(), strict=True), 1)
    lines = [columns, *([str(number)] * row_names + list(row) for number, row in rows)]
    return "".join(sep.join(map(spell, line)) + "\n" for line in lines)


NUMBERS = {"x": [0.5, -1.25, 3.0], "y": [*"aba"], "z": [2.5, 0.125, 7.5]}
R_TABLES = {
    "some missing": (NUMBERS | {"mid": [None, 1, 2], "last": [1, None, None]}, {"na": ""}),
    "backslashes": (NUMBERS | {"path": ["C:\\new\\", "hi", "a\\b"]}, {}),
    "decimal commas": (NUMBERS, {"dec": ","}),
    "decimal commas, no quotes": (NUMBERS, {"dec": ",", "quote": False}),
}


@pytest.mark.parametrize("row_names", [True, False])
@pytest.mark.parametrize(
    ("name", "sep"),
    [(name, sep) for name in R_TABLES for sep in " \t;," if sep != "," or "commas" not in name],
)
def test_what_r_writes_is_read_as_the_clean_file(read, name, sep, row_names):
    columns, options = R_TABLES[name]
    clean = read(pd.DataFrame(columns).to_csv(index=False))[0]
    assert read(write_table(columns, sep, row_names=row_names, **options))[0] == clean


@pytest.mark.parametrize("sep", " \t;,")
def test_rs_escaped_quotes_are_refused(read, sep):
    with pytest.raises(ValueError, match=r"write\.csv"):
        read(write_table(NUMBERS | {"name": ['5" nail', 'a "b", "c"; d', "e"]}, sep))


@pytest.mark.parametrize("quote", [False, True])
@pytest.mark.parametrize("sep", "\t,")
def test_row_names_that_may_be_a_trailing_separator_are_refused(read, sep, quote):
    text = write_table(NUMBERS | {"last": [None] * 3}, sep, na="", quote=quote)
    with pytest.raises(ValueError, match="row names, put a name before the header"):
        read(text)
    assert read(f"row{sep}{text}")[0]["x"] == NUMBERS["x"]
    assert read(text.replace("\n", f"{sep}\n", 1))[0]["x"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x,y\n1,a,\n2,b,\n", [1, 2]),
        ('"x","y"\n"P1",1,\n"P2",2,\n', ["P1", "P2"]),
        ("x,y,z\n0.5,a,1,\n2,b,1,\n", [0.5, 2]),
        ('x,y\n"C:\\new\\","a"\n"say \\""hi",b\n', ["C:\\new\\", 'say \\"hi']),
        ("x y\n23  a\n45  b\n", [23, 45]),
        ("x,y\n1,2 kg\n3,4 kg\n", [1, 3]),
    ],
)
def test_other_files_are_not_taken_for_rs(read, text, cells):
    assert read(text)[0]["x"] == cells


@pytest.mark.parametrize("text", ["x,y,z\nFiat,a,1,\nVolvo,b,2,\n", "x y z\n1 0.5 a \n2 1.5 b \n"])
def test_an_empty_last_cell_after_what_may_be_row_names_is_refused(read, text):
    with pytest.raises(ValueError, match="put a name before the header"):
        read(text)


def test_another_code_page_is_never_taken_in_silence(read):
    assert "pass --encoding" in read(numbers_under("Возраст").encode("cp1251"))[1]


def test_odd_ascii_is_no_code_page(read):
    assert read("x,y\n#$%&*!~^,a\n") == ({"x": ["#$%&*!~^"], "y": ["a"]}, "")


def numbers_under(name):
    rows = np.random.default_rng(0).normal(size=(600, 3)).round(3)
    return pd.DataFrame(rows, columns=[name, "x1", "y"]).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("âge", "Größe", "año", "durée", "µg", "°C", "prix €")),
    ],
)
def test_a_code_page_that_shows_in_one_name(read, name, encoding):
    table, notes = read(numbers_under(name).encode(encoding))
    assert next(iter(table)) == name
    assert f"read as {encoding}" in notes


@pytest.mark.parametrize("cell", ["charset=windows-1252", "coding: cp1251", "encoding=gb18030"])
def test_a_cell_does_not_declare_the_encoding(read, cell):
    cells = [cell, *["Bern"] * 500, "Zürich", *["Bern"] * 100]
    table, notes = read("x,y\n" + "".join(f"{cell},a\n" for cell in cells))
    assert (table["x"], notes) == (cells, "")


def repacked(content, change):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return out.getvalue()


def as_strict(name, part):
    for kind, end in ((b"spreadsheetml", b"main"), (b"officeDocument", b"relationships")):
        usual = b"schemas.openxmlformats.org/%s/2006/%s" % (kind, end)
        part = part.replace(usual, b"purl.oclc.org/ooxml/%s/%s" % (kind, end))
    return name, part


def as_binary(name, part):
    return name.replace("workbook.xml", "workbook.bin"), part


@pytest.mark.parametrize(
    ("change", "cause"), [(as_strict, "Strict Open XML"), (as_binary, "workbook.xml")]
)
def test_another_kind_of_workbook_is_named(read, change, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Save it.* as plain xlsx"):
        read(repacked(workbook([1, 2]), change))


def test_a_category_na_that_joins_other_gaps_is_noted(read):
    text = "x,y\nEU,a\nNA,b\n,a\n"
    assert "'NA' in row 3, which is read as missing" in read(text)[1]
    assert read(text, "--text", "x") == ({"x": ["EU", "NA", None], "y": [*"aba"]}, "")
