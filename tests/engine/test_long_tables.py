"""Where the default's floor on effects makes most rows needless, a sample is searched."""

import numpy as np
import pandas as pd
import pytest

from mbselect import FitCache, MarkovBlanketSelector, STMBSelector
from mbselect._engine import plan

N_ROWS, SAMPLED = 60_000, "32,768 of the rows sufficed"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 4)), columns=["strong", "weak", "slight", "noise"])
    # The weak column explains twice the floor's share, and the slight one a quarter of it.
    return X, X["strong"] + 0.08 * X["weak"] + 0.026 * X["slight"] + rng.normal(size=N_ROWS)


@pytest.mark.parametrize("kind", [MarkovBlanketSelector, STMBSelector])
def test_a_sample_gives_the_answer_of_all_rows(table, kind, monkeypatch):
    sampled = kind().fit(*table)
    assert SAMPLED in sampled.explain().plan
    monkeypatch.setattr(plan, "_ROWS_FOR_THE_FLOOR", N_ROWS)
    whole = kind().fit(*table)
    assert "sufficed" not in whole.explain().plan
    assert sampled.blanket_.members == whole.blanket_.members == ("strong", "weak")


@pytest.mark.parametrize("strict", [{"alpha": 0.01}, {"min_effect": 0}])
def test_without_the_floor_all_rows_count(table, strict):
    selector = STMBSelector(**strict).fit(*table)
    assert selector.blanket_.members == ("strong", "weak", "slight")
    assert selector.explain()[0]["n_rows"] == N_ROWS


def test_a_rare_flag_is_tested_on_all_rows(table):
    X, y = table
    flag = np.arange(N_ROWS) % 2000 == 0
    selector = STMBSelector().fit(X.assign(flag=flag), y + 1.5 * flag)
    assert "flag" in selector.blanket_.members
    assert selector.explain()[0]["n_rows"] == N_ROWS


def test_the_sample_is_the_same_in_any_order_and_from_a_cache(table):
    X, y = table
    rows, cache = np.random.default_rng(1).permutation(N_ROWS), FitCache()
    expected = STMBSelector(cache=cache).fit(X, y).scores_
    assert STMBSelector().fit(X.iloc[rows], y.iloc[rows]).scores_ == pytest.approx(expected)
    assert STMBSelector(cache=cache).fit(X, y).scores_ == pytest.approx(expected)
    assert len(cache) == 1
