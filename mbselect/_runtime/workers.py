"""Threads for the kernels, which release the GIL, and joblib's workers for whole searches."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

CACHED_CELLS = 2**17  # of floats that are worked on at a time, so that they stay in cache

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
    helpers = _start_helpers(drain, min(threads, len(items)) - 1)
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[index] for index in range(len(items))]


def _start_helpers(work: Callable[[], None], count: int) -> list[Future[None]]:
    helpers = []
    try:
        for _ in range(count):
            helpers.append(_pool(os.getpid()).submit(work))
    except RuntimeError as error:
        if not _is_from_shutdown(error):
            raise
    return helpers


def _is_from_shutdown(error: RuntimeError) -> bool:
    """Tell whether a pool refused work, as all do once the main thread has ended."""
    return "shutdown" in str(error)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Return this process's threads; a forked child has none of its parent's."""
    # Not joblib.Parallel: it polls for results every 10 ms, longer than most batches take.
    return ThreadPoolExecutor(os.cpu_count(), "mbselect")


def run_jobs(parallel: Callable[..., Any], jobs: Iterable[Any]) -> Iterator[Any]:
    """Yield the results of joblib's delayed `jobs` in order, as early as the backend allows.

    `parallel` is a ``Parallel`` class with its settings applied.
    """
    remaining = iter(jobs)
    unanswered: deque[Any] = deque()

    def hand_out() -> Iterator[Any]:
        for job in remaining:
            unanswered.append(job)
            yield job

    if threading.main_thread().is_alive():
        if threading.current_thread() is not threading.main_thread():
            # joblib would wait for ever for a job that it hands out after the main thread ends.
            parallel = partial(parallel, pre_dispatch="all")
        try:
            runner = parallel(return_as="generator")
        except ValueError:  # a backend that returns only lists, such as "multiprocessing"
            runner = parallel()
        try:
            for result in runner(hand_out()):
                unanswered.popleft()
                yield result
        except RuntimeError as error:
            if not _is_from_shutdown(error):
                raise
    for function, arguments, keywords in chain(unanswered, remaining):
        yield function(*arguments, **keywords)


def slices(length: int, step: int) -> list[slice]:
    """Cut ``range(length)`` into pieces of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
