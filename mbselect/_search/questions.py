"""Puts one search's questions about nodes to a test on columns."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from .._data.tables.queries import Queries
from .._stats.ties import signatures
from .._typing import Bools, Floats, Ints
from ..ci._base import abilities_of, are_copies, can_condition_on
from .budget import Budget
from .memo import Memo
from .nodes import Node, Nodes, Spans

LARGEST_ROUND = 20_000  # of tests that are computed ahead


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
    has_first_look : bool
        Whether a first look at a question is cheaper than its test. If not, it is the test.
    has_rough_look : bool
        Whether a first look may find what is not there.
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
        self._memo, self._table, self._report = memo, memo.test.table_, report
        self.budget = budget
        self.forced, self._spans = forced, spans or Spans()
        self._abilities = abilities_of(memo.test)
        self._asked = np.zeros(0, bool)
        self.nodes = self._table.schema.usable(besides=[*forced, *self._spans.absorbed()])
        self.n_asked, self.has_first_look = 0, self._abilities.has_first_look
        self.has_rough_look = self._abilities.has_rough_look
        self.is_batched, self.costs_a_pass = self._abilities.is_batched, not self._table.in_memory

    def ask(self, queries: Queries, is_look: bool = False) -> tuple[Queries, Floats]:
        """Return the queries as they were put, with the forced nodes, and their results."""
        queries, is_look = self._with_forced(queries), is_look and self.has_first_look
        if not self._spans or not len(queries):
            return queries, self._results(queries, is_look)
        parts, combine = self._spans.split(queries)
        return queries, combine(self._results(parts, is_look))

    def prefetch(self, batches: Iterable[Queries]) -> None:
        """Take in one go the first looks that several batches may need. It changes no answer."""
        if not self.is_batched:
            return
        taken, total = [], 0
        for batch in batches:
            taken.append(batch)
            if (total := total + len(batch)) > LARGEST_ROUND:
                break
        if total:
            queries = self._with_forced(Queries.join(taken))
            parts = self._spans.split(queries)[0] if self._spans else queries
            self._memo.rows(parts, self.has_first_look)

    def prefetch_tests(self, queries: Queries) -> None:
        """Compute whole tests ahead, with those that share a set side by side."""
        if not self._spans and len(queries) > 1:
            order = np.lexsort([queries.x, *queries.given.T])
            self._memo.rows(self._with_forced(queries[order]))

    def focus(self, nodes: Sequence[Node]) -> None:
        """Say that the next tests are all among these nodes, which may let them share counts."""
        self._table.focus(self._spans.columns([*self.forced, *nodes]))

    def can_condition_on(self, given: Sequence[Node]) -> bool:
        """Tell whether testing every node given this set could have power, at a fair cost."""
        columns = self._spans.columns([*self.forced, *given])
        return not given or can_condition_on(self._memo.test, columns)

    def are_copies(self, nodes: Ints, original: Node, others: Sequence[Node]) -> Bools:
        """Tell which nodes differ from one only as by rounding, if the test can tell."""
        queries = Queries.of(nodes, original, self._spans.columns(others))
        spanning = self._spans.nodes()
        copies = are_copies(self._memo.test, queries)
        return copies & ~np.isin(nodes, spanning) & (original not in spanning)

    def signatures(self, nodes: Ints) -> Floats:
        """Return numbers that break ties between nodes by their content."""
        if not self._abilities.reads_data:
            return np.zeros(len(nodes))
        return signatures(self._table, nodes)

    def _with_forced(self, queries: Queries) -> Queries:
        if not self.forced:
            return queries
        forced = np.broadcast_to(self.forced, (len(queries), len(self.forced)))
        return Queries(queries.x, queries.y, np.hstack([forced, queries.given]))

    def _results(self, queries: Queries, is_look: bool) -> Floats:
        rows = self._memo.rows(queries, is_look)
        results = self._memo.results
        if len(self._asked) < len(results):
            self._asked = np.append(self._asked, np.zeros(len(results) - len(self._asked), bool))
        n_new = len(rows) - int(np.count_nonzero(self._asked[rows]))
        self.n_asked += n_new
        self.budget.spend(n_new)
        self._asked[rows] = True
        self._report(len(rows))
        return results[rows]
