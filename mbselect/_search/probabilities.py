"""Join the regression's, the tests' and the graphs' evidence in one probability and one level."""

import math
from collections.abc import Iterable
from itertools import compress

import numpy as np
from scipy.special import expit, ndtri_exp

from .._regression.penalty import LINE, entry_cost
from .._typing import Bools, Floats
from ..ci._base import DOF, HAS_POWER, LOG_P
from .graphs import Graphs
from .judge import Judge
from .nodes import Node, each_left_out, without

# At the search's own level, these odds keep a node as its p-value would. Noise reaches them about
# as seldom. Another level multiplies the prior odds.
_ODDS_TO_JOIN = 19.0
_LEAST_SHARE = 0.05  # of the graphs; less is the sum of many edges' small chances
_MOST_ODDS = 1e3  # no model is right enough for more


def log_levels(judge: Judge, log_p: Floats, probabilities: Floats, is_voted: Bools) -> Floats:
    """Return the least alpha that keeps each node: for its p-value, or for its probability.

    A node that the graphs speak for needs only even odds, since a weak spouse passes no test.
    """
    log_alpha = math.log(judge.rules.alpha)
    adjusted = log_p + log_alpha - judge.log_level(len(judge.questions.nodes) - 1)
    probabilities = probabilities.clip(1e-300, 1 - 1 / _MOST_ODDS)
    against = np.log1p(-probabilities) - np.log(probabilities)
    levels: Floats = np.minimum(adjusted, log_alpha + against + math.log(_ODDS_TO_JOIN) * ~is_voted)
    return levels


def tests_given(judge: Judge, target: Node, members: list[Node]) -> Floats:
    """Test every node given the members besides it, or as many of them as the rows bear."""
    results = np.zeros((len(judge.questions.table.labels), 6))
    prefixes = (members[:size] for size in range(len(members), -1, -1))
    if len(outside := judge.outside(target, members)):
        given = next(filter(judge.questions.can_condition_on, prefixes))
        results[outside] = judge.questions.additive(outside, target, given)
    if members:
        results[members] = judge.questions.additive(members, target, each_left_out(members))
    return results


def by_tests(results: Floats, n_members: int, n_candidates: int) -> Floats:
    """Return the probability that a line would have with each test's p-value."""
    z = ndtri_exp(results[:, LOG_P].clip(-700, 0) - math.log(2))
    probabilities = expit((z * z - LINE - entry_cost(n_members, n_candidates)) / 2)
    return np.where((results[:, DOF] != 0) & (results[:, HAS_POWER] > 0), probabilities, 0)


def by_graphs(judge: Judge, target: Node, graphs: Graphs, barred: Iterable[Node]) -> Floats:
    """Return the probability that the graphs give each node but some, and note it as a reason."""
    probabilities, shares = np.zeros(len(judge.questions.table.labels)), graphs.shares(target)
    for x in unforced(judge, target, [x for x in shares if shares[x] > _LEAST_SHARE]):
        probabilities[x] = shares[x]
        how_often = f"{'' if shares[x] > 0.5 else 'only '}{shares[x]:.0%}"
        judge.note([x], f"is in the blanket in {how_often} of the graphs that fit best")
    probabilities[list(barred)] = 0
    return probabilities


def unforced(judge: Judge, target: Node, nodes: list[Node]) -> list[Node]:
    """Leave out the forced nodes, and any copy that the graphs have taken in the place of one."""
    nodes = without(nodes, *judge.forced)
    if judge.forced and nodes:
        return list(compress(nodes, judge.questions.additive(nodes, target)[:, DOF] != 0))
    return nodes
