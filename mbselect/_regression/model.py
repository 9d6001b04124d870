"""A fitted model, and the Gram matrix and sandwich variance of any terms beside it.

With T the terms (terms, rows), W the likelihood's curvature and g its gradient, one pass over the
rows gives the information A = T W T', the scores s = T g, and the meat B, which is the sum of u u'
over independent clusters, where u is a cluster's part in s. A cluster is a group, or else a row.

For a term t, less its regression on the model's other terms, t'Bt / t'At is its *design effect*:
the variance of its score over what the likelihood expects (Rao and Scott 1984). That one ratio
allows for uneven noise, sampling weights, groups, and hazards that are not proportional.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from .._data.tables.table import Sums, offsets_of
from .._typing import Floats, Ints
from .basis import MOST_FACTORS, Basis, Block
from .coding import Part
from .design import Design
from .families import Family, Point
from .level_sums import LevelSums
from .sweeps import SweptMatrix

Blocks = Mapping[Block, Ints]  # the factors of each block's terms

# Of a response's variance. An exact fit is taken to leave this, so that rounding decides nothing.
_LEAST_NOISE = 1e-8
_MOST_STEPS, _CONVERGED = 25, 0.5  # Newton's method ends with a step that gains less chi-square
_FLAT = 0.2  # of the greatest curvature; along a direction with less, the quadratic form may fail
_KNOWN_SCALE = 1e9  # degrees of freedom at which least squares has the form of any other likelihood


@dataclass(frozen=True)
class Model:
    """A linear predictor, of the family's baseline and some blocks of terms.

    Attributes
    ----------
    slopes : ndarray of shape (n_responses, n_terms)
        The baseline's come first.
    whitener : ndarray of shape (n_responses, n_responses)
        It gives the residuals of least squares a unit covariance.
    null_fit : float
        The log likelihood of the baseline alone.
    """

    basis: Basis
    family: Family
    blocks: Blocks
    slopes: Floats
    whitener: Floats
    null_fit: float = np.inf

    @classmethod
    def fit(cls, design: Design, family: Family, blocks: Blocks | None = None) -> "Model":
        """Fit the baseline and some blocks."""
        slopes = np.zeros((family.n_responses, family.n_baseline))
        model = cls(design.basis, family, {}, slopes, np.eye(family.n_responses))
        if not (family.is_quadratic and blocks):
            model = model.refit(design)
        if not blocks:
            return model
        slopes = np.pad(model.slopes, [(0, 0), (0, sum(map(len, blocks.values())))])
        return replace(model, blocks=blocks, slopes=slopes).refit(design)

    @cached_property
    def factors(self) -> Ints:
        """Those of all the blocks' terms."""
        return np.concatenate([np.empty((0, MOST_FACTORS), np.int64), *self.blocks.values()])

    @property
    def is_exact(self) -> bool:
        """Whether least squares leaves no more than rounding error."""
        return bool(self.whitener.max() ** 2 * _LEAST_NOISE > 0.5)

    def terms(self, part: Part, factors: Ints | None = None) -> Floats:
        """Return the baseline and then the model's terms, or those named, as (terms, rows)."""
        factors, n_baseline = self.factors if factors is None else factors, self.family.n_baseline
        terms = np.empty((n_baseline + len(factors), len(part)))
        terms[:n_baseline] = self.family.baseline(part)
        self.basis.evaluate(part, factors, terms[n_baseline:])
        return terms

    def predictor(self, part: Part) -> Floats:
        """Return the linear predictor, as (responses, rows)."""
        if not (levels := self._levels):
            return self.slopes @ self.terms(part)
        dense = self.terms(part, self.factors[levels.is_dense])
        return levels.predictor(self.slopes, dense, levels.indicators(part))

    @cached_property
    def _levels(self) -> LevelSums | None:
        return LevelSums.of(self.basis, self.factors, self.family.n_baseline)

    def gradient(self, part: Part) -> Floats:
        """Return the weighted residuals; for least squares, whitened."""
        return self.whitener @ self.family.at(part, self.predictor(part)).gradient

    def refit(self, design: Design) -> "Model":
        """Maximise the penalised likelihood by Newton's method, halving a step that loses."""
        best, best_fit, trial = self, -np.inf, self
        for _ in range(_MOST_STEPS):
            gram = Gram(design, trial)
            if gram.fit < best_fit:
                trial = replace(trial, slopes=(trial.slopes + best.slopes) / 2)
                continue
            best, best_fit, trial = trial, gram.fit, gram.model_of(gram.matrix)
            if self.family.is_quadratic or gram.matrix.fit < _CONVERGED:
                best = trial
                break
        return best if self.blocks else replace(best, null_fit=best_fit)


class Gram:
    """The products of a model's terms, of any `others` and of its residuals, on all the rows.

    With `others`, even none, it also has the sandwich variance. If a search `may_drop` blocks, the
    matrix is made to tell what that would lose.

    Attributes
    ----------
    blocks : dict
        The model's, and then the others. The matrix has the baseline before them, as block 0.
    matrix : SweptMatrix
        The quadratic approximation of the likelihood, swept on the model's terms.
    fit : float
        The model's penalised log likelihood.
    information : ndarray of shape (n_terms, n_terms)
    meat : ndarray of shape (n_terms, n_model_terms)
    design_effects : ndarray of shape (n_terms,)
    n_clusters : float
        The degrees of freedom that those rest on.
    """

    def __init__(
        self, design: Design, model: Model, others: Blocks | None = None, may_drop: bool = False
    ) -> None:
        self.design, self.model, self.blocks = design, model, {**model.blocks, **(others or {})}
        family, size = model.family, model.slopes.shape[1]
        self._factors = factors = np.concatenate([model.factors[:0], *self.blocks.values()])
        fit, information, scores, self._scatter, *meats = _sum_products(
            design, model, factors, others is not None
        )

        slopes = (model.whitener @ model.slopes).T
        ridged = np.arange(family.n_baseline, len(scores))
        information[ridged, ridged] += family.ridge
        scores[family.n_baseline : size] -= family.ridge * slopes[family.n_baseline :]
        self.fit = fit - family.ridge * (slopes[family.n_baseline :] ** 2).sum() / 2
        dof = total = _KNOWN_SCALE
        if family.is_quadratic:
            n_left = max(design.n_rows - size, 1)
            dof = n_left * family.n_responses
            total = self._scatter.trace() + n_left * _LEAST_NOISE * (model.whitener**2).sum()
        elif may_drop and model.blocks:
            _stiffen(information, design, model, fit)

        values = np.zeros((len(scores) + family.n_responses,) * 2)
        terms, responses = slice(len(scores)), slice(len(scores), None)
        values[terms, terms], values[responses, terms] = information, scores.T
        bounds = offsets_of(np.array([family.n_baseline, *map(len, self.blocks.values())]))
        self.matrix = SweptMatrix(values, bounds, design.n_rows, dof, total)
        self.matrix.switch(np.arange(len(bounds) - 1) <= len(model.blocks))
        # The residuals were swept, which keeps the digits of a close fit, and gave only a step.
        is_swept = self.matrix.is_swept[:size]
        swept, idle = np.flatnonzero(is_swept), np.flatnonzero(~is_swept)
        regressions = self.matrix.columns(swept)
        values[responses, swept] += (slopes[swept] + regressions[idle].T @ slopes[idle]).T
        if meats:
            self.information, self.meat = information, meats[0]
            self._find_design_effects(swept, regressions[terms], *meats[1:])

    def model_of(self, matrix: SweptMatrix) -> Model:
        """Return the model that a copy of the matrix has reached, one step from convergence."""
        model, n_terms = self.model, len(matrix.is_swept)
        is_kept = matrix.is_on.repeat(np.diff(matrix.bounds))
        slopes = (matrix.values[n_terms:, :n_terms] * matrix.is_swept)[:, is_kept]
        blocks, whitener = dict(compress(self.blocks.items(), matrix.is_on[1:])), model.whitener
        if model.family.is_quadratic:
            back = np.linalg.inv(whitener)
            change = matrix.columns(np.arange(n_terms, len(matrix.values)))[n_terms:]
            scatter = back @ (self._scatter + change) @ back.T
            sizes, axes = np.linalg.eigh(scatter / max(self.design.n_rows - is_kept.sum(), 1))
            covariance = axes * (np.abs(sizes) + _LEAST_NOISE) @ axes.T
            slopes, whitener = back @ slopes, np.linalg.inv(np.linalg.cholesky(covariance))
        return replace(model, blocks=blocks, slopes=slopes, whitener=whitener)

    def block_effects(self, only_live: bool = False) -> tuple[Floats, Floats]:
        """Return a scale and a dof for each block, whose chi-square has its statistic's moments.

        That is Satterthwaite's approximation. The baseline is included. With `only_live`, terms
        that the model makes redundant do not count.
        """
        effects = self.design_effects * self.matrix.is_live if only_live else self.design_effects
        sums, squares = (
            np.add.reduceat(own, self.matrix.bounds[:-1]) for own in (effects, effects**2)
        )
        scales = (squares + 1e-300) / (sums + 1e-300)
        return scales, (self.model.family.n_responses * sums / scales).round(9)

    def live_dof(self, matrix: SweptMatrix) -> Floats:
        """Count each block's slopes that are not redundant in a copy of the matrix."""
        n_live = np.add.reduceat(matrix.is_live, matrix.bounds[:-1], dtype=np.float64)
        return n_live * self.model.family.n_responses

    def student(self, statistics: Floats) -> Floats:
        """Temper chi-squares whose variance comes from few rows or groups, as Student's t would."""
        tempered: Floats = self.n_clusters * np.log1p(statistics.clip(0) / self.n_clusters)
        return tempered

    def _find_design_effects(
        self, swept: Ints, regressions: Floats, squares: Floats, between: Floats, sizes: Floats
    ) -> None:
        values, n_terms, design = self.matrix.values, len(squares), self.design
        meat = self.meat[:, swept]
        variances = (regressions @ meat[swept] * regressions).sum(axis=1)
        # Outside the model, a term's own effect is still in the residuals, and is no noise.
        # That is the score's square over the rows that the term rests on; a few may be outliers.
        kurtoses = np.where(self._factors[:, 1] < 0, design.basis.kurtoses[self._factors[:, 0]], 1)
        kurtoses = np.append(np.ones(n_terms - len(kurtoses)), kurtoses)
        n_resting = np.minimum(design.n_rows / kurtoses + 2, design.n_clusters)
        own = squares - (values[n_terms:, :n_terms] ** 2).mean(axis=0) / n_resting
        variances += ~self.matrix.is_swept * (own - 2 * (regressions * meat).sum(axis=1))
        self.n_clusters = max(design.n_clusters - (between / (sizes + 1e-300))[swept].sum(), 1)
        pivots = np.abs(values.diagonal()[:n_terms])
        effects = variances / (pivots + 1e-300) * design.n_clusters / self.n_clusters
        # Among independent rows, a ratio under 1 is more often luck than truth.
        effects = np.maximum(effects, 1 if design.is_simple else 1e-3)
        self.design_effects = np.where(self.matrix.is_live, effects, 1.0)


def _sum_products(design: Design, model: Model, factors: Ints, is_robust: bool) -> Sums:
    """Return the log likelihood, A, s and the residuals' scatter; and the parts of B that count."""
    # Risk sets and groups tie rows together, so their products are no sums over single rows.
    is_rowwise = design.table.groups is None and not design.table.survival
    levels = LevelSums.of(model.basis, factors, model.family.n_baseline) if is_rowwise else None
    if not levels:
        return design.sum(partial(_products, model, factors, is_robust))
    work, size = (
        partial(_products_by_level, model, factors, levels, is_robust),
        model.slopes.shape[1],
    )
    fit, information, scores, scatter, *rest, level_scores = design.sum(work)
    scores = levels.by_term(scores, level_scores)
    if not is_robust:
        return [fit, levels.expanded(information, *rest), scores, scatter]
    with_model, squares, _, _, *by_level = rest
    meat = np.diag(squares)
    meat[:, : with_model.shape[1]] = with_model
    information, meat = (
        levels.expanded(information, *by_level[:2]),
        levels.expanded(meat, *by_level[2:]),
    )
    return [fit, information, scores, scatter, meat[:, :size], meat.diagonal(), *np.ones((2, size))]


def _products(model: Model, factors: Ints, is_robust: bool, part: Part) -> Sums:
    terms, size = model.terms(part, factors), model.slopes.shape[1]
    point = model.family.at(part, model.slopes @ terms[:size])
    return _dense_products(terms, size, point, model.whitener @ point.gradient, is_robust, part)


def _products_by_level(
    model: Model, factors: Ints, levels: LevelSums, is_robust: bool, part: Part
) -> Sums:
    """Return the dense terms' products, and then the sums by level of A, of B and of s."""
    terms, indicators = model.terms(part, factors[levels.is_dense]), levels.indicators(part)
    size = model.family.n_baseline + int(levels.is_dense[: len(model.factors)].sum())
    point = model.family.at(part, levels.predictor(model.slopes, terms, indicators))
    gradient = model.whitener @ point.gradient
    curvature = part.weights if point.curvature is None else point.curvature
    squares = np.square(part.cluster_sums(gradient)).mean(axis=0)
    return [
        *_dense_products(terms, size, point, gradient, is_robust, part),
        *levels.sums(indicators, terms, [curvature, squares] if is_robust else [curvature]),
        indicators @ gradient.T,
    ]


def _dense_products(
    terms: Floats, size: int, point: Point, gradient: Floats, is_robust: bool, part: Part
) -> Sums:
    scatter = (gradient / part.weights) @ gradient.T
    sums = [point.log_likelihood, point.information(terms), terms @ gradient.T, scatter]
    if not is_robust:
        return sums
    gradient = gradient / np.sqrt(len(gradient))
    if part.groups is None and len(gradient) > 1:  # then only a row's total square counts
        gradient = np.linalg.norm(gradient, axis=0, keepdims=True)
    meat, squares = np.zeros((len(terms), size)), np.zeros(len(terms))
    for response in gradient:
        scores = part.cluster_sums(point.influences(terms, response))
        meat[:size] += scores[:size] @ scores[:size].T  # which is symmetric, and half the work
        meat[size:] += scores[size:] @ scores[:size].T
        squares += np.einsum("ij,ij->i", scores, scores)
    # A term that is constant within groups takes up a whole one of their degrees of freedom.
    between = sizes = np.ones(size)
    if part.groups is not None:
        totals = part.cluster_sums(terms[:size] * part.weights)
        between = totals**2 @ (1 / part.cluster_sums(part.weights))
        sizes = terms[:size] ** 2 @ part.weights
    return [*sums, meat, squares, between, sizes]


def _stiffen(information: Floats, design: Design, model: Model, fit: float) -> None:
    """Add curvature along the ways out of a model, until Wald's statistics are the true losses.

    Where the whole model or one block separates the classes, the curvature vanishes, and the slopes
    would seem idle (Hauck and Donner 1977).
    """
    slopes, lengths = model.slopes[0], [model.family.n_baseline, *map(len, model.blocks.values())]
    size, blocks = len(slopes), np.eye(len(lengths))[:, 1:].repeat(lengths, axis=0)

    def ways_out(is_dropped: Floats) -> tuple[Floats, Floats]:
        """Return the cheapest step that zeroes each set of slopes, and its Wald statistic."""
        inverse = np.linalg.inv(information[:size, :size] + 1e-9 * np.eye(size))
        within = inverse * np.maximum(is_dropped @ is_dropped.T, np.eye(size))
        forces = np.linalg.solve(within, slopes)[:, None] * is_dropped
        return inverse @ forces, slopes @ forces

    def stiffen(steps: Floats, walds: Floats, losses: Floats | float) -> None:
        along = information[:, :size] @ steps
        information[:] += along * ((losses - walds).clip(0) / (walds**2 + 1e-12)) @ along.T

    stiffen(*ways_out(blocks.sum(axis=1, keepdims=True)), 2 * (fit - model.null_fit))
    steps, walds = ways_out(blocks)
    is_flat = walds < _FLAT * information.diagonal()[:size].max() * (steps * steps).sum(axis=0)
    if is_flat.any():
        # What is left of a fit that was nearly perfect is too sure of itself.
        trials = np.multiply.outer([1, 0.5, 0.25], slopes - steps.T[is_flat])
        fits = design.sum(partial(_likelihoods, model, trials))[0].max(axis=0)
        stiffen(steps[:, is_flat], walds[is_flat], 2 * (fit - fits))


def _likelihoods(model: Model, slopes: Floats, part: Part) -> Sums:
    predictors = slopes.reshape(-1, slopes.shape[-1]) @ model.terms(part)
    fits = [model.family.at(part, own[None]).log_likelihood for own in predictors]
    return [np.reshape(fits, slopes.shape[:-1])]
