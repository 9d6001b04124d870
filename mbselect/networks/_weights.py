"""Weights of features, by penalised pseudo-likelihood."""

import warnings
from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.exceptions import ConvergenceWarning

from .._data.tables.table import offsets_of
from .._typing import Floats, Ints
from ._conjunctions import FREE, Conjunctions, condition_numbers, keys_of, row_masks

_MOST_ITERATIONS = 2000
# Sampling noise alone is worth half a nat to each feature, so smaller gains than this are idle.
_LEAST_GAIN_PER_FEATURE = 1e-4
# Larger models can stall too, but a second descent would move the scores that releases recorded.
_FEW_FEATURES = 12
_STALLED = 10  # times the least gain; a second descent that gains more shows that the first stalled


class Conditionals:
    """Each column's distribution given the rest of each row, as a function of the weights.

    Its arrays have a line for each condition (a column at a level), and a place in it for each row.
    A feature has a *term* for each of its conditions, which adds the feature's weight to that line
    wherever its other conditions hold. Terms that share those others share the search for rows.
    """

    def __init__(self, features: Conjunctions, rows: Conjunctions, levels: Ints) -> None:
        from .._kernels import context

        self._kernels = context
        owners, columns = np.nonzero(features != FREE)
        lines = offsets_of(levels)[columns] + features[owners, columns]
        rests = features[owners]
        rests[np.arange(len(rests)), columns] = FREE
        _, first, groups, sizes = np.unique(keys_of(rests, levels), True, True, True)
        order, masks = np.argsort(groups, kind="stable"), row_masks(rows, levels)
        contexts = condition_numbers(rests[first], levels)
        self._layout = masks, contexts, offsets_of(sizes), lines[order]
        self._owners, self._column_starts = owners[order], offsets_of(levels)[1:-1]
        bits = np.unpackbits(masks[:-1].view(np.uint8), axis=1, count=len(rows), bitorder="little")
        self.observed = bits.astype(bool)

    def log_probabilities(self, weights: Floats) -> Floats:
        """Return the log probability of each condition, given each row's other columns."""
        cells = np.zeros(self.observed.shape)
        self._kernels.spread_terms(*self._layout, weights[self._owners], cells)
        for column in np.split(cells, self._column_starts):
            column -= column.max(axis=0)
            column -= np.log(np.exp(column).sum(axis=0))
        return cells

    def sum_by_feature(self, cells: Floats) -> Floats:
        """Sum, for each feature, the cells in which its weight counts."""
        sums = np.empty(len(self._owners))
        self._kernels.gather_terms(*self._layout, cells, sums)
        return np.bincount(self._owners, sums).astype(np.float64)


def pseudo_log_likelihoods(
    features: Conjunctions, weights: Floats, rows: Conjunctions, levels: Ints
) -> Floats:
    """Return each row's sum, over its known cells, of log P(cell | the other cells)."""
    scores = []
    for start in range(0, len(rows), 2**14):
        conditionals = Conditionals(features, rows[start : start + 2**14], levels)
        scores.append((conditionals.log_probabilities(weights) * conditionals.observed).sum(axis=0))
    return np.concatenate(scores)


def learn_weights(
    features: Conjunctions,
    rows: Conjunctions,
    counts: Floats,
    levels: Ints,
    l1_penalty: float,
    prior_std: float,
) -> Floats:
    """Maximise the rows' total pseudo-log-likelihood under an L1 and a Gaussian prior."""
    if not len(features):
        return np.zeros(0)
    conditionals = Conditionals(features, rows, levels)
    observed, precision = conditionals.observed * counts, prior_std**-2.0

    # Common and rare features differ in curvature by the number of rows, so each is rescaled.
    hits = conditionals.sum_by_feature(observed)
    misses = conditionals.sum_by_feature(counts - observed)
    scale = ((hits + 1) * (misses + 1) / (hits + misses + 2) + precision) ** -0.5
    # Under L1 a weight is a difference of two parts from 0 up, which makes the loss smooth.
    signs = np.array([[1.0], [-1.0]] if l1_penalty else [[1.0]])

    def weights_of(parts: Floats) -> Floats:
        weights: Floats = (signs * parts.reshape(len(signs), -1)).sum(axis=0) * scale
        return weights

    def loss(parts: Floats) -> tuple[float, Floats]:
        weights = weights_of(parts)
        log_p = conditionals.log_probabilities(weights)
        penalty = precision * (weights @ weights) / 2
        penalty += l1_penalty * (parts.reshape(len(signs), -1) @ scale).sum()
        slope = conditionals.sum_by_feature(np.exp(log_p) * counts - observed) + precision * weights
        return penalty - np.vdot(observed, log_p), ((signs * slope + l1_penalty) * scale).ravel()

    first_loss = max(counts.sum() * np.log(levels).sum(), 1.0)  # SciPy's tolerance is relative
    tolerance = _LEAST_GAIN_PER_FEATURE * len(features) / first_loss
    descend = partial(
        minimize,
        loss,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf) if l1_penalty else None,
        options={"maxiter": _MOST_ITERATIONS, "ftol": tolerance},
    )
    result = descend(np.zeros(len(signs) * len(features)))
    if l1_penalty and len(features) <= _FEW_FEATURES:  # one step that a bound cut short ends it
        again = descend(result.x)
        result = again if result.fun - again.fun > _STALLED * tolerance * first_loss else result
    if result.nit >= _MOST_ITERATIONS:
        warnings.warn(
            f"The weights were still changing after {_MOST_ITERATIONS} steps. Lower prior_std.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return weights_of(result.x)
