import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mbselect import JMISelector, MarkovBlanketSelector, StabilitySelector, STMBSelector
from mbselect.exceptions import DataWarning


def draw(seed, n_rows=1000):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 6))).add_prefix("x")
    e, f, g = random.normal(size=(3, n_rows))
    grade = np.array(["low", "middle", "high"])[np.digitize(X["x2"] + g, [-1, 1])]
    return X, {"cost": X["x0"] + X["x1"] + e, "late": X["x1"] + f > 0, "grade": grade}


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_the_columns_of_any_target_are_kept_and_explained(selector, make_frame):
    X, y = draw(0)
    fitted = pickle.loads(
        pickle.dumps(
            selector(alpha=0.01).fit(X, make_frame({k: np.asarray(v) for k, v in y.items()}))
        )
    )
    assert (fitted.target_type_, fitted.blanket_.members) == ("multi-output", ("x0", "x1", "x2"))
    assert sorted(fitted.ranking_[:3]) == [1, 2, 3]
    rows = list(fitted.explain())
    assert [row["targets"] for row in rows[:4]] == [("cost",), ("cost", "late"), ("grade",), ()]
    for row in rows[:3]:
        assert tuple(name for name in y if name in row["reason"]) == row["targets"]


def test_the_error_rate_is_shared():
    X, y = draw(0)
    assert "alpha 0.01," in STMBSelector(0.03).fit(X, pd.DataFrame(y)).explain().plan + ","


def test_one_target_is_no_feature_of_another():
    X, y = draw(0)
    both = np.column_stack(
        [y["cost"], y["cost"] + 1e-3 * X["x5"].sample(frac=1, random_state=0).to_numpy()]
    )
    assert STMBSelector().fit(X, both).blanket_.members == ("x0", "x1")


def test_labels_may_be_sparse_and_one_may_be_empty():
    X, y = draw(0)
    labels = sparse.csr_array(np.column_stack([y["late"], y["grade"] == "high", np.zeros(1000)]))
    with pytest.warns(DataWarning, match="'y2'"):
        assert STMBSelector().fit(X, labels).blanket_.members == ("x1", "x2")


def test_dask_gives_the_answer_in_memory():
    X, y = draw(0)
    lazy = dd.from_pandas(X.join(pd.DataFrame(y)), 2)
    assert STMBSelector().fit(lazy[list(X)], lazy[list(y)]).blanket_.members == ("x0", "x1", "x2")


def test_stability_and_confirmation():
    (X, y), (X_new, y_new) = draw(0), draw(1)
    stable = StabilitySelector(STMBSelector(0.01), n_resamples=4, random_state=0)
    assert stable.fit(X, pd.DataFrame(y)).get_feature_names_out().tolist() == ["x0", "x1", "x2"]
    fitted = STMBSelector().fit(X, pd.DataFrame(y))
    assert [
        row["p_value"] < 0.01 for row in fitted.confirm(X_new, pd.DataFrame(y_new))
    ] == fitted.support_.tolist()
    with pytest.raises(ValueError, match="not of the kind that fit saw"):
        fitted.confirm(X_new, y_new["cost"])


def test_bad_targets_are_named():
    X, y = draw(0)
    with pytest.raises(ValueError, match="'cost' has missing values"):
        STMBSelector().fit(X, pd.DataFrame(y).assign(cost=y["cost"].shift()))
    with pytest.raises(ValueError, match="one column"):
        JMISelector().fit(X, pd.DataFrame(y))
