"""Threads for the kernels, which release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

CACHED_CELLS = 2**17  # of floats that are worked on at a time, so that they stay in cache
_allowed: ContextVar[int] = ContextVar("threads", default=1)  # it changes no result


def n_workers(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as joblib does. No pool takes work once the main thread has ended."""
    return int(effective_n_jobs(n_jobs)) if threading.main_thread().is_alive() else 1


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let the work that this thread starts use `n_jobs` threads. Those that it starts get one."""
    # joblib sets this variable in each of its worker processes to that worker's share of the cores.
    share, threads = os.environ.get("NUMBA_NUM_THREADS", ""), n_workers(n_jobs)
    token = _allowed.set(max(1, min(threads, int(share)) if share.isdigit() else threads))
    try:
        yield
    finally:
        _allowed.reset(token)


def allowed_threads() -> int:
    """Return how many threads the present fit may use."""
    return _allowed.get()


def thread_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `work` to every item, in order, on those threads."""
    if (threads := min(allowed_threads(), len(items))) < 2:
        return [work(item) for item in items]
    # Not joblib.Parallel: it polls for results every 10 ms, longer than most batches take.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def slices(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into pieces of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
