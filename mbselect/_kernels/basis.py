"""Build each column's orthonormal terms, evaluate them on rows, and multiply them by vectors.

A term of a column is ``table[code] + slope * x``, for a row's bin and its standard value. The slope
is stored as one more entry of the table. `binning` says how the columns lie in flat arrays.
"""

import math

from .._typing import Array, Floats, Ints
from .compiler import add_lanes, kernel, lean_helper, offset, pointer, row_of
from .records import CONTINUOUS, CURVES, FLAGS, LANES, LINE, LINEAR, N_TIERS, NOMINAL, ORDINAL

# Above this kurtosis, normal scores lead in place of the values, whose few large ones would decide
# a slope. The target gets more room, since its effects add up only in its own units.
_MOST_KURTOSIS, _MOST_FOR_A_TARGET = 5.0, 20.0
_NEW_SHARE = 1e-7  # of its square that the earlier terms must leave of a term
_FIRST_LEVELS = 32  # of a category, in its first tier; each later one doubles their number


@kernel
def add_moments(
    starts: Ints,
    rows: Array,
    codes: Array,
    standard: Array,
    weights: Floats,
    zero_bins: Ints,
    bin_starts: Ints,
    by_bin: Floats,
    by_column: Floats,
) -> None:
    """Sum 1 and x over each bin, and the second to fourth powers of x over each column."""
    weight, total = pointer(weights), 0.0
    for row in range(len(weights)):
        total += weight[row]
    for column in range(len(by_column)):
        sums, first = row_of(by_bin, bin_starts[column]), starts[column]
        n_cells, second, third, fourth, seen = starts[column + 1] - first, 0.0, 0.0, 0.0, 0.0
        for at in range(n_cells):
            w = weight[at if n_cells == len(weights) else pointer(rows)[first + at]]
            code, x = 2 * pointer(codes)[first + at], 1.0 * pointer(standard)[first + at]
            sums[code] += w
            sums[code + 1] += w * x
            seen, second = seen + w, second + w * x * x
            third, fourth = third + w * x * x * x, fourth + w * x * x * x * x
        if n_cells < len(weights):
            sums[2 * zero_bins[column]] += total - seen
        by_column[column, 0], by_column[column, 1], by_column[column, 2] = second, third, fourth


@kernel
def build_terms(
    kinds: Array,
    scales: Array,
    target: int,
    n_curves: Ints,
    bin_starts: Ints,
    by_bin: Floats,
    by_column: Floats,
    table_starts: Ints,
    tables: Floats,
    edges: Ints,
    kurtoses: Floats,
    work: Floats,
) -> None:
    """Orthonormalise each column's shapes in their order, and leave out those that add nothing.

    The moments are shares of the rows. `edges[j, t]` becomes the first term of tier t. During the
    work a table holds the values at the bins' means, so that the slope has its own coordinate.
    """
    shares = row_of(work, 0)
    means = row_of(work, 1)
    ranks = row_of(work, 2)
    scores = row_of(work, 3)
    number = 0
    for column in range(len(kinds)):
        kind, first, last = kinds[column], scales[column].first, scales[column].last
        n_bins = bin_starts[column + 1] - bin_starts[column]
        sums = row_of(by_bin, bin_starts[column])
        present, mean, within = 1e-300, 0.0, by_column[column, 0]
        for b in range(n_bins):
            shares[b], means[b] = sums[2 * b], sums[2 * b + 1] / (sums[2 * b] + 1e-300)
            present, mean = present + shares[b] * (first <= b <= last), mean + sums[2 * b + 1]
            within -= shares[b] * means[b] * means[b]
        shares[n_bins], mean, below = within if within > 0 else 0.0, mean / present, 0.0
        middle = 0.0  # of the places in the order
        for b in range(first, last + 1):
            middle += b * shares[b] / present
            rank = (below + shares[b] / 2) / present
            ranks[b] = (b - first + 0.5) / (last - first + 1) if kind == ORDINAL else rank
            scores[b], below = _normal_score(ranks[b]), below + shares[b]
            ranks[b] = math.cos(math.pi * ranks[b])
        second, third = by_column[column, 0] / present, by_column[column, 1] / present
        fourth = by_column[column, 2] / present - mean * (
            4 * third - 6 * mean * second + 3 * mean**3
        )
        most = _MOST_FOR_A_TARGET if column == target else _MOST_KURTOSIS
        is_heavy = kind == CONTINUOUS and fourth > most * (second - mean * mean) ** 2

        n_terms, tier, table = 0, LINE, table_starts[column]
        n_flags = 0 if kind == LINEAR else n_bins - (last - first + 1)
        for shape in range(n_curves[column] + (0 if kind == NOMINAL else 2 + n_flags)):
            term, curve = offset(tables, table + n_terms * (n_bins + 1)), shape - n_flags
            is_raw = (
                kind != NOMINAL and kind != ORDINAL and (curve == 3 if is_heavy else shape == 0)
            )
            if kind == NOMINAL:  # equally common levels stay together
                is_full = shape >= _FIRST_LEVELS << tier and tier < N_TIERS - 1
                tier += is_full and shares[shape] < shares[shape - 1] * (1 - 1e-9)
            elif curve == 3 and not is_heavy:
                continue
            elif curve > 0:
                tier = CURVES + (curve > 3) + (curve > 5)
            else:
                tier = FLAGS if shape else LINE
            if table + (n_terms + 1) * (n_bins + 1) > table_starts[column + 1]:
                break
            flagged = shape - 1 if shape <= first else last + shape - first
            later_share = 0.0  # Helmert's contrasts are orthogonal as they stand
            for b in range(shape + 1, n_bins * (kind == NOMINAL)):
                later_share += shares[b]
            for b in range(n_bins):
                if kind == NOMINAL:
                    term[b] = (b == shape) * later_share - (b > shape) * shares[shape]
                elif tier == FLAGS:
                    term[b] = b == flagged
                elif not first <= b <= last:
                    term[b] = 0.0
                elif kind == ORDINAL and not shape:
                    term[b] = b - middle
                elif is_raw or not shape:
                    term[b] = means[b] - mean if is_raw else scores[b]
                elif curve == 1:
                    term[b] = scores[b] * scores[b]
                else:
                    term[b] = _chebyshev(ranks[b], 1 if curve == 2 else curve - 2)
            term[n_bins] = is_raw
            size, centre = _inner(term, term, shares, n_bins + 1), 0.0
            for b in range(n_bins):
                centre += shares[b] * term[b]
            for b in range(n_bins):
                term[b] -= centre
            for earlier in range(n_terms * (kind != NOMINAL)):
                other = offset(tables, table + earlier * (n_bins + 1))
                along = _inner(term, other, shares, n_bins + 1)
                for b in range(n_bins + 1):
                    term[b] -= along * other[b]
            left = _inner(term, term, shares, n_bins + 1)
            if left > _NEW_SHARE * size and left > 1e-20:
                factor, n_terms = 1 / math.sqrt(left), n_terms + 1
                for b in range(n_bins + 1):
                    term[b] *= factor
                for later in range(tier + 1, N_TIERS + 1):
                    edges[column, later] = n_terms
        for k in range(n_terms):
            term = offset(tables, table + k * (n_bins + 1))
            for b in range(n_bins):
                kurtoses[number] += shares[b] * term[b] * term[b] * term[b] * term[b]
                term[b] -= term[n_bins] * means[b]
            number += 1


@lean_helper
def _inner(a: Floats, b: Floats, shares: Floats, length: int) -> float:
    total = 0.0
    for at in range(length):
        total += a[at] * b[at] * shares[at]
    return total


@lean_helper
def _normal_score(rank: float) -> float:
    """Return the normal quantile to three digits, by Winitzki's formula for the error function."""
    log = math.log(4 * rank * (1 - rank) + 1e-12)
    middle = 4.3307 + log / 2
    return math.copysign(
        math.sqrt(2 * abs(math.sqrt(middle**2 - log / 0.147) - middle)), rank - 0.5
    )


@lean_helper
def _chebyshev(cosine: float, degree: int) -> float:
    """Return the cosine of a multiple of an angle."""
    before, value = 1.0, cosine
    for _ in range(degree - 1):
        before, value = value, 2 * cosine * value - before
    return value


@kernel
def evaluate_terms(
    starts: Ints,
    rows: Array,
    codes: Array,
    standard: Array,
    layout: Ints,
    tables: Floats,
    factors: Ints,
    out: Array,
    buffer: Floats,
) -> None:
    """Write, to each row of `out`, the product of the terms that a row of `factors` names.

    `layout` has for each term its column, its table's start, its number of bins and the bin of 0.
    """
    n_rows, values = out.shape[1], pointer(buffer)
    for at in range(len(factors)):
        product = row_of(out, at)
        for place in range(factors.shape[1]):
            if factors[at, place] < 0:
                break
            column = layout[factors[at, place], 0]
            table = layout[factors[at, place], 1]
            n_bins = layout[factors[at, place], 2]
            zero_bin = layout[factors[at, place], 3]
            first, tabulated = starts[column], pointer(tables)
            n_cells, slope = starts[column + 1] - first, tabulated[table + n_bins]
            for cell in range(n_cells):
                values[cell] = tabulated[table + pointer(codes)[first + cell]]
            if slope:
                for cell in range(n_cells):
                    values[cell] += slope * pointer(standard)[first + cell]
            if n_cells < n_rows:  # spread the cells out, from the last
                cell = n_cells - 1
                for row in range(n_rows - 1, -1, -1):
                    is_stored = cell >= 0 and pointer(rows)[first + cell] == row
                    values[row] = values[cell] if is_stored else tabulated[table + zero_bin]
                    cell -= is_stored
            if place:
                for row in range(n_rows):
                    product[row] *= values[row]
            else:
                for row in range(n_rows):
                    product[row] = values[row]


@kernel
def multiply_terms(
    starts: Ints,
    rows: Array,
    codes: Array,
    standard: Array,
    layout: Ints,
    tables: Floats,
    term_starts: Ints,
    columns: Ints,
    vectors: Floats,
    totals: Floats,
    out: Floats,
    buffer: Floats,
) -> None:
    """Multiply every term of some columns by `LANES` vectors, through a histogram of each column.

    `vectors` has a row for each row of the table, and `totals` their sums. `out` is zero, with a
    row for each term.
    """
    sums, lanes, result, place = pointer(buffer), pointer(vectors), pointer(out), 0
    for column in columns:
        if term_starts[column] == term_starts[column + 1]:
            continue
        first, n_bins = starts[column], layout[term_starts[column], 2]
        n_cells = starts[column + 1] - first
        for at in range(LANES * (n_bins + 8)):
            sums[at] = 0.0
        for cell in range(n_cells):
            row = LANES * (cell if n_cells == len(vectors) else pointer(rows)[first + cell])
            add_lanes(sums, LANES * pointer(codes)[first + cell], lanes, row, 1.0)
            # Eight sums of x in turn, so that none waits for the last addition.
            add_lanes(
                sums, LANES * (n_bins + (cell & 7)), lanes, row, pointer(standard)[first + cell]
            )
        for spare in range(1, 8):
            add_lanes(sums, LANES * n_bins, sums, LANES * (n_bins + spare), 1.0)
        if n_cells < len(vectors):
            zero_bin = layout[term_starts[column], 3]
            for at in range(LANES):
                sums[LANES * zero_bin + at] = totals[at]
            for b in range(n_bins):
                add_lanes(sums, LANES * zero_bin, sums, LANES * b, -1.0 * (b != zero_bin))
        n_terms = term_starts[column + 1] - term_starts[column]
        table = layout[term_starts[column], 1]
        for b in range(n_bins + 1):
            for k in range(n_terms):
                value = pointer(tables)[table + k * (n_bins + 1) + b]
                add_lanes(result, LANES * (place + k), sums, LANES * b, value)
        place += n_terms
