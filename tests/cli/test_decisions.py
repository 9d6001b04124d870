"""Forced columns, a false discovery rate, leaks, costs and a hold-out by time."""

import json

import numpy as np
import pandas as pd
import pytest

from mbselect._cli.arguments import make_parser
from mbselect._cli.costs import read_costs
from tests.cli.test_rows_and_sizes import selected, text_of

SELECT = "--target", "outcome", "--json"


def test_forced_columns_and_the_rate(run, path):
    assert selected(run("select", path, *SELECT, "--always-include", "Noise")) == [
        "dose",
        "noise",
        "site",
    ]
    result = json.loads(run("select", path, *SELECT, "--fdr", "0.1").out)
    assert (result["fdr"], result["selected"]) == (0.1, ["dose", "site"])


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--fdr 10", 2, "between 0 and 1"),
        ("--fdr 0.1 --alpha 0.1", 2, "takes the place of --alpha"),
        ("--always-include outcome", 1, "must name a candidate column"),
        ("--always-include doze", 1, "Did you mean 'dose'"),
        ("--hold-out-by site", 1, "'site' holds text"),
        ("--hold-out-by outcome", 1, "columns of their own"),
    ],
)
def test_a_wrong_flag_is_named(run, path, flags, status, words):
    outcome = run("select", path, *SELECT, *flags.split())
    assert outcome.status == status
    assert words in outcome.err


def test_a_leak_heads_the_report_and_can_be_dropped(run, table, tmp_path):
    billed = table["noise"].abs().where((table["outcome"] == "ill") & (table.index % 5 > 0))
    table.assign(**{"<b>billed": billed}).to_csv(path := tmp_path / "t.csv", index=False)
    result = json.loads(run("select", path, *SELECT, "--report", page := tmp_path / "p.html").out)
    assert result["leaks"] == ["<b>billed"]
    assert "<b>billed" in result["selected"]
    opening = text_of(page).partition("were chosen")[0]
    assert "Possible leak. Column &#x27;&lt;b&gt;billed&#x27; is filled for" in opening
    assert "Without it, the selection is " in opening
    assert text_of(page).count("Check this: it is leakage") == 1
    assert selected(run("select", path, *SELECT, "--leaks", "drop")) == ["dose", "site"]


@pytest.fixture
def priced(table, tmp_path):
    rough = table["dose"] + 0.1 * np.random.default_rng(1).normal(size=len(table))
    table.assign(rough=rough).drop(columns="noise").to_csv(path := tmp_path / "t.csv", index=False)
    return path


@pytest.mark.parametrize(
    "content",
    [
        b"column,cost\ndose,50\nsite,1\nrough,1.5\n",
        "\ufeffName;Cost\r\nDose;50 €\r\n site ;1 €\r\n\r\nrough;1,50 €\r\noutcome;0\r\n".encode(),
        b"item,cost,note\ndose,50,lab\nsite,1,\nrough,1.5,\n",
        b"note,column,cost\n,dose,50\n,site,1\n,rough,1.5\n",
        b",cost\ndose,50\nsite,1\nrough,1.5\n",
    ],
)
def test_costs_are_read_as_people_save_them(priced, tmp_path, content):
    (costs := tmp_path / "costs.csv").write_bytes(content)
    flags = make_parser().parse_args(["select", str(priced), *SELECT, "--costs", str(costs)])
    found = read_costs(flags, ["dose", "site", "rough"], ["outcome"])
    assert found == {"dose": 50, "site": 1, "rough": 1.5}


def test_costs_choose_the_cheap_column(run, priced, tmp_path):
    (costs := tmp_path / "costs.csv").write_text("column,cost\ndose,50\nsite,1\nrough,1.5\n")
    outcome = run(
        "select", priced, *SELECT, "--costs", costs, "--report", page := tmp_path / "p.html"
    )
    assert selected(outcome) == ["site", "rough"]
    assert json.loads(outcome.out)["cost"] == 2.5
    assert "The choice costs 2.5, and all columns 52.5" in text_of(page)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("dose,50\nsite,1\nrough,1\n", "a column headed 'cost'"),
        ("column,cost\ndose,50\nsite,1\n", "no entry for column 'rough'"),
        ("column,cost\ndose,50\nsite,\nrough,1\n", "The cost of 'site' is nan"),
        ("column,cost\ndose,50\nsite,-1\nrough,1\n", "The cost of 'site' is -1"),
        ("column,cost\ndose,50\nsite,free\nrough,1\n", "'free'"),
        ("column,cost\ndose,50\nsight,1\nrough,1\n", "In costs.csv: There is no column 'sight'"),
        ("column,cost\ndose,50\nDose,1\nrough,1\n", "Row 3 names 'dose' again"),
    ],
)
def test_a_wrong_cost_is_named(run, priced, tmp_path, content, words):
    (costs := tmp_path / "costs.csv").write_text(content)
    outcome = run("select", priced, *SELECT, "--costs", costs)
    assert outcome.status == 1
    assert words in outcome.err


def test_the_latest_rows_have_no_part_in_the_choice(run, tmp_path):
    rng = np.random.default_rng(0)
    old, new, e = rng.normal(size=(3, 800))
    day = rng.permutation(800) // 8
    table = pd.DataFrame({"old": old, "new": new, "outcome": 2 * np.where(day < 75, old, new) + e})
    table["day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    table.to_csv(path := tmp_path / "t.csv", index=False)
    files = "--output", tmp_path / "r.csv", "--report", tmp_path / "p.html"
    result = json.loads(run("select", path, *SELECT, "--hold-out-by", "day", *files).out)
    assert (result["selected"], result["n_rows"]) == (["old"], 600)
    assert (result["held_out"]["by"], result["held_out"]["n_rows"]) == ("day", 200)
    assert result["held_out"]["score"] < 0
    assert pd.read_csv(files[1]).shape == (800, 3)
    assert "The latest 200 rows by day were held back" in text_of(files[3])
    assert "The latest 200 rows" in run("select", path, *SELECT[:2], "--hold-out-by", "day").out
