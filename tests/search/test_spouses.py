"""Spouses on finite data, where the whole blanket is too large a set to condition on."""

import numpy as np
import pandas as pd
import pytest

from mbselect import MarkovBlanketSelector, STMBSelector


def curved_family(seed, n_rows=3000):
    """Three parents, two children with a spouse each, and a sibling whose two paths cancel."""
    random = np.random.default_rng(seed)

    def node(mean=0.0):
        return mean + random.normal(size=n_rows)

    table = {name: node() for name in ("p0", "p1", "p2", "s0", "s1")}
    p0, p1, p2, s0, s1 = (1.5 * np.tanh(column) for column in table.values())
    y = node(p0 + p1 + p2)
    table |= {"c0": node(2 * np.tanh(y) + s0), "c1": node(2 * np.tanh(y) + s1)}
    return pd.DataFrame(table | {"sibling": node(p1 - p2)}), y


@pytest.mark.parametrize("seed", range(5))
def test_a_sibling_that_looks_like_a_spouse_is_dropped(seed):
    X, y = curved_family(seed)
    assert STMBSelector().fit(X, y).blanket_.members == tuple(X.columns[:-1])


@pytest.mark.parametrize("seed", range(5))
def test_parents_that_nearly_determine_the_target_do_not_hide_its_spouse(seed):
    *parents, spouse, e, f = np.random.default_rng(seed).normal(size=(6, 1000))
    y = sum(parents) + 0.3 * e
    X = np.column_stack([*parents, y + 0.5 * spouse + 1.5 * f, spouse])
    assert STMBSelector().fit(X, y).blanket_.spouses == (4,)


def test_columns_that_are_seldom_set_do_not_become_spouses_by_sharing_a_few_rows():
    n_false = 0
    for seed in range(3):
        random = np.random.default_rng(seed)
        X = random.exponential(size=(2000, 800)) * (random.random((2000, 800)) < 0.02)
        y = random.normal(X[:, :8] / X[:, :8].std(axis=0) @ np.geomspace(0.2, 0.6, 8))
        members = set(MarkovBlanketSelector().fit(X, y).blanket_.members)
        assert members >= set(range(8))
        n_false += len(members) - 8
    assert n_false <= 1
