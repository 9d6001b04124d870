"""No answer depends on the order of the rows, of the columns, or of a category's levels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mbselect import MarkovBlanketSelector, STMBSelector

pytestmark = pytest.mark.filterwarnings("ignore::mbselect.exceptions.EmptyBlanketWarning")

N_ROWS = 480
DESIGNS = ["plain", "groups", "weights", "feature groups", "survival", "survival in groups"]


def study(design, seed):
    """Effects are weak, so that answers are close; many levels are equally common."""
    random = np.random.default_rng(seed)
    sites = np.arange(N_ROWS) % 24
    shared = random.normal(size=(N_ROWS, 1)) + random.normal(size=(24, 1))[sites]
    X = pd.DataFrame(0.6 * shared + random.normal(size=(N_ROWS, 5))).add_prefix("x")
    index = 0.2 * X.sum(axis=1) + 0.4 * X["x0"] * X["x1"] + 0.4 * random.normal(size=24)[sites]
    for name, n_levels in (("arm", 3), ("ward", 6), ("town", 40)):
        codes = random.permutation(N_ROWS) % n_levels
        X[name] = pd.Categorical([f"{name} {code}" for code in codes])
        index += 0.4 * random.normal(size=n_levels)[codes]
    X["x4"] = X["x4"].round().mask(random.random(N_ROWS) < 0.1)
    y = index.to_numpy() + random.normal(size=N_ROWS)
    if "survival" in design:
        y = np.rec.fromarrays([random.random(N_ROWS) < 0.8, np.ceil(20 * np.exp(-y))], names="e,t")
    elif seed % 2:
        y = np.array(["low", "middle", "high"])[np.argsort(y).argsort() * 3 // N_ROWS]
    by_row = {"groups": sites} if design.endswith("groups") and "feature" not in design else {}
    if design == "weights":
        by_row = {"sample_weight": random.choice([0.5, 1.7], N_ROWS)}
    return X, y, by_row


def answer(selector, X, y, by_row, design):
    if design == "feature groups":
        listed = {"first": ("x0", "x2", "arm"), "second": ("x1", "x3")}
        groups = {name: [at for at in X if at in columns] for name, columns in listed.items()}
        selector.set_params(feature_groups=groups)
    selector.fit(X, y, **by_row)
    explained = selector.explain().to_dict()
    found = {"kept": selector.support_, "role": explained["role"], "p": explained["p_value"]}
    return pd.DataFrame(found, X.columns).sort_index()


@pytest.mark.parametrize("design", DESIGNS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 2**16), st.sampled_from([MarkovBlanketSelector, STMBSelector]))
def test_shuffling_changes_nothing(design, seed, make):
    X, y, by_row = study(design, seed)
    random = np.random.default_rng(seed + 1)
    rows = random.permutation(N_ROWS)
    shuffled = X.iloc[rows, random.permutation(X.shape[1])].reset_index(drop=True)
    for name in shuffled.select_dtypes("category"):
        levels = random.permutation(shuffled[name].cat.categories)
        shuffled[name] = shuffled[name].cat.reorder_categories(levels)
    moved = {name: values[rows] for name, values in by_row.items()}
    pd.testing.assert_frame_equal(
        answer(make(), X, y, by_row, design),
        answer(make(), shuffled, y[rows], moved, design),
        rtol=1e-3,
    )
