import threading

import pytest

from mbselect._runtime.workers import thread_map


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("n_items", [0, 1, 2, 50])
def test_results_keep_the_order_of_the_items(threads, n_items):
    assert thread_map(str, range(n_items), threads) == [str(item) for item in range(n_items)]


def test_two_items_run_at_the_same_time():
    both = threading.Barrier(2, timeout=30)
    assert sorted(thread_map(lambda _: both.wait(), "ab", 2)) == [0, 1]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_either_thread_reaches_the_caller(in_caller):
    both, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def work(_):
        both.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        thread_map(work, "ab", 2)


def test_more_nested_calls_than_the_pool_has_threads_all_finish():
    def inner(count):
        return sum(thread_map(abs, range(count), 64))

    assert thread_map(inner, range(100), 64) == [sum(range(count)) for count in range(100)]
