"""Tests of columns beside a fitted model: one more block each, against the sandwich variance.

The model is that of y on a conditioning set, with the curves and interactions that it shows. A
column is tested by its leading terms, by its curves, and by its products with the set's.
"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from .._data.tables.table import Sums, offsets_of
from .._kernels.records import N_TIERS
from .._runtime.workers import slices
from .._typing import Floats, Ints
from .basis import NO_TERM, Block, as_factors
from .coding import Part
from .design import Design
from .families import Gaussian, Point, family_of
from .model import Gram, Model
from .penalty import dof_penalty, nuisance_cost
from .screens import ColumnScreen
from .selection import ModelSelection, Task
from .subsets import Parts

_MOST_PRODUCTS = 32  # with more, an interaction would have to be plain to see
_ROWS_PER_PRODUCT = 10
_HINT = 6.63  # the chi-square of p = 0.01
_AT_ONCE = 12  # columns, since the products of two of them are wasted


class _Linked(Gaussian):
    """Least squares whose baseline has curves of an earlier fit, as in Tukey's test of a link."""

    n_baseline = 5

    def __init__(self, first: Model) -> None:
        self._first = first
        self.n_responses, self.has_trend = first.family.n_responses, first.family.has_trend

    def at(self, part: Part, predictor: Floats) -> Point:
        return self._first.family.at(part, predictor)

    def baseline(self, part: Part) -> Floats:
        fit = self._first.predictor(part)[0]
        return np.array([np.ones(len(fit)), fit * fit, np.abs(fit), np.tanh(fit), np.tanh(3 * fit)])


class ScoreTests:
    """The regression of one column on some others."""

    def __init__(self, design: Design, model: Model, given: Sequence[int]) -> None:
        self._family = model.family
        if model.family.is_quadratic and len(given) > 1:
            model = Model.fit(design, _Linked(model), model.blocks)
        self._design, self._model, self._given = design, model, given
        columns, basis = np.array(given, np.int64), design.basis
        lines = basis.terms(columns, basis.widths[columns, 0]).tolist()
        pairs = list(combinations(basis.starts[columns[basis.n_terms[columns] > 0]].tolist(), 2))
        # The set's pairs join in while they are fewer than its lines, and so cost little power.
        partners = [(line, NO_TERM) for line in lines] + pairs * (len(pairs) < len(lines))
        self._partners = np.array(partners, np.int64).reshape(-1, 2)
        self._most_products = min(_MOST_PRODUCTS, design.n_clusters / _ROWS_PER_PRODUCT)
        self.n_clusters = design.n_clusters

    @classmethod
    def fit(cls, design: Design, y: int, given: Sequence[int]) -> "ScoreTests":
        """Regress y on a set. A single column has no interactions, so it gets all its terms."""
        family, basis = family_of(design, y), design.basis
        has_room = basis.n_terms[list(given)].sum() * _ROWS_PER_PRODUCT <= design.n_clusters
        if len(given) > 1 or not has_room:
            model = ModelSelection(design, family, Task(given, cost=nuisance_cost)).model
        else:
            tiers = (Block((x,), tier) for x in given for tier in range(N_TIERS))
            blocks = {own: basis.factors(own) for own in tiers if len(basis.factors(own))}
            model = Model.fit(design, family, blocks)
        return cls(design, model, given)

    def of_another(self, x: int) -> "ScoreTests":
        """Regress another column on the same terms."""
        model = Model.fit(self._design, family_of(self._design, x), self._model.blocks)
        return ScoreTests(self._design, model, self._given)

    def with_terms_of(self, x: int) -> "ScoreTests":
        """Add the terms that another column's own regression has, as in double selection."""
        own = ModelSelection(
            self._design, family_of(self._design, x), Task(self._given, cost=nuisance_cost)
        )
        if own.model.blocks.keys() <= self._model.blocks.keys():
            return self
        model = Model.fit(self._design, self._family, {**self._model.blocks, **own.model.blocks})
        return ScoreTests(self._design, model, self._given)

    def screen(self, columns: Ints) -> Parts:
        """Return rough statistics, which take the columns to be unrelated to the set."""
        basis, n_responses = self._design.basis, self._model.family.n_responses
        partners = self._partners[: 0 if len(self._partners) > self._most_products else None]
        scores, squares = self._design.sum(partial(_scores, self._model, columns, partners))
        by_term = (scores**2 / (squares + 1e-300)).reshape(len(scores), -1, n_responses).sum(axis=2)
        own_and_joint = np.column_stack([by_term[:, 0], by_term[:, 1:].sum(axis=1)])
        sums = np.vstack([np.zeros(2), own_and_joint.cumsum(axis=0)])
        start = offsets_of(basis.n_terms[columns])[:-1]
        leading, tested = start + basis.n_leading[columns], start + basis.n_tested[columns]
        paired = start + basis.widths[columns, 0]
        statistics = [
            sums[leading, 0] - sums[start, 0],
            sums[tested, 0] - sums[leading, 0],
            sums[paired, 1] - sums[start, 1],
        ]
        dof = [leading - start, tested - leading, (paired - start) * len(partners)]
        dofs = n_responses * np.array(dof, float).T
        return Parts(np.array(statistics).T, dofs, self._n_regressors(columns))

    def parts(self, columns: Ints) -> tuple[Parts, Floats]:
        """Return each column's robust statistics, and the design effects that divided them."""
        figures = np.zeros((3, len(columns), 4))
        for some in slices(len(columns), _AT_ONCE):
            blocks = {
                Block((NO_TERM, at), part): factors
                for at in range(some.start, some.stop)
                for part, factors in enumerate(self._factors(int(columns[at])))
                if len(factors)
            }
            gram = Gram(self._design, self._model, blocks)
            matrix, (scales, dof) = gram.matrix, gram.block_effects(only_live=True)
            matrix.most_terms, is_tested = np.inf, ~matrix.is_on
            matrix.climb(is_tested, 0)
            places = [block.columns[1] for block in blocks], [block.level for block in blocks]
            for out, values in zip(
                figures, (gram.student(matrix.gains / scales), dof, scales), strict=True
            ):
                out[places] = values[is_tested]
            self.n_clusters = gram.n_clusters
            if self._model.family.has_trend:  # which takes the first place, and the levels the last
                figures[:, some, 3] = figures[:, some, 0]
                is_leading = is_tested & np.array([False, *(own.level == 0 for own in gram.blocks)])
                trends = gram.student(matrix.sums_by_response()[0] / scales)
                at = [own.columns[1] for own in blocks if own.level == 0]
                figures[0, at, 0] = trends[is_leading]
                figures[1, at, 0] = dof[is_leading] / len(self._model.slopes)
        figures[1] *= figures[1, :, :1] > 0  # what the set determines has nothing to test
        statistics, dof, scales = figures
        return Parts(statistics * (dof > 0), dof, self._n_regressors(columns)), scales

    def by_factors(self, columns: Ints) -> Floats:
        """Return the robust statistic, the dof and the design effect of each one's best factor.

        All are 0 unless a screen shows that it may pay, which spares a large Gram matrix.
        """
        screen, figures = (
            ColumnScreen(self._design, np.unique(columns)),
            np.zeros((3, len(columns))),
        )
        screen.run(self._model, [])
        gains = (screen.statistics - dof_penalty(screen.dof))[columns, N_TIERS:]
        for at in np.flatnonzero(gains.max(axis=1) > _HINT).tolist():
            own = self._design.basis.factors(
                Block((int(columns[at]),), N_TIERS + gains[at].argmax())
            )
            gram = Gram(self._design, self._model, {Block((NO_TERM, at), 0): own})
            matrix, (scales, dof) = gram.matrix, gram.block_effects(only_live=True)
            matrix.climb(~matrix.is_on, 0)
            figures[:, at] = gram.student(matrix.gains / scales)[-1], dof[-1], scales[-1]
        return figures

    def _n_regressors(self, columns: Ints) -> Floats:
        return np.full(len(columns), float(len(self._model.factors)))

    def _factors(self, column: int) -> list[Ints]:
        basis = self._design.basis
        own = basis.starts[column] + np.arange(basis.n_tested[column])
        singles = as_factors(own[:, None])
        pairs = [(x, *other) for x in own[: basis.widths[column, 0]] for other in self._partners]
        products = np.array(pairs if len(pairs) <= self._most_products else [], np.int64)
        return [*np.split(singles, basis.n_leading[[column]]), as_factors(products.reshape(-1, 3))]


def _scores(model: Model, columns: Ints, partners: Ints, part: Part) -> Sums:
    gradient = model.gradient(part)
    vectors = np.vstack(
        [gradient, *(gradient * own for own in model.basis.evaluate(part, partners))]
    )
    squares = (vectors**2 / part.weights if part.repeats else vectors**2).sum(axis=1)
    return model.basis.multiply(part, columns, vectors), squares
