"""Choose the measurements of a wide table that a search needs to see, from one-byte codes.

A rough regression of the target grows by passes over all the columns. A column survives if it may
add to that regression, alone or with others, or if it is a close relative of one that does.
"""

import math
from functools import reduce
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from ..._runtime.workers import allowed_threads, thread_map
from ..._typing import Array, Floats, Ints
from ..reading.raw import RawTable
from ..tables.scale import mid_ranks
from ..tables.table import Screened
from .binned import LANES, Binned
from .kinds import Options, Tally, is_plainly_categorical
from .rough import UNRESOLVED, RoughRegression, least, log_p_of, unit_rows

FEWEST_SCREENED = 1024  # measurements; so many cost a search about a second
_MOST_CLASSES = 17  # each is a response, which the work grows with
# How many columns survive by each sign. Each is several times what a blanket is likely to need.
_BY_RESIDUAL, _BY_ITSELF, _BY_SHAPE, _BY_PRODUCT, _BY_PAIR = 48, 24, 16, 12, 8
_RELATIVES = 8  # of each likely member: its other parents, and the children that outshine them
_MOST_ALIKE, _ALIKE = 64, 0.8  # columns survive if the regression holds this share of them
_CHANCE_SURVIVORS = 10  # besides, all survive that only so many columns of noise would match
_MOST_HINTED = 8  # columns outside the regression that show enough to count as likely members
_MOST_PARTNERS, _MOST_PAIRED = 16, 5  # likely members that multiply all columns; or whose pairs do
PAIR_WORK = 6e9  # multiplications for the products of all pairs, which take a tenth of a second


def screen_measurements(raw: RawTable, options: Options) -> Screened | None:
    """Return the columns that need not be searched, or None if no screen can be trusted to pay."""
    target = options.target
    assert target is not None
    if not len(responses := _responses(raw, target, options)):
        return None
    table = Binned(raw)
    may_go = table.is_measured.copy()
    declared = [at for at, is_category in options.categorical.items() if is_category]
    may_go[[*options.protected, *declared, target]] = False
    if may_go.sum() < FEWEST_SCREENED:
        return None
    regression = RoughRegression(table, responses, target)
    alone = regression.log_p()
    if not regression.grow():
        return None

    def best(log_p: Array, count: int) -> Ints:
        """Return the columns that may go and have the lowest figures; 0 stands for no sign."""
        return least(np.where(may_go, log_p, 0), min(count, int((may_go & (log_p < 0)).sum())))

    beside, residuals, held = regression.log_p(), regression.residuals(), regression.held[:, 0]
    by_chance = math.log(_CHANCE_SURVIVORS / table.n_columns)
    # A cause of the spread shows in the residuals' size, and a child may follow a curve of y.
    shapes = table.curves(np.array([target]))[0]
    shapes[0] = np.linalg.norm(residuals, axis=0)
    squares = table.n_rows * table.products(unit_rows(shapes)) ** 2
    by_shape = np.minimum(log_p_of(squares[:, :, :1]), log_p_of(squares[:, :, 1:-1]))
    hints, may_go[regression.columns] = np.minimum(beside, by_shape), False
    hinted = best(hints, min((may_go & (hints < by_chance)).sum(), _MOST_HINTED)).tolist()
    likely = np.array(list(dict.fromkeys(regression.columns + hinted)), np.int64)
    survivors = [
        likely,
        best(beside, max(_BY_RESIDUAL, (beside < by_chance).sum())),
        best(alone, _BY_ITSELF),
        best(by_shape, _BY_SHAPE),
        best(-held, min(_MOST_ALIKE, (held > _ALIKE).sum())),
        *(best(-ties, _RELATIVES) for ties in _ties(table, likely, target)),
        best(-_products(table, residuals, likely), _BY_PRODUCT),
        _pairs(table, residuals, hints, target),
    ]
    may_go[np.concatenate(survivors)] = False
    columns = np.flatnonzero(may_go)[np.argsort((alone + beside)[may_go], kind="stable")]
    return Screened(columns, beside[columns])


def _responses(raw: RawTable, target: int, options: Options) -> Array:
    """Return orthonormal rows for the order of numbers, and for classes; none if those are many."""
    values, is_text = np.nan_to_num(raw.numbers(target)), target in raw.categories
    tally = Tally.of(values, None)
    codes, n_values = tally.values.searchsorted(values), len(tally.values)
    has_classes = is_text or options.is_categorical(target, tally)
    has_classes = has_classes or is_plainly_categorical(n_values, raw.n_rows)
    if has_classes and n_values > _MOST_CLASSES:
        return np.empty((0, raw.n_rows))
    rows = [] if is_text else [ndtri(mid_ranks(tally.counts))[codes]]
    if has_classes:
        rows += list(codes == np.argsort(-tally.counts, kind="stable")[:, None])
    basis = np.linalg.qr(unit_rows(np.array(rows, np.float64)).T)[0].T
    return basis[: n_values - 1].astype(np.float32)


def _ties(table: Binned, likely: Ints, target: int) -> Array:
    """Score every column against what the target leaves of each likely member, as for a spouse."""
    lines, curves = table.curves(likely, 1)[:, 0], table.curves(np.array([target]))[0]
    ties: Array = (table.products(lines - lines @ curves.T @ curves) ** 2).sum(axis=1).T
    return ties


def _products(table: Binned, residuals: Array, likely: Ints) -> Array:
    """Score each column's curves times a likely member's line or bend, or times two of them."""
    curves, scores = table.curves(likely[:_MOST_PARTNERS], 2), np.zeros(table.n_columns)
    pairs = [first * second for first, second in combinations(curves[:_MOST_PAIRED, 0], 2)]
    factors = np.vstack([curves.reshape(-1, table.n_rows), *pairs])
    if pairs:  # what the members give together would hide the rest
        joint = np.linalg.qr(unit_rows(np.array(pairs)).T)[0]
        residuals = residuals - residuals @ joint @ joint.T
    for start in range(0, len(factors), LANES):
        rows = factors[start : start + LANES]
        squares = np.sum([table.products(unit_rows(rows * own)) ** 2 for own in residuals], axis=0)
        scores = np.maximum(scores, squares.max(axis=(1, 2)))
    return scores


def _pairs(table: Binned, residuals: Array, hints: Floats, target: int) -> Ints:
    """Return the columns of the best products of two lines, and of the best differences.

    The likeliest columns are tried with all others, as many as the work allows. A change between
    two readings leaves no hint in either, so differences are tried only if most columns can be.
    """
    firsts = least(hints, math.ceil(PAIR_WORK / (table.n_columns * residuals.size)))
    firsts = firsts[firsts != target]
    lines = table.curves(firsts, 1)[:, 0]
    weighted, by_first = [lines * own for own in residuals], residuals @ lines.T

    def best_partners(tile: int) -> Array:
        positions, others = table.lines(tile)
        kinds = [reduce(np.add, (np.square(others @ own.T) for own in weighted))]
        if 2 * len(firsts) > table.n_columns:
            alike = others @ lines.T
            at = rows, places = (np.abs(alike) > _ALIKE).nonzero()
            changes = (residuals @ others.T)[:, rows] - alike[at] * by_first[:, places]
            kinds.append(np.zeros_like(alike))
            kinds[1][at] = (changes**2).sum(axis=0) / np.maximum(1 - alike[at] ** 2, UNRESOLVED)
        found = []
        for scores in kinds:
            scores[np.intersect1d(positions, firsts, True, True)[1:]] = 0
            scores[positions == target] = 0
            partners = scores.argmax(axis=1)
            found.append([scores[np.arange(len(scores)), partners], positions, firsts[partners]])
        return np.array(found)

    found = np.concatenate(thread_map(best_partners, range(table.n_tiles), allowed_threads()), 2)
    shown = [kind[:, kind[0] > 0] for kind in found]
    best = [kind[1:, least(-kind[0], _BY_PAIR)] for kind in shown]
    return np.concatenate(best, axis=None).astype(np.int64)
