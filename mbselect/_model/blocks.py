"""A fitted model restated as least squares on blocks of terms, which needs the rows no more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.tables.table import offsets_of
from .._stats.tails import log_chi2_tail
from .._typing import Floats, Ints
from .additive.bases import ROUNDING, orthonormalisers
from .model import Model
from .state import State

_KNOWN_SCALE = 1e9  # degrees of freedom, with which the noise's size is as good as given


@dataclass(frozen=True)
class Blocks:
    """Each block's terms are consecutive, and its leading ones come first.

    Attributes
    ----------
    products : ndarray of shape (n_terms, n_terms + n_responses)
        Those of the terms with each other, and then with responses whose noise is about 1.
    scatter, dof : float
        The responses' sum of squares, and its degrees of freedom.
    information : float
        The square of a term that nothing has been taken out of.
    """

    products: Floats
    scatter: float
    dof: float
    information: float
    lengths: Ints
    n_leading: Ints

    @property
    def n_responses(self) -> int:
        """How many responses the terms are to explain."""
        return int(self.products.shape[1]) - len(self.products)

    def terms(self, blocks: Ints, lengths: Ints | None = None) -> Ints:
        """Return the places of some blocks' terms, or of the first so many of each."""
        lengths = self.lengths[blocks] if lengths is None else lengths
        shifts = offsets_of(self.lengths)[blocks] - offsets_of(lengths)[:-1]
        return np.asarray(np.arange(lengths.sum()) + shifts.repeat(lengths))

    def given(self, terms: Ints, ridges: Floats | float, blocks: Ints) -> "Blocks":
        """Return some blocks, with other terms regressed out of them and of the responses."""
        own = self.terms(blocks)
        across = np.append(own, len(self.products) + np.arange(self.n_responses))
        root = np.linalg.cholesky(self.products[np.ix_(terms, terms)] + ridges * np.eye(len(terms)))
        parts = np.linalg.solve(root, self.products[np.ix_(terms, across)])
        return replace(
            self,
            products=self.products[np.ix_(own, across)] - parts[:, : len(own)].T @ parts,
            scatter=self.scatter - float((parts[:, len(own) :] ** 2).sum()),
            lengths=self.lengths[blocks],
            n_leading=self.n_leading[blocks],
        )

    def log_p(self, tested: Ints, given: Ints) -> Floats:
        """Test each of some blocks given others: its leading terms or all, whichever show more."""
        left = self.given(self.terms(given), ROUNDING * self.information, tested)
        log_p, n_terms = np.zeros(len(tested)), len(left.products)
        for length in np.unique(left.lengths).tolist():
            alike = np.flatnonzero(left.lengths == length)
            at = left.terms(alike).reshape(len(alike), length)
            own = left.products[at[:, :, None], at[:, None]]
            triangles = orthonormalisers(own, np.full(at.shape, self.information))
            gains = ((triangles @ left.products[at, n_terms:]) ** 2).sum(axis=2).cumsum(axis=1)
            tails = log_chi2_tail(gains, triangles.any(axis=2).cumsum(axis=1) * self.n_responses)
            leading = tails[np.arange(len(alike)), left.n_leading[alike] - 1]
            log_p[alike] = np.minimum(leading, tails[:, -1])
        return log_p


def blocks_of(model: Model, spans: Sequence[Sequence[int]]) -> Blocks:
    """Return a block for each span of columns, beside all else that the model has.

    That is its joint terms, the columns in no span, and any curves past those that are tested.
    """
    columns, design, state = model.columns, model.columns.design, model.state
    spanned, depths = [column for span in spans for column in span], model.depths()
    columns.terms.prepare(np.array(spanned), design.n_tested)
    rows = []
    for span in spans:
        parts = [
            np.split(columns.terms.of(x, design.n_tested[x]), [design.n_leading[x]]) for x in span
        ]
        rows += [leading for leading, _ in parts] + [curves for _, curves in parts]
    kept = [column for column in spanned if (column,) in depths]
    further = {x: columns.curves((x,), depths[x,]).rows[design.n_tested[x] :] for x in kept}
    base = state.copy()
    if kept:
        base.drop([term for column in kept for term in model.terms[column,]])
    base.add({column: curves for column, curves in further.items() if len(curves)})

    left, (residuals, explained) = base.unexplained(np.concatenate(rows)), state.responses_of(base)
    if kept and not state.family.is_quadratic:
        left, residuals, explained = _stretched(state, base, left, residuals, explained)
    products = np.hstack([state.point.curvature(left) @ left.T, left @ residuals.T])
    dof = len(residuals) * base.n_left if state.family.is_quadratic else _KNOWN_SCALE
    scatter = explained + dof - len(residuals) * (base.n_left - state.n_left)
    if state.family.groups and (correlation := _correlation_in_groups(state)):
        products = _by_groups(products, left, state, correlation)
        scatter, dof = explained + _KNOWN_SCALE, _KNOWN_SCALE
    return Blocks(
        products,
        scatter,
        dof,
        information=float(state.point.variances.sum()),
        lengths=np.array([design.n_tested[list(span)].sum() for span in spans]),
        n_leading=np.array([design.n_leading[list(span)].sum() for span in spans]),
    )


def _stretched(
    state: State, base: State, rows: Floats, residuals: Floats, explained: float
) -> tuple[Floats, Floats, float]:
    """Stretch the rows along the fit, until it explains as much as the likelihood ratio says.

    The curvature at a strong fit holds only near it (Hauck and Donner 1977). Taken all the way to
    `base`, it can make ten clear effects look cheaper to drop together than to keep.
    """
    fitted, refitted = base.unexplained(state.predictor), base.copy()
    refitted.settle()
    curved, ratio = state.point.curvature(fitted), refitted.deviance - state.deviance
    if not ratio > (wald := float(np.vdot(fitted, curved))) > state.ridge:
        return rows, residuals, explained
    stretch = math.sqrt(ratio / wald) - 1
    return rows + stretch / wald * (rows @ curved.T) * fitted, residuals + stretch * curved, ratio


def _correlation_in_groups(state: State) -> float:
    """Return the correlation between the residuals of a group's rows, from each two of them.

    An analysis of variance would see one among start-stop rows, whose number the event decides.
    """
    groups, weights = state.family.groups, state.family.weights
    assert groups is not None

    def over_pairs(values: Floats) -> float:
        sums = groups.sums(values / groups.weights)
        return float((sums * sums).sum() - (values * values / weights).sum()) / len(values)

    most = over_pairs(np.sqrt(weights * state.point.variances)[None])
    if not groups.n_within or most <= 0:
        return 0.0
    return min(max(over_pairs(state.residuals) / most, 0.0), 1.0)


def _by_groups(products: Floats, rows: Floats, state: State, correlation: float) -> Floats:
    """Return the products that independent rows would have if they gave the same estimates.

    The estimates keep their meaning, and get the sandwich variance of equally correlated rows.
    """
    groups, own = state.family.groups, products[:, : len(rows)]
    assert groups is not None
    sums = groups.sums(
        rows * np.sqrt(state.point.variances * state.family.weights) / groups.weights
    )
    variance = (1 - correlation) * own + correlation * sums @ sums.T
    ridge = ROUNDING * state.point.variances.sum() * np.eye(len(rows))
    parts = np.linalg.solve(np.linalg.cholesky(variance + ridge), products)
    restated: Floats = parts[:, : len(rows)].T @ parts
    return restated
