"""How well each set of parents explains a categorical column."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from .. import _kernels
from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable, offsets_of
from .._runtime.workers import allowed_threads, thread_map
from .._stats.contingency import is_countable, pieces, summarise, table_sizes
from .._stats.summary import Wanted
from .._typing import Floats, Ints
from . import Score

# From nearly deterministic tables to smooth ones. Each family averages over them, since no one
# strength suits every network, nor every column of one.
_STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0])


class DirichletScore(Score):
    """Categorical families, under Dirichlet priors. A continuous column enters by its bins."""

    name = "Dirichlet"

    def __init__(self, table: StoredTable) -> None:
        self._table, self.n_rows = table, table.n_rows
        self._counts: dict[int, Floats] = {}

    def supports(self, nodes: Sequence[int]) -> bool:
        return True

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        return bool(self._table.schema.continuous[list(nodes)].any())

    def widths(self, forms: Ints) -> Ints:
        return self._table.levels[forms] - 1

    def without_parents(self, nodes: Ints) -> Floats:
        evidence = np.empty((len(nodes), len(_STRENGTHS)))
        for row, counts in zip(evidence, self._level_counts(nodes), strict=True):
            priors = _priors(counts)
            row[:] = (gammaln(priors + counts) - gammaln(priors)).sum(axis=1)
            row += gammaln(_STRENGTHS) - gammaln(_STRENGTHS + counts.sum())
        return _average(evidence)

    def with_parents(self, families: Queries) -> Floats:
        table, scores = self._table, np.full(len(families), -np.inf)
        sizes = table_sizes(table, families)
        fits = is_countable(sizes, table.n_rows)
        families, cells = families[fits], sizes[fits].astype(np.int64)
        children = np.unique(families.y)
        priors = dict(zip(children, map(_priors, self._level_counts(children)), strict=True))

        def score_piece(piece: slice) -> Floats:
            batch, offsets = families[piece], offsets_of(cells[piece])
            counts, inner = table.count(batch, offsets), table.levels[batch.x]
            evidence = np.empty((len(batch), len(_STRENGTHS)))
            for start, stop in pairwise([0, *np.flatnonzero(np.diff(batch.y)) + 1, len(batch)]):
                prior, at = priors[batch.y[start]], offsets[start : stop + 1]
                _kernels.score_families(counts, at, inner[start:stop], prior, evidence[start:stop])
            return _average(evidence)

        if len(families):
            parts = thread_map(score_piece, pieces(table, cells), allowed_threads())
            scores[fits] = np.concatenate(parts)
        return scores

    def information(self, nodes: Ints) -> Floats:
        first, second = np.triu_indices(len(nodes))
        summary = summarise(self._table, Queries.of(nodes[second], nodes[first]), Wanted.G)
        information = np.empty((len(nodes), len(nodes)))
        information[first, second] = information[second, first] = summary.statistic
        return information

    def _level_counts(self, nodes: Ints) -> list[Floats]:
        if new := [node for node in nodes.tolist() if node not in self._counts]:
            counts, offsets = self._table.level_counts(np.array(new))
            self._counts.update(zip(new, np.split(counts, offsets[1:-1]), strict=True))
        return [self._counts[node] for node in nodes.tolist()]


def _priors(counts: Floats) -> Floats:
    """Centre each strength halfway between uniform and the column's own distribution."""
    return np.outer(_STRENGTHS, (counts / counts.sum() + 1 / len(counts)) / 2)


def _average(evidence: Floats) -> Floats:
    """Sum over the priors, and round away what depends on the order of the levels."""
    total: Floats = np.logaddexp.reduce(evidence, axis=-1).round(4)
    return total
