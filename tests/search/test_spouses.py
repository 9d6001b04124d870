"""Spouses on finite data, where the whole blanket is too large a set to condition on."""

import numpy as np
import pandas as pd
import pytest

from mbselect import STMBSelector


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
