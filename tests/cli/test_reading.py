import csv
import datetime
import gzip
import io
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mbselect._cli.arguments import make_parser
from mbselect._cli.reading import limits, read_file

EXPECTED = {
    "größe": [1234.5, -2.25, None, 40000.75],
    "city": ["Zürich", "Köln", "São Paulo", None],
    "seen": [
        datetime.datetime(2024, month, day) for month, day in [(1, 31), (2, 1), (3, 4), (4, 3)]
    ],
    "smoker": [True, False, False, True],
    "y": ["ill", "well", "ill", "None"],
}
CLEAN = """größe,city,seen,smoker,y
1234.5,Zürich,2024-01-31,true,ill
-2.25,Köln,2024-02-01,false,well
,São Paulo,2024-03-04,false,ill
40000.75,,2024-04-03,true,None
"""
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


def dated(style):
    text = CLEAN
    for date in EXPECTED["seen"]:
        text = text.replace(f"{date:%Y-%m-%d}", f'"{date:{style}}"')
    return text


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def column(*cells, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("x", "y"), *((cell, "a") for cell in cells)])
    return text.getvalue()


ROWS = [list(EXPECTED), *map(list, zip(*EXPECTED.values(), strict=True))]
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("40000", "40\u00a0000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", "$1234.5").replace("-2.25", "-$2.25"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "typographic minus": CLEAN.replace("-2.25", "\u22122.25"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "full-width digits": CLEAN.replace("1234.5", "\uff11\uff1234\uff0e5"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "booleans in capitals": CLEAN.replace("true", "TRUE", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(data=ROWS),
    "xlsx of text": workbook(data=[line.split(",") for line in CLEAN.splitlines()]),
    "xlsx, offset": workbook(data=[[], *([None, *row] for row in ROWS)]),
    "Parquet": pd.DataFrame(EXPECTED).to_parquet(),
    "Parquet with an index": pd.DataFrame(EXPECTED).set_index("y").to_parquet(),
}
SPELLINGS |= {name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")}
SPELLINGS |= {
    f"{mark} for missing": CLEAN.replace("\n,", f"\n{mark},").replace(",,", f",{mark},")
    for mark in ("?", "NA", "n/a", "NULL", "#DIV/0!")
}
SPELLINGS |= {
    style: dated(style)
    for style in (
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
        *("%Y-%m-%dT01:00:00+01:00", "%m/%d/%Y 12:00 AM"),
        *("%A, %B %d, %Y", "%a %b %d 02:00:00 +0200 %Y", "%d%b%Y:00:00:00"),
    )
}
NOTED = {
    "read as cp1252": CLEAN.encode("cp1252"),
    "read as utf_16_le": CLEAN.encode("utf-16-le"),
    "read as utf_16_be": CLEAN.encode("utf-16-be"),
    "'seen' has times in CEST": dated("%a %b %d 00:00:00 CEST %Y"),
    "row 1, above the header": "Survey of 2024, final\n\n" + CLEAN,
    "rows 1, 2, above the header": "Target,y\nExported,today\n" + CLEAN,
    "row 2, with no value for 'y'": f"{HEADER}\ncm,,,,\n{BODY}",
    "row 6, holding totals": CLEAN + "Total,,,,4\n",
    "row 6, with a single cell": CLEAN + "Source: the survey\n",
    "row 2, repeating the header": f"{HEADER}\n{CLEAN}",
    "If 'NA' is a class, pass --text 'y'": CLEAN + "1,Bern,2024-01-01,true,NA\n",
    "Read the sheet 'data'": workbook(notes=[["About", "this"]], data=ROWS),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, name):
    assert read(SPELLINGS[name]) == (EXPECTED, "")


@pytest.mark.parametrize("note", NOTED)
def test_what_is_skipped_or_guessed_is_noted(read, note):
    table, notes = read(NOTED[note])
    assert table == EXPECTED
    assert note in notes


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["возраст пациента", "Москва", "Новосибирск", "Екатеринбург"]),
        ("cp932", ["患者の年齢", "東京都", "おおさか", "ホッカイドウ"]),
        ("cp1252", ["âge", "Besançon", "Nîmes", "5 €"]),
    ],
)
def test_windows_code_pages(read, encoding, words):
    name, *cells = words
    content = column(*cells).replace("x", name).encode(encoding)
    assert read(content, "--encoding", encoding)[0][name] == cells
    if encoding != "cp1252":
        with pytest.raises(ValueError, match="Pass --encoding"):
            read(content)


MANY = [str(number + 0.5) for number in range(20)]
WEIGHTS = [f"{cell} {unit}" for cell in MANY for unit in ("kg", "lb")]
FAR_DATES = [datetime.datetime(9999, 12, 31), datetime.datetime(1066, 10, 14)]
JANUARY = datetime.datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("content", "message", "flags", "first"),
    [
        (column("1,234", "2,500"), "'1,234' in row 2.*--decimal", ["--decimal", "comma"], 1.234),
        (column("1,234", "2,500"), "--decimal", ["--decimal", "point"], 1234),
        (column("1.234", "7", separator=";"), "--decimal", ["--decimal", "comma"], 1234),
        (column("02/01/2024", "03/01/2024"), "--dates", ["--dates", "day-first"], JANUARY),
        (column("01/02/2024", "01/03/2024"), "--dates", ["--dates", "month-first"], JANUARY),
        (column("13/01/2024", "01/13/2024"), "both orders", ["--text", "x"], "13/01/2024"),
        (column("trace", *MANY), "'trace' in row 2.*--missing", ["--missing", "trace"], None),
        (column("mg", *MANY), "--skip-row", ["--skip-row", "2"], 0.5),
        (column("1,5", *MANY), "'1,5' in row 2", ["--text", "x"], "1,5"),
        (column("5%", "0.5"), "mixes the units", ["--text", "x"], "5%"),
        (column("$5", "€5"), "mixes the units", ["--text", "x"], "$5"),
        ("x,y\n1,a,b\n2,a\n3,b\n", "Row 2 has 3 cells", ["--skip-row", "2"], 2),
        ('x,y\n"a\nb",a\nc,a\nd,a,a\n', "Row 5 has 3 cells", ["--skip-row", "5"], "a\nb"),
        ("x,y\n1,5,a\n1,7,b\n2,a\n", "Row 2 has 3 cells", ["--skip-row=2", "--skip-row=3"], 2),
        ("x,z,y\n1,1,a\n2,2,b\n3,3", "Row 4 has 2 cells", ["--skip-row", "4"], 1),
        ("x,y\na,2\nb,3\nc,4\nd,3\nÖsszesen,12", "Row 6 holds the sum", ["--skip-row", "6"], "a"),
        ("x:y\n1:a\n", "one column.*--separator", ["--separator", ":"], 1),
        (workbook(a=ROWS, b=[["x", "y"], [7, "a"]]), "--sheet", ["--sheet", "b"], 7),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_ambiguity_is_refused_and_its_flag_settles_it(read, content, message, flags, first):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, *flags)[0]["x"][0] == first


@pytest.mark.parametrize(
    ("content", "expected", "note"),
    [
        (column("1.234", "2.500"), [1.234, 2.5], ""),
        ("x;z;y\n1.234;0,5;a\n", [1234], ""),
        ("x  y\n 1.5   a\n", [1.5], ""),
        (column("01234", "1234"), ["01234", "1234"], ""),
        (column("9" * 18, "9" * 17 + "8"), ["9" * 18, "9" * 17 + "8"], ""),
        (column("-", "+", "none"), ["-", "+", "none"], ""),
        (column("-", "3", "none"), [None, 3, None], ""),
        (column("two\nlines", "b"), ["two\nlines", "b"], ""),
        (column("2", "3", "5+"), ["2", "3", "5+"], "read as categories"),
        (column("Aa", "aa"), ["Aa", "aa"], "'Aa' in row 2 and 'aa' in row 3"),
        (column(*(f"{cell} kg" for cell in MANY)), list(map(float, MANY)), ""),
        (column(*WEIGHTS), WEIGHTS, "mixes the units ['kg', 'lb']"),
        (column("5 mg", "10 mg"), ["5 mg", "10 mg"], ""),
        (column("Le\u00a0Mans", "Le Mans"), ["Le Mans", "Le Mans"], ""),
        (column("2024-01-02 10:00 GMT+2"), [JANUARY.replace(hour=8)], ""),
        (column("2024-01-02 10:00 EST"), [JANUARY.replace(hour=10)], "'x' has times in EST"),
        (column("2024-01-02 10:00 IST"), [JANUARY.replace(hour=10)], "'x' has times in IST"),
        (column("13-Jan-70", "13/01/70"), [datetime.datetime(1970, 1, 13)] * 2, ""),
        (column("9999-12-31", "1066-10-14"), FAR_DATES, ""),
        (column(*["0.5"] * 60, "", "NA", "7"), [0.5] * 60 + [None, None, 7], ""),
        (column(*["1"] * 60, "007"), ["1"] * 60 + ["007"], ""),
        (column(*["1.234"] * 60, "0.5", separator=";"), [1.234] * 60 + [0.5], ""),
        (column(*["1"] * 60, "0,5", separator=";"), [1] * 60 + [0.5], ""),
        ('x, y\n"a, b", c\n5" nail, "d, e"\n', ["a, b", '5" nail'], ""),
        ('x y\n"a  b"   c\n  d e \n', ["a  b", "d"], ""),
        (workbook(data=[["y", "x"], ["a"], ["b", 2]]), [None, 2], ""),
        (pd.DataFrame({"x": [[1], [2]], "y": [0, 1]}).to_parquet(), ["a list"] * 2, "set aside"),
        (column("", ""), [None, None], "no values"),
        ('x,y\n",a\n",b\n', [",a"], "mend the quotation marks"),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, list) else "",
)
def test_values(read, content, expected, note):
    table, notes = read(content)
    assert table["x"] == expected
    assert note in notes if note else not notes


def test_parquet_keeps_its_types_when_a_missing_value_is_named(read):
    stay = [datetime.timedelta(hours=1), datetime.timedelta(hours=2)]
    content = pd.DataFrame({"x": [-9.0, 0.5], "stay": stay, "y": [0, 1]}).to_parquet()
    assert read(content, "--missing=-9") == ({"x": [None, 0.5], "stay": stay, "y": [0, 1]}, "")


@pytest.mark.parametrize("name", ["", "Unnamed: 0", ",Unnamed: 0"])
def test_an_unnamed_first_column_of_distinct_whole_numbers_is_an_index(read, name):
    rows = (f"{index}," * (name.count(",") + 1) + "1,a\n" for index in (9, 2, 40))
    table, notes = read(f"{name},x,y\n" + "".join(rows))
    assert list(table) == ["x", "y"]
    assert "row index" in notes


@pytest.mark.parametrize("cells", [(1, 1, 2), (1, 2, 2.5), ("u", "v", "w")])
def test_any_other_unnamed_first_column_is_kept(read, cells):
    table, notes = read(",x,y\n" + "".join(f"{cell},1,a\n" for cell in cells))
    assert (table["column 1"], notes) == (list(cells), "")


def test_row_names_with_no_cell_in_the_header(read):
    table, notes = read('"x" "y" \n"Fiat 128" 1.5 "a" \n"Volvo" 2 "b" \n')
    assert table == {"column 1": ["Fiat 128", "Volvo"], "x": [1.5, 2], "y": ["a", "b"]}
    assert "one cell short" in notes


def test_merged_cells_fill_their_rows_but_a_title_or_a_header_does_not(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    rows = [
        ["Title"],
        ["x", "z", "y"],
        [None, "cm"],
        ["u", 1, "a"],
        [None, 2, "b"],
        ["v", None, "a"],
    ]
    for row in [*rows, [None, 4, "b"]]:
        book.active.append(row)
    for area in ("A1:C1", "C2:C3", "A4:A5", "A6:B6"):
        book.active.merge_cells(area)
    book.save(content)
    table, notes = read(content.getvalue())
    assert table == {"x": ["u", "u", "v", None], "z": [1, 2, None, 4], "y": list("abab")}
    assert "row 6, a cell is merged across columns" in notes


def test_flags_that_name_columns(read):
    table, _ = read("x,Z,Y\n1,a,NA\n-99,b,EU\n", "--text", "y", "--ignore", "z", "--missing=-99")
    assert table == {"x": [1, None], "Y": ["NA", "EU"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,x,y\n1,2,a\n", "More than one column is named 'x'"),
        ('x,y\n1,a\n2,"b\n3,a\n', "Row 3 opens a quotation that never closes"),
        ("x,y\n1,\n2,?\n", "No row has a value"),
        ("x,z\na,y\nb,n\nc,y\n", "no column 'y'"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be read as gzip"),
        (SPELLINGS["xlsx"][:-50], "cannot be read as xlsx"),
        (SPELLINGS["Parquet"][:-50], "cannot be read as Parquet"),
        ("sep=§\nx§y\n1§a\n", "not in ASCII"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "save it as CSV, gzip, Parquet or xlsx"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_is_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("limit", [("MOST_BYTES", len(CLEAN)), ("MOST_CELLS", 19)])
@pytest.mark.parametrize("name", ["clean", "gzip", "xlsx", "Parquet"])
def test_a_file_past_a_limit_points_to_dask(read, monkeypatch, name, limit):
    monkeypatch.setattr(limits, *limit)
    with pytest.raises(ValueError, match=r"too large.*Dask"):
        read(SPELLINGS[name])


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    monkeypatch.setattr(type(path), "open", lambda *_: pytest.fail("The file was opened."))
    with pytest.raises(ValueError, match="too large"):
        read_file(make_parser().parse_args(["select", str(path), "--target", "y"]))


def test_the_limit_applies_to_the_unpacked_size(read, monkeypatch):
    packed = gzip.compress((CLEAN + BODY * 100).encode())
    monkeypatch.setattr(limits, "MOST_BYTES", 2 * len(packed))
    with pytest.raises(ValueError, match="too large"):
        read(packed)


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6),
    label=st.text('ab,;|"é', max_size=5),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_dialect_reads_back(read, cents, label, separator, marks, encoding, quoting):
    local = str.maketrans({",": marks[0], ".": marks[1]})
    rows = [(f"{cent / 100:,.2f}".translate(local), f"c{label}") for cent in cents]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "y"), *rows])
    # A dozen letters are too few to tell one code page from another.
    flags = ["--encoding", encoding] if encoding == "cp1252" and "é" in label else []
    table, _ = read(text.getvalue().encode(encoding), *flags)
    assert table == {"x": [cent / 100 for cent in cents], "y": [f"c{label}"] * len(cents)}
