"""Inputs at which a library's own defaults or types would get in the way."""

import pickle
import warnings

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimators_nan_inf

from mbselect import MarkovBlanketSelector, MarkovBlanketSelectorCV
from mbselect._cli import main
from mbselect.exceptions import DataWarning
from mbselect.plot import EffectDisplay


def table(n_rows=600):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=[*"abc"])
    X["site"] = np.sort(random.choice(["north", "south"], n_rows))
    return X, X["a"] + (X["site"] == "north") + random.normal(size=n_rows)


def test_the_default_trees_bear_a_very_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 5))
    total = X[:, :3].sum(axis=1) + 0.3 * random.normal(size=30_000)
    assert (
        MarkovBlanketSelectorCV(cv=3).fit(X, total > np.quantile(total, 0.998)).support_[:3].all()
    )


def test_they_choose_alike_in_any_unit_of_the_target_or_the_weights():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(600, 6)), random.uniform(0.5, 1.5, 600)
    y = X[:, :4] @ [3, 1, 0.7, 0.5] + 0.3 * random.normal(size=600)
    usual = MarkovBlanketSelectorCV(cv=3).fit(X, y, sample_weight=weights)
    small = MarkovBlanketSelectorCV(cv=3).fit(X, y / 2**14, sample_weight=weights / 2**20)
    assert usual.support_.tolist() == small.support_.tolist() == [True] * 4 + [False] * 2


def test_fits_on_threads_silence_no_later_warning():
    X, y = table()
    warnings.resetwarnings()
    with joblib.parallel_config("threading"):
        for _ in range(4):
            MarkovBlanketSelectorCV(Ridge(), n_jobs=2).fit(X[[*"abc"]], y)
    assert ("ignore", None, UserWarning, None, 0) not in warnings.filters


@pytest.mark.parametrize(
    "encode",
    [
        lambda cells: pa.array(cells, pa.string_view()),
        lambda cells: pc.run_end_encode(pa.array(cells)),
    ],
)
def test_arrows_views_and_runs_are_read_explained_and_stored(encode):
    X, y = table()
    arrow = pa.table({**{name: X[name] for name in "abc"}, "site": encode(X["site"].tolist())})
    selector = pickle.loads(pickle.dumps(MarkovBlanketSelector(alpha=0.01).fit(arrow, y)))
    assert selector.blanket_.members == ("a", "site")
    assert "north" in selector.explain()[3]["reason"] or "south" in selector.explain()[3]["reason"]
    assert selector.transform(arrow).schema.field("site").type == arrow["site"].type


def test_survival_may_start_before_1970():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 3))
    entry = np.datetime64("1967-01-01") + random.integers(0, 300, 500).astype("m8[D]")
    days = (1 + 400 * random.exponential(size=500) * np.exp(-X[:, 0])).astype("m8[D]")
    y = pd.DataFrame({"event": random.random(500) < 0.8, "entry": entry, "exit": entry + days})
    assert MarkovBlanketSelector(target_type="survival").fit(X, y).blanket_.members == (0,)


def test_a_lone_carriage_return_splits_no_row_of_the_output(tmp_path):
    X, y = table()
    X.assign(site=X["site"].replace("north", "a\r=1+1"), y=y).to_parquet(tmp_path / "in.parquet")
    main(
        [
            "select",
            str(tmp_path / "in.parquet"),
            "--target",
            "y",
            "--output",
            str(tmp_path / "out.csv"),
        ]
    )
    written = pd.read_csv(tmp_path / "out.csv")
    assert (len(written), set(written["site"])) == (600, {"a\r=1+1", "south"})


def test_effects_are_drawn_within_axes_that_have_no_grid():
    X, y = table()
    ax = plt.figure().add_axes((0.5, 0.1, 0.4, 0.4))
    display = EffectDisplay.from_estimator(MarkovBlanketSelector().fit(X, y), X, y, ax=ax)
    assert all(panel.get_position().x0 >= 0.5 - 1e-9 for panel in display.axes_)
    plt.close(ax.figure)


def test_a_struct_is_a_table_of_targets():
    X, y = table()
    targets = pl.DataFrame({"first": y.to_numpy(), "second": X["b"].to_numpy() > y.to_numpy()})
    selector = MarkovBlanketSelector(alpha=0.01).fit(X, targets.to_struct())
    assert (selector.target_type_, selector.blanket_.members) == (
        "multi-output",
        ("a", "b", "site"),
    )


def test_a_selector_around_ridge_refuses_what_its_tags_say():
    selector = MarkovBlanketSelectorCV(Ridge())
    assert not selector.__sklearn_tags__().input_tags.allow_nan
    check_estimators_nan_inf("MarkovBlanketSelectorCV", selector)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_sparse_tf_idf_raises_no_warning_of_numpys():
    counts = sparse.random(3000, 3000, 0.003, "csr", random_state=0).ceil().tolil()
    counts[::3, 0] = 1
    y = (np.arange(3000) % 3 == 0) ^ (np.random.default_rng(0).random(3000) < 0.2)
    X = TfidfTransformer().fit_transform(counts.tocsr())
    assert MarkovBlanketSelector().fit(X, y).blanket_.members == (0,)


@pytest.mark.parametrize("sign", ["<", "< ", "≤", "<="])
def test_values_under_a_limit_leave_a_column_a_number(sign):
    X, _ = table()
    level = np.exp(X["a"]).round(2)
    y = np.log(level) + X.pop("c")
    X["a"] = np.where(level < 0.5, f"{sign}0.5", level.astype(str))
    selector = MarkovBlanketSelector().fit(X, y)
    assert (selector.blanket_.members, selector.is_categorical_[0]) == (("a",), False)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("cell", [lambda row: ["x"] * (row % 3), lambda row: {"x": row}])
def test_a_column_of_containers_is_set_aside(kind, cell):
    X, y = table()
    frame = kind({"a": X["a"].tolist(), "tags": [*map(cell, range(600))]})
    with pytest.warns(DataWarning, match="'tags' is set aside"):
        selector = MarkovBlanketSelector().fit(frame, y)
    assert selector.blanket_.members == ("a",)
    assert selector.explain()[1]["reason"].startswith("set aside: its cells hold lists")
