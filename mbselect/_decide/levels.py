"""From evidence to a set of nodes: pure functions, which read no rows and run no test."""

import math
from typing import NamedTuple

import numpy as np

from .._search.evidence import Evidence
from .._search.nodes import Node, union, without
from .._search.probabilities import Chances
from .._search.steps import Found
from .._stats.ties import rounded
from .._typing import Floats

# At so many rows, a column is worth keeping for prediction if it is as likely to belong as not.
# The odds that it needs grow with the rows, since an effect that is still in doubt is ever smaller.
# On the benchmark's tuning tables, skill is flat from half of this to twice.
_ROWS_FOR_EVEN_ODDS = 4000


class Decision(NamedTuple):
    """A blanket, the nodes that are kept beside it, and those that a laxer level would add."""

    found: Found
    undecided: list[Node]
    next_in_line: list[Node]


def by_alpha(evidence: Evidence, ratio: float) -> Decision:
    """Keep what passes a level of `ratio` times the search's own."""
    if (shortfalls := evidence.shortfalls) is None:
        return Decision(evidence.found, [], [])
    kept = [x for x, shortfall in shortfalls.items() if shortfall <= math.log(ratio)]
    return _with_roles(evidence, kept, list(shortfalls))


def by_fdr(evidence: Evidence, rate: float) -> Decision:
    """Keep the likeliest nodes, as many as hold the expected share of false ones to `rate`."""
    if (chances := evidence.chances) is None:  # the budget ran out
        return Decision(evidence.found, [], [])
    nodes = _likeliest(chances)
    return _with_roles(evidence, nodes[: n_within(chances.probabilities[nodes], rate)], nodes)


def for_prediction(evidence: Evidence, cut: float) -> Decision:
    """Keep the usual blanket and, as undecided, the other nodes whose chance is over `cut`."""
    found, chances = by_alpha(evidence, 1).found, evidence.chances
    if chances is None:
        return Decision(found, [], [])
    if not found.members and not chances.rivalries and chances.probabilities.max() < 0.5:
        return Decision(found, [], [])  # noise has its likeliest columns too
    likely = [x for x in _likeliest(chances) if chances.probabilities[x] > cut]
    return Decision(found, without(likely, *found.members), [])


def n_within(descending: Floats, rate: float) -> int:
    """Return how many of the first probabilities fall short of 1 by at most `rate` on average."""
    shares_false = np.cumsum(1 - descending) / np.arange(1, len(descending) + 1)
    return int(np.count_nonzero(shares_false <= rate))


def cut_for_prediction(n_rows: float) -> float:
    """Return the probability from which a column outside the blanket is worth keeping."""
    return n_rows / (n_rows + _ROWS_FOR_EVEN_ODDS)


def _likeliest(chances: Chances) -> list[Node]:
    probabilities = rounded(chances.probabilities * ~chances.is_negligible)
    order = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)]
    nodes: list[Node] = order.tolist()
    return nodes


def _with_roles(evidence: Evidence, kept: list[Node], order: list[Node]) -> Decision:
    is_kept = set(kept)
    members = [x for x in union(evidence.found.members, kept) if x in is_kept]
    spouses = [x for x in members if x in evidence.spouses]
    found = Found(without(members, *spouses), spouses)
    return Decision(found, [], [x for x in order if x not in is_kept])
