"""What blocks and columns cost, on the scale of chi-square: minus twice their log prior odds.

A model's score is twice its log likelihood less these costs, and so approximates twice its log
posterior, as the extended BIC does (Chen and Chen 2008).
"""

from typing import Any

import numpy as np

# Minus twice the log Bayes factor of a line without effect, where a real one has a chi-square of
# about 50. Curves, and interactions, are a fifth as likely beforehand.
LINE_COST, CURVE_COST, INTERACTION_COST = 4.0, 3.0, 3.0
_Z = 3.09  # the normal quantile at 0.001, the tail at which degrees of freedom are compared
_EXTRA_COLUMNS = 20  # are added to the candidates, or among a few each would be a toss-up


def dof_penalty(dof: Any) -> Any:
    """Return how much larger a chi-square must be than one of a single degree of freedom.

    The quantiles are Wilson and Hilferty's.
    """
    spread, first = 2 / 9 / np.maximum(dof, 1), 2 / 9
    factor = 1 - spread + _Z * np.sqrt(spread)
    return np.maximum(dof, 1) * factor * factor * factor - (1 - first + _Z * first**0.5) ** 3


def block_cost(dof: Any, order: Any, level: Any, n_kept: int) -> Any:
    """Return the cost of blocks with so many columns, in a model that has `n_kept`."""
    choice = 2 * (order - 1) * np.log(n_kept + 1)
    return (
        dof_penalty(dof)
        + LINE_COST
        + np.where(order == 1, CURVE_COST * (level > 0), INTERACTION_COST + choice)
    )


def nuisance_cost(dof: Any, order: Any, level: Any, n_kept: int) -> Any:
    """Return their cost where they are only adjusted for, and a missed one is the greater harm.

    It is Akaike's, with an allowance for the choice among interactions.
    """
    return 2 * dof + 2 * (order - 1) * np.log(max(n_kept - 1, 1))


def entry_cost(n_kept: int, n_candidates: int) -> float:
    """Return the cost of one more column, under a beta-binomial prior on their number."""
    return 2 * float(np.log(max(2 * n_candidates + _EXTRA_COLUMNS - n_kept, 1) / (n_kept + 1)))
