"""A table gives one selection, however it was saved and whichever way it comes in."""

import csv
import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mbselect import MarkovBlanketSelector
from mbselect._cli.arguments import make_parser
from mbselect._cli.reading import columns, read_file
from mbselect.exceptions import DataWarning

BLANKET = ["city", "amount", "visit"]


def draw_visits(seed=0, n_rows=600):
    random = np.random.default_rng(seed)
    days = random.integers(0, 700, n_rows)
    table = pd.DataFrame(
        {
            "city": random.choice(["Le Mans", "Lyon", "Paris"], n_rows),
            "clerk": random.choice(["c0", "c1", "c2"], n_rows),
            "amount": random.uniform(-500, 4500, n_rows).round(2),
            "age": random.integers(18, 90, n_rows),
            "visit": pd.to_datetime(days, unit="D", origin="2023-01-01"),
        }
    )
    score = 2 * (table["city"] == "Lyon") + table["amount"] / 1400 + days / 200
    return table.assign(outcome=np.where(score + random.normal(size=n_rows) > 4, "good", "poor"))


@pytest.fixture
def select(run):
    def select(path, *flags):
        outcome = run("select", path, "--target", "outcome", "--json", *flags)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return select


def with_no_break_spaces(table, path):
    city = table["city"].mask(table.index % 2 == 0, table["city"].str.replace(" ", "\u00a0"))
    table.assign(city=city).to_csv(path, index=False)


def with_a_gapped_index(table, path):
    table = table.sort_values("outcome", ignore_index=True)
    table.loc[7, "outcome"] = None
    table.to_csv(path)


def as_r_writes(table, path):
    table = table.sort_values("outcome").astype({"visit": str})
    table.index = [str(row + 1) for row in range(len(table))]
    table.to_csv(path, sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC)


def with_merged_cells(table, path):
    with path.open("wb") as file:
        table.set_index(["city", "clerk"]).sort_index().to_excel(file, engine="openpyxl")


WRITERS = {
    "clean": lambda table, path: table.to_csv(path, index=False),
    "currency code": lambda table, path: table.assign(
        amount=table["amount"].map("USD {}".format)
    ).to_csv(path, index=False),
    "long dates": lambda table, path: table.to_csv(path, index=False, date_format="%A, %B %d, %Y"),
    "no-break spaces": with_no_break_spaces,
    "index with a gap": with_a_gapped_index,
    "R": as_r_writes,
    "merged cells": with_merged_cells,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_file_gives_the_blanket_and_its_values(select, tmp_path, name):
    table = draw_visits()
    WRITERS[name](table, tmp_path / "saved")
    assert select(tmp_path / "saved", "--output", tmp_path / "out.csv")["selected"] == BLANKET
    flags = "select", str(tmp_path / "out.csv"), "--target", "outcome"
    X, y = read_file(make_parser().parse_args(flags))
    reduced = X.join(y).astype(table.dtypes[[*BLANKET, "outcome"]])
    assert len(reduced.merge(table)) == len(reduced) >= len(table) - 1


def test_read_csv_and_fit_also_set_a_saved_index_aside(tmp_path):
    with_a_gapped_index(draw_visits(), tmp_path / "saved.csv")
    table = pd.read_csv(tmp_path / "saved.csv").dropna()
    with pytest.warns(DataWarning, match="'Unnamed: 0' is set aside as a file's row index"):
        selector = MarkovBlanketSelector().fit(table.drop(columns="outcome"), table["outcome"])
    assert selector.get_feature_names_out().tolist() == BLANKET


def test_long_integers_with_a_null_are_used_and_written_exactly(select, tmp_path):
    random = np.random.default_rng(0)
    offsets = random.integers(0, 500, 600)
    outcome = offsets + random.normal(0, 80, 600) > 250
    serial = [None, *(2**60 + offsets[1:]).tolist()]
    pq.write_table(pa.table({"serial": serial, "outcome": outcome}), tmp_path / "in.parquet")
    result = select(tmp_path / "in.parquet", "--output", tmp_path / "out.parquet")
    assert (result["selected"], result["notes"]) == (["serial"], [])
    assert pq.read_table(tmp_path / "out.parquet")["serial"].to_pylist() == serial


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([2**53 + 1, 7], [str(2**53 + 1), 7]),
        (
            [datetime.datetime(1850, 3, 1), datetime.datetime(1950, 3, 1)],
            ["1850-03-01 00:00:00", datetime.datetime(1950, 3, 1)],
        ),
        ([0.1 + 0.2, 0.5], [0.1 + 0.2, 0.5]),
    ],
    ids=["integers", "dates", "floats"],
)
def test_a_workbook_changes_no_value(select, tmp_path, values, written):
    table = pd.DataFrame({"x": values * 100, "outcome": ["a", "b"] * 90 + ["b", "a"] * 10})
    table.to_parquet(tmp_path / "in.parquet")
    notes = select(tmp_path / "in.parquet", "--output", tmp_path / "out.xlsx")["notes"]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [sheet["A2"].value, sheet["A3"].value] == written
    assert ("'x' were written as text" in " ".join(notes)) == (written != values)


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}])
def test_plain_numbers_are_never_parsed_cell_by_cell(select, tmp_path, monkeypatch, dialect):
    table = draw_visits()[["amount", "age"]]
    table = table.assign(outcome=(table["amount"] + 20 * table["age"] > 3000).astype(int))
    table.loc[300, "amount"] = None
    table.to_csv(tmp_path / "plain.csv", index=False, **dialect)
    monkeypatch.delattr(columns, "TextColumn")
    assert select(tmp_path / "plain.csv")["selected"] == ["amount", "age"]


@settings(
    max_examples=20,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    seed=st.integers(0, 1000),
    amounts=st.sampled_from(["{}", "{:,.2f}", "${:,.2f}", "EUR {:.2f}", "{:.2f} kg", "{:e}"]),
    marks=st.sampled_from([",.", ".,", " ,"]),
    ages=st.sampled_from(["{}", "{} years", "{}%"]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%A, %B %d, %Y 0:00"]),
    separator=st.sampled_from(",;\t"),
    n_missing=st.sampled_from([0, 30]),
)
def test_typed_text_and_csv_agree(
    select, tmp_path, seed, amounts, marks, ages, dates, separator, n_missing
):
    typed = draw_visits(seed)
    typed.loc[typed.index[:n_missing], ["amount", "visit"]] = None
    local = str.maketrans(",.", marks)
    text = typed.assign(
        amount=typed["amount"].map(
            lambda cell: amounts.format(cell).translate(local), na_action="ignore"
        ),
        age=typed["age"].map(ages.format),
        visit=typed["visit"].dt.strftime(dates),
    )
    text.to_csv(tmp_path / "text.csv", sep=separator, index=False)
    result = select(tmp_path / "text.csv")
    assert "amount" in result["selected"]
    for table in (typed, text, pd.read_csv(tmp_path / "text.csv", sep=separator)):
        selector = MarkovBlanketSelector().fit(table.drop(columns="outcome"), table["outcome"])
        assert selector.get_feature_names_out().tolist() == result["selected"]
        p_values = [row["p_value"] for row in selector.explain()]
        assert p_values == pytest.approx([row["p_value"] for row in result["explanation"]])
