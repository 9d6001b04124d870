"""Threads for the kernels, which release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

_allowed: ContextVar[int] = ContextVar("threads", default=1)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let the work that this thread starts use `n_jobs` threads. Those that it starts get one."""
    token = _allowed.set(_count_threads(n_jobs))
    try:
        yield
    finally:
        _allowed.reset(token)


def allowed_threads() -> int:
    """Return how many threads the present fit may use."""
    return _allowed.get()


def _count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as joblib does, within the cores that an outer joblib call left us."""
    # joblib sets this variable in each of its worker processes to that worker's share of the cores.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    threads = int(effective_n_jobs(n_jobs))
    return max(1, min(threads, int(share)) if share.isdigit() else threads)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Apply `work` to every item, in order, on up to `threads` threads."""
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    waiting = deque([*range(len(items)), *[None] * threads])  # None ends a thread's turn
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            for index in iter(waiting.popleft, None):
                results[index] = work(items[index])
        except BaseException:
            waiting.extendleft([None] * threads)  # the other threads stop too
            raise

    # The caller works as well, so it never waits for a pool that other fits are keeping busy.
    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(items)) - 1)]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[index] for index in range(len(items))]


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Return this process's threads; a forked child has none of its parent's."""
    # Not joblib.Parallel: it polls for results every 10 ms, longer than most batches take.
    return ThreadPoolExecutor(os.cpu_count(), "mbselect")


def slices(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into pieces of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
