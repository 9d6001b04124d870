"""The default test of a column against a survival target."""

from collections.abc import Sequence

import numpy as np

from .._data.tables.queries import Queries
from .._model.additive.design import MOST_DENSE_TERMS
from .._model.additive.regression import ROWS_PER_CURVE, Fit, Regressions
from .._model.families import Cox
from .._model.model import Model
from .._model.residuals import MOST_INTERACTIONS
from .._model.sandwich import sandwich_test
from .._model.state import State
from .._model.surfaces import (
    CONFOUNDER_LEVEL,
    LEAST_SHAPE,
    Surfaces,
    room_for_surfaces,
)
from .._model.terms import Columns
from .._typing import Bools, Floats, Ints
from ._base import EFFECT_SIZE, N_ROWS
from ._grouped import GroupedTests
from ._regression import SCARCE_LINEAR_SHARE, loudest_part

_DOUBTED = 1.5  # a chi-square less far above its mean has a p-value over 0.1, whatever its dof


class CensoredTests:
    """Asks whether a column changes the hazard, given a set: by its value, its curves or products.

    Any other question sees the target as its log-rank scores.
    """

    def __init__(
        self, regressions: Regressions, columns: Columns, grouped: GroupedTests | None
    ) -> None:
        assert columns.table.schema.separate_target is not None
        self._regressions, self._columns, self._grouped = regressions, columns, grouped
        self._target = columns.table.schema.separate_target
        family = columns.family(self._target)
        assert isinstance(family, Cox)
        self._family, self._n_events = family, family.n_informative

    def concerns(self, queries: Queries) -> Bools:
        """Tell which questions set a column against the target."""
        is_about: Bools = (queries.x == self._target) | (queries.y == self._target)
        return is_about

    def tests(self, queries: Queries) -> Floats:
        """Answer such questions."""
        terms, design = self._regressions.terms, self._regressions.design
        queries = Queries.of(queries.x + queries.y - self._target, self._target, queries.given)
        terms.prepare(np.unique(queries.x), design.n_tested)
        (statistics, dof), n_regressors = np.zeros((2, len(queries), 4)), np.zeros(len(queries))
        for run, _, given in queries.runs(np.arange(len(queries))):
            state = self._fit(given)
            n_regressors[run] = len(state) - 1
            narrow = given[design.n_leading[given] <= MOST_DENSE_TERMS]
            values = terms.stack(narrow, design.n_leading[narrow])
            for at in (run[alike] for alike in terms.alike(queries.x[run])):
                first = queries.x[at[0]]
                tested = np.array([terms.narrow(x, design.n_tested[x]) for x in queries.x[at]])
                n_leading = min(design.n_leading[first], MOST_DENSE_TERMS)
                # A flag on a few rows would drown the value in its noise, so flags stand apart.
                n_value = 1 if design.is_indexed[first] else n_leading
                parts = slice(n_value), slice(n_value, n_leading), slice(n_leading, None)
                statistics[at, :3], dof[at, :3] = self._parts(state, tested, parts)
                if 0 < n_value * len(values) <= min(MOST_INTERACTIONS, self._room):
                    products = tested[:, :n_value, None] * values
                    products = products.reshape(len(at), -1, products.shape[-1])
                    statistics[at, 3:], dof[at, 3:] = self._parts(state, products, [slice(None)])
        dof *= dof[:, :2].any(axis=1, keepdims=True)
        # The events are the evidence, and so they set the power.
        n_events = np.full(len(queries), self._n_events)
        results = loudest_part(Fit(statistics, dof, n_events, n_regressors), SCARCE_LINEAR_SHARE)
        results[:, N_ROWS] = n_rows = self._family.n_rows
        results[:, EFFECT_SIZE] *= max(self._n_events, 1) / n_rows
        return results

    @property
    def _room(self) -> float:
        return self._n_events / ROWS_PER_CURVE

    def _fit(self, given: Ints) -> State:
        """Fit the set's curves, and the joint terms that the hazard has among its columns."""
        model, terms = Model(self._columns, self._family), self._regressions.terms
        terms.prepare(given, terms.design.n_terms)
        lengths, design_effect = self._regressions.set_lengths(given, self._n_events), 1.0
        if self._grouped:
            lengths = np.minimum(lengths, self._grouped.set_lengths(given))
            design_effect = self._grouped.design_effect(self._target)
        pairs = zip(given.tolist(), lengths.tolist(), strict=True)
        model.state.add({column: terms.narrow(column, length) for column, length in pairs})
        model.state.settle()
        room = room_for_surfaces(self._n_events / design_effect)
        surfaces = Surfaces(self._columns, given.tolist(), LEAST_SHAPE, CONFOUNDER_LEVEL)
        if found := surfaces.find(model.screen.tempered(design_effect), room):
            model.deepen(found.items())
            model.state.settle()
        return model.state

    def _parts(self, state: State, terms: Floats, parts: Sequence[slice]) -> tuple[Floats, Floats]:
        """Return the chi-squares of consecutive parts of columns' terms, and their dof.

        Where that could matter, the variance is also taken from the residuals, which holds where
        the hazards are not proportional.
        """
        standard, squares = state.score(terms)
        is_live = np.asarray(standard.any(axis=2))
        statistics, dof = np.zeros((2, len(terms), len(parts)))
        for part, at in enumerate(parts):
            statistics[:, part], dof[:, part] = (
                squares[:, at].sum(axis=1),
                is_live[:, at].sum(axis=1),
            )
            if (unsure := statistics[:, part] > dof[:, part] + _DOUBTED).any():
                robust = self._robust(
                    state, standard[unsure, at], statistics[unsure, part], dof[unsure, part]
                )
                statistics[unsure, part], dof[unsure, part] = robust
        return statistics, dof

    def _robust(
        self, state: State, x: Floats, squares: Floats, dof: Floats
    ) -> tuple[Floats, Floats]:
        family, groups = self._family, self._family.groups
        scores = family.influences(state.predictor, x)
        # Fitting the set has shrunk the residuals, as in least squares.
        scores /= max(1 - len(state) / self._n_events, 0.5) ** 0.5
        if not groups:  # whole weights are repeated rows, each with a score of its own
            observed = (scores * scores / np.maximum(family.weights, 1)).sum(axis=(1, 2))
            return squares * dof / np.maximum(observed, dof), dof
        # The partial likelihood has no intercept, and so has left the terms' level to chance.
        x = x - np.average(x, -1, state.point.variances, keepdims=True)
        shares = groups.sums(x * x * (state.point.variances / groups.weights))
        shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1e-300)
        # The groups' sums are too skewed to be centred on their estimated effect.
        residuals = groups.sums(scores / groups.weights)
        least = dof * min(groups.sizes.mean(), 1)  # the model says the less, the more uneven
        return sandwich_test(
            squares, dof, least, residuals, shares, np.full(len(x), len(groups) - 1.0)
        )
