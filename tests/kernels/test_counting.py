"""G, chi-square and their degrees of freedom agree with SciPy, however the table is counted."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import chi2

from mbselect._data.reading import frames
from mbselect.ci import ChiSquareTest, CIResult, GTest, Queries
from tests.reference import scipy_statistic

TESTS = pytest.mark.parametrize(
    ("test", "power"), [(GTest, "log-likelihood"), (ChiSquareTest, "pearson")]
)
SHAPES = {  # rows, and the levels of x, y and the conditioning columns
    "bitsets": (500, [2, 2]),
    "bitsets, three levels": (1000, [3, 3, 3]),
    "bitsets, x in masks": (1000, [7, 2, 3]),
    "bitsets, several blocks": (8300, [3, 2, 2]),
    "histogram": (2000, [9, 8, 3, 4]),
    "histogram, several blocks": (8300, [10, 10, 5]),
    "huge": (400, [4, 3, 6, 6, 6, 6, 6]),
    "more strata than a word can number": (400, [3, 2] + [4] * 40),
}


def draw(n_rows, levels, seed=0):
    random = np.random.default_rng(seed)
    data = random.integers(0, levels, (n_rows, len(levels)))
    if len(levels) > 5:  # so that strata hold several rows
        data[:, 2:] = data[random.integers(0, 40, n_rows), 2:]
    data[:, 1] = np.where(random.random(n_rows) < 0.2, data[:, 0] % levels[1], data[:, 1])
    return data


@TESTS
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighting", ["none", "whole", "fractional"])
def test_one_table(test, power, shape, weighting):
    data = draw(*SHAPES[shape])
    random, given = np.random.default_rng(1), range(2, data.shape[1])
    weights = counted = None
    if weighting == "whole":
        weights = counted = random.integers(0, 4, len(data))
    elif weighting == "fractional":
        weights = random.uniform(0.1, 3, len(data))
        counted = weights * weights.sum() / (weights**2).sum()
    statistic, dof = scipy_statistic(data, 0, 1, given, power, counted)

    fitted = test().fit(data, sample_weight=weights)
    for result in (fitted.test(0, 1, given), fitted.test(1, 0, given[::-1])):
        assert result.statistic == pytest.approx(statistic)
        assert result.dof == dof > 0
        assert result.p_value == pytest.approx(chi2.sf(statistic, dof), rel=1e-6, abs=0)
        assert result.n_rows == pytest.approx(len(data) if weights is None else counted.sum())


@TESTS
@pytest.mark.parametrize("seed", range(4))
def test_batches_that_mix_paths_and_share_runs(test, power, seed):
    random = np.random.default_rng(seed)
    data = draw(int(random.integers(60, 200)), random.integers(2, 11, 9).tolist(), seed)
    batches = []
    for size in (0, 1, 2, 5):
        y, *others = random.permutation(9).tolist()
        batches.append(Queries.of(others[size:], y, others[:size]))
    queries = Queries.join(batches)
    results = test().fit(data).compute_many(queries)
    expected = [scipy_statistic(data, *query, power) for query in queries]
    assert_allclose(results[:, 1:3], expected, atol=1e-8)


@TESTS
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("width", [20, 300], ids=["from planes", "from entries"])
def test_sparse_columns(test, power, weighted, width, monkeypatch):
    monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)
    random = np.random.default_rng(0)
    data = random.choice([0.0, -1.0, 2.0, np.nan], (150, width), p=[0.7, 0.1, 0.15, 0.05])
    data[:, 5] = random.integers(1, 3, 150)
    weights = random.integers(0, 3, 150) if weighted else None
    queries = Queries.join([Queries.of(range(2, width), 0, given) for given in ([], [1])])
    fitted = test().fit(sparse.csr_array(data), sample_weight=weights)
    picks = [*range(6), *range(len(queries) - 6, len(queries))]
    labelled = np.nan_to_num(data, nan=9)
    expected = [scipy_statistic(labelled, *query, power, weights) for query in queries[picks]]
    results = fitted.compute_many(queries)
    assert_allclose(results[picks, 1:3], expected, atol=1e-8)
    dense = test().fit(data, sample_weight=weights).compute_many(queries)
    assert_allclose(results, dense, atol=1e-8)


def test_threads_do_not_share_working_space():
    fitted = GTest().fit(draw(20_000, [3, 4, 5, 9, 9]))
    batches = [Queries.of([0, 1] * 100, 2, given) for given in ([], [3], [4], [3, 4])] * 4
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(fitted.compute_many, batches))
    assert_allclose(together, [fitted.compute_many(batch) for batch in batches])


def test_effect_size_is_mutual_information_in_bits():
    result = GTest().fit([[0, 0], [1, 1], [2, 2], [3, 3]] * 50).test(0, 1)
    assert isinstance(result, CIResult)
    assert result.effect_size == pytest.approx(2)
