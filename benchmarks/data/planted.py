"""Tables with a planted blanket, and the measurement of time and memory on them."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mbselect._typing import Array

N_MEMBERS = 8


def planted(n_rows: int, n_columns: int, dtype: Any = np.int64) -> tuple[Array, Array, set[int]]:
    """Return three-level columns, a target and its blanket: 3 parents, 3 children and 2 spouses.

    A column with parents repeats one of them, drawn at random, in 80% of rows.
    """
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n_rows, n_columns), dtype=np.int8)
    members = rng.choice(n_columns, N_MEMBERS, replace=False)

    def follow(*parents: Array) -> Array:
        copied = np.choose(rng.integers(len(parents), size=n_rows), parents)
        return np.where(rng.random(n_rows) < 0.8, copied, rng.integers(0, 3, n_rows, dtype=np.int8))

    y = follow(*X[:, members[:3]].T)
    X[:, members[3]] = follow(y, X[:, members[6]])
    X[:, members[4]] = follow(y, X[:, members[7]])
    X[:, members[5]] = follow(y, rng.integers(0, 3, n_rows, dtype=np.int8))
    return X.astype(dtype, copy=False), y.astype(dtype), set(members.tolist())


def as_frame(X: Array, kind: str) -> pd.DataFrame:
    """Recast planted columns as "categorical", as "continuous" by adding noise, or "mixed"."""
    rng = np.random.default_rng(1)
    columns = {}
    for at, codes in enumerate(X.T):
        if kind == "categorical" or (kind == "mixed" and at % 2):
            columns[at] = pd.Categorical.from_codes(codes, ["low", "middle", "high"])
        else:
            columns[at] = codes + rng.normal(0, 0.2, len(codes))
    return pd.DataFrame(columns)


def best_time(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """Return the least wall time of a few runs, fewer once they take seconds, and the result."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < repeats and sum(times) < 3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes(work: Callable[[], Any]) -> float:
    """Return the most memory that `work` had allocated at once, as tracemalloc sees it."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(selector: Any, X: Any, y: Any, members: set[int]) -> dict[str, Any]:
    """Time a whole fit, and count what it found."""
    fit = partial(selector.fit, X, y)
    seconds, _ = best_time(fit)
    found = set(selector.get_support(indices=True).tolist())
    return {
        "seconds": seconds,
        "tests": getattr(selector, "n_tests_", None),
        "members": len(found & members),
        "others": len(found - members),
        "peak MB": peak_megabytes(fit),
    }
