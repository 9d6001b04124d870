"""Harrell's concordance, with weights and delayed entry, in about the time of a few sorts."""

import numpy as np

from .._typing import Bools, Floats, Ints


def concordance(
    risks: Floats, event: Bools, time: Floats, entry: Floats | None, weights: Floats
) -> float:
    """Return the share of pairs in which the row that has the event has the higher risk.

    An event is paired with each row that had entered before it, and that outlasted it or was
    censored at its time. A pair weighs the product of its weights, and equal risks count half.
    Without any pair, the result is NaN.
    """
    ranks, moments = np.unique(risks, return_inverse=True)[1], np.unique(time[event])
    # How many of the moments of events each row came through.
    passed = np.where(event, moments.searchsorted(time), moments.searchsorted(time, "right"))
    own_passed, own_ranks, own_weights = passed[event], ranks[event], weights[event]
    if entry is not None:  # a row is taken back out of the moments up to its entry
        passed = np.concatenate([passed, moments.searchsorted(entry, "right")])
        ranks, weights = np.tile(ranks, 2), np.concatenate([weights, -weights])

    limits = np.array([own_ranks, own_ranks + 1, np.full_like(own_ranks, ranks.max() + 1)])
    lower, no_higher, total = _outlasting(passed, ranks, weights, own_passed, limits) @ own_weights
    rounding = 1e-12 * np.abs(weights).sum() * own_weights.sum()
    return float((lower + no_higher) / 2 / total) if total > rounding else np.nan


def _outlasting(passed: Ints, ranks: Ints, weights: Floats, own: Ints, limits: Ints) -> Floats:
    """Sum the weights of rows that passed more moments than `own`, and rank below `limits`.

    The ranks below a limit fall into one block for each of its binary digits that is 1.
    """
    sums, width = np.zeros(limits.shape), passed.max() + 1
    for digit in range(int(ranks.max() + 1).bit_length()):
        keys = (ranks >> digit) * width + passed
        order = keys.argsort()
        keys, running = keys[order], np.append(0, weights[order].cumsum())
        block = (limits >> digit) - 1
        first = keys.searchsorted(block * width + own, "right")
        last = keys.searchsorted((block + 1) * width)
        sums += (block % 2 == 0) * (running[last] - running[first])
    return sums
