"""Results of tests, kept so that none is computed twice. They do not depend on alpha."""

import threading
from typing import Any

import numpy as np

from .. import _kernels
from .._typing import Floats, Ints
from ..ci import CIResult, CITest, Queries


class Memo:
    """A fitted test with a numbered row of results for each distinct question put to it."""

    def __init__(self, test: CITest) -> None:
        self.test = test
        self.size = 0
        self.results: Floats = np.empty((0, len(CIResult._fields)))
        n_columns = len(test.table_.labels)
        self._tokens = np.random.PCG64(0).random_raw((n_columns, 4))
        self._keys = np.empty((0, 2), np.uint64)
        self._slots = np.empty(0, np.int64)
        self._lock = threading.Lock()

    def rows(self, queries: Queries) -> Ints:
        """Return the row of `results` for each query, computing those that are new."""
        rows = np.empty(len(queries), np.int64)
        with self._lock:
            old = self.size
            if old + len(queries) > len(self._keys):
                self._reserve(2 * old + 4 * len(queries))
            size = _kernels.find_or_add(
                self._slots,
                self._keys,
                old,
                self._tokens,
                queries.x,
                queries.y,
                queries.given,
                rows,
            )
            try:
                if size - old == len(queries) > 0:
                    self._compute(queries, old)
                elif size > old:
                    new = np.empty(size - old, np.int64)
                    new[rows[rows >= old] - old] = np.flatnonzero(rows >= old)
                    self._compute(queries[new], old)
            except BaseException:  # an interrupted batch must leave no key without a result
                self._reserve(len(self._keys))
                raise
        return rows

    def _compute(self, queries: Queries, start: int) -> None:
        results = self.test.compute_many(queries)
        if (
            np.shape(results) != (len(queries), self.results.shape[1])
            or not (results[:, 0] <= 1e-9).all()
        ):
            raise ValueError(
                f"{type(self.test).__name__} must give a CIResult for each test, whose log_p is "
                "the logarithm of a p-value: at most 0, and not NaN."
            )
        self.results[start : start + len(queries)] = results
        self.size = start + len(queries)

    def _reserve(self, n_rows: int) -> None:
        capacity = 1 << max(10, (n_rows - 1).bit_length())
        results, keys = (
            np.empty((capacity, self.results.shape[1])),
            np.empty((capacity, 2), np.uint64),
        )
        results[: self.size], keys[: self.size] = self.results[: self.size], self._keys[: self.size]
        self.results, self._keys, self._slots = results, keys, np.full(2 * capacity, -1)
        if self.size:
            _kernels.refill(self._slots, keys, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self.test,)  # another process starts its own
