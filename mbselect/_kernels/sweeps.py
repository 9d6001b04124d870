"""Stepwise regression on a Gram matrix, by the sweep operator (Goodnight 1979).

The matrix has a row for each term, and then one for each response. Once the model's terms are
swept, their part is minus the inverse of their Gram matrix, the other terms' part is what the model
leaves of them, and the responses' diagonal has fallen by the sum of squares that is explained.
Only the lower triangle is kept.

Terms come in blocks, block b at ``bounds[b]:bounds[b + 1]``. `owners[b]` names the nodes that a
block needs, padded with -1. A model's score is twice its log likelihood, less the `costs` of its
blocks, and less the `entry` cost of each of its nodes.
"""

import math

from .._typing import Bools, Floats, Ints
from .compiler import helper, kernel, lean_helper, pointer, row_of, slow_kernel

_LEAST_GAIN = 1e-4  # of a move; less is rounding error


@slow_kernel
def climb(
    matrix: Floats,
    is_swept: Bools,
    is_on: Bools,
    is_movable: Bools,
    n_moves: int,
    bounds: Ints,
    owners: Ints,
    costs: Floats,
    entry: Floats,
    tolerances: Floats,
    most_terms: float,
    dof: float,
    total: float,
    gains: Floats,
    uses: Ints,
    terms: Ints,
    work: Floats,
) -> float:
    """Bring the matrix in line with `is_on`, make the best moves that pay, and return the score.

    A move adds or drops one block. `gains` ends with what each movable block's move would gain,
    and `uses` with each node's number of blocks. `total` is the responses' sum of squares, and
    `dof` its degrees of freedom.
    """
    n_terms, width = len(is_swept), len(matrix)
    for move in range(n_moves + 1):
        # Dropping first, since a term that was redundant beside another may then be needed.
        for adding in range(2):
            for b in range(len(is_on)):
                for k in range(bounds[b], bounds[b + 1]):
                    is_due = is_on[b] == adding and is_swept[k] != adding
                    if is_due and (not adding or matrix[k, k] > tolerances[k]):
                        _sweep(matrix, k, 1.0 if adding else -1.0, pointer(work))
                        is_swept[k] = adding
        for node in range(len(uses)):
            uses[node] = 0
        paid, left, n_swept = 0.0, total, 0
        for b in range(len(is_on)):
            if is_on[b]:
                paid += costs[b]
                for place in range(owners.shape[1]):
                    if owners[b, place] >= 0:
                        paid += entry[owners[b, place]] * (uses[owners[b, place]] == 0)
                        uses[owners[b, place]] += 1
        for k in range(n_terms):
            n_swept += is_swept[k]
        for k in range(n_terms, width):
            left += matrix[k, k]
        left = left if left > 1e-12 * total else 1e-12 * total

        best = -1
        for b in range(len(is_on)):
            gains[b] = -math.inf
            if not is_movable[b]:
                continue
            size, cost, sign = 0, costs[b], -1 if is_on[b] else 1
            for k in range(bounds[b], bounds[b + 1]):
                terms[size] = k
                size += is_swept[k] == is_on[b]
            if not is_on[b] and n_swept + size > most_terms:
                continue
            for place in range(owners.shape[1]):
                if owners[b, place] >= 0 and uses[owners[b, place]] == is_on[b]:
                    cost += entry[owners[b, place]]
            share = (
                sign * _sum_of_squares(matrix, terms, size, n_terms, sign, tolerances, work) / left
            )
            fit = -dof * math.log1p(-share if share < 1 - 1e-12 else 1e-12 - 1)
            gains[b] = fit - sign * cost
            if gains[b] > _LEAST_GAIN and (best < 0 or gains[b] > gains[best] + _LEAST_GAIN):
                best = b
        if best < 0 or move == n_moves:
            break
        is_on[best] = not is_on[best]
    return -dof * math.log(left / total) - paid


@kernel
def sums_held(
    matrix: Floats,
    is_swept: Bools,
    bounds: Ints,
    owners: Ints,
    tolerances: Floats,
    terms: Ints,
    work: Floats,
    out: Floats,
) -> None:
    """Write the sum of squares that would be lost with all the blocks of each node."""
    for node in range(len(out)):
        size = 0
        for b in range(len(owners)):
            for place in range(owners.shape[1]):
                if owners[b, place] == node:
                    for k in range(bounds[b], bounds[b + 1]):
                        terms[size] = k
                        size += is_swept[k]
        out[node] = _sum_of_squares(matrix, terms, size, len(is_swept), -1, tolerances, work)


@lean_helper
def _sweep(matrix: Floats, k: int, sign: float, pivots: Floats) -> None:
    width = len(matrix)
    for i in range(width):
        pivots[i] = row_of(matrix, k)[i] if i < k else row_of(matrix, i)[k]
    inverse = 1 / pivots[k]
    for i in range(width):
        row, factor = row_of(matrix, i), pivots[i] * inverse
        for j in range(i + 1):
            row[j] -= factor * pivots[j]
        if i > k:
            row[k] = sign * factor
    for j in range(k):
        row_of(matrix, k)[j] = sign * inverse * pivots[j]
    row_of(matrix, k)[k] = -inverse


@helper
def _sum_of_squares(
    matrix: Floats,
    terms: Ints,
    size: int,
    n_terms: int,
    sign: int,
    tolerances: Floats,
    work: Floats,
) -> float:
    """Return what some terms would add to the responses or, with a sign of -1, what they hold."""
    total, at = 0.0, pointer(terms)
    for i in range(size + len(matrix) - n_terms):
        row, products = row_of(work, i), row_of(matrix, at[i] if i < size else n_terms + i - size)
        for j in range(i + 1 if i < size else size):
            other, left = row_of(work, j), sign * products[at[j]]
            for k in range(j):
                left -= row[k] * other[k]
            if i == j:  # the diagonal holds the pivots' inverses, and 0 for a redundant term
                row[j] = 1 / math.sqrt(left) if left > (sign > 0) * tolerances[at[j]] else 0.0
            else:
                row[j] = left * other[j]
                total += row[j] * row[j] * (i >= size)
    return total
