"""Regress a column on others, from the products of their terms alone.

A *run* is some consecutive terms of one column, which are orthonormal among themselves. A
regression is a list of runs. Its Cholesky factor is built run by run, and whatever it shares at its
start with the regression before it is kept, so one more column costs only its own rows.
"""

import math

from .._typing import Floats, Ints
from .compiler import kernel, lean_helper, pointer, row_of

_START, _N_LEADING, _N_TERMS = range(3)  # the fields of a response
_RANK, _LEADING_RANK, _TOTAL_RANK, _LEADING_LOG, _TOTAL_LOG = range(5)  # those of `UNEXPLAINED`


@kernel
def regress(
    products: Floats,
    slots: Ints,
    tolerance: float,
    responses: Ints,
    runs: Ints,
    starts: Ints,
    lengths: Ints,
    factor: Floats,
    held: Ints,
    ranks: Ints,
    out: Floats,
) -> None:
    """Write what is left of each response after each of its last runs, which -1 pads.

    `products` has a row for each term, and `slots` names its column, or -1 for a term of the last
    column alone. The diagonal of `factor` holds the inverses of the pivots, and its last rows are
    the response's. `held` has the slot behind each row, and `ranks` the rows before each run.
    """
    depth, n_steps, response_row = runs.shape[1], out.shape[1], len(held) - 1
    for q in range(len(responses)):
        response, run, before = row_of(responses, q), row_of(runs, q), row_of(responses, q - 1)
        first, n_terms, shared, columns = response[_START], response[_N_TERMS], 0, pointer(held)
        if q and first == before[_START] and n_terms == before[_N_TERMS]:
            while shared < depth - n_steps + 1 and run[shared] == run[shared - depth]:
                shared += 1
        rank = ranks[shared]
        for step in range(shared, depth + 1):
            if step > depth - n_steps:  # the response's own triangle goes behind the regression's
                at_step, live, log_left = step - 1 - depth + n_steps, 0.0, 0.0
                for j in range(n_terms):
                    own = row_of(factor, response_row + j)
                    for k in range(j):
                        other = row_of(factor, response_row + k)
                        own[rank + k] = -_dot(own, other, rank + k) * other[rank + k]
                    left = 1.0 - _dot(own, own, rank + j)
                    own[rank + j] = 1.0 / math.sqrt(left) if left > tolerance else 0.0
                    live += left > tolerance
                    log_left += math.log(left if left > tolerance else tolerance)
                    if j + 1 == response[_N_LEADING]:
                        out[q, at_step, _LEADING_RANK] = live
                        out[q, at_step, _LEADING_LOG] = log_left
                out[q, at_step, _RANK] = rank
                out[q, at_step, _TOTAL_RANK], out[q, at_step, _TOTAL_LOG] = live, log_left
            if step == depth:
                break
            n_plain = ranks[1] if step else 0  # the first run's factor is the identity
            for term in range(starts[run[step]], starts[run[step]] + lengths[run[step]]):
                row, cross, left = row_of(factor, rank), row_of(products, term), 1.0
                for at in range(rank if step else 0):
                    value = cross[columns[at]] if columns[at] >= 0 else 0.0
                    if at >= n_plain:
                        value = (value - _dot(row, row_of(factor, at), at)) * row_of(factor, at)[at]
                    row[at], left = value, left - value * value
                if left > tolerance:
                    row[rank], columns[rank] = 1.0 / math.sqrt(left), slots[term]
                    for j in range(n_terms):
                        own = row_of(factor, response_row + j)
                        explained = _dot(row, own, rank if step else 0)
                        own[rank] = (cross[slots[first + j]] - explained) * row[rank]
                    rank += 1
            ranks[step + 1] = rank


@lean_helper
def _dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total
