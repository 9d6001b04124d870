"""What `alpha="auto"` keeps beside the blanket, and the screens for deep effects."""

import numpy as np
import pytest
from scipy.stats import chi2, ncx2

from mbselect import IPCMBSelector, MarkovBlanketSelector, STMBSelector, _kernels
from mbselect._stats.empirical_bayes import shrunken

SELECTORS = [MarkovBlanketSelector, STMBSelector, IPCMBSelector]


def kept(selector, X, y):
    return set(selector.fit(X, y).get_support(indices=True).tolist())


@pytest.mark.parametrize("selector", SELECTORS[:2])
def test_unrelated_columns_are_seldom_kept_beside_strong_causes(selector):
    n_others = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.normal(size=(300, 53))
        y = X[:, :3].sum(axis=1) + random.normal(size=300)
        found = kept(selector(), X, y if seed % 2 else y > 0)
        assert found >= {0, 1, 2}
        n_others += len(found) - 3
    assert n_others < 12


@pytest.mark.parametrize("selector", SELECTORS)
def test_weak_effects_that_add_up_are_kept_but_not_by_a_numeric_alpha(selector):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 40))
    y = X[:, 0] + 0.1 * X[:, 1:31].sum(axis=1) + random.normal(size=500)
    lenient, strict = selector(), selector(alpha=0.01)
    assert len(kept(lenient, X, y) & {*range(31)}) >= 15
    assert len(kept(strict, X, y)) < 10
    assert lenient.blanket_.members == strict.blanket_.members


@pytest.mark.parametrize("selector", SELECTORS)
def test_columns_that_tell_only_by_their_difference_are_kept(selector):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 30))
    X[:, [1, 3]] = 0.9 * X[:, [0, 2]] + 0.44 * X[:, [1, 3]]
    y = X[:, :5] @ [1, -1, 1, -1, 1] + random.normal(size=1000)
    assert kept(selector(), X, y) >= {*range(5)}


def test_a_derived_column_is_kept_for_a_linear_model_and_a_mere_proxy_is_not():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 6))
    X[:, 3] += X[:, 0] * X[:, 1]
    X[:, 4] += X[:, 2]
    selector = MarkovBlanketSelector()
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=20_000)
    assert kept(selector, X, y) == {0, 1, 2, 3}
    assert selector.explain()[3]["role"] == "undecided"


@pytest.mark.parametrize(("n_switches", "n_rows"), [(4, 1600), (5, 5000)])
def test_every_bit_of_a_multiplexer_is_kept(n_switches, n_rows):
    size = n_switches + 2**n_switches
    X = np.random.default_rng(0).integers(0, 2, (n_rows, 2 * size))
    y = X[np.arange(n_rows), n_switches + X[:, :n_switches] @ 2 ** np.arange(n_switches)]
    found = kept(MarkovBlanketSelector(), X, y)
    assert found >= {*range(size)}
    assert len(found) <= 1.2 * size


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_parity_of_four_columns_is_in_the_blanket(is_measured):
    X = np.random.default_rng(0).normal(size=(1600, 20))
    y = X[:, 8:12].prod(axis=1) > 0
    selector = MarkovBlanketSelector().fit(X if is_measured else X > 0, y)
    assert selector.blanket_.members == (8, 9, 10, 11)


def test_one_pair_is_found_among_thousands_of_columns():
    random = np.random.default_rng(0)
    X = random.binomial(2, 0.3, (800, 4000)).astype(np.int8)
    y = 3 * (X[:, 1234] - 0.6) * (X[:, 3210] - 0.6) + random.logistic(size=800) > 0
    assert MarkovBlanketSelector().fit(X, y).blanket_.members == (1234, 3210)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_partners_are_those_of_a_matrix_product(seed):
    random = np.random.default_rng(seed)
    bits, target = random.random((37, 192)) < 0.5, random.random(192) < 0.5
    signs = np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)
    counts, keys = np.zeros((2, 37), np.int64)
    _kernels.best_partners(signs, np.packbits(target).view(np.uint64), counts, keys)
    values = 1 - 2 * bits
    products = np.triu(np.abs(values * (1 - 2 * target) @ values.T), 1)[:-1]
    np.testing.assert_array_equal(2 * (keys[:-1] >> 32), products.max(axis=1))
    np.testing.assert_array_equal(products[range(36), keys[:-1] % 2**32], products.max(axis=1))


def test_shrinkage_is_that_of_the_true_prior():
    random, dof = np.random.default_rng(0), np.ones(20_000)
    statistics = 5 * chi2.rvs(1, size=20_000, random_state=random)  # effects of variance 4
    assert shrunken(statistics, dof).sum() == pytest.approx(0.8**2 * statistics.sum(), rel=0.05)
    assert shrunken(chi2.rvs(1, size=20_000, random_state=random), dof).sum() < 20
    strong = ncx2.rvs(1, 400, size=20, random_state=random)
    np.testing.assert_allclose(shrunken(strong, dof[:20]), strong, rtol=0.02)
