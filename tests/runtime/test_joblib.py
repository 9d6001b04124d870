"""Work that goes through joblib gives one answer on every backend, and from any thread."""

import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mbselect import StabilitySelector, STMBSelector, find_all_blankets
from tests.reference import draw_clinic

BACKENDS = {
    "threading": {"backend": "threading"},
    "multiprocessing": {"backend": "multiprocessing"},
    "multiprocessing, mapped": {"backend": "multiprocessing", "max_nbytes": 100},
    "loky, mapped": {"backend": "loky", "max_nbytes": 100},
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_backends(backend):
    X, y = draw_clinic(600, seed=0)
    codes = np.random.default_rng(0).integers(0, 2, (600, 5)).cumsum(axis=1)
    stable = StabilitySelector(STMBSelector(), n_resamples=4, random_state=0)
    expected = find_all_blankets(X), find_all_blankets(codes), stable.fit(X, y).frequencies_
    with joblib.parallel_config(**BACKENDS[backend]):
        assert find_all_blankets(X, n_jobs=2) == expected[0]
        assert find_all_blankets(codes, n_jobs=2) == expected[1]
        assert_array_equal(stable.set_params(n_jobs=2).fit(X, y).frequencies_, expected[2])


AFTER_MAIN = """
import threading
import numpy as np
from mbselect import StabilitySelector, STMBSelector, find_all_blankets

def fit():
    threading.main_thread().join()
    X = np.random.default_rng(0).normal(size=(500, 4))
    X, y = X[:, :3], 2 * X[:, 1] + X[:, 3]
    stable = StabilitySelector(STMBSelector(), n_resamples=2, n_jobs=2, random_state=0)
    print(*STMBSelector(n_jobs=2).fit(X, y).get_support(indices=True))
    print(*stable.fit(X, y).get_support(indices=True))
    print(*find_all_blankets(np.column_stack([X, y]), n_jobs=2)[3].members)

threading.Thread(target=fit).start()
"""


def test_a_thread_that_outlives_the_main_one():
    command = [sys.executable, "-c", AFTER_MAIN]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["1", "1", "1"], done.stderr
