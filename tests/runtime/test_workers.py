import threading

import pytest

from mbselect._runtime.workers import allowed_threads, thread_map, using_threads


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("n_items", [0, 1, 2, 50])
def test_results_keep_the_order_of_the_items(threads, n_items):
    with using_threads(threads):
        assert thread_map(str, range(n_items)) == [str(item) for item in range(n_items)]


def test_two_items_run_at_the_same_time_and_start_no_more_threads(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    both = threading.Barrier(2, timeout=30)
    with using_threads(2):
        assert sorted(thread_map(lambda _: (both.wait(), allowed_threads()), "ab")) == [
            (0, 1),
            (1, 1),
        ]


def test_an_error_reaches_the_caller():
    with using_threads(2), pytest.raises(ZeroDivisionError):
        thread_map(lambda item: 1 / item, [1, 0])
