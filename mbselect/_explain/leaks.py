"""Find target leakage: columns that give the target alone, and far better than all others do.

A column is scored by a rule too stiff to fit noise: a category predicts its commonest class or
mean rank, and a continuous column predicts by its order alone. Being filled, blank or not zero is
tried as well. The error is the share of wrong classes, or of the variance of a number's ranks.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._data.reading.source import MemorySource
from .._data.tables.quantiles import mid_ranks
from .._data.tables.queries import Queries
from .._data.tables.sampling import informative_rows
from .._data.tables.table import StoredTable
from .._stats.contingency import Wanted, summarise
from .._stats.significance import has_power
from .._typing import Bools, Floats, Ints
from .adjusted import AdjustedModel, Kinds

# Of the rows' classes, or of a number's variance. A copy with typing errors stays within it, and
# the strongest honest columns of the tables that we know do not.
_FEW_MISSES = 0.03
_BY_LUCK = 2  # rows; a small table may have so many fewer misses than its population would give
_MARGIN = 2  # times as many misses as a leak has, for a blind guess and for all the other columns
_FEWEST_ROWS = 20  # with fewer, a perfect fit is easily chance
# With more suspects than this, and other columns that miss less than that, the target is just easy.
_MOST_AS_GOOD, _EASY = 4, 0.1
_NONE = 1e-9  # misses, but for rounding
_SCREENED_ROWS = 2**10  # rows, which clear nearly every column

VALUES, FILLED, BLANK, NOT_ZERO = "values", "filled", "blank", "not zero"


class Outcome(NamedTuple):
    """Classes or numbers, on some rows. Numbers go by rank, so that no outlier decides."""

    levels: Ints
    weights: Floats
    is_number: bool

    @classmethod
    def of(cls, values: Floats, weights: Floats, is_number: bool) -> "Outcome":
        """Give each distinct value a level, in their order."""
        return cls(np.unique(values, return_inverse=True)[1], weights, is_number)

    def misses(self, x: Floats, is_category: bool) -> Floats:
        """Return each row's error: 1 for a wrong class, or its share of a number's variance.

        A category is given its commonest class or mean rank. A continuous x is cut where the
        outcome's levels would change, were they laid out along it.
        """
        is_present = ~np.isnan(x)
        codes = np.zeros(len(x), np.int64)  # a missing value is a level
        codes[is_present] = 1 + np.unique(x[is_present], return_inverse=True)[1]
        if is_category or not is_present.any():
            return self._misses_by(codes if has_power(len(x), codes.max()) else 0 * codes)
        present = Outcome(self.levels[is_present], self.weights[is_present], self.is_number)
        places = mid_ranks(np.bincount(codes[is_present], present.weights))
        laid_out = present._laid_out(places[codes[is_present]])
        if not self.is_number:
            codes[is_present] = 1 + laid_out
            return self._misses_by(codes)
        misses = self._misses_by(1 * is_present)
        misses[is_present] = (self._ranks[present.levels] - self._ranks[laid_out]) ** 2
        return misses

    @property
    def _ranks(self) -> Floats:
        """Each level's, standardised."""
        shares = np.bincount(self.levels, self.weights) / self.weights.sum()
        ranks = mid_ranks(shares) - 0.5
        standard: Floats = ranks / max(np.sqrt(shares @ ranks**2), 1e-300)
        return standard

    def _misses_by(self, codes: Ints) -> Floats:
        if self.is_number:
            ranks, sizes = self._ranks[self.levels], np.bincount(codes, self.weights)
            means = np.bincount(codes, self.weights * ranks) / np.maximum(sizes, 1e-300)
            n_left = 1 - np.count_nonzero(sizes) / len(codes)
            misses: Floats = (ranks - means[codes]) ** 2 / max(n_left, 0.5)
            return misses
        n_classes = self.levels.max() + 1
        cells = np.bincount(
            codes * n_classes + self.levels, self.weights, (codes.max() + 1) * n_classes
        )
        guesses = cells.reshape(-1, n_classes).argmax(axis=1)
        return np.asarray(guesses[codes] != self.levels, np.float64)

    def _laid_out(self, places: Floats) -> Ints:
        """Return the level that falls to each row, by its place from 0 to 1 along a column."""
        sizes = np.bincount(self.levels, self.weights)
        if self.is_number:
            rises = (self.weights * (places - 0.5)) @ self._ranks[self.levels] >= 0
            order = np.arange(len(sizes))[:: 1 if rises else -1]
        else:
            order = np.argsort(np.bincount(self.levels, self.weights * places) / (sizes + 1e-300))
        levels: Ints = order[(sizes[order].cumsum() / sizes.sum()).searchsorted(places)]
        return levels


class Leak(NamedTuple):
    """How a column gives an outcome away."""

    sign: str  # by its values, or by being filled, blank or not zero
    outcome: str  # the target's name, or what is meant of a survival target
    is_number: bool
    misses: float  # the mean error, on the rows of which the sign speaks
    covered: float = 1.0  # the share of one class that has the sign
    others_miss: float = np.nan  # the mean error of all other columns together, on those rows

    @property
    def is_exact(self) -> bool:
        """Whether the column's values determine the outcome."""
        return self.sign == VALUES and not self.misses


def suspects(
    source: MemorySource, target: int, columns: Collection[int], kinds: Kinds
) -> dict[int, Leak]:
    """Return the columns that alone give the target with few misses."""
    sample, n_rows = informative_rows(source, target, _SCREENED_ROWS), source.raw.n_rows
    if len(sample) < n_rows and columns:
        columns = _suspects_on(source, target, sample, columns, kinds, _MARGIN * _FEW_MISSES)
    if not columns:
        return {}
    return _suspects_on(source, target, np.arange(n_rows), columns, kinds, _FEW_MISSES)


def beside_the_rest(
    source: MemorySource, suspected: dict[int, Leak], rest: Sequence[int], kinds: Kinds
) -> dict[int, Leak]:
    """Keep the suspects that a model of the `rest` comes nowhere near."""
    model, leaks = AdjustedModel(source, rest, kinds), {}
    outcomes = _outcomes(source, source.n_features, model.rows, kinds.target_type)
    is_class = len(predictor := model.predictor) > 1
    guesses = 1.0 * predictor.argmax(axis=0) if is_class else predictor[0].round(12)
    for column, leak in suspected.items():
        if outcome := outcomes.get(leak.outcome):
            rows = _with_sign(source.raw.numbers(column, model.rows), leak.sign)
            misses = np.average(outcome.misses(guesses, is_class), weights=outcome.weights * rows)
            is_easy = leak.sign == VALUES and len(suspected) > _MOST_AS_GOOD and misses < _EASY
            if _MARGIN * leak.misses <= misses and not is_easy:
                leaks[column] = leak._replace(others_miss=float(misses))
    return leaks


def exact_by_counts(table: StoredTable, columns: list[int], target: int) -> dict[int, Leak]:
    """Return the columns whose codes determine the target's, for a table with no rows at hand."""
    if not columns or table.n_rows < _FEWEST_ROWS:
        return {}
    statistics = summarise(table, Queries.of([*columns, target], target), Wanted.G).statistic
    is_leak = statistics[:-1] > (1 - 1e-9) * statistics[-1]
    is_leak &= has_power(table.n_rows, table.levels[columns])
    leak = Leak(VALUES, str(table.labels[target]), table.is_continuous(target), 0.0)
    return dict.fromkeys(compress(columns, is_leak), leak)


def _suspects_on(
    source: MemorySource,
    target: int,
    rows: Ints,
    columns: Collection[int],
    kinds: Kinds,
    few: float,
) -> dict[int, Leak]:
    found: dict[int, Leak] = {}
    for name, outcome in _outcomes(source, target, rows, kinds.target_type).items():
        blind = float(outcome.weights @ outcome.misses(np.zeros(len(rows)), is_category=True))
        for column in columns:
            x, is_category = source.raw.numbers(column, rows), bool(kinds.is_categorical[column])
            for sign, misses, covered in _signs(x, is_category, outcome, blind, few):
                found.setdefault(column, Leak(sign, name, outcome.is_number, misses, covered))
    return found


def _outcomes(
    source: MemorySource, target: int, rows: Ints, target_type: str
) -> dict[str, Outcome]:
    """Return what could leak, if it varies among enough rows: the target, or its event and time."""
    weights = np.ones(len(rows)) if source.weights is None else source.weights[rows]
    if source.survival:
        event, time, entry = source.survival.take(rows)
        lasted = time if entry is None else time - entry
        known = {"the event": (event.astype(np.float64), False), "the time": (lasted, True)}
    else:
        y = source.raw.numbers(target, rows)
        known = {str(source.labels[target]): (y, target_type == "continuous")}
    return {
        name: Outcome.of(values, weights, is_number)
        for name, (values, is_number) in known.items()
        if weights.sum() >= _FEWEST_ROWS and np.ptp(values) > 0
    }


def _signs(
    x: Floats, is_category: bool, outcome: Outcome, blind: float, few: float
) -> Iterator[tuple[str, float, float]]:
    """Yield each sign by which a column gives the outcome, the plainest first, with two figures."""
    weights, n_rows = outcome.weights, outcome.weights.sum()
    missed = float(weights @ outcome.misses(x, is_category))
    if missed < _NONE < blind:
        yield VALUES, 0.0, 1.0
    sizes = np.bincount(outcome.levels, weights)
    for sign in () if outcome.is_number else (FILLED, BLANK, NOT_ZERO)[: 2 if is_category else 3]:
        counts = np.bincount(outcome.levels, weights * _with_sign(x, sign))
        marked, total = counts.argmax(), counts.sum()
        by_chance = total * (1 - sizes[marked] / n_rows)  # rows of other classes
        is_pure = total - counts[marked] <= few * by_chance and by_chance >= _FEWEST_ROWS / 2
        if is_pure and 2 * counts[marked] > sizes[marked]:
            yield sign, float(1 - counts[marked] / total), float(counts[marked] / sizes[marked])
    if missed <= min(few * n_rows - _BY_LUCK, blind / _MARGIN):
        yield VALUES, missed / n_rows, 1.0


def _with_sign(x: Floats, sign: str) -> Bools:
    if sign == VALUES:
        return np.ones(len(x), bool)
    is_filled = ~np.isnan(x)
    rows: Bools = {FILLED: is_filled, BLANK: ~is_filled, NOT_ZERO: is_filled & (x != 0)}[sign]
    return rows
