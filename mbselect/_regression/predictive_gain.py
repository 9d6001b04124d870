"""Each column's expected predictive gain to a user's model, beside the regression's own columns.

The gain is the sum of squares that it is expected to explain on as many new rows, where the
target has a variance of 1. It is the largest of five estimates.

======================  ===========================================================================
beside the model        its score statistic, shrunk by empirical Bayes. Effects that are too weak to
                        be members add up.
beside a linear model   the same, where the model has only its columns' lines
within a tree's leaves  the same, for an effect that is weak until others are known
on the model's path     its statistic there, times the square of its probability
as a second reading     a part of what it tells alone, or through a member that it resembles. A
                        ridge or a distance averages such readings. This is at most what the rows
                        allow the column to add to the linear model.
======================  ===========================================================================
"""

import math
from typing import NamedTuple

import numpy as np

from .._kernels.records import CURVES, NOMINAL
from .._stats.empirical_bayes import shrunken
from .._typing import Floats
from .inference import RELATED, Inference
from .model import Model
from .selection import ModelSelection

# Of what a column tells alone. On the tuning tables, skill is flat from half of this to twice.
_SECOND_READING = 0.3
_LEAST_LEFT = 0.25  # of the variance; a user's model seldom fits as closely as this one seems to
_UPPER_BOUND = 1.64  # in standard errors, at 95%
_COPY = 1 - 1e-5  # of a line's variance; what a screen sees in the rest is rounding error


class PredictiveGains(NamedTuple):
    """The arrays have an entry for every column of the table, and a feature group's is its node's.

    Attributes
    ----------
    to_any, to_a_line : ndarray of float
        The largest estimate, and that beside a linear model.
    total, explained : float
        The target's sum of squares, and the part of it that the regression explains.
    """

    to_any: Floats
    to_a_line: Floats
    total: float
    explained: float


def predictive_gains(inference: Inference) -> PredictiveGains:
    """Estimate each column's gain."""
    selection, working_set = inference.selection, inference.selection.working_set
    design, model, kept = selection.design, selection.model, selection.kept
    on_path = inference.statistics * inference.probabilities**2
    total = design.n_rows * model.family.n_responses
    if model.is_exact:
        return PredictiveGains(on_path, 0 * on_path, total, total)
    left = math.exp(-inference.statistics[inference.path].sum() / total)  # as in Cox and Snell's R²
    explained, left = total * (1 - left), max(left, _LEAST_LEFT)
    # Columns outside the working set are taken to have the design effect that is usual in it.
    scales = np.full(len(on_path), np.median(working_set.scales))
    greatest = working_set.best_gains(working_set.scales)  # a few groups give it roughly
    scales[working_set.nodes] = working_set.node_scales if design.is_simple else greatest
    is_outside = ~np.isin(np.arange(len(scales)), kept)

    def shrink(statistics: Floats, dof: Floats) -> Floats:
        """Shrink the statistics of the leading terms, and apart from them those of the curves."""
        parts = slice(CURVES), slice(CURVES, CURVES + 1)
        sums = ((statistics[:, at].sum(axis=1), dof[:, at].sum(axis=1)) for at in parts)
        return np.add(*(shrunken(own / scales, count * is_outside) for own, count in sums))

    first = selection.first_screen or selection.screen_against(Model.fit(design, model.family))
    last = selection.screen
    alone = shrink(first.statistics, first.dof)
    for member in kept:
        shared = last.shared_variance(member, last.columns)
        through = (shared - RELATED / design.n_rows) * on_path[member]
        alone[last.columns] = np.maximum(alone[last.columns], through)
        is_outside[last.columns[shared > _COPY]] = False
    added, dof = _beside_lines(selection)
    to_a_line = left * shrunken(added / scales, dof * is_outside)
    at_most = left * (np.sqrt((added / scales - dof + 1).clip(0)) + _UPPER_BOUND) ** 2
    in_leaves, leaves = selection.in_strata()
    estimates = [
        left * shrink(last.statistics, last.dof),
        to_a_line,
        left * shrunken(in_leaves / scales, leaves),
        left * on_path,
        np.minimum(_SECOND_READING * alone, at_most),
    ]
    return PredictiveGains(np.max(estimates, axis=0), to_a_line, total, explained)


def _beside_lines(selection: ModelSelection) -> tuple[Floats, Floats]:
    """Return each column's statistic and dof, beside a fit of the model's leading terms."""
    design, family, blocks = selection.design, selection.model.family, selection.model.blocks
    lines = {own: blocks[own] for own in blocks if len(own.columns) == 1 and own.level < CURVES}
    screen = selection.screen
    if len(lines) < len(blocks):
        screen = selection.screen_against(Model.fit(design, family, lines), selection.kept)
    last = np.where(design.basis.kinds == NOMINAL, CURVES, CURVES - 1)
    at = np.arange(len(last)), last
    return screen.statistics.cumsum(axis=1)[at], screen.dof.cumsum(axis=1)[at]
