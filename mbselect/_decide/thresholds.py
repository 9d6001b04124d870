"""Three decision rules on one search's evidence. They read no rows and run no test.

================  =================================================================================
`by_alpha`        the nodes whose adjusted p-value is at most alpha
`by_fdr`          the k likeliest, for the largest k at which their mean of 1 - probability is at
                  most the rate: the Bayesian false discovery rate
`for_prediction`  the blanket, and then others by their predictive gain, until the rest together
                  would give a model next to nothing
================  =================================================================================
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._regression.predictive_gain import PredictiveGains
from .._search.evidence import Evidence
from .._search.nodes import Node, union, without
from .._search.steps import Found
from .._stats.ties import rounded
from .._typing import Floats

# Of what the model explains, or of a tenth of the target's variance if that is more. On real
# tables, twice this keeps a fourteenth less of the columns, and costs a fifth of a point.
_NEGLIGIBLE, _LEAST_EXPLAINED = 0.01, 0.1
# In rows' worth of variance. Less does not pay for a coefficient's noise; and noise, once it is
# shrunk, seldom reaches the second in total.
_LEAST_WORTH, _BEYOND_NOISE = 0.1, 20.0
# Thousands of genes may each tell the same. A ridge fit gains little from more columns than this.
_MOST_FOR_EACH_ROW = 4
# Many sure columns leave room under a false discovery rate, which hopeless ones must not fill.
_LEAST_LIKELY = 0.25


class Decision(NamedTuple):
    """A blanket, the nodes that are kept beside it, and those that a laxer level would add."""

    found: Found
    undecided: list[Node]
    next_in_line: list[Node]
    irreplaceable: Sequence[Node] = ()  # of the undecided: a line needs them, equivalent or not


def by_alpha(evidence: Evidence, alpha: float) -> Decision:
    """Keep the nodes whose adjusted p-value is at most `alpha`."""
    if (log_adjusted := evidence.log_adjusted_p) is None:
        return Decision(evidence.found, [], [])
    order = _largest(-log_adjusted)
    return _with_roles(evidence, [x for x in order if log_adjusted[x] <= math.log(alpha)], order)


def by_fdr(evidence: Evidence, rate: float) -> Decision:
    """Keep the likeliest nodes, as many as hold the expected share of false ones to `rate`."""
    if (probabilities := evidence.pooled_probabilities) is None:  # the budget ran out
        return Decision(evidence.found, [], [])
    nodes = _largest(probabilities)
    likely = _largest(probabilities, min(_LEAST_LIKELY, 1 - rate))
    return _with_roles(evidence, likely[: n_within(probabilities[likely], rate)], nodes)


def for_prediction(
    evidence: Evidence, alpha: float, predictive_gains: PredictiveGains, n_rows: float
) -> Decision:
    """Keep the usual blanket and, as undecided, others until the rest are worth next to nothing."""
    found, values = by_alpha(evidence, alpha).found, predictive_gains.to_any
    others = without(_largest(values, _LEAST_WORTH), *found.members)
    if not found.members and values[others].sum() < _BEYOND_NOISE:
        return Decision(found, [], [])
    negligible = _NEGLIGIBLE * max(
        predictive_gains.explained, _LEAST_EXPLAINED * predictive_gains.total
    )
    n_kept = int((values[others][::-1].cumsum() > negligible).sum())
    undecided = others[: min(n_kept, int(_MOST_FOR_EACH_ROW * n_rows))]
    return Decision(
        found, undecided, [], [x for x in undecided if predictive_gains.to_a_line[x] > negligible]
    )


def n_within(descending: Floats, rate: float) -> int:
    """Return how many of the first probabilities fall short of 1 by at most `rate` on average."""
    shares_false = np.cumsum(1 - descending) / np.arange(1, len(descending) + 1)
    return int(np.count_nonzero(shares_false <= rate))


def _largest(values: Floats, least: float = 0.0) -> list[Node]:
    nodes = np.flatnonzero(values > least)
    ordered: list[Node] = nodes[np.argsort(-rounded(values[nodes]), kind="stable")].tolist()
    return ordered


def _with_roles(evidence: Evidence, kept: list[Node], order: list[Node]) -> Decision:
    is_kept = set(kept)
    members = [x for x in union(evidence.found.members, kept) if x in is_kept]
    spouses = [x for x in members if x in evidence.found.spouses]
    found = Found(without(members, *spouses), spouses)
    return Decision(found, [], [x for x in order if x not in is_kept])
