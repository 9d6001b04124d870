import json
import re

import numpy as np
import pandas as pd
import pytest

from tests.reference import draw_clinic
from tests.rows.samples import cohort, customers, patients


def selected(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["selected"]


def text_of(path):
    return re.sub(r"<style>.*</style>|<[^>]+>", "", path.read_text("utf-8"), flags=re.DOTALL)


def test_groups(run, tmp_path):
    X, y, groups = customers(0, n_groups=50, size=10)
    X.assign(spend=y, customer=[f"{group:03}" for group in groups]).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    assert "pass --group" in run("select", path, "--target", "spend", "--ignore", "customer").err
    flags = path, "--target", "spend", "--group", "customer"
    outcome = run("select", *flags, "--json", "--output", reduced := tmp_path / "r.csv")
    assert (selected(outcome), outcome.err) == (["a"], "")
    assert reduced.read_text().splitlines()[1].split(",")[1] == "000"
    assert re.search(r"STMB .* 1\.0 ", run("compare", *flags, "--splits", 2).out)


@pytest.mark.parametrize(
    "spelling", [{True: 1, False: 0}, {True: "TRUE", False: "FALSE"}, {True: "Yes", False: "no "}]
)
def test_survival(run, tmp_path, spelling):
    X, y = patients(0, 500)
    table = X.assign(died=pd.Series(y["event"]).map(spelling), months=y["months"])
    table.loc[3, "died"] = None
    table.to_csv(path := tmp_path / "t.csv", index=False)
    outcome = run("select", path, "--time", "months", "--event", "died", "--json")
    assert (selected(outcome), json.loads(outcome.out)["target_type"]) == (["x0"], "survival")
    assert "row 5, with no value for 'died'" in outcome.err


def test_the_report_on_survival_in_groups(run, tmp_path):
    X, y = patients(0, 300)
    X.iloc[:, :2].assign(**pd.DataFrame(y), ward=np.arange(300) % 40).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    flags = "--time", "months", "--event", "event", "--group", "ward"
    page = tmp_path / "p.html"
    assert run("select", path, *flags, "--report", page).status == 0
    assert re.search(r"comes first [67]\d% of the time", text_of(page))
    assert re.search(
        r"x0: the rate of events is [23]\.\d+ times as high at 0\.\d+ as at -", text_of(page)
    )


def test_delayed_entry(run, tmp_path):
    X, y = cohort(0, 300)
    X[["x0", "flag"]].join(pd.DataFrame(y)).to_csv(path := tmp_path / "t.csv", index=False)
    flags = "--time", "exit", "--event", "event", "--entry", "entry"
    outcome = run("select", path, *flags, "--json", "--output", reduced := tmp_path / "r.csv")
    assert selected(outcome) == ["x0"]
    assert set(pd.read_csv(reduced)) == {"x0", "event", "entry", "exit"}


def test_the_report_opens_in_plain_words(run, tmp_path):
    X, y = draw_clinic(1500, seed=0)
    X.assign(grains=15 * X["dose"], same=1).join(y.map({0: "no", 1: "yes"})).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    page = tmp_path / "p.html"
    assert run("select", path, "--target", "outcome", "--alpha", 0.01, "--report", page).status == 0
    text = text_of(page)
    headings = [
        "4 were chosen",
        "could stand in",
        "dropped or set aside",
        "same choice",
        "Statistical detail",
    ]
    assert sorted(headings, key=text.index) == headings
    opening = text[: text.index("What could stand in")]
    assert not re.search(
        "blanket|spouse|direct|alpha|p-value|bits|undecided|test", opening, re.IGNORECASE
    )
    higher = r"the chance of outcome being yes is \d+ percentage points higher at 0\.\d+ than at -"
    assert re.search(f"dose: {higher}", opening)
    assert re.search(
        r"batch: .* points higher at 0 than at 2", opening
    )  # though alone it tells nothing
    chosen, every = map(int, re.search(r"score (\d+), and .* columns (\d+)", opening).groups())
    assert 50 < every - 5 < chosen < 80
    assert "dose: grains" in text
    assert "same: set aside: it is constant" in text


def test_max_features(run, tmp_path):
    X, y = draw_clinic(1000, seed=0)
    X.join(y).to_csv(path := tmp_path / "t.csv", index=False)
    rows = json.loads(run("select", path, "--target", "outcome", "--json").out)["explanation"]
    first = [row["feature"] for row in rows if row["rank"] <= 2]
    assert (
        selected(run("select", path, "--target", "outcome", "--json", "--max-features", 2)) == first
    )


@pytest.mark.parametrize("model", ["linear", "boosting"])
def test_compare_by_another_model_and_metric(run, tmp_path, model):
    x, noise, e = np.random.default_rng(0).normal(size=(3, 600))
    pd.DataFrame({"x": x, "noise": noise, "y": np.where(2 * x + e > 3.3, "a", "b")}).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    out = run(
        "compare",
        path,
        "--target",
        "y",
        "--splits",
        2,
        "--model",
        model,
        "--metric",
        "average_precision",
    ).out
    assert "The average_precision of" in out
    assert (
        0.4 < float(re.search(r"^Default +([\d.]+)", out, re.MULTILINE)[1]) < 0.95
    )  # the rare class's


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("select --time t", 2, "both --time and --event"),
        ("select --target x --time t --event e", 2, "either --target"),
        ("select --time t --event word", 1, "'word' holds 'dead'"),
        ("select --time word --event e", 1, "must hold numbers"),
        ("select --time x --event e", 1, "negative time"),
        ("select --time t --event t", 1, "columns of their own"),
        ("select --target x --entry t", 2, "--entry needs --time"),
        ("select --time t --event e --entry word", 1, "must hold numbers"),
        (
            "select --time t --event e --entry x",
            1,
            "or that is blank, in 4 rows (2, 15, 28",
        ),
        ("select --target x --group g", 1, "'g' is missing in row 2"),
        ("select --target x --group gg", 1, "Did you mean 'g'"),
        ("select --target x --max-features 0", 2, "from 1 up"),
        ("compare --target e --metric auc", 1, "such as 'roc_auc'"),
        ("compare --target e --model svm", 2, "boosting"),
    ],
)
def test_an_error_names_its_cause(run, tmp_path, flags, status, message):
    rows = np.arange(40)
    table = {
        "x": np.sin(rows),
        "t": rows % 13,
        "e": rows % 2,
        "word": ["dead", "alive"] * 20,
        "g": [None, *rows[1:] // 4],
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "t.csv", index=False)
    command, *rest = flags.split()
    outcome = run(command, path, *rest)
    assert (outcome.status, outcome.err.count("\n")) == (status, 1)
    assert message in outcome.err
