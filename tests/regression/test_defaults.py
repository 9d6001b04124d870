"""Ordinary inputs that the default must get right, whatever their size, storage or sampling."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.data import mixed_tables
from mbselect import MarkovBlanketSelector, STMBSelector
from mbselect.exceptions import DependentRowsWarning

SEEDS = pytest.mark.parametrize("seed", range(3))


def members(X, y, **metadata):
    return set(MarkovBlanketSelector().fit(X, y, **metadata).blanket_.members)


def test_many_rows_lose_no_weak_cause():
    random = np.random.default_rng(0)
    X = random.normal(size=(40_000, 30))
    assert members(X, random.normal(0.04 * X[:, :24].sum(axis=1))) == set(range(24))


@pytest.mark.parametrize("selector", [MarkovBlanketSelector, STMBSelector])
def test_nor_a_rare_tail_level_or_flag(selector):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(80_000, 3)), columns=["main", "tail", "noise"])
    X["level"] = random.choice(list("abcz"), len(X), p=[0.4, 0.3, 0.2995, 0.0005])
    X["flag"] = np.arange(len(X)) % 2000 == 0
    y = random.normal(X["main"] + 3 * (X["tail"] > 3) + 2 * (X["level"] == "z") + 1.5 * X["flag"])
    assert selector().fit(X, y).blanket_.members == ("main", "tail", "level", "flag")


def test_nor_the_cause_of_a_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 6))
    y = 1 * (random.logistic(X[:, 0]) > 0)
    y[random.logistic(X[:, 1]) > 7.5] = 2
    assert members(X, y) == {0, 1}


@pytest.mark.parametrize("is_class", [False, True])
def test_sparse_and_partitioned_tables_get_the_dense_answer(is_class):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 8)) * (random.random((3000, 8)) < 0.7)
    X[:, 3] += X[:, 1] * X[:, 2]
    y = random.normal(X[:, 0] + X[:, 1] * X[:, 2] + 0.06 * X[:, 4])
    y = 1 * (y > 0) if is_class else y
    dense = MarkovBlanketSelector().fit(X, y)
    assert {0, 1, 2} <= set(dense.blanket_.members) <= {0, 1, 2, 4}
    lazy = MarkovBlanketSelector().fit(da.from_array(X, (700, 8)), da.from_array(y, 700))
    stored = MarkovBlanketSelector().fit(sparse.csr_array(X), y)
    for other in (lazy, stored):
        np.testing.assert_allclose(other.probabilities_, dense.probabilities_, atol=1e-3)
    wide = sparse.hstack([X, sparse.csr_array((3000, 9000))], format="csr")
    assert members(wide, y) == set(dense.blanket_.members)


@SEEDS
def test_copies_and_whole_weights_are_no_new_evidence(seed):
    random = np.random.default_rng(seed)
    X, counts = random.normal(size=(1000, 20)), random.integers(1, 6, 1000)
    y = random.normal(0.5 * X[:, :3].sum(axis=1))
    weighted = MarkovBlanketSelector().fit(X, y, counts)
    with pytest.warns(DependentRowsWarning, match="each set of copies was counted as one"):
        repeated = MarkovBlanketSelector().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.blanket_.members == repeated.blanket_.members == (0, 1, 2)
    np.testing.assert_allclose(weighted.probabilities_, repeated.probabilities_, atol=1e-6)


@SEEDS
def test_oversampled_rows_with_their_groups_bring_no_noise(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(1000, 12))
    y = random.logistic(1.5 * X[:, 0] + 1.5 * X[:, 1]) > 4
    rows = np.append(np.arange(1000), random.choice(np.flatnonzero(y), 1000 - 2 * y.sum()))
    assert members(X[rows], y[rows], groups=rows) == {0, 1}


@SEEDS
def test_a_series_is_cut_into_blocks(seed):
    series = np.random.default_rng(seed).normal(size=(2000, 21))
    for t in range(1, 2000):
        series[t] += 0.9 * series[t - 1]
    with pytest.warns(DependentRowsWarning, match=r"cut into \d+ blocks"):
        assert members(series[:, :20], series[:, 0] + series[:, 20]) == {0}


@SEEDS
@pytest.mark.parametrize("n_steps", [24, 96])
def test_the_sine_and_cosine_of_an_hour_are_no_repeated_measurements(seed, n_steps):
    random = np.random.default_rng(seed)
    angle = 2 * np.pi * random.integers(n_steps, size=3000) / n_steps
    X = np.column_stack([np.sin(angle), np.cos(angle), random.normal(size=3000)])
    with warnings.catch_warnings():
        warnings.simplefilter("error", DependentRowsWarning)
        assert members(X, random.normal(X[:, 0] + X[:, 1] + np.sin(2 * angle))) == {0, 1}


@SEEDS
def test_one_of_two_units_is_kept_under_fdr_and_names_the_other(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(1000, 10))).add_prefix("x")
    y, height = random.normal(X["x0"] + 0.5 * X["x1"]), 170 + 10 * X.pop("x0")
    X = X.assign(cm=height.round(1), inches=(height / 2.54).round(1))
    rows = {row["feature"]: row for row in MarkovBlanketSelector(fdr=0.1).fit(X, y).explain()}
    (kept,), (dropped,) = (
        [x for x in ("cm", "inches") if rows[x]["selected"] == k] for k in (1, 0)
    )
    assert dropped in rows[kept]["reason"]
    assert rows["cm"]["probability"] + rows["inches"]["probability"] > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_an_exact_fit_keeps_no_proxy(seed):
    X = np.random.default_rng(seed).normal(size=(2000, 5))
    X[:, 2] = X[:, 0] + 0.3 * X[:, 2]
    assert members(X, X[:, 0] + X[:, 1]) == {0, 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("item", "target"), [("ISLR/NCI60", "labs"), ("modeldata/grants_test", "class")]
)
def test_the_verdict_the_probability_and_the_reason_agree(item, target):
    X, y = mixed_tables.load(mixed_tables.Source(item, target, "classes"))
    for row in MarkovBlanketSelector().fit(X, y).explain():
        if row["role"] in ("direct", "spouse") and "much like" not in row["reason"]:
            assert row["probability"] > 0.25, row
        if not row["selected"]:
            assert not row["probability"] > 0.75, row
        if "in 100% of the graphs" in row["reason"]:
            assert row["probability"] > 0.5, row


def test_sure_columns_make_no_room_for_hopeless_ones_under_fdr():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 60))
    selector = MarkovBlanketSelector(fdr=0.1).fit(X, random.normal(X[:, :30].sum(axis=1)))
    assert selector.support_[:30].all()
    assert selector.probabilities_[selector.support_].min() > 0.25


def test_a_nearly_separable_class_among_collinear_columns_does_not_derail_the_search():
    X, y = mixed_tables.load(mixed_tables.SOURCES["churn"])
    members = MarkovBlanketSelector().fit(X, y).blanket_.members
    assert {"international_plan", "number_customer_service_calls"} < set(members)
    assert not {"account_length", "total_day_calls", "total_night_calls"} & set(members)
