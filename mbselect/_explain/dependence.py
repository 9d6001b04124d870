"""Diagnostics for rows that are not independent: copies, a series, or repeated measurements.

Serial correlation is that of a coarse regression's residuals at lag 1. With the correlation r, a
series has a memory of (1 + r) / (1 - r) rows, and is cut into blocks several times that long, which
count as clusters. Repeated measurements show as values that repeat far beyond chance, in rows whose
residuals are alike. Each check sees a sample, so silence does not prove independence.
"""

import math
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._data.coding.copies import find_copies
from .._data.reading.source import MemorySource, Source
from .._data.tables.quantiles import mid_ranks
from .._data.tables.table import StoredTable
from .._kernels.records import CURVES
from .._regression.basis import Block
from .._regression.design import Design
from .._regression.families import family_of
from .._regression.penalty import block_cost
from .._regression.selection import ModelSelection, Task
from .._runtime.progress import warn
from .._typing import Array, Floats, Ints
from ..ci._base import CITest, abilities_of
from ..exceptions import DependentRowsWarning

# The checks see a sample, so that they cost next to nothing beside a fit.
_ROWS, _COLUMNS, _PAIRED_COLUMNS = 4096, 32, 8
_STRETCH = 64  # consecutive rows, in which a longer table is sampled
_ROWS_OF_CATEGORIES = 1024  # which only the check for copies needs, and whose fit is far quicker
_CLEAR = 5.0  # standard errors, which chance does not reach
_FEWEST_COPIED = 10  # rows of each class, for weights to be taken for class weights
_SHARED_VARIANCE = 0.05  # of the target's; in groups of twenty it doubles a chi-square
_TIED_TOGETHER = 0.6  # of the pairs of values that chance would give: about two rows for each
_OFF_THE_GRID = 20  # possible values for each one seen, so that rounding makes few of them equal
_SERIAL = 0.3  # between neighbouring rows; in a column too, it adds a fifth to a chi-square
# Blocks so long are nearly independent, and fewer would leave a test no power.
_MEMORIES_PER_BLOCK, _FEWEST_BLOCKS = 4, 20
_STIFFNESS = 5  # times the usual cost of a term, which is about what such rows inflate a test by
_FEWEST_GROUPS = 10  # with fewer, a column needs a t of over 5 to stand out among ten at 0.01

_IN_ORDER = 0.99  # the rank correlation of a clock with the rows' order
_SERIAL_CORRELATION = (
    "What the columns leave unexplained shows strong serial correlation from row to row"
)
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
    "are all the sites that you care about, make them a column in always_include instead. For "
    "columns that hold at a new site, pass them as environments."
)
_MERGED = (
    "{:,} rows are exact copies of others, so each set of copies was counted as one piece of "
    "evidence. Select before any oversampling, or pass groups, to settle that yourself."
)
_REPEATS = (
    "Many rows have the same value of {}, and their targets are alike, as with several rows for "
    f"each patient, customer or site. {_NOISE} Pass groups, with a label for what the rows share."
)
_BLOCKS = (
    f"{_SERIAL_CORRELATION}, so the "
    "rows were cut into {} blocks, each counted as one piece of evidence. To choose for yourself, "
    "pass groups: the subject that each row belongs to or, for a series, blocks of time."
)
_SERIES = (
    f"{_SERIAL_CORRELATION}. "
    f"{_NOISE} Pass groups: the subject that each row belongs to or, for a series, blocks of time."
)


class Dependence(NamedTuple):
    """What was seen of the rows: a warning, and if they are a series, any blocks that it needs."""

    warning: str = ""
    is_series: bool = False
    blocks: Ints | None = None


def examine_rows(
    source: Source, table: StoredTable, test: CITest, target: int | None
) -> Dependence:
    """Return the first sign of dependence. A series gets blocks if the test can allow for them."""
    abilities = abilities_of(test)
    if not isinstance(source, MemorySource) or not abilities.reads_data:
        return Dependence()
    if source.groups is not None:
        count = source.groups.max() + 1
        return Dependence(_FEW_GROUPS.format(count) if count < _FEWEST_GROUPS else "")
    if source.n_copies:
        return Dependence(_MERGED.format(source.n_copies))
    if target is not None and _are_class_weights(table, target):
        return Dependence(_CLASS_WEIGHTS)
    if not (abilities.regresses and table.schema.continuous.any()) and _has_copies(source):
        return Dependence(_COPIES)
    if target is None:
        return Dependence()
    rows = _Stretches(table, target)
    if length := rows.memory():
        if not abilities.regresses:
            return Dependence(_SERIES, True)
        n_blocks = max(int(table.n_stored / (_MEMORIES_PER_BLOCK * length)), _FEWEST_BLOCKS)
        blocks = np.arange(table.n_stored) * n_blocks // table.n_stored
        return Dependence(_BLOCKS.format(n_blocks), True, blocks)
    if shared := rows.repeated_measurements():
        return Dependence(
            _REPEATS.format(" and ".join(repr(table.labels[column]) for column in shared))
        )
    return Dependence()


def warn_of_clocks(table: StoredTable, kept: list[int]) -> None:
    """Name the kept columns of a series that rise or fall with the order of its rows."""
    order, clocks = np.arange(table.n_stored), []
    for x in (x for x in kept if x not in table.raw.categories):
        ranks = _outcome(table.raw.numbers(x), is_continuous=True)
        if abs(ranks @ order) / len(order) / order.std() > _IN_ORDER:
            clocks.append(repr(table.labels[x]))
    if clocks:
        warn(
            f"In this series, {' and '.join(clocks)} only counts time or cases, so it will not "
            "hold for new rows. If it names a subject, pass groups: the subject of each row. Pass "
            "environments, such as spans of time, to leave a clock out.",
            DependentRowsWarning,
        )


def _has_copies(source: MemorySource) -> bool:
    if source.weights is not None:
        return False
    if source.raw.n_rows > _ROWS_OF_CATEGORIES:  # whose fit is so quick that all would show
        count = max(_ROWS_OF_CATEGORIES, int(8 * math.sqrt(source.raw.n_rows)))
        rows = np.random.default_rng(0).choice(source.raw.n_rows, count, replace=False)
        source = MemorySource(source.raw.take(rows))
    return find_copies(source) is not None


def _are_class_weights(table: StoredTable, target: int) -> bool:
    if table.weights is None or not table.has_whole_counts or table.is_continuous(target):
        return False
    classes, by_class = table.codes(target), np.zeros(table.levels[target])
    by_class[classes] = table.weights
    is_uneven = by_class.min() < by_class.max() and table.n_stored >= _FEWEST_COPIED * len(by_class)
    return bool(is_uneven and (by_class[classes] == table.weights).all())


class _Stretches:
    """Runs of consecutive rows from all over a table, and what a regression leaves of the target.

    The regression is fitted only once the target itself has shown a sign.
    """

    def __init__(self, table: StoredTable, target: int) -> None:
        self._table, self._target, self._rows = table, target, np.arange(min(table.n_stored, _ROWS))
        if table.n_stored > _ROWS:
            starts = np.linspace(0, table.n_stored // _STRETCH - 1, _ROWS // _STRETCH, dtype=int)
            self._rows = (_STRETCH * starts[:, None] + np.arange(_STRETCH)).ravel()
        self._values = table.raw.numbers(target, self._rows)
        self._outcome = _outcome(self._values, table.is_continuous(target))

    @cached_property
    def _residuals(self) -> Floats:
        table = self._table.take(self._rows)
        design = Design(table)
        columns = table.schema.usable(besides=[self._target])
        task = Task(candidates=columns, finds_pairs=False, cost=_stiff_cost, allows=_is_coarse)
        model = ModelSelection(design, family_of(design, self._target), task).model
        residuals: Floats = model.gradient(design.sample)[0] / design.sample.weights
        is_noise = residuals.any() and not model.is_exact
        return residuals / residuals.std() if is_noise else 0 * residuals

    def memory(self) -> float:
        """Return over how many rows the residuals stay alike, if they plainly do; or else 0."""
        table, steps = self._table, np.diff(self._values)
        least = _CLEAR / math.sqrt(len(self._rows))
        has_counts = table.weights is not None and table.has_whole_counts  # which come sorted
        if has_counts or _lag_correlation(self._outcome) < least:
            return 0
        # A few sorted files, end to end, turn back or change class only a few times.
        if min((steps > 0).sum(), (steps < 0).sum()) <= 2 * table.levels[self._target]:
            return 0
        correlation = _lag_correlation(self._residuals)
        return (1 + correlation) / (1 - correlation) * (correlation > max(least, _SERIAL))

    def repeated_measurements(self) -> tuple[int, ...]:
        """Return measurements that repeat beyond chance, in rows whose residuals are alike."""
        table, raw = self._table, self._table.raw
        measured = np.flatnonzero(table.schema.continuous)
        n_sparse = 0 if raw.sparse is None else raw.sparse.shape[1]
        measured = measured[(measured != self._target) & (measured >= n_sparse)]
        repeating = {}
        for column in measured[:: -(-len(measured) // _COLUMNS) or 1].tolist():
            values = raw.numbers(column, self._rows)
            if _n_distinct(values) > 0.75 * len(values):
                continue
            distinct, codes, counts = np.unique(values, False, True, True)
            is_spread = counts.max() < 0.2 * len(codes)  # no zero or default holds the repeats
            if is_spread and counts[counts > 1].sum() > len(codes) / 2:
                repeating[column] = distinct[np.isfinite(distinct)].astype(np.float64), codes
        finest = sorted(repeating, key=lambda at: -len(repeating[at][0]))[:_PAIRED_COLUMNS]
        y = self._outcome
        for column in finest:
            distinct, codes = repeating[column]
            n_possible = np.ptp(distinct) / np.diff(distinct).min(initial=np.inf)
            if n_possible > _OFF_THE_GRID * len(distinct) and self._are_alike(codes):
                return (column,)
        shuffled = np.random.RandomState(0).permutation(len(y))
        for pair in combinations(finest, 2):
            first, second = (repeating[column][1] for column in pair)
            keys = first * len(y) + second
            if _n_distinct(keys) > _TIED_TOGETHER * _n_distinct(first * len(y) + second[shuffled]):
                continue
            are_unrelated = abs(np.corrcoef(first, second)[0, 1]) < 0.5  # or they would tie anyway
            if are_unrelated and self._are_alike(np.unique(keys, return_inverse=True)[1]):
                return pair
        return ()

    def _are_alike(self, codes: Ints) -> bool:
        return _are_alike(codes, self._outcome) and _are_alike(codes, self._residuals)


def _is_coarse(block: Block) -> bool:
    """Allow only first curves and plain products; finer ones would fit each group or stretch."""
    return block.level <= (CURVES if len(block.columns) == 1 else 0)


def _stiff_cost(dof: Floats, order: Ints, level: Ints, n_kept: int) -> Floats:
    costs: Floats = _STIFFNESS * block_cost(dof, order, level, n_kept)
    return costs


def _n_distinct(values: Array) -> int:
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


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


def _lag_correlation(values: Floats) -> float:
    return float(values[1:] @ values[:-1] / (values @ values or 1))
