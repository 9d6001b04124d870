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
_PANEL = 12  # sweeps that are made in one pass, since a large matrix does not stay in cache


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
            n_pending = 0
            for b in range(len(is_on)):
                for k in range(bounds[b], bounds[b + 1]):
                    if is_on[b] != adding or is_swept[k] == adding:
                        continue
                    if _pivot(matrix, k, is_swept, tolerances, work, n_pending):
                        is_swept[k], n_pending = adding, n_pending + 1
                    if n_pending == _PANEL:
                        _update(matrix, work, n_pending)
                        n_pending = 0
            _update(matrix, work, n_pending)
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


@helper
def _pivot(
    matrix: Floats, k: int, is_swept: Bools, tolerances: Floats, panel: Floats, n_pending: int
) -> bool:
    """Add the sweep on term k to the pending ones, unless the term would be redundant.

    With row and column k cleared, a sweep subtracts ``outer(u, u) / pivot``. The panel has a row
    for each u, and the pivots' inverses in its last.

    A pivot's rounding error grows with the term's slopes on the swept ones, so its tolerance does
    too. That bounds every variance inflation factor, and not only the last (Berk 1977).
    """
    u, inverses = row_of(panel, n_pending), row_of(panel, len(panel) - 1)
    if not is_swept[k] and matrix[k, k] <= tolerances[k]:  # pending sweeps only lower it
        return False
    for i in range(len(matrix)):
        u[i] = row_of(matrix, k)[i] if i < k else row_of(matrix, i)[k]
    for p in range(n_pending):
        earlier, factor = row_of(panel, p), panel[p, k] * inverses[p]
        for i in range(len(matrix)):
            u[i] -= factor * earlier[i]
    least = tolerances[k]
    for i in range(len(is_swept)):
        least += is_swept[i] * tolerances[i] * u[i] * u[i]
    if not (is_swept[k] or u[k] > least):
        return False
    for i in range(len(matrix)):
        row_of(matrix, k if i < k else i)[i if i < k else k] = 0.0
    for p in range(n_pending):
        panel[p, k] = 0.0
    u[k], inverses[n_pending] = 2.0 * is_swept[k] - 1, 1 / u[k]
    return True


@lean_helper
def _update(matrix: Floats, panel: Floats, n_pending: int) -> None:
    """Make the pending sweeps in one pass over the matrix, four at a time where there are four."""
    n_fused, inverses = n_pending - n_pending % 4, row_of(panel, len(panel) - 1)
    for i in range(len(matrix)):
        row = row_of(matrix, i)
        for p in range(0, n_fused, 4):
            a, b = row_of(panel, p), row_of(panel, p + 1)
            c, d = row_of(panel, p + 2), row_of(panel, p + 3)
            fa, fb = a[i] * inverses[p], b[i] * inverses[p + 1]
            fc, fd = c[i] * inverses[p + 2], d[i] * inverses[p + 3]
            for j in range(i + 1):
                row[j] -= fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]
        for p in range(n_fused, n_pending):
            u, factor = row_of(panel, p), panel[p, i] * inverses[p]
            for j in range(i + 1):
                row[j] -= factor * u[j]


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
