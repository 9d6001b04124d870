"""Regress two columns on a set of others, and measure what their residuals share.

A column is a few *terms*: rows of the matrix `terms`, whose row 0 is the constant. Its *leading*
terms stand for its value; the others let it bend. Each query gives one small matrix: see
`mbselect._data.terms.Fit` for the fields.
"""

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import helper, integer, kernel

_FIRST, _LEADING, _TOTAL, _EXACT, _BENDS = range(5)  # the fields of `layout`
_X_TERMS, _Y_TERMS, _OVERLAP, _INFLATION, _SET = range(5)  # the rows of the output
# A term adds no direction if its residual's square is below this share of the squares of the
# multiples of terms that cancel in it. Rounding error grows with those, not with the term itself.
_LEADING_TOLERANCE = 1e-10  # a column is told from its near-copy
_CURVE_TOLERANCE = 1e-7  # curves of a heavily tied column are nearly all alike, and can be spared
_MOST_INTERACTIONS = 96
_MOST_PAIRED = 6  # conditioning columns whose pairs are tried as interactions
_DECISIVE = 60.0  # a chi-square this far above twice its mean needs no closer look


@helper
def _dot(a: Array, b: Array, weights: Array) -> float:
    total = 0.0
    if len(weights):
        for i in range(len(a)):
            total += np.float64(a[i]) * b[i] * weights[i]
    else:
        for i in range(len(a)):
            total += np.float64(a[i]) * b[i]
    return total


@helper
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
    is_curve: bool,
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
    cancelled = 0.0
    for k in range(position + 1):
        cancelled += basis[rank, k] ** 2 * gram[design[k], design[k]]
    if square <= (_CURVE_TOLERANCE if is_curve else _LEADING_TOLERANCE) * cancelled:
        return rank
    for k in range(position + 1):
        basis[rank, k] /= np.sqrt(square)
    return rank + 1


@helper
def _evaluate(terms: Array, design: Ints, length: int, coefficients: Floats, out: Array) -> None:
    """Write the values of one basis vector on every row."""
    out[:] = 0.0
    for k in range(length):
        if coefficients[k] != 0.0:
            coefficient, term = np.float32(coefficients[k]), terms[design[k]]
            for i in range(len(out)):
                out[i] += coefficient * term[i]


@helper
def _add_squares(rows: Array, count: int, out: Array) -> None:
    out[:] = 0.0
    for r in range(count):
        for i in range(len(out)):
            out[i] += rows[r, i] * rows[r, i]


@helper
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


@helper
def _overlap(a: Array, n_a: int, b: Array, n_b: int, weights: Array) -> float:
    """Return the sum of squared products between two sets of rows."""
    total = 0.0
    for i in range(n_a):
        for j in range(n_b):
            total += _dot(a[i], b[j], weights) ** 2
    return total


@helper
def _remove_set(
    terms: Array,
    weights: Array,
    design: Ints,
    length: int,
    basis: Floats,
    rank: int,
    row: Array,
    out: Array,
) -> None:
    """Write `row` less its regression on the first `rank` basis vectors."""
    products, coefficients = np.empty(length), np.zeros(length)
    for k in range(length):
        products[k] = _dot(terms[design[k]], row, weights)
    for r in range(rank):
        along = 0.0
        for k in range(length):
            along += basis[r, k] * products[k]
        for k in range(length):
            coefficients[k] += along * basis[r, k]
    _evaluate(terms, design, length, coefficients, out)
    for i in range(len(out)):
        out[i] = row[i] - out[i]


@helper
def _explained(
    gram: Floats, design: Ints, sides: Floats, start: int, stop: int, curves: Floats
) -> float:
    """Return how much the set's `curves` explain of a side, as a multiple of its residual."""
    total = 0.0
    for r in range(len(sides)):
        for c in range(len(curves)):
            along = 0.0
            for k in range(start, stop):
                for m in range(curves.shape[1]):
                    along += sides[r, k] * gram[design[k], design[m]] * curves[c, m]
            total += along * along
    return total


@helper
def _add_pairs(rows: Array, count: int, n_rows: float) -> int:
    """Append the centred products of orthonormal rows, scaled as if normal; count them."""
    end, root = count, np.float32(np.sqrt(n_rows))
    for a in range(count):
        for b in range(a + 1):
            scale = np.float32(np.sqrt(0.5) if a == b else 1.0)
            mean = np.float32(1.0 / root if a == b else 0.0)
            for i in range(rows.shape[1]):
                rows[end, i] = scale * (root * rows[a, i] * rows[b, i] - mean)
            end += 1
    return end - count


@helper
def _compare_rows(
    sides: Array,
    curves: Array,
    counts: Ints,
    squares: Array,
    weights: Array,
    n_rows: float,
    result: Floats,
) -> None:
    """Measure the parts that need the residuals row by row, and each part's inflation."""
    for part in range(4):  # x's value or curves, with y's value or curves
        x_bent, y_bent = part & 1, part >> 1
        a, b = counts[0, x_bent], counts[1, y_bent]
        result[_X_TERMS, part], result[_Y_TERMS, part] = a, b
        if a and b:
            x_rows = curves[0, 2:] if x_bent else sides[0]
            # Two sets of curves could share the conditioning set itself, so one has it removed.
            y_rows = curves[1 + x_bent, 2:] if y_bent else sides[1]
            if part:
                result[_OVERLAP, part] = _overlap(x_rows, a, y_rows, b, weights)
            spread = n_rows * _dot(squares[0, x_bent], squares[1, y_bent], weights)
            result[_INFLATION, part] = spread / (a * b + 2 * result[_OVERLAP, part])

    a, b, product = counts[0, 0], counts[1, 0], curves[2, :1]
    for paired in range(2):  # the product of the values, with the set's columns or their pairs
        part, width = 4 + paired, counts[2, paired]
        if 0 < a * b * width <= _MOST_INTERACTIONS:
            z_rows = sides[2, counts[2, 0] * paired :]
            for i in range(a):
                for j in range(b):
                    for r in range(product.shape[1]):
                        product[0, r] = sides[0, i, r] * sides[1, j, r]
                    result[_OVERLAP, part] += n_rows * _overlap(
                        product, integer(1), z_rows, width, weights
                    )
            for r in range(product.shape[1]):
                product[0, r] = squares[0, 0, r] * squares[1, 0, r]
            spread = n_rows**2 * _dot(product[0], squares[2, paired], weights)
            result[_INFLATION, part] = spread / (a * b * width)
            result[_X_TERMS, part], result[_Y_TERMS, part] = a * b, width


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
    """Fill the zeros in `out` for each query; without `use_rows`, from the Gram matrix alone.

    The conditioning set's bending terms are limited to about `room`. `basis` (square) and `sides`
    (x, y and the set, by terms, by rows) are scratch space.
    """
    zero, height = integer(0), sides.shape[2]
    design = np.zeros(len(basis), np.int64)
    curves = np.empty((3, 6, height), np.float32)  # of x, of y, and of y less the set
    # For x, y and the set: how many plain and bent rows each has, and their sums of squares.
    counts, squares = np.zeros((3, 2), np.int64), np.empty((3, 2, height), np.float32)
    ends, n_leading = np.zeros(2, np.int64), np.zeros(2, np.int64)
    z_rank = z_leading = z_length = y_length = n_given = n_bending = zero
    have_rows = False

    for q in range(len(x)):
        new_run = q == 0 or y[q] != y[q - 1]
        for k in range(given.shape[1] if q else 0):
            new_run |= given[q, k] != given[q - 1, k]
        if new_run:
            have_rows, n_given, n_bending, z_length = False, zero, zero, zero + 1
            for column in given[q]:
                if column >= 0:
                    n_given, n_bending = n_given + 1, n_bending + layout[column, _BENDS]
            z_rank = _extend(terms, weights, gram, design, zero, basis, zero, zero, zero, zero > 0)
            for stage in range(2):
                for column in given[q]:
                    if column >= 0:
                        leading = layout[column, _LEADING]
                        last = min(layout[column, _TOTAL], leading + max(1, room // n_given))
                        for t in range(leading if stage else 0, last if stage else leading):
                            design[z_length] = layout[column, _FIRST] + t
                            z_rank = _extend(
                                terms,
                                weights,
                                gram,
                                design,
                                z_length,
                                basis,
                                z_rank,
                                zero,
                                zero,
                                stage > 0,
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
            rank = _extend(
                terms, weights, gram, design, length, basis, begin, z_rank, begin, zero > 0
            )
            determined = layout[column, _BENDS] and layout[column, _LEADING] == 1 and rank == begin
            rank, n_leading[side] = begin, 0
            for t in range(0 if determined else layout[column, _LEADING if use_rows else _TOTAL]):
                design[length] = layout[column, _FIRST] + t
                is_curve = t >= layout[column, _LEADING]
                rank = _extend(
                    terms, weights, gram, design, length, basis, rank, z_rank, begin, is_curve
                )
                length += 1
                if not is_curve:
                    n_leading[side] = rank - begin
            ends[side] = rank
            if side:
                y_length = length

        n_rows, (a, b) = gram[0, 0], n_leading
        result, products = out[q], basis[-1]
        result[_SET, 0], result[_X_TERMS, 0], result[_Y_TERMS, 0] = n_rows - z_rank, a, b
        if a == 0 or b == 0:
            continue
        for j in range(ends[1] - z_rank):
            for k in range(y_length, length):
                products[k] = 0.0
                for m in range(y_length):
                    products[k] += gram[design[k], design[m]] * basis[z_rank + j, m]
            for i in range(ends[0] - ends[1] if j < b else a):
                product = 0.0
                for k in range(y_length, length):
                    product += basis[ends[1] + i, k] * products[k]
                result[_OVERLAP, (i >= a) + 2 * (j >= b)] += product * product
        result[_X_TERMS, 1], result[_Y_TERMS, 1] = ends[0] - ends[1] - a, b
        result[_X_TERMS, 2], result[_Y_TERMS, 2] = a, ends[1] - z_rank - b
        chi_square = (n_rows - z_rank) * result[_OVERLAP, 0]
        if not use_rows or (n_given > 1 and chi_square > _DECISIVE + 2 * a * b):
            continue

        bends = basis[1 + z_leading : z_rank, :z_length]
        result[_SET, 1] = len(bends)
        result[_SET, 2] = _explained(
            gram, design, basis[ends[1] : ends[1] + a], y_length, length, bends
        )
        result[_SET, 3] = _explained(
            gram, design, basis[z_rank : z_rank + b], z_length, y_length, bends
        )
        for side in range(1 if have_rows else 2):
            begin, counts[side, 0], counts[side, 1] = (
                z_rank if side else ends[1],
                n_leading[side],
                0,
            )
            for r in range(n_leading[side]):
                _evaluate(terms, design, length, basis[begin + r], sides[side, r])
            _add_squares(sides[side], n_leading[side], squares[side, 0])
            if layout[y[q] if side else x[q], _BENDS]:
                counts[side, 1] = _curves(sides[side, 0], weights, n_rows, curves[side])
                _add_squares(curves[side, 2:], counts[side, 1], squares[side, 1])
        if not have_rows:
            for r in range(2, 2 + counts[1, 1]):
                _remove_set(
                    terms, weights, design, z_length, basis, z_rank, curves[1, r], curves[2, r]
                )
            counts[2, 0], counts[2, 1] = z_leading if z_leading <= _MOST_INTERACTIONS else 0, 0
            for r in range(counts[2, 0]):
                _evaluate(terms, design, z_length, basis[1 + r], sides[2, r])
            if z_leading == n_bending == n_given and z_leading <= _MOST_PAIRED:
                counts[2, 1] = _add_pairs(sides[2], z_leading, n_rows)
            _add_squares(sides[2], counts[2, 0], squares[2, 0])
            _add_squares(sides[2, counts[2, 0] :], counts[2, 1], squares[2, 1])
            have_rows = True
        _compare_rows(sides, curves, counts, squares, weights, n_rows, result)
