"""Warn of rows that are plainly not independent, and of too few groups that are."""

import math
from itertools import combinations

import numpy as np

from .._data.coding.rows import salts, scramble
from .._data.reading.raw import RawTable
from .._data.reading.source import MemorySource, Source
from .._data.tables.scale import mid_ranks
from .._data.tables.table import StoredTable
from .._model.additive.bases import Terms
from .._model.additive.design import Design
from .._runtime.progress import warn
from .._typing import Array, Bools, Floats, Ints
from ..ci._base import CITest, abilities_of
from ..exceptions import DependentRowsWarning

# The checks see a sample, so that they cost next to nothing beside a fit.
_ROWS, _COLUMNS, _PAIRED_COLUMNS = 4096, 32, 8
_STRETCH = 64  # consecutive rows, in which a longer table is sampled
_ROWS_OF_CATEGORIES = 1024  # which only the check for copies needs, and whose fit is far quicker
_CLEAR = 5.0  # standard errors, which chance does not reach
_FEWEST_COPIED, _COPIED_SHARE = 10, 0.1  # fewer copies raise a chi-square by under a fifth
_SHARED_VARIANCE = 0.05  # of the target's; in groups of twenty it doubles a chi-square
_TIED_TOGETHER = 0.6  # of the pairs of values that chance would give: about two rows for each
_OFF_THE_GRID = 20  # possible values for each one seen, so that rounding makes few of them equal
_STRONG_CORRELATION = 0.4  # between neighbouring rows; in a column too, it adds 40% to a chi-square
_FEWEST_GROUPS = 10  # with fewer, a column needs a t of over 5 to stand out among ten at 0.01

_NOISE = "Each row counts as fresh evidence, so columns of noise may be selected."
_COPIES = (
    f"Many rows are exact copies of others. {_NOISE} Drop the copies, or select before any "
    "oversampling, or pass groups with one label for each original row."
)
_CLASS_WEIGHTS = (
    "sample_weight holds whole numbers that depend only on the class, and whole weights count as "
    f"repeated rows. {_NOISE} If they are sampling weights or class weights, divide them by their "
    "sum."
)
_FEW_GROUPS = (
    "The rows are in only {} groups. Each group counts as one piece of evidence, and so few groups "
    "support little or no test, so columns that matter may be missed. Pass finer groups. If these "
    "are all the sites that you care about, make them a column in always_include instead."
)
_SERIES = (
    "What the selected columns leave unexplained shows strong serial correlation from row to row. "
    f"{_NOISE} Pass groups: the subject that each row belongs to or, for a series, blocks of time."
)


def warn_of_dependent_rows(
    source: Source, test: CITest, target: int | None, kept: list[int]
) -> None:
    """Name the first sign of dependence that the rows show, with its remedy."""
    if not isinstance(source, MemorySource) or not abilities_of(test).reads_data:
        return
    table = test.table_
    if source.groups is not None:
        if table.groups is not None and (count := table.groups.max() + 1) < _FEWEST_GROUPS:
            warn(_FEW_GROUPS.format(count), DependentRowsWarning)
        return
    if target is not None and _are_class_weights(table, target):
        warn(_CLASS_WEIGHTS, DependentRowsWarning)
        return
    sample = _Sample(source.raw, table, target)
    if sample.has_copies():
        warn(_COPIES, DependentRowsWarning)
    elif target is not None and (shared := sample.repeated_measurements(target)):
        names = " and ".join(repr(table.labels[column]) for column in shared)
        warn(
            f"Many rows have the same value of {names}, and their targets are alike, as with "
            f"several rows for each patient, customer or site. {_NOISE} Pass groups, with a label "
            "for whatever the rows share.",
            DependentRowsWarning,
        )
    elif target is not None and _is_serial(source.raw, table, target, kept):
        warn(_SERIES, DependentRowsWarning)


def _are_class_weights(table: StoredTable, target: int) -> bool:
    if table.weights is None or not table.has_whole_counts or table.is_continuous(target):
        return False
    classes, by_class = table.codes(target), np.zeros(table.levels[target])
    by_class[classes] = table.weights
    is_uneven = by_class.min() < by_class.max() and table.n_stored >= _FEWEST_COPIED * len(by_class)
    return bool(is_uneven and (by_class[classes] == table.weights).all())


class _Sample:
    """Some rows of some dense columns, with measurements before categories."""

    def __init__(self, raw: RawTable, table: StoredTable, target: int | None) -> None:
        self._table, schema = table, table.schema
        usable = schema.usable(besides=[] if target is None else [target])
        usable = usable[usable >= (0 if raw.sparse is None else raw.sparse.shape[1])]
        halves = usable[schema.continuous[usable]], usable[~schema.continuous[usable]]
        chosen = [half[:: -(-len(half) // _COLUMNS) or 1] for half in halves]
        self._columns: list[int] = np.concatenate(chosen)[:_COLUMNS].tolist()
        size = _ROWS if len(halves[0]) else _ROWS_OF_CATEGORIES
        size = max(size, int(8 * math.sqrt(raw.n_rows)))  # so that some thirty pairs of copies meet
        rows: Ints | slice = slice(None)
        if raw.n_rows > size:
            rows = np.random.default_rng(0).choice(raw.n_rows, size, replace=False)
        self._values = {
            at: raw.column(at)[rows] for at in self._columns + ([] if target is None else [target])
        }
        self._share = min(size / raw.n_rows, 1.0)

    def has_copies(self) -> bool:
        """Tell whether many rows are equal, although half of the columns single them out.

        Rows that are equal by accident, such as those of inactive customers, have near neighbours.
        """
        if len(self._columns) < 2:
            return False
        hashes = scramble(np.array(list(self._values.values()), np.float64))
        hashes *= salts(np.arange(len(hashes)))[:, None]
        _, firsts, counts = np.unique(hashes.sum(axis=0), return_index=True, return_counts=True)
        copies = counts - 1
        copies[copies.argmax()] = 0  # the commonest row may be the empty one
        halves = (hashes[start : len(self._columns) : 2, firsts].sum(axis=0) for start in (0, 1))
        copies = max((copies * _is_single(half) for half in halves), key=np.sum)
        is_many = copies.sum() >= _COPIED_SHARE * self._share * counts.sum()
        return bool(is_many and np.count_nonzero(copies) >= _FEWEST_COPIED)

    def repeated_measurements(self, target: int) -> tuple[int, ...]:
        """Return measurements that repeat beyond chance, in rows whose targets are alike."""
        repeating = {}
        for column in filter(self._table.is_continuous, self._columns):
            distinct, codes, counts = np.unique(self._values[column], False, True, True)
            is_spread = counts.max() < 0.2 * len(codes)  # no zero or default holds the repeats
            if is_spread and counts[counts > 1].sum() > len(codes) / 2:
                repeating[column] = distinct[np.isfinite(distinct)].astype(np.float64), codes
        finest = sorted(repeating, key=lambda at: -len(repeating[at][0]))[:_PAIRED_COLUMNS]
        if not finest:
            return ()
        y = _outcome(self._values[target], self._table.is_continuous(target))
        for column in finest:
            distinct, codes = repeating[column]
            n_possible = np.ptp(distinct) / np.diff(distinct).min(initial=np.inf)
            if n_possible > _OFF_THE_GRID * len(distinct) and _are_alike(codes, y):
                return (column,)
        shuffled = np.random.RandomState(0).permutation(len(y))
        for pair in combinations(finest, 2):
            first, second = (repeating[column][1] for column in pair)
            keys = first * len(y) + second
            if _n_distinct(keys) > _TIED_TOGETHER * _n_distinct(first * len(y) + second[shuffled]):
                continue
            are_unrelated = abs(np.corrcoef(first, second)[0, 1]) < 0.5  # or they would tie anyway
            if are_unrelated and _are_alike(np.unique(keys, return_inverse=True)[1], y):
                return pair
        return ()


def _is_single(values: Array) -> Bools:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_single: Bools = counts[places] == 1
    return is_single


def _n_distinct(values: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(values))))


def _outcome(target: Array, is_continuous: bool) -> Floats:
    """Return the target's ranks, or whether it is its commonest class; standardised."""
    _, codes, counts = np.unique(target, return_inverse=True, return_counts=True)
    values = mid_ranks(counts)[codes] if is_continuous else codes == counts.argmax()
    standard: Floats = (values - values.mean()) / (values.std() or 1)
    return standard


def _are_alike(codes: Ints, y: Floats) -> bool:
    """Tell whether the means of y jump from each value to the next, as no smooth effect would."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, y) / sizes
    if not 2 < len(sizes) < len(y):
        return False
    within = ((y - means[codes]) ** 2).sum() / (len(y) - len(sizes))
    by_chance = np.convolve(1 / sizes, [1, 4, 1], "valid")
    jumps = np.diff(means, 2) ** 2 / by_chance
    excess = jumps.mean() - within
    error = within * math.sqrt(4 / len(jumps) + 2 / (len(y) - len(sizes)))
    return bool(excess > _CLEAR * error and excess * by_chance.mean() / 6 > _SHARED_VARIANCE)


def _is_serial(raw: RawTable, table: StoredTable, target: int, kept: list[int]) -> bool:
    """Tell whether the residuals of neighbouring rows are alike, unless sorting made them so."""
    if table.weights is not None and table.has_whole_counts:  # counts of distinct rows come sorted
        return False
    first = _outcome(raw.column(target)[:_ROWS], table.is_continuous(target))
    if _lag_correlation(first) < (least := _CLEAR / math.sqrt(len(first))):
        return False
    if table.has_values and table.n_stored > _ROWS:  # so that most rows keep their neighbours
        starts = np.linspace(0, table.n_stored // _STRETCH - 1, _ROWS // _STRETCH).astype(np.int64)
        table = table.take((_STRETCH * starts[:, None] + np.arange(_STRETCH)).ravel())
    values = table.values(target)
    y, steps = _outcome(values, table.is_continuous(target)), np.diff(values)
    # A few sorted files, end to end, turn back or change class only a few times.
    n_turns = min((steps > 0).sum(), (steps < 0).sum())
    if n_turns <= 2 * table.levels[target]:
        return False
    if table.is_continuous(target):
        y = table.schema.codings[target].scale.standardise(values)  # type: ignore[union-attr]
    design = Design(table)
    terms = Terms(design, table)
    terms.prepare(np.array(kept := kept[:_COLUMNS], np.int64), design.n_terms)
    blocks = [terms.narrow(column, design.n_terms[column]) for column in kept]
    regressors = np.vstack([np.ones(len(y)), *blocks])
    slopes = np.linalg.lstsq(regressors @ regressors.T, regressors @ y, rcond=1e-10)[0]
    left = y - slopes @ regressors
    return bool(left.std() > 1e-6 and _lag_correlation(left) > max(least, _STRONG_CORRELATION))


def _lag_correlation(values: Floats) -> float:
    return float(values[1:] @ values[:-1] / (values @ values or 1))
