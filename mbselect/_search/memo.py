"""Results of tests, kept so that none is computed twice. They do not depend on alpha."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

from .. import _kernels
from .._data.tables.queries import Queries
from .._typing import Floats, Ints
from ..ci._base import LOG_P, CIResult, CITest, abilities_of, bind, shortcuts_of


class Memo:
    """A bound test with a numbered row of results for each distinct question put to it.

    Searches on several threads may share one. The lock guards the numbering alone, so they compute
    side by side; a row is NaN until its result arrives, and whoever needs it first computes it.
    """

    def __init__(self, test: CITest, warning: str = "", is_series: bool = False) -> None:
        self.test = test
        self.warning, self.is_series = warning, is_series  # about the rows, for every fit on them
        self.size, self._has_additive = 0, shortcuts_of(test).additive is not None
        self.results: Floats = np.empty((0, len(CIResult._fields)))
        self._tokens = np.random.PCG64(0).random_raw((2, len(test.table_.labels), 4))
        self._keys = np.empty((0, 2), np.uint64)
        self._slots = np.empty(0, np.int64)
        self._idle_tests = [test]
        self.searches: dict[Hashable, Any] = {}  # what each has learnt, as plain data
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        """The memory that the results and their keys take."""
        return self.results.nbytes + self._keys.nbytes + self._slots.nbytes + self._tokens.nbytes

    def rows(self, queries: Queries, is_additive: bool = False) -> Ints:
        """Return the row of `results` for each query, computing those that are new.

        The additive test of a question has a row of its own.
        """
        rows, given = np.empty(len(queries), np.int64), queries.given
        # A regression of y is not one of x, and a key tells them apart only if one is in the set.
        if self._has_additive and not is_additive:
            given = np.column_stack([given, queries.y])
        with self._lock:
            known = self.size
            if known + len(queries) > len(self._keys):
                self._reserve(2 * known + 4 * len(queries))
            self.size = _kernels.find_or_add(
                self._slots, self._keys, known, self._tokens[int(is_additive)],
                queries.x, queries.y, given, rows,
            )  # fmt: skip
            self.results[known : self.size, LOG_P] = np.nan
            are_all_new = self.size - known == len(queries) > 0
        if are_all_new:
            self._compute(queries, slice(known, known + len(queries)), is_additive)
        elif len(pending := np.isnan(self.results[rows, LOG_P]).nonzero()[0]):
            new, firsts = np.unique(rows[pending], return_index=True)
            self._compute(queries[pending[firsts]], new, is_additive)
        return rows

    def _compute(self, queries: Queries, rows: Ints | slice, is_additive: bool) -> None:
        with self._a_test() as test:
            additive = shortcuts_of(test).additive if is_additive else None
            results = (additive or test.compute_many)(queries)
        has_shape = np.shape(results) == (len(queries), len(CIResult._fields))
        if not has_shape or not (results[:, LOG_P] <= 1e-9).all():
            raise ValueError(
                f"{type(test).__name__} must give a CIResult for each test, whose log_p is "
                "the logarithm of a p-value: at most 0, and not NaN."
            )
        with self._lock:
            self.results[rows] = results

    @contextmanager
    def _a_test(self) -> Iterator[CITest]:
        """Lend the test, or a clone of it while another thread has one that cannot be shared."""
        if abilities_of(self.test).is_reentrant:
            yield self.test
            return
        with self._lock:
            test = self._idle_tests.pop() if self._idle_tests else None
        if test is None:
            test = bind(clone(self.test), self.test.table_)
        try:
            yield test
        finally:
            self._idle_tests.append(test)

    def _reserve(self, n_rows: int) -> None:
        capacity = 1 << max(10, (n_rows - 1).bit_length())
        results = np.empty((capacity, self.results.shape[1]))
        keys = np.empty((capacity, 2), np.uint64)
        results[: self.size], keys[: self.size] = self.results[: self.size], self._keys[: self.size]
        self.results, self._keys, self._slots = results, keys, np.full(2 * capacity, -1)
        if self.size:
            _kernels.refill(self._slots, keys, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self.test,)  # another process starts its own
