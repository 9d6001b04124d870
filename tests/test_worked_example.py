import pickle
import re
from pathlib import Path

import matplotlib
import pytest

from docs.images.redraw import redraw, run_example

DOCS = Path(__file__).parents[1] / "docs"
matplotlib.use("agg")


@pytest.fixture(scope="module")
def example():
    return run_example()


def test_the_explanation_is_what_the_page_says(example):
    selector = pickle.loads(pickle.dumps(example["search"].best_estimator_))["select"]
    rows = {row["feature"]: row for row in selector.explain()}
    kept, spare = sorted(["dose_mg", "dose_g"], key=lambda name: not rows[name]["selected"])
    roles = {name: row["role"] for name, row in rows.items() if row["selected"]}
    assert roles == dict.fromkeys(["age", "smoker", "marker", kept], "direct") | {"lab": "spouse"}
    assert selector.equivalents_[kept] == (spare,)
    assert {kept, spare} & set(rows["nausea"]["given"])
    assert "identifier" in rows["patient"]["reason"]
    assert all("independent" in rows[name]["reason"] for name in ("admitted", "height"))


def test_the_pipeline_is_as_good_as_the_true_model(example):
    X, y = example["X_test"], example["y_test"]
    marker = X["marker"] - 2 * (X["lab"] == "north")
    log_odds = example["log_odds"][X.index] + 1.5 * marker - 1.5**2 / 2
    assert example["search"].score(X, y) == pytest.approx(((log_odds > 0) == y).mean(), abs=0.02)


def test_the_selection_is_stable(example):
    names = example["stable"].get_feature_names_out().tolist()
    assert names == example["selector"].get_feature_names_out().tolist()


def test_the_script_redraws_every_picture_that_is_shown(example, tmp_path):
    redraw(example, tmp_path)
    shown = set(re.findall(r"\(images/(.+?)\)", (DOCS / "explaining.md").read_text("utf-8")))
    assert {path.name for path in tmp_path.iterdir()} == shown


def test_the_examples_on_explaining_run(example):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "explaining.md").read_text("utf-8"), re.S)
    variables = {"X": example["X_train"][:1000], "y": example["y_train"][:1000]}
    exec("\n".join(blocks), variables)
    assert variables["reasons"]["feature"].tolist() == list(example["X"])
