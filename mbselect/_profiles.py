"""How the target varies with one column at a time, for a picture or a sentence."""

import datetime
from collections.abc import Hashable, Iterable
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ._encoding.kinds import Tally, bin_starts
from ._io.reading import frame_labels, is_pandas, take_rows
from ._io.source import MemorySource
from ._io.targets import columns_of, is_survival
from ._resampling import indexable, open_for_splitting, read_outcome, row_weights
from ._typing import Bools, Floats, Ints

MISSING, OTHER = "missing", "other"
_MOST_POINTS, _ROWS_PER_POINT = 10, 40  # with fewer rows, a share is uncertain by over 8 points
_FEWEST_SHOWN = 10  # rows of rare or missing values
_MOST_CLASSES = 6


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
    noun : str
        The measure in one word: "average", "share" or "rate".
    """

    def __init__(self, X: Any, y: Any, target_type: str, sample_weight: Any, groups: Any) -> None:
        if len(columns_of(y)) > 1 and not is_survival(y, target_type):
            raise ValueError("Effects are drawn for one target at a time. Pass one column of y.")
        source = open_for_splitting(X, y, target_type, sample_weight, groups, "EffectDisplay")
        self._X, self._source, name = indexable(X), source, source.labels[-1]
        self._weights = row_weights(sample_weight, source.raw.n_rows)
        self._exposures = np.ones(len(self._weights))
        self.curves: list[str] = []
        if survival := source.survival:
            self._values = 1.0 * survival.event[None]
            self._exposures = survival.log_rank_scores(self._weights) + survival.event
            self.noun, self.measure = "rate", "rate of events, relative to the average"
            return
        values, is_continuous = read_outcome(source, target_type)
        if is_continuous:
            self._values, self.noun, self.measure = values[None], "average", f"average {name}"
            return
        classes, firsts, counts = np.unique(values, return_index=True, return_counts=True)
        names = [_spell(cell) for cell in np.ravel(take_rows(indexable(y), firsts)).tolist()]
        by_size = np.lexsort((np.array(names), -counts))
        shown = by_size[1:] if len(classes) == 2 else by_size[:_MOST_CLASSES]
        self._values, self.noun = 1.0 * (values == classes[shown, None]), "share"
        self.measure = f"share of rows where {name} is {names[shown[0]]}"
        if len(shown) > 1:
            self.measure = f"share of each class of {name}"
            self.curves = [names[at] for at in shown]

    @property
    def is_share(self) -> bool:
        """Whether the height is from 0 to 1."""
        return self.noun == "share"

    def profiles(self, columns: Iterable[int], is_categorical: Bools) -> list[Profile]:
        """Return each column's profile."""
        return [self._profile(column, bool(is_categorical[column])) for column in columns]

    def _profile(self, column: int, is_categorical: bool) -> Profile:
        codes, rows, n_ordered, extra = _levels(self._source, column, is_categorical)
        levels = [_spell(cell) for cell in _cells(self._X, rows, column)] + extra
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
            is_shown = (np.bincount(codes) >= _FEWEST_SHOWN) | (np.arange(len(levels)) < len(rows))
            levels, means, errors = (
                list(compress(levels, is_shown)),
                means[:, is_shown],
                errors[:, is_shown],
            )
        if not n_ordered:
            order = np.append(
                np.argsort(-means[0, : len(rows)], kind="stable"), range(len(rows), len(levels))
            ).astype(int)
            levels, means, errors = [levels[at] for at in order], means[:, order], errors[:, order]
        return Profile(self._source.labels[column], levels, n_ordered, means, errors)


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
            starts = bin_starts(starts, tally.mid_ranks(), n_bins)
        starts = starts if len(starts) > 1 else tally.values[:2]
        codes = starts[1:].searchsorted(values, "right")
    else:
        commonest = np.argsort(-tally.counts, kind="stable")[:_MOST_POINTS]
        is_common = (tally.counts[commonest] >= least) | (len(tally.values) <= 2)
        starts = np.sort(tally.values[commonest[is_common]])
        codes = np.where(np.isin(values, starts), starts.searchsorted(values), len(starts))
    extra = [OTHER] * bool((codes[~is_missing] == len(starts)).any())
    codes[is_missing] = len(starts) + len(extra)
    order, sizes = (
        np.lexsort((values, codes)),
        np.bincount(codes, minlength=len(starts))[: len(starts)],
    )
    medians = order[sizes.cumsum() - 1 - sizes // 2]
    return codes, medians, len(starts) * is_ordered, extra + [MISSING] * bool(is_missing.any())


def _cells(X: Any, rows: Ints, column: int) -> list[Any]:
    """Return values as the caller has them, so that a date reads as a date."""
    part = take_rows(X, rows)
    if is_pandas(X):
        return list(part.iloc[:, column])
    if frame_labels(X) is not None:
        return list(nw.from_native(part)[:, column].to_list())
    return list((part if isinstance(part, np.ndarray) else part.toarray())[:, column].tolist())


def _spell(cell: Any) -> str:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ", "minutes").removesuffix(" 00:00")
    if isinstance(cell, Real) and not isinstance(cell, bool | np.bool_):
        return figure(float(cell))
    return str(cell)


def figure(number: float) -> str:
    """Write a number to three digits, or whole if it is larger."""
    return f"{number:.0f}" if 100 <= abs(number) < 1e15 else f"{number:.3g}"
