"""Sample the sets of blocks that a regression needs, by Gibbs sampling on its Gram matrix.

A set has a fixed number of *seats*. A move empties one, and draws its next holder from all the
blocks at once, or leaves it empty; so correlated blocks trade places freely. A holder has a *form*:
one of two scales of the prior on its slopes, and either its leading terms or all of them.

The terms lie in *layers*: the first of every block, then the second, and so on, with the longest
blocks first. So a step of every block's own Cholesky factorisation is one loop that vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Ints
from .compiler import helper, kernel, lean_helper, pointer, row_of

_EMPTY, _N_FORMS = -1, 4
_UNDERFLOW, _LEAST = -400.0, 1e-130  # their product is still a double with all its digits
_ONES, _GAINS, _NARROWING, _LEFT = range(4)  # the first rows of the work space


class _Work(NamedTuple):
    """Rows of one `width`, flat. Each has an entry for every term, and then for every response.

    From `_LEFT` on is what the holders leave of each term's products with its block's terms, a row
    for each layer, and with the responses. From `own` on is the blocks' own factorisation of that.
    From `held` on are the holders' orthonormal terms, with their triangle in the last entries.
    """

    cells: Floats
    width: int
    own: int
    held: int
    layers: Ints  # where each starts
    depth: int
    n_terms: int
    n_responses: int


def sample_sets(
    products: Floats,
    scatter: float,
    layers: Ints,
    ends: Ints,
    ridges: Floats,
    log_priors: Floats,
    form_weights: Floats,
    n_rivals: float,
    chi_squares: Floats,
    uniforms: Floats,
    seats: Ints,
) -> tuple[Floats, Ints]:
    """Sweep over the seats; return each block's chance in each form, and each sweep's holders.

    `products` has a row for each term, and a column for each term and then each response. `ends`
    has the layers of each block's last leading term and last term. `ridges` has each term's prior
    precision at each scale. A holder is ``4 * block + form``, or -1, and a form is
    ``2 * scale + has_all_terms``. Beside k holders, a block's prior odds in a form are
    ``exp(log_prior) * (form_weight + holders in that form) / (n_rivals - k)``. Each sweep takes the
    noise's precision to be its chi-square over what is left of the responses' `scatter`.
    """
    n_terms, depth, capacity = len(products), len(layers) - 1, (ends[: len(seats), 1] + 1).sum()
    n_left = depth + products.shape[1] - n_terms
    cells = np.zeros((_LEFT + 2 * n_left + capacity, products.shape[1] + capacity))
    terms, sizes = np.arange(n_terms), np.diff(layers)
    partners = np.minimum(layers[:-1, None] + terms - layers[:-1].repeat(sizes), n_terms - 1)
    cells[_ONES] = 1
    cells[_LEFT:][:n_left, :n_terms] = np.vstack([products[terms, partners], products.T[n_terms:]])
    chances, drawn = np.zeros((len(ends), len(form_weights))), np.empty_like(uniforms, np.int64)
    _sample_sets(
        products, scatter, layers, ends, ridges, log_priors.copy(), form_weights.copy(),
        float(n_rivals), chi_squares, uniforms, seats.copy(), chances, drawn, cells,
        np.empty(capacity, np.int64), log_priors, np.empty((2, chances.size)),
    )  # fmt: skip
    return chances / len(uniforms), drawn


@kernel
def _sample_sets(
    products: Floats,
    scatter: float,
    layers: Ints,
    ends: Ints,
    ridges: Floats,
    open_priors: Floats,
    form_weights: Floats,
    n_rivals: float,
    chi_squares: Floats,
    uniforms: Floats,
    seats: Ints,
    chances: Floats,
    drawn: Ints,
    cells: Floats,
    seat_of_row: Ints,
    log_priors: Floats,
    weights_and_factors: Floats,
) -> None:
    """Run the sweeps. In `open_priors`, a block that has a seat has no chance of another."""
    n_terms, depth, n_seats = len(products), len(layers) - 1, len(seats)
    n_responses, n_effects = products.shape[1] - n_terms, weights_and_factors.shape[1]
    work = _Work(
        pointer(cells), cells.shape[1], _LEFT + depth + n_responses,
        _LEFT + 2 * (depth + n_responses), pointer(layers), depth, n_terms, n_responses,
    )  # fmt: skip
    weights, factors = pointer(weights_and_factors), row_of(weights_and_factors, 1)
    lasts = pointer(ends)
    holders, owners, priors = pointer(seats), pointer(seat_of_row), pointer(open_priors)
    in_form, n_rows, n_held, total, precision = pointer(form_weights), 0, 0, 0.0, 0.0
    for sweep in range(-1, len(chi_squares)):  # the first only seats the given holders
        is_weighed = False
        for seat in range(n_seats):
            holder = holders[seat]
            if sweep >= 0 and holder != _EMPTY:
                for at in range(n_rows - 1, -1, -1):
                    if owners[at] == seat:
                        _rotate_to_end(work, owners, at, n_rows)
                        n_rows -= 1
                        scatter += _take_out(work, n_rows, -1.0)
                priors[holder // _N_FORMS] = pointer(log_priors)[holder // _N_FORMS]
                in_form[holder % _N_FORMS] -= 1
                n_held, is_weighed = n_held - 1, False
            if sweep >= 0:
                if not is_weighed:  # empty seats in a row have the same choice
                    for form in range(_N_FORMS):
                        if not form & 1:
                            _factorise(work, row_of(ridges, form >> 1))
                        _weigh(work, lasts, priors, precision, form, in_form, weights, factors)
                    staying = (n_rivals - n_held) * (n_seats - n_held)
                    total = _normalise(weights, factors, n_effects, staying)
                luck, holder, is_weighed = row_of(uniforms, sweep)[seat] * total, _EMPTY, True
                for effect in range(n_effects):
                    pointer(chances)[effect] += weights[effect] * (1 / total)
                    holder = effect if luck >= 0 and luck < weights[effect] else holder
                    luck -= weights[effect]
                holders[seat] = row_of(drawn, sweep)[seat] = holder
            if holder != _EMPTY:
                block, form = holder // _N_FORMS, holder % _N_FORMS
                for layer in range(row_of(ends, block)[form % 2] + 1):
                    term = work.layers[layer] + block
                    ridge = row_of(ridges, form >> 1)[term]
                    _append(work, n_rows, row_of(products, term), term, ridge)
                    scatter += _take_out(work, n_rows, 1.0)
                    owners[n_rows], n_rows = seat, n_rows + 1
                priors[block], in_form[form] = -math.inf, in_form[form] + 1
                n_held, is_weighed = n_held + 1, False
        if sweep + 1 < len(chi_squares):
            precision = pointer(chi_squares)[sweep + 1] / scatter


@lean_helper
def _append(work: _Work, at: int, products: Floats, term: int, ridge: float) -> None:
    """Make a term orthonormal to the held rows before `at`, and store it there."""
    cells, size, new = work.cells, work.n_terms + work.n_responses, (work.held + at) * work.width
    for other in range(size):
        cells[new + other] = products[other]
    for earlier in range(at):
        row = (work.held + earlier) * work.width
        cells[row + size + at], cells[new + size + earlier] = cells[row + term], 0.0
        _subtract(cells, new, row, _ONES * work.width, cells[row + term], size)
    cells[new + size + at] = pivot = math.sqrt(abs(cells[new + term]) + ridge)
    for other in range(size):
        cells[new + other] *= 1 / pivot


@helper
def _subtract(cells: Floats, start: int, a: int, b: int, factor: float, length: int) -> None:
    """Take a factor times the products of two runs of cells from a third."""
    for at in range(length):
        cells[start + at] -= factor * cells[a + at] * cells[b + at]


@lean_helper
def _rotate_to_end(work: _Work, owners: Ints, at: int, n_rows: int) -> None:
    """Leave in the last held row what only the term in row `at` adds, by Givens's rotations."""
    cells, width, size = work.cells, work.width, work.n_terms + work.n_responses
    for row in range(work.held, work.held + n_rows):
        for place in range(row * width + size + at, row * width + size + n_rows - 1):
            cells[place] = cells[place + 1]
    for row in range(at, n_rows - 1):
        upper, lower = (work.held + row) * width, (work.held + row + 1) * width
        a, b = cells[upper + size + row], cells[lower + size + row]
        length = math.sqrt(a * a + b * b)
        cosine, sine = a / length, b / length
        for other in range(size + n_rows - 1):
            a, b = cells[upper + other], cells[lower + other]
            cells[upper + other] = cosine * a + sine * b
            cells[lower + other] = cosine * b - sine * a
        owners[row] = owners[row + 1]


@helper
def _take_out(work: _Work, at: int, sign: float) -> float:
    """Subtract a held row's part from what is left, or add it back; return the scatter's change."""
    cells, width, layers, row = work.cells, work.width, work.layers, (work.held + at) * work.width
    for layer in range(work.depth):
        start, size = layers[layer], layers[layer + 1] - layers[layer]
        for other in range(layer + 1):
            left = (_LEFT + other) * width + start
            _subtract(cells, left, row + start, row + layers[other], sign, size)
    change = 0.0
    for response in range(work.n_responses):
        part, left = cells[row + work.n_terms + response], (_LEFT + work.depth + response) * width
        _subtract(cells, left, row, _ONES * width, sign * part, work.n_terms)
        change -= sign * part * part
    return change


@lean_helper
def _factorise(work: _Work, ridges: Floats) -> None:
    """Find each block's gain down to each term, and by how much the rows narrow its slopes."""
    cells, width, layers, depth = work.cells, work.width, work.layers, work.depth
    for layer in range(depth):
        start, size = layers[layer], layers[layer + 1] - layers[layer]
        inverses = (work.own + layer) * width + start  # of the pivots, which they replace
        for step in range(layer + 1 + work.n_responses):
            other = step if step <= layer else step - layer - 1 + depth
            own, left = (work.own + other) * width + start, (_LEFT + other) * width + start
            for at in range(size):
                cells[own + at] = cells[left + at]
            for earlier in range(step if step < layer else layer):
                if step <= layer:
                    partner = (work.own + earlier) * width + layers[step]
                else:
                    partner = (work.own + other) * width + layers[earlier]
                _subtract(cells, own, (work.own + earlier) * width + start, partner, 1.0, size)
            if step == layer:
                for at in range(size):
                    cells[own + at] = 1 / math.sqrt(abs(cells[own + at]) + ridges[start + at])
            else:
                scales = (work.own + step) * width + layers[step] if step < layer else inverses
                for at in range(size):
                    cells[own + at] *= cells[scales + at]
        before = layers[layer - 1] if layer else 0
        for at in range(size):
            narrowing = cells[_NARROWING * width + before + at] if layer else 1.0
            narrowing *= math.sqrt(ridges[start + at]) * cells[inverses + at]
            cells[_NARROWING * width + start + at] = narrowing + _LEAST
            gain = cells[_GAINS * width + before + at] if layer else 0.0
            cells[_GAINS * width + start + at] = gain
        for response in range(depth, depth + work.n_responses):
            own = (work.own + response) * width + start
            _subtract(cells, _GAINS * width + start, own, own, -1.0, size)


@lean_helper
def _weigh(
    work: _Work,
    ends: Ints,
    log_priors: Floats,
    precision: float,
    form: int,
    in_form: Floats,
    exponents: Floats,
    factors: Floats,
) -> None:
    """Write each block's weight in one form, as an exponential times a factor."""
    for block in range(work.layers[1]):
        term, effect = work.layers[ends[2 * block + (form & 1)]] + block, block * _N_FORMS + form
        exponent = log_priors[block] + work.cells[_GAINS * work.width + term] * precision / 2
        narrowing = work.cells[_NARROWING * work.width + term]
        if work.n_responses > 1:  # a power could underflow
            exponent, narrowing = exponent + work.n_responses * math.log(narrowing), 1.0
        exponents[effect], factors[effect] = exponent, narrowing * in_form[form]


@lean_helper
def _normalise(weights: Floats, factors: Floats, n_effects: int, staying: float) -> float:
    """Turn exponents into weights; return their total, with that of the seat's `staying` empty."""
    best = 0.0
    for effect in range(n_effects):
        best = weights[effect] if weights[effect] > best else best
    total = staying * math.exp(-best)
    for effect in range(n_effects):
        # Squaring a Taylor series vectorises, as `math.exp` does not. It is good to six digits.
        small = (weights[effect] - best) / 1024
        power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small / 24)))
        power = power if small > _UNDERFLOW / 1024 else 0.0
        for _ in range(10):
            power *= power
        weights[effect] = power * factors[effect]
        total += weights[effect]
    return total
