"""Tests of independence within contexts, each computed once for all the rows that share it."""

import math

import numpy as np

from .._data.tables.queries import Queries
from .._data.tables.schema import Schema
from .._data.tables.table import StoredTable
from .._typing import Array, Bools, Floats, Ints
from ..ci import CITest
from ..ci._base import HAS_POWER, LOG_P, abilities_of, bind
from ._conjunctions import FREE, Conjunctions, condition_numbers, keys_of, row_masks
from ._rows import Rows


class ContextTable(StoredTable):
    """Distinct rows, followed by a column of one level for each condition.

    Being given such a column keeps only the rows that meet its condition. A test that reads
    nothing but counts can thus answer for thousands of contexts in one batch.
    """

    def __init__(self, rows: Rows) -> None:
        schema = Schema.blank([*rows.labels, *range(rows.levels.sum())])
        schema.levels[: len(rows.levels)] = rows.levels
        super().__init__(schema, len(rows.counts), rows.counts)
        self._rows, self._columns = rows, np.ascontiguousarray(rows.codes.T)
        self._masks = row_masks(rows.codes, rows.levels)

    def queries(self, x: int | Ints, y: int | Ints, contexts: Conjunctions) -> Queries:
        """Ask about x and y in each context."""
        conditions = condition_numbers(contexts, self._rows.levels)
        return Queries.of(x, y, np.where(contexts == FREE, FREE, conditions + len(self._columns)))

    def codes(self, column: int) -> Array:
        codes: Array = self._columns[column]
        return codes

    def values(self, column: int) -> Floats:
        return self.codes(column).astype(np.float64)

    def count(self, queries: Queries, offsets: Ints) -> Floats:
        from .._kernels.context import count_in_contexts

        counts = np.zeros(offsets[-1])
        count_in_contexts(
            self._masks, self._columns, self._rows.counts, self.levels,
            queries.x, queries.y, queries.given - len(self._columns), offsets, counts,
        )  # fmt: skip
        return counts


class ContextTests:
    """Answers a search's questions about pairs of columns in contexts, and counts the tests."""

    def __init__(self, rows: Rows, test: CITest, alpha: float) -> None:
        self.rows, self.table, self.n_tests = rows, ContextTable(rows), 0
        self._test, self._log_alpha = test, math.log(alpha)
        self._known: dict[tuple[int, int], tuple[Array, Bools]] = {}  # sorted keys, and answers

    def dependent(self, a: int, b: int, which: Ints, given: Bools) -> Bools:
        """Tell, for some distinct rows, whether a and b depend on each other in the row's context.

        The context is the row's values in the columns that `given` marks, for all rows or for each.
        """
        pair = min(a, b), max(a, b)
        contexts = np.where(given, self.rows.codes[which], np.int8(FREE))
        keys, first, inverse = np.unique(keys_of(contexts, self.rows.levels), True, True)
        known, answers = self._known.get(pair, (keys[:0], np.zeros(0, bool)))
        places = known.searchsorted(keys)
        is_new = places == known.searchsorted(keys, "right")
        if is_new.any():
            results = self._compute(*pair, contexts[first[is_new]])
            found = (results[:, LOG_P] <= self._log_alpha) & (results[:, HAS_POWER] > 0)
            known = np.insert(known, places[is_new], keys[is_new])
            answers = np.insert(answers, places[is_new], found)
            self._known[pair] = known, answers
            self.n_tests += len(found)
        return answers[known.searchsorted(keys)[inverse]]

    def _compute(self, a: int, b: int, contexts: Conjunctions) -> Floats:
        if abilities_of(self._test).reads_only_counts:
            return bind(self._test, self.table).compute_many(self.table.queries(a, b, contexts))
        # The context's columns are constant in its rows, but an oracle must hear that they are set.
        return np.vstack(
            [
                bind(self._test, self.rows.table_where(context)).compute_many(
                    Queries.of(a, b, np.flatnonzero(context != FREE))
                )
                for context in contexts
            ]
        )
