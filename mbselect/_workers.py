"""Threads for the kernels, which release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as joblib does, within the cores that an outer joblib call left us."""
    # joblib sets this variable in each of its worker processes to that worker's share of the cores.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    threads = int(effective_n_jobs(n_jobs))
    return max(1, min(threads, int(share)) if share.isdigit() else threads)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Apply `work` to every item, in order, on up to `threads` threads."""
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    # Not joblib.Parallel: it polls for results every 10 ms, longer than most batches take.
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def slices(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into pieces of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
