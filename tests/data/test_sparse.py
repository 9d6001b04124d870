import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from mbselect import JMISelector, MarkovBlanketSelector, STMBSelector, find_blanket
from mbselect._data.reading import frames
from mbselect.ci import GTest
from tests.reference import draw_codes


@pytest.fixture(params=["read as dense", "kept sparse"])
def _either_size(request, monkeypatch):
    if request.param == "kept sparse":
        monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)


either_size = pytest.mark.usefixtures("_either_size")


@either_size
@pytest.mark.parametrize(
    "container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix]
)
@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_formats(container, selector):
    X, y = draw_codes(3000, 8, seed=0)
    fitted = selector().fit(container(X), y)
    reduced = fitted.transform(container(X))
    assert_array_equal(reduced.toarray(), X[:, :4], strict=True)
    assert_array_equal(fitted.inverse_transform(reduced).toarray(), X * fitted.support_)


@either_size
@pytest.mark.parametrize("algorithm", ["auto", "stmb"])
def test_a_target_inside_the_matrix(algorithm):
    X, y = draw_codes(3000, 300, seed=0)
    data = sparse.csr_array(np.column_stack([X, y]))
    assert find_blanket(data, 300, algorithm=algorithm).members == (0, 1, 2, 3)


@either_size
def test_jmi_order_equals_the_dense_one():
    X, y = draw_codes(500, 300, seed=0)
    expected = JMISelector().fit(X, y).ranking_
    assert_array_equal(JMISelector().fit(sparse.csr_array(X), y).ranking_, expected)


@either_size
def test_duplicate_unsorted_and_zero_entries_are_read_and_left_alone():
    entries = [1.0, 1.0, 0.0, 2.0, 1.0, -1.0], [3, 3, 0, 1, 2, 2], [0, 6]
    matrix = sparse.csc_array(entries, shape=(4, 1))
    assert GTest().fit(matrix).table_.codes(0).tolist() == [0, 1, 0, 1]
    assert (matrix.data.tolist(), matrix.indices.tolist()) == entries[:2]


@either_size
@pytest.mark.parametrize("settings", [{}, {"missing": "omit"}, {"ci_test": "regression"}], ids=str)
@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_real_values_holes_and_a_continuous_target(selector, settings):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 6)) * (random.random((2000, 6)) < 0.7)
    y = X[:, 0] + X[:, 1] + random.normal(size=2000)
    X[::10, [1, 2]], X[:, 3], X[:, 4] = np.nan, 0, np.nan
    fitted = selector(**settings).fit(sparse.csr_array(X), y)
    assert fitted.blanket_.members == (0, 1)
    assert fitted.explain().to_dict()["reason"][3:5] == [
        "set aside: it is constant",
        "set aside: it is empty",
    ]


@either_size
def test_declared_categories_are_never_binned():
    rows = np.arange(6000)
    data = sparse.csr_array(np.column_stack([rows % 400, rows % 2, rows]))
    test = GTest().fit(data, categorical_features=[0, 1, 2])
    assert (test.test(0, 1).dof, test.test(0, 1).effect_size) == pytest.approx((399, 1))
    with pytest.raises(ValueError, match="cannot be tested"):
        test.test(2, 1)


@either_size
def test_a_matrix_of_zeros():
    with pytest.warns(UserWarning, match="no columns"):
        assert STMBSelector().fit(sparse.csr_array((50, 3)), [0, 1] * 25).blanket_.members == ()


@pytest.mark.parametrize("selector", [STMBSelector, MarkovBlanketSelector])
def test_a_large_matrix_stays_sparse(selector):
    X, y = draw_codes(200_000, 4, seed=0)
    places = np.random.default_rng(0).integers(0, [[200_000], [5000]], (2, 200_000))
    rest = sparse.coo_array((np.ones(200_000), tuple(places)), shape=(200_000, 5000))
    matrix = sparse.hstack([sparse.coo_array(X), rest], format="csr")
    selector().fit(matrix, y)
    tracemalloc.start()
    fitted = selector().fit(matrix, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitted.blanket_.members == (0, 1, 2, 3)
    assert peak < 200_000 * 5000 / 8  # less than one bit a cell
