import gc
import pickle
import weakref

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mbselect import FitCache, MarkovBlanketSelector, STMBSelector
from mbselect._data.reading import frames
from mbselect.ci import CIResult, CITest, GTest
from mbselect.exceptions import CacheWarning
from tests.reference import draw_clinic, draw_codes


class Counting(GTest):
    n_tables = n_tests = 0

    def prepare(self, table):
        Counting.n_tables += 1

    def compute_many(self, queries):
        Counting.n_tests += len(queries)
        return super().compute_many(queries)


@pytest.fixture(autouse=True)
def _count_from_zero():
    Counting.n_tables = Counting.n_tests = 0


def assert_as_without_cache(selector, *arguments):
    expected = clone(selector).set_params(cache=None).fit(*arguments)
    assert selector.fit(*arguments).blanket_ == expected.blanket_
    assert_frame_equal(*(fit.explain().to_pandas() for fit in (selector, expected)), atol=0)


def test_equal_content_is_not_encoded_or_tested_again(clinic):
    X, y = clinic
    selector = STMBSelector(ci_test=Counting(), cache=FitCache()).fit(X, y)
    n_tests = Counting.n_tests
    clone(selector).fit(X.copy(), y.copy())
    assert (Counting.n_tables, Counting.n_tests) == (1, n_tests)


def test_a_grid_search_encodes_each_fold_once():
    pipeline = make_pipeline(
        STMBSelector(ci_test=Counting(), cache=FitCache()), LogisticRegression()
    )
    grid = {"stmbselector__alpha": [0.001, 0.01, 0.05]}
    GridSearchCV(pipeline, grid, cv=3, refit=False).fit(*draw_codes(1500, 6, seed=0))
    assert Counting.n_tables == 3


@pytest.mark.parametrize("draw", [lambda: draw_clinic(400, 0), lambda: draw_codes(400, 8, 0)])
def test_other_settings_get_their_own_answers(draw):
    cache, (X, y) = FitCache(), draw()
    for settings in [
        {"alpha": 0.3},
        {"alpha": 0.001},
        {"algorithm": "ipcmb"},
        {"always_include": [0]},
        {"max_conditioning_size": 1},
        {"ci_test": GTest(n_bins=2)},
        {"ci_test": GTest(n_bins=4)},
        {"categorical_features": []},
        {"target_type": "continuous"},
    ]:
        assert_as_without_cache(MarkovBlanketSelector(cache=cache, **settings), X, y)


def test_other_data_is_never_answered_from_the_cache():
    X, y = draw_codes(400, 8, seed=0)
    selector = STMBSelector(cache=FitCache()).fit(X, y)
    X[-1, 0] = (X[-1, 0] + 1) % 3
    assert_as_without_cache(selector, X, y)
    y[200] ^= 1
    assert_as_without_cache(selector, X, y)
    assert_as_without_cache(selector, X, y, np.arange(400) % 3 + 1)
    assert_as_without_cache(selector, X[:, ::-1], y)
    assert len(selector.cache) == 5


@pytest.mark.parametrize("container", [np.array, sparse.csc_array])
def test_an_entry_outlives_changes_to_the_callers_arrays(container, monkeypatch):
    monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)
    X, y = draw_codes(1000, 8, seed=0)
    X = container(X + (X > 0) * np.random.default_rng(0).random(X.shape))
    original, cache = X.copy(), FitCache()
    STMBSelector(cache=cache, always_include=[7]).fit(X, y)
    (X.indices if sparse.issparse(X) else X)[:] = 0
    assert_as_without_cache(STMBSelector(cache=cache), original, y)
    assert len(cache) == 1


@pytest.mark.parametrize("container", [np.array, sparse.csc_array])
def test_an_entry_does_not_keep_the_callers_arrays_alive(container, monkeypatch):
    monkeypatch.setattr(frames, "_MOST_DENSIFIED_CELLS", 0)
    X, y = draw_codes(1000, 8, seed=0)
    X, cache = container(X), FitCache()
    STMBSelector(cache=cache).fit(X, y)
    references = weakref.ref(X), weakref.ref(y)
    del X, y
    gc.collect()
    assert ([reference() for reference in references], len(cache)) == ([None, None], 1)


@pytest.mark.filterwarnings("ignore:The blanket has no")
def test_a_redefined_or_unpicklable_test_gets_its_own_answers():
    def define(log_p):
        class Fixed(CITest):
            def __init__(self, adjust=None):
                self.adjust = adjust

            def compute(self, x, y, given):
                return CIResult(self.adjust() if self.adjust else log_p)

        return Fixed

    X, y = draw_codes(100, 4, seed=0)
    cache, one = FitCache(), define(0.0)
    tests = [one(), define(-50.0)(), one(lambda: 0.0), one(lambda: -50.0)]
    with pytest.warns(CacheWarning, match="parameters of Fixed cannot be pickled"):
        fits = [STMBSelector(ci_test=test, cache=cache).fit(X, y) for test in tests]
    assert len(cache) == 2
    assert [len(fit.blanket_.members) for fit in fits] == [0, 4, 0, 4]


def test_the_bound_drops_the_entry_used_longest_ago():
    tables = [draw_codes(1000, 8, seed) for seed in range(12)]
    selector = STMBSelector(ci_test=Counting(), cache=FitCache(max_bytes=500_000))
    for table in tables:
        selector.fit(*table)
    assert 1 <= len(selector.cache) < 12
    selector.fit(*tables[-1])
    assert Counting.n_tables == 12
    selector.fit(*tables[0])
    assert Counting.n_tables == 13
    assert len(selector.set_params(cache=FitCache(0)).fit(*tables[0]).cache) == 0


def test_clones_share_it_and_a_pickle_holds_no_entries(clinic):
    selector = STMBSelector(cache=FitCache()).fit(*clinic)
    assert clone(selector).cache is selector.cache
    stored = pickle.dumps(selector.cache)
    assert len(stored) < 200
    assert len(pickle.loads(stored)) == 1
    del selector
    gc.collect()
    assert len(pickle.loads(stored)) == 0


def test_a_cache_too_small_for_one_fit_says_so(clinic):
    with pytest.warns(CacheWarning, match="Raise max_bytes"):
        assert len(STMBSelector(cache=FitCache(1000)).fit(*clinic).cache) == 0


def test_a_cache_says_that_it_cannot_serve_dask_input():
    X, y = map(pytest.importorskip("dask.array").from_array, draw_codes(500, 5, seed=0))
    with pytest.warns(CacheWarning, match="Dask"):
        STMBSelector(cache=FitCache()).fit(X, y)


def test_bad_size():
    with pytest.raises(ValueError, match="max_bytes"):
        FitCache("1GB")
