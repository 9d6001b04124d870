"""Regress a column on others, from the products of their terms alone.

A *run* is some consecutive terms of one column, which are orthonormal among themselves. A
regression is a list of runs. Its Cholesky factor is built run by run, and whatever it shares at its
start with the regression before it is kept, so one more column costs only its own rows.
"""

import math

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import kernel, lean_helper, pointer, row_of
from .records import UNEXPLAINED

_N_FIELDS = UNEXPLAINED.itemsize // 8
_START, _N_LEADING, _N_TERMS = range(3)  # the fields of a response
_RANK, _LEADING_RANK, _TOTAL_RANK, _LEADING_LOG, _TOTAL_LOG = range(_N_FIELDS)


def regress(
    products: Floats, tolerances: Floats, responses: Ints, starts: Ints, lengths: Ints
) -> Array:
    """Return what each regression leaves of its response, as records of `UNEXPLAINED`.

    `products` has a row for each term, and a column for at least the terms of the responses and of
    all runs but the last column's. A term adds nothing if no more than its tolerance is left of it.
    """
    most_terms, height = int(lengths.sum(axis=1).max()), int(responses[:, _N_TERMS].max())
    out = np.empty((len(responses), _N_FIELDS))
    _regress(
        products, tolerances, responses, starts, lengths,
        np.empty((most_terms + height, most_terms + height)), np.empty(most_terms + 1, np.int64),
        np.zeros(starts.shape[1] + 1, np.int64), most_terms, out,
    )  # fmt: skip
    return out.view(UNEXPLAINED)[:, 0]


@kernel
def _regress(
    products: Floats,
    tolerances: Floats,
    responses: Ints,
    starts: Ints,
    lengths: Ints,
    factor: Floats,
    terms_buffer: Ints,
    ranks_buffer: Ints,
    response_row: int,
    out: Floats,
) -> None:
    """Fill `out`. The rows of `factor` from `response_row` on are the response's.

    Its diagonal holds the inverses of the pivots. `terms` names the term behind each row, and
    `ranks` says how many rows there are before each run.
    """
    terms, ranks, tolerance = pointer(terms_buffer), pointer(ranks_buffer), pointer(tolerances)
    depth, width = starts.shape[1], products.shape[1]
    for q in range(len(responses)):
        response, start, length = row_of(responses, q), row_of(starts, q), row_of(lengths, q)
        before = row_of(responses, q - 1)
        first, n_terms, shared = response[_START], response[_N_TERMS], 0
        if q and first == before[_START] and n_terms == before[_N_TERMS]:
            while (
                shared < depth
                and start[shared] == start[shared - depth]
                and length[shared] == length[shared - depth]
            ):
                shared += 1

        rank = ranks[shared]
        for run in range(shared, depth):
            for term in range(start[run], start[run] + length[run]):
                row, cross, left = row_of(factor, rank), row_of(products, term), 1.0
                for at in range(rank if run else 0):
                    value = cross[terms[at]] if terms[at] < width else 0.0
                    if at >= ranks[1]:  # the first run's factor is the identity
                        value = (value - _dot(row, row_of(factor, at), at)) * row_of(factor, at)[at]
                    row[at], left = value, left - value * value
                if left > tolerance[term]:
                    row[rank], terms[rank] = 1.0 / math.sqrt(left), term
                    for j in range(n_terms):
                        own = row_of(factor, response_row + j)
                        explained = _dot(row, own, rank if run else 0)
                        own[rank] = (cross[first + j] - explained) * row[rank]
                    rank += 1
            ranks[run + 1] = rank

        result, live, log_left = row_of(out, q), 0.0, 0.0
        result[_RANK] = rank
        for j in range(n_terms):  # the response's own triangle goes behind the regression's
            own = row_of(factor, response_row + j)
            for k in range(j):
                other = row_of(factor, response_row + k)
                own[rank + k] = -_dot(own, other, rank + k) * other[rank + k]
            left, least = 1.0 - _dot(own, own, rank + j), tolerance[first + j]
            own[rank + j] = 1.0 / math.sqrt(left) if left > least else 0.0
            live += left > least
            log_left += math.log(left if left > least else least)
            if j + 1 == response[_N_LEADING]:
                result[_LEADING_RANK], result[_LEADING_LOG] = live, log_left
        result[_TOTAL_RANK], result[_TOTAL_LOG] = live, log_left


@lean_helper
def _dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total
