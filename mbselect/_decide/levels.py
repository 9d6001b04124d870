"""From evidence to a set of nodes: pure functions, which read no rows and run no test."""

import math
from typing import NamedTuple

import numpy as np

from .._search.evidence import Evidence
from .._search.nodes import Node, union, without
from .._search.steps import Found
from .._stats.ties import rounded
from .._typing import Floats

# At so many rows, a column is worth keeping for prediction if it is as likely to belong as not.
# The odds that it needs grow with the rows, since an effect that is still in doubt is ever smaller.
# On the benchmark's tuning tables, skill is flat from half of this to twice.
_ROWS_FOR_EVEN_ODDS = 4000
# Many sure columns leave room under a false discovery rate, which hopeless ones must not fill.
_LEAST_LIKELY = 0.25


class Decision(NamedTuple):
    """A blanket, the nodes that are kept beside it, and those that a laxer level would add."""

    found: Found
    undecided: list[Node]
    next_in_line: list[Node]


def by_alpha(evidence: Evidence, alpha: float) -> Decision:
    """Keep the nodes whose adjusted p-value is at most `alpha`."""
    if (levels := evidence.log_levels) is None:
        return Decision(evidence.found, [], [])
    order = _largest(-levels)
    return _with_roles(evidence, [x for x in order if levels[x] <= math.log(alpha)], order)


def by_fdr(evidence: Evidence, rate: float) -> Decision:
    """Keep the likeliest nodes, as many as hold the expected share of false ones to `rate`."""
    if (probabilities := evidence.pooled_probabilities) is None:  # the budget ran out
        return Decision(evidence.found, [], [])
    nodes = _largest(probabilities)
    likely = _largest(probabilities, min(_LEAST_LIKELY, 1 - rate))
    return _with_roles(evidence, likely[: n_within(probabilities[likely], rate)], nodes)


def for_prediction(evidence: Evidence, alpha: float, cut: float) -> Decision:
    """Keep the usual blanket and, as undecided, the other nodes whose probability is over `cut`."""
    found, probabilities = by_alpha(evidence, alpha).found, evidence.pooled_probabilities
    if probabilities is None or (not found.members and probabilities.max() < 0.5):
        return Decision(found, [], [])  # noise has its likeliest columns too
    return Decision(found, without(_largest(probabilities, cut), *found.members), [])


def n_within(descending: Floats, rate: float) -> int:
    """Return how many of the first probabilities fall short of 1 by at most `rate` on average."""
    shares_false = np.cumsum(1 - descending) / np.arange(1, len(descending) + 1)
    return int(np.count_nonzero(shares_false <= rate))


def cut_for_prediction(n_rows: float) -> float:
    """Return the probability from which a column outside the blanket is worth keeping."""
    return n_rows / (n_rows + _ROWS_FOR_EVEN_ODDS)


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
