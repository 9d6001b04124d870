"""The Bayesian Dirichlet score of a categorical column given its parents.

With counts n(j, k) of the child's level k in the parents' stratum j, and prior counts a(k) that sum
to a, the marginal likelihood is the product over j of

    Gamma(a) / Gamma(a + n(j)) * product over k of Gamma(a(k) + n(j, k)) / Gamma(a(k)).

It is averaged over a few values of a.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from .. import _kernels
from .._data.tables.queries import NO_COLUMN, Queries
from .._data.tables.table import StoredTable, offsets_of
from .._regression.penalty import dof_penalty
from .._runtime.workers import thread_map
from .._stats.contingency import Wanted, is_countable, pieces, summarise, table_sizes
from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from . import Blocks, Score, distinct_in_order

# From nearly deterministic tables to smooth ones. Each family averages over them, since no one
# strength suits every network, nor every column of one.
_STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0])

# A new parent is sought among so many nearest relatives of the child, and of each present parent.
# On the published networks, half as many lose spouses and twice as many find no more.
_NEAREST = 24


class DirichletScore(Score):
    """Categorical families, under Dirichlet priors. A continuous column enters by its bins."""

    name = "Dirichlet"

    def __init__(self, table: StoredTable) -> None:
        self._table, self.n_rows = table, table.n_rows
        self._counts: dict[int, Floats] = {}

    def supports(self, nodes: Sequence[int] | Ints) -> Bools:
        return np.ones(len(nodes), bool)

    def relatedness(self, nodes: Ints, others: Ints) -> Floats:
        pairs = Queries.of(np.tile(others, len(nodes)), nodes.repeat(len(others)))
        summary = summarise(self._table, pairs, Wanted.G)
        return rounded(summary.statistic - dof_penalty(summary.dof)).reshape(len(nodes), -1)

    def needs_confirming(self, nodes: Sequence[int]) -> bool:
        schema = self._table.schema
        return bool((schema.continuous & ~schema.is_counted())[list(nodes)].any())

    def blocks(self, nodes: Ints) -> Blocks:
        first, second = np.triu_indices(len(nodes))
        summary = summarise(self._table, Queries.of(nodes[second], nodes[first]), Wanted.G)
        information = np.empty((len(nodes), len(nodes)))
        information[first, second] = information[second, first] = summary.statistic
        places, original_of = distinct_in_order(nodes, information)
        levels = self._table.levels[nodes] - 1
        net = rounded(information - dof_penalty(np.outer(levels, levels)))[np.ix_(places, places)]
        is_near = net >= np.sort(net, axis=1)[:, -_NEAREST:][:, :1]
        return Blocks(nodes[places], original_of, np.arange(len(places)), is_near=is_near)

    def families(self, blocks: Blocks, children: Ints, is_in: Bools) -> tuple[Floats, Floats]:
        nodes, (rows, parents) = blocks.nodes, is_in.nonzero()
        slots = is_in.cumsum(axis=1)[rows, parents] - 1
        given = np.full((len(children), 1 + slots.max(initial=0)), NO_COLUMN)
        given[rows, slots] = nodes[parents]
        smaller = given[rows]
        smaller[np.arange(len(rows)), slots] = NO_COLUMN
        is_added = blocks.is_near[children]
        np.logical_or.at(is_added, rows, blocks.is_near[parents])
        is_added &= ~is_in & (children[:, None] != np.arange(len(nodes)))
        larger, added = is_added.nonzero()
        # One batch, since on a partitioned table each costs a pass.
        sets = -np.sort(-np.vstack([given, smaller]), axis=1)
        own = Queries.of(sets[:, 0], nodes[np.append(children, children[rows])], sets[:, 1:])
        wider = Queries(nodes[added], nodes[children[larger]], given[larger])
        scores, *parts = np.split(self.score(Queries.join([own, wider])), [len(given), len(own)])
        changed = np.full(is_in.shape, -np.inf)
        changed[is_in], changed[is_added] = parts
        return scores, changed - np.where(np.isinf(scores), 0, scores)[:, None]

    def score(self, families: Queries) -> Floats:
        """Score each y with x, if any, and the set as its parents."""
        table, scores = self._table, np.full(len(families), -np.inf)
        sizes = table_sizes(table, families)
        is_root = families.x == NO_COLUMN
        scores[is_root] = [*map(_without_parents, self._level_counts(families.y[is_root]))]
        fits = is_countable(sizes, table.n_rows) & ~is_root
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
            parts = thread_map(score_piece, pieces(table, cells))
            scores[fits] = np.concatenate(parts)
        return scores

    def _level_counts(self, nodes: Ints) -> list[Floats]:
        if new := [node for node in nodes.tolist() if node not in self._counts]:
            counts, offsets = self._table.level_counts(np.array(new))
            self._counts.update(zip(new, np.split(counts, offsets[1:-1]), strict=True))
        return [self._counts[node] for node in nodes.tolist()]


def _priors(counts: Floats) -> Floats:
    """Centre each strength halfway between uniform and the column's own distribution."""
    return np.outer(_STRENGTHS, (counts / counts.sum() + 1 / len(counts)) / 2)


def _without_parents(counts: Floats) -> Floats:
    priors = _priors(counts)
    evidence = (gammaln(priors + counts) - gammaln(priors)).sum(axis=1)
    return _average(evidence + gammaln(_STRENGTHS) - gammaln(_STRENGTHS + counts.sum()))


def _average(evidence: Floats) -> Floats:
    """Sum over the priors, and round away what depends on the order of the levels."""
    total: Floats = np.logaddexp.reduce(evidence, axis=-1).round(4)
    return total
