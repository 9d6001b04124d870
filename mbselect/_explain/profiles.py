"""How the target varies along a column, by itself or with the others held fixed."""

from collections.abc import Collection, Hashable, Iterable
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._data.coding.kinds import Tally
from .._data.reading.source import MemorySource
from .._data.reading.targets import SURVIVAL, columns_of, is_survival
from .._data.tables.quantiles import bin_starts
from .._evaluation.resampling import open_for_splitting, read_outcome, row_weights
from .._regression.basis import Block
from .._typing import Bools, Floats, Ints
from .adjusted import AdjustedModel, Estimates, Kinds, classes_in_order
from .effects import FEWEST_SHOWN
from .spelling import spell

MISSING, OTHER = "missing", "other"
_MOST_POINTS, _ROWS_PER_POINT = 10, 40  # with fewer rows, a share is uncertain by over 8 points
_MOST_CLASSES, _MOST_JOINT_CURVES = 6, 3
_FEWEST_IN_A_CELL = 5  # rows of one environment at one level, for their mean to be drawn
_MOST_LOG_RATE = 20.0


class Profile(NamedTuple):
    """The target's mean at each level or quantile bin of a column. Arrays are (curves, levels)."""

    label: Hashable
    levels: list[str]
    n_ordered: int  # the first so many levels are numbers, in order
    means: Floats
    errors: Floats  # standard errors


class Outcome:
    """The target as one or more curves: a mean, the share of each class, or a relative hazard.

    Attributes
    ----------
    measure : str
        What the curves' height is.
    curves : list of str
        Their names, where there are several.
    """

    def __init__(self, X: Any, y: Any, target_type: str, sample_weight: Any, groups: Any) -> None:
        if len(columns_of(y)) > 1 and not is_survival(y, target_type):
            raise ValueError("Effects are drawn for one target at a time. Pass one column of y.")
        source = open_for_splitting(X, y, target_type, sample_weight, groups, "EffectDisplay")
        self._source, name = source, source.labels[-1]
        self._weights = row_weights(sample_weight, source.raw.n_rows)
        self._exposures = np.ones(len(self._weights))
        self.curves: list[str] = []
        self._weighted = source
        if sample_weight is not None:
            self._weighted = MemorySource(X, source.survival or y, sample_weight, groups)
        if survival := source.survival:
            self._values = 1.0 * survival.event[None]
            self._exposures = survival.log_rank_scores(self._weights) + survival.event
            self.target_type, self.measure = SURVIVAL, "rate of events, relative to the average"
            return
        values, is_continuous = read_outcome(source, target_type)
        if is_continuous:
            self._values, self.target_type = values[None], "continuous"
            self.measure = f"average {name}"
            return
        classes, firsts, counts = np.unique(values, return_index=True, return_counts=True)
        names, order = classes_in_order(source, firsts)
        by_size = order[np.argsort(-counts[order], kind="stable")]
        shown = order[1:] if len(classes) == 2 else by_size[:_MOST_CLASSES]
        self._values, self.target_type = 1.0 * (values == classes[shown, None]), "multiclass"
        self.measure = f"share of rows where {name} is {names[shown[0]]}"
        if names[shown[0]].casefold() == str(name).casefold():
            self.measure = f"share of rows with the outcome {names[shown[0]]!r}"
        if len(shown) > 1:
            self.measure = f"share of each class of {name}"
            self.curves = [names[at] for at in shown]

    @property
    def is_share(self) -> bool:
        """Whether the height is from 0 to 1."""
        return self.target_type == "multiclass"

    def profiles(self, columns: Iterable[int], is_categorical: Bools) -> list[Profile]:
        """Return each column's profile."""
        return [self._profile(column, bool(is_categorical[column])) for column in columns]

    def by_environment(
        self, column: int, is_categorical: bool, labels: Ints, n_shown: int
    ) -> Profile:
        """Return a column's profile for the first curve, within each of the first environments."""
        pooled = self._profile(column, is_categorical)
        codes, rows, _, extra = _levels(self._source, column, is_categorical)
        levels = spell(self._source.cells({column: rows})[column]) + extra
        places = (
            [levels.index(level) for level in pooled.levels]
            if len({*levels}) == len(levels)
            else list(range(len(pooled.levels)))
        )
        is_shown, shape = labels < n_shown, (n_shown, len(levels))
        cells = np.ravel_multi_index((labels[is_shown], codes[is_shown]), shape)
        weights, values = self._weights[is_shown], self._values[0][is_shown]
        counts, totals, sums, squares = (
            np.bincount(cells, own, np.prod(shape)).reshape(shape)[:, places]
            for own in (None, weights, weights * values, weights * values**2)
        )
        totals[counts < _FEWEST_IN_A_CELL] = np.nan
        means = sums / np.maximum(totals, 1e-300)
        errors = np.sqrt(
            (squares / np.maximum(totals, 1e-300) - means**2).clip(0) / np.maximum(counts, 1)
        )
        return pooled._replace(means=means, errors=errors)

    def adjusted_profiles(
        self, columns: list[int], is_categorical: Bools, blocks: Collection[Block]
    ) -> tuple[list[Profile], dict[int, Profile]] | None:
        """Return them with the other columns held fixed, unless the rows are too few for that.

        Also return, by its place, each column's profile at a few values of its first partner.
        """
        kinds = Kinds(is_categorical, self.target_type, blocks)
        model = AdjustedModel(self._weighted, columns, kinds)
        if not model.columns or not {*self.curves} <= {*model.classes}:
            return None
        # The model orders the classes by their weight on its own rows.
        curves_of = partial(self._curves, [*map(model.classes.index, self.curves)] or [0])
        part = self._weighted.part(model.columns, model.rows)
        grids = {x: _grid(part, at, is_categorical[x]) for at, x in enumerate(model.columns)}
        cells = self._weighted.cells({x: model.rows[grid.rows] for x, grid in grids.items()})
        names = {x: spell(cells[x][: g.n_values]) + g.extra for x, g in grids.items()}
        profiles, joint = [], {}
        for x, grid in grids.items():
            curves = curves_of(model.at(x, grid.rows))
            order = np.arange(len(grid.rows))
            if not grid.n_ordered:
                order[: grid.n_values] = np.argsort(-curves[0][0, : grid.n_values], kind="stable")
            levels, label = [names[x][at] for at in order], self._source.labels[x]
            profiles.append(Profile(label, levels, grid.n_ordered, *curves[:, :, order]))
            if (partners := model.partners(x)) and not self.curves:
                other = min(partners, key=columns.index)
                few = _few(grids[other])
                each = [model.at(x, grid.rows[order], {other: grids[other].rows[at]}) for at in few]
                means, errors = np.concatenate(list(map(curves_of, each)), axis=1)
                joint[len(profiles) - 1] = Profile(
                    self._source.labels[other], [names[other][at] for at in few], 0, means, errors
                )
        return profiles, joint

    def _curves(self, shown: list[int], estimates: Estimates) -> Floats:
        """Return some outcomes' means and their errors, on the scale of the measure."""
        each = np.eye(len(estimates.means.T))
        means, errors = estimates.means[shown], estimates.errors(each)[shown]
        # Where another column repeats a level, only contrasts are known.
        if np.isnan(errors).all():
            contrasts = [estimates.errors(each - own)[shown] for own in each]
            errors = min(contrasts, key=lambda own: np.isnan(own).sum())
        if self.target_type == SURVIVAL:
            means = np.exp(means.clip(max=_MOST_LOG_RATE))
            errors = errors * means
        means = np.where(np.isnan(errors), np.nan, means.clip(0, 1) if self.is_share else means)
        return np.array([means, errors])

    def _profile(self, column: int, is_categorical: bool) -> Profile:
        codes, rows, n_ordered, extra = _levels(self._source, column, is_categorical)
        levels = spell(self._source.cells({column: rows})[column]) + extra
        exposures = np.maximum(np.bincount(codes, self._weights * self._exposures), 1e-300)
        means = np.array([np.bincount(codes, self._weights * y) for y in self._values]) / exposures
        groups = np.arange(len(codes)) if self._source.groups is None else self._source.groups
        cells, cell_of = np.unique(groups * len(levels) + codes, return_inverse=True)
        errors = np.empty_like(means)
        for y, mean, error in zip(self._values, means, errors, strict=True):
            sums = np.bincount(cell_of, self._weights * (y - mean[codes] * self._exposures))
            error[:] = np.sqrt(np.bincount(cells % len(levels), sums**2)) / exposures
        # A level whose few rows happen to agree is no surer than the rows at large allow.
        floor = (self._values - self._values.mean(axis=1, keepdims=True)).std(axis=1, keepdims=True)
        errors = np.maximum(errors, floor / 2 / np.sqrt(np.bincount(codes)))
        # Among many rows, a few stray ones would set the scale.
        if len(codes) >= _MOST_POINTS * _ROWS_PER_POINT // 2:
            is_shown = (np.bincount(codes) >= FEWEST_SHOWN) | (np.arange(len(levels)) < len(rows))
            levels = list(compress(levels, is_shown))
            means = means[:, is_shown]
            errors = errors[:, is_shown]
        if not n_ordered:
            order = np.append(
                np.argsort(-means[0, : len(rows)], kind="stable"), range(len(rows), len(levels))
            ).astype(int)
            levels, means, errors = [levels[at] for at in order], means[:, order], errors[:, order]
        return Profile(self._source.labels[column], levels, n_ordered, means, errors)


class _Grid(NamedTuple):
    """Rows that show a column's values, and then a missing one if it has many."""

    rows: Ints
    n_values: int
    n_ordered: int
    extra: list[str]


def _grid(source: MemorySource, column: int, is_categorical: bool) -> _Grid:
    _, rows, n_ordered, _ = _levels(source, column, is_categorical)
    absent = np.flatnonzero(np.isnan(source.raw.numbers(column)))
    extra = [MISSING] * (len(absent) >= (FEWEST_SHOWN if len(rows) > 1 else 1))
    return _Grid(np.append(rows, absent[: len(extra)]), len(rows), n_ordered, extra)


def _few(grid: _Grid) -> Ints:
    """Pick a low, a middling and a high value, or a few levels."""
    if grid.n_ordered <= _MOST_JOINT_CURVES:
        return np.arange(min(len(grid.rows), _MOST_JOINT_CURVES + 1))
    return (2 * np.arange(_MOST_JOINT_CURVES) + 1) * grid.n_ordered // (2 * _MOST_JOINT_CURVES)


def _levels(
    source: MemorySource, column: int, is_categorical: bool
) -> tuple[Ints, Ints, int, list[str]]:
    """Return each row's level, a row that shows each level, how many are in order, and the rest."""
    values = source.raw.numbers(column)
    tally, is_missing = Tally.of(values, None), np.isnan(values)
    is_text = column in source.raw.categories
    is_ordered = not is_text and (not is_categorical or len(tally.values) <= _MOST_POINTS)
    least = min(_ROWS_PER_POINT // 2, len(values) // _MOST_POINTS // 2)  # for a level of its own
    if is_ordered:
        starts = tally.values
        if is_categorical:  # a rare value joins the common one below it, or else the lowest
            starts = starts[tally.counts >= least]
        else:
            n_bins = int(np.clip(len(values) // _ROWS_PER_POINT, 3, _MOST_POINTS))
            starts = bin_starts(starts, tally.counts, n_bins)
        starts = starts if len(starts) > 1 else tally.values[:2]
        codes = starts[1:].searchsorted(values, "right")
    else:
        commonest = np.argsort(-tally.counts, kind="stable")[:_MOST_POINTS]
        is_common = (tally.counts[commonest] >= least) | (np.arange(len(commonest)) < 2)
        starts = np.sort(tally.values[commonest[is_common]])
        codes = np.where(np.isin(values, starts), starts.searchsorted(values), len(starts))
    extra = [OTHER] * bool((codes[~is_missing] == len(starts)).any())
    codes[is_missing] = len(starts) + len(extra)
    order = np.lexsort((values, codes))
    sizes = np.bincount(codes, minlength=len(starts))[: len(starts)]
    medians = order[sizes.cumsum() - 1 - sizes // 2]
    return codes, medians, len(starts) * is_ordered, extra + [MISSING] * bool(is_missing.any())
