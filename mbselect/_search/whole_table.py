"""Average graphs over a whole table of numbers, which shows what a neighbourhood cannot.

All the pairs of columns together tell how common weak edges are, so the prior is learnt. And all
the blankets are chosen together, as those nearest to the sampled graphs' own.
"""

import math

import numpy as np

from .._scores import Score
from .._scores.regression import cost_of_a_line, spread_of_a_line
from .._typing import Bools, Floats, Ints
from .averaging import (
    LEAST_PENALTY,
    MOST_MEAN_PARENTS,
    Effort,
    Votes,
    merge_copies,
    pairs_in,
    sample,
)
from .parent_sets import Families

# Many short rounds, since a chain sticks for want of a family more often than for want of sweeps.
_EFFORT = Effort(chains=4, sweeps=4, samples=20, refinements=5)
# The sizes that an edge may have, in standard errors. A weaker one cannot be told from the slight
# excess that searching leaves among unrelated pairs, and any stronger one is as sure as the last.
_EFFECTS = np.arange(2.5, 8)
_Z_STEP = 0.05  # the grid on which z statistics are counted; it moves a cost by about 0.1
_EM_STEPS = 200  # after which the cost no longer moves on that grid
# In log odds. The chains seek the orders in which chance gains most, so weak edges seem too common.
_CAUTION = 0.25
# The graphs of the first rounds have needless edges, which must neither lower the penalty nor count
# in full towards a table too dense for graphs.
_ROUGH_ROUNDS, _SPARE_PARENTS = 2, 1


def average_table(score: Score, columns: list[int], penalty: float) -> Votes:
    """Sample graphs over all the columns, starting from a `penalty` for each parent.

    As much as that is above the usual one, in which a node expects two parents, so is the learnt.
    """
    votes, nodes = merge_copies(score, columns)
    if len(nodes) < 2:
        return votes
    families = Families(score, nodes, penalty)
    families.search()
    usual_odds = 2 / max(len(nodes), score.fewest_rivals)
    surcharge = penalty + math.log(usual_odds) + _CAUTION
    is_plain = score.widths(nodes) == 1  # other pairs have no z statistic

    random = np.random.RandomState(0)  # the legacy generator's stream is frozen for good
    places = np.array([random.permutation(len(nodes)) for _ in range(_EFFORT.chains)], np.int64)
    for n_done in range(_EFFORT.refinements):
        packed, numbers = families.pack()
        drawn = sample(packed, places, _EFFORT.sweeps, 1, score.n_rows, random)
        if (packed.parents[drawn] >= 0).sum(axis=2).mean() > MOST_MEAN_PARENTS + _SPARE_PARENTS:
            return Votes()
        graphs, z = numbers[drawn], []
        families.explore_around(graphs)
        families.explore_reversals(graphs)
        for graph, place in zip(graphs, places, strict=True):
            is_asked = (place < place[:, None]) & is_plain & is_plain[:, None]
            z.append(_as_z(*families.gains(graph, is_asked), score.n_rows))
            families.grow_within(graph, place)
        cost = break_even(np.array(z), usual_odds, spread_of_a_line(score.n_rows)) ** 2 / 2
        least = penalty if n_done < _ROUGH_ROUNDS else LEAST_PENALTY
        families.penalty = max(cost - cost_of_a_line(score.n_rows) + surcharge, least)

    packed, _ = families.pack()
    drawn = sample(packed, places, 2 * _EFFORT.sweeps, _EFFORT.samples, score.n_rows, random)
    votes.count(nodes, packed.parents[drawn])
    if votes.mean_parents(nodes.tolist()) > MOST_MEAN_PARENTS:
        return Votes()
    for a, b in nodes[overruled_pairs(packed.parents[drawn])].tolist():
        votes.overruled |= {(a, b), (b, a)}
    return votes


def _as_z(gains: Floats, n_others: Ints, n_rows: float) -> Floats:
    """Turn gains in the score into the sizes of z statistics, with Bartlett's correction."""
    ratios = 2 * np.maximum(gains + cost_of_a_line(n_rows), 0)
    z: Floats = np.sqrt(ratios * np.maximum(1 - (n_others + 2.5) / n_rows, 0))
    return z


def break_even(z: Floats, prior_odds: float, prior_spread: float) -> float:
    """Return the z statistic at which a pair is as likely to be an edge as not.

    Each row of `z` has every pair once. EM fits them as a mixture of no effect and of `_EFFECTS`,
    along with one edge's worth of pairs from the prior, which speaks for a table of few columns.
    """
    grid, means = np.arange(0, _EFFECTS[-1], _Z_STEP), np.append(0, _EFFECTS)
    cells = np.minimum((z / _Z_STEP).round(), len(grid) - 1).astype(np.int64)
    counts = np.bincount(cells.ravel(), minlength=len(grid)) / len(z)
    densities = np.cosh(np.outer(grid, means)) * np.exp(-(means**2) / 2)  # relative to no effect
    prior = np.exp(-((_EFFECTS / prior_spread) ** 2) / 2)
    weights = prior = np.append(1 / prior_odds, prior / prior.sum())
    for _ in range(_EM_STEPS):
        weights = prior + weights * (counts / (densities @ weights) @ densities)
    return float(grid[(densities @ weights > 2 * weights[0]).argmax()])


def overruled_pairs(graphs: Ints) -> Ints:
    """Return the pairs to decide against their majority, to bring blankets nearer to the graphs'.

    A node that surely has some member, say, does better with its likeliest than with none. Pairs
    are switched, the best first, until no switch lowers the nodes' mean distances in sum.
    """
    n_graphs, n_nodes, _ = graphs.shape
    in_graph, codes = pairs_in(graphs, with_spouses=True)
    codes, at = np.unique(codes, return_inverse=True)
    ends = np.array(np.divmod(codes, n_nodes))
    is_joined = np.zeros((len(codes), n_graphs), np.int64)
    is_joined[at, in_graph] = 1
    by_majority: Bools = 2 * is_joined.sum(axis=1) > n_graphs
    is_chosen = by_majority.copy()

    n_true, n_hits = np.zeros((2, n_nodes, n_graphs), np.int64)
    n_chosen = np.bincount(ends[:, is_chosen].ravel(), minlength=n_nodes)[:, None]
    np.add.at(n_true, ends, is_joined[None])
    np.add.at(n_hits, ends[:, is_chosen], is_joined[None, is_chosen])
    while True:
        steps = np.where(is_chosen, -1, 1)[:, None]
        after = _distance(n_hits[ends] + steps * is_joined, n_chosen[ends] + steps, n_true[ends])
        gains = (_distance(n_hits, n_chosen, n_true)[ends] - after).sum(axis=0).round(9)
        if not (gains > 0).any():
            pairs: Ints = ends.T[is_chosen != by_majority]
            return pairs
        is_free = np.ones(n_nodes, bool)  # a switch leaves the gains at other nodes as they were
        for pair in np.argsort(-gains, kind="stable")[: (gains > 0).sum()]:
            if is_free[both := ends[:, pair]].all():
                is_free[both], is_chosen[pair] = False, not is_chosen[pair]
                n_hits[both] += steps[pair] * is_joined[pair]
                n_chosen[both] += steps[pair]


def _distance(n_hits: Ints, n_chosen: Ints, n_true: Ints) -> Floats:
    """Return the distance from perfect precision and recall, averaged over the last axis."""
    precision = np.where(n_chosen > 0, n_hits / np.maximum(n_chosen, 1), n_true == 0)
    recall = np.where(n_true > 0, n_hits / np.maximum(n_true, 1), 1)
    distances: Floats = np.sqrt((1 - precision) ** 2 + (1 - recall) ** 2).mean(axis=-1)
    return distances
