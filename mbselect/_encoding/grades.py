"""Tell a table of ratings, grades or counts from one of codes, where no column is a measurement."""

import numpy as np

from .._stats.contingency import summarise, table_sizes
from .._stats.summary import Wanted
from .._table.queries import Queries
from .._table.schema import FEWEST_GRADES, MOST_PLAIN_LEVELS
from .._table.table import StoredTable, offsets_of
from .._typing import Floats, Ints

_MOST_COMPARED = 24  # columns that are set against each other, besides the target
_CLEAR = 4.0  # standard deviations
# The share of the columns that may be grades, times that of their dependence which trends hold. It
# is over a half in questionnaires, and under a third in Bayesian networks, whose states may be in
# order but act through thresholds and exceptions.
_LEAST_ORDER = 0.4


def is_graded(table: StoredTable, target: int | None) -> bool:
    """Tell whether trends in the order of values hold much of what the columns share."""
    schema = table.schema
    n_values = schema.levels - schema.has_missing
    numbers = schema.usable(besides=[*schema.text, *schema.unordered])
    graded = numbers[
        (n_values[numbers] >= FEWEST_GRADES) & (n_values[numbers] <= MOST_PLAIN_LEVELS)
    ]
    if schema.continuous.any() or not len(graded) or not table.has_values:
        return False
    pairs = _pairs(table, graded, numbers, target)
    if not len(pairs):
        return False
    summary, trends = summarise(table, pairs, Wanted.G), _trends(table, pairs)
    excess = summary.statistic - summary.dof
    related = (excess > _CLEAR * np.sqrt(2 * summary.dof)) | (trends > _CLEAR**2)
    graded_share = len(graded) / len(schema.usable())
    return bool(graded_share * trends[related].sum() > _LEAST_ORDER * excess[related].sum())


def _pairs(table: StoredTable, graded: Ints, numbers: Ints, target: int | None) -> Queries:
    """Pair some graded columns, chosen by content, with each other, and all with the target."""
    chosen = graded
    if len(graded) > _MOST_COMPARED:
        counts, offsets = table.level_counts(graded)
        unevenness = np.add.reduceat(counts**1.5, offsets[:-1])
        chosen = graded[np.argsort(unevenness, kind="stable")[:_MOST_COMPARED]]
    chosen = chosen[chosen != target]
    batches = [Queries.of(*(chosen[ends] for ends in np.triu_indices(len(chosen), 1)))]
    if target is not None and (target in numbers or table.levels[target] == 2):
        others = numbers if target in graded else graded
        batches.append(Queries.of(others[others != target], target))
    return Queries.join(batches)


def _trends(table: StoredTable, pairs: Queries) -> Floats:
    """Return the chi-square of the correlation between each pair's codes."""
    sizes = table_sizes(table, pairs).astype(np.int64)
    offsets, owners = offsets_of(sizes), np.arange(len(pairs)).repeat(sizes)
    y, x = np.divmod(np.arange(offsets[-1]) - offsets[owners], table.levels[pairs.x][owners])
    missing = table.schema.missing_code
    counts = table.count(pairs, offsets)
    counts *= (x != missing[pairs.x][owners]) & (y != missing[pairs.y][owners])
    n, x_sum, y_sum, xx, yy, xy = (
        np.add.reduceat(counts * moment, offsets[:-1]) for moment in (1, x, y, x * x, y * y, x * y)
    )
    variances = np.maximum((n * xx - x_sum**2) * (n * yy - y_sum**2), 1e-300)
    trends: Floats = n * np.minimum((n * xy - x_sum * y_sum) ** 2 / variances, 1)
    return trends
