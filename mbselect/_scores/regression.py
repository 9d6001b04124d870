"""How well an additive regression on each set of parents explains a column."""

import math
from collections.abc import Sequence

import numpy as np

from .._data.tables.queries import Queries, look_up
from .._kernels.records import ORDINAL
from .._regression.basis import MANY_LEVELS
from .._regression.subsets import LEADING, TESTED, Subsets
from .._stats.power import has_power
from .._typing import Floats, Ints
from . import Score

# The share of a child's variance that a parent is expected to explain: by its line, which is a
# correlation of about 0.3, and by its curves.
_LINE_SIZE, _CURVE_SIZE = 0.1, 0.05
# Two columns are copies if neither has more of its own than ten rows' worth, nor than a hundredth.
# No effect could then show which is the parent, and they would split the vote.
_COPY_ROWS, _COPY_SHARE = 10, 0.01
_CHANCE_EXCESS = 1.0  # of kurtosis, which a few hundred normal rows seldom pass
_USUAL_GAIN = 8.0  # that an edge needs, in log likelihood, among some hundred columns


def spread_of_a_line(n_rows: float) -> float:
    """Return the z statistic that `RegressionScore` expects of an edge between plain numbers."""
    return math.sqrt(math.e**2 + n_rows * _LINE_SIZE)


def cost_of_a_line(n_rows: float) -> float:
    """Return what `RegressionScore` charges for such an edge."""
    return math.log(spread_of_a_line(n_rows))


class RegressionScore(Score):
    """Penalised likelihoods. A parent acts through its leading terms, or through its curves too.

    That second form of a column is numbered after all the columns. Among straight lines, graphs
    that imply the same independences score alike.
    """

    name = "regression"
    is_additive = True
    # A line costs less than a table does, so among fewer columns chance would often draw an edge.
    fewest_rivals = 40

    def __init__(self, subsets: Subsets) -> None:
        self._subsets = subsets
        self._basis = subsets.design.basis
        self.n_rows = subsets.design.n_rows
        basis, self._lengths = self._basis, subsets.lengths[[LEADING, TESTED]].ravel()
        self._columns = np.tile(np.arange(len(basis.n_terms)), 2)
        sums = np.append(0, basis.kurtoses.cumsum())
        kurtoses = sums[basis.starts[:-1] + basis.n_leading] - sums[basis.starts[:-1]]
        excess = kurtoses / np.maximum(basis.n_leading, 1) - 3 - _CHANCE_EXCESS
        self._excess = excess.clip(0)[self._columns]
        self._is_supported = (basis.n_leading <= MANY_LEVELS) & basis.is_common(self.n_rows)
        self._costs: dict[int, Floats] = {}  # of each form, by the number of responses

    def supports(self, nodes: Sequence[int]) -> bool:
        return bool(self._is_supported[list(nodes)].all())

    def forms(self, nodes: Ints) -> tuple[Ints, Ints]:
        bending = np.flatnonzero(self._basis.n_tested[nodes] > self._basis.n_leading[nodes])
        bent = nodes[bending] + len(self._basis.n_leading)
        return np.append(nodes, bent), np.append(np.arange(len(nodes)), bending)

    def widths(self, forms: Ints) -> Ints:
        return self._lengths[forms]

    def without_parents(self, nodes: Ints) -> Floats:
        return np.zeros(len(nodes))

    def with_parents(self, families: Queries) -> Floats:
        basis, y, parents = self._basis, families.y, np.column_stack([families.given, families.x])
        # The order of a discrete child's values may mean nothing, so it is also scored without.
        is_graded = (basis.kinds[y] == ORDINAL) & (basis.n_tested[y] > basis.n_leading[y])
        n_responses = np.where(is_graded, basis.n_tested[y], basis.n_leading[y])
        left = self._subsets.unexplained(y, n_responses, parents)[:, 0]
        scores = -self.n_rows / 2 * left["leading_log"] - self._cost(parents, basis.n_leading[y])
        if is_graded.any():
            unordered = -self.n_rows / 2 * left["total_log"] - self._cost(parents, n_responses)
            scores = np.maximum(scores, unordered)
        scores -= self._surcharge(parents, y)
        scores[~has_power(self.n_rows, left["regressors"] * basis.n_leading[y])] = -np.inf
        rounded: Floats = scores.round(4)
        return rounded

    def _surcharge(self, parents: Ints, children: Ints) -> Floats:
        """Return how much more an edge must gain where both of its ends have heavy tails.

        Between two columns that are seldom set, a few rows that have both would draw an edge.
        Bernstein's inequality gives the gain that such rows reach as rarely as normal ones do.
        """
        excess = look_up(self._excess, parents, 0) * self._excess[children, None]
        z = math.sqrt(2 * _USUAL_GAIN) + _USUAL_GAIN / 3 * np.sqrt(excess / self.n_rows)
        surcharges: Floats = (z * z / 2 - _USUAL_GAIN).sum(axis=1)
        return surcharges

    def _cost(self, parents: Ints, n_responses: Ints) -> Floats:
        """Return what the coefficients cost: half the log of the factor by which rows narrow them.

        None costs less than under Akaike's criterion, however many share one effect.
        """
        total = np.empty(len(parents))
        for width in np.flatnonzero(np.bincount(n_responses)).tolist():
            if width not in self._costs:
                leading = self._basis.n_leading[self._columns]
                dof = width * np.array([leading, self._lengths - leading])
                sizes = self.n_rows * np.array([[_LINE_SIZE], [_CURVE_SIZE]]) / np.maximum(dof, 1)
                # A last entry is for the padding.
                self._costs[width] = np.append((dof / 2 * np.log(math.e**2 + sizes)).sum(axis=0), 0)
            total[n_responses == width] = self._costs[width][parents[n_responses == width]].sum(1)
        return total

    def information(self, nodes: Ints) -> Floats:
        children, parents = np.nonzero(~np.eye(len(nodes), dtype=bool))
        basis, pairs = self._basis, Queries.of(nodes[parents], nodes[children])
        forms = self._subsets.form(pairs.x[:, None], TESTED)
        left = self._subsets.unexplained(pairs.y, basis.n_leading[pairs.y], forms)[:, 0]
        unexplained = np.zeros((len(nodes), len(nodes)))
        unexplained[children, parents] = np.exp(left["leading_log"] / basis.n_leading[pairs.y])
        is_whole = np.eye(len(nodes), dtype=bool)  # every term is explained, and not just one
        is_whole[children, parents] = (basis.n_leading[pairs.y] == 1) | (left["leading_rank"] == 0)
        unexplained = np.minimum(np.maximum(unexplained, unexplained.T), 1)
        are_copies = (
            is_whole & is_whole.T & (unexplained < min(_COPY_ROWS / self.n_rows, _COPY_SHARE))
        )
        return self.n_rows * np.where(are_copies, 1, 1 - np.maximum(unexplained, 1e-9))
