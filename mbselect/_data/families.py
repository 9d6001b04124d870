"""How well each set of parents explains a categorical column."""

from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from .. import _kernels
from .._typing import Floats, Ints
from .._workers import thread_map
from .queries import Queries
from .table import Table, offsets_of

# From nearly deterministic tables to smooth ones. Each family averages over them, since no one
# strength suits every network, nor every column of one.
_STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0])


class FamilyScores:
    """Log marginal likelihoods under Dirichlet priors, up to a constant for each column."""

    def __init__(self, table: Table, columns: Ints) -> None:
        self._table = table
        self._priors: dict[int, Floats] = {}
        self.alone: dict[int, float] = {}  # with no parents
        for column, counts in zip(columns.tolist(), table._level_counts(columns), strict=True):
            # Halfway between uniform and the column's own distribution.
            priors = np.outer(_STRENGTHS, (counts / counts.sum() + 1 / len(counts)) / 2)
            evidence = (gammaln(priors + counts) - gammaln(priors)).sum(axis=1)
            evidence += gammaln(_STRENGTHS) - gammaln(_STRENGTHS + counts.sum())
            self._priors[column], self.alone[column] = priors, float(_average(evidence))

    def score(self, families: Queries) -> Floats:
        """Score each y with x and the set as its parents; -inf if that dwarfs the rows."""
        table, scores = self._table, np.full(len(families), -np.inf)
        sizes = table._table_sizes(families)
        fits = table._is_dense(sizes)
        families, cells = families[fits], sizes[fits].astype(np.int64)

        def score_piece(piece: slice) -> Floats:
            batch, offsets = families[piece], offsets_of(cells[piece])
            counts, inner = table._count(batch, offsets), table.levels[batch.x]
            evidence = np.empty((len(batch), len(_STRENGTHS)))
            for start, stop in pairwise([0, *np.flatnonzero(np.diff(batch.y)) + 1, len(batch)]):
                priors, at = self._priors[batch.y[start]], offsets[start : stop + 1]
                _kernels.score_families(counts, at, inner[start:stop], priors, evidence[start:stop])
            return _average(evidence)

        if len(families):
            pieces = table._pieces(cells)
            scores[fits] = np.concatenate(thread_map(score_piece, pieces, table._threads))
        return scores


def _average(evidence: Floats) -> Floats:
    """Sum over the priors, and round away what depends on the order of the levels."""
    total: Floats = np.logaddexp.reduce(evidence, axis=-1).round(4)
    return total
