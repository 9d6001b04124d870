"""Regress two columns on a set of others, and measure what their residuals share.

A column is a few *terms*: rows of the matrix `terms`, whose row 0 is the constant. Its *leading*
terms stand for its value; the others let it bend. Each query gives one row of output: see
`mbselect._data.terms.Fit` for the fields.
"""

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import integer, kernel

_FIRST, _LEADING, _TOTAL, _EXACT, _BENDS = range(5)  # the fields of `layout`
_TOLERANCE = 1e-10  # share of a term's square below which it adds no direction
_MOST_INTERACTIONS = 96
_DECISIVE = 60.0  # a chi-square this far above twice its mean needs no closer look


@kernel
def _dot(a: Array, b: Array, weights: Array) -> float:
    total = 0.0
    if len(weights):
        for i in range(len(a)):
            total += np.float64(a[i]) * b[i] * weights[i]
    else:
        for i in range(len(a)):
            total += np.float64(a[i]) * b[i]
    return total


@kernel
def _extend(
    terms: Array,
    weights: Array,
    gram: Floats,
    design: Ints,
    position: int,
    basis: Floats,
    rank: int,
    skip_from: int,
    skip_to: int,
) -> int:
    """Orthonormalise the term at `position` against the basis less a range; return the new rank.

    A row of `basis` holds coefficients on the terms in `design`. `gram` caches their products.
    """
    term, products = design[position], basis[-1]
    for k in range(position + 1):
        if np.isnan(gram[term, design[k]]):
            gram[term, design[k]] = gram[design[k], term] = _dot(
                terms[term], terms[design[k]], weights
            )
        products[k] = gram[term, design[k]]
    basis[rank] = 0.0
    basis[rank, position] = 1.0
    square = products[position]
    for r in range(rank):
        if not skip_from <= r < skip_to:
            along = 0.0
            for k in range(position):
                along += basis[r, k] * products[k]
            for k in range(position):
                basis[rank, k] -= along * basis[r, k]
            square -= along * along
    if square <= _TOLERANCE * products[position]:
        return rank
    for k in range(position + 1):
        basis[rank, k] /= np.sqrt(square)
    return rank + 1


@kernel
def _evaluate(terms: Array, design: Ints, length: int, coefficients: Floats, out: Array) -> None:
    """Write the values of one basis vector on every row."""
    out[:] = 0.0
    for k in range(length):
        if coefficients[k] != 0.0:
            coefficient, term = np.float32(coefficients[k]), terms[design[k]]
            for i in range(len(out)):
                out[i] += coefficient * term[i]


@kernel
def _add_squares(rows: Array, count: int, out: Array) -> None:
    out[:] = 0.0
    for r in range(count):
        for i in range(len(out)):
            out[i] += rows[r, i] * rows[r, i]


@kernel
def _curves(residual: Array, weights: Array, n_rows: float, out: Array) -> int:
    """Write orthonormal bounded curves of a residual, free of its line, from row 2; count them."""
    scale = np.float32(np.sqrt(n_rows))
    for i in range(len(residual)):
        value = residual[i] * scale
        squashed = value / np.sqrt(np.float32(2.0) + value * value)
        out[0, i], out[1, i], out[2, i] = np.float32(1.0) / scale, residual[i], squashed * squashed
        for k in range(3, 6):
            out[k, i] = out[k - 1, i] * squashed
    rank = 2
    for k in range(2, 6 if n_rows >= 500 else 4):
        before = _dot(out[k], out[k], weights)
        for r in range(rank):
            along = np.float32(_dot(out[k], out[r], weights))
            for i in range(len(residual)):
                out[k, i] -= along * out[r, i]
        square = _dot(out[k], out[k], weights)
        if square > 1e-6 * before:
            shrink = np.float32(1.0 / np.sqrt(square))
            for i in range(len(residual)):
                out[rank, i] = out[k, i] * shrink
            rank += 1
    return rank - 2


@kernel
def _overlap(a: Array, n_a: int, b: Array, n_b: int, weights: Array) -> float:
    """Return the sum of squared products between two sets of rows."""
    total = 0.0
    for i in range(n_a):
        for j in range(n_b):
            total += _dot(a[i], b[j], weights) ** 2
    return total


@kernel
def regress(
    terms: Array,
    weights: Array,
    gram: Floats,
    layout: Ints,
    x: Ints,
    y: Ints,
    given: Ints,
    room: int,
    use_rows: bool,
    basis: Floats,
    sides: Array,
    out: Floats,
) -> None:
    """Fill `out` for each query; without `use_rows`, from the Gram matrix alone.

    The conditioning set's bending terms are limited to about `room`. `basis` (square) and `sides`
    (x, y and the set, by terms, by rows) are scratch space.
    """
    zero, height = integer(0), sides.shape[2]
    design = np.zeros(len(basis), np.int64)
    curves = np.empty((2, 6, height), np.float32)
    squares = np.empty((6, height), np.float32)  # row sums for x, y, the set, two curves; scratch
    ends, n_leading, n_bent = np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(2, np.int64)
    z_rank = z_leading = z_length = y_length = n_given = zero
    have_rows = False

    for q in range(len(x)):
        new_run = q == 0 or y[q] != y[q - 1]
        for k in range(given.shape[1] if q else 0):
            new_run |= given[q, k] != given[q - 1, k]
        if new_run:
            have_rows, n_given, z_length = False, zero, zero + 1
            for k in range(given.shape[1]):
                n_given += given[q, k] >= 0
            z_rank = _extend(terms, weights, gram, design, zero, basis, zero, zero, zero)
            for stage in range(2):
                for column in given[q]:
                    if column >= 0:
                        leading = layout[column, _LEADING]
                        last = min(layout[column, _TOTAL], leading + max(1, room // n_given))
                        for t in range(leading if stage else 0, last if stage else leading):
                            design[z_length] = layout[column, _FIRST] + t
                            z_rank = _extend(
                                terms, weights, gram, design, z_length, basis, z_rank, zero, zero
                            )
                            z_length += 1
                if stage == 0:
                    z_leading = z_rank - 1

        # Each side is made orthonormal against the set and itself, but not the other side.
        length = y_length
        for side in range(1 if new_run else 0, -1, -1):
            column = y[q] if side else x[q]
            length = z_length if side else y_length
            begin = z_rank if side else ends[1]
            design[length] = layout[column, _FIRST] + layout[column, _EXACT]
            rank = _extend(terms, weights, gram, design, length, basis, begin, z_rank, begin)
            determined = layout[column, _BENDS] and layout[column, _LEADING] == 1 and rank == begin
            rank, n_leading[side] = begin, 0
            for t in range(0 if determined else layout[column, _LEADING if use_rows else _TOTAL]):
                design[length] = layout[column, _FIRST] + t
                rank = _extend(terms, weights, gram, design, length, basis, rank, z_rank, begin)
                length += 1
                if t < layout[column, _LEADING]:
                    n_leading[side] = rank - begin
            ends[side] = rank
            if side:
                y_length = length

        n_rows, (a, b) = gram[0, 0], n_leading
        result, products = out[q], basis[-1]
        result[:] = 0.0
        result[0], result[1], result[2] = n_rows - z_rank, a, b
        result[7:11] = 1.0
        if a == 0 or b == 0:
            continue
        for j in range(ends[1] - z_rank):
            for k in range(y_length, length):
                products[k] = 0.0
                for m in range(y_length):
                    products[k] += gram[design[k], design[m]] * basis[z_rank + j, m]
            for i in range(ends[0] - ends[1]):
                product = 0.0
                for k in range(y_length, length):
                    product += basis[ends[1] + i, k] * products[k]
                if i < a or j < b:
                    result[3 if i < a and j < b else 4 if j < b else 5] += product * product
        result[11], result[12] = ends[0] - ends[1] - a, ends[1] - z_rank - b
        if not use_rows or (n_given > 1 and result[0] * result[3] > _DECISIVE + 2 * a * b):
            continue

        for side in range(1 if have_rows else 2):
            begin = z_rank if side else ends[1]
            for r in range(n_leading[side]):
                _evaluate(terms, design, length, basis[begin + r], sides[side, r])
            _add_squares(sides[side], n_leading[side], squares[side])
            n_bent[side] = 0
            if layout[y[q] if side else x[q], _BENDS]:
                n_bent[side] = _curves(sides[side, 0], weights, n_rows, curves[side])
                _add_squares(curves[side, 2:], n_bent[side], squares[3 + side])
        if not have_rows and z_leading <= _MOST_INTERACTIONS:
            for r in range(z_leading):
                _evaluate(terms, design, z_length, basis[1 + r], sides[2, r])
            _add_squares(sides[2], z_leading, squares[2])
        have_rows = True

        # Fields 7 to 10 are each part's variance, as a multiple of what equal spreads would give.
        result[7] = n_rows * _dot(squares[0], squares[1], weights) / (a * b + 2 * result[3])
        for side in range(2):
            other = n_leading[1 - side]
            if n_bent[side]:
                bent = curves[side, 2:]
                result[4 + side] = _overlap(bent, n_bent[side], sides[1 - side], other, weights)
                spread = n_rows * _dot(squares[3 + side], squares[1 - side], weights)
                result[8 + side] = spread / (n_bent[side] * other + 2 * result[4 + side])
                result[11 + side] = n_bent[side]
        if 0 < a * b * z_leading <= _MOST_INTERACTIONS:
            for i in range(a):
                for j in range(b):
                    for r in range(height):
                        squares[5, r] = sides[0, i, r] * sides[1, j, r]
                    result[6] += n_rows * _overlap(
                        squares[5:], zero + 1, sides[2], z_leading, weights
                    )
            for r in range(height):
                squares[5, r] = squares[0, r] * squares[1, r]
            result[10] = n_rows**2 * _dot(squares[5], squares[2], weights) / (a * b * z_leading)
            result[13] = z_leading
