"""Screens for effects that no single column, and no affordable product, shows.

`by_signs` reduces terms to their signs, and compares all their pairs by population counts, as BOOST
does (Wan and others 2010). `in_strata` grows one oblivious tree on the gradient, and tests every
column within its leaves. Arrays have the shape (terms, rows), and a gradient has unit variance.
"""

import numpy as np

from .. import _kernels
from .._typing import Array, Floats, Ints

_WORD = 64  # rows
_RESCORED = 256  # pairs, on all rows; among so many, the signs of a few rows rank a real one
_ROWS_PER_LEAF = 64  # with fewer, a leaf shows no effect
_CLEAR = 5.0  # standard deviations, by which a split must pass chance among some hundred columns


def by_signs(terms: Array, gradient: Array, factors: Ints, n_words: int) -> tuple[Ints, Floats]:
    """Return the likeliest products of two rows of `factors`, each of which names some terms.

    They come as such rows themselves, with their score statistics. The signs are those of so many
    words of rows, at both ends of the gradient's first response.
    """
    half = _WORD // 2 * min(n_words, terms.shape[1] // _WORD)
    if not half or len(factors) < 2:
        return np.empty((0, 2 * factors.shape[1]), np.int64), np.empty(0)
    order = gradient[0].argsort(kind="stable")
    rows = np.sort(np.append(order[:half], order[-half:]))
    is_high = np.isin(rows, order[-half:])
    signs = np.packbits(terms.take(rows, axis=1) > 0, axis=1).view(np.uint64)
    signs = np.ascontiguousarray(np.bitwise_xor.reduce(signs[factors], axis=1).T)
    counts, keys = np.zeros((2, len(factors)), np.int64)
    _kernels.best_partners(signs, np.packbits(is_high).view(np.uint64), counts, keys)
    # Each of the others has as good a partner by chance, or nearly.
    is_hinted = (keys >> 32) ** 2 > half * np.log(len(factors)) * 2
    firsts = np.argsort(-keys, kind="stable")[: min(_RESCORED, is_hinted.sum())]
    found = np.hstack([factors[firsts], factors[keys[firsts] % 2**32]])
    products = terms[found].prod(axis=1)
    variances = np.maximum(np.square(products) @ np.square(gradient).mean(axis=0), terms.shape[1])
    return found, np.square(products @ gradient.T).sum(axis=1) / variances


def in_strata(lines: Array, gradient: Array) -> tuple[Floats, Floats]:
    """Return each line's score statistic, summed over a tree's leaves, and its dof.

    Each level splits all leaves by the sign of one line: that whose products with all the others
    hold the most. So the tree looks one step ahead, and finds the switches of a multiplexer, which
    tell nothing themselves. A line that splits has the statistic that chose it.
    """
    leaves: list[tuple[Array, ...]] = [(lines, gradient)]
    splits: dict[int, tuple[float, float]] = {}
    while 2 * len(leaves) * _ROWS_PER_LEAF <= lines.shape[1]:
        squares = np.sum([_products(*leaf) for leaf in leaves], axis=0)
        np.fill_diagonal(squares, 0)
        dof = max(len(lines) - len(splits) - 1, 1) * len(leaves) * len(gradient)
        totals = squares.sum(axis=1)
        if totals[best := int(totals.argmax())] < dof + _CLEAR * np.sqrt(2 * dof):
            break
        splits[best] = totals[best], dof
        sides = ((own, residuals, own[best] > 0) for own, residuals in leaves)
        leaves = [
            _standardised(own[:, side], residuals[:, side])
            for own, residuals, is_high in sides
            for side in (is_high, ~is_high)
            if side.any()
        ]
    statistics, dofs = np.zeros((2, len(lines)))
    for own, residuals in leaves if splits else ():
        statistics += np.square(own @ residuals.T).sum(axis=1) / own.shape[1]
        dofs += own.any(axis=1) * len(residuals)
    if splits:  # what a line tells alone may be why it is here
        statistics -= np.square(lines @ gradient.T).sum(axis=1) / lines.shape[1]
        statistics, dofs = statistics.clip(0), (dofs - len(gradient)).clip(0)
    for line, (total, count) in splits.items():
        statistics[line], dofs[line] = total, count
    return statistics, dofs


def _products(lines: Array, gradient: Array) -> Array:
    """Return the score statistic of each product of two lines, against its sandwich variance."""
    squares = sum(np.square((lines * own) @ lines.T) for own in gradient)
    scaled = np.square(lines) * np.sqrt(np.square(gradient).mean(axis=0))
    statistics: Array = squares / np.maximum(scaled @ scaled.T, lines.shape[1])
    return statistics


def _standardised(*arrays: Array) -> tuple[Array, ...]:
    """Give each row a mean of 0 and a variance of 1, or make it 0 if it is constant."""
    centred = [own - own.mean(axis=1, keepdims=True) for own in arrays]
    variances = [np.square(own).mean(axis=1, keepdims=True) for own in centred]
    return tuple(
        own * ((variance > 1e-6) / np.sqrt(variance + 1e-12))
        for own, variance in zip(centred, variances, strict=True)
    )
