"""The results of a search's independence queries: memoised, batched and counted against a budget.

A query (x, y, S) is keyed by a hash that ignores the order of S, and results do not depend on
alpha, so one `Memo` serves every search on a table. `Questions` is one search's view of it: it
adds the forced columns to each S, and splits a query about a feature group into those of its
columns.
"""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from .. import _kernels
from .._data.tables.queries import Queries
from .._stats.ties import signatures
from .._typing import Floats, Ints
from ..ci._base import LOG_P, CIResult, CITest, abilities_of, bind, shortcuts_of
from .nodes import Node, Nodes, Spans

# Some nodes, the node that they are tested against, and one set for all or a padded set for each.
Screen: TypeAlias = tuple[Any, Node, Any]

LARGEST_ROUND = 20_000  # of tests that are computed ahead
# The tests of one batch share their work, so a pass over any number of columns is charged no more
# than this. Otherwise the default budget would allow a wide table only a few passes.
_MOST_FOR_A_BATCH = 4096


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


class Budget:
    """Counts tests against ``max_tests``."""

    def __init__(self, max_tests: int) -> None:
        self._left = max_tests

    @property
    def exhausted(self) -> bool:
        """Whether more has been spent than was allowed."""
        return self._left < 0

    def allows(self, n_tests: int) -> bool:
        """Tell whether so many more tests fit; if not, the search ends here."""
        self._left = self._left if n_tests <= self._left else -1
        return not self.exhausted

    def spend(self, n_tests: int) -> None:
        """Charge a batch."""
        self._left -= min(n_tests, _MOST_FOR_A_BATCH)


class Questions:
    """The only part of a search that sees the table. It gives results, and judges none.

    Attributes
    ----------
    nodes : ndarray of int
        Those that may be asked about. The `forced` ones join every conditioning set instead.
    n_asked : int
        How many distinct tests have been asked for.
    is_batched : bool
        Whether a batch of tests costs little more than one.
    regresses : bool
        Whether the test has an additive form that is cheaper. If not, that is the test itself.
    is_plain : bool
        Whether the additive form holds its level, as it does not among groups.
    costs_a_pass : bool
        Whether each batch, however small, costs a pass over distributed data.
    """

    def __init__(
        self,
        memo: Memo,
        budget: Budget,
        forced: Nodes = (),
        spans: Spans | None = None,
        report: Callable[[int], object] = int,
    ) -> None:
        self._memo, self.table, self._report = memo, memo.test.table_, report
        self.budget = budget
        self.forced, self.spans = forced, spans or Spans()
        self._abilities, self._shortcuts = abilities_of(memo.test), shortcuts_of(memo.test)
        self._asked = np.zeros(0, bool)
        self.nodes = self.table.schema.usable(besides=[*forced, *self.spans.absorbed()])
        self.n_asked, self.regresses = 0, self._shortcuts.additive is not None
        self.is_plain, self.subsets = self._shortcuts.is_plain, self._shortcuts.subsets
        self.omits_rows = self._shortcuts.omits_rows
        self.is_batched, self.costs_a_pass = self._abilities.is_batched, not self.table.in_memory

    def ask(self, queries: Queries, is_additive: bool = False) -> tuple[Queries, Floats]:
        """Return the queries as they were put, with the forced nodes, and their results."""
        queries, is_additive = self.with_forced(queries), is_additive and self.regresses
        if not self.spans or not len(queries):
            return queries, self._results(queries, is_additive)
        parts, combine = self.spans.split(queries)
        return queries, combine(self._results(parts, is_additive))

    def results(self, nodes: Any, target: Any, given: Any = ()) -> Floats:
        """Return the results of tests."""
        return self.ask(Queries.of(nodes, target, given))[1]

    def additive(self, nodes: Any, target: Any, given: Any = ()) -> Floats:
        """Return those of their additive form, which needs only a Gram matrix."""
        return self.ask(Queries.of(nodes, target, given), is_additive=True)[1]

    def additive_in(self, screens: Sequence[Screen]) -> list[Floats]:
        """Do the same for several screens."""
        if not screens or not self.is_batched:
            return [self.additive(*screen) for screen in screens]
        batches = [Queries.of(*screen) for screen in screens]
        results = self.ask(Queries.join(batches), is_additive=True)[1]
        return np.split(results, np.cumsum([len(batch) for batch in batches])[:-1])

    def prefetch(self, batches: Iterable[Queries]) -> None:
        """Take in one go the additive tests that several batches may need. It changes no answer."""
        if not self.is_batched or self.budget.exhausted:
            return
        taken, total = [], 0
        for batch in batches:
            taken.append(batch)
            if (total := total + len(batch)) > LARGEST_ROUND:
                break
        if total:
            queries = self.with_forced(Queries.join(taken))
            parts = self.spans.split(queries)[0] if self.spans else queries
            self._memo.rows(parts, self.regresses)

    def charge(self, n_tests: int) -> None:
        """Count tests that the regression has run by itself."""
        self.n_asked += n_tests
        self.budget.spend(n_tests)
        self._report(n_tests)

    def focus(self, nodes: Sequence[Node]) -> None:
        """Say that the next tests are all among these nodes, which may let them share counts."""
        self.table.focus(self.spans.columns([*self.forced, *nodes]))

    def can_condition_on(self, given: Sequence[Node]) -> bool:
        """Tell whether testing every node given this set could have power, at a fair cost."""
        columns = self.spans.columns([*self.forced, *given])
        return not given or self._shortcuts.can_condition_on(columns)

    def signatures(self, nodes: Ints) -> Floats:
        """Return numbers that break ties between nodes by their content."""
        if not self._abilities.reads_data:
            return np.zeros(len(nodes))
        return signatures(self.table, nodes)

    def with_forced(self, queries: Queries) -> Queries:
        """Add the forced nodes to every set."""
        if not self.forced:
            return queries
        forced = np.broadcast_to(self.forced, (len(queries), len(self.forced)))
        return Queries(queries.x, queries.y, np.hstack([forced, queries.given]))

    def _results(self, queries: Queries, is_additive: bool) -> Floats:
        rows = self._memo.rows(queries, is_additive)
        results = self._memo.results
        if len(self._asked) < len(results):
            self._asked = np.append(self._asked, np.zeros(len(results) - len(self._asked), bool))
        n_new = len(rows) - int(np.count_nonzero(self._asked[rows]))
        self.n_asked += n_new
        self.budget.spend(n_new)
        self._asked[rows] = True
        self._report(len(rows))
        return results[rows]
