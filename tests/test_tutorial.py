import pickle
import re
from pathlib import Path

import matplotlib
import pytest
from sklearn.base import clone

from docs.images.redraw import redraw, run_example
from tests.explain.test_reasons import assert_true_reasons

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "tutorial.md").read_text("utf-8")
matplotlib.use("agg")


@pytest.fixture(scope="module")
def example():
    return run_example()


@pytest.fixture
def few_columns(example):
    return example["X_train"][["Gr_Liv_Area", "Garage_Cars", "Mo_Sold"]][:700], example["y_train"][
        :700
    ]


def test_the_explanation_is_what_the_page_says(example):
    selector = pickle.loads(pickle.dumps(example["search"].best_estimator_))["select"]
    rows = {row["feature"]: (row["role"] or "dropped", row["reason"]) for row in selector.explain()}
    shown = re.findall(r"^\| `(\w+)` \| (\w+) \| (.+) \|$", PAGE, re.MULTILINE)
    assert len(shown) == 6
    assert all(rows[name] == (role, reason) for name, role, reason in shown)
    assert_true_reasons(clone(selector), example["X_train"], example["y_train"])


def test_the_figures_are_what_the_page_says(example):
    train, test = ((example[f"X_{part}"], example[f"y_{part}"]) for part in ("train", "test"))
    on_all = clone(example["pipeline"]).set_params(select="passthrough").fit(*train).score(*test)
    assert f"is {example['search'].score(*test):.2f}, against {on_all:.2f}" in PAGE
    confirmed = example["confirmation"].query("p_value <= 0.01")["selected"]
    assert confirmed.all()
    assert f"confirm {len(confirmed)} of the {example['selector'].support_.sum()} columns" in PAGE


def test_the_script_redraws_every_picture_that_is_shown(example, few_columns, tmp_path):
    redraw(example | dict(zip(["X_train", "y_train"], few_columns, strict=True)), tmp_path)
    shown = set(re.findall(r"\(images/(.+?)\)", (DOCS / "explaining.md").read_text("utf-8")))
    assert {path.name for path in tmp_path.iterdir()} == shown


def test_the_examples_on_explaining_run(few_columns):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "explaining.md").read_text("utf-8"), re.S)
    variables = dict(zip("Xy", few_columns, strict=True))
    exec("\n".join(blocks), variables)
    assert variables["reasons"]["feature"].tolist() == list(few_columns[0])
